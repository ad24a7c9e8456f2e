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
from ._checks import Place
from ._env import Env
from ._level import Level
from ._results import Status

MOST_IN_A_PICTURE = 100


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


class Replay:
    """An episode from `Replays`, with all that it takes to play it again. A notebook animates it.

    Attributes:
        number: Its place in the file, from 0.
        game: The game's id.
        options: The game's options, as text.
        level: The level, with its name and par.
        seed: The episode's own seed.
        actions: Every action, illegal ones too.
        status: How it ended. It is `playing` if the player gave up.
        total_reward: The sum of its rewards.
        score: Its points, in a game that keeps a score.
        excess: The steps over par, for a win on a level with a par.
        player: Who played.
        about: All but the level's content and the actions, as `bitgym replay info` lists it.
    """

    def __init__(self, _episode: _native.Replay) -> None:
        self._native = native = _episode
        self.about: dict[str, Any] = json.loads(native.brief())
        self.number: int = self.about["episode"]
        self.game: str = self.about["env"]
        self.options: dict[str, str] = self.about["options"]
        self.level = Level(self.game, *native.level())
        self.seed = int(self.about["episode_seed"])
        self.actions = native.actions()
        self.status: Status = self.about["status"]
        self.total_reward: float = self.about["return"]
        self.score: int | None = self.about["score"]
        self.excess: int | None = self.about["excess"]
        self.player: str = self.about["player"]

    def verify(self) -> None:
        """Play the episode again, and raise `ReplayError` unless it ends as recorded."""
        self._native.verify()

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
        self, *, obs: str | None = None, size: str | tuple[int, int] | None = None
    ) -> Trajectory:
        """Verify the episode and return its steps as arrays. The arguments are as for `env`."""
        self.verify()
        env = self.env(obs=obs, size=size)
        first, info = env.observe()
        steps: list[Any] = [env.step(action) for action in self.actions]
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
        )

    def frame(self, step: int) -> NDArray[np.uint8]:
        """Return the pixels `[height, width, 3]` after so many actions, with the score line."""
        return self._native.frame(_checks.whole("step", step, 0, len(self.actions)))

    def _repr_html_(self) -> str:
        # A picture, unlike the player's script, also shows in a notebook that is not trusted.
        gif = base64.b64encode(_native.render([self._native], "gif", 1, None, None)).decode()
        return f'<img alt="{html.escape(repr(self))}" src="data:image/gif;base64,{gif}">'

    def __repr__(self) -> str:
        played = f"{self.game} {self.level.name!r} by {self.player!r}"
        return f"<Replay {self.number}: {played}, {self.status} after {len(self.actions)} steps>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Replay) and self.__getstate__() == other.__getstate__()

    def __hash__(self) -> int:
        return hash((self.number, self.seed))

    def __getstate__(self) -> tuple[bytes, int]:
        return self._native.to_bytes(), self.number

    def __setstate__(self, state: tuple[bytes, int]) -> None:
        Replay.__init__(self, _native.Replay(*state))


def render(
    replays: Replay | Iterable[Replay],
    path: Place,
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
        together: How many play side by side.
        cell_size: The side of a cell, from 16 to 128 pixels.
        fps: Steps a second, up to 50. The default is the game's own pace.
    """
    chosen = (
        [replays] if isinstance(replays, Replay) else list(islice(replays, MOST_IN_A_PICTURE + 1))
    )
    if not all(isinstance(replay, Replay) for replay in chosen):
        raise TypeError(f"replays must be episodes from bitgym.Replays, not {replays!r}")
    if len(chosen) > MOST_IN_A_PICTURE:
        raise ValueError(f"a picture shows {MOST_IN_A_PICTURE} episodes at most; take a slice")
    picture = _native.render(
        [replay._native for replay in chosen],
        Path(path).suffix.removeprefix(".").lower(),
        _checks.whole("together", together, 1, MOST_IN_A_PICTURE),
        _checks.optional_whole("cell_size", cell_size, 16, 128),
        None if fps is None else 1 / _checks.real("fps", fps, 0.1, 50),
    )
    _files.write(path, picture)


def _stacked(observations: list[Any]) -> Any:
    if isinstance(observations[0], dict):
        return {key: np.stack([each[key] for each in observations]) for key in observations[0]}
    return np.stack(observations)
