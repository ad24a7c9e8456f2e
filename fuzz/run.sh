#!/usr/bin/env bash
# Fuzzes each named target, or all, for so many minutes: fuzz/run.sh MINUTES [TARGET...]
set -euo pipefail
cd "$(dirname "$0")/.."
minutes=${1:?give the minutes for each target}
shift

# These are cargo-fuzz's flags, less its sanitizer. Naming the machine keeps them from build scripts.
host=$(rustc --print host-tuple)
coverage=(level=4 inline-8bit-counters pc-table trace-compares)
RUSTFLAGS="-Cpasses=sancov-module ${coverage[*]/#/-Cllvm-args=-sanitizer-coverage-}" \
  cargo build --locked --profile fuzz --target "$host" -p bitgym-fuzz \
  --features libfuzzer,libfuzzer-sys/link_libfuzzer
fuzzer=${CARGO_TARGET_DIR:-target}/$host/fuzz/bitgym-fuzz

for target in ${@:-$("$fuzzer")}; do
  mkdir -p "fuzz/corpus/$target" "fuzz/findings/$target"
  BITGYM_FUZZ=$target "$fuzzer" "fuzz/corpus/$target" -artifact_prefix="fuzz/findings/$target/" \
    -max_total_time=$((minutes * 60)) -max_len=8192 -timeout=20 -rss_limit_mb=2048 -verbosity=0 \
    -print_final_stats=1 -print_funcs=0
done
