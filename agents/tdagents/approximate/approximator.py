"""A function approximator, compiled: a forward pass, and a step along the gradient of any output.

It is linear, deep or recurrent. Which output, and which target, is for the learning rule to say.
"""

import math

from tdagents.approximate.memory import (
    Memory,
    add_memory_gradient,
    forget,
    recall,
    remember,
    state_place,
)
from tdagents.approximate.parts import (
    ENDINGS,
    FIRST,
    LARGEST_REWARD,
    NEXT,
    NOW,
    PEAK,
    STEPS,
    TERMINAL,
    TERMINATIONS,
    THEN,
    TRACE_LENGTH,
    UNIT,
    UPDATES,
    Approximator,
    Settings,
)
from tdagents.approximate.step_size import cell_step_size, follow_scaled_trace, horizon
from tdagents.core.schedules import SCHEDULED
from tdagents.core.validation import LARGEST
from tdagents.networks.backpropagation import forward
from tdagents.networks.encoding import Encoder, adapt, encode
from tdagents.networks.network import Network, Workspace
from tdagents.networks.traces import add_gradient, clear, follow_trace
from tdenvs.arrays import Array, Floats
from tdenvs.compiled import inline, kernel
from tdenvs.compiled.simd import LANES, load, store

_PEAK_STEPS = 2000  # so that one early outlier does not set the unit for ever
_SMALLEST_UNIT = 1e-100


@inline
def evaluate_step(
    settings: Settings, f: Approximator, reward: float, row: Array, mark: int
) -> None:
    """Fill in the predictions for the last row, NOW, and for this one, THEN: 0 if terminal."""
    x, P, tally = f.work.inputs, f.predictions, f.tally
    if mark != TERMINAL:
        adapt(f.encoder, row)
    if mark == FIRST:
        begin_episode(f)
    encode(f.encoder, row if mark == FIRST else f.last_row, x, NOW)
    recall(f.memory, x)
    if mark != TERMINAL:
        encode(f.encoder, row, x, THEN)
        remember(f.memory, f.network, x, THEN)
        for j in range(len(row)):
            f.last_row[j] = row[j]
    forward(f.network, f.work, 1 if mark == TERMINAL else 2)
    largest = 0.0
    for k in range(P.shape[1]):
        P[NOW, k] = settings.initial_value + tally[UNIT] * f.work.outputs[NOW, k]
        P[THEN, k] = settings.initial_value + tally[UNIT] * f.work.outputs[THEN, k]
        P[THEN, k] = 0.0 if mark == TERMINAL else P[THEN, k]
        largest = max(largest, abs(reward + settings.gamma * P[THEN, k] - settings.initial_value))
    if mark != FIRST:
        tally[LARGEST_REWARD] = max(tally[LARGEST_REWARD], abs(reward), abs(settings.initial_value))
        tally[STEPS] += 1
        tally[TERMINATIONS] += mark == TERMINAL
        tally[ENDINGS] += mark != NEXT
        peak = tally[PEAK] = max(largest, tally[PEAK] * (1 - 1 / _PEAK_STEPS))
        if f.rescales and (peak > 2 * tally[UNIT] or _SMALLEST_UNIT < peak < tally[UNIT] / 4):
            _change_unit(f, peak)


@inline
def evaluate(
    encoder: Encoder, memory: Memory, network: Network, work: Workspace, row: Array
) -> None:
    """The forward pass for one row alone, into work.outputs[NOW]."""
    encode(encoder, row, work.inputs, NOW)
    remember(memory, network, work.inputs, NOW)
    forward(network, work, 1)


@inline
def begin_episode(f: Approximator) -> None:
    cut_trace(f)
    forget(f.memory)


@inline
def cut_trace(f: Approximator) -> None:
    clear(f.trace)
    f.tally[TRACE_LENGTH] = 0


@inline
def show_trace(f: Approximator) -> None:
    for i in range(len(f.watched)):
        f.watched[i] = f.trace.e[i]


@inline
def scale_trace(f: Approximator, factor: float) -> None:
    follow_trace(f.trace, f.network.weights, 0.0, factor)


@inline
def add_to_trace(settings: Settings, f: Approximator, output: int) -> None:
    """e ← e + ∇P, for one output NOW."""
    for k in range(f.work.errors.shape[1]):
        f.work.errors[NOW, k] = k == output
    add_mixture_to_trace(settings, f)


@inline
def add_mixture_to_trace(settings: Settings, f: Approximator) -> None:
    """e ← e + Σₖ cₖ ∇Pₖ, for the coefficients c in work.errors[NOW]."""
    if f.trace.is_sparse and settings.learning_rate == SCHEDULED:
        for k in range(f.work.errors.shape[1]):  # each cell has its own α, which its trace keeps
            if f.work.errors[NOW, k]:
                f.work.errors[NOW, k] *= cell_step_size(settings, f, k)
    add_gradient(f.trace, f.network, f.work, settings.bias)
    add_memory_gradient(f.memory, f.network, f.work, f.trace.e)
    f.tally[TRACE_LENGTH] += 1


@inline
def update(settings: Settings, f: Approximator, td_error: float) -> None:
    """w ← w + α δ e, and then e ← γλ e."""
    weights, decay = f.held if settings.hold else f.network.weights, settings.gamma * settings.lam
    show_trace(f)
    in_units = td_error / f.tally[UNIT] if f.tally[UNIT] else 0.0
    if settings.learning_rate != SCHEDULED:
        follow_trace(f.trace, weights, settings.learning_rate * in_units, decay)
    elif f.trace.is_sparse:
        follow_trace(f.trace, weights, in_units, decay)
    else:
        follow_scaled_trace(settings, f, weights, in_units, decay)
    f.tally[TRACE_LENGTH] *= decay
    count_update(f)


@inline
def has_diverged(settings: Settings, f: Approximator, td_error: float) -> bool:
    """No value exceeds the largest reward times the horizon. A given α is allowed far more."""
    wildest = settings.wildest_error
    if settings.learning_rate == SCHEDULED:
        wildest = min(wildest, 1e3 * horizon(settings, f))
    return not abs(td_error) <= wildest * (f.tally[LARGEST_REWARD] or 1.0)


@inline
def is_finite(row: Array) -> bool:
    good = 0
    for number in row:
        good += abs(number) <= LARGEST
    return good == len(row)


@inline
def count_update(f: Approximator) -> None:
    """Now and then, w̄ ← w̄ + r (w − w̄): a mean of the last tenth (Polyak and Juditsky 1992)."""
    f.tally[UPDATES] += 1
    every = max(16, len(f.average) // 256) if f.trace.is_sparse else 16
    if len(f.average) and int(f.tally[UPDATES]) % every == 0:
        window = min(0.1 * f.tally[UPDATES], 100_000.0)
        rate = 1 - math.exp(-every / window)
        for i in range(0, len(f.average), LANES):
            mean = load(f.average, i)
            store(f.average, i, mean + rate * (load(f.network.weights, i) - mean))


@inline
def _change_unit(f: Approximator, unit: float) -> None:
    """Count in other units, and keep the predictions as they are (van Hasselt and others 2016)."""
    # Before the first unit there is none: the random weights stay, to teach those below.
    ratio = f.tally[UNIT] / unit or 0.1
    for weights in f.network.weights, f.held, f.average:
        for i in range(f.network.offsets[-2], min(f.network.offsets[-1], len(weights))):
            weights[i] *= ratio
    f.tally[UNIT] = unit


@kernel
def evaluate_rows(
    encoder: Encoder,
    memory: Memory,
    network: Network,
    work: Workspace,
    rows: Floats,
    states: Floats,
    outputs: Floats,
) -> None:
    """Each row has its own state, which is advanced."""
    for t in range(len(rows)):
        _exchange(memory, states[t], False)
        evaluate(encoder, memory, network, work, rows[t])
        _exchange(memory, states[t], True)
        for k in range(outputs.shape[1]):
            outputs[t, k] = work.outputs[NOW, k]


@inline
def _exchange(memory: Memory, state: Floats, outwards: bool) -> None:
    if memory is not None:
        h = memory.steps[NOW, state_place(memory)]
        source, target = (h, state) if outwards else (state, h)
        for k in range(memory.size):
            target[k] = source[k]
