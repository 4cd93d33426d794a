"""Our players, and other libraries' models, in the environments with the cube."""

from functools import cache

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest

import tdagents
from contracts import play_from_reset
from tdenvs.backgammon import MatchState, Position
from tdenvs.backgammon.match_observations import CUBE_ACTIONS
from tdenvs.errors import InputError

ROLL, DOUBLE, TAKE, PASS, BEAVER = CUBE_ACTIONS.values()
MONEY = {"length": 0, "jacoby": True, "beavers": True}


@cache
def best():
    return tdagents.load("best")


def observed(position, state):
    options = {"position": position, "state": state}
    return gym.make("TDBackgammonMatch-v0").reset(options=options)[0]


@pytest.mark.parametrize(("ply", "settings"), [(1, {"length": 5}), (1, MONEY), (2, {"length": 3})])
def test_predict_makes_the_decisions_of_the_cubeful_search(ply, settings):
    env = pettingzoo.make("aec", "td/backgammon_match-v0", on_illegal="raise", **settings)
    actor, choices, differs = best().at_ply(ply) if ply > 1 else best(), set(), 0
    for seed in range(2 if settings["length"] else 5):
        env.reset(seed=seed)
        while not any(env.terminations.values()):
            position, state = env.position, env.match_state
            if not state.dice:
                (choice,) = best().at_ply(ply).cube_choices(position.state[None], [state])
                env.step(action := actor.predict(env.last()[0])[0])
                assert action == CUBE_ACTIONS[choice]
                choices.add(choice)
                continue
            while env.match_state is state:
                env.step(actor.predict(env.last()[0]["observation"])[0])
            equities = {
                r.play.result: r.equity for r in best().rank(position, ply=ply, state=state)
            }
            if env.position in equities:  # or else the next game has begun
                chosen = best().choose(position, ply=ply, state=state)
                assert equities[env.position] >= equities[chosen.result] - 1e-5
                differs += env.position != best().choose(position, state.dice, ply).result
    assert {"roll", "double"} < choices
    assert differs


@pytest.mark.parametrize(
    ("state", "ranking"),
    [
        (MatchState(), [ROLL, DOUBLE]),
        (MatchState(offered=1, beavers=True), [BEAVER, TAKE, PASS]),
        (MatchState(offered=2, beavers=True), [PASS, TAKE, BEAVER]),
    ],
)
def test_a_narrower_mask_is_obeyed(state, ranking):
    seen, mask = observed(Position({6: 4}, {1: 2}), state), np.ones(156, bool)
    for action in ranking:
        assert best().predict(seen, action_masks=mask)[0] == action
        mask[action] = False
    with pytest.raises(InputError, match="allows no legal action"):
        best().predict(seen, action_masks=mask)


@pytest.mark.parametrize("ply", [1, 2])
def test_a_batch_gives_the_actions_of_its_members_and_0_at_the_end(ply):
    results = play_from_reset(gym.make("TDBackgammonMatch-v0", opponent=best(), **MONEY), 60)
    seen = np.array([result[0] for result in results])
    masks, actor = np.array([result[-1]["action_mask"] for result in results]), best().at_ply(ply)
    actions, goes_on = actor.predict(seen, action_masks=masks)[0], masks.any(axis=1)
    assert actions.tolist() == [actor.predict(one)[0] for one in seen]
    np.testing.assert_array_equal(masks[np.arange(len(seen)), actions], goes_on)
    assert set(actions[~goes_on]) == {0}
    assert {TAKE, PASS} & set(actions)


@pytest.mark.parametrize(
    "change", [{204: 0.4}, {254: np.nan}, {254: 1e30}, {257: 1}, {265: 0, 267: 1}, {261: 0}, {0: 1}]
)
def test_a_changed_observation_is_refused(change):
    seen = observed(Position({6: 15}, {6: 15}), MatchState(5))
    seen[list(change)] = list(change.values())
    with pytest.raises(InputError, match="observation 0 shows no"):
        best().predict(seen)


def test_a_network_with_one_output_is_refused():
    player = tdagents.SelfPlayTD("backgammon", outputs="win", hidden=2, seed=0)
    with pytest.raises(InputError, match="five outputs"):
        player.predict(observed(Position.start(), MatchState()))


def test_a_model_that_predicts_as_our_player_has_the_same_match():
    class Model:
        observation_space = gym.make("TDBackgammonMatch-v0").observation_space
        predict = staticmethod(best().predict)

    for rules in {}, {"length": 3}:
        ours, its = (tdagents.match("backgammon", a, "best", 4, **rules) for a in (best(), Model()))
        assert ours.points_per_game == its.points_per_game == 0


def test_maskable_ppo_learns_there_and_is_then_an_opponent():
    contrib = pytest.importorskip("sb3_contrib")
    env = gym.make("TDBackgammonMatch-v0", length=3, on_illegal="raise")
    model = contrib.MaskablePPO("MlpPolicy", env, n_steps=64, n_epochs=1, seed=0).learn(128)
    results = play_from_reset(gym.make("TDBackgammonMatch-v0", opponent=model, **MONEY), 100)
    assert any(len(result) == 5 and result[2] for result in results)
    assert tdagents.match("backgammon", "best", model, 4, cube=True).points_per_game > 0
