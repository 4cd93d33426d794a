"""Every public method of the players, with odd and wrong arguments and with changed settings."""

import copy
from dataclasses import astuple, is_dataclass
from functools import cache

import gymnasium as gym
import numpy as np
import pytest

import tdagents
from bad_calls import Subject, check, public_methods
from tdagents import Choices, Imitation, ReplayTD, SelfPlayTD
from tdagents.core.model import Model
from tdagents.games.plays import DEFAULT_FILTER
from tdagents.games.search.expectimax import Search
from tdagents.games.search.rollouts import roll_out
from tdenvs.backgammon import MatchState, Position
from tdenvs.errors import InputError
from tdenvs.games.opponents import ModelPlayer
from tdenvs.games.players import BenchmarkPlayer, RandomPlayer

pytestmark = pytest.mark.kernels

GAME, RACE = Position.game, Position({6: 1, 4: 1, 2: 2}, {5: 2, 1: 2})
STATES, ROLLS = np.array([RACE.state, Position({8: 1}, {20: 1}).state]), np.array([1, 7])
SEEN, INFO = gym.make("TDBackgammon-v0").reset(seed=0)
TURNS = {"states": STATES, "rolls": ROLLS}
PLAY = {"play": TURNS | {"draws": np.array([0.25, 0.5])}}
PREDICT = {"predict": {"observation": SEEN, "action_masks": INFO["action_mask"]}}
PLAYER = PLAY | PREDICT | {
    "choose": {"position": RACE, "dice": np.array([4, 1]), "ply": 2},
    "rank": {"position": RACE, "dice": np.array([4, 1]), "ply": 2, "keep": DEFAULT_FILTER},
    "value": {"position": RACE},
    "rollout": {"subject": RACE, "games": 2, "ply": 1, "seed": 1},
    "rollouts": {"plays": RACE.plays("41"), "games": 2},
    "cube": {"position": RACE, "state": MatchState(5), "ply": 2, "keep": DEFAULT_FILTER},
    "cube_rollouts": {"position": RACE, "state": MatchState(5), "games": 2},
    "at_ply": {"ply": 2},
    "learn": {"episodes": 0},
}  # fmt: skip
SEARCH = {
    "probabilities": {"states": STATES, "ply": 1, "keep": DEFAULT_FILTER},
    "value": {"results": STATES, "ply": 1, "keep": DEFAULT_FILTER},
    "best": TURNS | {"ply": 2, "keep": DEFAULT_FILTER},
    "ranked": {"state": RACE.state, "roll": 1, "ply": 2, "keep": DEFAULT_FILTER},
}
TAKE_NOTHING = {"prepare", "as_player", "own_way_to_play", "unused_settings", "search", "evaluator"}
FOR_THE_REFEREE = {
    "cubeful_search",
    "strategy",
    "cube_choices",
    "match_plays",
}  # they check nothing


@cache
def choices():
    return Choices.record(GAME, "pubeval", 40)


@cache
def learner(kind):
    if kind is Imitation:
        return Imitation(hidden=8, batch_size=8, seed=0).fit(choices(), 1)
    plan = {"quick_games": 40, "careful_games": 80, "buffer_size": 1000} if kind is ReplayTD else {}
    return kind(hidden=8, seed=0, **plan).learn(episodes=4)


def numbers(result):
    if isinstance(result, Position):
        return result.state
    if isinstance(result, Choices):
        return result.states, result.rolls, result.results
    if isinstance(result, list | tuple) or is_dataclass(result):
        return [numbers(part) for part in (astuple(result) if is_dataclass(result) else result)]
    return getattr(result, "ply", result)


class InNumbers(Model):
    """Any object as `check` needs it: its answers are numbers. Only a learner has any to keep."""

    def __init__(self, target):
        self.target = target

    def __deepcopy__(self, memo):
        return InNumbers(copy.deepcopy(self.target)) if self._arrays() else self

    def __getattr__(self, name):
        return lambda **arguments: numbers(getattr(self.target, name)(**arguments))

    def _arrays(self):
        return self.target._arrays() if isinstance(self.target, Imitation) else {}


class Functions:
    choices = staticmethod(lambda **given: Choices(GAME, **given))
    roll_out = staticmethod(lambda **given: roll_out(learner(SelfPlayTD).search, **given))
    position = staticmethod(Position.from_state)


SUBJECTS = {
    "SelfPlayTD": (lambda: learner(SelfPlayTD), PLAYER),
    "ReplayTD": (lambda: learner(ReplayTD), PLAYER),
    "Imitation": (lambda: learner(Imitation), PLAYER | {"fit": None, "agreement": None}),
    "deeper": (lambda: learner(SelfPlayTD).at_ply(2), PLAY | PREDICT),
    "search": (lambda: learner(ReplayTD).search, SEARCH),
    "unfused": (lambda: Search(GAME, lambda s: learner(SelfPlayTD).evaluator(s)), SEARCH),
    "evaluator": (lambda: learner(ReplayTD).evaluator, {"__call__": {"states": STATES}}),
    "random": (lambda: RandomPlayer(GAME), PLAY),
    "benchmark": (lambda: BenchmarkPlayer(GAME), PLAY),
    "model": (lambda: ModelPlayer(GAME, learner(SelfPlayTD)), PLAY),
    "functions": (
        Functions,
        {
            "choices": None,
            "roll_out": {"states": STATES, "games": 2},
            "position": {"state": RACE.state},
        },
    ),
}


@pytest.mark.parametrize("name", SUBJECTS)
def test_a_call_gives_the_right_answer_or_is_refused(name):
    make, calls = SUBJECTS[name]
    assert public_methods(type(make())) - TAKE_NOTHING - FOR_THE_REFEREE == calls.keys() - {
        "__call__"
    }
    late = {
        "fit": {"choices": choices(), "epochs": 1},
        "agreement": {"choices": choices()},
        "choices": TURNS | {"results": RandomPlayer(GAME).play(STATES, ROLLS)},
    }
    calls = {method: arguments or late[method] for method, arguments in calls.items()}
    bounded = {"state", "states", "results", "rolls", "dice"}
    for method in calls:
        check(Subject(lambda: InNumbers(make()), calls, bounded), method)


def spoilt(changes):
    state = RACE.state
    state[list(changes)] = list(changes.values())
    return state[None]


@pytest.mark.parametrize(
    ("states", "roll", "cause"),
    [
        (RACE.state[None], 41, "rolls must hold integers from 0 to 20"),
        (RACE.state[None], 10**9, "rolls must hold integers from 0 to 20"),
        (RACE.state[None, :26], 0, r"shape \(n, 64\)"),
        (spoilt({6: 200}), 0, "from 0 to 15"),
        (spoilt({6: 9}), 0, "impossible"),
        (spoilt({6: 0, 28: 1}), 0, "impossible"),
        (spoilt({0: 15, 2: 0, 4: 0, 6: 0}), 0, "impossible"),
        (Position({6: 1}, {}).state[None], 0, "over"),
    ],
)
def test_a_turn_that_cannot_be_is_named(states, roll, cause):
    player = tdagents.load("td-gammon-1.0")
    for ask in player.search.best, player.play, player.at_ply(2).play, RandomPlayer(GAME).play:
        with pytest.raises(InputError, match=cause):
            ask(states, np.array([roll]))


CHANGES = {
    SelfPlayTD: {
        "learning_rate": 0.03, "halving_games": 2, "lam": 0.1, "exploration": 0.5, "threads": 2,
    },
    ReplayTD: {"learning_rate": 0.001, "lam": 0.1, "exploration": 0.5, "contrast": 0, "reuse": 1},
    Imitation: {
        "learning_rate": 0.1, "halving_choices": 2, "sharpness": 5, "consistency": 0,
        "weight_decay": 0.5, "batch_size": 4,
    },
}  # fmt: skip


@pytest.mark.parametrize("kind", CHANGES)
def test_a_changed_setting_learns_as_if_it_had_been_given(kind, tmp_path):
    def weights(agent):
        if kind is Imitation:
            return agent.fit(choices(), 1).network.weights
        for _ in range(12 if kind is ReplayTD else 1):
            agent.learn(episodes=9)
        return agent.network.weights

    learner(kind).save(path := tmp_path / "agent")
    unchanged = weights(copy.deepcopy(learner(kind)))
    for name, value in CHANGES[kind].items():
        setattr(agent := copy.deepcopy(learner(kind)), name, value)
        np.testing.assert_array_equal(weights(agent), weights(tdagents.load(path, **{name: value})))
        assert not np.array_equal(agent.network.weights, unchanged), name
