"""Steps a second of the peers and of bitgym."""

import json
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing import get_context
from typing import Any

from peers import Stepper

ROUNDS = 5


@dataclass(frozen=True)
class Rate:
    """One measurement."""

    batch: int
    steps_per_second: float
    observation_bytes: int
    share_of_fill: float | None = None


Measure = Callable[[Sequence[int], float], list[Rate]]
"""It takes batch sizes, and the seconds to spend on each."""


def of_peer(make: Callable[[int], Stepper]) -> Measure:
    """Measure in a process of the peer's own, so that no library disturbs another."""
    process = ProcessPoolExecutor(1, get_context("spawn"))
    return lambda batches, seconds: list(process.map(partial(_time, make, seconds), batches))


@cache
def _warmed(make: Callable[[int], Stepper], batch: int) -> Stepper:
    stepper = make(batch)
    stepper.call()
    return stepper


def _time(make: Callable[[int], Stepper], seconds: float, batch: int) -> Rate:
    stepper = _warmed(make, batch)
    began, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - began) < seconds:
        stepper.call()
        calls += 1
    return Rate(batch, calls * stepper.steps / elapsed, stepper.observation_bytes)


def of_binary(binary: str, words: str) -> Measure:
    """Measure with `bitgym bench`."""
    return partial(_bench, binary, words)


def _bench(binary: str, words: str, batches: Sequence[int], seconds: float) -> list[Rate]:
    envs = ",".join(map(str, batches))
    lines = command(binary, f"bench {words} --envs {envs} --seconds {seconds}".split())
    fields = ("envs", "steps_per_second", "observation_bytes", "share_of_fill")
    return [Rate(*(line[field] for field in fields)) for line in lines]


def command(binary: str, words: list[str]) -> list[dict[str, Any]]:
    """Run bitgym, and return its lines of JSON."""
    done = subprocess.run([binary, *words, "--json"], stdout=subprocess.PIPE, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def fastest(rates: Iterable[Rate]) -> Rate:
    """Return the highest rate. Whatever else a machine does can only slow a measurement."""
    return max(rates, key=lambda rate: rate.steps_per_second)
