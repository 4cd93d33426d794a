"""How near the tabular learners come to the exact answers with default settings."""

from typing import Any

import gymnasium as gym
import numpy as np

from tdagents import QLearning, Sarsa, TabularTD, ValueIteration
from tdagents.tabular.sources import read_table

STEPS = 1_000_000


def prediction(name: str, n_seeds: int, **options: Any) -> None:
    env = gym.make(name, **options)
    exact = ValueIteration(env).learn().values
    learnt = [TabularTD(env, seed=seed).learn(STEPS).values for seed in range(n_seeds)]
    low, median, high = np.percentile(np.abs(learnt - exact).max(axis=1), [25, 50, 75])
    print(
        f"TabularTD, {name} {options or ''}: worst error {median:.4f} "
        f"(median of {n_seeds} seeds; quartiles {low:.4f} to {high:.4f})"
    )


def control(name: str, kind: type[QLearning] | type[Sarsa], n_seeds: int = 20) -> None:
    env = gym.make(name)
    planner, start = ValueIteration(env, gamma=0.99).learn(), read_table(env.unwrapped).start
    assert start is not None
    optimum = start @ planner.values
    earned = [start @ planner.evaluate(kind(env, seed=s).learn(STEPS)) for s in range(n_seeds)]
    short = np.abs(1 - earned / optimum)
    print(
        f"{kind.__name__}, {name}: within 2% of the optimum in {np.sum(short <= 0.02)} of "
        f"{n_seeds} seeds; short by {np.median(short):.1%} (median), {short.max():.1%} (worst)"
    )


if __name__ == "__main__":
    prediction("TDMazePassive-v0", 200)
    prediction("TDRandomWalk-v0", 20, n_states=19)
    for name in ("TDMaze-v0", "FrozenLake-v1", "FrozenLake8x8-v1", "Taxi-v4", "CliffWalking-v1"):
        control(name, QLearning)
        control(name, Sarsa)
