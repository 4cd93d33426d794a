"""Features for Hearts: a card's prospects in this trick, and the hand that it leaves.

They are computed from the player's information-state tensor, which shows no other hand.
A card's number is 4·rank + suit.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tdenvs.arrays import Floats, Ints
from tdenvs.compiled import inline, kernel

# OpenSpiel's return is 26 less the penalty points, so an even share is 19.5.
TRAINING = {"hidden": 32, "exploration": 0.05, "initial_value": 19.5}
TRAINING_GAMES = 10_000

_HAND, _SCORES, _TRICKS = 160, 212, 356  # where these parts of the tensor start
_HEARTS, _QUEEN_OF_SPADES = 2, 43
_WIDTH = 52 + 8 + 14


def suits(parameters: dict[str, Any]) -> bool:
    return True


def describe(tensor: Floats, player: int, cards: Sequence[int]) -> Floats:
    rows = np.zeros((len(cards), _WIDTH))
    penalty = tensor[_SCORES + 36 * player :][:36].sum() - 10  # it is written in unary, from −10
    played = np.flatnonzero(tensor[_TRICKS:]) % 52
    _describe(tensor[_HAND:_SCORES], played, penalty, np.array(cards), rows, np.empty(52))
    return rows


@inline
def _points(card: int) -> int:
    return 13 if card == _QUEEN_OF_SPADES else int(card % 4 == _HEARTS)


@inline
def _share_below(card: int, unseen: Floats) -> float:
    """Of the cards of its suit in other hands, the share that this card beats."""
    below = total = 0.0
    for other in range(card % 4, 52, 4):
        total += unseen[other]
        below += unseen[other] * (other < card)
    return below / total if total else 1.0


@kernel
def _describe(
    hand: Floats, played: Ints, penalty: float, cards: Ints, rows: Floats, unseen: Floats
) -> None:
    held = 0.0
    for card in range(52):
        unseen[card], held = 1 - hand[card], held + hand[card]
    trick, to_come = played[len(played) // 4 * 4 :], 26
    for card in played:
        unseen[card], to_come = 0, to_come - _points(card)
    highest, at_stake = -1, 0
    for card in trick:
        highest = max(highest, card) if card % 4 == trick[0] % 4 else highest
        at_stake += _points(card)
    is_passing = len(played) == 0 and (len(cards) > 1 or held < 13)

    for i, card in enumerate(cards):
        x, by_suit, rest = rows[i, :52], rows[i, 52:60], rows[i, 60:]
        for other in range(52):
            if hand[other] and other != card:
                x[other] = 0.5
                by_suit[other % 4] += _share_below(other, unseen) / 2  # how hard it is to duck
                by_suit[4 + other % 4] = 0.5
        is_ahead = not is_passing and (highest < 0 or (card % 4 == highest % 4 and card > highest))
        takes = _share_below(card, unseen) ** (3 - len(trick)) if is_ahead else 0.0
        stake = (at_stake + _points(card)) / 6
        rest[0], rest[1], rest[2], rest[3] = penalty / 6, to_come / 26, held / 13, is_passing
        rest[4], rest[5], rest[6], rest[7] = is_ahead, takes, takes * stake, is_ahead * stake
        rest[8] = takes * (3 - len(trick)) / 3 * unseen[_QUEEN_OF_SPADES]
        rest[9] = (
            is_ahead and card % 4 == 3 and card > _QUEEN_OF_SPADES and unseen[_QUEEN_OF_SPADES] > 0
        )
        rest[10], rest[11] = unseen[_QUEEN_OF_SPADES], 2 * x[_QUEEN_OF_SPADES]
        rest[12], rest[13] = len(trick) / 3, 0 if is_passing else _points(card) / 13
