#!/usr/bin/env python3
"""Print the folder of libtorch, fetching it from PyPI when it is missing.

The library is kept in the user's data folder. On Linux it comes with CUDA if the machine has a GPU
that can use it. A `LIBTORCH` or `LIBTORCH_USE_PYTORCH` that is already set wins, and then nothing
is fetched. This file needs no other, and no checkout:

    export LIBTORCH=$(python3 libtorch.py)
"""

from __future__ import annotations

import argparse
import os
import platform
import re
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
# The wheels are built with CUDA 13, which has no support for older drivers or GPUs than these.
OLDEST_DRIVER = 580
OLDEST_COMPUTE_CAPABILITY = 7.5
# The shared libraries of PyTorch's and NVIDIA's wheels. Many are loaded by name at run time.
SHARED_LIBRARY = re.compile(r"(torch|nvidia/\w+)/lib/[^/]+\.so(\.\d+)*")


def is_linux() -> bool:
    """Return whether the wheel is a CUDA build, whose CPU half can be kept alone."""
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


def query_gpus(field: str) -> list[float]:
    """Return a number for each NVIDIA GPU, or none if `nvidia-smi` is missing or fails."""
    command = ["nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader"]
    try:
        answer = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60)
    except (OSError, subprocess.SubprocessError):
        return []
    return [float(number) for number in re.findall(r"^\d+\.\d+", answer.stdout, re.MULTILINE)]


def can_use_cuda() -> bool:
    """Return whether a GPU can run the wheel's CUDA, and say why if one is there but cannot."""
    if not is_linux() or not (drivers := query_gpus("driver_version")):
        return False
    if drivers[0] < OLDEST_DRIVER:
        cause = f"NVIDIA driver {OLDEST_DRIVER} or newer, and this one is {int(drivers[0])}"
    elif max(query_gpus("compute_cap"), default=0) < OLDEST_COMPUTE_CAPABILITY:
        cause = f"a GPU of compute capability {OLDEST_COMPUTE_CAPABILITY} or more"
    else:
        return True
    print(f"Using libtorch for the CPU, because its CUDA needs {cause}.", file=sys.stderr)
    return False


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


def nvidia_requirements(wheel: Path) -> list[str]:
    """Return the packages of NVIDIA's libraries that PyTorch's wheel asks for."""
    with zipfile.ZipFile(wheel) as archive:
        metadata = archive.read(f"torch-{VERSION}.dist-info/METADATA").decode()
    return re.findall(r"^Requires-Dist: ((?:cuda-toolkit|nvidia-)[^;\n]+)", metadata, re.MULTILINE)


def destination(member: str, cuda: bool) -> str | None:
    """Return where a wheel's file belongs in libtorch, or None if it is not needed."""
    name = member.rpartition("/")[2]
    if name and member.startswith("torch/include/"):
        return member.removeprefix("torch/")
    if ".dist-info/" in member and name.lower().startswith(("license", "notice")):
        return f"licenses/{member.partition('-')[0]}/{name}"
    if cuda:
        # In one folder they all find each other, since each looks in its own.
        return f"lib/{name}" if SHARED_LIBRARY.fullmatch(member) else None
    wanted = name in CPU_LIBRARIES if is_linux() else name and member.startswith("torch/lib/")
    return f"lib/{name}" if wanted else None


def unpack(wheel: Path, root: Path, cuda: bool) -> None:
    """Copy the headers, libraries and licences of `wheel` under `root`."""
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.namelist():
            if (relative := destination(member, cuda)) is not None:
                target = root / relative
                target.parent.mkdir(parents=True, exist_ok=True)
                with archive.open(member) as source, target.open("wb") as sink:
                    shutil.copyfileobj(source, sink)


def is_installed(home: Path) -> bool:
    """Return whether `home` has a libtorch that can be loaded."""
    has_stubs = not is_linux() or (home / "lib" / "libcudart.so.13").exists()
    return has_stubs and (home / "build-version").exists()


def install(home: Path, cuda: bool) -> None:
    """Build libtorch beside `home` and rename it, so that a cut run leaves no half copy."""
    check_platform()
    size = "with CUDA (about 3.8 GB)" if cuda else "(about 550 MB)"
    print(f"Fetching libtorch {VERSION} {size} into {home}", file=sys.stderr)
    home.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home.parent) as scratch:
        wheels, root = Path(scratch) / "wheels", Path(scratch) / "libtorch"
        download(wheels, "--no-deps", f"torch=={VERSION}")
        if cuda:
            download(wheels, *nvidia_requirements(next(wheels.glob("torch-*.whl"))))
        elif is_linux():
            download(wheels, CUDA_STUBS)
        for wheel in wheels.glob("*.whl"):
            unpack(wheel, root, cuda)
        if is_linux():
            # The real file would make the binary need all of CUDA, and load it at every start.
            (root / "lib" / "libtorch.so").unlink(missing_ok=True)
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
    parser.add_argument("--cpu", action="store_true", help="leave out CUDA even if there is a GPU")
    args = parser.parse_args()
    link = args.link
    if os.environ.get("LIBTORCH") or os.environ.get("LIBTORCH_USE_PYTORCH"):
        print(os.environ.get("LIBTORCH", ""))
        return
    cuda = not args.cpu and can_use_cuda()
    home = data_folder() / f"libtorch-{VERSION}{'-cuda' if cuda else ''}"
    try:
        if not is_installed(home):
            install(home, cuda)
        if link and link.resolve() != home.resolve():
            link.unlink(missing_ok=True)
            link.symlink_to(home, target_is_directory=True)
    except OSError as error:
        sys.exit(f"error: cannot set up libtorch in {home}: {error}. XDG_DATA_HOME moves it.")
    print(home)


if __name__ == "__main__":
    main()
