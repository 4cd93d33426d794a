"""Judging the checker play in recorded backgammon matches."""

import heapq
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tdagents.games.player import NetworkPlayer
from tdagents.games.plays import BEST_ONLY, DEFAULT_FILTER
from tdagents.games.probabilities import equity
from tdagents.games.search.expectimax import Search, check_ply
from tdagents.runtime.parallel import check_threads, jobs_at_once, map_round, parallel_map
from tdenvs.arrays import Array, Bools, Floats, Ints
from tdenvs.backgammon.position import Play
from tdenvs.backgammon.records import Match, RecordedGame, Turns
from tdenvs.errors import InputError, whole_number
from tdenvs.games.checks import checked_turns, count_plays
from tdenvs.games.game import MAX_CELL, whole_numbers

ERROR, BLUNDER = 0.02, 0.08
"""The losses of equity from which a play gets these names."""
_HOPELESS = 0.04  # a play that trails the one made by so much seldom passes it one ply deeper
_TURNS_AT_ONCE = {1: 8192, 2: 512, 3: 8, 4: 1}  # a fraction of a second's work, so Ctrl-C is prompt


class Verdicts(NamedTuple):
    """One row for each turn."""

    has_choice: Bools
    best: Array
    """The afterstate of the best play."""
    losses: Floats


def judge(searcher: Search, states: Array, rolls: Ints, played: Array, ply: int) -> Verdicts:
    """loss = equity(best play) − equity(play made), with both searched to the same depth."""
    search, game = searcher.unchecked, searcher.game
    states, rolls = checked_turns(game, states, rolls)
    played = whole_numbers("played", played, states.shape, MAX_CELL, np.uint8)
    has_choice = count_plays(game, states, rolls, played) > 1
    (choices,) = np.nonzero(has_choice)
    keep = DEFAULT_FILTER if ply > 1 else BEST_ONLY
    plays = search.shallow(states[choices], rolls[choices], keep)
    if ply > 2:  # the last ply is searched below, where the play made is known
        plays = search.deepen(plays, ply - 1, keep).filtered(keep.narrowed(ply - 2))
    is_played = (plays.results == played[choices[plays.turns]]).all(axis=1)
    to_beat = np.full(len(choices), -np.inf)
    to_beat[plays.turns[is_played]] = plays.equities[is_played]
    rivals = plays.take(~is_played & (plays.equities > to_beat[plays.turns] - _HOPELESS))
    # Only a play that has a rival is worth searching.
    contested = choices[np.unique(rivals.turns)]
    probabilities = search.value(np.concatenate([rivals.results, played[contested]]), ply)
    rivals.probabilities[:], of_played = np.split(probabilities, [len(rivals.turns)])
    strongest = rivals.filtered(BEST_ONLY)
    best, losses = played.copy(), np.zeros(len(states))
    losses[contested] = np.maximum(strongest.equities - equity(of_played.T), 0)
    best[losses > 0] = strongest.results[losses[contested] > 0]
    return Verdicts(has_choice, best, losses)


class Mistake(NamedTuple):
    loss: float
    played: Play
    better: Play
    source: str
    game: int
    line: int | None


@dataclass
class PlayerReview:
    name: str
    games: int = 0
    decisions: int = 0
    """Turns with more than one legal play."""
    equity_lost: float = 0.0
    errors: int = 0
    """Plays that lost from ERROR up to BLUNDER."""
    blunders: int = 0
    worst: list[Mistake] = field(default_factory=list)

    @property
    def error_rate(self) -> float:
        """Thousandths of a point lost for each decision."""
        return 1000 * self.equity_lost / self.decisions if self.decisions else float("nan")


class Review:
    """Totals for each player, by name, over the matches that are added."""

    def __init__(
        self, judge: NetworkPlayer, ply: int = 2, worst: int = 5, threads: int | None = 1
    ) -> None:
        if not isinstance(judge, NetworkPlayer):
            raise InputError(f"the judge is a player, as from tdagents.load, not {judge!r:.60}")
        if judge.game.name != "backgammon":
            raise InputError(f"the judge must play backgammon, not {judge.game.name}")
        self.search, self.ply = judge.search, check_ply(ply)
        self.worst, self.threads = whole_number("worst", worst), check_threads(threads)
        self.matches = self.games = 0
        self._players: dict[str, PlayerReview] = {}

    @property
    def players(self) -> list[PlayerReview]:
        """Those with most decisions come first."""
        return sorted(self._players.values(), key=lambda player: -player.decisions)

    def add(self, match: Match, source: str = "") -> None:
        """`source` names the match in its mistakes."""
        verdicts, first = self._judge(Turns.joined(game.turns for game in match.games)), 0
        for game in match.games:
            rows = slice(first, first := first + len(game.turns))
            of_game = Verdicts._make(column[rows] for column in verdicts)
            for side in 0, 1:
                self._count(game, side, of_game, source)
        self.matches, self.games = self.matches + 1, self.games + len(match.games)

    def _judge(self, turns: Turns) -> Verdicts:
        # At 1-ply, handing a match to other threads costs more than judging it.
        threads = 1 if self.ply == 1 else jobs_at_once(self.threads)
        size = min(len(turns) // threads + 1, _TURNS_AT_ONCE[self.ply])
        columns = turns.states, turns.rolls, turns.results
        jobs = [[c[i : i + size] for c in columns] for i in range(0, len(turns) or 1, size)]
        search, ply = self.search, self.ply  # all that a worker is sent

        def part(job: list[Array]) -> Verdicts:
            states, rolls, played = job
            return judge(search, states, rolls, played, ply)

        run = map_round if ply == 2 else parallel_map  # at 2-ply, a match takes milliseconds
        parts = map(part, jobs) if ply == 1 else run(part, jobs, threads)
        return Verdicts(*map(np.concatenate, zip(*parts, strict=True)))

    def _count(self, game: RecordedGame, side: int, verdicts: Verdicts, source: str) -> None:
        name = game.players[side]
        player = self._players.setdefault(name, PlayerReview(name))
        (decisions,) = np.nonzero(verdicts.has_choice & (game.turns.sides == side))
        losses = verdicts.losses[decisions]
        player.games += 1
        player.decisions += len(decisions)
        player.equity_lost += float(losses.sum())
        player.errors += int(np.count_nonzero((losses >= ERROR) & (losses < BLUNDER)))
        player.blunders += int(np.count_nonzero(losses >= BLUNDER))
        if not self.worst:
            return
        to_beat = player.worst[-1].loss if len(player.worst) == self.worst else 0.0
        for n in decisions[losses > to_beat].tolist():
            played = game.turns[n].play
            better = played.position.play_to(verdicts.best[n], game.turns.rolls[n])
            line = game.turns.lines[n] if game.turns.lines else None
            loss = float(verdicts.losses[n])
            player.worst.append(Mistake(loss, played, better, source, game.number, line))
        player.worst = heapq.nlargest(self.worst, player.worst, key=lambda mistake: mistake.loss)
