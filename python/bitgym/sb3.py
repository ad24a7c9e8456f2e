"""A native `VecEnv` for Stable-Baselines3. It needs `pip install 'bitgym[sb3]'`."""

import time
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from . import _checks, _seeding
from ._level import Level
from ._recording import Recording
from ._slots import Slot
from ._task import Levels, Task
from ._vector import VectorEnv

__all__ = ["VecEnv"]


class VecEnv(vec_env.VecEnv):
    """A batch that steps in Rust, in place of `make_vec_env`.

    Like a `Monitor`, it reports each episode in `info["episode"]`. `MaskablePPO` finds its masks.
    Use `obs="flat"` with `MlpPolicy`, and the default observations with `MultiInputPolicy`, which
    would take those of `obs="packed"` for an image.

    Args:
        game: A game's id or name, or a `Task`.
        n_envs: The number of slots.
        seed: That of the first reset, and of `action_space`.
        **options: `threads`, `render_mode`, `max_episode_steps`, and those of `Task`.

    Attributes:
        vector_env: The `bitgym.VectorEnv` inside.
        task: Its task.
    """

    def __init__(
        self, game: str | Task, n_envs: int = 1, seed: int | None = None, **options: Any
    ) -> None:
        envs = VectorEnv(game, n_envs, autoreset_mode="same_step", copy=True, **options)
        self.vector_env, self.task, self._began = envs, envs.task, time.time()
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata["render_fps"] = envs.metadata["render_fps"]
        if seed is not None:
            seed = _seeding.checked(seed)
            self.action_space.seed(seed)
            self.seed(seed)

    def reset(self) -> Any:
        """Start an episode in every slot, with what `seed` and `set_options` have set."""
        levels = [_checks.reset_options(own, "level").get("level") for own in self._options]
        observations, info = self.vector_env.reset(seed=self._seeds, options={"level": levels})
        self._reset_seeds()
        self._reset_options()
        self.reset_infos = _rows(info)
        return observations

    def step_async(self, actions: NDArray[Any]) -> None:
        """Keep the actions for `step_wait`."""
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        """Play them. A slot whose episode ends shows the next one, and has the last in `info`."""
        observations, rewards, terminated, truncated, info = self.vector_env.step(self._actions)
        infos, seconds = _rows(info), round(time.time() - self._began, 6)
        finished = self.vector_env.finished()
        finals = _rows(info["final_info"], list(finished)) if finished else []
        for (slot, episode), final in zip(finished.items(), finals, strict=True):
            self.reset_infos[slot] = infos[slot]
            infos[slot] = final | {
                "episode": {"r": episode.total_reward, "l": episode.length, "t": seconds},
                "terminal_observation": info["final_obs"][slot],
            }
        for row, is_truncated in zip(infos, truncated.tolist(), strict=True):
            row["TimeLimit.truncated"] = is_truncated
        return observations, rewards, terminated | truncated, infos

    def action_masks(self) -> NDArray[np.bool_]:
        """Return which actions are legal, as `[num_envs, actions]`."""
        return self.vector_env.action_masks()

    def reset_slot(self, slot: int, level: Level | int | str | None = None) -> Any:
        """Start an episode in one slot, on any level, and return the observations of all."""
        mask = np.arange(self.num_envs) == _checks.integer("slot", slot, 0, self.num_envs - 1)
        observations, info = self.vector_env.reset(options={"level": level, "reset_mask": mask})
        self.reset_infos[slot] = _rows(info, [slot])[0]
        return observations

    def levels(self) -> list[Level]:
        """See `bitgym.VectorEnv.levels`."""
        return self.vector_env.levels()

    def add_levels(self, levels: Levels) -> range:
        """See `bitgym.VectorEnv.add_levels`."""
        return self.vector_env.add_levels(levels)

    def replace_levels(self, levels: Mapping[int, Level]) -> None:
        """See `bitgym.VectorEnv.replace_levels`."""
        self.vector_env.replace_levels(levels)

    def set_level_weights(self, weights: ArrayLike | None) -> None:
        """See `bitgym.VectorEnv.set_level_weights`."""
        self.vector_env.set_level_weights(weights)

    def get_images(self) -> list[NDArray[Any] | None]:
        """Return each slot's pixels, if `render_mode` is `rgb_array`."""
        if self.render_mode != "rgb_array":
            raise ValueError(f"images need render_mode='rgb_array', not {self.render_mode!r}")
        return list(self.vector_env.render())

    def render(self, mode: str | None = None) -> Any:
        """Return all boards as one picture, or as one text if `render_mode` is `ansi`."""
        if self.render_mode == "ansi" and mode in (None, "ansi"):
            return "\n".join(self.vector_env.render())
        return super().render(mode)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Call a method of `bitgym.Env` that changes nothing, for each slot."""
        # `MaskablePPO` asks for these at every step.
        if method_name == "action_masks" and not args and not kwargs:
            return list(self.action_masks()[list(self._get_indices(indices))])
        return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Return an attribute of `bitgym.Env`, such as `episode`, for each slot."""
        slots = [range(self.num_envs)[index] for index in self._get_indices(indices)]
        return [Slot(self.vector_env, slot).get_wrapper_attr(attr_name) for slot in slots]

    def has_attr(self, attr_name: str) -> bool:
        """Return whether `get_attr` knows a name."""
        return Slot(self.vector_env, 0).has_wrapper_attr(attr_name)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Refuse, since a slot has nothing that can be set."""
        raise AttributeError(f"cannot set {attr_name!r}: options are fixed when a batch is made")

    def env_is_wrapped(
        self,
        wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
        indices: VecEnvIndices = None,
    ) -> list[bool]:
        """Return True for `Monitor`, whose work the batch does, and False for any other."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def close(self) -> None:
        """Close the batch."""
        self.vector_env.close()

    def _record_to(self, recording: Recording) -> None:
        self.vector_env._record_to(recording)


def _rows(info: dict[str, Any], slots: list[int] | slice = slice(None)) -> list[dict[str, Any]]:
    """Turn the columns of a batch's `info` into the `info` of each slot."""
    rows = [{"action_mask": mask} for mask in info["action_mask"][slots]]
    for key in ("illegal", "level", "is_success", "par", "score"):
        if key in info:
            for row, value in zip(rows, info[key][slots].tolist(), strict=True):
                row[key] = value
    return rows
