import copy
from itertools import pairwise

import numpy as np
import pytest

import plain_networks as plain
import tdagents
from tdagents import DivergenceError, SelfPlayTD
from tdenvs.backgammon import Position
from tdenvs.errors import InputError
from tdenvs.games.states import features, legal_results

GAME = Position.game


def one_game(hidden=12, **settings):
    """An agent after one game, its weights before it, and the states of that game."""
    agent = SelfPlayTD(hidden=hidden, learning_rate=0.1, lam=0.6, seed=3, **settings).learn(
        episodes=300
    )
    before, turns = agent.network.weights.astype(float), agent.num_timesteps
    agent.learn(episodes=1)
    return agent, before, agent.rules._workers[0].episode.states[: agent.num_timesteps - turns + 1]


def trace_formula(agent, weights, states, online, explored=()):
    """Δwₜ = α (Yₜ₊₁ − Yₜ) Σₖ λᵗ⁻ᵏ ∇Yₖ, term by term, with every Y from the first player's side."""

    def prediction(t, w):
        y = plain.chances(GAME, agent.network, states[t], w)
        return plain.other_side(y) if t % 2 else y

    alpha = agent.learning_rate / (1 + (agent.num_episodes - 1) / agent.halving_games)
    change, past = np.zeros_like(weights), []
    for t in range(len(states) - 1):
        if t in explored:  # nothing is learnt from it, or across it
            past = [0 * gradient for gradient in past] + [0]
            continue
        w = weights + change if online else weights
        gradient = plain.gradients(agent.network, features(GAME, states[t]), w)
        past.append(np.array([-gradient[0], *gradient[3:], *gradient[1:3]]) if t % 2 else gradient)
        trace = sum(agent.lam ** (t - k) * past[k] for k in range(t + 1))
        change += alpha * (prediction(t + 1, w) - prediction(t, w)) @ trace
    return change


@pytest.mark.kernels
@pytest.mark.parametrize("outputs", ["points", "win"])
@pytest.mark.parametrize("update", ["game", "move"])
def test_a_game_changes_the_weights_as_the_trace_formula_says(update, outputs):
    agent, before, states = one_game(update=update, outputs=outputs)
    change = agent.network.weights - before
    np.testing.assert_allclose(
        change, trace_formula(agent, before, states, update == "move"), atol=3e-6
    )
    assert abs(change - trace_formula(agent, before, states, update != "move")).max() > 3e-5


@pytest.mark.kernels
@pytest.mark.parametrize("hidden", [(), (20, 9)])
def test_the_formula_holds_with_no_hidden_layer_and_with_two(hidden):
    agent, before, states = one_game(hidden=hidden)
    change = agent.network.weights - before
    assert abs(change).max() > 1e-3
    np.testing.assert_allclose(change, trace_formula(agent, before, states, False), atol=3e-6)


def worth(agent, weights, afterstate):
    return -plain.points(plain.chances(GAME, agent.network, afterstate, weights))


@pytest.mark.parametrize("update", ["game", "move"])
def test_an_exploring_move_cuts_the_trace_and_teaches_nothing(update):
    agent, before, states = one_game(update=update, exploration=0.2)
    explored = np.flatnonzero(agent.rules._workers[0].episode.explored[: len(states) - 1]).tolist()
    change, online = agent.network.weights - before, update == "move"
    assert 2 < len(explored) < len(states) / 2
    np.testing.assert_allclose(
        change, trace_formula(agent, before, states, online, explored), atol=3e-6
    )
    assert abs(change - trace_formula(agent, before, states, online)).max() > 3e-4


def test_a_move_counts_as_exploring_when_it_is_not_the_best_of_its_roll():
    agent, before, states = one_game(exploration=0.5)
    explored = agent.rules._workers[0].episode.explored[:12]
    for (state, after), is_exploring in zip(pairwise(states), explored, strict=False):
        lists = (legal_results(GAME, state, roll) for roll in range(21))
        is_best = [
            max(worth(agent, before, s) for s in rows) < worth(agent, before, after) + 1e-6
            for rows in lists
            if (rows == after).all(axis=1).any()
        ]
        assert (not is_exploring) in is_best  # the afterstate may be open to several rolls
    assert 0 < explored.sum() < 12


def test_each_move_of_self_play_is_the_best_play_of_some_roll():
    agent, before, states = one_game()
    np.testing.assert_array_equal(states[0], GAME.start)
    for state, after in [*pairwise(states[:5]), *pairwise(states[20:24]), *pairwise(states[-4:])]:
        options = (legal_results(GAME, state, roll) for roll in range(21))
        best = [
            min(rows, key=lambda s: plain.points(plain.chances(GAME, agent.network, s, before)))
            for rows in options
        ]
        assert any((after == result).all() for result in best)


@pytest.mark.parametrize("threads", [1, 3])
def test_the_same_seed_and_threads_give_the_same_weights(threads):
    a, b, c = (
        SelfPlayTD(hidden=16, seed=s, threads=threads).learn(episodes=1700) for s in (1, 1, 2)
    )
    assert a.num_episodes == 1700
    np.testing.assert_array_equal(a.network.weights, b.network.weights)
    assert not np.array_equal(a.network.weights, c.network.weights)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_stop_a_save_and_a_copy_change_nothing(threads, tmp_path):
    unbroken = SelfPlayTD(seed=1, threads=threads).learn(episodes=9000)
    first = SelfPlayTD(seed=1, threads=threads).learn(episodes=9000, callback=lambda _: False)
    assert 0 < first.num_episodes < 9000
    first.save(tmp_path / "a")
    for agent in (tdagents.load(tmp_path / "a"), copy.deepcopy(first)):
        agent.learn(episodes=9000 - agent.num_episodes)
        np.testing.assert_array_equal(agent.network.weights, unbroken.network.weights)
        assert agent.value(Position.start()) == unbroken.value(Position.start())


def test_a_budget_of_steps_ends_with_a_whole_game():
    agent = SelfPlayTD(seed=0).learn(5000)
    but_one = SelfPlayTD(seed=0).learn(episodes=agent.num_episodes - 1)
    assert but_one.num_timesteps < 5000 <= agent.num_timesteps
    assert but_one.learn(episodes=1).num_timesteps == agent.num_timesteps


@pytest.mark.parametrize(
    ("threads", "seed"), [(1, 0), (8, 3)]
)  # full momentum at once fails seed 3
def test_it_learns_to_beat_pubeval(threads, seed):
    agent = SelfPlayTD(seed=seed, threads=threads).learn(episodes=60_000)
    result = tdagents.match("backgammon", agent, "pubeval", 4000)
    assert result.points_per_game > 3 * result.standard_error


@pytest.mark.parametrize("seed", [1010, 1057, 1106])
def test_a_first_game_of_many_hundred_turns_does_no_harm(seed):
    agent, lengths = SelfPlayTD(seed=seed), []
    for _ in range(3):
        lengths.append(agent.learn(episodes=1).num_timesteps - sum(lengths))
    assert max(lengths) > 200
    assert 0.3 < agent.learn(episodes=500).search.probabilities(GAME.start[None])[0, 0] < 0.7


@pytest.mark.parametrize("rate", [50, 1e6, 1e300])
def test_divergence_names_the_step_size_and_keeps_the_weights(rate):
    agent = SelfPlayTD(seed=0).learn(episodes=500)
    good, agent.learning_rate = agent.network.weights.copy(), rate
    with pytest.raises(DivergenceError, match=r"learning_rate=\d"):
        agent.learn(episodes=2000)
    np.testing.assert_array_equal(agent.network.weights, good)


@pytest.mark.parametrize(
    "setting",
    [
        {"env": "bakgammon"},
        {"hidden": 0},
        {"hidden": 10**6},
        {"hidden": "80"},
        {"lam": 1.5},
        {"learning_rate": float("nan")},
        {"learning_rate": 0},
        {"update": "online"},
        {"outputs": 5},
        {"activation": "rleu"},
        {"threads": 0},
        {"seed": -1},
    ],
    ids=str,
)
def test_bad_settings_are_named(setting):
    with pytest.raises(InputError, match="|".join(setting).replace("env", "game")):
        SelfPlayTD(**setting)
