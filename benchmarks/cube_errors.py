"""A player's errors with the cube and at match scores, on decisions that an engine has scored.

    python benchmarks/cube_errors.py best@3 best@4 --cube cube.jsonl --plays match_plays.jsonl

A line of the first file is {"xgid": ID, "no_double": equity, "double_take": equity}, and one of
the second {"xgid": ID, "loss": {result ID: equity}}. Each error is 1,000 times the mean loss. For
the cube that is the doubler's loss plus the taker's. A play that is not listed loses what the
worst listed one does.
"""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from tdagents.games.arena.players import find_network, split_ply
from tdagents.games.player import NetworkPlayer
from tdenvs.backgammon import MatchState, Position


def cube_loss(player: NetworkPlayer, ply: int, case: dict[str, Any]) -> float:
    answer = player.cube(Position.parse(case["xgid"]), MatchState.parse(case["xgid"]), ply)
    no_double, double_take = case["no_double"], case["double_take"]
    doubled = min(double_take, 1.0)
    doubler = max(no_double, doubled) - (doubled if answer.should_double else no_double)
    return float(doubler + (double_take if answer.should_take else 1.0) - doubled)


def play_loss(player: NetworkPlayer, ply: int, case: dict[str, Any]) -> float:
    play = player.choose(
        Position.parse(case["xgid"]), ply=ply, state=MatchState.parse(case["xgid"])
    )
    return float(case["loss"].get(play.result.id, max(case["loss"].values())))


def report(name: str, what: str, loss: Callable[..., float], path: Path, step: int) -> None:
    player, ply = split_ply(name)
    cases = list(map(json.loads, path.read_text(encoding="utf-8").splitlines()[::step]))
    network = find_network(Position.game, player)
    loss(network, 2, cases[0])  # compile
    start = time.process_time()
    losses = 1000 * np.array([loss(network, ply or 1, case) for case in cases])
    milliseconds = 1000 * (time.process_time() - start) / len(cases)
    error = losses.std(ddof=1) / np.sqrt(len(losses))
    print(
        f"{name}: {what} error {losses.mean():.2f} ± {error:.2f} in {len(cases):,} cases, "
        f"{milliseconds:.2f} ms each",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("players", nargs="+", help="NAME@PLY")
    parser.add_argument("--cube", type=Path)
    parser.add_argument("--plays", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take only every nth case")
    options = parser.parse_args()
    for name in options.players:
        if options.cube:
            report(name, "cube", cube_loss, options.cube, options.every)
        if options.plays:
            report(name, "play", play_loss, options.plays, options.every)


if __name__ == "__main__":
    main()
