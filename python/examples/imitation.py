"""Record the solver on training levels, and clone its play from the replays. It needs PyTorch."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

import bitgym

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--episodes", type=int, default=10_000)
parser.add_argument("--epochs", type=int, default=4)
args = parser.parse_args()

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "solver.bgr"
    with bitgym.Recording(path, player="solver") as recording:
        bitgym.evaluate(
            "solver", "Lava-v0", split="train", episodes=args.episodes, record=recording
        )
    episodes = [replay.trajectory() for replay in bitgym.Replays(path).select(status="won")]
planes = torch.as_tensor(np.concatenate([each.observations["planes"][:-1] for each in episodes]))
actions = torch.as_tensor(np.concatenate([each.actions for each in episodes]))

torch.manual_seed(0)
task = bitgym.Task("Lava-v0")
layers: list[nn.Module] = []
for inputs in (len(task.planes), 16, 16, 16, 16):
    layers += [nn.Conv2d(inputs, 16, 3, padding=1), nn.ReLU()]
network = nn.Sequential(*layers, nn.Conv2d(16, task.num_actions, 3, padding=1))
optimizer = torch.optim.Adam(network.parameters(), 3e-3)


def logits(boards: Any) -> Any:
    """The network rates each move in every cell, and the player's cell is the one that counts."""
    seen = torch.as_tensor(boards).float()
    return (network(seen) * seen[:, task.planes.index("player"), None]).sum((2, 3))


for epoch in range(args.epochs):
    losses = []
    for rows in torch.randperm(len(actions)).chunk(1 + len(actions) // 128):
        loss: Any = nn.functional.cross_entropy(logits(planes[rows]), actions[rows])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    print(f"epoch {epoch + 1}: loss {np.mean(losses):.3f}")


def policy(observations: Any, masks: Any) -> Any:
    """Play the legal actions that the network likes best."""
    return np.where(masks, logits(observations["planes"]).detach().numpy(), -np.inf).argmax(1)


print(bitgym.evaluate(policy, "Lava-v0"))
