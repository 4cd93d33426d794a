"""Every script's quick run holds its claims, and leaves its plot and its data."""

import json
import runpy
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "experiments"
SCRIPTS = sorted(path for path in FOLDER.glob("*.py") if path.stem != "experiment")


def run(script, out, monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    monkeypatch.setattr(sys, "argv", [str(script), "--quick", "--out", str(out)])
    with pytest.raises(SystemExit) as stop:
        runpy.run_path(str(script), run_name="__main__")
    return stop.value.code, json.loads((out / f"{script.stem}.json").read_text())


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_quick_run(script, tmp_path, monkeypatch):
    status, report = run(script, tmp_path, monkeypatch)
    assert status == 0, report["claims"]
    assert report["claims"]
    assert report["tables"]
    assert (tmp_path / f"{script.stem}.png").stat().st_size > 5_000


def test_a_false_claim_fails_the_script(tmp_path, monkeypatch):
    script = tmp_path / "wrong.py"
    script.write_text(
        "from matplotlib.figure import Figure\n"
        "from experiment import Experiment\n"
        "experiment = Experiment('Is one two?')\n"
        "experiment.claim('one is two', 1 == 2)\n"
        "experiment.finish(Figure())\n"
    )
    status, report = run(script, tmp_path, monkeypatch)
    assert (status, report["claims"]) == (1, {"one is two": False})
