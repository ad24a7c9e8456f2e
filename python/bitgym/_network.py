"""Running a trained network on NumPy arrays."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._checks import PathArg
from ._task import Task, task_of


class Prediction(NamedTuple):
    """A network's outputs, with a row for each observation."""

    logits: NDArray[np.float32]
    """An illegal action has `-inf`. A network of the learner `afterstate` has no columns here."""
    values: NDArray[np.float32]
    """The expected return. From expert iteration it is the logit of a discounted win instead."""
    state: NDArray[np.float32]
    """The GRU's next state. A network without a GRU has no columns here."""


class Network:
    """A trained network, which runs on bitgym's own CPU kernels and needs no PyTorch.

    Args:
        source: `pretrained`, the folder of a training run, or a checkpoint.
        game: A game's id or name, or a `Task`. Observations must be in the form of its task.
        **options: As for `Task`.

    Attributes:
        task: The task.
        algo: The learner that trained it.
        steps: How many steps it was trained for.
    """

    def __init__(self, source: PathArg, game: str | Task, **options: Any) -> None:
        task = task_of(game, options)
        self._attach(_native.Network.find(source, task.id), task)

    def _attach(self, network: _native.Network, task: Task) -> None:
        self._network, self._predictor = network, _native.Predictor(network, task._native)
        self.task, self.algo, self.steps = task, network.algo(), network.steps()

    def predict(
        self,
        observations: Mapping[str, ArrayLike],
        masks: ArrayLike | None = None,
        state: ArrayLike | None = None,
    ) -> Prediction:
        """Run the network on a batch.

        Args:
            observations: Those of a batch or of a `Simulator`.
            masks: The legal actions, by default all.
            state: The GRU's state from the previous step, with zeros where an episode starts.
        """
        task, width = self.task, self._predictor.state_size()
        if not isinstance(observations, Mapping):
            raise TypeError(f"observations must be a dict, not {type(observations).__name__}")
        given, shape = np.asarray(observations["planes"]), task._description["planes_shape"]
        if given.shape[1:] != tuple(shape):
            expected = ", ".join(map(str, ["N", *shape]))
            raise ValueError(f"planes must have the shape ({expected}), not {given.shape}")
        count, planes = len(given), np.ascontiguousarray(given, np.uint8).reshape(-1)
        if given.dtype != np.uint8 and not np.array_equal(planes, given.reshape(-1)):
            raise ValueError("planes must be whole numbers from 0 to 255, as the game gives them")
        features = observations["features"] if task.features else np.empty((count, 0))
        masks = np.ones((count, task.num_actions)) if masks is None else masks
        state = np.zeros((count, width)) if state is None else state
        logits, values, state = self._predictor.predict(
            planes,
            _rows("features", features, np.float32, count, len(task.features)),
            _rows("masks", masks, np.bool_, count, task.num_actions),
            _rows("state", state, np.float32, count, width),
        )
        actions = 0 if self.algo == "afterstate" else task.num_actions
        return Prediction(logits.reshape(count, actions), values, state.reshape(count, width))

    def __getstate__(self) -> tuple[bytes, Task]:
        return self._network.to_bytes(), self.task

    def __setstate__(self, state: tuple[bytes, Task]) -> None:
        self._attach(_native.Network(state[0]), state[1])

    def __repr__(self) -> str:
        return f"<Network of {self.algo} for {self.task.id}, after {self.steps} steps>"


def _rows(name: str, given: ArrayLike, dtype: type, *shape: int) -> NDArray[Any]:
    """Return the flattened elements of an array that must have this shape."""
    array: NDArray[Any] = np.ascontiguousarray(given, dtype)
    if array.shape != shape:
        raise ValueError(f"{name} must have the shape {shape}, not {array.shape}")
    return array.reshape(-1)
