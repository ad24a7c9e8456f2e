"""Steps a second from Python, as a share of those of a loop in Rust on the same batch.

Both play the same legal actions, drawn beforehand, from the same states. They take turns, and the
share is the median of the turns' shares.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import bitgym

STEPS, TURNS = 200, 31
SETUPS: list[tuple[str, dict[str, Any]]] = [
    *((game, {}) for game in bitgym.games()),
    ("Blast-v0", {"dealer": "blind"}),
    ("Lava-v0", {"obs": "packed"}),
    ("Lava-v0", {"autoreset_mode": "same_step"}),
    ("Lava-v0", {"copy": True}),
]


def measure(envs: bitgym.VectorEnv) -> tuple[float, float, float]:
    """Return Python's rate, Rust's, and the share."""
    envs.task.warm()
    envs.reset(seed=0)
    rng = np.random.default_rng(0)

    def draw() -> Any:
        masks = envs.action_masks()
        actions = np.argmax((1 + rng.random(masks.shape)) * masks, axis=1)
        envs.step(actions)
        return actions

    for _ in range(STEPS):
        draw()
    start, rows = envs.snapshot(), [draw() for _ in range(STEPS)]
    narrow = np.concatenate(rows).astype(np.uint16)

    def in_python() -> None:
        for actions in rows:
            envs.step(actions)

    def rate(loop: Callable[[], None]) -> float:
        envs.restore(start)
        began = time.perf_counter()
        loop()
        return STEPS * envs.num_envs / (time.perf_counter() - began)

    turns = [
        (rate(in_python), rate(lambda: envs._batch.step_in_rust(narrow))) for _ in range(TURNS)
    ]
    python, rust = (statistics.median(rates) for rates in zip(*turns, strict=True))
    return python, rust, statistics.median(ours / theirs for ours, theirs in turns)


def main() -> None:
    """Print a table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--envs", type=int, default=1024)
    num_envs = parser.parse_args().envs
    print("| environment | Python, million steps a second | Rust | share |\n|---|---|---|---|")
    for game, options in SETUPS:
        python, rust, share = measure(
            bitgym.VectorEnv(game, num_envs, **{"copy": False, **options})
        )
        name = " ".join([game, *(f"`{key}={value}`" for key, value in options.items())])
        print(f"| {name} | {python / 1e6:.1f} | {rust / 1e6:.1f} | {share:.0%} |", flush=True)


if __name__ == "__main__":
    main()
