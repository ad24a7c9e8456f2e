"""RLlib's PPO with action masks on a Ray cluster, and an evaluation there. It needs `bitgym[ray]`.

It starts a local cluster, unless the variable RAY_ADDRESS names one.
"""

import argparse
from typing import Any

import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis.value_function_api import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch.torch_rl_module import TorchRLModule
from ray.tune.registry import register_env

import bitgym.ray
import bitgym.torch

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--runners", type=int, default=2)
parser.add_argument("--steps", type=int, default=500_000)
parser.add_argument("--seed", type=int, default=1)
args = parser.parse_args()
GAME, BATCH_SIZE, GAMMA = "Lava-v0", 4096, 0.97


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    """bitgym's network, as the policy over the legal actions and as the value function."""

    def setup(self) -> None:
        self.network = bitgym.torch.Network(GAME, gamma=GAMMA)

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        obs = batch[Columns.OBS]
        logits, values, _ = self.network(obs["observations"], obs["action_mask"])
        # RLlib's KL divergence is not a number where a logit is -inf.
        return {Columns.ACTION_DIST_INPUTS: logits.clamp(min=-1e9), Columns.EMBEDDINGS: values}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Any:
        return self._forward(batch)[Columns.EMBEDDINGS] if embeddings is None else embeddings


ray.init(ignore_reinit_error=True)
register_env("bitgym", bitgym.ray.make_env)
config: Any = PPOConfig()  # type: ignore[no-untyped-call]
algorithm = (
    config.environment("bitgym", env_config={"game": GAME, "action_mask": True})
    .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
    .env_runners(num_env_runners=args.runners, num_envs_per_env_runner=64)
    .training(
        train_batch_size_per_learner=BATCH_SIZE,
        minibatch_size=256,
        num_epochs=2,
        lr=[[0, 5e-3], [args.steps, 0.0]],
        gamma=GAMMA,
        lambda_=0.8,
        clip_param=0.2,
        entropy_coeff=0.05,
        vf_loss_coeff=2.5,
        grad_clip=0.5,
        use_kl_loss=False,
    )
    .debugging(seed=args.seed)
    .build_algo()
)
for iteration in range(1, args.steps // BATCH_SIZE + 1):
    mean_return = algorithm.train()["env_runners"]["episode_return_mean"]
    print(f"step {iteration * BATCH_SIZE}: mean return {mean_return:.3f}")
network = algorithm.get_module().network
algorithm.stop()


def policy(observations: Any, masks: Any) -> Any:
    """Play the legal actions that the network likes best."""
    with torch.no_grad():
        return network(observations, masks).logits.argmax(1).numpy()


print(bitgym.ray.evaluate(policy, GAME))
