"""Any player as GNU Backgammon's external player: a board line in, and a decision out."""

import numpy as np

from tdenvs.backgammon.dice import roll_of
from tdenvs.backgammon.formats.fibs import CUBE_REPLIES, play_reply, read_board_line
from tdenvs.backgammon.match_players import MatchPlayer
from tdenvs.backgammon.match_state import DOUBLE, MatchState
from tdenvs.backgammon.position import Position


class ExternalPlayer:
    """One conversation. The rules are settings, because a board line does not hold them."""

    def __init__(
        self,
        player: MatchPlayer,
        *,
        jacoby: bool = True,
        beavers: bool = False,
        cubeless: bool = False,
        seed: int = 0,
    ) -> None:
        self.player, self.jacoby, self.beavers, self.cubeless = player, jacoby, beavers, cubeless
        self._rng, self._has_beavered = np.random.default_rng(seed), False

    def read(self, line: str) -> tuple[Position, MatchState]:
        position, state = read_board_line(
            line, jacoby=self.jacoby, beavers=self.beavers, after_beaver=self._has_beavered
        )
        if self.cubeless and state.cube == 1 and not state.offered:
            state = state.unchecked(max_cube=1, jacoby=False)
        return position, state

    def reply(self, position: Position, state: MatchState) -> str:
        boards, self._has_beavered = position.state[None], False
        if state.dice:
            (result,) = self.player.match_plays(boards, [state], self._rng.random(1))
            return play_reply(position.play_to(result, roll_of(state.dice)))
        if not state.offered and state.why_no_double:
            return CUBE_REPLIES["roll"]
        (choice,) = self.player.cube_choices(boards, [state])
        # gnubg limits how often the cube is turned at once, and does not say to what.
        if choice == "beaver" and state.offered > DOUBLE:
            choice = "take"
        self._has_beavered = choice == "beaver"
        return CUBE_REPLIES[choice]
