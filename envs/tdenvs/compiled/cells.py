"""A whole board of 64 one-byte cells as a single immutable value, for use inside kernels.

It lives in registers, so a changed copy costs an instruction or two. Sets of cells are the bits
of an int64.
"""

from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from tdenvs.compiled import intrinsic
from tdenvs.compiled.simd import address, broadcast

CELLS = 64
Board: TypeAlias = Any  # it exists only in compiled code

_BYTES = ir.VectorType(ir.IntType(8), CELLS)
_FLAGS = ir.VectorType(ir.IntType(1), CELLS)


class _BoardType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Board")


@register_model(_BoardType)
class _BoardModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _BoardType) -> None:
        super().__init__(manager, kind, _BYTES)


_BOARD = _BoardType()


def _first_cell(context: Any, builder: Any, state_type: Any, state: Any) -> Any:
    return address(context, builder, state_type, state, ir.IntType(64)(0), _BYTES)


def _as_set(builder: Any, comparison: str, a: Any, b: Any) -> Any:
    return builder.bitcast(builder.icmp_unsigned(comparison, a, b), ir.IntType(CELLS))


@intrinsic
def read(_: Any, state: Any) -> Any:
    """The board in a contiguous array of 64 uint8."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_first_cell(context, builder, state, args[0]), align=1)

    return (_BOARD(state), build) if (state.dtype, state.layout) == (types.uint8, "C") else None


@intrinsic
def write(_: Any, state: Any, board: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[1], _first_cell(context, builder, state, args[0]), align=1)

    fits = (state.dtype, state.layout) == (types.uint8, "C")
    return (types.none(state, _BOARD), build) if fits else None


@intrinsic
def empty(_: Any) -> Any:
    return _BOARD(), lambda *_: _BYTES(None)


@intrinsic
def at_least(_: Any, board: Any, value: Any) -> Any:
    """The set of cells that hold this value or more."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _as_set(builder, ">=", args[0], broadcast(builder, args[1], CELLS))

    return types.int64(_BOARD, types.uint8), build


@intrinsic
def differing(_: Any, a: Any, b: Any) -> Any:
    """The set of cells in which two boards differ."""
    return types.int64(_BOARD, _BOARD), lambda _, builder, __, args: _as_set(builder, "!=", *args)


@intrinsic
def dot(_: Any, a: Any, b: Any) -> Any:
    """The sum of the products of the cells. It must be under 65,536."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.VectorType(ir.IntType(16), CELLS)
        products = builder.mul(*(builder.zext(board, wide) for board in args))
        kind = ir.FunctionType(wide.element, [wide])
        add = cgutils.get_or_insert_function(builder.module, kind, "llvm.vector.reduce.add.v64i16")
        return builder.zext(builder.call(add, [products]), ir.IntType(64))

    return types.int64(_BOARD, _BOARD), build


@intrinsic
def adjusted(_: Any, board: Any, plus: Any, minus: Any) -> Any:
    """The board with one more in each cell of one set, and one fewer in each of another."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        more, fewer = (builder.zext(builder.bitcast(cells, _FLAGS), _BYTES) for cells in args[1:])
        return builder.sub(builder.add(args[0], more), fewer)

    return _BOARD(_BOARD, types.int64, types.int64), build


@intrinsic
def halves_swapped(_: Any, board: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        order = [(cell + CELLS // 2) % CELLS for cell in range(CELLS)]
        return builder.shuffle_vector(args[0], args[0], ir.VectorType(ir.IntType(32), CELLS)(order))

    return _BOARD(_BOARD), build
