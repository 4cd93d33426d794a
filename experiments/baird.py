"""Can off-policy TD with features diverge, and does the gradient correction prevent it?

In Baird's counterexample every value is 0, and the features can represent that. The behaviour
policy takes the dashed action six times in seven, and the target policy never does.
"""

from typing import Any

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

import tdenvs  # noqa: F401
from experiment import Experiment, mean_and_error
from tdagents import TDLambda

FEATURES = np.block([[2 * np.eye(6), np.zeros((6, 1)), np.ones((6, 1))], [np.zeros(6), 1, 2]])
FIRST_WEIGHTS = [1, 1, 1, 1, 1, 1, 10, 1]
METHODS: dict[str, dict[str, Any]] = {
    "Semi-gradient TD": {"learning_rate": 0.01},
    "TDC": {"learning_rate": 0.005, "correction_rate": 0.05},
}
STEPS = np.arange(0, 1001, 10)

experiment = Experiment(__doc__)
seeds = range(experiment.seed, experiment.seed + (2 if experiment.quick else 20))


def weights_over_time(method: str, seed: int) -> list[Any]:
    agent = TDLambda(
        gym.make("TDBaird-v0"),
        policy=[1] * 7,
        behaviour=[[6 / 7, 1 / 7]] * 7,
        features=lambda state: FEATURES[state],
        gamma=0.99,
        lam=0,
        scale=False,
        bias=False,
        seed=seed,
        **METHODS[method],
    )
    agent.value(0)  # a function's features are counted when it is first called
    weights = agent.network.layers()[0][0][:, 0]
    weights[:] = FIRST_WEIGHTS
    return [(agent.learn(step - agent.num_timesteps), weights.copy())[1] for step in STEPS.tolist()]


runs = experiment.over_seeds(weights_over_time, METHODS, seeds)
errors = {name: np.sqrt(np.mean((w @ FEATURES.T) ** 2, axis=-1)) for name, w in runs.items()}
semi, tdc = (each[:, -1] for each in errors.values())
first = errors["TDC"][0, 0]

experiment.table(
    f"The RMS error of the values, over {len(seeds)} seeds",
    ["method", "at first", "after 1,000 steps", "worst seed"],
    [
        (
            name,
            first,
            mean_and_error(e[:, -1], 1),
            e[:, -1].max(),
        )
        for name, e in errors.items()
    ],
)
experiment.summary(
    published="Semi-gradient TD's weights grow without bound, and TDC's do not, though its value "
    "error stays near 2 for a long time (Sutton and Barto 2018, figures 11.2 and 11.5).",
    ours=f"From {first:.1f}, the error goes to {semi.mean():.0f} with semi-gradient TD, and to "
    f"{tdc.mean():.1f} with TDC.",
)
experiment.claim("semi-gradient TD's error grows tenfold in every seed", semi.min() > 10 * first)
experiment.claim("TDC's error falls in every seed", tdc.max() < first)

figure = Figure(figsize=(11, 4), layout="constrained")
for axes, (name, weights) in zip(figure.subplots(1, 2), runs.items(), strict=True):
    axes.plot(STEPS, weights[0], label=[f"w{number}" for number in range(1, 9)], linewidth=1)
    axes.plot(STEPS, errors[name][0], "k--", label="RMS error")
    axes.set(title=f"{name}, first seed", xlabel="Steps")
    axes.spines[["top", "right"]].set_visible(False)
figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
experiment.finish(figure, steps=STEPS, errors=errors)
