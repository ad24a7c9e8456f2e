"""One environment."""

import json
import secrets
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from . import _checks, _info, _native, _spaces
from ._results import Episode, Label, Solution, episode_of
from ._task import Task, task_of

METADATA: dict[str, Any] = {"render_modes": ["rgb_array", "ansi"], "render_fps": 5}


class Env(gymnasium.Env[Any, Any]):
    """A game as a Gymnasium environment, which `gymnasium.make("bitgym/Lava-v0")` gives.

    An observation is a dict of `planes` and, in a game that has any, `features`; with
    `obs="flat"` it is one vector. `info` has `action_mask` and `illegal`, and at an episode's
    end `level` and, where they apply, `is_success`, `par` and `score`.

    Args:
        game: A game's id or name, or a `Task`.
        render_mode: `rgb_array`, `ansi` or None.
        **options: As for `Task`.
    """

    metadata = METADATA

    def __init__(self, game: str | Task, *, render_mode: str | None = None, **options: Any) -> None:
        self.task = task_of(game, options)
        self.render_mode = _checks.render_mode(render_mode)
        self.observation_space = self.task.observation_space()
        self.action_space = self.task.action_space()
        self._single = _native.Single(self.task._native, secrets.randbits(64))
        self._is_seeded = False
        self.metadata = metadata_of(self._single)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode.

        Args:
            seed: It fixes this episode and every later one, as the same seed does in Rust.
            options: `{"level": ...}` plays the task's level with that index or name.
        """
        seed = _checks.optional_whole("seed", seed)
        level = _checks.reset_options(options, "level").get("level")
        level = None if level is None else self.task.level_index(level)
        super().reset(seed=seed)
        if seed is None and not self._is_seeded:
            # Drawn only now, so that copies of a new environment do not all play alike.
            seed = int(self.np_random.integers(2**64, dtype=np.uint64))
        self._single.reset(seed, level)
        self._is_seeded = True
        return self.observe()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play an action. An illegal one only uses up a step, and is flagged in `info`."""
        action = _checks.whole("action", action, 0, self.task.num_actions - 1)
        reward, terminated, truncated, illegal = self._single.step(action)
        observation, info = self.observe()
        info["illegal"] = illegal
        if terminated or truncated:
            info.update(_info.ending(self.task, self.episode))
        return observation, reward, terminated, truncated, info

    def observe(self) -> tuple[Any, dict[str, Any]]:
        """Return the observation and `info` of the state as it is now, as a reset does."""
        planes, features, mask = self._single.observe()
        return _spaces.observation(planes, features), {"action_mask": mask, "illegal": False}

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

        Args:
            seconds: The most time to spend.
            states: The most states to visit. Unlike time, this gives one answer on all machines.
            memory: The most bytes to hold, 2 GB by default.
            seed: It stands in for hidden chance, so that the search cannot see the future.
            threads: One a core by default. The solution does not depend on it.
        """
        threads = _checks.threads_or_cores(threads)
        budget, seed = _checks.limits(seconds, states, memory), _checks.whole("seed", seed)
        return Solution(**json.loads(_native.solve(self._single, budget, seed, threads)))

    def label(
        self,
        *,
        seconds: float | None = None,
        states: int | None = None,
        memory: int | None = None,
        seed: int = 0,
    ) -> Label:
        """Find every best action, by a search for each legal one. Arguments are as for `solve`."""
        return labels_of([self._single], _checks.limits(seconds, states, memory), seed, None)[0]

    def imagine(self, seed: int) -> "Env":
        """Return a copy whose hidden chance is that of `seed`, for a search of your own to step."""
        return env_around(self._single.imagine(_checks.whole("seed", seed)), self)

    def snapshot(self) -> bytes:
        """Return all that decides the future, in a form that any machine can restore."""
        return self._single.snapshot()

    def restore(self, snapshot: bytes) -> tuple[Any, dict[str, Any]]:
        """Return to a snapshot with the same game, options and levels, and `observe` it."""
        self._single.restore(_checks.snapshot(snapshot))
        self._is_seeded = True
        return self.observe()

    def _record_to(self, writer: _native.Writer) -> None:
        self._single.record_to(writer)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_single": self.snapshot()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _single=_native.Single(state["task"]._native, 0))
        self._single.restore(state["_single"])


def metadata_of(single: _native.Single) -> dict[str, Any]:
    """Return an environment's metadata, with the game's own frame rate if it has one."""
    pace = single.pace()
    return {**METADATA, "render_fps": round(1 / pace)} if pace else dict(METADATA)


def env_around(single: _native.Single, like: Any) -> Env:
    """Wrap a state in an environment with the task and the render mode of another."""
    env = Env(like.task, render_mode=like.render_mode)
    env._single, env._is_seeded = single, True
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
    """Return the solver's word on each state."""
    found = _native.label(
        singles, budget, _checks.whole("seed", seed), _checks.thread_count(threads)
    )
    return [Label(**label) for label in json.loads(found)]
