"""Measure bitgym beside its peers, and write a page with charts: `make compare`."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import jumanji_levels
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
    ("Sokoban", " -o ".join(f"{name}={value}" for name, value in jumanji_levels.OPTIONS.items())),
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
        name, words = f"bitgym {game} {option.split()[0].split('=')[1]}", f"{game} -o {option}"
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


def curves(binary: str, seconds: float, seeds: int) -> dict[str, list[training.Curve]]:
    """Train every learner with each seed, taking turns for the same reason."""
    ours, peer = partial(training.ours, binary), partial(training.peer, "torch_ppo")
    learners: dict[str, Callable[[float, int], training.Curve]] = {
        "bitgym, defaults": partial(ours, ()),
        "bitgym, same view and layers": partial(ours, training.SAME_NETWORK),
        "CleanRL-style PPO": partial(peer, "cleanrl"),
        "Stable-Baselines3 MaskablePPO": partial(peer, "stable_baselines"),
    }
    found: dict[str, list[training.Curve]] = {name: [] for name in learners}
    for seed in range(1, seeds + 1):
        for name, train in learners.items():
            say(f"training: {name}, seed {seed} of {seeds}")
            found[name].append(train(seconds, seed))
    return found


def pin(cores: list[int]) -> None:
    """Confine every process and thread that is started from here on."""
    os.sched_setaffinity(0, cores)
    os.environ["OMP_NUM_THREADS"] = str(len(cores))


def say(news: str) -> None:
    """Report progress."""
    print(news, file=sys.stderr, flush=True)


def main() -> None:
    """Measure, write the files, and print the page."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", required=True, help="a bitgym that can train")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the page")
    parser.add_argument("--only", choices=["stepping", "training"], help="keep the other part")
    parser.add_argument("--seconds", type=float, default=0.4, help="of one stepping measurement")
    parser.add_argument("--train-seconds", type=float, default=60, help="of one training run")
    parser.add_argument("--seeds", type=int, default=1, help="the training runs of each learner")
    args = parser.parse_args()
    if not hasattr(os, "sched_setaffinity"):
        parser.error("pinning to cores needs Linux")
    if min(args.seconds, args.train_seconds, args.seeds) <= 0:
        parser.error("--seconds, --train-seconds and --seeds must be positive")
    cores = sorted(os.sched_getaffinity(0))
    if args.only != "stepping" and len(cores) < training.CORES:
        parser.error(f"training needs {training.CORES} cores; try --only stepping")
    os.environ |= {"JAX_PLATFORMS": "cpu", "CUDA_VISIBLE_DEVICES": ""}

    if args.only != "training":
        pin(cores[-1:])
        rows = stepping(entrants(args.binary), args.seconds)
        isa = rates.command(args.binary, ["bench", "blast", "--seconds", "0.01"])[0]["isa"]
        print(page.write_stepping(args.out, rows, isa))
    if args.only != "stepping":
        pin(cores[-training.CORES :])
        trained = curves(args.binary, args.train_seconds, args.seeds)
        say("training: PPO in JAX")
        jax = training.peer("jax_ppo", "breakout", args.train_seconds, 1)
        print(page.write_training(args.out, trained, jax, args.train_seconds, args.seeds))


if __name__ == "__main__":
    main()
