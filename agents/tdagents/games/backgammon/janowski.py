"""From cubeless probabilities to cubeful equity (Janowski, "Take-Points in Money Games").

    E = x·live + (1 − x)·dead

`dead` is the worth if the cube is never turned. `live` is the worth if each side can double
exactly at its cash point: a broken line in the probability of winning. x is the cube efficiency.
"""

from typing import Any

import numpy as np

from tdagents.games.backgammon.match_equity import CENTRED, LOST, MINE, THEIRS, WON
from tdenvs.arrays import Array, Floats, Ints
from tdenvs.backgammon import bearoff, two_sided
from tdenvs.backgammon.features import is_home, pips_to_pass
from tdenvs.backgammon.rules import HALF, OFF, has_contact
from tdenvs.compiled import cells, inline, kernel

SEARCHED_LEVELS = 5
_CONTACT_EFFICIENCY, _BEAROFF_EFFICIENCY = 0.68, 0.6
_TINY = 1e-12


@inline
def efficiency(state: Array) -> float:
    board = cells.read(state)
    if has_contact(state):
        return _CONTACT_EFFICIENCY
    if is_home(board) and is_home(cells.halves_swapped(board)):
        return _BEAROFF_EFFICIENCY
    return min(max(0.55 + 0.00125 * pips_to_pass(board, OFF), 0.6), 0.7)


@inline
def live(
    p: float, owner: int, ends: tuple[float, float], take: tuple[float, float], cash: Any
) -> float:
    """The line through (0, Lose), the take point, the cash point and (1, Win).

    Only the opponent's cube can drive me to my take point, and only mine can cash.
    """
    left, right = (0.0, ends[0]), (1.0, ends[1])
    if owner != MINE:
        left, right = (left, take) if p < take[0] else (take, right)
    if owner != THEIRS and cash[0] <= right[0]:
        left, right = (left, cash) if p < cash[0] else (cash, right)
    return left[1] + (right[1] - left[1]) * (p - left[0]) / max(right[0] - left[0], _TINY)


@inline
def money_points(wins: float, losses: float) -> tuple[float, float]:
    """The take point and the cash point, from the mean size of a win and of a loss."""
    return (losses - 0.5) / (wins + losses + 0.5), (losses + 1) / (wins + losses + 0.5)


@inline
def match_points(stakes: Any, means: Floats, points: Floats) -> None:
    """The take point and the cash point at each level, from those of the level above.

    My take point is one less the opponent's cash point, and `means` holds Win and Lose.
    """
    for level in range(SEARCHED_LEVELS - 1, -1, -1):
        a, b, c = stakes.away[0], stakes.away[1], stakes.cube << level
        won, lost = stakes.worths[level, WON, 0], stakes.worths[level, LOST, 0]
        if min(a, b) <= 2 * c:  # a side with a dead cube redoubles at once, or never
            win, lose = means[level + 1 + (a <= 2 * c < b)]
            cash = (won - lose) / max(win - lose, _TINY)
            win, lose = means[level + 1 + (b <= 2 * c < a)]
            take = (lost - lose) / max(win - lose, _TINY)
        else:
            (win, lose), (next_take, next_cash) = means[level + 1], points[level + 1]
            cash = 1 - (1 - next_take) * (win - won) / (win - stakes.worths[level + 1, LOST, 0])
            take = next_cash * (lost - lose) / (stakes.worths[level + 1, WON, 0] - lose)
        points[level, 0], points[level, 1] = take, cash


@inline
def _mean(worths: Floats, p: float, gammon: float, backgammon: float) -> float:
    """The worth of a win, or of a loss, over its shares of gammons and backgammons."""
    gammons = min(gammon / max(p, _TINY), 1.0)
    backgammons = min(backgammon / max(p, _TINY), gammons)
    return float(
        worths[0] + gammons * (worths[1] - worths[0]) + backgammons * (worths[2] - worths[1])
    )


@inline
def _exact_efficiency(exact: Floats, p: float) -> float:
    """The x that gives the cube its exact value in a money game: 0 on the last roll."""
    take, cash = money_points(1.0, 1.0)
    mine = live(p, MINE, (-1.0, 1.0), (take, -1.0), (cash, 1.0))
    theirs = live(p, THEIRS, (-1.0, 1.0), (take, -1.0), (cash, 1.0))
    return min(float(exact[MINE] - exact[THEIRS]) / max(mine - theirs, _TINY), 1.0)


@kernel
def _fill(
    boards: Array,
    probabilities: Floats,
    table: Array,
    cases: Ints,
    endings: Floats,
    room: Floats,
    worths: Floats,
) -> None:
    means, points = room[0], room[1]
    for i in range(len(boards)):
        stakes, board, y = table[cases[i]], boards[i], probabilities[i]
        is_money, is_exact = stakes.away[0] == 0, two_sided.covers(board)
        x, exact = efficiency(board), endings[0, 0]
        if is_exact:
            exact = endings[bearoff.board_number(board), bearoff.board_number(board[HALF:])]
            y[0], y[1], y[2], y[3], y[4] = (1 + exact[two_sided.CUBELESS]) / 2, 0, 0, 0, 0
            x = _exact_efficiency(exact, y[0])
        p = float(y[0])
        for level in range(len(means)):
            means[level, 0] = _mean(stakes.worths[level, WON], p, y[1], y[2])
            means[level, 1] = _mean(stakes.worths[level, LOST], 1 - p, y[3], y[4])
        if not is_money:
            match_points(stakes, means, points)
        for level in range(worths.shape[1]):
            won, lost = stakes.worths[level, WON, 0], stakes.worths[level, LOST, 0]
            take, cash = points[level, 0], points[level, 1]
            if is_money:
                take, cash = money_points(means[level, 0] / won, means[level, 1] / lost)
            for owner in range(3):
                win, lose = means[level, 0], means[level, 1]
                if stakes.jacoby and owner == CENTRED:
                    win, lose = won, lost
                worth = p * win + (1 - p) * lose
                if is_exact and is_money and not stakes.is_dead[level]:
                    worth = won * exact[owner]
                elif not stakes.is_dead[level]:
                    worth += x * (live(p, owner, (lose, win), (take, lost), (cash, won)) - worth)
                worths[i, level, owner] = worth


def no_double_worths(
    boards: Array, probabilities: Floats, stakes: Array, cases: Ints, levels: int
) -> Floats:
    """For the side on roll if it does not double now, as [board, level, owner of the cube].

    The ends of bear-offs are looked up, and their probabilities are made exact in place.
    """
    worths, room = np.empty((len(boards), levels, 3)), np.zeros((2, SEARCHED_LEVELS + 2, 2))
    _fill(boards, probabilities, stakes, cases, two_sided.table_for(boards), room, worths)
    return worths
