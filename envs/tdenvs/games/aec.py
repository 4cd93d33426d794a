"""Any game as a PettingZoo environment, in which the caller plays both sides."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.utils import seeding
from pettingzoo import AECEnv

from tdenvs.arrays import Array
from tdenvs.errors import InputError, one_of, whole_number
from tdenvs.games.boards import CUT_OFF, FORFEITED
from tdenvs.games.game import Game
from tdenvs.games.referee import METADATA, EnvReferee, OneGame, Referee

AGENTS = "player_0", "player_1"


def turns_in(max_cycles: int | None) -> int | None:
    """A cycle is one whole turn of each side."""
    return None if max_cycles is None else 2 * whole_number("max_cycles", max_cycles, 1)


class GameAECEnv(OneGame, AECEnv):  # type: ignore[misc]
    """Both seats at a board game, for PettingZoo.

    `player_0` starts. An agent stays selected until it has played its whole turn.
    """

    def __init__(
        self,
        game: Game | str,
        *,
        wins_only: bool = False,
        on_illegal: str = "forfeit",
        max_cycles: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        referee = Referee(
            game,
            wins_only=wins_only,
            on_illegal=on_illegal,
            max_turns=turns_in(max_cycles),
            render_mode=render_mode,
        )
        self._use(referee)

    def _use(self, referee: EnvReferee) -> None:
        self._referee, self.game, self.wins_only = referee, referee.game, referee.wins_only
        self.render_mode = referee.render_mode
        self.metadata = METADATA | {"name": f"{referee.name}_v0", "is_parallelizable": False}
        self.possible_agents = list(AGENTS)
        self.agents: list[str] = []
        self.action_spaces = {agent: spaces.Discrete(referee.n_actions) for agent in AGENTS}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=referee.observation_space(),
                action_mask=spaces.Box(0, 1, (referee.n_actions,), np.int8),
            )
            for agent in AGENTS
        }
        self.np_random, _ = seeding.np_random()
        self._mover: int | None = None
        self._is_playing = False

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """The options are "position" and "dice"."""
        if seed is not None:
            self.np_random, _ = seeding.np_random(whole_number("seed", seed))
        self._referee.reset(self.np_random.bit_generator.random_raw(), options)
        self.agents, self._is_playing = list(AGENTS), True
        self.rewards, self._cumulative_rewards = (dict.fromkeys(AGENTS, 0.0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys(AGENTS, False) for _ in range(2))
        self._skip_agent_selection = None
        self._select_mover()

    def step(self, action: Any) -> None:
        if self._is_playing:
            has_ended = self._referee.step_one(action)
            self._select_mover()
            if has_ended:
                self._end(action)
        elif self._mover is None:
            raise ResetNeeded("call reset() before step()")
        elif action is not None:
            raise InputError("the game is over: step(None) for each agent, or call reset()")
        elif self.agents:
            self._was_dead_step(None)

    def observe(self, agent: str) -> dict[str, Array]:
        """An agent that must wait has no dice, and a mask of zeros."""
        if self._mover is None:
            raise ResetNeeded("call reset() before observe()")
        side = AGENTS.index(agent if agent in AGENTS else one_of("agent", agent, AGENTS))
        mask = self._referee.mask
        return {
            "observation": self._referee.observation(side),
            "action_mask": mask.copy() if side == self._mover else np.zeros_like(mask),
        }

    def state(self) -> Array:
        """Nothing is hidden, so this is what the side to move observes."""
        return self.observe(AGENTS[self._mover or 0])["observation"]

    def _select_mover(self) -> None:
        self._mover = mover = self._referee.mover
        self.agent_selection = AGENTS[mover]
        self.infos: dict[str, dict[str, Any]] = {"player_0": {}, "player_1": {}}
        if self.render_mode == "human":
            self.render()

    def _end(self, action: Any) -> None:
        referee, mover = self._referee, self.agent_selection
        status = referee.status
        self._is_playing = False
        self.rewards = {agent: referee.reward(side) for side, agent in enumerate(AGENTS)}
        if status == FORFEITED:  # as in PettingZoo's classic games, it earns the other side nothing
            self.rewards = dict.fromkeys(AGENTS, 0.0) | {mover: self.rewards[mover]}
            self.infos[mover]["illegal_action"] = referee.why_illegal(0, action)
        self._accumulate_rewards()
        self.terminations = dict.fromkeys(AGENTS, status != CUT_OFF)
        self.truncations = dict.fromkeys(AGENTS, status == CUT_OFF)
