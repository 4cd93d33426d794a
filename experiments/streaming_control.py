"""In the same CPU time, does learning from each step as it comes do better than PPO?

`ActorCritic` keeps no buffer, and makes one small update a step. Stable-Baselines3's PPO learns
from batches, with its defaults and with RL Baselines3 Zoo's settings. All have one thread.
"""

import importlib.util
import sys
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from contenders import Log, run
from control_tasks import TASKS
from experiment import Experiment, standard_error
from tdagents.plots import learning_curves
from tdenvs.arrays import Floats

SECONDS, WINDOW = 6, 20
NAMES = {"ActorCritic": "ActorCritic", "default": "default PPO", "tuned": "tuned PPO"}

experiment = Experiment(__doc__)
if not importlib.util.find_spec("sb3_contrib"):
    sys.exit('This experiment needs Stable-Baselines3: pip install -e ".[sb3]"')
quick = experiment.quick
tasks = ["CartPole"] if quick else ["CartPole", "Acrobot", "Pendulum"]
seeds = range(experiment.seed, experiment.seed + (1 if quick else 3))


def budget(contender: str) -> dict[str, Any]:
    """The quick run counts steps, so that its claim does not depend on the machine."""
    return {"steps": 20_000 if contender == "ActorCritic" else 1} if quick else {"seconds": SECONDS}


def recent_mean(log: Log, moments: Floats) -> Floats:
    """Of the last episodes to have ended by each moment. Until one has, the first stands."""
    ended = np.maximum(np.searchsorted(log.times, moments, "right"), 1)
    return np.array([np.mean(log.scores[max(n - WINDOW, 0) : n]) for n in ended])


logs = {
    task: {
        label: [run(TASKS[task], who, seed, **budget(who)) for seed in seeds]
        for who, label in NAMES.items()
    }
    for task in tasks
}
moments = np.linspace(0, 2 if quick else SECONDS, 121)
curves = {
    task: {
        label: np.array([recent_mean(log, moments) for log in runs]) for label, runs in of.items()
    }
    for task, of in logs.items()
}
last = {
    task: {
        label: np.array([np.mean(x.scores[-WINDOW:]) for x in runs]) for label, runs in of.items()
    }
    for task, of in logs.items()
}

experiment.table(
    f"The mean return of the last {WINDOW} training episodes, "
    + ("in one short run" if quick else f"after {SECONDS} CPU seconds, over {len(seeds)} seeds"),
    ["task", "learner", "return", "steps", "mark", "seeds that reached it"],
    [
        (
            task,
            label,
            f"{ends.mean():.0f}" + ("" if quick else f" ± {standard_error(ends):.0f}"),
            f"{np.mean([log.steps for log in logs[task][label]]):,.0f}",
            TASKS[task].mark,
            sum(log.has_reached_mark for log in logs[task][label]),
        )
        for task in tasks
        for label, ends in last[task].items()
    ],
)
experiment.summary(
    published="Networks can learn control from each step as it comes, with traces and no replay "
    "(Elsayed, Vasan and Mahmood 2024). The comparison by CPU time is our own.",
    ours="; ".join(
        f"{task}: " + ", ".join(f"{label} {ends.mean():.0f}" for label, ends in last[task].items())
        for task in tasks
    ),
)
if quick:
    mean = np.mean(logs["CartPole"]["ActorCritic"][0].scores[-2 * WINDOW :])
    experiment.claim("ActorCritic balances for 100 steps", mean > 100)
for task in [] if quick else tasks:
    reached = [log.has_reached_mark for log in logs[task]["ActorCritic"]]
    experiment.claim(f"{task}: ActorCritic reaches the mark in most seeds", np.mean(reached) > 0.5)
    ours, *theirs = (runs.mean() for runs in curves[task].values())
    experiment.claim(
        f"{task}: over the whole run it earns more than either PPO", ours > max(theirs)
    )

figure = Figure(figsize=(4 * max(len(tasks), 1.5), 3.6), layout="constrained")
for number, task in enumerate(tasks, 1):
    ax = figure.add_subplot(1, len(tasks), number, title=task)
    ax.axhline(TASKS[task].mark, color="grey", linestyle=":", label="mark")
    learning_curves(curves[task], moments, ax=ax, xlabel="CPU seconds")
    ax.legend().remove()
figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
experiment.finish(figure, seconds=moments, returns=curves)
