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
sys.platform, machine, *sys.argv = sys.argv[1:]
platform.machine = lambda: machine
runpy.run_path(sys.argv[0], run_name="__main__")
"""
NVIDIA_SMI = """#!/bin/sh
case $1 in
  --query-gpu=driver_version) echo '{driver}' ;;
  --query-gpu=compute_cap) printf '%s\\n' {capabilities} ;;
esac
exit {status}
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


def write_program(folder, name, text):
    (folder / name).write_text(text)
    (folder / name).chmod(0o755)


def fake_gpu(folder, driver="580.65.06", capabilities="9.0", status=0):
    text = NVIDIA_SMI.format(driver=driver, capabilities=capabilities, status=status)
    write_program(folder, "nvidia-smi", text)


def fake_installs(folder):
    homes = [folder / "bitgym" / name for name in ("libtorch-2.11.0", "libtorch-2.11.0-cuda")]
    for home in homes:
        (home / "lib").mkdir(parents=True)
        (home / "lib" / "libcudart.so.13").touch()
        (home / "build-version").touch()
    return homes


def environment(folder):
    return {k: v for k, v in os.environ.items() if not k.startswith(("LIBTORCH", "PIP_"))} | {
        "XDG_DATA_HOME": str(folder),
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(folder),
    }


def run(folder, system, machine, *flags):
    # This path hides the real `nvidia-smi`.
    env = environment(folder) | {"PATH": str(folder), "PIP_PLATFORM": f"manylinux_2_28_{machine}"}
    command = [sys.executable, "-c", ELSEWHERE, system, machine, str(SCRIPT), *flags]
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


def test_a_gpu_gets_every_shared_library_that_the_wheel_asks_for_in_one_folder(tmp_path):
    own = {"libtorch.so", "libtorch_cpu.so", "libtorch_cuda.so"}
    members = [f"torch/lib/{name}" for name in own | {"libshm/err.h"}]
    needs = ["cuda-toolkit[cudart]==13.0.2", "nvidia-cudnn-cu13==9.19", "triton", "cuda-bindings"]
    metadata = "".join(f'Requires-Dist: {need}; platform_system == "Linux"\n' for need in needs)
    write_wheel(tmp_path, "torch", "2.11.0", "cp312-cp312-manylinux_2_28_x86_64", members, metadata)
    extra = 'Provides-Extra: cudart\nRequires-Dist: nvidia-cuda-runtime; extra == "cudart"\n'
    write_wheel(tmp_path, "cuda_toolkit", "13.0.2", "py3-none-any", [], extra)
    runtime = {"libcudart.so.13", "libnvrtc-builtins.so.13.0"}
    members = [f"nvidia/cu13/lib/{name}" for name in runtime | {"libcudart_static.a"}]
    write_wheel(tmp_path, "nvidia_cuda_runtime", "13.0", "py3-none-any", members)
    members = ["nvidia/cudnn/lib/libcudnn.so.9"]
    write_wheel(tmp_path, "nvidia_cudnn_cu13", "9.19", "py3-none-any", members)
    fake_gpu(tmp_path)

    result = run(tmp_path, "linux", "x86_64")
    home = tmp_path / "bitgym" / "libtorch-2.11.0-cuda"
    assert result.stdout == f"{home}\n", result.stderr
    assert {path.name for path in (home / "lib").iterdir()} == own | runtime | {"libcudnn.so.9"}
    assert (home / "lib" / "libtorch.so").resolve().name == "libtorch_cpu.so"


@pytest.mark.parametrize(
    ("gpu", "flags", "cuda", "message"),
    [
        ({"capabilities": "6.1 7.5"}, [], True, ""),
        ({}, ["--cpu"], False, ""),
        ({"driver": "575.57.08"}, [], False, "driver 580 or newer, and this one is 575"),
        ({"capabilities": "7.0"}, [], False, "compute capability 7.5"),
        ({"driver": "No devices were found", "status": 6}, [], False, ""),
    ],
)
def test_cuda_is_chosen_only_for_a_gpu_that_can_run_it(tmp_path, gpu, flags, cuda, message):
    homes = fake_installs(tmp_path)
    fake_gpu(tmp_path, **gpu)
    result = run(tmp_path, "linux", "x86_64", *flags)
    assert result.stdout == f"{homes[cuda]}\n"
    assert message in result.stderr if message else not result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has two copies")
def test_make_builds_the_bindings_again_only_when_the_choice_changes(tmp_path):
    homes = fake_installs(tmp_path)
    (tmp_path / "scripts").symlink_to(SCRIPT.parent)
    write_program(tmp_path, "cargo", '#!/bin/sh\necho "$@"')
    env = environment(tmp_path) | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    command = ["make", "-f", SCRIPT.parents[1] / "Makefile", "--assume-old=tools", "libtorch"]
    for cuda, cleans in [(False, 0), (True, 2), (True, 0), (False, 2)]:
        fake_gpu(tmp_path, status=0 if cuda else 9)
        printed = subprocess.check_output(command, cwd=tmp_path, env=env, text=True)
        assert (tmp_path / ".libtorch").readlink() == homes[cuda]
        assert printed.count("clean --locked -p torch-sys") == cleans
