"""TD(λ) prediction (Sutton 1988), compiled: `learn_step` is the method; the rest steadies it."""

import math
from typing import NamedTuple

from tdagents.approximate.encoding import Encoder, adapt, encode
from tdagents.approximate.traces import Trace, add_gradient, clear, follow_trace
from tdagents.networks.network import Network, Workspace
from tdagents.networks.passes import forward
from tdagents.networks.td import add_to_trace
from tdenvs.arrays import Array, Floats, Ints
from tdenvs.compiled import inline, kernel, subroutine
from tdenvs.compiled.simd import LANES, load, splat, store, total

FIRST, NEXT, CUT_SHORT, TERMINAL = range(4)
"""What a row is in its sequence. The numbers of a TERMINAL row are not read."""
STEPS, TERMINATIONS, ENDINGS, LARGEST_REWARD, UNIT, GRADIENT_SQUARE = range(6)
SCHEDULED = -1.0

_LONGEST_HORIZON = 10_000
_STEPS_PER_MEASUREMENT = 8


class Rule(NamedTuple):
    gamma: float
    lam: float
    learning_rate: float
    """α, or SCHEDULED."""
    hold: int
    """Changes are held back until this many sequences have ended. With 0 they apply at once."""
    bias: bool
    initial_value: float
    rescales: bool
    """Whether the network's unit follows the size of the values."""
    patience: float = 1.0
    """For how many horizons a network's default step size stays large."""
    wildest_error: float = 1e9
    """A TD error of this many times the largest reward means that learning has diverged."""


class Learner(NamedTuple):
    encoder: Encoder
    network: Network
    work: Workspace
    trace: Trace
    last_row: Floats
    held: Floats
    """The changes that are held back."""
    visits: Floats
    """How often each feature has been on. Unless the trace is sparse, one count serves for all."""
    loads: Floats
    """Counted in the same way: how far the held changes would move a prediction to its target."""
    scratch: Floats
    tally: Floats
    """STEPS, TERMINATIONS and ENDINGS so far, the LARGEST_REWARD, the UNIT of the network's output,
    and the mean GRADIENT_SQUARE ‖∇P‖²."""


@subroutine
def learn_step(rule: Rule, learner: Learner, reward: float, row: Array, terminal: bool) -> float:
    """Δwₜ = α (R + γ Pₜ₊₁ − Pₜ) Σₖ (γλ)ᵗ⁻ᵏ ∇Pₖ, and the sum is the trace. Returns the TD error."""
    network, work, trace = learner.network, learner.work, learner.trace
    encode(learner.encoder, learner.last_row, work.inputs, 0)
    if not terminal:
        encode(learner.encoder, row, work.inputs, 1)
    forward(network, work, 1 if terminal else 2)
    target = reward if terminal else reward + rule.gamma * prediction(rule, learner, 1)
    td_error = target - prediction(rule, learner, 0)
    if rule.rescales and abs(target - rule.initial_value) > 2 * learner.tally[UNIT]:
        _change_unit(learner, abs(target - rule.initial_value))

    add_gradient(trace, network, work, 0, step_size(rule, learner))
    if not rule.bias:
        trace.e[-LANES] = 0
    weights = learner.held if rule.hold else network.weights
    in_units = td_error / learner.tally[UNIT] if td_error else 0.0
    follow_trace(trace, weights, in_units, rule.gamma * rule.lam)
    return td_error


@inline
def prediction(rule: Rule, learner: Learner, r: int) -> float:
    return float(rule.initial_value + learner.tally[UNIT] * learner.work.outputs[r, 0])


@subroutine
def step_size(rule: Rule, learner: Learner) -> float:
    """α. By default a step moves Pₜ a share of the way to its target that falls with the visits.

    The horizon H is the mean number of steps to termination, shortened by discounting, and L is
    the length of the trace. After n visits to a cell the share is about H / (L·n), as for a mean.
    """
    if rule.learning_rate != SCHEDULED:
        return rule.learning_rate
    tally, x = learner.tally, learner.work.inputs
    ending = (tally[TERMINATIONS] + 1) / (tally[STEPS] + 1)
    fading = min(max(1 - rule.gamma + ending, 1 / _LONGEST_HORIZON), 1.0)  # 1/H
    length = 1 / max(1 - rule.gamma * rule.lam, fading)
    if learner.trace.is_sparse:
        visits, square = 0.0, float(x.starts[1])
        for k in range(x.starts[1]):
            visits += learner.visits[x.indices[k]] / square
            learner.visits[x.indices[k]] += 1
        share = 1 / (math.sqrt(length) + visits * fading * length / 1.2)
        for k in range(x.starts[1] if rule.hold else 0):
            learner.loads[x.indices[k]] += share
    else:
        # Every weight is visited at every step, but each situation only now and then.
        square = _gradient_square(learner)
        horizons, sizes = learner.visits[0] * fading, learner.network.sizes
        is_linear = len(sizes) == 2  # hidden layers need large steps for longer
        share = (
            (1 + horizons / sizes[0]) ** -0.7
            if is_linear
            else (1 + horizons / rule.patience) ** -0.5
        ) / length
        learner.visits[0] += 1
        learner.loads[0] += share * (rule.hold > 0)
    return share / square


@inline
def _gradient_square(learner: Learner) -> float:
    """‖∇P‖², which is how far a step of α = 1 moves P: its recent mean, or more for an outlier."""
    tally, x, gradient = learner.tally, learner.work.inputs, learner.scratch
    if learner.visits[0] % _STEPS_PER_MEASUREMENT == 0 or learner.visits[0] < 100:
        add_to_trace(learner.network, learner.work, 0, 1.0, gradient)
        squares = splat(gradient, 0.0)
        for i in range(0, len(gradient), LANES):
            squares += load(gradient, i) * load(gradient, i)
            store(gradient, i, 0.0)
        weight = max(1 / (1 + learner.visits[0]), 0.02)
        tally[GRADIENT_SQUARE] += weight * (total(squares) - tally[GRADIENT_SQUARE])
    inputs_square = 0.0
    for k in range(x.starts[1]):
        inputs_square += x.amounts[k] ** 2
    return float(max(tally[GRADIENT_SQUARE], inputs_square / 2))


@inline
def _change_unit(learner: Learner, unit: float) -> None:
    """Count in larger units, and keep the predictions as they are (van Hasselt et al. 2016)."""
    network, ratio = learner.network, learner.tally[UNIT] / unit
    for i in range(network.offsets[-2], network.offsets[-1]):
        # The first unit takes the place of none: the random weights stay, to teach those below.
        network.weights[i] *= ratio if ratio else 0.1
        learner.held[i] *= ratio
    learner.tally[UNIT] = unit


@subroutine
def apply_held(learner: Learner) -> None:
    """w ← w + Σₜ Δwₜ. The default step size is cut where the sum would overshoot."""
    weights, loads = learner.network.weights, learner.loads
    for i in range(len(learner.held)):
        weights[i] += learner.held[i] / max(loads[min(i, len(loads) - 1)], 1.0)
        learner.held[i] = 0
    for i in range(len(loads)):
        loads[i] = 0


@inline
def take_row(rule: Rule, learner: Learner, row: Array, reward: float, mark: int) -> float:
    """Learn from the next row of a sequence. Returns the TD error, or NaN on divergence."""
    tally, td_error = learner.tally, 0.0
    if mark != TERMINAL:
        adapt(learner.encoder, row)
    if mark == FIRST:
        clear(learner.trace, learner.network.weights)
    else:
        td_error = learn_step(rule, learner, reward, row, mark == TERMINAL)
        tally[LARGEST_REWARD] = max(tally[LARGEST_REWARD], abs(reward), abs(rule.initial_value))
        tally[STEPS] += 1
        tally[TERMINATIONS] += mark == TERMINAL
        tally[ENDINGS] += mark != NEXT
        if rule.hold and mark != NEXT and tally[ENDINGS] % rule.hold == 0:
            apply_held(learner)
    for j in range(len(row) if mark != TERMINAL else 0):
        learner.last_row[j] = row[j]
    return td_error if abs(td_error) / rule.wildest_error <= tally[LARGEST_REWARD] else math.nan


@kernel
def learn_rows(
    rule: Rule, learner: Learner, rows: Floats, rewards: Floats, marks: Ints, times: int
) -> bool:
    """Present the rows so many times. Returns False on divergence."""
    for _ in range(times):
        for t in range(len(rows)):
            if math.isnan(take_row(rule, learner, rows[t], rewards[t], marks[t])):
                return False
    return True


@kernel
def predict_rows(
    encoder: Encoder, network: Network, work: Workspace, rows: Floats, outputs: Floats
) -> None:
    for t in range(len(rows)):
        encode(encoder, rows[t], work.inputs, 0)
        forward(network, work, 1)
        for k in range(outputs.shape[1]):
            outputs[t, k] = work.outputs[0, k]
