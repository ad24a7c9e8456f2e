"""The results as a page of the docs, with its charts. Each of its two parts is written alone."""

import re
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import mean

from peers import STEPS
from rates import ROUNDS, Rate, fastest
from training import CORES, SAME_NETWORK, Curve, JaxRun

CHART = "images/comparison.png"
CURVES = "images/comparison-training.svg"
PACKAGES = ["envpool", "minigrid", "jumanji", "pgx", "jax"]
TRAINING_PACKAGES = ["torch", "sb3-contrib", "jax", "pgx"]
TRAINING_HEADING = "## Training\n"

STEPPING = """\
# Comparison with other libraries

You can measure bitgym's speed beside that of other RL libraries on your own machine. This command measures
stepping on one core and [training](#training) on two, and rewrites this page with the results:

```sh
make compare
```

**The games differ** in their rules and in the size of their observations, so these rates do not show which
library would run the same game faster. The exception is Sokoban: Jumanji and bitgym play the same 10,000
levels by the same rules, and there bitgym is **{sokoban[0]:.0f} times** as fast with byte planes, and
**{sokoban[1]:.0f} times** with packed ones.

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
  beforehand.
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

"""  # noqa: E501

TRAINING = """\

Each learner runs PPO on bitgym's Lava `easy` for {seconds:g} s, one after another on the same {cores} cores of
"{cpu}". The libraries are {versions}.
To repeat only this section, run `.venv-compare/bin/python benches/compare --binary bin/bitgym --out docs` with
`--only training --train-seconds {seconds:g} --seeds {seeds}`.

![Win rate on the test levels against training time, for each learner]({chart})

| learner | steps per second | final win rate |
|---|--:|--:|
{training}

{runs} Each point is a snapshot of the weights, which plays 1,000 test levels
greedily after the run has ended, so evaluation takes no training time. Random play wins 2%.

- **The network.** Every learner has action masks, and all but "bitgym, defaults" see the 15×15 cells around the
  player. Their policy and value share two hidden layers of 128 units. "bitgym, same view and layers" sets
  `{same_network}`, and keeps the other [defaults](settings.md).
- **What only bitgym has.** Its networks share weights across the board's eight symmetries and get
  [a few more inputs](learners.md#network-inputs), such as the distances to the edges. Its PPO adds an
  [exploration bonus](learners.md#what-the-learners-share). Its MLP has layer norm, and trains with Muon.
  So the curves compare whole learners, and not only speed.
- **The two PyTorch learners** use bitgym's Python package and tanh units, and centre each observation once, in NumPy.
  They take 16 steps in 256 environments, and then one epoch of fused Adam with minibatches of 512. The learning rate
  falls from 0.002 to 0, `gamma` is 0.9, `gae_lambda` is 0.8 and `ent_coef` is 0.01. These settings are adapted from
  [the examples](python.md#examples), and do not come from a search.
- **The cores must be idle.** PyTorch's two threads run about ten times slower while another program holds a core.

### PPO in JAX

A PPO whose rollout and update are one jitted function, in the manner of PureJaxRL, runs **{jax_rate} steps per second**
on Pgx's MinAtar Breakout, on the same cores and not counting compilation. It has two hidden layers of 128 units, and
takes 32 steps in 512 environments, and then one epoch in 8 minibatches. In one run of {seconds:g} s its mean return
went from {jax.first_return:.1f} to {jax.last_return:.1f}.

The game differs, so it has no curve above. Its network has 400 inputs, where the centred view of Lava has 2,250.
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


def write_stepping(folder: Path, rows: list[Row], isa: str) -> str:
    """Write the page's first part and its chart, and return it. The first row is the yardstick."""
    rates = {row.name: row.best.steps_per_second for row in rows}
    text = STEPPING.format(
        cpu=_cpu(),
        isa=isa,
        versions=_versions(PACKAGES),
        chart=CHART,
        rounds=ROUNDS,
        sokoban=[
            rates[name] / rates["Jumanji Sokoban"] for name in rates if "bitgym Sokoban" in name
        ],
        steps=STEPS,
        stepping="\n".join(_line(row, rows[0].best.steps_per_second) for row in rows),
    )
    _replace(folder, stepping=text)
    _draw(folder / CHART, rows)
    return text


def write_training(
    folder: Path, curves: dict[str, list[Curve]], jax: JaxRun, seconds: float, seeds: int
) -> str:
    """Write the section on training and its chart, and return it."""
    several = f"Each learner has {seeds} seeds, drawn as a line each, and the table gives means."
    text = TRAINING.format(
        seconds=seconds,
        seeds=seeds,
        cores=CORES,
        cpu=_cpu(),
        versions=_versions(TRAINING_PACKAGES),
        chart=CURVES,
        training="\n".join(_training_line(name, runs) for name, runs in curves.items()),
        runs=several if seeds > 1 else "Each learner runs once.",
        same_network=" ".join(SAME_NETWORK),
        jax=jax,
        jax_rate=_rounded(jax.steps_per_second),
    )
    _replace(folder, training=text)
    _draw_curves(folder / CURVES, curves)
    return TRAINING_HEADING + text


def _replace(folder: Path, stepping: str = "", training: str = "") -> None:
    """Write the parts that are given, and keep the others as they are."""
    (folder / "images").mkdir(parents=True, exist_ok=True)
    path = folder / "comparison.md"
    path.touch()
    before, _, after = path.read_text(encoding="utf-8").partition(TRAINING_HEADING)
    path.write_text((stepping or before) + TRAINING_HEADING + (training or after), encoding="utf-8")


def _cpu() -> str:
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return found[1] if found else "CPU"


def _versions(packages: list[str]) -> str:
    return ", ".join(f"{name} {version(name)}" for name in packages)


def _training_line(name: str, runs: list[Curve]) -> str:
    rate = _rounded(mean(run.steps_per_second for run in runs))
    finals = [run.win_rates[-1] for run in runs]
    spread = f" ({min(finals):.0%} to {max(finals):.0%})" if len(runs) > 1 else ""
    return f"| {name} | {rate} | {mean(finals):.0%}{spread} |"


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


def _draw_curves(path: Path, curves: dict[str, list[Curve]]) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    styles = [("#d9622b", "o"), ("#e8a33d", "s"), ("#3d6fb4", "^"), ("#77808c", "D")]
    for (name, runs), (colour, marker) in zip(curves.items(), styles, strict=True):
        for run in runs:
            (line,) = axes.plot(run.seconds, run.win_rates, color=colour, marker=marker, ms=4)
        line.set_label(name)
    axes.set(xlabel=f"seconds of training on {CORES} cores", xlim=(0, None), ylim=(0, 1))
    axes.set_ylabel("win rate on Lava easy, test levels")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", color="#e4e6e9")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    # Text stays text, and neither a date nor random ids change the file.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "bitgym"}):
        figure.savefig(path, metadata={"Date": None})
