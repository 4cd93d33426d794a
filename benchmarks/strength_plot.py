"""Draw strength against training time: the luck-adjusted score against gnubg-nn, at 1-ply.

    python benchmarks/strength_plot.py strength.png QUICK_FILE

It shows the shipped players, a player of the quick preset, and shorter runs of that recipe, which
it trains. Each point is a finished run, since a plan's step size must fall to zero.
"""

import sys
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import tdagents
from gnubg_peer import GnubgPlayer
from tdagents.games.presets import PRESETS

GAMES, SHORTER = 1500, (16, 4)


def shorter_quick(times: int) -> tdagents.ReplayTD:
    settings = PRESETS["quick"].settings
    plan = {phase: settings[phase] // times for phase in ("quick_games", "careful_games")}
    return tdagents.ReplayTD(**settings | plan, seed=0).learn()


def point(player: Any) -> tuple[float, float, float]:
    result = vars(tdagents.match("backgammon", player, GnubgPlayer(), GAMES, luck=True))
    print(player.cpu_seconds, result["luck_adjusted"], result["luck_adjusted_error"], flush=True)
    return player.cpu_seconds, result["luck_adjusted"], result["luck_adjusted_error"]


def main(out: str, quick: str) -> None:
    classic = {name: tdagents.load(name) for name in PRESETS if name.startswith("td-gammon")}
    replayed = {f"1/{times} of quick": shorter_quick(times) for times in SHORTER}
    named = {"quick": tdagents.load(quick), "best": tdagents.load("best")}
    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    for label, players in ("ReplayTD", replayed | named), ("SelfPlayTD", classic):
        seconds, scores, errors = np.array(list(map(point, players.values()))).T
        axes.errorbar(seconds, scores, errors, marker="o", markersize=4, capsize=2, label=label)
        for name, place in zip(players, zip(seconds, scores, strict=True), strict=True):
            name = name.removeprefix("td-gammon-")
            axes.annotate(name, place, (4, -13), textcoords="offset points", fontsize=9)
    axes.axhline(0, color="0.4", linestyle="--", linewidth=1, label="GNU Backgammon's networks")
    axes.set(xscale="log", xlabel="CPU seconds of training")
    axes.set_ylabel("Points a game against gnubg-nn, ± standard error")
    axes.margins(0.08)
    axes.legend(loc="lower right")
    axes.grid(alpha=0.3)
    figure.savefig(out, dpi=100)


if __name__ == "__main__":
    main(*sys.argv[1:])
