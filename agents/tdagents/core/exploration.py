"""Choosing an action by its value, compiled. `allowed` marks the legal actions."""

from typing import NamedTuple

import numpy as np

from tdenvs.arrays import Array, Bools, Floats
from tdenvs.compiled import hot, inline
from tdenvs.compiled.random import below, uniform


class Best(NamedTuple):
    """What one scan of a state's action values finds."""

    value: float
    action: int
    """The first that has that value."""
    is_tied: bool


@inline
@hot
def best_allowed(values: Floats, allowed: Bools) -> Best:
    best, runner_up, action = -np.inf, -np.inf, 0
    for b in range(len(values)):
        value = values[b]
        value = value if allowed[b] else -np.inf
        action = b if value > best else action
        best, runner_up = max(best, value), max(runner_up, min(best, value))
    return Best(best, action, runner_up == best)


@inline
def max_allowed(values: Floats, allowed: Bools) -> float:
    return best_allowed(values, allowed).value


@inline
def mean_allowed(values: Floats, allowed: Bools) -> float:
    total, count = 0.0, 0
    for b in range(len(values)):
        value = values[b]
        total, count = total + (value if allowed[b] else 0.0), count + allowed[b]
    return total / count


@inline
def epsilon_greedy(values: Floats, allowed: Bools, epsilon: float, stream: Array) -> int:
    """With probability ε any allowed action, and otherwise any of the best."""
    return epsilon_greedy_given(best_allowed(values, allowed), values, allowed, epsilon, stream)


@inline
def epsilon_greedy_given(
    best: Best, values: Floats, allowed: Bools, epsilon: float, stream: Array
) -> int:
    """The same, for a caller that has already scanned the values."""
    if uniform(stream) < epsilon:
        return any_action(values, allowed, -np.inf, stream)
    return any_action(values, allowed, best.value, stream) if best.is_tied else best.action


@inline
def any_action(values: Floats, allowed: Bools, bar: float, stream: Array) -> int:
    """One of the allowed actions whose values reach the bar, each as likely as the next."""
    candidates = passed = action = 0
    for b in range(len(values)):
        candidates += allowed[b] & (values[b] >= bar)
    chosen = below(stream, candidates)
    for b in range(len(values) - 1):  # counting is faster than a branch that is a coin toss
        passed += allowed[b] & (values[b] >= bar)
        action += passed <= chosen
    return action
