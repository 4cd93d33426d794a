"""The outputs of an evaluator, and valuations of them.

A game worth up to m points has 2m − 1 outputs: the probability of winning (a draw counts as half),
those of winning at least 2 … m points, and those of losing at least 2 … m. In backgammon these
are win, gammon, backgammon, and the opponent's gammon and backgammon.
"""

from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple, TypeAlias

import numpy as np

from tdenvs.arrays import Floats, Ints
from tdenvs.compiled import inline

Valuation: TypeAlias = Callable[[Floats], Floats]
"""From one side's probabilities, as [output, …], to what they are worth to that side."""


class Probabilities(NamedTuple):
    """The probability of each way for a game to end.

    Each includes the bigger results, so `win` counts gammons too.
    """

    win: float
    win_gammon: float = 0.0
    win_backgammon: float = 0.0
    lose_gammon: float = 0.0
    lose_backgammon: float = 0.0

    @classmethod
    def of(cls, probabilities: Floats) -> "Probabilities":
        """The outputs are separate estimates, so a rarer event is capped by the one it is in."""
        more = len(probabilities) // 2
        win, *rest = probabilities.tolist()
        wins, losses = (
            accumulate([win, *rest[:more]], min),
            accumulate([1 - win, *rest[more:]], min),
        )
        return cls(*list(wins)[:3], *[0.0] * (2 - more), *list(losses)[1:3])


@inline
def equity(probabilities: Floats) -> Floats:
    """The valuation of a cubeless money game: the expected points."""
    more = len(probabilities) // 2
    points: Floats = 2 * probabilities[0] - 1
    for k in range(1, more + 1):
        points += probabilities[k] - probabilities[more + k]
    return points


@inline
def equity_slope(probabilities: Floats, output: int) -> float:
    """How fast the equity rises with the weighted sum that enters one sigmoid output."""
    worth = 2.0 if output == 0 else 1.0 if output <= len(probabilities) // 2 else -1.0
    return float(worth * probabilities[output] * (1 - probabilities[output]))


@inline
def opposite(output: int, n_outputs: int) -> int:
    """The output that tells of the same event from the other side of the board."""
    more = n_outputs // 2
    return 0 if output == 0 else output + more if output <= more else output - more


@inline
def opponents_view(probabilities: Floats, output: int) -> Floats:
    """One output as the other side sees it: my win is its loss, and my gammon its gammon loss."""
    same_event: Floats = probabilities[opposite(output, len(probabilities))]
    return np.float32(1) - same_event if output == 0 else same_event


@inline
def opponents_view_of_change(changes: Floats, output: int) -> float:
    """The same for a difference of probabilities, such as a TD error."""
    same_event: float = changes[opposite(output, len(changes))]
    return -same_event if output == 0 else same_event


def for_the_other_side(probabilities: Floats) -> Floats:
    """`opponents_view` of every output, for rows of probabilities."""
    flipped = np.empty_like(probabilities)
    for output in range(flipped.shape[-1]):
        flipped.T[output] = opponents_view(probabilities.T, output)
    return flipped


@inline
def set_outcome(probabilities: Floats, points: int) -> None:
    """The probabilities of a side that has already won so many points."""
    more = len(probabilities) // 2
    probabilities[0] = 1.0 if points > 0 else 0.0 if points < 0 else 0.5
    for k in range(1, more + 1):
        probabilities[k], probabilities[more + k] = points > k, -points > k


def certain_outcomes(points: Ints, n_outputs: int) -> Floats:
    """`set_outcome` for many finished games, as [game, output]."""
    probabilities = np.empty((len(points), n_outputs))
    for won in np.unique(points).tolist():
        set_outcome(row := np.empty(n_outputs), won)
        probabilities[points == won] = row
    return probabilities
