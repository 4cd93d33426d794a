"""Any game as a Gymnasium environment, in which the caller has one seat against an opponent."""

from copy import deepcopy
from dataclasses import replace
from typing import Any, Self

import gymnasium as gym
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from tdenvs.arrays import Array
from tdenvs.games.boards import CUT_OFF, FORFEITED, NO_ACTION, PLAYING, RESTART
from tdenvs.games.game import Game
from tdenvs.games.referee import METADATA, EnvReferee, OneGame, Referee


class _Arguments(dict[str, Any]):
    """Those of `gym.make`. Each wrapper copies them deeply, which a live model may not survive."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return type(self)({k: v if k == "opponent" else deepcopy(v, memo) for k, v in self.items()})


class GameEnv(OneGame, gym.Env[Any, Any]):
    """One seat at a board game, for Gymnasium.

    The opponent replies within the step that ends the learner's turn.
    """

    metadata = METADATA
    _spec: EnvSpec | None = None

    def __init__(
        self,
        game: Game | str,
        *,
        opponent: Any = "benchmark",
        seat: int | None = None,
        wins_only: bool = False,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
    ) -> None:
        """Seat 0 starts and seat 1 replies. By default, each game draws the seat afresh."""
        referee = Referee(
            game,
            opponent="benchmark" if opponent is None else opponent,
            seat=seat,
            wins_only=wins_only,
            on_illegal=on_illegal,
            render_mode=render_mode,
        )
        self._use(referee)

    def _use(self, referee: EnvReferee) -> None:
        self._referee, self.game, self.wins_only = referee, referee.game, referee.wins_only
        self.render_mode = referee.render_mode
        self.observation_space = referee.observation_space()
        self.action_space = spaces.Discrete(referee.n_actions)

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._spec = spec and replace(spec, kwargs=_Arguments(spec.kwargs))

    def action_masks(self) -> Array:
        """1 for each legal action, as int8. No action is legal once the game is over."""
        return self._referee.mask.copy()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """The options are "position" and "dice". With either, the learner is to move."""
        super().reset(seed=seed)
        key = self.np_random.bit_generator.random_raw()
        if options:
            self._referee.reset(key, options)
        observation, mask, _, _ = self._referee.step_seat(NO_ACTION if options else RESTART, key)
        if self.render_mode == "human":
            self.render()
        return observation, {"action_mask": mask}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        referee = self._referee
        observation, mask, status, points = referee.step_seat(referee.checked(action))
        if self.render_mode == "human":
            self.render()
        info: dict[str, Any] = {"action_mask": mask}
        if status == PLAYING:
            return observation, 0.0, False, False, info
        if status == FORFEITED:
            info["illegal_action"] = referee.why_illegal(0, action)
        reward = float(max(-1, min(points, 1)) if self.wins_only else points)
        return observation, reward, status != CUT_OFF, status == CUT_OFF, info
