"""The game seam: what a game must say about itself so that everything else can play it.

A state is 64 uint8 cells, each from 0 to 15, seen from the side to move. A play is known by its
afterstate, or result: the state that it leaves, in which the other side is to move. Sides
alternate: one that cannot move has a single play that changes nothing. A roll is an index into
the game's distinct rolls.
"""

import importlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from random import Random
from typing import Any

import numpy as np

from tdenvs.arrays import Array, Floats, Ints
from tdenvs.compiled import inline
from tdenvs.compiled.cells import CELLS
from tdenvs.errors import InputError, one_of, real_number, whole_number
from tdenvs.games.display import Display
from tdenvs.games.numba_type import type_of_game

UNFINISHED = 127
"""The outcome of a game that goes on."""
INPUTS_PER_CELL, MAX_CELL = 4, 15

_BUILT_IN = {
    "backgammon": "tdenvs.backgammon.game",
    "othello": "tdenvs.othello",
    "tictactoe": "tdenvs.tictactoe",
}
_GAMES: dict[str, "Game"] = {}


@inline
def _nothing_to_add(state: Array, table: Floats, out: Floats) -> None:
    return


def no_table() -> Floats:
    return np.zeros(0, np.float32)


@inline
def _no_actions(state: Array, left: int, other: Any) -> int:
    return 0


@inline
def _any_state(state: Array) -> bool:
    return True


@inline
def _no_preference(state: Array, result: Array) -> float:
    return 0.0


def _refuse_dice(dice: Any) -> int:
    raise InputError("this game has no dice")


def _no_dice() -> Ints:
    return np.zeros(1, np.int64)


@dataclass(kw_only=True, eq=False, repr=False)
class Game:
    """The compiled rules of a game for two players, as pure functions.

    Kernels take a Game as an argument and use its fields at no cost.
    The functions are `inline` or `subroutine`. Making a Game registers it under its name.
    """

    name: str
    start: Array
    results: Callable[[Array, int, Array], int]
    """(state, roll, out): write the distinct legal results to the rows of out, and count them."""
    max_results: int
    pass_turn: Callable[[Array, Array], None]
    """(state, out): write the same position with the other side to move."""
    outcome: Callable[[Array], int]
    """The points that the side to move has won, negative if it lost, or UNFINISHED."""
    max_points: int = 1
    max_turns: int
    """A game that lasts this long is cut off."""
    rolls: Ints = field(default_factory=_no_dice)
    """Equally likely rolls. One that is twice as likely stands twice."""
    opening_rolls: Ints = field(default_factory=_no_dice)

    n_inputs: int
    cell_inputs: Callable[[int, int], Mapping[int, float]]
    """(cell, value), in plain Python: the network's inputs, by number, that such a cell sets."""
    n_computed_inputs: int = 0
    computed_inputs: Callable[[Array, Floats, Floats], None] = _nothing_to_add
    """(state, table, out): write further inputs, which depend on the position as a whole."""
    known_chances: Callable[[Array, Floats, Floats], None] = _nothing_to_add
    """(state, table, outputs): overwrite any of a network's estimates that the rules settle."""
    lookup_table: Callable[[], Floats] = no_table
    """In plain Python: the table that those two are given, such as one of exact endings."""

    benchmark: str = "random"
    """The name of the standard opponent."""
    benchmark_score: Callable[[Array, Array], float] = _no_preference
    """(state, result): how much the standard opponent likes a play."""
    match_randomness: float = 0.0
    """The share of moves made at random in a match, to vary a game that has no dice."""
    opening_turns: int | None = None
    """Those made at random at the start of a match's games. By default, as many as they need."""
    training: Mapping[str, Any] = field(default_factory=dict)
    """Settings of self-play that suit this game better than the defaults."""
    training_games: int = 300_000
    made_up_state: Callable[[Random], Array] | None = None
    """In plain Python: a possible position of a kind that games from the start seldom reach."""

    # For the environments, which take a turn as one or more actions. Until the turn ends, the
    # state is seen from the mover, and `left` holds the dice left to play as octal digits.
    n_actions: int = 0
    dice_left: Ints = field(default_factory=lambda: np.ones(1, np.int64))
    """At the start of a turn, for each roll."""
    legal_actions: Callable[[Array, int, Array], object] = _no_actions
    """(state, left, mask): in a mask of zeros, mark the actions that lead to a legal result."""
    act: Callable[[Array, int, int], int] = _no_actions
    """(state, left, action): change the state, and return what is left: 0 if it is a result."""
    completions: Callable[[Array, int, Array], int] = _no_actions
    """(state, left, out): like `results`, from part-way through a turn."""
    is_possible: Callable[[Array], bool] = _any_state
    """Whether the rules can safely be given this state."""
    roll_of: Callable[[Any], int] = _refuse_dice
    """The roll, from dice as a user gives them. By default they give its number."""
    display: Display | None = None
    state_text: Callable[[Array], str] | None = None
    """In plain Python: the board for a person to read, in a game with no display."""
    play_name: Callable[[Array, Array], object] | None = None
    """(state, result), in plain Python: what a person types for the play."""

    def __post_init__(self) -> None:
        self._check_fields()
        self.roll_chances = np.bincount(self.rolls) / len(self.rolls)
        if self.has_dice and self.roll_of is _refuse_dice:
            self.roll_of = partial(whole_number, "the roll", high=len(self.roll_chances) - 1)
        self.input_numbers, self.input_values = self._tabulate_inputs()
        # The same two for scoring plays: in the quickest order, and with a silent 65th cell.
        self.numbers_by_cell = np.pad(self.input_numbers, ((0, 1), (0, 0)))
        padded = np.pad(self.input_values, ((0, 1), (0, 0), (0, 0)))
        self.inputs_by_value = np.ascontiguousarray(padded.swapaxes(0, 1))
        self.blank = np.zeros(CELLS, np.uint8)
        is_set = self.input_values[:, 0] != 0
        self.blank_numbers = self.input_numbers[is_set]
        self.blank_values = self.input_values[:, 0][is_set]
        self._numba_type_ = type_of_game(self)
        _GAMES[self.name] = self

    def __repr__(self) -> str:
        return f"Game({self.name!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return find_game, (self.name,)

    @property
    def has_dice(self) -> bool:
        return len(self.roll_chances) > 1

    @property
    def is_built_in(self) -> bool:
        return self.name in _BUILT_IN

    def _check_fields(self) -> None:
        """Kernels take these on trust."""
        if not isinstance(self.name, str) or re.search(r"\.py(:|$)|^openspiel:", self.name):
            raise InputError(f"a game's name is text that names no file, not {self.name!r:.60}")
        self.start = whole_numbers("start", self.start, (CELLS,), MAX_CELL, np.uint8)
        for name in "max_results", "max_points", "max_turns", "n_inputs":
            setattr(self, name, whole_number(name, getattr(self, name), 1))
        real_number("match_randomness", self.match_randomness, 0, 1)
        if self.benchmark_score is _no_preference and self.benchmark != "random":
            raise InputError(f"the benchmark {self.benchmark!r} needs a benchmark_score")
        if self.benchmark_score is not _no_preference and self.benchmark == "random":
            self.benchmark = "benchmark"

    def _tabulate_inputs(self) -> tuple[Ints, Floats]:
        """For each cell, the inputs that it feeds; and for each of its values, their levels."""
        numbers = np.zeros((CELLS, INPUTS_PER_CELL), np.int32)
        levels = np.zeros((CELLS, 16, INPUTS_PER_CELL), np.float32)
        for cell in range(CELLS):
            by_value = [self.cell_inputs(cell, value) for value in range(16)]
            fed = sorted(set().union(*by_value))
            if len(fed) > INPUTS_PER_CELL or not all(0 <= i < self.n_inputs for i in fed):
                raise InputError(f"cell {cell} may feed 4 of {self.n_inputs} inputs, not {fed}")
            numbers[cell, : len(fed)] = fed
            levels[cell, :, : len(fed)] = [[inputs.get(i, 0) for i in fed] for inputs in by_value]
        return numbers, levels


def whole_numbers(name: str, given: Any, shape: tuple[int, ...], high: int, dtype: Any) -> Array:
    """Integers from 0 to `high`, as a kernel takes them. A size of −1 in the shape is any size."""
    try:
        array = np.asarray(given)
    except ValueError:  # it is ragged
        array = np.asarray(None)
    fits = array.ndim == len(shape) and all(
        wanted in (-1, size) for wanted, size in zip(shape, array.shape, strict=True)
    )
    if not fits:
        wanted = str(shape).replace("-1", "n")
        raise InputError(f"{name} must be an array of shape {wanted}, not {array.shape}")
    kind = array.dtype.kind
    if array.size and (kind not in "iu" or array.max() > high or (kind == "i" and array.min() < 0)):
        raise InputError(f"{name} must hold integers from 0 to {high}")
    is_ready = array.flags.carray and array.dtype == dtype
    return array if is_ready else np.array(array, dtype, order="C")


def game_names() -> list[str]:
    """Of the games with compiled rules: tdlab's, and any that the program has made."""
    return sorted({*_BUILT_IN, *_GAMES})


def find_game(game: Game | str) -> Game:
    """A game, from itself or its name. It takes up any change to what its rules read."""
    if not isinstance(game, Game):
        if (name := one_of("game", game, game_names())) not in _GAMES:
            importlib.import_module(_BUILT_IN[name])
        game = _GAMES[name]
    game._numba_type_ = type_of_game(game)
    return game
