"""Writing files without losing what is there."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path

from ._checks import PathArg


def check_not_an_input(output: PathArg, inputs: Iterable[Path]) -> None:
    """Refuse an `output` that is, under any name, one of the files that the same call reads."""
    for path in inputs:
        if os.path.exists(output) and path.exists() and path.samefile(output):
            raise ValueError(f"cannot write {output}, since this call reads that file")


def write(place: PathArg, content: bytes | Iterable[bytes], *, overwrite: bool = True) -> None:
    """Write under another name and then rename, so that a full disk leaves the old file whole."""
    path = Path(place).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with temporary.open("wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            if not overwrite:
                file.flush()
                path.touch(exist_ok=False)
            elif path.exists():
                # Renaming would replace a read-only file too.
                if not os.access(path, os.W_OK):
                    raise OSError(errno.EACCES, os.strerror(errno.EACCES))
                shutil.copymode(path, temporary)
                # A power cut must not trade the old file for an empty one.
                file.flush()
                os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(place)) from None
    finally:
        temporary.unlink(missing_ok=True)
