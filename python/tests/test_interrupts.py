"""Ctrl-C ends long work. Each piece here would take minutes, or all the memory that it may."""

import os
import signal
import socket
import sys
import threading
import time

import pytest
from conftest import ROOT

import bitgym

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="threads are counted in /proc")

# The goal is sealed by lava, which only a search through all positions of the boxes shows.
ENDLESS = bitgym.Level.from_text(
    "lava",
    """
    U . . . . . . . . . . . . . # # #
    . B . B . B . B . B . B . . # # #
    . . . . . . . . . . . . . . B B G
    . B . B . B . B . B . B . . # # #
    . . . . . . . . . . . . . . # # #
    """,
)


def threads():
    return set(os.listdir("/proc/self/task"))


def interrupted(work):
    """Sends SIGINT once the work has started a thread, and returns the threads of the work."""
    before, started, returned, answered = threads(), set(), threading.Event(), []

    def interrupt():
        before.add(str(threading.get_native_id()))
        while not (threads() - before) & started:
            started.update(threads() - before)
            time.sleep(0.05)
        signal.raise_signal(signal.SIGINT)
        answered.append(returned.wait(10))

    sender = threading.Thread(target=interrupt, daemon=True)
    sender.start()
    with pytest.raises(KeyboardInterrupt):
        work()
    returned.set()
    sender.join()
    assert answered == [True], "the interrupt waited for the work"
    return started


def assert_ended(started):
    for _ in range(200):
        if not threads() & started:
            return
        time.sleep(0.05)
    pytest.fail("the work runs on")


def long_replay():
    with bitgym.Recording("a.bgr") as recording:
        bitgym.evaluate("random", "castle", max_steps=900, episodes=4, record=recording)
    return bitgym.Replays("a.bgr").select(order="longest")[0]


# A par of its own spares the search for one, so that the agent's search is what is interrupted.
WITH_PAR = bitgym.Level(ENDLESS.game, "endless", 1, ENDLESS.data)
WORK = {
    "solve": lambda: bitgym.Env("lava", level=ENDLESS).solve(),
    "label": lambda: bitgym.Env("lava", level=ENDLESS).label(),
    "labels": lambda: bitgym.VectorEnv("lava", 50, level=ENDLESS).labels(),
    "pars": lambda: bitgym.evaluate("random", "lava", level=[ENDLESS] * 50),
    "solver": lambda: bitgym.evaluate("solver", "lava", level=WITH_PAR),
    "beam": lambda: bitgym.evaluate("pretrained", "blast", beam=4096, dealer="blind"),
    "generate": lambda: bitgym.generate("spark", 2000, difficulty="hard", threads=1),
}


@pytest.mark.parametrize("name", WORK)
def test_a_search_ends_and_the_next_one_works(name):
    assert_ended(interrupted(WORK[name]))
    assert bitgym.Env("lava").solve().result == "solved"


def test_an_animation_ends_and_leaves_no_file():
    replays = [long_replay()] * 100
    assert_ended(interrupted(lambda: bitgym.render(replays, "a.gif", cell_size=128)))
    assert os.listdir() == ["a.bgr"]


def test_a_push_does_not_wait_for_a_service_that_never_answers():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        started = interrupted(lambda: bitgym.push(ROOT / "tests/fixtures/v1.bgr", url))
    assert_ended(started)
