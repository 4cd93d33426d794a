"""The step size of every approximator, when the user gives none.

A step should move a prediction a share s of the way to its target. It moves it by α ‖∇P‖² of the
way, so α = s / ‖∇P‖², whatever the units (Sharifnassab and others 2026). The share falls with time.
"""

import math

from tdagents.approximate.parts import (
    MEAN_SQUARE,
    STEPS,
    TERMINATIONS,
    TRACE_LENGTH,
    UPDATES,
    Approximator,
    Settings,
)
from tdagents.core.schedules import inverse_horizon
from tdagents.networks.optimizers import flushed
from tdenvs.arrays import Floats
from tdenvs.compiled import inline
from tdenvs.compiled.simd import LANES, load, splat, square_root, store, total

_STEPS_PER_MEASUREMENT = 8
FORGETTING, DAMPING = 0.008, 0.1


@inline
def horizon(settings: Settings, f: Approximator) -> float:
    return 1 / min(inverse_horizon(settings.gamma, f.tally[TERMINATIONS], f.tally[STEPS]), 1.0)


@inline
def share_after(settings: Settings, horizons: float) -> float:
    first, patience, power, _, _ = settings.share
    slowing = 1 + horizons / patience
    if power == 1 or power == 0.5:  # a general power is slow
        return first / (slowing if power == 1 else math.sqrt(slowing))
    return float(first * slowing**-power)


@inline
def cell_step_size(settings: Settings, f: Approximator, output: int) -> float:
    """α for a linear model of cells, where ‖∇P‖² is the number that are on.

    Each cell counts its own visits. A trace of length L has √L times the noise of one step.
    """
    x, H = f.work.inputs, horizon(settings, f)
    first, visits = output * (len(f.visits) // f.network.sizes[-1]), 0.0
    for k in range(x.starts[1]):
        visits += f.visits[first + x.indices[k]] / x.starts[1]
        f.visits[first + x.indices[k]] += 1
    root_length = max(1 - settings.gamma * settings.lam, 1 / H) ** -0.5
    s = share_after(settings, visits / H * root_length) / root_length
    for k in range(x.starts[1] if settings.hold else 0):
        f.loads[first + x.indices[k]] += s
    return float(s / x.starts[1])


@inline
def follow_scaled_trace(
    settings: Settings, f: Approximator, weights: Floats, td_error: float, decay: float
) -> None:
    """w ← w + α δ ρ e, and then e ← decay·e, where ρ evens out the weights as RMSProp does.

    Along a trace of L like gradients, the step moves P by α δ Σρe² / L. α is s over that sum, or
    over its mean: prediction needs all states to count alike, and an actor that is nearly certain
    has so small a sum that one step would ruin it.
    """
    e, rates, tally = f.trace.e, f.rates, f.tally
    if int(tally[UPDATES]) % _STEPS_PER_MEASUREMENT == 0 or tally[UPDATES] < 100:
        _measure_rates(f)
    squares = splat(e, 0.0)
    for i in range(0, len(e), LANES):
        squares += load(rates, i) * load(e, i) * load(e, i)
    square = total(squares) / tally[TRACE_LENGTH]
    tally[MEAN_SQUARE] += (square - tally[MEAN_SQUARE]) / (tally[UPDATES] + 1)
    divisor = max(settings.share.of_mean * tally[MEAN_SQUARE], settings.share.of_latest * square)
    s = share_after(settings, tally[UPDATES] / horizon(settings, f))
    step = s * td_error / divisor if divisor else 0.0
    for i in range(len(e) - LANES, -1, -LANES):  # backwards, since the end is still in the cache
        store(weights, i, load(weights, i) + step * load(rates, i) * load(e, i))
        store(e, i, flushed(decay * load(e, i)))
    if settings.hold:
        f.loads[0] += s


@inline
def _measure_rates(f: Approximator) -> None:
    """ρ = 1 / √(mean e²). It is damped, or a weight that was idle would take the whole step."""
    e, sizes = f.trace.e, splat(f.trace.e, 0.0)
    weight = max(1 / (1 + f.tally[UPDATES]), FORGETTING)
    for i in range(0, len(e), LANES):
        mean = load(f.squares, i)
        mean = flushed(mean + weight * (load(e, i) * load(e, i) - mean))
        store(f.squares, i, mean)
        store(f.rates, i, square_root(mean))
        sizes += load(f.rates, i)
    damping = DAMPING * total(sizes) / len(e) + 1e-12
    for i in range(0, len(e), LANES):
        store(f.rates, i, 1.0 / (load(f.rates, i) + damping))
