import json
import re

import numpy as np
import pytest

import tdagents
from match_files import PUBEVAL, RANDOM, played_match, refereed_match
from tdagents.games.backgammon.cubeless_analysis import judge
from tdagents.games.plays import UNFILTERED
from tdagents.games.review import Review
from tdenvs.backgammon import (
    Match,
    MatchState,
    Position,
    RecordedGame,
    Turns,
    match_text,
    write_match,
)
from tdlab.cli import run


@pytest.fixture(scope="module")
def player():
    return tdagents.load("td-gammon-2.1")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "matches" / "old").mkdir(parents=True)
    write_match(played_match(names=("Ann", "Bob")), tmp_path / "matches" / "one.mat")
    swapped = played_match((RANDOM, PUBEVAL), ("Bob", "Ann"), games=1, seed=1)
    write_match(swapped, tmp_path / "matches" / "old" / "two.TXT")
    (tmp_path / "matches" / "photo.png").write_bytes(bytes(100))
    return tmp_path / "matches"


def review(capsys, *arguments):
    status = run(["review", *map(str, arguments)])
    return status, *capsys.readouterr()


def loss_by_ranking(player, turn, ply):
    ranked = player.rank(turn.position, turn.dice, ply, UNFILTERED)
    return ranked[0].equity - next(each.equity for each in ranked if each.play == turn.play)


@pytest.mark.kernels
def test_totals_agree_with_ranking_every_turn(player):
    match, totals = played_match(), Review(player, ply=1, worst=3, cubeless=True)
    totals.add(match)
    for side, name in enumerate(match.players):
        turns = [turn for game in match.games for turn in game.turns if turn.side == side]
        choices = [turn for turn in turns if len(turn.position.plays(turn.dice)) > 1]
        losses = np.array([loss_by_ranking(player, turn, 1) for turn in choices])
        (found,) = [each for each in totals.players if each.name == name]
        assert (found.games, found.decisions) == (2, len(choices))
        assert found.error_rate == pytest.approx(1000 * losses.mean(), abs=0.01)
        assert found.blunders == sum(losses >= 0.08)
        assert found.errors + found.blunders == sum(losses >= 0.02)
        assert [each.played for each in found.worst] == [
            choices[i].play for i in np.argsort(-losses)[:3]
        ]
        for each in found.worst:
            assert each.better == player.choose(each.played.position, each.played.dice)


def test_deeper_losses_agree_with_an_unfiltered_search(player):
    turns = played_match(games=1).games[0].turns
    losses = judge(player.search, turns.states, turns.rolls, turns.results, 2).losses
    exact = np.array([loss_by_ranking(player, turn, 2) for turn in turns])
    assert np.all(losses <= exact + 1e-4)
    assert np.mean(abs(losses - exact) < 1e-4) > 0.95


def test_a_judge_finds_no_fault_in_its_own_play(player):
    totals = Review(player, ply=2, threads=2, cubeless=True)
    totals.add(played_match((player.at_ply(2), RANDOM), ("Itself", "Random"), games=1))
    rates = {each.name: each.error_rate for each in totals.players}
    assert rates["Itself"] == 0
    assert rates["Random"] > 50


def test_folders_are_searched_and_no_file_counts_twice(folder, capsys):
    status, out, _ = review(
        capsys, folder, folder / "one.mat", "--json", "--worst", 2, "--cubeless"
    )
    report = json.loads(out)
    assert (status, report["files"], report["games"]) == (0, 2, 3)
    assert "cubeless money game" in report["basis"]
    players = {each["name"]: each for each in report["players"]}
    assert players["Ann"]["error_rate"] < players["Bob"]["error_rate"]
    assert len(players["Bob"]["worst"]) == 2
    for worst in players["Bob"]["worst"]:
        plays = map(str, Position.parse(worst["position"]).plays(worst["dice"]))
        assert {worst["played"], worst["better"]} <= set(plays)
        (file,) = [path for path in folder.rglob("*") if str(path) == worst["file"]]
        assert "{}{}:".format(*worst["dice"]) in file.read_text().splitlines()[worst["line"] - 1]


@pytest.mark.parametrize("mode", ["--cubeless", "--ply=2"])
def test_threads_do_not_change_the_result(folder, capsys, mode):
    one, three = (review(capsys, folder, mode, "--json", "--threads", n)[1] for n in (1, 3))
    assert one == three


def test_a_folder_gives_the_pr_by_match_and_by_phase(folder, capsys):
    write_match(refereed_match(MatchState(3))[0], folder / "cube.mat")
    report = json.loads(review(capsys, folder, "--json", "--ply", 1)[1])
    assert sorted(match["length"] for match in report["matches"]) == [0, 0, 3]
    for player in report["players"]:
        of_matches = [
            p for m in report["matches"] for p in m["players"] if p["name"] == player["name"]
        ]
        for parts in of_matches, player["phases"].values():
            counts = [each["checker_decisions"] + each["cube_decisions"] for each in parts]
            mean = np.average([each["pr"] for each in parts], weights=counts)
            assert player["pr"] == pytest.approx(mean)
        assert player["luck"] == player["outcomes"]["match winning chance"]["luck"] != 0
        assert abs(player["result"]) == pytest.approx(0.5)
        assert MatchState.parse(player["worst_cube"][0]["xgid"]).dice is None
    text = review(capsys, folder, "--ply", 1)[1]
    assert re.search(r"cube\.mat +Ann +\d+\.\d", text)
    write_match(refereed_match(MatchState(3))[0], folder / "again.mat")
    twice = review(capsys, folder / "cube.mat", folder / "again.mat", "--ply", 1)[1]
    assert re.search(r"^Ann .* [-+]50\.0% ", twice, re.MULTILINE)
    assert re.search(r"Middle game +\d+", text)
    assert not re.search(r"-0\.0+\b(?!\d)", text)


def test_the_default_is_three_ply_and_an_illegal_play_is_no_failure(tmp_path, capsys):
    rows = "Game 1\nŁoś : 0  B : 0\n1) 31: 8/5 6/5   42: 8/4 6/3\n2) 65: 24/13\n"
    (tmp_path / "a.mat").write_bytes(rows.encode("cp1250"))
    status, out, err = review(capsys, tmp_path, "--json", "--encoding", "cp1250", "--name", "Łoś")
    report = json.loads(out)
    assert (status, report["ply"], report["players"][0]["decisions"]) == (0, 3, 2)
    assert "it stood" in report["faults"][0]
    assert report["faults"][0] in err


def test_a_game_that_breaks_the_rules_costs_only_itself(tmp_path, capsys):
    game = "Game {}\nA : {}  B : 0\n1) 31: 8/5 6/5   42: 8/4 6/4\n"
    (tmp_path / "a.mat").write_text("3 point match\n" + game.format(1, 0) + game.format(2, 3))
    status, out, err = review(capsys, tmp_path, "--json", "--ply", 1)
    report = json.loads(out)
    assert (status, report["games"], len(report["faults"])) == (2, 1, 1)
    assert "a.mat, game 2: impossible score" in err


def test_a_bad_file_does_not_stop_the_rest(folder, capsys):
    (folder / "bad.mat").write_text("Game 1\nA : 0  B : 0\n 1) 31: 23/18\n")
    status, out, err = review(capsys, folder, folder / "photo.png", "--name", "Ann", "--cubeless")
    assert status == 2
    assert "bad.mat, game 1, line 3" in err
    assert "photo.png" in err
    assert out.startswith("3 games in 2 files (2 more could not be read)")
    assert "cubeless money game" in out
    assert "Ann\n\n  Worst plays" in out
    assert "Bob" not in out


def test_the_report_is_one_file_and_names_stay_text(tmp_path, capsys):
    names = "<script>alert(1)</script>", "\x1b[2J[bold]\u202eBob"
    write_match(played_match(names=names), tmp_path / "<b>.mat")
    status, out, _ = review(capsys, tmp_path, "--html", tmp_path / "report.html", "--ply", 1)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert status == 0
    assert r"\x1b[2J[bold]\u202eBob" in out
    assert "&lt;script&gt;" in page
    assert "&lt;b&gt;.mat" in page
    assert not re.search(r"\x1b|src=|href=|url\(", page)
    assert page.count("<script") == 1


def test_a_game_with_no_turns(tmp_path, capsys):
    empty = RecordedGame(1, ("A", "B"), (0, 0), Turns.of([]), (), 0, 1)
    (tmp_path / "a.mat").write_text(match_text(Match([empty])))
    status, out, _ = review(capsys, tmp_path, "--json")
    assert (status, json.loads(out)["players"][0]["error_rate"]) == (0, None)


def test_mistakes_get_one_line(folder, tmp_path, capsys):
    (tmp_path / "empty").mkdir()
    before = (folder / "one.mat").read_bytes()
    for arguments, message in [
        ([folder, "--html", folder / "one.mat"], "report.html"),
        ([folder, "--ply", 5], "ply"),
        ([folder, "--worst", -1], "worst"),
        ([folder, "--player", "pubeval"], "no player or file"),
        ([folder, "--encoding", "klingon"], "unknown encoding"),
        ([folder, "--name", "Anne"], "did you mean 'Ann'"),
        ([tmp_path / "empty"], "no .mat, .txt or .sgf files"),
        ([tmp_path / "missing.mat"], "cannot read"),
    ]:
        status, out, err = review(capsys, *arguments)
        assert (status, out, len(err.splitlines())) == (2, "", 1)
        assert message in err
    assert (folder / "one.mat").read_bytes() == before


def test_only_the_named_players_matches_are_judged(folder, capsys):
    write_match(played_match(names=("Cy", "Di"), games=1), folder / "others.mat")
    result = json.loads(review(capsys, folder, "--name", "Cy", "--ply", 1, "--json")[1])
    assert (result["files"], [player["name"] for player in result["players"]]) == (1, ["Cy"])


def test_the_ply_option_wins_over_a_players_name_as_in_hint(folder, capsys):
    result = json.loads(review(capsys, folder, "--player", "best@2", "--ply", 1, "--json")[1])
    assert (result["judge"], result["ply"]) == ("best", 1)
