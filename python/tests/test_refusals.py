import contextlib
import inspect
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import bitgym

LAVA = bitgym.Level.from_text("lava", "U G")


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda e: e.step([0, 1]), ValueError, r"shape \(3,\), not \(2,\)"),
        (lambda e: e.step([[0], [1], [2]]), ValueError, r"not \(3, 1\)"),
        (lambda e: e.step(([0, 1, 2], None)), ValueError, "one integer a slot"),
        (lambda e: e.call("reset"), AttributeError, "batch's own"),
        (lambda e: e.call("episode", 1), TypeError, "takes no arguments"),
        (lambda e: e.step(None), ValueError, "shape"),
        (lambda e: e.step([0.0, 1.0, 2.0]), TypeError, "integers, not float64"),
        (lambda e: e.step(["a", "b", "c"]), TypeError, "integers"),
        (lambda e: e.step([1, 1, 4]), ValueError, "action 4 for slot 2 .* 0 to 3"),
        (lambda e: e.step([1, -1, 1]), ValueError, "action -1 for slot 1"),
        (lambda e: e.step([1, 1, 65537]), ValueError, "action 65537"),
        (lambda e: e.step([1, 1, -(2**63)]), ValueError, "slot 2"),
        (lambda e: e.step(np.array([1, 2**64 - 1, 1], np.uint64)), ValueError, str(2**64 - 1)),
        (lambda e: e.reset(seed=-1), ValueError, "seed must be 0 or more"),
        (lambda e: e.reset(seed=1.5), TypeError, "seed must be an integer"),
        (lambda e: e.reset(seed=[1, 2]), ValueError, "2 seeds for 3"),
        (lambda e: e.reset(seed=[1, 2, -3]), ValueError, "seed"),
        (lambda e: e.reset(options={"level": [0, 1, 10**6]}), ValueError, "level must be"),
        (lambda e: e.reset(options={"level": "easy-x"}), ValueError, "no level 'easy-x'"),
        (lambda e: e.reset(options={"levle": 1}), ValueError, "levle"),
        (lambda e: e.reset(options={"reset_mask": [1, 0, 1]}), TypeError, "boolean"),
        (lambda e: e.reset(options={"reset_mask": [True]}), ValueError, "shape"),
        (lambda e: e.restore(e.snapshot()[:-1]), ValueError, "damaged"),
        (lambda e: e.restore(e.env(0).snapshot()), ValueError, "1 saved states for 3"),
        (lambda e: e.restore(bitgym.Env("blast").snapshot(), 0), ValueError, "Blast-v0"),
        (lambda e: e.env(3), ValueError, "slot"),
        (lambda e: e.labels(seconds=float("nan")), ValueError, "seconds"),
    ],
)
def test_a_batch_names_the_cause_and_stays_as_it_was(call, error, cause):
    envs = bitgym.VectorEnv("lava", 3)
    before = envs.snapshot()
    with pytest.raises(error, match=cause):
        call(envs)
    assert envs.snapshot() == before


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: gym.make("bitgym/Lava-v0", dificulty="easy"), ValueError, "mean `difficulty`"),
        (lambda: gym.make_vec("bitgym/Lava-v0", 2, obs="flatt"), ValueError, "mean `flat`"),
        (lambda: bitgym.Env("lavva"), ValueError, "mean `Lava-v0`"),
        (lambda: bitgym.Env("lava", render_mode="film"), ValueError, "render_mode"),
        (lambda: bitgym.Env("lava", level="nowhere.txt"), ValueError, "nowhere.txt"),
        (lambda: bitgym.Env("lava", level=3), TypeError, "level must be"),
        (lambda: bitgym.Env("lava", level=[]), ValueError, "empty"),
        (lambda: bitgym.Env("castle", level=LAVA), ValueError, "one of Lava-v0"),
        (lambda: bitgym.Env(bitgym.Task("lava"), obs="flat"), ValueError, "cannot take obs"),
        (lambda: bitgym.Env("lava").step(4), ValueError, "action must be from 0 to 3"),
        (lambda: bitgym.Env("lava").step(1.0), TypeError, "action must be an integer"),
        (lambda: bitgym.Task("lava", level=LAVA, shard=(0, 2)), ValueError, "levels is 1"),
        (lambda: bitgym.Task("lava", shard=(2, 2)), ValueError, "`shard` must be I/N"),
        (lambda: bitgym.Env("lava", level="U G\n. ."), ValueError, "Level.from_text"),
        (lambda: bitgym.Recording("a.bgr", run_id="a/b"), ValueError, "run_id must have"),
        (lambda: bitgym.Recording("a.bgr", run=3), TypeError, "run must be a str"),
        (lambda: bitgym.VectorEnv("lava", 0), ValueError, "num_envs"),
        (lambda: bitgym.VectorEnv("lava", 10**12), ValueError, "number of environments"),
        (lambda: bitgym.VectorEnv("lava", autoreset_mode="soon"), ValueError, "same_step"),
        (lambda: bitgym.Level.from_text("lava", "U G\n. ?"), ValueError, "line 2, column 3"),
        (lambda: bitgym.generate("blast", 1), ValueError, "no levels"),
        (
            lambda: bitgym.generate("lava", 1, size=(20, 20)),
            ValueError,
            "size=20x20. has no effect",
        ),
        (lambda: bitgym.Env("lava", level=LAVA, difficulty="hard"), ValueError, "has no effect"),
        (lambda: bitgym.evaluate("solver", "castle", view=3), ValueError, "hide"),
        (lambda: bitgym.evaluate("random", "lava", beam=4), ValueError, "needs a network"),
        (lambda: bitgym.evaluate(max, "lava", beam=4), ValueError, "needs a network"),
        (lambda: bitgym.evaluate("random", "lava", epsilon=2), ValueError, "epsilon"),
        (lambda: bitgym.evaluate("solvr", "lava"), ValueError, "mean `solver`"),
        (lambda: bitgym.evaluate(lambda o, m: [0], "lava"), ValueError, "shape"),
        (lambda: bitgym.Replays("nowhere.bgr"), FileNotFoundError, "nowhere.bgr"),
        (lambda: bitgym.Replays(__file__), bitgym.ReplayError, "not a bitgym replay"),
        (lambda: bitgym.Recording("a.bgr", player_class="robot"), ValueError, "robot"),
    ],
)
def test_a_wrong_argument_is_named(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


def test_no_argument_makes_rust_panic():
    """A panic is no `Exception`, so it would get past `suppress`."""
    odd = [None, -1, 0, 3, 2**64, 1e300, float("nan"), "", "\0\ud800", "-", b"\xff", [], [[]], {}]
    odd += [np.zeros((2, 2)), object(), bitgym.Level("Lava-v0", "", 2**40, b"\2\2\xff")]
    with bitgym.Recording("some.bgr") as recording:
        bitgym.evaluate("random", "lava", episodes=2, record=recording)
    replays, envs = bitgym.Replays("some.bgr"), bitgym.VectorEnv("lava", 2)
    calls = [
        (bitgym.Task, {"game": "lava"}),
        (bitgym.VectorEnv, {"game": "lava"}),
        (bitgym.Recording, {"path": "new.bgr", "overwrite": True}),
        (bitgym.generate, {"game": "lava", "count": 1}),
        (bitgym.evaluate, {"policy": "random", "game": "lava", "episodes": 1}),
        (bitgym.render, {"replays": replays[0], "path": "a.png"}),
        (bitgym.read_levels, {"game": "lava", "place": "easy-1"}),
        (bitgym.Level.from_text, {"game": "lava", "text": "U G"}),
    ]
    for owner in (envs, envs.env(0), envs.task, replays, replays[0], LAVA):
        methods = inspect.getmembers(owner, inspect.ismethod)
        calls += [(method, {}) for name, method in methods if name[0] != "_"]
    tried = 0
    for function, usual in calls:
        for name in inspect.signature(function).parameters:
            for value in odd:
                with contextlib.suppress(Exception):
                    tried += 1
                    function(**usual | {name: value})
    assert tried > 1000 and Path("a.png").exists()


def test_a_level_with_made_up_data_is_refused_or_played(game):
    rng, level, refused = np.random.default_rng(0), bitgym.Task(game).level(0), 0
    for _ in range(300):
        data = bytearray(level.data)
        data[rng.integers(len(data))] = rng.integers(256)
        made_up = bitgym.Level(game, "x", None, bytes(data))
        with contextlib.suppress(ValueError):
            made_up.to_text()
        try:
            env = bitgym.Env(game, level=made_up, render_mode="ansi")
            env.step(0), env.render(), env.solve(states=100)
        except ValueError:
            refused += 1
    assert refused
