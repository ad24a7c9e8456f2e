import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT, play

import bitgym

WORKERS = """
import functools, sys, gymnasium as gym, bitgym

held = []

def make(number):
    recording = bitgym.Recording(f"{number}.bgr")
    # Closing the environment does not finish a recording that is still in use.
    held.extend([recording] * number)
    return recording.attach(bitgym.Env("lava", max_steps=1))

if __name__ == "__main__":
    method, ending = sys.argv[1:]
    makers = [functools.partial(make, number) for number in range(2)]
    envs = gym.vector.AsyncVectorEnv(makers, context=method)
    envs.reset(seed=0)
    for _ in range(9):
        envs.step([0, 0])
    if ending != "never":
        envs.close(terminate=ending == "terminate")
"""


@pytest.fixture
def old():
    with bitgym.Recording("a.bgr") as recording:
        bitgym.evaluate("random", "lava", episodes=5, record=recording)
    return Path("a.bgr").read_bytes()


@pytest.mark.parametrize(
    ("method", "ending"),
    [("fork", "close"), ("fork", "never"), ("forkserver", "close"), ("spawn", "terminate")],
)
def test_a_workers_recording_is_finished(method, ending):
    Path("workers.py").write_text(WORKERS)
    subprocess.run([sys.executable, "workers.py", method, ending], check=True)
    for number in range(2):
        assert bitgym.Replays(f"{number}.bgr").verify()["episodes"] == 5


@pytest.mark.parametrize("kind", [bitgym.Env, bitgym.VectorEnv])
def test_closing_an_environment_finishes_a_recording_that_is_its_alone(kind):
    env = bitgym.Recording("a.bgr").attach(kind("lava", max_steps=1))
    play(env, 1)
    env.close()
    assert bitgym.Replays("a.bgr").verify()["episodes"] == 1


def test_a_refused_call_leaves_the_old_recording_and_no_new_one(old):
    for name in ("a.bgr", "b.bgr"):
        with (
            pytest.raises(ValueError, match="episodes"),
            bitgym.Recording(name, overwrite=True) as recording,
        ):
            bitgym.evaluate("random", "lava", episodes=0, record=recording)
    assert os.listdir() == ["a.bgr"] and Path("a.bgr").read_bytes() == old


def test_a_crash_keeps_the_old_recording_and_the_new_episodes(old):
    script = "import bitgym as b; r = b.Recording('a.bgr', overwrite=True)\n"
    script += "b.evaluate('random', 'lava', episodes=2, record=r); 1 / 0"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "the new episodes are in a.bgr.partial" in done.stderr
    assert Path("a.bgr").read_bytes() == old
    assert bitgym.Replays("a.bgr.partial").verify()["episodes"] == 2


def test_a_file_can_be_filtered_in_place(old):
    with bitgym.Recording("a.bgr", overwrite=True) as recording:
        for replay in bitgym.Replays("a.bgr")[:3]:
            recording.add(replay)
        assert Path("a.bgr").read_bytes() == old
    assert os.listdir() == ["a.bgr"] and len(bitgym.Replays("a.bgr")) == 3


@pytest.mark.parametrize("victim", ["run/checkpoint.safetensors", "levels/a.txt"])
def test_an_evaluation_does_not_record_over_a_file_that_it_reads(victim):
    Path("run").mkdir()
    shutil.copy(ROOT / "agents/pretrained/Lava-v0.safetensors", "run/checkpoint.safetensors")
    bitgym.Task("lava").level(0).save("levels/a.txt")
    task, before = bitgym.Task("lava", level="levels"), Path(victim).read_bytes()
    with bitgym.Recording("run/test.bgr") as recording:
        bitgym.evaluate("run", task, episodes=1, record=recording)
    recording = bitgym.Recording(victim, overwrite=True)
    with pytest.raises(ValueError, match="reads that file"):
        bitgym.evaluate("run", task, episodes=1, record=recording)
    recording.close()
    assert Path(victim).read_bytes() == before


def test_a_picture_does_not_replace_its_replay_file(old):
    Path("a.gif").symlink_to("a.bgr")
    with pytest.raises(ValueError, match="reads that file"):
        bitgym.render(bitgym.Replays("a.bgr")[0], "a.gif")
    assert Path("a.bgr").read_bytes() == old
