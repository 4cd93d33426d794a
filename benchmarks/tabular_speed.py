"""Planning beside QuantEcon, learning beside a plain Python loop, and mazes beside FrozenLake."""

import argparse
import random
import resource
import time
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from scipy import sparse

import tdagents
from tdenvs.tabular import ArrayEnv, Maze, TableEnv
from timing import compare

GAMMA, TOLERANCE = 0.99, 1e-6


def open_grid(size: int) -> list[str]:
    """A start and two exits in opposite corners."""
    top = ["." * (size - 1) + exit_ for exit_ in "+-"]
    return [*top, *["." * size] * (size - 3), "S" + "." * (size - 1)]


def random_problem(n_states: int, n_actions: int, n_successors: int) -> TableEnv:
    rng = np.random.default_rng(0)
    rows = np.repeat(np.arange(n_states), n_successors)
    M = [
        sparse.csr_array(
            (
                rng.dirichlet(np.ones(n_successors), n_states).ravel(),
                (rows, rng.integers(n_states, size=len(rows))),
            ),
            (n_states, n_states),
        )
        for _ in range(n_actions)
    ]
    return ArrayEnv(M, rng.random((n_states, n_actions)))


def race_quantecon(title: str, env: TableEnv, target: float) -> None:
    """QuantEcon gets its matrices ready made. Our time includes making ours from the table."""
    from quantecon.markov import DiscreteDP

    table = env.table
    M = sparse.csr_matrix((table.probability, table.successor, table.offsets), copy=True)
    M.sum_duplicates()
    R = np.add.reduceat(table.probability * table.reward, table.offsets[:-1])
    peer = DiscreteDP(R, M, GAMMA, *np.divmod(np.arange(len(R)), table.n_actions))
    answers = {}

    def ours() -> float:
        # QuantEcon's epsilon promises values within half of it.
        agent = tdagents.ValueIteration(env, gamma=GAMMA, tolerance=TOLERANCE / 2)
        answers["ours"] = agent.learn().values
        return 1

    def theirs(method: str) -> float:
        answers[method] = peer.solve(method, epsilon=TOLERANCE, max_iter=100_000).v
        return 1

    for method, aim in [("value_iteration", target), ("modified_policy_iteration", None)]:
        work = partial(theirs, method)
        compare(f"{title}, against {method}", ours, work, unit="solves", target=aim, rounds=3)
    exact = tdagents.ValueIteration(env, gamma=GAMMA).learn().values
    errors = (f"{name} {np.abs(values - exact).max():.1e}" for name, values in answers.items())
    print("  worst errors:", ", ".join(errors))


def planning() -> None:
    race_quantecon("300x300 grid", Maze(open_grid(300)), target=3)
    race_quantecon(
        "Random, 20,000 states, 5 actions, 5 successors", random_problem(20_000, 5, 5), 1
    )


def large() -> None:
    """It runs first, so that the peak memory is its own."""
    start = time.process_time()
    agent = tdagents.ValueIteration(gym.make("TDMaze-v0", layout=open_grid(1000))).learn()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(
        f"1000x1000 maze, gamma 1: built and solved in {time.process_time() - start:.1f} s and "
        f"{agent.num_sweeps} sweeps, with a peak of {peak:.2f} GB; "
        f"target 2 GB {'met' if peak < 2 else 'MISSED'}"
    )


def plain_q_learning(env: Any, steps: int) -> float:
    """The loop that tutorials give."""
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    draws, n_actions = random.Random(0), Q.shape[1]
    i, _ = env.reset(seed=0)
    for _ in range(steps):
        a = draws.randrange(n_actions) if draws.random() < 0.1 else int(Q[i].argmax())
        j, reward, terminated, truncated, _ = env.step(a)
        Q[i, a] += 0.1 * (reward + GAMMA * Q[j].max() * (not terminated) - Q[i, a])
        i = env.reset()[0] if terminated or truncated else j
    return steps


def our_q_learning(env: gym.Env[Any, Any], steps: int) -> float:
    return tdagents.QLearning(env, seed=0).learn(steps).num_timesteps


def learning() -> None:
    for name in ("FrozenLake-v1", "Taxi-v4", "TDMaze-v0"):
        env: gym.Env[Any, Any] = gym.make(name)
        compiled, plain = (
            partial(our_q_learning, env, 5_000_000),
            partial(plain_q_learning, env, 20_000),
        )
        compare(f"Compiled Q-learning, {name}", compiled, plain, unit="steps", target=200)
        env = gym.Wrapper(env)  # any wrapper of a user's has to be stepped
        stepped, plain = (
            partial(our_q_learning, env, 20_000),
            partial(plain_q_learning, env, 20_000),
        )
        compare(f"Stepped Q-learning, {name}", stepped, plain, unit="steps", target=1)


def step_one(name: str) -> float:
    env = gym.make(name)
    env.reset(seed=0)
    for action in np.random.default_rng(0).integers(4, size=30_000).tolist():
        if any(env.step(action)[2:4]):
            env.reset()
    return 30_000


def step_many(envs: Any, steps: int) -> float:
    for actions in np.random.default_rng(0).integers(4, size=(steps, envs.num_envs)):
        envs.step(actions)
    return float(steps * envs.num_envs)


def stepping() -> None:
    names = "TDMaze-v0", "FrozenLake-v1"
    maze, lake = (partial(step_one, name) for name in names)
    compare("One maze against FrozenLake", maze, lake, unit="steps", target=2)
    mazes, lakes = (gym.make_vec(name, 1024) for name in names)
    mazes.reset(seed=0)
    lakes.reset(seed=0)
    ours, theirs = partial(step_many, mazes, 2_000), partial(step_many, lakes, 20)
    compare("1,024 mazes against FrozenLakes", ours, theirs, unit="steps", target=100)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (large, planning, learning, stepping)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    for name in [only] if only else parts:
        parts[name]()
