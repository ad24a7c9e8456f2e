"""One recorded episode, as data and as pictures."""

import base64
import html
import json
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _checks, _files, _native
from ._checks import PathArg
from ._env import Env, labels_of
from ._level import Level
from ._results import Diagnosis, Status

MAX_RENDERED = 100
# The budget of each search, as in `bitgym replay export --labels`.
_LABEL_STATES = 1_000_000
_WITHOUT_EFFECT = {"png": ("together", "fps"), "html": ("cell_size", "fps")}


@dataclass(frozen=True, kw_only=True)
class Trajectory:
    """What the environment gave in an episode of `T` steps."""

    observations: Any
    """`T + 1` of them, the last one included, as a batch."""
    action_masks: NDArray[np.bool_]
    """`[T + 1, actions]`."""
    actions: NDArray[np.int64]
    """`[T]`, like the rest."""
    rewards: NDArray[np.float32]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    illegal: NDArray[np.bool_]
    best_actions: NDArray[np.bool_] | None = None
    """With `labels=True`, `[T + 1, actions]`: those of each state's `Label`, as a mask."""
    moves_to_win: NDArray[np.float32] | None = None
    """With `labels=True`, `[T + 1]`. It is NaN where no win was found."""
    winnable: NDArray[np.float32] | None = None
    """With `labels=True`, `[T + 1]`: 1 or 0, or NaN where that is not known."""


class Replay:
    """An episode from `Replays`, with all that it takes to play it again. A notebook animates it.

    Attributes:
        path: The file that it is from.
        number: Its place in that file, from 0.
        game: The game's id.
        options: The game's options, as text.
        level: The level, with its name and par.
        seed: The episode's own seed.
        actions: Every action, illegal ones too. A language model's may include `text.NO_ACTION`.
        replies: What a language model wrote, by the number of steps that came before it.
        status: How it ended. It is `playing` if the player gave up.
        total_reward: The sum of its rewards.
        score: Its points, in a game that keeps a score.
        excess: The steps over par, for a win on a level with a par.
        player: Who played.
        about: All but the level's content and the actions, as `bitgym replay info` lists it.
    """

    def __init__(self, _episode: _native.Replay, _path: Path) -> None:
        self.path = _path
        self._native = native = _episode
        self.about: dict[str, Any] = json.loads(native.info())
        self.number: int = self.about["episode"]
        self.game: str = self.about["env"]
        self.options: dict[str, str] = self.about["options"]
        self.level = Level(self.game, *native.level())
        self.seed = int(self.about["episode_seed"])
        self.actions = native.actions()
        self.replies = dict(native.replies())
        self.status: Status = self.about["status"]
        self.total_reward: float = self.about["return"]
        self.score: int | None = self.about["score"]
        self.excess: int | None = self.about["excess"]
        self.player: str = self.about["player"]

    def verify(self) -> None:
        """Play the episode again, and raise `ReplayError` unless it ends as recorded."""
        self._native.verify()

    def diagnose(self, solver_states: int = _native.SOLVER_STATES) -> Diagnosis | None:
        """Ask the solver why the episode was not won.

        The answer is None if it was won or given up, or if the game cannot be won.

        Args:
            solver_states: The states that the solver may visit to judge one position.
        """
        self.verify()
        found = self._native.diagnose(_checks.integer("solver_states", solver_states, 1))
        return None if found is None else Diagnosis(**json.loads(found))

    def env(
        self,
        *,
        obs: str | None = None,
        size: str | tuple[int, int] | None = None,
        render_mode: str | None = None,
    ) -> Env:
        """Return an environment at the episode's start, by default with the recorded options."""
        chosen = {
            name: value for name, value in (("obs", obs), ("size", size)) if value is not None
        }
        options: dict[str, Any] = self.options | chosen | {"shard": None}
        env = Env(self.game, level=self.level, render_mode=render_mode, **options)
        env.reset(seed=self.seed)
        return env

    def trajectory(
        self,
        *,
        obs: str | None = None,
        size: str | tuple[int, int] | None = None,
        labels: bool = False,
    ) -> Trajectory:
        """Verify the episode and return its steps as arrays.

        Args:
            obs: The form of the observations, by default the recorded one.
            size: What boards are padded to, by default as recorded.
            labels: Whether to add `Env.label` of every state, which is privileged under `view=R`.
                Each search may visit a million states.
        """
        self.verify()
        env = self.env(obs=obs, size=size)
        first, info = env.observe()
        steps: list[Any] = []
        states = [env._single.copy()] if labels else []
        for action in self.actions:
            steps.append(env.step(action))
            if labels:
                states.append(env._single.copy())
        observations, rewards, terminated, truncated, infos = (
            [step[i] for step in steps] for i in range(5)
        )
        return Trajectory(
            observations=_stacked([first, *observations]),
            action_masks=np.array([each["action_mask"] for each in [info, *infos]], np.bool_),
            actions=np.array(self.actions, np.int64),
            rewards=np.array(rewards, np.float32),
            terminated=np.array(terminated, np.bool_),
            truncated=np.array(truncated, np.bool_),
            illegal=np.array([each["illegal"] for each in infos], np.bool_),
            **(_label_columns(states, env.task.num_actions) if labels else {}),
        )

    def frame(self, step: int) -> NDArray[np.uint8]:
        """Return the pixels `[height, width, 3]` after so many actions, with the score line."""
        return self._native.frame(_checks.integer("step", step, 0, len(self.actions)))

    def _repr_html_(self) -> str:
        # A picture, unlike the player's script, also shows in a notebook that is not trusted.
        gif = base64.b64encode(_native.render([self._native], "gif", 1, None, None)).decode()
        return f'<img alt="{html.escape(repr(self))}" src="data:image/gif;base64,{gif}">'

    def __repr__(self) -> str:
        played = f"{self.game} {self.level.name!r} by {self.player!r}"
        return f"<Replay {self.number}: {played}, {self.status} after {len(self.actions)} steps>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Replay) and self.__getstate__()[:2] == other.__getstate__()[:2]

    def __hash__(self) -> int:
        return hash((self.number, self.seed))

    def __getstate__(self) -> tuple[bytes, int, Path]:
        return self._native.to_bytes(), self.number, self.path

    def __setstate__(self, state: tuple[bytes, int, Path]) -> None:
        Replay.__init__(self, _native.Replay(*state[:2]), state[2])


def render(
    replays: Replay | Iterable[Replay],
    path: PathArg,
    *,
    together: int = 1,
    cell_size: int | None = None,
    fps: float | None = None,
) -> None:
    """Verify up to 100 episodes and draw them.

    Args:
        replays: The episodes.
        path: A `.gif` or `.apng` animation, an `.html` player that needs no network, or a `.png`
            of their last frames.
        together: How many play side by side. A `.png` always shows them all.
        cell_size: The side of a cell, from 16 to 128 pixels. A page fits its window instead.
        fps: Steps a second in an animation, up to 50. The default is the game's own pace.
    """
    chosen = [replays] if isinstance(replays, Replay) else list(islice(replays, MAX_RENDERED + 1))
    if not all(isinstance(replay, Replay) for replay in chosen):
        raise TypeError(f"replays must be episodes from bitgym.Replays, not {replays!r}")
    if len(chosen) > MAX_RENDERED:
        raise ValueError(f"a picture shows {MAX_RENDERED} episodes at most; take a slice")
    ending = Path(path).suffix.removeprefix(".").lower()
    given = {"together": together not in (1, len(chosen)), "cell_size": cell_size, "fps": fps}
    for name in _WITHOUT_EFFECT.get(ending, ()):
        if given[name]:
            raise ValueError(f"{name} has no effect on a .{ending}; leave it out")
    _files.check_not_an_input(path, {replay.path for replay in chosen})
    picture = _native.render(
        [replay._native for replay in chosen],
        ending,
        _checks.integer("together", together, 1, MAX_RENDERED),
        _checks.optional_integer("cell_size", cell_size, 16, 128),
        None if fps is None else 1 / _checks.real("fps", fps, 0.1, 50),
    )
    _files.write(path, picture)


def _label_columns(states: list[_native.Single], num_actions: int) -> dict[str, Any]:
    found = labels_of(states, (None, _LABEL_STATES, None), 0, None)
    best = np.zeros((len(found), num_actions), np.bool_)
    for row, label in zip(best, found, strict=True):
        row[label.best_actions] = True
    # NumPy turns None into NaN.
    return {
        "best_actions": best,
        "moves_to_win": np.array([label.moves_to_win for label in found], np.float32),
        "winnable": np.array([label.winnable for label in found], np.float32),
    }


def _stacked(observations: list[Any]) -> Any:
    if isinstance(observations[0], dict):
        return {key: np.stack([each[key] for each in observations]) for key in observations[0]}
    return np.stack(observations)
