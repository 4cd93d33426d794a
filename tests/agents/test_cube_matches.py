import numpy as np
import pytest

import tdagents
from match_files import RANDOM, gnubg, needs_gnubg
from tdenvs.backgammon import read_match
from tdenvs.backgammon.match_players import CubelessPlayer
from tdenvs.errors import InputError


def match(first="best", second="pubeval", games=20, **options):
    return tdagents.match("backgammon", first, second, games, **options)


def test_the_referee_scores_cubeless_games_as_the_compiled_rules_do(tmp_path):
    plain, refereed = match(games=60), match(games=60, save=tmp_path / "games.mat")
    assert vars(plain).items() <= vars(refereed).items()
    games = read_match(tmp_path / "games.mat").games
    points = [game.points * (1 - 2 * game.winner) for game in games]
    assert (len(games), np.mean(points)) == (60, pytest.approx(plain.points_per_game))


@pytest.mark.parametrize("rules", [{}, {"cube": True}, {"length": 3}])
def test_taking_out_the_luck_leaves_the_mean_and_cuts_the_error(rules):
    result = match("best@2", "best", 40 if "length" in rules else 100, luck=True, **rules)
    assert 0 < result.luck_adjusted_error < result.standard_error / 3
    assert result.luck_adjusted == pytest.approx(0, abs=0.05 + 3 * result.luck_adjusted_error)


def test_the_threads_do_not_change_a_cubeful_match():
    assert match(length=3, threads=1) == match(length=3, threads=3)


def test_a_player_with_no_cube_always_takes(tmp_path):
    result = match(cube=True, save=tmp_path / "games.mat")
    games = read_match(tmp_path / "games.mat").games
    assert {cube[:2] for game in games for cube in game.cube_actions} == {
        (0, "double"),
        (1, "take"),
    }
    assert result.points_per_game > 0


@needs_gnubg
def test_gnu_backgammon_imports_saved_matches(tmp_path):
    result = match("best", "td-gammon-2.1", 4, length=5, save=tmp_path / "m.mat")
    files, wins = sorted(tmp_path.glob("m*.mat")), 0
    for file in files:
        gnubg([f"import mat {file.name}", "export match mat theirs.mat"], tmp_path)
        games = read_match(file).games
        assert read_match(tmp_path / "theirs.mat").games == games
        assert games[-1].score[games[-1].winner] + games[-1].points >= 5
        wins += games[-1].winner == 0
    assert (len(files), wins / 4) == (4, result.win_rate)


def test_a_players_own_cube_choices_are_refereed():
    class Eager(CubelessPlayer):
        game, play = RANDOM.game, RANDOM.play

        def cube_choices(self, boards, states):
            return ["beaver" if state.offered else "double" for state in states]

    with pytest.raises(InputError, match="'beaver' is not allowed"):
        match(Eager(RANDOM), Eager(RANDOM), cube=True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"length": 26}, "ends at 25"),
        ({"length": 0}, "match length"),
        ({"length": 5, "jacoby": True}, "for money"),
        ({"games": 10**6, "save": "games.mat"}, "can be saved"),
    ],
)
def test_bad_rules(options, cause):
    with pytest.raises(InputError, match=cause):
        match(**options)
    with pytest.raises(InputError, match="only backgammon"):
        tdagents.match("othello", "random", "random", cube=True)
