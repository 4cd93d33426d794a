import itertools

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text.frozen_lake import FrozenLakeEnv, generate_random_map
from scipy import sparse
from scipy.sparse.linalg import spsolve

from contracts import AgentContract
from tabular_worlds import ACTIVE, PASSIVE, Toy, dense, linear_solve
from tdagents import TabularTD, ValueIteration
from tdenvs.errors import InputError

METHODS = pytest.mark.parametrize("method", ["fast", "sweeps"])


class TestValueIteration(AgentContract):
    learns_from_samples = False

    def make_env(self):
        return gym.make("TDMaze-v0")

    def make_agent(self, env, seed):
        return ValueIteration(env, seed=seed)


def maze(method="fast", **options):
    return ValueIteration(gym.make("TDMaze-v0", **options), method=method).learn()


def open_grid(size):
    return ["." * (size - 1) + "+", *["." * size] * (size - 2), "S" + "." * (size - 1)]


def certain(*rows):
    """A P from each state's list of (next state, reward, terminated), one per action."""
    return {i: {a: [(1.0, *move)] for a, move in enumerate(row)} for i, row in enumerate(rows)}


@pytest.mark.kernels
@METHODS
def test_both_mazes_utilities(method):
    passive = ValueIteration(gym.make("TDMazePassive-v0"), method=method).learn()
    np.testing.assert_allclose(passive.values, PASSIVE, atol=1e-4)
    agent = maze(method)
    np.testing.assert_allclose(agent.values, ACTIVE, atol=1e-4)
    assert np.delete(agent.policy, [3, 6]).tolist() == [1, 1, 1, 0, 0, 0, 3, 3, 3]
    assert agent.value(7) == agent.action_values[7].max()


@pytest.mark.parametrize(
    "reward", [-1.6497, -1.5643, -0.7311, -0.4526, -0.085, -0.0448, -0.0274, -0.0221]
)
def test_the_policy_changes_at_each_breakpoint(reward):
    below, above = (maze(step_reward=reward + nudge).policy for nudge in (-1e-4, 1e-4))
    assert np.sum(below != above) == 1


def test_sweeps_start_from_the_rewards_and_change_all_states_at_once():
    env = gym.make("TDMaze-v0")
    sweeps = list(ValueIteration(env).sweeps())
    np.testing.assert_array_equal(sweeps[0], np.where(ACTIVE, -0.04, 0))
    assert sweeps[1][2] == pytest.approx(-0.04 + 0.8 * 1 + 0.2 * -0.04)
    assert sweeps[1][1] == sweeps[1][5] == pytest.approx(-0.08)
    assert len(sweeps) == maze("sweeps").num_sweeps + 1


@pytest.mark.parametrize("gamma", [0.9, 1])
@pytest.mark.parametrize(
    ("env_id", "options", "ends"),
    [
        ("FrozenLake-v1", {}, []),
        ("FrozenLake8x8-v1", {}, []),
        ("Taxi-v4", {}, [0, 85, 410, 475]),
        ("Taxi-v4", {"is_rainy": True}, [0, 85, 410, 475]),
        ("CliffWalking-v1", {}, [47]),
        ("CliffWalkingSlippery-v1", {}, [47]),
    ],
)
def test_planning_matches_a_linear_solve(env_id, options, ends, gamma):
    env = gym.make(env_id, **options)
    agent = ValueIteration(env, gamma=gamma).learn()
    M, R = dense(env)
    exact = linear_solve(M, R, agent.policy, gamma)
    gain = (R + gamma * M @ exact).max(axis=1) - exact
    np.testing.assert_allclose(np.delete(gain, ends), 0, atol=1e-9)
    exact[ends] = 0
    np.testing.assert_allclose(agent.values, exact, atol=1e-9)
    np.testing.assert_allclose(agent.evaluate(agent), exact, atol=1e-9)


def test_a_terminating_move_is_not_bootstrapped():
    assert ValueIteration(gym.make("CliffWalking-v1")).learn().value(36) == pytest.approx(-13)
    bandit = Toy(certain([(0, 1, True), (0, 3, True)]))
    assert ValueIteration(bandit).learn().value(0) == 3


def total_reward(M, R, policy):
    """By doubling: the sum of the first 2**22 expected rewards, and that of the first half."""
    states = np.arange(len(R))
    step, total = M[states, policy], R[states, policy]
    for _ in range(22):
        half, total, step = total, total + step @ total, step @ step
    return total, half


@pytest.mark.kernels
def test_small_undiscounted_problems_against_every_policy():
    rng, outcomes = np.random.default_rng(0), []
    for _ in range(150):

        def move():
            return (
                int(rng.integers(4)),
                rng.choice([0, 0, -1.3, -0.7, np.pi / 4]),
                rng.random() < 0.2,
            )

        P = {
            i: {
                a: [(0.5, *(m := move())), (0.5, *(move() if rng.random() < 0.5 else m))]
                for a in (0, 1)
            }
            for i in range(4)
        }
        env = Toy(P)
        M, R = dense(env)
        totals = [total_reward(M, R, list(p))[0] for p in itertools.product((0, 1), repeat=4)]
        truth, agent = np.max(totals, axis=0), ValueIteration(env, trust_table=True)
        outcomes.append(np.abs(truth).max() < 1e3)
        if outcomes[-1]:
            np.testing.assert_allclose(agent.learn().values, truth, atol=1e-6)
            np.testing.assert_allclose(total_reward(M, R, agent.policy)[0], truth, atol=1e-6)
        else:
            with pytest.raises(InputError, match="unbounded"):
                agent.learn()
    assert 20 < sum(outcomes) < 130


@pytest.mark.parametrize("gamma", [0, 0.5, 0.999])
def test_a_random_sparse_problem_satisfies_bellmans_equation(gamma):
    rng, n = np.random.default_rng(0), 2000
    rows = np.repeat(np.arange(n), 4)
    M = [
        sparse.csr_array(
            (rng.dirichlet(np.ones(4), n).ravel(), (rows, rng.integers(n, size=4 * n)))
        )
        for _ in range(3)
    ]
    R = rng.normal(size=(n, 3))
    U = ValueIteration.from_arrays(M, R, gamma=gamma).learn().values
    np.testing.assert_allclose(
        np.max([R[:, a] + gamma * M[a] @ U for a in range(3)], 0), U, 0, 1e-10
    )
    rough = ValueIteration.from_arrays(M, R, gamma=gamma, tolerance=1e-3).learn().values
    np.testing.assert_allclose(rough, U, 0, 1e-3)


def test_absorbing_states_need_no_marking():
    M = [[[0.5, 0.5], [0, 1]], [[0, 1], [0, 1]]]
    agent = ValueIteration.from_arrays(M, [[-1, -3], [0, 0]]).learn()
    np.testing.assert_allclose(agent.action_values, [[-2, -3], [0, 0]])


def test_slow_problems_are_not_left_half_converged():
    walk = ValueIteration(gym.make("TDRandomWalk-v0", n_states=9_999)).learn()
    np.testing.assert_allclose(walk.values[:-1], np.arange(10_000) / 10_000, atol=1e-9)
    rare = 1e-7
    P = certain([(1, 0, False), (0, 0.5, True)], [(0, 0, False)] * 2)
    P[1][0] = [(1 - rare, 0, 0, False), (rare, 1, 1, True)]
    assert ValueIteration(Toy(P)).learn().value(0) == pytest.approx(1)
    with pytest.raises(InputError, match="still changing after 50 sweeps"):
        ValueIteration(gym.make("TDMazePassive-v0"), method="sweeps", max_sweeps=50).learn()


@pytest.mark.parametrize("seed", range(3))
def test_a_large_undiscounted_lake(seed):
    env = gym.make("FrozenLake-v1", desc=generate_random_map(20, p=0.9, seed=seed))
    agent = ValueIteration(env).learn()
    M, R = dense(env)
    system = sparse.csc_array(np.eye(400) - M[np.arange(400), agent.policy])
    earned = spsolve(system, R[np.arange(400), agent.policy]) if agent.values[0] else agent.values
    np.testing.assert_allclose(earned, agent.values, atol=1e-6)
    np.testing.assert_allclose((R + M @ agent.values).max(axis=1), agent.values, atol=1e-12)


@METHODS
@pytest.mark.parametrize("slip", [0, 0.2])
def test_with_no_step_cost_the_policy_still_collects_its_value(method, slip):
    env = gym.make("TDMaze-v0", step_reward=0, slip=slip)
    agent = ValueIteration(env, method=method).learn()
    np.testing.assert_allclose(linear_solve(*dense(env), agent.policy, 1), np.abs(np.sign(ACTIVE)))


def test_among_tied_actions_it_heads_for_the_exit():
    agent = maze(layout=open_grid(20), step_reward=0)
    steps = -ValueIteration(gym.make("TDMaze-v0", layout=open_grid(20), step_reward=-1)).evaluate(
        agent
    )
    assert steps.max() < 60


def test_staying_for_ever_is_chosen_when_every_exit_costs():
    agent = maze(layout="S.-", step_reward=0, slip=0)
    assert agent.values.tolist() == [0, 0, 0]
    assert agent.policy[1] != 1


def test_sweeps_that_settle_on_unearned_values_raise():
    env = Toy(certain([(0, 0, False), (1, 1, False)], [(1, -2, True)] * 2))
    assert ValueIteration(env).learn().values.tolist() == [0, -2]
    with pytest.raises(InputError, match="wrong values"):
        ValueIteration(env, method="sweeps").learn()


@METHODS
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"step_reward": 0.01}, "collect reward for ever"),
        ({"step_reward": 1e-15}, "collect reward for ever"),
        ({"layout": "S.+#."}, r"state 3 \(row 1, column 5\) is unbounded"),
    ],
)
def test_an_unbounded_maze_raises(method, options, message):
    with pytest.raises(InputError, match=message):
        maze(method, **options)


def test_a_cycle_is_unbounded_only_if_it_gains():
    def cycle(back):
        return Toy(certain([(1, 2, False), (0, 0, True)], [(0, back, False), (1, -5, True)]))

    assert ValueIteration(cycle(-2.001)).learn().values == pytest.approx([0, -2.001])
    with pytest.raises(InputError, match="unbounded"):
        ValueIteration(cycle(-1.999)).learn()


def test_evaluating_policies():
    env = gym.make("TDMaze-v0", step_reward=0)
    agent = ValueIteration(env)
    for uniform in (None, np.full((11, 4), 0.25), TabularTD(env)):
        np.testing.assert_allclose(agent.evaluate(uniform), PASSIVE, atol=1e-4)
    exact = linear_solve(*dense(env), np.ones(11, int), 1)
    for right in ([1] * 11, lambda observation: 1):
        np.testing.assert_allclose(agent.evaluate(right), exact)
    assert agent.evaluate([3] * 11)[7] == 0  # it never leaves the first column
    with pytest.raises(InputError, match="unbounded"):
        ValueIteration(gym.make("TDMaze-v0")).evaluate([3] * 11)
    with pytest.raises(InputError, match=r"policy\[10\] is 4"):
        agent.evaluate([0] * 10 + [4])


def test_states_and_actions_may_start_anywhere():
    P = {
        5: {-1: [(1, 6, 0, False)], 0: [(1, 5, 1, True)]},
        6: {-1: [(1, 6, 0, True)], 0: [(1, 6, 2, True)]},
    }
    agent = ValueIteration(Toy(P)).learn()
    assert (agent.value(5), agent.predict(5)[0], agent.policy.tolist()) == (2, -1, [-1, 0])
    assert agent.predict(5, action_masks=[False, True])[0] == 0


class Windy(FrozenLakeEnv):
    def step(self, action):
        return super().step(0)


class Doubled(Toy):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, 2 * reward, *rest


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gym.make("Taxi-v4", fickle_passenger=True), "fickle_passenger"),
        (lambda: gym.wrappers.ClipReward(gym.make("TDMaze-v0"), 0, 1), "ClipReward"),
        (Windy, "Windy replaces step"),
        (lambda: Doubled(certain([(0, 1, True)])), "paid 2, not 1"),
    ],
)
def test_a_table_that_may_be_untrue_is_refused_unless_trusted(make, message):
    with pytest.raises(InputError, match=message):
        ValueIteration(make()).learn()
    assert ValueIteration(make(), trust_table=True).learn().values.any()


def test_a_wrapper_that_only_watches_is_no_obstacle():
    env = gym.wrappers.RecordEpisodeStatistics(gym.make("TDMaze-v0"))
    np.testing.assert_allclose(ValueIteration(env).learn().values, ACTIVE, atol=1e-4)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([(0.7, 0, 0, True)], "state 0, action 0: the probabilities sum to 0.7"),
        ([(1, 0, np.nan, True)], "state 0, action 0: a reward is nan"),
        ([(1, 9, 0, True)], r"P\[0\]\[0\] must list"),
        ([(1, 0, 0)], r"P\[0\]\[0\] must list"),
    ],
)
def test_a_bad_table_is_refused(row, message):
    with pytest.raises(InputError, match=message):
        ValueIteration(Toy({0: {0: row}})).learn()


def test_other_mistakes():
    with pytest.raises(InputError, match="no transition table"):
        ValueIteration(gym.make("Blackjack-v1"))
    with pytest.raises(InputError, match=r"call learn\(\)"):
        ValueIteration(gym.make("TDMaze-v0")).predict(7)


@pytest.mark.parametrize("jumps", [0, 1e-3], ids=["ring", "ring with rare jumps"])
def test_an_endless_task_that_mixes_slowly(jumps):
    rng, n = np.random.default_rng(0), 600
    onwards = [np.roll(np.eye(n), shift, axis=1) for shift in (1, 2)]
    M = np.array([(1 - jumps) * m + jumps * np.eye(n)[rng.permutation(n)] for m in onwards])
    R = rng.random((n, 2))
    agent = ValueIteration.from_arrays(M, R, gamma=0.999).learn()
    exact = linear_solve(M.swapaxes(0, 1), R, agent.policy, 0.999)
    np.testing.assert_allclose(agent.values, exact, 0, 1e-7)
    np.testing.assert_allclose((R.T + 0.999 * M @ exact).max(axis=0), exact, 0, 1e-7)
