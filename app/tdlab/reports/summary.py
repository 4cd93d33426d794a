"""What a review says, as text and as JSON."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from rich.cells import cell_len

from tdagents.games.backgammon.phases import PHASES
from tdagents.games.backgammon.ratings import BLUNDER, ERROR, MATCHES, Outcome, Rating, Tally
from tdagents.games.review import MatchReview, Mistake, PlayerReview, Review
from tdenvs.backgammon import MatchState, Play
from tdlab.terminal import counted, printable

_CUBELESS = (
    "Checker play is judged as in a cubeless money game: the score and the cube are ignored."
)
_CUBEFUL = "Plays and cube decisions are judged with the cube, at the real score."
_ERRORS = f"An error loses at least {ERROR}, and a blunder at least {BLUNDER}."


class Table(NamedTuple):
    columns: Sequence[str]
    rows: list[Sequence[str]]
    text_columns: int = 1
    """The first so many are set to the left, and the figures to the right."""

    def lines(self, indent: str = "") -> Iterator[str]:
        table = [self.columns, *self.rows]
        widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
        for row in table:
            gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
            cells = [
                cell + gap if n < self.text_columns else gap + cell
                for n, (cell, gap) in enumerate(zip(row, gaps, strict=True))
            ]
            yield (indent + "   ".join(cells)).rstrip()


@dataclass(frozen=True)
class Summary:
    review: Review
    judge: str = "best"
    name: str | None = None
    """Only this player is reported, if one is named."""
    faults: Sequence[str] = ()
    """Those of the files. The review's own are added."""
    unread: int = 0

    @property
    def players(self) -> list[PlayerReview]:
        return self._shown(self.review.players)

    @property
    def all_faults(self) -> list[str]:
        return [*self.faults, *(fault for match in self.review.by_match for fault in match.faults)]

    @property
    def heading(self) -> str:
        amount = f"{counted(self.review.games, 'game')} in {counted(self.review.matches, 'file')}"
        skipped = f" ({self.unread:,} more could not be read)" if self.unread else ""
        return f"{amount}{skipped}, reviewed by {self.judge} at {self.review.ply}-ply."

    @property
    def basis(self) -> str:
        return _CUBELESS if self.review.cubeless else _CUBEFUL

    @property
    def legend(self) -> list[str]:
        if self.review.cubeless:
            rate = "The error rate is the equity lost per decision, in thousandths of a point."
            return [rate, _ERRORS]
        return [
            "PR is 500 times the equity lost per decision, so less is better.",
            _ERRORS,
            "Luck and results are in winning chance per match (a win is +50%), or in total points.",
            "The adjusted result is the result, less the player's luck, plus the opponent's.",
        ]

    def player_table(self) -> Table:
        if self.review.cubeless:
            columns = "Player", "Games", "Decisions", "Error rate", "Errors", "Blunders"
            return Table(columns, list(map(_cubeless_row, self.players)))
        return Table(
            ("Player", *_RATING, "Games", "Errors", "Blunders", *_OUTCOME),
            [
                (printable(p.name), *_rating(p.rating), f"{p.games:,}", *_errors(p), *_outcome(p))
                for p in self.players
            ],
        )

    def match_rows(self) -> list[tuple[int, MatchReview, PlayerReview]]:
        """Each player of each match, with the number of the match."""
        numbered = enumerate(self.review.by_match)
        return [(n, match, each) for n, match in numbered for each in self._shown(match.players)]

    def match_table(self) -> Table:
        rows: list[Sequence[str]] = [
            (printable(match.source), printable(p.name), *_rating(p.rating), *_outcome(p))
            for _, match, p in self.match_rows()
        ]
        return Table(("Match", "Player", *_RATING, *_OUTCOME), rows, text_columns=2)

    def lines(self) -> list[str]:
        lines = [self.heading, self.basis, "", *self.player_table().lines(), "", *self.legend]
        if self.review.matches > 1 and not self.review.cubeless:
            lines += ["", *self.match_table().lines()]
        for player in self.players:
            tables, worst = player_tables(player), player.worst_decisions
            if tables or worst:
                lines += ["", player_heading(player)]
            for table in tables:
                lines += ["", *table.lines("  ")]
            if worst:
                lines += ["", f"  Worst {'plays' if self.review.cubeless else 'decisions'}"]
            for mistake in worst:
                where = mistake.position.id if self.review.cubeless else mistake.xgid
                lines += [
                    f"  -{mistake.loss:.3f}  {what(mistake)}",
                    f"{'':10}{where}  {place(mistake)}",
                ]
        return lines

    def as_json(self) -> dict[str, Any]:
        review = self.review
        result: dict[str, Any] = {
            "judge": self.judge,
            "ply": review.ply,
            "files": review.matches,
            "games": review.games,
            "players": [_player_json(each, review.cubeless) for each in self.players],
            "faults": self.all_faults,
            "basis": self.basis,
        }
        if not review.cubeless:
            result["matches"] = [
                {
                    "file": match.source,
                    "length": match.length,
                    "players": [{"name": p.name} | _figures(p) for p in self._shown(match.players)],
                }
                for match in review.by_match
            ]
        return result

    def _shown(self, players: list[PlayerReview]) -> list[PlayerReview]:
        return [each for each in players if self.name in (None, each.name)]


_RATING, _OUTCOME = ("PR", "Checker", "Cube"), ("Result", "Luck", "Adjusted")


def player_heading(player: PlayerReview) -> str:
    if not (band := player.rating.band):
        return player.name
    checker, cube = player.rating.checker.decisions, player.cube_decisions
    amount = f"{counted(checker, 'play')} and {counted(cube, 'cube decision')}"
    return f"{player.name}: PR {player.pr:.1f} ({band}), over {amount}"


def player_tables(player: PlayerReview) -> list[Table]:
    """By phase, by kind of cube error, and by unit if there are both matches and money games."""
    phases = {name: player.phases[name] for name in PHASES if name in player.phases}
    kinds = sorted(player.cube_errors.items(), key=lambda kind: -kind[1].equity_lost)
    units = player.outcomes if len(player.outcomes) > 1 else {}
    tables = [
        Table(
            ("Phase", "Decisions", *_RATING),
            [
                (name.capitalize(), f"{r.overall.decisions:,}", *_rating(r))
                for name, r in phases.items()
            ],
        ),
        Table(
            ("Cube error", "Times", "Equity lost"),
            [(kind.capitalize(), f"{t.decisions:,}", f"{t.equity_lost:.3f}") for kind, t in kinds],
        ),
        Table(
            ("Played for", *_OUTCOME),
            [
                ("Matches" if unit == MATCHES else "Money", *_outcome(player, unit))
                for unit in units
            ],
        ),
    ]
    return [table for table in tables if table.rows]


def choice_text(choice: Play | str, state: MatchState) -> str:
    if isinstance(choice, Play):
        return str(choice) or "cannot move"
    double = "double" if state.owner is None else "redouble"
    beaver = "beaver" if state.offered == 1 else "raccoon"
    return {"roll": f"no {double}", "double": double, "beaver": beaver}.get(choice, choice)


def what(mistake: Mistake) -> str:
    played, better = (choice_text(each, mistake.state) for each in (mistake.played, mistake.better))
    roll = "{}-{}".format(*mistake.state.dice) if mistake.state.dice else "Cube"
    return f"{roll}: {played}, better {better}"


def place(mistake: Mistake) -> str:
    parts = mistake.source, f"game {mistake.game}", mistake.line and f"line {mistake.line}"
    return ", ".join(str(part) for part in parts if part)


def _figure(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.1f}"


def _cubeless_row(player: PlayerReview) -> Sequence[str]:
    counts = [f"{n:,}" for n in (player.games, player.decisions, player.errors, player.blunders)]
    return printable(player.name), *counts[:2], _figure(player.error_rate), *counts[2:]


def _rating(rating: Rating) -> list[str]:
    return [_figure(tally.pr) for tally in (rating.overall, rating.checker, rating.cube)]


def _errors(player: PlayerReview) -> list[str]:
    return [f"{player.rating.overall.errors:,}", f"{player.rating.overall.blunders:,}"]


def _outcome(player: PlayerReview, unit: str | None = None) -> list[str]:
    outcome = player.outcomes[unit := unit or player.unit]
    figures = outcome.result, outcome.luck, outcome.luck_adjusted_result
    return [f"{x / outcome.files:+z.1%}" if unit == MATCHES else f"{x:+z.2f}" for x in figures]


def _player_json(player: PlayerReview, cubeless: bool) -> dict[str, Any]:
    names = "name", "games", "decisions", "equity_lost", "errors", "blunders", "error_rate"
    facts = {name: getattr(player, name) for name in names}
    facts["worst"] = list(map(_mistake_json, player.worst))
    if cubeless:
        return facts
    return facts | _figures(player) | {
        "worst_cube": list(map(_mistake_json, player.worst_cube)),
        "phases": {name: _rating_json(rating) for name, rating in player.phases.items()},
        "cube_errors": {kind: _kind_json(tally) for kind, tally in player.cube_errors.items()},
        "outcomes": {unit: _outcome_json(each) for unit, each in player.outcomes.items()},
    }  # fmt: skip


def _figures(player: PlayerReview) -> dict[str, Any]:
    return _rating_json(player.rating) | _outcome_json(player.outcome) | {"unit": player.unit}


def _rating_json(rating: Rating) -> dict[str, Any]:
    facts: dict[str, Any] = {"pr": rating.overall.pr, "band": rating.band}
    for name, tally in ("checker", rating.checker), ("cube", rating.cube):
        facts |= {f"{name}_{key}": getattr(tally, key) for key in ("pr", *asdict(tally))}
    return facts


def _kind_json(tally: Tally) -> dict[str, Any]:
    return {"times": tally.decisions, "equity_lost": tally.equity_lost}


def _outcome_json(outcome: Outcome) -> dict[str, Any]:
    return asdict(outcome) | {"luck_adjusted_result": outcome.luck_adjusted_result}


def _mistake_json(mistake: Mistake) -> dict[str, Any]:
    return {
        "file": mistake.source,
        "game": mistake.game,
        "line": mistake.line,
        "position": mistake.position.id,
        "xgid": mistake.xgid,
        "dice": mistake.state.dice,
        "played": choice_text(mistake.played, mistake.state),
        "better": choice_text(mistake.better, mistake.state),
        "equity_lost": mistake.loss,
    }
