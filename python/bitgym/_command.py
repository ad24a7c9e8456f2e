"""Running a `bitgym` command as a process of its own, and reading what it says."""

import contextlib
import json
import os
import re
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from queue import Empty, Queue
from typing import IO, Any

from ._task import Task

_FLAG = re.compile(r"(?<![\w/-])--([a-z][a-z-]+)")
_KEYWORDS = {"set": "settings", "from": "source"}


class Command:
    """A running command. Iterating over it gives its messages, and raises its error at the end.

    Args:
        words: The program and its arguments, with `--piped` among them.
        variables: Its environment.
    """

    def __init__(self, words: list[str], variables: Mapping[str, str] | None = None) -> None:
        self._process = subprocess.Popen(
            words,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=variables,
            # Ctrl-C must reach only Python, which passes it on. A notebook sends it to the group.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self.is_stopping = False
        # A slow callback must not stall the command, whose budget may be a time.
        self._lines: Queue[bytes | None] = Queue()
        threading.Thread(target=self._read, args=[self._process.stdout], daemon=True).start()

    def _read(self, output: IO[bytes]) -> None:
        with output:
            for line in output:
                self._lines.put(line)
        self._lines.put(None)

    def send(self, message: Any) -> None:
        """Write a line of JSON to the command. If that has ended, its output says why."""
        assert self._process.stdin is not None
        with contextlib.suppress(OSError):
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """A line that is not JSON is given as a `note`."""
        error: list[str] = []
        note = ""
        while (line := self._next_line()) is not None:
            if line.startswith("{"):
                yield json.loads(line)
            elif error or line.startswith("error: "):
                error.append(line.removeprefix("error: "))
            else:
                yield {"note": (note := line)}
        code = self._process.wait()
        if error:
            raise ValueError(in_python_terms("\n".join(error).partition("\n\nUsage:")[0]))
        if code != 0 and not self.is_stopping:
            raise RuntimeError(f"bitgym has ended with the code {code}. Its last words: {note}")

    def _next_line(self) -> str | None:
        while True:
            # On Windows, a wait without a timeout cannot be interrupted.
            with contextlib.suppress(Empty):
                line = self._lines.get(timeout=0.2)
                break
        if line is None:
            self._lines.put(None)
            return None
        return line.decode(errors="replace").rstrip("\r\n")

    def stop(self) -> None:
        """Ask a training run to save and end."""
        self.is_stopping = True
        self.send("stop")

    def __enter__(self) -> "Command":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        assert self._process.stdin is not None
        with contextlib.suppress(OSError):
            self._process.stdin.close()


def own_program() -> list[str]:
    """Return the words that start the command of this package."""
    # With `-m`, a folder named `bitgym` in the current one would be taken for the package.
    start = "import sys; del sys.path[0]; from bitgym.__main__ import main; sys.exit(main())"
    return [sys.executable, "-c", start]


def flags(**values: Any) -> list[str]:
    """Return a flag for each value that is not None or False, and for each item of a list."""
    words = []
    for name, value in values.items():
        flag = "--" + name.replace("_", "-")
        for item in value if isinstance(value, list) else [value]:
            if item is True:
                words.append(flag)
            elif item is not None and item is not False:
                text = os.fspath(item) if isinstance(item, os.PathLike) else item
                words.append(f"{flag}={text}")
    return words


def task_flags(task: Task) -> list[str]:
    """Return the flags for a task's options and data set."""
    if task.difficulties:
        raise ValueError("this takes one difficulty, not a list; a run may have a `curriculum`")
    options = [f"{name}={value}" for name, value in task._given]
    return flags(option=options, dataset=task._rebuild.keywords["dataset"])


def in_python_terms(message: str) -> str:
    """Replace each flag in a message with its keyword."""

    def keyword(flag: re.Match[str]) -> str:
        return _KEYWORDS.get(flag[1], flag[1].replace("-", "_"))

    message = re.sub(r"(bitgym train )?--resume [^)\n]+", "`bitgym.Run(out).resume()`", message)
    return _FLAG.sub(lambda flag: f"`{keyword(flag)}`", message)
