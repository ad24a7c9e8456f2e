"""Making new levels, each proven by the solver."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from itertools import count as count_up
from typing import Any, TypeAlias

from . import _checks, _native
from ._level import Level
from ._task import Task

MAX_LEVELS = 100_000_000

ProvenSpan: TypeAlias = list[tuple[int, tuple[str, int | None, bytes]]]
"""The content hash of each proven level, with its name, par and data."""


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
    job = GenerationJob.of(game, seed, options, span=256)
    return job.first_levels((job.prove(first, threads) for first in job.spans()), count)


@dataclass(frozen=True)
class GenerationJob:
    """An endless sequence of candidate levels, in spans that can be tried in any process."""

    task: Task
    seed: int
    span: int

    @classmethod
    def of(cls, game: str, seed: int, options: dict[str, Any], span: int) -> "GenerationJob":
        """Check the arguments of `generate`."""
        if "level" in options or "shard" in options:
            raise ValueError("new levels come from a pool's generator, and take no level or shard")
        job = cls(Task(game, **options), _checks.integer("seed", seed), span)
        _native.check_generator(job.task.id, job.task._given)
        return job

    def spans(self) -> Iterator[int]:
        """Return where each span starts."""
        return count_up(0, self.span)

    def prove(self, first: int, threads: int | None) -> ProvenSpan:
        """Try the span of candidates that starts at `first`."""
        threads = _checks.thread_count(threads)
        return _native.prove_seeds(self.task._native, self.seed, first, first + self.span, threads)

    def first_levels(self, spans: Iterable[ProvenSpan], count: int) -> list[Level]:
        """Take `count` distinct levels from the spans, in order."""
        count = _checks.integer("count", count, 0, MAX_LEVELS)
        rows = _native.first_levels(self.task._native, chain.from_iterable(spans), count)
        return [Level(self.task.id, *row) for row in rows]
