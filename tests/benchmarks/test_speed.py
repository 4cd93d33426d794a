"""The benchmark command's machinery. No test depends on a time, or on a peer."""

import importlib
import json
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.fixture
def module(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return importlib.import_module


def taking(module, seconds, megabytes=lambda size: 100):
    """Work that only says what it cost."""
    done = module("timing").Done
    return lambda size: lambda: done(size, seconds(size), megabytes(size))


def findings(module, ours, **more):
    case = module("timing").Case("job", "a job", ours, (1, 100, 1000), "rows", "rows", **more)
    return module("speed_page").findings(case, {"rows": module("timing").measure(case)})


def test_growth_is_judged_against_the_method(module):
    assert findings(module, taking(module, lambda n: 1 + n)) == []
    quadratic = taking(module, lambda n: n**2)
    assert "takes 10x the time" in findings(module, quadratic)[0]
    assert findings(module, quadratic, time_power=1) == []
    hoarding = taking(module, lambda n: n, megabytes=lambda n: 100 + n)
    assert "adds 999 MB" in findings(module, hoarding)[0]
    assert findings(module, hoarding, memory_power=1) == []


def test_missed_targets_and_narrow_leads_are_found(module):
    ours, peers = taking(module, lambda n: n), {"Rival": taking(module, lambda n: 3 * n - 2)}
    assert findings(module, ours, peers=peers, targets={100: 2, 1000: 4}, most_megabytes=100) == [
        "missed target: 3x Rival at 1k rows, for 4x",
        "under 2x: 1x Rival at 1 rows",
    ]
    assert len(findings(module, ours, most_seconds=0.5, most_megabytes=99)) == 6


def test_a_missing_peer_does_not_pass_a_target(module):
    peers = {"Rival": lambda size: module("a_peer_that_is_not_installed")}
    assert findings(module, taking(module, lambda n: n), peers=peers, targets={100: 2}) == [
        "target not checked at 100 rows: Rival was not installed"
    ]


def test_a_command_has_its_own_peak_memory(module):
    commands = module("commands")
    lean, fat = (
        commands.finish(commands.start([sys.executable, "-c", f"print(len(b'x' * {size}))"]))
        for size in (1, 100_000_000)
    )
    assert lean.output == "1"
    assert lean.megabytes < 40
    assert 90 < fat.megabytes - lean.megabytes < 110


def test_one_case_is_run_again_and_the_rest_are_kept(module, monkeypatch, tmp_path):
    results, page, marks = tmp_path / "speed.json", tmp_path / "page.md", module("speed_page")
    here = {"machine": module("speed").machine()}
    before = {k: v | here for k, v in json.loads((BENCHMARKS / "speed.json").read_text()).items()}
    results.write_text(json.dumps(before | {"walk-step": here}))
    page.write_text(f"Head\n{marks.BEGIN}\nstale\n{marks.END}\nTail\n")
    words = ["speed.py", "walk-s*", "--results", str(results), "--page", str(page)]
    monkeypatch.setattr(sys, "argv", words)
    assert module("speed").main() == 0

    after, text = json.loads(results.read_text()), page.read_text(encoding="utf-8")
    assert [row["size"] for row in after["walk-step"]["rows"]] == [5, 1_000, 10_000]
    assert after | {"walk-step": {}} == before | {"walk-step": {}}
    assert (text[:5], text[-5:], "stale" in text) == ("Head\n", "Tail\n", False)
    assert all(f"| `{name}`: " in text for name in after)


def test_a_page_never_mixes_machines_or_keeps_a_case_that_fails(module, monkeypatch, tmp_path):
    speed, results, page = module("speed"), tmp_path / "speed.json", tmp_path / "page.md"
    stored, broken = json.loads((BENCHMARKS / "speed.json").read_text()), set()

    def measure(section, case, matches):
        if case.name in broken:
            raise ChildProcessError
        return stored[case.name] | {"machine": "ours"}

    def main(*names):
        files = ["--results", str(results), "--page", str(page)]
        monkeypatch.setattr(sys, "argv", ["speed.py", *names, *files])
        return speed.main()

    monkeypatch.setattr(speed, "machine", lambda: "ours")
    monkeypatch.setattr(speed, "measure_apart", measure)
    results.write_text(json.dumps(stored))
    with pytest.raises(SystemExit, match="2"):
        main("walk-step")
    assert json.loads(results.read_text()) == stored
    assert main() == 0
    assert ": ours.\n" in page.read_text(encoding="utf-8")
    broken.add("walk-step")
    assert main("walk-step") == 1
    assert json.loads(results.read_text()).keys() == stored.keys() - broken
    assert "`walk-step`" not in page.read_text(encoding="utf-8")


def test_the_manual_shows_the_stored_results_of_every_case(module, tmp_path):
    speed, page = module("speed"), tmp_path / "page.md"
    sections = list(map(speed.section_of, speed.SECTIONS))
    stored = json.loads((BENCHMARKS / "speed.json").read_text())
    assert list(stored) == [case.name for section in sections for case in section.CASES]
    published = (BENCHMARKS.parent / "docs" / "performance.md").read_bytes()
    page.write_bytes(published)
    module("speed_page").write_page(page, sections, stored)
    assert page.read_bytes() == published
