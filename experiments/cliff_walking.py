"""Who does better beside a cliff while still exploring, Q-learning or Sarsa?

Q-learning learns the shortest path, along the edge, and its exploring moves keep taking it over.
Sarsa counts those moves in, and goes the long way (Sutton and Barto, example 6.6).
"""

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

from experiment import Experiment, standard_error
from tdagents import QLearning, Sarsa, ValueIteration
from tdagents.plots import learning_curves
from tdagents.tabular.control import TabularControl

EPISODES, SETTLED = 500, slice(300, None)
START, GOAL, SHAPE = 36, 47, (4, 12)

experiment = Experiment(__doc__)
seeds = range(experiment.seed, experiment.seed + (30 if experiment.quick else 200))
env = gym.make("CliffWalking-v1")
optimum = ValueIteration(env).learn().value(START)


def greedy_path(agent: TabularControl) -> list[int]:
    """The states that the agent passes when it does not explore. It may not reach the goal."""
    path = [env.reset()[0]]
    while path[-1] != GOAL and len(path) < 100:
        path.append(env.step(agent.predict(path[-1], deterministic=True)[0])[0])
    return path


returns, paths = {}, {}
for name, kind in {"Q-learning": QLearning, "Sarsa": Sarsa}.items():
    agents = [kind(env, gamma=1, learning_rate=0.5, exploration=0.1, seed=seed) for seed in seeds]
    returns[name] = np.array([agent.learn(episodes=EPISODES).episode_returns for agent in agents])
    paths[name] = sorted(map(greedy_path, agents), key=len)[len(agents) // 2]
earned = {name: runs[:, SETTLED].mean(axis=1) for name, runs in returns.items()}

experiment.table(
    f"Episodes 301 to 500 with ε 0.1 and a step of 0.5, {len(seeds)} seeds; "
    f"the optimum is {optimum:g}",
    ["agent", "reference", "mean return", "standard error", "median steps when greedy"],
    [
        (
            name,
            f"about {known}",
            runs.mean(),
            standard_error(runs),
            len(paths[name]) - 1,
        )
        for (name, runs), known in zip(earned.items(), [-50, -25], strict=True)
    ],
)
experiment.summary(
    published="While exploring, Sarsa earns about −25 an episode and Q-learning about −50 "
    "(Sutton and Barto, 2nd edition, the plot in example 6.6).",
    ours=f"Sarsa earns {earned['Sarsa'].mean():.1f} and Q-learning "
    f"{earned['Q-learning'].mean():.1f}.",
)
experiment.claim("Q-learning finds the shortest path", len(paths["Q-learning"]) - 1 == -optimum)
experiment.claim("Sarsa takes a longer one", -optimum < len(paths["Sarsa"]) - 1 < 25)
experiment.claim("exploring, Q-learning earns about −50", abs(earned["Q-learning"].mean() + 50) < 5)
experiment.claim("exploring, Sarsa earns about −25", abs(earned["Sarsa"].mean() + 25) < 5)

figure = Figure(figsize=(8, 7), layout="constrained")
curves, grid = figure.subplots(2, height_ratios=[3, 2])
curves.axhline(optimum, color="grey", linestyle=":", label="optimum")
learning_curves(returns, ax=curves, smooth=10).set_ylim(-100, 0)
grid.imshow(np.isin(np.arange(48), range(START + 1, GOAL)).reshape(SHAPE), "Greys", vmax=2.5)
grid.text(5.5, 3, "The cliff", ha="center", va="center")
for shift, path in zip([0.06, -0.06], paths.values(), strict=True):
    rows, columns = np.unravel_index(path, SHAPE)
    grid.plot(columns + shift, rows + shift, marker=".")
grid.set(xticks=[], yticks=[], title="The median seed's path when it does not explore")
experiment.finish(figure, mean_returns={n: r.mean(axis=0) for n, r in returns.items()}, paths=paths)
