"""Searching the promising plays one ply deeper at a time, whatever values them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tdagents.games.plays import BEST_ONLY, PlayFilter, Plays
from tdagents.games.probabilities import Valuation
from tdenvs.arrays import Array, Bools, Floats, Ints

_HOPELESS = 0.04  # a play that trails the one made by so much seldom passes it one ply deeper


class Verdicts(NamedTuple):
    """On the plays that were made. The first three have one row for each turn."""

    best: Array
    """The afterstate of the best play."""
    losses: Floats
    spreads: Floats
    """The best play's equity less the worst's, at 1-ply. It is 0 for a forced play."""
    candidates: Plays
    """Every play of each turn, the deepest first and then the best."""
    depths: Ints
    is_played: Bools


class Narrowing(NamedTuple):
    value: Callable[[Plays, int], Floats]
    """(plays, ply): their rows of probabilities at that depth."""
    valuation: Valuation

    def deepen(self, plays: Plays, ply: int, keep: PlayFilter, value_all: bool = True) -> Plays:
        """Search plays that have passed `keep`, narrowing the field before each further ply.

        Without `value_all`, a play with no rival left is searched no further.
        """
        for depth in range(2, ply + 1):
            if depth > 2:
                plays = plays.filtered(keep.before(depth), self.valuation)
            wanted = np.bincount(plays.turns)[plays.turns] > (0 if value_all else 1)
            self._search(plays, wanted, depth)
        return plays

    def ranked(
        self, plays: Plays, ply: int, keep: PlayFilter, places: int | None = None
    ) -> tuple[Plays, Ints]:
        """Every play of one turn, best first, and how deep each was searched.

        No play stands above one that was searched deeper, at least in the first `places`.
        """
        depths = np.ones(len(plays.turns), np.int64)
        for depth in range(2, ply + 1):
            wanted = self._passing(plays, depths == depth - 1, keep.before(depth))
            while wanted.any():  # a play that was filtered out must not end above one that passed
                self._search(plays, wanted, depth)
                depths[wanted], worths = depth, self.valuation(plays.probabilities.T)
                last = np.sort(worths[depths == depth])[::-1][:places][-1]
                wanted = (depths < depth) & (worths > last)
            order = np.lexsort((-depths, -worths))
            plays, depths = plays.take(order), depths[order]
        return plays, depths

    def judge(self, plays: Plays, played: Array, ply: int, keep: PlayFilter) -> Verdicts:
        """loss = equity(best play) − equity(play made), with both searched to the same depth.

        `plays` are all those of each turn. Only a play that has a rival is worth searching.
        """
        turns, worths = plays.turns, self.valuation(plays.probabilities.T)
        is_played = (plays.results == played[turns]).all(axis=1)
        firsts = np.searchsorted(turns, np.arange(len(played)))
        spreads = worths[firsts] - np.minimum.reduceat(worths, firsts)
        depths, field = np.ones(len(turns), np.int64), np.ones(len(turns), bool)
        for depth in range(2, ply + 1):
            rivals = self._passing(plays, field, keep.before(depth)) & ~is_played
            if depth == ply:
                rivals &= worths > worths[is_played][turns] - _HOPELESS
            field = rivals | is_played & (np.bincount(turns, rivals) > 0)[turns]
            self._search(plays, field, depth)
            depths[field], worths = depth, self.valuation(plays.probabilities.T)
        order = np.lexsort((~is_played, -worths, -depths, turns))
        best = order[firsts]
        losses = (worths[best] - worths[is_played]).round(10)  # a tie that was broken loses nothing
        candidates = plays.take(order), depths[order], is_played[order]
        return Verdicts(plays.results[best], losses, spreads, *candidates)

    def best(self, plays: Plays, ply: int, keep: PlayFilter, value_all: bool) -> Plays:
        return self.deepen(plays, ply, keep, value_all).filtered(BEST_ONLY, self.valuation)

    def _passing(self, plays: Plays, among: Bools, keep: PlayFilter) -> Bools:
        passes = np.zeros(len(among), bool)
        passes[np.flatnonzero(among)[plays.take(among).ranking(keep, self.valuation)]] = True
        return passes

    def _search(self, plays: Plays, wanted: Bools, depth: int) -> None:
        if wanted.any():
            plays.probabilities[wanted] = self.value(plays.take(wanted), depth)
