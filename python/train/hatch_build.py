"""Puts a `bitgym` binary that links libtorch into the wheel."""

import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ROOT = Path(__file__).parents[2]


class BinaryHook(BuildHookInterface[Any]):
    """Compiles the binary, unless the variable BITGYM_BINARY has its path in the checkout."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        binary = ROOT / (os.environ.get("BITGYM_BINARY") or compile_binary())
        build_data["force_include"][str(binary)] = f"bitgym_train/bitgym{binary.suffix}"
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")


def compile_binary() -> str:
    """Return the path of a new release build."""
    libtorch = output_of(sys.executable, "scripts/libtorch.py", "--cpu").strip()
    os.environ.setdefault("LIBTORCH", libtorch)
    flags = "--locked --release --features=torch --message-format=json-render-diagnostics"
    messages = map(json.loads, output_of("cargo", "build", *flags.split()).splitlines())
    return next(str(path) for message in messages if (path := message.get("executable")))


def output_of(*command: str) -> str:
    """Run a command in the checkout."""
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout
