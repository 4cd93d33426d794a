"""Reviewing recorded backgammon matches: each player's PR, luck and worst decisions."""

import heapq
import math
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tdagents.games.backgammon.analysis import NOTICEABLE, GameAnalysis, Verdict, analyse
from tdagents.games.backgammon.cubeful_search import CubefulSearch
from tdagents.games.backgammon.cubeless_analysis import Verdicts, judge_turns
from tdagents.games.backgammon.ratings import BLUNDER, ERROR, MATCHES, MONEY, Outcome, Rating, Tally
from tdagents.games.player import NetworkPlayer
from tdagents.games.search.expectimax import check_ply
from tdagents.runtime.parallel import check_threads
from tdenvs.backgammon.match_state import MatchState
from tdenvs.backgammon.position import Play, Position
from tdenvs.backgammon.records import Match, RecordedGame, Turns
from tdenvs.backgammon.referee import CubeChoice
from tdenvs.errors import InputError, whole_number

__all__ = ["BLUNDER", "ERROR", "MatchReview", "Mistake", "PlayerReview", "Review"]

_CUBELESS = MatchState(max_cube=1)


class Mistake(NamedTuple):
    loss: float
    played: Play | CubeChoice
    better: Play | CubeChoice
    source: str
    game: int
    line: int | None
    position: Position
    """Seen from `state.turn`, even when the other side answers a double."""
    state: MatchState
    """With the dice, or the offer that was answered. `state.decider` made the mistake."""
    players: tuple[str, str]
    verdict: Verdict | None = None
    """With the candidates, unless the review is cubeless."""

    @property
    def xgid(self) -> str:
        return self.state.xgid(self.position)


@dataclass
class PlayerReview:
    """The fields up to `worst` are of checker play alone. A cubeless review fills in only those."""

    name: str
    games: int = 0
    decisions: int = 0
    """Turns with more than one legal play."""
    equity_lost: float = 0.0
    errors: int = 0
    """Plays that lost from ERROR up to BLUNDER."""
    blunders: int = 0
    worst: list[Mistake] = field(default_factory=list)
    worst_cube: list[Mistake] = field(default_factory=list)
    rating: Rating = field(default_factory=Rating)
    phases: dict[str, Rating] = field(default_factory=lambda: defaultdict(Rating))
    cube_errors: dict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    """By kind, such as "missed double"."""
    outcomes: dict[str, Outcome] = field(default_factory=lambda: defaultdict(Outcome))
    """By unit, since matches and money games cannot be added."""

    @property
    def error_rate(self) -> float:
        """Thousandths of a point lost for each decision."""
        return 1000 * self.equity_lost / self.decisions if self.decisions else math.nan

    @property
    def pr(self) -> float:
        return self.rating.overall.pr

    @property
    def cube_decisions(self) -> int:
        return self.rating.cube.decisions

    @property
    def unit(self) -> str:
        """That of `outcome`, which leaves out the money games of a player who has matches too."""
        return MATCHES if MATCHES in self.outcomes else MONEY

    @property
    def outcome(self) -> Outcome:
        return self.outcomes.get(self.unit, Outcome())

    @property
    def luck(self) -> float:
        return self.outcome.luck

    @property
    def worst_decisions(self) -> list[Mistake]:
        """Plays and cube decisions together, the worst first."""
        return _largest(len(self.worst) + len(self.worst_cube), self.worst + self.worst_cube)


class MatchReview(NamedTuple):
    source: str
    length: int
    players: list[PlayerReview]
    """The left column first. They list no worst decisions."""
    games: list[GameAnalysis]
    faults: list[str]
    """What the rules kept from being judged. Those of the file are the match's own."""


class Review:
    """Totals for each player, by name, over the matches that are added.

    `ply` is 3 by default, or 2 if `cubeless`, which judges only plays and as in a money game.
    Without `keep_games`, the verdicts that a report replays are dropped to save memory.
    Setting `cancel` makes `add` raise `concurrent.futures.CancelledError`, and change nothing.
    """

    def __init__(
        self,
        judge: NetworkPlayer,
        ply: int | None = None,
        worst: int = 5,
        threads: int | None = 1,
        *,
        cubeless: bool = False,
        keep_games: bool = True,
        cancel: threading.Event | None = None,
    ) -> None:
        if not isinstance(judge, NetworkPlayer):
            raise InputError(f"the judge is a player, as from tdagents.load, not {judge!r:.60}")
        if judge.game.name != "backgammon":
            raise InputError(f"the judge must play backgammon, not {judge.game.name}")
        if not cubeless:
            CubefulSearch(judge.evaluator, cancel=cancel)  # it refuses a judge that cannot do this
        self.judge, self.ply = judge, check_ply((2 if cubeless else 3) if ply is None else ply)
        self.worst, self.threads = whole_number("worst", worst), check_threads(threads)
        self.cubeless, self.keep_games, self.cancel = cubeless, keep_games, cancel
        self.games = 0
        self.by_match: list[MatchReview] = []
        self._players: dict[str, PlayerReview] = {}

    @property
    def matches(self) -> int:
        return len(self.by_match)

    @property
    def players(self) -> list[PlayerReview]:
        """Those with most decisions come first."""
        return sorted(self._players.values(), key=lambda player: -player.decisions)

    def add(
        self, match: Match, source: str = "", progress: Callable[[float], object] | None = None
    ) -> MatchReview:
        """`source` names the match in its mistakes. `progress` is given the share that is done."""
        if not isinstance(match, Match):
            raise InputError(f"expected a match, as from read_match, not {match!r:.60}")
        if self.cubeless:
            self._add_cubeless(match, source)
            reviewed = MatchReview(source, match.length, [], [], [])
        else:
            reviewed = self._add_cubeful(match, source, progress)
        self.by_match.append(reviewed if self.keep_games else reviewed._replace(games=[]))
        return reviewed

    def _add_cubeful(
        self, match: Match, source: str, progress: Callable[[float], object] | None
    ) -> MatchReview:
        evaluator, here = self.judge.evaluator, dict[str, PlayerReview]()
        games, faults = analyse(evaluator, match, self.ply, self.threads, self.cancel, progress)
        for analysis in games:
            for side, name in enumerate(analysis.game.players):
                own = [v for v in analysis.verdicts if v.decision.state.decider == side]
                for players in here, self._players:
                    _count(players.setdefault(name, PlayerReview(name)), analysis, side, own)
                player, wrong = self._players[name], [v for v in own if v.loss >= NOTICEABLE]
                for worst, is_cube in (player.worst, False), (player.worst_cube, True):
                    new = [
                        _mistake(v, analysis.game, source) for v in wrong if bool(v.cube) == is_cube
                    ]
                    worst[:] = _largest(self.worst, worst + new)
        for name, player in here.items():
            for unit, outcome in player.outcomes.items():
                outcome.files = 1
                self._players[name].outcomes[unit].files += 1
        self.games += len(games)
        faults = [f"{source or 'the match'}, {fault}" for fault in faults]
        return MatchReview(source, match.length, list(here.values()), games, faults)

    def _add_cubeless(self, match: Match, source: str) -> None:
        turns, first = Turns.joined(game.turns for game in match.games), 0
        verdicts = judge_turns(self.judge.search, turns, self.ply, self.threads)
        for game in match.games:
            rows = slice(first, first := first + len(game.turns))
            of_game = Verdicts._make(column[rows] for column in verdicts)
            for side in 0, 1:
                self._count_cubeless(game, side, of_game, source)
        self.games += len(match.games)

    def _count_cubeless(
        self, game: RecordedGame, side: int, verdicts: Verdicts, source: str
    ) -> None:
        name = game.players[side]
        player = self._players.get(name) or self._players.setdefault(name, PlayerReview(name))
        (decisions,) = np.nonzero(verdicts.has_choice & (game.turns.sides == side))
        losses = verdicts.losses[decisions]
        _count_plays(player, losses.tolist())
        if not self.worst:
            return
        to_beat = player.worst[-1].loss if len(player.worst) == self.worst else NOTICEABLE
        for n in decisions[losses > to_beat].tolist():
            played = game.turns[n].play
            better = played.position.play_to(verdicts.best[n], game.turns.rolls[n])
            place = source, game.number, game.turns.lines[n] if game.turns.lines else None
            state = _CUBELESS.unchecked(turn=side, dice=played.dice)
            loss = float(verdicts.losses[n])
            player.worst.append(
                Mistake(loss, played, better, *place, played.position, state, game.players)
            )
        player.worst = _largest(self.worst, player.worst)


def _count(player: PlayerReview, analysis: GameAnalysis, side: int, own: list[Verdict]) -> None:
    _count_plays(player, [v.loss for v in own if v.cube is None and len(v.candidates) > 1])
    for verdict in own:
        if verdict.counts:
            player.rating.add(verdict)
            player.phases[verdict.phase].add(verdict)
        if kind := verdict.cube_error:
            player.cube_errors[kind].add(verdict)
    outcome = player.outcomes[MATCHES if analysis.first.length else MONEY]
    outcome.result += (analysis.after - analysis.before) * (1 - 2 * side)
    outcome.luck += analysis.luck(side)
    outcome.opponent_luck += analysis.luck(1 - side)


def _count_plays(player: PlayerReview, losses: list[float]) -> None:
    """Those of one game."""
    player.games += 1
    player.decisions += len(losses)
    player.equity_lost += sum(losses)
    player.errors += sum(ERROR <= loss < BLUNDER for loss in losses)
    player.blunders += sum(loss >= BLUNDER for loss in losses)


def _mistake(verdict: Verdict, game: RecordedGame, source: str) -> Mistake:
    position, state, choice, line = verdict.decision
    place = source, game.number, line
    return Mistake(
        verdict.loss, choice, verdict.better, *place, position, state, game.players, verdict
    )


def _largest(n: int, mistakes: Iterable[Mistake]) -> list[Mistake]:
    return heapq.nlargest(n, mistakes, key=lambda mistake: mistake.loss)
