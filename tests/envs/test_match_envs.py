"""The environments with the cube and the score."""

import copy
import pickle
import warnings
from collections import Counter

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium.error import ResetNeeded
from pettingzoo.test import api_test, render_test, seed_test

from contracts import EnvContract, play_from_reset, same
from tdenvs.backgammon import MatchState, Position
from tdenvs.backgammon.match_observations import read_match_observations
from tdenvs.errors import InputError
from tdenvs.window import Window

ROLL, DOUBLE, TAKE, PASS, BEAVER = range(151, 156)
MONEY = {"length": 0, "jacoby": True, "beavers": True}
MIDDLE = Position({24: 2, 13: 5, 8: 2, 6: 4, 5: 2}, {24: 2, 13: 5, 8: 3, 6: 5})
A_GAMMON = Position({1: 1}, {13: 15})


def aec(**settings):
    return pettingzoo.make("aec", "td/backgammon_match-v0", **settings)


def one_seat(**settings):
    return gym.make("TDBackgammonMatch-v0", **settings)


def set_up(position, state, **settings):
    env = aec(**settings)
    env.reset(seed=0, options={"position": state.xgid(position)})
    return env


def legal(env):
    return np.flatnonzero(env.last()[0]["action_mask"]).tolist()


def finish(env, seed=0, watch=lambda: None):
    rng, last = np.random.default_rng(seed), {}
    for agent in env.agent_iter():
        last[agent] = _, _, terminated, truncated, _ = env.last()
        is_over = terminated or truncated
        if not is_over:
            watch()
        env.step(None if is_over else rng.choice(legal(env)))
    return last


@pytest.fixture(autouse=True)
def _no_window_and_no_waiting(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr("tdenvs.games.referee.Window", lambda title, fps: Window(title, 1000))


class TestMatch(EnvContract):
    steps, settings = 500, (("length", 3),)

    def make_env(self, **options):
        return one_seat(**dict(self.settings), **options)


class TestMoney(TestMatch):
    steps, settings = 300, tuple(MONEY.items())


@pytest.mark.parametrize("settings", [{}, MONEY])
def test_pettingzoos_own_tests_pass_and_a_clone_carries_on(settings):
    with warnings.catch_warnings(action="ignore"):  # it excuses masks only in its own games
        api_test(aec(**settings), num_cycles=300)
    seed_test(lambda: aec(**settings))
    render_test(lambda render_mode: aec(render_mode=render_mode, **settings))
    env = aec(**settings)
    env.reset(seed=1)
    env.step(legal(env)[0])
    twins = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    assert same([finish(env)] * 2, map(finish, twins))


@pytest.mark.kernels
@pytest.mark.parametrize("settings", [{"length": 5}, MONEY | {"max_cube": 16}])
def test_an_observation_holds_the_whole_situation_and_extends_the_cubeless_one(settings):
    env, cubeless, seen = aec(**settings), gym.make("TDBackgammon-v0"), Counter()

    def watch():
        state, observed, side = env.match_state, env.last()[0], env.match_state.decider
        assert env.agent_selection == f"player_{side}"
        assert observed in env.observation_space(env.agent_selection)
        waiting = env.observe(f"player_{1 - side}")
        assert not waiting["action_mask"].any()
        boards, _, (read, none) = read_match_observations(
            np.array([observed["observation"], waiting["observation"]])
        )
        assert none is None
        assert (read.turn, read.owner) == tuple(
            None if each is None else each ^ side for each in (state.turn, state.owner)
        )
        for name in "cube", "offered", "crawford", "jacoby", "beavers", "max_cube":
            assert getattr(read, name) == getattr(state, name)
        assert not state.length or read.away == state.away
        if not env.dice:
            assert Position.unchecked(boards[0]) == env.position
        elif Position.unchecked(boards[0]) == env.position:
            theirs, info = cubeless.reset(options={"position": env.position, "dice": state.dice})
            np.testing.assert_array_equal(observed["observation"][:204], theirs)
            assert legal(env) == np.flatnonzero(info["action_mask"]).tolist()
        seen.update([f"offered {state.offered}", *["crawford"] * state.crawford])

    for seed in range(12 if settings["length"] else 30):
        env.reset(seed=seed)
        (_, first, *ended, _), (_, second, *_) = finish(env, seed, watch).values()
        assert (ended, first) == ([True, False], -second)
        assert abs(first) == 1 or not settings["length"]
    assert seen["crawford" if settings["length"] else "offered 3"]


def test_the_context_is_laid_out_as_the_manual_says():
    env = set_up(MIDDLE, MatchState(7, (4, 1), cube=2, owner=0, offered=1))
    for agent, expected in [
        ("player_0", {206: 1, 234: 1, 254: 1, 255: 10 / 15, 256: 1, 261: 1, 262: 1}),
        ("player_1", {209: 1, 231: 1, 254: 1, 255: 10 / 15, 257: 1, 262: 1, 266: 1}),
    ]:
        seen = env.observe(agent)["observation"]
        assert len(seen) == 268
        assert {n: x for n, x in enumerate(seen) if x and n >= 204} == pytest.approx(expected)


def test_a_double_a_beaver_a_raccoon_and_a_take():
    env = set_up(MIDDLE, MatchState(beavers=True))
    for agent, allowed, action in [
        ("player_0", [ROLL, DOUBLE], DOUBLE),
        ("player_1", [TAKE, PASS, BEAVER], BEAVER),
        ("player_0", [TAKE, PASS, BEAVER], BEAVER),
        ("player_1", [TAKE, PASS], TAKE),
    ]:
        assert (env.agent_selection, legal(env)) == (agent, allowed)
        env.step(action)
    # The side that cannot double has had its dice thrown for it.
    assert (env.agent_selection, env.match_state.cube, env.match_state.owner) == ("player_0", 8, 1)
    assert max(legal(env)) < ROLL


@pytest.mark.parametrize(
    ("state", "actions", "reward"),
    [
        (MatchState(dice=(2, 1)), [0], 2),
        (MatchState(dice=(2, 1), jacoby=True), [0], 1),
        (MatchState(dice=(2, 1), cube=4, owner=1, jacoby=True), [0], 8),
        (MatchState(cube=2, owner=1, turn=1), [DOUBLE, PASS], -2),
        (MatchState(beavers=True), [DOUBLE, BEAVER, PASS], -2),
        (MatchState(5, (1, 4), dice=(2, 1), cube=2, owner=1), [0], 1),
        (MatchState(25, (0, 24), turn=1, dice=(2, 1)), [0], -1),
    ],
)
def test_the_reward_is_the_points_of_a_money_game_or_one_for_a_match(state, actions, reward):
    env = set_up(A_GAMMON, state)
    for action in actions:
        env.step(action)
    assert env.rewards == {"player_0": reward, "player_1": -reward}
    assert all(env.terminations.values())


def test_a_match_goes_on_through_the_crawford_game():
    env = set_up(MIDDLE, MatchState(9, (7, 0)))
    env.step(DOUBLE)
    env.step(PASS)
    assert (env.match_state.score, env.match_state.crawford) == ((8, 0), True)
    assert (env.position, len(set(env.dice))) == (Position.start(), 2)
    assert not any([*env.rewards.values(), *env.terminations.values()])
    games = set()
    for seed in range(6):
        env.reset(seed=seed, options={"state": MatchState(9, (8, 0), crawford=True)})
        finish(env, seed, lambda: games.add((env.match_state.crawford, DOUBLE in legal(env))))
    assert games == {(True, False), (False, False), (False, True)}


def test_the_dice_and_the_start_of_later_games_are_fair():
    env, rolls, starters = aec(), Counter(), Counter()
    for seed in range(1800):
        env.reset(seed=seed, options={"position": MIDDLE})
        env.step(ROLL)
        rolls[env.dice[:2]] += 1
        env.reset(options={"position": MIDDLE, "state": MatchState(5, offered=1)})
        env.step(PASS)
        starters[env.agent_selection] += 1
    expected = {(a, b): 50 if a == b else 100 for a in range(1, 7) for b in range(1, a + 1)}
    assert sum((rolls[dice] - n) ** 2 / n for dice, n in expected.items()) < 45  # p = 0.001
    assert abs(starters["player_0"] - 900) < 70


def test_an_illegal_action_forfeits_all_that_is_at_stake_or_raises():
    state = MatchState(cube=2, owner=0, offered=1)
    env = set_up(MIDDLE, state)
    env.step(BEAVER)
    assert env.rewards == {"player_0": 0, "player_1": -12}
    assert env.infos["player_1"]["illegal_action"].endswith("allows [153, 154]")
    env = set_up(MIDDLE, state, on_illegal="raise")
    with pytest.raises(InputError, match="action 151 is illegal"):
        env.step(ROLL)
    assert env.match_state == state

    env = one_seat()
    before, _ = env.reset(seed=0, options={"dice": (3, 1)})
    seen, reward, terminated, _, info = env.step(DOUBLE)
    assert (reward, terminated, info["action_mask"].any()) == (-1, True, False)
    np.testing.assert_array_equal(seen, before)
    with pytest.raises(ResetNeeded):
        env.step(ROLL)


def test_a_long_match_is_truncated_without_a_reward():
    env = aec(max_cycles=3, length=25)
    env.reset(seed=0)
    assert [last[1:4] for last in finish(env).values()] == [(0, False, True)] * 2


def test_what_a_reset_leaves_out_comes_from_the_settings():
    env, other = one_seat(length=7).unwrapped, MatchState(3, (0, 1), turn=1)
    for options, state in [
        ({"position": MIDDLE}, MatchState(7)),
        ({"position": MIDDLE.id, "dice": "65"}, MatchState(7, dice=(6, 5))),
        ({"position": other.xgid(MIDDLE)}, other),
        ({"position": f"{MIDDLE.id}:{other.id}"}, other),
        ({"position": MIDDLE.xgid, "state": other}, other),
    ]:
        _, info = env.reset(options=options)
        assert (env.position, env.match_state) == (MIDDLE, state)
        assert info["action_mask"].any()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"position": MIDDLE.xgid.replace(":0:0:0:0:10", ":5:0:0:5:10")}, "impossible score"),
        ({"state": MatchState(26)}, "25 points at most"),
        ({"state": (2, 4)}, "expected a MatchState"),
        ({"state": MatchState(offered=1), "dice": "31"}, "before the roll"),
        ({"position": A_GAMMON.plays("21")[0].result}, "over"),
        ({"position": 5}, "Position ID"),
        ({"dice": (0, 7)}, "from 1 to 6"),
    ],
)
def test_a_bad_reset_is_refused_and_the_match_in_progress_is_kept(options, cause):
    env = set_up(MIDDLE, MatchState(5, (1, 2)))
    with pytest.raises(InputError, match=cause):
        env.reset(options=options)
    assert (env.position, env.match_state) == (MIDDLE, MatchState(5, (1, 2)))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"length": 26}, "25 points at most"),
        ({"length": -1}, "length"),
        ({"jacoby": True}, "give length=0"),
        ({"length": 0, "beavers": "no"}, "True or False"),
        ({"max_cube": 3}, "power of two"),
        ({"seat": 2}, "seat"),
        ({"opponent": "best"}, "unknown opponent"),
        ({"opponent": 3}, "a player is"),
    ],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        one_seat(**settings)


def test_the_seat_is_drawn_unless_it_is_given():
    def starts(**settings):
        env = one_seat(**settings).unwrapped
        return {(env.reset(seed=seed), env.position == Position.start())[1] for seed in range(20)}

    assert [starts(seat=seat) for seat in (None, 0, 1)] == [{True, False}, {True}, {False}]


class LastLegal:
    """It doubles when it may, and passes."""

    def predict(self, observation, action_masks):
        self.seen = observation
        return np.flatnonzero(action_masks)[-1], None


def test_a_model_as_the_opponent_sees_what_it_would_in_that_seat():
    both, model = aec(length=7), LastLegal()
    env = one_seat(length=7, opponent=model, seat=0)
    options = {"position": MIDDLE, "state": MatchState(7, (3, 1), dice=(6, 5))}
    both.reset(options=options)
    _, info = env.reset(options=options)
    for _ in range(2):
        both.step(action := legal(both)[0])
        seen, _, _, _, info = env.step(action)
    np.testing.assert_array_equal(model.seen, both.last()[0]["observation"])
    both.step(DOUBLE)
    np.testing.assert_array_equal(seen, both.last()[0]["observation"])
    assert np.flatnonzero(info["action_mask"]).tolist() == [TAKE, PASS]

    both = set_up(MIDDLE, MatchState(0, offered=1))
    env.reset(options={"position": MIDDLE, "state": MatchState()})
    assert env.step(DOUBLE)[1:3] == (1, True)
    np.testing.assert_array_equal(model.seen, both.last()[0]["observation"])


@pytest.mark.kernels
def test_a_model_of_the_cubeless_game_is_shown_that_and_never_doubles():
    model = LastLegal()
    model.observation_space = gym.make("TDBackgammon-v0").observation_space
    results = play_from_reset(one_seat(opponent=model), 300)
    assert model.seen.shape == (204,)
    assert not any(result[-1]["action_mask"][TAKE] for result in results)
    model.observation_space = gym.spaces.Box(0, 1, (18,))
    with pytest.raises(InputError, match=r"with the cube have shape \(268,\)"):
        one_seat(opponent=model)


class Cheat:
    def cube_choices(self, boards, states):
        return ["roll"]

    def match_plays(self, boards, states, draws):
        return boards


class AlwaysZero:
    def predict(self, observation):
        return 0, None


@pytest.mark.parametrize("opponent", [Cheat(), AlwaysZero()])
@pytest.mark.parametrize(
    ("state", "action"), [(MatchState(), DOUBLE), (MatchState(dice="66"), 150)]
)
def test_an_opponents_illegal_action_raises_and_pays_nothing(opponent, state, action):
    env = one_seat(opponent=opponent)
    env.reset(options={"position": Position({25: 1}, {6: 2}), "state": state})
    with pytest.raises(InputError, match=f"{type(opponent).__name__}.*illegal"):
        env.step(action)
    with pytest.raises(ResetNeeded):
        env.step(ROLL)


def test_frames_show_the_cube_and_the_score_from_the_learners_side():
    def frame(mode, state, *actions):
        env = one_seat(render_mode=mode)
        env.reset(options={"position": A_GAMMON, "state": state})
        for action in actions:
            env.step(action)
        return env.render()

    state = MatchState(9, (1, 4), cube=2, owner=1, turn=1)
    mirrored = MatchState(9, (4, 1), cube=2, owner=0)
    text = "9-point match, X 4, O 1; cube on 2, owned by X\nX to roll or double\n"
    assert frame("ansi", state).endswith(text)
    assert frame("ansi", MatchState(offered=1)).endswith("X to take or pass the cube on 2\n")
    assert frame("ansi", MatchState(offered=1), PASS).endswith("O wins 1 point\n")
    np.testing.assert_array_equal(frame("rgb_array", state), frame("rgb_array", mirrored))
    for change in {"cube": 4}, {"score": (2, 4)}:
        assert (frame("rgb_array", state) != frame("rgb_array", state.unchecked(**change))).any()


def test_many_matches_run_at_once():
    envs, ended = gym.make_vec("TDBackgammonMatch-v0", 3, length=1, opponent=LastLegal()), 0
    _, infos = envs.reset(seed=0)
    for _ in range(300):
        _, rewards, terminated, _, infos = envs.step(infos["action_mask"].argmax(axis=1))
        assert "illegal_action" not in infos
        np.testing.assert_array_equal(abs(rewards), terminated)
        ended += terminated.sum()
    assert ended >= 3
