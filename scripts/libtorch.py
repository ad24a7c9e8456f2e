#!/usr/bin/env python3
"""Print the folder of libtorch, fetching it from PyPI when it is missing.

The library is kept in the user's data folder. A `LIBTORCH` or `LIBTORCH_USE_PYTORCH` that is
already set wins, and then nothing is fetched. This file needs no other, and no checkout:

    export LIBTORCH=$(python3 libtorch.py)
"""

from __future__ import annotations

import argparse
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

VERSION = "2.11.0"
# The wheel is only unpacked, so any Python can take the one that was built for this Python.
WHEEL_PYTHON = "3.12"
# The systems and processors that PyPI has a wheel of this version for.
PLATFORMS = {("linux", "x86_64"), ("linux", "aarch64"), ("darwin", "arm64"), ("win32", "amd64")}
# Both Linux wheels are CUDA builds. Their CPU half needs only these, out of 4.5 GB in all.
CUDA_STUBS = "cuda-toolkit[cudart,cupti]==13.0.2"
CPU_LIBRARIES = {
    "libtorch_cpu.so",
    "libc10.so",
    "libgomp.so.1",
    "libcudart.so.13",
    "libcupti.so.13",
    # Only the wheel for Arm has the rest.
    "libarm_compute.so",
    "libarm_compute_graph.so",
    "libgfortran.so.5",
    "libnvpl_blas_core.so.0",
    "libnvpl_blas_lp64_gomp.so.0",
    "libnvpl_lapack_core.so.0",
    "libnvpl_lapack_lp64_gomp.so.0",
}


def is_linux() -> bool:
    """Return whether the wheel is a CUDA build, of which only the CPU half is kept."""
    return sys.platform == "linux"


def check_platform() -> None:
    """Exit with the cause if there is no wheel for this machine."""
    system, processor = sys.platform, platform.machine().lower()
    if (system, processor) in PLATFORMS:
        return
    name = (
        "an Intel Mac"
        if (system, processor) == ("darwin", "x86_64")
        else f"{system} on {processor}"
    )
    rosetta = " On Apple silicon, use an arm64 Python and not one under Rosetta."
    sys.exit(
        f"error: PyTorch {VERSION} has no build for {name}. `cargo build --release` does "
        f"everything but train, or set LIBTORCH to a libtorch {VERSION} of your own."
        + (rosetta if system == "darwin" else "")
    )


def data_folder() -> Path:
    """Return bitgym's folder for data that must outlive a cleared cache."""
    base = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
    return Path(base) / "bitgym"


def download(folder: Path, *requirements: str) -> None:
    """Have pip put wheels into `folder`."""
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--dest", str(folder)]
    command += ["--python-version", WHEEL_PYTHON, "--implementation", "cp", "--only-binary=:all:"]
    if subprocess.run([*command, *requirements], stdout=sys.stderr, check=False).returncode != 0:
        sys.exit(
            f"error: pip could not download {requirements[-1]}, for the reason above. On Linux it "
            f"needs glibc 2.28 or newer. To use a libtorch {VERSION} of your own, set LIBTORCH."
        )


def destination(member: str) -> str | None:
    """Return where a wheel's file belongs in libtorch, or None if it is not needed."""
    name = member.rpartition("/")[2]
    if name and member.startswith("torch/include/"):
        return member.removeprefix("torch/")
    if ".dist-info/" in member and name.lower().startswith(("license", "notice")):
        return f"licenses/{member.partition('-')[0]}/{name}"
    wanted = name in CPU_LIBRARIES if is_linux() else name and member.startswith("torch/lib/")
    return f"lib/{name}" if wanted else None


def unpack(wheel: Path, root: Path) -> None:
    """Copy the headers, libraries and licences of `wheel` under `root`."""
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.namelist():
            if (relative := destination(member)) is not None:
                target = root / relative
                target.parent.mkdir(parents=True, exist_ok=True)
                with archive.open(member) as source, target.open("wb") as sink:
                    shutil.copyfileobj(source, sink)


def is_installed(home: Path) -> bool:
    """Return whether `home` has a libtorch that can be loaded."""
    has_stubs = not is_linux() or (home / "lib" / "libcudart.so.13").exists()
    return has_stubs and (home / "build-version").exists()


def install(home: Path) -> None:
    """Build libtorch beside `home` and rename it, so that a cut run leaves no half copy."""
    check_platform()
    print(f"Fetching libtorch {VERSION} (about 550 MB) into {home}", file=sys.stderr)
    home.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home.parent) as scratch:
        wheels, root = Path(scratch) / "wheels", Path(scratch) / "libtorch"
        download(wheels, "--no-deps", f"torch=={VERSION}")
        if is_linux():
            download(wheels, CUDA_STUBS)
        for wheel in wheels.glob("*.whl"):
            unpack(wheel, root)
        if is_linux():
            (root / "lib" / "libtorch.so").symlink_to("libtorch_cpu.so")
        (root / "build-version").write_text(f"{VERSION}\n")
        if home.exists() and not is_installed(home):
            home.rename(Path(scratch) / "incomplete")
        try:
            root.rename(home)
        except OSError:
            # Another process may have finished the same download first.
            if not is_installed(home):
                raise


def main() -> None:
    """Install libtorch if need be, and print where it is."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--link", type=Path, help="make this link to the folder")
    link = parser.parse_args().link
    if os.environ.get("LIBTORCH") or os.environ.get("LIBTORCH_USE_PYTORCH"):
        print(os.environ.get("LIBTORCH", ""))
        return
    home = data_folder() / f"libtorch-{VERSION}"
    try:
        if not is_installed(home):
            install(home)
        if link and link.resolve() != home.resolve():
            link.unlink(missing_ok=True)
            link.symlink_to(home, target_is_directory=True)
    except OSError as error:
        sys.exit(f"error: cannot set up libtorch in {home}: {error}. XDG_DATA_HOME moves it.")
    print(home)


if __name__ == "__main__":
    main()
