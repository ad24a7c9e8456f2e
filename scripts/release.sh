#!/usr/bin/env bash
# Builds what a release has for this machine into dist/: the two wheels and the archive. It then
# installs each and runs the smoke test on it. The release workflow runs this on every platform.
#
# Usage: scripts/release.sh PLATFORM_TAG, as in manylinux_2_28_x86_64 or win_amd64
set -euo pipefail
cd "$(dirname "$0")/.."
tag=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# A libtorch of its own, since the last step moves it.
export XDG_DATA_HOME=$scratch/data
binary=${CARGO_TARGET_DIR:-target}/release/bitgym scripts=bin
if [[ $tag == win* ]]; then binary+=.exe scripts=Scripts; fi

"${PYTHON:-python3}" -m venv "$scratch/build"
python=$scratch/build/$scripts/python
"$python" -m pip install --quiet 'maturin>=1.9.4,<2' wheel
rm -rf dist
PATH=$scratch/build/$scripts:$PATH maturin build --locked --release --interpreter "$python" --out dist

# PyTorch has no build for Intel Macs.
if [[ $tag == macosx*x86_64 ]]; then
  cargo build --locked --release
  archive=$("$python" scripts/dist.py "$binary")
  flags=(--no-training)
else
  libtorch=$("$python" scripts/libtorch.py --cpu)
  LIBTORCH=$libtorch cargo build --locked --release --features torch
  archive=$("$python" scripts/dist.py "$binary" --libtorch "$libtorch")
  BITGYM_BINARY=$binary "$python" -m pip wheel --quiet --no-deps --wheel-dir dist ./python/train
  "$python" -m wheel tags --remove --platform-tag "$tag" dist/bitgym_train-*.whl
  flags=()
fi

"$python" -m venv "$scratch/clean"
clean=$scratch/clean/$scripts
"$clean/python" -m pip install --quiet dist/*.whl
"$clean/python" tests/smoke.py ${flags[@]+"${flags[@]}"} --package "$clean/bitgym"
"$python" -c 'import shutil, sys; shutil.unpack_archive(*sys.argv[1:])' "$archive" "$scratch/archive"
# The binary would fall back on the libtorch that it was linked with, and hide a gap in the archive.
if [ -n "${libtorch:-}" ]; then mv "$libtorch" "$libtorch.aside"; fi
"$python" tests/smoke.py ${flags[@]+"${flags[@]}"} "$scratch"/archive/*/bin/"$(basename "$binary")"
