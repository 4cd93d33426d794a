"""Search and rollouts over evaluators that are no network, and valuations other than money."""

from functools import cache, partial

import numpy as np
import pytest

import plain_networks as plain
import tdagents
from game_trees import children, tictactoe_losses
from tdagents.games.plays import UNFILTERED
from tdagents.games.search.expectimax import Search
from tdagents.games.search.rollouts import roll_out
from tdagents.games.searching_player import SearchingPlayer
from tdenvs.backgammon import Position
from tdenvs.backgammon.dice import DICE
from tdenvs.errors import InputError
from tdenvs.games.game import UNFINISHED
from tdenvs.games.states import legal_results, outcomes
from tdenvs.tictactoe import TICTACTOE

GAME = Position.game
MIDDLE = Position.parse("zIZxgCbgPGYIIw")
LAST_SHOT = Position({8: 1, 2: 1}, {20: 1, 1: 14})


@cache
def minimax(cells):
    state = np.frombuffer(bytearray(cells), np.uint8)
    if (points := outcomes(TICTACTOE, state[None])[0]) != UNFINISHED:
        return points
    return max(-minimax(after.tobytes()) for after in legal_results(TICTACTOE, state))


def solved(states):
    return [[(minimax(state.tobytes()) + 1) / 2] for state in states]


def knows_nothing(states):
    return np.full((len(states), 1), 0.5)


def wins_only(probabilities):
    return 2 * probabilities[0] - 1


def my_gammons_count(probabilities):
    return wins_only(probabilities) + 4 * probabilities[1]


def after_turns(n):
    states = TICTACTOE.start[None]
    for _ in range(n):
        states = np.unique(children(TICTACTOE, states), axis=0)
    return states


@pytest.fixture(scope="module")
def player():
    return tdagents.load("td-gammon-1.0")


@pytest.mark.parametrize("ply", [1, 2, 3])
def test_a_search_over_an_exact_table_keeps_its_values_and_never_loses(ply):
    search, states = Search(TICTACTOE, solved), after_turns(2)
    np.testing.assert_array_equal(search.probabilities(states, ply), solved(states))
    assert tictactoe_losses(SearchingPlayer(search, ply)) == 0


def test_a_search_to_the_end_needs_no_knowledge():
    search, states = Search(TICTACTOE, knows_nothing), after_turns(4)[::20]
    np.testing.assert_array_equal(search.probabilities(states, 5, UNFILTERED), solved(states))
    assert (search.probabilities(states, 2, UNFILTERED) != solved(states)).any()


def test_rollouts_over_an_exact_table_give_its_values():
    states = after_turns(2)
    results = roll_out(Search(TICTACTOE, solved), states, 2)
    assert [result.equity for result in results] == [minimax(s.tobytes()) for s in states]
    assert {result.equity for result in results} == {0, 1}


def test_with_no_dice_a_rollout_is_one_game_and_claims_no_error():
    (result,) = roll_out(Search(TICTACTOE, knows_nothing), TICTACTOE.start[None], 1296)
    assert result.games == 1
    assert np.isnan(result.standard_error)


@cache
def exact(position):
    """The probability that the side on roll wins a short bear-off."""
    if position.is_over:
        return 0.0
    return GAME.roll_chances @ [max(1 - exact(p.result) for p in position.plays(d)) for d in DICE]


def test_an_exact_table_takes_all_the_luck_out_of_a_rollout():
    position = Position({4: 1, 2: 2}, {5: 1, 3: 1, 1: 1})
    search = Search(GAME, lambda states: [[exact(Position.from_state(s))] for s in states])
    (result,) = roll_out(search, position.state[None], 5)
    assert result.probabilities.win == pytest.approx(exact(position), abs=1e-6)
    assert 0.1 < exact(position) < 0.95


def test_a_search_over_a_search_is_a_deeper_search(player):
    inner = partial(player.search.probabilities, ply=1, keep=UNFILTERED)
    for ply in 1, 2:
        nested, _ = Search(GAME, inner).ranked(LAST_SHOT.state, 1, ply, UNFILTERED)
        deeper, _ = player.search.ranked(LAST_SHOT.state, 1, ply + 1, UNFILTERED)
        np.testing.assert_allclose(nested.equities, deeper.equities, atol=1e-5)
    shallow, _ = player.search.ranked(LAST_SHOT.state, 1, 2, UNFILTERED)
    assert abs(shallow.equities - deeper.equities).max() > 1e-3


@pytest.mark.parametrize("ply", [1, 2])
def test_the_fused_path_plays_as_the_general_one(player, ply, monkeypatch):
    monkeypatch.setattr("tdagents.games.search.expectimax._UNFUSED_TURNS", 8)
    general = Search(GAME, lambda states: player.evaluator(states))
    turns = np.tile(MIDDLE.state, (21, 1)), np.arange(21)
    assert (general.unchecked.fused, bool(player.search.unchecked.fused)) == (None, True)
    for ours, fused in zip(general.best(*turns, ply), player.search.best(*turns, ply), strict=True):
        np.testing.assert_allclose(ours, fused, atol=1e-5)


def afterstate_probabilities(player, state, roll):
    rows = legal_results(GAME, state, roll)
    return np.array([plain.other_side(plain.chances(GAME, player.network, s)) for s in rows])


def test_counting_only_wins_gives_up_gammons_for_wins(player):
    turns = np.tile(MIDDLE.state, (21, 1)), np.arange(21)
    wins, money = Search(GAME, player.evaluator, wins_only).best(*turns), player.search.best(*turns)
    most = [afterstate_probabilities(player, MIDDLE.state, roll)[:, 0].max() for roll in range(21)]
    np.testing.assert_allclose(wins.probabilities[:, 0], most, atol=1e-5)
    differs = (wins.results != money.results).any(axis=1)
    assert differs.any()
    assert (wins.probabilities[differs, 0] > money.probabilities[differs, 0]).all()
    assert (wins.equities[differs] < money.equities[differs]).all()


def test_the_opponent_minimises_a_valuation_that_differs_between_the_sides(player):
    replies = [afterstate_probabilities(player, GAME.start, roll) for roll in range(21)]
    mine = [min(map(plain.other_side, rows), key=my_gammons_count) for rows in replies]
    search = Search(GAME, player.evaluator, my_gammons_count)
    (searched,) = search.value(GAME.start[None], 2)
    np.testing.assert_allclose(searched, GAME.roll_chances @ mine, atol=1e-5)
    assert abs(searched - player.search.value(GAME.start[None], 2)).max() > 1e-3


def test_a_rollout_is_valued_for_the_side_that_it_is_for(player):
    gammonish = Position({18: 15}, {1: 2}).state[None]  # the side on roll must lose a gammon
    search = Search(GAME, player.evaluator, my_gammons_count)
    assert roll_out(search, gammonish, 3, reduce_variance=False)[0].equity == -1
    assert roll_out(search, gammonish, 3, reduce_variance=False, after_a_play=True)[0].equity == 5


@pytest.mark.parametrize(
    ("evaluator", "cause"),
    [(lambda s: np.zeros(len(s)), "shape"), (lambda s: np.full((len(s), 1), np.nan), "finite")],
)
def test_a_faulty_evaluator_is_named(evaluator, cause):
    with pytest.raises(InputError, match=cause):
        Search(TICTACTOE, evaluator).best(TICTACTOE.start[None], np.zeros(1, int))
