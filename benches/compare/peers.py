"""Each peer's way to step a batch, with random actions, observations and resets."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

# Actions are drawn beforehand for so many steps, and a call plays them all. A batch of one is
# stepped as an agent would, with a return to Python after each step.
STEPS = 32


@dataclass(frozen=True)
class Stepper:
    """A batch that is ready to be timed."""

    call: Callable[[], object]
    steps: int
    """Those of one call, over all environments."""
    observation_bytes: int
    """Those of one environment."""


def envpool_doorkey(batch: int) -> Stepper:
    """EnvPool's C++ MiniGrid, with one worker thread."""
    import envpool

    envs = envpool.make_gymnasium("MiniGrid-DoorKey-16x16-v0", num_envs=batch, num_threads=1)
    image = envs.reset()[0]["image"]
    return _from_python(envs.step, _actions(envs.action_space.n, batch), image[0].nbytes)


def minigrid_doorkey(batch: int) -> Stepper:
    """The original in Python, in Gymnasium's `SyncVectorEnv`."""
    import gymnasium
    from minigrid.wrappers import ImgObsWrapper

    envs = gymnasium.make_vec("MiniGrid-DoorKey-16x16-v0", batch, "sync", wrappers=[ImgObsWrapper])
    image: Any = envs.reset(seed=0)[0]
    return _from_python(envs.step, _actions(7, batch), image[0].nbytes)


def bitgym_lava(batch: int) -> Stepper:
    """Our wheel with its defaults, which copy every array."""
    import bitgym

    envs = bitgym.VectorEnv("Lava-v0", batch)
    envs.task.warm()
    planes = envs.reset(seed=0)[0]["planes"]
    return _from_python(envs.step, _actions(4, batch), planes[0].nbytes)


def jumanji_sokoban(batch: int) -> Stepper:
    """Sokoban on the levels that our own row plays."""
    import jax
    from jumanji.wrappers import AutoResetWrapper

    import bitgym
    import jumanji_levels

    task = bitgym.Task("Sokoban-v0", **jumanji_levels.OPTIONS)
    levels = [task.level(index) for index in range(task.num_levels)]
    env: Any = AutoResetWrapper(jumanji_levels.sokoban(levels))
    state, first = jax.vmap(env.reset)(jax.random.split(jax.random.PRNGKey(0), batch))

    def step(state: Any, actions: Any, _: Any) -> tuple[Any, Any]:
        state, outcome = jax.vmap(env.step)(state, actions)
        return state, outcome.observation.grid

    return _from_jax(step, state, first.observation.grid, _actions(4, batch))


def pgx_breakout(batch: int) -> Stepper:
    """MinAtar's Breakout."""
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make("minatar-breakout")
    state = jax.vmap(env.init)(jax.random.split(jax.random.PRNGKey(0), batch))

    def step(state: Any, actions: Any, key: Any) -> tuple[Any, Any]:
        keys = jax.random.split(key, batch)
        state = jax.vmap(auto_reset(env.step, env.init))(state, actions, keys)
        return state, state.observation

    return _from_jax(step, state, state.observation, _actions(env.num_actions, batch))


def _actions(choices: int, batch: int) -> Any:
    return np.random.default_rng(0).integers(choices, size=(STEPS, batch), dtype=np.int32)


def _from_python(step: Callable[[Any], object], actions: Any, observation_bytes: int) -> Stepper:
    def call() -> None:
        for row in actions:
            step(row)

    return Stepper(call, actions.size, observation_bytes)


def _from_jax(step: Callable[..., Any], state: Any, observation: Any, actions: Any) -> Stepper:
    """Compile the steps of a call into one loop, in which each observation replaces the last."""
    import jax

    def turn(carried: Any, given: Any) -> tuple[Any, None]:
        return step(carried[0], *given), None

    rollout = jax.jit(lambda carried, turns: jax.lax.scan(turn, carried, turns)[0])
    keys, actions = jax.random.split(jax.random.PRNGKey(1), STEPS), jax.device_put(actions)
    at_once = 1 if actions.shape[1] == 1 else STEPS
    turns = [(actions[i : i + at_once], keys[i : i + at_once]) for i in range(0, STEPS, at_once)]
    carried = (state, observation)

    def call() -> None:
        nonlocal carried
        for some in turns:
            carried = rollout(carried, some)
            carried[1].block_until_ready()

    return Stepper(call, actions.size, observation[0].nbytes)
