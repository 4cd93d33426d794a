"""Many one-seat games, stepped together in compiled code."""

from typing import Any

import numpy as np
from gymnasium import spaces

from tdenvs.arrays import Array
from tdenvs.errors import InputError
from tdenvs.games.boards import CUT_OFF, FINISHED, FORFEITED, PLAYING
from tdenvs.games.game import Game, find_game
from tdenvs.games.observations import observation_space
from tdenvs.games.referee import METADATA, Referee, count_actions
from tdenvs.vector import BatchedEnv, checked_actions, vector_metadata

MAX_ENVS = 1_000_000


class GameVectorEnv(BatchedEnv):
    """One seat at many board games at once, for `gym.make_vec`.

    The step that resets a game ignores its action, so its mask allows every action.
    """

    metadata = vector_metadata(METADATA)

    def __init__(
        self,
        game: Game | str,
        num_envs: int = 1,
        *,
        opponent: Any = "benchmark",
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        """The settings are those of `GameEnv`."""
        self.game = game = find_game(game)
        actions: spaces.Space[Any] = spaces.Discrete(count_actions(game))
        super().__init__(observation_space(game), actions, num_envs, render_mode, MAX_ENVS)
        self._referee = Referee(
            game,
            self.num_envs,
            opponent="benchmark" if opponent is None else opponent,
            max_steps=None if max_episode_steps == -1 else max_episode_steps,
            render_mode=render_mode,
            **settings,
        )
        self.wins_only = self._referee.wins_only

    def action_masks(self) -> Array:
        masks: Array = self._referee.boards["mask"].copy()
        masks[self._referee.boards["status"] > PLAYING] = 1
        return masks

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """The options are those of `GameEnv`, and "reset_mask" to reset only some games."""
        chosen = self._chosen_for_reset(options)
        if not chosen.all():
            self._referee.check_started("resetting only some games")
        seeded, seeds = self._seed(seed, chosen)
        keys = np.zeros(self.num_envs, np.uint64)
        keys[chosen] = self._streams.bits(chosen)
        keys[seeded] = [np.random.PCG64(one).random_raw() for one in seeds.tolist()]  # as if alone
        self._referee.reset(keys[chosen], options, chosen)
        return self._referee.observe(), self._info()

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        referee, status = self._referee, self._referee.boards["status"]
        referee.check_started("step()")
        actions = checked_actions(actions, self.num_envs, self.game.n_actions)
        if not referee.forfeits:
            is_legal = self.action_masks()[np.arange(self.num_envs), actions]
            if not is_legal[i := int(is_legal.argmin())]:
                raise InputError(f"in environment {i}, {referee.why_illegal(i, actions[i])}")
        referee.step(actions)
        info, forfeited = self._info(), status == FORFEITED
        if forfeited.any():
            reasons = np.full(self.num_envs, None)
            for i in np.flatnonzero(forfeited).tolist():
                reasons[i] = referee.why_illegal(i, actions[i])
            info |= {"illegal_action": reasons, "_illegal_action": forfeited}
        rewards, terminated = referee.rewards(referee.boards["seat"]), status == FINISHED
        return referee.observe(), rewards, terminated | forfeited, status == CUT_OFF, info

    def render(self) -> Any:
        return self.render_mode and tuple(map(self._referee.render, range(self.num_envs)))

    def _info(self) -> dict[str, Any]:
        return {"action_mask": self.action_masks(), "_action_mask": np.ones(self.num_envs, bool)}
