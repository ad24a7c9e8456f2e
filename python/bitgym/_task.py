"""A game with its options and levels settled."""

import json
import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

from gymnasium import spaces

from . import _checks, _native, _spaces
from ._checks import PathArg
from ._level import Level, read_levels, row_of, warn_of

Levels: TypeAlias = PathArg | Level | Iterable[PathArg | Level]

# A task keeps the levels that it has built, so equal ones share them. A hundred single
# environments then cost little more than one.
_in_use: WeakValueDictionary[tuple[Any, ...], _native.Task] = WeakValueDictionary()


def games() -> list[str]:
    """Return the id of every game, as in `Lava-v0`."""
    return _native.games()


class Task:
    """A game with its options and levels settled: what environments are made from.

    Args:
        game: An id such as `Lava-v0` or `bitgym/Lava-v0`, or a bare name in any case.
        level: Levels to play in place of the pool: a `Level`, a file, a folder, a built-in or
            generated level's name, or a list of those.
        dataset: A folder of levels with tiers and splits, such as Boxoban, to play in place of the
            pool. `difficulty` and `split` choose among them.
        shard: `(index, count)` keeps every `count`-th level from `index` on, so the shards of one
            count share no level.
        **options: The game's options, such as `difficulty`, `split`, `obs` and `max_steps`. One
            that is None keeps its default. A list of difficulties mixes their levels.

    Attributes:
        id: The game's name and version.
        options: Every option that has a value, as text, with the defaults filled in.
        num_levels: How many levels there are. A game without levels has one, its start.
        difficulties: In a mix, the indices of each difficulty's levels.
        num_actions: How many actions there are.
        action_names: Their names, if they have any.
        planes: The names of the observation's planes, in order.
        features: The names of its features.
        winnable: Whether an episode can be won.
        par_kind: What par means: `exact`, `lower_bound`, `best_known`, or None if there is none.
        builtin_levels: The names of the level files that ship with the game.
    """

    _has_pars = False

    def __init__(
        self,
        game: str,
        *,
        level: Levels | None = None,
        dataset: PathArg | None = None,
        shard: tuple[int, int] | str | None = None,
        **options: Any,
    ) -> None:
        game = _checks.game_id(game)
        items = None if level is None else listed(level)
        levels = None if items is None else tuple(gather(game, items))
        self._places = [
            Path(item).absolute() for item in items or () if not isinstance(item, Level)
        ]
        if dataset is not None and levels is not None:
            raise ValueError("a task plays either `level` or `dataset`")
        folder = None if dataset is None else Path(dataset).absolute()
        is_mix = isinstance(options.get("difficulty"), list | tuple)
        mixed = tuple(map(str, options.pop("difficulty"))) if is_mix else ()
        if is_mix and (levels is not None or not mixed):
            raise ValueError("a list of difficulties cannot be empty, or go with `level`")
        given = {name: option_text(value) for name, value in options.items() if value is not None}
        if shard is not None:
            given["shard"] = option_text(shard, "/")
        self._given = tuple(given.items())
        key = (game, levels, self._given, folder, mixed)
        self._native = _in_use.get(key) or _in_use.setdefault(key, _build(*key))
        self._description: dict[str, Any] = json.loads(self._native.facts())
        # Calling it builds the same task, but for the keywords that it is given.
        self._rebuild = partial(Task, game, level=levels, dataset=folder, **given)
        if mixed:
            self._rebuild = partial(self._rebuild, difficulty=mixed)
        warn_of(self._description["skipped"])

        spec, layout = self._description["spec"], self._description["spaces"]["layout"]
        self.id: str = spec["id"]
        self.options: dict[str, str] = self._description["options"]
        self.num_levels: int = self._description["num_levels"]
        self.difficulties: dict[str, range] = {
            name: range(own["start"], own["end"]) for name, own in self._description["difficulties"]
        }
        self.num_actions: int = self._description["spaces"]["actions"]
        self.action_names: list[str] = spec["action_names"]
        self.planes: list[str] = [plane["name"] for plane in layout["planes"]]
        self.features: list[str] = [feature["name"] for feature in layout["features"]]
        self.winnable: bool = spec["winnable"]
        self.par_kind: str | None = spec["par_kind"]
        self.builtin_levels: list[str] = self._description["builtin_levels"]
        self._observation = partial(_spaces.observation, self.options["obs"])
        self._option_names = {"level", "dataset", *(option["name"] for option in spec["options"])}

    def observation_space(self) -> spaces.Space[Any]:
        """Make the observation space of one environment."""
        return _spaces.observation_space(self._description, self._native.feature_bounds())

    def action_space(self) -> spaces.Space[Any]:
        """Make the action space of one environment."""
        return spaces.Discrete(self.num_actions)

    def level(self, which: int | str) -> Level:
        """Return the level with this index or name."""
        return Level(self.id, *self._native.level(self.level_index(which)))

    def level_index(self, which: int | str) -> int:
        """Return the index of the level with this index or name, if the task has it."""
        if not isinstance(which, str):
            return _checks.integer("level", which, 0, self.num_levels - 1)
        index = self._native.find_level(which)
        if index is None:
            raise ValueError(
                f"no level {which!r} in {self}; `level=` chooses others when it is made"
            )
        return index

    def warm(self) -> None:
        """Build every level now, on all cores, and not on first use."""
        self._native.warm()

    def _has_given_levels(self) -> bool:
        return self._rebuild.keywords["level"] is not None and self.par_kind is not None

    def __reduce__(self) -> tuple[Any, ...]:
        return self._rebuild, ()

    def __repr__(self) -> str:
        options = " ".join(f"{name}={value}" for name, value in self.options.items())
        return f"<Task {self.id} {options}, {self.num_levels} levels>"


def task_of(game: str | Task, options: dict[str, Any]) -> Task:
    """Return the task that an environment's arguments describe."""
    if not isinstance(game, Task):
        return Task(game, **options)
    if options:
        raise ValueError(f"a Task has its options settled, and cannot take {', '.join(options)}")
    return game


def with_pars(task: Task) -> Task:
    """Return the task with a par for each level that it was given, as `bitgym eval` finds them."""
    if task._has_pars or not task._has_given_levels():
        return task
    levels = [Level(task.id, *row) for row in task._native.levels_with_pars()]
    settled = {name: task.options.get(name) for name in ("size", "max_steps", "split")}
    found: Task = task._rebuild(level=levels, shard=None, **settled)
    found._has_pars, found._places = True, task._places
    return found


def option_text(value: Any, between: str = "x") -> str:
    """Write an option's value as the command line does. A size may be `(width, height)`."""
    return between.join(map(str, value)) if isinstance(value, tuple | list) else str(value)


def listed(given: Any) -> list[Any]:
    """Put one level or path in a list, and leave a list as it is."""
    is_list = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    return list(given) if is_list else [given]


def gather(game: str, items: list[Any]) -> Iterable[Level]:
    """Read each item that is a path or a name."""
    for item in items:
        if isinstance(item, str) and "\n" in item.strip():
            raise ValueError("level takes a path or a name; `Level.from_text` reads a level's text")
        if isinstance(item, str | os.PathLike):
            yield from read_levels(game, item)
        elif not isinstance(item, Level):
            raise TypeError(
                f"level must be a Level, a path, a name or a list of them, not {item!r}"
            )
        elif item.game != game:
            raise ValueError(f"the level {item.name!r} is one of {item.game}, not of {game}")
        else:
            yield item


def _build(
    game: str,
    levels: tuple[Level, ...] | None,
    options: tuple[tuple[str, str], ...],
    dataset: Path | None,
    mixed: tuple[str, ...],
) -> _native.Task:
    rows = None if levels is None else [row_of(level) for level in levels]
    return _native.Task(game, options, rows, dataset, mixed)
