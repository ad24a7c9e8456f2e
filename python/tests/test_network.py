import pickle
import runpy
import sys

import numpy as np
import pytest
from conftest import ROOT, assert_same

import bitgym


@pytest.mark.parametrize("obs", ["planes", "packed"])
@pytest.mark.parametrize("game", ["lava", "castle", "spark", "sokoban"])
def test_the_best_logit_is_the_move_of_the_agent(game, obs):
    task = bitgym.Task(game, obs=obs, difficulty="medium", max_steps=40)
    network = pickle.loads(pickle.dumps(bitgym.Network("pretrained", task)))

    def policy(observations, masks):
        logits, values, _ = network.predict(observations, masks)
        assert np.array_equal(np.isfinite(logits), masks) and np.isfinite(values).all()
        return logits.argmax(1)

    ours, theirs = (bitgym.evaluate(it, task, episodes=10) for it in (policy, "pretrained"))
    assert ours.played == theirs.played


def test_the_best_afterstate_is_the_move_of_blasts_agent():
    task = bitgym.Task("blast", dealer="blind", revives=False, max_steps=30)
    network = bitgym.Network("pretrained", task)

    def policy(observations, masks, envs):
        simulator = envs[0].simulator()
        children = simulator.afterstates([0])
        values = network.predict(simulator.observe(children.states)).values
        scores = children.rewards + np.float32(0.9) * values * ~children.terminated
        return [children.actions[scores.argmax()]]

    ours, theirs = (bitgym.evaluate(it, task, episodes=1) for it in (policy, "pretrained"))
    assert ours.played == theirs.played


def test_a_gru_carries_its_state_from_step_to_step():
    path = ROOT / "tests/fixtures/v1-networks/gru.safetensors"
    network = bitgym.Network(path, "lava")

    class Remembering:
        def begin(self, seeds):
            self.state = None

        def __call__(self, observations, masks, rows):
            state = None if self.state is None else self.state[rows]
            logits, _, state = network.predict(observations, masks, state)
            self.state = state if self.state is None else self.state
            self.state[rows] = state
            return logits.argmax(1)

    ours, theirs = (bitgym.evaluate(it, "lava", episodes=40) for it in (Remembering(), path))
    assert ours.played == theirs.played


def test_observations_in_another_form_are_refused():
    network = bitgym.Network("pretrained", "lava")
    with pytest.raises(ValueError, match=r"shape \(N, 10, 8, 8\), not \(2, 10, 10, 12\)"):
        network.predict(bitgym.VectorEnv("lava", 2, difficulty="medium").reset()[0])
    with pytest.raises(ValueError, match="leave out `crop`"):
        bitgym.Network("pretrained", "lava", crop=3)
    assert_same(network.predict({"planes": np.zeros((0, 10, 8, 8))}).logits, np.zeros((0, 4)))


def test_the_tree_search_of_the_example_wins(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["mcts.py", "--episodes", "6", "--simulations", "16"])
    runpy.run_path(str(ROOT / "python/examples/mcts.py"), run_name="__main__")
    searching = capsys.readouterr().out.splitlines()[1]
    assert float(searching.split("win_rate=")[1].split(",")[0]) >= 0.5
