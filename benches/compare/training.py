"""Whole PPO training on Lava `easy`: ours, and Stable-Baselines3's on our wheel."""

import tempfile
import time
from dataclasses import dataclass
from typing import Any

from rates import command


@dataclass(frozen=True)
class Trained:
    """What a learner did in its time."""

    steps_per_second: float
    win_rate: float


def ours(binary: str, seconds: float) -> Trained:
    """`bitgym train` with its defaults, on one thread."""
    with tempfile.TemporaryDirectory() as folder:
        words = f"train lava --minutes {seconds / 60} --set threads=1 --out".split()
        trained = command(binary, [*words, folder])[-1]
        scored = command(binary, ["eval", "lava", "--agent", folder])[-1]
    return Trained(trained["steps_per_second"], scored["win_rate"])


def stable_baselines(seconds: float) -> Trained:
    """`MaskablePPO` with its own small network, in large batches and with one pass."""
    from sb3_contrib import MaskablePPO

    import bitgym
    from bitgym.sb3 import VecEnv

    envs = VecEnv("Lava-v0", n_envs=256, obs="flat")
    model = MaskablePPO(
        "MlpPolicy", envs, learning_rate=2e-3, n_steps=16, batch_size=512, n_epochs=1, seed=1
    )
    began = time.perf_counter()
    model.learn(2**62, callback=lambda *_: time.perf_counter() - began < seconds)
    rate = model.num_timesteps / (time.perf_counter() - began)

    def policy(observations: Any, masks: Any) -> Any:
        return model.predict(observations, action_masks=masks, deterministic=True)[0]

    return Trained(rate, bitgym.evaluate(policy, "Lava-v0", obs="flat").win_rate or 0)
