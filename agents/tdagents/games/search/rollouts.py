"""Rollouts: what a position is worth when a player plays it out many times."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tdagents.games.plays import PlayFilter
from tdagents.games.probabilities import (
    Probabilities,
    Valuation,
    certain_outcomes,
    for_the_other_side,
)
from tdagents.games.search.endings import known_endings
from tdagents.games.search.expectimax import Expectimax, Search, check_ply
from tdagents.games.search.playout import add_in_order, draw_rolls, in_blocks, play_out
from tdagents.runtime.parallel import check_threads
from tdenvs.arrays import Array, Bools, Floats, Ints
from tdenvs.errors import whole_number
from tdenvs.games.checks import checked_states
from tdenvs.games.game import Game

MAX_GAMES = 10**7
_STRATIFIED = 2  # turns
_FOR_LUCK = PlayFilter(3, 0.05)


@dataclass(frozen=True)
class RolloutResult:
    """The mean over the games, and the standard error of its equity."""

    games: int
    equity: float
    standard_error: float
    probabilities: Probabilities


def roll_out(
    search: Search,
    states: Any,
    games: int,
    *,
    after_a_play: bool = False,
    ply: int = 1,
    reduce_variance: bool = True,
    seed: int = 0,
    threads: int | None = 1,
    callback: Callable[[list[RolloutResult]], object] | None = None,
) -> list[RolloutResult]:
    """Play each state out with the same runs of dice, so that their differences are sharper.

    The results are for the side to move or, `after_a_play`, for the side that has just played.
    That side has the search's valuation. The callback often gets the results so far. With no dice
    every game would be the same, so one is played, and it has no standard error.
    """
    game = search.game
    states = checked_states(game, states)
    mover = search.unchecked.opponent() if after_a_play else search.unchecked
    play = partial(_play_runs, mover, states, check_ply(ply), reduce_variance and game.has_dice)

    def play_runs(key: int, runs: Ints) -> Floats:
        return for_the_other_side(play(key, runs)) if after_a_play else play(key, runs)

    valuation = search.unchecked.valuation
    return sum_runs(game, play_runs, valuation, len(states), games, seed, threads, callback)


def sum_runs(
    game: Game,
    play_runs: Callable[[int, Ints], Floats],
    valuation: Valuation,
    n_starts: int,
    games: int,
    seed: int,
    threads: int | None,
    callback: Callable[[list[RolloutResult]], object] | None,
) -> list[RolloutResult]:
    """`play_runs` takes the key of the dice and some runs, and gives [run, start, output]."""
    games = whole_number("games", games, 1, MAX_GAMES)
    key = int(np.random.default_rng(whole_number("seed", seed)).integers(2**63))
    if not n_starts:
        return []
    strata, done, games = _Strata(game, valuation, n_starts), 0, games if game.has_dice else 1
    for outcomes in in_blocks(partial(play_runs, key), games, check_threads(threads)):
        strata.add(rollout_rolls(game, key, done + np.arange(len(outcomes)), 0), outcomes)
        done += len(outcomes)
        if callback:
            callback(strata.results())
    return strata.results()


def rollout_rolls(game: Game, key: int, runs: Ints, turn: int) -> Ints:
    """Every 36 runs have each first roll once, and every 1,296 each pair of first two rolls."""
    if turn >= _STRATIFIED:
        return draw_rolls(game, key, runs, turn)[0]
    n = len(game.rolls)
    order = np.random.default_rng([key, turn]).permutation(game.rolls)
    return order[(runs + turn * (runs // n)) % n]


def _play_runs(
    mover: Expectimax, starts: Array, ply: int, remove_luck: bool, key: int, runs: Ints
) -> Floats:
    """The outcome of each game for the side to move, as [run, start, output], less its luck.

    A roll's luck is the value of its best play less the mean of that over all rolls. Its
    expectation is zero whatever the evaluator, so taking it away leaves the mean as it is. So a
    pruning network may help to measure it, but never picks the play that is made.
    """
    game, run_of, sides = mover.game, runs.repeat(len(starts)), (mover, mover.opponent())
    judges = [Expectimax(game, side.evaluator, side.valuation, _FOR_LUCK) for side in sides]
    luck = np.zeros((len(run_of), 2 * game.max_points - 1))
    known = np.full_like(luck, np.nan)

    def take_turn(turn: int, going: Ints, states: Array) -> Array:
        rolls = rollout_rolls(game, key, run_of[going], turn)
        if remove_luck:
            by_roll = judges[turn % 2].replies(states)[1]
            by_roll = for_the_other_side(by_roll) if turn % 2 else by_roll
            thrown = by_roll[np.arange(len(states)), rolls]
            luck[going, : by_roll.shape[2]] += thrown - game.roll_chances @ by_roll
        return sides[turn % 2].best(states, rolls, ply, value_all=False).results

    def look_up(turn: int, going: Ints, states: Array) -> Bools:
        if turn < _STRATIFIED or not mover.fused or mover.fused.network.sizes[-1] < luck.shape[1]:
            return np.zeros(len(states), bool)
        is_known, probabilities = known_endings(mover.fused, states)
        known[going[is_known]] = for_the_other_side(probabilities) if turn % 2 else probabilities
        return is_known

    points = play_out(game, np.tile(starts, (len(runs), 1)), take_turn, look_up)
    outcomes = np.where(np.isnan(known), certain_outcomes(points, luck.shape[1]), known)
    return (outcomes - luck).reshape(len(runs), len(starts), -1)


class _Strata:
    """Sums for each first roll. The variance between these strata adds nothing to the error."""

    def __init__(self, game: Game, valuation: Valuation, n_starts: int) -> None:
        self._valuation, self._n_outputs = valuation, 2 * game.max_points - 1
        n_rolls = len(game.roll_chances)
        self._counts = np.zeros(n_rolls)
        self._totals: Floats = np.zeros((n_starts, 1))
        self._sums, self._squares = np.zeros((2, n_rolls, n_starts))
        self._cycle = len(game.rolls)

    def add(self, first_rolls: Ints, outcomes: Floats) -> None:
        points = self._valuation(outcomes.T).T
        np.add.at(self._counts, first_rolls, 1)
        np.add.at(self._sums, first_rolls, points)
        np.add.at(self._squares, first_rolls, points**2)
        self._totals = add_in_order(np.broadcast_to(self._totals, outcomes.shape[1:]), outcomes)

    def results(self) -> list[RolloutResult]:
        games = int(self._counts.sum())
        counts, sums = self._counts, self._sums
        if games < 2 * self._cycle or games % self._cycle:  # the rolls are not in proportion
            counts, sums = counts.sum(keepdims=True), sums.sum(axis=0, keepdims=True)
        scatters = self._squares.sum(axis=0) - (sums**2 / counts[:, None]).sum(axis=0)
        freedom = games - len(counts)
        return [
            RolloutResult(
                games,
                float(self._valuation(mean)),
                math.sqrt(max(scatter, 0) / freedom / games) if freedom else math.nan,
                Probabilities.of(mean[: self._n_outputs].clip(0, 1)),
            )
            for mean, scatter in zip(self._totals / games, scatters, strict=True)
        ]
