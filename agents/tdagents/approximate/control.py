"""Semi-gradient Sarsa(λ) and Q(λ), compiled. The approximator has an output for each action."""

import math
from typing import NamedTuple

from tdagents.approximate.approximator import (
    add_to_trace,
    cut_trace,
    evaluate_step,
    has_diverged,
    is_finite,
    update,
)
from tdagents.approximate.linear import true_online_update
from tdagents.approximate.packed import Packed, unpacked
from tdagents.approximate.parts import FIRST, NOW, STEPS, TERMINAL, THEN, Approximator, Settings
from tdagents.core.exploration import epsilon_greedy, max_allowed
from tdagents.core.schedules import SCHEDULED
from tdenvs.arrays import Array, Bools, Floats, Ints
from tdenvs.compiled import inline, kernel

_LEAST_EPSILON = 0.01


class Behaviour(NamedTuple):
    """An ε-greedy policy."""

    is_off_policy: bool
    epsilon: float
    """ε, or SCHEDULED."""
    halving_steps: float
    action: Ints
    """The action that was chosen last."""
    stream: Array


@inline
def sarsa_error(Q: Floats, a: int, reward: float, gamma: float, b: int) -> float:
    """δ = R + γ Q(s′, b) − Q(s, a), where b is the next action (Rummery and Niranjan 1994)."""
    return float(reward + gamma * Q[THEN, b] - Q[NOW, a])


@inline
def q_learning_error(Q: Floats, a: int, reward: float, gamma: float, allowed: Bools) -> float:
    """δ = R + γ max_b Q(s′, b) − Q(s, a) (Watkins 1989)."""
    return float(reward + gamma * max_allowed(Q[THEN], allowed) - Q[NOW, a])


@kernel
def control_step(
    fixed: Packed[tuple[Settings, Approximator, Behaviour, Floats, Bools]], reward: float, mark: int
) -> float:
    """Learn from the last action and choose the next. Returns δ, or NaN if something is unsound."""
    settings, f, policy, row, allowed = unpacked(fixed)
    if not is_finite(row):
        return math.nan
    evaluate_step(settings, f, reward, row, mark)
    Q, a, b = f.predictions, policy.action[0], 0
    if mark != TERMINAL:
        epsilon = exploration(policy, f.tally[STEPS])
        b = policy.action[0] = epsilon_greedy(Q[THEN], allowed, epsilon, policy.stream)
    if mark == FIRST:
        return 0.0
    if policy.is_off_policy:
        td_error = q_learning_error(Q, a, reward, settings.gamma, allowed)
    else:
        td_error = sarsa_error(Q, a, reward, settings.gamma, b)
    if settings.is_dutch:
        true_online_update(settings, f, a, td_error, Q[THEN, b])
    else:
        add_to_trace(settings, f, a)  # e ← γλ e + ∇Q(s, a)
        update(settings, f, td_error)  # w ← w + α δ e
    if policy.is_off_policy and Q[THEN, b] < max_allowed(Q[THEN], allowed):
        cut_trace(f)  # what follows an exploring move says nothing of the greedy policy
    return math.nan if has_diverged(settings, f, td_error) else td_error


@inline
def exploration(policy: Behaviour, steps: float) -> float:
    """ε, which by default falls from 1 towards a floor."""
    if policy.epsilon != SCHEDULED:
        return policy.epsilon
    return max(1 / (1 + steps / policy.halving_steps), _LEAST_EPSILON)
