"""Does a self-taught player agree with TD-Gammon's famous plays? (Tesauro 1995, tables 2 and 3)"""

import argparse

from matplotlib.figure import Figure

import tdagents
from experiment import Experiment
from tdenvs.backgammon import Position

# For each play, Tesauro's estimate and rollout. TD-Gammon's choice comes first.
FAMOUS = {
    ("Opening 4-1", Position.start(), "41"): {
        "24/23 13/9": (0.005, 0.005),
        "13/9 6/5": (-0.014, -0.040),
    },
    ("The 4-4 of 1988", Position.parse("zIZxgCbgPGYIIw"), "44"): {
        "21/17(2) 8/4*(2)": (0.238, 0.221),
        "11/7(2) 8/4*(2)": (0.184, 0.139),
    },
}
DEPTHS = 1, 2, 3
# Plays within 0.011 of the best, by Open Sage at 3-ply, cubeless. The 4-3 has further ones.
OPENINGS = {
    "65": ["24/13"],
    "64": ["24/18 13/9", "8/2 6/2", "24/14"],
    "63": ["24/18 13/10", "24/15"],
    "62": ["24/18 13/11"],
    "61": ["13/7 8/7"],
    "54": ["24/20 13/8", "13/9 13/8"],
    "53": ["8/3 6/3"],
    "52": ["24/22 13/8", "13/11 13/8"],
    "51": ["24/23 13/8"],
    "43": ["13/10 13/9", "24/21 13/9", "24/20 13/10"],
    "42": ["8/4 6/4"],
    "41": ["24/23 13/9"],
    "32": ["24/21 13/11", "13/11 13/10"],
    "31": ["8/5 6/5"],
    "21": ["24/23 13/11", "13/11 6/5"],
}

parser = argparse.ArgumentParser()
parser.add_argument("--player", default="best", help="a shipped name or a file")
experiment = Experiment(__doc__, parser)
player = tdagents.load(experiment.options.player)
games = 36 if experiment.quick else 3888
figure = Figure(figsize=(10, 3.6), layout="constrained")
data, answers = {}, []

for axes, ((title, position, dice), published) in zip(
    figure.subplots(1, 2), FAMOUS.items(), strict=True
):
    ranking = {str(entry.play): entry for entry in player.rank(position, dice, ply=2)}
    plays = [ranking[name].play for name in published]
    rollouts = player.rollouts(plays, games, seed=experiment.seed, threads=None)
    estimates = [ranking[name].equity for name in published]
    experiment.table(
        f"{title}: estimates and rollouts",
        [
            "play",
            "Tesauro's 1-ply estimate",
            "our 2-ply estimate",
            "his rollout of 10,000 games",
            f"our rollout of {games:,}",
        ],
        [
            [
                name,
                f"{theirs[0]:+.3f}",
                f"{estimate:+.3f}",
                f"{theirs[1]:+.3f}",
                f"{rollout.equity:+.3f} ± {rollout.standard_error:.3f}",
            ]
            for (name, theirs), estimate, rollout in zip(
                published.items(), estimates, rollouts, strict=True
            )
        ],
    )
    favourite = next(iter(published))
    choices = [str(player.choose(position, dice, ply)) for ply in DEPTHS]
    experiment.table(
        "Its choice",
        ["TD-Gammon's", *(f"ours at {n}-ply" for n in DEPTHS)],
        [[favourite, *choices]],
    )
    experiment.claim(f"at 3-ply it plays {favourite}", choices[-1] == favourite)
    lead = rollouts[0].equity - rollouts[1].equity
    answers.append(f"{choices[-1]} ({lead:+.3f} for TD-Gammon's play by rollout)")
    if not experiment.quick:
        experiment.claim(f"the rollout prefers {favourite}", lead > 0)
    data[title] = {"estimates": estimates, "rollouts": [vars(rollout) for rollout in rollouts]}

    their_estimates, their_rollouts = zip(*published.values(), strict=True)
    axes.plot(
        their_estimates, [0.2, 1.2], "o", color="0.5", fillstyle="none", label="Tesauro's estimate"
    )
    axes.plot(their_rollouts, [0.2, 1.2], "o", color="0.5", label="Tesauro's rollout")
    axes.plot(estimates, [0, 1], "o", color="C0", fillstyle="none", label="our estimate")
    means, errors = [r.equity for r in rollouts], [r.standard_error for r in rollouts]
    axes.errorbar(means, [0, 1], xerr=errors, fmt="o", color="C0", capsize=3, label="our rollout")
    axes.set(
        title=title,
        xlabel="Equity",
        yticks=[0.1, 1.1],
        yticklabels=list(published),
        ylim=(1.7, -0.5),
    )
figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)

ours = {dice: player.rank(Position.start(), dice, ply=2)[0] for dice in OPENINGS}
experiment.table(
    "The opening rolls, at 2-ply",
    ["roll", "ours", "equity", "accepted plays"],
    [
        ["-".join(dice), entry.play, f"{entry.equity:+.3f}", "; ".join(OPENINGS[dice])]
        for dice, entry in ours.items()
    ],
)
agreed = sum(str(entry.play) in OPENINGS[dice] for dice, entry in ours.items())
experiment.claim(
    f"at least 12 of the 15 opening plays are accepted ones ({agreed} are)", agreed >= 12
)
experiment.summary(
    published="TD-Gammon plays 24/23 13/9 and 21/17(2) 8/4*(2), and its rollouts of 10,000 games "
    "put them 0.045 and 0.082 ahead of the experts' plays (Tesauro 1995). Its "
    "estimates are 1-ply.",
    ours=f"At 3-ply, {experiment.options.player} plays {' and '.join(answers)}. "
    f"Of its 15 opening plays at 2-ply, {agreed} are accepted ones.",
)
experiment.finish(
    figure, famous=data, openings={dice: str(entry.play) for dice, entry in ours.items()}
)
