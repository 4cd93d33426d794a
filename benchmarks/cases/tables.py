"""Mazes, planning and tabular learning

Mazes have walls in 15% of their cells, and grids have none. Planning is at γ 0.99 and within 5e-7
of exact, unless stated. Our time includes making the matrices from the table, and QuantEcon's does
not. The plain loop is the same rule as tutorials write it, on the same environment. A learner's
time includes making it.
"""

import random
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

import tdagents
from cases.inputs import counting, maze, maze_layout, stepping, stepping_many
from timing import ENVIRONMENT, SEED, Case, Work

GAMMA, TOLERANCE, N_STEPS, LAMBDA = 0.99, 1e-6, 4, 0.8


def frozen_lake(cells: int) -> Work:
    rows = [row.translate(str.maketrans(".#+-", "FFGH")) for row in maze_layout(cells)]
    return stepping(gym.make("FrozenLake-v1", desc=rows))


def random_arrays(states: int, actions: int = 5, successors: int = 5) -> dict[str, Any]:
    from scipy import sparse

    rng, rows = np.random.default_rng(SEED), np.repeat(np.arange(states), successors)
    M = []
    for _ in range(actions):
        chances = rng.dirichlet(np.ones(successors), states).ravel()
        places = rows, rng.integers(states, size=len(rows))
        M.append(sparse.csr_array((chances, places), (states, states)))
    return {"M": M, "R": rng.random((states, actions))}


def random_problem(states: int) -> gym.Env[Any, Any]:
    return gym.make("TDTable-v0", **random_arrays(states))


def planning(env: gym.Env[Any, Any], method: str = "fast") -> Callable[[], Any]:
    # QuantEcon's epsilon promises values within half of it.
    planner = partial(tdagents.ValueIteration, gamma=GAMMA, tolerance=TOLERANCE / 2, method=method)
    return lambda: planner(env).learn()


def quantecon(world: Callable[[int], Any], method: str, states: int) -> Work:
    from quantecon.markov import DiscreteDP
    from scipy import sparse

    env = world(states)
    table = env.unwrapped.table
    M = sparse.csr_matrix((table.probability, table.successor, table.offsets), copy=True)
    M.sum_duplicates()
    R = np.add.reduceat(table.probability * table.reward, table.offsets[:-1])
    peer = DiscreteDP(R, M, GAMMA, *np.divmod(np.arange(len(R)), table.n_actions))
    solve = partial(peer.solve, method, epsilon=TOLERANCE, max_iter=100_000)
    np.testing.assert_allclose(solve().v, planning(env)().values, atol=2 * TOLERANCE)
    return counting(1, solve)


def planning_case(name: str, what: str, world: Callable[[int], Any], **more: Any) -> Case:
    methods = more.pop("methods", ["modified_policy_iteration"])
    method = more.pop("method", "fast")
    return Case(
        name,
        what,
        lambda states: counting(1, planning(world(states), method)),
        size_unit="states",
        unit=None,
        peers={f"QuantEcon's {m.replace('_', ' ')}": partial(quantecon, world, m) for m in methods},
        memory_power=1,
        **more,
    )


def plain_q_learning(env: Any, steps: int) -> Work:
    def work() -> float:
        Q = np.zeros((env.observation_space.n, env.action_space.n))
        draws, n_actions = random.Random(SEED), Q.shape[1]
        i, _ = env.reset(seed=SEED)
        for _ in range(steps):
            a = draws.randrange(n_actions) if draws.random() < 0.1 else int(Q[i].argmax())
            j, reward, terminated, truncated, _ = env.step(a)
            Q[i, a] += 0.1 * (reward + GAMMA * Q[j].max() * (not terminated) - Q[i, a])
            i = env.reset()[0] if terminated or truncated else j
        return steps

    return work


class PlainLearner:
    """The other rules as tutorials write them, with ε and η at 0.1. Each learns from one step."""

    def __init__(self, env: Any, predicts: bool) -> None:
        self.env, self.predicts, self.draws = env, predicts, random.Random(SEED)
        self.n_actions = int(env.action_space.n)
        self.Q = np.zeros((env.observation_space.n, 1 if predicts else self.n_actions))
        self.pair, self.traces = [self.Q.copy(), self.Q.copy()], self.Q.copy()
        self.waiting: deque[tuple[int, int, float]] = deque()
        self.old = 0.0

    def act(self, i: int) -> int:
        explores = self.predicts or self.draws.random() < 0.1
        return self.draws.randrange(self.n_actions) if explores else int(self.Q[i].argmax())

    def run(self, rule: str, steps: int) -> float:
        env, learn, column = self.env, getattr(self, rule), int(not self.predicts)
        a = self.act(i := env.reset(seed=SEED)[0])
        for _ in range(steps):
            j, reward, terminated, truncated, _ = env.step(a)
            b = self.act(j)
            learn(i, a * column, reward, 0 if terminated else GAMMA, j, b * column)
            i, a = j, b
            if terminated or truncated:
                a = self.act(i := env.reset()[0])
        return steps

    def expected(self, i: int, a: int, reward: float, discount: float, j: int, b: int) -> None:
        Q = self.Q
        ahead = 0.9 * Q[j].max() + 0.1 * Q[j].mean()
        Q[i, a] += 0.1 * (reward + discount * ahead - Q[i, a])

    def double(self, i: int, a: int, reward: float, discount: float, j: int, b: int) -> None:
        A, B = self.pair if self.draws.random() < 0.5 else self.pair[::-1]
        A[i, a] += 0.1 * (reward + discount * B[j, A[j].argmax()] - A[i, a])
        self.Q[i, a] = A[i, a] + B[i, a]

    def n_step(self, i: int, a: int, reward: float, discount: float, j: int, b: int) -> None:
        Q, waiting = self.Q, self.waiting
        waiting.append((i, a, reward))
        while len(waiting) >= (N_STEPS if discount else 1):
            target = sum(GAMMA**k * step[2] for k, step in enumerate(waiting))
            target += GAMMA ** (len(waiting) - 1) * discount * Q[j, b]
            i, a, _ = waiting.popleft()
            Q[i, a] += 0.1 * (target - Q[i, a])

    def dutch(self, i: int, a: int, reward: float, discount: float, j: int, b: int) -> None:
        Q, e = self.Q, self.traces
        error, moved, self.old = reward + discount * Q[j, b] - Q[i, a], Q[i, a] - self.old, Q[j, b]
        e[i, a] = 0.9 * e[i, a] + 1
        Q += 0.1 * (error + moved) * e
        Q[i, a] -= 0.1 * moved
        e *= discount * LAMBDA


def learning(agent: str, env: gym.Env[Any, Any], steps: int, **settings: Any) -> Work:
    return counting(
        steps, lambda: getattr(tdagents, agent)(env, seed=SEED, **settings).learn(steps)
    )


def q_learning_case(name: str, env_id: str, is_compiled: bool) -> Case:
    def make() -> gym.Env[Any, Any]:  # any wrapper of a user's has to be stepped
        return gym.make(env_id) if is_compiled else gym.Wrapper(gym.make(env_id))

    sizes = (50_000, 500_000, 5_000_000) if is_compiled else (500, 5_000, 50_000)
    return Case(
        f"q-{name}" if is_compiled else f"q-{name}-stepped",
        f"`QLearning` on `{env_id}`, {'compiled' if is_compiled else 'through Gymnasium'}",
        lambda steps: learning("QLearning", make(), steps),
        sizes,
        "steps",
        "steps",
        {"the plain loop": lambda steps: plain_q_learning(make(), min(steps, 10_000))}
        | ({} if is_compiled else {ENVIRONMENT: lambda _: stepping(make())}),
        {sizes[-1]: 200 if is_compiled else 1},
    )


def rule_case(name: str, agent: str, rule: str, **settings: Any) -> Case:
    make, predicts = partial(gym.make, "TDMaze-v0"), agent == "TabularTD"
    constants = {"gamma": GAMMA, "learning_rate": 0.1} | ({} if predicts else {"exploration": 0.1})
    return Case(
        name,
        f"`{agent}`{''.join(f', `{k}={v!r}`' for k, v in settings.items())} on `TDMaze-v0`",
        lambda steps: learning(agent, make(), steps, **constants, **settings),
        (20_000, 200_000, 2_000_000),
        "steps",
        "steps",
        {"the plain loop": lambda _: lambda: PlainLearner(make(), predicts).run(rule, 10_000)},
        {2_000_000: 100},
    )


def calling_back(steps: int, callback: Any = None) -> Work:
    env = gym.make("TDMaze-v0")
    return counting(
        steps, lambda: tdagents.QLearning(env, seed=SEED).learn(steps, callback=callback)
    )


def big_maze_case(name: str, agent: str, **settings: Any) -> Case:
    return Case(
        name,
        f"`{agent}`{''.join(f', `{k}={v}`' for k, v in settings.items())}: 500k steps in a maze",
        lambda cells: learning(agent, maze(cells), 500_000, **settings),
        (100, 10_000, 100_000),
        "cells",
        "steps",
        memory_power=1,
    )


def predicting(batch: int) -> Work:
    agent = tdagents.QLearning(maze(1000), seed=SEED).learn(100_000)
    states = np.random.default_rng(SEED).integers(len(agent.values), size=batch)
    return counting(batch, partial(agent.predict, states if batch > 1 else int(states[0])))


def make_and_solve(cells: int) -> Work:
    layout = maze_layout(cells, walls=0)
    return counting(
        1, lambda: tdagents.ValueIteration(gym.make("TDMaze-v0", layout=layout)).learn()
    )


CASES = [
    Case(
        "maze-step",
        "a maze through `gym.make`",
        lambda cells: stepping(maze(cells)),
        (16, 1_000, 10_000),
        "cells",
        "steps",
        {"FrozenLake": frozen_lake},
        {16: 2},
        memory_power=1,
    ),
    Case(
        "maze-vector",
        "`TDMaze-v0` through `gym.make_vec`",
        lambda n: stepping_many(gym.make_vec("TDMaze-v0", n)),
        (16, 1_024, 10_240),
        "copies",
        "steps",
        {"FrozenLake": lambda n: stepping_many(gym.make_vec("FrozenLake-v1", min(n, 1_024)), 8)},
        {1_024: 100},
        memory_power=1,
    ),
    Case(
        "walk-step",
        "`TDRandomWalk-v0` through `gym.make`",
        lambda n: stepping(gym.make("TDRandomWalk-v0", n_states=n)),
        (5, 1_000, 10_000),
        "states",
        "steps",
        memory_power=1,
    ),
    Case(
        "table-make",
        "making `TDTable-v0` from sparse arrays",
        lambda n: counting(n, partial(gym.make, "TDTable-v0", **random_arrays(n))),
        (200, 20_000, 200_000),
        "states",
        "states",
        memory_power=1,
    ),
    planning_case(
        "plan-grid",
        "`ValueIteration` on a grid",
        partial(maze, walls=0),
        sizes=(100, 9_000, 90_000),
        methods=["value_iteration", "modified_policy_iteration"],
        targets={90_000: 3},
        time_power=1.5,  # news must cross the grid
    ),
    planning_case(
        "plan-maze", "the same in a maze", maze, sizes=(100, 9_000, 90_000), time_power=1.5
    ),
    planning_case(
        "plan-random",
        "the same with 5 actions, each with 5 random successors",
        random_problem,
        sizes=(200, 20_000, 200_000),
        targets={20_000: 1},
        time_power=1,
    ),
    planning_case(
        "plan-sweeps",
        'the textbook\'s `method="sweeps"` in a maze',
        maze,
        method="sweeps",
        sizes=(100, 1_000, 10_000),
        methods=["value_iteration"],
        time_power=1.5,
    ),
    Case(
        "plan-million",
        "making a grid and solving it at γ 1",
        make_and_solve,
        (1_000, 100_000, 1_000_000),
        "cells",
        None,
        most_megabytes=2_000,
        time_power=1.5,
        memory_power=1,
    ),
    Case(
        "plan-evaluate",
        "`evaluate` of the uniform policy in a maze",
        lambda cells: counting(1, tdagents.ValueIteration(maze(cells), gamma=GAMMA).evaluate),
        (100, 9_000, 90_000),
        "cells",
        None,
        time_power=1.5,
        memory_power=1,
    ),
    *(
        q_learning_case(name, env_id, is_compiled)
        for is_compiled in (True, False)
        for name, env_id in [("maze", "TDMaze-v0"), ("lake", "FrozenLake-v1"), ("taxi", "Taxi-v4")]
    ),
    rule_case("expected-sarsa", "ExpectedSarsa", "expected"),
    rule_case("double-q", "DoubleQLearning", "double"),
    rule_case("n-step-td", "TabularTD", "n_step", n_steps=N_STEPS),
    rule_case("n-step-sarsa", "Sarsa", "n_step", n_steps=N_STEPS),
    rule_case("dutch-td", "TabularTD", "dutch", lam=LAMBDA, traces="dutch"),
    rule_case("dutch-sarsa", "Sarsa", "dutch", lam=LAMBDA, traces="dutch"),
    Case(
        "q-callback",
        "`QLearning` on `TDMaze-v0` with a callback every 1,000 steps",
        partial(calling_back, callback=lambda agent: None),
        (20_000, 200_000, 2_000_000),
        "steps",
        "steps",
        {"no callback": calling_back},
        {2_000_000: 0.5},
        aim=0.5,
    ),
    big_maze_case("q-large", "QLearning"),
    big_maze_case("sarsa-traces", "Sarsa", lam=0.8),
    big_maze_case("tabular-td", "TabularTD", lam=0.5),
    Case("q-predict", "`predict`", predicting, (1, 1_000, 10_000), "at once", "actions"),
]
