"""PPO with action masks in one file, in the manner of CleanRL. It needs `bitgym[torch]`."""

import argparse
from collections import deque
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

import bitgym
import bitgym.torch

# These were chosen on the validation split.
TUNED = {
    "Lava-v0": {"steps": 2_000_000, "learning_rate": 5e-3, "ent_coef": 0.1},
    "Blast-v0": {"steps": 1_500_000, "learning_rate": 8e-3, "ent_coef": 0.002},
    "Castle-v0": {"steps": 600_000, "learning_rate": 5e-3, "ent_coef": 0.1},
    "Spark-v0": {"steps": 8_000_000, "learning_rate": 3e-3, "ent_coef": 0.03},
    "Sokoban-v0": {"steps": 1_500_000, "learning_rate": 5e-3, "ent_coef": 0.1},
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--game", default="Lava-v0", choices=TUNED)
parser.add_argument("--steps", type=int)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--learning-rate", type=float)
parser.add_argument("--gamma", type=float, default=0.97)
parser.add_argument("--ent-coef", type=float)
parser.add_argument("--out", default="ppo.safetensors")
parser.set_defaults(**TUNED[parser.parse_args().game])
args = parser.parse_args()
NUM_ENVS, NUM_STEPS, NUM_MINIBATCHES = 256, 16, 16
GAE_LAMBDA, CLIP_COEF, VF_COEF, MAX_GRAD_NORM = 0.8, 0.2, 1.0, 0.5

torch.manual_seed(args.seed)
# With same-step autoreset every step is a real one, so none has to be left out of the loss.
envs = bitgym.VectorEnv(args.game, NUM_ENVS, autoreset_mode="same_step")
next_obs, info = envs.reset(seed=args.seed)
network = bitgym.torch.Network(args.game, gamma=args.gamma)
optimizer = torch.optim.Adam(network.parameters(), args.learning_rate, eps=1e-5, fused=True)


def policy_and_value(observations: Any, masks: Any) -> tuple[Any, Tensor]:
    """Return the policy over the legal actions, and the value."""
    logits, values, _ = network(observations, masks)
    return Categorical(logits=logits, validate_args=False), values


def stacked(observations: Any) -> dict[str, Tensor]:
    """Turn a list of dicts of arrays into a dict of tensors."""
    keys = observations[0].keys()
    return {key: torch.as_tensor(np.stack([each[key] for each in observations])) for key in keys}


episode_returns: deque[float] = deque(maxlen=2000)
updates = args.steps // (NUM_ENVS * NUM_STEPS)
for update in range(updates):
    left = 1 - update / updates
    optimizer.param_groups[0]["lr"] = args.learning_rate * left

    seen, rollout = [], []
    with torch.no_grad():
        for _ in range(NUM_STEPS):
            seen.append(next_obs)
            mask = info["action_mask"]
            policy, value = policy_and_value(next_obs, mask)
            action = policy.sample()
            next_obs, reward, terminated, truncated, info = envs.step(action.numpy())
            episode_returns.extend(episode.total_reward for episode in envs.finished().values())
            # An episode that only ran out of time is still worth what would have followed.
            if truncated.any():
                last = stacked(info["final_obs"][truncated])
                reward[truncated] += args.gamma * network(last).values.numpy()
            step = mask, action, policy.log_prob(action), value, reward, terminated | truncated
            rollout.append([torch.as_tensor(part) for part in step])
        columns = map(torch.stack, zip(*rollout, strict=True))
        masks, actions, log_probs, values, rewards, dones = columns

        advantages, ahead = torch.zeros_like(values), torch.zeros(())
        next_value = network(next_obs).values
        for t in reversed(range(NUM_STEPS)):
            discount = args.gamma * ~dones[t]
            ahead = rewards[t] + discount * (next_value + GAE_LAMBDA * ahead) - values[t]
            advantages[t], next_value = ahead, values[t]
        returns = advantages + values
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        # Rewards differ in size among the games, so the value's error counts relative to them.
        value_scale = returns.square().mean().sqrt().clamp(min=1e-3)

    obs = {key: part.flatten(0, 1) for key, part in stacked(seen).items()}
    batch = [part.flatten(0, 1) for part in (masks, actions, log_probs, advantages, returns)]
    for rows in torch.randperm(NUM_ENVS * NUM_STEPS).chunk(NUM_MINIBATCHES):
        mask, action, log_prob, advantage, target = (part[rows] for part in batch)
        policy, value = policy_and_value({key: part[rows] for key, part in obs.items()}, mask)
        ratio = (policy.log_prob(action) - log_prob).exp()
        gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP_COEF, 1 + CLIP_COEF) * advantage)
        value_loss = 0.5 * ((value - target) / value_scale) ** 2
        loss = VF_COEF * value_loss - gain - args.ent_coef * left * policy.entropy()
        optimizer.zero_grad()
        loss.mean().backward()
        nn.utils.clip_grad_norm_(network.parameters(), MAX_GRAD_NORM, foreach=True)
        optimizer.step()

    if update % 40 == 39:
        steps = (update + 1) * NUM_ENVS * NUM_STEPS
        print(f"step {steps}: mean return {np.mean(episode_returns):.3f}")

# `bitgym eval`, `watch` and `play` take this file as their `--agent`.
network.save(args.out, steps=updates * NUM_ENVS * NUM_STEPS)
print(bitgym.evaluate(args.out, args.game))
