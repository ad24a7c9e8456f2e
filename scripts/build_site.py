#!/usr/bin/env python3
"""Build the static site: the pages of `play --web`, with the games as WebAssembly."""

import argparse
import hashlib
import json
import os
import re
import shutil
import struct
import subprocess
import sys
import zlib
from pathlib import Path

ROOT = Path(__file__).parents[1]
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
TRIPLE = "wasm32-unknown-unknown"
PAGES, VIEWER = ROOT / "play/web/play", ROOT / "replay/web"
FROM_VIEWER = ["dom.js", "paint.js", "playback.js", "player.js", "viewer/storage.js"]
FROM_VIEWER += ["icon.svg", "player.css", "viewer.css"]
# These are a quarter of what the scripts take to download.
DOC_COMMENT = re.compile(rb"/\*\*.*?\*/", re.DOTALL)
# conda-forge has this target's standard library from Rust 1.96 on.
CONDA_PACKAGES = ["rust=1.96", f"rust-std-{TRIPLE}=1.96"]


def toolchain() -> dict[str, str]:
    """Return an environment whose Rust has the target, by rustup or else from conda-forge."""
    own = TARGET / "site-rust" / "bin"
    if not own.is_dir():
        add = ["rustup", "target", "add", TRIPLE]
        if shutil.which("rustup") and subprocess.run(add, check=False).returncode == 0:
            return dict(os.environ)
        if not shutil.which("micromamba"):
            sys.exit(f"error: Rust's target {TRIPLE} is missing; install rustup or micromamba")
        create = ["micromamba", "create", "--quiet", "--yes", "--channel", "conda-forge"]
        subprocess.run([*create, "--prefix", own.parent, *CONDA_PACKAGES], check=True)
    return {**os.environ, "PATH": f"{own}{os.pathsep}{os.environ['PATH']}"}


def compile_module(features: str) -> bytes:
    """Return the WebAssembly module, with no path of this machine in it."""
    cargo_home = os.environ.get("CARGO_HOME", Path.home() / ".cargo")
    # A folder of its own lets it compile beside another build.
    build = TARGET / "site-build"
    command = ["cargo", "build", "--locked", "--package", "bitgym-wasm", "--profile", "site"]
    variables = {"CARGO_ENCODED_RUSTFLAGS": f"--remap-path-prefix={cargo_home}=cargo"}
    command += ["--target", TRIPLE, "--target-dir", str(build), "--features", features]
    if subprocess.run(command, cwd=ROOT, env=toolchain() | variables, check=False).returncode:
        sys.exit(1)
    return (build / TRIPLE / "site" / "bitgym_wasm.wasm").read_bytes()


def icon(side: int) -> bytes:
    """Return the shapes of `icon.svg` as a PNG, with the margin that a launcher may cut off."""

    def color(column: int, row: int) -> int:
        x, y = (40 * (at + 0.5) / side - 4 for at in (column, row))
        is_square = any(0 <= x - at < 9 and 0 <= y - at < 9 for at in (6, 17))
        return 1 if is_square else 2 * ((x - 21.5) ** 2 + (y - 10.5) ** 2 < 4.5**2)

    def chunk(content: bytes) -> bytes:
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    rows = b"".join(bytes([0, *(color(x, y) for x in range(side))]) for y in range(side))
    header = b"IHDR" + struct.pack(">2I5B", side, side, 8, 3, 0, 0, 0)
    palette = b"PLTE" + bytes.fromhex("171c26 6cc4ff ffa24d")
    chunks = [header, palette, b"IDAT" + zlib.compress(rows), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


def digest(*contents: bytes) -> str:
    """Return a short hash, for a name that changes whenever the content does."""
    return hashlib.sha256(b"".join(contents)).hexdigest()[:12]


def site_files(module: bytes, full_module: bytes) -> dict[str, bytes]:
    """Return the content of each file of the site, by its path."""
    levels, networks = ROOT / "levels", ROOT / "agents/pretrained"
    sources = {
        it.relative_to(levels).as_posix(): it.read_bytes() for it in sorted(levels.rglob("*.pool"))
    }
    sources |= {
        f"networks/{it.name}": it.read_bytes() for it in sorted(networks.glob("*.safetensors"))
    }
    sources |= {"full.wasm": full_module}
    names = {path: f"data/{digest(it)}-{Path(path).name}" for path, it in sources.items()}
    data = {names[path]: it for path, it in sources.items()}

    pages = sorted(it for it in PAGES.rglob("*.*") if it.name != "server.js")
    app = {it.relative_to(PAGES.parent).as_posix(): it.read_bytes() for it in pages}
    app |= {name: (VIEWER / name).read_bytes() for name in FROM_VIEWER}
    app = {name: DOC_COMMENT.sub(b"", content) for name, content in app.items()}
    app |= {"bitgym.wasm": module, "data.json": json.dumps(names).encode()}
    folder = f"app-{digest(*app.values())}"
    index, manifest, worker = (
        app.pop(f"play/site/{name}")
        for name in ("index.html", "manifest.json", "service-worker.js")
    )
    shell = {f"{folder}/{name}": content for name, content in app.items()}
    scripts = [it for it in shell if it.endswith(".js") and not it.endswith("worker.js")]
    preloads = "\n  ".join(f'<link rel="modulepreload" href="{it}" />' for it in scripts)
    index = index.replace(b"{{app}}", folder.encode()).replace(b"{{preloads}}", preloads.encode())
    shell |= {"manifest.json": manifest, **{f"icon-{it}.png": icon(it) for it in (192, 512)}}
    listed = json.dumps({"version": folder, "shell": ["./", *shell], "data": list(data)})
    worker = worker.replace(b'"{{files}}"', json.dumps(listed).encode())
    return {"index.html": index, "service-worker.js": worker, **shell, **data}


def main() -> None:
    """Write the site into `target/site`, in place of any that is there."""
    argparse.ArgumentParser(description=__doc__).parse_args()
    files, site = site_files(compile_module(""), compile_module("full")), TARGET / "site"
    shutil.rmtree(site, ignore_errors=True)
    for name, content in files.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_bytes(content)
    print(f"The site is in {site}. To try it: python3 -m http.server --directory {site}")


if __name__ == "__main__":
    main()
