import copy
import pickle

import numpy as np
import pytest
import torch
from conftest import ROOT, command, play
from sb3_contrib import MaskablePPO

import bitgym
from bitgym.sb3 import VecEnv
from bitgym.torch import FeaturesExtractor, Network, unpack

OLD = ROOT / "tests/fixtures/v1-networks"
NETWORKS = [
    *((game, {"source": "pretrained"}) for game in bitgym.games()),
    ("lava", {"source": OLD / "gru.safetensors"}),
    ("spark", {"source": OLD / "heading-flood.safetensors"}),
    ("lava", {}),
    ("lava", {"network": "resnet", "blocks": 1}),
    ("castle", {"network": "mlp", "hidden": [32], "view_radius": 3}),
    ("blast", {}),
    ("blast", {"network": "placement", "algo": "afterstate"}),
    ("blast", {"network": "resnet", "blocks": 1}),
    ("blast", {"network": "mlp", "layer_norm": False}),
]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def batch(task, count=130):
    envs = bitgym.VectorEnv(task, count, autoreset_mode="same_step")
    envs.reset(seed=0)
    return play(envs, 7)[-1][0], envs.action_masks()


def shaken(network):
    """A new network's biases are 0 and its outputs nearly so, which would hide a mistake."""
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 0.02 * torch.randn_like(parameter) * (network.steps == 0)
    return network


@pytest.mark.parametrize(("game", "keywords"), NETWORKS)
def test_pytorch_the_kernels_and_the_saved_checkpoint_have_the_same_outputs(game, keywords):
    task = bitgym.Task(game)
    network, (observations, masks) = shaken(Network(task, **keywords)), batch(task)
    network.save("saved.safetensors")
    state = torch.randn(len(masks), network.state_size)
    for source in {"saved.safetensors", keywords.get("source", "saved.safetensors")}:
        expected = bitgym.Network(source, task).predict(observations, masks, state)
        for network.kernels in (True, False):
            for ours, theirs in zip(network(observations, masks, state), expected, strict=True):
                np.testing.assert_allclose(ours.detach(), theirs, rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize(("game", "keywords"), NETWORKS)
def test_the_kernels_have_the_gradient_that_pytorch_finds(game, keywords):
    task = bitgym.Task(game)
    network, (observations, _) = shaken(Network(task, **keywords)), batch(task)
    trained, gradients = [it for it in network.parameters() if it.requires_grad], []
    for network.kernels in (True, False):
        logits, values, _ = network(observations)
        loss = (0.1 * logits).sin().sum() + (0.1 * values).sin().sum()
        gradients.append(torch.cat([it.flatten() for it in torch.autograd.grad(loss, trained)]))
    assert (gradients[0] - gradients[1]).norm() < 0.02 * gradients[1].norm()


def test_a_module_that_was_trained_here_plays_in_the_commands():
    task, (right, left) = bitgym.Task("lava"), (1, 3)
    network, (observations, _) = Network(task, network="mlp", symmetric=False), batch(task)
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(20):
        optimizer.zero_grad()
        logits = network(observations).logits
        (logits[:, left] - logits[:, right]).sigmoid().mean().backward()
        optimizer.step()
    network.save("mine.safetensors", steps=123)
    [line] = command("eval lava --agent mine.safetensors --episodes 30 --record a.bgr")
    ours = bitgym.evaluate(lambda *it: network(*it).logits.argmax(1), task, episodes=30)
    assert (ours.mean_length, ours.win_rate) == (line["mean_length"], line["win_rate"])
    assert np.mean([replay.actions[0] == right for replay in bitgym.Replays("a.bgr")]) > 0.4
    assert bitgym.evaluate("mine.safetensors", task, episodes=5, states=20_000).win_rate == 1
    assert Network(task, "mine.safetensors").steps == 123


def test_shared_weights_turn_with_the_board():
    task = bitgym.Task("lava")
    network, (observations, _) = shaken(Network(task)), batch(task)
    clockwise = {"planes": np.rot90(observations["planes"], -1, (2, 3)).copy()}
    torch.testing.assert_close(network(clockwise).logits, network(observations).logits.roll(1, 1))


def test_copies_and_other_boards_and_precisions_have_the_same_outputs():
    network, (observations, _) = (
        Network("lava", "pretrained"),
        batch(bitgym.Task("lava", size="9x12")),
    )
    fresh = Network("lava", "pretrained")
    fresh.load_state_dict(network.state_dict())
    for other in (copy.deepcopy(network).double(), pickle.loads(pickle.dumps(network)), fresh):
        expected = network(observations).logits
        torch.testing.assert_close(
            other(observations).logits.float(), expected, atol=1e-2, rtol=1e-2
        )


def test_packed_observations_unpack_to_the_planes(game):
    for options in [{}, {"crop": 2}][: 1 + (game != "Blast-v0")]:
        task = bitgym.Task(game, obs="packed", **options)
        planes, packed = (batch(it)[0]["planes"] for it in (bitgym.Task(game, **options), task))
        assert np.array_equal(unpack(torch.as_tensor(packed), task), planes)
    tasks = bitgym.Task(game), bitgym.Task(game, obs="packed")
    torch.testing.assert_close(*(Network(it, "pretrained")(batch(it)[0]) for it in tasks))


def test_a_model_with_the_extractor_trains_and_is_saved():
    extractor = {"features_extractor_class": FeaturesExtractor}
    keywords = extractor | {"features_extractor_kwargs": {"game": "castle"}}
    envs = VecEnv("castle", 8)
    model = MaskablePPO("MultiInputPolicy", envs, n_steps=8, policy_kwargs=keywords)
    before = model.policy.features_extractor.network.window.weight.clone()
    model.learn(64).save("model")
    after = MaskablePPO.load("model").policy.features_extractor.network.window.weight
    assert torch.equal(after, model.policy.features_extractor.network.window.weight)
    assert not torch.equal(after, before)
    for options in ({"obs": "packed"}, {"unit_scale": True}):
        with pytest.raises(ValueError, match="obs='planes'"):
            MaskablePPO("MultiInputPolicy", VecEnv("castle", **options), policy_kwargs=keywords)


def test_what_would_have_no_effect_or_not_open_is_refused():
    with pytest.raises(ValueError, match="options go in a Task"):
        Network("lava", difficulty="hard")
    with pytest.raises(ValueError, match="no effect"):
        Network("lava", "pretrained", blocks=3)
    network = Network("lava")
    network.output.bias.data.fill_(torch.nan)
    with pytest.raises(ValueError, match="diverged"):
        network.save("nan.safetensors")


def test_planes_with_fractions_or_gradients_give_what_the_plain_layers_do():
    planes = torch.as_tensor(bitgym.VectorEnv("lava", 4).reset(seed=0)[0]["planes"]).float()
    fast, plain = (bitgym.torch.Network("lava", "pretrained", kernels=it) for it in (True, False))
    dimmed = {"planes": 0.9 * planes}
    assert torch.allclose(fast(dimmed).values, plain(dimmed).values)
    fast({"planes": planes.requires_grad_()}).values.sum().backward()
    assert planes.grad.abs().sum() > 0
    with pytest.raises(ValueError, match="whole numbers"):
        bitgym.Network("pretrained", "lava").predict({"planes": dimmed["planes"].numpy()})
    with pytest.raises(TypeError, match="`save` it"):
        bitgym.evaluate(fast, "lava")
