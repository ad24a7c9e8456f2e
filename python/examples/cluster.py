"""RLlib's PPO on a Ray cluster, and then an evaluation on it. It needs `bitgym[ray]`.

It starts a local cluster, unless the variable RAY_ADDRESS names one.
"""

import argparse
from typing import Any

import numpy as np
import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.tune.registry import register_env

import bitgym.ray

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--runners", type=int, default=2)
parser.add_argument("--iterations", type=int, default=50)
args = parser.parse_args()

ray.init(ignore_reinit_error=True)
register_env("bitgym", bitgym.ray.make_env)
config: Any = PPOConfig()  # type: ignore[no-untyped-call]
algorithm = (
    config.environment("bitgym", env_config={"game": "Lava-v0", "obs": "flat"})
    .env_runners(num_env_runners=args.runners, num_envs_per_env_runner=32)
    .training(train_batch_size_per_learner=4096, minibatch_size=512, num_epochs=3, lr=1e-3)
    .debugging(seed=1)
    .build_algo()
)
for iteration in range(args.iterations):
    mean_return = algorithm.train()["env_runners"]["episode_return_mean"]
    print(f"iteration {iteration + 1}: mean return {mean_return:.3f}")
module = algorithm.get_module()
algorithm.stop()


def policy(observations: Any, masks: Any) -> Any:
    """Play the legal actions that the module likes best."""
    logits = module.forward_inference({"obs": torch.as_tensor(observations)})["action_dist_inputs"]
    return np.where(masks, logits.detach().numpy(), -np.inf).argmax(1)


print(bitgym.ray.evaluate(policy, "Lava-v0", obs="flat"))
