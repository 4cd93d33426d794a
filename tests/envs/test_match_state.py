import random
import re
from dataclasses import replace

import pytest

from match_files import gnubg, needs_gnubg
from tdenvs.backgammon import MatchReferee, MatchState, Position, read_match, write_match
from tdenvs.errors import InputError

START = "4HPwATDgc/ABMA"
BOARD = "--CBbbDBBB--a------babcb--"


def random_states(n):
    rng = random.Random(0)
    while n:
        length, cube = rng.choice([0, 0, 1, 3, 7, 25]), rng.choice([1, 1, 2, 8])
        try:
            yield MatchState(
                length,
                (rng.randrange(length or 9), rng.randrange(length or 9)),
                cube=cube,
                owner=None if cube == 1 else rng.randrange(2),
                turn=rng.randrange(2),
                dice=rng.choice([None, (rng.randint(1, 6), rng.randint(1, 6))]),
                offered=rng.choice([0, 0, 0, 1]),
                crawford=length > 1 and rng.random() < 0.5,
                jacoby=not length and rng.random() < 0.5,
            )
            n -= 1
        except InputError:
            pass


def test_the_fields_of_an_xgid():
    state = MatchState.parse(f"XGID={BOARD}:1:-1:-1:52:1:2:0:5:10")
    assert state == MatchState(5, (1, 2), cube=2, owner=1, turn=1, dice=(5, 2))
    assert state.away == (3, 4)
    assert MatchState.parse(f"{BOARD}:0:0:1:D:0:0:3:0:3") == MatchState(
        offered=1, jacoby=True, beavers=True, max_cube=8
    )
    assert MatchState.parse(f"{BOARD}:0:0:1:00:4:2:1:5:10").crawford


def test_the_match_id_in_the_manual_of_gnu_backgammon():
    state = MatchState.parse(f"{START}:QYkqASAAIAAA")
    assert state == MatchState(9, (4, 2), cube=2, owner=1, dice=(5, 2))


def test_a_bare_position_id_is_cubeless():
    assert MatchState.parse(START).is_cubeless_money
    assert not MatchState.parse(Position.start().xgid).is_cubeless_money


def test_ids_are_read_as_they_are_written():
    position = Position.parse(f"{BOARD}:0:0:1:00")
    beavered = MatchState(cube=2, owner=0, offered=2, beavers=True)
    for state in [*random_states(200), beavered]:
        for text in state.xgid(position), f"{position.id}:{state.id}":
            assert (Position.parse(text), MatchState.parse(text)) == (position, state)
    resigning = MatchState(resigned=2)
    assert MatchState.parse(f"{START}:{resigning.id}") == resigning


@needs_gnubg
def test_ids_survive_gnu_backgammon(tmp_path):
    position = Position.parse(f"{BOARD}:0:0:1:00")
    states = [state for state in random_states(60) if not state.offered]
    ours = [f"{position.id}:{state.id}" for state in states]
    # It offers to swap the players of an XGID whose upper side is not on roll.
    texts = ours + [state.xgid(position) for state in states if state.turn == 0]
    script = [f"set gnubgid {text}\nshow version" for text in texts]
    output = gnubg(["set player 0 human", "set automatic roll off", *script], tmp_path)
    boards = [
        re.findall(r"Position ID: (\S+)\s+Match ID *: (\S+)", part)[-1]
        for part in output.split("GNU Backgammon 1.")[1:-1]
    ]
    assert len(boards) == len(texts)
    for text, board in zip(texts, map(":".join, boards), strict=True):
        assert (Position.parse(board), MatchState.parse(board)) == (
            position,
            MatchState.parse(text),
        )


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"length": 5, "score": (5, 0)}, "is over"),
        ({"length": 5, "score": (3, 0), "crawford": True}, "1 point from winning"),
        ({"length": 5, "score": (4, 0), "crawford": True, "cube": 2, "owner": 0}, "Crawford"),
        ({"length": 5, "cube": 2}, "has an owner"),
        ({"length": 5, "jacoby": True}, "for money"),
        ({"cube": 3}, "power of two"),
        ({"cube": 2048, "owner": 0}, "limit"),
        ({"cube": 2, "owner": 1, "offered": 1}, "has the cube"),
        ({"offered": 2}, "no beavers"),
        ({"score": 3}, "a pair"),
        ({"score": (-1, 0)}, "a score"),
    ],
)
def test_impossible_states(fields, cause):
    with pytest.raises(InputError, match=cause):
        MatchState(**fields)


def opened(referee, side=0):
    referee.start_game(side, "31")
    referee.play(referee.position.plays("31")[0])
    return referee


def test_a_take_gives_the_taker_the_cube():
    referee = opened(MatchReferee(MatchState(7)))
    referee.double()
    assert (referee.state.decider, referee.choices) == (0, ("take", "pass"))
    referee.take()
    assert (referee.state.cube, referee.state.owner, referee.choices) == (2, 0, ("roll",))
    with pytest.raises(InputError, match="opponent owns"):
        referee.double()
    referee.roll("21")
    referee.play(referee.position.plays("21")[0])
    referee.double()
    referee.drop()
    assert (referee.score, referee.phase) == ((2, 0), "game over")


def test_the_crawford_game_comes_once():
    referee, crawford = MatchReferee(MatchState(3)), []
    for loser, kind in (1, 2), (0, 1), (0, 1), (0, 1):
        crawford.append(opened(referee).state.crawford)
        assert ("double" in referee.choices) == (not crawford[-1] and referee.score[1] < 2)
        referee.resign(loser, kind)
    assert (crawford, referee.phase) == ([False, True, False, False], "match over")
    with pytest.raises(InputError, match="match is over"):
        referee.start_game(0, "31")
    without = opened(MatchReferee(MatchState(3), crawford_rule=False))
    without.resign(1, 2)
    assert not opened(without).state.crawford


@pytest.mark.parametrize(("cube", "points"), [({}, 1), ({"cube": 2, "owner": 0}, 4)])
def test_under_the_jacoby_rule_gammons_need_a_turned_cube(cube, points):
    referee = MatchReferee(MatchState())
    referee.set_up(Position({1: 1}, {6: 15}), MatchState(jacoby=True, dice=(2, 1), **cube))
    referee.play(referee.position.plays("21")[0])
    assert referee.result == (0, points, 2, "borne off")


def test_a_beaver_keeps_the_cube(tmp_path):
    referee = opened(MatchReferee(MatchState(beavers=True)))
    for choice in "double", "beaver", "take":
        referee.use_cube(choice)
    assert (referee.state.cube, referee.state.owner, referee.state.turn) == (4, 0, 1)
    referee.resign(1)
    write_match(referee.record(("Ann", "Bob")), tmp_path / "m.mat")
    assert read_match(tmp_path / "m.mat") == referee.record(("Ann", "Bob"))


def test_a_refused_action_changes_nothing():
    referee = opened(MatchReferee(MatchState(5)))
    before = replace(referee.state), referee.position, referee.phase
    stale = Position.start().plays("31")[0]
    for action in referee.take, referee.drop, referee.beaver, lambda: referee.play(stale):
        with pytest.raises(InputError, match="must roll or double"):
            action()
    assert (referee.state, referee.position, referee.phase) == before
    referee.roll("31")
    with pytest.raises(InputError, match="not a play of this position"):
        referee.play(stale)
