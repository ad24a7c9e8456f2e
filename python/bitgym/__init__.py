"""Puzzle and arcade games as fast, solvable, exactly replayable RL environments.

Importing this package registers each game with Gymnasium, as `bitgym/Lava-v0` and so on:

    env = gymnasium.make("bitgym/Lava-v0", difficulty="medium")
    envs = gymnasium.make_vec("bitgym/Lava-v0", num_envs=1024)

`bitgym.text` has the games for language models. `bitgym.torch`, `bitgym.sb3`, `bitgym.minari`,
`bitgym.ray`, `bitgym.trl`, `bitgym.openenv` and `bitgym.inspect` need the extras of the same names.
"""

import gymnasium as _gymnasium

from . import _native, text
from ._agent import Agent
from ._env import Env
from ._evaluation import Evaluation, Policy, evaluate
from ._generation import generate
from ._level import PRIVATE_LEVELS, Level, read_levels
from ._native import ReplayError
from ._network import Network, Prediction
from ._recording import Recording, push
from ._replay import Replay, Trajectory, render
from ._replays import Replays
from ._report import Report, report
from ._results import Diagnosis, Episode, Label, Proof, Solution
from ._sampler import LevelSampler
from ._simulator import Children, Simulator, Steps
from ._task import Task, games
from ._training import Run, train
from ._vector import VectorEnv

__version__ = _native.VERSION
__all__ = [
    "PRIVATE_LEVELS",
    "Agent",
    "Children",
    "Diagnosis",
    "Env",
    "Episode",
    "Evaluation",
    "Label",
    "Level",
    "LevelSampler",
    "Network",
    "Policy",
    "Prediction",
    "Proof",
    "Recording",
    "Replay",
    "ReplayError",
    "Replays",
    "Report",
    "Run",
    "Simulator",
    "Solution",
    "Steps",
    "Task",
    "Trajectory",
    "VectorEnv",
    "evaluate",
    "games",
    "generate",
    "push",
    "read_levels",
    "render",
    "report",
    "text",
    "train",
]


def _publish() -> None:
    # Pickles name a class by its module, and the private ones may be rearranged.
    for name in set(__all__) - {"Policy", "PRIVATE_LEVELS", "text"}:
        globals()[name].__module__ = __name__
    for game in games():
        _gymnasium.register(
            f"bitgym/{game}",
            entry_point="bitgym:Env",
            vector_entry_point="bitgym:VectorEnv",
            kwargs={"game": game},
            # Neither wrapper has anything to catch here, and both would hide `action_masks`.
            order_enforce=False,
            disable_env_checker=True,
        )
        _gymnasium.register(
            "bitgym/" + game.replace("-v", "Text-v"),
            entry_point="bitgym.text:TextEnv",
            kwargs={"game": game},
            order_enforce=False,
            disable_env_checker=True,
        )


_publish()
