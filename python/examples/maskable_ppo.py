"""MaskablePPO from sb3-contrib, as it comes, on the native batch. It needs `bitgym[sb3]`."""

import argparse
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

import bitgym
from bitgym.sb3 import VecEnv

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=2_000_000)
parser.add_argument("--seed", type=int, default=1)
args = parser.parse_args()


class AroundThePlayer(BaseFeaturesExtractor):
    """The 9×9 cells around the player, so that what is learnt in one cell holds in the others."""

    def __init__(self, space: Any) -> None:
        super().__init__(space, features_dim=10 * 9 * 9)

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        planes = observations.view(-1, 10, 8, 8).clamp(max=1)
        player = planes[:, 0].flatten(1).argmax(1)
        windows = torch.nn.functional.pad(planes, [4] * 4).unfold(2, 9, 1).unfold(3, 9, 1)
        return windows[torch.arange(len(planes)), :, player // 8, player % 8].flatten(1)


model = MaskablePPO(
    "MlpPolicy",
    VecEnv("Lava-v0", n_envs=256, obs="flat"),
    n_steps=16,
    batch_size=512,
    n_epochs=2,
    learning_rate=2e-3,
    gamma=0.9,
    gae_lambda=0.8,
    ent_coef=0.01,
    policy_kwargs={"features_extractor_class": AroundThePlayer},
    seed=args.seed,
    verbose=1,
)
model.learn(args.steps, log_interval=40)


def policy(observations: Any, masks: Any) -> Any:
    """Play the legal actions that the model likes best."""
    return model.predict(observations, action_masks=masks, deterministic=True)[0]


print(bitgym.evaluate(policy, "Lava-v0", obs="flat"))
