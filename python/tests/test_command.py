"""The `bitgym` command of the wheel."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BINARY, ROOT

COMMAND = Path(sys.executable).with_name("bitgym")


def run(program, words):
    done = subprocess.run([program, *words.split()], capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize(
    "words",
    [
        "--version",
        "train --help",
        "solve lava 03-plug --boards",
        "eval lava --agent pretrained --episodes 20 --json",
        "eval lavva --agent random",
        "solve",
        "completions bash",
    ],
)
def test_it_answers_as_the_binary_does(words):
    assert run(COMMAND, words) == run(BINARY, words)


@pytest.mark.usefixtures("trainer")
def test_the_smoke_test_of_a_release_passes():
    subprocess.run([sys.executable, ROOT / "tests/smoke.py", "--package", COMMAND], check=True)


def test_ctrl_c_ends_a_search_by_its_signal():
    words = "solve lava 03-plug missing.txt /dev/stdin"
    with subprocess.Popen(
        [COMMAND, *words.split()], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        assert b"solved" in process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT


@pytest.mark.usefixtures("trainer")
def test_ctrl_c_saves_a_run():
    words = [COMMAND, "--json", "train", "lava", "--out", "run"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        next(line for line in process.stderr if b"steps/s" in line)
        process.send_signal(signal.SIGINT)
        assert json.loads(process.stdout.read())["stopped"]
        assert process.wait(60) == -signal.SIGINT


def test_without_the_second_package_training_says_what_to_install():
    hide = "import sys; sys.modules['bitgym_train'] = None; import bitgym, bitgym.__main__;"
    for call in ("bitgym.train('lava')", "sys.exit(bitgym.__main__.main())"):
        words = [sys.executable, "-c", hide + call, "train", "lava", "--out", "run"]
        done = subprocess.run(words, capture_output=True, text=True)
        assert done.returncode != 0 and "bitgym-train" in done.stderr
