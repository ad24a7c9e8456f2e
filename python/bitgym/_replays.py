"""Reading a replay file."""

import json
import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, overload

from . import _checks, _native
from ._checks import Place
from ._replay import Replay

Order = Literal["file", "best", "worst", "over_par", "longest", "shortest", "latest"]


class Replays(Sequence[Replay]):
    """The episodes of a replay file, read as they are asked for.

    In a file that is cut or damaged, `len` counts the episodes before the trouble. Those can be
    read, and going past them raises `ReplayError`. A file that is still being written reads as cut.
    """

    def __init__(self, path: Place) -> None:
        self.path = Path(path).absolute()
        self._opened = os.getpid(), _native.Reader(self.path)

    @property
    def _reader(self) -> _native.Reader:
        # A fork, such as a DataLoader's worker, would share its place in the file with the others.
        if self._opened[0] != os.getpid():
            self._opened = os.getpid(), _native.Reader(self.path)
        return self._opened[1]

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Counts of `episodes`, `steps` and outcomes, the `groups` by player, and any `trouble`."""
        summary, trouble = self._reader.summary()
        return {**json.loads(summary), "trouble": trouble}

    def verify(self, *, threads: int | None = None) -> dict[str, int]:
        """Play every episode again and count them, or raise `ReplayError` at the first fault."""
        threads = _checks.threads_or_cores(threads)
        counts: dict[str, int] = json.loads(self._reader.verify(threads))
        return counts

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
            status: Any of `won`, `lost`, `truncated` and `playing`.
            game: A game's id or name.
            level: A level's name.
            player: Who played.
            run: A run's name.
            tags: All of these.
            order: Which come first. At most 100,000 can be sorted.
            limit: The most to return.
        """
        wishes = {
            "status": _checks.words(status),
            "game": None if game is None else _checks.game_id(game),
            "level": level,
            "player": player,
            "run": run,
            "tags": _checks.words(tags),
            "order": order,
            "limit": _checks.optional_whole("limit", limit),
        }
        return [Replay(native) for native in self._reader.select(wishes)]

    def __len__(self) -> int:
        return int(self.summary["episodes"])

    @overload
    def __getitem__(self, index: int) -> Replay: ...
    @overload
    def __getitem__(self, index: slice) -> list[Replay]: ...
    def __getitem__(self, index: int | slice) -> Replay | list[Replay]:
        if isinstance(index, slice):
            return [self[number] for number in range(len(self))[index]]
        number = _checks.whole("an episode's number", index, -_checks.LAST_SEED)
        if number < 0 and number < -len(self):
            raise IndexError(f"no episode {number}: the file has {len(self)}")
        return Replay(self._reader.episode(number + len(self) if number < 0 else number))

    def __reduce__(self) -> tuple[Any, ...]:
        return Replays, (self.path,)

    def __repr__(self) -> str:
        return f"Replays({str(self.path)!r})"
