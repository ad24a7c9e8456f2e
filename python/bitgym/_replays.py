"""Reading replay files."""

import json
import os
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal, overload

from . import _checks, _native
from ._checks import PathArg
from ._native import ReplayError
from ._replay import Replay

Order = Literal["file", "best", "worst", "excess", "longest", "shortest", "latest"]


class Replays(Sequence[Replay]):
    """The episodes of one or more replay files, in order and read as they are asked for.

    If a file is cut or damaged, `len` counts the episodes before the damage. Those can be read,
    and going past them raises `ReplayError`. A file that is still being written reads as cut.

    Args:
        path: A file, or a list of them.
        *more: Further files.

    Attributes:
        paths: The files.
        path: The first of them.
    """

    def __init__(self, path: PathArg | Iterable[PathArg], *more: PathArg) -> None:
        given = [path] if isinstance(path, str | os.PathLike) else list(path)
        self.paths = [Path(each).absolute() for each in (*given, *more)]
        if not self.paths:
            raise ValueError("the list of replay files is empty")
        self.path = self.paths[0]
        self._open()

    def _open(self) -> None:
        readers = []
        for path in self.paths:
            with self._naming(path):
                readers.append(_native.Reader(path))
        self._opened = os.getpid(), readers

    @property
    def _readers(self) -> list[_native.Reader]:
        # A fork, such as a DataLoader's worker, would share its place in a file with the others.
        if self._opened[0] != os.getpid():
            self._open()
        return self._opened[1]

    @contextmanager
    def _naming(self, path: Path) -> Iterator[None]:
        """Say in a `ReplayError` which of several files it is about."""
        try:
            yield
        except ReplayError as error:
            if len(self.paths) == 1:
                raise
            raise ReplayError(f"{path}: {error}") from None

    @cached_property
    def _scan(self) -> tuple[dict[str, Any], list[int]]:
        """The summary, and the index of the first episode of each file up to any damage."""
        summary, counts, trouble = _native.summarize(self._readers)
        if trouble is not None and len(self.paths) > 1:
            trouble = f"{self.paths[len(counts) - 1]}: {trouble}"
        return {**json.loads(summary), "trouble": trouble}, [0, *accumulate(counts[:-1])]

    @property
    def summary(self) -> dict[str, Any]:
        """Counts of `episodes`, `steps` and outcomes, the `groups` by player, and any `trouble`."""
        return self._scan[0]

    def verify(self, *, threads: int | None = None) -> dict[str, int]:
        """Play every episode again and count them, or raise `ReplayError` at the first fault."""
        threads, counts = _checks.threads_or_cores(threads), Counter[str]()
        for path, reader in zip(self.paths, self._readers, strict=True):
            with self._naming(path):
                counts.update(json.loads(reader.verify(threads)))
        return dict(counts)

    def select(
        self,
        *,
        status: str | Iterable[str] = (),
        game: str | None = None,
        level: str | None = None,
        player: str | None = None,
        run: str | None = None,
        tags: str | Iterable[str] = (),
        order: Order = "file",
        limit: int | None = None,
    ) -> list[Replay]:
        """Find episodes, far faster than a loop would.

        Args:
            status: Any of `won`, `lost`, `truncated` and `unfinished`.
            game: A game's id or name.
            level: A level's name.
            player: Who played.
            run: A run's name or id.
            tags: All of these.
            order: Which come first. At most 100,000 can be sorted.
            limit: The most to return.
        """
        args = {
            "status": _checks.words(status),
            "game": None if game is None else _checks.game_id(game),
            "level": level,
            "player": player,
            "run": run,
            "tags": _checks.words(tags),
            "order": order,
            "limit": _checks.optional_integer("limit", limit),
        }
        found: list[tuple[_native.Replay, Path]] = []
        for path, reader in zip(self.paths, self._readers, strict=True):
            if order.lower() == "file" and len(found) == limit and found:
                break
            with self._naming(path):
                found += [(native, path) for native in reader.select(args)]
            found = [found[i] for i in _native.first_of([native for native, _ in found], args)]
        return [Replay(*each) for each in found]

    def __len__(self) -> int:
        return int(self.summary["episodes"])

    @overload
    def __getitem__(self, index: int) -> Replay: ...
    @overload
    def __getitem__(self, index: slice) -> list[Replay]: ...
    def __getitem__(self, index: int | slice) -> Replay | list[Replay]:
        if isinstance(index, slice):
            return [self[number] for number in range(len(self))[index]]
        number = _checks.integer("an episode's number", index, -_checks.MAX_SEED)
        is_single = len(self.paths) == 1
        # One file needs no scan to find an episode, and itself says what lies past its last.
        if number < 0 or not (is_single or self.summary["trouble"]):
            if not -len(self) <= number < len(self):
                raise IndexError(f"no episode {number}: there are {len(self)}")
            number %= len(self)
        starts = [0] if is_single else self._scan[1]
        file = bisect_right(starts, number) - 1
        with self._naming(self.paths[file]):
            return Replay(self._readers[file].episode(number - starts[file]), self.paths[file])

    def __reduce__(self) -> tuple[Any, ...]:
        return Replays, (self.paths,)

    def __repr__(self) -> str:
        return f"Replays({', '.join(repr(str(path)) for path in self.paths)})"
