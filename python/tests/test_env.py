import warnings

import gymnasium as gym
import numpy as np
import pytest
from conftest import assert_same, command, legal, play
from gymnasium.utils.env_checker import check_env

import bitgym


@pytest.mark.parametrize("obs", ["planes", "packed", "flat", "rgb"])
def test_gymnasiums_checker_has_no_warning(game, obs):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(f"bitgym/{game}", obs=obs, unit_scale=obs == "flat").unwrapped)


def test_every_game_of_the_binary_is_registered():
    ids = {f"bitgym/{line['id']}" for line in command("list")}
    ids |= {name.replace("-v", "Text-v") for name in ids}
    assert ids == {name for name in gym.registry if name.startswith("bitgym/")}


@pytest.mark.parametrize("seed", [0, 7, 2**64 - 1])
def test_a_seed_gives_the_episode_that_it_gives_in_rust(game, seed):
    env, rng = bitgym.Env(game), np.random.default_rng(1)
    _, info = env.reset(seed=seed)
    seen, actions = [(0, "playing", info["action_mask"], env.describe())], []
    while env.episode.status == "playing" and len(actions) < 200:
        actions.append(legal(env.action_masks(), rng))
        _, reward, _, _, info = env.step(actions[-1])
        seen.append((reward, env.episode.status, info["action_mask"], env.describe()))
    lines = command(f"trace {game} --episode-seed {seed} --actions {','.join(map(str, actions))}")
    for (reward, status, mask, state), line in zip(seen, lines, strict=True):
        assert (reward, status, state) == (
            np.float32(line["reward"]),
            line["status"],
            line["state"],
        )
        assert status != "playing" or mask.nonzero()[0].tolist() == line["legal"]


def test_the_three_forms_hold_the_same_content_within_their_bounds(game):
    envs = [bitgym.Env(game, obs=obs) for obs in ("planes", "packed", "flat")]
    for env in envs:
        env.reset(seed=3)
    for results in zip(*(play(env, 100) for env in envs), strict=True):
        planes, packed, flat = observations = [result[0] for result in results]
        assert all(o in env.observation_space for o, env in zip(observations, envs, strict=True))
        assert_same(flat, np.concatenate([planes["planes"].ravel(), planes.get("features", [])]))
        first = planes["planes"][0].ravel()
        assert_same(np.unpackbits(packed["planes"][0], bitorder="little")[: first.size], first & 1)


def test_the_last_step_says_how_the_episode_went():
    env = gym.make("bitgym/Lava-v0", split="test")
    env.reset(seed=1, options={"level": 42})
    for action in env.unwrapped.solve().actions:
        _, _, terminated, truncated, info = env.step(action)
    level = env.unwrapped.task.level(42)
    assert (terminated, truncated, env.unwrapped.episode.excess) == (True, False, 0)
    assert (info["is_success"], info["level"], info["par"]) == (True, 42, level.par)
    env.reset(options={"level": level.name})
    assert env.unwrapped.episode.level == 42


def test_an_illegal_action_is_flagged_and_counts_toward_the_limit():
    env = bitgym.Env("lava", level=bitgym.Level.from_text("lava", "U . G"), max_steps=2)
    start, info = env.reset()
    assert env.action_space.sample(info["action_mask"]) == 1
    assert env.step(0)[4]["illegal"]
    observation, _, terminated, truncated, info = env.step(0)
    assert (terminated, truncated, info["is_success"]) == (False, True, False)
    assert_same(observation, start)


def test_unseeded_environments_differ():
    envs = [bitgym.Env("lava") for _ in range(2)]
    for env in envs:
        env.reset()
    assert envs[0].episode.seed != envs[1].episode.seed


@pytest.mark.parametrize(
    ("game", "options"),
    [
        *((game, {}) for game in bitgym.games()),
        ("lava", {"difficulty": "hard"}),
        ("castle", {"view": 3}),
        ("spark", {"mode": "run"}),
        ("lava", {"level": bitgym.Task("lava").builtin_levels}),
    ],
)
def test_frames_have_one_size_and_show_the_level(game, options):
    env, frames = bitgym.Env(game, render_mode="rgb_array", **options), []
    for seed in range(8):
        env.reset(seed=seed)
        frames.append(env.render())
    assert len({frame.shape for frame in frames}) == 1
    assert len({frame.tobytes() for frame in frames}) > 1


def test_text_shows_a_move():
    env = bitgym.Env("lava", level=bitgym.Level.from_text("lava", "U . G"), render_mode="ansi")
    env.reset()
    before = env.render()
    env.step(1)
    assert env.render()[2:4] == before[:2] != before[2:4]


def test_options_are_taken_as_python_writes_them():
    task = bitgym.Task("bitgym/Lava-v0", size=(9, 10), num_levels=np.int32(5), max_steps=None)
    assert (task.options["size"], task.num_levels) == ("9x10", 5)
    assert task.observation_space()["planes"].shape == (len(task.planes), 10, 9)
    assert bitgym.Task("blast", revives=False).options["revives"] == "false"


def test_shards_divide_the_levels_and_keep_the_shapes_and_the_limit():
    whole = bitgym.Task("lava", difficulty="medium", num_levels=50)
    shards = [
        bitgym.Task("lava", difficulty="medium", num_levels=50, shard=(i, 3)) for i in range(3)
    ]
    levels = [shard.level(i) for shard in shards for i in range(shard.num_levels)]
    assert len(levels) == 50 and set(levels) == {whole.level(i) for i in range(50)}
    for shard in shards:
        assert shard.observation_space() == whole.observation_space()
        assert shard.options["max_steps"] == whole.options["max_steps"]
        assert shard.options["difficulty"] == "medium"
