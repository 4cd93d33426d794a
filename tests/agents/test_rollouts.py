from functools import cache

import numpy as np
import pytest

import tdagents
from tdagents.games.search.endings import known_endings
from tdagents.games.search.evaluator import NetworkEvaluator
from tdagents.games.search.expectimax import Search
from tdagents.games.search.rollouts import roll_out
from tdenvs.backgammon import Position
from tdenvs.backgammon.dice import DICE
from tdenvs.errors import InputError

BEAR_OFFS = [Position({6: 1, 4: 1, 2: 2}, {5: 2, 1: 2}), Position({3: 2, 2: 2, 1: 1}, {6: 1, 2: 2})]


@cache
def exact(position):
    """The equity of the side on roll, with perfect play by both."""
    if position.is_over:
        return position.outcome
    best = [max(-exact(play.result) for play in position.plays(dice)) for dice in DICE]
    return Position.game.roll_chances @ best


@pytest.fixture(scope="module")
def player():
    return tdagents.load("best")


@pytest.mark.parametrize("position", BEAR_OFFS)
@pytest.mark.parametrize("reduce_variance", [False, True])
def test_short_bear_offs_agree_with_exact_values(player, position, reduce_variance):
    result = player.rollout(position, 5184, reduce_variance=reduce_variance)
    assert result.standard_error < (1e-3 if reduce_variance else 0.015)
    assert abs(result.equity - exact(position)) < 3 * result.standard_error + 2e-4
    assert result.equity == pytest.approx(2 * result.probabilities.win - 1)


@pytest.mark.parametrize("reduce_variance", [False, True])
def test_a_bad_judge_of_luck_adds_no_bias_and_the_error_is_honest(reduce_variance):
    """Every play here is forced, so the value does not depend on the untrained network."""
    position, untrained = Position({1: 9}, {1: 9}), tdagents.SelfPlayTD(seed=0)
    results = [
        untrained.rollout(position, 72, reduce_variance=reduce_variance, seed=s) for s in range(150)
    ]
    equities = np.array([result.equity for result in results])
    assert abs(equities.mean() - exact(position)) < 3 * equities.std() / 150**0.5
    assert 0.85 < np.mean([result.standard_error for result in results]) / equities.std() < 1.35


def test_the_first_two_rolls_are_exact_in_1296_games(player):
    position = Position({2: 2}, {6: 1, 5: 1})  # it is over after each side's roll, or decided
    result = player.rollout(position, 1296, reduce_variance=False)
    assert result.equity == pytest.approx(exact(position), abs=1e-9)


def test_a_play_is_valued_for_the_side_that_makes_it(player):
    for play in BEAR_OFFS[0].plays("41"):
        assert player.rollout(play, 360).equity == pytest.approx(-exact(play.result), abs=2e-3)


def test_variance_reduction_helps_in_a_real_position(player):
    plain, reduced = (
        player.rollout(Position.start(), 36, reduce_variance=on) for on in (False, True)
    )
    assert reduced.standard_error < plain.standard_error / 3


def test_threads_and_company_change_nothing(player):
    plays = Position.start().plays("65")[:2]
    alone = player.rollout(plays[1], 50, reduce_variance=False, seed=4)
    together = player.rollouts(plays, 50, reduce_variance=False, seed=4, threads=2)
    assert together[1] == alone


def test_ranked_entries_in_place_of_plays_get_a_clear_error():
    player = tdagents.load("td-gammon-1.0")
    with pytest.raises(InputError, match=r"the \.play of an entry"):
        player.rollouts(player.rank(Position.start(), "41")[:2], games=1)


def test_no_pruning_network_picks_the_plays(player):
    """With the same dice, the games are those of a player that has none."""
    position, unpruned = (
        Position.parse("/z8AACCAbdsqAA"),
        NetworkEvaluator(player.game, player.network),
    )
    (expected,) = roll_out(
        Search(player.game, unpruned), [position.state], 36, reduce_variance=False
    )
    assert player.rollout(position, 36, reduce_variance=False) == expected


def test_a_bear_off_is_looked_up_once_no_gammon_is_left(player):
    near, far = Position({6: 7, 5: 7}, {6: 7, 4: 7}), Position({6: 15}, {1: 2})
    states = np.array([near.state, far.state, Position.start().state])
    is_known, probabilities = known_endings(player.evaluator.unchecked, states)
    assert is_known.tolist() == [True, False, False]
    assert 2 * probabilities[0, 0] - 1 == pytest.approx(player.value(near))
