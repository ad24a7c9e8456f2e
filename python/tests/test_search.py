import dataclasses
from pathlib import Path

import numpy as np
import pytest
from conftest import Dice, command

import bitgym


def test_labels_follow_the_solver():
    envs = bitgym.VectorEnv("lava", 20)
    envs.reset(seed=0)
    for slot, label in enumerate(envs.labels()):
        env = envs.env(slot)
        assert (label.winnable, label.moves_to_win) == (True, env.episode.par)
        for action in range(4):
            after = env.imagine(0)
            after.step(action)
            rest = after.solve()
            is_best = rest.result == "solved" and len(rest.actions) == label.moves_to_win - 1
            assert is_best == (action in label.best_actions)


def test_the_solver_says_why_it_has_no_answer():
    walled = bitgym.Env("lava", level=bitgym.Level.from_text("lava", "U . # G"))
    assert (walled.solve().result, walled.label().winnable) == ("unsolvable", False)
    env = bitgym.Env("lava", difficulty="hard")
    env.reset(seed=0)
    assert env.solve(states=2).reason == "the state budget ran out"


@pytest.mark.parametrize("game", ["lava", "castle", "spark", "sokoban"])
def test_generated_levels_are_those_of_the_command(game):
    lines = command(f"generate {game} -o split=test --count 12 --seed 5 --out made")
    levels = bitgym.generate(game, 12, seed=5, split="test")
    assert [(level.name, level.par) for level in levels] == [(x["level"], x["par"]) for x in lines]
    assert [level.to_text() for level in levels] == [Path(x["path"]).read_text() for x in lines]


def test_a_saved_level_reads_back_and_overwrites_nothing():
    [level] = bitgym.generate("lava", 1)
    for name in ("a.json", "a.txt"):
        level.save(name)
        assert bitgym.read_levels("lava", name)[0].data == level.data
    with pytest.raises(FileExistsError):
        level.save("a.txt")
    typed = "\ufeff" + level.to_text("txt").replace("\n", " \r\n")
    assert bitgym.Level.from_text("lava", typed).data == level.data


def figures(evaluation):
    return {k: v for k, v in dataclasses.asdict(evaluation).items() if k != "played"}


@pytest.mark.parametrize("agent", ["random", "solver", "pretrained"])
def test_an_evaluation_equals_that_of_the_command(game, agent):
    [line] = command(f"eval {game} -o max_steps=60 --agent {agent} --episodes 7 --seed 3")
    ours = figures(bitgym.evaluate(agent, game, max_steps=60, episodes=7, seed=3, batch_size=3))
    assert ours == {key: line[key] for key in ours}


@pytest.mark.parametrize("keywords", [{"epsilon": 0.3}, {"beam": 4}])
def test_epsilon_and_a_beam_play_as_in_the_command(keywords):
    [(name, value)] = keywords.items()
    [line] = command(f"eval blast -o max_steps=20 --agent pretrained --episodes 3 --{name} {value}")
    ours, plain = (
        figures(bitgym.evaluate("pretrained", "blast", max_steps=20, episodes=3, **given))
        for given in (keywords, {})
    )
    assert plain != ours == {key: line[key] for key in ours}


def test_epsilon_replaces_that_share_of_a_functions_actions():
    def wait(observations, masks):
        return [masks.shape[1] - 1] * len(masks)

    with bitgym.Recording("a.bgr") as recording:
        options = {"episodes": 100, "max_steps": 20, "epsilon": 0.5}
        result = bitgym.evaluate(wait, "castle", record=recording, **options)
    assert result == bitgym.evaluate(wait, "castle", batch_size=7, **options)
    steps = [replay.trajectory() for replay in bitgym.Replays("a.bgr")]
    masks = np.concatenate([each.action_masks[:-1] for each in steps])
    actions = np.concatenate([each.actions for each in steps])
    expected = np.mean(0.5 * (1 - 1 / masks.sum(axis=1)))
    assert np.mean(actions != masks.shape[1] - 1) == pytest.approx(expected, abs=0.04)
    assert not any(each.illegal.any() for each in steps)


def test_a_task_is_scored_on_the_test_split_unless_it_has_chosen_one(game):
    options = {"episodes": 5}
    by_name = bitgym.evaluate("random", game, max_steps=20, **options)
    assert bitgym.evaluate("random", bitgym.Task(game, max_steps=20), **options) == by_name
    assert by_name.split == "test" and "split='test'" in repr(by_name)
    for split in ("train", "validation"):
        task = bitgym.Task(game, max_steps=20, split=split)
        assert bitgym.evaluate("random", task, **options).split == split


def test_the_split_of_given_levels_follows_from_their_content():
    train, test = (bitgym.Task("lava", split=split).level(0) for split in ("train", "test"))
    for levels, split in (([train], "train"), ([test], "test"), ([train, test], "mixed")):
        copies = [bitgym.Level.from_text("lava", level.to_text()) for level in levels]
        assert bitgym.evaluate("random", "lava", level=copies, episodes=2).split == split


def test_given_levels_get_their_pars():
    [line] = command("eval castle --level easy-1 --agent random --episodes 3")
    ours = figures(bitgym.evaluate("random", "castle", level="easy-1", episodes=3))
    assert ours == {key: line[key] for key in ours}
    result = bitgym.evaluate("solver", "lava", level="03-plug", episodes=2)
    assert (result.win_rate, result.mean_excess) == (1, 0)


def test_a_policys_score_depends_on_the_seed_and_not_on_the_batches(game):
    one, other, reseeded = (
        bitgym.evaluate(Dice(), game, episodes=20, batch_size=size, seed=seed, max_steps=50)
        for size, seed in ((20, 0), (3, 0), (20, 1))
    )
    assert one == other != reseeded
    levels = bitgym.Task(game, split="test").num_levels
    assert [episode.level for episode in one.played] == [k % levels for k in range(20)]


def test_a_policys_exception_comes_through():
    with pytest.raises(ZeroDivisionError):
        bitgym.evaluate(lambda observations, masks: 1 / 0, "lava", episodes=2)
    with pytest.raises(ValueError, match="action 9 for slot 0 is out of range"):
        bitgym.evaluate(lambda observations, masks: [9, 0], "lava", episodes=2)


def test_a_policy_is_asked_once_for_each_move_and_told_the_episodes():
    asked = np.zeros(8, int)

    def first_legal(observations, masks, rows):
        asked[rows] += 1
        assert len(observations["planes"]) == len(masks) == len(rows)
        return masks.argmax(axis=1)

    played = bitgym.evaluate(first_legal, "blast", episodes=8).played
    assert asked.tolist() == [episode.length for episode in played] and len(set(asked)) > 1


def test_a_policy_that_searches_gets_the_state_but_not_the_real_deals():
    imagined, real = [], []

    def first_legal(observations, masks, envs):
        assert np.array_equal(envs[0].observe()[0]["planes"], observations["planes"][0])
        real.append(observations["planes"][0].tobytes())
        imagined.append(envs[0].step(masks.argmax())[0]["planes"].tobytes())
        return masks.argmax(axis=1)

    bitgym.evaluate(first_legal, "blast", episodes=1, max_steps=5, dealer="blind")
    # Every third piece is followed by a deal.
    assert [one == other for one, other in zip(imagined, real[1:], strict=False)] == [1, 1, 0, 1]
    with pytest.raises(ValueError, match="hide"):
        bitgym.evaluate(first_legal, "castle", view=3)


def test_generated_validation_levels_are_those_of_the_command():
    lines = command("generate lava -o split=validation --count 12 --out made")
    levels = bitgym.generate("lava", 12, split="validation")
    assert [level.name for level in levels] == [line["level"] for line in lines]


def test_a_search_with_states_and_a_diagnosis_equal_those_of_the_command():
    flags = "--agent pretrained --states 10 --episodes 40 --diagnose"
    [line] = command(f"eval sokoban -o difficulty=hard {flags}")
    given = {"difficulty": "hard", "states": 10, "episodes": 40, "batch_size": 5}
    ours = figures(bitgym.evaluate("pretrained", "sokoban", diagnose=True, **given))
    assert ours == {key: line[key] for key in ours}
    assert (ours["mean_expansions"], ours["failures"]["count"] > 0) == (10, True)
    with pytest.raises(ValueError, match="cannot be won"):
        bitgym.evaluate("random", "blast", diagnose=True)


def test_a_policy_with_begin_and_no_rows_is_asked_only_for_real_steps():
    class Counting(Dice):
        asked = 0

        def __call__(self, observations, masks):
            self.asked += len(masks)
            return super().__call__(observations, masks)

    policy = Counting()
    result = bitgym.evaluate(policy, "lava", episodes=30)
    assert policy.asked == sum(episode.length for episode in result.played)


def test_an_imagined_copy_does_not_tell_the_real_seed():
    env = bitgym.Env("blast")
    env.reset(seed=123456)
    assert env.imagine(1).episode.seed != env.episode.seed
