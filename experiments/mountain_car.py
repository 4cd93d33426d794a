"""Can Sarsa(λ) with tiles learn to drive away from the goal in order to reach it?

The car is too weak to climb the hill, and must first back up the other one. Each step costs 1. The
values begin at 0, which is so hopeful that the agent explores with no random moves (Sutton and
Barto, example 10.1). There are 8 tilings of 8 by 8, and traces accumulate.
"""

from typing import Any

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

from experiment import Experiment, mean_and_error
from tdagents import SarsaLambda, Tiles
from tdagents.plots import learning_curves
from tdenvs.arrays import Floats

TILINGS, LAMBDAS, STEP = 8, (0.0, 0.5, 0.9), 0.2

experiment = Experiment(__doc__)
seeds = range(experiment.seed, experiment.seed + (2 if experiment.quick else 10))
episodes, snapshots = 30 if experiment.quick else 150, (1, 12, 1000)


def new_agent(lam: float, seed: int) -> SarsaLambda:
    env = gym.make("MountainCar-v0", max_episode_steps=10_000)  # the usual 200 cut it short
    settings: dict[str, Any] = {"gamma": 1, "learning_rate": STEP / TILINGS, "exploration": 0}
    return SarsaLambda(env, features=Tiles(8, TILINGS), lam=lam, seed=seed, **settings)


def lengths(lam: float, seed: int) -> Floats:
    return -new_agent(lam, seed).learn(episodes=episodes).episode_returns


steps = experiment.over_seeds(lengths, LAMBDAS, seeds)

agent, surfaces = new_agent(LAMBDAS[-1], experiment.seed), {}
positions, velocities = np.meshgrid(np.linspace(-1.2, 0.5, 50), np.linspace(-0.07, 0.07, 50))
states = np.column_stack([positions.ravel(), velocities.ravel()])
for episode in snapshots:
    agent.learn(episodes=episode - agent.num_episodes)
    surfaces[episode] = -agent.value(states).reshape(positions.shape)
starts = np.column_stack([np.linspace(-0.6, -0.4, 21), np.zeros(21)])
predicted, taken = -agent.value(starts).mean(), -agent.episode_returns[-50:].mean()
worst_position, worst_velocity = states[surfaces[snapshots[-1]].argmax()]


def with_error(runs: Floats) -> str:
    means = runs.mean(axis=1)
    return mean_and_error(means, 0)


experiment.table(
    f"Steps an episode with α = {STEP}/{TILINGS}, over {len(seeds)} seeds",
    ["λ", "first 20 episodes", f"episodes {episodes - 9} to {episodes}"],
    [(lam, with_error(runs[:, :20]), with_error(runs[:, -10:])) for lam, runs in steps.items()],
)
experiment.table(
    f"The cost to go after {snapshots[-1]:,} episodes with λ = {LAMBDAS[-1]}, in the first seed",
    ["predicted from the start", "steps in the last 50 episodes", "highest", "at", "velocity"],
    [(predicted, taken, surfaces[snapshots[-1]].max(), worst_position, worst_velocity)],
)
experiment.summary(
    published="The cost to go grows into a hill over the valley floor, and traces speed up "
    "learning (Sutton and Barto, 2nd edition, example 10.1 and section 12.7).",
    ours=f"The first 20 episodes take {steps[LAMBDAS[-1]][:, :20].mean():.0f} steps each with "
    f"λ = {LAMBDAS[-1]}, and {steps[0][:, :20].mean():.0f} with no trace. In the end the car takes "
    f"{taken:.0f} steps, and predicts {predicted:.0f}.",
)
experiment.claim("traces speed up learning", steps[LAMBDAS[-1]].mean() < 0.75 * steps[0].mean())
experiment.claim("the car learns to arrive within 140 steps", taken < 140)
experiment.claim("it predicts its steps to within a tenth", abs(predicted / taken - 1) < 0.1)
experiment.claim(
    "the cost is highest nearly at rest in the valley",
    abs(worst_position + 0.52) < 0.3 and abs(worst_velocity) < 0.02,
)

figure = Figure(figsize=(11, 7), layout="constrained")
rows = figure.add_gridspec(2, height_ratios=[5, 4])
top, bottom = figure.add_subfigure(rows[0]), figure.add_subfigure(rows[1])
for number, (episode, surface) in enumerate(surfaces.items(), 1):
    ax = top.add_subplot(1, len(surfaces), number, projection="3d")
    ax.plot_surface(positions, velocities, surface, cmap="viridis")
    ax.set(title=f"Cost to go after episode {episode:,}", xlabel="Position", ylabel="Velocity")
    ax.set(xticks=[-1.2, -0.5, 0.5], yticks=[-0.07, 0, 0.07])
    ax.set_box_aspect(None, zoom=0.85)
curves = {f"λ = {lam:g}": runs for lam, runs in steps.items()}
learning_curves(curves, ax=bottom.subplots(), smooth=3, ylabel="Steps").set_yscale("log")
experiment.finish(figure, steps=curves, cost_to_go=surfaces)
