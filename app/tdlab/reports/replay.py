"""What the report's script draws: matches and single decisions, as compressed JSON."""

import base64
import gzip
import json
from typing import Any

from tdagents.games.backgammon.analysis import Candidate, GameAnalysis, Verdict, worth_for_side_0
from tdagents.games.backgammon.ratings import BLUNDER, ERROR
from tdagents.games.review import MatchReview, Mistake
from tdenvs.backgammon import MatchState, Play, Position
from tdlab.reports.summary import choice_text
from tdlab.terminal import counted, printable


def packed(data: object) -> str:
    text = json.dumps(data, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def match_data(match: MatchReview) -> dict[str, Any]:
    return {"source": printable(match.source), "games": list(map(_game, match.games))}


def mistake_data(mistake: Mistake) -> dict[str, Any]:
    names = list(map(printable, mistake.players))
    if mistake.verdict:
        return {"names": names, "turn": _verdict(mistake.verdict)}
    rows: list[list[Any]] = [
        [str(mistake.better), 0],
        [str(mistake.played), round(mistake.loss, 3)],
    ]
    return {"names": names, "turn": _turn(mistake.position, mistake.state, rows, 1)}


def _game(analysis: GameAnalysis) -> dict[str, Any]:
    game, names = analysis.game, list(map(printable, analysis.game.players))
    ending = "Unfinished"
    if game.winner is not None:
        ending = f"{counted(game.points, 'point')} to {names[game.winner]}"
    # A money session's graph shows the running score, and a match's the chance of winning it.
    base = 0.5 if analysis.first.length else game.score[0] - game.score[1]
    return {
        "number": game.number,
        "names": names,
        "length": analysis.first.length,
        "ending": ending,
        "before": round(base + analysis.before, 3),
        "after": round(base + analysis.after, 3),
        "turns": [
            _verdict(each) | {"value": round(base + worth_for_side_0(each), 3)}
            for each in analysis.verdicts
            if each.counts or each.cube is None  # an obvious "no double" would only be in the way
        ],
    }


def _verdict(verdict: Verdict) -> dict[str, Any]:
    position, state, choice, _ = verdict.decision
    best, *others = verdict.candidates  # the others come deepest first, which looks like disorder
    listed = [best, *sorted(others, key=lambda each: -each.equity)]
    rows = [_candidate(each, verdict) for each in listed]
    played = [each.choice for each in listed].index(choice)
    turn = _turn(position, state, rows, played)
    if cube := verdict.cube:
        equities = [round(each, 3) for each in cube[:3]]
        return turn | {
            "cube": equities,
            "action": cube.action,
            "win": _percent(cube.probabilities.win),
        }
    return turn | {"luck": round(verdict.luck, 3)}


def _turn(
    position: Position, state: MatchState, rows: list[list[Any]], played: int
) -> dict[str, Any]:
    """The script reads the board, the dice, the cube and the score from the XGID."""
    xgid = state.xgid(position)
    return {"xgid": xgid, "side": state.decider, "rows": rows, "played": played}


def _candidate(candidate: Candidate, verdict: Verdict) -> list[Any]:
    """The choice, its loss, equity and ply, and for a play its wins, gammons and gammons lost."""
    choice, equity, ply, chances = candidate
    loss = max(verdict.candidates[0].equity - equity, 0)
    digits = 6 if round(loss, 3) in (ERROR, BLUNDER) else 3  # the page grades it as the totals do
    row = [choice_text(choice, verdict.decision.state), round(loss, digits), round(equity, 3), ply]
    if isinstance(choice, Play) and chances:
        row += [_percent(chances[n]) for n in (0, 1, 3)]
    return row


def _percent(chance: float) -> float:
    return round(100 * chance, 1)
