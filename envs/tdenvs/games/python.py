"""The game seam's Python tier: rules that Numba cannot call, more players, and hidden cards."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tdenvs.arrays import Floats
from tdenvs.errors import InputError

CHANCE = -1
"""The player who rolls the dice and deals the cards."""
OPENSPIEL = "openspiel:"
FeatureFunction: TypeAlias = Callable[[Any, int], Any]


class Options(NamedTuple):
    rows: Floats
    """The features of each move."""
    ends: dict[int, float]
    """By row, the mover's return for the moves that end the game."""
    states: Sequence[Any]
    """The state that each row describes."""


class PythonGame(ABC):
    """Subclass this for a turn-based game in plain Python.

    States and moves are any objects. Players count from 0.
    """

    n_players = 2
    has_hidden_information = False
    """If so, a move is judged without being tried, since its result could give secrets away."""
    n_moves = 0
    """With hidden information, moves are the integers below this."""
    max_turns = 10_000
    """A game that lasts this long is cut off. Everyone keeps the return so far, or 0."""
    opening_turns: int | None = None
    """Those made at random at the start of a match's games. By default, as many as they need."""
    training: Mapping[str, Any] = MappingProxyType({})
    """Settings of self-play that suit this game better than the defaults."""
    training_games = 10_000
    benchmark = "random"

    @property
    def name(self) -> str:
        return type(self).__name__

    @abstractmethod
    def start(self) -> Any:
        """The first state."""

    @abstractmethod
    def player(self, state: Any) -> int:
        """Who is to move, or CHANCE."""

    @abstractmethod
    def moves(self, state: Any) -> Sequence[Any]:
        """The legal moves, or what chance may bring. There is at least one."""

    @abstractmethod
    def play(self, state: Any, move: Any) -> Any:
        """A new state. The old one must stay as it was."""

    @abstractmethod
    def returns(self, state: Any) -> Sequence[float] | None:
        """What each player has won, or None if the game goes on."""

    @abstractmethod
    def features(self, state: Any, player: int) -> Any:
        """Numbers of about size 1 that describe the state from this player's side.

        They must hold only what that player may know.
        """

    def chances(self, state: Any) -> Sequence[float] | None:
        """When CHANCE is to move, the probability of each move. None means that they are equal."""
        return None

    def returns_so_far(self, state: Any) -> Sequence[float] | None:
        """In a game with rewards along the way: each player's sum of them, as part of `returns`."""
        return None

    def text(self, state: Any, player: int) -> str:
        """What a person in this seat is shown."""
        return str(self.features(state, player) if self.has_hidden_information else state)

    def move_name(self, state: Any, move: Any) -> str:
        """What a person types for the move."""
        return str(move)

    def options(
        self, state: Any, moves: Sequence[Any], features: FeatureFunction | None
    ) -> Options:
        """What the mover has to choose by, with the user's features or else the game's own."""
        player, describe = self.player(state), features or self.features
        if self.has_hidden_information:
            view = _table([describe(state, player)])[0]
            if not all(isinstance(m, int | np.integer) and 0 <= m < self.n_moves for m in moves):
                raise InputError(f"{self.name} hides information, so set n_moves above every move")
            rows = np.zeros((len(moves), len(view) + self.n_moves))
            rows[:, : len(view)] = view
            rows[np.arange(len(moves)), np.add(moves, len(view))] = 1
            return Options(rows, {}, [state] * len(moves))
        results = [self.play(state, move) for move in moves]
        returns = enumerate(map(self.returns, results))
        ends = {i: self.checked(r)[player] for i, r in returns if r is not None}
        return Options(self._describe(results, player, features), ends, results)

    def checked_so_far(self, state: Any) -> Sequence[float]:
        """`returns_so_far`, checked, or zeros."""
        so_far = self.returns_so_far(state)
        return [0.0] * self.n_players if so_far is None else self.checked(so_far, "returns_so_far")

    def checked(self, returns: Any, method: str = "returns") -> Sequence[float]:
        is_list = hasattr(returns, "__len__") and len(returns) == self.n_players
        if not (is_list and all(map(math.isfinite, returns))):
            raise InputError(
                f"{self.name}.{method} must give a finite number for each of {self.n_players} "
                f"players, or None, not {returns!r:.60}"
            )
        return [float(returns[player]) for player in range(self.n_players)]

    def _describe(self, states: list[Any], player: int, features: FeatureFunction | None) -> Floats:
        return _table([(features or self.features)(state, player) for state in states])


def _table(rows: list[Any]) -> Floats:
    try:
        table = np.array(rows, float).reshape(len(rows), -1)
    except (TypeError, ValueError):
        table = np.empty((0, 0))
    if not table.size:
        raise InputError(f"features must be the same count of numbers each time, not {rows!r:.80}")
    return table
