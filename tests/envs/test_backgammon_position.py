import copy
import pickle

import pytest

from tdenvs.backgammon import Position, parse_dice
from tdenvs.errors import InputError

START = "4HPwATDgc/ABMA"
START_XGID = "XGID=-b----E-C---eE---c-e----B-:0:0:1:41:0:0:0:0:10"


@pytest.mark.parametrize(
    ("xgid", "position_id"),
    [
        (START_XGID, START),
        ("XGID=aa--BBBB----dE---d-e----B-:0:0:1:62:0:0:0:0:10", "4PPgAVDYNvABMA"),
        ("XGID=aa--BBBB----dE---d-e----B-:0:0:-1:62:0:0:0:0:10", "2DbwATDg8+ABUA"),
    ],
)
def test_both_kinds_of_id_name_the_same_position(xgid, position_id):
    position = Position.parse(xgid)
    assert position.id == position_id
    assert position == Position.parse(position_id) == Position.parse(position.xgid)


def test_the_sides_of_a_position_id_are_not_swapped():
    position = Position.parse("4PPgAVDYNvABMA")
    assert (position.on_roll[25], position.opponent[25], position.on_roll[4]) == (0, 1, 2)


@pytest.mark.parametrize(
    "text",
    [
        f"  {START}\r\n",
        f"Position ID: {START}",
        f"position id:{START}",
        f"GNU Backgammon  Position ID: {START}\n  Match ID   : cAkLAAAAAAAE",
        f"{START}:cAkLAAAAAAAE",
        f'"{START}"',
        f"\xa0{START}==",
        START_XGID.removeprefix("XGID="),
        START_XGID.replace("XGID=", "xgid: "),
        f"“{START_XGID}”.",
        f"`{START}`",
        f"\u200e{START}\u200b",
        f"GNUID={START}:cAkLAAAAAAAE",
        f"Position ID: {START}, Match ID: cAkLAAAAAAAE",
        f"{START_XGID}\r\n\r\nX:Ann   O:Bob\r\nScore is X:0 O:0\r\n" + "| X  O |\r\n" * 200,
        f" GNU Backgammon  Position ID: {START}\n Match ID   : cAkLAAAAAAAE\n +12-11-10-+ O: Ann",
        f"Blue to play {START_XGID}",
        f"What now? Congratulating, understandably:\n> {START_XGID}\n> thanks",
        f"[code]{START_XGID}[/code]",
        f"[b]{START}:cAkLAAAAAAAE[/b] (from the club's championships)",
        " +13-14-15-16-17-18------19-20-21-22-23-24-+\n | X  O |\n" * 30 + START_XGID,
        f"Position-ID: {START}  Match-ID: cAkLAAAAAAAE",
        f"{START_XGID}\nGNUBGID: {START}:cAkLAAAAAAAE",
        f"https://example.org/position?xgid={START_XGID[5:]}&x=1",
        START_XGID[:20] + "\n" + START_XGID[20:],
    ],
    ids=lambda text: text[:40],
)
def test_ids_as_people_paste_them(text):
    assert Position.parse(text) == Position.start()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "neither"),
        (START[:-1], "neither"),
        (START[:-1] + "B", "mistyped"),
        ("//////////////", "mistyped"),
        ("AAAAAAAAAAAAAA", "empty"),
        (START_XGID.replace("-b-", "Bb-"), "other side's bar"),
        (START_XGID.replace("E-C", "F-C"), "16 checkers"),
        (START_XGID.replace(":41:", ":71:"), "dice"),
        (START_XGID.replace("---", "—"), "dashes in place of hyphens"),
        (f"{START_XGID} or {START_XGID.replace('E-C', 'D-D')}", "two IDs"),
        (f"{START}:cAkLAAAAAAA", "12 characters"),
        (START_XGID[:-7], "cut short"),
        ("x" * 10**6, "Position ID or an XGID"),
        (None, "Position ID or an XGID"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_ids(text, cause):
    with pytest.raises(InputError, match=cause):
        Position.parse(text)


CLOSED = dict.fromkeys(range(1, 7), 2) | {25: 1}


@pytest.mark.parametrize(
    ("mine", "theirs", "cause"),
    [
        ({6: 16}, {6: 1}, "16 checkers"),
        ({6: 1}, {19: 1}, "both sides are on the 6-point"),
        ({26: 1}, {6: 1}, "a point"),
        ({6: -1}, {6: 1}, "a count"),
        ({6: 1.5}, {6: 1}, "a count"),
        ({}, {6: 1}, "over"),
        (CLOSED, CLOSED, "closed boards"),
        (START, {}, "Position.parse"),
    ],
)
def test_impossible_positions(mine, theirs, cause):
    with pytest.raises(InputError, match=cause):
        Position(mine, theirs)


@pytest.mark.parametrize("dice", ["41", "4-1", "1,4", " 4 1 ", (1, 4), [4, 1]])
def test_dice_as_people_type_them(dice):
    assert parse_dice(dice) == (4, 1)


@pytest.mark.parametrize(
    "dice", ["", "4", "411", "70", "four", (0, 1), (4.5, 1), (1, 2, 3), 41, None]
)
def test_bad_dice(dice):
    with pytest.raises(InputError, match="dice are two numbers"):
        Position.start().plays(dice)


def test_a_finished_game_has_no_plays():
    with pytest.raises(InputError, match="over"):
        Position({6: 1}, {}).plays("41")


@pytest.mark.parametrize(
    ("position", "dice", "written"),
    [
        (Position.start(), "41", "24/23 13/9"),
        (Position.start(), "65", "24/13"),
        (Position.start(), "66", "24/18(2) 13/7(2)"),
        (Position.parse("zIZxgCbgPGYIIw"), "44", "21/17(2) 8/4*(2)"),
        (Position({13: 1}, {15: 1}), "43", "13/10*/6"),
        (Position({25: 1, 6: 1}, {3: 1}), "31", "bar/22* 6/5"),
        (Position({6: 2}, {1: 1}), "33", "6/off(2)"),
    ],
)
def test_standard_notation(position, dice, written):
    assert written in map(str, position.plays(dice))


def test_a_stuck_player_has_one_empty_play():
    (play,) = Position({25: 1}, dict.fromkeys(range(1, 7), 2)).plays("61")
    assert (str(play), play.steps, play.result.opponent[25]) == ("", (), 1)


def test_a_position_is_an_immutable_value():
    position = Position.start()
    position.state[:] = 0
    assert {position} == {
        copy.deepcopy(position),
        pickle.loads(pickle.dumps(position)),
        eval(repr(position)),
    }
    assert position.pips == (167, 167)


def test_the_text_board_shows_every_checker():
    lines = str(Position({6: 9, 24: 2, 25: 1}, {1 + 1: 3})).splitlines()
    board = "".join(line[:39] for line in lines[2:-2])
    assert (board.count("X"), board.count("9"), board.count("O")) == (4 + 2, 1, 3)
    assert lines[-2].endswith("X (on roll): 127 pips, 1 on the bar, 3 off")
