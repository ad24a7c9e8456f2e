#!/usr/bin/env bash
# Runs the commands of docs/install.md and the `pip install` commands of the manual for real, on the
# last commit, and installs into a scratch folder. `make test-install` runs it.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# The `sh` blocks of some pages, with this checkout for the repository.
commands() { sed -n '/^```sh$/,/^```$/{/^```/d;p}' "$@" | sed -E "s|\bURL\b|file://$root|"; }

# Training is cut short, and nothing else is changed.
make() { command make --directory "$root" "$@" MINUTES=0.1 OUT="$scratch/run"; }
bitgym() { if [ "$1" = train ]; then command bitgym "$@" --minutes 0.1; else command bitgym "$@"; fi; }

cp "$root"/scripts/libtorch.py "$root"/dist/*.tar.gz .
python3 -m venv venv
export CARGO_INSTALL_ROOT=$scratch PATH=$scratch/bin:$scratch/venv/bin:$PATH
# Dependencies that the checkout has compiled are not compiled again.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}

set -x
eval "$(commands "$root/docs/install.md" | grep -v '^pip ')"
# The archive's binary is now the first on the path, and `cargo install` has left another.
for binary in "$(type -P bitgym)" bin/bitgym; do
  [[ $(realpath "$binary") == "$(realpath "$scratch")"/* ]]
  "$binary" train lava --steps 1000 --out check --overwrite
done
(cd "$root" && eval "$(commands docs/install.md docs/python.md | grep '^pip ')")
python "$root/tests/smoke.py" --package "$scratch/venv/bin/bitgym"
