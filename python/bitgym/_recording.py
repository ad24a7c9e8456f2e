"""Writing replay files, and sending them to a service."""

import hashlib
import json
import os
import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, TypeVar

from . import _checks, _exit, _files, _native
from ._checks import PathArg
from ._replay import Replay

AnyEnv = TypeVar("AnyEnv")


class Recording:
    """A replay file that is being written. An episode reaches it within a second of its end.

        with bitgym.Recording("run.bgr", player="ppo") as recording:
            recording.attach(envs)
            ...

    The file is finished by `close`, or else when the process ends, a worker's too. A recording that
    only environments refer to is finished when they are closed.

    Args:
        path: The file, whose folder is made if need be.
        player: Who plays.
        player_class: What kind of player that is. A leaderboard ranks only those that say.
        run: The run that the episodes belong to.
        run_id: What tells that run from others of the same name: 1 to 64 ASCII letters, digits,
            `-` and `_`. By default it is derived from `run` and the file's folder, so workers and
            resumed runs that record to one folder share it. The attribute `run_id` has it.
        tags: Up to 32 free labels. Each has up to 256 bytes, as have `player` and `run`.
        trained_for: The steps that the player was trained for, if it learns no more.
        training_from: The steps that a player in training has had. Each episode then gets the
            step at which it ended, from which the service draws a learning curve.
        share: The share of episodes to keep, from 0 to 1. An episode's seed decides.
        overwrite: Whether to replace a file that exists. The episodes go to `NAME.partial` until
            `close` puts that in its place. After an exception both files stay.
    """

    def __init__(
        self,
        path: PathArg,
        *,
        player: str = "python",
        player_class: Literal["network", "search", "person", "language_model"] | None = None,
        run: str | None = None,
        run_id: str | None = None,
        tags: str | Iterable[str] = (),
        trained_for: int | None = None,
        training_from: int | None = None,
        share: float = 1.0,
        overwrite: bool = False,
    ) -> None:
        if trained_for is not None and training_from is not None:
            raise ValueError("give trained_for or training_from, but not both")
        if isinstance(run_id, str) and not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", run_id):
            raise ValueError("run_id must have 1 to 64 ASCII letters, digits, - and _")
        self.path, run = Path(path), _checks.optional_text("run", run)
        self.run_id = _checks.optional_text("run_id", run_id)
        if run and run_id is None:
            self.run_id = _derived_run_id(self.path.parent, run)
        labels = {
            "player": _checks.optional_text("player", player),
            "player_class": player_class,
            "run": run,
            "run_id": self.run_id,
            "tags": _checks.words(tags),
            "trained_for": _checks.optional_integer("trained_for", trained_for),
            "training_from": _checks.optional_integer("training_from", training_from),
        }
        share = _checks.real("share", share, 0, 1)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._writer = _native.Writer(self.path, overwrite, share, labels)
        self._absolute = self.path.absolute()
        _exit.register(self)

    def attach(self, env: AnyEnv) -> AnyEnv:
        """Record each episode that `env` plays from its first step to its end, and return `env`.

        It may be wrapped, and may be any batch that runs in this process, a `text.TextEnv`, or
        `text.Prompts`, which record each reply that they score. It leaves the recording that it was
        attached to before, and its copies are not recorded. An episode that `Env.reset` cuts short
        is recorded as `playing`, and one that `VectorEnv.reset` cuts short is left out.
        """
        inner: Any = getattr(env, "unwrapped", env)
        if hasattr(inner, "_record_to"):
            inner._record_to(self)
        elif hasattr(inner, "envs"):
            for each in inner.envs:
                self.attach(each)
        else:
            raise TypeError(f"{env!r} is no bitgym environment that runs in this process")
        return env

    def add(self, replay: Replay) -> None:
        """Copy an episode from another file, with the labels that it has there, at any `share`."""
        if not isinstance(replay, Replay):
            raise TypeError(f"replay must be a bitgym.Replay, not {replay!r}")
        self._writer.add(replay._native)

    def flush(self) -> None:
        """Write out every finished episode now."""
        self._writer.flush()

    def close(self) -> None:
        """Finish the file, as Python's exit also does. Attached environments go on, unrecorded."""
        self._finish(has_failed=False)

    def _finish(self, has_failed: bool) -> None:
        if not has_failed:
            self._writer.close()
        elif (partial := self._writer.abandon()) is not None:
            warnings.warn(f"{self.path} is kept; the new episodes are in {partial}", stacklevel=3)

    def _check_not_an_input(self, inputs: Iterable[Path]) -> None:
        """Refuse to replace a file that is read, now and when the recording is closed."""
        try:
            _files.check_not_an_input(self._absolute, inputs)
        except ValueError:
            self._finish(has_failed=True)
            raise

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        is_clean_exit = isinstance(error, SystemExit) and not error.code
        self._finish(has_failed=error is not None and not is_clean_exit)

    def __del__(self) -> None:
        # `AsyncVectorEnv` makes and closes one more environment than it plays, and the recording of
        # that one must leave its name to the worker's.
        if hasattr(self, "_writer"):
            self._finish(has_failed=not self._writer.is_used())

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(
            "a recording belongs to the process that opened it; open one in each worker"
        )


def _derived_run_id(folder: Path, run: str) -> str:
    """Hash the folder, since recordings get shared and a path may name a person."""
    place = os.fsencode(os.path.realpath(folder)) + b"\0" + run.encode(errors="replace")
    return hashlib.blake2b(place, digest_size=8).hexdigest()


def push(
    path: PathArg, url: str = "http://127.0.0.1:7474", *, token: str | None = None
) -> dict[str, Any]:
    """Send a finished replay file to a `bitgym serve`, which verifies it.

    It retries for a while if the service is away or busy, and warns of a test that is not ranked.

    Args:
        path: The file.
        url: The service's address.
        token: Its token. The default is that of the variable `BITGYM_TOKEN`.

    Returns:
        The counts of `episodes` and `steps`, of the episodes that were new and so `stored`, and of
        the leaderboard entries that they make, as `ranked`. `unranked` lists the `player`, `run`
        and `reason` of each test that makes no entry.

    Raises:
        ConnectionError: The service gives no answer, is busy or cannot store them, or a proxy
            answers in its place. Pushing again stores nothing twice.
        PermissionError: It does not accept the token.
        ReplayError: It refuses the episodes, or the file is cut or damaged after those it took.
    """
    token = (token or os.environ.get("BITGYM_TOKEN", "")).strip() or None
    counts, unranked = json.loads(_native.push(path, url, token))
    for test in unranked:
        run = f" in run {test['run']}" if test["run"] else ""
        message = f"the test of {test['player']}{run} is not ranked: {test['reason']}"
        warnings.warn(message, stacklevel=2)
    return {**counts, "unranked": unranked}
