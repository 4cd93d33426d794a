"""The online network of `ReplayTD`, and Polyak averaging of its weights."""

import numpy as np

from tdagents.games.replay_td.targets import Examples, add_loss_gradient
from tdagents.games.search.evaluator import FusedNetwork
from tdagents.networks.network import Network, has_diverged
from tdagents.networks.soap import Soap
from tdenvs.arrays import Array, Ints
from tdenvs.games.game import Game


class OnlineNetwork:
    """The copy that learns. Its large steps are fast but noisy, and the noise would spoil targets.

    So games are played by a running mean of its weights (Polyak and Juditsky 1992).
    """

    def __init__(self, game: Game, averaged: Network) -> None:
        self._averaged, self._online = averaged, FusedNetwork(game, averaged.copy())
        self.start_again()

    def start_again(self) -> None:
        """From the averaged weights, with no memory of earlier steps."""
        self._online.network.weights[:] = self._averaged.weights
        self._optimizers = [Soap(matrix.shape) for matrix in self._averaged.matrices()]

    @property
    def has_diverged(self) -> bool:
        return has_diverged(self._online.network.weights)

    def learn(
        self, turns: Examples, chosen: Ints, batch_size: int, contrast: float, step_size: float
    ) -> None:
        game, network = self._online.game, self._online.network
        gradient = network.copy().weights
        layers = list(
            zip(self._optimizers, network.matrices(), network.matrices(gradient), strict=True)
        )
        for batch in np.array_split(chosen, -(-len(chosen) // batch_size)) if len(chosen) else []:
            if self.has_diverged:
                break
            gradient[:] = 0
            add_loss_gradient(game, self._online.scorer, turns, batch, contrast, gradient)
            for optimizer, weights, slopes in layers:
                optimizer.descend(weights, slopes, step_size)

    def update_average(self, rate: float) -> None:
        """Polyak averaging: w̄ ← w̄ + rate·(w − w̄)"""
        mean = self._averaged.weights
        mean += rate * (self._online.network.weights - mean)

    def arrays(self, prefix: str) -> dict[str, Array]:
        arrays = self._online.network.arrays(prefix=prefix)
        for number, optimizer in enumerate(self._optimizers):
            arrays |= optimizer.arrays(f"{prefix}soap{number}.")
        return arrays
