"""A network as a module: a window and a tower, then an optional GRU, then an MLP."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn import functional

from .. import _checks, _native
from .._checks import PathArg
from .._task import Task, option_text, task_of
from ._board import Boards
from ._flood import FloodTower
from ._kernels import Kernels
from ._linear import Linear
from ._ntuple import NtupleInputs
from ._placement import PlacementTower
from ._resnet import ResnetTower
from ._unpack import unpack

Observations: TypeAlias = Mapping[str, Tensor | ArrayLike]

SETTINGS = (
    *("algo", "network", "hidden", "view_radius", "channels", "blocks"),
    *("layer_norm", "recurrent", "symmetric", "gamma"),
)
"""The training settings that a checkpoint depends on."""


class Outputs(NamedTuple):
    """As `bitgym.Prediction`, in tensors."""

    logits: Tensor
    values: Tensor
    state: Tensor


class Network(nn.Module):
    """One of the networks that `bitgym train` trains, with the same outputs.

    Args:
        game: A game's id or name, or a `Task`, whose `obs` is `planes` or `packed`.
        source: `pretrained`, the folder of a training run, or a checkpoint. By default the weights
            are random, and follow `torch.manual_seed`.
        kernels: Whether bitgym's CPU kernels stand in for all layers but the last. Turn them off
            to change or hook those layers, to export the module, or for second derivatives. They
            are not used on another device, in another precision, with a GRU, or on inputs that
            need a gradient or have fractions in their planes.
        **settings: For random weights, the training settings `network`, `hidden`, `view_radius`,
            `channels`, `blocks`, `layer_norm`, `recurrent` and `symmetric`. `algo` chooses their
            defaults and says what the outputs mean, and a search discounts values by `gamma`.

    Attributes:
        task: The task.
        steps: How many steps its weights had been trained for when they were loaded.
        latent_size: The length of the vector that `latent` returns.
        state_size: That of the GRU's state, or 0.
    """

    def __init__(
        self,
        game: str | Task,
        source: PathArg | None = None,
        *,
        kernels: bool = True,
        **settings: Any,
    ) -> None:
        super().__init__()
        self.task, self.kernels = task_of(game, {}), kernels
        network = _native_network(self.task, source, settings)
        self._kernels, self.steps = Kernels(network.to_bytes(), self.task), network.steps()
        self._about: dict[str, Any] = json.loads(self._kernels.native.describe())
        about, layers = self._about, _layers(self._kernels.native, self._about["layers"])
        self._in_order = tuple(layers.values())

        cells = about["view"]["window"][0] * about["view"]["window"][1]
        self.ntuples = NtupleInputs(about["ntuples"], cells) if "ntuples" in about else None
        self.window = layers["layers.0"]
        self.tower = _tower(about["tower"], layers) if about["tower"] else None
        self.summary = layers.get("summary")
        self.gru_input, self.gru_memory = layers.get("gru.input"), layers.get("gru.memory")
        depth = len(about["hidden"])
        self.hidden = nn.ModuleList(layers[f"layers.{index}"] for index in range(1, depth))
        self.output = layers[f"layers.{depth}"]

        inputs, outputs = self.output.weight_index.shape
        self._placements = about["actions"] + 1 - outputs if "tower.logit" in layers else 0
        self.latent_size: int = self._placements + inputs
        self.state_size: int = about["hidden"][0] if about["recurrent"] else 0

    def forward(
        self,
        observations: Observations,
        masks: Tensor | ArrayLike | None = None,
        state: Tensor | None = None,
    ) -> Outputs:
        """Run the network on a batch of tensors or arrays, which are moved to its device.

        Args:
            observations: Where the game has a player, the boards may have any size.
            masks: The legal actions, by default all.
            state: The GRU's state from the previous step, with zeros where an episode starts.
        """
        planes, features, masks = self._tensors(observations, masks)
        latent, state = self._latent(planes, features, masks, state)
        outputs = self.output(latent[:, self._placements :])
        logits = torch.cat([latent[:, : self._placements], outputs[:, :-1]], 1)
        logits = logits.where(masks, -torch.inf) if logits.shape[1] > 0 else logits
        values = outputs[:, -1] if self.ntuples is None else outputs[:, -1].sigmoid()
        return Outputs(logits, self._about["value_scale"] * values, state)

    def latent(
        self, observations: Observations, state: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return the latent vector, for a head of your own, and the GRU's next state.

        That vector has the logits of any placements, and then the last hidden layer.
        """
        return self._latent(*self._tensors(observations, None), state)

    def _latent(
        self, planes: Tensor, features: Tensor, masks: Tensor, state: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        like = self.output.weight
        zeros = like.new_zeros(len(planes), self.state_size)
        state = zeros if state is None else torch.as_tensor(state).to(like)
        suits_kernels = like.is_cpu and like.dtype == torch.float32 and self.state_size == 0
        if self.kernels and suits_kernels and len(planes) > 0 and _are_plain(planes, features):
            return self._kernels(self._free_parameters(), planes, features, masks), state

        boards = Boards(self._about["view"], planes.to(like.dtype), features)
        x = self.window(boards.window() if self.ntuples is None else self.ntuples(boards))
        placements = None
        if self.tower is not None and self.summary is not None:
            summary, placements = self.tower(boards)
            x = x + self.summary(summary)
        x = self._activate(x)
        if self.gru_input is not None and self.gru_memory is not None:
            state = _gru_step(self.gru_input(x), self.gru_memory(state), state)
            x = torch.cat([x, state], 1)
        for layer in self.hidden:
            x = self._activate(layer(x))
        return (x if placements is None else torch.cat([placements, x], 1)), state

    def save(self, path: PathArg, *, steps: int | None = None) -> None:
        """Write a checkpoint, which every command and `bitgym.evaluate` take as an agent.

        Args:
            path: A file, usually ending in `.safetensors`.
            steps: How many steps it has been trained for in all, which reports show.
        """
        steps = self.steps if steps is None else _checks.integer("steps", steps)
        parameters = self._free_parameters().detach().float().cpu().numpy()
        self._kernels.native.to_network(parameters, steps).save(path)

    def _tensors(
        self, observations: Observations, masks: Tensor | ArrayLike | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the planes, the features and the masks on the device, after checking them."""
        if not isinstance(observations, Mapping):
            raise TypeError(f"observations must be a dict, not {type(observations).__name__}")
        like, task = self.output.weight, self.task
        planes = torch.as_tensor(observations["planes"], device=like.device)
        planes = unpack(planes, task) if task.options["obs"] == "packed" else planes
        if planes.ndim != 4 or planes.shape[1] != len(task.planes):
            expected = f"(N, {len(task.planes)}, H, W)"
            raise ValueError(f"planes must have the shape {expected}, not {tuple(planes.shape)}")
        features = like.new_empty(len(planes), 0)
        if task.features:
            features = torch.as_tensor(observations["features"]).to(like)
        shape = len(planes), task.num_actions
        masks = like.new_ones(shape) if masks is None else torch.as_tensor(masks)
        if masks.shape != shape:
            raise ValueError(f"masks must have the shape {shape}, not {tuple(masks.shape)}")
        return planes, features, masks.to(like.device, torch.bool)

    def _activate(self, x: Tensor) -> Tensor:
        return (functional.layer_norm(x, x.shape[1:]) if self._about["layer_norm"] else x).relu()

    def _free_parameters(self) -> Tensor:
        return torch.cat([own.flatten() for it in self._in_order for own in (it.weight, it.bias)])


def _are_plain(planes: Tensor, features: Tensor) -> bool:
    """Return whether the kernels can take these, which read bytes and give inputs no gradient."""
    if planes.requires_grad or features.requires_grad:
        return False
    return planes.dtype == torch.uint8 or torch.equal(planes.byte().to(planes.dtype), planes)


def _native_network(
    task: Task, source: PathArg | None, settings: dict[str, Any]
) -> _native.Network:
    for name in settings:
        if source is not None:
            raise ValueError(f"{name!r} has no effect on a network that is loaded; leave it out")
        if name not in SETTINGS:
            advice = "the game's options go in a Task"
            raise ValueError(f"a network takes {', '.join(SETTINGS)}, and not {name!r}; {advice}")
    if source is not None:
        return _native.Network.find(source, task.id)
    pairs = [(name, option_text(value, ",")) for name, value in settings.items()]
    seed = int(torch.randint(2**62, ()))
    return _native.Network.untrained(task._native, [*pairs, ("seed", str(seed))])


def _layers(kernels: _native.Kernels, shapes: list[Any]) -> dict[str, Linear]:
    """Return each layer by the name that it has in a checkpoint."""
    free, sources = torch.from_numpy(kernels.parameters()), kernels.sources().astype("int64")
    parts = torch.from_numpy(sources).split([(rows + 1) * columns for _, (rows, columns) in shapes])
    return {
        name: Linear(own.view(-1, columns), free)
        for (name, (_, columns)), own in zip(shapes, parts, strict=True)
    }


def _tower(about: dict[str, Any], layers: dict[str, Linear]) -> nn.Module:
    kinds = {"resnet": ResnetTower, "placement": PlacementTower}
    tower: nn.Module = kinds.get(about["kind"], FloodTower)(layers, about["blocks"])
    return tower


def _gru_step(from_input: Tensor, from_state: Tensor, state: Tensor) -> Tensor:
    """Return the next state, as `nn.GRUCell` computes it from its two linear layers."""
    x, h = from_input.chunk(3, 1), from_state.chunk(3, 1)
    reset, update = (x[0] + h[0]).sigmoid(), (x[1] + h[1]).sigmoid()
    return (1 - update) * (x[2] + reset * h[2]).tanh() + update * state
