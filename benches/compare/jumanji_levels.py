"""Jumanji's Sokoban on levels of ours, so that the two play the same game."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import bitgym

# Jumanji has only Boxoban's shape, 10×10 with four boxes, and so has our pool `hard`.
OPTIONS: dict[str, Any] = {"difficulty": "hard", "num_levels": 10_000}


def grids(planes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Turn `[N, 4, H, W]` planes into Jumanji's `[N, H, W, 2]`: what moves, and what does not."""
    player, box, target, wall = planes.swapaxes(0, 1)
    return np.stack([3 * player + 4 * box, wall + 2 * target], -1)


def sokoban(levels: Sequence[bitgym.Level]) -> Any:
    """Make an environment on these levels. Its generator's `state` starts a chosen one."""
    import jax
    from jumanji.environments.routing.sokoban.env import Sokoban
    from jumanji.environments.routing.sokoban.types import State

    planes = np.stack([level.to_array() for level in levels])
    starts = jax.device_put(grids(planes))
    players = jax.device_put(np.argwhere(planes[:, 0])[:, 1:].astype(np.int32))

    class Generator:
        def state(self, key: Any, index: Any) -> Any:
            fields = {
                "variable_grid": starts[index, ..., 0],
                "fixed_grid": starts[index, ..., 1],
                "agent_location": players[index],
                "step_count": jax.numpy.int32(0),
            }
            return State(key=key, **fields)

        def __call__(self, key: Any) -> Any:
            key, own = jax.random.split(key)
            return self.state(key, jax.random.randint(own, (), 0, len(levels)))

    generator: Any = Generator()
    return Sokoban(generator=generator)
