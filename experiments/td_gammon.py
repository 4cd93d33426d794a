"""How do the hidden units and λ change what TD-Gammon learns? (Tesauro 1995)"""

import numpy as np
from matplotlib.figure import Figure

import tdagents
from experiment import Experiment, standard_error
from tdagents.plots import learning_curves

experiment = Experiment(__doc__)
if experiment.quick:
    n_seeds, stops, match_games = 1, [0, 10_000, 40_000], 1_000
    hidden_sizes, lams = [40], [0.0, 0.7]
else:
    n_seeds, stops, match_games = 3, [0, 5_000, 10_000, 20_000, 50_000, 100_000, 150_000], 3_000
    hidden_sizes, lams = [10, 20, 40, 80], [0.0, 0.3, 0.7, 0.9]


def scores(hidden: int, lam: float, seed: int) -> list[float]:
    """Points a game against pubeval, after each number of training games."""
    agent, curve = tdagents.SelfPlayTD("backgammon", hidden=hidden, lam=lam, seed=seed), []
    for games in stops:
        agent.learn(episodes=games - agent.num_episodes)
        result = tdagents.match("backgammon", agent, "pubeval", match_games, seed=seed)
        curve.append(result.points_per_game)
    return curve


settings = sorted({(hidden, 0.7) for hidden in hidden_sizes} | {(40, lam) for lam in lams})
seeds = range(experiment.seed, experiment.seed + n_seeds)
curves = experiment.over_seeds(lambda setting, seed: scores(*setting, seed), settings, seeds)
final = {setting: runs[:, -1].mean() for setting, runs in curves.items()}

experiment.table(
    f"Points a game against pubeval after {stops[-1]:,} games, over {n_seeds} seeds",
    ["hidden units", "λ", "ours", "standard error"],
    [
        [
            hidden,
            lam,
            f"{final[hidden, lam]:+.2f}",
            f"{standard_error(runs[:, -1]):.2f}" if n_seeds > 1 else "",
        ]
        for (hidden, lam), runs in curves.items()
    ],
)
experiment.summary(
    published="From random weights, the raw board and λ 0.7, the network reaches a strong "
    "intermediate level, and more hidden units play better (Tesauro 1995).",
    ours=f"After {stops[-1]:,} games, in points a game against pubeval: "
    + ", ".join(f"{final[hidden, 0.7]:+.2f} with {hidden} units" for hidden in hidden_sizes)
    + ".",
)
experiment.claim(
    "untrained, every network loses heavily", all(runs[:, 0].max() < -1 for runs in curves.values())
)
experiment.claim(
    "self-play gains over a point a game at every λ",
    all(np.diff(curves[40, lam][:, [0, -1]]).min() > 1 for lam in lams),
)
if not experiment.quick:
    experiment.claim(
        "40 and 80 hidden units beat pubeval", min(final[40, 0.7], final[80, 0.7]) > 0.15
    )
    experiment.claim("80 hidden units beat 10", final[80, 0.7] > final[10, 0.7])

figure = Figure(figsize=(11, 4), layout="constrained")
by_size = {f"{hidden} hidden units": curves[hidden, 0.7] for hidden in hidden_sizes}
by_lam = {f"λ = {lam}": curves[40, lam] for lam in lams}
for axes, title, lines in zip(
    figure.subplots(1, 2), ["λ = 0.7", "40 hidden units"], [by_size, by_lam], strict=True
):
    learning_curves(
        lines, stops, ax=axes, xlabel="Games of self-play", ylabel="Points a game against pubeval"
    )
    axes.set(title=title, ylim=(-1, 0.5))
    axes.locator_params(axis="x", nbins=4)
experiment.finish(
    figure, games=stops, curves={f"hidden={h} lam={lam}": c for (h, lam), c in curves.items()}
)
