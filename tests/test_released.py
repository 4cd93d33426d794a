"""Files and programs of the releases keep working. `pins.py` recorded them."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import pins
import tdagents
from manual import PAGES, run_blocks

RELEASE = Path(__file__).parent / "released" / "0.1.0"
INPUTS, PREDICTIONS, MANUAL = (
    json.loads((RELEASE / f"{part}.json").read_text())
    for part in ("inputs", "predictions", "manual")
)


def assert_as_pinned(name, model):
    predictions = pins.predictions(name, model, INPUTS)
    assert predictions.keys() == PREDICTIONS[name].keys()
    for what, pinned in PREDICTIONS[name].items():
        if np.asarray(pinned).dtype.kind == "f":
            np.testing.assert_allclose(predictions[what], pinned, rtol=1e-5, atol=1e-5)
        else:
            np.testing.assert_array_equal(predictions[what], pinned)


@pytest.mark.parametrize("name", pins.RECIPES)
def test_a_released_file_gives_its_predictions_even_when_saved_again(name, tmp_path):
    model = pins.load(RELEASE, name)
    assert_as_pinned(name, model)
    model.save(tmp_path / f"{name}.safetensors")
    assert_as_pinned(name, pins.load(tmp_path, name))


@pytest.mark.parametrize("name", [name for name, (_, env) in pins.RECIPES.items() if env])
def test_a_released_agent_goes_on_learning(name):
    agent = pins.load(RELEASE, name, env=gym.make(pins.RECIPES[name][1]))
    before = agent.num_timesteps
    assert agent.learn(50).num_timesteps == (0 if name == "value_iteration" else before + 50)


@pytest.mark.parametrize(
    "name", ["self_play_exploring", "self_play_python", "replay_td_unfinished"]
)
def test_a_released_player_goes_on_learning(name):
    player = pins.load(RELEASE, name)
    games, weights = player.num_episodes, player.network.weights.copy()
    assert player.learn(episodes=5).num_episodes == games + 5
    assert not np.array_equal(player.network.weights, weights)


@pytest.mark.parametrize("name", pins.SHIPPED)
def test_a_shipped_player_keeps_its_values(name):
    """One that has been replaced since is kept among the release's files."""
    is_replaced = (RELEASE / f"{name}.safetensors").exists()
    assert_as_pinned(name, pins.load(RELEASE, name) if is_replaced else tdagents.load(name))


def test_the_computed_inputs_are_those_that_released_networks_learnt_from():
    inputs = pins.computed_inputs(INPUTS["positions"])
    np.testing.assert_allclose(inputs, PREDICTIONS["computed_inputs"], atol=1e-6)
    assert inputs.any(axis=0).all()  # the positions exercise every one


def test_best_keeps_its_strength():
    """It scores about +0.67 against pubeval, and these games have a standard error of 0.013."""
    assert tdagents.match("backgammon", "best", "pubeval", 10_000).points_per_game > 0.62


TODAY = {page.name: pins.python_blocks(page) for page in PAGES}


@pytest.mark.parametrize("name", MANUAL)
def test_the_released_manual_still_runs(name, tmp_path, monkeypatch):
    if TODAY.get(name, [])[: len(MANUAL[name])] == MANUAL[name]:
        pytest.skip("today's page has the same code, and test_docs.py runs it")
    run_blocks(name, MANUAL[name], tmp_path, monkeypatch)
