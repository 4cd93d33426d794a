"""The PettingZoo and one-seat Gymnasium environments of every game."""

import copy
import pickle
import subprocess
import sys
import warnings
from xml.etree import ElementTree

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium.error import ResetNeeded
from pettingzoo.test import api_test, render_test, seed_test

from contracts import EnvContract, play_from_reset, same
from tdenvs.errors import InputError
from tdenvs.games.game import find_game
from tdenvs.games.players import RandomPlayer
from tdenvs.window import Window

TITLES = "Backgammon", "TicTacToe", "Othello"
every_game = pytest.mark.parametrize("title", TITLES)


def aec(title, **settings):
    return pettingzoo.make("aec", f"td/{title.lower()}-v0", **settings)


def one_seat(title, **settings):
    return gym.make(f"TD{title}-v0", **settings)


def finish(env, seed=0):
    """Play on at random. Gives what each agent last saw."""
    rng, last = np.random.default_rng(seed), {}
    for agent in env.agent_iter():
        last[agent] = seen, _, terminated, truncated, _ = env.last()
        is_over = terminated or truncated
        env.step(None if is_over else rng.choice(np.flatnonzero(seen["action_mask"])))
    return last


@pytest.fixture(autouse=True)
def _no_window_and_no_waiting(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr("tdenvs.games.referee.Window", lambda title, fps: Window(title, 1000))


class TestBackgammon(EnvContract):
    steps, title = 300, "Backgammon"

    def make_env(self, **options):
        return one_seat(self.title, **options)


class TestTicTacToe(TestBackgammon):
    title = "TicTacToe"


class TestOthello(TestBackgammon):
    title = "Othello"


@every_game
def test_pettingzoos_own_tests_pass(title):
    with warnings.catch_warnings(action="ignore"):  # it excuses masks only in its own games
        api_test(aec(title), num_cycles=300)
    seed_test(lambda: aec(title))
    render_test(lambda render_mode: aec(title, render_mode=render_mode))


@pytest.mark.kernels
@every_game
def test_random_play_ends_by_itself_and_the_loser_gets_its_reward(title):
    env, seen = aec(title), set()
    for seed in range(30):
        env.reset(seed=seed)
        (_, first, *ended, _), (_, second, *also_ended, _) = finish(env, seed).values()
        assert ended == also_ended == [True, False]
        assert first == -second
        assert type(first) is float
        seen.add(abs(first))
    assert seen - {0} == set(range(1, env.game.max_points + 1))


@every_game
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_clone_of_a_pettingzoo_game_carries_on(title, clone):
    env = aec(title)
    env.reset(seed=1)
    env.step(env.last()[0]["action_mask"].argmax())
    twin = clone(env)
    assert same([finish(env)], [finish(twin)])


def test_each_side_sees_its_own_marks_first_and_shares_nothing():
    env = aec("TicTacToe")
    env.reset()
    env.step(4)
    waiting, moving = env.observe("player_0"), env.observe("player_1")
    assert np.argwhere(waiting["observation"].reshape(3, 3, 2)).tolist() == [[1, 1, 0]]
    assert np.argwhere(moving["observation"].reshape(3, 3, 2)).tolist() == [[1, 1, 1]]
    assert (waiting["action_mask"].sum(), moving["action_mask"].sum()) == (0, 8)
    assert moving["action_mask"].dtype == np.int8
    moving["action_mask"][:], info = 0, env.infos["player_0"]
    env.step(0)
    assert not env.terminations["player_1"]
    assert env.infos["player_0"] is not info


@every_game
def test_an_illegal_action_forfeits_and_is_not_applied(title):
    env, worst = aec(title), -3.0 if title == "Backgammon" else -1.0
    env.reset(seed=0)
    env.step(env.last()[0]["action_mask"].argmax())
    culprit, before = env.agent_selection, env.last()[0]
    env.step(before["action_mask"].argmin())
    last = finish(env)
    seen, reward, terminated, truncated, info = last.pop(culprit)
    assert (reward, terminated, truncated, last.popitem()[1][1]) == (worst, True, False, 0)
    assert "illegal" in info["illegal_action"]
    np.testing.assert_array_equal(seen["observation"], before["observation"])

    for wins_only in False, True:
        env = one_seat(title, seat=1, wins_only=wins_only)
        before, info = env.reset(seed=0)
        seen, reward, terminated, _, info = env.step(info["action_mask"].argmin())
        assert (reward, terminated) == (-1 if wins_only else worst, True)
        assert "illegal" in info["illegal_action"]
        np.testing.assert_array_equal(seen, before)


@pytest.mark.parametrize("make", [aec, one_seat])
def test_an_illegal_action_can_raise_instead_and_the_game_goes_on(make):
    env = make("TicTacToe", on_illegal="raise").unwrapped
    env.reset(options={"position": "XX./OO./..."})
    with pytest.raises(InputError, match=r"action 0 is illegal.*\[2, 5, 6, 7, 8\]"):
        env.step(0)
    env.step(2)
    assert str(env.position).startswith("X X X")


@pytest.mark.parametrize("make", [aec, one_seat])
def test_steps_out_of_order_or_out_of_the_space_are_refused(make):
    env = make("TicTacToe").unwrapped
    with pytest.raises(ResetNeeded):
        env.step(0)
    env.reset(options={"position": "XX./OO./...", "unknown": 1})
    for action in -1, 9, 2.0, "2", None:
        with pytest.raises(InputError, match="integer from 0 to 8"):
            env.step(action)
    env.step(2)
    with pytest.raises((ResetNeeded, InputError), match="game is over"):
        env.step(5)


@pytest.mark.parametrize(
    ("title", "options", "cause"),
    [
        ("TicTacToe", {"position": "XXX/OO./..."}, "over"),
        ("TicTacToe", {"dice": (1, 2)}, "no dice"),
        ("Othello", {"position": "." * 64}, "impossible"),
        ("Backgammon", {"position": "XGID=-b----O-C---eE---c-e----B-:0:0:1:41"}, "impossible"),
        ("Backgammon", {"position": 5}, "Position ID"),
        ("Backgammon", {"dice": (0, 7)}, "from 1 to 6"),
    ],
)
def test_a_bad_reset_is_refused_and_the_game_in_progress_is_kept(title, options, cause):
    for env in aec(title), one_seat(title).unwrapped:
        env.reset(seed=0)
        before = env.position
        with pytest.raises(InputError, match=cause):
            env.reset(options=options)
        assert env.position == before


@pytest.mark.parametrize(
    "settings",
    [
        {"seat": 2},
        {"on_illegal": "skip"},
        {"wins_only": "no"},
        {"opponent": "best"},
        {"opponent": 3},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError, match=r"seat|on_illegal|wins_only|player"):
        one_seat("Othello", **settings)


def test_a_long_game_is_truncated_without_a_reward():
    env = aec("Othello", max_cycles=3)
    env.reset()
    assert [last[1:4] for last in finish(env).values()] == [(0, False, True)] * 2
    assert str(env.position).count(".") == 64 - 4 - 6


def test_the_seat_is_drawn_unless_it_is_given():
    def marks_at_the_start(**settings):
        env = one_seat("TicTacToe", **settings)
        return {env.reset(seed=seed)[0].sum() for seed in range(20)}

    assert [marks_at_the_start(seat=seat) for seat in (None, 0, 1)] == [{0, 1}, {0}, {1}]


def test_the_default_opponent_is_the_benchmark():
    def rewards(**settings):
        results = play_from_reset(one_seat("TicTacToe", **settings), 1000)
        return {result[1] for result in results if len(result) == 5}

    assert rewards() == rewards(opponent="perfect") == {-1, 0}
    assert rewards(opponent="random") == {-1, 0, 1}


class LastLegal:
    def predict(self, observation, deterministic=False, action_masks=None):
        return np.flatnonzero(action_masks)[-1], None


class AlwaysZero:
    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        return np.array(0), None


class Cheat(RandomPlayer):
    def play(self, states, rolls, luck):
        return states


@pytest.mark.kernels
@every_game
def test_an_opponent_that_takes_masks_is_given_them(title):
    results = play_from_reset(one_seat(title, opponent=LastLegal(), on_illegal="raise"), 400)
    assert any(len(result) == 5 and result[2] for result in results)


def test_an_opponent_sees_the_board_from_its_own_side():
    class Watcher(LastLegal):
        def predict(self, observation, **options):
            self.seen = np.argwhere(observation.reshape(9, 2)).tolist()
            return super().predict(observation, **options)

    env = one_seat("TicTacToe", opponent=(watcher := Watcher()), seat=0)
    env.reset()
    assert np.argwhere(env.step(3)[0].reshape(9, 2)).tolist() == [[3, 0], [8, 1]]
    assert watcher.seen == [[3, 1]]


@pytest.mark.parametrize("opponent", [AlwaysZero(), Cheat(find_game("tictactoe"))])
def test_an_opponents_illegal_action_raises_and_pays_nothing(opponent):
    env = one_seat("TicTacToe", opponent=opponent, seat=0)
    env.reset()
    with pytest.raises(InputError, match=f"{type(opponent).__name__}.*illegal"):
        env.step(0)
    with pytest.raises(ResetNeeded):
        env.step(1)


def test_a_player_of_another_game_is_refused():
    with pytest.raises(InputError, match="plays othello, not tictactoe"):
        one_seat("TicTacToe", opponent=RandomPlayer(find_game("othello")))


@every_game
def test_frames_follow_the_game_and_a_position_draws_itself(title):
    for mode in "ansi", "rgb_array":
        env = one_seat(title, render_mode=mode)
        _, info = env.reset(seed=0)
        before = env.render()
        env.step(info["action_mask"].argmax())
        assert not np.array_equal(before, env.render())
    position = env.unwrapped.position
    assert len(ElementTree.fromstring(position._repr_svg_())) > 5
    env.reset(options={"position": position})
    assert env.unwrapped.position == position


def test_a_video_is_recorded(tmp_path):
    pytest.importorskip("moviepy")
    with gym.wrappers.RecordVideo(
        one_seat("TicTacToe", render_mode="rgb_array"), tmp_path / "videos"
    ) as env:
        play_from_reset(env, 3)
    assert next((tmp_path / "videos").glob("*.mp4")).stat().st_size > 1000


def test_the_environments_never_import_the_agents():
    program = (
        "import sys, gymnasium, tdenvs; assert 'numba' not in sys.modules;"
        "gymnasium.make('TDTicTacToe-v0').reset(); assert 'tdagents' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
