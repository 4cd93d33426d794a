"""Reading .mat files: the header, and where each game begins."""

import re
from collections.abc import Iterable

from tdenvs.backgammon.formats.mat_rows import Rows, looks_like_a_row
from tdenvs.backgammon.formats.score_sheet import Remark
from tdenvs.backgammon.formats.transcript import RefusedError, Transcript
from tdenvs.backgammon.records import Match
from tdenvs.errors import InputError

_LONGEST_LINE = 500
_UNLIMITED = 9999  # a length that stands for a money session
_TAG = re.compile(r'\s*;?\s*\[([^"]+)"(.*)"\s*\]')
_LENGTH = re.compile(
    r"\W*+(?:(\d{1,9})[\s-]*(?:points?|pts?\.?)[\s-]+match|match\s+to\s+(\d{1,9})(?:\s+points?)?)"
    r"(?:\W*+|\s*[(,].*)",
    re.IGNORECASE,
)
_GAME = re.compile(
    r"[\s*=#_-]*+game\s*+(?:#|no\.?|nr\.?|number)?\s*+(\d{1,9})(?:\s+of\s+\d+)?\W*?(?:\(.*\)\W*)?",
    re.IGNORECASE,
)
_QUOTING = re.compile(r"(> ?)+")
_LAST_SCORE = re.compile(r"(.*):\s*+(\d{1,9})\s*+")
_FIRST_SCORE = re.compile(r":\s*+(\d{1,9})(\s++)")

Players = tuple[tuple[str, str], tuple[int, int]]


def read_mat(lines: Iterable[str], source: str) -> Match:
    reader = _Reader(Transcript(source, "line"))
    for number, line in enumerate(lines, 1):
        if line[0] == ">":  # quoted in a message
            line = _QUOTING.sub("", line, 1) or " "
        if line.isspace():
            continue
        try:
            reader.read_line(number, line)
        except RefusedError as error:
            raise InputError(f"{source}, line {number}: {error}") from None
        except InputError as error:
            reader.lose_game(number, str(error))
    return reader.transcript.finish()


def _indent(line: str) -> int:
    return len(line.removesuffix(line.lstrip()).expandtabs())


def _players(line: str) -> Players | None:
    """From "Ann : 0    Bob : 0". A name may hold a colon and a number too."""
    if not (last := _LAST_SCORE.fullmatch(line)):
        return None
    rest = last[1]
    first = max(
        _FIRST_SCORE.finditer(rest),
        key=lambda found: (rest[: found.start()][-1:].isspace(), len(found[2].expandtabs())),
        default=None,
    )
    return first and ((rest[: first.start()], rest[first.end() :]), (int(first[1]), int(last[2])))


class _Reader:
    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self.rows: Rows | None = None
        """Of the game in hand, unless the rest of it is lost."""
        self.heading: tuple[int, int] | None = None
        """The number and indent of a line "Game N" that awaits its players."""
        self.unheaded: tuple[Players, int] | None = None
        """Players with no heading above them, and their indent. A row makes them a game."""
        self.number = 0
        self.is_skipping = False

    def read_line(self, number: int, line: str) -> None:
        if len(line) > _LONGEST_LINE and len(line := line.rstrip()) > _LONGEST_LINE:
            if self.rows and not self.rows.is_over and not line.lstrip().startswith((";", "#")):
                raise InputError(f"the line is longer than {_LONGEST_LINE} characters")
        elif self.rows and not self.unheaded and line.lstrip()[0].isdigit():
            if not self.rows.add(number, line):
                self._read_other(number, line)
        else:
            self._read_other(number, line)

    def lose_game(self, number: int, problem: str) -> None:
        if self.rows:
            self.rows.sheet.cut(number, problem)
        elif not self.is_skipping:
            game = self.heading and self.heading[0]
            self.transcript.note(game, Remark(number, problem, is_loss=True))
        self.rows, self.is_skipping = None, True

    def _read_other(self, number: int, line: str) -> None:
        is_comment = line.lstrip().startswith((";", "#"))
        if found := _GAME.fullmatch(line):
            self.transcript.end_game()
            self.heading, self.rows, self.unheaded = (int(found[1]), _indent(line)), None, None
            self.is_skipping = False
        elif found := _TAG.match(line):
            self.transcript.add_tag(found[1].strip(), found[2])
        elif not (is_comment and self.rows) and (found := _LENGTH.fullmatch(line)):
            length = int(found[1] or found[2])
            self.transcript.length = length if length < _UNLIMITED else 0
        elif (self.heading or not is_comment) and (players := _players(line)):
            if self.heading:  # which may be centred
                self._start_game(self.heading[0], players, min(self.heading[1], _indent(line)))
            else:
                self.unheaded = players, _indent(line)
        elif is_comment:
            if re.match(r"\W*set pos\s*=", line, re.IGNORECASE) and (rows := self._rows()):
                rows.set_position(line)
        elif looks_like_a_row(line):
            self._read_row(number, line)
        elif self.rows and not self.rows.add(number, line) and not self.rows.is_over:
            remark = f"{line.strip()[:60]!r} is not understood, and is passed over"
            self.rows.sheet.remarks.append(Remark(number, remark, is_loss=False))

    def _read_row(self, number: int, line: str) -> None:
        has_play = "/" in line and ":" in line  # a title may be numbered too
        if self.rows and not self.rows.is_over and not re.match(r"\s*1\D", line):
            self.unheaded = None  # it was a remark, such as "Clock: 12  Delay: 8"
        if rows := self._rows() if has_play else self.rows:
            if not rows.add(number, line) and (has_play or not rows.is_over):
                raise InputError(f"cannot read {line.strip()[:60].lower()!r}")
        elif has_play:
            raise InputError(
                "expected the players and their scores, as in 'Ann : 0    Bob : 0', above this "
                "row; the game is left out"
            )

    def _rows(self) -> Rows | None:
        if self.unheaded:
            self._start_game(self.number + 1, *self.unheaded)
        return self.rows

    def _start_game(self, number: int, players: Players, indent: int) -> None:
        self.rows = Rows(self.transcript.start_game(number, *players), indent)
        self.number, self.heading, self.unheaded, self.is_skipping = number, None, None, False
