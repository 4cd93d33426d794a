"""`memory=`: a recurrent layer before the network, whose exact gradient comes from RTRL.

Its state h joins the features as the network's input, and its weights follow the network's in one
vector. So the trace and the step size treat them like any others.

The layer has two inputs for each feature: one for the first step of an episode, and one for every
step. Trace units have no gates, so they could not otherwise keep a start apart from what follows.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tdagents.networks.backpropagation import input_gradient
from tdagents.networks.network import Network, Workspace
from tdagents.networks.sparse import SparseRows
from tdagents.recurrent import trace_layer
from tdagents.recurrent.dispatch import by_class
from tdagents.recurrent.layer import BLOCK, matrix
from tdagents.recurrent.methods import add_through_context, next_sensitivities
from tdagents.recurrent.network import step_forward, wire
from tdenvs.arrays import Array, Floats
from tdenvs.compiled import inline
from tdenvs.compiled.simd import aligned_zeros, padded
from tdenvs.errors import InputError, one_of

TRACE_UNITS, ELMAN = "trace-units", "elman"
USUAL_UNITS = {TRACE_UNITS: 32, ELMAN: 16}
_MOST_SENSITIVITIES = 2**27
START_GAIN = 4.0
"""A slow unit takes in little at each step, and the start has only one."""


class TraceUnitMemory(NamedTuple):
    is_exact: bool
    """RTRL, or else the one-step method, which takes h(t−1) for one more input."""
    n_inputs: int
    size: int
    """The numbers in the state."""
    steps: Floats
    """For each row of a forward pass: h(t−1), then x(t), and from a whole vector on, h(t)."""
    sensitivities: Floats
    delta: Floats


class ElmanMemory(NamedTuple):
    is_exact: bool
    n_inputs: int
    size: int
    steps: Floats
    sensitivities: Floats
    delta: Floats
    spare: Floats


Memory: TypeAlias = TraceUnitMemory | ElmanMemory | None


def checked_memory(name: str, memory: Any) -> str | bool:
    if memory is None or isinstance(memory, bool | np.bool_):
        return TRACE_UNITS if memory else False
    return one_of(name, memory, USUAL_UNITS)


def new_memory(kind: str | bool, n_features: int, units: int, method: str = "rtrl") -> Memory:
    """Trace units come in whole vectors, so their number is rounded up."""
    if not kind:
        return None
    n_inputs, size = 2 * n_features, 2 * padded(units) if kind == TRACE_UNITS else units
    shape: tuple[int, ...] = (size * (n_inputs + 2),)
    if kind == ELMAN:
        shape = int(_elman(n_inputs, size, np.empty(0)).n_weights) // BLOCK, size + 1, BLOCK
    if np.prod(shape, dtype=float) > _MOST_SENSITIVITIES:
        raise InputError(
            f"RTRL for {units:,} units and {n_features:,} features needs over 512 MiB: use fewer"
        )
    steps = aligned_zeros((2, padded(size + n_inputs) + padded(size)))
    parts = (
        method == "rtrl",
        n_inputs,
        size,
        steps,
        aligned_zeros(shape),
        aligned_zeros(padded(size)),
    )
    if kind == ELMAN:
        return ElmanMemory(*parts, aligned_zeros((size + 1, BLOCK)))
    return TraceUnitMemory(*parts)


def first_weights(memory: Memory, rng: np.random.Generator) -> Floats:
    if memory is None:
        return np.zeros(0, np.float32)
    if isinstance(memory, TraceUnitMemory):
        weights = np.zeros(trace_layer.n_weights(memory.n_inputs, memory.size // 2), np.float32)
        trace_layer.draw_weights(weights, memory.n_inputs, memory.size // 2, rng)
        return weights
    net = _elman(memory.n_inputs, memory.size, np.empty(0))
    weights = np.zeros(net.n_weights, np.float32)
    feedback, inputs, _ = np.split(matrix(net.hidden, weights), [memory.size, -1], axis=1)
    # Orthogonal feedback neither fades nor explodes at first (Saxe, McClelland and Ganguli 2014).
    feedback[:] = np.linalg.qr(rng.normal(size=feedback.shape))[0]
    inputs[:] = rng.normal(0, 0.4 / np.sqrt(memory.n_inputs), inputs.shape)
    return weights


@inline
def _elman(n_inputs: int, size: int, weights: Array) -> Any:
    return wire((n_inputs, size, 0, 0, 0), weights)  # type: ignore[arg-type]


@inline
def _advance_trace_units(memory: TraceUnitMemory, weights: Floats, step: Floats) -> None:
    x = step[memory.size : memory.size + memory.n_inputs]
    trace_layer.advance(weights, x, step, step[state_place(memory)], memory.size // 2)


@inline
def _advance_elman(memory: ElmanMemory, weights: Floats, step: Floats) -> None:
    for k in range(memory.size):
        memory.delta[k] = step[k]
    step_forward(_elman(memory.n_inputs, memory.size, weights), step, memory.delta)


@inline
def _trace_unit_rtrl(memory: TraceUnitMemory, weights: Floats, gradient: Floats) -> None:
    step, s, n = memory.steps[0], memory.sensitivities, memory.size // 2
    x = step[memory.size : memory.size + memory.n_inputs]
    trace_layer.advance_sensitivities(weights, x, step, s, n)
    trace_layer.add_gradient(s, memory.delta, memory.n_inputs, n, gradient)


@inline
def _elman_rtrl(memory: ElmanMemory, weights: Floats, gradient: Floats) -> None:
    net, s = _elman(memory.n_inputs, memory.size, weights), memory.sensitivities
    for b in range(len(s)):
        next_sensitivities(net, memory.steps[0], b, s[b], memory.spare)
        add_through_context(gradient, b, memory.delta, s[b], memory.size)


_advance = by_class(TraceUnitMemory, _advance_trace_units, _advance_elman)
_rtrl = by_class(TraceUnitMemory, _trace_unit_rtrl, _elman_rtrl)


@inline
def state_place(memory: Any) -> slice:
    """Where h(t) is in a step."""
    first = padded(memory.size + memory.n_inputs)
    return slice(first, first + memory.size)


@inline
def forget(memory: Memory) -> None:
    if memory is not None:
        _clear(memory.steps)
        _clear(memory.sensitivities)


@inline
def remember(memory: Memory, network: Network, x: SparseRows, r: int) -> None:
    """Advance the state of row r by the features that x lists there, and list the new state.

    A state of zeros has seen nothing yet, so it marks the start.
    """
    if memory is not None:
        step = memory.steps[r]
        inputs, has_begun = step[memory.size : memory.size + memory.n_inputs], False
        h = step[state_place(memory)]
        for k in range(memory.size):
            step[k], has_begun = h[k], has_begun | (h[k] != 0)
        _clear(inputs)
        for k in range(x.starts[r], x.starts[r + 1]):
            inputs[x.indices[k]] += x.amounts[k]
            inputs[memory.n_inputs // 2 + x.indices[k]] += (
                0 if has_begun else START_GAIN * x.amounts[k]
            )
        _advance(memory, network.weights[network.offsets[-1] :], step)
        _list_state(memory, x, r)


@inline
def recall(memory: Memory, x: SparseRows) -> None:
    """List the state of the last pass's second row again, as the first."""
    if memory is not None:
        for k in range(memory.steps.shape[1]):
            memory.steps[0, k] = memory.steps[1, k]
        _list_state(memory, x, 0)


@inline
def add_memory_gradient(memory: Memory, network: Network, work: Workspace, into: Floats) -> None:
    """After `backward`: into += ∂Y/∂h · ∂h/∂w. It advances ∂h/∂w, so call it once a step."""
    if memory is not None:
        if not memory.is_exact:
            _clear(memory.sensitivities)
        input_gradient(network, work, memory.n_inputs // 2, memory.delta[: memory.size])
        _rtrl(memory, network.weights[network.offsets[-1] :], into[network.offsets[-1] :])


@inline
def _list_state(memory: Any, x: SparseRows, r: int) -> None:
    end, h = x.starts[r + 1], memory.steps[r][state_place(memory)]
    indices, amounts = x.indices[end:], x.amounts[end:]  # so that the loop is vectorised
    for k in range(memory.size):
        indices[k], amounts[k] = memory.n_inputs // 2 + k, h[k]
    x.starts[r + 1] = end + memory.size


@inline
def _clear(array: Array) -> None:
    numbers = array.flat
    for i in range(array.size):
        numbers[i] = 0
