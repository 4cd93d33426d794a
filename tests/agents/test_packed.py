import copy
import gc
import pickle
import weakref

import gymnasium as gym
import numpy as np
import pytest

import tdagents
from tdagents.approximate.packed import Packed, unpacked
from tdenvs.compiled import kernel
from tdenvs.compiled.direct import Direct


@kernel
def add_to_column(fixed, amount):
    is_on, (table, nothing), column, factor = unpacked(fixed)
    for r in range(len(table) * is_on):
        table[r, column] += factor * amount
    return nothing is None


def test_a_kernel_gets_each_value_and_shares_and_keeps_the_arrays():
    table = np.zeros((2, 3), np.float32)
    call = Direct(add_to_column, Packed((True, (table, None), 2, 0.5)), examples=(0.0,))
    table[0], kept = 1, weakref.ref(table)
    del table
    gc.collect()
    assert call(6.0)
    assert kept().tolist() == [[1, 1, 4], [0, 0, 3]]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda agent: pickle.loads(pickle.dumps(agent))])
@pytest.mark.parametrize(
    ("kind", "env"), [("ActorCritic", "Pendulum-v1"), ("QLambda", "CartPole-v1")]
)
def test_a_copy_of_an_agent_learns_the_same_in_arrays_of_its_own(kind, env, clone):
    agent = getattr(tdagents, kind)(gym.make(env), seed=0).learn(episodes=1)
    before = agent.network.weights.copy()
    twin = clone(agent).learn(episodes=1)
    np.testing.assert_array_equal(agent.network.weights, before)
    assert (twin.network.weights != before).any()
    np.testing.assert_array_equal(agent.learn(episodes=1).network.weights, twin.network.weights)
