"""The performance rating (PR) as eXtreme Gammon defines it, and results with the luck taken out."""

import math
from dataclasses import dataclass, field

from tdagents.games.backgammon.analysis import Verdict

ERROR, BLUNDER = 0.02, 0.08
"""The losses of equity from which a decision gets these names."""
MATCHES, MONEY = "match winning chance", "points"
"""The units of luck and of results."""
_ONE_POINT_WEIGHT = 1.5
_BANDS = {
    2.5: "world champion",
    5: "world class",
    7.5: "expert",
    12.5: "advanced",
    17.5: "intermediate",
    22.5: "casual",
    30: "beginner",
    math.inf: "distracted",
}


@dataclass
class Tally:
    decisions: int = 0
    equity_lost: float = 0.0
    errors: int = 0
    blunders: int = 0

    @property
    def pr(self) -> float:
        return 500 * self.equity_lost / self.decisions if self.decisions else math.nan

    def add(self, verdict: Verdict) -> None:
        weight = _ONE_POINT_WEIGHT if verdict.decision.state.length == 1 else 1
        self.decisions += 1
        self.equity_lost += weight * verdict.loss
        self.errors += ERROR <= verdict.loss < BLUNDER
        self.blunders += verdict.loss >= BLUNDER


@dataclass
class Rating:
    """Over the decisions that count."""

    overall: Tally = field(default_factory=Tally)
    checker: Tally = field(default_factory=Tally)
    cube: Tally = field(default_factory=Tally)

    @property
    def band(self) -> str | None:
        return next((name for end, name in _BANDS.items() if self.overall.pr < end), None)

    def add(self, verdict: Verdict) -> None:
        self.overall.add(verdict)
        (self.checker if verdict.cube is None else self.cube).add(verdict)


@dataclass
class Outcome:
    """In points, or in match winning chance, where winning a match from the start is +0.5."""

    result: float = 0.0
    luck: float = 0.0
    opponent_luck: float = 0.0
    files: int = 0
    """How many matches or sessions these are the sums of."""

    @property
    def luck_adjusted_result(self) -> float:
        return self.result - self.luck + self.opponent_luck
