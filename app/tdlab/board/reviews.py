"""The latest reviews: of the match in hand, and of files that were dropped on the page."""

import hashlib
import math
import threading
from typing import NamedTuple

from tdagents.games.backgammon.cubeful_search import Cancelled
from tdagents.games.backgammon.ratings import ERROR
from tdagents.games.player import NetworkPlayer
from tdagents.games.review import PlayerReview, Review
from tdenvs.backgammon.formats.reading import parse_match
from tdenvs.errors import InputError, whole_number
from tdlab.board.coach import COACH_PLY
from tdlab.board.live_match import Json
from tdlab.board.quiz import Question, Quiz
from tdlab.board.wording import in_words
from tdlab.reports.summary import Summary

_KEPT, _QUESTIONS, _MOST_LISTED = 3, 10, 20


class ReviewedFile(NamedTuple):
    key: str
    name: str
    report: Summary

    def quiz(self, player: object) -> Quiz:
        """For the player at this place in the view."""
        players = self.report.players
        chosen = players[whole_number("player", player, 0, len(players) - 1)]
        if not (questions := _questions(chosen)):
            raise InputError(f"{chosen.name} made no errors, so there is nothing to ask")
        return Quiz(chosen.name, questions)

    def view(self) -> Json:
        faults = self.report.all_faults
        more = len(faults) - _MOST_LISTED
        return {
            "key": self.key,
            "name": self.name,
            "notes": faults[:_MOST_LISTED] + [f"And {more:,} more."] * (more > 0),
            "players": [
                {
                    "name": player.name,
                    "pr": None if math.isnan(player.pr) else player.pr,
                    "questions": len(_questions(player)),
                }
                for player in self.report.players[:_MOST_LISTED]
            ],
        }


class Reviews:
    """They are held in memory, and one is made at a time."""

    def __init__(self, judge: NetworkPlayer) -> None:
        self.judge = judge
        self.progress = 0.0
        """The share of the review in hand that is done."""
        self._kept: dict[str, ReviewedFile] = {}

    def add(self, content: bytes, name: str, cancel: threading.Event) -> ReviewedFile:
        """The name is only shown."""
        key, self.progress = hashlib.sha256(f"{name}\0".encode() + content).hexdigest(), 0.0
        if key not in self._kept:
            match = parse_match(content, name)
            review = Review(self.judge, COACH_PLY, _QUESTIONS, threads=None, cancel=cancel)
            try:
                review.add(match, name, self._note_progress)
            except Cancelled:
                raise InputError("the review was cancelled") from None
            report = Summary(review, faults=match.faults)
            if not report.players:
                raise InputError([*report.all_faults, f"{name} has nothing to judge"][0])
            reviewed = ReviewedFile(key, name, report)
            self._kept = dict([*self._kept.items(), (key, reviewed)][-_KEPT:])
        return self._kept[key]

    def find(self, key: object) -> ReviewedFile:
        if not isinstance(key, str) or (reviewed := self._kept.get(key)) is None:
            raise InputError("that review is no longer held: open its file again")
        return reviewed

    def _note_progress(self, share: float) -> None:
        self.progress = share


def _questions(player: PlayerReview) -> list[Question]:
    return [
        Question(mistake.xgid, mistake.game, in_words(mistake.played, mistake.state))
        for mistake in player.worst_decisions[:_QUESTIONS]
        if mistake.loss >= ERROR
    ]
