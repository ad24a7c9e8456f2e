"""A network's body as a features extractor for Stable-Baselines3."""

from typing import Any

import gymnasium
from torch import Tensor, nn

from .._task import Task
from ._network import Network


class FeaturesExtractor(nn.Module):
    """A `Network` without its output layer, for the `policy_kwargs` of a `MultiInputPolicy`.

    Args:
        observation_space: Stable-Baselines3 passes it. The observations must be plain planes.
        game: As for `Network`.
        **keywords: `source`, `kernels` and the settings, as for `Network`.
    """

    def __init__(
        self, observation_space: gymnasium.Space[Any], game: str | Task, **keywords: Any
    ) -> None:
        super().__init__()
        self.network = Network(game, **keywords)
        if self.network.state_size > 0:
            raise ValueError(
                "a features extractor cannot keep a GRU's state; leave out `recurrent`"
            )
        if not _is_like(observation_space, self.network.task):
            raise ValueError(
                f"the observations are not those of {self.network.task}. Pass the environment's "
                "`task` as `game`; it needs obs='planes', with no `crop` and no `unit_scale`"
            )
        self.network.output.requires_grad_(False)
        self.features_dim = self.network.latent_size

    def forward(self, observations: dict[str, Tensor]) -> Tensor:
        """Return `Network.latent`."""
        return self.network.latent(observations)[0]


def _is_like(space: gymnasium.Space[Any], task: Task) -> bool:
    """Return whether a space has the task's planes and features, on boards of any size."""
    if not isinstance(space, gymnasium.spaces.Dict) or task.options["obs"] != "planes":
        return False
    both: list[Any] = [space, task.observation_space()]
    given, own = ((it["planes"].high[:, 0, 0].tolist(), it.get("features")) for it in both)
    return given == own
