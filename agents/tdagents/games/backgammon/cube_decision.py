"""Whether to double, and whether to take."""

from typing import NamedTuple

from tdagents.games.probabilities import Probabilities
from tdenvs.backgammon.match_state import MatchState
from tdenvs.backgammon.referee import CubeChoice

_ROUNDING = 1e-6


class CubeDecision(NamedTuple):
    """Normalised equities for the player on roll, at the cube before the double."""

    no_double: float
    double_take: float
    double_pass: float
    probabilities: Probabilities
    """Cubeless."""
    may_beaver: bool = False

    @property
    def doubled(self) -> float:
        """After a double and its best answer."""
        return min(self.double_take * (1 + self.should_beaver), self.double_pass)

    @property
    def equity(self) -> float:
        return max(self.no_double, self.doubled)

    @property
    def should_double(self) -> bool:
        """One that is taken and costs nothing is made now, as after the Crawford game."""
        return self.doubled > self.no_double + (-_ROUNDING if self.should_take else _ROUNDING)

    @property
    def should_take(self) -> bool:
        return self.double_take < self.double_pass

    @property
    def should_beaver(self) -> bool:
        return self.may_beaver and self.double_take < 0

    @property
    def is_too_good(self) -> bool:
        """Playing on for a gammon is worth more than the opponent's pass."""
        return self.no_double > self.double_pass + _ROUNDING

    @property
    def action(self) -> str:
        """As players say it, such as "double, take"."""
        doubler = (
            "double" if self.should_double else "too good" if self.is_too_good else "no double"
        )
        taker = "beaver" if self.should_beaver else "take" if self.should_take else "pass"
        return f"{doubler}, {taker}"

    def equities(self, state: MatchState) -> dict[CubeChoice, float]:
        """Of each choice, for the side that must decide."""
        if not state.offered:
            return {"roll": self.no_double, "double": self.doubled}
        take = self.double_take if state.decider == state.turn else -self.double_take
        answers: dict[CubeChoice, float] = {"take": take, "pass": -self.double_pass}
        return answers | {"beaver": 2 * take} if state.may_beaver else answers

    def choice(self, state: MatchState) -> CubeChoice:
        """For the side that must decide. A beaver or a raccoon raises the stake, and no more."""
        if not state.offered:
            return "double" if self.should_double else "roll"
        against = self.double_take if state.decider != state.turn else -self.double_take
        if against < 0 and state.may_beaver:
            return "beaver"
        return "take" if against < self.double_pass else "pass"
