"""Time every feature beside its peers, and write the figures into docs/performance.md.

Name sections or cases to run only those; `*` is a wildcard. The others keep their stored results,
which must be this machine's. With no names, the results of any other machine are replaced.
"""

import argparse
import datetime
import importlib
import json
import os
import platform
import re
import sys
import tempfile
from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path
from types import ModuleType
from typing import Any

from commands import finish, start
from speed_page import findings, summary, write_page
from timing import Case, Compiled, measure

HERE = Path(__file__).resolve().parent
SECTIONS = (
    *("tables", "recurrent", "approximate", "control", "game_envs"),
    *("self_play", "players", "cube", "board", "reviews", "runs", "first_starts"),
)
ELSEWHERE = (
    "the stored results are of another machine: name nothing, to run everything and replace them, "
    "or give a --results and a --page of your own"
)
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def section_of(name: str) -> ModuleType:
    return importlib.import_module(f"cases.{name}")


def measure_apart(section: str, case: Case, matches: Path | None) -> dict[str, Any]:
    """Measure in a new process and an empty folder. If it had to compile, do so again."""
    variables = os.environ | ONE_THREAD | {"MATCH_FOLDER": str(matches or "")}
    for attempt in "first", "second", "last":
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, HERE / "speed.py", "--child", section, case.name, attempt]
            used = finish(start(command, cwd=folder, env=variables, stderr=None))
            if (answer := Path(folder, "rows.json")).exists():
                rows = json.loads(
                    answer.read_text(), parse_float=lambda x: float(f"{float(x):.4g}")
                )
                break
    about = {"machine": machine(), "date": str(datetime.date.today())}
    return about | {"cpu_seconds": round(used.seconds, 1), "rows": rows}


def measure_here(section: str, name: str, attempt: str) -> None:
    (case,) = (case for case in section_of(section).CASES if case.name == name)
    try:
        rows = measure(case, may_compile=attempt == "last")
    except Compiled:
        return
    Path("rows.json").write_text(json.dumps(rows))


def machine() -> str:
    facts = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    name = (re.findall(r"model name\s*: (.*)", facts) or [platform.machine()])[0]
    return f"{name}, {os.cpu_count()} CPUs, {platform.system()}, Python {platform.python_version()}"


def is_from_elsewhere(results: Iterable[dict[str, Any]]) -> bool:
    return any(result["machine"] != machine() for result in results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["*"], metavar="NAME")
    parser.add_argument("--list", action="store_true", help="show the names, and stop")
    parser.add_argument("--page-only", action="store_true", help="write the stored results")
    parser.add_argument("--matches", type=Path, help="a folder to use instead of made-up matches")
    parser.add_argument("--results", type=Path, default=HERE / "speed.json")
    parser.add_argument("--page", type=Path, default=HERE.parent / "docs" / "performance.md")
    parser.add_argument("--child", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        measure_here(*options.child)
        return 0

    sections = {name: section_of(name) for name in SECTIONS}
    cases = [(name, case) for name, section in sections.items() for case in section.CASES]
    chosen: dict[str, tuple[str, Case]] = {}
    for pattern in options.names:
        found = {c.name: (s, c) for s, c in cases if s == pattern or fnmatch(c.name, pattern)}
        if not found:
            parser.error(f"no section or case is named {pattern}: see --list")
        chosen |= found
    if options.list:
        print(*(f"{s:<12} {name:<26} {c.what}" for name, (s, c) in chosen.items()), sep="\n")
        return 0

    stored = json.loads(options.results.read_text()) if options.results.exists() else {}
    if not options.page_only and is_from_elsewhere(stored.values()):
        if len(chosen) < len(cases):
            parser.error(ELSEWHERE)
        stored = {}
    failed = []
    for section, case in [] if options.page_only else chosen.values():
        stored.pop(case.name, None)  # an earlier result must not stand in for one that fails
        try:
            result = measure_apart(section, case, options.matches and options.matches.resolve())
        except ChildProcessError:
            failed.append(case.name)
        else:
            print(summary(case, result), *findings(case, result), sep="\n    ! ", flush=True)
            stored[case.name] = result
        lines = (f'"{c.name}": {json.dumps(stored[c.name])}' for _, c in cases if c.name in stored)
        options.results.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    write_page(options.page, sections.values(), stored)
    if failed:
        print(f"These failed, and are left off the page: {', '.join(failed)}", file=sys.stderr)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
