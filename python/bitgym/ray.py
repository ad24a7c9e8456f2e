"""Generation, evaluation and RLlib on a Ray cluster. It needs `pip install 'bitgym[ray]'`.

Call `ray.init` first. Every node needs the same version of bitgym.
"""

import copy
from collections import deque
from collections.abc import Generator
from contextlib import closing
from typing import Any

import gymnasium
import numpy as np
import ray

from . import _native, _seeding
from ._checks import PathArg
from ._env import Env
from ._evaluation import Evaluation, EvaluationJob, Play, Policy
from ._generation import GenerationJob, ProvenSpan
from ._level import Level
from ._recording import Recording
from ._task import Task

__all__ = ["evaluate", "generate", "make_env"]


def generate(game: str, count: int, *, seed: int = 0, **options: Any) -> list[Level]:
    """Return what `bitgym.generate` does, with each span of candidates tried by one Ray task."""
    job = GenerationJob.of(game, seed, options, span=1024)
    prove = ray.remote(GenerationJob.prove)
    # The candidates have no end, so only enough tasks are started to keep every core busy.
    ahead = 2 * max(1, int(ray.cluster_resources().get("CPU", 1))) if ray.is_initialized() else 2

    def spans() -> Generator[ProvenSpan, None, None]:
        pending: deque[Any] = deque()
        try:
            for first in job.spans():
                pending.append(prove.remote(job, first, 1))
                if len(pending) > ahead:
                    yield ray.get(pending.popleft())
        finally:
            for task in pending:
                ray.cancel(task)

    with closing(spans()) as proven:
        return job.first_levels(proven, count)


def evaluate(
    policy: Policy | PathArg,
    game: str | Task,
    *,
    episodes: int = 1000,
    seed: int = 0,
    batch_size: int = 125,
    states: int | None = None,
    beam: int | None = None,
    epsilon: float = 0.0,
    diagnose: bool = False,
    solver_states: int = _native.SOLVER_STATES,
    record: Recording | None = None,
    remote_options: dict[str, Any] | None = None,
    **options: Any,
) -> Evaluation:
    """Return what `bitgym.evaluate` does, with each batch played by one Ray task.

    Each task gets a copy of the policy, and a run's folder must be at the same path on every node.
    The recording is written here. `remote_options` go to Ray, as in `{"num_gpus": 1}`.
    """
    job = EvaluationJob.of(
        policy,
        game,
        options,
        episodes=episodes,
        seed=seed,
        batch_size=batch_size,
        states=states,
        beam=beam,
        epsilon=epsilon,
        diagnose=diagnose,
        solver_states=solver_states,
        record=record,
    )
    play = ray.remote(_play).options(**(remote_options or {}))
    shared = ray.put(job), ray.put(policy)
    pending = [play.remote(*shared, first) for first in job.batches()]
    try:
        return job.score(ray.get(pending), record)
    except BaseException:
        for task in pending:
            ray.cancel(task)
        raise


def _play(job: EvaluationJob, policy: Policy | PathArg, first: int) -> list[Play]:
    # Ray hands out arrays as read-only views of its store, and a policy may write to its own.
    return job.play(copy.deepcopy(policy), first)


def make_env(config: Any) -> gymnasium.Env[Any, Any]:
    """Make an environment for one of RLlib's env runners, on a shard of the levels that is its own.

        ray.tune.register_env("bitgym", bitgym.ray.make_env)
        PPOConfig().environment("bitgym", env_config={"game": "Lava-v0", "obs": "flat"})

    Args:
        config: RLlib's `EnvContext`, with `game` and the keywords of `bitgym.Env`. The runners
            divide a `shard` that is among them. With `"action_mask": True`, an observation is a
            dict of `action_mask` and `observations`, as in RLlib's examples.
    """
    if not hasattr(config, "worker_index"):
        raise TypeError(
            "make_env needs RLlib's EnvContext to know its shard; "
            "leave gym_env_vectorize_mode at its default"
        )
    options = dict(config)
    if "game" not in options:
        raise ValueError("env_config needs a game, as in {'game': 'Lava-v0'}")
    has_mask = options.pop("action_mask", False)
    env = Env(**options)
    # Runner 0 is the driver's own, which samples only when there is no other.
    if config.worker_index > 0 and env.task.num_levels >= config.num_workers:
        task = _share(env.task, config.worker_index - 1, config.num_workers)
        env = Env(task, render_mode=env.render_mode)
    return _OwnSeeds(_WithMask(env) if has_mask else env, config.worker_index)


def _share(task: Task, runner: int, runners: int) -> Task:
    """Return every `runners`-th level of a task, which may itself be a shard."""
    index, count = map(int, task.options.get("shard", "0/1").split("/"))
    return task._rebuild(shard=(index + count * runner, count * runners))


class _WithMask(gymnasium.ObservationWrapper[Any, Any, Any]):
    """An RLlib module sees only the observation, and not `info`."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self._inner = env
        mask = gymnasium.spaces.Box(0, 1, (env.task.num_actions,), np.float32)
        self.observation_space = gymnasium.spaces.Dict(
            action_mask=mask, observations=env.observation_space
        )

    def observation(self, observation: Any) -> dict[str, Any]:
        mask = self._inner.action_masks().astype(np.float32)
        return {"action_mask": mask, "observations": observation}


class _OwnSeeds(gymnasium.Wrapper[Any, Any, Any, Any]):
    """RLlib seeds slot `i` of runner `r` with `seed + r + i`, so neighbours would play alike."""

    def __init__(self, env: gymnasium.Env[Any, Any], runner: int) -> None:
        super().__init__(env)
        self._runner = runner

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        seed = _seeding.checked(seed)
        if seed is not None:
            seed = _native.derive_seed(_seeding.narrowed(seed), self._runner)
        return self.env.reset(seed=seed, options=options)
