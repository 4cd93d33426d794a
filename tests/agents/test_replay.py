import copy
import random

import gymnasium as gym
import numpy as np
import pytest
from scipy.special import xlogy

import plain_networks as plain
import tdagents
from contracts import AgentContract
from game_trees import tictactoe_losses
from tdagents import DivergenceError, ReplayTD
from tdagents.games.replay_td.targets import (
    add_loss_gradient,
    careful_turns,
    new_examples,
    quick_turns,
)
from tdagents.games.search.evaluator import FusedNetwork
from tdagents.games.search.playout import draw_rolls
from tdagents.networks.network import new_network
from tdagents.networks.soap import Soap
from tdenvs.backgammon import Position, made_up
from tdenvs.backgammon.rules import HALF
from tdenvs.errors import InputError
from tdenvs.games.checks import checked_turns
from tdenvs.games.states import features, legal_results

GAME = Position.game
PLAN = {"hidden": (24, 16), "quick_games": 96, "careful_games": 400, "buffer_size": 3000, "seed": 0}


@pytest.fixture(scope="module")
def search():
    return tdagents.load("td-gammon-1.0").search.unchecked


class TestReplayTD(AgentContract):
    """A budget that ends inside a round ends the round, so these end with the first and second."""

    unit = "episodes"
    budgets = (32, 33)

    def make_env(self):
        return gym.make("TDBackgammon-v0")

    def make_agent(self, env, seed):
        return ReplayTD(env, **PLAN | {"seed": seed})


def turns_of_a_game(search, key, exploration):
    """Slowly: each state, its best afterstate, and whether the move was then made at random."""
    state, turns = GAME.start, []
    while not Position.from_state(state).is_over:
        (roll,), (draw,), (coin,) = draw_rolls(GAME, key, np.arange(1), len(turns))
        options = legal_results(GAME, state, roll)
        best = min(options, key=lambda s: plain.points(predicted(search, s)))
        turns.append((state, best, coin < exploration))
        state = options[int(draw * len(options))] if coin < exploration else best
    return turns


def predicted(search, state):
    return plain.chances(GAME, search.evaluator.network, state)


def test_an_exploring_move_ends_the_lambda_return_at_the_best_afterstate(search):
    _, states, targets = quick_turns(search, 1, np.arange(1), exploration=0.2, lam=0.6)
    turns, following = turns_of_a_game(search, 1, 0.2), None
    np.testing.assert_array_equal(states[:, 0], [state for state, _, _ in turns])
    assert sum(explored for _, _, explored in turns) > 3
    for (_, best, explored), target in zip(turns[::-1], targets[::-1, 0], strict=True):
        y = predicted(search, best)
        is_cut = explored or following is None
        following = plain.other_side(y if is_cut else 0.4 * y + 0.6 * following)
        np.testing.assert_allclose(target, following, atol=2e-5)


def test_quick_targets_are_lambda_returns(search):
    _, states, targets = quick_turns(search, 1, np.arange(1), exploration=0, lam=0.6)
    y = [plain.chances(GAME, search.evaluator.network, state) for state in states[:, 0]]
    assert targets[-1, 0, 0] == 1  # the last mover has won
    for t in range(len(y) - 1):
        expected = plain.other_side(0.4 * y[t + 1] + 0.6 * targets[t + 1, 0])
        np.testing.assert_allclose(targets[t, 0], expected, atol=2e-5)


@pytest.mark.parametrize("exploration", [0, 0.3])
def test_careful_targets_are_two_ply_values_plus_later_errors_without_luck(search, exploration):
    counts, states, targets = careful_turns(search, 1, np.arange(1), exploration)
    turns = turns_of_a_game(search, 1, exploration)
    numbers = {best.tobytes(): t for t, (_, best, _) in enumerate(turns)}
    studied = [numbers[rivals[0].tobytes()] for rivals in states]
    assert len(counts) > 3
    assert any(turns[t][2] for t in studied[:-1]) == (exploration > 0)
    assert counts.max() == 3
    later = np.zeros(5)
    for turn in reversed(range(len(counts))):
        rivals = states[turn, : counts[turn]]
        if turns[studied[turn]][2] or studied[turn] + 1 not in studied:
            later = np.zeros(5)
        two_ply = search.probabilities(rivals, ply=1)
        room = np.minimum(two_ply, 1 - two_ply).min(axis=0)
        np.testing.assert_allclose(
            targets[turn, : counts[turn]], two_ply + later.clip(-room, room), atol=1e-5
        )
        y, target = plain.chances(GAME, search.evaluator.network, rivals[0]), two_ply[0] + later
        later = 0.7 * (plain.other_side(target) - plain.other_side(y))


@pytest.mark.kernels
def test_the_gradient_of_the_loss_matches_finite_differences(search):
    turns, batch = careful_turns(search, 2, np.arange(12), exploration=0), np.arange(60)
    batch = batch[turns.states[batch, 0, HALF] < 15]  # a finished game's value is not the network's
    rng = np.random.default_rng(0)
    network = new_network(GAME.n_inputs, (32, 16), 5, rng, "smooth-relu")

    def loss(weights):
        total = 0
        for turn in batch:
            n = turns.counts[turn]
            y = plain.predict(network, [features(GAME, s) for s in turns.states[turn, :n]], weights)
            target = turns.targets[turn, :n]
            errors = plain.points(y.T) - plain.points(target.T)
            total -= (xlogy(target, y) + xlogy(1 - target, 1 - y)).sum()
            total += 50 / 2 * ((errors - errors.mean()) ** 2).sum()
        return total

    gradient = np.zeros_like(network.weights)
    add_loss_gradient(GAME, FusedNetwork(GAME, network).scorer, turns, batch, 50.0, gradient)
    step = 1e-7 * rng.normal(size=len(gradient))
    slope = (loss(network.weights + step) - loss(network.weights - step)) / 2
    assert gradient @ step == pytest.approx(slope, rel=1e-3)


def test_targets_are_chances(search):
    counts, _, targets = careful_turns(search, 3, np.arange(100), exploration=0.1)
    targets = targets[np.arange(3) < counts[:, None]]
    assert targets.min() > -1e-6
    assert targets.max() < 1 + 1e-6


def test_nothing_is_learnt_from_a_chance_that_the_rules_give():
    agent, examples = ReplayTD(**PLAN), new_examples(2, 5)
    examples.states[:, 0] = [Position({n: 2}, {3: 2}).state for n in (6, 7)]
    examples.targets[:] = 0.5
    for turn, is_a_bear_off in enumerate([True, False]):
        gradient = np.zeros_like(agent.network.weights)
        add_loss_gradient(
            GAME, agent.evaluator.unchecked.scorer, examples, np.array([turn]), 1.0, gradient
        )
        assert gradient.any() != is_a_bear_off


def test_a_budget_beyond_the_plan_ends_with_the_plan():
    assert ReplayTD(**PLAN).learn(episodes=10**6).num_episodes == 496


def test_soap_solves_least_squares_with_correlated_inputs():
    rng = np.random.default_rng(0)
    x = (rng.normal(size=(500, 12)) + 10 * rng.normal(size=(500, 1))).astype(np.float32)
    truth = rng.normal(size=(12, 3)).astype(np.float32)
    weights, optimizer = np.zeros_like(truth), Soap(truth.shape)
    for step in range(600):
        optimizer.descend(weights, x.T @ x @ (weights - truth), 0.05 * (1 - step / 600))
    np.testing.assert_allclose(weights, truth, atol=0.02)


def test_threads_stops_and_saves_change_nothing(tmp_path):
    unbroken = ReplayTD(**PLAN).learn(episodes=496)
    agent = ReplayTD(**PLAN, threads=2)
    while agent.num_episodes < 496:
        agent.learn(episodes=496 - agent.num_episodes, callback=lambda _: False)
        agent.save(tmp_path / "net")
        agent = copy.deepcopy(tdagents.load(tmp_path / "net"))
    np.testing.assert_array_equal(agent.network.weights, unbroken.network.weights)
    np.testing.assert_array_equal(
        agent.evaluator.pruning_network.weights, unbroken.evaluator.pruning_network.weights
    )
    assert (tmp_path / "net").stat().st_size < 150_000  # the buffer is gone
    with pytest.raises(InputError, match="finished its plan"):
        agent.learn(episodes=1)


def test_it_learns_to_beat_pubeval():
    agent = ReplayTD(hidden=(48, 16), quick_games=14_000, careful_games=2_000, seed=0)
    result = tdagents.match(GAME, agent.learn(episodes=16_000), "pubeval", 2000)
    assert result.points_per_game > 3 * result.standard_error


def test_divergence_keeps_the_weights():
    agent = ReplayTD(**PLAN).learn(episodes=32)
    good, agent.learning_rate = agent.network.weights.copy(), 1e6
    with pytest.raises(DivergenceError, match="learning_rate"):
        agent.learn(episodes=64)
    np.testing.assert_array_equal(agent.network.weights, good)
    agent.learning_rate = 0.005
    assert abs(agent.learn(episodes=64).network.weights).max() < 1


@pytest.mark.kernels
def test_it_learns_a_game_with_no_dice_that_is_shorter_than_a_batch():
    plan = {"quick_games": 60_000, "careful_games": 60_000, "buffer_size": 5000}
    agent = ReplayTD("tictactoe", hidden=(32, 16), seed=0, **plan)
    before = tictactoe_losses(agent)
    assert tictactoe_losses(agent.learn()) < before / 2


@pytest.mark.parametrize("kind", made_up.KINDS)
def test_made_up_positions_are_possible_and_unfinished(kind):
    rng = random.Random(0)
    states = np.array([made_up.made_up_state(rng, kind) for _ in range(2000)])
    checked_turns(Position.game, states, np.zeros(len(states), int))
    assert len({state.tobytes() for state in states}) > 1900


def test_rare_games_may_be_added_to_a_finished_player(tmp_path):
    plan = {"hidden": 8, "quick_games": 20, "careful_games": 20, "buffer_size": 1000, "seed": 0}
    whole = tdagents.ReplayTD(rare_games=600, **plan).learn()
    tdagents.ReplayTD(**plan).learn().save(tmp_path / "finished")
    added = tdagents.load(tmp_path / "finished", rare_games=600, threads=2).learn(episodes=192)
    added.save(tmp_path / "midway")
    resumed = tdagents.load(tmp_path / "midway").learn()
    np.testing.assert_array_equal(resumed.network.weights, whole.network.weights)
    usual = tdagents.load(tmp_path / "finished", rare_games=600, made_up=0).learn()
    assert not np.array_equal(usual.network.weights, whole.network.weights)
