"""The evaluator seam, and the network as an evaluator."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from tdagents.games.plays import BEST_ONLY, PlayFilter, Plays
from tdagents.games.search import scoring
from tdagents.networks.network import Network
from tdenvs.arrays import Array, Floats, Ints
from tdenvs.compiled.direct import Direct
from tdenvs.errors import InputError
from tdenvs.games.checks import checked_states
from tdenvs.games.game import Game
from tdenvs.games.states import new_states

Evaluator: TypeAlias = Callable[[Array], Floats]
"""From states to the probabilities of the side to move, before it rolls, as [state, output]."""

SHORTLIST = PlayFilter(8, 0.16)
_SHORTLISTS_AT_ONCE = 2048  # few enough to stay in the cache


class NetworkEvaluator:
    """A `pruning_network` is a small one that shortlists the replies in a search."""

    def __init__(self, game: Game, network: Network, pruning_network: Network | None = None):
        for each in filter(None, (network, pruning_network)):
            has_inputs = each.sizes[0] - game.n_inputs in (0, game.n_computed_inputs)
            if not (has_inputs and each.sizes[-1] in (1, 2 * game.max_points - 1)):
                raise InputError(f"a network of sizes {each.sizes} does not fit {game.name}")
        self.game, self.network, self.pruning_network = game, network, pruning_network
        self.unchecked = FusedNetwork(game, network, pruning_network)

    def __call__(self, states: Any) -> Floats:
        return self.unchecked(checked_states(self.game, states))


class FusedNetwork(threading.local):
    """Lists, scores and filters plays by cubeless equity in one kernel, and checks nothing.

    Each thread gets buffers of its own.
    """

    def __init__(self, game: Game, network: Network, pruning_network: Network | None = None):
        self.game, self.network, self.pruning_network = game, network, pruning_network
        self._n_outputs = int(network.sizes[-1])
        self._one_turn: tuple[Any, ...] = (
            new_states(1),
            np.zeros(1, np.int64),
            _for_money(1),
            *BEST_ONLY,
        )
        self._one_turn += self._room(1, False)

    def __reduce__(self) -> tuple[Any, ...]:
        return FusedNetwork, (self.game, self.network, self.pruning_network)

    def __call__(self, states: Array) -> Floats:
        probabilities = np.empty((len(states), self._n_outputs), np.float32)
        scoring.list_probabilities(self.game, self.scorer, states, probabilities)
        return probabilities

    def plays(
        self,
        states: Array,
        rolls: Ints,
        keep: PlayFilter,
        valued: bool = True,
        prices: Floats | None = None,
    ) -> Plays:
        """The plays of each turn that pass the filter, with probabilities only if `valued`.

        `prices` gives each turn's worth of a gammon and a backgammon, won and then lost.
        """
        prices = _for_money(len(states)) if prices is None else prices
        room = self._room(len(states) * min(keep.plays, self.game.max_results), valued)
        n = self._list_best_plays(states, rolls, prices, *keep, *room)
        return room if n == len(room.turns) else room.take(slice(n))

    def best_result(self, state: Array, roll: int) -> Array:
        """For a single turn, where making arrays would take a third of the time."""
        states, rolls, *_, results, _ = arguments = self._one_turn
        states[0], rolls[0] = state, roll
        self._list_best_plays(*arguments)
        result: Array = results[0].copy()
        return result

    def pruned_best(
        self,
        states: Array,
        rolls: Ints,
        valued: bool = True,
        prices: Floats | None = None,
        shortlist: PlayFilter = SHORTLIST,
    ) -> Plays:
        """The best play of each turn, of those that the pruning network shortlists, if any."""
        if self.pruning_network is None:
            return self.plays(states, rolls, BEST_ONLY, valued, prices)
        prices = _for_money(len(states)) if prices is None else prices
        best = self._room(len(states), valued)._replace(turns=np.arange(len(states)))
        for first in range(0, len(states), _SHORTLISTS_AT_ONCE):
            part = slice(first, first + _SHORTLISTS_AT_ONCE)
            turns, listed, _ = self._pruner.plays(
                states[part], rolls[part], shortlist, False, prices[part]
            )
            room = np.empty_like(best.turns[part]), best.results[part], best.probabilities[part]
            self._pick_from_lists(listed, turns, prices[part], *BEST_ONLY, *room)
        return best

    def _room(self, n: int, valued: bool) -> Plays:
        probabilities = np.empty((n, self._n_outputs if valued else 0), np.float32)
        return Plays(np.empty(n, np.int64), new_states(n), probabilities)

    @cached_property
    def scorer(self) -> scoring.Scorer:
        return scoring.new_scorer(self.game, self.network)

    @cached_property
    def _pruner(self) -> "FusedNetwork":
        assert self.pruning_network is not None
        pruner = FusedNetwork(self.game, self.pruning_network)
        pruner.scorer = scoring.new_scorer(self.game, pruner.network, self.scorer.is_informed)
        return pruner

    @cached_property
    def _list_best_plays(self) -> Direct:
        fixed = self.game, self.scorer, False
        return Direct(scoring.list_best_plays, *fixed, examples=self._one_turn)

    @cached_property
    def _pick_from_lists(self) -> Direct:
        fixed = self.game, self.scorer, True
        return Direct(scoring.list_best_plays, *fixed, examples=self._one_turn)


def _for_money(turns: int) -> Floats:
    """No prices."""
    return np.empty((turns, 0), np.float32)
