"""Gradient descent on the squared error, one example at a time."""

import numpy as np

from tdagents.networks.network import Network, Workspace
from tdagents.networks.passes import add_gradients, backward, forward
from tdagents.networks.sparse import list_nonzero
from tdenvs.arrays import Array, Floats, Ints
from tdenvs.compiled import kernel
from tdenvs.compiled.simd import aligned_zeros, padded


def as_rows(table: Array) -> Floats:
    """The table as the kernels take it: float32, and padded to whole vectors."""
    rows = aligned_zeros((len(table), padded(table.shape[1])))
    with np.errstate(over="ignore"):  # it shows as divergence
        rows[:, : table.shape[1]] = table
    return rows


@kernel
def descend(
    network: Network,
    work: Workspace,
    x: Floats,
    y: Floats,
    order: Ints,
    alphas: Floats,
    log_loss: bool,
) -> float:
    """Δw = α (y − Y) ∇Y for each example in `order`. Returns the sum of squared errors.

    For Y = w·x this is Δw = α (y − Y) x (Widrow and Hoff 1960). For Y = f(w·x) it is
    Δw = α (y − Y) Y (1 − Y) x, and with hidden layers it is backpropagation.
    """
    squares = 0.0
    for step, i in enumerate(order):
        list_nonzero(x[i], 1, x.shape[1], work.inputs)
        forward(network, work, 1)
        for k in range(y.shape[1]):
            error = y[i, k] - work.outputs[0, k]
            work.errors[0, k] = alphas[step] * error
            squares += error * error
        if log_loss:  # its gradient has no factor Y (1 − Y)
            backward(network, work, 1, network.weights)
        else:
            add_gradients(network, work, 1, network.weights)
    return squares


@kernel
def compute_outputs(network: Network, work: Workspace, x: Floats, outputs: Floats) -> None:
    at_once = len(work.outputs)
    for first in range(0, len(x), at_once):
        n = min(at_once, len(x) - first)
        list_nonzero(x[first:], n, x.shape[1], work.inputs)
        forward(network, work, n)
        for r in range(n):
            for k in range(outputs.shape[1]):
                outputs[first + r, k] = work.outputs[r, k]
