"""Evaluating the states of one game by their differences, while the weights are held.

A state differs little from the last one with the same side to move. So the first layer need only
add the inputs that have changed since, which are a quarter of those that are on.
"""

from typing import NamedTuple

from tdagents.games.search.scoring import (
    Scorer,
    end_row,
    list_changes,
    list_inputs,
    list_plays,
    list_states,
    settle_to_learn,
    value_results,
)
from tdagents.networks.backpropagation import first_biases, first_sums, forward_from_sums
from tdagents.networks.network import Network
from tdenvs.arrays import Array, Floats
from tdenvs.compiled import cells, inline
from tdenvs.compiled.simd import LANES, aligned_zeros, load, padded, store
from tdenvs.games.game import Game
from tdenvs.games.states import new_states


class Latest(NamedTuple):
    """For each side, the last state whose plays were scored, and its sums in the first layer."""

    states: Array
    sums: Floats


def new_latest(network: Network) -> Latest:
    return Latest(new_states(2), aligned_zeros((2, padded(network.sizes[1]))))


@inline
def goes_by_differences(scorer: Scorer) -> bool:
    """A linear model has no sums to carry, and computed inputs all change with each play."""
    return len(scorer.network.sizes) > 2 and scorer.computed.shape[1] == 0


@inline
def start_from_blank(game: Game, scorer: Scorer, latest: Latest) -> None:
    x, network = scorer.work.inputs, scorer.network
    x.starts[0], x.starts[1] = 0, list_inputs(game, game.blank, x, 0)
    for side in range(2):
        cells.write(latest.states[side], cells.read(game.blank))
        first_sums(network, x, 1, network.weights[first_biases(network)], latest.sums[side])


@inline
def score_turn(
    game: Game, scorer: Scorer, state: Array, n: int, latest: Latest, side: int, carries: bool
) -> None:
    """`score_results`. If it `carries` the sums, they start from this side's latest."""
    network, work, x = scorer.network, scorer.work, scorer.work.inputs
    results, unmoved = scorer.results[:n], scorer.results[-1]
    game.pass_turn(state, unmoved)
    if carries:
        origin, x.starts[0] = latest.sums[side], 0
        end_row(x, 0, list_changes(game, latest.states[side], unmoved, x, 0))
        first_sums(network, x, 1, origin, origin)
        cells.write(latest.states[side], cells.read(unmoved))
        list_plays(game, unmoved, results, x)
    else:
        origin = network.weights[first_biases(network)]
        list_states(game, scorer, results, unmoved)
    if len(work.hidden):
        first_sums(network, x, n, origin, work.hidden[0])
    forward_from_sums(network, work, n)
    value_results(game, scorer, results)


@inline
def evaluate_game(game: Game, scorer: Scorer, states: Array) -> int:
    """`evaluate_to_learn` for all of a game's states. Returns the lag that `backward` needs."""
    network, work, n = scorer.network, scorer.work, len(states)
    lag = 2 if goes_by_differences(scorer) else 0
    if lag:
        _list_differences(game, scorer, states)
    else:
        list_states(game, scorer, states, states[0][:0])
    if len(work.hidden):
        h, width = work.hidden[0], padded(network.sizes[1])
        first_sums(network, work.inputs, n, network.weights[first_biases(network)], h)
        for at in range(lag * width, n * width if lag else 0, LANES):
            store(h, at, load(h, at) + load(h, at - lag * width))
    forward_from_sums(network, work, n)
    settle_to_learn(game, scorer, states)
    return lag


@inline
def _list_differences(game: Game, scorer: Scorer, states: Array) -> None:
    x, bias = scorer.work.inputs, scorer.network.sizes[0]
    x.starts[0] = end = 0
    for r in range(len(states)):
        if r < 2:
            end = list_inputs(game, states[r], x, end)
        else:
            x.indices[end], x.amounts[end] = bias, -1  # the earlier state has brought it in
            end = list_changes(game, states[r - 2], states[r], x, end + 1)
        end = end_row(x, r, end)
