import copy
import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium as gym
import pytest
from conftest import command
from gymnasium.utils.env_checker import check_env

import bitgym
from bitgym.text import NO_ACTION, Prompts, TextEnv

ROOM = bitgym.Level.from_text("lava", "U . * G\n. . # #\n# # # L\n")


@pytest.mark.filterwarnings("error")
def test_a_text_environment_passes_gymnasiums_checker(game):
    env = gym.make("bitgym/" + game.replace("-v", "Text-v"), render_mode="ansi")
    check_env(env)
    assert isinstance(env.observation_space, gym.spaces.Text)


def test_text_is_a_view_of_the_same_episodes(game):
    env, text = bitgym.Env(game), TextEnv(game, format="list")
    (_, info), (observation, _) = env.reset(seed=5), text.reset(seed=5)
    while env.episode.status == "playing":
        assert observation.endswith(text.state_of(env)) and observation in text.observation_space
        action = int(info["action_mask"].nonzero()[0][-1])
        _, reward, *ending, info = env.step(action)
        observation, *result, _ = text.step(f"Hm.\n\n**{text.move_names[action].upper()}**")
        assert result == [pytest.approx(reward), *ending]
    assert text.episode == env.episode


def test_a_reply_without_a_move_gets_advice_and_uses_a_step():
    env = gym.make("bitgym/LavaText-v0", level=ROOM, max_episode_steps=2)
    env.reset()
    observation, reward, _, truncated, info = env.step("Answer: 跳\ud800")
    assert info["illegal"] and observation.startswith(info["error"]) and not (reward or truncated)
    assert observation in env.observation_space
    assert env.step("up")[3]
    with pytest.raises(ValueError, match="`jump` is not a move"):
        env.parse("Answer: jump")
    with pytest.raises(TypeError):
        env.step(1)


def test_copies_go_on_alike():
    env = TextEnv("castle")
    env.reset(seed=1)
    env.step("down x3, right")
    copies = [env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    first, *others = [(it.step("wait x9"), it.messages(), it.reset()) for it in copies]
    assert others == [first] * 2
    prompts = Prompts("blast", 5, seed=2, format="list")
    assert list(pickle.loads(pickle.dumps(prompts))) == list(prompts)


def test_text_environments_can_be_batched():
    envs = gym.make_vec("bitgym/LavaText-v0", num_envs=2, level=ROOM)
    envs.reset(seed=0)
    assert envs.step(("right x3", "down"))[1].tolist() == [1, 0]


def test_prompts_and_solutions_are_those_of_the_command(game):
    prompts = Prompts(game, 3, seed=4, max_steps=100)
    words = f"prompts {game} --episodes 3 --seed 4 -o max_steps=100"
    expected = [line["messages"] for line in command(f"{words} --one-shot")]
    assert [row["prompt"] for row in prompts] == expected and prompts[-1]["episode"] == 2
    for turns, flag in [(True, ""), (False, "--one-shot")]:
        prompts.export("chats.jsonl", turns=turns, overwrite=True)
        chats = [json.loads(line) for line in Path("chats.jsonl").read_text().splitlines()]
        assert chats == command(f"{words} --solutions {flag}")
    for chat in chats:
        score = prompts.score(chat["episode"], chat["messages"][-1]["content"])
        assert (score.won, score.illegal) == (prompts.task.winnable, 0)


def test_an_export_loses_no_file_and_has_no_test_level():
    Path("kept").write_text("mine")
    with pytest.raises(FileExistsError):
        Prompts("lava", 1).export("kept")
    with pytest.raises(ValueError, match="kept unseen"):
        Prompts("lava", 1, split="test").export("kept", overwrite=True)
    assert [path.read_text() for path in Path().iterdir() if path.is_file()] == ["mine"]


def test_a_given_level_is_scored_against_its_par():
    prompts = Prompts("lava", level=ROOM)
    assert prompts.score(0, "down, up, right x3")[:6] == (0.8, True, 5, 0, 3, 2)
    assert prompts.score(0, "right, up").reward == 0
    with ThreadPoolExecutor(4) as pool:
        scores = list(pool.map(lambda _: prompts.score(0, "right, up", graded=True), range(50)))
    assert all(it.grades == ["best", "illegal"] for it in scores)
    assert scores[0].reward == pytest.approx(1 / 6)
    with pytest.raises(IndexError):
        prompts.score(1, "up")


def test_episodes_are_recorded_with_their_replies():
    with bitgym.Recording("a.bgr", player_class="language_model") as recording:
        env = recording.attach(TextEnv("lava", level=ROOM))
        env.reset()
        env.step("What?")
        env.step("right x3")
        env.reset()
        recording.attach(Prompts("lava", level=ROOM, max_steps=4)).score(0, "down")
    turns, one_shot = bitgym.Replays("a.bgr")
    assert (turns.actions, turns.replies) == ([NO_ACTION, 1, 1, 1], {0: "What?", 1: "right x3"})
    assert (one_shot.status, one_shot.about["class"]) == ("truncated", "language_model")
    assert one_shot.trajectory().illegal.tolist() == [False, True, True, True]
