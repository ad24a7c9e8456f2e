"""Sokoban against Jumanji's, which is an independent implementation of the Boxoban rules."""

import runpy
from pathlib import Path

import jax
import numpy as np

import bitgym

PEER = runpy.run_path(str(Path(__file__).parents[3] / "benches/compare/jumanji_levels.py"))


def test_the_boards_the_rewards_and_the_endings_agree():
    count, rng = 64, np.random.default_rng(0)
    ours = bitgym.VectorEnv("sokoban", count, autoreset_mode="disabled", **PEER["OPTIONS"])
    ours.reset(options={"level": list(range(count))})
    theirs = PEER["sokoban"](ours.levels())
    keys = jax.random.split(jax.random.PRNGKey(0), count)
    state = jax.vmap(theirs.generator.state)(keys, np.arange(count))
    step = jax.jit(jax.vmap(theirs.step))

    # Half of the slots follow the solver, since random play would never win.
    actions = rng.integers(4, size=(120, count))
    for slot in range(0, count, 2):
        plan = ours.env(slot).solve().actions
        actions[: len(plan), slot] = plan
    playing, seen = np.ones(count, bool), set()
    for row in actions:
        observation, rewards, terminated, truncated, _ = ours.step(row)
        state, outcome = step(state, row)
        grids = PEER["grids"](observation["planes"])
        assert np.array_equal(grids[playing], outcome.observation.grid[playing])
        assert np.allclose(rewards[playing], outcome.reward[playing])
        # Jumanji calls the time limit a termination.
        assert np.array_equal((terminated | truncated)[playing], outcome.last()[playing])
        seen |= {round(float(reward), 1) for reward in rewards[playing]}
        playing &= ~(terminated | truncated)
    assert seen == {-1.1, -0.1, 0.9, 10.9}
    assert (terminated.sum(), truncated.sum()) == (count // 2, count // 2)
