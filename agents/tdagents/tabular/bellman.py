"""Bellman's equation for a transition table, and the sweep that solves it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from tdenvs.arrays import Array, Bools, Floats
from tdenvs.errors import InputError
from tdenvs.tabular import TransitionTable

_EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True, eq=False)
class Problem:
    """U(i) = max_a [R(i, a) + γ Σ_j M(i, a, j) U(j)] (Bellman 1957)."""

    M: Any
    """Sparse, with row i·n_actions + a. A move that ends the episode is left out of it."""
    R: Floats
    """The expected reward of each action in each state."""
    may_end: Bools
    gamma: float
    tolerance: float
    name: Callable[[int], str]
    """What an error calls a state."""

    @classmethod
    def from_table(
        cls, table: TransitionTable, gamma: float, tolerance: float, name: Callable[[int], str]
    ) -> Self:
        shape, firsts = (table.n_states, table.n_actions), table.offsets[:-1]
        M = sparse.csr_array(
            (
                table.probability * ~table.terminated,
                table.successor.copy(),
                table.offsets.astype("i4"),
            ),
            (len(firsts), table.n_states),
        )
        M.eliminate_zeros()
        paid = table.probability * table.reward
        R = np.add.reduceat(paid, firsts)
        if gamma == 1:  # a fair bet must not seem to gain or lose for ever by rounding
            R[np.abs(R) < 4 * _EPSILON * np.add.reduceat(np.abs(paid), firsts)] = 0
        may_end = np.logical_or.reduceat(table.terminated, firsts)
        return cls(M, R.reshape(shape), may_end.reshape(shape), gamma, tolerance, name)

    def action_values(self, U: Floats) -> Floats:
        """Q(i, a) = R(i, a) + γ Σ_j M(i, a, j) U(j)."""
        Q: Floats = self.R + self.gamma * (self.M @ U).reshape(self.R.shape)
        return Q

    def sweep(self, U: Floats) -> Floats:
        """U′(i) = max_a Q(i, a), for all states at once."""
        return best(self.action_values(U))

    def sweeps(self, U: Floats, most: int) -> Iterator[Floats]:
        """U, and each sweep after it until they have settled."""
        yield U
        for _ in range(most):
            U, before = self.sweep(U), U
            yield U
            if np.abs(U - before).max() <= self.precision(U):
                return
        raise InputError(
            f"the values were still changing after {most:,} sweeps: raise max_sweeps, or use "
            f"the default method"
        )

    def precision(self, U: Floats) -> float:
        """The change per sweep below which U is within the tolerance, or only rounding is left."""
        size = max(float(np.abs(U).max()), float(np.finfo(float).tiny))
        if not size < 1e300:
            raise InputError("the values overflow: scale the rewards down")
        return max(self.tolerance * (1 - self.gamma), self._rounding * size)

    def following(self, chances: Array) -> Self:
        """The problem with one action left, which is to follow a policy."""
        states, actions = np.nonzero(chances)
        rows = states * self.R.shape[1] + actions
        mix = sparse.csr_array((chances[states, actions], (states, rows)), self.M.shape[::-1])
        R = np.sum(chances * self.R, axis=1, keepdims=True)
        R[np.abs(R) < 4 * _EPSILON * np.sum(chances * np.abs(self.R), axis=1, keepdims=True)] = 0
        may_end = np.any(self.may_end & (chances > 0), axis=1, keepdims=True)
        return replace(self, M=mix @ self.M, R=R, may_end=may_end)

    def stopped_in(self, states: Bools) -> Self:
        """The problem in which nothing happens after these states."""
        going_on = sparse.diags_array(np.repeat(1.0 - states, self.R.shape[1]))
        stopped = states[:, None]
        return replace(
            self, M=going_on @ self.M, R=self.R * ~stopped, may_end=self.may_end | stopped
        )

    @cached_property
    def arrivals(self) -> tuple[Array, Array]:
        """The rows of M that can lead to each state: offsets by state, and the rows."""
        pattern = (np.ones(self.M.nnz, bool), self.M.indices, self.M.indptr)
        by_column = sparse.csr_array(pattern, self.M.shape).tocsc()
        return unsigned(by_column.indptr), unsigned(by_column.indices)

    @cached_property
    def _rounding(self) -> float:
        return _EPSILON * (32 + 2 * float(np.sqrt(np.diff(self.M.indptr).max())))


def best(Q: Array) -> Array:
    """The largest of each row. NumPy is several times faster along the long axis."""
    return np.asarray(np.ascontiguousarray(Q.T).max(axis=0))


def unsigned(indices: Array) -> Array:
    """One type of index for all kernels, which also spares them a check for negatives."""
    return np.ascontiguousarray(indices, np.int32).view(np.uint32)
