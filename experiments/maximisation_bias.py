"""Does Double Q-learning avoid the maximisation bias?

Going right pays 0. Going left leads to ten actions that each pay −0.1 on average, with noise. The
largest of ten noisy estimates is above 0, so Q-learning goes left (Sutton and Barto, figure 6.5).
"""

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

from experiment import Experiment, standard_error
from tdagents import DoubleQLearning, QLearning
from tdagents.plots import learning_curves

EPISODES, EPSILON = 300, 0.1
LEAST = 100 * EPSILON / 2

experiment = Experiment(__doc__)
seeds = range(experiment.seed, experiment.seed + (300 if experiment.quick else 3_000))
env = gym.make("tdenvs:TDMaximisationBias-v0")

left = {}
for name, kind in {"Q-learning": QLearning, "Double Q-learning": DoubleQLearning}.items():
    agents = (kind(env, gamma=1, learning_rate=0.1, exploration=EPSILON, seed=s) for s in seeds)
    lengths = [np.diff(agent.learn(episodes=EPISODES).episode_ends, prepend=0) for agent in agents]
    left[name] = 100.0 * (np.array(lengths) == 2)  # going right ends the episode at once
peaks = {name: runs.mean(axis=0).max() for name, runs in left.items()}
last = {name: runs[:, -50:].mean(axis=1) for name, runs in left.items()}
single, double = (runs.mean() for runs in last.values())

experiment.table(
    f"Episodes that go left, in percent, with ε 0.1 and a step of 0.1, {len(seeds):,} seeds",
    ["agent", "at the peak", "episodes 251 to 300", "standard error"],
    [(n, peaks[n], runs.mean(), standard_error(runs)) for n, runs in last.items()],
)
experiment.summary(
    published="Q-learning at first goes left far more often than right, and Double Q-learning "
    "does not (Sutton and Barto, 2nd edition, figure 6.5).",
    ours=f"Q-learning peaks at {peaks['Q-learning']:.0f}% and ends at {single:.1f}%. Double "
    f"Q-learning never passes {peaks['Double Q-learning']:.0f}% and ends at {double:.1f}%. "
    f"Exploring alone gives {LEAST:g}%.",
)
experiment.claim("Q-learning comes to prefer left", peaks["Q-learning"] > 85)
experiment.claim("Double Q-learning never does by much", peaks["Double Q-learning"] < 60)
experiment.claim("it ends nearer the least that ε allows", double < single)

figure = Figure(figsize=(7, 4), layout="constrained")
ax = figure.subplots()
ax.axhline(LEAST, color="grey", linestyle=":", label="optimal with ε 0.1")
learning_curves(left, ax=ax, ylabel="Left from A (%)").set_ylim(0, 100)
experiment.finish(figure, percent_left={name: runs.mean(axis=0) for name, runs in left.items()})
