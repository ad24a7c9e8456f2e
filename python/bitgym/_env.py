"""One environment."""

import dataclasses
import json
import secrets
from functools import cached_property
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from . import _checks, _info, _native, _seeding, _time_limit
from ._results import Episode, Label, Solution, episode_of
from ._simulator import Simulator
from ._task import Task, task_of

if TYPE_CHECKING:
    from ._recording import Recording

METADATA: dict[str, Any] = {"render_modes": ["rgb_array", "ansi"], "render_fps": 5}


class Env(gymnasium.Env[Any, Any]):
    """A game as a Gymnasium environment, which `gymnasium.make("bitgym/Lava-v0")` gives.

    An observation is a dict of `planes` and, in a game that has any, `features`; with
    `obs="flat"` it is one vector. `info` has the same keys at every step and reset: `action_mask`,
    `illegal`, `level` and, where they apply, `is_success`, `par` and `score`.

    Args:
        game: A game's id or name, or a `Task`.
        render_mode: `rgb_array`, `ansi` or None.
        max_episode_steps: Gymnasium's name for the option `max_steps`.
        **options: As for `Task`.
    """

    metadata = METADATA
    _limit_of_make: int | None = None

    def __init__(
        self,
        game: str | Task,
        *,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        self._limit_of_make = _time_limit.take_from_make(self)
        for limit in (max_episode_steps, self._limit_of_make):
            options = _time_limit.with_limit(options, limit)
        task = task_of(game, options)
        self._attach(_native.Single(task._native, secrets.randbits(64)), task, render_mode)
        self.metadata = metadata_of(self._single)

    def _attach(self, single: _native.Single, task: Task, render_mode: str | None) -> None:
        self.task, self._single = task, single
        self.render_mode = _checks.render_mode(render_mode)
        self._spec: EnvSpec | None = None
        self._is_seeded = False
        self._recording: Recording | None = None

    @cached_property
    def observation_space(self) -> gymnasium.Space[Any]:  # type: ignore[override]
        """The spaces are made on first use, since they cost far more than a copy of the state."""
        return self.task.observation_space()

    @cached_property
    def action_space(self) -> gymnasium.Space[Any]:  # type: ignore[override]
        """A `Discrete` space."""
        return self.task.action_space()

    @property
    def spec(self) -> EnvSpec | None:
        """How `gymnasium.make` made the environment, which it can do again from this."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        # `make` leaves it to a `TimeLimit` to add the limit to the spec.
        if spec is not None and self._limit_of_make is not None:
            spec = dataclasses.replace(spec, max_episode_steps=int(self._limit_of_make))
        self._spec = spec

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode.

        Args:
            seed: It fixes this episode and every later one, as the same seed does in Rust. A first
                reset without one uses `np_random_seed`.
            options: `{"level": ...}` plays the task's level with that index or name.
        """
        seed = _seeding.checked(seed)
        level = _checks.reset_options(options, "level").get("level")
        level = None if level is None else self.task.level_index(level)
        super().reset(seed=seed)
        if seed is None and self._np_random_seed == _seeding.ASSIGNED:
            seed = _seeding.drawn(self.np_random)
        elif seed is None and not self._is_seeded:
            # Drawn only now, so that copies of a new environment do not all play alike.
            seed = self.np_random_seed
        self._single.reset(None if seed is None else _seeding.narrowed(seed), level)
        self._is_seeded = True
        return self.observe()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play an action. An illegal one only uses up a step, and is flagged in `info`."""
        if type(action) is not int or action != _native.NO_ACTION:
            action = _checks.integer("action", action, 0, self.task.num_actions - 1)
        reward, terminated, truncated, illegal = self._single.step(action)
        observation, info = self.observe()
        info["illegal"] = illegal
        return observation, reward, terminated, truncated, info

    def observe(self) -> tuple[Any, dict[str, Any]]:
        """Return the observation and `info` of the state as it is now, as a reset does."""
        planes, features, mask = self._single.observe()
        info = {"action_mask": mask, "illegal": False, **_info.of_episode(self.task, self._single)}
        return self.task._observation(planes, features), info

    def action_masks(self) -> NDArray[np.bool_]:
        """Return which actions are legal. All are, once the episode is over."""
        return self._single.observe()[2].view(np.bool_)

    def render(self) -> Any:
        """Return the board as pixels `[height, width, 3]` or as text, as `render_mode` says."""
        return picture(self._single, self.render_mode)

    @property
    def episode(self) -> Episode:
        """The current episode."""
        return episode_of(self._single.episode())

    def describe(self) -> dict[str, Any]:
        """Return the whole state, in the game's JSON format."""
        state: dict[str, Any] = json.loads(self._single.describe())
        return state

    def explain(self, action: int) -> str:
        """Say what an action would do, as `bitgym solve` does. In most games that is its name."""
        action = _checks.integer("action", action, 0, self.task.num_actions - 1)
        names = self.task.action_names
        return self._single.explain(action) or (names[action] if names else f"action {action}")

    def solve(
        self,
        *,
        seconds: float | None = None,
        states: int | None = None,
        memory: int | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> Solution:
        """Search for best play from the current state. The time limit is not considered.

        The search is privileged: it uses the whole state, also what `view=R` hides from a player.

        Args:
            seconds: The most time to spend.
            states: The most states to visit. Unlike time, this gives one answer on all machines.
            memory: The most bytes to hold, 2 GB by default.
            seed: It replaces the game's own seed, so that the search cannot see the future.
            threads: One a core by default. The solution does not depend on it.
        """
        threads = _checks.threads_or_cores(threads)
        budget, seed = _checks.limits(seconds, states, memory), _checks.integer("seed", seed)
        return Solution(**json.loads(_native.solve(self._single, budget, seed, threads)))

    def label(
        self,
        *,
        seconds: float | None = None,
        states: int | None = None,
        memory: int | None = None,
        seed: int = 0,
    ) -> Label:
        """Find every best action, by a search for each legal one.

        The arguments are as for `solve`, and like it this is privileged under `view=R`.
        """
        return labels_of([self._single], _checks.limits(seconds, states, memory), seed, None)[0]

    def imagine(self, seed: int) -> "Env":
        """Return a copy whose random events follow `seed`, for a search of your own to step.

        The copy has the whole state, so under `view=R` a search on it is privileged.
        """
        return wrap_env(self._single.imagine(_checks.integer("seed", seed)), self)

    def simulator(self, seed: int = 0) -> Simulator:
        """Return a simulator whose state 0 is this one, and whose random events follow `seed`."""
        return Simulator(self._single.simulator(_checks.integer("seed", seed)), self.task)

    def snapshot(self) -> bytes:
        """Return the whole state, generator included, in a form that any machine can restore."""
        return self._single.snapshot()

    def restore(self, snapshot: bytes) -> tuple[Any, dict[str, Any]]:
        """Return to a snapshot with the same game, options and levels, and `observe` it."""
        self._single.restore(_checks.snapshot(snapshot))
        self._is_seeded = True
        return self.observe()

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Set an attribute, but refuse one of the game's options, which would have no effect."""
        if name in self.task._option_names:
            raise AttributeError(f"cannot set {name!r}: options are fixed when a game is made")
        return super().set_wrapper_attr(name, value, force=force)

    def close(self) -> None:
        """Let go of the recording, which is finished if nothing else refers to it."""
        self._recording = None

    def _record_to(self, recording: "Recording") -> None:
        self._single.record_to(recording._writer)
        self._recording = recording

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_single": self.snapshot(), "_recording": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _single=_native.Single(state["task"]._native, 0))
        self._single.restore(state["_single"])


def metadata_of(single: _native.Single) -> dict[str, Any]:
    """Return an environment's metadata, with the game's own frame rate if it has one."""
    pace = single.pace()
    return {**METADATA, "render_fps": round(1 / pace)} if pace else dict(METADATA)


def wrap_env(single: _native.Single, like: Any) -> Env:
    """Wrap a state in an environment with the task and the render mode of another."""
    env = Env.__new__(Env)
    env._attach(single, like.task, like.render_mode)
    env.metadata, env._is_seeded = {key: like.metadata[key] for key in METADATA}, True
    return env


def picture(single: _native.Single, render_mode: str | None) -> Any:
    """Return what `render` does for one environment."""
    if render_mode is None:
        gymnasium.logger.warn("render() needs a render_mode, as in render_mode='rgb_array'")
        return None
    return single.text() if render_mode == "ansi" else single.pixels()


def labels_of(
    singles: list[_native.Single], budget: _checks.Limits, seed: int, threads: int | None
) -> list[Label]:
    """Return the solver's label for each state."""
    found = _native.label(
        singles, budget, _checks.integer("seed", seed), _checks.thread_count(threads)
    )
    return [Label(**label) for label in json.loads(found)]
