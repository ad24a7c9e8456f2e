"""MaskablePPO from sb3-contrib, as it comes, on the native batch. It needs `bitgym[sb3]`."""

import argparse
from typing import Any

from sb3_contrib import MaskablePPO

import bitgym
from bitgym.sb3 import VecEnv

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--game", default="Lava-v0")
parser.add_argument("--steps", type=int, default=2_000_000)
parser.add_argument("--seed", type=int, default=1)
args = parser.parse_args()

envs = VecEnv(args.game, num_envs=256, obs="flat")
model = MaskablePPO(
    "MlpPolicy",
    envs,
    n_steps=32,
    batch_size=1024,
    n_epochs=3,
    learning_rate=2e-3,
    gamma=0.95,
    ent_coef=0.01,
    seed=args.seed,
    verbose=1,
)
model.learn(args.steps, log_interval=20)


def policy(observations: Any, masks: Any) -> Any:
    """Play the legal actions that the model likes best."""
    return model.predict(observations, action_masks=masks, deterministic=True)[0]


print(bitgym.evaluate(policy, args.game, obs="flat"))
