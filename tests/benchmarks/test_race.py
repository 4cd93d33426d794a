"""The race's bookkeeping. No test depends on a time, or on a peer."""

import importlib
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

import tdagents

ROOT = Path(__file__).parents[2]


@pytest.fixture
def race(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    monkeypatch.syspath_prepend(ROOT / "experiments")
    return importlib.import_module("race")


def test_a_run_stops_when_twenty_episodes_first_average_the_mark(race):
    task = race.TASKS["CartPole"]._replace(mark=60)
    log = race.run(task, "ActorCritic", 0, steps=20_000, stops_at_mark=True)
    agent = tdagents.ActorCritic(gym.make("CartPole-v1"), seed=0).learn(log.steps + 500)
    returns = agent.episode_returns
    first = np.flatnonzero(np.convolve(returns, np.ones(20), "valid") >= 20 * 60)[0]
    assert log.has_reached_mark
    assert log.steps == returns[: first + 20].sum()


def test_it_runs_in_parts_and_stops_a_peer_that_has_lost(race, monkeypatch, tmp_path):
    needs, calls = {"ActorCritic": 2, "default": 50, "tuned": 5}, []

    def run(task, who, seed, seconds=np.inf, **_):
        calls.append(who)
        reached = needs[who] <= seconds
        return SimpleNamespace(has_reached_mark=reached, seconds=min(needs[who], seconds), steps=1)

    def main(*words):
        calls.clear()
        files = ["--results", str(results), "--page", str(page)]
        monkeypatch.setattr(sys, "argv", ["", "CartPole", "--peer-seeds", "1", *files, *words])
        assert race.main() == 0
        return page.read_text(encoding="utf-8")

    results, page = tmp_path / "race.json", tmp_path / "page.md"
    monkeypatch.setattr(race, "run", run)
    assert "2 s (2 of 2) | not run" in main("--seeds", "2", "--contenders", "ActorCritic")
    text = main("--seeds", "3")
    assert calls == ["ActorCritic", "default", "tuned"]
    assert "| **> 10x**: > 20 s (0 of 1) | **2.5x**: 5 s (1 of 1), short of 3x |" in text
    needs["ActorCritic"] = 4
    monkeypatch.setattr(race, "SOURCE", "edited")
    assert "> 40 s" in main("--seeds", "1")
    assert calls == ["ActorCritic", "default"]
    monkeypatch.setattr("speed.machine", lambda: "another")
    with pytest.raises(SystemExit, match="2"):
        main()


def test_stopped_runs_leave_a_median_exact_only_if_they_are_few(race):
    def median(*runs):
        return race.median({n: {"seconds": abs(s), "reached": s > 0} for n, s in enumerate(runs)})

    assert median(1, 3, -9) == (3, True)
    assert median(1, -8, -9) == (8, False)


def test_the_manual_shows_the_stored_race(race):
    file = ROOT / "benchmarks" / "race.json"
    table = race.table(json.loads(file.read_text()) if file.exists() else {})
    text = (ROOT / "docs" / "performance.md").read_text(encoding="utf-8")
    assert "\n".join([race.BEGIN, "", *table, "", race.END]) in text
