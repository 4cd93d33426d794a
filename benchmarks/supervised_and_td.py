"""MLP beside scikit-learn on its digits, and TDLambda beside the same loop in PyTorch."""

import itertools
import time
import warnings
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from sklearn import linear_model
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

from tdagents import MLP, LogisticRegression, Perceptron, TDLambda
from timing import compare

SEEDS = range(5)
warnings.simplefilter("ignore", ConvergenceWarning)
torch.set_num_threads(1)


def digits(seed: int) -> list[Any]:
    """Training and test sets. The peer needs its pixels scaled, so both get them so."""
    x, y = load_digits(return_X_y=True)
    return list(train_test_split(x / 16, y, random_state=seed, stratify=y))


def fit_and_score(model: Any, data: list[Any]) -> tuple[float, float]:
    train_x, test_x, train_y, test_y = data
    start = time.process_time()
    model.fit(train_x, train_y)
    return time.process_time() - start, model.score(test_x, test_y)


def time_to_reach(accuracy: float, make: Callable[[int], Any], data: list[Any]) -> float:
    """The time of the shortest fit that is so accurate. Epochs grow by a quarter at each try."""
    for epochs in sorted({round(1.25**k) for k in range(26)}):
        seconds, score = fit_and_score(make(epochs), data)
        if score >= accuracy:
            return seconds
    return np.inf


def digits_trial(seed: int) -> list[float]:
    data = digits(seed)
    ours = fit_and_score(MLP(seed=seed), data)
    peer = fit_and_score(MLPClassifier(random_state=seed), data)
    makers: list[Callable[[int], Any]] = [
        lambda epochs: MLP(epochs=epochs, seed=seed),
        lambda epochs: MLPClassifier(max_iter=epochs, random_state=seed),
        lambda epochs: MLPClassifier(max_iter=epochs, learning_rate_init=0.02, random_state=seed),
    ]
    return [*ours, *peer, *(time_to_reach(peer[1] - 0.02, make, data) for make in makers)]


def torch_td(env: gym.Env[Any, Any], steps: int, lam: float = 0.8, alpha: float = 1e-3) -> int:
    """Online TD(λ) under a random policy, with one forward and one backward pass a step."""
    net = torch.nn.Sequential(torch.nn.Linear(4, 64), torch.nn.ReLU(), torch.nn.Linear(64, 1))
    weights, rng = list(net.parameters()), np.random.default_rng(0)
    traces = [torch.zeros_like(part) for part in weights]
    observation, _ = env.reset(seed=0)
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


def main() -> None:
    MLP(epochs=1).fit([[0], [1]], [0, 1]).predict([[0]])  # compile
    trials = np.array([digits_trial(seed) for seed in SEEDS])
    for name, (seconds, scores) in {"MLP": trials.T[:2], "scikit-learn": trials.T[2:4]}.items():
        error = scores.std(ddof=1) / len(scores) ** 0.5
        print(f"Digits, {name}: {scores.mean():.1%} ± {error:.1%} in {np.median(seconds):.3f} s")
    for name, column in {"its defaults": 5, "a step size of 0.02": 6}.items():
        ratios = trials[:, column] / trials[:, 4]
        print(
            f"To within 2 points of scikit-learn, against {name}: {np.median(ratios):.1f}x "
            f"({ratios.min():.1f} to {ratios.max():.1f}); target 2x"
        )

    data = digits(0)
    pairs = [
        (Perceptron(seed=0), linear_model.Perceptron()),
        (LogisticRegression(seed=0), linear_model.LogisticRegression()),
    ]
    for pair in pairs:
        ours, peer = (lambda m=model: bool(fit_and_score(m, data)) for model in pair)
        scores = " against ".join(f"{fit_and_score(model, data)[1]:.1%}" for model in pair)
        compare(f"Digits, {type(pair[0]).__name__} ({scores})", ours, peer, unit="fits", rounds=3)

    env, seeds = gym.make("CartPole-v1"), itertools.count()
    compare(
        "TD(λ) on CartPole-v1, 64 hidden units",
        lambda: TDLambda(env, hidden=64, seed=next(seeds)).learn(30_000).num_timesteps,
        lambda: torch_td(env, 3_000),
        unit="steps",
        target=10,
    )


if __name__ == "__main__":
    main()
