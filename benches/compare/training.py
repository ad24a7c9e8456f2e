"""Whole PPO training: what is measured of each learner, and how to run each."""

import json
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from rates import command

CORES = 2
# About this many snapshots of each run are evaluated.
SNAPSHOTS = 12
PROBE_SECONDS = 3
SAME_NETWORK = ("network=mlp", "view_radius=7", "hidden=128,128")


@dataclass(frozen=True)
class Curve:
    """One training run."""

    steps_per_second: float
    seconds: list[float]
    """The training time of each snapshot."""
    win_rates: list[float]
    """The greedy win rate of each snapshot on the test split."""


@dataclass(frozen=True)
class JaxRun:
    """The rate, and the mean return of an episode in the first rollout and in the last."""

    steps_per_second: float
    first_return: float
    last_return: float


def ours(binary: str, settings: tuple[str, ...], seconds: float, seed: int) -> Curve:
    """Run `bitgym train`, and then evaluate the checkpoints that it kept."""

    def train(folder: Path, seconds: float, keep_every: int) -> float:
        words = f"train lava --device cpu --seed {seed} --minutes {seconds / 60}".split()
        for each in (*settings, f"threads={CORES}", "eval_episodes=0", f"keep_every={keep_every}"):
            words += ["--set", each]
        return float(command(binary, [*words, "--out", str(folder)])[-1]["steps_per_second"])

    def win_rate(checkpoint: Path) -> float:
        return float(command(binary, ["eval", "lava", "--agent", str(checkpoint)])[-1]["win_rate"])

    with tempfile.TemporaryDirectory() as scratch:
        # Checkpoints are kept by steps and not by time, so a short run finds the rate first.
        probed = train(Path(scratch, "probe"), min(seconds, PROBE_SECONDS), 0)
        run = Path(scratch, "run")
        rate = train(run, seconds, round(probed * seconds / SNAPSHOTS))
        lines = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
        seconds_at = {line["global_step"]: line["seconds"] for line in lines}
        kept = {int(path.stem.split("-")[1]): path for path in run.glob("checkpoint-*.safetensors")}
        kept[max(seconds_at)] = run / "checkpoint.safetensors"
        steps = sorted(kept)
        return Curve(rate, [seconds_at[n] for n in steps], [win_rate(kept[n]) for n in steps])


def peer(module: str, function: str, seconds: float, seed: int) -> Any:
    """Train in a process of the peer's own, so that its threads end before the next run begins."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_call, module, function, seconds, seed).result()


def _call(module: str, function: str, seconds: float, seed: int) -> Any:
    return getattr(import_module(module), function)(seconds, seed)
