"""A match while it is read: its games, its header, and the faults that were found."""

import unicodedata
from dataclasses import replace

from tdenvs.backgammon.formats.score_sheet import Remark, Sheet
from tdenvs.backgammon.records import Match, RecordedGame, first_states
from tdenvs.errors import InputError

_MOST_GAMES, _MOST_FAULTS = 100_000, 100
_ORDINARY = "", "backgammon", "standard"


class RefusedError(InputError):
    """A fault of the whole file."""


class Transcript:
    def __init__(self, source: str, unit: str) -> None:
        """`unit` is what the places of faults count: lines, or moves."""
        self.source, self.unit = source, unit
        self.games: list[RecordedGame] = []
        self.tags: dict[str, str] = {}
        self.length = 0
        self.sheet: Sheet | None = None
        self._headers: list[tuple[int, dict[str, str]]] = []
        self._first_cubes: dict[int, tuple[int, int | None]] = {}
        self._faults: list[str] = []
        self._losses: list[str] = []

    def add_tag(self, name: str, value: str) -> None:
        if name.lower() in ("variation", "variant") and value.strip().lower() not in _ORDINARY:
            raise RefusedError(f"this is {value[:40]!r}, and tdlab plays only standard backgammon")
        if self._headers and self._headers[-1][1] is self.tags:
            self.tags = dict(self.tags)  # the games so far keep the header that they had
        self.tags[name] = value

    def start_game(self, number: int, names: tuple[str, str], score: tuple[int, int]) -> Sheet:
        self.end_game()
        if len(self.games) == _MOST_GAMES:
            raise RefusedError(f"the file has more than {_MOST_GAMES:,} games: split it")
        players = self._name(names[0], "Player 1"), self._name(names[1], "Player 2")
        # Who won by resignation shows only in an indent, which tabs can lose, and the points may
        # be a placeholder. The score is surer.
        if self.games and (last := self.games[-1]).players == players and last.number < number:
            gainers = [side for side in (0, 1) if score[side] != last.score[side]]
            if len(gainers) == 1 and (gain := sum(score) - sum(last.score)) > 0:
                points = gain if last.number + 1 == number else last.points or gain
                if (last.winner, last.points) != (gainers[0], points):
                    self.games[-1] = replace(last, winner=gainers[0], points=points)
        self._headers.append((self.length, self.tags))
        self.sheet = Sheet(number, players, score)
        return self.sheet

    def end_game(self) -> None:
        if not (sheet := self.sheet):
            return
        game, length = sheet.finish(), self._headers[-1][0]
        if game.winner is not None and not _is_possible(game.points, sheet.cube, length):
            needed = length - game.score[game.winner]
            game = replace(game, points=needed if 0 < needed <= 3 * sheet.cube else sheet.cube)
        if sheet.first_cube != (1, None):
            self._first_cubes[len(self.games)] = sheet.first_cube
        self.games.append(game)
        for remark in sorted(sheet.remarks):
            rest = "; the game is read only up to there" * remark.is_loss
            self.note(sheet.number, remark._replace(text=remark.text + rest))
        self.sheet = None

    def note(self, game: int | None, remark: Remark) -> None:
        fault = f"{self.place(game, remark.line)}: {remark.text}"
        self._faults.append(fault)
        if remark.is_loss:
            self._losses.append(fault)

    def place(self, game: int | None, line: int) -> str:
        return (
            self.source
            + f", game {game}" * (game is not None)
            + f", {self.unit} {line}" * bool(line)
        )

    def finish(self) -> Match:
        """Raises the first fault, if nothing could be read."""
        self.end_game()
        if self._losses and not any(game.turns for game in self.games):
            raise InputError(self._losses[0].removesuffix("; the game is read only up to there"))
        faults = self._faults[:_MOST_FAULTS]
        if more := len(self._faults) - len(faults):
            faults.append(f"{self.source} has {more:,} more faults")
        self._keep_starts()
        return Match(self.games, self.length, self.tags, tuple(faults), not self._losses)

    def _keep_starts(self) -> None:
        """Note how a game began if the last header does not say, as with matches in a row."""
        for n, header in enumerate(self._headers):
            if header != (self.length, self.tags) or n in self._first_cubes:
                *_, state = first_states(Match(self.games[max(n - 1, 0) : n + 1], *header))
                cube, owner = self._first_cubes.get(n, (state.cube, None))
                self.games[n] = replace(
                    self.games[n], start=state.unchecked(cube=cube, owner=owner)
                )

    def _name(self, written: str, tag: str) -> str:
        name = written.strip() or self.tags.get(tag, "").strip() or tag
        return unicodedata.normalize("NFC", " ".join(name.split()))


def _is_possible(points: int, cube: int, length: int) -> bool:
    """For money, automatic doubles may have turned the cube without a word."""
    stake = points // 3 if points % 3 == 0 else points
    return points <= 3 * cube or (not length and stake.bit_count() == 1)
