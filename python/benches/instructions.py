"""Guard the hot paths of the installed wheel by the instructions that they execute.

Unlike times, these counts are the same on a busy machine. Valgrind hides AVX-512, so they are those
of the AVX2 code on any x86-64 machine that has it. `--pin` accepts the present counts.
"""

import argparse
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import bitgym

PINNED = Path(__file__).with_suffix(".json")
# A new compiler or C library moves a count by a few percent, and a loop that is no longer
# vectorised by far more.
TOLERANCE = 0.12

ENVS, STEPS, LEVELS = 1024, 50, 16
SETUPS: list[tuple[str, dict[str, Any]]] = [
    ("Lava", {"difficulty": "easy"}),
    ("Lava", {"difficulty": "hard"}),
    ("Blast", {"dealer": "blind"}),
    ("Blast", {"dealer": "original"}),
    ("Castle", {"difficulty": "medium"}),
    ("Spark", {"difficulty": "medium"}),
    ("Sokoban", {"difficulty": "medium"}),
]

Case = tuple[str, int, Callable[[], object]]
"""A name, the number of things that the work does, and the work."""


def stepping(game: str, options: dict[str, Any]) -> Callable[[], object]:
    """Return random steps of a batch that is spread over its episodes."""
    envs = bitgym.VectorEnv(game, ENVS, autoreset_mode="same_step", **options)
    envs.task.warm()
    envs.reset(seed=0)
    envs._batch.step_at_random(STEPS, 0)
    return partial(envs._batch.step_at_random, STEPS, 1)


def solving(game: str, options: dict[str, Any]) -> Callable[[], object]:
    """Return a search from the start of some episodes."""
    envs = bitgym.VectorEnv(game, LEVELS, **options)
    envs.reset(seed=0)
    singles = [envs.env(slot) for slot in range(LEVELS)]
    return lambda: [env.solve(threads=1) for env in singles]


def cases() -> Iterator[Case]:
    """Set up each piece of work in turn."""
    for game, options in SETUPS:
        name = " ".join([game, *options.values()])
        has_levels = "difficulty" in options
        pool = {**options, "num_levels": 64} if has_levels else options
        for obs in ["planes", "packed"]:
            yield f"step {name} {obs}", ENVS * STEPS, stepping(game, {**pool, "obs": obs})
        if name not in ("Lava easy", "Blast original"):
            yield f"solve {name}", LEVELS, solving(game, pool)
        if has_levels and name != "Lava hard":
            generate = partial(bitgym.generate, game, LEVELS, threads=1, **options)
            yield f"generate {name}", 1, generate


def work() -> None:
    """Do each case between two calls of `getppid`, at which Valgrind writes its count."""
    for name, things, case in cases():
        os.getppid()
        case()
        os.getppid()
        print(json.dumps([name, things]))


def count() -> dict[str, int]:
    """Return the instructions for each step, search or call of the generator."""
    # Valgrind would count a `rep stosb` once for each byte.
    tunables = ":".join(f"glibc.cpu.x86_rep_{op}_threshold=0x7fffffff" for op in ("stosb", "movsb"))
    env = {**os.environ, "GLIBC_TUNABLES": tunables, "BITGYM_ISA": "avx2", "OMP_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        valgrind = ["valgrind", "--quiet", "--tool=callgrind", "--dump-before=getppid"]
        command = [*valgrind, f"--callgrind-out-file={folder}/out", sys.executable, __file__]
        done = subprocess.run([*command, "--work"], env=env, stdout=subprocess.PIPE, check=True)
        counts = {}
        for number, line in enumerate(done.stdout.splitlines(), 1):
            name, things = json.loads(line)
            dump = Path(folder, f"out.{2 * number}").read_text()
            counts[name] = round(int(re.findall(r"^totals: (\d+)", dump, re.M)[0]) / things)
        return counts


def main() -> int:
    """Print the counts beside the pinned ones, and return 1 if any has risen too far."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pin", action="store_true")
    parser.add_argument("--work", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.work:
        work()
        return 0
    if platform.machine() != "x86_64" or not shutil.which("valgrind"):
        print("skipped: the instruction counts, which need Valgrind on x86-64")
        return int("CI" in os.environ)
    counts = count()
    if args.pin:
        PINNED.write_text(json.dumps(counts, indent=2) + "\n")
    pinned, risen = json.loads(PINNED.read_text()), []
    for name in pinned | counts:
        now, before = counts.get(name, 0), pinned.get(name, 0)
        print(f"{name:<28} {now:>12,} (pinned: {before:,})")
        if now > (1 + TOLERANCE) * before:
            risen.append(name)
        elif now < (1 - TOLERANCE) * before:
            print("  a gain: run this with --pin to keep it")
    if risen:
        print(f"error: rose by over {TOLERANCE:.0%}: {', '.join(risen)}", file=sys.stderr)
        print("if that is meant, run this with --pin", file=sys.stderr)
    return int(bool(risen))


if __name__ == "__main__":
    sys.exit(main())
