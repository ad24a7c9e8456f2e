"""Levels apart from any environment."""

import json
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _checks, _files, _native
from ._checks import PathArg
from ._results import Proof

# The index `PRIVATE_LEVELS + slot` is that of a level which only that slot of a batch has.
PRIVATE_LEVELS = 1 << 30


@dataclass(frozen=True)
class Level:
    """A level of a game. Give one, or a list, as `level=` wherever options are taken."""

    game: str
    """The game's id, as in `Lava-v0`."""
    name: str
    """A file's name without its ending, or a generator's name and a seed, as in `easy-1042`."""
    par: int | None
    """The length of best play, where it is known."""
    data: bytes = field(repr=False)
    """The content, in the game's canonical encoding."""

    @classmethod
    def from_text(cls, game: str, text: str, name: str = "") -> "Level":
        """Read the content of a level file, in any of the game's formats. Nothing is solved."""
        if not isinstance(text, str):
            raise TypeError(f"text must be a str, not {type(text).__name__}")
        game = _checks.game_id(game)
        return cls(game, name, None, _native.parse_level(game, text.encode()))

    @classmethod
    def from_array(cls, game: str, array: ArrayLike, name: str = "") -> "Level":
        """Make a level from what `to_array` gives. One that breaks the game's rules is refused."""
        game, given = _checks.game_id(game), np.asarray(array)
        cells = given.astype(np.uint8)
        if given.ndim != 3 or not np.array_equal(cells, given):
            raise ValueError("a level is [planes, height, width] whole numbers from 0 to 255")
        return cls(game, name, None, _native.level_from_array(game, cells))

    @property
    def planes(self) -> list[str]:
        """The names of the planes of `to_array`."""
        return _native.level_planes(self.game)

    def to_array(self) -> NDArray[np.uint8]:
        """Return the whole level as `[planes, height, width]`, without any padding."""
        return _native.level_to_array(self.game, row_of(self))

    def mutate(self, seed: int, edits: int = 1) -> "Level":
        """Return a valid level that differs by so many random edits. It may have no win."""
        seed = _checks.integer("seed", seed, 0, 2**64 - 1)
        edits = _checks.integer("edits", edits, 0, 10_000)
        return Level(self.game, "", None, _native.mutate(self.game, row_of(self), edits, seed))

    def check(self) -> Proof:
        """Run the game's own check, with which `bitgym check` starts."""
        return Proof(**json.loads(_native.check_level(self.game, row_of(self))))

    def to_text(self, format: str | None = None) -> str:
        """Return the content of a level file: in the usual format, or in that of this ending."""
        return _native.write_level(self.game, row_of(self), format)

    def save(self, path: PathArg, *, overwrite: bool = False) -> None:
        """Write a level file, in the format that its name ends with."""
        text = self.to_text(Path(path).suffix.removeprefix(".") or None)
        _files.write(path, text.encode(), overwrite=overwrite)


def read_levels(game: str, place: PathArg) -> list[Level]:
    """Read a level file, a folder of them, or the built-in or generated level of that name."""
    game = _checks.game_id(game)
    rows, skipped = _native.read_levels(game, place)
    warn_of(skipped)
    return [Level(game, *row) for row in rows]


def warn_of(skipped: list[str]) -> None:
    """Name each level of a file that cannot be played."""
    for error in skipped:
        warnings.warn(f"leaving out {error}", stacklevel=3)


def row_of(level: Level, game: str | None = None) -> tuple[str, int | None, bytes]:
    """Return a level as the native module takes it. It must be one of `game`, if that is given."""
    if not isinstance(level, Level):
        raise TypeError(f"expected a Level, not {level!r}")
    if game not in (None, level.game):
        raise ValueError(f"the level {level.name!r} is one of {level.game}, not of {game}")
    return level.name, level.par, level.data
