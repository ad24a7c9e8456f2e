"""Levels apart from any environment."""

from dataclasses import dataclass, field
from pathlib import Path

from . import _checks, _files, _native
from ._checks import PathArg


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

    def to_text(self, format: str | None = None) -> str:
        """Return the content of a level file: in the usual format, or in that of this ending."""
        return _native.write_level(self.game, (self.name, self.par, self.data), format)

    def save(self, path: PathArg, *, overwrite: bool = False) -> None:
        """Write a level file, in the format that its name ends with."""
        text = self.to_text(Path(path).suffix.removeprefix(".") or None)
        _files.write(path, text.encode(), overwrite=overwrite)


def read_levels(game: str, place: PathArg) -> list[Level]:
    """Read a level file, a folder of them, or the built-in or generated level of that name."""
    game = _checks.game_id(game)
    return [Level(game, *row) for row in _native.read_levels(game, place)]
