"""Lists of valued plays for a batch of turns, and the filters that keep the promising ones."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tdagents.games.probabilities import Valuation, equity
from tdenvs.arrays import Array, Bools, Floats, Ints
from tdenvs.errors import InputError, real_number, whole_number


class PlayFilter(NamedTuple):
    """Which plays are searched one ply deeper: the best few, if they are near the very best."""

    plays: int = 6
    margin: float = 0.12

    def narrowed(self, times: int) -> "PlayFilter":
        """A deeper look is surer, so each further ply keeps half as many, half as far behind."""
        return PlayFilter(max(self.plays >> times, 1), self.margin / 2**times)

    def before(self, ply: int) -> "PlayFilter":
        """For the plays of the turn in hand that go on to this ply. Two keep a choice open."""
        narrow = self.narrowed(ply - 2)
        return narrow._replace(plays=max(narrow.plays, min(self.plays, 2)))


DEFAULT_FILTER = PlayFilter()
UNFILTERED = PlayFilter(1 << 30, math.inf)
BEST_ONLY = PlayFilter(1, 0.0)


def check_filter(keep: object) -> PlayFilter:
    if keep is DEFAULT_FILTER:
        return DEFAULT_FILTER
    if not isinstance(keep, PlayFilter):
        raise InputError(f"keep is a PlayFilter(plays, margin), not {keep!r:.60}")
    margin = math.inf if keep.margin == math.inf else real_number("margin", keep.margin, 0)
    return PlayFilter(min(whole_number("plays", keep.plays, 1), UNFILTERED.plays), margin)


class Plays(NamedTuple):
    """Plays for several turns, in order of turn and best first."""

    turns: Ints
    results: Array
    """The afterstate of each play."""
    probabilities: Floats
    """[play, output], for the side that plays it."""

    @property
    def equities(self) -> Floats:
        return equity(self.probabilities.T)

    def take(self, which: Ints | Bools | slice) -> "Plays":
        return Plays(self.turns[which], self.results[which], self.probabilities[which])

    def filtered(self, keep: PlayFilter, valuation: Valuation = equity) -> "Plays":
        return self.take(self.ranking(keep, valuation))

    def ranking(self, keep: PlayFilter, valuation: Valuation) -> Ints:
        """The places of the plays that pass the filter, in order of turn and best first."""
        equities = valuation(self.probabilities.T)
        order = np.lexsort((-equities, self.turns))
        equities, leader = equities[order], np.searchsorted(self.turns, self.turns)
        is_near = equities >= equities[leader] - keep.margin
        passing: Ints = order[is_near & (np.arange(len(order)) - leader < keep.plays)]
        return passing


def in_parts(plays_of: Callable[[slice], Plays], n_turns: int, at_once: int) -> Plays:
    """The plays of many turns, listed a few turns at a time."""
    if n_turns <= at_once:
        return plays_of(slice(None))
    parts = {first: plays_of(slice(first, first + at_once)) for first in range(0, n_turns, at_once)}
    renumbered = (plays._replace(turns=first + plays.turns) for first, plays in parts.items())
    return Plays(*map(np.concatenate, zip(*renumbered, strict=True)))
