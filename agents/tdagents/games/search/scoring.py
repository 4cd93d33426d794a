"""Kernels that score states and plays with a network, for any compiled game."""

from typing import NamedTuple

import numpy as np

from tdagents.games.probabilities import equity, opponents_view, set_outcome
from tdagents.networks.backpropagation import forward
from tdagents.networks.network import Network, Workspace, new_workspace
from tdagents.networks.sparse import SparseRows
from tdenvs.arrays import Array, Floats, Ints
from tdenvs.compiled import bits, cells, inline, kernel
from tdenvs.compiled.cells import CELLS
from tdenvs.compiled.packing import store_nonzero
from tdenvs.compiled.simd import (
    LANES,
    Lanes,
    aligned_zeros,
    load,
    load_quarters,
    padded,
    store,
)
from tdenvs.games.game import INPUTS_PER_CELL, UNFINISHED, Game, no_table

FEWEST_ROWS = 144
"""The states that any scorer can take at once, however small the game."""


class Scorer(NamedTuple):
    """A network with one thread's buffers."""

    network: Network
    computed: Floats
    """The computed inputs of a state and of the one near it. Empty if the network takes none."""
    computed_numbers: Ints
    is_informed: bool
    """Whether the probabilities that the game knows replace the network's."""
    table: Floats
    work: Workspace
    own: Floats
    """[row, output]: 1 for the network's estimate, and 0 for a probability that the rules gave."""
    results: Array
    """The afterstates of the turn in hand, and a spare last row."""
    equities: Floats
    """What each of them is worth to the side that plays it."""


def new_scorer(game: Game, network: Network, is_informed: bool = False) -> Scorer:
    computed = int(network.sizes[0]) - game.n_inputs
    is_informed = is_informed or computed > 0
    rows = max(game.max_results + 1, game.max_turns + 1, FEWEST_ROWS)
    work = new_workspace(network, rows, CELLS * INPUTS_PER_CELL + computed + 4)
    return Scorer(
        network,
        aligned_zeros((2, padded(computed))),
        np.arange(padded(computed), dtype=np.uint32) + np.uint32(game.n_inputs),
        is_informed,
        game.lookup_table() if is_informed else no_table(),
        work,
        np.zeros_like(work.outputs),
        aligned_zeros((rows, CELLS), np.uint8),
        np.zeros(rows, np.float32),
    )


@inline
def list_changes(game: Game, before: Array, after: Array, x: SparseRows, end: int) -> int:
    """Append the inputs that differ between two states, and by how much."""
    changed = cells.differing(cells.read(before), cells.read(after))
    while changed:
        # Four cells fill a vector, and a play seldom changes more.
        a, changed = _pop(changed)
        b, changed = _pop(changed)
        c, changed = _pop(changed)
        d, changed = _pop(changed)
        change = _levels(game, after, a, b, c, d) - _levels(game, before, a, b, c, d)
        numbers = load_quarters(game.numbers_by_cell, (4 * a, 4 * b, 4 * c, 4 * d))
        end += store_nonzero(x.amounts, x.indices, end, change, numbers)
    return end


@inline
def _pop(cell_set: int) -> tuple[int, int]:
    """The lowest cell, or the silent 65th if there is none, and the rest."""
    return bits.lowest(cell_set), cell_set & (cell_set - 1)


@inline
def _levels(game: Game, state: Array, a: int, b: int, c: int, d: int) -> Lanes:
    """game.inputs_by_value[state[cell], cell] for four cells."""
    row, last = 4 * (CELLS + 1), CELLS - 1
    starts = (
        row * state[a & last] + 4 * a,
        row * state[b & last] + 4 * b,
        row * state[c & last] + 4 * c,
        row * state[d & last] + 4 * d,
    )
    return load_quarters(game.inputs_by_value, starts)


@inline
def list_inputs(game: Game, state: Array, x: SparseRows, end: int) -> int:
    """Append all the inputs that the cells set: those of an empty board, and the changes."""
    for k in range(len(game.blank_numbers)):
        x.indices[end], x.amounts[end] = game.blank_numbers[k], game.blank_values[k]
        end += 1
    return list_changes(game, game.blank, state, x, end)


@inline
def _list_computed(game: Game, scorer: Scorer, state: Array, values: Floats, end: int) -> int:
    """Append the computed inputs that differ from those of the state near by."""
    x = scorer.work.inputs
    if len(values):
        game.computed_inputs(state, scorer.table, values)
    for at in range(0, len(values), LANES):
        change = load(values, at) - load(scorer.computed[1], at)
        end += store_nonzero(x.amounts, x.indices, end, change, load(scorer.computed_numbers, at))
    return end


@inline
def list_states(game: Game, scorer: Scorer, states: Array, near: Array) -> None:
    """The first layer is summed once for `near`, if that is not empty; states add their changes."""
    x = scorer.work.inputs
    computed, computed_near = scorer.computed[0], scorer.computed[1]
    end = 0
    for at in range(0, len(computed), LANES):
        store(computed_near, at, 0.0)
    if len(near):
        end = _list_computed(game, scorer, near, computed, list_inputs(game, near, x, 0))
        for at in range(0, len(computed), LANES):
            store(computed_near, at, load(computed, at))
    x.starts[0] = end
    if len(near) and len(computed) == 0:  # apart, this loop keeps all it needs in registers
        list_plays(game, near, states, x)
    else:
        for r in range(len(states)):
            if len(near):
                end = list_changes(game, near, states[r], x, end)
            else:
                end = list_inputs(game, states[r], x, end)
            end = end_row(x, r, _list_computed(game, scorer, states[r], computed, end))


@inline
def list_plays(game: Game, near: Array, states: Array, x: SparseRows) -> None:
    end = x.starts[0]
    for r in range(len(states)):
        end = end_row(x, r, list_changes(game, near, states[r], x, end))


@inline
def end_row(x: SparseRows, r: int, end: int) -> int:
    """Pad it to a multiple of four entries, so that the loop over them is easy to foresee."""
    store(x.amounts, end, 0.0)
    padded_end: int = end + (x.starts[r] - end) % 4
    x.starts[r + 1] = padded_end
    return padded_end


@inline
def _settle(game: Game, scorer: Scorer, states: Array) -> None:
    """Replace the estimates by the truth, where the rules give it."""
    work = scorer.work
    for r in range(len(states)):
        points = game.outcome(states[r])
        if points != UNFINISHED:
            set_outcome(work.outputs[r], points)
        elif scorer.is_informed:
            game.known_chances(states[r], scorer.table, work.outputs[r])


@inline
def evaluate(game: Game, scorer: Scorer, states: Array, near: Array) -> None:
    """The probabilities of the side to move in each state, before it rolls, into work.outputs."""
    list_states(game, scorer, states, near)
    forward(scorer.network, scorer.work, len(states))
    _settle(game, scorer, states)


@inline
def evaluate_to_learn(game: Game, scorer: Scorer, states: Array) -> None:
    """`evaluate`, ready for a gradient. It notes in `own` which outputs are the network's."""
    list_states(game, scorer, states, states[0][:0])
    forward(scorer.network, scorer.work, len(states))
    settle_to_learn(game, scorer, states)


@inline
def settle_to_learn(game: Game, scorer: Scorer, states: Array) -> None:
    """No weight can mend an output that the rules set, and trying would drive the weights off."""
    y, own = scorer.work.outputs, scorer.own
    for at in range(0, len(states) * y.shape[1], LANES):
        store(own, at, load(y, at))
    _settle(game, scorer, states)
    for r in range(len(states)):
        for output in range(y.shape[1]):
            own[r, output] = own[r, output] == y[r, output]


@inline
def score_results(game: Game, scorer: Scorer, state: Array, n: int) -> None:
    """Value the first n of scorer.results for the side that plays them from this state."""
    unmoved = scorer.results[-1]
    game.pass_turn(state, unmoved)
    _score(game, scorer, scorer.results[:n], unmoved)


@inline
def _score(game: Game, scorer: Scorer, results: Array, near: Array) -> None:
    list_states(game, scorer, results, near)
    forward(scorer.network, scorer.work, len(results))
    value_results(game, scorer, results)


@inline
def value_results(game: Game, scorer: Scorer, results: Array) -> None:
    """After the forward pass: their equities for the side that played them."""
    _settle(game, scorer, results)
    y, usual = scorer.work.outputs, 2 * game.max_points - 1
    if y.shape[1] == usual:  # a constant, so the loop in `equity` is compiled away
        for k in range(len(results)):
            scorer.equities[k] = -equity(y[k, :usual])
    else:
        for k in range(len(results)):
            scorer.equities[k] = -equity(y[k])


@inline
def _reprice(scorer: Scorer, n: int, prices: Floats) -> None:
    """After scoring: give each bigger win and loss a price of its own, in place of one point."""
    for k in range(n):
        y, more = scorer.work.outputs[k], len(prices) // 2
        for size in range(more):
            scorer.equities[k] += (prices[size] - 1) * y[1 + more + size]
            scorer.equities[k] -= (prices[more + size] - 1) * y[1 + size]


@inline
def first_highest(values: Floats, n: int) -> int:
    best, highest = 0, values[0]
    for k in range(1, n):
        best = k if values[k] > highest else best
        highest = max(highest, values[k])
    return best


@inline
def _list_best(
    scorer: Scorer,
    candidates: Array,
    keep: int,
    margin: float,
    results: Array,
    probabilities: Floats,
) -> int:
    """After scoring: list the best in order, up to `keep` of them, within `margin` of the best."""
    worst_kept, listed = -np.inf, 0
    while listed < min(len(candidates), keep):
        best = first_highest(scorer.equities, len(candidates))
        if scorer.equities[best] < worst_kept:
            break
        worst_kept = max(worst_kept, scorer.equities[best] - margin)
        scorer.equities[best] = -np.inf
        cells.write(results[listed], cells.read(candidates[best]))
        for output in range(probabilities.shape[1]):
            probabilities[listed, output] = opponents_view(scorer.work.outputs[best], output)
        listed += 1
    return listed


@kernel
def list_best_plays(
    game: Game,
    scorer: Scorer,
    are_shortlists: bool,
    states: Array,
    numbers: Ints,
    prices: Floats,
    keep: int,
    margin: float,
    turns: Ints,
    results: Array,
    probabilities: Floats,
) -> int:
    """List each turn's best plays, as its number, an afterstate and the mover's probabilities.

    A turn is a state and the number of a roll. Or `states` and `numbers` are shortlists to pick
    from: the afterstates and turns that this listed for another network.

    `probabilities` may have no columns, and then a play with no rival is not scored. So may
    `prices`, which holds each turn's gammon prices, and then the plays are valued for money.
    """
    listed = end = 0
    for turn in range(numbers[-1] + 1 if are_shortlists else len(states)):
        if are_shortlists:
            first, end = end, end + 1
            while end < len(numbers) and numbers[end] == turn:
                end += 1
            candidates, near = states[first:end], states[first][: CELLS if end > first + 1 else 0]
        else:
            n = game.results(states[turn], numbers[turn], scorer.results)
            game.pass_turn(states[turn], scorer.results[-1])
            candidates, near = scorer.results[:n], scorer.results[-1]
        if len(candidates) > 1 or probabilities.shape[1]:
            _score(game, scorer, candidates, near)
            _reprice(scorer, len(candidates), prices[turn])
        rest = probabilities[listed:]
        for _ in range(_list_best(scorer, candidates, keep, margin, results[listed:], rest)):
            turns[listed] = turn
            listed += 1
    return listed


@kernel
def list_probabilities(game: Game, scorer: Scorer, states: Array, probabilities: Floats) -> None:
    """The probabilities of the side to move in each state."""
    batch = len(scorer.results)
    for first in range(0, len(states), batch):
        part = states[first : first + batch]
        evaluate(game, scorer, part, states[0][:0])
        for r in range(len(part)):
            for output in range(probabilities.shape[1]):
                probabilities[first + r, output] = scorer.work.outputs[r, output]
