"""States whose probabilities the game knows, such as bear-offs, which need not be played out."""

import numpy as np

from tdagents.games.search.evaluator import FusedNetwork
from tdenvs.arrays import Array, Bools, Floats
from tdenvs.compiled import kernel
from tdenvs.games.game import Game


def known_endings(network: FusedNetwork, states: Array) -> tuple[Bools, Floats]:
    """Which states are known, and their probabilities. None is, unless the network plays by them.

    The rules may only bound an output, so they are asked to mend a guess of 0 and a guess of 1.
    """
    guesses = np.zeros((len(states), 2, network.network.sizes[-1]), np.float32)
    guesses[:, 1] = 1
    if network.scorer.is_informed:
        _mend(network.game, network.scorer.table, states, guesses)
    is_known = (guesses[:, 0] == guesses[:, 1]).all(axis=1)
    return is_known, guesses[is_known, 0]


@kernel
def _mend(game: Game, table: Floats, states: Array, guesses: Floats) -> None:
    for i in range(len(states)):
        for guess in range(2):
            game.known_chances(states[i], table, guesses[i, guess])
