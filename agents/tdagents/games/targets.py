"""Training targets from self-play with the luck taken out, and fitting a network to them.

Most of a TD error in backgammon is the dice. Averaging the next prediction over all rolls, each
with its best play, removes that noise at the price of playing all 21:

    Gₜ = Σ p(roll)·Y(best result of the roll) + λ (Gₜ₊₁ − Yₜ₊₁)

With only the roll that was thrown in the sum, this is the ordinary λ-return.
"""

from typing import NamedTuple

import numpy as np

from tdagents.games.chances import change_sides
from tdagents.games.evaluation import Evaluator, evaluate, first_highest, score_results
from tdagents.networks.passes import backward
from tdagents.optimizers import Optimizer, adam
from tdenvs.arrays import Array, Floats, Ints
from tdenvs.compiled import cells, inline, kernel
from tdenvs.compiled.random import below, reseed, uniform
from tdenvs.games.game import UNFINISHED, Game
from tdenvs.games.states import new_states

BATCH = 128
_NEAR_BEST = 0.2  # exploration picks among the plays within this much equity of the best


class Samples(NamedTuple):
    states: Array
    targets: Floats
    """The chances of the side to move in each state."""


def new_samples(n: int, n_outputs: int) -> Samples:
    return Samples(new_states(n), np.empty((n, n_outputs), np.float32))


class Games(NamedTuple):
    """Some games to play. A game's dice depend only on the key and its number."""

    key: int
    first: int
    last: int
    average_dice: bool
    lam: float
    exploration: float


@kernel
def play_for_targets(
    game: Game,
    evaluator: Evaluator,
    games: Games,
    stream: Array,
    next_y: Floats,
    lams: Floats,
    out: Samples,
) -> int:
    """Write a sample for each turn of the games, and count them. Needs one spare row."""
    n, predictions, n_outputs = 0, evaluator.work.outputs, out.targets.shape[1]
    for number in range(games.first, games.last):
        reseed(stream, games.key, number)
        states, targets = out.states[n:], out.targets[n:]
        cells.write(states[0], cells.read(game.start))
        length = 0
        while length < game.max_turns and game.outcome(states[length]) == UNFINISHED:
            t, length = length, length + 1
            rolls = game.opening_rolls if t == 0 else game.rolls
            thrown = rolls[below(stream, len(rolls))]
            for output in range(n_outputs):
                targets[t, output] = 0.0
            for roll in range(len(game.roll_chances)):
                if roll != thrown and not games.average_dice:
                    continue
                n_plays = game.results(states[t], roll, evaluator.results)
                score_results(game, evaluator, states[t], n_plays)
                best = first_highest(evaluator.equities, n_plays)
                share = game.roll_chances[roll] if games.average_dice else 1.0
                for output in range(n_outputs):
                    targets[t, output] += share * predictions[best, output]
                if roll == thrown:
                    choice = best
                    if uniform(stream) < games.exploration:
                        choice = _any_near(evaluator.equities, n_plays, best, stream)
                    cells.write(states[t + 1], cells.read(evaluator.results[choice]))
                    lams[t] = games.lam if choice == best else 0.0
                    for output in range(n_outputs):
                        next_y[t, output] = predictions[best, output]
        for t in range(length - 1, -1, -1):
            if t + 1 < length:
                for output in range(n_outputs):
                    targets[t, output] += lams[t] * (targets[t + 1, output] - next_y[t, output])
            change_sides(targets[t], 1.0)
        n += length
    return n


@inline
def _any_near(equities: Floats, n: int, best: int, stream: Array) -> int:
    choice, seen = best, 0
    for k in range(n):
        if equities[k] > equities[best] - _NEAR_BEST:
            seen += 1
            choice = k if below(stream, seen) == 0 else choice
    return choice


@kernel
def fit_targets(
    game: Game,
    evaluator: Evaluator,
    optimizer: Optimizer,
    gradient: Floats,
    learning_rate: float,
    samples: Samples,
    order: Ints,
) -> None:
    """One step of Adam on the cross-entropy of each batch of samples, taken in this order."""
    network, work, states = evaluator.network, evaluator.work, evaluator.results
    for first in range(0, len(order), BATCH):
        batch = order[first : first + BATCH]
        for r in range(len(batch)):
            cells.write(states[r], cells.read(samples.states[batch[r]]))
        evaluate(game, evaluator, states[: len(batch)], states[0][:0])
        for r in range(len(batch)):
            for output in range(work.errors.shape[1]):
                work.errors[r, output] = work.outputs[r, output] - samples.targets[batch[r], output]
        backward(network, work, len(batch), gradient)
        adam(optimizer, network.weights, gradient, learning_rate, 1 / BATCH)
