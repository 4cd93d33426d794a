"""Russell and Norvig's 4x3 world, and any other maze drawn as text."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from tdenvs.arrays import Array, Ints
from tdenvs.errors import InputError, real_number
from tdenvs.tabular.env import TableEnv
from tdenvs.tabular.picture import AGENT, OPEN, START, WALL
from tdenvs.tabular.table import TransitionTable

Layout: TypeAlias = str | Sequence[str]

CLASSIC = """
    ...+
    .#.-
    S...
"""
MOVES = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])
"""Up, right, down and left, as changes of row and column."""
MAX_OUTCOMES = 50_000_000
"""Of all the actions in all the cells. A table takes about 32 bytes for each."""


class Maze(TableEnv):
    """`TDMaze-v0`: Russell and Norvig's 4x3 world, or a layout of your own.

    A move goes ahead, or with chance `slip` to one side or the other. Walls stop it.
    """

    moves = MOVES

    def __init__(
        self,
        layout: Layout = CLASSIC,
        slip: float = 0.2,
        step_reward: float = -0.04,
        exit_rewards: Mapping[str, float] | None = None,
        render_mode: str | None = None,
    ) -> None:
        slip = real_number("slip", slip, 0, 1)
        ahead_or_aside = (np.arange(4)[:, None] + [0, -1, 1]) % 4
        probabilities = np.array([1 - slip, slip / 2, slip / 2])
        world = _build(layout, ahead_or_aside, probabilities, step_reward, exit_rewards)
        super().__init__(*world, render_mode)


class PassiveMaze(TableEnv):
    """The maze with one action, which moves in a random direction."""

    def __init__(
        self,
        layout: Layout = CLASSIC,
        step_reward: float = 0.0,
        exit_rewards: Mapping[str, float] | None = None,
        render_mode: str | None = None,
    ) -> None:
        world = _build(layout, np.arange(4)[None], np.full(4, 0.25), step_reward, exit_rewards)
        super().__init__(*world, render_mode)


def _build(
    layout: Layout,
    directions: Array,
    probabilities: Array,
    step_reward: float,
    exit_rewards: Mapping[str, float] | None,
) -> tuple[TransitionTable, Array]:
    """Action a moves in `directions[a, k]` with `probabilities[k]`."""
    exits = _exit_symbols(exit_rewards)
    symbols = read_layout(layout, list(exits), MAX_OUTCOMES // directions.size)
    cells = symbols[symbols != WALL]
    for symbol in exit_rewards or ():
        if symbol not in cells and symbol not in "+-":
            raise InputError(f"exit_rewards has {symbol!r}, but the layout does not: add it there")
    rewards = np.full(len(cells), real_number("step_reward", step_reward))
    for symbol, reward in exits.items():
        rewards[cells == symbol] = reward
    successors = np.ascontiguousarray(_neighbours(symbols)[:, directions])
    start = (cells == START) / np.sum(cells == START)
    is_exit = np.isin(cells, list(exits))
    return TransitionTable.from_state_rewards(
        successors, probabilities, rewards, is_exit, start
    ), symbols


def _neighbours(symbols: Array) -> Ints:
    """The state that each direction leads to from each state."""
    rows, columns = np.nonzero(symbols != WALL)
    own = np.arange(len(rows), dtype=np.int32)
    numbers = np.full(np.add(symbols.shape, 2), -1, np.int32)  # with a wall all round
    numbers[rows + 1, columns + 1] = own
    beside = np.stack([numbers[rows + 1 + dy, columns + 1 + dx] for dy, dx in MOVES], axis=1)
    return np.where(beside < 0, own[:, None], beside)


def _exit_symbols(given: Mapping[str, float] | None) -> dict[str, float]:
    if not isinstance(given, Mapping | None):
        raise InputError('exit_rewards maps symbols to rewards, as in {"+": 1, "-": -1}')
    exits = {"+": 1.0, "-": -1.0}
    for symbol, reward in (given or {}).items():
        if (
            not (isinstance(symbol, str) and len(symbol) == 1)
            or symbol in WALL + OPEN + START + AGENT
        ):
            raise InputError(
                f"an exit's symbol is one character other than # . S @, not {symbol!r}"
            )
        exits[symbol] = real_number(f"the reward of exit {symbol!r}", reward)
    return exits


def read_layout(layout: Layout, exits: Sequence[str], most_cells: int) -> Array:
    """A checked grid of characters. Indentation and blank lines do not count."""
    if isinstance(layout, list | tuple) and all(isinstance(row, str) for row in layout):
        layout = "\n".join(layout)
    if not isinstance(layout, str):
        raise InputError(
            f"the layout must be text or a list of rows, not a {type(layout).__name__}"
        )
    rows = [row for line in layout.lstrip("\ufeff").splitlines() if (row := line.strip())]
    if all(len(word) == 1 for row in rows for word in row.split()):  # typed as ". . . +"
        rows = ["".join(row.split()) for row in rows]
    if sum(map(len, rows)) > most_cells:
        raise InputError(f"the layout has over {most_cells:,} cells: use a smaller one")
    known = {OPEN, WALL, START, *exits}
    for number, row in enumerate(rows, 1):
        if unknown := set(row) - known:
            column = min(map(row.index, unknown))
            raise InputError(
                f"layout row {number}, column {column + 1} has {row[column]!r}: use . for an open "
                f"cell, # for a wall, S for a start, and + - or a key of exit_rewards for an exit"
            )
        if len(row) != len(rows[0]):
            raise InputError(
                f"layout row {number} has {len(row)} cells but row 1 has {len(rows[0])}: "
                f"make the rows equally long, filling with # for walls"
            )
    present = set().union(*rows)
    if present.isdisjoint(exits):
        raise InputError("the layout has no exit: mark one with + or -")
    if START not in present:
        raise InputError("the layout has no start: mark one with S")
    return np.array(rows).view("U1").reshape(len(rows), -1)
