from dataclasses import fields, replace

import numpy as np
import pytest

import tdagents
from game_trees import children
from tdagents.games.arena.tally import Tally
from tdenvs.backgammon import Position
from tdenvs.backgammon.dice import DICE
from tdenvs.errors import InputError
from tdenvs.games.game import UNFINISHED, Game
from tdenvs.games.players import BenchmarkPlayer, RandomPlayer
from tdenvs.games.states import outcomes
from tdenvs.tictactoe import TICTACTOE


def test_statistics_count_a_run_of_dice_as_one_sample():
    points = np.random.default_rng(0).choice([-3, -2, -1, 1, 2, 3], size=(100, 2))
    tally = Tally()
    tally.add(points[:30])
    tally.add(points[30:])
    result = tally.result()
    assert (result.games, result.points_per_game) == (200, pytest.approx(points.mean()))
    assert result.standard_error == pytest.approx(points.mean(axis=1).std(ddof=1) / 10)
    assert (result.win_rate, result.gammon_rate) == ((points > 0).mean(), (points > 1).mean())
    assert result.backgammon_loss_rate == (points == -3).mean()


@pytest.mark.kernels
def test_both_seats_get_the_same_dice():
    result = tdagents.match("backgammon", "pubeval", "pubeval", 199)
    assert (result.games, result.points_per_game, result.standard_error) == (200, 0, 0)


def test_dice_are_fair_and_the_first_roll_is_no_double():
    class Spy(BenchmarkPlayer):
        def play(self, states, rolls, draws):
            (first if (states == self.game.start).all() else later).extend(rolls)
            return super().play(states, rolls, draws)

    first, later = [], []
    tdagents.match("backgammon", Spy(Position.game), "pubeval", 2000)
    assert {DICE[roll] for roll in first} == {(a, b) for a, b in DICE if a != b}
    np.testing.assert_allclose(
        np.bincount(later) / len(later), Position.game.roll_chances, atol=0.004
    )


def test_the_seed_decides_and_the_threads_do_not():
    one, two, other = (
        tdagents.match("backgammon", "pubeval", "random", 600, seed=seed, threads=threads)
        for seed, threads in [(1, 1), (1, 2), (2, 1)]
    )
    assert one == two != other
    assert one.win_rate > 0.98


@pytest.mark.parametrize(
    ("player", "cause"),
    [
        ("pubevil", "no player or file"),
        ("pubeval@2", "cannot search"),
        ("best@5", "ply"),
        (3, "not 3"),
    ],
)
def test_bad_players(player, cause):
    with pytest.raises(InputError, match=cause):
        tdagents.match("backgammon", player, "random", 2)


def test_a_network_for_another_game_is_refused():
    with pytest.raises(InputError, match="plays backgammon, not othello"):
        tdagents.match("othello", "best", "random", 2)


def test_with_no_dice_the_openings_vary_and_the_error_is_that_of_so_many():
    a, b = (tdagents.SelfPlayTD("tictactoe", seed=s).learn(episodes=300) for s in (0, 1))
    openings = children(TICTACTOE, children(TICTACTOE, TICTACTOE.start[None]))

    def points(state, mover, other):
        if (outcome := outcomes(TICTACTOE, state[None])[0]) != UNFINISHED:
            return outcome
        return -points(mover.play([state], [0])[0], other, mover)

    truth = np.array([points(state, a, b) - points(state, b, a) for state in openings]) / 2
    result = tdagents.match("tictactoe", a, b, 10_000)
    assert result.points_per_game == pytest.approx(truth.mean(), abs=0.03)
    assert result.standard_error == pytest.approx(truth.std(ddof=1) / 72**0.5, rel=0.05)
    assert result.standard_error > 0.02
    assert tdagents.match("tictactoe", a, "perfect", 400).win_rate == 0  # it varies by itself


def test_a_game_needs_no_benchmark_and_with_no_dice_it_is_explored():
    omitted = "benchmark", "benchmark_score", "training"
    rules = {f.name: getattr(TICTACTOE, f.name) for f in fields(Game) if f.name not in omitted}
    game = Game(**rules | {"name": "plain"})
    assert tdagents.match(game, game.benchmark, "random", 50).games == 50
    assert tdagents.SelfPlayTD(game).exploration >= 0.1
    assert tdagents.ReplayTD(game, hidden=8, buffer_size=1000).exploration >= 0.1
    with pytest.raises(InputError, match="needs a benchmark_score"):
        Game(**rules | {"name": "plain", "benchmark": "greedy"})
    with pytest.raises(InputError, match="start"):
        replace(game, start=np.zeros(9, np.uint8))
    with pytest.raises(InputError, match="raise max_results"):
        tdagents.match(replace(game, max_results=8), "random", "random")


@pytest.mark.parametrize("method", ["play", "choose", "predict"])
def test_an_override_plays_the_match(method):
    teacher = tdagents.load("td-gammon-1.0")
    untrained = type("Mine", (tdagents.SelfPlayTD,), {method: getattr(teacher, method)})(seed=0)
    mine, theirs = (tdagents.match("backgammon", p, "pubeval", 20) for p in (untrained, teacher))
    assert mine == theirs
    with pytest.raises(InputError, match=f"own {method}"):
        untrained.at_ply(2)


@pytest.mark.parametrize("spoil", [lambda s: s, lambda s: s[:, :26], lambda s: s + 200, str])
def test_an_illegal_play_never_reaches_the_rules(spoil):
    cheat = type("Cheat", (RandomPlayer,), {"play": lambda _, states, *__: spoil(states)})
    with pytest.raises(InputError, match="Cheat"):
        tdagents.match("backgammon", cheat("backgammon"), "random", 2)


def test_a_recurrent_model_is_refused():
    class Recurrent:
        def predict(self, observation, state=None, action_masks=None):
            return action_masks.argmax(axis=-1), np.ones(4)

    with pytest.raises(InputError, match="is recurrent"):
        tdagents.match("tictactoe", Recurrent(), "random", 2)
