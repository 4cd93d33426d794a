"""Training targets from self-play, quick or careful, and the gradient of the loss on them.

Most of a TD error in backgammon is the dice. A careful target has none of that noise: it is the
2-ply value, which averages over all rolls. And since a player only ever compares the plays of one
turn, a few good ones are learnt together, with extra weight on the differences between them.
"""

from random import Random
from typing import NamedTuple

import numpy as np

from tdagents.games.plays import PlayFilter, Plays
from tdagents.games.probabilities import equity, equity_slope, for_the_other_side
from tdagents.games.search.expectimax import Expectimax
from tdagents.games.search.playout import draw_rolls, play_out, some_at_random
from tdagents.games.search.scoring import FEWEST_ROWS, Scorer, evaluate_to_learn
from tdagents.games.td_errors import sum_td_errors
from tdagents.networks.backpropagation import backward
from tdenvs.arrays import Array, Bools, Floats, Ints
from tdenvs.compiled import cells, kernel
from tdenvs.compiled.cells import CELLS
from tdenvs.games.game import Game

RIVALS = 3
_CONTENDERS = PlayFilter(plays=10, margin=0.25)
# The turns of one game are alike, so only a stretch of 10 in every 70 is studied.
_STRETCH, _PERIOD = 10, 70
_CAREFUL_LAM = 0.7
_TURNS_AT_ONCE = FEWEST_ROWS // RIVALS  # few enough for their activations to stay in the cache
_sum_td_errors = kernel(sum_td_errors)


class Examples(NamedTuple):
    """For each turn, a few rival states, and the probabilities of the side to move in each."""

    counts: Array
    states: Array
    """[turn, rival, cell]"""
    targets: Floats
    """[turn, rival, output]"""


def new_examples(n: int, n_outputs: int) -> Examples:
    states = np.zeros((n, RIVALS, CELLS), np.uint8)
    return Examples(np.ones(n, np.uint8), states, np.zeros((n, RIVALS, n_outputs), np.float32))


class _Record(NamedTuple):
    """Turns that were played."""

    game: Ints
    state: Array
    roll: Ints
    best: Floats
    """The mover's probabilities after the best play."""
    explored: Bools
    draw: Floats
    """A uniform draw, for taking a sample of the turns."""


def _play(search: Expectimax, key: int, games: Ints, exploration: float, made_up: bool) -> _Record:
    """Games at 1-ply, one after another: an order that does not depend on how they were batched."""
    game, history = search.game, []

    def take_turn(turn: int, going: Ints, states: Array) -> Array:
        rolls, draws, coins = draw_rolls(game, key, games[going], turn)
        best, explored = search.quick_best(states, rolls), coins < exploration
        history.append(_Record(going, states, rolls, best.probabilities, explored, draws))
        return some_at_random(game, states, rolls, draws, explored, best.results)

    starts = np.tile(game.start, (len(games), 1))
    if made_up and game.made_up_state:
        starts[:] = [game.made_up_state(Random(key + number)) for number in games.tolist()]
    play_out(game, starts, take_turn)
    joined = _Record(*map(np.concatenate, zip(*history, strict=True)))
    order = np.argsort(joined.game, kind="stable")
    return _Record._make(column[order] for column in joined)


def _later_errors(td_errors: Floats, goes_on: Bools, lam: float) -> Floats:
    """Σₖ λᵏ δₜ₊ₖ for k from 1, while the sequence goes on. Row t of `td_errors` holds δₜ₊₁."""
    lams = np.append(lam * goes_on, 0).astype(np.float32)
    later = np.zeros((len(lams), td_errors.shape[1]), np.float32)
    later[:-1] = lams[:-1, None] * td_errors
    _sum_td_errors(later, lams, len(later))
    return later


def quick_turns(
    search: Expectimax, key: int, games: Ints, exploration: float, lam: float, made_up: bool = False
) -> Examples:
    """Each position of some games, with its λ-return. As in Watkins's Q(λ), exploring cuts it."""
    record = _play(search, key, games, exploration, made_up)
    td_errors = for_the_other_side(record.best[1:]) - record.best[:-1]
    goes_on = (np.diff(record.game) == 0) & ~record.explored[:-1]
    turns = new_examples(*record.best.shape)
    turns.states[:, 0] = record.state
    turns.targets[:, 0] = record.best + _later_errors(td_errors, goes_on, lam)
    return turns


def _rivals(search: Expectimax, states: Array, rolls: Ints, draws: Floats) -> Plays:
    """The best two plays, and one more at random, so that an underrated play is put right too."""
    plays = search.shallow(states, rolls, _CONTENDERS)
    ranks = np.arange(len(plays.turns)) - np.searchsorted(plays.turns, plays.turns)
    wild_cards = 2 + (draws * (np.bincount(plays.turns) - 2)).astype(np.int64)
    return plays.take((ranks < 2) | (ranks == wild_cards[plays.turns]))


def careful_turns(
    search: Expectimax, key: int, games: Ints, exploration: float, made_up: bool = False
) -> Examples:
    """The afterstates of the best plays in some stretches of turns, with their 2-ply values.

    A 2-ply value less the 1-ply value is a TD error with no luck in it. Those later in the stretch
    are added as in TD(λ), to all the rivals alike, so that a bias cannot feed on itself.
    """
    record = _play(search, key, games, exploration, made_up)
    opening = np.searchsorted(record.game, record.game)
    shift = record.draw[opening] * _PERIOD
    if made_up:  # the first turns are the rarest
        shift[games[record.game] % 3 == 0] = 0
    place = (np.arange(len(opening)) - opening + shift) % _PERIOD
    (studied,) = np.nonzero(place < _STRETCH)
    plays = _rivals(search, record.state[studied], record.roll[studied], record.draw[studied])
    turns = new_examples(len(studied), record.best.shape[1])
    turns.counts[:] = np.bincount(plays.turns)
    filled = np.arange(RIVALS) < turns.counts[:, None]
    turns.states[filled] = plays.results
    turns.targets[filled] = search.probabilities(plays.results, 1)

    td_errors = for_the_other_side(turns.targets[:, 0]) - record.best[studied]
    follows = (np.diff(studied) == 1) & (np.diff(record.game[studied]) == 0)
    later = _later_errors(td_errors[1:], follows & ~record.explored[studied[:-1]], _CAREFUL_LAM)
    # For a target outside 0 to 1 the cross-entropy has no minimum, and the weights would run away.
    room = np.min(0.5 - abs(turns.targets - 0.5), axis=1, where=filled[..., None], initial=0.5)
    turns.targets[:] += later.clip(-room, room)[:, None]
    return turns


@kernel
def add_loss_gradient(
    game: Game,
    scorer: Scorer,
    turns: Examples,
    batch: Ints,
    contrast: float,
    gradient: Floats,
) -> None:
    """The loss is the cross-entropy, plus ½·contrast·(e − ē)² for each rival.

    Here e is the error in a rival's equity, and ē its mean over the turn.
    """
    y, errors, states = scorer.work.outputs, scorer.work.errors, scorer.results
    for first in range(0, len(batch), _TURNS_AT_ONCE):
        part, n = batch[first : first + _TURNS_AT_ONCE], 0
        for turn in part:
            for rival in range(turns.counts[turn]):
                cells.write(states[n], cells.read(turns.states[turn, rival]))
                n += 1
        evaluate_to_learn(game, scorer, states[:n])
        n = 0
        for turn in part:
            count, targets, mean_error = turns.counts[turn], turns.targets[turn], 0.0
            for rival in range(count):
                mean_error += (equity(y[n + rival]) - equity(targets[rival])) / count
            for rival in range(count):
                pull = contrast * (equity(y[n]) - equity(targets[rival]) - mean_error)
                for output in range(y.shape[1]):
                    error = y[n, output] - targets[rival, output]
                    error += pull * equity_slope(y[n], output)
                    errors[n, output] = scorer.own[n, output] * error
                n += 1
        backward(scorer.network, scorer.work, n, gradient)
