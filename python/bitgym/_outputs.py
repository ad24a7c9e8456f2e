"""A batch's buffers, arranged as Gymnasium's vector environments return them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _info, _native
from ._task import Task


class Outputs:
    """Views of a batch's buffers, which every step writes anew.

    A step at full speed lasts some tens of microseconds, so the views and dicts are built once.
    """

    def __init__(self, batch: _native.Batch, task: Task, is_same_step: bool) -> None:
        views, self.arrange = batch.buffers(), task._observation
        for name in ("ended", "illegal", "final_illegal", "is_success", "final_is_success"):
            views[name] = views[name].view(np.bool_)
        self.observation = self.arrange(views["planes"], views["features"])
        self.masks: NDArray[np.bool_] = views["masks"]
        self.packed_masks: NDArray[np.uint64] = views["packed_masks"]
        self.masks_may_be_stale = False
        self.rewards: NDArray[np.float32] = views["rewards"]
        self.terminated: NDArray[np.bool_] = views["terminated"]
        self.truncated: NDArray[np.bool_] = views["truncated"]
        self._ended: NDArray[np.bool_] = views["ended"]
        self._finals = views["final_planes"], views["final_features"]
        self.is_same_step = is_same_step

        keys = ["illegal", *_info.of_episode(task, batch.single(0))]
        usual = {"action_mask": self.masks.view(np.int8)} | {key: views[key] for key in keys}
        self._usual = _with_masks(usual, np.ones_like(self._ended))
        # A finished episode's mask is all true.
        mask = np.broadcast_to(self._ended.view(np.int8)[:, None], self.masks.shape)
        final = {"action_mask": mask} | {key: views[f"final_{key}"] for key in keys}
        finals = {"final_obs": None, "final_info": _with_masks(final, self._ended)}
        self._of_finals = _with_masks(finals, self._ended)
        self.copier = _native.Copier([self.rewards, self.terminated, self.truncated], self._usual)
        self._final_views: NDArray[np.object_] | None = None

    def info(self, any_ended: bool) -> dict[str, Any]:
        """Return a step's `info`, as views. The dicts are new, since wrappers add to them."""
        if not (any_ended and self.is_same_step):
            return self._usual.copy()
        info = self._usual | self._of_finals
        info["final_info"] = info["final_info"].copy()
        info["final_obs"] = self._finals_in_place()
        return info

    def final_copies(self) -> dict[str, Any]:
        """Return what `info` has besides, when a step with same-step autoreset ends episodes."""
        finals, slots = np.empty(len(self._ended), object), self._ended.nonzero()[0]
        planes, features = (part[slots] for part in self._finals)
        for row, slot in enumerate(slots.tolist()):
            finals[slot] = self.arrange(planes[row], features[row])
        info: dict[str, Any] = copied(self._of_finals)
        return info | {"final_obs": finals}

    def _finals_in_place(self) -> NDArray[np.object_]:
        if self._final_views is None:
            self._final_views = np.empty(len(self._ended), object)
            for slot, parts in enumerate(zip(*self._finals, strict=True)):
                self._final_views[slot] = self.arrange(*parts)
            self._shown = np.empty_like(self._final_views)
            self._shown_slots = np.arange(0)
        self._shown[self._shown_slots] = None
        self._shown_slots = slots = self._ended.nonzero()[0]
        self._shown[slots] = self._final_views[slots]
        return self._shown


def copied(value: Any) -> Any:
    """Return a copy of an array, or of a dict of them."""
    if isinstance(value, dict):
        return {key: copied(part) for key, part in value.items()}
    return None if value is None else value.copy()


def _with_masks(columns: dict[str, Any], masks: NDArray[np.bool_]) -> dict[str, Any]:
    """Add the `_key` by which Gymnasium says which slots have a `key`."""
    return columns | {f"_{key}": masks for key in columns}
