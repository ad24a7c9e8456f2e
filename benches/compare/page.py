"""The results as a page of the docs, with its chart."""

import re
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from peers import STEPS
from rates import ROUNDS, Rate, fastest
from training import Trained

CHART = "images/comparison.png"
PACKAGES = ["envpool", "minigrid", "jumanji", "pgx", "jax", "stable-baselines3"]

PAGE = """\
# Beside other libraries

`make compare` writes this page from one run, pinned to one core. **The games differ** in their rules and
in the size of their observations, so these rates do not tell which library would run the same game faster.

The processor is "{cpu}", on which bitgym uses `{isa}`.
The peers are {versions}.

![Steps a second of each environment]({chart})

## Stepping

Every rate includes observations and resets, at the batch size that was fastest. The sizes tried go up by
fours from 64: to 4,096 for bitgym, 1,024 for EnvPool and 16,384 for Jumanji and Pgx. MiniGrid gets up to 16.
The bytes leave out masks, which the share of the fill rate counts.

- bitgym's rows are those of [`bitgym bench`](performance.md#stepping), a loop in Rust that also makes masks
  and draws legal actions. Only the row "from Python" goes through the wheel, with its default of copying.
- EnvPool and MiniGrid are called from Python, which shares the core with EnvPool's one worker.
  Jumanji and Pgx run {steps} steps in one compiled loop. All four
  get random actions that were drawn beforehand. Sokoban has its two built-in levels.
- PufferLib is left out. Its package on PyPI, 3.0.0, fetches sources from elsewhere as it builds, and
  lacks Boxoban, the comparable game.

Each figure is the fastest of {rounds} rounds, in which all take turns, since other load can only slow one.
Within a round, `bitgym bench` gives the median of 15 short turns and the other rows their mean.
The share of the fill rate is given for the best batch size and for 1,024 environments. Latency is the time
of a step with a batch of one; for the peers that includes a call from Python, so compare them with our row
from Python.

| environment | best batch | bytes of observation | steps a second | × EnvPool | share of fill | at 1,024 | latency |
|---|--:|--:|--:|--:|--:|--:|--:|
{stepping}

## Training

Whole PPO on Lava `easy` for {seconds:g} s, and then the share of the test levels that the policy wins.
Both learn from bitgym's environments, so this compares learners. Ours has its defaults on one thread, and a
network that is centred on the player. Stable-Baselines3 has its `MlpPolicy` on flat observations, set up for speed:
256 environments, one pass in batches of 512, and a learning rate of 0.002. Each runs once, and random
play wins 2%. [With longer training](python.md#examples) and a centred view, `MaskablePPO` does learn.

| learner | steps a second | wins |
|---|--:|--:|
{training}
"""  # noqa: E501


@dataclass(frozen=True)
class Row:
    """Every measurement of an environment."""

    name: str
    rates: list[Rate]
    has_fill: bool

    @property
    def best(self) -> Rate:
        """The fastest at any batch size."""
        return fastest(self.rates)

    def at(self, batch: int) -> Rate | None:
        """The fastest at one batch size."""
        own = [rate for rate in self.rates if rate.batch == batch]
        return fastest(own) if own else None


def write(
    folder: Path, rows: list[Row], trained: dict[str, Trained], seconds: float, isa: str
) -> str:
    """Write the page and the chart, and return the page. The first row is the yardstick."""
    text = PAGE.format(
        cpu=re.findall(
            r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text() + "model name: CPU"
        )[0],
        isa=isa,
        versions=", ".join(f"{name} {version(name)}" for name in PACKAGES),
        chart=CHART,
        rounds=ROUNDS,
        steps=STEPS,
        stepping="\n".join(_line(row, rows[0].best.steps_per_second) for row in rows),
        seconds=seconds,
        training="\n".join(
            f"| {name} | {_rounded(run.steps_per_second)} | {run.win_rate:.0%} |"
            for name, run in trained.items()
        ),
    )
    (folder / CHART).parent.mkdir(parents=True, exist_ok=True)
    (folder / "comparison.md").write_text(text, encoding="utf-8")
    _draw(folder / CHART, rows)
    return text


def _line(row: Row, yardstick: float) -> str:
    shares, alone = (row.best, row.at(1024)) if row.has_fill else (None, None), row.at(1)
    cells = [
        row.name,
        f"{row.best.batch:,}",
        f"{row.best.observation_bytes:,}",
        _rounded(row.best.steps_per_second),
        _rounded(row.best.steps_per_second / yardstick),
        *(f"{rate.share_of_fill:.0%}" if rate else "" for rate in shares),
        f"{_rounded(1e6 / alone.steps_per_second)} µs" if alone else "",
    ]
    return f"| {' | '.join(cells)} |"


def _rounded(number: float) -> str:
    """To three digits."""
    near = float(f"{number:.3g}")
    return f"{near:,.0f}" if near >= 100 else f"{near:g}"


def _draw(path: Path, rows: list[Row]) -> None:
    from matplotlib.figure import Figure

    rows = sorted(rows, key=lambda row: row.best.steps_per_second)
    rates = [row.best.steps_per_second for row in rows]
    figure = Figure(figsize=(9, 1 + 0.28 * len(rows)), layout="constrained")
    axes = figure.subplots()
    colours = ["#d9622b" if row.name.startswith("bitgym") else "#77808c" for row in rows]
    bars = axes.barh([row.name for row in rows], rates, color=colours, log=True)
    labels = [f"{_rounded(r.best.steps_per_second)} ({r.best.observation_bytes:,} B)" for r in rows]
    axes.bar_label(bars, labels, padding=4, fontsize=9)
    axes.set_xlim(rates[0] / 3, rates[-1] * 20)
    axes.set_xlabel("steps a second, log scale (bytes of observation); the games differ")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=100)
