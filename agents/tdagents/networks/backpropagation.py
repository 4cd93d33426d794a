"""The forward pass, and backpropagation (Rumelhart, Hinton and Williams 1986)."""

import numpy as np

from tdagents.networks.layer_norm import FIRST_LANES, back_through_normalization, normalize
from tdagents.networks.network import (
    LAYER_NORM,
    RELU,
    SIGMOID,
    SMOOTH_RELU,
    TANH,
    Network,
    Workspace,
)
from tdagents.networks.sparse import (
    SparseRows,
    add_outer_products,
    hidden_sums,
    list_nonzero,
    output_products,
    weighted_sums,
)
from tdenvs.arrays import Floats
from tdenvs.compiled import inline, simd, subroutine
from tdenvs.compiled.curves import sigmoid, tanh
from tdenvs.compiled.simd import LANES, Lanes, load, padded, splat, store, total

_load_four = simd.loader(4 * LANES)
_load_square = simd.loader(LANES**2)


@inline
def forward(network: Network, work: Workspace, n_rows: int) -> None:
    """From work.inputs to work.outputs. Each layer computes f(x·W + b)."""
    if len(work.hidden):
        first_sums(
            network, work.inputs, n_rows, network.weights[first_biases(network)], work.hidden[0]
        )
    forward_from_sums(network, work, n_rows)


@inline
def first_biases(network: Network) -> slice:
    """Where the first hidden layer's are, among the weights."""
    return slice(network.offsets[1] - padded(network.sizes[1]), network.offsets[1])


@inline
def first_sums(network: Network, x: SparseRows, n_rows: int, b: Floats, out: Floats) -> None:
    """x·W + b for the first hidden layer."""
    weighted_sums(padded(network.sizes[1]), network.weights, (x, b), n_rows, out)


@inline
def forward_from_sums(network: Network, work: Workspace, n_rows: int) -> None:
    """The rest of `forward`, once the first hidden layer, if any, holds its sums."""
    for layer in range(len(network.sizes) - 2):
        units, h = network.sizes[layer + 1], work.hidden[layer]
        width = padded(units)
        if layer > 0:
            weights = network.weights[_layer(network, layer)]
            hidden_sums(width, weights, work.hidden[layer - 1], n_rows, h, work.active)
        if network.activation == LAYER_NORM:
            normalize(h, units, work.gains[layer, :n_rows])
        _activate(network.activation, h, n_rows * width)
        if units < width:  # padding must stay silent, or it would learn
            for at in range(width - LANES, n_rows * width, width):
                store(h, at, load(h, at) * load(FIRST_LANES, units % LANES * LANES))
    _output_sums(network, work, n_rows)
    _activate(network.output_activation, work.outputs, n_rows * network.sizes[-1])


@inline
def backward(network: Network, work: Workspace, n_rows: int, into: Floats, lag: int = 0) -> None:
    """After `forward`: into += Σ Δ·∇(x·W + b), over the rows and outputs, for Δ in work.errors.

    A hidden unit's Δ is f′·Σ w·Δ over the layer above, and a weight's share is Δ times its
    input. `into` may be the weights themselves: each layer is read before it is changed.

    With a `lag`, a row of inputs lists only how it differs from the row so many before it.
    """
    last = len(network.sizes) - 2
    _back_through_outputs(network, work, n_rows, into)
    for layer in range(last - 1, -1, -1):
        width, deltas = padded(network.sizes[layer + 1]), work.deltas[layer]
        for at in range(0, n_rows * width, LANES):
            h = load(work.hidden[layer], at)
            store(deltas, at, times_slope(network.activation, h, load(deltas, at)))
        if network.activation == LAYER_NORM:
            units, gains = network.sizes[layer + 1], work.gains[layer, :n_rows]
            back_through_normalization(work.hidden[layer], units, gains, deltas)
        x = work.inputs
        if layer > 0:
            x = work.active
            list_nonzero(work.hidden[layer - 1], n_rows, padded(network.sizes[layer]), x)
            _back_through_hidden(network, work, n_rows, layer)
        elif lag:  # a difference lasts, so it takes the Δ of the later rows too
            for at in range((n_rows - lag) * width - LANES, -1, -LANES):
                store(deltas, at, load(deltas, at) + load(deltas, at + lag * width))
        add_outer_products(width, into[_layer(network, layer)], x, n_rows, deltas)


@inline
def times_slope(activation: int, y: Lanes, delta: Lanes) -> Lanes:
    """Δ·f′, with the slope written in terms of the output y = f(x)."""
    if activation == SIGMOID:
        return delta * y * (1.0 - y)
    if activation == TANH:
        return delta * (1.0 - y * y)
    if activation == SMOOTH_RELU:
        return 2.0 * delta * simd.minimum(simd.square_root(y), 1.0)
    return simd.where_positive(y, delta) if activation == RELU else delta


@inline
def add_gradients(
    network: Network, work: Workspace, n_rows: int, into: Floats, lag: int = 0
) -> None:
    """After `forward`: into += Σ error·∇Y, over the rows and outputs. It uses up work.errors."""
    for at in range(0, n_rows * work.errors.shape[1], LANES):
        y, error = load(work.outputs, at), load(work.errors, at)
        store(work.errors, at, times_slope(network.output_activation, y, error))
    backward(network, work, n_rows, into, lag)


@inline
def input_gradient(network: Network, work: Workspace, first: int, slopes: Floats) -> None:
    """After `backward` for one row: Σ w·Δ for some inputs, from the `first` on."""
    weights, width = network.weights, padded(network.sizes[1])
    for k in range(len(slopes)):
        if len(network.sizes) == 2:
            slopes[k], row = 0, padded(network.sizes[0]) + LANES
            for output in range(network.sizes[1]):
                slopes[k] += work.errors[0, output] * weights[output * row + first + k]
        else:
            products = splat(weights, 0.0)
            for j in range(0, width, LANES):
                products += load(weights, (first + k) * width + j) * load(work.deltas[0], j)
            slopes[k] = total(products)


@inline
def _layer(network: Network, layer: int) -> slice:
    return slice(network.offsets[layer], network.offsets[layer + 1])


@subroutine
def _activate(activation: int, values: Floats, n: int) -> None:
    if activation == SIGMOID:
        whole = n - n % (4 * LANES)
        for at in range(0, whole, 4 * LANES):  # each is a long chain, so four go side by side
            store(values, at, sigmoid(_load_four(values, at)))
        for at in range(whole, n, LANES):
            store(values, at, sigmoid(load(values, at)))
    elif activation == TANH:
        for at in range(0, n, LANES):
            store(values, at, tanh(load(values, at)))
    elif activation == RELU:
        for at in range(0, n, LANES):
            store(values, at, simd.maximum(load(values, at), 0.0))
    elif activation == SMOOTH_RELU:
        for at in range(0, n, LANES):
            store(values, at, _smooth_relu(load(values, at)))


@inline
def _smooth_relu(x: Lanes) -> Lanes:
    """0, then x² up to x = 1, then 2x − 1 (Shamir and others 2020).

    The square lets a layer multiply its inputs, and the line keeps a stack of them stable.
    """
    clipped = simd.minimum(simd.maximum(x, 0.0), 1.0)
    return clipped * (2.0 * x - clipped)


@inline
def _output_sums(network: Network, work: Workspace, n_rows: int) -> None:
    last, x = len(network.sizes) - 2, work.inputs
    width, weights = padded(network.sizes[last]), network.weights[_layer(network, last)]
    if last > 0:
        for first in range(0, n_rows, LANES):  # a few rows at a time stay in the cache
            h, n = work.hidden[last - 1, first * width :], min(n_rows - first, LANES)
            output_products(width, weights, h, n, work.products)
            for at in range(0, n * network.sizes[-1], LANES):
                sums = simd.totals(_load_square(work.products, at * LANES))
                store(work.outputs, first * network.sizes[-1] + at, sums)
        return
    for output in range(network.sizes[-1]):
        w = weights[output * (width + LANES) :]
        shared = w[width]
        for k in range(x.starts[0]):
            shared += x.amounts[k] * w[x.indices[k]]
        for r in range(n_rows):
            y = shared
            for k in range(x.starts[r], x.starts[r + 1]):
                y += x.amounts[k] * w[x.indices[k]]
            work.outputs[r, output] = y


@inline
def _back_through_outputs(network: Network, work: Workspace, n_rows: int, into: Floats) -> None:
    last, x = len(network.sizes) - 2, work.inputs
    width, n_outputs = padded(network.sizes[last]), network.sizes[-1]
    weights, changes = network.weights[_layer(network, last)], into[_layer(network, last)]
    if last > 0:
        for r in range(n_rows):
            for j in range(0, width, LANES):
                delta = splat(weights, 0.0)
                for output in range(n_outputs):
                    delta += work.errors[r, output] * load(weights, output * (width + LANES) + j)
                store(work.deltas[last - 1], r * width + j, delta)
    for r in range(n_rows):
        for output in range(n_outputs):
            change, error = changes[output * (width + LANES) :], work.errors[r, output]
            change[width] += error
            if last == 0:
                for k in range(x.starts[r], x.starts[r + 1]):
                    change[x.indices[k]] += error * x.amounts[k]
            else:
                h = work.hidden[last - 1]
                for j in range(0, width, LANES):
                    store(change, j, load(change, j) + error * load(h, r * width + j))


@inline
def _back_through_hidden(network: Network, work: Workspace, n_rows: int, layer: int) -> None:
    """Σ w·Δ for the units below this layer. Under ReLU only the active ones need it."""
    weights, active = network.weights[_layer(network, layer)], work.active
    above, below = work.deltas[layer], work.deltas[layer - 1]
    width, n_below = padded(network.sizes[layer + 1]), network.sizes[layer]
    skip_silent = network.activation in (RELU, SMOOTH_RELU)
    for r in range(n_rows):
        first = np.int64(active.starts[r])
        for k in range(active.starts[r + 1] - first if skip_silent else n_below):
            unit = np.int64(active.indices[first + k]) if skip_silent else k
            products = splat(weights, 0.0)
            for j in range(0, width, LANES):
                products += load(weights, unit * width + j) * load(above, r * width + j)
            below[r * padded(n_below) + unit] = total(products)
