import os
import re
import runpy
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import ray
from conftest import ROOT, Dice
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.env.env_context import EnvContext
from ray.tune.registry import register_env

import bitgym
import bitgym.ray


@pytest.fixture(scope="module", autouse=True)
def cluster():
    # The workers import `conftest` for its policy.
    variables = {"PYTHONPATH": str(Path(__file__).parents[1])}
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    ray.init(
        "local",
        num_cpus=2,
        include_dashboard=False,
        object_store_memory=200_000_000,
        runtime_env={"env_vars": variables},
        _node_ip_address="127.0.0.1",
    )
    yield
    ray.shutdown()


def test_an_evaluation_on_two_workers_equals_that_of_one_process(game, tmp_path):
    class Signing(Dice):
        def begin(self, seeds):
            super().begin(seeds)
            (tmp_path / f"{os.getpid()}.worker").touch()
            # Waiting for a second worker keeps the first from taking every batch.
            for _ in range(1200):
                if len(list(tmp_path.glob("*.worker"))) >= 2:
                    break
                time.sleep(0.1)

    options = {"episodes": 50, "batch_size": 8, "max_steps": 40, "seed": 2, "epsilon": 0.1}
    with bitgym.Recording("ray.bgr") as theirs, bitgym.Recording("one.bgr") as ours:
        spread = bitgym.ray.evaluate(Signing(), game, record=theirs, **options)
        assert spread == bitgym.evaluate(Dice(), game, record=ours, **options)
    assert len(list(tmp_path.glob("*.worker"))) >= 2
    first, second = ([r.actions for r in bitgym.Replays(name)] for name in ("ray.bgr", "one.bgr"))
    assert first == second


def test_a_policy_may_write_to_its_own_arrays():
    class Counting:
        def __init__(self):
            self.calls = np.zeros(1000)

        def __call__(self, observations, masks):
            self.calls += 1
            return masks.argmax(1)

    assert bitgym.ray.evaluate(Counting(), "lava", episodes=4).episodes == 4


def test_generation_equals_that_of_one_process():
    levels = bitgym.ray.generate("lava", 1500, seed=3)
    assert levels == bitgym.generate("lava", 1500, seed=3)
    assert len({level.data for level in levels}) == 1500


@pytest.mark.parametrize("game", ["lava", "blast"])
def test_rllibs_runners_share_no_level_and_no_seed(game):
    options = {"game": game, "obs": "flat"} | ({"num_levels": 41} if game == "lava" else {})
    register_env("bitgym", bitgym.ray.make_env)
    config = PPOConfig().environment("bitgym", env_config=options).debugging(seed=1)
    algorithm = config.env_runners(num_env_runners=2, num_envs_per_env_runner=4).build_algo()

    def look(runner):
        runner.sample(num_timesteps=4)
        envs = [env.unwrapped for env in runner.env.unwrapped.envs]
        levels = {envs[0].task.level(i).name for i in range(envs[0].task.num_levels)}
        return levels, {env.episode.seed for env in envs}

    try:
        one, other = algorithm.env_runner_group.foreach_env_runner(look, local_env_runner=False)
    finally:
        algorithm.stop()
    assert len(one[1] | other[1]) == 8
    if game == "lava":
        assert len(one[0] | other[0]) == len(one[0]) + len(other[0]) == 41


def test_an_evaluation_of_a_task_is_on_the_test_split_and_says_so():
    result = bitgym.ray.evaluate("solver", bitgym.Task("lava"), episodes=4)
    assert result.split == "test" and result == bitgym.evaluate("solver", "lava", episodes=4)


@pytest.mark.parametrize("num_levels", [40, 4])
def test_runners_stay_within_a_shard_of_the_config(num_levels):
    def names(task):
        return {task.level(index).name for index in range(task.num_levels)}

    config = {"game": "lava", "num_levels": num_levels, "shard": (1, 3)}
    one, other = (
        names(bitgym.ray.make_env(EnvContext(config, runner, num_workers=2)).unwrapped.task)
        for runner in (1, 2)
    )
    assert one | other == names(bitgym.Task(**config))
    assert one == other if num_levels == 4 else not one & other


def test_an_observation_can_carry_its_mask():
    env = bitgym.ray.make_env(EnvContext({"game": "blast", "action_mask": True}, 0, num_workers=0))
    observation, info = env.reset(seed=0)
    for _ in range(5):
        assert observation in env.observation_space
        assert np.array_equal(observation["action_mask"], info["action_mask"])
        observation, *_, info = env.step(info["action_mask"].argmax())


def test_the_example_learns_well_beyond_random_play(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["cluster.py", "--steps", "60000"])
    runpy.run_path(str(ROOT / "python/examples/cluster.py"), run_name="__main__")
    [win_rate] = re.findall(r"Evaluation\(.*win_rate=([\d.]+)", capsys.readouterr().out)
    # Random play wins 2%.
    assert float(win_rate) > 0.2
