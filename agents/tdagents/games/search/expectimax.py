"""Expectimax search over batches of turns, for any compiled game.

Depth is counted as Tesauro does: 1-ply scores the afterstates of the plays, 2-ply averages
over the opponent's rolls and best replies, and 3-ply adds the mover's next turn.
"""

import math
from typing import Any

import numpy as np

from tdagents.games.plays import (
    BEST_ONLY,
    DEFAULT_FILTER,
    UNFILTERED,
    PlayFilter,
    Plays,
    check_filter,
    in_parts,
)
from tdagents.games.probabilities import Valuation, certain_outcomes, equity, for_the_other_side
from tdagents.games.search.evaluator import SHORTLIST, Evaluator, FusedNetwork, NetworkEvaluator
from tdagents.games.search.narrowing import Narrowing
from tdenvs.arrays import Array, Floats, Ints
from tdenvs.errors import InputError, whole_number
from tdenvs.games.checks import checked_states, checked_turns
from tdenvs.games.game import UNFINISHED, Game, find_game
from tdenvs.games.states import legal_results, outcomes

MAX_PLY = 4
_MAX_LISTED = 1 << 17  # plays in hand at once, which bounds memory
_UNFUSED_TURNS = 1024  # the same bound, where every play of a turn is listed


def check_ply(ply: int) -> int:
    return whole_number("ply", ply, 1, MAX_PLY)


class Search:
    """Looks ahead from any evaluator. Threads may share it.

    The side to move maximises the valuation of its probabilities, and its opponent minimises it.
    Each method checks what it is given, and hands it to that of the same name in `Expectimax`.
    """

    def __init__(self, game: Game | str, evaluator: Evaluator, valuation: Valuation = equity):
        self.game = game = game if isinstance(game, Game) else find_game(game)
        if not (callable(evaluator) and callable(valuation)):
            raise InputError("an evaluator and a valuation are functions")
        if isinstance(evaluator, NetworkEvaluator) and evaluator.game is not game:
            raise InputError(f"this network evaluates {evaluator.game.name}, not {game.name}")
        self._deepest = MAX_PLY if game.has_dice else min(game.max_turns, 64)
        self.unchecked = Expectimax(game, evaluator, valuation)

    def probabilities(self, states: Any, ply: int = 0, keep: PlayFilter = DEFAULT_FILTER) -> Floats:
        """For the side to move in each state, before it rolls, looking so many turns ahead."""
        ply, keep = whole_number("ply", ply, 0, self._deepest), check_filter(keep)
        return self.unchecked.probabilities(checked_states(self.game, states), ply, keep)

    def value(self, results: Any, ply: int, keep: PlayFilter = DEFAULT_FILTER) -> Floats:
        """The probabilities of the side that has just played to each afterstate, at this depth."""
        ply, keep = whole_number("ply", ply, 1, self._deepest), check_filter(keep)
        return self.unchecked.value(checked_states(self.game, results), ply, keep)

    def best(
        self, states: Any, rolls: Any, ply: int = 1, keep: PlayFilter = DEFAULT_FILTER
    ) -> Plays:
        """The best play of each turn."""
        ply, keep = whole_number("ply", ply, 1, self._deepest), check_filter(keep)
        return self.unchecked.best(*checked_turns(self.game, states, rolls), ply, keep)

    def ranked(
        self, state: Any, roll: int, ply: int, keep: PlayFilter = DEFAULT_FILTER
    ) -> tuple[Plays, Ints]:
        """Every play of one turn, best first, and how deep each was searched."""
        ply, keep = whole_number("ply", ply, 1, self._deepest), check_filter(keep)
        states, rolls = checked_turns(self.game, [state], [roll])
        return self.unchecked.ranked(states[0], rolls[0], ply, keep)


class Expectimax:
    """The search itself, for arrays that the rules made. It checks none of them."""

    def __init__(
        self,
        game: Game,
        evaluator: Evaluator,
        valuation: Valuation = equity,
        shortlist: PlayFilter = SHORTLIST,
    ) -> None:
        """`shortlist` is what a pruning network passes on, of the replies inside the search."""
        self.shortlist = shortlist
        self.evaluator = (
            evaluator.unchecked if isinstance(evaluator, NetworkEvaluator) else evaluator
        )
        self.game, self.valuation, is_money = game, valuation, valuation is equity
        self.fused = (
            self.evaluator if is_money and isinstance(self.evaluator, FusedNetwork) else None
        )

    def opponent(self) -> "Expectimax":
        """The search of the other side. Money is worth the same to both."""
        if (mine := self.valuation) is equity:
            return self
        return Expectimax(self.game, self.evaluator, lambda p: -mine(for_the_other_side(p.T).T))

    def probabilities(
        self, states: Array, ply: int = 0, keep: PlayFilter = DEFAULT_FILTER
    ) -> Floats:
        if ply == 0:
            return self.fused(states) if self.fused else self._evaluate(states)
        goes_on = outcomes(self.game, states) == UNFINISHED
        if goes_on.all():
            by_roll = self.replies(states, ply, keep)[1]
            return np.asarray(np.einsum("sro,r->so", by_roll, self.game.roll_chances), np.float32)
        probabilities = self.probabilities(states)
        if goes_on.any():
            probabilities[goes_on] = self.probabilities(states[goes_on], ply, keep)
        return probabilities

    def value(self, results: Array, ply: int, keep: PlayFilter = DEFAULT_FILTER) -> Floats:
        return for_the_other_side(self.opponent().probabilities(results, ply - 1, keep.narrowed(2)))

    def replies(
        self, states: Array, ply: int = 1, keep: PlayFilter = DEFAULT_FILTER
    ) -> tuple[Array, Floats]:
        """The best afterstate of every roll and the mover's probabilities, as [state, roll, …]."""
        n, n_rolls = len(states), len(self.game.roll_chances)
        turns = states.repeat(n_rolls, axis=0), np.arange(n * n_rolls) % n_rolls
        is_quick = ply == 1 and keep.margin < math.inf
        best = self.quick_best(*turns) if is_quick else self.best(*turns, ply, keep)
        results, probabilities = (rows.reshape(n, n_rolls, rows.shape[1]) for rows in best[1:])
        return results, probabilities

    def best(
        self,
        states: Array,
        rolls: Ints,
        ply: int = 1,
        keep: PlayFilter = DEFAULT_FILTER,
        *,
        value_all: bool = True,
    ) -> Plays:
        """The best play of each turn. Without `value_all` it is faster, but gives only results."""
        if ply == 1:
            return self.shallow(states, rolls, BEST_ONLY, value_all)

        def best_of(part: slice) -> Plays:
            plays = self.shallow(states[part], rolls[part], keep)
            return self.narrowing(keep).best(plays, ply, keep, value_all)

        listed_a_turn = min(keep.plays, self.game.max_results) * len(self.game.roll_chances)
        return in_parts(best_of, len(states), max(_MAX_LISTED // listed_a_turn, 1))

    def best_result(self, state: Array, roll: int, ply: int) -> Array:
        """The afterstate of the best play of one turn."""
        if ply == 1 and self.fused:
            return self.fused.best_result(state, roll)
        result: Array = self.best(state[None], np.array([roll]), ply, value_all=False).results[0]
        return result

    def quick_best(self, states: Array, rolls: Ints, *, value_all: bool = True) -> Plays:
        """The best play of each turn at 1-ply, with the help of a pruning network if it has one."""
        if self.fused:
            return self.fused.pruned_best(states, rolls, value_all, shortlist=self.shortlist)
        return self.shallow(states, rolls, BEST_ONLY, value_all)

    def shallow(self, states: Array, rolls: Ints, keep: PlayFilter, valued: bool = True) -> Plays:
        """The plays of each turn that pass the filter, at 1-ply."""
        if self.fused:
            return self.fused.plays(states, rolls, keep, valued)

        def plays_of(part: slice) -> Plays:
            turns = zip(states[part], rolls[part], strict=True)
            lists = [legal_results(self.game, state, roll) for state, roll in turns]
            numbers = np.arange(len(lists)).repeat(np.fromiter(map(len, lists), np.int64))
            results = np.concatenate([states[:0], *lists])
            return Plays(numbers, results, self.value(results, 1)).filtered(keep, self.valuation)

        return in_parts(plays_of, len(states), _UNFUSED_TURNS)

    def narrowing(self, keep: PlayFilter = DEFAULT_FILTER) -> Narrowing:
        return Narrowing(lambda plays, ply: self.value(plays.results, ply, keep), self.valuation)

    def deepen(self, plays: Plays, ply: int, keep: PlayFilter, value_all: bool = True) -> Plays:
        return self.narrowing(keep).deepen(plays, ply, keep, value_all)

    def ranked(
        self, state: Array, roll: int, ply: int, keep: PlayFilter = DEFAULT_FILTER
    ) -> tuple[Plays, Ints]:
        plays = self.shallow(state[None], np.array([roll]), UNFILTERED)
        return self.narrowing(keep).ranked(plays, ply, keep)

    def _evaluate(self, states: Array) -> Floats:
        """The evaluator's outputs, checked, and with the outcome of any game that is over."""
        outputs, points = np.array(self.evaluator(states), np.float32), outcomes(self.game, states)
        shapes = {(len(states), 1), (len(states), 2 * self.game.max_points - 1)}
        if outputs.shape not in shapes:
            raise InputError(f"an evaluator must give shape {max(shapes)}, not {outputs.shape}")
        is_over = points != UNFINISHED
        outputs[is_over] = certain_outcomes(points[is_over], outputs.shape[1])
        if not np.isfinite(outputs).all():
            raise InputError("the evaluator gave an output that is not a finite number")
        return outputs
