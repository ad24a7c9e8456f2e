"""A data set and a reward function for TRL's trainers. It needs the extra `trl`.

prompts = bitgym.text.Prompts("lava", 10_000)
trainer = GRPOTrainer(model, Reward(prompts), train_dataset=dataset(prompts))
"""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any

import datasets

from .text import Prompts


def dataset(prompts: Prompts) -> datasets.Dataset:
    """Return the prompts as a conversational data set.

    Its columns are `prompt`, `episode` and `source`. The last tells a `Reward` which `Prompts` a
    row is from, so data sets of several games or splits can be mixed.
    """
    source = _source(prompts)
    return datasets.Dataset.from_list([{**row, "source": source} for row in prompts])


class Reward:
    """The reward function for the rows of these prompts: the `reward` of each reply's `Score`.

    It also logs the share of replies that win, and of those that have a move.

    Args:
        *prompts: Those of the training set, and of any evaluation set.
        graded: As for `Prompts.score`.
    """

    def __init__(self, *prompts: Prompts, graded: bool = False) -> None:
        # Of prompts that differ only in their number, the longest has every row.
        self._prompts = {_source(each): each for each in sorted(prompts, key=len)}
        self._graded = graded
        # TRL logs a reward under its function's name.
        self.__name__ = "bitgym"

    def __call__(
        self,
        completions: Sequence[str | Sequence[dict[str, Any]]],
        episode: Sequence[int],
        source: Sequence[str],
        log_metric: Callable[[str, float], None] | None = None,
        **_: Any,
    ) -> list[float | None]:
        """Score each completion, which is a string or a list of messages."""
        if unknown := set(source) - set(self._prompts):
            raise ValueError(f"Reward was not given the prompts of the rows from {min(unknown)}")
        scores = [
            self._prompts[name].score(number, _reply(completion), graded=self._graded)
            for completion, number, name in zip(completions, episode, source, strict=True)
        ]
        if log_metric is not None and scores:
            log_metric("bitgym/won", sum(it.won for it in scores) / len(scores))
            log_metric("bitgym/parsed", sum(it.error is None for it in scores) / len(scores))
        return [score.reward for score in scores]


def _reply(completion: str | Sequence[dict[str, Any]]) -> str:
    return completion if isinstance(completion, str) else completion[-1].get("content") or ""


def _source(prompts: Prompts) -> str:
    """Name what fixes each row's episode, which its number of rows and its format do not."""
    task = prompts.task
    given = [level.data for level in task._rebuild.keywords["level"] or ()]
    facts = (
        task.options,
        task.difficulties,
        task._rebuild.keywords["dataset"],
        given,
        prompts.seed,
    )
    digest = hashlib.blake2b(repr(facts).encode(), digest_size=6).hexdigest()
    return f"{task.id}/{task.options['split']}/{digest}"
