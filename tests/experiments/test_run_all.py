"""run_all.py, on three small scripts: one whose claim holds, one whose claim fails, and a crash."""

import shutil
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "experiments"
SCRIPT = """
from matplotlib.figure import Figure
from experiment import Experiment
experiment = Experiment("Is one {0}? Some say so.")
experiment.summary(published="It is (Peano 1889).", ours="quick" if experiment.quick else "full")
experiment.table("Plays", ["play"], [["8/4* 6/4* | x"]])
experiment.claim("one is {0}", 1 == {0})
experiment.finish(Figure())
"""


@pytest.fixture
def run_all(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    import results_page
    import run_all

    scripts = tmp_path / "experiments"
    scripts.mkdir()
    shutil.copy(FOLDER / "experiment.py", scripts)
    (scripts / "crash.py").write_text("1 / 0")
    (scripts / "wrong.py").write_text(SCRIPT.format(2))
    (scripts / "right.py").write_text(SCRIPT.format(1))
    monkeypatch.setattr(run_all, "SCRIPTS", scripts)
    for module in run_all, results_page:
        monkeypatch.setattr(module, "TITLES", {n: n.title() for n in ("crash", "wrong", "right")})

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["run_all.py", *arguments])
        return run_all.main()

    return run


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_failures_are_shown_and_one_can_be_run_again_alone(run_all, tmp_path):
    docs = tmp_path / "docs"
    assert run_all() == 1
    page = (docs / "results.md").read_text("utf-8")
    assert "| [Crash](#crash) |  |  | **FAILS** to finish |" in page
    assert "ZeroDivisionError: division by zero" in page
    assert "| [Wrong](#wrong) | It is (Peano 1889). | full | **FAILS**: 0 of 1 hold |" in page
    assert "| [Right](#right) | It is (Peano 1889). | full | 1 of 1 hold |" in page
    assert "## Right\n\nIs one 1? Some say so." in page
    assert r"| 8/4\* 6/4\* \| x |" in page
    assert {file.name for file in (docs / "images").iterdir()} == {"wrong.png", "right.png"}

    before = files_in(docs)
    assert run_all("--quick", "right") == 0
    assert files_in(docs) == before
    quick = (tmp_path / "results/quick/results.md").read_text("utf-8")
    assert "| quick |" in quick
    assert "| [Wrong](#wrong) |  |  | Not run |" in quick

    (tmp_path / "experiments/right.py").write_text("raise SystemExit(3)")
    assert run_all("right.py") == 1
    page = (docs / "results.md").read_text("utf-8")
    assert "exit status 3" in page
    assert "0 of 1 hold" in page
    assert "1 of 1 hold" not in page
    assert not (docs / "images/right.png").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["rihgt"], "did you mean 'right'"),
        (["--threads", "0"], "threads must be"),
        (["--matches", "nowhere"], "no folder nowhere"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(run_all, tmp_path, capsys, arguments, cause):
    with pytest.raises(SystemExit, match="2"):
        run_all(*arguments)
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "docs").exists()
