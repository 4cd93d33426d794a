"""How near TDLambda's default settings come to the true values."""

import gymnasium as gym
import numpy as np

import tdenvs  # noqa: F401
from tdagents import TDLambda, ValueIteration

SEEDS = range(10)
WORLDS = {
    "The passive maze": (gym.make("TDMazePassive-v0"), 300_000),
    "A walk of 9 states": (gym.make("TDRandomWalk-v0", n_states=9), 50_000),
    "A walk of 19 states": (gym.make("TDRandomWalk-v0", n_states=19), 200_000),
    "A walk of 35 states": (gym.make("TDRandomWalk-v0", n_states=35), 600_000),
}

for name, (env, steps) in WORLDS.items():
    exact = ValueIteration(env).learn().values
    worst = [abs(TDLambda(env, seed=seed).learn(steps).values - exact).max() for seed in SEEDS]
    print(
        f"{name}, {steps:,} steps: the worst state is off by {np.median(worst):.3f} in the median "
        f"seed, and by at most {max(worst):.3f}; target 0.05"
    )

pole = gym.make("CartPole-v1")
starts = [pole.reset(seed=seed)[0] for seed in range(200)]
agents = [TDLambda(pole, seed=seed).learn(50_000) for seed in SEEDS]
truth = np.concatenate([agent.episode_returns for agent in agents]).mean()
gaps = np.array([agent.value(starts).mean() / truth - 1 for agent in agents])
print(
    f"CartPole-v1, 50,000 steps: the start's value is from {gaps.min():+.0%} to {gaps.max():+.0%} "
    f"off the random policy's mean return of {truth:.1f}; target 20%"
)
