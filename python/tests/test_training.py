import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import bitgym

pytestmark = pytest.mark.usefixtures("trainer")
SMALL = {"num_envs": 16, "hidden": [16, 16], "eval_episodes": 0, "threads": 1}


def test_a_run_learns_and_the_callback_gets_each_row_of_its_metrics(capsys):
    seen = []
    run = bitgym.train("lava", steps=100_000, seed=1, callback=lambda *row: seen.append(row))
    assert run.path.parent == Path("runs").absolute() and run.info["finished"]
    assert "100%" in capsys.readouterr().err
    rows = [{k: v for k, v in row.items() if v is not None} for row in run.metrics()]
    assert [{**metrics, "global_step": step} for metrics, step in seen] == rows
    assert len(rows) > 10 and "charts/win_rate" in rows[-1]
    # Random play wins 2%.
    assert bitgym.evaluate(run, "lava").win_rate > 0.2


def test_a_run_that_the_callback_has_stopped_resumes_as_if_it_never_had(capsys):
    keywords = {"steps": 40_000, "seed": 3, "settings": SMALL, "progress": False}
    whole = bitgym.train("lava", difficulty="medium", **keywords)
    task = bitgym.Task("lava", difficulty="medium")
    parts = bitgym.train(task, callback=lambda *_: np.False_, **keywords)
    assert 0 < parts.info["steps"] < 40_000
    assert parts.resume(progress=False).info["steps"] == whole.info["steps"]
    first, second = (Path(run, "checkpoint.safetensors").read_bytes() for run in (whole, parts))
    assert first == second
    assert parts.info["options"]["difficulty"] == "medium"
    assert parts.info["settings"]["hidden"] == [16, 16]
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("raised", [KeyboardInterrupt, ZeroDivisionError])
def test_an_exception_goes_on_once_the_run_is_saved(raised):
    seen = []

    def callback(_, step):
        seen.append(step)
        if len(seen) == 3:
            signal.raise_signal(signal.SIGINT) if raised is KeyboardInterrupt else 1 / 0

    with pytest.raises(raised):
        bitgym.train("lava", out="run", settings=SMALL, callback=callback)
    assert len(seen) == 3 and bitgym.Run("run").info["steps"] >= seen[-1]


def test_a_run_is_saved_and_ends_when_python_is_killed():
    settings = SMALL | {"checkpoint_seconds": 1000}
    script = f"""import bitgym, os
def callback(_, step):
    if step > 2000:
        os.kill(os.getpid(), 9)
bitgym.train("lava", out="run", settings={settings}, callback=callback)"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    for _ in range(600):
        if bitgym.Run("run").info["steps"] > 2000:
            return
        time.sleep(0.1)
    pytest.fail("the run was not saved")


def test_levels_from_memory_train_and_validate_and_keep_their_names():
    levels = bitgym.generate("lava", 7, seed=1)
    held_out = bitgym.Task("lava", split="validation").level(0)
    run = bitgym.train("lava", level=levels, validation_level=held_out, steps=1, out="-run")
    assert run.info["levels"]["count"] == 7 and run.info["validation_levels"]["count"] == 1
    with pytest.raises(ValueError, match="test"):
        bitgym.train("lava", level=bitgym.Task("lava", split="test").level(0), steps=1)


def test_fine_tuning_demonstrations_and_recording():
    with bitgym.Recording("demos.bgr") as recording:
        bitgym.evaluate("solver", "lava", split="train", episodes=5, record=recording)
    first = bitgym.train("lava", steps=1, settings=SMALL)
    run = bitgym.train(
        "lava", algo="imitation", source=first, demos="demos.bgr", steps=1, record="train.bgr"
    )
    assert run.info["from"] and run.info["demos"] and os.path.exists("train.bgr")


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"out": "taken"}, r"already holds a run.*Run\(out\).resume.*`overwrite`"),
        ({"algo": "pop"}, "ppo"),
        ({"settings": {"learning_rat": 1}}, "learning_rate"),
        ({"learning_rate": 1}, "`settings`"),
        ({"minutes": 1}, "either"),
        ({"difficulty": ["easy", "hard"]}, "curriculum"),
        ({"split": "test"}, "test"),
    ],
)
def test_a_mistake_is_a_value_error_that_names_it(keywords, cause):
    if "out" in keywords:
        bitgym.train("lava", out="taken", steps=1, settings=SMALL)
    with pytest.raises(ValueError, match=cause):
        bitgym.train("lava", steps=1, **keywords)
