"""The level samplers of `bitgym train`, for a learner of your own."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _checks, _native
from ._task import option_text
from ._vector import VectorEnv

_SETTINGS = (
    "level_score",
    "level_buffer_size",
    "level_replay_rate",
    "level_temperature",
    "staleness_coef",
    "mutation_rate",
    "num_edits",
)


class LevelSampler:
    """Follows the episodes of a batch, and chooses the levels that it plays next.

    It sets the batch's level weights, and with `accel` it adds and replaces levels. Pickle it
    together with the batch, between an update and the next step.

    Args:
        envs: A `VectorEnv`, with or without wrappers, or a `bitgym.sb3.VecEnv`.
        method: `plr`, `learnability` or `accel`.
        seed: It seeds the mutations.
        **settings: The training settings of samplers, such as `level_score` and
            `level_replay_rate`.
    """

    def __init__(self, envs: Any, method: str = "plr", *, seed: int = 0, **settings: Any) -> None:
        inner = getattr(envs, "unwrapped", None)
        batch = getattr(inner, "vector_env", inner)
        if not isinstance(batch, VectorEnv):
            raise TypeError(f"envs must be a bitgym.VectorEnv, not {envs!r}")
        if batch._batch.save_sampler() is not None:
            raise ValueError("this batch has a sampler already")
        if unknown := settings.keys() - _SETTINGS:
            raise TypeError(f"unknown setting {min(unknown)!r}; expected: {', '.join(_SETTINGS)}")
        given = {"level_sampler": method, **settings}
        self._settings = [(name, option_text(value)) for name, value in given.items()]
        self._envs, self._seed, self._updates = batch, _checks.integer("seed", seed), 0
        self._start(None)

    def _start(self, saved: bytes | None) -> None:
        task = self._envs.task._native
        self._score = self._envs._batch.start_sampler(task, self._settings, saved)

    def update(
        self, *, values: ArrayLike | None = None, advantages: ArrayLike | None = None
    ) -> dict[str, float]:
        """Score the levels of the episodes that have ended since the last call, and resample.

        Call it after each rollout.

        Args:
            values: For `level_score="max-mc"`: `[steps, num_envs]`, the value of the state before
                each step that the batch has taken since the last call.
            advantages: For `level_score="positive-value-loss"`: the same for the GAE advantages.

        Returns:
            Metrics of the buffer: `sampler/levels`, `sampler/mutants` and `sampler/mean_score`.
        """
        name = {"max-mc": "values", "positive-value-loss": "advantages"}.get(self._score or "")
        given, estimates = {"values": values, "advantages": advantages}, None
        if name is not None:
            if given[name] is None:
                raise ValueError(f"level_score={self._score!r} needs `{name}`")
            rows, slots = np.ascontiguousarray(given[name], np.float32), self._envs.num_envs
            if rows.ndim != 2 or rows.shape[1] != slots:
                raise ValueError(f"{name} must have the shape (steps, {slots}), not {rows.shape}")
            if not np.isfinite(rows).all():
                raise ValueError(f"{name} must be finite")
            estimates = rows.reshape(-1)
        seed = _native.derive_seed(self._seed, self._updates)
        metrics = self._envs._batch.update_sampler(estimates, seed)
        self._updates += 1
        return dict(metrics)

    def __getstate__(self) -> tuple[dict[str, Any], bytes | None]:
        return vars(self), self._envs._batch.save_sampler()

    def __setstate__(self, state: tuple[dict[str, Any], bytes]) -> None:
        vars(self).update(state[0])
        self._start(state[1])
