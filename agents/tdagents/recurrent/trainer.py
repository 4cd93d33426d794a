"""The compiled training loop: run the network, sum a gradient, and update after each window."""

import math
from typing import NamedTuple

from tdagents.core.scaling import DEVIATION, observe, scaled
from tdagents.networks.optimizers import Optimizer, apply_gradient
from tdagents.recurrent.kinds import Wiring, add_gradient_by, step_forward, wire
from tdagents.recurrent.layer import clear
from tdagents.recurrent.methods import BPTT
from tdagents.recurrent.network import RecurrentNetwork
from tdagents.recurrent.running import show
from tdenvs.arrays import Array
from tdenvs.compiled import inline, kernel

WHOLE = 2**62
"""The window that only the end of a sequence closes."""

GOES_ON, ENDS_WINDOW, ENDS_SEQUENCE = range(3)
"""The marks that rows carry."""
PENDING, TARGETS, ELAPSED = range(3)
"""The counts: steps and targets since the last update, and steps since the sequence began."""


class SequenceMemory(NamedTuple):
    """What a method carries from step to step, and its room to work in."""

    counts: Array
    context: Array
    gradient: Array
    steps: Array
    """The window so far for BPTT, and only the latest step for the others. So too `deltas`."""
    deltas: Array
    sensitivities: Array
    spare: Array
    last_good: Array


@kernel
def train(
    wiring: Wiring,
    weights: Array,
    moments: Array,
    optimizer: Optimizer,
    memory: SequenceMemory,
    method: int,
    window: int,
    learning_rate: float,
    largest_weight: float,
    rescales: bool,
    table: Array,
    marks: Array,
    rows: Array,
    squared_errors: Array,
) -> bool:
    """Learn from these rows of a table of inputs and targets. A learning rate of 0 only sums.

    Returns False if a weight outgrew the largest, with the weights put back as they were.
    """
    net, counts = wire(wiring, weights), memory.counts
    _copy(weights, memory.last_good)
    for n, i in enumerate(rows):
        if rescales:
            for j in range(moments.shape[1]):
                observe(moments, j, table[i, j])
        t = counts[PENDING] if method == BPTT else 0
        step, steps, deltas = memory.steps[t], memory.steps[: t + 1], memory.deltas
        show(net, step, moments, table[i])
        step_forward(net, step, memory.context)
        squared_errors[n] = _compare(net, step, moments, table[i], deltas[t], counts)
        counts[PENDING] += 1
        counts[ELAPSED] += 1
        is_due = counts[PENDING] == window or marks[i] != GOES_ON

        if is_due or method != BPTT:
            s, spare = memory.sensitivities, memory.spare
            add_gradient_by(net, method, steps, deltas, memory.gradient, s, spare)
        if is_due:
            if learning_rate > 0 and counts[TARGETS] > 0:
                # A short last window counts for less, so that its few steps do not count for more.
                mean = 1 / (counts[PENDING] if window == WHOLE else min(counts[ELAPSED], window))
                apply_gradient(optimizer, weights, memory.gradient, learning_rate, mean)
            counts[PENDING] = counts[TARGETS] = 0
        if marks[i] == ENDS_SEQUENCE:
            counts[ELAPSED] = 0
            clear(memory.context)
            clear(memory.sensitivities)
    runaways = 0
    for w in range(weights.size):
        runaways += not abs(weights[w]) <= largest_weight
    if runaways:
        _copy(memory.last_good, weights)
    return runaways == 0


@inline
def _compare(
    net: RecurrentNetwork, step: Array, moments: Array, row: Array, delta: Array, counts: Array
) -> float:
    """Start `delta` as output − target, both scaled. Returns the squared error in user units.

    A row may end with a unit for each target, in which that step's target is measured.
    """
    clear(delta)
    error, square = delta[net.output.first_unit :], 0.0
    for m in range(net.output.n_units):
        j, output = net.n_inputs + m, step[net.output.first_unit + m]
        if not math.isnan(row[j]):
            error[m] = output - scaled(moments, j, row[j])
            unit = row[j + net.output.n_units] if len(row) > moments.shape[1] else 1.0
            in_units = error[m] * moments[DEVIATION, j] * unit
            square += in_units * in_units
            counts[TARGETS] += 1
    return square


@inline
def _copy(source: Array, target: Array) -> None:
    for i in range(source.size):
        target[i] = source[i]
