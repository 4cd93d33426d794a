import gymnasium as gym
import numpy as np
import pytest
from scipy.stats import kstest, norm, uniform

import tdenvs  # noqa: F401
from tdenvs.errors import InputError
from tdenvs.streams import Streams


@pytest.mark.parametrize("name", ["TDMazePassive-v0", "TDSineAmplitude-v0", "TDTicTacToe-v0"])
def test_every_vector_environment_takes_a_seed_for_each_copy(name):
    envs = gym.make_vec(name, 8)

    def run(seeds):
        envs.reset(seed=seeds)
        envs.action_space.seed(0)
        return [envs.step(envs.action_space.sample())[0] for _ in range(5)]

    assert np.array_equal(run([*range(8)]), run([*range(8)]))
    assert not np.array_equal(run([*range(8)]), run([*range(1, 9)]))
    envs.reset(seed=[None] * 8)
    for wrong in [1, 2], [-1] * 8:
        with pytest.raises(InputError, match="seed"):
            envs.reset(seed=wrong)


WORLDS = [
    ("TDMaze-v0", {}),
    ("TDRandomWalk-v0", {}),
    ("TDSineAmplitude-v0", {"noise": 0.1, "phase": None, "segment_length": 3}),
    ("TDTicTacToe-v0", {"opponent": "random"}),
]


def runs(envs, seed, steps=60):
    """[copy, step, ...], over several episodes."""
    seen, info = envs.reset(seed=seed)
    history, idle = [seen], np.zeros(envs.action_space.shape, envs.action_space.dtype)
    for _ in range(steps):
        seen, *_, info = envs.step(info["action_mask"].argmax(1) if "action_mask" in info else idle)
        history.append(seen)
    return np.stack(history, axis=1)


@pytest.mark.parametrize(("name", "settings"), WORLDS)
def test_a_copy_depends_on_its_own_seed_alone(name, settings):
    one, three, many = (gym.make_vec(name, n, **settings) for n in (1, 3, 1000))
    first, second, third = (runs(one, seed)[0] for seed in (1, 2, 3))
    assert not np.array_equal(first, second)
    np.testing.assert_array_equal(runs(three, [1, 1, 1]), [first] * 3)
    np.testing.assert_array_equal(runs(three, np.array([3, 1, 2])), [third, first, second])
    np.testing.assert_array_equal(runs(many, 1)[:3], [first, second, third])
    np.testing.assert_array_equal(runs(three, 2**70)[1], runs(one, [2**70 + 1])[0])


@pytest.mark.parametrize(("name", "settings"), WORLDS)
def test_a_copy_without_a_seed_carries_on(name, settings):
    one, three = (gym.make_vec(name, n, **settings) for n in (1, 3))
    before = runs(one, 5)[0]
    runs(three, [9, 5, 7])
    again, carried_on, _ = runs(three, [5, None, None])
    np.testing.assert_array_equal(again, before)
    np.testing.assert_array_equal(carried_on, runs(one, None)[0])
    assert not np.array_equal(carried_on, before)


def test_resetting_one_copy_does_not_disturb_another():
    envs, stay = gym.make_vec("TDRandomWalk-v0", 2), np.zeros(2, int)
    expected = runs(envs, 0, 40)[1]
    seen = [envs.reset(seed=0)[0][1]]
    for _ in range(40):
        envs.reset(seed=8, options={"reset_mask": np.array([True, False])})
        seen.append(envs.step(stay)[0][1])
    np.testing.assert_array_equal(seen, expected)


def test_the_streams_are_splitmix64_with_the_right_distributions():
    streams = Streams(np.array([1234567], np.uint64))
    assert [streams.bits([0])[0] for _ in range(2)] == [6457827717110365317, 3203168211198807973]
    streams = Streams(np.zeros(100, np.uint64))
    streams.seed(slice(None), np.arange(100, dtype=np.uint64))
    assert kstest(streams.uniform(2, 5, (500, 100)).ravel(), uniform(2, 3).cdf).pvalue > 0.01
    assert kstest(streams.normal(np.ones((500, 100)), 2).ravel(), norm(1, 2).cdf).pvalue > 0.01
