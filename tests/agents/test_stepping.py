import gymnasium as gym
import numpy as np
import pytest

import tdagents
import tdenvs  # noqa: F401
from tdagents import ActorCritic, Elman, QLearning, TDLambda
from tdenvs.errors import InputError


class Counter(gym.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.calls = []

    def reset(self, **options):
        self.calls.append("reset")
        return super().reset(**options)

    def step(self, action):
        self.calls.append("step")
        return super().step(action)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (QLearning, "CliffWalking-v1"),
        (TDLambda, "Pendulum-v1"),
        (ActorCritic, "MountainCar-v0"),
        (Elman, "TDSineAmplitude-v0"),
    ],
)
def test_the_environment_is_stepped_only_to_learn(kind, name, tmp_path):
    env = Counter(gym.make(name))
    agent = kind(env, seed=0).learn(20).learn(10)
    assert env.calls == ["reset", *["step"] * 30]

    env.reset()
    agent.learn(5).save(tmp_path / "agent.safetensors")
    assert env.calls[31:] == ["reset", "reset", *["step"] * 5]

    other = Counter(gym.make(name))
    tdagents.load(tmp_path / "agent.safetensors", env=other).learn(5)
    assert other.calls == ["reset", *["step"] * 5]


def test_a_reset_that_only_changes_an_array_in_place_is_noticed():
    class Line(gym.Env):
        observation_space, action_space = gym.spaces.Discrete(99), gym.spaces.Discrete(1)

        def __init__(self):
            self.place = np.zeros(1, int)

        def reset(self, *, seed=None, options=None):
            self.place[:] = 0
            return 0, {}

        def step(self, action):
            self.place[:] += 1
            return int(self.place[0]), float(self.place[0]), False, False, {}

    agent = QLearning(env := Line(), gamma=0, learning_rate=1, seed=0).learn(3)
    env.reset()
    assert agent.learn(1).values[:4].tolist() == [1, 2, 3, 0]


@pytest.mark.parametrize(
    ("make", "name", "value"),
    [
        (TDLambda, "activation", "tanh"),
        (TDLambda, "scale", False),
        (TDLambda, "hidden", 8),
        (Elman, "method", "rtrl"),
        (Elman, "window", 5),
        (Elman, "seed", 5),
    ],
)
def test_a_setting_that_shapes_the_model_cannot_be_changed(make, name, value):
    agent = make(gym.make("TDSineAmplitude-v0"), seed=0)
    before = agent.settings
    with pytest.raises(InputError, match=f"make a new one with {name}="):
        setattr(agent, name, value)
    assert agent.settings == before


def test_a_subclass_may_keep_its_arguments_before_or_after_its_parent_does():
    class Mine(TDLambda):
        def __init__(self, env, hidden=8, activation="tanh"):
            self.hidden = hidden
            super().__init__(env, hidden=hidden, activation=activation)
            self.hidden, self.activation = hidden, activation

    assert Mine(gym.make("CartPole-v1")).settings == {"hidden": (8,), "activation": "tanh"}


def test_loading_with_the_name_of_an_environment_says_how_to_make_it(tmp_path):
    QLearning(gym.make("TDMaze-v0")).save(tmp_path / "maze.safetensors")
    with pytest.raises(InputError, match=r"gym\.make"):
        tdagents.load(tmp_path / "maze.safetensors", env="TDMaze-v0")


def test_a_subclass_that_predicts_its_own_way_is_not_loaded_as_its_parent(tmp_path):
    class Stubborn(QLearning):
        def predict(self, *observation, **options):
            return 3, None

    Stubborn(gym.make("TDMaze-v0")).save(tmp_path / "stubborn.safetensors")
    assert Stubborn.load(tmp_path / "stubborn.safetensors").predict(0)[0] == 3
    with pytest.raises(InputError, match="its own load"):
        tdagents.load(tmp_path / "stubborn.safetensors")


def test_a_step_of_the_sine_task_between_two_calls_begins_a_new_episode():
    env = gym.make("tdenvs:TDSineAmplitude-v0")
    agent = tdagents.Elman(env, seed=0).learn(5)
    env.step([0])
    assert agent.learn(episodes=1).num_timesteps == 5 + 80
