"""Does TD(λ) predict better than supervised learning, which is TD(1)?

Sutton (1988) asked it of a random walk over five states, whose chances of ending on the right
are 1/6 to 5/6. These are his figures 3 to 5, and the 19-state walk of Sutton and Barto.
"""

from collections.abc import Sequence

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

import tdenvs  # noqa: F401
from experiment import Experiment, mean_and_error
from tdagents import TDLambda
from tdagents.errors import DivergenceError
from tdenvs.arrays import Floats

TrainingSet = tuple[list[list[int]], list[float]]

experiment = Experiment(__doc__)
SETS, LONG_SETS = (30, 10) if experiment.quick else (100, 100)
LAMBDAS = [0, 0.3, 0.8, 1] if experiment.quick else [0, 0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 1]
ALPHAS = np.linspace(0, 0.6, 5 if experiment.quick else 13)
LONG_LAMBDAS = [0, 0.8, 1] if experiment.quick else [0, 0.4, 0.8, 0.9, 0.95, 1]
LONG_ALPHAS = [0, 0.02, 0.3, 0.8] if experiment.quick else [0, 0.02, 0.05, *np.arange(1, 11) / 10]


def training_sets(count: int, n_states: int, left_reward: float) -> list[TrainingSet]:
    """Ten walks in each, with their outcomes."""
    env = gym.make("TDRandomWalk-v0", n_states=n_states, left_reward=left_reward)
    env.reset(seed=experiment.seed)
    walks, outcomes = [], []
    for _ in range(10 * count):
        walk, is_over = [env.reset()[0]], False
        while not is_over:
            state, reward, is_over, _, _ = env.step(0)
            walk.append(state)
        walks.append(walk[:-1])
        outcomes.append(float(reward))
    return [(walks[i : i + 10], outcomes[i : i + 10]) for i in range(0, len(walks), 10)]


def rms(errors: Floats) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def five_state_error(
    data: TrainingSet, lam: float, alpha: float, update: str, epochs: int
) -> float:
    agent = TDLambda(FIVE, lam=lam, learning_rate=alpha or None, update=update, initial_value=0.5)
    return rms((agent.fit(*data, epochs) if alpha else agent).values - np.arange(1, 6) / 6)


def long_walk_error(data: TrainingSet, lam: float, alpha: float) -> float:
    """The mean of the errors after each of the first ten walks."""
    agent, errors = TDLambda(NINETEEN, lam=lam, learning_rate=alpha or None), []
    for walk, outcome in zip(*data, strict=True):
        try:
            learnt = agent.partial_fit([walk], [outcome]) if alpha else agent
        except DivergenceError:
            return np.inf
        errors.append(rms(learnt.values - np.arange(-9, 10) / 10))
    return float(np.mean(errors))


FIVE, NINETEEN = gym.spaces.Discrete(5, start=1), gym.spaces.Discrete(19, start=1)
short, long = training_sets(SETS, 5, 0), training_sets(LONG_SETS, 19, -1)
# Each is [λ, α, training set]. The first has the one α, small enough to converge.
repeated = np.array(
    [[five_state_error(s, lam, 0.01, "set", 1000) for s in short] for lam in LAMBDAS]
)
once = np.array(
    [
        [[five_state_error(s, lam, a, "sequence", 1) for s in short] for a in ALPHAS]
        for lam in LAMBDAS
    ]
)
nineteen = np.array(
    [[[long_walk_error(s, lam, a) for s in long] for a in LONG_ALPHAS] for lam in LONG_LAMBDAS]
)


def with_error(runs: Floats) -> str:
    return mean_and_error(runs, 3)


def at_best_alpha(errors: Floats) -> Floats:
    """[λ, training set]"""
    return np.array([by_alpha[by_alpha.mean(axis=1).argmin()] for by_alpha in errors])


def best_lambda(lambdas: Sequence[float], errors: Floats) -> float:
    return lambdas[int(at_best_alpha(errors).mean(axis=1).argmin())]


best_once, best_long = at_best_alpha(once), at_best_alpha(nineteen)
experiment.table(
    f"RMS error ± standard error, over {SETS} sets of 10 walks ({LONG_SETS} with 19 states)",
    ["what", "reference", "measured"],
    [
        ("until convergence, λ 0", "about 0.13", with_error(repeated[0])),
        ("until convergence, λ 1", "about 0.17", with_error(repeated[-1])),
        ("presented once, α 0", "0.2357", f"{once[0, 0].mean():.4f}"),
        ("presented once, the best λ", "between 0 and 1", best_lambda(LAMBDAS, once)),
        ("presented once, at the best λ and α", "", with_error(min(best_once, key=np.mean))),
        ("presented once, λ 1 at its best α", "the worst", with_error(best_once[-1])),
        ("19 states, untrained", "0.548", f"{nineteen[0, 0].mean():.3f}"),
        ("19 states, the best λ", "near 0.8", best_lambda(LONG_LAMBDAS, nineteen)),
        ("19 states, at the best λ and α", "about 0.26", with_error(min(best_long, key=np.mean))),
    ],
)
converged, least = repeated.mean(axis=1), best_long.mean(axis=1).min()
flat = LAMBDAS.index(0.3)
is_rising = np.ptp(converged[: flat + 1]) < 0.003 and (np.diff(converged[flat:]) > 0).all()
experiment.summary(
    published="Until convergence the error rises with λ, and presented once an intermediate λ is "
    "best (Sutton 1988). His figure 3 has the same order at a higher level. With 19 "
    "states the least error is about 0.26 (Sutton and Barto). The other reference "
    "numbers are computed: 0.13 and 0.17 by a separate replication, and the untrained "
    "errors exactly.",
    ours=f"It rises from {converged[0]:.3f} to {converged[-1]:.3f}. Presented once, λ "
    f"{best_lambda(LAMBDAS, once)} is best. With 19 states the least error is {least:.3f}.",
)
experiment.claim("until convergence, the error is level up to λ 0.3 and then rises", is_rising)
experiment.claim(
    "from about 0.13 to 0.17", np.allclose(converged[[0, -1]], [0.13, 0.17], atol=0.03)
)
experiment.claim("presented once, an intermediate λ is best", 0 < best_lambda(LAMBDAS, once) < 1)
experiment.claim("and TD(1) is worst", best_once.mean(axis=1).argmax() == len(LAMBDAS) - 1)
experiment.claim("with 19 states the least error is about 0.26", abs(least - 0.26) < 0.04)
experiment.claim("at an intermediate λ", 0.4 <= best_lambda(LONG_LAMBDAS, nineteen) <= 0.9)

figure = Figure(figsize=(10, 7.5), layout="constrained")
(third, fourth), (fifth, last) = figure.subplots(2, 2)
for ax, runs, title in [
    (third, repeated, "Presented until convergence"),
    (fifth, best_once, "Presented once, at the best α"),
]:
    ax.errorbar(LAMBDAS, runs.mean(axis=1), runs.std(axis=1) / SETS**0.5, marker="o", capsize=2)
    ax.set(title=title, xlabel="λ", ylabel="RMS error")
for lam, errors in zip(LAMBDAS, once.mean(axis=2), strict=True):
    if lam in (0, 0.3, 0.8, 1):
        fourth.plot(ALPHAS, errors, marker=".", label=f"λ {lam}")
for lam, errors in zip(LONG_LAMBDAS, nineteen.mean(axis=2), strict=True):
    last.plot(LONG_ALPHAS, np.minimum(errors, 1), marker=".", label=f"λ {lam}")
fourth.set(title="Presented once", xlabel="α", ylabel="RMS error", ylim=(0.05, 0.7))
last.set(title="19 states, the first ten walks", xlabel="α", ylabel="RMS error", ylim=(0.17, 0.6))
fourth.legend(frameon=False, loc="upper left")
last.legend(frameon=False, ncols=3, loc="lower center")
experiment.finish(
    figure,
    converged={"lambdas": LAMBDAS, "errors": converged},
    once={"lambdas": LAMBDAS, "alphas": ALPHAS, "errors": once.mean(axis=2)},
    nineteen={
        "lambdas": LONG_LAMBDAS,
        "alphas": LONG_ALPHAS,
        "errors_up_to_1": np.minimum(nineteen.mean(axis=2), 1),
    },
)
