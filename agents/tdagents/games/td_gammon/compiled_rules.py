"""Self-play for a compiled `Game`: rounds of games, on one thread or many."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from tdagents.games.search.scoring import new_scorer
from tdagents.games.settings import EXPLORATION_WITHOUT_DICE
from tdagents.games.td_gammon import updates
from tdagents.games.td_gammon.rounds import Report, Round
from tdagents.games.td_gammon.traces import new_traces
from tdagents.networks.network import Network, has_diverged
from tdagents.runtime.parallel import map_round
from tdenvs.arrays import Array, Floats
from tdenvs.games.game import Game

DEFAULTS: dict[str, Any] = {
    "hidden": 80,
    "activation": "sigmoid",
    "outputs": "points",
    "computed_inputs": False,
    "learning_rate": 0.1,
    "halving_games": 500_000,
    "lam": 0.7,
    "update": "game",
    "exploration": 0.0,
}


def defaults(game: Game, wins_only: bool, activation: str | None) -> dict[str, Any]:
    usual = DEFAULTS | ({} if game.has_dice else {"exploration": EXPLORATION_WITHOUT_DICE})
    usual |= dict(game.training) | ({"outputs": "win"} if wins_only else {})
    if activation not in (None, usual["activation"]):
        usual["learning_rate"] = 0.1 if activation == "sigmoid" else 0.005  # the others are steeper
    return usual


class CompiledRules:
    """Each thread learns from its own games on its own copy; then the copies are merged."""

    def __init__(self, game: Game, network: Network, update: str) -> None:
        self.game, self.network, self._update = game, network, update
        self._momentum = np.zeros_like(network.weights)
        self._workers: list[_Worker] = []

    def prepare(self, threads: int) -> None:
        while len(self._workers) < threads:
            self._workers.append(_Worker(self.game, self.network, self._update))

    def learn(self, plan: Round) -> Report | None:
        """None if learning diverged, and then the weights are as they were."""
        threads, first_game = plan.threads, plan.first_game
        # Momentum remembers threads² shares of games. Past about 2,000 games, learning suffers.
        fits_a_moment = 2**16 // max(int(self.network.sizes[1:-1].sum()), 256)
        games_each = max(min(fits_a_moment, 2048 // threads**2), 8)
        numbers = first_game + np.arange(min(games_each * threads, plan.max_games))
        shares = np.array_split(numbers, min(threads, len(numbers)))
        rest = -(-plan.max_turns // len(shares)), plan.lam, plan.exploration
        jobs = [
            (worker, updates.Settings(plan.key, int(share[0]), plan.alpha(share), *rest))
            for worker, share in zip(self._workers, shares, strict=False)
        ]
        reports = map_round(lambda job: job[0].learn(job[1]), jobs, threads)
        learnt, *counts = zip(*reports, strict=True)
        games, turns, squared_errors, seconds = map(sum, counts)
        # Saturated units stay finite, but then each move overturns a certain prediction.
        is_saturated = turns > 200 and squared_errors > 0.4 * turns
        if is_saturated or any(map(has_diverged, learnt)):
            return None
        self._merge(learnt, threads, first_game)
        return Report(games, turns, seconds)

    def _merge(self, learnt: Sequence[Floats], threads: int, games: int) -> None:
        """Average the copies, with Nesterov momentum 1 − 1/n (Chen and Huo 2016).

        Their sum would overshoot, and their mean would learn n times more slowly. Momentum
        restores the full speed in the directions that last from round to round. It is brought in
        slowly, because the first changes are large, and to overshoot then silences units for good.
        """
        weights = self.network.weights
        if threads == 1:
            weights[:] = learnt[0]
            return
        change = sum(learnt) / len(learnt) - weights
        momentum = 1 - 1 / min(len(learnt), 1 + games / 1000)
        self._momentum[:] = momentum * self._momentum + change
        weights += change + momentum * self._momentum

    def arrays(self, threads: int) -> dict[str, Array]:
        momentum = self.network.arrays(self._momentum, "momentum.") if threads > 1 else {}
        return self.network.arrays() | momentum

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_workers": []}


class _Worker:
    """One thread's copy of the network, and its buffers."""

    def __init__(self, game: Game, shared: Network, update: str) -> None:
        self.game, self.shared, self.update = game, shared, update
        self.scorer = new_scorer(game, shared.copy())
        self.episode = updates.new_episode(game, shared)
        self.traces = [new_traces(shared)] if update == "move" else []
        self.learn(updates.Settings(0, 0, np.empty(0), 0, 0.0, 0.0))  # compile it now

    def __reduce__(self) -> tuple[Any, ...]:
        return _Worker, (self.game, self.shared, self.update)  # a cluster is sent no buffers

    def learn(self, settings: updates.Settings) -> tuple[Any, ...]:
        """The weights that it reaches from the shared ones, the rule's report, and the time."""
        rule: Any = updates.learn_after_each_move if self.traces else updates.learn_after_each_game
        weights = self.scorer.network.weights
        weights[:] = self.shared.weights
        start = time.thread_time()
        report = rule(self.game, self.scorer, settings, self.episode, *self.traces)
        return weights, *report, time.thread_time() - start
