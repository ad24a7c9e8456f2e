"""PPO with action masks in one file, in the manner of CleanRL. It needs PyTorch."""

import argparse
from collections import deque
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

import bitgym

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=2_000_000)
parser.add_argument("--seed", type=int, default=1)
args = parser.parse_args()
NUM_ENVS, NUM_STEPS, EPOCHS, MINIBATCH = 256, 16, 2, 512
LEARNING_RATE, GAMMA, LAMBDA, CLIP, ENTROPY_WEIGHT = 2e-3, 0.9, 0.8, 0.2, 0.01

torch.manual_seed(args.seed)
# With same-step autoreset every step is a real one, so none has to be left out of the loss.
envs = gym.make_vec("bitgym/Lava-v0", NUM_ENVS, autoreset_mode="same_step")
next_obs, info = envs.reset(seed=args.seed)
network = nn.Sequential(
    nn.Linear(10 * 9 * 9, 128), nn.Tanh(), nn.Linear(128, 64), nn.Tanh(), nn.Linear(64, 4 + 1)
)
optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE, eps=1e-5)


def view(planes: Any) -> Tensor:
    """The 9×9 cells around the player, so that what is learnt in one cell holds in the others."""
    padded = np.pad(planes > 0, [(0, 0), (0, 0), (4, 4), (4, 4)])
    slot, y, x = planes[:, 0].nonzero()
    windows = np.lib.stride_tricks.sliding_window_view(padded, (9, 9), axis=(2, 3))
    return torch.as_tensor(windows[slot, :, y, x]).flatten(1).float()


def policy_and_value(views: Tensor, masks: Any) -> tuple[Any, Tensor]:
    """Return the policy over the legal actions, and the value."""
    out = network(views)
    logits = out[:, :-1].masked_fill(torch.as_tensor(masks) == 0, -1e9)
    return Categorical(logits=logits, validate_args=False), out[:, -1]


def value_of(planes: Any) -> Any:
    """Return the value alone."""
    return network(view(planes))[:, -1]


returns: deque[float] = deque(maxlen=2000)
running = np.zeros(NUM_ENVS)
updates = args.steps // (NUM_ENVS * NUM_STEPS)
for update in range(updates):
    optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - update / updates)

    rollout = []
    with torch.no_grad():
        for _ in range(NUM_STEPS):
            obs, mask = view(next_obs["planes"]), info["action_mask"]
            policy, value = policy_and_value(obs, mask)
            action = policy.sample()
            next_obs, reward, terminated, truncated, info = envs.step(action.numpy())
            done = terminated | truncated
            running += reward
            returns.extend(running[done])
            running[done] = 0
            # An episode that only ran out of time is still worth what would have followed.
            if truncated.any():
                last = np.stack([each["planes"] for each in info["final_obs"][truncated]])
                reward[truncated] += GAMMA * value_of(last).numpy()
            step = obs, mask, action, policy.log_prob(action), value, reward, done
            rollout.append([torch.as_tensor(part) for part in step])
        columns = map(torch.stack, zip(*rollout, strict=True))
        all_obs, masks, actions, log_probs, values, rewards, dones = columns

        advantages, ahead = torch.zeros_like(values), torch.zeros(())
        next_value = value_of(next_obs["planes"])
        for t in reversed(range(NUM_STEPS)):
            discount = GAMMA * ~dones[t]
            ahead = rewards[t] + discount * (next_value + LAMBDA * ahead) - values[t]
            advantages[t], next_value = ahead, values[t]

    batch = all_obs, masks, actions, log_probs, advantages, advantages + values
    for _ in range(EPOCHS):
        for rows in torch.randperm(NUM_ENVS * NUM_STEPS).chunk(NUM_ENVS * NUM_STEPS // MINIBATCH):
            obs, mask, action, log_prob, advantage, target = (x.flatten(0, 1)[rows] for x in batch)
            policy, value = policy_and_value(obs, mask)
            ratio = (policy.log_prob(action) - log_prob).exp()
            advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
            gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
            loss = 0.5 * (value - target) ** 2 - gain - ENTROPY_WEIGHT * policy.entropy()
            optimizer.zero_grad()
            loss.mean().backward()
            nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            optimizer.step()

    if update % 40 == 39:
        print(f"step {(update + 1) * NUM_ENVS * NUM_STEPS}: mean return {np.mean(returns):.3f}")


def best_actions(observations: Any, masks: Any) -> Any:
    """Play the legal actions that the network likes best."""
    return policy_and_value(view(observations["planes"]), masks)[0].mode.numpy()


print(bitgym.evaluate(best_actions, "Lava-v0"))
