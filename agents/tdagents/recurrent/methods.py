"""Three ways to the gradient of E = ½ Σ_t ‖y(t) − target(t)‖², for networks of tanh units.

Each takes the activity of some steps and their `deltas`, which are zero but for the errors
y(t) − target(t) at the outputs. The one-step method and RTRL keep only the latest step.
"""

from tdagents.networks.optimizers import flushed
from tdagents.recurrent.layer import BLOCK, Layer, add_block, load_block, row, store_block
from tdagents.recurrent.network import RecurrentNetwork, add_gradients, step_backward
from tdenvs.arrays import Array
from tdenvs.compiled import hot, inline
from tdenvs.compiled.simd import HAS_AVX512, LANES, load, padded, splat, store

METHODS = ("one-step", "bptt", "rtrl")
ONE_STEP, BPTT, RTRL = range(3)


@inline
def add_gradient_by(
    net: RecurrentNetwork,
    method: int,
    steps: Array,
    deltas: Array,
    gradient: Array,
    s: Array,
    spare: Array,
) -> None:
    if method == ONE_STEP:
        one_step(net, steps, deltas, gradient)
    elif method == RTRL:
        rtrl(net, steps, deltas, gradient, s, spare)
    else:
        bptt(net, steps, deltas, gradient)


@inline
def one_step(net: RecurrentNetwork, steps: Array, deltas: Array, gradient: Array) -> None:
    """Backpropagate this step's error, as if the context were one more input (Elman 1990)."""
    step_backward(net, steps[0], deltas[0], False)
    add_gradients(net, steps, deltas, gradient)


@inline
def bptt(net: RecurrentNetwork, steps: Array, deltas: Array, gradient: Array) -> None:
    """Backpropagation through time (Werbos 1990): the same, from the last step to the first.

    Each step hands ∂E/∂c(t−1) to the one before, which adds it to its own error.
    """
    for t in range(len(steps) - 1, 0, -1):
        step_backward(net, steps[t], deltas[t], True)
        earlier = deltas[t - 1, net.context :]
        for k in range(0, net.n_context, LANES):
            store(earlier, k, load(earlier, k) + load(deltas[t], k))
    step_backward(net, steps[0], deltas[0], False)
    add_gradients(net, steps, deltas, gradient)


@inline
def rtrl(
    net: RecurrentNetwork, steps: Array, deltas: Array, gradient: Array, s: Array, new: Array
) -> None:
    """Real-time recurrent learning (Williams and Zipser 1989): carry s = ∂c/∂w forwards.

        ∂E(t)/∂w = the one-step gradient + Σ_k ∂E(t)/∂c_k(t−1) · s^k(t−1)

    s[b, k] holds context unit k's sensitivities to block b of the weights. Blocks do not
    interact, so each is finished while it is in the processor's cache.
    """
    step, delta = steps[0], deltas[0]
    step_backward(net, step, delta, True)
    add_gradients(net, steps, deltas, gradient)
    for b in range(len(s)):
        add_through_context(gradient, b, delta, s[b], net.n_context)
        next_sensitivities(net, step, b, s[b], new)


@inline
def next_sensitivities(net: RecurrentNetwork, step: Array, b: int, s: Array, new: Array) -> None:
    """s_ij^m ← f′(net_m) [Σ_k w_mk s_ij^k + δ_im z_j], for the weights w_ij of block b."""
    feed_back(new, net.hidden, net.weights, s, net.n_context)  # Σ_k w_mk s_ij^k
    add_own_input(new, net.hidden, step, b)  # + δ_im z_j
    times_slope(new, net.hidden, step)  # × f′(net_m)
    if net.feeds_back_output:  # Jordan's context is one linear layer further on
        feed_back(s, net.output, net.weights, new, net.hidden.n_units)
        add_own_input(s, net.output, step, b)
    else:
        for p in range(0, net.n_context * BLOCK, LANES):
            store(s, p, flushed(load(new, p)))


# The terms of RTRL, with their address arithmetic.


@inline
@hot
def add_through_context(gradient: Array, b: int, delta: Array, s: Array, n_context: int) -> None:
    sums = load_block(gradient, b * BLOCK)
    for k in range(n_context):
        sums = add_block(sums, delta[k], s, k * BLOCK)
    store_block(gradient, b * BLOCK, sums)


@inline
@hot
def add_own_input(new: Array, layer: Layer, step: Array, b: int) -> None:
    """A weight w_ij acts directly on unit i alone, through its source z_j, or 1 for a bias."""
    for p in range(0, BLOCK, LANES):
        j, start = divmod(b * BLOCK + p - layer.first_weight, padded(layer.n_units))
        if 0 <= j <= layer.n_sources:
            z_j = step[layer.first_source + j] if j < layer.n_sources else 1
            for i in range(start, min(start + LANES, layer.n_units)):
                new[i, p + i - start] += z_j


@inline
def times_slope(new: Array, layer: Layer, step: Array) -> None:
    """For tanh, f′(net_m) = 1 − h_m²."""
    for m in range(layer.n_units):
        h = step[layer.first_unit + m]
        for p in range(m * BLOCK, (m + 1) * BLOCK, LANES):
            store(new, p, (1 - h * h) * load(new, p))


@inline
def feed_back(product: Array, layer: Layer, weights: Array, s: Array, n: int) -> None:
    """product[m] = Σ_k w_mk s[k]: nearly all of RTRL's time. Two rows at once share the loads.

    An odd last row is paired with padding, so `product` needs an even number of rows. Only
    AVX-512 has the registers for two.
    """
    zero = splat(s, 0.0)
    for m in range(0, layer.n_units, 2 if HAS_AVX512 else 1):
        upper = lower = (zero, zero, zero, zero)
        for k in range(n):
            w = weights[row(layer, k) + m :]
            upper = add_block(upper, w[0], s, k * BLOCK)
            if HAS_AVX512:
                lower = add_block(lower, w[1], s, k * BLOCK)
        store_block(product, m * BLOCK, upper)
        if HAS_AVX512:
            store_block(product, (m + 1) * BLOCK, lower)
