"""How many steps should a return look ahead?

One step passes news back slowly, and a whole episode is noisy. On the 19-state walk something
between is best, whether by n steps or by λ (Sutton and Barto, figures 7.2 and 12.8).
"""

from typing import Any

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

from experiment import Experiment, standard_error
from tdagents import TabularTD
from tdagents.plots import learning_curves
from tdenvs.arrays import Floats

experiment = Experiment(__doc__)
seeds = range(experiment.seed, experiment.seed + (8 if experiment.quick else 50))
STEPS = [0.1, 0.4, 0.8] if experiment.quick else [0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8, 1.0]
METHODS: dict[str, dict[str, dict[str, Any]]] = {
    "n-step TD": {f"n = {n}": {"n_steps": n} for n in (1, 2, 4, 8, 16, 64, 512)},
    "True online TD(λ)": {
        f"λ = {lam}": {"lam": lam, "traces": "dutch"} for lam in (0, 0.4, 0.8, 0.9, 0.95, 1)
    },
}
env = gym.make("tdenvs:TDRandomWalk-v0", n_states=19, left_reward=-1)
exact = np.linspace(-1, 1, 21)


def error(step: float, seed: int, settings: dict[str, Any]) -> float:
    """The root mean square over the states, averaged over the first ten episodes."""
    values = []
    agent = TabularTD(env, learning_rate=step, seed=seed, **settings)
    agent.learn(episodes=10, callback=lambda agent: values.append(agent.values))
    return float(np.sqrt(np.mean((values - exact)[:, 1:-1] ** 2, axis=1)).mean())


figure, winners = Figure(figsize=(11, 4.5), layout="constrained"), []
means: dict[str, Floats] = {}
for ax, (method, cases) in zip(figure.subplots(1, 2, sharey=True), METHODS.items(), strict=True):
    errors = {
        name: np.array([[error(step, seed, settings) for step in STEPS] for seed in seeds])
        for name, settings in cases.items()
    }
    means |= {name: runs.mean(axis=0) for name, runs in errors.items()}
    best = {name: runs[:, int(means[name].argmin())] for name, runs in errors.items()}
    experiment.table(
        f"{method} at its best step size, {len(seeds)} seeds",
        ["setting", "step size", "error", "standard error"],
        [
            (name, STEPS[means[name].argmin()], runs.mean(), standard_error(runs))
            for name, runs in best.items()
        ],
    )
    shortest, *_, longest = cases
    winner = min(cases, key=lambda name: means[name].min())
    winners.append(f"{winner}, with an error of {means[winner].min():.3f}")
    extremes = min(means[shortest].min(), means[longest].min())
    experiment.claim(
        f"{method} beats both its extremes by 10%", means[winner].min() < 0.9 * extremes
    )
    learning_curves(errors, STEPS, ax=ax, xlabel="Step size", ylabel="Error over ten episodes")
    ax.set(title=method, ylim=(0.16, 0.6))
    ax.legend(frameon=False, ncols=4, loc="lower center")

experiment.summary(
    published="An intermediate n works best (Sutton and Barto, 2nd edition, figure 7.2).",
    ours=f"The best are {winners[0]}, and {winners[1]}.",
)
experiment.finish(figure, step_sizes=STEPS, errors=means)
