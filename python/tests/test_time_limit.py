import dataclasses

import gymnasium as gym
import pytest
from conftest import assert_same, play
from gymnasium.envs.registration import EnvSpec

import bitgym

CASTLE = "bitgym/Castle-v0"


def limit(env):
    return int(env.unwrapped.task.options["max_steps"])


@pytest.mark.parametrize("steps", [4, 500])
def test_max_episode_steps_acts_as_max_steps(game, steps):
    ours, plain = (
        gym.make(f"bitgym/{game}", **{name: steps}) for name in ("max_episode_steps", "max_steps")
    )
    assert (type(ours), limit(ours), ours.spec.max_episode_steps) == (bitgym.Env, steps, steps)
    assert_same(ours.reset(seed=1), plain.reset(seed=1))
    assert_same(play(ours, 600), play(plain, 600))


def test_a_win_on_the_last_step_is_not_truncated():
    level = bitgym.Level.from_text("lava", "U . G")
    env = gym.make("bitgym/Lava-v0", level=level, max_episode_steps=2)
    env.reset()
    env.step(1)
    assert env.step(1)[2:4] == (True, False)


def test_a_spec_makes_the_same_limit_again():
    spec = gym.make(CASTLE, max_episode_steps=500, render_mode="ansi_list").spec
    assert spec.max_episode_steps == 500
    spec = gym.make(CASTLE, max_episode_steps=500).spec
    assert limit(gym.make(spec)) == limit(gym.make(EnvSpec.from_json(spec.to_json()))) == 500
    assert limit(gym.make_vec(spec, 2)) == 500
    assert limit(gym.make(spec, max_episode_steps=9)) == 9
    assert limit(gym.make(spec, max_episode_steps=-1)) == limit(gym.make(CASTLE)) == 256


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("mode", ["vector_entry_point", "sync", "async"])
def test_every_kind_of_batch_takes_it_and_so_does_its_spec(mode):
    first = gym.make_vec(CASTLE, 2, mode, max_episode_steps=500)
    for envs in (first, gym.make_vec(first.spec)):
        assert [task.options["max_steps"] for task in envs.get_attr("task")] == ["500"] * 2
        envs.close()


@pytest.mark.parametrize("make", [gym.make, gym.make_vec, bitgym.Env, bitgym.VectorEnv])
def test_two_limits_must_agree(make):
    assert limit(make(CASTLE, max_steps="7", max_episode_steps=7)) == 7
    with pytest.raises(ValueError, match="max_steps=7 and max_episode_steps=8"):
        make(CASTLE, max_steps=7, max_episode_steps=8)


def test_a_subclass_takes_the_limit_and_another_entry_point_keeps_its_wrapper():
    class Own(bitgym.Env):
        def __init__(self, game):
            super().__init__(game)

    spec = dataclasses.replace(gym.spec(CASTLE), max_episode_steps=500)
    assert limit(gym.make(dataclasses.replace(spec, entry_point=Own))) == 500
    env = gym.make(dataclasses.replace(spec, entry_point=lambda game: bitgym.Env(game)))
    assert (type(env), limit(env)) == (gym.wrappers.TimeLimit, 256)
