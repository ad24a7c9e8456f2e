"""The games as an OpenEnv environment, with its server and client. It needs the extra `openenv`.

uvicorn.run(create_app("lava", difficulty="medium"), port=8000)

with GameClient("http://localhost:8000").sync() as env:
    result = env.reset(seed=1)
    result = env.step(GameAction(reply="up, right"))
"""

import uuid
from functools import partial
from typing import Any

from fastapi import FastAPI
from openenv.core import EnvClient
from openenv.core.client_types import StepResult
from openenv.core.env_server import Action, Environment, Observation, State, create_fastapi_app
from openenv.core.env_server.types import EnvironmentMetadata

from . import __version__
from ._task import Task
from .text import TextEnv


class GameAction(Action):
    """All that the model wrote, with one move or several."""

    reply: str


class GameObservation(Observation):
    """What `TextEnv` gives. `reward` is the game's own for the last reply."""

    text: str
    """What the last reply did, and the state."""
    messages: list[dict[str, Any]]
    """The whole prompt for the next reply, with the rules."""
    truncated: bool = False
    illegal: bool = False
    won: bool = False
    score: float = 0.0
    """The `reward` of the episode's `Score`."""


class GameEnvironment(Environment[GameAction, GameObservation, State]):
    """A `TextEnv`, with the same arguments, behind OpenEnv's interface."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, game: str | Task, **options: Any) -> None:
        super().__init__()
        self.env, self._episode_id = TextEnv(game, **options), str(uuid.uuid4())

    def reset(
        self, seed: int | None = None, episode_id: str | None = None, **options: Any
    ) -> GameObservation:
        """Start an episode. `level=` plays the level with that index or name."""
        text, _ = self.env.reset(seed=seed, options=options)
        self._episode_id = episode_id or str(uuid.uuid4())
        return self._observation(text)

    def step(self, action: GameAction, timeout_s: float | None = None, **_: Any) -> GameObservation:
        """Play the moves of a reply."""
        text, reward, _terminated, truncated, info = self.env.step(action.reply)
        return self._observation(text, reward=reward, truncated=truncated, illegal=info["illegal"])

    def _observation(self, text: str, **fields: Any) -> GameObservation:
        score, done = self.env.score(), self.env.episode.status != "playing"
        messages = [dict(message) for message in self.env.messages()]
        return GameObservation(
            text=text, messages=messages, done=done, won=score.won, score=score.reward, **fields
        )

    @property
    def state(self) -> State:
        """The episode's id and length. Its seed is left out, since that tells the future."""
        return State(episode_id=self._episode_id, step_count=self.env.episode.length)

    def get_metadata(self) -> EnvironmentMetadata:
        """Return the game's id, and its rules as the description."""
        name = f"bitgym/{self.env.task.id}"
        return EnvironmentMetadata(name=name, description=self.env.rules, version=__version__)

    def close(self) -> None:
        """Close the environment."""
        self.env.close()


def create_app(game: str | Task, *, max_concurrent_envs: int = 256, **options: Any) -> FastAPI:
    """Return a server that gives each client a `GameEnvironment` with these arguments."""
    own = {name: options.pop(name) for name in ("format", "history") if name in options}
    # Wrong options fail here and not in a session, and all sessions share the task's levels.
    make = partial(GameEnvironment, TextEnv(game, **own, **options).task, **own)
    return create_fastapi_app(make, GameAction, GameObservation, max_concurrent_envs)


class GameClient(EnvClient[GameAction, GameObservation, State]):
    """The client of such a server."""

    def _step_payload(self, action: GameAction) -> dict[str, Any]:
        return action.model_dump()

    def _parse_result(self, payload: dict[str, Any]) -> StepResult[GameObservation]:
        ending = {"reward": payload.get("reward"), "done": payload.get("done", False)}
        return StepResult(GameObservation(**payload["observation"] | ending), **ending)

    def _parse_state(self, payload: dict[str, Any]) -> State:
        return State(**payload)
