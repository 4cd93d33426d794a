"""Which teaches a network more backgammon: recorded choices (Neurogammon), or self-play?

Both learners have Tesauro's 198 inputs and 80 hidden units. Give match files or folders; with none,
the teacher is tdlab's own best player. Neurogammon (Tesauro 1989) learned from an expert, and
self-play overtook it (Tesauro 1995).
"""

import argparse
import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from experiment import Experiment, standard_error
from tdagents import Imitation, SelfPlayTD, match
from tdagents.games.neurogammon.choices import Choices
from tdenvs.backgammon.formats.folders import find_match_files, read_matches

parser = argparse.ArgumentParser()
parser.add_argument("files", nargs="*", help="match files, or folders of them")
experiment = Experiment(__doc__, parser)
quick, seed = experiment.quick, experiment.seed
SEEDS = range(seed, seed + (1 if quick else 3))
TEST_GAMES = 600 if quick else 5_000
EPOCHS = 8 if quick else 30
SELF_PLAY_GAMES = [100, 1_000, 10_000] if quick else [10, 100, 1_000, 10_000, 100_000, 300_000]


class Score(NamedTuple):
    turns: float
    """How many distinct turns the learner has seen."""
    seconds: float
    points: float
    """For each game against pubeval."""
    error: float


def mean_and_error(players: Sequence[object], rivals: Sequence[object]) -> tuple[float, float]:
    """Points a game. The error is that of the mean over seeds, or of the match if there is one."""
    results = [
        match("backgammon", player, rival, TEST_GAMES, seed=s)
        for player, rival, s in zip(players, rivals, SEEDS, strict=True)
    ]
    points = [result.points_per_game for result in results]
    error = standard_error(points) if points[1:] else results[0].standard_error
    return float(np.mean(points)), float(error)


def score(players: Sequence[Imitation | SelfPlayTD], turns: float) -> Score:
    seconds = float(np.mean([player.cpu_seconds for player in players]))
    return Score(turns, seconds, *mean_and_error(players, ["pubeval"] * len(players)))


def refuse(error: Exception) -> None:
    sys.exit(ascii(str(error)))


if experiment.options.files:
    files = find_match_files(experiment.options.files, refuse)
    choices = Choices.from_matches(each for _, each in read_matches(files, refuse))
    source = f"{len(choices):,} turns from {len(files):,} match files"
    if (choices.n_plays > 1).sum() < 100:
        parser.error("these files have fewer than 100 decisions, which is too few to compare")
else:
    choices = Choices.record("backgammon", "best", 5_000 if quick else 30_000, seed=seed)
    source = f"{len(choices):,} choices of tdlab's own best player, as no match files were given"
print(f"Learning from {source}.")

imitation = []
for share in (0.1, 1) if quick else (0.01, 0.03, 0.1, 0.3, 1):
    part = choices[: max(round(share * len(choices)), 50)]
    imitators = [Imitation("backgammon", hidden=80, seed=s).fit(part, EPOCHS) for s in SEEDS]
    imitation.append(score(imitators, len(part)))

self_play, duels = [], []
self_taught = [SelfPlayTD("backgammon", hidden=80, seed=s) for s in SEEDS]
for games in SELF_PLAY_GAMES:
    for player in self_taught:
        player.learn(episodes=games - player.num_episodes)
    self_play.append(score(self_taught, float(np.mean([p.num_timesteps for p in self_taught]))))
    duels.append(mean_and_error(imitators, self_taught))


def cells(score: Score) -> list[str]:
    return [
        f"{score.turns:,.0f}",
        f"{score.seconds:.2f}",
        f"{score.points:+.3f} ± {score.error:.3f}",
    ]


columns = ["turns seen", "CPU seconds", "points against pubeval"]
experiment.table(f"Imitation of {source}", columns, map(cells, imitation))
experiment.table(
    "Self-play",
    ["games", *columns, "the last imitator's points against it"],
    (
        [f"{games:,}", *cells(result), f"{points:+.3f} ± {error:.3f}"]
        for games, result, (points, error) in zip(SELF_PLAY_GAMES, self_play, duels, strict=True)
    ),
)

wins = match("backgammon", imitators[0], "random", TEST_GAMES, seed=seed).win_rate
as_much_data = next((s for s in self_play if s.turns >= len(choices)), self_play[-1])
experiment.summary(
    published="On the raw board alone, self-play about equalled Neurogammon, which had an "
    "expert's choices and features (Tesauro 1995).",
    ours=f"Against pubeval, the imitator of {imitation[-1].turns:,} turns scores "
    f"{imitation[-1].points:+.2f}, and {SELF_PLAY_GAMES[-1]:,} games of self-play "
    f"{self_play[-1].points:+.2f}.",
)
experiment.claim(f"the imitator wins 95% of games against random play ({wins:.1%})", wins >= 0.95)
experiment.claim("more choices make a better imitator", imitation[-1].points > imitation[0].points)
experiment.claim(
    "a recorded turn teaches more than a turn of self-play",
    imitation[-1].points > as_much_data.points,
)
experiment.claim("self-play closes the gap with no data at all", duels[-1][0] < duels[0][0] - 0.5)

figure = Figure(figsize=(10, 4), layout="constrained")
by_data, by_time = figure.subplots(1, 2, sharey=True)
for label, scores in ("imitation", imitation), ("self-play", self_play):
    turns, seconds, points, errors = zip(*scores, strict=True)
    by_data.errorbar(turns, points, errors, marker="o", label=label)
    by_time.errorbar(seconds, points, errors, marker="o")
for axes, label in (by_data, "turns seen"), (by_time, "CPU seconds of learning"):
    axes.set(xscale="log", xlabel=label)
    axes.axhline(0, color="grey", linewidth=0.8)
by_data.set_ylabel("points a game against pubeval")
by_data.legend()
figure.suptitle(f"Self-play, and imitation of {source}")
experiment.finish(
    figure,
    source=source,
    imitation=[each._asdict() for each in imitation],
    self_play=[each._asdict() for each in self_play],
    duels=duels,
)
