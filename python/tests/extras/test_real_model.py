"""The whole path with a real model, which `make test-model` names."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import ROOT, command

import bitgym

MODEL = os.environ.get("BITGYM_TEST_MODEL")
pytestmark = pytest.mark.skipif(not MODEL, reason="slow; `make test-model` runs it")
# The tests' own cache folder would cause a download each time.
ENVIRONMENT = dict(os.environ)


@pytest.fixture
def trained():
    script = [sys.executable, ROOT / "python/examples/grpo.py", "--model", MODEL, "--out", "model"]
    sizes = ["--sft-steps", "8", "--grpo-steps", "2"]
    done = subprocess.run(script + sizes, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("rewards/bitgym/mean") >= 2
    return Path("model").absolute()


@pytest.fixture
def url(trained):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    program = [Path(sys.executable).with_name("transformers"), "serve", trained, "--device", "cpu"]
    flags = ["--host", address[0], "--port", str(address[1])]
    with subprocess.Popen(program + flags, env=ENVIRONMENT) as server:
        try:
            while socket.socket().connect_ex(address) != 0:
                assert server.poll() is None
                time.sleep(0.5)
            yield f"http://127.0.0.1:{address[1]}/v1"
        finally:
            server.terminate()


def test_a_trained_model_is_served_evaluated_and_recorded(trained, url):
    for name, flags in [("plans", "--one-shot"), ("turns", "-o max_steps=6")]:
        [summary] = command(
            f"eval lava --model {trained} --base-url {url} --param max_tokens=48 --episodes 4 "
            f"--parallel 1 --replies {name}.jsonl --record {name}.bgr {flags}"
        )
        assert summary["unparsed"] < summary["replies"] < summary["completion_tokens"]
        replays = list(bitgym.Replays(f"{name}.bgr"))
        for replay in replays:
            replay.verify()
        assert sum(len(replay.replies) for replay in replays) == summary["replies"]
