"""bitgym's agents as players of environments that your own code steps."""

from typing import Any

import gymnasium
import numpy as np

from . import _checks, _native
from ._checks import PathArg
from ._env import Env
from ._vector import VectorEnv


class Agent:
    """An agent of `bitgym eval`, with its search, that chooses the actions for an environment.

    Args:
        source: `random`, `solver`, `pretrained`, a run or a checkpoint.
        env: An `Env` or a `VectorEnv`, with or without wrappers.
        states: As for `evaluate`: the states that a search may expand.
        beam: As for `evaluate`: the width of a beam search.
        seed: It seeds the agent's choices, and the random events that its search imagines.
    """

    def __init__(
        self,
        source: PathArg,
        env: gymnasium.Env[Any, Any] | gymnasium.vector.VectorEnv[Any, Any, Any],
        *,
        states: int | None = None,
        beam: int | None = None,
        seed: int = 0,
    ) -> None:
        inner = getattr(env, "unwrapped", None)
        if not isinstance(inner, Env | VectorEnv):
            raise TypeError(f"env must be a bitgym.Env or a bitgym.VectorEnv, not {env!r}")
        self._env = inner
        self._player = _native.Player(
            source,
            inner.task._native,
            getattr(inner, "num_envs", 1),
            _checks.optional_integer("beam", beam, 1),
            _checks.optional_integer("states", states, 1),
            _checks.integer("seed", seed),
        )

    def act(self) -> Any:
        """Return the action for the current state, or for a batch an array of them.

        Call it once before each step. If you play another action, the agent makes a new plan.
        """
        actions = self._player.act(self._env.snapshot())
        return actions[0] if isinstance(self._env, Env) else np.array(actions, np.int64)
