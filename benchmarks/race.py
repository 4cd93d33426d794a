"""Race to each task's mark against Stable-Baselines3, and write the table into docs/performance.md.

Each run is stored as it ends, so the race can be run in parts. Ours are run again when tdlab's
source has changed, and a peer when it was stopped sooner than our times now require. With no
task named, the results of any other machine are replaced.
"""

import argparse
import datetime
import json
import math
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

sys.path.append(str(Path(__file__).resolve().parents[1] / "experiments"))

from contenders import OURS, run
from control_tasks import TASKS, Task
from speed import ELSEWHERE, HERE, is_from_elsewhere, machine
from speed_page import measured_on, replace_between
from tdagents.runtime.version import SOURCE
from tdenvs.files import locked, write_atomically
from timing import SEED

Runs: TypeAlias = dict[str, dict[str, Any]]
"""By seed."""
Stored: TypeAlias = dict[str, dict[str, Runs]]
"""By task and contender."""

BEGIN, END = "<!-- benchmarks/race.py writes from here -->", "<!-- the race ends here -->"
PEERS = "default", "tuned"


class Median(NamedTuple):
    seconds: float
    is_exact: bool
    """If not, runs that were stopped make it a lower bound."""


def median(runs: Runs) -> Median:
    least = statistics.median(each["seconds"] for each in runs.values())
    most = statistics.median(x["seconds"] if x["reached"] else math.inf for x in runs.values())
    return Median(most, True) if most < math.inf else Median(least, False)


def our_agents(task: Task) -> tuple[str, ...]:
    return OURS if task.needs_memory and task.is_discrete else OURS[:1]


def target(task: Task, peer: str) -> int:
    return 3 if peer == "tuned" and not task.needs_memory else 10


def time_allowed(task: Task, peer: str, results: dict[str, Runs]) -> float | None:
    """Until it has lost by the target to each agent of ours that reaches the mark, if any does."""
    medians = [median(results[name]) for name in OURS if results.get(name)]
    times = [each.seconds for each in medians if each.is_exact]
    return target(task, peer) * max(times) if times else None


def race(name: str, contender: str, seeds: int, results: dict[str, Runs]) -> Iterator[str]:
    """Add the missing runs to the task's results, and yield a line after each."""
    task, runs, limits = TASKS[name], results.setdefault(contender, {}), dict[str, Any]()
    if contender in OURS:
        limits["steps"] = task.steps
        for seed in [seed for seed, each in runs.items() if each["source"] != SOURCE]:
            del runs[seed]
    elif seconds := time_allowed(task, contender, results):
        limits["seconds"] = seconds
    else:
        yield f"{name}, {contender}: not run, since no agent of ours has reached the mark"
        return
    for index in map(str, range(SEED, SEED + seeds)):
        old = runs.get(index)
        if old and (old["reached"] or old["allowed"] >= limits.get("seconds", 0)):
            continue
        log = run(task, contender, int(index), stops_at_mark=True, **limits)
        runs[index] = {
            "reached": log.has_reached_mark,
            "seconds": log.seconds,
            "steps": log.steps,
            "allowed": limits.get("seconds", 0),
            "source": SOURCE,
            "machine": machine(),
            "date": str(datetime.date.today()),
        }
        verdict = "reached the mark" if log.has_reached_mark else "stopped"
        cost = f"{log.seconds:.2f} s and {log.steps:,} steps"
        yield f"{name}, {contender}, seed {index}: {verdict} after {cost}"


def all_runs(stored: Stored) -> list[dict[str, Any]]:
    return [x for task in stored.values() for seeds in task.values() for x in seeds.values()]


def table(stored: Stored) -> list[str]:
    rows = [
        f"| {' | '.join(_cells(name, agent, stored[name]))} |"
        for name in TASKS
        for agent in OURS
        if stored.get(name, {}).get(agent)
    ]
    if not rows:
        return ["Not run."]
    return [
        measured_on(all_runs(stored)),
        "",
        "| Task | Mark | Agent | Ours | Default PPO | Tuned PPO |",
        "|---|---|---|---|---|---|",
        *rows,
    ]


def _cells(name: str, agent: str, results: dict[str, Runs]) -> Iterator[str]:
    task, ours = TASKS[name], median(results[agent])
    yield name
    yield f"{task.score} {task.mark:,g}".replace("-", "−")
    yield f"`{agent}`" + " with memory" * task.needs_memory
    yield (f"{ours.seconds:.3g} s" if ours.is_exact else "not reached") + _count(results[agent])
    for peer in PEERS:
        if not (runs := results.get(peer)):
            yield "not run"
            continue
        theirs = median(runs)
        over = "> " * (not theirs.is_exact)
        cell = f"{over}{theirs.seconds:.3g} s{_count(runs)}"
        if ours.is_exact:
            ratio, wanted = theirs.seconds / ours.seconds, target(task, peer)
            shown = f"**{over}{math.floor(10 * ratio) / 10:g}x**"
            cell = f"{shown}: {cell}" + f", short of {wanted}x" * (ratio < wanted)
        yield cell


def _count(runs: Runs) -> str:
    return f" ({sum(each['reached'] for each in runs.values())} of {len(runs)})"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=", ".join(TASKS))
    parser.add_argument("--contenders", nargs="+", choices=OURS + PEERS, default=OURS + PEERS)
    parser.add_argument("--seeds", type=int, default=5, help="for each agent of ours")
    parser.add_argument("--peer-seeds", type=int, default=3)
    parser.add_argument("--page-only", action="store_true", help="write the stored results")
    parser.add_argument("--results", type=Path, default=HERE / "race.json")
    parser.add_argument("--page", type=Path, default=HERE.parent / "docs" / "performance.md")
    options = parser.parse_args()
    for name in set(options.tasks) - set(TASKS):
        parser.error(f"no task is named {name}: choose from {', '.join(TASKS)}")

    with locked(options.results):
        stored = json.loads(options.results.read_text()) if options.results.exists() else {}
        if not options.page_only and is_from_elsewhere(all_runs(stored)):
            if options.tasks:
                parser.error(ELSEWHERE)
            stored = {}
        try:
            for name in [] if options.page_only else options.tasks or TASKS:
                for who in filter(options.contenders.__contains__, our_agents(TASKS[name]) + PEERS):
                    seeds = options.seeds if who in OURS else options.peer_seeds
                    for line in race(name, who, seeds, stored.setdefault(name, {})):
                        write_atomically(
                            options.results, f"{json.dumps(stored, indent=1)}\n".encode()
                        )
                        print(line, flush=True)
        finally:
            replace_between(options.page, BEGIN, END, [*table(stored), ""])
    return 0


if __name__ == "__main__":
    sys.exit(main())
