"""Replays as a Minari data set. It needs `pip install 'bitgym[minari]'`."""

import dataclasses
import shutil
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import gymnasium
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_dataset import parse_dataset_id
from minari.storage.datasets_root_dir import get_dataset_path

from ._replay import Replay
from ._task import Task
from .text import NO_ACTION

__all__ = ["export"]

# How many episodes are held in memory on their way to the disk.
_BATCH_EPISODES = 100
_LABELS = ("best_actions", "moves_to_win", "winnable")


def export(
    replays: Iterable[Replay],
    dataset_id: str,
    *,
    obs: str | None = None,
    size: str | tuple[int, int] | None = None,
    labels: bool = False,
    **metadata: Any,
) -> minari.MinariDataset:
    """Verify episodes of one game and one set of options, and store them as a local data set.

    Each has `action_mask` and `illegal` in its infos. If the first is on a level of a pool, all
    must be, and `recover_environment` then plays any of them again from its seed and options.
    Episodes with no step are left out, and one that the player gave up ends as truncated.

    Args:
        replays: The episodes, such as a `bitgym.Replays`.
        dataset_id: Minari's name for it, as in `bitgym/lava/solver-v0`. It must be a new one.
        obs: The form of the observations. The default is that of the first episode.
        size: What boards are padded to. The default is that of the first episode.
        labels: Whether to add the solver's `best_actions`, `moves_to_win` and `winnable` to the
            infos, as `Replay.trajectory` gives them.
        **metadata: Passed to `minari.create_dataset_from_buffers`, as `author` or `description`.
    """
    parse_dataset_id(dataset_id)
    folder = get_dataset_path(dataset_id)
    if folder.exists():
        raise ValueError(f"{dataset_id} already exists; delete it or choose another version")
    episodes = filter(_has_steps, replays)
    first = next(episodes, None)
    if first is None:
        raise ValueError("there is no episode to export")
    env = first.env(obs=obs, size=size)
    form = {name: value for name, value in env.task.options.items() if name in ("obs", "size")}
    pool = _pool_of(first, form)
    spec = None
    if pool is not None:
        registered = gymnasium.spec(f"bitgym/{pool.id}")
        spec = dataclasses.replace(registered, kwargs=registered.kwargs | pool.options)
    try:
        dataset = minari.create_dataset_from_buffers(
            dataset_id,
            [],
            env=spec,
            observation_space=env.observation_space,
            action_space=env.action_space,
            jpeg_encoding=False,
            **{"algorithm_name": first.player, "eval_env": spec, **metadata},
        )
        buffers = _buffers(first, episodes, form, pool, labels)
        while some := list(islice(buffers, _BATCH_EPISODES)):
            dataset.update_dataset_from_buffer(some)
    except BaseException:
        # Half a data set would pass for a whole one, and block its name.
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return minari.load_dataset(dataset_id)


def _has_steps(replay: Replay) -> bool:
    if not isinstance(replay, Replay):
        raise TypeError(f"replays must be episodes from bitgym.Replays, not {replay!r}")
    if NO_ACTION in replay.actions:
        raise ValueError(f"episode {replay.number} has a step with no action, which Minari lacks")
    return bool(replay.actions)


def _is_in(task: Task, replay: Replay) -> bool:
    try:
        return task.level(replay.level.name).data == replay.level.data
    except ValueError:
        return False


def _pool_of(replay: Replay, form: dict[str, str]) -> Task | None:
    """Return the task of an episode's options, if its level is one of that task's own."""
    options: dict[str, Any] = replay.options | form
    try:
        task = Task(replay.game, **options)
    except ValueError:
        return None
    return task if _is_in(task, replay) else None


def _buffers(
    first: Replay, others: Iterator[Replay], form: dict[str, str], pool: Task | None, labels: bool
) -> Iterator[EpisodeBuffer]:
    for replay in chain([first], others):
        if (replay.game, replay.options | form) != (first.game, first.options | form):
            raise ValueError(f"{replay} has other options than {first}; `select` one kind")
        if pool is not None and not _is_in(pool, replay):
            raise ValueError(f"{replay} is not from the pool of {first}; `select` one kind")
        steps = replay.trajectory(obs=form.get("obs"), size=form.get("size"), labels=labels)
        steps.truncated[-1] |= replay.status == "playing"
        columns: dict[str, Any] = {
            "observations": steps.observations,
            "actions": steps.actions,
            "rewards": steps.rewards,
            "terminations": steps.terminated,
            "truncations": steps.truncated,
        }
        yield EpisodeBuffer(
            seed=replay.seed,
            options={"level": replay.level.name},
            infos={
                "action_mask": steps.action_masks.view(np.int8),
                "illegal": np.insert(steps.illegal, 0, False),
                **{name: getattr(steps, name) for name in _LABELS if labels},
            },
            **columns,
        )
