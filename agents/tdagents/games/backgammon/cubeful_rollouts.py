"""Rollouts with the cube and the score."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tdagents.games.backgammon.cubeful_search import (
    EQUITY,
    CubefulSearch,
    cubeful_equity,
)
from tdagents.games.backgammon.match_equity import normalised, worth_of_result
from tdagents.games.backgammon.refereed_games import boards_of, play_games
from tdagents.games.backgammon.strategy import CubefulStrategy
from tdagents.games.probabilities import for_the_other_side
from tdagents.games.search.expectimax import check_ply
from tdagents.games.search.rollouts import RolloutResult, rollout_rolls, sum_runs
from tdenvs.arrays import Floats, Ints
from tdenvs.backgammon.dice import DICE
from tdenvs.backgammon.game import BACKGAMMON
from tdenvs.backgammon.match_state import MatchState
from tdenvs.backgammon.position import Position
from tdenvs.backgammon.referee import MatchReferee


class Start(NamedTuple):
    position: Position
    state: MatchState
    may_double: bool = True
    """On the first turn."""


def roll_out_cubeful(
    search: CubefulSearch,
    state: MatchState,
    starts: Sequence[Start],
    games: int,
    *,
    ply: int = 1,
    reduce_variance: bool = True,
    seed: int = 0,
    threads: int | None = 1,
    callback: Callable[[list[RolloutResult]], object] | None = None,
) -> list[RolloutResult]:
    """Play each start out on the same dice, with plays and cube decisions at this depth.

    The results are for the side on roll in `state`, and are normalised by its cube. Where a game
    ends with a pass, the network gives its cubeless probabilities.
    """
    strategy = CubefulStrategy(search, check_ply(ply))
    play = partial(_play_runs, strategy, state, starts, reduce_variance)
    return sum_runs(BACKGAMMON, play, cubeful_equity, len(starts), games, seed, threads, callback)


def _play_runs(
    strategy: CubefulStrategy,
    state: MatchState,
    starts: Sequence[Start],
    remove_luck: bool,
    key: int,
    runs: Ints,
) -> Floats:
    def throw(games: Ints, turn: int) -> tuple[Ints, Floats]:
        return rollout_rolls(BACKGAMMON, key, runs[games // len(starts)], turn), np.zeros(
            len(games)
        )

    referees = []
    for first_roll in rollout_rolls(BACKGAMMON, key, runs, 0).tolist():
        for position, start, may_double in starts:
            referees.append(referee := MatchReferee(start))
            referee.set_up(
                position, start if may_double else start.unchecked(dice=DICE[first_roll])
            )
    judge = strategy.search if remove_luck else None
    luck = play_games(referees, (strategy, strategy), throw, judge)

    rows = np.empty_like(luck)  # for side 0, as the luck is
    at_the_end, sides = (
        strategy.search.network(boards_of(referees)),
        [r.state.turn for r in referees],
    )
    rows[:, :EQUITY] = np.where(np.c_[sides], for_the_other_side(at_the_end), at_the_end)
    for row, referee in zip(rows, referees, strict=True):
        points = np.subtract(referee.score, state.score) @ (1, -1)
        row[EQUITY] = worth_of_result(state.unchecked(turn=0), int(points))
    rows -= luck
    if state.turn:
        rows[:, :EQUITY], rows[:, EQUITY] = for_the_other_side(rows[:, :EQUITY]), -rows[:, EQUITY]
    rows[:, EQUITY] = [normalised(state, worth) for worth in rows[:, EQUITY].tolist()]
    return rows.reshape(len(runs), len(starts), -1)
