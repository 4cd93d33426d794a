"""The score sheet of one game, as any kind of file fills it in, and its replay by the rules."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tdenvs.arrays import Array
from tdenvs.backgammon import rules
from tdenvs.backgammon.dice import DICE
from tdenvs.backgammon.formats import written_plays
from tdenvs.backgammon.formats.written_plays import AFTER_THE_END, AMBIGUOUS, ILLEGAL, OUT_OF_TURN
from tdenvs.backgammon.game import BACKGAMMON
from tdenvs.backgammon.position import Position
from tdenvs.backgammon.records import CubeAction, CubeVerb, RecordedGame, Turns
from tdenvs.errors import InputError
from tdenvs.games.states import new_states

_MOST_ENTRIES = 10_000
_MOST_ILLEGAL = 3  # with more, it is the record that is wrong
_OFFERS: tuple[CubeVerb, ...] = "double", "beaver", "raccoon"


class Remark(NamedTuple):
    line: int
    text: str
    is_loss: bool
    """Whether the rest of the game is left out."""


class Roll(NamedTuple):
    line: int
    side: int
    roll: int
    hops: bytes
    written: str

    def __str__(self) -> str:
        return repr("{}{}: {}".format(*DICE[self.roll], " ".join(self.written.split())).strip())


@dataclass
class Sheet:
    """Collects a game's entries, and then replays them. Positions are seen from side 0."""

    number: int
    players: tuple[str, str]
    score: tuple[int, int]
    rolled: list[tuple[int, int, int, bytes, str]] = field(default_factory=list)
    """Plain tuples of the fields of `Roll`, which are quicker to make."""
    cube_actions: list[CubeAction] = field(default_factory=list)
    winner: int | None = None
    points: int = 0
    first_cube: tuple[int, int | None] = (1, None)
    """Its value and its owner."""
    set_up: dict[int, Position] = field(default_factory=dict)
    """The positions that the file shows, by the number of rolls before them."""
    remarks: list[Remark] = field(default_factory=list)
    _offers: int = 0

    @property
    def cube(self) -> int:
        return self.cube_actions[-1].value if self.cube_actions else self.first_cube[0]

    @property
    def is_offered(self) -> bool:
        return self._offers > 0

    def add_roll(self, line: int, side: int, roll: int, hops: bytes, written: str) -> None:
        if self._offers:
            self._imply_take()
        self.rolled.append((line, side, roll, hops, written))
        if len(self.rolled) > _MOST_ENTRIES:
            raise InputError(f"the game has more than {_MOST_ENTRIES:,} turns")

    def offer(self, side: int, value: int | None = None) -> None:
        """A double, or in answer to one a beaver, and then a raccoon."""
        if len(self.cube_actions) > 30:
            raise InputError("the cube is turned more often than any cube can be")
        verb, self._offers = _OFFERS[min(self._offers, 2)], self._offers + 1
        self.cube_actions.append(CubeAction(side, verb, value or 2 * self.cube, len(self.rolled)))

    def answer(self, side: int, is_take: bool) -> None:
        if not self._offers:
            raise InputError("there is no double to answer")
        stake, self._offers = self.cube, 0
        verb: CubeVerb = "take" if is_take else "drop"
        self.cube_actions.append(CubeAction(side, verb, stake, len(self.rolled)))
        if not is_take:
            self.winner, self.points = 1 - side, stake // 2

    def set_cube(self, value: int, owner: int | None) -> None:
        if not self.rolled and not self.cube_actions:
            self.first_cube = value, owner
        elif value != self.cube:
            raise InputError("the cube is changed by hand")

    def cut(self, line: int, problem: str) -> None:
        """Nothing from here on can be trusted."""
        self.remarks.append(Remark(line, problem, is_loss=True))

    def finish(self) -> RecordedGame:
        """The game, with every play checked against the rules."""
        if self._offers > 1:
            self._imply_take()
        turns, kept = self._replay()
        # Cube actions count the turns that are kept, and not the rolls that were written.
        cube_actions = tuple(
            action._replace(after_turns=int(np.searchsorted(kept, action.after_turns)))
            for action in self.cube_actions
            if action.after_turns <= len(self.rolled)
        )
        winner, points = self.winner, self.points
        if turns and (end := Position.unchecked(turns.results[-1])).is_over:
            winner, points = int(turns.sides[-1]), points or -self.cube * (end.outcome or 0)
        elif winner is not None:
            points = points or self.cube
        return RecordedGame(
            self.number, self.players, self.score, turns, cube_actions, winner, points
        )

    def _imply_take(self) -> None:
        """GNU Backgammon writes no answer to a beaver that is taken."""
        self.answer(1 - self.cube_actions[-1].side, is_take=True)

    def _replay(self) -> tuple[Turns, list[int]]:
        """The legal turns, and the number of the roll that each was."""
        if not (total := len(self.rolled)):
            return Turns.of([]), []
        lines, side_list, roll_list, hop_list, _ = zip(*self.rolled, strict=True)
        sides, rolls = np.array(side_list, np.int64), np.array(roll_list, np.int64)
        hops = np.frombuffer(b"".join(hop_list), np.uint8).reshape(total, -1)
        states, results = new_states(total), new_states(total)
        legal = new_states(BACKGAMMON.max_results)
        n, illegal, guesses = 0, list[int](), list[tuple[int, Remark]]()
        while n < total:
            # An illegal play, or a position that the file shows, ends a stretch of turns.
            rows = slice(n, end := min((k for k in self.set_up if k > n), default=total))
            columns = sides[rows], rolls[rows], hops[rows], states[rows], results[rows]
            sound, verdict = written_plays.replay(self._before(n, results), *columns, legal)
            if (n := n + sound) == end:
                continue
            roll, position = Roll(*self.rolled[n]), Position.unchecked(states[n])
            if verdict == OUT_OF_TURN:
                position = Position.unchecked(results[n - 1])
            problem = self._explain(verdict, position, roll)
            if verdict == OUT_OF_TURN and position.on_roll[rules.BAR]:
                self.set_up[n] = position.turned() if roll.side == 0 else position
                remark = f"{problem}; it is read as a failure to enter"
                guesses.append((n, Remark(roll.line, remark, is_loss=False)))
            elif verdict in (ILLEGAL, AMBIGUOUS) and self._is_shown_legal(n, position, results):
                n += 1
            elif verdict == ILLEGAL and n == total - 1 and _is_begun(roll, position):
                total = n  # a player may resign, or the record may stop, before a play is whole
            elif verdict == ILLEGAL and len(illegal) < _MOST_ILLEGAL and self._stood(n, results):
                remark = f"{problem}; it stood, so the game goes on from the position that it left"
                guesses.append((n, Remark(roll.line, remark, is_loss=False)))
                illegal.append(n)
                n += 1
            else:
                line = roll.line
                if doubts := [k for k, _ in guesses if k + 1 not in self.set_up]:
                    # It was a slip of the pen, and left another position than the written one.
                    n, (line, problem, _) = doubts[0], dict(guesses)[doubts[0]]
                    problem = f"{problem.rpartition('; ')[0]}, and later plays do not follow it"
                guesses = [(k, remark) for k, remark in guesses if k < n]
                self.remarks = [each for each in self.remarks if each.line < line]
                self.cut(line, problem)
                del self.rolled[n:]
                total = n
        self.remarks += [remark for _, remark in guesses]
        kept = [k for k in range(total) if k not in illegal] if illegal else range(total)
        which = kept if isinstance(kept, list) else slice(total)
        lines = tuple(lines[k] for k in kept) if illegal else lines[:total]
        return Turns(sides[which], states[which], rolls[which], results[which], lines), list(kept)

    def _before(self, n: int, results: Array) -> Array:
        """The position in which roll n is played."""
        side = self.rolled[n][1]
        if n in self.set_up:
            return (self.set_up[n].turned() if side else self.set_up[n]).state
        if n == 0:
            return BACKGAMMON.start
        left = Position.unchecked(results[n - 1])
        return (left.turned() if side == self.rolled[n - 1][1] else left).state

    def _is_shown_legal(self, n: int, position: Position, results: Array) -> bool:
        """Whether the file shows the position after roll n, and a legal play leads there."""
        if (shown := self.set_up.get(n + 1)) is None:
            return False
        _, side, roll, _, _ = self.rolled[n]
        result = shown if side else shown.turned()
        results[n] = result.state
        return any(play.result == result for play in position.plays(DICE[roll]))

    def _stood(self, n: int, results: Array) -> bool:
        """Whether the file shows what an illegal play left, in a position or by its moves."""
        if n + 1 in self.set_up:
            return True
        if self.rolled[n][4].startswith(("?", "illegal")):
            return False
        # A move from an empty point wraps round, and one to the opponent's point shares it.
        mover, other = results[n][rules.HALF :], results[n][: rules.HALF]
        is_shared = (mover[1 : rules.BAR] > 0) & (other[rules.BAR - 1 : 0 : -1] > 0)
        return bool(mover.max() <= rules.CHECKERS and not is_shared.any())

    def _explain(self, verdict: int, position: Position, roll: Roll) -> str:
        if verdict == AFTER_THE_END:
            return f"{roll} comes after the last checker was borne off"
        if verdict == OUT_OF_TURN:
            return f"a turn of {self.players[1 - roll.side]!r} is missing before {roll}"
        if verdict == AMBIGUOUS:
            return f"{roll} hits on the way in {position.id}, but does not say where"
        if roll.hops == written_plays.NO_HOPS and "illegal" not in roll.written:
            return f"{roll} moves nothing, but there is a legal play in {position.id}"
        return f"{roll} is not a legal play for {self.players[roll.side]!r} in {position.id}"


def _is_begun(roll: Roll, position: Position) -> bool:
    """Whether what is written is the start of a play: fewer dice than the roll has."""
    high, low = DICE[roll.roll]
    pips = [a - b for a, b in zip(roll.hops[::2], roll.hops[1::2], strict=True) if a]
    if "illegal" in roll.written or any(not position.on_roll[a] for a in roll.hops[:1] if a):
        return False
    if high == low:
        return sum(-(-each // high) for each in pips) < 4
    return not pips or (len(pips) == 1 and (pips[0] in (high, low) or roll.hops[1] == rules.OFF))
