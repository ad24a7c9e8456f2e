#!/usr/bin/env bash
# What an x86-64 Debian machine can check of the other platforms. `make test-platforms` runs it.
#
# Usage: tests/platforms.sh [arm] [windows] [check]
#
#   arm      the tests of the games and the kernels on NEON, and the smoke test, under QEMU
#   windows  the smoke test of a MinGW build, under Wine
#   check    `cargo check` for macOS and for Windows with MSVC
#
# It needs micromamba and Debian's qemu-user, gcc-aarch64-linux-gnu, libc6-dev-arm64-cross,
# gcc-mingw-w64-x86-64 and wine. conda-forge lacks the standard library of most targets for this
# Rust, so those are compiled from its source, which a stable compiler does behind RUSTC_BOOTSTRAP.
set -euo pipefail
cd "$(dirname "$0")/.."
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}/platforms RUSTC_BOOTSTRAP=1
rust=$CARGO_TARGET_DIR/rust
if [ ! -d "$rust" ]; then
  micromamba create --quiet --yes --prefix "$rust" --channel conda-forge rust=1.95 rust-src=1.95
fi
cross() { RUSTC=$rust/bin/rustc "$rust/bin/cargo" "$1" --locked -Zbuild-std --target "${@:2}"; }

arm() {
  local target=aarch64-unknown-linux-gnu
  export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
  export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
  export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=qemu-aarch64
  local packages=(--workspace --exclude bitgym-python --exclude bitgym-fuzz)
  BITGYM_ISA=neon cross test $target "${packages[@]}" --test contract
  cross build $target "${packages[@]}" --bin bitgym
  BITGYM_ISA=neon python3 tests/smoke.py --no-training qemu-aarch64 "$CARGO_TARGET_DIR/$target/debug/bitgym"
}

windows() {
  local target=x86_64-pc-windows-gnu
  AWS_LC_SYS_PREBUILT_NASM=1 cross build $target --bin bitgym
  # Rust takes its random numbers from a library that Wine has only from version 9 on.
  x86_64-w64-mingw32-gcc -shared -x c - -o "$CARGO_TARGET_DIR/$target/debug/bcryptprimitives.dll" <<'END'
char SystemFunction036(void *, unsigned long);
__declspec(dllexport) int ProcessPrng(void *out, unsigned long long size) { return SystemFunction036(out, size); }
END
  WINEPREFIX=$CARGO_TARGET_DIR/wine WINEDEBUG=-all \
    python3 tests/smoke.py --no-training wine "$CARGO_TARGET_DIR/$target/debug/bitgym.exe"
}

check() {
  # Nothing is linked, so the dependencies' C code needs no compiler, and only an empty library.
  local archiver=$CARGO_TARGET_DIR/empty-lib
  cat >"$archiver" <<'END'
#!/bin/sh
for word; do case $word in *.a | *.lib) : >"${word#-out:}" ;; esac; done
END
  chmod +x "$archiver"
  for target in aarch64-apple-darwin x86_64-apple-darwin x86_64-pc-windows-msvc; do
    # The last variable has BLAKE3 do without Microsoft's assembler.
    TARGET_CC=true TARGET_AR=$archiver CARGO_FEATURE_PURE=1 cross check $target --workspace --exclude bitgym-fuzz
  done
}

if [ $# = 0 ]; then set -- arm windows check; fi
for part; do "$part"; done
