"""scripts/libtorch.py, with the real pip and small wheels from a folder."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "libtorch.py"
# The script as it runs on another machine. pip is told of that through PIP_PLATFORM.
ELSEWHERE = """
import argparse, platform, runpy, shutil, subprocess, sys, tempfile, zipfile
sys.platform, machine, script = sys.argv[1:]
platform.machine, sys.argv = lambda: machine, [script]
runpy.run_path(script, run_name="__main__")
"""


def write_wheel(folder, name, version, tag, members, metadata=""):
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-{tag}.whl", "w") as wheel:
        wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nTag: {tag}\n")
        wheel.writestr(
            f"{info}/METADATA",
            f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}",
        )
        for member in members:
            wheel.writestr(member, "")


def run(folder, system, machine):
    env = {k: v for k, v in os.environ.items() if not k.startswith(("LIBTORCH", "PIP_"))} | {
        "XDG_DATA_HOME": str(folder),
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(folder),
        "PIP_PLATFORM": f"manylinux_2_28_{machine}",
    }
    command = [sys.executable, "-c", ELSEWHERE, system, machine, str(SCRIPT)]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_linux_gets_the_cpu_half_and_its_stubs_from_the_wheel_of_one_python(tmp_path, machine):
    own = {"libtorch_cpu.so"} | ({"libarm_compute.so"} if machine == "aarch64" else set())
    members = [f"torch/lib/{name}" for name in own | {"libtorch.so", "libtorch_cuda.so"}]
    write_wheel(tmp_path, "torch", "2.11.0", f"cp312-cp312-manylinux_2_28_{machine}", members)
    stubs = {"libcudart.so.13", "libcupti.so.13"}
    extras = "Provides-Extra: cudart\nProvides-Extra: cupti\n"
    members = [f"nvidia/cu13/lib/{name}" for name in stubs]
    write_wheel(tmp_path, "cuda_toolkit", "13.0.2", "py3-none-any", members, extras)
    # A copy without the stubs cannot be loaded, and is replaced.
    home = tmp_path / "bitgym" / "libtorch-2.11.0"
    home.mkdir(parents=True)
    (home / "build-version").write_text("2.11.0")

    result = run(tmp_path, "linux", machine)
    assert result.stdout == f"{home}\n", result.stderr
    assert {path.name for path in (home / "lib").iterdir()} == own | stubs | {"libtorch.so"}
    assert (home / "lib" / "libtorch.so").resolve().name == "libtorch_cpu.so"


def test_an_intel_mac_is_told_that_it_has_no_build(tmp_path):
    result = run(tmp_path, "darwin", "x86_64")
    assert result.returncode == 1
    assert "no build for an Intel Mac" in result.stderr
