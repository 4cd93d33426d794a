"""The board's rules, opponent and coach, with no server."""

import subprocess
import sys

import numpy as np
import pytest

import tdagents
from board_server import MONEY, START, make_session, play_dice, reach_cube, take_turn, xgid
from match_files import RANDOM, gnubg, needs_gnubg, played_match
from tdenvs.backgammon import MatchState, Position, read_match, write_match
from tdenvs.errors import InputError
from tdlab.board.turn import OpenTurn
from tdlab.board.view import view

CLOSED_OUT = {6: 3, 5: 3, 4: 3, 3: 2, 2: 2, 1: 2}, {25: 3, 13: 6, 8: 6}
LAST_ROLL = {5: 1, 2: 1}, {1: 1}  # 19 rolls of 36 win


def finish_game(session):
    while session.shown.goes_on:
        take_turn(session)


def test_moves_reach_exactly_the_legal_plays():
    def results(turn):
        if not turn.options:
            return {turn.play().result}
        return set().union(*(results(turn.after(move)) for move in turn.options.values()))

    for game in played_match((RANDOM, RANDOM), games=2).games:
        for turn in game.turns:
            plays = turn.position.plays(turn.dice)
            if len(plays) < 25:
                assert results(OpenTurn(turn.position, turn.dice)) == {p.result for p in plays}


def test_a_long_move_does_not_hit_on_the_way_unasked():
    session = make_session()
    session.set_position(xgid({24: 1, 6: 2}, {5: 1, 6: 2}, 42))
    session.move(24, 18)
    assert view(session)["checkers"][1][25] == 0
    session.undo()
    session.move(24, 20)
    assert view(session)["checkers"][1][25] == 1


@pytest.mark.parametrize(
    ("mine", "theirs", "dice", "move", "reason"),
    [
        (START, START, 51, (24, 19), "holds the 19-point"),
        (START, START, 51, (13, 10), "3 away, and you have 5-1"),
        (START, START, 51, (8, 9), "towards your 1-point"),
        (START, START, 51, (9, 8), "no checker there"),
        (START, START, 65, (6, 0), "until all your checkers are home"),
        (START, START, 55, (24, None), "cannot move with 5$"),
        ({24: 2, 13: 2}, {5: 2, 3: 2}, 42, (24, 18), "way there is blocked"),
        ({25: 1, 13: 2}, START, 31, (13, 10), "enter from the bar"),
        ({5: 1, 2: 2}, {6: 2}, 64, (2, 0), "only from your highest point"),
        ({24: 1}, {12: 2}, 65, (24, 19), "otherwise the larger"),
        ({25: 1}, {6: 2, 5: 2}, 65, (25, 19), "nothing left to play"),
    ],
)
def test_a_forbidden_move_gets_its_reason(mine, theirs, dice, move, reason):
    session = make_session()
    session.set_position(xgid(mine, theirs, dice))
    with pytest.raises(InputError, match=reason):
        session.move(*move)


@pytest.mark.parametrize(("name", "ply"), [("td-gammon-2.1", 1), ("best", 2)])
def test_the_opponent_plays_as_chosen_and_at_the_score(name, ply):
    session, player = make_session(name, MatchState(5, (1, 3)), ply=ply), tdagents.load(name)
    for _ in range(6):
        take_turn(session)
    replies = [e for e in session.match.log if e.event.side == 1 and e.event.verb == "play"]
    assert replies
    for reply in replies:
        assert reply.choice == player.choose(reply.position, ply=ply, state=reply.state)


def test_a_network_that_estimates_only_wins_plays_a_match():
    session = make_session(rules=MatchState(5))
    session.opponents["mine"] = tdagents.SelfPlayTD("backgammon", hidden=4, outputs="win", seed=0)
    session.set_opponent("mine")
    take_turn(session)
    session.use_cube("double")
    assert view(session)["reply"]["choice"] == "take"


def test_the_opponent_doubles_takes_and_passes_on_the_last_roll():
    session = make_session("best", ply=3)
    session.set_position(xgid(*LAST_ROLL, cube=1))
    session.use_cube("double")
    assert view(session)["cube"] == {"value": 2, "owner": 1, "offered_to": None}
    session.set_position(xgid({2: 1, 1: 1}, {1: 1}, cube=1))
    session.use_cube("double")
    assert view(session)["result"] == {"winner": 0, "points": 1, "kind": 1, "ending": "passed"}
    session.set_position(xgid({4: 1}, LAST_ROLL[0], 21, cube=1))
    play_dice(session)
    assert view(session)["cube"] == {"value": 2, "owner": None, "offered_to": 0}


def test_dice_are_fair_and_ignore_the_opponent():
    def rolls(opponent, n):
        session = make_session(opponent, seed=5)
        for _ in range(3):
            take_turn(session)
        return [tuple(map(int, session._throw())) for _ in range(n)]

    thrown = rolls("random", 3600)
    assert thrown[:20] == rolls("best", 20)
    assert np.mean([a == b for a, b in thrown]) == pytest.approx(1 / 6, abs=0.025)
    assert np.bincount(np.ravel(thrown))[1:] == pytest.approx(1200, abs=130)


def test_either_side_may_open_and_never_with_a_double():
    openings = [make_session(seed=seed).match.events[0] for seed in range(100)]
    assert 35 < sum(event.side for event in openings) < 65
    assert all(len(set(event.detail)) == 2 for event in openings)


def test_a_game_keeps_its_opponents():
    session = make_session("random")
    take_turn(session)
    session.resign(3)
    session.set_opponent("best")
    assert session.match.record().games[0].players == ("You", "random")
    session.next_game()
    take_turn(session)
    session.set_opponent("pubeval")
    take_turn(session)
    assert [g.players[1] for g in session.match.record().games] == ["random", "best@1+pubeval"]


@pytest.mark.parametrize(
    "text",
    ["XGID=-BBBBBBA-----a-------aebB-:0:0:1:54:0:0:0:0:0", xgid(START, START, 61, length=5)],
)
def test_a_play_loses_the_same_in_the_hint_and_afterwards(text):
    session, best = make_session(), tdagents.load("best")
    session.set_position(text)
    session.hint()
    hints, listed = view(session)["hints"], session.hints
    results = np.array([hint.choice.result.state for hint in listed])
    deep = best.cubeful_search().value_afterstates(
        results, [MatchState.parse(text)] * len(hints), 3
    )
    assert [hint["equity"] for hint in hints] == pytest.approx(deep, abs=1e-5)
    assert hints[-1]["loss"] > 0.08
    for hint, (play, _, _) in zip(hints, listed, strict=True):
        session.set_position(text)  # which forgets the hint
        for step in play.steps:
            session.move(step.source, step.target)
        session.confirm()
        loss = session.practice.events[0].loss
        assert loss == (hint["loss"] if hint["loss"] >= 0.08 else 0)


@pytest.mark.parametrize(
    ("state", "equities"),
    [
        ({"cube": 1}, {"double": 1 / 9, "no double": 1 / 18}),
        ({"offered": 1, "beavers": True}, {"take": -1 / 9, "beaver": -2 / 9, "pass": -1}),
        ({"offered": 2, "beavers": True}, {"raccoon": 2 / 9, "take": 1 / 9, "pass": -1}),
        ({"cube": 2, "owner": 1, "turn": 1}, {"redouble": 1 / 9, "no redouble": 1 / 18}),
    ],
)
def test_cube_hints_are_exact_on_the_last_roll(state, equities):
    session = make_session()
    session.set_position(xgid(*LAST_ROLL, **state))
    session.hint()
    hints = view(session)["hints"]
    assert [hint["choice"] for hint in hints] == list(equities)
    assert [hint["equity"] for hint in hints] == pytest.approx(list(equities.values()), abs=1e-3)
    wins = 17 if state.get("offered") == 1 else 19
    assert hints[0]["win"] == pytest.approx(wins / 36, abs=1e-3)


def test_a_cube_blunder_is_noticed():
    session = make_session()
    session.set_position(text := xgid(*LAST_ROLL, offered=1))
    session.use_cube("pass")
    blunder = view(session)["blunder"]
    assert (blunder["choice"], blunder["better"], blunder["position"]) == ("pass", "take", text)
    assert blunder["loss"] == pytest.approx(8 / 9, abs=1e-3)
    session.set_position(xgid({3: 1, 2: 1}, {1: 1}, cube=1))  # 25 rolls win
    session.use_cube("roll")
    assert view(session)["blunder"]["loss"] == pytest.approx(14 / 36, abs=1e-3)


def test_a_resignation_must_cover_a_likely_gammon():
    session = make_session()
    session.set_position(xgid(*reversed(CLOSED_OUT), 21, cube=2, owner=1))
    with pytest.raises(InputError, match="refuses a single game"):
        session.resign(1)
    session.resign(3)
    assert view(session)["result"]["points"] == 6
    for state in {"jacoby": True}, {"length": 1}:  # a gammon would add nothing
        session.set_position(xgid(*reversed(CLOSED_OUT), 21, **state))
        session.resign(1)
        assert view(session)["result"]["points"] == 1


@pytest.mark.parametrize(
    "text",
    [
        "XGID=-b----E-C---eE---c-e----B-:1:-1:1:35:2:4:0:7:10",
        "XGID=-b---BD-B---eE---c-e----B-:1:-1:-1:00:2:4:0:7:10",
        "XGID=-b---BD-B---eE---c-e----B-:0:0:-1:D:0:0:3:0:10",
        "XGID=-b---BD-B---eE---c-e----B-:0:0:-1:00:6:4:1:7:10",
    ],
)
def test_a_pasted_position_keeps_its_id_and_the_match_waits(text):
    session = make_session()
    take_turn(session)
    before = view(session)
    session.set_position(f"Blue to play {text}")
    shown, state = view(session), MatchState.parse(text)
    assert shown["position"] == text
    assert shown["score"] == (state.score[state.decider], state.score[1 - state.decider])
    assert shown["checkers"][state.decider ^ state.turn] == list(Position.parse(text).on_roll)
    take_turn(session)
    session.back_to_match()
    assert view(session) == before


def played_with_the_cube(rules):
    """Games that end in every way, with a cube that either side takes, passes and beavers."""
    session = make_session("scripted", rules)
    opponent = session.opponents["scripted"]
    reach_cube(session)
    opponent.answer = "pass"
    session.use_cube("double")

    for answer in "pass", "beaver" if rules.beavers else "take":
        opponent.before_roll = "roll"
        session.next_game()
        take_turn(session)
        opponent.before_roll, opponent.answer = "double", "beaver"
        take_turn(session)
        session.use_cube(answer)
    finish_game(session)

    session.next_game()
    session.resign(2)  # perhaps before anything is played
    opponent.before_roll = "roll"
    session.next_game()
    reach_cube(session)
    session.use_cube("double")
    take_turn(session)
    session.resign(2)

    for answer in ("take", "pass") * rules.beavers:  # no play follows the beaver
        session.next_game()
        reach_cube(session)
        session.use_cube("double")
        session.use_cube(answer)
        if answer == "take":
            session.resign(3)
    session.next_game()
    take_turn(session)
    return session


@needs_gnubg
@pytest.mark.parametrize("rules", [MatchState(25), MONEY, MatchState(jacoby=True, beavers=True)])
def test_gnubg_imports_the_same_scores_and_cube_actions(rules, tmp_path):
    record = played_with_the_cube(rules).match.record()
    write_match(record, tmp_path / "games.mat")
    jacoby = f"set jacoby {'on' if rules.jacoby else 'off'}"
    gnubg([jacoby, "import mat games.mat", "save match again.sgf"], tmp_path)
    assert sum(len(game.cube_actions) for game in record.games) >= 8
    for name in "games.mat", "again.sgf":
        again = read_match(tmp_path / name)
        assert again.length == rules.length
        for ours, theirs in zip(record.games, again.games, strict=True):
            for part in "score", "cube_actions", "winner", "points", "turns":
                assert getattr(ours, part) == getattr(theirs, part), (name, ours.number, part)


def test_nothing_is_left_to_compile_when_the_page_opens():
    program = """
import gc
from numba.core.dispatcher import Dispatcher
from tdlab.board.view import view
from tdlab.commands.play import new_session

def loaded():
    return sum(len(each.signatures) for each in gc.get_objects() if isinstance(each, Dispatcher))

session = new_session("best@2", seed=1)
before = loaded()
for cubeless in False, True:
    session.new_match(0, False, False, cubeless)
    while session.match.goes_on:
        view(session)
        if choices := session.match.referee.choices:
            session.use_cube(choices[0])
            continue
        session.hint()
        session.follow_hint(0)
        session.confirm()
    view(session)
assert loaded() == before
"""
    subprocess.run([sys.executable, "-c", program], check=True)
