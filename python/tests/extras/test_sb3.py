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

import bitgym
from bitgym.sb3 import VecEnv


def test_the_checker_has_no_warning(game):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(f"bitgym/{game}", obs="flat"))


@pytest.mark.parametrize("obs", ["planes", "flat"])
def test_it_equals_sb3s_own_batch(game, obs):
    options = {"obs": obs, "max_steps": 15}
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
            assert_same({"TimeLimit.truncated": False} | info, their)
    assert_same(ours.reset_infos, theirs.reset_infos)


def test_a_learner_takes_dict_observations_and_its_play_can_be_recorded(game):
    envs = VecEnv(game, 4, max_steps=10, render_mode="rgb_array")
    with bitgym.Recording("a.bgr") as recording:
        model = MaskablePPO("MultiInputPolicy", recording.attach(envs), n_steps=16, n_epochs=1)
        model.learn(64)
    assert len(bitgym.Replays("a.bgr")) == len(model.ep_info_buffer) >= 4
    assert not any(replay.trajectory().illegal.any() for replay in bitgym.Replays("a.bgr"))
    assert len(evaluate_policy(model, envs, 4, return_episode_rewards=True)[0]) == 4
    assert envs.render().ndim == 3
