"""PPO on Pgx's MinAtar Breakout, with the rollout and the update in one compiled function."""

import time
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import pgx
from pgx.experimental import auto_reset

from training import JaxRun

NUM_ENVS, NUM_STEPS, NUM_MINIBATCHES, HIDDEN = 512, 32, 8, (128, 128)
LEARNING_RATE, GAMMA, LAMBDA = 3e-3, 0.97, 0.9
CLIP, ENT_COEF, VF_COEF, MAX_GRAD_NORM = 0.2, 0.01, 0.5, 0.5


def breakout(seconds: float, seed: int) -> JaxRun:
    """Train for `seconds`, not counting the compilation."""
    env = pgx.make("minatar-breakout")
    step_envs = jax.vmap(auto_reset(env.step, env.init))

    def act(carried: Any, key: Any) -> tuple[Any, Any]:
        layers, state, running = carried
        keys, seen = jax.random.split(key, NUM_ENVS + 1), state.observation.reshape(NUM_ENVS, -1)
        log_probs, value = _forward(layers, seen)
        action = jax.random.categorical(keys[0], log_probs)
        state = step_envs(state, action, keys[1:])
        reward, done = state.rewards[:, 0], state.terminated | state.truncated
        running += reward
        step = seen, action, _chosen(log_probs, action), value, reward, done, running * done
        return (layers, state, running * ~done), step

    def update(learner: Any, state: Any, running: Any, key: Any) -> tuple[Any, Any]:
        keys, layers = jax.random.split(key, NUM_STEPS + 2), learner[0]
        (_, state, running), rollout = jax.lax.scan(act, (layers, state, running), keys[2:])
        seen, actions, log_probs, values, rewards, dones, returns = rollout
        last = _forward(layers, state.observation.reshape(NUM_ENVS, -1))[1]
        start = jnp.zeros(NUM_ENVS), last
        advantages = jax.lax.scan(_gae, start, (values, rewards, dones), reverse=True)[1]
        rows = jax.random.permutation(keys[1], NUM_ENVS * NUM_STEPS).reshape(NUM_MINIBATCHES, -1)
        batch = seen, actions, log_probs, advantages, advantages + values
        minibatches = [x.reshape(-1, *x.shape[2:])[rows] for x in batch]
        learner = jax.lax.scan(_adam_step, learner, minibatches)[0]
        return (learner, state, running, keys[0]), returns.sum() / jnp.maximum(dones.sum(), 1)

    key, for_envs, for_weights = jax.random.split(jax.random.PRNGKey(seed), 3)
    state = jax.jit(jax.vmap(env.init))(jax.random.split(for_envs, NUM_ENVS))
    layers = _layers(for_weights, [state.observation[0].size, *HIDDEN, env.num_actions + 1])
    zeros = jax.tree.map(jnp.zeros_like, layers)
    carried = (layers, zeros, zeros, jnp.zeros(())), state, jnp.zeros(NUM_ENVS), key
    compiled = jax.jit(update).lower(*carried).compile()

    began, returns = time.perf_counter(), []
    while (elapsed := time.perf_counter() - began) < seconds:
        carried, mean_return = compiled(*carried)
        # The conversion waits for the update, which JAX would otherwise only queue.
        returns.append(float(mean_return))
    return JaxRun(len(returns) * NUM_ENVS * NUM_STEPS / elapsed, returns[0], returns[-1])


def _layers(key: Any, sizes: list[int]) -> Any:
    keys = jax.random.split(key, len(sizes) - 1)
    return [
        (jax.random.normal(own, (inputs, outputs)) / inputs**0.5, jnp.zeros(outputs))
        for own, (inputs, outputs) in zip(keys, pairwise(sizes), strict=True)
    ]


def _forward(layers: Any, seen: Any) -> tuple[Any, Any]:
    hidden = seen.astype(jnp.float32)
    for weight, bias in layers[:-1]:
        hidden = jax.nn.relu(hidden @ weight + bias)
    out = hidden @ layers[-1][0] + layers[-1][1]
    return jax.nn.log_softmax(out[:, :-1]), out[:, -1]


def _chosen(log_probs: Any, actions: Any) -> Any:
    return (log_probs * jax.nn.one_hot(actions, log_probs.shape[1])).sum(1)


def _gae(carried: Any, step: Any) -> tuple[Any, Any]:
    (ahead, next_value), (value, reward, done) = carried, step
    advantage = reward + GAMMA * ~done * (next_value + LAMBDA * ahead) - value
    return (advantage, value), advantage


def _loss(layers: Any, minibatch: Any) -> Any:
    seen, action, old_log_prob, advantage, target = minibatch
    log_probs, value = _forward(layers, seen)
    ratio = jnp.exp(_chosen(log_probs, action) - old_log_prob)
    advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
    gain = jnp.minimum(ratio * advantage, ratio.clip(1 - CLIP, 1 + CLIP) * advantage)
    entropy = -(jnp.exp(log_probs) * log_probs).sum(1)
    return (VF_COEF * (value - target) ** 2 - gain - ENT_COEF * entropy).mean()


def _adam_step(learner: Any, minibatch: Any) -> tuple[Any, None]:
    layers, means, squares, count = learner
    gradients, count = jax.grad(_loss)(layers, minibatch), count + 1
    norm = jnp.sqrt(sum((each**2).sum() for each in jax.tree.leaves(gradients)))
    scale = jnp.minimum(1, MAX_GRAD_NORM / (norm + 1e-6))
    means = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * scale * g, means, gradients)
    squares = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * (scale * g) ** 2, squares, gradients)
    rate = LEARNING_RATE * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
    layers = jax.tree.map(lambda w, m, v: w - rate * m / (v**0.5 + 1e-5), layers, means, squares)
    return (layers, means, squares, count), None
