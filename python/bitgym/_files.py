"""Writing files without losing what is there."""

import shutil
import uuid
from pathlib import Path

from ._checks import Place


def write(place: Place, content: bytes, *, overwrite: bool = True) -> None:
    """Write under another name and then rename, so that a full disk leaves the old file whole."""
    path = Path(place).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        draft.write_bytes(content)
        if not overwrite:
            path.touch(exist_ok=False)
        elif path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(place)) from None
    finally:
        draft.unlink(missing_ok=True)
