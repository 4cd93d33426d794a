"""Expectimax search over batches of turns, for any compiled game.

Depth is counted as Tesauro does: 1-ply scores the positions that the plays leave, 2-ply averages
over the opponent's rolls and best replies, and 3-ply adds the mover's next turn.
"""

import math
import threading
from typing import Any, NamedTuple

import numpy as np

from tdagents.games.chances import equity, for_the_other_side
from tdagents.games.evaluation import Evaluator, list_best_plays, list_chances, new_evaluator
from tdagents.networks.network import Network
from tdenvs.arrays import Array, Bools, Floats, Ints
from tdenvs.errors import real_number, whole_number
from tdenvs.games.game import UNFINISHED, Game
from tdenvs.games.states import new_states, outcomes

MAX_PLY = 3
_MAX_LISTED = 1 << 17  # plays in hand at once, which bounds memory


def check_ply(ply: int) -> int:
    return whole_number("ply", ply, 1, MAX_PLY)


class PlayFilter(NamedTuple):
    """Which plays are searched one ply deeper: the best few, if they are near the very best."""

    plays: int = 6
    margin: float = 0.12

    def checked(self) -> "PlayFilter":
        margin = math.inf if self.margin == math.inf else real_number("margin", self.margin, 0)
        return PlayFilter(whole_number("plays", self.plays, 1), margin)

    def narrowed(self, times: int) -> "PlayFilter":
        """A deeper look is surer, so each further ply keeps half as many, half as far behind."""
        return PlayFilter(max(self.plays >> times, 1), self.margin / 2**times)


DEFAULT_FILTER = PlayFilter()
UNFILTERED = PlayFilter(1 << 30, math.inf)
BEST_ONLY = PlayFilter(1, 0.0)


class Plays(NamedTuple):
    """Plays for several turns, in order of turn and best first."""

    turns: Ints
    results: Array
    chances: Floats
    """[play, output], for the side that plays it."""

    @property
    def equities(self) -> Floats:
        return equity(self.chances.T)

    def take(self, which: Ints | Bools) -> "Plays":
        return Plays(self.turns[which], self.results[which], self.chances[which])

    def filtered(self, keep: PlayFilter) -> "Plays":
        equities = self.equities
        order = np.lexsort((-equities, self.turns))
        equities, leader = equities[order], np.searchsorted(self.turns, self.turns)
        is_near = equities >= equities[leader] - keep.margin
        return self.take(order[is_near & (np.arange(len(order)) - leader < keep.plays)])


class Search:
    """A network's judgement of a game. Threads may share it. States must be legal."""

    def __init__(self, game: Game, network: Network) -> None:
        self.game, self.network = game, network
        self._n_outputs = int(network.sizes[-1])
        self._local = threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return Search, (self.game, self.network)

    @property
    def evaluator(self) -> Evaluator:
        """The calling thread's own."""
        try:
            evaluator: Evaluator = self._local.evaluator
        except AttributeError:
            evaluator = self._local.evaluator = new_evaluator(self.game, self.network)
        return evaluator

    def chances(self, states: Array, ply: int = 0, keep: PlayFilter = DEFAULT_FILTER) -> Floats:
        """For the side to move in each state, before it rolls, looking so many turns ahead."""
        chances = np.empty((len(states), self._n_outputs), np.float32)
        if ply == 0:
            list_chances(self.game, self.evaluator, states, chances)
            return chances
        goes_on = outcomes(self.game, states) == UNFINISHED
        if not goes_on.all():
            chances[~goes_on] = self.chances(states[~goes_on])
        by_roll = self.replies(states[goes_on], ply, keep)[1]
        chances[goes_on] = np.einsum("sro,r->so", by_roll, self.game.roll_chances)
        return chances

    def replies(
        self, states: Array, ply: int = 1, keep: PlayFilter = DEFAULT_FILTER
    ) -> tuple[Array, Floats]:
        """The best result of every roll and the mover's chances there, as [state, roll, …]."""
        n, n_rolls = len(states), len(self.game.roll_chances)
        best = self.best(
            states.repeat(n_rolls, axis=0), np.arange(n * n_rolls) % n_rolls, ply, keep
        )
        return best.results.reshape(n, n_rolls, states.shape[1]), best.chances.reshape(
            n, n_rolls, self._n_outputs
        )

    def best(
        self,
        states: Array,
        rolls: Ints,
        ply: int = 1,
        keep: PlayFilter = DEFAULT_FILTER,
        *,
        value_all: bool = True,
    ) -> Plays:
        """The best play of each turn. Without `value_all`, a play with no rival stays shallow."""
        if ply == 1:
            return self.shallow(states, rolls, BEST_ONLY)
        at_once = max(
            _MAX_LISTED // min(keep.plays, self.game.max_results) // len(self.game.roll_chances), 1
        )
        if len(states) > at_once:
            parts = [
                self.best(
                    states[i : i + at_once], rolls[i : i + at_once], ply, keep, value_all=value_all
                )
                for i in range(0, len(states), at_once)
            ]
            _, results, chances = map(np.concatenate, zip(*parts, strict=True))
            return Plays(np.arange(len(states)), results, chances)
        return self.deepen(self.shallow(states, rolls, keep), ply, keep, value_all)

    def deepen(self, plays: Plays, ply: int, keep: PlayFilter, value_all: bool) -> Plays:
        """From each turn's candidates at 1-ply to its best play at 2-ply or more."""
        for depth in range(2, ply + 1):
            wanted = np.bincount(plays.turns)[plays.turns] > (0 if value_all else 1)
            if wanted.any():
                plays.chances[wanted] = self.value(plays.results[wanted], depth, keep)
            plays = plays.filtered(keep.narrowed(depth - 1) if depth < ply else BEST_ONLY)
        return plays

    def ranked(
        self, state: Array, roll: int, ply: int, keep: PlayFilter = DEFAULT_FILTER
    ) -> tuple[Plays, Ints]:
        """Every play of one turn, best first, and how deep each was searched."""
        plays = self.shallow(state[None], np.array([roll]), UNFILTERED)
        depths = np.ones(len(plays.turns), np.int64)
        for depth in range(2, ply + 1):
            contenders = plays.take(depths == depth - 1)
            wanted = np.arange(len(depths)) < len(
                contenders.filtered(keep.narrowed(depth - 2)).turns
            )
            # A play that was filtered out must not end up above one that was searched.
            while wanted.any():
                plays.chances[wanted], depths[wanted] = (
                    self.value(plays.results[wanted], depth, keep),
                    depth,
                )
                equities = plays.equities
                wanted = (depths < depth) & (equities > equities[depths == depth].min())
            order = np.lexsort((-depths, -plays.equities))
            plays, depths = plays.take(order), depths[order]
        return plays, depths

    def value(self, results: Array, ply: int, keep: PlayFilter = DEFAULT_FILTER) -> Floats:
        """The chances of the side that has just played each result, as a search this deep sees."""
        return for_the_other_side(self.chances(results, ply - 1, keep.narrowed(2)))

    def shallow(self, states: Array, rolls: Ints, keep: PlayFilter) -> Plays:
        """The plays of each turn that pass the filter, at 1-ply."""
        room = len(states) * min(keep.plays, self.game.max_results)
        turns, results = np.empty(room, np.int64), new_states(room)
        chances = np.empty((room, self._n_outputs), np.float32)
        n = list_best_plays(
            self.game, self.evaluator, states, rolls, *keep, turns, results, chances
        )
        return (
            Plays(turns, results, chances)
            if n == room
            else Plays(turns[:n], results[:n], chances[:n])
        )
