"""A table's states laid out on a grid, as text and as pixels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tdenvs.arrays import Array, Ints
from tdenvs.tabular.table import TransitionTable

WALL, OPEN, START, AGENT = "#", ".", "S", "@"
_WALL, _OPEN, _GAIN, _LOSS, _EVEN, _LINE, _AGENT = np.array(
    [
        (70, 74, 82),
        (248, 246, 240),
        (64, 145, 214),
        (222, 96, 72),
        (176, 180, 186),
        (205, 203, 197),
        (30, 30, 30),
    ],
    np.uint8,
)
_WIDTH = 512  # pixels that a picture aims for


@dataclass(frozen=True, eq=False)
class Grid:
    """One character per cell. The states are the cells that are not walls, in reading order."""

    symbols: Array
    table: TransitionTable

    @cached_property
    def cells(self) -> Ints:
        """The row and the column of each state."""
        return np.argwhere(self.symbols != WALL)

    def draw(self, state: int, render_mode: str | None) -> str | Array:
        return self.text(state) if render_mode == "ansi" else self.pixels(state)

    def text(self, state: int) -> str:
        symbols = self.symbols.copy()
        symbols[tuple(self.cells[state])] = AGENT
        return "".join("".join(row) + "\n" for row in symbols.tolist())

    def pixels(self, state: int) -> Array:
        frame, size = self._background.copy(), self._cell_size
        top, left = self.cells[state] * size
        y, x = np.mgrid[:size, :size] - (size - 1) / 2
        disc = np.hypot(y, x) <= max(0.3 * size, 1)
        frame[top : top + size, left : left + size][disc] = _AGENT
        return frame

    @property
    def _cell_size(self) -> int:
        """Even, because video encoders need even sides."""
        return 2 * min(max(_WIDTH // 2 // int(max(self.symbols.shape)), 1), 32)

    @cached_property
    def _background(self) -> Array:
        table, size = self.table, self._cell_size
        rewards = np.zeros(table.n_states) if table.state_reward is None else table.state_reward
        colours = np.tile(_WALL, (*self.symbols.shape, 1))
        exit_colours = np.array([_LOSS, _EVEN, _GAIN])[np.sign(rewards).astype(int) + 1]
        colours[self.symbols != WALL] = np.where(table.exits[:, None], exit_colours, _OPEN)
        frame = colours.repeat(size, 0).repeat(size, 1)
        if size >= 8:
            frame[::size] = frame[:, ::size] = _LINE
        return frame


def in_rows(table: TransitionTable, width: int) -> Array:
    """Symbols for a world with no geometry: its states in order, with * for exits."""
    symbols = np.full(-(-table.n_states // width) * width, WALL)
    symbols[: table.n_states] = np.where(table.exits, "*", OPEN)
    return symbols.reshape(-1, width)
