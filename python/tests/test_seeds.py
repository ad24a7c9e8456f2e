import numpy as np
import pytest
from conftest import assert_same, play

import bitgym

MAKERS = [lambda: bitgym.Env("lava"), lambda: bitgym.VectorEnv("lava", 3)]


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize("seed", [None, 5, 2**100])
def test_np_random_seed_plays_the_episodes_again(make, seed):
    env, other = make(), make()
    first = env.reset(seed=seed), play(env, 80)
    assert_same((other.reset(seed=env.np_random_seed), play(other, 80)), first)


def test_a_batch_knows_the_seed_of_each_slot():
    envs, other = (bitgym.VectorEnv("lava", 3) for _ in range(2))
    first = envs.reset(seed=[9, None, 4])
    assert envs.np_random_seed[::2] == (9, 4)
    assert envs.get_attr("np_random_seed") == envs.np_random_seed
    assert_same(other.reset(seed=envs.np_random_seed), first)
    envs.reset(seed=20)
    envs.reset(seed=30, options={"reset_mask": np.array([False, True, False])})
    assert envs.np_random_seed == (20, 31, 22)


def test_a_long_seed_counts_whole_and_a_slot_plays_like_a_single_environment():
    envs, env = bitgym.VectorEnv("lava", 2), bitgym.Env("lava")
    seeds = set()
    for seed in (0, 2**64, 2**65):
        envs.reset(seed=seed)
        env.reset(seed=seed + 1)
        assert envs.env(1).episode == env.episode
        seeds.add(env.episode.seed)
    assert len(seeds) == 3


@pytest.mark.parametrize("make", MAKERS)
def test_an_assigned_generator_chooses_the_episodes(make):
    envs = [make(), make()]
    for seed, env in enumerate(envs):
        env.reset(seed=seed)
        env.np_random = np.random.default_rng(7)
    assert_same(envs[0].reset(), envs[1].reset())
