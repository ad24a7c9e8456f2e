import copy
import gc
import sys
import threading
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from conftest import assert_same, legal, play
from gymnasium.vector import AutoresetMode

import bitgym


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(("obs", "copies"), [("planes", True), ("planes", False), ("flat", True)])
def test_it_equals_gymnasiums_own_batch(game, mode, obs, copies):
    name, options = f"bitgym/{game}", {"obs": obs, "max_steps": 25}
    ours = gym.make_vec(name, 70, autoreset_mode=mode, copy=copies, threads=2, **options)
    theirs = gym.make_vec(name, 70, "sync", {"autoreset_mode": mode}, **options)
    assert isinstance(ours, bitgym.VectorEnv) and ours.metadata["autoreset_mode"] is mode
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )
    assert_same(ours.reset(seed=5), theirs.reset(seed=5))
    rng, endings = np.random.default_rng(0), 0
    for _ in range(60):
        wild = rng.integers(ours.single_action_space.n, size=70)
        actions = np.where(rng.random(70) < 0.1, wild, legal(ours.action_masks(), rng))
        result = ours.step(actions)
        assert_same(result, theirs.step(actions))
        done = result[2] | result[3]
        assert list(ours.finished()) == done.nonzero()[0].tolist()
        endings += done.sum()
        if mode is AutoresetMode.DISABLED and done.any():
            (seen, info), (expected, theirs_info) = (
                envs.reset(options={"reset_mask": done}) for envs in (ours, theirs)
            )
            assert_same(
                (seen, info["action_mask"][done]), (expected, theirs_info["action_mask"][done])
            )
    assert endings >= 140


def test_seeds_and_levels_can_be_given_for_each_slot():
    envs = bitgym.VectorEnv("lava", 3)
    envs.reset(seed=np.array([9, 9, 4]), options={"level": [None, 5, None]})
    episodes = [envs.env(slot).episode for slot in range(3)]
    assert [episode.seed for episode in episodes] == [9, 9, 4]
    assert episodes[0].level != episodes[1].level == 5
    envs.reset(seed=2**64 - 2)
    assert envs.env(2).episode.seed == 0


@pytest.mark.parametrize("mode", AutoresetMode)
def test_what_a_step_returned_stays_as_it_was(game, mode):
    envs = bitgym.VectorEnv(game, 8, autoreset_mode=mode, max_steps=3)
    kept = [envs.reset(seed=0), envs.action_masks(), *play(envs, 4)]
    copies = copy.deepcopy(kept)
    envs.reset(seed=1)
    play(envs, 9)
    assert_same(kept, copies)


def test_reused_buffers_are_overwritten_and_outlive_their_batch():
    envs = bitgym.VectorEnv("lava", 4096, copy=False)
    planes = envs.reset(seed=0)[0]["planes"]
    first = planes.copy()
    assert envs.step(np.ones(4096, int))[0]["planes"] is planes
    second = planes.copy()
    envs.close()
    del envs
    gc.collect()
    bitgym.VectorEnv("lava", 4096).reset(seed=99999)
    assert np.array_equal(planes, second) and not np.array_equal(first, second)


def test_actions_of_any_integer_type_work():
    plain = [1, 2, 3, 0]
    unaligned = np.frombuffer(b"." + np.array(plain).tobytes(), np.int64, offset=1)
    forms = [np.array(plain, kind) for kind in [*np.typecodes["AllInteger"], ">i8", ">u2"]]
    forms += [tuple(plain), list(np.array(plain)), np.repeat(plain, 2)[::2], unaligned]
    envs = bitgym.VectorEnv("lava", 4)
    envs.reset(seed=0)
    expected = envs.step(plain)
    for actions in forms:
        envs.reset(seed=0)
        assert_same(envs.step(actions), expected)


def test_a_step_lets_other_threads_run():
    envs, actions = bitgym.VectorEnv("castle", 4096, copy=False), np.zeros(4096, np.int64)
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    interval = sys.getswitchinterval()
    # With this interval the other thread only gets the GIL if a step releases it.
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        has_run = any(envs._batch.step(actions) >= 0 and ran for _ in range(2000))
    finally:
        sys.setswitchinterval(interval)
        other.join()
    assert has_run


@pytest.mark.parametrize("copies", [True, False])
def test_gymnasiums_statistics_agree_with_ours(copies):
    envs = gym.make_vec("bitgym/Lava-v0", 16, copy=copies)
    wrapped, rng = gym.wrappers.vector.RecordEpisodeStatistics(envs), np.random.default_rng(0)
    wrapped.reset(seed=0)
    for _ in range(200):
        info = wrapped.step(legal(envs.action_masks(), rng))[4]
        assert ("episode" in info) == bool(envs.finished())
        for slot, episode in envs.finished().items():
            assert info["episode"]["l"][slot] == episode.length
            assert info["episode"]["r"][slot] == pytest.approx(episode.total_reward)
    assert wrapped.episode_count > 16


@pytest.mark.parametrize("is_batch", [False, True])
def test_gymnasium_records_a_video(is_batch):
    make, wrappers = (gym.make_vec, gym.wrappers.vector) if is_batch else (gym.make, gym.wrappers)
    env = make("bitgym/Lava-v0", render_mode="rgb_array", **({"num_envs": 4} if is_batch else {}))
    env = wrappers.RecordVideo(env, "videos", episode_trigger=lambda number: number == 0)
    env.reset(seed=0)
    play(env, 10)
    env.close()
    [video] = Path("videos").glob("*.mp4")
    assert video.stat().st_size > 2000


@pytest.mark.parametrize(
    "wrap",
    [
        gym.wrappers.vector.FlattenObservation,
        lambda envs: gym.wrappers.vector.FilterObservation(envs, ["planes"]),
        lambda envs: gym.wrappers.vector.NormalizeObservation(
            gym.wrappers.vector.FlattenObservation(envs)
        ),
        lambda envs: gym.wrappers.vector.ClipReward(envs, 0, 0.5),
        gym.wrappers.vector.NormalizeReward,
        gym.wrappers.vector.DictInfoToList,
    ],
)
def test_gymnasiums_vector_wrappers_give_what_they_give_on_its_own_batch(wrap):
    ours, theirs = (
        wrap(gym.make_vec("bitgym/Castle-v0", 3, mode, max_steps=6, crop=2))
        for mode in ("vector_entry_point", "sync")
    )
    assert_same(ours.reset(seed=0), theirs.reset(seed=0))
    for actions in np.random.default_rng(0).integers(6, size=(20, 3)):
        assert_same(ours.step(actions), theirs.step(actions))


@pytest.mark.parametrize("copy", [True, False])
def test_advance_plays_as_step_does_and_the_masks_come_as_bits(game, copy):
    ours, plain = (bitgym.VectorEnv(game, 70, max_steps=5, copy=copy) for _ in range(2))
    ours.reset(seed=0)
    plain.reset(seed=0)
    for _ in range(8):
        actions = plain.action_masks().argmax(1)
        observation, *expected, _ = plain.step(actions)
        assert_same(list(ours.advance(actions)), expected)
        masks = plain.action_masks()
        packed = ours.packed_action_masks().view(np.uint8)
        assert (np.unpackbits(packed, 1, masks.shape[1], "little") == masks).all()
        assert ours.finished() == plain.finished()
    assert (ours.action_masks() == masks).all()
    assert_same(ours.observe()[0], observation)
