"""The endings and illegal plays of real files, their rules, and the exchange with gnubg."""

import re
from dataclasses import replace

import pytest

from match_files import gnubg, needs_gnubg, refereed_match
from tdenvs.backgammon import (
    MatchState,
    Position,
    decisions,
    first_states,
    match_text,
    parse_match,
    read_match,
    write_match,
)
from tdenvs.backgammon.formats.folders import find_match_files, read_matches
from tdenvs.errors import InputError

START = """5 point match

 Game 1
 Ann : 0                         Bob : 0
  1) 31: 8/5 6/5                 42: 8/4 6/4
"""
RIGHT = " " * 33
NEXT = "\n Game 2\n Ann : {}                Bob : {}\n  1) 65: 24/13                   65: 24/13\n"
SGF = """(;FF[4]GM[6]CA[UTF-8]MI[length:5][game:0][ws:0][bs:0]PW[A\\]n]PB[Bob]RU[Crawford]RE[W+1]
;W[31hefe]C[a comment; (with) marks];B[42qusu];W[double];B[drop])
(;FF[4]GM[6]MI[length:5][game:1][ws:1][bs:0]PW[A\\]n]PB[Bob]RU[Crawford]RE[B+2R]
;B[65aggl](;W[65xrrm])(;W[21xwxv]))
"""
RULES = [
    MatchState(7),
    MatchState(3),
    MatchState(5, (3, 1)),
    MatchState(jacoby=True, beavers=True),
    MatchState(beavers=True),
    MatchState(max_cube=2),
]


def read(text):
    return parse_match(text.encode(), "m.mat")


def all_decisions(match):
    pairs = zip(match.games, first_states(match), strict=True)
    return [each[:3] for game, first in pairs for each in decisions(game, first)]


@pytest.mark.parametrize(
    ("ending", "winner", "points"),
    [
        (f"{RIGHT}Resigned Game\n{RIGHT}Wins 1 point", 1, 1),
        ("  2)  Resigned Match\n      Wins 3 points and the match", 0, 3),
        (f"  2){RIGHT}Resigned Game", 1, 1),
        ("  2) Resign normal               Wins 1 point", 1, 1),
        ("  2) Resign gammon               Wins 2 points", 1, 2),
        ("  2) Wins 3 points               Resign backgammon", 0, 3),
        ("  2) Resigns backgammon          Accepts", 1, 3),
        ("  2) 00: ????                    Wins 1 point", 1, 1),
        ("  2) 00: ????                    Wins 2008 point", 1, 1),
        (f"  2) 65: 24/18\n{RIGHT}Wins 1 point", 1, 1),
        ("  2) 44: 24/20(2) 13/9           Wins 2 points", 1, 2),
        ("  2) Doubles ==> 2               Drops", 0, 1),
        ("  2) Bob wins 2 points", 1, 2),
    ],
)
def test_the_ways_that_a_game_ends(ending, winner, points):
    match = read(START + ending)
    (game,) = match.games
    assert (len(game.turns), game.winner, game.points, match.faults) == (2, winner, points, ())


def test_the_next_score_replaces_a_placeholder():
    game = read(START + "  2) 00: ????       Wins 2008 point" + NEXT.format(0, 2)).games[0]
    assert (game.winner, game.points) == (1, 2)


def test_a_refused_resignation_and_a_remark_leave_the_game_whole():
    match = read(START + "  2) Resigns      Rejects\nBob thinks\n  3) 65: 24/13      65: 24/13")
    assert (len(match.games[0].turns), match.games[0].winner, match.is_whole) == (4, None, True)
    assert "line 7: 'Bob thinks' is not understood" in match.faults[0]


def dump(names, board):
    return f"Illegal play (5;0;1;0;1;{names};0;0;0;1;0;{board};6;5;)"


@pytest.mark.parametrize(
    "written",
    [
        "8/4 6/3",
        dump("Ann;Bob", "0;-2;0;0;0;2;4;0;2;0;0;0;-5;5;0;0;0;-2;0;-4;0;-1;-1;0;2;0"),
        dump("Bob;Ann", "0;-2;0;1;1;0;4;0;2;0;0;0;-5;5;0;0;0;-2;0;-4;-2;0;0;0;2;0"),
    ],
)
def test_after_an_illegal_play_the_game_goes_on_from_what_it_left(written):
    rest = "  2)  Doubles => 2     Takes\n  3) 65: 24/13         21: 3/1 4/3\n"
    match = read(START.replace("8/4 6/4", written) + rest + NEXT.format(2, 0))
    left = Position({24: 2, 13: 5, 8: 2, 6: 4, 5: 2}, {24: 2, 13: 5, 8: 2, 6: 4, 4: 1, 3: 1})
    assert [len(game.turns) for game in match.games] == [3, 2]
    assert match.is_whole
    assert re.fullmatch(r"m.mat, game 1, line 5: .* for 'Bob' .* it stood.*", *match.faults)
    assert [(p, str(choice)) for p, _, choice in all_decisions(match)[1:4]] == [
        (left, "double"),
        (left, "take"),
        (left, "24/13"),
    ]
    assert read(match_text(match)).games == match.games


def test_a_play_that_is_only_called_illegal_is_a_turn():
    legal = dump("Ann;Bob", "0;-2;0;0;0;2;4;0;2;0;0;0;-5;5;0;0;0;-2;0;-4;0;-2;0;0;2;0")
    assert read(START.replace("8/4 6/4", legal)) == read(START)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rules", RULES, ids=str)
def test_a_saved_match_gives_back_every_decision_with_its_state(rules, seed):
    match, made = refereed_match(rules, seed, crawford_rule=seed != 1)
    again = read(match_text(match))
    assert again == match
    assert all_decisions(again) == all_decisions(match) == made


def test_the_crawford_game_comes_once_and_the_tag_is_honoured():
    text = START + "".join(NEXT.replace("2", str(n), 1).format(4, n - 2) for n in (2, 3))
    assert [state.crawford for state in first_states(read(text))] == [False, True, False]
    assert not any(state.crawford for state in first_states(read('; [Crawford "Off"]\n' + text)))


def test_matches_in_a_row_keep_their_own_lengths():
    match = read(START + START.replace("5 point", '; [Jacoby "On"]\n0 point'))
    assert list(first_states(match)) == [MatchState(5), MatchState(jacoby=True)]


def test_a_double_with_a_dead_cube_is_no_decision_and_a_wrong_one_is_refused():
    double = "  2)  Doubles => 2     Takes\n  3) 65: 24/13         65: 24/13\n"
    dead = all_decisions(read(START.replace("Ann : 0", "Ann : 4") + double))
    assert [(state.cube, choice) for _, state, choice in dead if isinstance(choice, str)] == [
        (1, "roll"),
        (1, "take"),
        (2, "roll"),
    ]
    with pytest.raises(InputError, match="the opponent owns the cube"):
        all_decisions(read(START + double + "  4)  Doubles => 4     Takes\n"))


def test_sgf_is_read_along_its_main_line():
    match = read(SGF)
    first, second = match.games
    assert (match.players, match.length, match.faults) == (("A]n", "Bob"), 5, ())
    assert first == replace(read(START + "2) Doubles  Drops").games[0], players=match.players)
    assert [(turn.side, str(turn.play)) for turn in second.turns] == [(1, "24/13"), (0, "24/13")]
    assert (second.score, second.winner, second.points) == ((1, 0), 1, 2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("B[drop])", "B[dr", "game 1: the SGF is damaged"), ("42qusu", "4x", "game 1, move 2")],
)
def test_damage_to_an_sgf_game_leaves_the_others(old, new, message):
    match = read(SGF.replace(old, new))
    assert (match.games[-1], match.is_whole) == (read(SGF).games[-1], False)
    assert message in match.faults[0]


def test_a_folder_gives_a_match_once_and_says_how_to_export(tmp_path):
    (tmp_path / "a.sgf").write_text(SGF)
    write_match(read(SGF), tmp_path / "a.mat")
    for name in "a.xg", "b.xg":
        (tmp_path / name).write_bytes(b"RGMH")
    errors = []
    assert len(list(read_matches(find_match_files([tmp_path], print), errors.append))) == 1
    assert ["b.xg is in eXtreme Gammon's" in str(error) for error in errors] == [True]


@needs_gnubg
def test_gnubg_keeps_the_scores_and_cube_actions_in_both_its_formats(tmp_path):
    matches, script = [refereed_match(s, n)[0] for s in RULES[:5] for n in range(3)], []
    for n, match in enumerate(matches):
        write_match(match, tmp_path / f"{n}.txt")
        script += [f"import mat {n}.txt", f"export match mat {n}.mat", f"save match {n}.sgf"]
    said = gnubg(["set confirm new off", "set display off", *script], tmp_path)
    assert not re.search("warning|invalid|unrecogni", said, re.IGNORECASE)
    verbs = {cube.action for m in matches for game in m.games for cube in game.cube_actions}
    assert verbs == {"double", "take", "drop", "beaver", "raccoon"}
    for n, match in enumerate(matches):
        mat, sgf = (read_match(tmp_path / f"{n}.{kind}") for kind in ("mat", "sgf"))
        assert mat.games == sgf.games == match.games
        assert [s.crawford for s in first_states(sgf)] == [s.crawford for s in first_states(match)]
