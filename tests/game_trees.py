"""Exhaustive walks that several tests of the board games share."""

import numpy as np

from tdenvs.games.game import UNFINISHED, find_game
from tdenvs.games.states import legal_results, outcomes


def children(game, states):
    return np.concatenate([legal_results(game, state) for state in states])


def tictactoe_losses(player):
    """The final positions in which the player has lost, over every line from both seats."""
    game, losses = find_game("tictactoe"), 0
    for first in 0, 1:
        states, turn = game.start[None], first
        while len(states):
            if turn % 2 == 0:
                states = player.play(states, np.zeros(len(states), int), np.zeros(len(states)))
            else:
                states = np.unique(children(game, states), axis=0)
            points = outcomes(game, states)
            losses += np.sum(points == -1) * (turn % 2)
            states, turn = states[points == UNFINISHED], turn + 1
    return losses
