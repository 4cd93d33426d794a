"""Explicit vectors of 16 floats, for use inside kernels.

They add, subtract, multiply and divide like numbers, with each other or with a scalar. LLVM
splits them to fit the processor, so they are portable. The lanes are float32 or float64, as in
the array that they came from; int32 lanes take &, | and >> instead. Arrays must be C-contiguous,
with rows `padded` to whole vectors.
"""

import operator
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from tdenvs.arrays import Array
from tdenvs.compiled import inline, intrinsic
from tdenvs.compiled.cache import target_features

LANES = 16
WIDEST_BLOCK = 8  # vectors
Lanes: TypeAlias = Any  # a vector; it exists only in compiled code

_FEATURES = target_features()
HAS_AVX2 = "+avx2" in _FEATURES and _FEATURES.isdisjoint({"-avx", "-avx2"})
HAS_AVX512 = "+avx512f" in _FEATURES and _FEATURES.isdisjoint({"-avx", "-avx2", "-avx512f"})
"""What Numba compiles for. It decides how some things are done, but no result."""

_I32 = ir.IntType(32)


@inline
def padded(n: int) -> int:
    """The least multiple of the vector width that holds n numbers."""
    return -(-n // LANES) * LANES


def aligned_zeros(shape: int | tuple[int, ...], dtype: Any = np.float32) -> Array:
    """Zeros that start on a cache line: a vector that straddles two lines loads at half speed."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    zeros: Array = memory[start : start + size].view(dtype).reshape(shape)
    return zeros


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int = LANES) -> None:
        self.dtype = dtype
        self.count = count
        super().__init__(f"Lanes({count} {dtype})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        one = ir.VectorType(lane, LANES)
        # LLVM would take a single vector of, say, 80 lanes apart lane by lane.
        several = ir.ArrayType(one, vector.count // LANES)
        super().__init__(manager, vector, several if vector.count > LANES else one)


def address(
    context: Any, builder: Any, array_type: Any, array: Any, start: Any, vector: Any
) -> Any:
    """LLVM code for a pointer to the vector at a flat index, checked if bounds checks are on."""
    fields = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        lanes = vector.count * getattr(vector.element, "count", 1)
        for index in (start, builder.add(start, start.type(lanes - 1))):
            cgutils.do_boundscheck(context, builder, index, fields.nitems)
    return builder.bitcast(builder.gep(fields.data, [start], inbounds=True), vector.as_pointer())


def broadcast(builder: Any, scalar: Any, count: int) -> Any:
    """LLVM code for a vector with the scalar in every lane."""
    blank = ir.Constant(ir.VectorType(scalar.type, count), ir.Undefined)
    first_lane = ir.Constant(ir.VectorType(_I32, count), None)
    return builder.shuffle_vector(builder.insert_element(blank, scalar, _I32(0)), blank, first_lane)


def _as_vector(context: Any, builder: Any, value: Any, given: Any, vector: _VectorType) -> Any:
    if given == vector:
        return value
    scalar = context.cast(builder, value, given, vector.dtype)
    one = broadcast(builder, scalar, LANES)
    return (
        cgutils.pack_array(builder, [one] * (vector.count // LANES))
        if vector.count > LANES
        else one
    )


def loader(count: int) -> Callable[..., Lanes]:
    """A `load` of a multiple of 16 lanes. Wide vectors only do arithmetic and are stored."""

    def load(_: Any, array: Any, start: Any) -> Any:
        vector = _VectorType(array.dtype, count)

        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            lanes = context.get_value_type(vector)
            return builder.load(address(context, builder, array, args[0], args[1], lanes), align=4)

        return (vector(array, types.intp), build) if array.layout == "C" else None

    return intrinsic(load)


load = loader(LANES)
"""load(array, start): the 16 numbers from a flat index on."""


@intrinsic
def load_block(_: Any, array: Any, start: Any, n: Any) -> Any:
    """A wide vector of which only the first n parts count, up to eight.

    Give a constant for n. LLVM then drops the other parts, and all arithmetic on them.
    """
    block = _VectorType(array.dtype, WIDEST_BLOCK * LANES)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = context.get_value_type(block).element
        parts = [cgutils.alloca_once_value(builder, kind(None)) for _ in range(WIDEST_BLOCK)]
        for k, place in _places_in_block(context, builder, array, args, kind):
            builder.store(builder.load(place, align=4), parts[k])
        return cgutils.pack_array(builder, [builder.load(part) for part in parts])

    return (block(array, types.intp, types.intp), build) if array.layout == "C" else None


@intrinsic
def store_block(_: Any, array: Any, start: Any, n: Any, block: Any) -> Any:
    """Write the first n parts of a block."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for k, place in _places_in_block(context, builder, array, args, args[3].type.element):
            builder.store(builder.extract_value(args[3], k), place, align=4)

    fits = array.layout == "C" and block == _VectorType(array.dtype, WIDEST_BLOCK * LANES)
    return (types.none(array, types.intp, types.intp, block), build) if fits else None


def _places_in_block(
    context: Any, builder: Any, array_type: Any, args: Any, kind: Any
) -> Iterator[tuple[int, Any]]:
    """Each part's number and address, inside a branch that is taken if the part counts."""
    array, start, n = args[:3]
    first = address(context, builder, array_type, array, start, kind)
    for k in range(WIDEST_BLOCK):
        with builder.if_then(builder.icmp_signed(">", n, n.type(k))):
            if context.enable_boundscheck:
                at = builder.add(start, n.type(k * LANES))
                address(context, builder, array_type, array, at, kind)
            yield k, builder.gep(first, [_I32(k)], inbounds=True)


@intrinsic
def load_quarters(_: Any, array: Any, starts: Any) -> Any:
    """A vector of the four numbers at each of four flat indices."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        quarter = ir.VectorType(context.get_value_type(array.dtype), 4)
        a, b, c, d = (
            builder.load(address(context, builder, array, args[0], start, quarter), align=4)
            for start in cgutils.unpack_tuple(builder, args[1])
        )

        def join(first: Any, second: Any) -> Any:
            count = 2 * first.type.count
            return builder.shuffle_vector(
                first, second, ir.VectorType(_I32, count)(list(range(count)))
            )

        return join(join(a, b), join(c, d))

    return _VectorType(array.dtype)(array, types.UniTuple(types.intp, 4)), build


@intrinsic
def store(_: Any, array: Any, start: Any, value: Any) -> Any:
    """Write a vector, or a scalar 16 times, from a flat index on."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = _VectorType(array.dtype, getattr(value, "count", LANES))
        lanes = _as_vector(context, builder, args[2], value, vector)
        builder.store(
            lanes, address(context, builder, array, args[0], args[1], lanes.type), align=4
        )

    return (types.none(array, types.intp, value), build) if array.layout == "C" else None


@intrinsic
def splat(_: Any, array: Any, scalar: Any) -> Any:
    """The scalar in every lane, with the array's precision."""
    vector = _VectorType(array.dtype)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _as_vector(context, builder, args[1], scalar, vector)

    return vector(array, scalar), build


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, added in the same order on every processor."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (lanes,) = args
        while (half := lanes.type.count // 2) > 0:
            picks = (list(range(start, start + half)) for start in (0, half))
            halves = (ir.Constant(ir.VectorType(_I32, half), pick) for pick in picks)
            lanes = builder.fadd(*(builder.shuffle_vector(lanes, lanes, pick) for pick in halves))
        return builder.extract_element(lanes, _I32(0))

    return vector.dtype(vector), build


@intrinsic
def folded(_: Any, block: Any, n: Any) -> Any:
    """The first n parts of a block, added together."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        so_far, *parts = cgutils.unpack_tuple(builder, args[0])
        for k, part in enumerate(parts, 1):
            counts = builder.icmp_signed(">", args[1], args[1].type(k))
            so_far = builder.select(counts, builder.fadd(so_far, part), so_far)
        return so_far

    return _VectorType(block.dtype)(block, types.intp), build


@intrinsic
def totals(_: Any, wide: Any) -> Any:
    """The `total` of each of the 16 parts of a wide vector, for a third of the work."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = cgutils.unpack_tuple(builder, args[0])
        evens, odds = (ir.VectorType(_I32, LANES)(list(range(k, 2 * LANES, 2))) for k in (0, 1))
        while len(parts) > 1:
            parts = [
                builder.fadd(
                    builder.shuffle_vector(a, b, evens), builder.shuffle_vector(a, b, odds)
                )
                for a, b in zip(parts[::2], parts[1::2], strict=True)
            ]
        return parts[0]

    return (_VectorType(wide.dtype)(wide), build) if wide.count == LANES**2 else None


@intrinsic
def square_root(_: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name = f"llvm.sqrt.v{LANES}f{vector.dtype.bitwidth}"
        kind = ir.FunctionType(args[0].type, [args[0].type])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return vector(vector), build


def _count_in_lanes(operation: str, *flags: Any) -> Callable[..., Lanes]:
    def count(_: Any, vector: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            kind = ir.FunctionType(args[0].type, [given.type for given in (*args, *flags)])
            name = f"llvm.{operation}.v{LANES}i32"
            counts = builder.call(
                cgutils.get_or_insert_function(builder.module, kind, name), [*args, *flags]
            )
            return builder.sitofp(counts, ir.VectorType(ir.FloatType(), LANES))

        return _VectorType(types.float32)(vector), build

    return intrinsic(count)


bit_counts = _count_in_lanes("ctpop")
"""The set bits of each int32 lane, as floats."""
leading_zeros = _count_in_lanes("ctlz", ir.IntType(1)(0))


def _lane_by_lane(function: Any, operation: Callable[[Any, Any, Any], Any]) -> None:
    """Define a function of two vectors, either of which may be a scalar."""

    def result_type(a: Any, b: Any) -> Any:
        vectors = {given for given in (a, b) if isinstance(given, _VectorType)}
        return vectors.pop() if len(vectors) == 1 else None

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        a, b = (_as_vector(context, builder, *pair, signature.return_type) for pair in pairs)
        if signature.return_type.count <= LANES:
            return operation(builder, a, b)
        parts = zip(*(cgutils.unpack_tuple(builder, wide) for wide in (a, b)), strict=True)
        return cgutils.pack_array(builder, [operation(builder, *pair) for pair in parts])

    type_callable(function)(lambda _: result_type)
    for pair in (
        (_VectorType, _VectorType),
        (_VectorType, types.Number),
        (types.Number, _VectorType),
    ):
        lower_builtin(function, *pair)(build)


def maximum(a: Lanes, b: Lanes) -> Lanes:
    """The larger in each lane. A NaN in `a` stays."""
    return np.maximum(a, b)


def minimum(a: Lanes, b: Lanes) -> Lanes:
    """The smaller in each lane. A NaN in `a` stays."""
    return np.minimum(a, b)


def where_positive(test: Lanes, value: Lanes) -> Lanes:
    """The value in the lanes where the test is above zero, and zero in the others."""
    return np.where(test > 0, value, 0)


def _select_where_positive(builder: Any, test: Any, value: Any) -> Any:
    is_integer = isinstance(test.type.element, ir.IntType)
    compare = builder.icmp_signed if is_integer else builder.fcmp_ordered
    return builder.select(compare(">", test, test.type(None)), value, test.type(None))


for _plain, _in_place, _operation in (
    (operator.add, operator.iadd, ir.IRBuilder.fadd),
    (operator.sub, operator.isub, ir.IRBuilder.fsub),
    (operator.mul, operator.imul, ir.IRBuilder.fmul),
    (operator.truediv, operator.itruediv, ir.IRBuilder.fdiv),
):
    _lane_by_lane(_plain, _operation)
    _lane_by_lane(_in_place, _operation)
_lane_by_lane(operator.and_, ir.IRBuilder.and_)
_lane_by_lane(operator.or_, ir.IRBuilder.or_)
_lane_by_lane(operator.rshift, ir.IRBuilder.lshr)
_lane_by_lane(maximum, lambda code, a, b: code.select(code.fcmp_ordered(">", b, a), b, a))
_lane_by_lane(minimum, lambda code, a, b: code.select(code.fcmp_ordered("<", b, a), b, a))
_lane_by_lane(where_positive, _select_where_positive)
