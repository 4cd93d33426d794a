import re
import resource
import textwrap
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from match_files import RANDOM, gnubg, needs_gnubg, played_match
from tdenvs.backgammon import (
    CubeAction,
    Match,
    Position,
    Turns,
    match_text,
    parse_match,
    read_match,
    write_match,
)
from tdenvs.errors import InputError

GALAXY = """\
; [Site "BackgammonGalaxy"]
; [Variation "Backgammon"]

5 point match

 Game 1
 José : 0                        Ann Müller : 0
  1)                             21: 13/11 6/5
  2) 42: 24/20 8/6               65: 25/20 20/14
  3) 66: 13/7 13/7 8/2 8/2        Doubles => 2
  4)  Takes                      43: 24/20 8/5
  5) 66:                          Doubles => 4
  6)  Drops                       Wins 2 point

 Game 2
 José : 0                        Ann Müller : 2
  1) 31: 8/5 6/5                 62: 24/18 13/11
  2)  Losses 1 point              Wins 1 point
"""
STUDIO = """\
; [Site "Backgammon Studio"]

5 point match


 Game 1
 José : 0                               Ann Müller : 0
  1)                                    21: 13/11 6/5
  2) 42: 24/20* 8/6                     65: bar/14
  3) 66: 13/7(2) 8/2(2)                  Doubles => 2
  4)  Takes                             43: 24/20 8/5*
  5) 66: Cannot Move                     Doubles => 4
  6)  Drops                              Wins 2 point

 Game 2
 José : 0                               Ann Müller : 2
  1) 13: 8/5 6/5                        62: 24/18 13/11
  2) 54: ????                            Wins 1 point
  3)
"""


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "match.mat"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_match(path)

    return read


def rows(*lines):
    numbered = [f"{n:3}) {left:<32}{right}" for n, (left, right) in enumerate(lines, 1)]
    return "\n".join([" Game 1", " A : 0      B : 0", *numbered])


@pytest.mark.kernels
def test_a_match_is_read_in_full(read):
    match = read(GALAXY)
    first, second = match.games
    assert (match.players, match.length) == (("José", "Ann Müller"), 5)
    assert match.tags["Site"] == "BackgammonGalaxy"
    assert [(turn.side, turn.dice, str(turn.play)) for turn in first.turns] == [
        (1, (2, 1), "13/11 6/5"),
        (0, (4, 2), "24/20* 8/6"),
        (1, (6, 5), "bar/14"),
        (0, (6, 6), "13/7(2) 8/2(2)"),
        (1, (4, 3), "24/20 8/5*"),
        (0, (6, 6), ""),
    ]
    assert first.turns[0].position == Position.start()
    assert first.cube_actions == (
        CubeAction(1, "double", 2, 4),
        CubeAction(0, "take", 2, 4),
        CubeAction(1, "double", 4, 6),
        CubeAction(0, "drop", 4, 6),
    )
    assert (first.winner, first.points, second.winner, second.points) == (1, 2, 1, 1)
    assert second.score == (0, 2)


def test_dialects_agree(read):
    assert read(STUDIO).games == read(GALAXY).games


VARIANTS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "code page": lambda text: text.encode("cp1252"),
    "decomposed": lambda text: text.replace("é", "e\u0301"),
    "trailing spaces": lambda text: text.replace("\n", "  \t\n"),
    "blank lines": lambda text: text.replace("\n", "\n\n \n"),
    "tab stops": lambda text: text.replace(" " * 8, "\t"),
    "one tab": lambda text: re.sub(" {2,}", "\t", text),
    "no-break spaces": lambda text: text.replace("  ", "\xa0\xa0"),
    "title": lambda text: "Club final: 3 : 1\n12) Game of the year\n\n" + text,
    "footer": lambda text: text + "\nAnn wins the cup at 21:30\n",
    "comments": lambda text: text.replace("  3)", "; what a roll\n  3)"),
    "indented": lambda text: textwrap.indent(text, " " * 24),
    "indented by tabs": lambda text: textwrap.indent(text, "\t\t\t"),
    "centred headings": lambda text: text.replace("Game ", " " * 30 + "Game "),
    "no final newline": str.rstrip,
    "Game 1:": lambda text: re.sub(r"(Game \d)", r"\1:", text),
    "Game #1": lambda text: text.replace("Game ", "Game #"),
    "decorated headings": lambda text: re.sub(r"(Game \d)", r"*** \1 of 2 ***", text),
    "foreign headings": lambda text: text.replace("Game ", "Partie "),
    "no headings": lambda text: re.sub(r"Game \d", "", text),
    "quoted": lambda text: textwrap.indent(text, "> ", lambda _: True),
    "long arrows": lambda text: text.replace("=>", "==>"),
    "plain verbs": lambda text: text.replace("Doubles =>", "Double to").replace("Drops", "Pass "),
    "a clock": lambda text: text.replace("  3)", "Clock: 12  Delay: 8\n  3)", 1),
    "set to the start": lambda text: text.replace(
        "  1)", "; Set Pos=-b----E-C---eE---c-e----B-/0\n  1)"
    ),
}


@pytest.mark.parametrize("text", [GALAXY, STUDIO], ids=["galaxy", "studio"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_files_as_people_save_them(read, text, variant):
    assert read(VARIANTS[variant](text)).games == read(text).games


def test_names(read):
    russian = GALAXY.replace("José", "Иван").replace("Ann Müller", "Пётр").encode("cp1251")
    assert read(russian).players == ("Иван", "Пётр")
    assert read(GALAXY.replace("José", "Ann:2")).players == ("Ann:2", "Ann Müller")
    assert read(GALAXY.replace("Ann Müller", "R2:3 D2")).players == ("José", "R2:3 D2")
    polish = GALAXY.replace("José", "Łoś").encode("cp1250")
    assert parse_match(polish, encoding="cp1250").players == ("Łoś", "Ann Müller")
    for encoding, message in ("utf-8", "not in the encoding"), ("zip", "unknown encoding"):
        with pytest.raises(InputError, match=message):
            parse_match(polish, encoding=encoding)
    assert read(GALAXY.replace("José", "")).players == ("Player 1", "Ann Müller")
    assert read(GALAXY.replace("José", ";<b>a:b")).players == (";<b>a:b", "Ann Müller")


def test_the_next_score_shows_who_resigned(read):
    text = rows(("31: 8/5 6/5", "62: 24/18 13/11")) + "\n\tWins 2 points\nGame 2\nA : 0\tB : 2\n"
    assert read(text).games[0].winner == 1


def test_two_rows_run_together(read):
    text = rows(("31: 8/5 6/5", " 1)  Losses 1 point        Wins 1 point and the match"))
    (game,) = read(text).games
    assert (len(game.turns), game.winner, game.points) == (1, 1, 1)


def test_an_unfinished_game_has_no_winner(read):
    (game,) = read(rows(("31: 8/5 6/5", "62:"))).games
    assert (len(game.turns), game.winner) == (1, None)


@pytest.mark.kernels
def test_a_joined_play_hits_on_the_way_only_if_it_must(read):
    def last_play(*lines):
        return str(read(rows(*lines)).games[0].turns[-1].play)

    assert last_play(("21: 13/11 6/5", "42: 24/18")) == "24/18"
    assert last_play(("21: 13/11 6/5", "42: 24/20*/18")) == "24/20*/18"
    assert last_play(("21: 13/11 6/5", "54: 24/15")) == "24/20*/15"
    with pytest.warns(UserWarning, match="does not say where"):
        last_play(("31: 6/3 6/5", "42: 24/18"))


def test_a_player_who_is_closed_out_may_be_left_blank(read):
    def is_closed_out(turn):
        return turn.position.on_roll[25] and min(turn.position.opponent[1:7]) >= 2

    (game,) = played_match(games=1, seed=2).games  # one that has a closed board
    shorter = replace(game, turns=Turns.of(t for t in game.turns if not is_closed_out(t)))
    assert len(shorter.turns) < len(game.turns)
    assert read(match_text(Match([shorter]))).games == [shorter]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("24/20 8/6", "24/21 8/6", r"game 1, line 9: '42: 24/21 8/6' is not a legal .* not follow"),
        ("24/20 8/6", "23/19 8/6", "game 1, line 9: .* not a legal play"),
        ("24/20 8/6", "24/19 8/6", "game 1, line 9: .* not a legal play"),
        ("24/20 8/6", "", "game 1, line 9: .* there is a legal play"),
        ("24/20 8/6", "????", "game 1, line 9: .* there is a legal play"),
        ("24/20 8/6", "Illegal play", "game 1, line 9: .* not a legal play"),
        ("42: 24/20 8/6", " " * 13, "game 1, line 9: a turn of 'José' is missing"),
        ("24/20 8/6", "20/24 8/6", "game 1, line 9: .* backwards"),
        ("24/20 8/6", "24/20 99/6", "game 1, line 9: '99/6' is not a move"),
        ("24/20 8/6", "24/20(4) 8/6", "game 1, line 9: .* four checkers"),
        ("Doubles => 2", "Dobles => 2", "game 1, line 10: 'dobles' is not a move"),
        ("Doubles => 2", "", "game 1, line 11: there is no double"),
        ("  6)  Drops", "x 6)  Drops", "game 1, line 13: cannot read"),
        ("31: 8/5", "71: 8/5", "game 2, line 17: 71 is not a roll"),
        ("31: 8/5", "oops", "game 2, line 17: cannot read"),
        ("31: 8/5", "x" * 600, "game 2, line 17: the line is longer"),
        (" José : 0                        Ann Müller : 2\n", "", "game 2, line 16: expected"),
        ("  1) 31", "; Set Pos=-a-B/1\n  1) 31", "game 2, line 17: cannot read the position"),
    ],
)
def test_a_fault_is_named_with_its_place_and_costs_only_its_game(read, old, new, message):
    sound = read(GALAXY)
    with pytest.warns(UserWarning, match=rf"match\.mat, {message}"):
        match = read(GALAXY.replace(old, new))
    other = 1 if "game 1" in message else 0
    assert (match.games[other], match.is_whole, len(match.faults)) == (sound.games[other], False, 1)
    for game, whole in zip(match.games, sound.games, strict=False):
        assert game.turns == whole.turns[: len(game.turns)]


def test_other_files_are_refused(read, tmp_path):
    for content, message in [
        (bytes(range(256)) * 40, "binary"),
        (b"", "no game"),
        ("Shopping list\n", "no game"),
        ("Game 1\nA : 0  B : 0\n" + "Doubles => 2  Takes\n" * 6000, "more often than any"),
        ("Game 1\nA : 0  B : 0\n1) 31: 23/20 6/5\n", "game 1, line 3: .* not a legal play"),
        (GALAXY.replace('"Backgammon"', '"NackGammon"'), "line 2: this is 'NackGammon'"),
        (b"RGMH" + bytes(100), "eXtreme Gammon's own binary format.*Export"),
        ("(;FF[4]GM[1]SZ[19];B[pd])", "another game than backgammon"),
        (b"Game 1\nA : 0  B : 0\n" * 100_001, "more than 100,000 games"),
        (b" " * 20_000_001, "over 20 MB"),
    ]:
        with pytest.raises(InputError, match=message):
            read(content)
    for path in tmp_path, tmp_path / "missing.mat":
        with pytest.raises(InputError, match="cannot read"):
            read_match(path)


@pytest.mark.kernels
@given(st.integers(0, len(GALAXY) - 1), st.text("0123456789/:*() \n;?", max_size=3))
def test_a_damaged_file_is_refused_or_legal(place, typo):
    try:
        match = parse_match((GALAXY[:place] + typo + GALAXY[place + 1 :]).encode())
    except InputError:
        return
    for game in match.games:
        assert all(turn.play in turn.position.plays(turn.dice) for turn in game.turns)


def test_what_is_written_is_read_back(read, tmp_path):
    for match in read(GALAXY), played_match((RANDOM, RANDOM), games=5):
        write_match(match, tmp_path / "copy.mat")
        assert read_match(tmp_path / "copy.mat") == match


def test_a_write_that_fails_part_way_leaves_the_old_file(tmp_path):
    match, path = played_match(), tmp_path / "match.mat"
    path.write_text("precious")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    match_text(match)  # whatever this compiles is cached before the limit
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match=r"too large.*match\.mat"):
            write_match(match, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {path.name: "precious"}


def test_a_private_file_stays_private_when_it_is_replaced(tmp_path):
    (path := tmp_path / "match.mat").touch(0o600)
    write_match(played_match(), path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_read_only_file_is_not_replaced(tmp_path):
    (path := tmp_path / "match.mat").touch(0o444)
    with pytest.raises(InputError, match="read-only"):
        write_match(played_match(), path)
    assert path.read_bytes() == b""


def test_plays_in_standard_notation_are_read(read):
    for game in played_match((RANDOM, RANDOM), games=10, seed=1).games:
        entries = [""] * game.turns[0].side
        entries += [f"{turn.dice[1]}{turn.dice[0]}: {turn.play}" for turn in game.turns]
        (again,) = read(rows(*zip(entries[::2], [*entries[1::2], ""], strict=False))).games
        assert (again.turns, again.winner, again.points) == (game.turns, game.winner, game.points)


def test_a_game_from_a_set_position_is_read_back(read):
    game = played_match(games=1).games[0]
    for turns in game.turns[2:], game.turns[3:], game.turns[:5] + game.turns[6:]:
        match = Match([replace(game, turns=Turns.of(turns))])
        assert read(match_text(match)) == match


@needs_gnubg
def test_gnubg_imports_what_we_write(read, tmp_path):
    for n, match in enumerate([played_match((RANDOM, RANDOM), games=4), read(GALAXY)]):
        write_match(match, tmp_path / "ours.mat")
        said = gnubg(["import mat ours.mat", f"export match mat {n}.mat"], tmp_path)
        assert not re.search("warning|invalid|unrecogni", said, re.IGNORECASE)
        assert read_match(tmp_path / f"{n}.mat").games == match.games


@needs_gnubg
def test_we_read_what_gnubg_plays(tmp_path):
    settings = [
        f"set player {side} {setting}"
        for side in (0, 1)
        for setting in ("gnubg", "chequer evaluation plies 0", "cube evaluation plies 0")
    ]
    playing = ["set seed 1", "set automatic game on", "set display off", "new match 7"]
    exports = ["export match mat theirs.mat", "export match text theirs.txt"]
    gnubg([*settings, *playing, *exports], tmp_path)
    games = read_match(tmp_path / "theirs.mat").games
    reports = "".join(path.read_text() for path in tmp_path.glob("theirs*.txt"))
    ours = {turn.position.id for game in games for turn in game.turns}
    assert len(ours) > 100
    assert ours <= set(re.findall(r"Position ID: (\S{14})", reports))
    assert games[-1].score[games[-1].winner] + games[-1].points >= 7
