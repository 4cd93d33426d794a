"""A player's worst decisions, set again as questions."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from tdagents.games.backgammon.ratings import ERROR
from tdlab.board.live_match import Json


class Question(NamedTuple):
    xgid: str
    game: int
    chosen: str
    """What the player did in the match."""


@dataclass
class Quiz:
    player: str
    questions: list[Question]
    number: int = 0
    """Of the question in hand, from 0."""
    answer: tuple[str, float] | None = None
    """The latest answer to it, and what that loses."""
    first_losses: dict[str, float] = field(default_factory=dict)
    """By XGID. A second try does not count."""

    @property
    def question(self) -> Question:
        return self.questions[self.number]

    @property
    def right(self) -> int:
        """How many first answers were not errors."""
        return sum(loss < ERROR for loss in self.first_losses.values())

    def mark(self, answer: str, loss: float) -> None:
        self.answer = answer, loss
        self.first_losses.setdefault(self.question.xgid, loss)

    @classmethod
    def restored(cls, saved: Json) -> Self:
        return replace(cls(**saved), questions=list(map(Question._make, saved["questions"])))
