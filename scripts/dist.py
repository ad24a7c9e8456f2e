#!/usr/bin/env python3
"""Pack a binary with the manual and the shell completions into `dist`, and print the archive."""

import argparse
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
COMPLETIONS = {"bash": "bitgym.bash", "zsh": "_bitgym", "fish": "bitgym.fish"}
IS_WINDOWS = sys.platform == "win32"


def output_of(*command: str | Path) -> bytes:
    """Run a command that must succeed."""
    return subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout


def add_libtorch(libtorch: Path, root: Path) -> None:
    """Put the libraries where the binary looks for them, with their licences."""
    if not (libtorch / "licenses").is_dir():
        sys.exit("error: an archive needs the libtorch that `make` fetches; unset LIBTORCH")
    shutil.copytree(libtorch / "licenses", root / "licenses")
    if IS_WINDOWS:
        for library in libtorch.glob("lib/*.dll"):
            shutil.copy(library, root / "bin")
    else:
        shutil.copytree(libtorch / "lib", root / "lib" / "bitgym", symlinks=True)


def main() -> None:
    """Write the archive under another name first, so that a cut run leaves no half one."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--libtorch", type=Path, help="the libtorch that it links, if any")
    args = parser.parse_args()
    (dist := ROOT / "dist").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=dist) as scratch:
        root = Path(scratch, "root")
        (root / "bin").mkdir(parents=True)
        binary = shutil.copy(args.binary, root / "bin")
        if args.libtorch is not None:
            add_libtorch(args.libtorch, root)
        for name in ("README.md", "CHANGELOG.md", "CITATION.cff", "LICENSE"):
            shutil.copy(ROOT / name, root)
        shutil.copytree(ROOT / "docs", root / "docs")
        (root / "completions").mkdir()
        for shell, name in COMPLETIONS.items():
            (root / "completions" / name).write_bytes(output_of(binary, "completions", shell))

        version = output_of(binary, "--version").split()[1].decode()
        name = f"bitgym-{version}-{platform.machine()}-{platform.system()}".lower()
        root = root.rename(root.with_name(name))
        kind = "zip" if IS_WINDOWS else "gztar"
        archive = Path(shutil.make_archive(str(root), kind, scratch, name))
        print(archive.replace(dist / archive.name))


if __name__ == "__main__":
    main()
