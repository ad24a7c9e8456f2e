"""What `info` says of an episode. The keys and their types depend only on the task."""

import math

from . import _native
from ._task import Task


def of_episode(task: Task, single: _native.Single) -> dict[str, float]:
    """Return the part of `info` that describes the episode so far."""
    _, level, par, status, _, _, score, _ = single.episode()
    info: dict[str, float] = {"level": level}
    if task.winnable:
        info["is_success"] = status == "won"
    # Gymnasium's checker fails on a NaN, so a task that knows no par at all has no such key.
    if task._description["has_par"]:
        info["par"] = math.nan if par is None else float(par)
    if score is not None:
        info["score"] = score
    return info
