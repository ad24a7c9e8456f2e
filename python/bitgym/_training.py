"""Training with bitgym's own learners."""

import json
import os
import re
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from . import _checks, _trainer
from ._checks import PathArg
from ._command import Command, flags, task_flags
from ._level import Level
from ._task import Levels, Task, gather, listed, option_text, task_of

Callback: TypeAlias = Callable[[dict[str, float], int], object]
"""It takes a rollout's metrics and the steps so far, as `wandb.log` and `mlflow.log_metrics` do."""


class Run:
    """The folder of a training run. It serves wherever an agent or a path is taken.

    Attributes:
        path: The folder.
    """

    def __init__(self, path: PathArg) -> None:
        self.path = Path(path).absolute()
        if not (self.path / "settings.toml").is_file():
            raise FileNotFoundError(f"{self.path} is not the folder of a run")

    @property
    def info(self) -> dict[str, Any]:
        """Its `run.json`, with `env`, `options`, `settings`, `steps`, `seconds` and `finished`."""
        info: dict[str, Any] = json.loads((self.path / "run.json").read_bytes())
        return info

    def metrics(self) -> list[dict[str, Any]]:
        """Return a row for each rollout, as `pandas.DataFrame` takes them."""
        # While the run goes on, its last line may be unfinished.
        lines = (self.path / "metrics.jsonl").read_bytes().split(b"\n")[:-1]
        return [json.loads(line) for line in lines]

    def resume(
        self,
        *,
        minutes: float | None = None,
        steps: int | None = None,
        device: str | None = None,
        settings: Mapping[str, Any] | None = None,
        callback: Callback | None = None,
        progress: bool = True,
    ) -> "Run":
        """Go on training. `minutes` and `steps` count the whole run. See `train` for the rest."""
        words = flags(resume=self.path, device=device, set=_pairs(settings))
        _train(words + _budget(minutes, steps), [], [], callback, progress)
        return self

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"


def train(
    game: str | Task,
    *,
    out: PathArg | None = None,
    algo: str | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int | None = None,
    device: str | None = None,
    settings: Mapping[str, Any] | None = None,
    config: PathArg | None = None,
    source: PathArg | None = None,
    demos: PathArg | Sequence[PathArg] = (),
    validation_level: Levels = (),
    record: PathArg | None = None,
    sample: float | None = None,
    overwrite: bool = False,
    callback: Callback | None = None,
    progress: bool = True,
    **options: Any,
) -> Run:
    """Train an agent as `bitgym train` does. It needs the package `bitgym-train`.

    On Ctrl-C, or an exception in the callback, the run is saved before the exception goes on.
    `Run(out).resume()` continues it.

    Args:
        game: A game's id or name, or a `Task`.
        out: The run's folder. By default it is a new one in `runs`.
        algo: `ppo` (the default), `recurrent-ppo`, `dqn`, `imitation`, `expert-iteration` or
            `afterstate`.
        minutes: How long to train, five minutes by default.
        steps: How many steps to train for, in place of a time.
        seed: The random seed.
        device: `cpu` (the default), `cuda`, `mps` or `auto`.
        settings: Other training settings, as in `{"learning_rate": 0.001, "hidden": [64, 64]}`.
        config: A TOML file of settings. The other arguments take precedence over it.
        source: `pretrained`, a run or a checkpoint, whose network is fine-tuned.
        demos: For imitation, replay files to learn from.
        validation_level: Levels to evaluate on during training, in place of the validation split.
        record: A replay file for the training episodes.
        sample: The share of the episodes that it gets, all by default.
        overwrite: Whether to replace a run that is in `out`.
        callback: It is called after each rollout with the metrics and the steps so far. If it
            returns a false value other than None, the run is saved and ends early.
        progress: Whether to show a progress bar.
        **options: As for `Task`.
    """
    try:
        task = task_of(game, options)
    except ValueError as error:
        if not re.match(r"unknown \S+ option", str(error)):
            raise
        raise ValueError(f"{error}. A learner's setting goes in `settings`") from None
    if out is None:
        out = Path("runs", f"{task.id}-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}")
    words = flags(
        out=out,
        algo=_checks.optional_text("algo", algo),
        seed=_checks.optional_integer("seed", seed),
        device=_checks.optional_text("device", device),
        set=_pairs(settings),
        config=config,
        demos=listed(demos),
        record=record,
        sample=None if sample is None else _checks.real("sample", sample, 0, 1),
        overwrite=bool(overwrite),
        **{"from": source},
    )
    words += [*_budget(minutes, steps), *task_flags(task), task.id]
    levels = task._rebuild.keywords["level"] or ()
    _train(words, levels, list(gather(task.id, listed(validation_level))), callback, progress)
    return Run(out)


def _budget(minutes: float | None, steps: int | None) -> list[str]:
    if minutes is not None and steps is not None:
        raise ValueError("a run's budget is either `minutes` or `steps`")
    minutes = None if minutes is None else _checks.real("minutes", minutes, 0, 1e9)
    return flags(minutes=minutes, steps=_checks.optional_integer("steps", steps, 1))


def _pairs(settings: Mapping[str, Any] | None) -> list[str]:
    if not isinstance(settings, Mapping | None):
        raise TypeError(f"settings must be a dict, not {settings!r}")
    return [f"{name}={option_text(value, ',')}" for name, value in (settings or {}).items()]


def _train(
    words: list[str],
    levels: Sequence[Level],
    validation_levels: Sequence[Level],
    callback: Callback | None,
    progress: bool,
) -> None:
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function of metrics and steps, not {callback!r}")
    binary, variables = _trainer.prepare()
    # It comes with `bitgym-train`.
    from tqdm.auto import tqdm

    shape = "{percentage:3.0f}%|{bar:16}| {desc}"
    with (
        Command([binary, "train", "--piped", *words], variables) as command,
        tqdm(total=1.0, bar_format=shape, mininterval=1, miniters=0, disable=not progress) as bar,
    ):
        try:
            command.send({"levels": _rows(levels), "validation_levels": _rows(validation_levels)})
            for message in command:
                if "metrics" in message:
                    bar.set_description_str(message["status"], refresh=False)
                    bar.update(message["fraction"] - bar.n)
                    if callback is not None and _asks_to_stop(callback, message["metrics"]):
                        command.stop()
                        callback = None
                elif "note" in message and progress:
                    bar.write(message["note"], bar.fp)
        except BaseException:
            command.stop()
            # This waits for the checkpoint. A second Ctrl-C leaves the previous one.
            for _ in command:
                pass
            raise


def _asks_to_stop(callback: Callback, row: dict[str, Any]) -> bool:
    # A mean over no episodes is None, which loggers refuse.
    metrics = {name: value for name, value in row.items() if value is not None}
    answer = callback(metrics, metrics.pop("global_step"))
    return answer is not None and not answer


def _rows(levels: Sequence[Level]) -> list[tuple[str, int | None, list[int]]]:
    return [(level.name, level.par, list(level.data)) for level in levels]
