import math

import gymnasium as gym
import numpy as np
import pytest
from conftest import play
from gymnasium.utils.env_checker import check_env

import bitgym

OWN = bitgym.Level.from_text("lava", "U . G")


def form(info):
    """The keys with their types, apart from those that Gymnasium adds at a same-step ending."""
    kept = {key: value for key, value in info.items() if "final_" not in key}
    return {key: (type(value), np.asarray(value).dtype) for key, value in kept.items()}


@pytest.mark.parametrize("mode", [None, "next_step", "same_step", "disabled"])
def test_info_has_the_same_keys_and_types_at_every_step(game, mode):
    env = bitgym.Env(game, max_steps=6)
    if mode:
        env = bitgym.VectorEnv(env.task, 3, autoreset_mode=mode)
    infos = [result[-1] for result in (env.reset(seed=0), *play(env, 20))]
    assert all(form(info) == form(infos[0]) for info in infos)
    assert {"action_mask", "illegal", "level"} < set(infos[0])


@pytest.mark.parametrize("mode", ["next_step", "same_step", "disabled"])
def test_a_batchs_info_follows_each_slot_through_a_restore(game, mode):
    envs = bitgym.VectorEnv(game, 4, autoreset_mode=mode, max_steps=3)
    envs.reset(seed=0)
    play(envs, 3)
    saved = envs.snapshot()
    play(envs, 2)
    info = envs.restore(saved)[1]
    for step in range(8):
        for slot in range(4):
            for key, value in envs.env(slot).observe()[1].items():
                assert key == "illegal" or np.array_equal(info[key][slot], value), key
        info = play(envs, 1, step)[0][-1]


def test_a_par_that_is_not_known_is_no_number():
    known = bitgym.Task("lava").level(0)
    task = bitgym.Task("lava", level=[known, OWN], max_steps=1)
    env = bitgym.Env(task)
    assert env.reset(options={"level": 0})[1]["par"] == known.par
    assert math.isnan(env.reset(options={"level": 1})[1]["par"])
    assert math.isnan(env.step(1)[4]["par"]) and env.episode.par is None
    envs = bitgym.VectorEnv(task, 2, autoreset_mode="same_step")
    first = envs.reset(options={"level": [0, 1]})[1]
    for info in (first, envs.step([1, 1])[4]["final_info"]):
        assert np.array_equal(info["par"], [known.par, np.nan], equal_nan=True)


@pytest.mark.parametrize(("game", "options"), [("Lava", {"level": OWN}), ("Spark", {"stage": 18})])
def test_a_task_that_knows_no_par_has_no_such_key_and_passes_the_checker(game, options):
    env = gym.make(f"bitgym/{game}-v0", **options)
    assert "par" not in env.reset()[1]
    assert "par" not in bitgym.VectorEnv(env.task).reset()[1]
    check_env(env, skip_render_check=True)
