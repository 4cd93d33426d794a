"""Elman networks beside JAX's compiled `scan`, one sequence at a time, on one core.

Both sides do the same sums in float32: a gradient, clipping, and an Adam update per sequence.
"""

import os
from functools import partial
from typing import Any

os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np

from tdagents import Elman
from timing import compare

ENV = "tdenvs:TDSineAmplitude-v0"


def peer_weights(named: dict[str, Any]) -> Any:
    """[W b] and [V a], from our named weights."""
    layers = (("feedback", "input", "bias"), ("output", "output_bias"))
    return tuple(jnp.array(np.column_stack([named[name] for name in names])) for names in layers)


def peer_step(weights: Any, h: Any, x: Any) -> Any:
    w, v = weights
    h = jnp.tanh(w[:, : len(h)] @ h + w[:, len(h) : -1] @ x + w[:, -1])
    return h, v[:, :-1] @ h + v[:, -1]


def peer_bptt(weights: Any, xs: Any, ys: Any) -> Any:
    def error(weights: Any) -> Any:
        # Only the recurrence is in the scan: JAX is faster with the rest done all at once.
        w, v = weights
        n = len(w)
        feedback, drives = w[:, :n], xs @ w[:, n:-1].T + w[:, -1]
        _, hs = jax.lax.scan(lambda h, d: (jnp.tanh(feedback @ h + d),) * 2, jnp.zeros(n), drives)
        return 0.5 * jnp.sum((hs @ v[:, :-1].T + v[:, -1] - ys) ** 2)

    return jax.grad(error)(weights)


def peer_rtrl(weights: Any, xs: Any, ys: Any) -> Any:
    w, v = weights
    n = len(w)

    def advance(carried: Any, sample: Any) -> Any:
        (before, s, dw, dv), (x, y) = carried, sample
        h, output = peer_step(weights, before, x)
        z = jnp.concatenate([before, x, jnp.ones(1)])
        direct = (jnp.eye(n)[:, :, None] * z).reshape(n, -1)
        s = (1 - h * h)[:, None] * (w[:, :n] @ s + direct)
        dw += ((output - y) @ v[:, :-1] @ s).reshape(w.shape)
        return (h, s, dw, dv + jnp.outer(output - y, jnp.append(h, 1))), None

    start = (jnp.zeros(n), jnp.zeros((n, w.size)), 0 * w, 0 * v)
    return jax.lax.scan(advance, start, (xs, ys))[0][2:]


def peer_update(method: Any, learner: Any, sequence: Any) -> Any:
    weights, mean, square, t = learner
    gradient = [g / len(sequence[0]) for g in method(weights, *sequence)]
    scale = jnp.minimum(1, 1 / jnp.sqrt(sum(jnp.sum(g * g) for g in gradient)))
    mean = tuple(0.9 * m + 0.1 * scale * g for m, g in zip(mean, gradient, strict=True))
    square = tuple(
        0.999 * v + 0.001 * (scale * g) ** 2 for v, g in zip(square, gradient, strict=True)
    )
    rate = 0.01 * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
    moved = zip(weights, mean, square, strict=True)
    return (
        tuple(w - rate * m / (jnp.sqrt(v) + 1e-8) for w, m, v in moved),
        mean,
        square,
        t + 1,
    ), None


def peer_learner(model: Elman) -> Any:
    weights = peer_weights(model.weights)
    zeros = tuple(0 * w for w in weights)
    return weights, zeros, zeros, jnp.ones(())


def time_fit(
    method: str, hidden: int, sequences: int, target: float, width: int = 7, steps: int = 100
) -> None:
    xs = np.random.default_rng(0).normal(size=(sequences, steps, width)).astype(np.float32)
    ys = np.roll(xs, 1, axis=1)
    model = Elman(hidden=hidden, method=method, window=None, seed=0)
    peer_method = peer_bptt if method == "bptt" else peer_rtrl
    ours = peer_weights(model.gradient(xs[0], ys[0]))
    learner = peer_learner(model)
    for mine, theirs in zip(ours, jax.jit(peer_method)(learner[0], xs[0], ys[0]), strict=True):
        np.testing.assert_allclose(mine, theirs, atol=1e-3 * float(abs(theirs).max()))
    epoch = jax.jit(lambda *data: jax.lax.scan(partial(peer_update, peer_method), learner, data))

    def fit() -> float:
        model.fit(xs, ys, epochs=1)
        return sequences * steps

    def peer_fit() -> float:
        jax.block_until_ready(epoch(xs, ys))
        return sequences * steps

    title = f"fit by {method}, {hidden} units, {width} in and out, {steps} steps"
    compare(title, fit, peer_fit, unit="steps", target=target)


def time_acting(hidden: int, episodes: int = 100, calls: int = 10_000) -> None:
    agent, env = Elman(gym.make(ENV), hidden=hidden, seed=0), gym.make(ENV)
    learner, blank = peer_learner(agent), jnp.zeros(hidden)
    step, update = jax.jit(peer_step), jax.jit(partial(peer_update, peer_bptt))
    observation = np.ones(1, np.float32)

    def learn() -> float:
        agent.learn(episodes=episodes)
        return 80 * episodes

    def peer_learn() -> float:
        nonlocal learner
        for _ in range(episodes):
            (x, _), h, ended, xs, ys = env.reset(), blank, False, [], []
            while not ended:
                xs.append(x)
                h, action = step(learner[0], h, x)
                x, _, ended, _, info = env.step(np.asarray(action))
                ys.append(info["target"])
            learner, _ = update(learner, (np.array(xs), np.array(ys)))
        return 80 * episodes

    def predict() -> float:
        state = None
        for _ in range(calls):
            _, state = agent.predict(observation, state)
        return calls

    def peer_predict() -> float:
        h = blank
        for _ in range(calls):
            h, action = step(learner[0], h, observation)
            np.asarray(action)
        return calls

    compare(f"learn on the environment, {hidden} units", learn, peer_learn, unit="steps", target=2)
    compare(f"predict one step, {hidden} units", predict, peer_predict, unit="calls", target=2)


if __name__ == "__main__":
    time_fit("bptt", 10, 2000, target=2)
    time_fit("bptt", 64, 400, target=2)
    time_fit("bptt", 200, 10, target=2, width=20, steps=1000)
    time_fit("rtrl", 10, 500, target=2)
    time_fit("rtrl", 32, 30, target=2)
    time_fit("rtrl", 64, 4, target=1)
    time_acting(10)
    time_acting(64)
