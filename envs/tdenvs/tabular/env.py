"""The one environment class that steps any transition table."""

from bisect import bisect_right
from math import isqrt
from operator import index
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded

from tdenvs.arrays import Array, Bools, Ints
from tdenvs.errors import one_of, unknown_action, whole_number
from tdenvs.tabular.picture import Grid, in_rows
from tdenvs.tabular.table import ToyTextView, TransitionTable
from tdenvs.window import Window


class TableEnv(gym.Env[Any, Any]):
    """Observations are state numbers. `reset(options={"state": i})` starts in state i."""

    metadata = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 4}  # noqa: RUF012
    masks: Bools | None = None
    """The legal actions of each state, where not all are. They become `info["action_mask"]`."""
    moves: Ints | None = None
    """The change of row and column that each action aims for, in a world that is a grid."""

    def __init__(
        self, table: TransitionTable, symbols: Array | None = None, render_mode: str | None = None
    ) -> None:
        if render_mode is not None:
            one_of("render_mode", render_mode, self.metadata["render_modes"])
        if symbols is None:
            symbols = in_rows(table, min(table.n_states, max(isqrt(table.n_states), 16)))
        self.table = table
        self.grid = Grid(symbols, table)
        self.render_mode = render_mode
        self.observation_space = gym.spaces.Discrete(table.n_states)
        self.action_space = gym.spaces.Discrete(table.n_actions)
        self.state: int | None = None
        self._window = Window(type(self).__name__, self.metadata["render_fps"])

    @property
    def P(self) -> ToyTextView:
        """`P[state][action]` lists (probability, next state, reward, terminated)."""
        return ToyTextView(self.table)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        if options and "state" in options:
            state = whole_number("the state", options["state"], 0, self.table.n_states - 1)
        else:
            states, cumulative = self.table.starts
            state = states.item(bisect_right(cumulative.data, self.np_random.random()))
        self.state = state
        if self.render_mode == "human":
            self.render()
        return state, {} if self.masks is None else mask_info(self.masks[state])

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict[str, Any]]:
        table = self.table
        try:
            a = index(action)
        except TypeError:
            a = -1
        if not 0 <= a < table.n_actions:
            raise unknown_action(action, table.n_actions)
        if self.state is None:
            raise ResetNeeded("call reset() before step()")
        k = table.offsets.item(self.state * table.n_actions + a)
        end = table.offsets.item(self.state * table.n_actions + a + 1)
        k = bisect_right(table.cumulative.data, self.np_random.random(), k, end - 1)
        self.state = state = table.successor.item(k)
        if self.render_mode == "human":
            self.render()
        info = {} if self.masks is None else mask_info(self.masks[state])
        return state, table.reward.item(k), table.terminated.item(k), False, info

    def render(self) -> Any:
        if self.state is None:
            raise ResetNeeded("call reset() before render()")
        if self.render_mode == "human":
            return self._window.show(self.grid.pixels(self.state))
        return self.grid.draw(self.state, self.render_mode) if self.render_mode else None

    def close(self) -> None:
        self._window.close()


def mask_info(masks: Bools) -> dict[str, Any]:
    return {"action_mask": masks.astype(np.int8)}
