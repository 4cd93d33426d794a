"""Expectimax with the cube and the score.

    N(board, k, 0) = Janowski's formula, for the cube k
    N(board, k, n) = the mean over the rolls of −V(after the best play, k, n − 1)
    V(board, k, n) = max(N(k), min(N(k doubled), DP)) if the side on roll may double, else N(k)

One tree of boards carries every state of the cube, so the network is asked no more often than in
cubeless search. Inside the tree a play is picked at 1-ply, by the gammon prices of the score.
"""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError as Cancelled
from functools import partial
from typing import NamedTuple

import numpy as np

from tdagents.games.backgammon.cube_decision import CubeDecision
from tdagents.games.backgammon.janowski import no_double_worths
from tdagents.games.backgammon.match_equity import (
    CENTRED,
    MINE,
    THEIRS,
    WON,
    normalised_all,
    tabulate,
)
from tdagents.games.plays import BEST_ONLY, DEFAULT_FILTER, UNFILTERED, PlayFilter, Plays, in_parts
from tdagents.games.probabilities import Probabilities, for_the_other_side
from tdagents.games.search.evaluator import NetworkEvaluator
from tdagents.games.search.narrowing import Narrowing, Verdicts
from tdagents.runtime.parallel import check_threads, map_here
from tdenvs.arrays import Array, Bools, Floats, Ints
from tdenvs.backgammon.game import BACKGAMMON
from tdenvs.backgammon.match_players import rolls_of
from tdenvs.backgammon.match_state import MatchState
from tdenvs.errors import InputError
from tdenvs.games.game import UNFINISHED
from tdenvs.games.states import outcomes

__all__ = ["EQUITY", "Cancelled", "CubefulSearch", "cubeful_equity"]

EQUITY = 5
"""The column after a play's five cubeless probabilities, which holds its cubeful equity."""
_CHANCES = BACKGAMMON.roll_chances
_OPENING_CHANCES = np.bincount(BACKGAMMON.opening_rolls, minlength=len(_CHANCES)) / 30
_BOARDS_AT_ONCE, _FEWEST_FOR_A_THREAD, _TURNS_AT_ONCE = 96, 8, 512


def cubeful_equity(columns: Floats) -> Floats:
    """The valuation of plays that a cubeful search lists."""
    equities: Floats = columns[EQUITY]
    return equities


def _preference(columns: Floats) -> Floats:
    """Of plays that are worth the same, as before a certain pass, the likelier to win is first."""
    preferences: Floats = columns[EQUITY] + 1e-12 * columns[0]
    return preferences


class Values(NamedTuple):
    probabilities: Floats
    """[board, output], cubeless."""
    worths: Floats
    """[board, level, owner of the cube]"""

    def turned(self) -> "Values":
        worths = -self.worths[:, :, (CENTRED, THEIRS, MINE)]
        return Values(for_the_other_side(self.probabilities), worths)


class CubefulSearch:
    """Takes boards that the rules made, each with its `MatchState`, and checks none of them.

    Setting `cancel` makes a search raise `Cancelled` within a few hundredths of a second.
    """

    def __init__(
        self,
        evaluator: NetworkEvaluator,
        threads: int | None = 1,
        cancel: threading.Event | None = None,
    ) -> None:
        if evaluator.game is not BACKGAMMON:
            raise InputError(f"only backgammon has a cube and a score, not {evaluator.game.name}")
        if evaluator.network.sizes[-1] != EQUITY:
            raise InputError(
                "the cube and the score need a network with five outputs, and this one estimates "
                "only wins: use a cubeless game, or another player"
            )
        if not isinstance(cancel, threading.Event | None):
            raise InputError(f"cancel is a threading.Event, not {cancel!r:.60}")
        self.network, self.threads, self.cancel = (
            evaluator.unchecked,
            check_threads(threads),
            cancel,
        )

    def cube_decisions(
        self,
        boards: Array,
        states: Sequence[MatchState],
        ply: int,
        keep: PlayFilter = DEFAULT_FILTER,
    ) -> list[CubeDecision]:
        """Before the roll. The equities of a double are given even where none is allowed."""
        tree, cases = self._tree(states, keep)
        probabilities, worths = tree.no_double(boards, cases, ply - 1, 2)
        no_double = normalised_all(tree.stakes, cases, tree.at_present(worths, cases))
        double_take = normalised_all(tree.stakes, cases, worths[:, 1, THEIRS])
        rows = zip(no_double.tolist(), double_take.tolist(), probabilities, states, strict=True)
        return [
            CubeDecision(nd, dt, 1.0, Probabilities.of(y), s.beavers and 2 * s.cube < s.max_cube)
            for nd, dt, y, s in rows
        ]

    def best(
        self,
        boards: Array,
        states: Sequence[MatchState],
        ply: int,
        keep: PlayFilter = DEFAULT_FILTER,
    ) -> Array:
        """The afterstate of the best play of each state's dice."""
        tree, cases = self._tree(states, keep)
        plays = tree.plays(boards, rolls_of(states), cases, keep if ply > 1 else BEST_ONLY)
        return tree.narrowing(cases).best(plays, ply, keep, value_all=False).results

    def ranked(
        self,
        board: Array,
        state: MatchState,
        ply: int,
        keep: PlayFilter = DEFAULT_FILTER,
        places: int | None = None,
    ) -> tuple[Plays, Ints]:
        """Every play of one turn, best first, and how deep each was searched."""
        tree, cases = self._tree([state], keep)
        plays = tree.plays(board[None], rolls_of([state]), cases, UNFILTERED)
        return tree.narrowing(cases).ranked(plays, ply, keep, places)

    def value_afterstates(self, results: Array, states: Sequence[MatchState], ply: int) -> Floats:
        """The normalised equity of each state's side on roll, once it has played to the result."""
        tree, cases = self._tree(states, DEFAULT_FILTER)
        return cubeful_equity(tree.value_plays(results, cases, ply).T)

    def judge(
        self, boards: Array, states: Sequence[MatchState], played: Array, ply: int
    ) -> Verdicts:
        """What each play that was made loses, in normalised equity. It must be a legal one."""
        tree, cases = self._tree(states, DEFAULT_FILTER)
        plays = tree.plays(boards, rolls_of(states), cases, UNFILTERED)
        return tree.narrowing(cases).judge(plays, played, ply, DEFAULT_FILTER)

    def luck(
        self, boards: Array, states: Sequence[MatchState], openings: Bools | None = None
    ) -> Floats:
        """For the side on roll, in points or in match winning chance."""
        return self.luck_in_full(boards, states, openings)[:, EQUITY]

    def luck_in_full(
        self, boards: Array, states: Sequence[MatchState], openings: Bools | None = None
    ) -> Floats:
        """The 1-ply value after each state's dice, less its mean over all rolls.

        A row has the luck in the five probabilities, and then in the worth. An opening roll is one
        of 30, since either side might have won it.
        """
        tree, cases = self._tree(states, DEFAULT_FILTER)
        by_roll = tree.by_roll(boards, cases)
        means = _CHANCES @ by_roll
        if openings is not None and openings.any():
            theirs = _OPENING_CHANCES @ tree.by_roll(boards[openings], cases[openings] ^ 1)
            turned = np.column_stack([for_the_other_side(theirs[:, :EQUITY]), -theirs[:, EQUITY]])
            means[openings] = (_OPENING_CHANCES @ by_roll[openings] + turned) / 2
        luck: Floats = by_roll[np.arange(len(boards)), rolls_of(states)] - means
        return luck

    def _tree(self, states: Sequence[MatchState], keep: PlayFilter) -> tuple["_Tree", Ints]:
        stakes, cases = tabulate(states)
        return _Tree(self, stakes, keep.margin == math.inf), cases


class _Tree(NamedTuple):
    """Each board comes with its *case*: the row of the stakes for its side on roll."""

    search: CubefulSearch
    stakes: Array
    is_exhaustive: bool

    def no_double(self, boards: Array, cases: Ints, depth: int, levels: int) -> Values:
        """N, for the cube as it is and at so many levels in all."""
        goes_on = outcomes(BACKGAMMON, boards) == UNFINISHED
        if depth and len(boards) and goes_on.all():
            # Many rolls leave the same board, above all from the bar. Each is searched once.
            keys = np.column_stack([boards, cases.astype(np.int32)[:, None].view(np.uint8)])
            _, firsts, back = np.unique(keys.view(f"V{keys.shape[1]}").ravel(), True, True)
            mean = partial(self._mean_over_rolls, levels)
            probabilities, worths = self._in_parts(mean, boards[firsts], cases[firsts], depth)
            return Values(probabilities[back], worths[back])
        values = self._formula(boards, self.search.network(boards), cases, levels)
        if depth and goes_on.any():
            deeper = self.no_double(boards[goes_on], cases[goes_on], depth, levels)
            values.probabilities[goes_on], values.worths[goes_on] = deeper
        return values

    def with_cube(self, values: Values, cases: Ints) -> Values:
        """From N to V, which has one level fewer."""
        worths, double_take = values.worths[:, :-1], values.worths[:, 1:, THEIRS]
        levels = worths.shape[1]
        is_beavered = self.stakes["beavers"][cases, None] & (double_take < 0)
        double_pass = self.stakes["worths"][:, :levels, WON, 0][cases]
        doubled = np.minimum(double_take * (1 + is_beavered), double_pass)
        doubled[self.stakes["may_double"][cases, :levels] == 0] = -np.inf
        np.maximum(worths[..., :THEIRS], doubled[..., None], out=worths[..., :THEIRS])
        return Values(values.probabilities, worths)

    def at_present(self, worths: Floats, cases: Ints) -> Floats:
        """Those of the cube as it stands."""
        present: Floats = worths[np.arange(len(cases)), 0, self.stakes["owner"][cases]]
        return present

    def plays(self, boards: Array, rolls: Ints, cases: Ints, keep: PlayFilter) -> Plays:
        """Those of each turn that pass the filter, by their cubeful equity at 1-ply."""
        wide = PlayFilter(2 * keep.plays + 4, 2 * keep.margin + 0.2)  # for the cubeless first look

        def plays_of(part: slice) -> Plays:
            prices = self.stakes["prices"][cases[part]]
            plays = self.search.network.plays(boards[part], rolls[part], wide, prices=prices)
            own = cases[part][plays.turns]
            columns = self._columns(self._after(plays, own, 0, 1), own)
            return plays._replace(probabilities=columns).filtered(keep, _preference)

        return in_parts(plays_of, len(boards), _TURNS_AT_ONCE)

    def value_plays(self, results: Array, cases: Ints, ply: int) -> Floats:
        theirs = self.with_cube(self.no_double(results, cases ^ 1, ply - 1, 2), cases ^ 1)
        return self._columns(theirs.turned(), cases)

    def narrowing(self, cases: Ints) -> Narrowing:
        def value(plays: Plays, ply: int) -> Floats:
            return self.value_plays(plays.results, cases[plays.turns], ply)

        return Narrowing(value, _preference)

    def by_roll(self, boards: Array, cases: Ints) -> Floats:
        """[board, roll, the five probabilities and the worth], after the best play at 1-ply."""
        values = self._in_parts(partial(self._best_of_each_roll, 1), boards, cases, 1)
        worths = self.at_present(values.worths, cases.repeat(len(_CHANCES)))
        rows = np.column_stack([values.probabilities, worths])
        return rows.reshape(len(boards), len(_CHANCES), EQUITY + 1)

    def _mean_over_rolls(self, levels: int, boards: Array, cases: Ints, depth: int) -> Values:
        probabilities, worths = self._best_of_each_roll(levels, boards, cases, depth)
        shape = len(boards), len(_CHANCES), -1
        mean = (_CHANCES @ worths.reshape(shape)).reshape(len(boards), levels, 3)
        return Values((_CHANCES @ probabilities.reshape(shape)).astype(np.float32), mean)

    def _best_of_each_roll(self, levels: int, boards: Array, cases: Ints, depth: int) -> Values:
        if self.search.cancel and self.search.cancel.is_set():
            raise Cancelled("the search was cancelled")
        n, network = len(_CHANCES), self.search.network
        boards, cases, rolls = boards.repeat(n, 0), cases.repeat(n), np.arange(len(boards) * n) % n
        if not self.is_exhaustive:
            plays = network.pruned_best(boards, rolls, prices=self.stakes["prices"][cases])
            return self._after(plays, cases, depth - 1, levels)
        plays = network.plays(boards, rolls, UNFILTERED)
        probabilities, worths = self._after(plays, cases[plays.turns], depth - 1, levels)
        firsts = np.searchsorted(plays.turns, np.arange(len(boards)))
        order = np.lexsort((-self.at_present(worths, cases[plays.turns]), plays.turns))
        return Values(probabilities[order[firsts]], np.maximum.reduceat(worths, firsts))

    def _after(self, plays: Plays, cases: Ints, depth: int, levels: int) -> Values:
        """−V, for the side that has made these plays."""
        if depth:
            theirs = self.no_double(plays.results, cases ^ 1, depth, levels + 1)
        else:
            probabilities = for_the_other_side(plays.probabilities)
            theirs = self._formula(plays.results, probabilities, cases ^ 1, levels + 1)
        return self.with_cube(theirs, cases ^ 1).turned()

    def _formula(self, boards: Array, probabilities: Floats, cases: Ints, levels: int) -> Values:
        worths = no_double_worths(boards, probabilities, self.stakes, cases, levels)
        return Values(probabilities, worths)

    def _columns(self, values: Values, cases: Ints) -> Floats:
        equities = normalised_all(self.stakes, cases, self.at_present(values.worths, cases))
        return np.column_stack([values.probabilities, equities.round(10)])

    def _in_parts(
        self, work: Callable[[Array, Ints, int], Values], boards: Array, cases: Ints, depth: int
    ) -> Values:
        """Nearly all the work is in the last ply, so that is what the threads share."""
        threads = self.search.threads if depth == 1 else 1
        size = min(max(-(-len(boards) // threads), _FEWEST_FOR_A_THREAD), _BOARDS_AT_ONCE)
        size = _FEWEST_FOR_A_THREAD if self.is_exhaustive else size
        if len(boards) <= size:
            return work(boards, cases, depth)
        parts = [slice(first, first + size) for first in range(0, len(boards), size)]
        done = map_here(lambda part: work(boards[part], cases[part], depth), parts, threads)
        return Values(*map(np.concatenate, zip(*done, strict=True)))
