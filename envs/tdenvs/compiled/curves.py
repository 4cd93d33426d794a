"""Elementary functions for the vectors of `simd`. The C library's would go lane by lane."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from tdenvs.compiled import inline, intrinsic
from tdenvs.compiled.simd import LANES, Lanes, maximum, minimum, square_root

_LN2 = math.log(2)
_TAYLOR = tuple(_LN2**k / math.factorial(k) for k in range(12, -1, -1))
# Fitted for the least relative error of 2ʳ on [−½, ½], with 2⁰ exactly 1.
_QUARTIC = (0.00958285, 0.05590642, 0.24024099, 0.69312419, 1.0)


@intrinsic
def _power_of_two(_: Any, shifted: Any) -> Any:
    """2ⁿ, from a float whose lowest bits hold the biased n: they move to the exponent's field."""
    bits = shifted.dtype.bitwidth
    layout = np.finfo(f"float{bits}")

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        integers = ir.VectorType(ir.IntType(bits), LANES)

        def power(part: Any) -> Any:
            biased = builder.bitcast(part, integers)
            return builder.bitcast(builder.shl(biased, integers(layout.nmant)), part.type)

        if shifted.count == LANES:
            return power(args[0])
        return cgutils.pack_array(builder, list(map(power, cgutils.unpack_tuple(builder, args[0]))))

    return shifted(shifted), build


@intrinsic
def _is_double(_: Any, vector: Any) -> Any:
    answer = vector.dtype == types.float64
    return types.boolean(vector), lambda *_: ir.IntType(1)(answer)


@inline
def exp(x: Lanes) -> Lanes:
    """eˣ, for x cut to ±40. The relative error is under 1e-5, or 1e-13 in float64."""
    return _exp2(x * (1 / _LN2))


@inline
def _exp2(x: Lanes) -> Lanes:
    """2ⁿ·2ʳ, for the nearest whole number n and the rest r."""
    power = minimum(maximum(x, -58.0), 58.0)
    # Adding 1.5·2^(mantissa bits) rounds to a whole number, which lands in the lowest bits.
    rounder = 1.5 * 2.0**52 + 1023 if _is_double(x) else 1.5 * 2.0**23 + 127  # and the bias
    shifted = power + rounder
    r = power - (shifted - rounder)
    if _is_double(x):
        series = r * _TAYLOR[0] + _TAYLOR[1]
        for k in range(2, len(_TAYLOR)):
            series = series * r + _TAYLOR[k]
    else:
        a, b, c, d, e = _QUARTIC
        series = (((a * r + b) * r + c) * r + d) * r + e
    return series * _power_of_two(shifted)


@inline
def sigmoid(x: Lanes) -> Lanes:
    return 1.0 / (1.0 + _exp2(x * (-1 / _LN2)))


@inline
def tanh(x: Lanes) -> Lanes:
    return 1.0 - 2.0 / (1.0 + _exp2(x * (2 / _LN2)))


@inline
def rotation(angle: Lanes) -> tuple[Lanes, Lanes]:
    """The cosine and the sine: Taylor's series for a sixteenth of the angle, doubled four times."""
    rounder = 1.5 * 2.0**52 if _is_double(angle) else 1.5 * 2.0**23
    turns = (angle * (1 / math.tau) + rounder) - rounder
    x = (angle - turns * math.tau) * (1 / 16)
    sine = x * 0.0 + 1.0
    for k in range(10, 0, -2):
        sine = 1.0 - sine * x * x * (1 / (k * (k + 1)))
    sine *= x
    cosine = square_root(1.0 - sine * sine)
    for _ in range(4):
        cosine, sine = 1.0 - 2.0 * sine * sine, 2.0 * sine * cosine
    return cosine, sine
