import pickle
from collections import Counter

import numpy as np
import pytest
from conftest import legal

import bitgym

ONLY_THE_BEST = {"level_replay_rate": 1, "staleness_coef": 0, "level_temperature": 0.05}


def batch(mode="same_step", **options):
    envs = bitgym.VectorEnv("lava", 32, autoreset_mode=mode, num_levels=8, max_steps=6, **options)
    envs.reset(seed=0)
    return envs


def roll(envs, steps, seed=0):
    """Returns the level of each state, whether its step counts, and the episodes that end."""
    rng, levels, counts, ended = np.random.default_rng(seed), [], [], []
    for _ in range(steps):
        episodes = envs.get_attr("episode")
        levels.append([episode.level for episode in episodes])
        counts.append([episode.status == "playing" for episode in episodes])
        envs.step(legal(envs.action_masks(), rng))
        ended += envs.finished().values()
    return np.array(levels), np.array(counts), ended


@pytest.mark.parametrize("mode", ["same_step", "next_step"])
@pytest.mark.parametrize(
    ("score", "name", "sign"), [("max-mc", "values", -1), ("positive-value-loss", "advantages", 1)]
)
def test_the_level_with_the_highest_estimated_regret_is_replayed(mode, score, name, sign):
    envs = batch(mode)
    sampler = bitgym.LevelSampler(envs, level_score=score, **ONLY_THE_BEST)
    levels, counts, _ = roll(envs, 40)
    # A step that only resets has no place in any episode.
    estimates = np.where(counts, 10 * (levels == 5), 1e6 * (levels != 5))
    assert sampler.update(**{name: sign * estimates})["sampler/levels"] == 8
    assert set(roll(envs, 20)[0][-1]) == {5}


def test_true_regret_replays_the_level_that_is_played_worst():
    envs = bitgym.VectorEnv("lava", 32, autoreset_mode="same_step", num_levels=8)
    envs.reset(seed=0)
    sampler, solver = bitgym.LevelSampler(envs, **ONLY_THE_BEST), bitgym.Agent("solver", envs)
    rng = np.random.default_rng(0)
    for _ in range(100):
        is_hard = envs.observe()[1]["level"] == 3
        envs.step(np.where(is_hard, legal(envs.action_masks(), rng), solver.act()))
    sampler.update()
    assert Counter(roll(envs, 100)[0][-1]).most_common(1)[0][0] == 3


def test_accel_adds_winnable_mutants_and_a_pickle_goes_on_alike():
    envs = bitgym.VectorEnv("lava", 32, num_levels=8)
    envs.reset(seed=0)
    sampler = bitgym.LevelSampler(envs, "accel", mutation_rate=1)

    def go_on(envs, sampler):
        return [(roll(envs, 30, seed)[2], sampler.update()) for seed in range(3)]

    assert go_on(envs, sampler)[-1][1]["sampler/mutants"] == envs.num_levels - 8 > 0
    mutant = bitgym.Env("lava", level=envs.level(8))
    assert len(mutant.solve().actions) == envs.level(8).par
    copies = pickle.loads(pickle.dumps((envs, sampler)))
    assert go_on(*copies) == go_on(envs, sampler)


def test_mistakes_are_named_and_lose_no_episode():
    envs = batch()
    for keywords, cause in [
        ({"method": "plrr"}, "plr"),
        ({"method": "uniform"}, "no sampler"),
        ({"num_edits": 2}, "accel"),
        ({"level_replay_rate": 2}, "level_replay_rate"),
    ]:
        with pytest.raises(ValueError, match=cause):
            bitgym.LevelSampler(envs, **keywords)
    with pytest.raises(ValueError, match="no levels"):
        bitgym.LevelSampler(bitgym.VectorEnv("blast"))
    sampler = bitgym.LevelSampler(envs, level_score="max-mc")
    with pytest.raises(ValueError, match="already"):
        bitgym.LevelSampler(envs)
    roll(envs, 20)
    for values, cause in [(None, "needs `values`"), (np.zeros((19, 32)), "19 rows.*20 steps")]:
        with pytest.raises(ValueError, match=cause):
            sampler.update(values=values)
    assert sampler.update(values=np.zeros((20, 32)))["sampler/levels"] == 8
    envs.add_levels(envs.level(0).mutate(1))
    with pytest.raises(ValueError, match="were added"):
        sampler.update(values=np.zeros((0, 32)))
