"""How right a player is in made-up positions of each rare kind, which it has not trained on.

    python benchmarks/rare_positions.py best --positions 30 --games 72

`value` is set beside the player's own rollouts, whose standard errors are part of the gap. The
rollouts are set beside plain games of its 1-ply plays, on other dice and played to the end: z is
their difference over its standard error, so its root mean square should be about 1. The last
column is what the pruning network's shortlist costs a reply inside a search, in those games.
"""

import argparse
from random import Random

import numpy as np

from tdagents.games.arena.players import find_network
from tdagents.games.player import NetworkPlayer
from tdagents.games.search.playout import play_out
from tdenvs.arrays import Array, Ints
from tdenvs.backgammon import Position
from tdenvs.backgammon.made_up import KINDS, made_up_state


def measure(player: NetworkPlayer, position: Position, games: int, seed: int) -> list[float]:
    rng, search, lost = np.random.default_rng(seed), player.search.unchecked, list[float]()

    def take_turn(turn: int, going: Ints, states: Array) -> Array:
        rolls = rng.choice(player.game.rolls, len(states))
        few = states[going < 20], rolls[going < 20]
        lost.extend(search.best(*few).equities - search.quick_best(*few).equities)
        return player.play(states, rolls)

    rollout = player.rollout(position, games, seed=seed)
    points = play_out(player.game, np.tile(position.state, (4 * games, 1)), take_turn)
    error = np.hypot(rollout.standard_error, points.std(ddof=1) / len(points) ** 0.5)
    z = (rollout.equity - points.mean()) / max(error, 1 / len(points))  # games may all be alike
    gap = abs(player.value(position) - rollout.equity)
    return [gap, rollout.standard_error, z, sum(lost), len(lost)]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("player")
    parser.add_argument("--positions", type=int, default=30, help="of each kind")
    parser.add_argument("--games", type=int, default=72, help="in each rollout")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    player = find_network(Position.game, options.player)
    print("| Kind | Mean gap of `value` | Error of a rollout | z | Lost by pruning |")
    print("|---|---|---|---|---|")
    for kind in KINDS:
        rng = Random(f"{kind} {options.seed}")
        positions = [
            Position.from_state(made_up_state(rng, kind)) for _ in range(options.positions)
        ]
        rows = [measure(player, each, options.games, rng.getrandbits(31)) for each in positions]
        gaps, errors, z, lost, turns = np.array(rows).T
        gap = f"{gaps.mean():.3f} ± {gaps.std(ddof=1) / len(gaps) ** 0.5:.3f}"
        print(
            f"| {kind.capitalize()} | {gap} "
            f"| {errors.mean():.3f} | {np.sqrt(np.mean(z**2)):.2f} "
            f"| {lost.sum() / turns.sum():.4f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
