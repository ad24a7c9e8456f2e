import copy
import multiprocessing
import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from conftest import assert_same, legal, play

import bitgym

COPIERS = [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]


@pytest.mark.parametrize("copier", COPIERS)
@pytest.mark.parametrize("mode", [None, "next_step", "same_step", "disabled"])
def test_a_copy_has_the_same_future_and_leaves_the_original_alone(game, mode, copier):
    env = bitgym.Env(game, max_steps=9)
    if mode:
        env = bitgym.VectorEnv(env.task, 5, autoreset_mode=mode)
    env.reset(seed=1)
    play(env, 8)
    twin = copier(env)
    assert_same(play(twin, 30), play(env, 30))


def test_a_pickle_carries_its_levels_and_its_wrappers():
    Path("own.txt").write_text("U . . G")
    env = gym.make("bitgym/Lava-v0", level="own.txt")
    env.reset(seed=0)
    pickled = pickle.dumps(env)
    Path("own.txt").unlink()
    assert_same(play(pickle.loads(pickled), 20), play(env, 20))


def test_a_snapshot_moves_between_a_single_environment_and_a_slot(game):
    env, envs = bitgym.Env(game), bitgym.VectorEnv(game, 3)
    env.reset(seed=4)
    play(env, 3)
    saved, whole = env.snapshot(), envs.snapshot()
    envs.restore(saved, slot=1)
    expected = play(env, 20)
    assert_same(play(envs.env(1), 20), expected)
    env.restore(saved)
    assert_same(play(env, 20), expected)
    envs.restore(whole)
    assert envs.snapshot() == whole


def work(envs):
    """Uses the batch's own threads, and the solver's."""
    results = play(envs, 5)[-1][:4], bitgym.generate("lava", 3), envs.env(0).label()
    envs.close()
    return results


def work_and_send(envs, pipe):
    results = work(envs.pop())
    pipe.send(results)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_worker_goes_on_with_a_batch_whose_threads_have_run(method):
    envs = bitgym.VectorEnv("lava", 8192, threads=2)
    envs.reset(seed=0)
    work(envs)
    context = multiprocessing.get_context(method)
    ours, theirs = context.Pipe()
    only, expected = [envs], work(copy.deepcopy(envs))
    # The worker holds the last reference, so that it also has to free the batch.
    del envs
    worker = context.Process(target=work_and_send, args=(only, theirs), daemon=True)
    worker.start()
    assert ours.poll(120), "the worker hangs"
    results = ours.recv()
    assert_same(results[0], expected[0])
    assert results[1:] == expected[1:]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_gymnasiums_workers_play_as_the_native_batch_does(method):
    theirs = gym.make_vec("bitgym/Castle-v0", 2, "async", {"context": method}, max_steps=5)
    ours = gym.make_vec("bitgym/Castle-v0", 2, max_steps=5)
    assert_same(ours.reset(seed=3), theirs.reset(seed=3))
    for step in range(12):
        assert_same(ours.step([step % 4, 1]), theirs.step([step % 4, 1]))
    theirs.close()


@pytest.mark.parametrize("obs", ["planes", "packed", "flat", "rgb"])
@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_what_a_step_returned_stays_while_any_view_of_it_is_kept(game, obs, mode):
    keywords = {"obs": obs, "autoreset_mode": mode, "max_steps": 4}
    ours, theirs = (bitgym.VectorEnv(game, 70, copy=it, **keywords) for it in (True, False))
    ours.reset(seed=0), theirs.reset(seed=0)
    rng, kept = np.random.default_rng(0), []
    for step in range(12):
        actions = legal(ours.action_masks(), rng)
        result, expected = ours.step(actions), copy.deepcopy(theirs.step(actions))
        assert_same(result, expected)
        first = [it["planes"] if isinstance(it, dict) else it for it in (result[0], expected[0])]
        if step % 3 == 0:
            kept.append(((first[0][1:], *result[1:]), (first[1][1:], *expected[1:])))
        else:
            # The next step gets this memory, and must overwrite all of it.
            first[0][...] = 255
        del result, first
    mask = {"reset_mask": np.arange(70) == 3}
    assert_same(ours.reset(options=mask), theirs.reset(options=mask))
    del ours
    for result, expected in kept:
        assert_same(result, expected)
