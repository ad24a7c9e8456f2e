"""Checks of arguments, whose errors name the argument and what is wrong with it."""

import numbers
import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native

PathArg: TypeAlias = str | os.PathLike[str]
Limits: TypeAlias = tuple[float | None, int | None, int | None]

MAX_SEED = 2**64 - 1
MAX_THREADS = 1024
_INT64 = np.dtype(np.int64)


def integer(name: str, value: Any, low: int = 0, high: int | None = MAX_SEED) -> int:
    """Return an integer of any type as an `int`, if it is from `low` to `high`."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if high is None and number < low:
        raise ValueError(f"{name} must be {low} or more, not {number}")
    if high is not None and not low <= number <= high:
        raise ValueError(f"{name} must be from {low} to {high}, not {number}")
    return number


def optional_integer(name: str, value: Any, low: int = 0, high: int = MAX_SEED) -> int | None:
    """As `integer`, but None stays None."""
    return None if value is None else integer(name, value, low, high)


def real(name: str, value: Any, low: float, high: float) -> float:
    """Return a number of any type as a `float`, if it is from `low` to `high`."""
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not low <= float(value) <= high:
        raise ValueError(f"{name} must be from {low:g} to {high:g}, not {value}")
    return float(value)


def optional_text(name: str, value: Any) -> str | None:
    """Return a string, or None."""
    if value is None or isinstance(value, str):
        return value
    raise TypeError(f"{name} must be a str, not {value!r}")


def snapshot(value: Any) -> bytes:
    """Return the bytes of a snapshot that is in any kind of buffer."""
    try:
        return bytes(memoryview(value))
    except TypeError:
        raise TypeError(f"snapshot must be bytes, not {type(value).__name__}") from None


def words(value: str | Iterable[str]) -> list[str]:
    """Return one word, or several, as a list."""
    return [value] if isinstance(value, str) else list(value)


def game_id(game: str) -> str:
    """Return the id of the game with this name or id, which may have Gymnasium's namespace."""
    if not isinstance(game, str):
        raise TypeError(f"game must be a name such as 'Lava-v0', not {game!r}")
    return _native.game_id(game.removeprefix("bitgym/"))


def thread_count(threads: int | None) -> int:
    """Return a number of threads, with 0 for one a core."""
    return optional_integer("threads", threads, 1, MAX_THREADS) or 0


def threads_or_cores(threads: int | None) -> int:
    """Return a number of threads, for work that does not take 0."""
    return thread_count(threads) or os.cpu_count() or 1


def limits(seconds: float | None, states: int | None, memory: int | None) -> Limits:
    """Return the budget of a search."""
    time = None if seconds is None else real("seconds", seconds, 0, 1e9)
    return time, optional_integer("states", states), optional_integer("memory", memory)


def render_mode(mode: str | None) -> str | None:
    """Return a render mode that the environments have."""
    if mode not in (None, "rgb_array", "ansi"):
        raise ValueError(f"render_mode must be 'rgb_array', 'ansi' or None, not {mode!r}")
    return mode


def reset_options(options: Mapping[str, Any] | None, *known: str) -> Mapping[str, Any]:
    """Return the options of a reset, if all are among those that are `known`."""
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise TypeError(f"options must be a dict, not {options!r}")
    for name in options:
        # Minari's `DataCollector` obeys this option itself, and then passes it on.
        if name not in known and name != "minari_autoseed":
            raise ValueError(f"unknown reset option {name!r}; expected: {', '.join(known)}")
    return options


def actions(given: ArrayLike, num_envs: int) -> NDArray[np.int64]:
    """Return an action for each environment as aligned `int64`. Their range is checked in Rust."""
    try:
        array = np.asarray(given)
    except ValueError:
        raise ValueError(f"actions must be one integer a slot, not {given!r:.200}") from None
    if array.shape != (num_envs,):
        raise ValueError(f"actions must have the shape ({num_envs},), not {array.shape}")
    if array.dtype is _INT64 and array.flags.carray:
        return array
    if array.dtype.kind not in "iu":
        raise TypeError(f"actions must be integers, not {array.dtype}")
    if array.dtype.kind == "u" and int(array.max()) >= 2**63:
        raise ValueError(f"action {array.max()} for slot {array.argmax()} is out of range")
    return array.astype(np.int64, order="C")
