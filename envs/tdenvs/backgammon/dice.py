"""The 21 rolls."""

import re
from collections.abc import Iterable
from typing import Any, TypeAlias

from tdenvs.errors import InputError

Dice: TypeAlias = tuple[int, int]

DICE: tuple[Dice, ...] = tuple((high, low) for high in range(1, 7) for low in range(1, high + 1))
"""The dice of each roll, larger first."""
ROLL_OF = {dice: roll for roll, pair in enumerate(DICE) for dice in (pair, pair[::-1])}


def roll_of(dice: Iterable[int] | str) -> int:
    """The number of the roll, from two dice in either order, or text such as 41, 4-1 or 1,4."""
    try:
        pair: Any = dice
        if isinstance(dice, str):
            pair = map(int, re.sub(r"[\s,;:/()\[\]–−-]", "", dice))
        return ROLL_OF[tuple(pair)]
    except (KeyError, TypeError, ValueError):
        raise InputError(f"dice are two numbers from 1 to 6, such as 4-1, not {dice!r}") from None


def parse_dice(dice: Iterable[int] | str) -> Dice:
    """A pair of dice, or text such as "41", as a checked pair with the larger first."""
    return DICE[roll_of(dice)]
