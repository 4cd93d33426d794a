"""Hopfield's associative memory (1982): Hebbian storage, asynchronous recall and energy."""

from typing import Any, Self

import numpy as np

from tdagents.core.file_format import Record
from tdagents.core.parameters import Cloneable
from tdagents.core.validation import as_floats, as_table, read_only
from tdagents.runtime.locks import exclusive
from tdenvs.arrays import Array
from tdenvs.compiled import kernel
from tdenvs.compiled.random import below, reseed
from tdenvs.errors import InputError, whole_number

MAX_UNITS = 16_384  # 1 GiB of weights


def hebb(patterns: Array) -> Array:
    """N·w_ij = Σ_p s_i s_j, with no unit joined to itself. Whole numbers keep ties exact."""
    sums: Array = patterns.T @ patterns
    np.fill_diagonal(sums, 0)
    return sums


@kernel
def recall(
    sums: Array, state: Array, field: Array, sweeps: int, order: Array, stream: Array, seed: int
) -> None:
    """s_i ← sign(Σ_j w_ij s_j), a unit at a time in random order, until none changes.

    A unit whose `field` is 0 stays as it is, so each change lowers the energy and recall ends.
    """
    reseed(stream, seed, 0)
    for i in range(state.size):
        order[i] = i
    for _ in range(sweeps):
        settled = True
        for visited in range(state.size):
            pick = visited + below(stream, state.size - visited)
            order[visited], order[pick] = order[pick], order[visited]
            i = order[visited]
            if state[i] == 0 or state[i] * field[i] < 0:
                change = np.float32((1 if field[i] >= 0 else -1) - state[i])
                state[i] += change
                for j in range(state.size):
                    field[j] += change * sums[i, j]
                settled = False
        if settled:
            return


class Hopfield(Cloneable):
    """Stores patterns of −1 and 1, or of 0 and 1, and recalls them from damaged cues.

    w_ij = Σ_p s_i s_j / N,  s_i ← sign(Σ_j w_ij s_j) (Hopfield 1982)

    The rules are `hebb` and `recall`, in `recurrent/hopfield.py`.
    """

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(seed)
        self._note_given(seed=seed)
        self._sums = np.zeros((0, 0), np.float32)
        self._off: int | None = None  # how the user writes an inactive unit, once one is seen

    @property
    def weights(self) -> Array:
        """w_ij, of shape (units, units), as a read-only copy."""
        sums = self._sums
        return read_only(sums.astype(np.float64) / max(len(sums), 1))

    @exclusive
    def fit(self, patterns: Any) -> Self:
        """Store one pattern, or one in each row, in place of any stored before."""
        return self._store(patterns, afresh=True)

    @exclusive
    def partial_fit(self, patterns: Any) -> Self:
        """Store more patterns beside the earlier ones."""
        return self._store(patterns, afresh=not self._sums.size)

    def predict(self, cues: Any, sweeps: int | None = None) -> Array:
        """The state that each cue settles in, or has reached after so many sweeps of the units.

        NaN or None in a cue marks a unit that is unknown.
        """
        limit = 2**62 if sweeps is None else whole_number("sweeps", sweeps, 1, 2**62)
        sums, states, off = self._states("cues", cues)
        order, stream = np.empty(len(sums), np.intp), np.empty(1, np.uint64)
        for state, field in zip(states, states @ sums, strict=True):
            recall(sums, state, field, limit, order, stream, self.seed % 2**63)
        return np.where(states > 0, 1, -1 if off is None else off).reshape(np.shape(cues))

    def energy(self, states: Any) -> Any:
        """E = −½ Σ_ij w_ij s_i s_j, for one state or for each row."""
        sums, s, _ = self._states("states", states)
        energies: Any = -0.5 * np.sum(s @ sums * s, axis=1, dtype=np.float64) / len(sums)
        return energies if np.ndim(states) == 2 else float(energies[0])

    def _store(self, patterns: Any, afresh: bool) -> Self:
        units, off = (None, None) if afresh else (len(self._sums), self._off)
        spins, off = _spins("patterns", patterns, units, off, missing=False)
        whole_number("the length of a pattern", spins.shape[1], 2, MAX_UNITS)
        self._sums, self._off = hebb(spins) if afresh else self._sums + hebb(spins), off
        return self

    @exclusive
    def _states(self, name: str, values: Any) -> tuple[Array, Array, int | None]:
        """With the weights that they fit, which a later `fit` replaces but never alters."""
        if not self._sums.size:
            raise InputError("no patterns are stored yet: call fit(patterns) first")
        return self._sums, *_spins(name, values, len(self._sums), self._off, missing=True)

    def _arrays(self) -> dict[str, Array]:
        return {"sums": self._sums}

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"off": self._off}

    def _restore(self, record: Record) -> None:
        units = whole_number("units", len(record.arrays["sums"]), 0, MAX_UNITS)
        self._sums, self._off = np.zeros((units, units), np.float32), record.state["off"]
        super()._restore(record)
        if not np.array_equal(self._sums, self._sums.T) or self._sums.diagonal().any():
            raise InputError("its weights must be symmetric with a zero diagonal, or recall cycles")


def _spins(
    name: str, values: Any, units: int | None, off: int | None, missing: bool
) -> tuple[Array, int | None]:
    """Rows of −1 and 1, with 0 where unknown, and the user's number for an inactive unit."""
    array = as_floats(name, values, missing=missing)
    table = as_table(name, np.atleast_2d(array), units, missing=missing)
    if off is None:
        off = next((value for value in (-1, 0) if (table == value).any()), None)
    is_on, is_off = table == 1, table == (-1 if off is None else off)
    wrong = ~(is_on | is_off | np.isnan(table))
    if wrong.any():
        place = np.argwhere(wrong.reshape(array.shape))[0].tolist()
        allowed = "-1 and 1, or 0 and 1" if off is None else f"{off} and 1"
        raise InputError(f"{name}{place} is {table[wrong][0]:g}, but units must be {allowed}")
    return is_on.astype(np.float32) - is_off, off
