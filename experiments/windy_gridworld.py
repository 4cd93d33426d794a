"""Does Sarsa find its way through the wind?

A policy that goes round in circles never ends an episode, so Monte Carlo methods would learn
nothing from it. Sarsa learns during the episode (Sutton and Barto, example 6.5).
"""

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

from experiment import Experiment, standard_error
from tdagents import Sarsa, ValueIteration
from tdagents.plots import draw_maze, learning_curves

STEPS, LATER, START = 8_000, 100_000, 30

experiment = Experiment(__doc__)
seeds = range(experiment.seed, experiment.seed + (20 if experiment.quick else 200))
env = gym.make("tdenvs:TDWindyGridworld-v0")
planner = ValueIteration(env).learn()
shortest = -planner.value(START)

agents = [Sarsa(env, gamma=1, learning_rate=0.5, exploration=0.1, seed=seed) for seed in seeds]
steps = np.arange(0, STEPS + 1, 50)
finished = [agent.learn(STEPS).episode_ends.searchsorted(steps, "right") for agent in agents]
lengths = {"the first": np.array([agent.episode_ends[0] for agent in agents])}
for moment in STEPS, LATER:
    latest = [agent.learn(moment - agent.num_timesteps).episode_returns[-20:] for agent in agents]
    lengths[f"the last 20 by step {moment:,}"] = -np.mean(latest, axis=1)
first, early, late = (runs.mean() for runs in lengths.values())
best = np.median([-agent.episode_returns.max() for agent in agents])

experiment.table(
    f"Steps in an episode with ε 0.1 and a step of 0.5, {len(seeds)} seeds",
    ["episodes", "mean", "standard error", "median"],
    [(name, runs.mean(), standard_error(runs), np.median(runs)) for name, runs in lengths.items()],
)
experiment.summary(
    published="After 8,000 steps an episode takes about 17 steps, and the minimum is 15 "
    "(Sutton and Barto, 2nd edition, example 6.5).",
    ours=f"The minimum is {shortest:g}. The mean over seeds is longer than the book's figure: "
    f"{early:.1f} after {STEPS:,} steps, and {late:.1f} after {LATER:,}.",
)
experiment.claim("the shortest path has 15 steps", round(shortest) == 15)
experiment.claim("the median seed has walked it", best == 15)
experiment.claim("by step 8,000 episodes are over 20 times shorter", early < first / 20)

figure = Figure(figsize=(11, 4), layout="constrained")
curve, grid = figure.subplots(1, 2)
learning_curves({"Sarsa": finished}, steps, ax=curve, xlabel="Steps", ylabel="Episodes")
draw_maze(env, planner.values, planner.policy, ax=grid, title="The optimal values and policy")
grid.set_xticks(range(10), list("0001112210"))
grid.set_xlabel("Upward wind")
experiment.finish(figure, steps=steps, episodes=np.mean(finished, axis=0), lengths=lengths)
