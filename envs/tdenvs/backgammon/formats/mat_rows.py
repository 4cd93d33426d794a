"""The rows of a game in a .mat file: a number, and a column for each player."""

import re

from tdenvs.backgammon.dice import ROLL_OF
from tdenvs.backgammon.formats import written_plays
from tdenvs.backgammon.formats.score_sheet import Sheet
from tdenvs.backgammon.position import Position
from tdenvs.errors import InputError

_RIGHT_COLUMN = 20  # sites start it anywhere from 30 to 70, and the left one before 10
_ROLLS = {f"{a}{b}:": roll for (a, b), roll in ROLL_OF.items()}
_OFFERS = {"double", "redouble", "beaver", "raccoon"}
_TAKES = {"take": True, "accept": True, "drop": False, "pass": False, "reject": False}
_RESULTS = {"win", "loss", "lose", "resign", "resigned"}
_VERBS = "|".join(sorted({*_OFFERS, *_TAKES, *_RESULTS}, key=len, reverse=True))
# A verb is followed by its ending, which is dropped.
_ENTRY = re.compile(rf"(\d\d:|(?:{_VERBS})(?=(?:e?s)?\b))(?:(?<!:)e?s\b)?")
_ROW_NUMBER = re.compile(r"\s*(\d+[).]\s*)?")
_REPEATED_ROW_NUMBER = re.compile(r"\s\d+\)\s*$")
_STAKE = re.compile(r"(?:(?:[-=]+ ?>|=|→|to)?\s*(\d{1,9}))?[.!]?")
_POINTS = re.compile(r"(?:(\d{1,9})\s*(?:points?|pts?|$)|(?!\d))[^/]*")
_ILLEGAL = re.compile(r"illegal\s+(?:play|move)(?:\s*\((.*?(?:;-?\d{1,9}){33};?\s*|[^()]*)\))?")
_SET_POS = re.compile(r"set pos\s*=\s*([-a-o]{26})(?:/(-?\d\d?))?\s*$", re.IGNORECASE)
_LOOKS_LIKE_A_ROW = re.compile(
    rf"\s*(\d+\)|\d\d:\s)|.*(\d\)\s+(\d\d:|{_VERBS})|\d\d:\s+\w+/\w)", re.IGNORECASE
)


def looks_like_a_row(text: str) -> bool:
    return bool(_LOOKS_LIKE_A_ROW.match(text))


class Rows:
    """Fills in a sheet."""

    def __init__(self, sheet: Sheet, indent: int) -> None:
        """`indent` is that of the whole game, as when it has been pasted into a message."""
        self.sheet, self.indent = sheet, indent
        self.is_over = False
        self._is_winner_certain = self._is_unrolled = False

    def add(self, line: int, text: str) -> bool:
        """False if the text is no row."""
        text, dumps = text.lower(), []
        if "illegal" in text:
            dumps, text = _ILLEGAL.findall(text), _ILLEGAL.sub("illegal play", text)
        margin, *parts = _ENTRY.split(text.partition(";")[0])
        is_alone = len(parts) == 2
        side = int(is_alone and len(margin.expandtabs()) - self.indent >= _RIGHT_COLUMN)
        if not _ROW_NUMBER.fullmatch(margin):
            names = [name.lower() for name in self.sheet.players]
            name = _ROW_NUMBER.sub("", margin, 1).strip()
            if not is_alone or name not in names or self.is_over or parts[0] not in _RESULTS:
                return False
            side, is_alone = names.index(name), False  # "Ann wins 2 points"
        rolled = self.sheet.rolled
        is_second_row = len(rolled) == 1 and not (self.sheet.cube_actions or self.sheet.set_up)
        if is_second_row and parts and parts[0] not in _RESULTS:
            # Only the right column can be alone in the first row, however it is indented.
            rolled[0] = (rolled[0][0], 1, *rolled[0][2:])
        for i in range(0, len(parts), 2):
            head, rest = parts[i], parts[i + 1]
            if len(parts) > 4:  # Backgammon Galaxy can run two rows together
                rest, side = _REPEATED_ROW_NUMBER.sub("", rest), int(i == len(parts) - 2)
            rest = rest.strip()
            if head in _RESULTS:
                self._add_result(side, head, rest, is_alone)
            elif self.is_over:
                raise InputError("the game goes on after its end: is a line 'Game N' missing?")
            elif self._is_unrolled:
                raise InputError("the game goes on after a turn that has no dice")
            elif head in _ROLLS:
                self.sheet.winner = None  # a resignation was refused
                if dumps and rest.startswith("illegal play"):
                    self._add_illegal_play(line, side, _ROLLS[head], dumps.pop(0))
                else:
                    hops = written_plays.read_hops(rest.strip("?"))
                    self.sheet.add_roll(line, side, _ROLLS[head], hops, rest)
            elif head[0].isalpha():
                self._add_cube_action(side, head, rest)
            elif "0" in head and "/" not in rest:
                self._is_unrolled = True  # Backgammon Studio: resigned before the roll
            else:
                raise InputError(f"{head[:2]} is not a roll of two dice")
            side = 1
        return True

    def set_position(self, text: str) -> None:
        """eXtreme Gammon's "Set Pos=": an XGID's board, and the doublings of the cube."""
        if not (found := _SET_POS.search(text)):
            raise InputError(f"cannot read the position in {text.strip()[:60]!r}")
        doublings = int(found[2] or 0)
        position = Position.parse(f"XGID={found[1]}:0:0:1:00:0:0:0:0:10")
        if not self.sheet.rolled:
            self.sheet.set_cube(1 << abs(doublings), int(doublings > 0) if doublings else None)
        if self.sheet.rolled or position != Position.start():
            self.sheet.set_up[len(self.sheet.rolled)] = position

    def _add_illegal_play(self, line: int, side: int, roll: int, dump: str) -> None:
        """The dump is Snowie's text for the position that was left, from its first-named player."""
        sheet, fields = self.sheet, dump.strip().rstrip(";").split(";")
        sheet.add_roll(line, side, roll, written_plays.NO_HOPS, "illegal play")
        if len(fields) < 40 or not all(re.fullmatch(r"-?\d{1,2}", n) for n in fields[-28:-2]):
            return
        board, names = [int(n) for n in fields[-28:-2]], [name.lower() for name in sheet.players]
        first = {point: n for point, n in enumerate(board[1:], 1) if n > 0}
        second = {25 - point: -n for point, n in enumerate(board[1:25], 1) if n < 0}
        second[25] = abs(board[0])
        is_named = fields[5] in names and names[0] != names[1]
        first_side = names.index(fields[5]) if is_named else 1 - side
        sheet.set_up[len(sheet.rolled)] = Position(
            *((second, first) if first_side else (first, second))
        )

    def _add_cube_action(self, side: int, verb: str, rest: str) -> None:
        sheet = self.sheet
        if not (stake := _STAKE.fullmatch(rest)):
            raise InputError(f"cannot read {rest[:60]!r} after a cube action")
        if verb in _OFFERS:
            sheet.offer(side, int(stake[1] or 0))
        elif sheet.winner is not None and not sheet.is_offered:  # the answer to a resignation
            sheet.winner, sheet.points = (side, sheet.points) if _TAKES[verb] else (None, 0)
        else:
            sheet.answer(side, _TAKES[verb])
            self.is_over = self._is_winner_certain = not _TAKES[verb]

    def _add_result(self, side: int, verb: str, rest: str, is_alone: bool) -> None:
        sheet, is_resignation = self.sheet, verb.startswith("resign")
        if not (points := _POINTS.fullmatch(rest)):
            raise InputError(f"cannot read {rest[:60]!r} as a result, such as 'Wins 2 points'")
        kind = is_resignation * (1 + ("gammon" in rest) + ("backgammon" in rest))
        sheet.points = int(points[1] or sheet.points or kind * sheet.cube)
        self.is_over |= not is_resignation
        if not self._is_winner_certain:
            # OpenGammon's "Resigned Game" stands in the winner's column.
            sheet.winner = side if verb in ("win", "resigned") else 1 - side
            self._is_winner_certain = not is_alone and not is_resignation
