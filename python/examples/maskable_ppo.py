"""MaskablePPO from sb3-contrib, as it comes, on the native batch. It needs `bitgym[sb3]`."""

import argparse
from typing import Any

from sb3_contrib import MaskablePPO
from torch import nn

import bitgym
from bitgym.sb3 import VecEnv
from bitgym.torch import FeaturesExtractor

# These were chosen on the validation split. `vf_coef` makes up for the size of a game's rewards.
TUNED = {
    "Lava-v0": {"steps": 2_000_000, "learning_rate": 5e-3, "ent_coef": 0.05, "vf_coef": 5.0},
    "Blast-v0": {"steps": 1_200_000, "learning_rate": 8e-3, "ent_coef": 0.002, "vf_coef": 0.005},
    "Castle-v0": {"steps": 600_000, "learning_rate": 5e-3, "ent_coef": 0.02, "vf_coef": 20.0},
    "Spark-v0": {"steps": 3_000_000, "learning_rate": 3e-3, "ent_coef": 0.02, "vf_coef": 20.0},
    "Sokoban-v0": {"steps": 1_500_000, "learning_rate": 5e-3, "ent_coef": 0.1, "vf_coef": 0.05},
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--game", default="Lava-v0", choices=TUNED)
parser.add_argument("--steps", type=int)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--learning-rate", type=float)
parser.add_argument("--gamma", type=float, default=0.97)
parser.add_argument("--ent-coef", type=float)
parser.add_argument("--vf-coef", type=float)
parser.set_defaults(**TUNED[parser.parse_args().game])
args = parser.parse_args()

model = MaskablePPO(
    "MultiInputPolicy",
    VecEnv(args.game, n_envs=256),
    n_steps=16,
    batch_size=256,
    n_epochs=1,
    learning_rate=lambda left: args.learning_rate * left,
    gamma=args.gamma,
    gae_lambda=0.8,
    ent_coef=args.ent_coef,
    vf_coef=args.vf_coef,
    policy_kwargs={
        "features_extractor_class": FeaturesExtractor,
        "features_extractor_kwargs": {"game": args.game},
        "net_arch": [],
    },
    seed=args.seed,
    verbose=1,
)
if args.game == "Blast-v0":
    # The features begin with the placements' logits, which a random head would scramble.
    nn.init.eye_(model.policy.action_net.weight).requires_grad_(False)  # type: ignore[arg-type]
model.learn(args.steps, log_interval=40)


def policy(observations: Any, masks: Any) -> Any:
    """Play the legal actions that the model likes best."""
    return model.predict(observations, action_masks=masks, deterministic=True)[0]


print(bitgym.evaluate(policy, args.game))
