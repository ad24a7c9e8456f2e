"""Measure bitgym beside its peers on one core, and write a page and a chart: `make compare`."""

import argparse
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import page
import peers
import rates
import training

# A batch of one is for the latency.
BATCHES = (1, 64, 256, 1024, 4096)
SETUPS = [
    ("Lava", "difficulty=easy"),
    ("Lava", "difficulty=hard"),
    ("Blast", "dealer=blind"),
    ("Blast", "dealer=original"),
    ("Castle", "difficulty=medium"),
    ("Spark", "difficulty=medium"),
]


@dataclass(frozen=True)
class Entrant:
    """Something to be measured."""

    name: str
    measure: rates.Measure
    batches: Sequence[int] = BATCHES
    has_fill: bool = False


def entrants(binary: str) -> list[Entrant]:
    """List the peers, with the yardstick first, and then ours."""
    listed = [
        Entrant("EnvPool DoorKey-16x16", rates.of_peer(peers.envpool_doorkey), (1, 64, 256, 1024)),
        Entrant("MiniGrid DoorKey-16x16", rates.of_peer(peers.minigrid_doorkey), (1, 4, 16)),
        Entrant("Jumanji Sokoban", rates.of_peer(peers.jumanji_sokoban), (*BATCHES, 16384)),
        Entrant("Pgx MinAtar Breakout", rates.of_peer(peers.pgx_breakout), (*BATCHES, 16384)),
        Entrant("bitgym Lava easy, from Python", rates.of_peer(peers.bitgym_lava)),
    ]
    for game, option in SETUPS:
        name, words = f"bitgym {game} {option.split('=')[1]}", f"{game} -o {option}"
        listed.append(Entrant(name, rates.of_binary(binary, words), has_fill=True))
        packed = rates.of_binary(binary, f"{words} -o obs=packed")
        listed.append(Entrant(f"{name}, packed", packed, BATCHES[1:]))
    return listed


def stepping(listed: list[Entrant], seconds: float) -> list[page.Row]:
    """Measure all in rounds, so that a slow minute of the machine hits each alike."""
    found: list[list[rates.Rate]] = [[] for _ in listed]
    for turn in range(rates.ROUNDS):
        say(f"stepping: round {turn + 1} of {rates.ROUNDS}")
        for entrant, own in zip(listed, found, strict=True):
            own += entrant.measure(entrant.batches, seconds)
    return [
        page.Row(each.name, own, each.has_fill) for each, own in zip(listed, found, strict=True)
    ]


def say(news: str) -> None:
    """Report progress."""
    print(news, file=sys.stderr, flush=True)


def main() -> None:
    """Measure, write the files, and print the page."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", required=True, help="a bitgym that can train")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the page")
    parser.add_argument("--seconds", type=float, default=0.4, help="of one measurement")
    parser.add_argument("--train-seconds", type=float, default=60)
    args = parser.parse_args()
    if not hasattr(os, "sched_setaffinity"):
        parser.error("pinning to one core needs Linux")
    # Every process and thread that is started from here on inherits these.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ |= {"OMP_NUM_THREADS": "1", "JAX_PLATFORMS": "cpu", "CUDA_VISIBLE_DEVICES": ""}

    rows = stepping(entrants(args.binary), args.seconds)
    say(f"training twice for {args.train_seconds:g} s")
    trained = {
        "`bitgym train`": training.ours(args.binary, args.train_seconds),
        "Stable-Baselines3 `MaskablePPO`": training.stable_baselines(args.train_seconds),
    }
    isa = rates.command(args.binary, ["bench", "blast", "--seconds", "0.01"])[0]["isa"]
    print(page.write(args.out, rows, trained, args.train_seconds, isa))


if __name__ == "__main__":
    main()
