"""From a user's units to a network's, and back."""

import math

import numpy as np

from tdenvs.arrays import Array
from tdenvs.compiled import inline, kernel
from tdenvs.errors import InputError

COUNT, MEAN, SQUARES, DEVIATION = range(4)
"""The rows of a scaler's `moments`, which has a column for each column of the data."""


class Scaler:
    """Standardises each column by the mean and standard deviation of all that it has seen.

    NaNs are passed over. A column that has never varied is only shifted.
    """

    def __init__(self, columns: int) -> None:
        self.moments = np.zeros((4, columns))
        self.moments[DEVIATION] = 1

    def copy(self) -> "Scaler":
        twin = object.__new__(Scaler)
        twin.moments = self.moments.copy()
        return twin

    def update(self, table: Array) -> None:
        """Take in more rows, from `as_table`. How the rows are split makes no difference."""
        if table.shape[1:] != self.moments.shape[1:]:
            raise InputError(f"expected {self.moments.shape[1]} columns, not shape {table.shape}")
        _observe_all(self.moments, table)

    def scale(self, values: Array) -> Array:
        scaled: Array = (values - self.moments[MEAN]) / self.moments[DEVIATION]
        return scaled

    def unscale(self, scaled: Array) -> Array:
        values: Array = scaled * self.moments[DEVIATION] + self.moments[MEAN]
        return values


@inline
def observe(moments: Array, j: int, value: float) -> None:
    """Take one more value of column j into its mean and standard deviation (Welford 1962)."""
    _count(moments, j, value)
    _set_deviation(moments, j)


@inline
def _count(moments: Array, j: int, value: float) -> None:
    if not math.isnan(value):
        moments[COUNT, j] += 1
        gap = value - moments[MEAN, j]
        moments[MEAN, j] += gap / moments[COUNT, j]
        moments[SQUARES, j] += gap * (value - moments[MEAN, j])


@inline
def _set_deviation(moments: Array, j: int) -> None:
    deviation = math.sqrt(moments[SQUARES, j] / max(moments[COUNT, j], 1))
    # A deviation as small as rounding error is not variation.
    moments[DEVIATION, j] = deviation if deviation > 1e-14 * abs(moments[MEAN, j]) else 1.0


@inline
def scaled(moments: Array, j: int, value: float) -> float:
    return float((value - moments[MEAN, j]) / moments[DEVIATION, j])


@inline
def unscaled(moments: Array, j: int, value: float) -> float:
    return float(value * moments[DEVIATION, j] + moments[MEAN, j])


@kernel
def _observe_all(moments: Array, table: Array) -> None:
    for i in range(table.shape[0]):
        for j in range(table.shape[1]):
            _count(moments, j, table[i, j])
    for j in range(table.shape[1]):
        _set_deviation(moments, j)
