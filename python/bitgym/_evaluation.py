"""Scoring a policy on the list of episodes that every player gets."""

import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _checks, _native
from ._checks import Place
from ._level import Level
from ._recording import Recording
from ._results import Episode, episode_of
from ._task import Task, arguments_of
from ._vector import VectorEnv

Policy: TypeAlias = Callable[[Any, NDArray[np.bool_]], ArrayLike]
"""It takes a batch of observations and their masks, and returns an action for each."""

MOST_EPISODES = 10_000_000


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """How a player did. A figure is None where the game has no such thing."""

    episodes: int
    win_rate: float | None
    mean_return: float
    mean_length: float
    mean_score: float | None
    mean_excess: float | None
    """The mean steps over par, in wins on levels that have a par."""
    par_kind: str | None
    played: list[Episode] = field(repr=False)
    """Each episode, in order."""


def evaluate(
    policy: Policy | Place,
    game: str | Task,
    *,
    episodes: int = 1000,
    seed: int = 0,
    batch_size: int = 125,
    record: Recording | None = None,
    **options: Any,
) -> Evaluation:
    """Score a policy on the episodes of `bitgym eval`, from the test split by default.

    Episode `k` is on level `k` modulo the number of levels, and each is played to its end.

    Args:
        policy: A function from a batch of observations and masks to actions. If it has a method
            `begin`, that is called before each batch of episodes with a seed for each, so that it
            can clear its memory and seed its own chance. The rows of finished episodes stay in
            the batch, and their actions are ignored. It may also be one of the agents `random`,
            `solver` and `pretrained`, or the folder of a `bitgym train` run.
        game: A game's id or name, or a `Task`, which keeps its own split.
        episodes: How many. A leaderboard takes the default, with the default `seed`.
        seed: It sets all chance.
        batch_size: How many episodes are played side by side.
        record: A recording that gets every episode, in order.
        **options: As for `Task`.
    """
    trial = Trial.of(game, options, episodes, seed, batch_size, record)
    return trial.score((trial.play(policy, first) for first in trial.batches()), record)


@dataclass(frozen=True)
class Trial:
    """A list of episodes, in batches that can be played anywhere."""

    task: Task
    episodes: int
    seed: int
    batch_size: int

    @classmethod
    def of(
        cls,
        game: str | Task,
        options: dict[str, Any],
        episodes: int,
        seed: int,
        batch_size: int,
        record: Recording | None,
    ) -> "Trial":
        """Check the arguments of `evaluate`, and find the pars of given levels."""
        if record is not None:
            if not isinstance(record, Recording):
                raise TypeError(f"record must be a bitgym.Recording, not {record!r}")
            # A recording that is closed or has failed should not wait for the episodes to say so.
            record.flush()
        episodes = _checks.whole("episodes", episodes, 1, MOST_EPISODES)
        seed, batch_size = _checks.whole("seed", seed), _checks.whole("batch_size", batch_size, 1)
        game, options = arguments_of(game, options)
        options = options | {"split": options.get("split") or "test"}
        task = Task(game, **options)
        if options.get("level") is not None:
            levels = [Level(task.id, *row) for row in task._native.levels_with_pars()]
            options |= {"level": levels, "shard": None, "size": task.options.get("size")}
            task = Task(game, **options)
        return cls(task, episodes, seed, batch_size)

    def batches(self) -> range:
        """Return the number of each batch's first episode."""
        return range(0, self.episodes, self.batch_size)

    def play(self, policy: Policy | Place, first: int) -> list[list[int]]:
        """Play a batch, and return the actions of each of its episodes."""
        size = min(self.batch_size, self.episodes - first)
        envs = VectorEnv(self.task, size, autoreset_mode="disabled")
        act = _seated(policy, envs, envs._batch.reset_to_listed(self.seed, first))
        # A position that a user has written can be over from the start.
        observations, playing = envs.observe()[0], ~envs._outputs.terminated
        steps, lengths = [], np.zeros(size, np.int64)
        while playing.any():
            actions = np.where(
                playing, _checks.actions(act(observations, envs.action_masks()), size), 0
            )
            observations, _, terminated, truncated, _ = envs.step(actions)
            steps.append(actions.astype(np.uint16))
            lengths += playing
            playing = ~(terminated | truncated)
        table = np.array(steps).reshape(len(steps), size)
        return [table[:length, slot].tolist() for slot, length in enumerate(lengths)]

    def score(self, batches: Iterable[list[list[int]]], record: Recording | None) -> Evaluation:
        """Sum up and record the episodes of all batches."""
        logs = [actions for batch in batches for actions in batch]
        writer = None if record is None else record._writer
        summary, rows = _native.score(self.task._native, self.seed, logs, writer)
        return Evaluation(**json.loads(summary), played=[episode_of(row) for row in rows])


def _seated(policy: Policy | Place, envs: VectorEnv, seeds: list[int]) -> Policy:
    """Return a policy that is ready for a new episode in each slot."""
    if isinstance(policy, str | os.PathLike):
        player = _native.Player(policy, envs.task._native)
        player.begin(seeds)
        return lambda observations, masks: player.act(envs._batch)
    if not callable(policy):
        raise TypeError(f"policy must be a function of observations and masks, not {policy!r}")
    if hasattr(policy, "begin"):
        policy.begin(np.array(seeds, np.uint64))
    return policy
