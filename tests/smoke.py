"""Uses an installed bitgym once in each way, to show that a build works on its platform."""

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
import urllib.request
from pathlib import Path

FIXTURES = Path(__file__).absolute().parent / "fixtures"


def check_command(program, trains):
    def run(*words):
        done = subprocess.run([*program, *words, "--json"], stdout=subprocess.PIPE, check=True)
        return [json.loads(line) for line in done.stdout.splitlines()]

    # These episodes were recorded on x86-64 Linux, and end with a hash of the state.
    shutil.copy(FIXTURES / "v1.bgr", ".")
    assert run("replay", "verify", "v1.bgr")[-1]["episodes"] > 0
    assert run("solve", "lava", "03-plug")[0]["result"] == "solved"
    for game in ("lava", "castle", "spark", "sokoban"):
        record = ["--record", f"{game} é.bgr", "--overwrite"]
        [result] = run("eval", game, "--agent", "pretrained", "--episodes", "10", *record)
        assert result["win_rate"] >= 0.7, result
    run(
        "eval",
        "blast",
        "--agent",
        "random",
        "--episodes",
        "10",
        "--record",
        "lava é.bgr",
        "--overwrite",
    )
    run("replay", "render", "lava é.bgr", "--count", "1", "--out", "pictures/blast.gif")
    assert Path("pictures/blast.gif").read_bytes().startswith(b"GIF89a")
    run("generate", "lava", "--count", "2", "--out", "new")
    assert [line["ok"] for line in run("check", "lava", "new")] == [True, True]
    if trains:
        assert run("train", "lava", "--steps", "5000", "--out", "runs/first")[0]["steps"] >= 5000
        assert run("train", "--resume", "runs/first", "--steps", "10000")[0]["steps"] >= 10000

    serve = [*program, "serve", "--port", "0", "--data", "data", "--json"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE) as server:
        try:
            [url] = re.findall(r"http://[\d.]+:\d+", server.stdout.readline().decode())
            run("replay", "push", "v1.bgr", "--to", url)
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(f"{url}/api/v1/episodes", timeout=60) as answer:
                assert json.load(answer)["total"] > 0
        finally:
            server.terminate()


def check_package(trains):
    import gymnasium

    import bitgym

    for game in bitgym.games():
        envs = gymnasium.make_vec(f"bitgym/{game}", num_envs=100)
        observations, info = envs.reset(seed=0)
        observations, *_, info = envs.step(info["action_mask"].argmax(axis=1))
        assert observations in envs.observation_space and not info["illegal"].any()
    [row] = bitgym.report("solver", "Lava-v0", episodes=5).rows
    assert row["test"]["iqm"] == 1
    if trains:
        run = bitgym.train("Lava-v0", minutes=5, callback=lambda _, steps: steps < 5000)
        assert run.info["steps"] >= 5000 and not run.info["finished"]
        assert bitgym.evaluate(run, "Lava-v0", episodes=10).episodes == 10


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-training", action="store_true")
    parser.add_argument("--package", action="store_true", help="use the Python package too")
    parser.add_argument("program", nargs="+", help="an absolute path, after any emulator")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.chdir(folder)
        check_command(args.program, not args.no_training)
        if args.package:
            check_package(not args.no_training)
        os.chdir(FIXTURES)
    print("The smoke test has passed.")


if __name__ == "__main__":
    main()
