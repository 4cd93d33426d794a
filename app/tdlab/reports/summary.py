"""What a review says, as text and as JSON."""

from dataclasses import dataclass
from typing import Any

from rich.cells import cell_len

from tdagents.games.review import BLUNDER, ERROR, Mistake, PlayerReview
from tdlab.terminal import counted, printable

BASIS = "Checker play is judged as in a cubeless money game: the score and the cube are ignored."
LEGEND = (
    "The error rate is the equity lost per decision, in thousandths of a point.",
    f"An error loses at least {ERROR}, and a blunder at least {BLUNDER}.",
)
COLUMNS = "Player", "Games", "Decisions", "Error rate", "Errors", "Blunders"


@dataclass(frozen=True)
class Summary:
    judge: str
    ply: int
    files: int
    games: int
    players: list[PlayerReview]
    faults: list[str]

    @property
    def heading(self) -> str:
        amount = f"{counted(self.games, 'game')} in {counted(self.files, 'file')}"
        skipped = f" ({len(self.faults):,} more could not be read)" if self.faults else ""
        return f"{amount}{skipped}, reviewed by {self.judge} at {self.ply}-ply."

    def rows(self) -> list[tuple[str, ...]]:
        return [
            (
                printable(player.name),
                f"{player.games:,}",
                f"{player.decisions:,}",
                f"{player.error_rate:.1f}" if player.decisions else "-",
                f"{player.errors:,}",
                f"{player.blunders:,}",
            )
            for player in self.players
        ]

    def lines(self) -> list[str]:
        table = [COLUMNS, *self.rows()]
        width = max(cell_len(row[0]) for row in table)
        lines = [self.heading, BASIS, ""]
        for name, *figures in table:
            lines.append(
                name + " " * (width - cell_len(name)) + "".join(f"{f:>12}" for f in figures)
            )
        lines += ["", *LEGEND]
        for player in self.players:
            if player.worst:
                lines += ["", f"Worst plays of {player.name}"]
            for mistake in player.worst:
                played, better = mistake.played, mistake.better
                lines.append(f"  -{mistake.loss:.3f}  {roll(mistake)}: {played}, better {better}")
                lines.append(f"          {played.position.id}  {place(mistake)}")
        return lines

    def as_json(self) -> dict[str, Any]:
        players = [
            vars(player) | {"error_rate": player.error_rate, "worst": [*map(_json, player.worst)]}
            for player in self.players
        ]
        return vars(self) | {"basis": BASIS, "players": players}


def roll(mistake: Mistake) -> str:
    return "{}-{}".format(*mistake.played.dice)


def place(mistake: Mistake) -> str:
    return f"{mistake.source}, game {mistake.game}, line {mistake.line}"


def _json(mistake: Mistake) -> dict[str, Any]:
    return {
        "file": mistake.source,
        "game": mistake.game,
        "line": mistake.line,
        "position": mistake.played.position.id,
        "dice": mistake.played.dice,
        "played": str(mistake.played),
        "better": str(mistake.better),
        "equity_lost": mistake.loss,
    }
