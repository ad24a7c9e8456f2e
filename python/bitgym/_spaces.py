"""Gymnasium's spaces for a task, and observations that lie in them."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray


def observation_space(facts: dict[str, Any]) -> spaces.Space[Any]:
    """Return the space of one environment, with the true bounds of each plane and feature."""
    layout, form = facts["spaces"]["layout"], facts["spaces"]["obs"]
    highs = np.array([plane["high"] for plane in layout["planes"]], np.uint8)
    low, high = (
        np.array([feature[bound] for feature in layout["features"]], np.float32)
        for bound in ("low", "high")
    )
    if form == "flat":
        cells = np.repeat(highs, layout["size"]["width"] * layout["size"]["height"])
        low, high = np.concatenate([0 * cells, low]), np.concatenate([cells, high])
        return spaces.Box(low, high, dtype=np.float32)
    tops = np.full(facts["planes_shape"], highs[:, None, None] if form == "planes" else 255)
    parts: dict[str, spaces.Space[Any]] = {"planes": spaces.Box(0, tops, dtype=np.uint8)}
    if low.size:
        parts["features"] = spaces.Box(low, high, dtype=np.float32)
    return spaces.Dict(parts)


def observation(planes: NDArray[np.uint8], features: NDArray[np.float32]) -> Any:
    """Return the two parts of one observation, or of a batch, as their space has them."""
    if not planes.size:
        return features
    return {"features": features, "planes": planes} if features.size else {"planes": planes}
