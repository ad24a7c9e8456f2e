import base64
import json
import os
import pickle
import resource
import subprocess
import sys
import urllib.request
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from conftest import BINARY, ROOT, Dice, assert_same, command, play

import bitgym


def recorded(game="lava", episodes=30, **options):
    with bitgym.Recording("a.bgr", player="dice", player_class="network", tags="x") as recording:
        result = bitgym.evaluate(Dice(), game, episodes=episodes, record=recording, **options)
    return bitgym.Replays("a.bgr"), result


@pytest.mark.parametrize("kind", ["single", "sync", "next_step", "same_step"])
def test_what_is_recorded_verifies_in_rust(game, kind):
    name = f"bitgym/{game}"
    if kind in ("single", "sync"):
        env = gym.make(name, max_steps=10)
        batch = gym.vector.SyncVectorEnv([lambda: env]) if kind == "sync" else env
    else:
        env = batch = gym.make_vec(name, 4, autoreset_mode=kind, max_steps=10)
    with bitgym.Recording("runs/a.bgr") as recording:
        recording.attach(batch)
        env.reset(seed=0)
        steps = [result for result in play(env, 50) if len(result) == 5]
    play(env, 20)
    ended = sum(np.sum(np.logical_or(*step[2:4])) for step in steps)
    assert command("replay verify runs/a.bgr")[-1]["episodes"] == ended >= 5


def test_runs_of_one_name_are_told_apart_by_their_folders():
    def run_id(path, **labels):
        with bitgym.Recording(path, **labels) as recording:
            bitgym.evaluate("random", "lava", episodes=1, record=recording)
        assert command(f"replay info {path} --episode 0")[-1]["run_id"] == recording.run_id
        return recording.run_id

    ppo = run_id("ppo/train.bgr", run="seed0")
    assert run_id(Path("ppo/test.bgr").absolute(), run="seed0") == ppo
    assert run_id("tests/ppo.bgr", run="seed0", run_id=ppo) == ppo
    assert len({ppo, run_id("dqn/train.bgr", run="seed0"), run_id("ppo/b.bgr", run="seed1")}) == 3
    assert run_id("ppo/unnamed.bgr") is None


def test_an_episode_that_was_under_way_is_left_out():
    env = bitgym.Env("lava", level=bitgym.Level.from_text("lava", "U . G"))
    env.step(1)
    with bitgym.Recording("a.bgr") as recording:
        recording.attach(env).step(1)
        env.reset()
        for action in (0, 1, 1, 1):
            env.step(action)
    assert [replay.actions for replay in bitgym.Replays("a.bgr")] == [[0, 1, 1]]


def test_a_trajectory_is_what_the_environment_gave(game):
    env = bitgym.Env(game, obs="flat", max_steps=12)
    with bitgym.Recording("a.bgr") as recording:
        results = [recording.attach(env).reset(seed=2)]
        while env.episode.status == "playing":
            results.append(env.step(len(results) % 2))
    steps = bitgym.Replays("a.bgr")[0].trajectory()
    assert_same(steps.observations, np.array([result[0] for result in results]))
    assert_same(steps.action_masks, np.array([r[-1]["action_mask"] for r in results], bool))
    for i, column in enumerate((steps.rewards, steps.terminated, steps.truncated), 1):
        assert column.tolist() == [result[i] for result in results[1:]]
    assert steps.illegal.tolist() == [result[4]["illegal"] for result in results[1:]]


def test_a_trajectory_has_the_solvers_labels():
    with bitgym.Recording("a.bgr") as recording:
        bitgym.evaluate("solver", "lava", episodes=1, record=recording)
        env = recording.attach(bitgym.Env("lava", level=bitgym.Level.from_text("lava", "U B G")))
        env.step(1), env.reset()
        bitgym.evaluate("solver", "blast", episodes=1, max_steps=4, record=recording)
    won, hopeless, endless = (each.trajectory(labels=True) for each in bitgym.Replays("a.bgr"))
    steps = len(won.actions)
    assert won.moves_to_win.tolist() == list(range(steps, -1, -1)) and won.winnable.all()
    assert won.best_actions[range(steps), won.actions].all()
    assert np.isnan(hopeless.moves_to_win).all() and not hopeless.best_actions.any()
    assert not hopeless.winnable.any() and np.isnan(endless.winnable).all()
    assert endless.best_actions[:-1].any(axis=1).all()


def test_a_file_is_a_sequence_that_can_be_searched():
    replays, result = recorded(episodes=200)
    assert len(replays) == replays.verify()["episodes"] == 200
    assert [(r.seed, r.status) for r in replays] == [(e.seed, e.status) for e in result.played]
    assert [r.number for r in (replays[-1], *replays[5:9:2])] == [199, 5, 7]
    assert len(replays.select(status="won", tags="x")) == round(200 * result.win_rate) > 0
    [longest] = replays.select(order="longest", limit=1, game="lava", player="dice")
    assert len(longest.actions) == max(episode.length for episode in result.played)
    assert replays.select(player="other") == []
    assert pickle.loads(pickle.dumps(longest)).about == longest.about
    assert pickle.loads(pickle.dumps(replays))[3].about == replays[3].about
    for number in (200, -201):
        with pytest.raises(IndexError):
            replays[number]


def test_several_files_read_as_one():
    whole, _ = recorded()
    parts = {"one.bgr": whole[:12], "none.bgr": [], "two.bgr": whole[12:]}
    for name, episodes in parts.items():
        with bitgym.Recording(name) as recording:
            for replay in episodes:
                recording.add(replay)

    def seeds(replays):
        return [replay.seed for replay in replays]

    replays = pickle.loads(pickle.dumps(bitgym.Replays(*parts)))
    assert seeds(replays) == seeds(bitgym.Replays(list(parts))) == seeds(whole)
    assert (replays[-1].path.name, replays[-1].number, len(replays)) == ("two.bgr", 17, 30)
    assert replays.verify() == whole.verify()
    assert replays.summary["groups"] == whole.summary["groups"]
    for filters in ({"order": "shortest", "limit": 7}, {"limit": 14}, {"status": "lost"}):
        assert seeds(replays.select(**filters)) == seeds(whole.select(**filters))

    Path("one.bgr").write_bytes(Path("one.bgr").read_bytes()[:-3])
    replays = bitgym.Replays("two.bgr", "one.bgr", "a.bgr")
    assert len(replays) == 30 and "one.bgr" in replays.summary["trouble"]
    for read in (lambda: list(replays), replays.verify, replays.select):
        with pytest.raises(bitgym.ReplayError, match="one.bgr.*cut short"):
            read()


def test_the_stored_format_opens():
    replays = bitgym.Replays(ROOT / "tests/fixtures/v1.bgr")
    with bitgym.Recording("copy.bgr") as recording:
        for replay in replays:
            recording.add(replay)
    assert bitgym.Replays("copy.bgr").verify() == replays.verify()


def test_a_cut_file_gives_its_episodes_and_then_an_error():
    recorded()
    Path("cut.bgr").write_bytes(Path("a.bgr").read_bytes()[:-3])
    replays, read = bitgym.Replays("cut.bgr"), []
    with pytest.raises(bitgym.ReplayError, match="cut short"):
        read.extend(replays)
    assert len(read) == len(replays) == 30 and "cut short" in replays.summary["trouble"]


def test_a_recording_overwrites_nothing_and_is_finished_at_exit():
    script = "import bitgym as b; b.evaluate('random', 'lava', record=b.Recording('a.bgr'))"
    subprocess.run([sys.executable, "-c", script], check=True)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        bitgym.Recording("a.bgr")
    assert bitgym.Replays("a.bgr").verify()["episodes"] == 1000


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_cannot_damage_a_recording():
    with bitgym.Recording("a.bgr") as recording:
        env = recording.attach(bitgym.Env("lava", max_steps=1))
        if (child := os.fork()) == 0:
            try:
                env.step(0)
            except OSError as error:
                recording.close()
                os._exit(0 if "each worker" in str(error) else 1)
            finally:
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
        env.step(0)
    assert bitgym.Replays("a.bgr").verify()["episodes"] == 1


def test_pictures_are_those_of_the_command():
    replays, _ = recorded(episodes=2)
    for ending in ("gif", "apng", "png", "html"):
        bitgym.render(replays, f"ours.{ending}")
        command(f"replay render a.bgr --count 2 --out theirs.{ending}")
        assert Path(f"ours.{ending}").read_bytes() == Path(f"theirs.{ending}").read_bytes()
    assert not np.array_equal(replays[0].frame(0), replays[0].frame(1))


@pytest.mark.parametrize(
    ("name", "keyword"),
    [("a.png", "fps"), ("a.png", "together"), ("a.html", "fps"), ("a.html", "cell_size")],
)
def test_a_keyword_that_a_picture_has_no_use_for_is_refused(name, keyword):
    with pytest.raises(ValueError, match=f"{keyword} has no effect"):
        bitgym.render(recorded(episodes=2)[0], name, **{keyword: 20})


def test_a_notebook_shows_an_animation_and_names_as_text():
    with bitgym.Recording("a.bgr", player='"><script>') as recording:
        bitgym.evaluate("solver", "lava", episodes=1, record=recording)
    page = bitgym.Replays("a.bgr")[0]._repr_html_()
    assert "<script>" not in page
    assert base64.b64decode(page.split("base64,")[1].rstrip('">')).startswith(b"GIF89a")


def test_a_python_policy_enters_a_leaderboard(monkeypatch):
    _, result = recorded(episodes=1000)
    Path("token").write_text("s3cret")
    words = [BINARY, "serve", "--port", "0", "--token-file", "token", "--json"]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as service:
        try:
            url = json.loads(service.stdout.readline())["url"]
            with pytest.raises(PermissionError):
                bitgym.push("a.bgr", url)
            monkeypatch.setenv("BITGYM_TOKEN", "s3cret")
            assert bitgym.push("a.bgr", url)["ranked"] == 1
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(f"{url}/api/v1/leaderboards") as answer:
                [board] = json.load(answer)["leaderboards"]
        finally:
            service.terminate()
    [entry] = board["entries"]
    assert (entry["player"], entry["win_rate"]) == ("dice", pytest.approx(result.win_rate))
    with pytest.raises(ConnectionError):
        bitgym.push("a.bgr", url)


def test_a_label_that_a_service_would_refuse_is_refused_at_the_start():
    with pytest.raises(ValueError, match="over the limit of 256"):
        bitgym.Recording("a.bgr", player="a" * 257)
    assert not Path("a.bgr").exists()


def test_episodes_that_a_wrapper_cuts_short_are_recorded():
    with bitgym.Recording("cut.bgr") as recording:
        env = recording.attach(gym.wrappers.TimeLimit(bitgym.Env("blast"), 3))
        env.reset(seed=0)
        play(env, 12)
    replays = bitgym.Replays("cut.bgr")
    assert [(r.status, len(r.actions)) for r in replays] == [("playing", 3)] * 4
    assert replays.verify()["steps"] == 12 and replays.index(replays[2]) == 2


def test_a_shards_episodes_verify_and_play_again():
    task = bitgym.Task("lava", difficulty="medium", split="train", shard=(1, 3))
    with bitgym.Recording("shard.bgr") as recording:
        assert bitgym.evaluate("solver", task, episodes=2, record=recording).win_rate == 1
    replay = bitgym.Replays("shard.bgr")[1]
    assert replay.level == bitgym.Task("lava", difficulty="medium").level(4)
    assert replay.options == task.options and replay.trajectory().terminated[-1]


def test_a_full_disk_leaves_the_old_level_and_picture(tmp_path):
    replay = bitgym.Replays(ROOT / "tests/fixtures/v1.bgr")[0]
    level, picture = tmp_path / "a.txt", tmp_path / "a.png"
    for path in (level, picture):
        path.write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (8, limits[1]))
    try:
        with pytest.raises(OSError, match=r"a\.txt"):
            replay.level.save(level, overwrite=True)
        with pytest.raises(OSError, match=r"a\.png"):
            bitgym.render(replay, picture)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old", "old"]
