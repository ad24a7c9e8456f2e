import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

import bitgym

ROOT = Path(__file__).parents[2]
BINARY = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug" / "bitgym"
# A shell starts a job in the background with Ctrl-C ignored, and its children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(params=bitgym.games())
def game(request):
    return request.param


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    monkeypatch.delenv("BITGYM_TOKEN", raising=False)


@pytest.fixture
def trainer(monkeypatch):
    """Keeps a test's empty data folder from causing a download of libtorch."""
    monkeypatch.setenv("LIBTORCH", os.environ.get("LIBTORCH") or str(ROOT / ".libtorch"))


def command(words):
    """Runs the Rust binary, and returns its lines of JSON."""
    done = subprocess.run([BINARY, *words.split(), "--json"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def legal(masks, rng):
    """A random legal action for one mask, or for each of a batch."""
    return np.argmax((1 + rng.random(masks.shape)) * masks, axis=-1)


def assert_same(ours, theirs, place="result"):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys(), place
        for key in theirs:
            assert_same(ours[key], theirs[key], f"{place}.{key}")
    elif isinstance(theirs, tuple | list) or getattr(theirs, "dtype", None) == "O":
        for i, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_same(*pair, f"{place}[{i}]")
    else:
        assert np.shape(ours) == np.shape(theirs), place
        assert np.asarray(ours).dtype.kind == np.asarray(theirs).dtype.kind, place
        assert np.array_equal(ours, theirs), place


def play(env, steps, seed=0):
    """Plays one environment or a batch at random, and returns all that it gave."""
    rng, results = np.random.default_rng(seed), []
    for _ in range(steps):
        results.append(env.step(legal(env.unwrapped.action_masks(), rng)))
        if not hasattr(env, "num_envs") and any(results[-1][2:4]):
            results.append(env.reset())
    return results


class Dice:
    """A policy with its own random generators."""

    def begin(self, seeds):
        self.rngs = [np.random.default_rng(seed) for seed in seeds]

    def __call__(self, observations, masks):
        return [legal(mask, rng) for mask, rng in zip(masks, self.rngs, strict=True)]
