"""Making new levels, each proven by the solver."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count as count_up
from typing import Any

from . import _checks, _native
from ._level import Level
from ._task import Task

MOST_LEVELS = 100_000_000


def generate(
    game: str, count: int, *, seed: int = 0, threads: int | None = None, **options: Any
) -> list[Level]:
    """Make proven levels of one split, with their pars and with no content twice.

    They are the levels that `bitgym generate` writes for the same seed.

    Args:
        game: A game that has levels.
        count: How many.
        seed: It fixes the levels, and a longer list begins with a shorter one.
        threads: One a core by default. The levels do not depend on it.
        **options: Those that choose a pool, such as `difficulty` and `split`. Others are refused.
    """
    search = Search.of(game, seed, options, span=256)
    return first_levels((search.prove(first, threads) for first in search.spans()), count)


@dataclass(frozen=True)
class Search:
    """An endless row of candidate levels, in spans that can be tried anywhere."""

    task: Task
    seed: int
    span: int

    @classmethod
    def of(cls, game: str, seed: int, options: dict[str, Any], span: int) -> "Search":
        """Check the arguments of `generate`."""
        if "level" in options or "shard" in options:
            raise ValueError("new levels come from a pool's generator, and take no level or shard")
        search = cls(Task(game, **options), _checks.whole("seed", seed), span)
        _native.check_generator(search.task.id, search.task._given)
        return search

    def spans(self) -> Iterator[int]:
        """Return where each span starts."""
        return count_up(0, self.span)

    def prove(self, first: int, threads: int | None) -> list[tuple[int, Level]]:
        """Return the levels of a span, each after the hash of its content."""
        threads = _checks.thread_count(threads)
        rows = _native.prove_seeds(self.task._native, self.seed, first, first + self.span, threads)
        return [(content, Level(self.task.id, *row)) for content, row in rows]


def first_levels(spans: Iterable[list[tuple[int, Level]]], count: int) -> list[Level]:
    """Take levels from the spans in order, leaving out any content that came before."""
    count = _checks.whole("count", count, 0, MOST_LEVELS)
    levels: dict[int, Level] = {}
    spans = iter(spans)
    while len(levels) < count:
        for content, level in next(spans):
            levels.setdefault(content, level)
    return list(levels.values())[:count]
