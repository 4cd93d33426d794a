"""Judging recorded plays as in a cubeless money game, which any network can do."""

from typing import NamedTuple

import numpy as np

from tdagents.games.plays import BEST_ONLY, DEFAULT_FILTER
from tdagents.games.probabilities import equity
from tdagents.games.search.expectimax import Search
from tdagents.runtime.parallel import jobs_at_once, map_round, parallel_map
from tdenvs.arrays import Array, Bools, Floats, Ints
from tdenvs.backgammon.records import Turns
from tdenvs.games.checks import checked_turns, count_plays
from tdenvs.games.game import MAX_CELL, whole_numbers

_HOPELESS = 0.04  # a play that trails the one made by so much seldom passes it one ply deeper
_TURNS_AT_ONCE = {1: 8192, 2: 512, 3: 8, 4: 1}  # a fraction of a second's work, so Ctrl-C is prompt


class Verdicts(NamedTuple):
    """One row for each turn."""

    has_choice: Bools
    best: Array
    """The afterstate of the best play."""
    losses: Floats


def judge(searcher: Search, states: Array, rolls: Ints, played: Array, ply: int) -> Verdicts:
    """loss = equity(best play) − equity(play made), with both searched to the same depth."""
    search, game = searcher.unchecked, searcher.game
    states, rolls = checked_turns(game, states, rolls)
    played = whole_numbers("played", played, states.shape, MAX_CELL, np.uint8)
    has_choice = count_plays(game, states, rolls, played) > 1
    (choices,) = np.nonzero(has_choice)
    keep = DEFAULT_FILTER if ply > 1 else BEST_ONLY
    plays = search.shallow(states[choices], rolls[choices], keep)
    if ply > 2:  # the last ply is searched below, where the play made is known
        plays = search.deepen(plays, ply - 1, keep).filtered(keep.narrowed(ply - 2))
    is_played = (plays.results == played[choices[plays.turns]]).all(axis=1)
    to_beat = np.full(len(choices), -np.inf)
    to_beat[plays.turns[is_played]] = plays.equities[is_played]
    rivals = plays.take(~is_played & (plays.equities > to_beat[plays.turns] - _HOPELESS))
    # Only a play that has a rival is worth searching.
    contested = choices[np.unique(rivals.turns)]
    probabilities = search.value(np.concatenate([rivals.results, played[contested]]), ply)
    rivals.probabilities[:], of_played = np.split(probabilities, [len(rivals.turns)])
    strongest = rivals.filtered(BEST_ONLY)
    best, losses = played.copy(), np.zeros(len(states))
    losses[contested] = np.maximum(strongest.equities - equity(of_played.T), 0)
    best[losses > 0] = strongest.results[losses[contested] > 0]
    return Verdicts(has_choice, best, losses)


def judge_turns(search: Search, turns: Turns, ply: int, threads: int) -> Verdicts:
    # At 1-ply, handing a match to other threads costs more than judging it.
    threads = 1 if ply == 1 else jobs_at_once(threads)
    size = min(len(turns) // threads + 1, _TURNS_AT_ONCE[ply])
    columns = turns.states, turns.rolls, turns.results
    jobs = [[c[i : i + size] for c in columns] for i in range(0, len(turns) or 1, size)]

    def part(job: list[Array]) -> Verdicts:
        states, rolls, played = job
        return judge(search, states, rolls, played, ply)

    run = map_round if ply == 2 else parallel_map  # at 2-ply, a match takes milliseconds
    parts = map(part, jobs) if ply == 1 else run(part, jobs, threads)
    return Verdicts(*map(np.concatenate, zip(*parts, strict=True)))
