"""Finishing files when the process ends, in a worker of `multiprocessing` too."""

import atexit
import multiprocessing
import multiprocessing.util
import os
import signal
import sys
import threading
from contextlib import ExitStack
from typing import Protocol
from weakref import WeakKeyDictionary


class OpenFile(Protocol):
    """A file to finish at exit. `has_failed` says whether an exception ends the process."""

    def _finish(self, has_failed: bool) -> None: ...


# Each file with the id of the process that registered it, since a fork inherits this dict.
_pending: WeakKeyDictionary[OpenFile, int] = WeakKeyDictionary()
_finalizer: multiprocessing.util.Finalize | None = None


def register(file: OpenFile) -> None:
    """Finish `file` when this process ends, if it is still in use then."""
    global _finalizer
    _pending[file] = os.getpid()
    if multiprocessing.parent_process() is None:
        return
    # A forked worker leaves by `os._exit`, which skips `atexit`.
    if _finalizer is None or not _finalizer.still_active():
        _finalizer = multiprocessing.util.Finalize(None, _finish_all, exitpriority=0)
    # SIGTERM is how a worker ends whose vector environment was never closed.
    is_main_thread = threading.current_thread() is threading.main_thread()
    if is_main_thread and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        signal.signal(signal.SIGTERM, _finish_and_terminate)


def _finish_all() -> None:
    has_failed = hasattr(sys, "last_value") and not hasattr(sys, "ps1")
    # A worker runs its finalizers while the exception is still on its way up.
    has_failed |= isinstance(sys.exc_info()[1], Exception)
    # The stack goes on to the other files if one of them fails.
    with ExitStack() as stack:
        for file, process in _pending.items():
            if process == os.getpid():
                stack.callback(file._finish, has_failed)


def _finish_and_terminate(number: int, _: object) -> None:
    try:
        _finish_all()
    finally:
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)


atexit.register(_finish_all)
