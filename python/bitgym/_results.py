"""The results of episodes and searches."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

Status: TypeAlias = Literal["playing", "won", "lost", "truncated"]


@dataclass(frozen=True, kw_only=True)
class Episode:
    """An episode's identity, and its statistics so far."""

    seed: int
    """Its own seed. `reset(seed=seed, options={"level": level})` plays it again."""
    level: int
    """The index of its level in the task."""
    par: int | None
    """That level's par, where it is known."""
    status: Status
    length: int
    """The steps taken, illegal ones too."""
    total_reward: float
    score: int | None
    """Its points, in a game that keeps a score."""
    excess: int | None
    """The steps over par, for a win on a level with a par."""


def episode_of(row: tuple[Any, ...]) -> Episode:
    """Make an episode from its fields in order, as the native module gives them."""
    return Episode(**dict(zip(Episode.__dataclass_fields__, row, strict=True)))


@dataclass(frozen=True, kw_only=True)
class Solution:
    """The answer of the solver."""

    result: Literal["solved", "unsolvable", "unknown"]
    actions: list[int]
    """Best play if solved, else empty."""
    states: int
    """How many states were visited."""
    reason: str | None
    """Why there is no solution."""
    details: dict[str, Any]
    """Statistics that only this game's solver has."""


@dataclass(frozen=True, kw_only=True)
class Proof:
    """What a game can tell of a level without a search. If it cannot tell, `Env.solve` decides."""

    accepted: bool
    """Whether the level is known to be winnable."""
    rejection: str | None
    """Why it cannot be won, with a map of what is cut off."""
    details: dict[str, Any]
    """Figures that only this game has."""


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    """Why an episode was not won, as far as the solver can tell."""

    cause: Literal["fatal_move", "circle", "out_of_time", "unwinnable", "unknown"]
    step: int | None
    """The number of the fatal move, or of a circle's first mistake, counting from 1."""
    action: int | None
    """What was played there."""
    solver_action: int | None
    """What the solver plays there."""
    text: str
    """All of that in a sentence or two."""


@dataclass(frozen=True, kw_only=True)
class Label:
    """What the solver found for a state. It does not consider the time limit."""

    winnable: bool | None
    """Whether a win is still possible. None if the budget ran out, or the game has no win."""
    moves_to_win: int | None
    """The moves of the shortest win that was found."""
    best_actions: list[int]
    """Each action that starts such a win. In a game with no win, the solver's choice."""
