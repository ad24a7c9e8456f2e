"""Finding the binary of the package `bitgym-train`, and the libtorch that it needs.

It runs as a process of its own, since a process can hold only one version of libtorch.
"""

import os
import subprocess
import sys
from importlib import metadata, util
from pathlib import Path

from . import _native

_LIBRARY_PATH = {"darwin": "DYLD_LIBRARY_PATH", "win32": "PATH"}.get(
    sys.platform, "LD_LIBRARY_PATH"
)


def is_installed() -> bool:
    """Return whether the package is there."""
    return util.find_spec("bitgym_train") is not None


def prepare() -> tuple[str, dict[str, str]]:
    """Return the binary and its environment variables. The first call downloads libtorch."""
    spec = util.find_spec("bitgym_train")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(
            "training needs the package bitgym-train. Install its wheel from the release, or run "
            "`pip install 'git+URL#subdirectory=python/train'` with the repository's address"
        )
    if (version := metadata.version("bitgym-train")) != _native.VERSION:
        raise ImportError(
            f"bitgym is version {_native.VERSION} and bitgym-train is {version}; install the same"
        )
    folder, variables = Path(spec.origin).parent, dict(os.environ)
    # This asks for the installed PyTorch, whose version may be any.
    variables.pop("LIBTORCH_USE_PYTORCH", None)
    command = [sys.executable, str(folder / "libtorch.py")]
    in_utf8 = variables | {"PYTHONIOENCODING": "utf-8:surrogateescape"}
    found = subprocess.run(command, env=in_utf8, stdout=subprocess.PIPE, check=False)
    if found.returncode != 0:
        raise RuntimeError("libtorch could not be set up, for the reason above")
    libraries = os.path.join(os.fsdecode(found.stdout.rstrip(b"\r\n")), "lib")
    others = variables.get(_LIBRARY_PATH)
    variables[_LIBRARY_PATH] = os.pathsep.join([libraries, others]) if others else libraries
    return str(folder / ("bitgym.exe" if sys.platform == "win32" else "bitgym")), variables
