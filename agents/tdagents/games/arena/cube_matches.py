"""Backgammon matches under the referee: with the cube, to a score, less their luck, or saved."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tdagents.games.arena.tally import MatchResult, Tally
from tdagents.games.backgammon.cubeful_search import EQUITY, CubefulSearch
from tdagents.games.backgammon.refereed_games import play_games
from tdagents.games.search.playout import draw_rolls, in_blocks
from tdenvs.arrays import Floats, Ints
from tdenvs.backgammon.dice import DICE
from tdenvs.backgammon.formats.mat_writer import write_match
from tdenvs.backgammon.game import BACKGAMMON
from tdenvs.backgammon.match_players import MatchPlayer
from tdenvs.backgammon.match_state import MatchState
from tdenvs.backgammon.records import Match
from tdenvs.backgammon.referee import MatchReferee

MOST_SAVED = 10_000  # games, which make as large a file as can be read


@dataclass(frozen=True)
class CubeMatchResult(MatchResult):
    """With a length, each whole match counts as one of the `games`, and is worth ±1."""

    length: int
    games_played: int
    """The gammon rates are shares of these."""
    luck_adjusted: float | None
    """`points_per_game`, less the first player's luck and plus the other's."""
    luck_adjusted_error: float | None


class _Block(NamedTuple):
    """Each array is [run, the first player's seat]."""

    points: Floats
    luck: Floats
    kinds: list[int]
    """Of each game's result, for the first player: 1 to 3, or negative."""
    records: list[Match]


class RefereedTable(NamedTuple):
    rules: MatchState
    players: tuple[MatchPlayer, MatchPlayer]
    key: int
    judge: CubefulSearch | None
    """It measures the luck."""
    names: tuple[str, str] | None
    """For the records, if any are wanted."""

    def both_seats(self, runs: Ints) -> _Block:
        """The second of each pair has the dice of the first, with the players' places changed."""
        referees = [MatchReferee(self.rules) for _ in range(2 * len(runs))]
        luck, going, kinds, game = np.zeros(len(referees)), np.arange(len(referees)), [], 0
        while len(going):
            playing = [referees[n] for n in going]
            luck[going] += self._play_a_game(playing, runs[going // 2], going % 2, game)
            kinds += [r.result.kind * (1 - 2 * r.result.winner) if r.result else 0 for r in playing]
            going = going[[self.rules.length > 0 and r.phase == "game over" for r in playing]]
            game += 1
        points = np.array([referee.score for referee in referees]) @ (1.0, -1.0)
        if self.rules.length:
            points, luck = np.sign(points), 2 * luck
        records = [referee.record(self.names) for referee in referees] if self.names else []
        return _Block(points.reshape(-1, 2), luck.reshape(-1, 2), kinds, records)

    def _play_a_game(
        self, referees: list[MatchReferee], runs: Ints, seats: Ints, game: int
    ) -> Floats:
        key = (self.key + game) % 2**63

        def throw(games: Ints, turn: int) -> tuple[Ints, Floats]:
            return draw_rolls(BACKGAMMON, key, runs[games], turn)[:2]

        rolls, _, coins = draw_rolls(BACKGAMMON, key, runs, 0)
        starters = seats ^ (coins < 0.5) * (game > 0)
        for referee, side, roll in zip(referees, starters.tolist(), rolls.tolist(), strict=True):
            referee.start_game(side, DICE[roll])
        return play_games(referees, self.players, throw, self.judge, True)[:, EQUITY]


def refereed_match(
    table: RefereedTable,
    runs: int,
    threads: int,
    save: Path | None,
    callback: Callable[[MatchResult], object] | None,
) -> CubeMatchResult:
    plain, adjusted, kinds, records = Tally(), Tally(), np.zeros(7, np.int64), list[Match]()
    with ExitStack() as at_the_end:
        if save:
            at_the_end.callback(_save, records, save)  # however the match ends
        for block in in_blocks(table.both_seats, runs, threads):
            plain.add(block.points)
            adjusted.add(block.points - block.luck)
            kinds += np.bincount(np.add(block.kinds, 3), minlength=7)
            if save and not records:
                _save(block.records, save)  # a file that cannot be written is found at once
            records += block.records
            shares, fair = kinds / kinds.sum(), adjusted.result()
            result = CubeMatchResult(
                **vars(plain.result())
                | {"gammon_rate": shares[5:].sum(), "backgammon_rate": shares[6]}
                | {"gammon_loss_rate": shares[:2].sum(), "backgammon_loss_rate": shares[0]},
                length=table.rules.length,
                games_played=int(kinds.sum()),
                luck_adjusted=fair.points_per_game if table.judge else None,
                luck_adjusted_error=fair.standard_error if table.judge else None,
            )
            if callback:
                callback(result)
    return result


def saved_files(path: Path, matches: int) -> list[Path]:
    """Other programs read one match from a file, so later matches get numbered files."""
    return [path, *(path.with_stem(f"{path.stem}-{n}") for n in range(2, matches + 1))]


def _save(records: list[Match], path: Path) -> None:
    if records and not records[0].length:
        records = [_as_one_session(records)]
    for record, file in zip(records, saved_files(path, len(records)), strict=False):
        write_match(record, file)


def _as_one_session(records: list[Match]) -> Match:
    games, score = [], [0, 0]
    for number, record in enumerate(records, 1):
        (game,) = record.games
        games.append(replace(game, number=number, score=(score[0], score[1])))
        score[game.winner or 0] += game.points
    return replace(records[0], games=games)
