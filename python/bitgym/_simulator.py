"""The rules as a search uses them: many states, each known by a number."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _checks, _native
from ._task import Task


class Steps(NamedTuple):
    """The result of an action in each of some states."""

    states: NDArray[np.int64]
    rewards: NDArray[np.float32]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]


class Children(NamedTuple):
    """A row for each legal action of each of some states, in order."""

    parents: NDArray[np.int64]
    """The position of each row's parent among the states that were given."""
    actions: NDArray[np.int64]
    states: NDArray[np.int64]
    rewards: NDArray[np.float32]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]


class Simulator:
    """States for a search of your own, from `Env.simulator` or `VectorEnv.simulator`.

    Every method takes an array of states, and works on all of them in one call. A state is a number
    that stays valid until you `free` it. The time limit applies, but nothing is ever reset: a step
    in a finished episode changes nothing. The real random events of the episode are not known here.

    A simulator has the whole state, so under `view=R` a search in it is privileged.
    """

    def __init__(self, native: _native.Simulator, task: Task) -> None:
        self._native, self.task = native, task

    def __len__(self) -> int:
        """Return the number of states that it holds."""
        return self._native.len()

    def step(self, states: ArrayLike, actions: ArrayLike, *, in_place: bool = False) -> Steps:
        """Play an action in a copy of each state, or with `in_place` in the state itself."""
        numbers = _numbers(states)
        chosen = _checks.actions(actions, len(numbers)) if len(numbers) else numbers
        return Steps(*self._native.step(numbers, chosen, in_place))

    def expand(self, states: ArrayLike) -> Children:
        """Play every legal action in a copy of each state. A finished episode has none."""
        parents, actions, steps = self._native.expand(_numbers(states), False)
        return Children(parents, actions, *steps)

    def afterstates(self, states: ArrayLike) -> Children:
        """As `expand`, but each step stops before any random event, such as Blast's deal.

        Such an afterstate can be observed and hashed, but not stepped. In a game that has no
        afterstates, this is `expand`.
        """
        parents, actions, steps = self._native.expand(_numbers(states), True)
        return Children(parents, actions, *steps)

    def copy(self, states: ArrayLike, *, reseed: bool = False) -> NDArray[np.int64]:
        """Return a copy of each state. With `reseed`, each draws random events of its own."""
        return self._native.copy(_numbers(states), reseed)

    def hash(self, states: ArrayLike) -> NDArray[np.uint64]:
        """Return hashes by which to find transpositions. They only hold within this simulator.

        A hash leaves out the steps taken. It covers the random events to come, so in a game that
        has any, reseeded copies of one position differ.
        """
        return self._native.hash(_numbers(states))

    def observe(self, states: ArrayLike) -> Any:
        """Return the observations, as a batch of the task's environments would."""
        numbers = _numbers(states)
        planes, features = self._native.observe(numbers)
        count, shape = len(numbers), self.task._description["planes_shape"]
        features = features.reshape(count, self.task._description["features_len"])
        return self.task._observation(planes.reshape(count, *shape), features)

    def action_masks(self, states: ArrayLike) -> NDArray[np.bool_]:
        """Return which actions are legal. All are, once an episode is over."""
        return self._native.masks(_numbers(states)).reshape(-1, self.task.num_actions)

    def free(self, states: ArrayLike) -> None:
        """Forget these states, so that later ones can take their numbers and their memory."""
        self._native.free(_numbers(states))


def _numbers(states: ArrayLike) -> NDArray[np.int64]:
    array = np.asarray(states)
    if array.ndim != 1:
        raise ValueError(f"states must be a list or a 1-D array, not of the shape {array.shape}")
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"states must be integers, not {array.dtype}")
    return np.ascontiguousarray(array, np.int64)
