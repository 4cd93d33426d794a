"""Random walks, two of Sutton and Barto's examples, and a world made of a user's arrays."""

from statistics import NormalDist
from typing import Any

import numpy as np

from tdenvs.errors import flag, real_number, whole_number
from tdenvs.tabular.env import TableEnv
from tdenvs.tabular.maze import MAX_OUTCOMES, MOVES
from tdenvs.tabular.picture import OPEN, START, in_rows
from tdenvs.tabular.table import TransitionTable

_WIND = np.array([0, 0, 0, 1, 1, 1, 2, 2, 1, 0])
_DIAGONALS = np.array([(-1, 1), (1, 1), (1, -1), (-1, -1)])
_QUANTILES = 100


class RandomWalk(TableEnv):
    """Sutton's (1988) bounded walk over states 1 to `n_states`, with an exit at each end.

    A step goes to any of the `max_jump` states on either side. One that passes an exit enters it.
    """

    def __init__(
        self,
        n_states: int = 5,
        left_reward: float = 0.0,
        right_reward: float = 1.0,
        render_mode: str | None = None,
        max_jump: int = 1,
    ) -> None:
        reach = whole_number("max_jump", max_jump, 1, MAX_OUTCOMES // 6)
        states = np.arange(whole_number("n_states", n_states, 1, MAX_OUTCOMES // (2 * reach)) + 2)
        jumps = np.r_[-reach:0, 1 : reach + 1]
        rewards = np.zeros(len(states))
        rewards[0] = real_number("left_reward", left_reward)
        rewards[-1] = real_number("right_reward", right_reward)
        table = TransitionTable.from_state_rewards(
            successors=(states[:, None, None] + jumps).clip(0, states[-1]),
            probabilities=np.full(len(jumps), 1 / len(jumps)),
            rewards=rewards,
            exits=(states == 0) | (states == states[-1]),
            start=states[-1] // 2,
        )
        super().__init__(table, in_rows(table, len(states)), render_mode)


class WindyGridworld(TableEnv):
    """Sutton and Barto's example 6.5: the wind of the column that a move leaves lifts it.

    `king_moves` adds four diagonal actions. With `stochastic_wind`, a wind is as likely to be one
    cell stronger, or one weaker, as to be what it usually is.
    """

    def __init__(
        self,
        king_moves: bool = False,
        stochastic_wind: bool = False,
        render_mode: str | None = None,
    ) -> None:
        symbols = np.full((7, len(_WIND)), OPEN)
        symbols[3, 0], symbols[3, 7] = START, "G"
        self.moves = moves = np.r_[MOVES, _DIAGONALS] if flag("king_moves", king_moves) else MOVES
        gusts = np.array([-1, 0, 1] if flag("stochastic_wind", stochastic_wind) else [0])
        rows, columns = np.indices(symbols.shape).reshape(2, -1, 1, 1)
        lift = _WIND[columns] + gusts * (_WIND[columns] > 0)
        cells = rows + moves[:, :1] - lift, columns + moves[:, 1:]
        is_goal = symbols.ravel() == "G"
        table = TransitionTable.from_state_rewards(
            successors=np.ravel_multi_index(cells, symbols.shape, mode="clip"),
            probabilities=np.full(len(gusts), 1 / len(gusts)),
            rewards=np.where(is_goal, 0.0, -1.0),
            exits=is_goal,
            start=np.argmax(symbols == START),
        )
        super().__init__(table, symbols, render_mode)


class MaximisationBias(TableEnv):
    """Sutton and Barto's example 6.7, of maximisation bias.

    The states are an exit, B, A and an exit.

    From A, action 0 goes left to B and action 1 goes right, for nothing. Its other actions are
    masked, and go right. In B each action ends the episode, with a reward of variance 1: one of
    100 evenly spaced quantiles of a normal distribution, since a table's outcomes are finite.
    """

    def __init__(
        self, n_actions: int = 10, mean_reward: float = -0.1, render_mode: str | None = None
    ) -> None:
        n_actions = whole_number("n_actions", n_actions, 2, MAX_OUTCOMES // (4 * _QUANTILES))
        left_exit, B, A, right_exit = range(4)
        noise = np.array([NormalDist().inv_cdf((k + 0.5) / _QUANTILES) for k in range(_QUANTILES)])
        counts = np.ones((4, n_actions), np.int64)
        counts[B] = _QUANTILES
        successors = np.full(counts.shape, right_exit)
        successors[[left_exit, B]], successors[A, 0] = left_exit, B
        successor, outcomes = (np.repeat(each, counts.ravel()) for each in (successors, counts))
        reward = np.zeros(len(successor))
        draws = real_number("mean_reward", mean_reward) + noise / noise.std()
        reward[outcomes == _QUANTILES] = np.tile(draws, n_actions)
        table = TransitionTable.from_outcomes(
            counts, 1 / outcomes, successor, reward, successor != B, A
        )
        super().__init__(table, np.array([["*", "B", "A", "*"]]), render_mode)
        self.masks = np.ones(counts.shape, bool)
        self.masks[A, 2:] = False


class ArrayEnv(TableEnv):
    """`TDTable-v0`: the world of `M[a][i, j]` and `R`.

    By default it starts in any state that is not terminal.
    """

    def __init__(
        self, M: Any, R: Any, terminals: Any = (), start: Any = None, render_mode: str | None = None
    ) -> None:
        from tdenvs.tabular.matrices import table_from_arrays  # SciPy is slow to import

        super().__init__(table_from_arrays(M, R, terminals, start), None, render_mode)
