"""Gymnasium's `max_episode_steps` as the option `max_steps`."""

import ctypes
import inspect
import sys
from typing import Any

import gymnasium

from . import _checks

# Gymnasium's value for "add no `TimeLimit`", which leaves the game's own limit.
_NO_WRAPPER = -1


def with_limit(options: dict[str, Any], max_episode_steps: int | None) -> dict[str, Any]:
    """Return the options with `max_episode_steps` as their `max_steps`."""
    if max_episode_steps is None or max_episode_steps == _NO_WRAPPER:
        return options
    limit = _checks.integer("max_episode_steps", max_episode_steps, 1)
    other = options.get("max_steps")
    if other is not None and str(other) != str(limit):
        raise ValueError(
            f"max_steps={other} and max_episode_steps={limit} are one option; give it once"
        )
    return options | {"max_steps": limit}


def take_from_make(env: object) -> int | None:
    """Return the time limit of the `gymnasium.make` that is making `env`, and take it over.

    `make` does not pass its `max_episode_steps` to an environment, and has no hook that sees it.
    It only adds a `TimeLimit`, which cannot lengthen an episode, is missing from recordings and
    snapshots, and also masks a win on the last step as truncated. So the limit is read from the
    frame of `make`, and replaced there as a debugger would do it.
    """
    frame = sys._getframe(1)
    while frame.f_code.co_name == "__init__" and frame.f_back is not None:
        frame = frame.f_back
    if frame.f_code is not inspect.unwrap(gymnasium.envs.registration.make).__code__:
        return None
    variables = frame.f_locals
    # Another entry point may wrap the environment, and then its steps are not the game's.
    if variables.get("env_creator") is not type(env):
        return None
    limit: int | None = variables["max_episode_steps"]
    if limit is None:
        limit = variables["env_spec"].max_episode_steps
    if limit is None or limit == _NO_WRAPPER:
        return None
    variables["max_episode_steps"] = _NO_WRAPPER
    if sys.version_info < (3, 13):
        ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), ctypes.c_int(0))
    return limit
