"""Advice on a position: reading the question, and laying out the answer."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Argument, Option

if TYPE_CHECKING:
    from tdagents.games.backgammon.cube_decision import CubeDecision
    from tdagents.games.player import NetworkPlayer
    from tdagents.games.probabilities import Probabilities
    from tdenvs.backgammon import MatchState, Play, Position

PositionAndDice = Annotated[
    list[str],
    Argument(
        metavar="POSITION [DICE]",
        help="A Position ID or an XGID, and dice such as 41. By default, the dice in the ID.",
    ),
]
PlayerName = Annotated[str, Option("--player", help="A shipped name or a file.")]
Ply = Annotated[int | None, Option(help="The depth of search, 1 to 4: 3, or 2 if cubeless.")]
Cubeless = Annotated[
    bool, Option("--cubeless", help="Ignore the cube and the score, as for a bare Position ID.")
]
CHANCES_HEADING = "   win  gammon    bg    lose  gammon    bg"
_OFFERS = "X doubles.", "X doubles, and O beavers.", "X raccoons."
_LAST_DICE = re.compile(r"(?<![:\s])\s+(\(?\d[\s,;:/–−-]{0,3}\d\)?|\S{1,5})\s*$")


class Question(NamedTuple):
    position: "Position"
    dice: tuple[int, int] | None
    state: "MatchState | None"
    """None for a cubeless money game."""
    ignores_cube_or_score: bool

    def heading(self) -> list[str]:
        roll = "X is to roll." if self.dice is None else "X to play {}-{}.".format(*self.dice)
        if self.state and self.state.offered:
            roll = _OFFERS[self.state.offered - 1]
        lines = [*str(self.position).splitlines(), "", f"Position ID {self.position.id}. {roll}"]
        if self.state:
            lines.append(f"{self.state}. Equities are cubeful, and a single game counts as 1.")
        if self.ignores_cube_or_score:
            lines.append(
                "The ID has a cube or a match score. This answer is for a cubeless money game."
            )
        return lines

    def facts(self) -> dict[str, Any]:
        state = self.state
        kind = "match" if state and state.length else "money game"
        return {
            "position": self.position.id,
            "dice": self.dice,
            "judged_as": f"cubeful {kind}" if state else "cubeless money game",
            "cube_or_score_ignored": self.ignores_cube_or_score,
        } | ({"xgid": state.xgid(self.position), "state": asdict(state)} if state else {})

    @property
    def why_no_double(self) -> str | None:
        assert self.state
        return None if self.state.offered else self.state.why_no_double


def read_question(words: list[str], cubeless: bool) -> Question:
    """The shell splits a pasted "Position ID: …" into words. Dice may follow the ID."""
    from tdenvs.backgammon import MatchState, Position, parse_dice
    from tdenvs.backgammon.formats.ids import read_id
    from tdenvs.errors import InputError

    for word in words:
        if re.fullmatch(r"--[\w=-]{1,24}", word):
            raise InputError(f"there is no option {word}: see --help")
    text, typed = " ".join(words), None
    # What follows the ID on its own line is dice. Below it may stand a board or an analysis.
    if (last := _LAST_DICE.search(text)) and "\n" not in words[-1].strip():
        before = text[: last.start()].rstrip(" '\"`‘’“”.,=")
        is_next = before.endswith(read_id(text).text[-8:])
        if is_next or (len(words) > 1 and re.fullmatch(r"[\W\d]*\d[\W\d]*", last[1])):
            # After loose words, as in "I lead 3-1", a number may mean anything.
            if not is_next and words[-2].isalpha():
                raise InputError(
                    f"is {last[1]} the dice? Put them just after the ID, or quote the whole text"
                )
            text, typed = text[: last.start()], parse_dice(last[1])
    position, fields = Position.parse(text), read_id(text).state
    position.check_goes_on()
    dice = typed or fields.get("dice")
    if cubeless:
        has_cube = fields.get("cube", 1) > 1 or fields.get("owner") is not None
        is_ignored = has_cube or fields.get("length") or fields.get("offered")
        return Question(position, dice, None, bool(is_ignored))
    state = MatchState(**fields)
    if typed and state.offered:
        raise InputError("in this ID a double awaits its answer, so there are no dice to play")
    state = state.unchecked(dice=dice)
    return Question(position, dice, None if state.is_cubeless_money else state, False)


def cube_answer(
    decision: "CubeDecision", state: "MatchState", errors: Sequence[float] = ()
) -> tuple[dict[str, Any], list[str]]:
    """As JSON, and as lines. A rollout has standard errors."""
    verb = "double" if state.owner is None else "redouble"
    rows = {
        f"No {verb}": decision.no_double,
        f"{verb.title()}, take": decision.double_take,
        f"{verb.title()}, pass": decision.double_pass,
    }
    if decision.should_beaver:
        rows[f"{verb.title()}, beaver"] = decision.doubled
    lines = [
        f"  {name:<17}{equity:+z.3f}" + "".join(f" ± {error:.3f}" for error in errors[n : n + 1])
        for n, (name, equity) in enumerate(rows.items())
    ]
    lines += ["", f"Cube action: {decision.action.replace('double', verb)}."]
    if state.offered:
        lines.append(f"{'XO'[state.decider != state.turn]} should {decision.choice(state)}.")
    lines += ["", CHANCES_HEADING, probabilities_text(decision.probabilities)]
    names = "no_double", "double_take", "double_pass", "should_double", "should_take", "action"
    facts = {name: getattr(decision, name) for name in names}
    return facts | {"probabilities": decision.probabilities._asdict()}, lines


def find_adviser(name: str, ply: int | None, usual_ply: int) -> tuple["NetworkPlayer", int]:
    """The player, and its depth: from --ply, from NAME@2, or else the usual one."""
    from tdagents.games.arena.players import find_network, split_ply
    from tdagents.games.search.expectimax import check_ply
    from tdenvs.backgammon import Position

    name, named_ply = split_ply(name)
    depth = next(depth for depth in (ply, named_ply, usual_ply) if depth is not None)
    return find_network(Position.game, name), check_ply(depth)


def play_text(play: "Play") -> str:
    return str(play) or "no legal play"


def probabilities_text(probabilities: "Probabilities") -> str:
    sides = probabilities[:3], (1 - probabilities.win, *probabilities[3:])
    return "  ".join("{:6.1%} {:7.1%} {:5.1%}".format(*side) for side in sides)
