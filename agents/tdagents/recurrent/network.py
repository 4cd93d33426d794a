"""One step of a recurrent network, forwards and backwards. Every method is built on these two.

z(t) = [c(t−1), x(t)]      the context that was fed back, and the input
h(t) = tanh(W z(t) + b)    the units

                   output y(t)                   context c(t)
Elman              V h(t) + a                    h(t)
Jordan             V h(t) + a                    y(t)
FullyRecurrent     the first of W z(t) + b       h(t)
"""

from typing import NamedTuple

import numpy as np

from tdagents.networks.optimizers import flushed
from tdagents.recurrent.layer import BLOCK, Layer, add_gradient, matrix, pass_back, weighted_sums
from tdenvs.arrays import Array
from tdenvs.compiled import inline, subroutine
from tdenvs.compiled.curves import tanh
from tdenvs.compiled.simd import LANES, load, padded, store

INPUTS, UNITS, OUTPUTS, HAS_OUTPUT_LAYER, FEEDS_BACK_OUTPUT = range(5)
"""The entries of a wiring: the array that describes a network to a kernel."""


class RecurrentNetwork(NamedTuple):
    """The weights, and where everything is in a *step*: an array of one time step's activity."""

    weights: Array
    hidden: Layer
    output: Layer
    """Without an output layer, this only says where the outputs are."""
    has_output_layer: bool
    feeds_back_output: bool
    n_inputs: int
    n_context: int
    context: int
    """Where c(t) is. Its copy c(t−1) starts the step, and x(t) follows that."""
    step_size: int
    n_weights: int

    def named(self, flat: Array) -> dict[str, Array]:
        """Views of the weights or of a gradient, with a row for each unit."""
        hidden, k = matrix(self.hidden, flat), self.n_context
        named = {"input": hidden[:, k:-1], "feedback": hidden[:, :k], "bias": hidden[:, -1]}
        if self.has_output_layer:
            output = matrix(self.output, flat)
            named |= {"output": output[:, :-1], "output_bias": output[:, -1]}
        return named

    def draw_weights(self, rng: np.random.Generator) -> None:
        for name, weights in RecurrentNetwork.named(self, self.weights).items():
            bound = int(self.n_inputs if name == "input" else self.hidden.n_units) ** -0.5
            weights[...] = rng.uniform(-bound, bound, weights.shape)

    def rtrl_shapes(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Of the sensitivities, to the weights on which the context depends, and of spare room."""
        n = int(self.n_weights if self.feeds_back_output else self.output.first_weight)
        return (-(-n // BLOCK), int(self.n_context) + 1, BLOCK), (self.hidden.n_units + 1, BLOCK)

    def rtrl_passes(self) -> float:
        """About how many times a step of RTRL goes over the weights."""
        return self.n_context / 4 + 1


@inline
def wire(wiring: Array, weights: Array) -> RecurrentNetwork:
    """Lay out a step as [c(t−1) x(t) | h(t) | y(t)], and the weights as [W b | V a]."""
    n_inputs, n_units, n_outputs = wiring[INPUTS], wiring[UNITS], wiring[OUTPUTS]
    has_output_layer, feeds_back_output = wiring[HAS_OUTPUT_LAYER], wiring[FEEDS_BACK_OUTPUT]
    n_context = n_outputs if feeds_back_output else n_units
    n_z = n_context + n_inputs
    h = padded(n_z)
    y = h + padded(n_units)
    v = (n_z + 1) * padded(n_units)
    end = v + ((n_units + 1) * padded(n_outputs) if has_output_layer else 0)
    return RecurrentNetwork(
        weights,
        Layer(0, n_z, h, n_units, 0),
        Layer(h, n_units, y, n_outputs, v),
        has_output_layer != 0,
        feeds_back_output != 0,
        n_inputs,
        n_context,
        y if feeds_back_output else h,
        y + padded(n_outputs),
        -(-end // BLOCK) * BLOCK,
    )


@inline
def step_forward(net: RecurrentNetwork, step: Array, context: Array) -> None:
    """Fill in a step that holds its input x(t), and advance the context from c(t−1) to c(t)."""
    h, y = net.hidden.first_unit, net.output.first_unit
    for k in range(net.n_context):
        step[k] = context[k]
    weighted_sums(net.hidden, net.weights, step)
    if not net.has_output_layer:
        for m in range(net.output.n_units):
            step[y + m] = step[h + m]
    for i in range(h, y, LANES):
        store(step, i, tanh(load(step, i)))
    if net.has_output_layer:
        weighted_sums(net.output, net.weights, step)
    for k in range(net.n_context):
        context[k] = step[net.context + k]


@inline
def step_backward(net: RecurrentNetwork, step: Array, delta: Array, to_context: bool) -> None:
    """Backpropagate through one step: δ_i = (1 − h_i²) ∂E/∂h_i.

    `delta` is laid out like a step. It comes with ∂E/∂y(t) and what later steps make of ∂E/∂c(t),
    and leaves with each unit's δ, and with ∂E/∂c(t−1) at its start if that is asked for.
    """
    h, y = net.hidden.first_unit, net.output.first_unit
    if net.has_output_layer:
        pass_back(net.output, net.weights, delta, net.hidden.n_units)
    for i in range(h, y, LANES):
        slope = 1.0 - load(step, i) * load(step, i)
        store(delta, i, flushed(slope * load(delta, i)))
    if not net.has_output_layer:
        for m in range(net.output.n_units):
            delta[h + m] += delta[y + m]
    if to_context:
        pass_back(net.hidden, net.weights, delta, net.n_context)


@subroutine
def add_gradients(net: RecurrentNetwork, steps: Array, deltas: Array, gradient: Array) -> None:
    """Add δ·z over these steps to every weight's gradient, as many at a time as stay in cache."""
    for t in range(0, len(steps), 32):
        add_gradient(net.hidden, steps[t : t + 32], deltas[t:], gradient)
        if net.has_output_layer:
            add_gradient(net.output, steps[t : t + 32], deltas[t:], gradient)
