"""What `info` says of an episode that has ended."""

from ._results import Episode
from ._task import Task


def ending_keys(task: Task, episode: Episode) -> list[str]:
    """Return the keys, which are the same for every episode of a task."""
    applies = {
        "is_success": task.winnable,
        "level": True,
        "par": task.par_kind is not None,
        "score": episode.score is not None,
    }
    return [key for key in applies if applies[key]]


def ending(task: Task, episode: Episode) -> dict[str, int | None]:
    """Return the keys with their values. A par that is not known is 0, as in a batch's array."""
    values = {
        "is_success": episode.status == "won",
        "level": episode.level,
        "par": episode.par or 0,
        "score": episode.score,
    }
    return {key: values[key] for key in ending_keys(task, episode)}
