"""The two products of a layer, for inputs that are mostly zero.

A layer's matrix has one row of weights for each input, so an input costs one row and a zero
costs nothing. Columns are taken in blocks that stay in registers while the inputs go by.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tdenvs.arrays import Floats, Ints
from tdenvs.compiled import hot, inline, subroutine
from tdenvs.compiled.packing import store_nonzero
from tdenvs.compiled.simd import (
    HAS_AVX512,
    LANES,
    folded,
    load,
    load_block,
    padded,
    store,
    store_block,
)

MAX_UNITS = 4096
_IN_REGISTERS = 16 if HAS_AVX512 else 5  # vectors of sums
_UNITS = np.arange(MAX_UNITS, dtype=np.uint32)


class SparseRows(NamedTuple):
    """Row r has the entries from starts[r] up to starts[r + 1]. An index may come twice.

    Entries before starts[0] belong to every row. That makes evaluation incremental: a position
    is listed once, and each play adds only the few inputs that it changes.
    """

    starts: Ints
    indices: Ints
    amounts: Floats


def new_sparse_rows(rows: int, entries_per_row: int) -> SparseRows:
    size = rows * entries_per_row + LANES
    return SparseRows(
        np.zeros(rows + 1, np.int64), np.zeros(size, np.uint32), np.zeros(size, np.float32)
    )


@inline
def list_nonzero(dense: Floats, n_rows: int, width: int, rows: SparseRows) -> None:
    """Fill `rows` from consecutive dense rows, whose width is whole vectors."""
    rows.starts[0] = end = 0
    for r in range(n_rows):
        for column in range(0, width, LANES):
            values = load(dense, r * width + column)
            end += store_nonzero(rows.amounts, rows.indices, end, values, load(_UNITS, column))
        rows.starts[r + 1] = end


@inline
@hot
def _sums(
    n: int, column: int, width: int, matrix: Floats, given: Any, n_rows: int, out: Floats
) -> int:
    x, origin = given
    shared = load_block(origin, column, n)
    for k in range(np.uint64(x.starts[0])):
        shared += x.amounts[k] * load_block(matrix, x.indices[k] * width + column, n)
    for r in range(n_rows):
        total = shared
        for k in range(np.uint64(x.starts[r]), np.uint64(x.starts[r + 1])):
            total += x.amounts[k] * load_block(matrix, x.indices[k] * width + column, n)
        store_block(out, r * width + column, n, total)
    return n * LANES


@inline
def _pair(
    n: int, column: int, width: int, matrix: Floats, x: Any, n_active: int, out: Floats
) -> int:
    active, a, b = x
    of_a = of_b = load_block(matrix, len(matrix) - width + column, n)
    for k in range(np.uint64(n_active)):
        i = active[k]
        weights = load_block(matrix, i * width + column, n)
        of_a, of_b = of_a + a[i] * weights, of_b + b[i] * weights
    store_block(out, column, n, of_a)
    store_block(out, width + column, n, of_b)
    return n * LANES


@inline
def _outer(
    n: int, column: int, width: int, matrix: Floats, x: SparseRows, n_rows: int, deltas: Floats
) -> int:
    bias = len(matrix) - width + column
    for r in range(n_rows):
        delta = load_block(deltas, r * width + column, n)
        store_block(matrix, bias, n, load_block(matrix, bias, n) + delta)
        for k in range(np.uint64(x.starts[r]), np.uint64(x.starts[r + 1])):
            at = x.indices[k] * width + column
            store_block(matrix, at, n, load_block(matrix, at, n) + x.amounts[k] * delta)
    return n * LANES


@inline
def _dots(
    n: int, column: int, width: int, matrix: Floats, h: Floats, n_rows: int, out: Floats
) -> int:
    n_outputs = len(matrix) // (width + LANES)
    for output in range(n_outputs):
        row = output * (width + LANES)
        weights, bias = load_block(matrix, row + column, n), load(matrix, row + width)
        for r in range(n_rows):
            at = (r * n_outputs + output) * LANES
            so_far = load(out, at) if column else bias
            store(out, at, so_far + folded(weights * load_block(h, r * width + column, n), n))
    return n * LANES


def _over_all_columns(block: Callable[..., int], most: int, two: int = 2) -> Callable[..., None]:
    """A block is n vectors wide, up to `most`. Numba compiles it once, and LLVM once for each n.

    Only sums wait on their additions, so the others take two vectors one at a time.
    """
    eight, five, four, three = (min(n, most) for n in (8, 5, 4, 3))

    def product(width: int, matrix: Floats, x: Any, n_rows: int, dense: Floats) -> None:
        column = 0
        while column < width:
            vectors = (width - column) // LANES
            if vectors >= 8:
                column += block(eight, column, width, matrix, x, n_rows, dense)
            elif vectors >= 5:
                column += block(five, column, width, matrix, x, n_rows, dense)
            elif vectors == 4:
                column += block(four, column, width, matrix, x, n_rows, dense)
            elif vectors == 3:
                column += block(three, column, width, matrix, x, n_rows, dense)
            elif vectors == two == 2:
                column += block(2, column, width, matrix, x, n_rows, dense)
            else:
                column += block(1, column, width, matrix, x, n_rows, dense)

    product.__qualname__ += block.__name__  # cached code is linked by name
    return subroutine(product)


weighted_sums = _over_all_columns(_sums, _IN_REGISTERS)
"""(width, W, (x, b), n_rows, out): out[r] = b + Σᵢ x[r, i]·W[i]."""

output_products = _over_all_columns(_dots, 8, 1)  # its rounding depends on the blocks
"""(width, W, h, n_rows, out): the 16 lanes of out[r, o] add up to b + h[r]·W[o], for dense h."""

add_outer_products = _over_all_columns(_outer, _IN_REGISTERS, 1)
"""(width, W, x, n_rows, Δ): W[i] += Σᵣ x[r, i]·Δ[r] and b += Σᵣ Δ[r]. Rows share no entries."""

_pair_of_sums = _over_all_columns(_pair, _IN_REGISTERS // 2)


@inline
def hidden_sums(
    width: int, matrix: Floats, h: Floats, n_rows: int, out: Floats, room: SparseRows
) -> None:
    """`weighted_sums` for dense rows h, with b the last row of W.

    Two rows share each weight, as fetching it is the cost.
    Similar positions wake the same units, so few are active in only one of the two.
    """
    h_width = padded(len(matrix) // width - 1)
    for r in range(0, n_rows, 2):
        a, b, n = h[r * h_width :], h[min(r + 1, n_rows - 1) * h_width :], 0
        for i in range(0, h_width, LANES):
            either = load(a, i) * load(a, i) + load(b, i) * load(b, i)
            n += store_nonzero(room.amounts, room.indices, n, either, load(_UNITS, i))
        _pair_of_sums(width, matrix, (room.indices, a, b), n, out[r * width :])
