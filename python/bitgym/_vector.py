"""A batch of environments that step together, in Rust."""

import secrets
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from . import _checks, _native, _seeding, _time_limit
from ._env import METADATA, Env, labels_of, metadata_of, picture, wrap_env
from ._level import Level, row_of
from ._outputs import Outputs, copied
from ._recording import Recording
from ._results import Episode, Label, episode_of
from ._simulator import Simulator
from ._slots import Slot
from ._task import Levels, Task, gather, listed, task_of


class VectorEnv(gymnasium.vector.VectorEnv[Any, Any, Any]):
    """A native batch, which `gymnasium.make_vec("bitgym/Lava-v0", num_envs=1024)` gives.

    It returns what Gymnasium's `SyncVectorEnv` over `Env`s would, with rewards as `float32`.

    Args:
        game: A game's id or name, or a `Task`.
        num_envs: The number of slots.
        autoreset_mode: What happens when an episode ends: one of Gymnasium's three modes, or its
            name, such as `same_step`.
        copy: With False, the arrays that a call returns are views that the next call overwrites.
        threads: The most threads that step. Results do not depend on it.
        render_mode: `rgb_array`, `ansi` or None.
        max_episode_steps: Gymnasium's name for the option `max_steps`.
        **options: As for `Task`.
    """

    metadata = {**METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        game: str | Task,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        copy: bool = True,
        threads: int = 1,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        self.task = task_of(game, _time_limit.with_limit(options, max_episode_steps))
        self.num_envs = _checks.integer("num_envs", num_envs, 1)
        self.autoreset_mode = _mode(autoreset_mode)
        self.copy = copy
        self.render_mode = _checks.render_mode(render_mode)
        self.single_observation_space = self.task.observation_space()
        self.single_action_space = self.task.action_space()
        self._threads = _checks.integer("threads", threads, 1, _checks.MAX_THREADS)
        self._is_seeded = False
        self._recording: Recording | None = None
        # The last seed of each slot, unless they all follow from the batch's own.
        self._own_seeds: list[int] | None = None
        self._make_batch()
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.metadata = metadata_of(self._batch.single(0)) | {"autoreset_mode": self.autoreset_mode}

    def _make_batch(self) -> None:
        mode, seed = self.autoreset_mode, secrets.randbits(64)
        self._batch = _native.Batch(
            self.task._native, self.num_envs, mode.value, self._threads, seed
        )
        self._outputs = Outputs(self._batch, self.task, mode is AutoresetMode.SAME_STEP)

    @cached_property
    def observation_space(self) -> gymnasium.Space[Any]:  # type: ignore[override]
        """The space of a whole batch. Its bounds are large arrays, so it is made on first use."""
        return batch_space(self.single_observation_space, self.num_envs)

    @property
    def np_random_seed(self) -> Any:
        """The seed that the slots were last given: an `int`, or a tuple with one for each slot."""
        return super().np_random_seed if self._own_seeds is None else tuple(self._own_seeds)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | NDArray[np.integer[Any]] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode in every slot.

        Args:
            seed: Slot `i` gets `seed + i`. A list has a seed, or None, for each slot. A first
                reset without one uses `np_random_seed`.
            options: `reset_mask` is a boolean array of the slots to reset, and the others go on.
                `level` is the index or name of a level of the task, or any `Level` that fits the
                board, or a list with one of those, or None, for each slot.
        """
        given = _checks.reset_options(options, "level", "reset_mask")
        slots, seeds = self._slots(given.get("reset_mask")), self._seeds(seed)
        levels = self._for_each("level", given.get("level"))
        starts = [self._start_on(level) for level in levels]
        if seed is not None and not _is_list(seed) and len(slots) == self.num_envs:
            super().reset(seed=seeds[0])
            self._own_seeds = None
        elif given_seeds := {slot: own for slot in slots if (own := seeds[slot]) is not None}:
            self._own_seeds = [given_seeds.get(*pair) for pair in enumerate(self._slot_seeds())]
        if self._np_random_seed == _seeding.ASSIGNED:
            seeds = [_seeding.drawn(self.np_random) if own is None else own for own in seeds]
        elif not self._is_seeded:
            # Drawn only now, so that copies of a new batch do not all play alike.
            seeds = list(self._slot_seeds())
        seeds = [None if own is None else _seeding.narrowed(own) for own in seeds]
        self._batch.reset([(slot, seeds[slot], *starts[slot]) for slot in slots])
        self._is_seeded = True
        return self.observe()

    def step(
        self, actions: ArrayLike
    ) -> tuple[Any, NDArray[np.float32], NDArray[np.bool_], NDArray[np.bool_], dict[str, Any]]:
        """Play an action in each slot, without the GIL. If one is refused, no slot changes."""
        actions, out = _checks.actions(actions, self.num_envs), self._outputs
        if self.copy:
            ended, parts = self._batch.step_anew(actions)
            results = out.copier.results(out.arrange(*parts))
            if ended and out.is_same_step:
                results[4].update(out.final_copies())
            return results
        info = out.info(self._batch.step(actions) > 0)
        return _in_place(out.observation), out.rewards, out.terminated, out.truncated, info

    def advance(
        self, actions: ArrayLike
    ) -> tuple[NDArray[np.float32], NDArray[np.bool_], NDArray[np.bool_]]:
        """As `step`, but draw no observation. Return the rewards, terminations and truncations."""
        out = self._outputs
        out.masks_may_be_stale = True
        self._batch.advance(_checks.actions(actions, self.num_envs))
        if self.copy:
            return out.rewards.copy(), out.terminated.copy(), out.truncated.copy()
        return out.rewards, out.terminated, out.truncated

    def observe(self) -> tuple[Any, dict[str, Any]]:
        """Return the observations and `info` of the states as they are now, as a reset does."""
        self._batch.observe()
        observation, info = self._outputs.observation, self._outputs.info(False)
        return (copied(observation), copied(info)) if self.copy else (_in_place(observation), info)

    def action_masks(self) -> NDArray[np.bool_]:
        """Return which actions are legal, as `[num_envs, actions]`. No row is all false."""
        out = self._outputs
        if out.masks_may_be_stale:
            self._batch.observe()
            out.masks_may_be_stale = False
        return out.masks.copy() if self.copy else out.masks

    def packed_action_masks(self) -> NDArray[np.uint64]:
        """Return the masks as bits: action `a` is bit `a % 64` of column `a // 64`."""
        return self._outputs.packed_masks.copy() if self.copy else self._outputs.packed_masks

    def render(self) -> Any:
        """Return a tuple with each slot's board, as `Env.render` gives it."""
        return tuple(picture(single, self.render_mode) for single in self._singles())

    def finished(self) -> dict[int, Episode]:
        """Return the episodes that the last step ended, by slot."""
        return {slot: episode_of(row) for slot, row in self._batch.finished()}

    @property
    def num_levels(self) -> int:
        """The levels that are sampled from: those of the task, and those that were added."""
        return self._batch.num_levels()

    def level(self, index: int) -> Level:
        """Return the level that has this index now, as `info["level"]` gives it."""
        return Level(self.task.id, *self._batch.level(_checks.integer("level", index, 0)))

    def levels(self) -> list[Level]:
        """Return the level of each slot. `Level.to_array` gives it as an array."""
        return [Level(self.task.id, *row) for row in self._batch.levels()]

    def add_levels(self, levels: Levels) -> range:
        """Add levels, given as for `level=`, to those that are sampled. Return their indices."""
        rows = [row_of(level) for level in gather(self.task.id, listed(levels))]
        first = self._batch.add_levels(rows)
        return range(first, first + len(rows))

    def replace_levels(self, levels: Mapping[int, Level]) -> None:
        """Put each level at its index. An episode on the old one goes on, at a private index."""
        self._batch.replace_levels(
            [
                (_checks.integer("level", index, 0), row_of(level, self.task.id))
                for index, level in dict(levels).items()
            ]
        )

    def set_level_weights(self, weights: ArrayLike | None) -> None:
        """Sample later episodes' levels in proportion to a weight for each, or uniformly."""
        given = None if weights is None else np.ascontiguousarray(weights, np.float32)
        if given is not None and given.ndim != 1:
            raise ValueError(f"weights must have the shape ({self.num_levels},), not {given.shape}")
        self._batch.set_level_weights(given)

    def env(self, slot: int) -> Env:
        """Return a copy of one slot, to look at or to search from."""
        return wrap_env(self._batch.single(self._slot(slot)), self)

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Return an attribute of `Env` for each slot, or call a method that changes nothing."""
        found = [Slot(self, slot).get_wrapper_attr(name) for slot in range(self.num_envs)]
        if callable(found[0]):
            return tuple(method(*args, **kwargs) for method in found)
        if args or kwargs:
            raise TypeError(f"{name!r} is no method, and takes no arguments")
        return tuple(found)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """As `call`, with no arguments."""
        return self.call(name)

    def labels(
        self,
        *,
        seconds: float | None = None,
        states: int | None = None,
        memory: int | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> list[Label]:
        """Return `Env.label` of every slot, by default on all cores. Each search has the budget."""
        return labels_of(self._singles(), _checks.limits(seconds, states, memory), seed, threads)

    def simulator(self, seed: int = 0) -> Simulator:
        """Return a simulator whose state `i` is that of slot `i`. See `Env.simulator`."""
        return Simulator(self._batch.simulator(_checks.integer("seed", seed)), self.task)

    def snapshot(self, slot: int | None = None) -> bytes:
        """Return the whole state of every slot, or of one as an `Env`'s, generators included."""
        return (self._batch if slot is None else self._batch.single(self._slot(slot))).snapshot()

    def restore(
        self, snapshot: bytes | Mapping[int, bytes], slot: int | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Return to a snapshot, and `observe`. If it is refused, no slot changes.

        Args:
            snapshot: One of such a batch, or a dict with a snapshot of one environment for each
                slot that is to change.
            slot: The slot that gets a snapshot of one environment. To restore many slots, pass a
                dict instead, since each call observes the whole batch.
        """
        if slot is None and not isinstance(snapshot, Mapping):
            self._batch.restore(_checks.snapshot(snapshot))
        else:
            given: Any = snapshot if slot is None else {slot: snapshot}
            self._batch.restore_slots(
                [(self._slot(slot), _checks.snapshot(own)) for slot, own in given.items()]
            )
        self._is_seeded = True
        return self.observe()

    def close_extras(self, **kwargs: Any) -> None:
        """Let go of the recording, which is finished if nothing else refers to it."""
        self._recording = None

    def _singles(self) -> list[_native.Single]:
        return [self._batch.single(slot) for slot in range(self.num_envs)]

    def _start_on(self, level: Any) -> tuple[int | None, tuple[str, int | None, bytes] | None]:
        if isinstance(level, Level):
            return None, row_of(level, self.task.id)
        if level is None:
            return None, None
        if isinstance(level, str):
            index = self._batch.find_level(level)
            if index is None:
                advice = "`level=` chooses others when it is made"
                raise ValueError(f"no level {level!r} in {self.task}; {advice}")
            return index, None
        return _checks.integer("level", level, 0, self.num_levels - 1), None

    def _slot(self, slot: int) -> int:
        return _checks.integer("slot", slot, 0, self.num_envs - 1)

    def _slots(self, reset_mask: ArrayLike | None) -> Sequence[int]:
        if reset_mask is None:
            return range(self.num_envs)
        mask = np.asarray(reset_mask)
        if mask.shape != (self.num_envs,):
            raise ValueError(f"reset_mask must have the shape ({self.num_envs},), not {mask.shape}")
        if mask.dtype != np.bool_:
            raise TypeError(f"reset_mask must be boolean, not {mask.dtype}")
        slots: list[int] = mask.nonzero()[0].tolist()
        return slots

    def _seeds(self, seed: Any) -> list[int | None]:
        if _is_list(seed):
            return [_seeding.checked(own) for own in self._for_each("seed", seed)]
        first = _seeding.checked(seed)
        return (
            [None] * self.num_envs if first is None else [*_seeding.for_slots(first, self.num_envs)]
        )

    def _slot_seeds(self) -> list[int]:
        if self._own_seeds is not None:
            return self._own_seeds
        if self.np_random_seed == _seeding.ASSIGNED:
            return [_seeding.ASSIGNED] * self.num_envs
        return _seeding.for_slots(self.np_random_seed, self.num_envs)

    def _for_each(self, name: str, value: Any) -> list[Any]:
        if not _is_list(value):
            return [value] * self.num_envs
        if len(value) != self.num_envs:
            raise ValueError(f"got {len(value)} {name}s for {self.num_envs} environments")
        return list(value)

    def _record_to(self, recording: Recording) -> None:
        self._batch.record_to(recording._writer)
        self._recording = recording

    def __getstate__(self) -> dict[str, Any]:
        state = {**vars(self), "_batch": self.snapshot(), "_outputs": None, "_recording": None}
        state.pop("observation_space", None)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._make_batch()
        self._batch.restore(state["_batch"])


def _is_list(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def _in_place(observation: Any) -> Any:
    return observation.copy() if isinstance(observation, dict) else observation


def _mode(given: AutoresetMode | str) -> AutoresetMode:
    spelled = given.lower().replace("_", "").replace("-", "") if isinstance(given, str) else None
    for mode in AutoresetMode:
        if given is mode or spelled == mode.value.lower():
            return mode
    raise ValueError(f"autoreset_mode must be next_step, same_step or disabled, not {given!r}")
