"""The actor-critic's step, compiled. The critic's rule is TD(λ), and its error is the actor's."""

import math
from typing import NamedTuple

from tdagents.approximate.approximator import (
    add_mixture_to_trace,
    begin_episode,
    evaluate,
    has_diverged,
    is_finite,
    update,
)
from tdagents.approximate.packed import Packed, unpacked
from tdagents.approximate.parts import (
    CUT_SHORT,
    FIRST,
    NOW,
    STEPS,
    TERMINATIONS,
    UNIT,
    Approximator,
    Settings,
)
from tdagents.approximate.prediction import td_lambda_step
from tdagents.core.schedules import SCHEDULED
from tdenvs.arrays import Array, Bools, Floats
from tdenvs.compiled import inline, kernel
from tdenvs.compiled.random import uniform

SOFTMAX, GAUSSIAN, OF_1983 = range(3)
_LARGEST_ADVANTAGE = 20.0
_PULL_INTO_RANGE = 10.0  # a mean far outside the range gives the same action whatever is drawn
LEAST_DEVIATION = 0.01


class Actor(NamedTuple):
    """How the actor's outputs become an action."""

    kind: int
    entropy: float
    ranges: Floats
    """For a Box: the actions that the outputs 0 and 1 stand for, and the least and the greatest."""
    action: Floats
    """The one that was chosen last: its number, or its components."""
    score: Floats
    """∂ log π(action) / ∂ output."""
    pull: Floats
    """The direction in which each output would make the policy more random."""
    error_size: Floats
    stream: Array


@kernel
def actor_critic_step(
    fixed: Packed[tuple[Settings, Approximator, Settings, Approximator, Actor, Floats, Bools]],
    reward: float,
    mark: int,
) -> float:
    """Learn from the last action and choose the next. Returns δ, or NaN if something is unsound."""
    settings, critic, actor_settings, actor, policy, row, allowed = unpacked(fixed)
    if not is_finite(row):
        return math.nan
    td_error = td_lambda_step(settings, critic, reward, row, mark)
    if mark == FIRST:
        begin_episode(actor)
    else:
        actor.tally[STEPS] = critic.tally[STEPS]
        actor.tally[TERMINATIONS] = critic.tally[TERMINATIONS]
        reinforce(
            actor_settings, actor, policy, _advantage(actor_settings, critic, policy, td_error)
        )
    if mark < CUT_SHORT:
        evaluate(critic.encoder, actor.memory, actor.network, actor.work, row)
        if policy.kind == GAUSSIAN:
            is_natural = actor.trace.is_sparse and actor_settings.learning_rate == SCHEDULED
            draw_gaussian(actor.work.outputs[NOW], policy, is_natural)
        else:
            draw_softmax(actor.work.outputs[NOW], allowed, policy)
    is_sound = is_finite(actor.work.outputs[NOW]) and not has_diverged(settings, critic, td_error)
    return td_error if is_sound else math.nan


@inline
def reinforce(settings: Settings, actor: Approximator, policy: Actor, td_error: float) -> None:
    """Δθ = α δ e, where e ← γλ e + ∇ log π(a | s) (Sutton and Barto 2018, section 13.6).

    The pull takes the sign of δ, so that the step always goes its way (Elsayed and others 2024).
    """
    for k in range(len(policy.score)):
        pull = math.copysign(policy.entropy, td_error) * policy.pull[k]
        actor.work.errors[NOW, k] = policy.score[k] + pull
    add_mixture_to_trace(settings, actor)
    update(settings, actor, td_error)


@inline
def draw_softmax(preferences: Floats, allowed: Bools, policy: Actor) -> None:
    """π(a) ∝ exp(h(a)), over the allowed actions, so ∂ log π(a) / ∂h(k) = [k = a] − π(k).

    Barto, Sutton and Anderson (1983) mark the action that was taken, and leave out the π(k).
    """
    pi, highest, count = policy.pull, -math.inf, 0
    for k in range(len(pi)):
        highest, count = (
            max(highest, preferences[k] if allowed[k] else -math.inf),
            count + allowed[k],
        )
    total = 0.0
    for k in range(len(pi)):
        pi[k] = math.exp(max(preferences[k] - highest, -30.0)) if allowed[k] else 0.0
        total += pi[k]
    point, action = uniform(policy.stream) * total, 0
    for k in range(len(pi)):
        action = k if allowed[k] and point >= 0 else action
        point -= pi[k]
    for k in range(len(pi)):
        policy.score[k] = (k == action) - (policy.kind == SOFTMAX) * pi[k] / total
        policy.pull[k] = allowed[k] / count - pi[k] / total
    policy.action[0] = action


@inline
def draw_gaussian(outputs: Floats, policy: Actor, is_natural: bool) -> None:
    """a = μ + σ z, with a mean μ and a deviation σ = softplus(u) among the outputs for each part.

    ∂ log π / ∂μ = z / σ and ∂ log π / ∂σ = (z² − 1) / σ. The action is then cut to its range.
    The step size of cells does not see these factors, so they take the natural gradient: times σ².
    """
    n = len(policy.action)
    for k in range(n):
        mean, u = outputs[k], min(outputs[n + k], 30.0)
        growth = math.exp(u)
        deviation, slope = math.log1p(growth) + LEAST_DEVIATION, growth / (1 + growth)
        z = _normal(policy.stream)
        centre, reach, low, high = policy.ranges[:, k]
        policy.action[k] = min(max(centre + reach * (mean + deviation * z), low), high)
        policy.score[k], policy.score[n + k] = z / deviation, (z * z - 1) / deviation * slope
        policy.pull[k] = _PULL_INTO_RANGE * (min(max(mean, -1.0), 1.0) - mean) * (high - low < 1e30)
        policy.pull[n + k] = (1 / deviation - deviation) * slope
        if is_natural:
            policy.score[k], policy.score[n + k] = z * min(deviation, 1.0), (z * z - 1) / 2


@inline
def _normal(stream: Array) -> float:
    """Box and Muller 1958."""
    radius = math.sqrt(-2 * math.log(1 - uniform(stream)))
    return radius * math.cos(2 * math.pi * uniform(stream))


@inline
def _advantage(settings: Settings, critic: Approximator, policy: Actor, td_error: float) -> float:
    """δ over a measure of its size, so that the units of reward make no difference.

    The mean is over the whole run. A recent one would blow up the noise of a settled policy.
    """
    size = policy.error_size
    if policy.kind == OF_1983:
        size[0] = max(size[0], abs(td_error))
    elif settings.learning_rate == SCHEDULED:
        size[0] += (abs(td_error) - size[0]) / critic.tally[STEPS]
    else:
        return float(td_error / critic.tally[UNIT]) if td_error else 0.0
    ratio = td_error / size[0] if td_error else 0.0
    return float(min(max(ratio, -_LARGEST_ADVANTAGE), _LARGEST_ADVANTAGE))
