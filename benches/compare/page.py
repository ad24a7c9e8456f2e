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
# Comparison with other libraries

You can measure bitgym's speed beside that of other RL libraries on your own machine. This command runs
every benchmark on one core, and rewrites this page with the results:

```sh
make compare
```

**The games differ** in their rules and in the size of their observations, so these rates do not show which
library would run the same game faster.

The processor is "{cpu}", on which bitgym uses `{isa}`.
The other libraries are {versions}.

![Steps per second of each environment]({chart})

## Stepping

Every rate includes observations and resets, and is given for the fastest batch size. The sizes tried start
at 64 and grow by factors of four, up to 4,096 for bitgym, 1,024 for EnvPool, and 16,384 for Jumanji and Pgx.
MiniGrid is tried with up to 16 environments.

- bitgym's rows come from [`bitgym bench`](performance.md#stepping), a loop in Rust that also computes action
  masks and samples legal actions. Only the row "from Python" uses the Python package, which by default copies
  its buffers.
- EnvPool and MiniGrid are called from Python, which shares the core with EnvPool's single worker thread.
  Jumanji and Pgx run {steps} steps in one compiled loop. All four get random actions that were sampled
  beforehand. Jumanji's Sokoban uses its two built-in levels.
- PufferLib is not included. Its package on PyPI, version 3.0.0, downloads sources from elsewhere while it
  builds, and lacks Boxoban, the comparable game.

The libraries take turns for {rounds} rounds. Each figure is from the fastest round, because other load on the
machine can only slow a round down. Within a round, `bitgym bench` reports the median of 15 short timings, and
the other rows report their mean.

The *fill rate* is the rate of a step that only fills its output buffers with `memset`. The table gives the
fraction of it that bitgym reaches, at the best batch size and at 1,024 environments. The fill rate counts
action masks, but the observation's size does not. *Latency* is the time of one step with a batch of one. For
the other libraries it includes a call from Python, so compare them with bitgym's row "from Python".

| environment | best batch size | observation (bytes) | steps per second | × EnvPool | fraction of fill rate | fraction at 1,024 | latency |
|---|--:|--:|--:|--:|--:|--:|--:|
{stepping}

## Training

Each learner runs PPO on Lava `easy` for {seconds:g} s, and its policy is then evaluated on the test levels. Both
use bitgym's environments, so this compares the learners. Each runs once, and random play wins 2%.

- `bitgym train` uses its defaults on one thread, with a network whose input is centred on the player.
- Stable-Baselines3 uses its `MlpPolicy` on flat observations, configured for speed: 256 environments, one
  epoch with minibatches of 512, and a learning rate of 0.002. `MaskablePPO` does learn the game
  [with longer training](python.md#examples) and a centred view.

| learner | steps per second | win rate |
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
