import threading
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import tdagents
from tdagents.games.backgammon.cubeful_search import Cancelled
from tdagents.games.backgammon.janowski import no_double_worths
from tdagents.games.backgammon.match_equity import (
    CENTRED,
    MINE,
    THEIRS,
    normalised,
    tabulate,
    winning_chance,
    worth_of_result,
)
from tdagents.games.plays import UNFILTERED
from tdenvs.backgammon import MatchState, Position
from tdenvs.backgammon.dice import DICE
from tdenvs.errors import InputError

CHANCES = [(dice, (1 if dice[0] == dice[1] else 2) / 36) for dice in DICE]
CLOSE_CUBE = Position.parse("--CBbbDBBB--a------babcb--:0:0:1:00")
STATES = [
    MatchState(),
    MatchState(jacoby=True, beavers=True),
    MatchState(cube=2, owner=0, max_cube=4),
    MatchState(7, (2, 4)),
    MatchState(5, (3, 1), cube=2, owner=1, turn=1),
    MatchState(5, (4, 2), crawford=True),
    MatchState(5, (3, 4)),
]


@pytest.fixture(scope="module")
def best():
    return tdagents.load("best")


def formula(state, position=None, probabilities=(0.70, 0.20, 0.01, 0.06, 0.002)):
    board, y = (position or Position.start()).state[None], np.float32([probabilities])
    return no_double_worths(board, y, *tabulate([state]), 2)[0]


@pytest.mark.kernels
def test_the_money_formula_gives_the_values_of_gnu_backgammon():
    equities = formula(MatchState())[0, [CENTRED, MINE, THEIRS]]
    assert equities == pytest.approx([0.7629, 0.7860, 0.4460], abs=6e-5)
    assert formula(MatchState(jacoby=True))[0, CENTRED] == pytest.approx(0.7155, abs=6e-5)


@pytest.mark.kernels
@pytest.mark.parametrize(
    ("away", "expected"),
    [
        ((7, 7), (0.7712, 0.9117)),
        ((3, 5), (0.6855, 0.7079)),
        ((5, 3), (0.8312, 1.0300)),
        ((4, 2), (0.8794, 1.4604)),
        ((2, 4), (0.5770, 0.2930)),
    ],
)
def test_the_match_formula_gives_the_values_of_gnu_backgammon(away, expected):
    state = MatchState(7, (7 - away[0], 7 - away[1]))
    worths = formula(state)[[0, 1], [CENTRED, THEIRS]]
    assert [normalised(state, worth) for worth in worths] == pytest.approx(expected, abs=6e-5)


def test_the_table_after_the_crawford_game():
    assert worth_of_result(MatchState(5, (3, 3)), -1) + 0.5 == winning_chance(2, 1) == 0.32264
    after = worth_of_result(MatchState(5, (2, 4), crawford=True), 1) + 0.5
    assert after == winning_chance(2, 1, post_crawford=True) == pytest.approx(0.488, abs=1e-3)


def slow_search(player):
    """The textbook recursion, with one state of the cube at a time and every play."""

    @cache
    def no_double(position, state, depth):
        if position.is_over:
            return worth_of_result(state, -state.points_for(-position.outcome))
        if depth == 0:
            y = player.evaluator(position.state[None])[0]
            owner = (
                CENTRED if state.owner is None else MINE if state.owner == state.turn else THEIRS
            )
            return formula(state, position, y)[0, owner]
        return sum(
            chance * max(after(play, state, depth - 1) for play in position.plays(dice))
            for dice, chance in CHANCES
        )

    def after(play, state, depth):
        position, state = play.result, state.turned()
        worth = no_double(position, state, depth)
        if not (state.why_no_double or position.is_over):
            taken = no_double(position, state.taken(), depth)
            taken = min(taken, 2 * taken) if state.beavers else taken
            worth = max(worth, min(taken, worth_of_result(state, state.cube)))
        return -worth

    return no_double, after


@pytest.mark.parametrize("state", STATES, ids=str)
def test_unfiltered_search_equals_the_slow_one(best, state):
    no_double, after = slow_search(best)
    position = Position({9: 1, 1: 6}, {20: 1})  # few plays, and gammons
    for ply in 1, 2, 3:
        for entry in best.rank(position, "21", ply, UNFILTERED, state):
            expected = normalised(state, after(entry.play, state, ply - 1))
            assert entry.equity == pytest.approx(expected, abs=2e-4)
        if not state.why_no_double:
            answer = best.cube(position, state, ply, UNFILTERED)
            expected = [
                normalised(state, no_double(position, s, ply - 1)) for s in (state, state.taken())
            ]
            assert answer[:2] == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize("ply", [1, 2, 3, 4])
@pytest.mark.parametrize(
    ("checkers", "ways", "action"),
    [
        ({6: 1}, 27, None),  # the taker has exactly the 25% that a take needs
        ({5: 1}, 31, "double, pass"),
        ({5: 1, 2: 1}, 19, "double, take"),
        ({4: 1, 3: 1}, 17, "no double, take"),
    ],
)
def test_last_roll_positions_are_exact(best, checkers, ways, action, ply):
    position, p = Position(checkers, {1: 1}), ways / 36
    answer = best.cube(position, MatchState(), ply)
    assert answer[:3] == pytest.approx((2 * p - 1, 4 * p - 2, 1), abs=1e-5)
    assert action in (None, answer.action)
    state = MatchState(7, (1, 3))
    worths = [p * worth_of_result(state, c) + (1 - p) * worth_of_result(state, -c) for c in (1, 2)]
    expected = [normalised(state, worth) for worth in worths]
    assert best.cube(position, state, ply)[:2] == pytest.approx(expected, abs=1e-5)


def test_the_end_of_a_bear_off_is_exact_for_money_with_any_network():
    player, position = tdagents.load("td-gammon-1.0"), Position({5: 1, 2: 2}, {4: 1, 3: 1, 1: 1})

    @cache
    def no_double(position, owner):
        def after(play):
            if play.result.is_over:
                return 1
            theirs = no_double(play.result, -owner)
            return -theirs if owner == 1 else -max(theirs, min(2 * no_double(play.result, -1), 1))

        return sum(chance * max(map(after, position.plays(dice))) for dice, chance in CHANCES)

    expected = no_double(position, 0), 2 * no_double(position, -1)
    assert player.cube(position, ply=1)[:2] == pytest.approx(expected, abs=1e-5)


def test_a_cubeless_state_changes_nothing(best):
    state = MatchState.parse(CLOSE_CUBE.id)
    assert best.rank(CLOSE_CUBE, "43", 2, state=state) == best.rank(CLOSE_CUBE, "43", 2)
    assert best.value(CLOSE_CUBE, state) == best.value(CLOSE_CUBE)


def test_only_wins_count_at_double_match_point(best):
    for entry in best.rank(CLOSE_CUBE, "43", 3, state=MatchState(1)):
        assert entry.equity == pytest.approx(2 * entry.probabilities.win - 1, abs=1e-5)


def test_the_sides_are_only_names(best):
    mine = MatchState(7, (2, 4), cube=2, owner=0)
    theirs = MatchState(7, (4, 2), cube=2, owner=1, turn=1)
    assert best.cube(CLOSE_CUBE, mine) == best.cube(CLOSE_CUBE, theirs)
    rollouts = [best.rollout(CLOSE_CUBE, 6, state) for state in (mine, theirs)]
    assert rollouts[0].equity == pytest.approx(rollouts[1].equity)
    assert rollouts[0].probabilities == pytest.approx(rollouts[1].probabilities, abs=1e-6)


def test_the_trailer_doubles_at_once_after_the_crawford_game(best):
    assert best.cube(Position.start(), MatchState(7, (4, 6))).action == "double, take"
    # At an even score the leader has a free drop, and the side on roll is the favourite.
    assert best.cube(Position.start(), MatchState(7, (3, 6))).action == "double, pass"


def test_threads_change_nothing(best):
    state = MatchState(7, (2, 4), dice=(4, 3))
    alone = best.rank(CLOSE_CUBE, ply=3, state=state)
    shared = best.rank(CLOSE_CUBE, ply=3, state=state, threads=3)
    assert [entry.play for entry in shared] == [entry.play for entry in alone]
    assert [entry.equity for entry in shared] == pytest.approx([e.equity for e in alone], abs=1e-6)
    assert best.choose(CLOSE_CUBE, ply=3, state=state) == alone[0].play


def test_a_search_can_be_cancelled_midway(best):
    class Later(threading.Event):
        asked = 0

        def is_set(self):
            self.asked += 1
            return self.asked > 3

    cancel = Later()
    with pytest.raises(Cancelled):
        best.cube(CLOSE_CUBE, ply=4, cancel=cancel)
    assert cancel.asked == 4


def test_judging_agrees_with_ranking(best):
    state = MatchState(5, (1, 2), dice=(4, 3))
    ranking = best.rank(CLOSE_CUBE, ply=2, keep=UNFILTERED, state=state)
    played = np.array([entry.play.result.state for entry in ranking])
    boards = np.tile(CLOSE_CUBE.state, (len(played), 1))
    verdicts = best.cubeful_search().judge(boards, [state] * len(played), played, 2)
    losses = [ranking[0].equity - entry.equity for entry in ranking]
    assert verdicts.losses == pytest.approx(losses, abs=0.01)


@pytest.mark.parametrize("state", STATES[:5], ids=str)
def test_luck_averages_to_zero(best, state):
    search, boards = best.cubeful_search(), np.tile(CLOSE_CUBE.state, (21, 1))
    luck = search.luck(boards, [replace(state, dice=dice) for dice in DICE])
    assert luck @ [chance for _, chance in CHANCES] == pytest.approx(0, abs=1e-9)
    assert luck.std() > 0.01
    if state.owner is None:  # either side may win the opening roll
        rolls = [dice for dice in DICE if dice[0] != dice[1]]
        starts, openings = np.tile(Position.start().state, (15, 1)), np.ones(15, bool)
        first, second = (
            search.luck(starts, [replace(state, dice=d, turn=turn) for d in rolls], openings)
            for turn in (0, 1)
        )
        assert first.sum() - second.sum() == pytest.approx(0, abs=1e-9)


def test_cubeful_rollouts_find_the_exact_cube_action(best):
    position = Position({6: 1, 5: 1, 2: 2}, {6: 2, 4: 1, 1: 1})
    exact = best.cube(position, ply=1)
    plain = best.cube_rollouts(position, games=1296, reduce_variance=False)
    for result, equity in zip(plain, exact[:2], strict=True):
        assert result.equity == pytest.approx(equity, abs=3 * result.standard_error)
        assert 0.01 < result.standard_error < 0.1
    reduced = best.cube_rollouts(position, games=36)
    assert [result.equity for result in reduced] == pytest.approx(exact[:2], abs=0.005)


def test_a_rollout_of_the_last_play_counts_the_gammon(best):
    (play,) = Position({1: 1}, {6: 15}).plays("21")
    assert best.rollout(play, 2, MatchState(cube=4, owner=1)).equity == 2
    assert best.rollout(play, 2, MatchState(jacoby=True)).equity == 1


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        (MatchState(cube=2, owner=1), "opponent owns"),
        (MatchState(5, (4, 0), crawford=True), "Crawford"),
        (MatchState(5, (4, 0)), "dead"),
        (MatchState(max_cube=1), "no cube"),
        (MatchState(27), "ends at 25"),
        ("XGID=", "MatchState"),
    ],
)
def test_cube_questions_with_no_answer(best, state, cause):
    with pytest.raises(InputError, match=cause):
        best.cube(CLOSE_CUBE, state)


def test_the_cube_needs_five_outputs():
    with pytest.raises(InputError, match="five outputs"):
        tdagents.SelfPlayTD("backgammon", outputs="win", seed=0).cube(CLOSE_CUBE)
