"""The cubeful review, against the player's own advice and the definitions of PR and luck."""

import threading
from concurrent.futures import CancelledError
from dataclasses import replace

import numpy as np
import pytest

import tdagents
from match_files import refereed_match
from tdagents.games.backgammon.analysis import cube_verdict
from tdagents.games.backgammon.cube_decision import CubeDecision
from tdagents.games.backgammon.match_equity import worth_of_equity
from tdagents.games.backgammon.phases import phase_of
from tdagents.games.backgammon.ratings import Rating, Tally
from tdagents.games.plays import UNFILTERED
from tdagents.games.review import Review
from tdenvs.backgammon import Decision, MatchState, Position, read_match

MONEY = MatchState(beavers=True)
DOUBLED, BEAVERED = replace(MONEY, offered=1), replace(MONEY, offered=2)


@pytest.fixture(scope="module")
def player():
    return tdagents.load("best")


def verdicts(player, match, ply):
    return [each for game in Review(player, ply).add(match).games for each in game.verdicts]


@pytest.mark.parametrize(
    ("state", "choice", "no_double", "double_take", "loss", "counts", "kind"),
    [
        (MONEY, "roll", 0.6, 0.7, 0.1, True, "missed double"),
        (MONEY, "roll", 0.9, 1.4, 0.1, True, "missed double"),
        (MONEY, "roll", 0.5, 0.35, 0, True, None),
        (MONEY, "roll", 0.5, 0.25, 0, False, None),
        (MONEY, "roll", 1.1, 2.0, 0, True, None),
        (MONEY, "roll", 1.3, 2.0, 0, False, None),
        (MONEY, "roll", 1.0, 2.0, 0, False, None),
        (MatchState(7), "roll", -0.95, -1.0, 0, False, None),
        (MONEY, "double", 1.0, 2.0, 0, True, None),
        (MONEY, "double", 0.5, 0.25, 0.25, True, "early double"),
        (MONEY, "double", 0.1, -0.2, 0.5, True, "early double"),
        (MONEY, "double", 1.3, 2.0, 0.3, True, "double when too good"),
        (DOUBLED, "take", 0.6, 0.7, 0, True, None),
        (DOUBLED, "take", 0.9, 1.4, 0.4, True, "wrong take"),
        (DOUBLED, "pass", 0.6, 0.7, 0.3, True, "wrong pass"),
        (DOUBLED, "take", 0.1, -0.2, 0.2, True, "missed beaver"),
        (DOUBLED, "beaver", 0.6, 0.7, 0.7, True, "wrong beaver"),
        (BEAVERED, "take", 0.1, -0.2, 0, True, None),
        (BEAVERED, "pass", 0.1, -0.2, 0.8, True, "wrong pass"),
    ],
)
def test_which_cube_decisions_count_and_what_they_lose(
    state, choice, no_double, double_take, loss, counts, kind
):
    cube = CubeDecision(no_double, double_take, 1.0, None, state.beavers)
    verdict = cube_verdict(Decision(Position.start(), state, choice, None), cube, 3)
    assert (verdict.loss, verdict.counts, verdict.cube_error) == (pytest.approx(loss), counts, kind)


@pytest.mark.parametrize(
    "state", [MatchState(5), MatchState(1), replace(MONEY, jacoby=True)], ids=str
)
def test_the_pr_is_that_of_asking_the_player_about_every_decision(player, state):
    match, made = refereed_match(state, seed=1, games=2)
    lost, counted = np.zeros(2), np.zeros(2)
    for position, now, choice in made:
        if now.dice:
            ranked = player.rank(position, now.dice, 1, UNFILTERED, state=now)
            loss = ranked[0].equity - next(each.equity for each in ranked if each.play == choice)
            counts = ranked[0].equity - ranked[-1].equity >= 0.001 or loss >= 0.0005
        else:
            cube = player.cube(position, now, ply=1)
            _, _, loss, counts, *_ = cube_verdict(Decision(position, now, choice, None), cube, 1)
        lost[now.decider] += loss * counts * (1.5 if state.length == 1 else 1)
        counted[now.decider] += counts
    found = Review(player, ply=1).add(match).players
    assert [each.pr for each in found] == pytest.approx(500 * lost / counted, abs=0.01)


def test_skipping_plain_no_doubles_changes_no_cube_verdict(player):
    match = refereed_match(MatchState(7), seed=2)[0]
    game = replace(match.games[0], turns=match.games[0].turns.of(match.games[0].turns[:16]))
    game = replace(game, cube_actions=())
    cubes = [each for each in verdicts(player, replace(match, games=[game]), 3) if each.cube]
    assert {each.candidates[0].ply for each in cubes} == {2, 3}
    for each in cubes:
        deep = cube_verdict(each.decision, player.cube(*each.decision[:2], ply=3), 3)
        assert (each.loss, each.counts) == (pytest.approx(deep.loss, abs=1e-4), deep.counts)


def test_luck_is_the_roll_less_the_mean_of_all_rolls(player):
    plays = [v for v in verdicts(player, refereed_match(MatchState(5))[0], 1) if not v.cube]
    errors = []
    for verdict in plays[1:12]:
        position, state = verdict.decision[:2]
        worths = {
            (a, b): worth_of_equity(state, player.rank(position, (a, b), 1, state=state)[0].equity)
            for a in range(1, 7)
            for b in range(1, 7)
            if (state := replace(state, dice=(a, b)))
        }
        errors.append(
            verdict.luck - (worths[verdict.decision.state.dice] - np.mean([*worths.values()]))
        )
    # Inside the search a play is picked by its cubeless value, so now and then it is another.
    assert np.median(np.abs(errors)) < 2e-4 < np.median([abs(each.luck) for each in plays]) / 10


def test_between_equals_luck_explains_most_of_each_result(player, tmp_path):
    tdagents.match("backgammon", player, player, 12, length=3, seed=0, save=tmp_path / "m.mat")
    recorded = map(read_match, tmp_path.glob("*.mat"))
    outcomes = [Review(player, ply=1).add(match).players[0].outcome for match in recorded]
    assert [abs(each.result) for each in outcomes] == pytest.approx([0.5] * 12)
    assert np.sqrt(np.mean([each.luck_adjusted_result**2 for each in outcomes])) < 0.15


def test_the_worst_decisions_hold_what_a_quiz_needs(player):
    review, shares = Review(player, ply=1, worst=3), []
    match, made = refereed_match(MatchState(7))
    review.add(match, "final", shares.append)
    worst = review.players[0].worst_decisions
    assert shares[-1] == 1
    assert [each.loss for each in worst] == sorted((each.loss for each in worst), reverse=True)
    assert {each.state.dice is None for each in worst} == {True, False}
    for each in worst:
        assert (each.position, each.state, each.played) in made
        assert each.players[each.state.decider] == review.players[0].name
        assert each.better != each.played


def test_a_cancelled_review_changes_nothing(player):
    review = Review(player, cancel=(cancel := threading.Event()))
    cancel.set()
    with pytest.raises(CancelledError):
        review.add(refereed_match(MatchState(1))[0])
    assert (review.matches, review.players) == (0, [])


def test_phases_and_bands():
    assert [phase_of(Position.start(), n) for n in (9, 10)] == ["opening", "middle game"]
    assert phase_of(Position({6: 15}, {24: 2, 6: 13}), 40) == "end game"
    assert phase_of(Position({12: 15}, {12: 15}), 40) == "race"
    assert phase_of(Position({13: 15}, {13: 15}), 40) == "middle game"
    assert phase_of(Position({6: 15}, {12: 15}), 40) == "bear-off"
    bands = [Rating(Tally(100, lost)).band for lost in (0.4, 0.9, 2.0, 5.9)]
    assert bands == ["world champion", "world class", "advanced", "beginner"]
