"""A setting of one name has one meaning and one check, whichever model takes it."""

import inspect

import gymnasium as gym
import numpy as np
import pytest

import tdagents
import tdenvs  # noqa: F401
from tdagents.core.model import Model, setting_names
from tdenvs.errors import InputError

PUBLIC = [getattr(tdagents, name) for name in tdagents.__all__]
MODELS = [k for k in PUBLIC if isinstance(k, type) and issubclass(k, Model)]
MODELS.remove(tdagents.Agent)
WRONG = {
    "gamma": [1.5, "0.9"],
    "lam": [-0.1, np.nan],
    "exploration": [2, True],
    "learning_rate": [0, -1, np.inf],
    "initial_value": [np.nan, "high"],
    "seed": [-1, 0.5],
    **{
        name: ["false", 0.5, np.ones(2)]
        for name in ("scale", "bias", "averaging", "shuffle", "trust_table", "computed_inputs")
    },
}
APPROXIMATE = [tdagents.TDLambda, tdagents.QLambda, tdagents.SarsaLambda, tdagents.ActorCritic]


def make(kind, **settings):
    env = inspect.signature(kind).parameters.get("env")
    needs_env = kind is tdagents.TDLambda or (env is not None and env.default is env.empty)
    return kind(gym.make("TDMaze-v0"), **settings) if needs_env else kind(**settings)


@pytest.mark.parametrize("name", WRONG)
def test_every_model_refuses_the_same_values_by_name(name):
    kinds = [kind for kind in MODELS if name in setting_names(kind)]
    assert kinds
    for kind in kinds:
        for value in WRONG[name]:
            with pytest.raises(InputError, match=name):
                make(kind, **{name: value})


@pytest.mark.parametrize("kind", APPROXIMATE)
@pytest.mark.parametrize("setting", [{"memory_units": 16}, {"memory_method": "one-step"}])
def test_a_memory_setting_needs_a_memory(kind, setting):
    with pytest.raises(InputError, match="needs a memory"):
        make(kind, **setting)


@pytest.mark.parametrize("kind", APPROXIMATE)
def test_an_assigned_initial_value_is_as_if_it_had_been_given(kind):
    given, assigned = make(kind, initial_value=3, seed=0), make(kind, seed=0)
    assigned.initial_value = 3
    assert assigned.value(7) == 3
    np.testing.assert_array_equal(assigned.learn(50).values, given.learn(50).values)
