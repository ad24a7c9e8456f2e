#!/usr/bin/env bash
# Packs bin/bitgym with libtorch, the manual and completions into dist/. `make dist` runs it.
set -euo pipefail
cd "$(dirname "$0")/.."

# The binary links only the CPU libraries, which are the same files in the libtorch with CUDA.
libtorch=$(python3 scripts/libtorch.py --cpu)
if [ ! -d "$libtorch/licenses" ]; then
  echo 'error: an archive needs the libtorch that `make` fetches; unset LIBTORCH and LIBTORCH_USE_PYTORCH' >&2
  exit 2
fi
version=$(bin/bitgym --version)
name=bitgym-${version#* }-$(uname -m)-$(uname -s | tr '[:upper:]' '[:lower:]')
mkdir -p dist
scratch=$(mktemp -d dist/.draft-XXXXXX)
trap 'rm -rf "$scratch"' EXIT
root=$scratch/$name

mkdir -p "$root"/{bin,lib,completions}
cp bin/bitgym "$root/bin"
cp -R "$libtorch/lib" "$root/lib/bitgym"
cp -R README.md CHANGELOG.md LICENSE docs "$libtorch/licenses" "$root"
bin/bitgym completions bash >"$root/completions/bitgym.bash"
bin/bitgym completions zsh >"$root/completions/_bitgym"
bin/bitgym completions fish >"$root/completions/bitgym.fish"
tar -czf "$root.tar.gz" -C "$scratch" "$name"
mv "$root.tar.gz" dist
echo "dist/$name.tar.gz"
