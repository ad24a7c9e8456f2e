"""Comparing agents over seeds, with confidence intervals."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from . import _checks
from ._checks import PathArg
from ._command import Command, flags, own_program, task_flags
from ._task import Task, listed, task_of


@dataclass(frozen=True)
class Report:
    """What `bitgym report` finds. It prints as a table, and a notebook displays it as one."""

    rows: list[dict[str, Any]]
    """The fields of `bitgym report --json`. Each figure has `iqm`, `low` and `high`."""
    markdown: str

    def __str__(self) -> str:
        return self.markdown

    def _repr_markdown_(self) -> str:
        # A player's name comes from a recording, and must not become markup.
        return self.markdown.replace("<", "&lt;").replace("[", "\\[")


def report(
    agents: PathArg | Iterable[PathArg],
    game: str | Task,
    *,
    episodes: int | None = None,
    seed: int | None = None,
    states: int | None = None,
    beam: int | None = None,
    epsilon: float | None = None,
    diagnose: bool = False,
    solver_states: int | None = None,
    threads: int | None = None,
    csv: PathArg | None = None,
    overwrite: bool = False,
    curves: PathArg | None = None,
    by_steps: bool = False,
    **options: Any,
) -> Report:
    """Compare agents on the test and training splits, the next difficulty and the built-in levels.

    Runs that differ only in their seed share a row, which has their interquartile mean with a 95%
    interval.

    Args:
        agents: Each is `random`, `solver`, `pretrained`, a run, a checkpoint or a replay file. For
            a policy of your own, record `evaluate` once for each seed, with one `player` and a
            different `run`.
        game: A game's id or name, or a `Task`, with no `split` and no `level`.
        episodes: How many of each split and difficulty, 1,000 by default.
        seed: As for `evaluate`, like `states`, `beam`, `epsilon`, `diagnose` and `solver_states`.
        threads: One a core by default. The result does not depend on it.
        csv: A file for each run's results, options and settings.
        overwrite: Whether to replace that file.
        curves: An SVG file for the runs' learning curves.
        by_steps: Whether they are drawn against steps, and not minutes.
        **options: As for `Task`.
    """
    task, names = task_of(game, options), listed(agents)
    if task._rebuild.keywords["level"] is not None:
        raise ValueError("a report plays a pool or a data set; `evaluate` takes `level`")
    if not names or not all(isinstance(name, str | os.PathLike) for name in names):
        raise TypeError(
            f"agents must be names or paths, not {agents!r}; for a function, pass the file that "
            "`evaluate` has recorded"
        )
    words = flags(
        episodes=_checks.optional_integer("episodes", episodes, 1),
        seed=_checks.optional_integer("seed", seed),
        states=_checks.optional_integer("states", states, 1),
        beam=_checks.optional_integer("beam", beam, 1),
        epsilon=None if epsilon is None else _checks.real("epsilon", epsilon, 0, 1),
        diagnose=bool(diagnose),
        solver_states=_checks.optional_integer("solver_states", solver_states, 1),
        threads=_checks.optional_integer("threads", threads, 1, _checks.MAX_THREADS),
        csv=csv,
        overwrite=bool(overwrite) and csv is not None,
        curves=curves,
        by_steps=bool(by_steps),
    )
    words += [*task_flags(task), "--", task.id, *map(os.fspath, names)]
    with Command([*own_program(), "report", "--piped", *words]) as command:
        messages = list(command)
    for message in messages:
        if "note" in message:
            warnings.warn(message["note"], stacklevel=2)
    rows = [message["result"] for message in messages if message.get("result")]
    return Report(rows, "\n".join(message["text"] for message in messages if "text" in message))
