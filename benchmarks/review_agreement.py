"""How far `tdlab review` agrees with GNU Backgammon's own analysis, with both at our 3-ply.

    python benchmarks/review_agreement.py MATCHES ANALYSES [--turns 10000] [--seed 0]

The matches are drawn at random from the folder MATCHES. GNU Backgammon's analyses are slow, so
they are kept in the folder ANALYSES, and are made only once.
"""

import argparse
import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import tdagents
from commands import gnubg
from tdagents.games.backgammon.analysis import Verdict
from tdagents.games.player import NetworkPlayer
from tdagents.games.review import MatchReview, Review
from tdenvs.backgammon import Match, read_match
from tdenvs.backgammon.formats.folders import find_match_files

# Its default analysis is cubeful, at its 2-ply.
_SCRIPT = """
import json, gnubg
for command in "set threads 1", "set display off", {importing!r}, "analyse match":
    gnubg.command(command)
with open({out!r}, "w") as file:
    json.dump(gnubg.match(analysis=1, statistics=1, boards=1), file)
"""


def sample(folder: Path, turns: int, seed: int) -> dict[Path, Match]:
    files, matches = find_match_files([folder], print), {}
    for n in np.random.default_rng(seed).permutation(len(files)):
        matches[files[n]] = match = read_match(files[n])
        if (turns := turns - sum(len(game.turns) for game in match.games)) <= 0:
            break
    return matches


def peer_analysis(file: Path, folder: Path) -> Any:
    out, script = folder / f"{file.stem}.json", folder / "analyse.py"
    if not out.exists():
        script.write_text(_SCRIPT.format(importing=f'import mat "{file}"', out=str(out)))
        command = [*gnubg(), "--python", str(script)]
        subprocess.run(command, env={"HOME": str(folder)}, capture_output=True, check=True)
    return json.loads(out.read_text())


class Totals(NamedTuple):
    """Of one player in one match. Losses are in normalised equity."""

    checker: float
    cube: float
    luck: float

    @property
    def loss(self) -> float:
        return self.checker + self.cube


def their_totals(analysis: Any, side: int) -> Totals:
    statistics = analysis["stats"]["XO"[side]]
    cube = [loss for name, loss in statistics["cube"].items() if re.fullmatch("err-.*-skill", name)]
    return Totals(statistics["moves"]["error-skill"], sum(cube), statistics["dice"]["luck-cost"])


def our_totals(review: MatchReview, side: int) -> Totals:
    own = [v for game in review.games for v in game.verdicts if v.decision.state.decider == side]
    checker, cube = (sum(v.loss for v in own if bool(v.cube) == kind) for kind in (False, True))
    return Totals(checker, cube, sum(each.luck for each in own))


def play_losses(review: MatchReview, analysis: Any) -> Iterator[tuple[Verdict, float]]:
    """Each unforced play, with what GNU Backgammon says that it loses."""
    for ours, theirs in zip(review.games, analysis["games"], strict=True):
        moves = [each for each in theirs["game"] if each["action"] == "move"]
        for verdict, move in zip([v for v in ours.verdicts if not v.cube], moves, strict=False):
            if len(verdict.candidates) > 1:
                assert move["board"] == verdict.decision.position.id
                scores = [each["score"] for each in move["analysis"]["moves"]]
                yield verdict, scores[0] - scores[move["analysis"]["imove"]]


def compare(name: str, rows: list[tuple[float, float]]) -> None:
    """The interval is a bootstrap over the rows."""
    pairs, rng = np.array(rows).T, np.random.default_rng(0)
    ours, theirs = pairs
    again = [np.corrcoef(rng.choice(pairs, len(ours), axis=1))[0, 1] for _ in range(1000)]
    print(
        f"{name}: correlation {np.corrcoef(pairs)[0, 1]:.3f} (95%: {{:.3f}} to {{:.3f}}), ".format(
            *np.percentile(again, [2.5, 97.5])
        )
        + f"mean {np.mean(ours):.4f} against {np.mean(theirs):.4f}, n = {len(ours):,}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matches", type=Path)
    parser.add_argument("analyses", type=Path)
    parser.add_argument("--turns", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    options.analyses.mkdir(exist_ok=True)
    judge = tdagents.load("best")
    assert isinstance(judge, NetworkPlayer)
    review, rows, plays = Review(judge, ply=3), [], list[tuple[Verdict, float]]()
    for file, match in sample(options.matches, options.turns, options.seed).items():
        theirs, ours = peer_analysis(file, options.analyses), review.add(match, file.name)
        plays += play_losses(ours, theirs)
        for side, player in enumerate(ours.players):
            name, n = f"{file.name}, {player.name}", player.rating.overall.decisions
            rows.append((name, n, our_totals(ours, side), their_totals(theirs, side)))
    print(f"{review.matches} matches and {review.games} games")
    for column in "loss", "checker", "cube", "luck":
        compare(column, [(getattr(a, column), getattr(b, column)) for _, _, a, b in rows])
    compare("PR", [(500 * a.loss / n, 500 * b.loss / n) for _, n, a, b in rows if n])
    compare("single plays", [(verdict.loss, loss) for verdict, loss in plays])
    print("The largest differences for a player in a match, ours first:")
    for name, n, a, b in sorted(rows, key=lambda row: -abs(row[2].loss - row[3].loss))[:5]:
        figures = f"plays {a.checker:.3f} {b.checker:.3f}, cube {a.cube:.3f} {b.cube:.3f}"
        print(f"  {name}, {n} decisions: {figures}")
    print("And for a play:")
    for verdict, loss in sorted(plays, key=lambda pair: -abs(pair[0].loss - pair[1]))[:10]:
        position, state, play, _ = verdict.decision
        choices = f"played {play}, ours {verdict.better}"
        print(f"  {verdict.loss:.3f} {loss:.3f} {state.xgid(position)} {choices}")


if __name__ == "__main__":
    main()
