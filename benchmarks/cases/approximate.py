"""Supervised models, Hopfield and TD(λ)

A fit has default settings on both sides, and is scored on held-out rows. The clouds are five
overlapping classes in 40 dimensions. The digits are scikit-learn's, with a quarter held out. Times
on an environment include stepping it.
"""

import importlib
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

import tdagents
from cases.inputs import counting, maze, stepping
from timing import ENVIRONMENT, SEED, Case, Done, Work, timed

_PEERS = {
    "Perceptron": ("linear_model", "Perceptron"),
    "LogisticRegression": ("linear_model", "LogisticRegression"),
    "MLP": ("neural_network", "MLPClassifier"),
}


def clouds(rows: int) -> list[Any]:
    """Rows to learn, rows to test, and the classes of both. Each class is two clouds."""
    rng = np.random.default_rng(SEED)
    centres, mixing = 0.6 * rng.normal(size=(10, 40)), np.eye(40) + 0.15 * rng.normal(size=(40, 40))
    cloud = rng.integers(10, size=rows + 2000)
    x = (centres[cloud] + rng.normal(size=(len(cloud), 40))) @ mixing
    return [x[:rows], x[rows:], cloud[:rows] % 5, cloud[rows:] % 5]


def digits(_: int) -> list[Any]:
    """The peer needs its pixels scaled, so both get them so."""
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split

    x, y = load_digits(return_X_y=True)
    return list(train_test_split(x / 16, y, random_state=SEED, stratify=y))


def our_model(name: str, **settings: Any) -> Any:
    return getattr(tdagents, name)(seed=SEED, **settings)


def peer_model(name: str, **settings: Any) -> Any:
    module, kind = _PEERS[name]
    library = importlib.import_module(f"sklearn.{module}")
    warnings.filterwarnings("ignore", module="sklearn")  # that it has not converged
    return getattr(library, kind)(random_state=SEED, **settings)


def fitting(model: Any, data: list[Any]) -> Callable[[], Done]:
    x, test_x, y, test_y = data
    return lambda: timed(lambda: model.fit(x, y))._replace(accuracy=model.score(test_x, test_y))


def fit_case(name: str, model: str, data: Callable[[int], Any], sizes: tuple[int, ...]) -> Case:
    return Case(
        name,
        f"`{model}.fit` on the {data.__name__}",
        lambda rows: fitting(our_model(model), data(rows)),
        sizes,
        "rows",
        None,
        {"scikit-learn": lambda rows: fitting(peer_model(model), data(rows))},
        time_power=1,
        memory_power=1,
    )


def shortest_fit(make: Callable[[int], Any], data: list[Any], accuracy: float = 0.96) -> Work:
    """Epochs grow by a quarter at each try."""
    fits = (fitting(make(n), data) for n in sorted({round(1.25**k) for k in range(26)}))
    return next(fit for fit in fits if (fit().accuracy or 0) >= accuracy)


def shortest_peer_fit(step_size: float, rows: int) -> Work:
    make = partial(peer_model, "MLP", learning_rate_init=step_size)
    return shortest_fit(lambda epochs: make(max_iter=epochs), digits(rows))


def classifying(model: Any, rows: int) -> Work:
    x, _, y, _ = clouds(100)
    return counting(rows, partial(model.fit(x, y).predict, clouds(rows)[0]))


def remembering(units: int) -> Work:
    rng = np.random.default_rng(SEED)
    patterns = rng.choice([-1, 1], (units // 20, units))
    cues = patterns * np.where(rng.random(patterns.shape) < 0.1, -1, 1)
    return counting(len(cues), lambda: tdagents.Hopfield(seed=SEED).fit(patterns).predict(cues))


def torch_td(hidden: int, steps: int = 500, lam: float = 0.8, alpha: float = 1e-4) -> Work:
    """Online TD(λ) under a random policy, with one forward and one backward pass a step."""
    import torch
    from torch.nn import Linear, ReLU, Sequential

    torch.set_num_threads(1)
    net, env = Sequential(Linear(4, hidden), ReLU(), Linear(hidden, 1)), gym.make("CartPole-v1")
    weights, rng = list(net.parameters()), np.random.default_rng(SEED)
    traces = [torch.zeros_like(part) for part in weights]

    def work() -> float:
        observation, _ = env.reset(seed=SEED)
        for _ in range(steps):
            following, reward, terminated, truncated, _ = env.step(int(rng.random() * 2))
            now, then = net(torch.from_numpy(np.array([observation, following])))[:, 0]
            error = float(reward) + (0 if terminated else then.item()) - now.item()
            gradients = torch.autograd.grad(now, weights)
            with torch.no_grad():
                torch._foreach_add_(traces, gradients)
                torch._foreach_add_(weights, traces, alpha=alpha * error)
                torch._foreach_mul_(traces, 0 if terminated or truncated else lam)
            observation = env.reset()[0] if terminated or truncated else following
        return steps

    return work


def learning(agent: str, env: gym.Env[Any, Any], steps: int = 5000, **settings: Any) -> Work:
    return counting(steps, partial(our_model(agent, env=env, **settings).learn, steps))


def td_fitting(sequences: int) -> Work:
    rng = np.random.default_rng(SEED)
    walks = [rng.normal(size=(n, 8)).cumsum(axis=0) for n in rng.integers(5, 50, sequences)]
    outcomes = [walk[-1].sum() for walk in walks]
    steps = sum(map(len, walks))
    return counting(steps, lambda: our_model("TDLambda").fit(walks, outcomes, epochs=1))


CASES = [
    fit_case("perceptron", "Perceptron", clouds, (200, 5_000, 50_000)),
    fit_case("logistic", "LogisticRegression", clouds, (200, 5_000, 50_000)),
    fit_case("mlp", "MLP", clouds, (100, 500, 5_000)),
    fit_case("perceptron-digits", "Perceptron", digits, (1_347,)),
    fit_case("logistic-digits", "LogisticRegression", digits, (1_347,)),
    Case(
        "mlp-digits",
        "the shortest `MLP.fit` that gets 96% of the digits right",
        lambda rows: shortest_fit(lambda epochs: our_model("MLP", epochs=epochs), digits(rows)),
        (1_347,),
        "rows",
        None,
        {
            "scikit-learn": partial(shortest_peer_fit, 0.001),
            "the same at a step size of 0.02": partial(shortest_peer_fit, 0.02),
        },
        {1_347: 2},
    ),
    Case(
        "mlp-predict",
        "`MLP.predict` with 100 hidden units",
        lambda rows: classifying(our_model("MLP", hidden=100, epochs=5), rows),
        (1, 5_000, 50_000),
        "at once",
        "rows",
        {"scikit-learn": lambda rows: classifying(peer_model("MLP", max_iter=5), rows)},
        memory_power=1,
    ),
    Case(
        "hopfield",
        "storing a pattern for every 20 units, and recalling each with 10% of it wrong",
        remembering,
        (100, 400, 4_000),
        "units",
        "patterns",
        time_power=2,
        memory_power=2,
    ),
    Case(
        "td-network",
        "`TDLambda` with a network on `CartPole-v1`",
        lambda n: learning("TDLambda", gym.make("CartPole-v1"), hidden=n),
        (16, 64, 640),
        "units",
        "steps",
        {"PyTorch": torch_td, ENVIRONMENT: lambda _: stepping(gym.make("CartPole-v1"))},
        {64: 10},
        time_power=1,
    ),
    Case(
        "td-one-hot",
        "linear `TDLambda` in a maze",
        lambda cells: learning("TDLambda", maze(cells), gamma=0.99),
        (16, 10_000, 100_000),
        "cells",
        "steps",
        memory_power=1,
    ),
    Case(
        "td-fit",
        "`TDLambda.fit` with a network: one pass over sequences of 5 to 50 steps",
        td_fitting,
        (10, 1_000, 10_000),
        "sequences",
        "steps",
        memory_power=1,
    ),
]
