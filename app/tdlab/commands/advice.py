"""Advice on a position: reading the question, and laying out the answer."""

from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Argument, Option

if TYPE_CHECKING:
    from tdagents.games.player import NetworkPlayer
    from tdagents.games.probabilities import Probabilities
    from tdenvs.backgammon import Play, Position

PositionAndDice = Annotated[
    list[str],
    Argument(
        metavar="POSITION [DICE]",
        help="A Position ID or an XGID, and dice such as 41. By default, the dice in the ID.",
    ),
]
PlayerName = Annotated[str, Option("--player", help="A shipped name or a file.")]
Ply = Annotated[int | None, Option(help="The depth of search: 1, 2 (the default) or 3.")]
CHANCES_HEADING = "   win  gammon    bg    lose  gammon    bg"


class Question(NamedTuple):
    position: "Position"
    dice: tuple[int, int] | None
    has_cube_or_score: bool

    def heading(self) -> list[str]:
        roll = "X is to roll." if self.dice is None else "X to play {}-{}.".format(*self.dice)
        lines = [*str(self.position).splitlines(), "", f"Position ID {self.position.id}. {roll}"]
        if self.has_cube_or_score:
            lines.append(
                "The ID has a cube or a match score. This answer is for a cubeless money game."
            )
        return lines

    def facts(self) -> dict[str, Any]:
        return {
            "position": self.position.id,
            "dice": self.dice,
            "judged_as": "cubeless money game",
            "cube_or_score_ignored": self.has_cube_or_score,
        }


def read_question(words: list[str]) -> Question:
    """The shell splits a pasted "Position ID: …" into words. The dice are the short last ones."""
    from tdenvs.backgammon import Position, parse_dice
    from tdenvs.backgammon.formats.ids import read_id
    from tdenvs.errors import InputError

    words = " ".join(words).split()
    for word in words:
        if word.startswith("--") and ":" not in word:
            raise InputError(f"there is no option {word}: see --help")
    cut = len(words)
    while cut > 1 and len(words[cut - 1]) <= 5 and not words[cut - 2].endswith(":"):
        cut -= 1
    text, dice_text = " ".join(words[:cut]), " ".join(words[cut:])
    position, reading = Position.parse(text), read_id(text)
    position.check_goes_on()
    return Question(
        position, parse_dice(dice_text) if dice_text else reading.state.get("dice"), False
    )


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
