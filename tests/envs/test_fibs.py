"""The FIBS board line. The lines here are as GNU Backgammon 1.07 sent them."""

import numpy as np
import pytest

from match_files import played_match
from tdenvs.backgammon import MatchState, Position
from tdenvs.backgammon.formats.fibs import board_line, play_reply, read_board_line, read_play_reply
from tdenvs.errors import InputError

ON_THE_BAR = Position({25: 1, 24: 1, 13: 5, 8: 3, 6: 5}, {24: 2, 13: 5, 8: 3, 6: 5})
FOR_PLAYER_0 = "-1:-1:0:0:0:0:5:0:3:0:0:0:-5:5:0:0:0:-3:0:-5:0:0:0:0:2:0:-1"
FOR_PLAYER_1 = "0:-2:0:0:0:0:5:0:3:0:0:0:-5:5:0:0:0:-3:0:-5:0:0:0:0:1:1:1"


def line(score="7:2:4", board=FOR_PLAYER_1, dice="0:0", cube="1:1:1:0", end="0:1", names="a:b"):
    return f"board:{names}:{score}:{board}:{dice}:{dice}:{cube}:1:-1:0:25:0:0:0:0:0:0:{end}\n\0"


@pytest.mark.parametrize(
    ("text", "state"),
    [
        (line(), MatchState(7, (4, 2))),
        (line(names="a:b c:é"), MatchState(7, (4, 2))),
        (line(dice="1:3", cube="2:0:1:0"), MatchState(7, (4, 2), cube=2, owner=1, dice=(3, 1))),
        (line(board=FOR_PLAYER_0), MatchState(7, (4, 2), turn=1)),
        (line("7:4:2", cube="2:1:0:1"), MatchState(7, (4, 2), cube=2, owner=0, offered=1)),
        (
            line("7:4:2", FOR_PLAYER_0, cube="2:0:1:1"),
            MatchState(7, (4, 2), cube=2, owner=1, turn=1, offered=1),
        ),
        (line("7:2:6", dice="3:5", end="0:0"), MatchState(7, (6, 2), dice=(5, 3), crawford=True)),
        (line("7:2:6", FOR_PLAYER_0, end="1:1"), MatchState(7, (6, 2), turn=1)),
        (line("0:0:0", cube="2:0:1:1"), MatchState(offered=2, beavers=True)),
    ],
)
def test_gnubgs_lines_are_read_and_written(text, state):
    assert read_board_line(text) == (ON_THE_BAR, state)
    ours, theirs = (
        np.array(each.strip("\n\0").split(":")[-50:])
        for each in (board_line(ON_THE_BAR.state, state), text)
    )
    # gnubg leaves the second count of the bar at 0, and the dice in the order they fell.
    assert set(np.flatnonzero(ours != theirs)) <= {30, 31, 32, 33, 44, 45}
    assert read_board_line(board_line(ON_THE_BAR.state, state)) == (ON_THE_BAR, state)


def test_a_raccoon_is_known_by_the_beaver_before_it():
    text = line("0:0:0", FOR_PLAYER_0, cube="4:1:0:1")
    _, state = read_board_line(text, after_beaver=True)
    assert state == MatchState(turn=1, offered=3, beavers=True)


def test_the_rules_of_money_are_ignored_in_a_match():
    rules = {"jacoby": True, "beavers": True}
    assert read_board_line(line("0:0:0"), **rules)[1] == MatchState(**rules)
    assert read_board_line(line(), **rules)[1] == MatchState(7, (4, 2))


def test_every_turn_of_a_game_survives_a_round_trip():
    for side, play in played_match(games=1).games[0].turns:
        board, state = play.position.state, MatchState(turn=side, dice=play.dice)
        assert read_board_line(board_line(board, state)) == (play.position, state)
        for reply in play_reply(play), str(play):
            assert Position.unchecked(read_play_reply(board, play.dice, reply)) == play.result


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "two names and 50 whole numbers"),
        (line()[:-6], "50 whole numbers"),
        (line(dice="x:1"), "50 whole numbers"),
        (line(dice="7:1"), "from 1 to 6"),
        (line(dice="0:1"), "from 1 to 6"),
        (line("7:2:7"), "impossible score"),
        (line("7:-1:0"), "a score"),
        (line(cube="3:1:0:0"), "power of two"),
        (line(cube="2:1:1:0"), "impossible cube"),
        (line(cube="1:1:1:2"), "flags"),
        (line(cube="2:0:1:1"), "impossible cube"),
        (line("0:0:0", cube="1:0:1:1"), "the cube"),
        (line(dice="3:1", cube="1:1:1:1"), "before the roll"),
        (line(board=FOR_PLAYER_1.replace("0:5:0", "0:9:0")), "19 checkers"),
        (line(board="0:" * 26 + "1"), "empty"),
        (line(board="0:1:" + "0:" * 24 + "1"), "over"),
        (line().replace(":1:-1:0:25:", ":-1:1:25:0:"), "from 24 to 1"),
    ],
)
def test_a_bad_line_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read_board_line(text)


@pytest.mark.parametrize("reply", ["", "8/5", "8/5 8/6", "roll"])
def test_an_illegal_reply_is_refused(reply):
    with pytest.raises(InputError, match=r"not a (legal play|move)"):
        read_play_reply(Position.start().state, (3, 1), reply)
