"""Baird's (1995) counterexample, as Sutton and Barto (2018) give it."""

import numpy as np

from tdenvs.tabular.env import TableEnv
from tdenvs.tabular.table import TransitionTable


class Baird(TableEnv):
    """`TDBaird-v0`: Baird's counterexample, on which off-policy TD with features diverges.

    Action 0, dashed, leads to any of states 0 to 5, and action 1, solid, to 6. Nothing pays.
    """

    def __init__(self, render_mode: str | None = None) -> None:
        successors = np.tile([list(range(6)), [6] * 6], (7, 1, 1))
        table = TransitionTable.from_state_rewards(
            successors, np.full(6, 1 / 6), np.zeros(7), np.zeros(7, bool), np.full(7, 1 / 7)
        )
        super().__init__(table, None, render_mode)
