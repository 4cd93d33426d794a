"""What are the cells of the 4x3 maze worth, and when does TD agree with dynamic programming?

With a constant step size, TD never settles: each update keeps moving a value by the same share of
the latest surprise, so more steps do not help. A step size that falls does settle.
"""

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

from experiment import Experiment
from tdagents import TabularTD, ValueIteration
from tdagents.plots import draw_maze, learning_curves
from tdenvs.arrays import Floats

CELLS = [0, 1, 2, 4, 5, 7, 8, 9, 10]  # the states that are not exits
PASSIVE = [-0.0380, 0.0886, 0.2152, -0.1646, -0.4430, -0.2911, -0.4177, -0.5443, -0.7722]
ACTIVE = [0.8116, 0.8678, 0.9178, 0.7616, 0.6603, 0.7053, 0.6553, 0.6114, 0.3879]
STEPS = np.geomspace(100, 1_000_000, 17).round().astype(int)

experiment = Experiment(__doc__)
seeds = range(experiment.seed, experiment.seed + (7 if experiment.quick else 20))
passive, active = gym.make("TDMazePassive-v0"), gym.make("TDMaze-v0")
planner = ValueIteration(passive).learn()
plan = ValueIteration(active).learn()


def td_values(learning_rate: float | None, seed: int) -> list[Floats]:
    """TD's values after each number of steps."""
    agent = TabularTD(passive, learning_rate=learning_rate, seed=seed)
    return [agent.learn(steps - agent.num_timesteps).values for steps in STEPS]


rates = {"constant step 0.1": 0.1, "constant step 0.01": 0.01, "falling step (default)": None}
runs = experiment.over_seeds(lambda name, seed: td_values(rates[name], seed), rates, seeds)
errors = {name: np.abs(values - planner.values).max(axis=2) for name, values in runs.items()}
medians = {name: np.median(error, axis=0) for name, error in errors.items()}
constant, falling = "constant step 0.1", "falling step (default)"
sweeps = list(planner.sweeps())

columns = {
    "exact": planner.values,
    "10 sweeps": sweeps[10],
    "50 sweeps": sweeps[50],
    "TD, step 0.1": runs[constant][0, -1],
    "TD, default": runs[falling][0, -1],
}
experiment.table(
    f"Passive maze: dynamic programming, and TD after a million steps with seed {seeds[0]}",
    ["state", "reference", *columns],
    [
        (state, f"{known:.4f}", *(f"{values[state]:.4f}" for values in columns.values()))
        for state, known in zip(CELLS, PASSIVE, strict=True)
    ],
)
experiment.table(
    "Maze with actions",
    ["state", "reference", "exact", "action"],
    [
        (state, f"{known:.4f}", f"{plan.values[state]:.4f}", "↑→↓←"[plan.policy[state]])
        for state, known in zip(CELLS, ACTIVE, strict=True)
    ],
)
experiment.table(
    f"TD's error in its worst cell, median of {len(seeds)} seeds",
    ["step size", *(f"{steps:,} steps" for steps in STEPS[8::4]), "quartiles at the end"],
    [
        (name, *medians[name][8::4], "{:.3f} to {:.3f}".format(*np.percentile(e[:, -1], [25, 75])))
        for name, e in errors.items()
    ],
)
experiment.summary(
    published="With the best moves, the start is worth 0.705 (Russell and Norvig, 3rd edition, "
    "chapter 17). The book gives three decimals. The reference columns below are "
    "computed: they are exact solutions, to four.",
    ours=f"{plan.values[7]:.4f}. Under random moves, TD ends {medians[falling][-1]:.3f} off with a "
    f"falling step, and {medians[constant][-1]:.2f} off with a step of 0.1.",
)
experiment.claim(
    "dynamic programming gives both mazes' utilities to 1e-4",
    np.allclose([planner.values[CELLS], plan.values[CELLS]], [PASSIVE, ACTIVE], 0, 1e-4),
)
experiment.claim("with a falling step, TD ends within 0.02", medians[falling][-1] < 0.02)
experiment.claim("with a step of 0.1, it is still over 0.1 off", medians[constant][-1] > 0.1)

figure = Figure(figsize=(12, 7.5), layout="constrained")
axes = figure.subplot_mosaic("abc;dee")
draw_maze(passive, planner.values, ax=axes["a"], title="Random moves: exact")
draw_maze(passive, runs[constant][0, -1], ax=axes["b"], title="TD with a step of 0.1")
draw_maze(passive, runs[falling][0, -1], ax=axes["c"], title="TD with a falling step")
draw_maze(active, plan.values, plan.policy, ax=axes["d"], title="Best moves: exact")
learning_curves(
    errors, STEPS, ax=axes["e"], band="quartiles", xlabel="Steps", ylabel="Error in the worst cell"
).set(xscale="log", yscale="log")
experiment.finish(figure, steps=STEPS, errors=errors, passive=planner.values, active=plan.values)
