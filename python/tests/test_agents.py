"""Reports, agents as players, and the solver's explanations."""

import subprocess

import gymnasium
import numpy as np
import pytest
from conftest import BINARY, Dice, command

import bitgym


def test_a_report_has_the_commands_rows_and_table():
    words = "report lava random pretrained -o difficulty=medium --episodes 30 --diagnose"
    report = bitgym.report(
        ["random", "pretrained"], "lava", difficulty="medium", episodes=30, diagnose=True
    )
    assert report.rows == command(words)
    assert f"{report}\n" == subprocess.check_output([BINARY, *words.split()], text=True)


def test_the_recordings_of_a_policy_share_a_row_with_an_interval():
    for seed in range(3):
        with bitgym.Recording(f"-{seed}.bgr", player="<b>[x](y)", run=f"seed{seed}") as recording:
            bitgym.evaluate(Dice(), "lava", episodes=200, seed=seed, record=recording)
    report = bitgym.report([f"-{seed}.bgr" for seed in range(3)], "lava")
    [row] = report.rows
    assert len(row["runs"]) == 3 and row["test"]["low"] < row["test"]["iqm"] < row["test"]["high"]
    assert "<b>" not in report._repr_markdown_() and "\\[x]" in report._repr_markdown_()


def test_a_report_refuses_what_it_cannot_compare():
    with pytest.raises(TypeError, match="recorded"):
        bitgym.report(Dice(), "lava")
    with pytest.raises(ValueError, match="`states` needs a network"):
        bitgym.report("random", "lava", states=5)
    with pytest.raises(ValueError, match="did you mean `solver`"):
        bitgym.report("solvr", "lava")


def wins(states):
    envs = bitgym.VectorEnv("lava", 60, autoreset_mode="disabled", difficulty="hard", split="test")
    envs.reset(seed=0, options={"level": list(range(60))})
    agent, over = bitgym.Agent("pretrained", envs, states=states), False
    while not np.all(over):
        _, _, terminated, truncated, info = envs.step(agent.act())
        over = terminated | truncated
    return info["is_success"].tolist()


@pytest.mark.parametrize("states", [None, 500])
def test_an_agent_plays_a_batch_as_it_plays_an_evaluation(states):
    result = bitgym.evaluate("pretrained", "lava", difficulty="hard", episodes=60, states=states)
    assert wins(states) == [episode.status == "won" for episode in result.played]


def test_the_solver_plans_again_when_another_action_is_played():
    env = gymnasium.wrappers.RecordEpisodeStatistics(bitgym.Env("sokoban"))
    agent, detours = bitgym.Agent("solver", env), 0
    for seed in range(10):
        env.reset(seed=seed)
        advice = agent.act()
        env.step((advice + 1) % 4)
        moves = env.unwrapped.label().moves_to_win
        for _ in range(moves or 0):
            env.step(agent.act())
        assert (env.unwrapped.episode.status == "won") == (moves is not None)
        detours += moves is not None
    assert detours > 3


def test_an_action_is_explained_as_the_solve_command_does():
    env = bitgym.Env("blast", level="opening")
    env.reset(seed=0)
    printed = subprocess.check_output([BINARY, "solve", "blast", "opening"], text=True)
    assert f"1. {env.explain(env.solve().actions[0])}" in printed
    lava = bitgym.Env("lava")
    assert lava.explain(2) == lava.task.action_names[2]


def test_a_check_says_what_is_cut_off():
    drawing = "#######\n#S.?.P#\n#X#####"
    assert bitgym.Level.from_text("castle", drawing.replace("?", ".")).check().accepted
    proof = bitgym.Level.from_text("castle", drawing.replace("?", "#")).check()
    assert not proof.accepted and "!" in proof.rejection


def test_a_replay_is_diagnosed_as_in_an_evaluation():
    with bitgym.Recording("random.bgr") as recording:
        result = bitgym.evaluate("random", "lava", episodes=40, diagnose=True, record=recording)
    found = [replay.diagnose() for replay in bitgym.Replays("random.bgr")]
    assert [it is None for it in found] == [it.status == "won" for it in result.played]
    failed = [it for it in found if it is not None]
    assert [it.cause for it in failed] == [it["cause"] for it in result.failures["episodes"]]
    fatal = next(it for it in failed if it.cause == "fatal_move")
    assert fatal.text.startswith(f"Move {fatal.step} ") and fatal.action != fatal.solver_action
