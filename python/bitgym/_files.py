"""Writing files without losing what is there."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path

from ._checks import Place


def check_apart(output: Place, inputs: Iterable[Path]) -> None:
    """Refuse an `output` that is, under any name, one of the files that the same call reads."""
    for path in inputs:
        if os.path.exists(output) and path.exists() and path.samefile(output):
            raise ValueError(f"cannot write {output}, since this call reads that file")


def write(place: Place, content: bytes, *, overwrite: bool = True) -> None:
    """Write under another name and then rename, so that a full disk leaves the old file whole."""
    path = Path(place).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with draft.open("wb") as file:
            file.write(content)
            if not overwrite:
                file.flush()
                path.touch(exist_ok=False)
            elif path.exists():
                # Renaming would replace a read-only file too.
                if not os.access(path, os.W_OK):
                    raise OSError(errno.EACCES, os.strerror(errno.EACCES))
                shutil.copymode(path, draft)
                # A power cut must not trade the old file for an empty one.
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(place)) from None
    finally:
        draft.unlink(missing_ok=True)
