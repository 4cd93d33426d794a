"""How strong a player is: matches against the peers, and the error rate on scored decisions.

    python benchmarks/strength.py best --games 100000 --decisions decisions.jsonl

Each line of the decisions file is {"position": ID, "dice": [6, 3], "loss": {result ID: equity}}.
The error rate is 1,000 times the mean loss of the plays chosen.
"""

import argparse
import json
from pathlib import Path

import numpy as np

import tdagents
from gnubg_peer import GnubgPlayer
from tdagents.games.arena.players import find_player
from tdenvs.backgammon import Position
from tdenvs.backgammon.dice import roll_of
from tdenvs.games.players import Player


def losses(player: Player, path: Path) -> list[float]:
    decisions = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    states = np.array([Position.parse(decision["position"]).state for decision in decisions])
    rolls = np.array([roll_of(decision["dice"]) for decision in decisions])
    results = player.play(states, rolls, np.random.default_rng(0).random(len(states)))
    chosen = (Position.from_state(result).id for result in results)
    return [decision["loss"][play] for decision, play in zip(decisions, chosen, strict=True)]


def find(name: str) -> Player:
    if name.startswith("gnubg-nn"):
        return GnubgPlayer(ply=int(name.partition("@")[2] or 1))
    if name.startswith("sage"):
        from sage_peer import SagePlayer

        return SagePlayer(ply=int(name.partition("@")[2] or 1))
    found: Player = find_player(Position.game, name)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("players", nargs="+", help="as for tdlab match, gnubg-nn or sage")
    parser.add_argument("--against", nargs="*", default=["pubeval", "gnubg-nn"])
    parser.add_argument("--games", type=int, default=10_000)
    parser.add_argument("--luck", action="store_true", help="give luck-adjusted scores too")
    parser.add_argument("--decisions", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for name in options.players:
        player = find(name)
        if options.decisions:
            lost = 1000 * np.array(losses(player, options.decisions))
            error = lost.std(ddof=1) / np.sqrt(len(lost))
            print(f"{name}: error rate {lost.mean():.2f} ± {error:.2f}", flush=True)
        for opponent in options.against:
            result = tdagents.match(
                player.game,
                player,
                find(opponent),
                options.games,
                seed=options.seed,
                luck=options.luck,
            )
            fair = "; luck-adjusted {luck_adjusted:+.4f} ± {luck_adjusted_error:.4f}" * options.luck
            print(
                f"{name} against {opponent}: {result.points_per_game:+.4f} ± "
                f"{result.standard_error:.4f} points a game, "
                f"{result.win_rate:.2%} of {result.games:,} won{fair.format(**vars(result))}",
                flush=True,
            )


if __name__ == "__main__":
    main()
