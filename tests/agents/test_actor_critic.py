"""The actor-critic's settings for the program of 1983."""

import gymnasium as gym
import numpy as np
import pytest

import tdenvs  # noqa: F401
from contracts import AgentContract
from plain_control import Recorder
from tdagents import ActorCritic, DivergenceError
from tdagents.features import POLE_BOXES
from tdenvs.errors import InputError

PAPER = {"gamma": 0.95, "actor_rate": 1000, "critic_rate": 0.5, "actor_decay": 0.9}


class TestOnThePole(AgentContract):
    def make_env(self):
        return gym.make("CartPole-v1")

    def make_agent(self, env, seed):
        return ActorCritic(env, features=POLE_BOXES, **PAPER, seed=seed)


@pytest.mark.kernels
def test_it_makes_the_changes_of_barto_sutton_and_anderson():
    """Their rules, with their reward of −1 on failure, replayed on the agent's own episodes."""

    def box(observation):
        levels = [
            np.digitize(x, cuts) for x, cuts in zip(observation, POLE_BOXES.cuts, strict=True)
        ]
        return np.eye(162)[np.ravel_multi_index(levels, (3, 3, 6, 3))]

    env = Recorder(gym.make("CartPole-v1"))
    agent = ActorCritic(env, features=POLE_BOXES, **PAPER, seed=0).learn(episodes=12)
    v, w = np.zeros(162), np.zeros(162)
    for episode in env.episodes:
        x_bar, e = np.zeros(162), np.zeros(162)
        for seen, action, following, _, failed in episode:
            x_bar = 0.8 * x_bar + 0.2 * box(seen)
            e = 0.9 * e + 0.1 * (2 * action - 1) * box(seen)
            r_hat = (-1 if failed else 0.95 * v @ box(following)) - v @ box(seen)
            v, w = v + 0.5 * r_hat * x_bar, w + 1000 * r_hat * e
    # Failing costs the 19 that the steps to come were worth.
    np.testing.assert_allclose(agent.network.layers()[0][0][:, 0] / 19, v, atol=1e-5)
    left, right = agent._actor.network.layers()[0][0].T
    np.testing.assert_allclose(right - left, w, atol=0.02)
    assert abs(w).max() > 100


@pytest.mark.parametrize("settings", [{}, {"actor_rate": 2}])
def test_it_learns_the_maze(settings):
    agent = ActorCritic(gym.make("TDMaze-v0"), seed=0, **settings).learn(15_000)
    assert agent.episode_returns[-1000:].mean() > 0.64  # the best is 0.705, and random is −1.6


def test_bad_settings_are_refused():
    with pytest.raises(InputError, match="Discrete actions"):
        ActorCritic(gym.make("Pendulum-v1"), actor_rate=1)
    with pytest.raises(InputError, match="program of 1983"):
        ActorCritic(gym.make("TDMaze-v0"), actor_rate=1, hidden=8)
    with pytest.raises(InputError, match="has no lam"):
        ActorCritic(gym.make("TDMaze-v0"), actor_rate=1, lam=0.5)
    with pytest.raises(InputError, match="has no lam"):
        ActorCritic(gym.make("TDMaze-v0"), actor_rate=1).lam = 0.5
    with pytest.raises(InputError, match="critic_decay"):
        ActorCritic(gym.make("TDMaze-v0"), critic_decay=1.5)
    agent = ActorCritic(gym.make("TDMaze-v0"), critic_rate=1000, seed=0)
    with pytest.raises(DivergenceError, match="critic_rate=1000"):
        agent.learn(1000)
    assert np.isfinite(agent.value(np.arange(11))).all()
