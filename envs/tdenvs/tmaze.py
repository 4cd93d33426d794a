"""The Gymnasium environment `TDTMaze-v0` (Bakker 2002): remember a cue to the end of a corridor."""

from operator import index
from typing import Any

import gymnasium as gym
import numpy as np

from tdenvs.arrays import Array
from tdenvs.errors import one_of, unknown_action, whole_number
from tdenvs.games.drawing import Box, Disc, Picture, Polygon, Shape
from tdenvs.window import Window

NORTH, EAST, SOUTH, WEST = range(4)
GOAL_REWARD, PENALTY = 4.0, -0.1
_CUES = {NORTH: np.array([0, 1, 1], np.float32), SOUTH: np.array([1, 1, 0], np.float32)}
_CORRIDOR, _JUNCTION = np.array([[1, 0, 1], [0, 1, 0]], np.float32)


class TMaze(gym.Env[Array, Any]):
    """`TDTMaze-v0`: Bakker's (2002) test of memory.

    Only the first cell shows which way to turn at the junction, `length` steps to the east.

    The right turn pays 4. The wrong one pays −0.1, and so does walking into a wall.
    """

    metadata = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 8}  # noqa: RUF012

    def __init__(self, length: int = 10, render_mode: str | None = None) -> None:
        if render_mode is not None:
            self.render_mode = one_of("render_mode", render_mode, self.metadata["render_modes"])
        self.length = whole_number("length", length, 1, 1_000)
        self.observation_space = gym.spaces.Box(0, 1, (3,))
        self.action_space = gym.spaces.Discrete(4)
        self._goal: int | None = None
        self._place, self._turn = 0, EAST
        self._window = Window("T-maze", self.metadata["render_fps"])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._goal = NORTH if self.np_random.random() < 0.5 else SOUTH
        self._place, self._turn = 0, EAST
        return self._observe(), {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        try:
            a = index(action)
        except TypeError:
            a = -1
        if not 0 <= a < 4:
            raise unknown_action(action, 4)
        if self._goal is None or self._turn != EAST:
            raise gym.error.ResetNeeded("no episode is in progress: call reset()")
        if self._place == self.length and a in (NORTH, SOUTH):
            self._turn, is_right = a, a == self._goal
            reward = GOAL_REWARD if is_right else PENALTY
            return self._observe(), reward, True, False, {"is_success": is_right}
        place = self._place + (a == EAST) - (a == WEST)
        moves = place != self._place and 0 <= place <= self.length
        self._place = place if moves else self._place
        return self._observe(), 0.0 if moves else PENALTY, False, False, {}

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        if self._goal is None:
            raise gym.error.ResetNeeded("call reset() before render()")
        # Rows run from north to south, so a turn's row is its number.
        if self.render_mode == "ansi":
            rows = [
                [" "] * self.length + ["."],
                ["."] * (self.length + 1),
                [" "] * self.length + ["."],
            ]
            rows[self._goal][-1], rows[1][0] = "+", "^" if self._goal == NORTH else "v"
            rows[self._turn][self._place] = "@"
            return "".join(f"{''.join(row)}\n" for row in rows)
        frame = self._picture(self._goal).pixels()
        return frame if self.render_mode == "rgb_array" else self._window.show(frame)

    def close(self) -> None:
        self._window.close()

    def _observe(self) -> Array:
        if self.render_mode == "human":
            self.render()
        if self._place == 0:
            return _CUES[self._goal or NORTH].copy()
        return np.array(_JUNCTION if self._place == self.length else _CORRIDOR)

    def _picture(self, goal: int) -> Picture:
        side, end = 2 * min(max(400 // (self.length + 1), 2), 24), self.length

        def cell(row: int, column: int, fill: str) -> Shape:
            return Box(column * side + 0.5, row * side + 0.5, side - 1, side - 1, fill)

        floor = [(NORTH, end), (SOUTH, end), *((1, column) for column in range(end + 1))]
        width, height = (end + 1) * side, 3 * side
        board = Box(0, 0, width, height, "#464a52"), *(cell(*place, "#f4f4f4") for place in floor)
        tip = (1 + (goal - 1) * 1.3 + 0.5) * side
        base = (1 + (goal - 1) * 0.7 + 0.5) * side
        sign = (0.15 * side, base), (0.85 * side, base), (side / 2, tip)
        pieces = [
            cell(goal, end, "#7fc97f"),
            Polygon(sign, "#7fc97f"),
            Disc((self._place + 0.5) * side, (self._turn + 0.5) * side, side / 3, "#2166ac"),
        ]
        return Picture(width, height, board, pieces)
