"""Scoring a policy on the list of episodes that every agent gets."""

import inspect
import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _checks, _native
from ._checks import PathArg
from ._env import Env, wrap_env
from ._recording import Recording
from ._results import Episode, episode_of
from ._task import Task, task_of, with_pars

Policy: TypeAlias = Callable[..., ArrayLike]
"""It takes a batch of observations and their masks, and returns an action for each."""

Play: TypeAlias = tuple[list[int], int | None]
"""The actions of an episode, and the states that a search has expanded in it."""

MAX_EPISODES = 10_000_000


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """How an agent did. A field is None where the game has no such thing."""

    episodes: int
    split: str
    """The split of the levels, by their content: `train`, `validation`, `test` or `mixed`."""
    win_rate: float | None
    mean_return: float
    mean_length: float
    mean_score: float | None
    mean_excess: float | None
    """The mean steps over par, in wins on levels that have a par."""
    par_kind: str | None
    mean_expansions: float | None
    """The mean number of states that a search has expanded in an episode."""
    failures: dict[str, Any] | None = field(repr=False)
    """With `diagnose`: the `count` of episodes not won, each cause's share, and the `episodes`."""
    played: list[Episode] = field(repr=False)
    """Each episode, in order."""


def evaluate(
    policy: Policy | PathArg,
    game: str | Task,
    *,
    episodes: int = 1000,
    seed: int = 0,
    batch_size: int = 125,
    states: int | None = None,
    beam: int | None = None,
    epsilon: float = 0.0,
    diagnose: bool = False,
    solver_states: int = _native.SOLVER_STATES,
    record: Recording | None = None,
    **options: Any,
) -> Evaluation:
    """Score a policy on the episodes of `bitgym eval`, from the test split by default.

    Episode `k` is on level `k` modulo the number of levels, and each is played to its end.

    Args:
        policy: One of the agents `random`, `solver` and `pretrained`, the folder of a `bitgym
            train` run, a checkpoint, or a function from the observations and masks of the
            unfinished episodes to their actions.

            If the function has a method `begin`, that is called before each batch of episodes with
            a seed for each, so that it can reset its state and seed its own generators. A
            parameter named `rows` gets the index of each observation's episode among those seeds.
            With `begin` and without `rows`, each batch has one episode, which is slower.

            A parameter named `envs` gets a copy of each row's environment to search in, whose
            random events are not the real ones.
        game: A game's id or name, or a `Task`. Either is played on the test split, unless
            another was chosen or levels were given.
        episodes: How many. A leaderboard takes the default, with the default `seed`.
        seed: It seeds the episodes and the policy.
        batch_size: How many episodes are played side by side.
        states: The states that a best-first search may expand in an episode, guided by a trained
            network. With `beam`, it is the states of one beam search. Like `solver`, a search is
            refused where `view=R` hides part of the state.
        beam: The width of a beam search, which a game that cannot be won needs.
        epsilon: The probability that a random legal action is played in place of the policy's.
        diagnose: Whether the solver finds out why each episode that is not won has failed.
        solver_states: The states that it may visit to judge one position.
        record: A recording that gets every episode, in order.
        **options: As for `Task`.
    """
    job = EvaluationJob.of(
        policy,
        game,
        options,
        episodes=episodes,
        seed=seed,
        batch_size=batch_size,
        states=states,
        beam=beam,
        epsilon=epsilon,
        diagnose=diagnose,
        solver_states=solver_states,
        record=record,
    )
    return job.score((job.play(policy, first) for first in job.batches()), record)


@dataclass(frozen=True)
class EvaluationJob:
    """The episodes of an evaluation, in batches that can be played in any process."""

    task: Task
    episodes: int
    seed: int
    batch_size: int
    states: int | None
    beam: int | None
    epsilon: float
    solver_states: int | None
    """None unless failures are diagnosed."""

    @classmethod
    def of(
        cls,
        policy: Policy | PathArg,
        game: str | Task,
        options: dict[str, Any],
        *,
        episodes: int,
        seed: int,
        batch_size: int,
        states: int | None,
        beam: int | None,
        epsilon: float,
        diagnose: bool,
        solver_states: int,
        record: Recording | None,
    ) -> "EvaluationJob":
        """Check the arguments of `evaluate`, and find the pars of given levels."""
        if record is not None:
            if not isinstance(record, Recording):
                raise TypeError(f"record must be a bitgym.Recording, not {record!r}")
            # A recording that is closed or has failed should not wait for the episodes to say so.
            record.flush()
        episodes = _checks.integer("episodes", episodes, 1, MAX_EPISODES)
        seed = _checks.integer("seed", seed)
        batch_size = _checks.integer("batch_size", batch_size, 1)
        states = _checks.optional_integer("states", states, 1)
        solver_states = _checks.integer("solver_states", solver_states, 1)
        beam = _checks.optional_integer("beam", beam, 1)
        epsilon = _checks.real("epsilon", epsilon, 0, 1)
        if type(policy).__name__ == "Network" and type(policy).__module__.startswith("bitgym"):
            raise TypeError(
                "a Network is evaluated by its checkpoint: `save` it, and pass the file"
            )
        if not (isinstance(policy, str | os.PathLike) or callable(policy)):
            raise TypeError(f"policy must be a function of observations and masks, not {policy!r}")
        if callable(policy) and (beam or states):
            raise ValueError("a search needs a network of `bitgym train` to guide it")
        if options.get("dataset") is not None and "split" not in options:
            # This spares reading the training levels.
            options = {**options, "split": "test"}
        task = task_of(game, options)
        if diagnose and not task._description["spec"]["winnable"]:
            raise ValueError(f"{task.id} cannot be won, so it has no failures to diagnose")
        if callable(policy) and "envs" in _parameters(policy) and task._description["hides_state"]:
            raise ValueError(f"`envs` would show the policy what the options of {task} hide")
        budget = solver_states if diagnose else None
        job = cls(task, episodes, seed, batch_size, states, beam, epsilon, budget)
        if record is not None:
            record._check_not_an_input(_files_read(policy, task))
        if task._has_given_levels():
            if isinstance(policy, str | os.PathLike):
                # Pars can take a while to find, so an agent that is refused should say so first.
                _native.check_agent(job, policy)
            task = with_pars(task)
        elif "split" not in task._rebuild.keywords:
            task = task._rebuild(split="test")
        return replace(job, task=task)

    @property
    def native_task(self) -> _native.Task:
        """The task, as the native module reads it."""
        return self.task._native

    def batches(self) -> range:
        """Return the number of each batch's first episode."""
        return range(0, self.episodes, self.batch_size)

    def play(self, policy: Policy | PathArg, first: int) -> list[Play]:
        """Play the batch that starts with episode `first`, and return each episode's play."""
        if isinstance(policy, str | os.PathLike):
            return _native.play_agent(self, first, policy)
        caller = _Caller(policy, self.task)
        job = replace(self, batch_size=1) if caller.needs_one_episode else self
        batches = range(first, min(first + self.batch_size, self.episodes), job.batch_size)
        hooks = caller.begin, caller.act, caller.searches
        return [play for batch in batches for play in _native.play_function(job, batch, *hooks)]

    def score(self, batches: Iterable[list[Play]], record: Recording | None) -> Evaluation:
        """Summarise and record the episodes of all batches."""
        plays = [play for batch in batches for play in batch]
        summary, rows = _native.score(self, plays, None if record is None else record._writer)
        return Evaluation(**json.loads(summary), played=[episode_of(row) for row in rows])


class _Caller:
    """Calls a user's policy with the arguments that it asks for."""

    def __init__(self, policy: Policy, task: Task) -> None:
        self._policy, self._task, parameters = policy, task, _parameters(policy)
        self._takes_rows, self.searches = "rows" in parameters, "envs" in parameters
        # Such a policy could not tell which of its episodes have ended and left the batch.
        self.needs_one_episode = hasattr(policy, "begin") and not self._takes_rows
        self._like = Env(task) if self.searches else None

    def begin(self, seeds: list[int]) -> None:
        if hasattr(self._policy, "begin"):
            self._policy.begin(np.array(seeds, np.uint64))

    def act(
        self,
        planes: NDArray[np.uint8],
        features: NDArray[np.float32],
        masks: NDArray[np.bool_],
        playing: list[int],
        copies: list[_native.Single],
    ) -> NDArray[np.int64]:
        rows = np.array(playing)
        keywords: dict[str, Any] = {"rows": rows} if self._takes_rows else {}
        if self.searches:
            keywords["envs"] = [wrap_env(copy, self._like) for copy in copies]
        observations = self._task._observation(planes[rows], features[rows])
        return _checks.actions(self._policy(observations, masks[rows], **keywords), len(rows))


def _parameters(policy: Policy) -> list[str]:
    """Return the names of a policy's parameters after the observations and the masks."""
    try:
        return list(inspect.signature(policy).parameters)[2:]
    except ValueError:
        # A function that is written in C may have no signature.
        return []


def _files_read(policy: Policy | PathArg, task: Task) -> Iterable[Path]:
    """Return the checkpoint and the level files that an evaluation reads."""
    endings = ["safetensors", *task._description["spec"]["formats"]]
    agents = [Path(policy)] if isinstance(policy, str | os.PathLike) else []
    for place in task._places + agents:
        yield place
        for ending in endings if place.is_dir() else ():
            yield from place.glob(f"*.{ending}")
