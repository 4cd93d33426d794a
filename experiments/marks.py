"""Training an agent with its defaults, and scoring the deterministic policy that it ends with."""

import importlib.util
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

import tdagents
from control_tasks import Task
from experiment import Experiment
from tdenvs.arrays import Array


class Trial(NamedTuple):
    task: Task
    agent: str
    seeds: int = 10
    episodes: int = 20
    """For the test, which starts from other seeds than any training does."""
    settings: Mapping[str, Any] = {}
    wrap: Callable[[Any], Any] = lambda env: env


def final_score(trial: Trial, seed: int) -> float:
    env = trial.wrap(
        gym.wrappers.RecordEpisodeStatistics(gym.make(trial.task.env, **trial.task.env_settings))
    )
    agent = getattr(tdagents, trial.agent)(env, seed=seed, **trial.settings)
    return test(agent.learn(trial.task.steps), env, trial.task, trial.episodes)


def test(agent: Any, env: gym.Env[Any, Any], task: Task, episodes: int) -> float:
    """The environment records its episodes, so the return is in its own units under any wrapper."""
    scores = []
    for number in range(episodes):
        (observation, info), state = env.reset(seed=10**6 + number), None
        while "episode" not in info:
            action, state = agent.predict(observation, state, deterministic=True)
            observation, *_, info = env.step(action)
        total, length = info["episode"]["r"], info["episode"]["l"]
        by_kind = {
            "return": total,
            "mean reward": total / length,
            "success": info.get("is_success"),
        }
        scores.append(float(by_kind[task.score] or 0))
    return float(np.mean(scores))


def require(experiment: Experiment, *modules: str) -> None:
    if not experiment.quick and not all(map(importlib.util.find_spec, modules)):
        sys.exit(f"This experiment needs {' and '.join(modules)}, which `make results` installs")


def run_trials(experiment: Experiment, trials: Mapping[tuple[str, str], Trial]) -> dict[Any, Array]:
    """The scores of each (task, agent), which also go into a table."""
    runs = [
        (name, experiment.seed + n) for name, trial in trials.items() for n in range(trial.seeds)
    ]
    found = experiment.over_seeds(lambda run, _: final_score(trials[run[0]], run[1]), runs, [0])
    scores = {name: np.ravel([found[run] for run in runs if run[0] == name]) for name in trials}
    experiment.table(
        "The final deterministic policy",
        ["task", "agent", "steps", "mark", "seeds that reach it", "mean", "worst"],
        [
            (
                *name,
                f"{trial.task.steps:,}",
                trial.task.mark,
                f"{np.sum(scores[name] >= trial.task.mark)} of {trial.seeds}",
                _mean_and_error(scores[name]),
                scores[name].min(),
            )
            for name, trial in trials.items()
        ],
    )
    return scores


def _mean_and_error(scores: Array) -> str:
    digits = 0 if abs(scores.mean()) > 50 else 3
    error = scores.std() / max(len(scores) - 1, 1) ** 0.5
    return f"{scores.mean():,.{digits}f} ± {error:,.{digits}f}"


def draw_shares(names: Sequence[tuple[str, str]], shares: Sequence[float]) -> Figure:
    figure = Figure(figsize=(8, 1 + 0.28 * len(names)), layout="constrained")
    axes = figure.subplots()
    axes.barh([": ".join(name) for name in names], shares)
    axes.axvline(0.8, color="k", linestyle=":")
    axes.set(
        xlim=(0, 1), ylim=(len(names) - 0.4, -0.6), xlabel="Share of seeds that end at the mark"
    )
    axes.spines[["top", "right"]].set_visible(False)
    return figure
