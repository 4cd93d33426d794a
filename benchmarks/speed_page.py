"""From stored results to what is wrong with them, and to the tables of docs/performance.md."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

from timing import ENVIRONMENT, Case

Result: TypeAlias = dict[str, Any]
Row: TypeAlias = dict[str, Any]

BEGIN, END = "<!-- benchmarks/speed.py writes from here -->", "<!-- to here -->"
SLACK = 2.5
"""Larger inputs leave the processor's caches, so growth may pass the method's by this factor."""
NOISE_MEGABYTES = 20


def findings(case: Case, result: Result) -> list[str]:
    rows = result["rows"]
    return [*missed_targets(case, rows), *excess_growth(case, rows), *narrow_leads(case, rows)]


def missed_targets(case: Case, rows: list[Row]) -> Iterator[str]:
    for row in rows:
        at = _at(case, [row])
        if target := case.targets.get(row["size"]):
            name = next(iter(case.peers))
            if name not in row["peers"]:
                yield f"target not checked{at}: {name} was not installed"
            elif (ratio := row["peers"][name]["ratio"]) < target:
                yield f"missed target: {_short(ratio)}x {name}{at}, for {target:g}x"
        if case.most_seconds and 1 / row["rate"] > case.most_seconds:
            yield f"missed target: {_time(1 / row['rate'])}{at}, for {_time(case.most_seconds)}"
        if case.most_megabytes and row["megabytes"] > case.most_megabytes:
            yield f"missed target: {row['megabytes']:,.0f} MB{at}, for {case.most_megabytes:,g} MB"


def excess_growth(case: Case, rows: list[Row]) -> Iterator[str]:
    """From the usual size to ten times that. Memory counts from the smallest size's peak."""
    small, large = rows[0], rows[-1]
    for usual in (row for row in rows if 10 * row["size"] == large["size"]):
        slower, needed = usual["rate"] / large["rate"], 10**case.time_power
        if slower > SLACK * needed:
            yield (
                f"growth: at ten times the size, the same work takes {_short(slower)}x the time, "
                f"where the method needs {_short(needed)}x"
            )
        before, after = (row["megabytes"] - small["megabytes"] for row in (usual, large))
        if after > SLACK * 10**case.memory_power * max(before, 1) + NOISE_MEGABYTES:
            yield f"growth: ten times the size adds {after:,.0f} MB, against {before:,.0f} MB"


def narrow_leads(case: Case, rows: list[Row]) -> Iterator[str]:
    for name in case.peers:
        if name == ENVIRONMENT:
            continue
        if close := [
            r for r in rows if name in r["peers"] and r["peers"][name]["ratio"] < case.aim
        ]:
            ratios = " / ".join(_short(row["peers"][name]["ratio"]) for row in close)
            yield f"under {case.aim:g}x: {ratios}x {name}{_at(case, close)}"


def summary(case: Case, result: Result) -> str:
    _, sizes, speeds, memory, peers, _ = _cells(case, result["rows"])
    parts = sizes, speeds, f"{memory} MB", peers.replace("<br>", "; ")
    return f"{case.name} ({result['cpu_seconds']:.0f} s): " + "; ".join(filter(None, parts))


def write_page(page: Path, sections: Iterable[ModuleType], stored: dict[str, Result]) -> None:
    """Replace what stands between the page's two marks. A section's docstring introduces it."""
    tables, flagged, results = [], [], []
    for section in sections:
        if cases := [case for case in section.CASES if case.name in stored]:
            tables += [f"## {section.__doc__}".strip(), ""]
            tables += ["| Case | Sizes | Speed | Peak MB | Ratio to the peer | Target |"]
            tables += ["|---|---|---|---|---|---|"]
            tables += [f"| {' | '.join(_cells(c, stored[c.name]['rows']))} |" for c in cases] + [""]
        for case in cases:
            results.append(stored[case.name])
            if found := findings(case, stored[case.name]):
                flagged.append(f"| `{case.name}` | {'<br>'.join(found)} |")
    minutes = sum(result["cpu_seconds"] for result in results) / 60
    lines = [
        measured_on(results),
        f"The {len(results)} cases took {minutes:.1f} CPU-minutes.",
        "\n## Where it falls short\n",
        *(["| Case | Finding |", "|---|---|", *flagged] if flagged else ["Nowhere."]),
        "",
        *tables,
    ]
    replace_between(page, BEGIN, END, lines)


def measured_on(results: list[Result]) -> str:
    """A page holds the results of one machine, since others' cannot be compared with them."""
    machines, dates = (sorted({result[key] for result in results}) for key in ("machine", "date"))
    if len(machines) > 1:
        raise ValueError(f"the results are of several machines: {'; '.join(machines)}")
    if not results:
        return "Not run."
    days = f"on {dates[0]}" if len(dates) == 1 else f"from {dates[0]} to {dates[-1]}"
    return f"Measured {days}: {machines[0]}."


def replace_between(page: Path, begin: str, end: str, lines: list[str]) -> None:
    text = page.read_text(encoding="utf-8") if page.exists() else ""
    head, tail = text.partition(begin)[0], text.partition(end)[2] or "\n"
    page.write_text("\n".join([head + begin, "", *lines, end + tail]), encoding="utf-8")


def _cells(case: Case, rows: list[Row]) -> list[str]:
    def each(show: Callable[[Row], str]) -> str:
        return " / ".join(map(show, rows))

    def accuracy(runs: list[dict[str, Any]]) -> str:
        shares = [f"{run['accuracy']:.1%}" for run in runs if "accuracy" in run]
        return f", right in {' / '.join(shares)}" if shares else ""

    if case.unit:
        speeds = f"{each(lambda row: _short(row['rate']))} {case.unit}/s"
    else:
        speeds = each(lambda row: _time(1 / row["rate"]))
    peers = []
    for name in case.peers:
        if any(runs := [row["peers"].get(name, {}) for row in rows]):
            ratios = " / ".join(_short(run["ratio"]) if run else "–" for run in runs)
            peers.append(f"{ratios}x {name}{accuracy(runs)}")
    targets = [f"{ratio:g}x at {_count(size)}" for size, ratio in case.targets.items()]
    targets += [_time(case.most_seconds)] if case.most_seconds else []
    targets += [f"{case.most_megabytes:,g} MB"] if case.most_megabytes else []
    return [
        f"`{case.name}`: {case.what}",
        f"{each(lambda row: _count(row['size']))} {case.size_unit}" if case.size_unit else "",
        speeds + accuracy(rows),
        each(lambda row: f"{row['megabytes']:,.0f}"),
        "<br>".join(peers),
        ", ".join(targets),
    ]


def _at(case: Case, rows: list[Row]) -> str:
    sizes = " / ".join(_count(row["size"]) for row in rows)
    return f" at {sizes} {case.size_unit}" if case.size_unit else ""


def _count(size: int) -> str:
    return _short(size) if size % 1000 == 0 else f"{size:,}"


def _short(value: float) -> str:
    """Three figures at most, with k for thousands and M for millions."""
    value = float(f"{value:.3g}")
    scale, suffix = (1e6, "M") if value >= 1e6 else (1e3, "k") if value >= 1e3 else (1, "")
    return f"{value / scale:g}{suffix}" if value >= 1 else f"{value:.2g}"


def _time(seconds: float) -> str:
    return f"{_short(seconds)} s" if seconds >= 0.1 else f"{_short(1000 * seconds)} ms"
