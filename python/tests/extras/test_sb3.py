import warnings

import gymnasium as gym
import numpy as np
import pytest
from conftest import assert_same, legal
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

import bitgym
from bitgym.sb3 import VecEnv


def test_the_checker_has_no_warning(game):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(f"bitgym/{game}", obs="flat"))


@pytest.mark.parametrize("obs", ["planes", "flat"])
def test_it_equals_sb3s_own_batch(game, obs):
    options = {"obs": obs, "max_episode_steps": 15}
    ours, theirs = VecEnv(game, 6, **options), make_vec_env(f"bitgym/{game}", 6, env_kwargs=options)
    for envs in (ours, theirs):
        envs.seed(4)
        envs.set_options({"level": 0})
    assert_same(ours.reset(), theirs.reset())
    rng = np.random.default_rng(0)
    for _ in range(40):
        assert_same(get_action_masks(ours), get_action_masks(theirs))
        actions = legal(ours.action_masks(), rng)
        (*result, infos), (*expected, their_infos) = ours.step(actions), theirs.step(actions)
        assert_same(result, expected)
        for info, their in zip(infos, their_infos, strict=True):
            episode, their_episode = (each.pop("episode", {}) | {"t": 0} for each in (info, their))
            assert episode == pytest.approx(their_episode, abs=1e-5)
            assert_same(info, their)
    assert_same(ours.reset_infos, theirs.reset_infos)


def test_a_seed_fixes_the_action_space_and_the_slots_know_theirs():
    ours, theirs = VecEnv("lava", 3, seed=4), make_vec_env("bitgym/Lava-v0", 3, seed=4)
    assert_same(*([envs.action_space.sample() for _ in range(30)] for envs in (ours, theirs)))
    assert_same(ours.reset(), theirs.reset())
    assert ours.get_attr("np_random_seed") == theirs.get_attr("np_random_seed") == [4, 5, 6]


def test_a_slot_is_read_as_it_is_at_the_call_and_cannot_be_changed():
    envs = VecEnv("lava", 2, seed=0, render_mode="ansi")
    [snapshot] = envs.get_attr("snapshot", -1)
    envs.reset()
    assert snapshot() == envs.vector_env.env(1).snapshot()
    assert envs.render().endswith(envs.env_method("render", indices=1)[0])
    assert envs.has_attr("action_masks") and not envs.has_attr("set_wrapper_attr")
    with pytest.raises(AttributeError, match="set_wrapper_attr"):
        envs.env_method("set_wrapper_attr", "render_mode", None)


def test_the_success_rate_counts_each_episode_once():
    envs = VecEnv("lava", 4, level=bitgym.Level.from_text("lava", "U . G"), max_steps=3, obs="flat")
    with bitgym.Recording("a.bgr") as recording:
        model = MaskablePPO("MlpPolicy", recording.attach(envs), n_steps=16, n_epochs=1, seed=0)
        model.learn(64)
    wins = [replay.status == "won" for replay in bitgym.Replays("a.bgr")]
    assert list(model.ep_success_buffer) == wins and 0 < sum(wins) < len(wins)


@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_the_recording_of_a_forked_worker_is_finished():
    def make():
        return bitgym.Recording("a.bgr").attach(bitgym.Env("lava", max_steps=1))

    envs = SubprocVecEnv([make], "fork")
    envs.reset()
    envs.step([0])
    envs.close()
    assert bitgym.Replays("a.bgr").verify()["episodes"] == 1


def test_a_learner_takes_dict_observations_and_its_play_can_be_recorded(game):
    envs = VecEnv(game, 4, max_steps=10, render_mode="rgb_array")
    with bitgym.Recording("a.bgr") as recording:
        model = MaskablePPO("MultiInputPolicy", recording.attach(envs), n_steps=16, n_epochs=1)
        model.learn(64)
    assert len(bitgym.Replays("a.bgr")) == len(model.ep_info_buffer) >= 4
    assert not any(replay.trajectory().illegal.any() for replay in bitgym.Replays("a.bgr"))
    assert len(evaluate_policy(model, envs, 4, return_episode_rewards=True)[0]) == 4
    assert envs.render().ndim == 3


def test_one_slot_is_reset_to_a_new_level_and_the_others_go_on():
    envs = VecEnv("sokoban", 2, seed=0)
    before = envs.reset()["planes"]
    after = envs.reset_slot(1, bitgym.Level.from_text("sokoban", "@$."))["planes"]
    assert np.array_equal(after[0], before[0])
    assert envs.step(np.array([1, 1]))[2].tolist() == [False, True]
