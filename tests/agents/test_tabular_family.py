"""Expected Sarsa, Double Q-learning, n-step returns and Dutch traces, against slow versions."""

import gymnasium as gym
import numpy as np
import pytest

import tdagents
from contracts import AgentContract
from plain_control import Recorder
from tabular_worlds import ACTIVE, Log
from tdagents import DoubleQLearning, ExpectedSarsa, Linear, QLearning, Sarsa, TabularTD
from tdagents.core.file_format import Record, read_record, write_record
from tdenvs.errors import InputError

pytestmark = pytest.mark.kernels

PATHS = pytest.mark.parametrize("wrap", [lambda env: env, gym.Wrapper], ids=["compiled", "stepped"])
FIRST = np.random.default_rng(0).random((11, 4))
FIRST[[3, 6]] = 0  # the exits
CONSTANTS = {"gamma": 0.9, "learning_rate": 0.3, "seed": 0}


def maze(**options):
    return gym.make("TDMaze-v0", **options)


class TestExpectedSarsa(AgentContract):
    kind, settings = ExpectedSarsa, (("lam", 0.5), ("exploration", Linear(1, 0.1, 250)))

    def make_env(self):
        return maze()

    def make_agent(self, env, seed):
        return self.kind(env, seed=seed, **dict(self.settings))


class TestDoubleQLearning(TestExpectedSarsa):
    kind, settings = DoubleQLearning, (("initial_value", FIRST),)


class TestNStepSarsa(TestExpectedSarsa):
    kind, settings = Sarsa, (("n_steps", 4), ("learning_rate", Linear(0.5, 0.1, 250)))


class TestTrueOnlineTD(TestExpectedSarsa):
    kind, settings = TabularTD, (("lam", 0.8), ("traces", "dutch"))


@PATHS
@pytest.mark.parametrize("settings", [{}, {"exploration": 0.2, "learning_rate": 0.1}])
def test_expected_sarsa_with_a_greedy_target_is_q_learning(wrap, settings):
    greedy = ExpectedSarsa(wrap(maze()), target_exploration=0, seed=0, **settings).learn(2000)
    q_learning = QLearning(wrap(maze()), seed=0, **settings).learn(2000)
    assert np.ptp(greedy.action_values) > 0.5
    np.testing.assert_allclose(greedy.action_values, q_learning.action_values, atol=1e-12)


@pytest.mark.parametrize("target", [None, 0.7])
def test_expected_sarsa_averages_over_the_allowed_actions(target):
    env = Log(gym.make("Taxi-v4", max_episode_steps=30))
    agent = ExpectedSarsa(env, exploration=0.3, target_exploration=target, **CONSTANTS).learn(2000)
    Q, epsilon = np.zeros((500, 6)), target or 0.3
    for i, a, reward, j, terminated, _ in env.steps:
        values = Q[j, env.unwrapped.action_mask(j) == 1]
        policy = np.full(len(values), epsilon / len(values))
        policy[values.argmax()] += 1 - epsilon
        Q[i, a] += 0.3 * (reward + 0.9 * (policy @ values) * (not terminated) - Q[i, a])
    np.testing.assert_allclose(agent.action_values, Q, atol=1e-10)


def test_double_q_learning_updates_one_table_by_the_other():
    agent, sides = DoubleQLearning(maze(), initial_value=FIRST, **CONSTANTS), []
    before = agent.tables.copy()
    for i, a, reward, j, terminated, *_ in agent.watch(300):
        ((side, *entry),) = np.argwhere(agent.tables != before)
        A, B = before[side], before[1 - side]
        A[i, a] += 0.3 * (reward + 0.9 * B[j, A[j].argmax()] * (not terminated) - A[i, a])
        assert entry == [i, a]
        np.testing.assert_allclose(agent.tables, before, atol=1e-12)
        before = agent.tables.copy()
        sides.append(side)
    assert 0.4 < np.mean(sides) < 0.6
    np.testing.assert_allclose(agent.action_values, before.mean(axis=0))


def test_double_q_learning_avoids_the_maximisation_bias():
    env, settings = gym.make("TDMaximisationBias-v0"), {"exploration": 0.1, "learning_rate": 0.1}
    single, double = (
        np.mean(
            [kind(env, seed=s, **settings).learn(episodes=30).policy[2] == 0 for s in range(99)]
        )
        for kind in (QLearning, DoubleQLearning)
    )
    assert single > 0.8
    assert double < 0.5


def n_step_return(Q, steps, t, horizon):
    """From step t, with rewards up to the horizon, and then the estimate there."""
    rewards = sum(0.9 ** (k - t) * steps[k][1] for k in range(t, horizon))
    return rewards + 0.9 ** (horizon - t) * steps[horizon - 1][2](Q)


def episodes_of(recorder, kind):
    """Each step as its entry, its reward, and a function that reads what follows from a table."""
    for episode in recorder.episodes:
        steps = []
        for t, (i, a, j, reward, terminated) in enumerate(episode):
            a, b = (0, 0) if kind is TabularTD else (a, 0 if terminated else episode[t + 1][1])
            steps.append(((i, a), reward, lambda Q, j=j, b=b, end=terminated: Q[j, b] * (not end)))
        yield steps


def recorded(kind, episodes, **settings):
    # Sarsa's action after a time limit is never taken, so a log cannot show it.
    env = Recorder(maze(max_episode_steps=12 if kind is TabularTD else 10_000))
    first = FIRST[:, :1] if kind is TabularTD else FIRST
    settings |= {} if kind is TabularTD else {"exploration": 0.5}
    agent = kind(env, initial_value=first, **CONSTANTS, **settings).learn(episodes=episodes)
    learnt = agent.values[:, None] if kind is TabularTD else agent.action_values
    return first.copy(), episodes_of(env, kind), learnt


@pytest.mark.parametrize("n", [1, 2, 5, 1000])
@pytest.mark.parametrize("kind", [TabularTD, Sarsa])
def test_n_steps_follow_the_forward_view(kind, n):
    Q, episodes, learnt = recorded(kind, 20, n_steps=n)
    for steps in episodes:
        for t, (entry, _, _) in enumerate(steps):
            Q[entry] += 0.3 * (n_step_return(Q, steps, t, min(t + n, len(steps))) - Q[entry])
    np.testing.assert_allclose(learnt, Q, atol=1e-10)


def test_the_compiled_path_finishes_its_returns_at_a_time_limit():
    env = gym.make(
        "TDTable-v0", M=np.eye(4)[[1, 2, 3, 0]], R=[1, 2, 4, 8], start=0, max_episode_steps=3
    )
    agent = TabularTD(env, n_steps=5, gamma=0.5, learning_rate=1, initial_value=8, seed=0).learn(3)
    assert agent.compiled
    assert agent.values.tolist() == [4, 6, 8, 8]


@pytest.mark.parametrize("lam", [0, 0.6, 1])
@pytest.mark.parametrize("kind", [TabularTD, Sarsa])
def test_dutch_traces_equal_the_online_lambda_return_algorithm(kind, lam):
    Q, episodes, learnt = recorded(kind, 5, lam=lam, traces="dutch")
    for steps in episodes:
        tables = [Q]  # as they were at each horizon
        for horizon in range(1, len(steps) + 1):
            Q = tables[0].copy()
            for t in range(horizon):
                ends = range(t + 1, horizon + 1)
                returns = [n_step_return(tables[end - 1], steps, t, end) for end in ends]
                weights = lam ** np.arange(len(returns), dtype=float)
                weights[:-1] *= 1 - lam
                Q[steps[t][0]] += 0.3 * (weights @ returns - Q[steps[t][0]])
            tables.append(Q)
    np.testing.assert_allclose(learnt, Q, atol=1e-7)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (ExpectedSarsa, {}),
        (ExpectedSarsa, {"lam": 0.5}),
        (DoubleQLearning, {}),
        (Sarsa, {"n_steps": 4}),
        (Sarsa, {"lam": 0.8, "traces": "dutch"}),
    ],
)
def test_default_schedules_reach_the_optimal_values(kind, settings):
    agent, route = kind(maze(), gamma=1, seed=0, **settings).learn(1e6), [7, 4, 0, 1, 2]
    assert agent.compiled
    np.testing.assert_allclose(agent.values[route], np.take(ACTIVE, route), atol=0.04)


def test_first_values_may_be_given_for_each_state_and_are_saved(tmp_path):
    given = np.arange(11.0)
    Sarsa(maze(), initial_value=given).save(tmp_path / "a")
    given[:] = 0
    agent = tdagents.load(tmp_path / "a")
    assert agent.action_values.T.tolist() == [list(range(11))] * 4
    assert agent.initial_value.tolist() == list(range(11))


def test_assigning_double_q_learnings_values_sets_both_tables():
    agent = DoubleQLearning(maze())
    with pytest.raises(ValueError, match="read-only"):
        agent.action_values[0] = 1
    agent.action_values = FIRST
    assert (agent.tables == FIRST).all()


def test_waiting_steps_are_saved_and_checked(tmp_path):
    path, agent = tmp_path / "a", TabularTD(maze(), n_steps=4, seed=0).learn(3)
    agent.save(path)
    assert (tdagents.load(path, env=maze()).learn(99).values == agent.learn(99).values).all()
    assert tdagents.load(path, env=maze(), n_steps=2).learn(9).n_steps == 2
    for name in "waiting", "place":
        record = read_record(path)
        record.arrays[name][-1] = 99
        write_record(tmp_path / "b", record)
        with pytest.raises(InputError, match="cannot load"):
            tdagents.load(tmp_path / "b")


def test_contradictions_name_their_cause():
    for mistake, message in [
        (lambda: Sarsa(maze(), lam=0.5, n_steps=2), "lam and n_steps"),
        (lambda: setattr(TabularTD(maze(), n_steps=2), "lam", 0.5), "lam and n_steps"),
        (lambda: setattr(QLearning(maze()), "n_steps", 2), "cannot be changed"),
        (lambda: Sarsa(maze(), n_steps=0), "n_steps must be"),
        (lambda: QLearning(maze(), traces="dutch"), "needs Sarsa or TabularTD"),
        (lambda: DoubleQLearning(maze(), lam=0.5), "has no traces"),
        (lambda: ExpectedSarsa(maze(), lam=0.5, target_exploration=0), "contradicts"),
        (lambda: Sarsa(maze(), initial_value=[1, 2]), r"shape \(11,\) or \(11, 4\)"),
        (lambda: Sarsa(maze(), initial_value=[np.nan] * 11), "finite"),
    ]:
        with pytest.raises(InputError, match=message):
            mistake()


@pytest.mark.parametrize("version", [1, 2])
def test_a_users_class_may_be_called_expected_sarsa(version, tmp_path, monkeypatch):
    class ExpectedSarsa(tdagents.Agent):
        predict = _learn_a_while = None

        def _arrays(self):
            return {}

    path = tmp_path / "mine"
    ExpectedSarsa(seed=5).save(path)
    if version == 1:
        record = read_record(path)
        del record.state["users_class"]
        with monkeypatch.context() as patch:
            patch.setattr("tdagents.core.file_format.FORMAT_VERSION", 1)
            write_record(path, Record(record.kind, record.settings, record.state, {}))
    assert ExpectedSarsa.load(path).seed == 5
    with pytest.raises(InputError, match=r"its own load\(\)"):
        tdagents.load(path)


@pytest.mark.parametrize("kind", ["QLearning", "Sarsa"])
@pytest.mark.parametrize("deterministic", [False, True])
def test_a_single_prediction_is_what_a_batch_of_one_gets(kind, deterministic):
    one, batch = (getattr(tdagents, kind)(gym.make("Taxi-v4"), seed=0).learn(30_000) for _ in "ab")
    rng = np.random.default_rng(0)
    for state in rng.integers(500, size=400).tolist():
        masks = (rng.random(6) < 0.5) | (np.arange(6) == 3) if state % 2 else None
        action, _ = one.predict(state, deterministic=deterministic, action_masks=masks)
        actions, _ = batch.predict([state], deterministic=deterministic, action_masks=masks)
        assert (type(action), action) == (int, actions[0])
