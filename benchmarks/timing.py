"""Timing one case beside its peers. Machines drift, so they take turns and only ratios count."""

import gc
import resource
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

SEED = 90210
"""For every input. No setting was chosen on what it draws."""
MOST_ROUNDS, SHORTEST_ROUND, SECONDS_FOR_A_SIZE = 5, 0.05, 1.0


class Done(NamedTuple):
    """What work returns when it times itself."""

    amount: float
    seconds: float
    megabytes: float | None = None
    """The peak, if the work was done in another process."""
    accuracy: float | None = None


ENVIRONMENT = "the environment alone"
"""A peer that only steps. It is the limit of stepped learning, so no lead over it is wanted."""

Work: TypeAlias = Callable[[], float | Done]
"""Does some work, and returns how much: games, steps or solved problems."""


@dataclass(frozen=True)
class Case:
    name: str
    what: str
    ours: Callable[[int], Work]
    """Prepares the work for a size. Preparing is not timed."""
    sizes: tuple[int, ...]
    """Rising. Growth is judged from the usual size, which is a tenth of the last."""
    size_unit: str
    unit: str | None
    """What the work counts. With None, the time that it takes is shown instead of a rate."""
    peers: Mapping[str, Callable[[int], Work | None]] = field(default_factory=dict)
    """Each imports its own library, and may decline a size."""
    targets: Mapping[int, float] = field(default_factory=dict)
    """The least ratio to the first peer, by size."""
    aim: float = 2
    """The ratio that is wanted to every peer, at every size."""
    most_seconds: float | None = None
    most_megabytes: float | None = None
    time_power: float = 0
    """The method needs size ** time_power for each unit of work."""
    memory_power: float = 0
    warms_up: bool = True
    """Whether an untimed run comes first, to load the compiled code."""
    runs_once: bool = False
    """For work that takes far longer than the time that it reports."""


class Compiled(Exception):
    """Numba compiled in this process, so the time and the memory are partly the compiler's."""


def timed(
    job: Callable[[], object], amount: float = 1, clock: Callable[[], float] = time.process_time
) -> Done:
    """The default clock is CPU time, which other jobs disturb least."""
    start = clock()
    job()
    return Done(amount, clock() - start)


def megabytes(max_rss: int) -> float:
    return max_rss / 1e6 * (1 if sys.platform == "darwin" else 1024)


def measure(case: Case, may_compile: bool = True) -> list[dict[str, Any]]:
    """A row for each size. Call it in a new process, whose peak memory is then the case's own."""
    works, firsts = [], []
    for size in case.sizes:  # before any peer is imported
        works.append(case.ours(size))
        if len(works) == 1 and case.warms_up:
            works[0]()
        first = _run(works[-1])
        peak = megabytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
        firsts.append(first._replace(megabytes=first.megabytes or peak))
        if not may_compile and _has_compiled():
            raise Compiled
    rows = [_race(case, *each) for each in zip(case.sizes, works, firsts, strict=True)]
    if not may_compile and _has_compiled():
        raise Compiled
    return rows


def _race(case: Case, size: int, work: Work, first: Done) -> dict[str, Any]:
    peers = _installed_peers(case, size)
    first_counts = case.runs_once or (first.seconds > SECONDS_FOR_A_SIZE and not peers)
    rounds, most = ([[first]], 1) if first_counts else ([], MOST_ROUNDS)
    while len(rounds) < most and _seconds(rounds) < SECONDS_FOR_A_SIZE:
        rounds.append([_run(each, SHORTEST_ROUND) for each in (work, *peers.values())])
    ours, *others = zip(*rounds, strict=True)
    row: dict[str, Any] = {
        "size": size,
        "megabytes": first.megabytes,
        "rounds": len(rounds),
    } | _summary(ours)
    row["peers"] = {}
    for name, theirs in zip(peers, others, strict=True):
        ratios = [_rate(a) / _rate(b) for a, b in zip(ours, theirs, strict=True)]
        row["peers"][name] = _summary(theirs) | {"ratio": statistics.median(ratios)}
    return row


def _installed_peers(case: Case, size: int) -> dict[str, Work]:
    peers = {}
    for name, prepare in case.peers.items():
        try:
            if work := prepare(size):
                peers[name] = work
        except ModuleNotFoundError as error:
            print(f"{case.name} runs without {name}: {error}", file=sys.stderr)
    return peers


def _run(work: Work, at_least: float = 0) -> Done:
    amount = seconds = 0.0
    while not amount or seconds < at_least:
        start = time.process_time()
        result = work()
        done = result if isinstance(result, Done) else Done(result, time.process_time() - start)
        amount, seconds = amount + done.amount, seconds + done.seconds
    return done._replace(amount=amount, seconds=seconds)


def _seconds(rounds: list[list[Done]]) -> float:
    return sum(done.seconds for turn in rounds for done in turn)


def _rate(done: Done) -> float:
    return done.amount / done.seconds


def _summary(runs: tuple[Done, ...]) -> dict[str, Any]:
    accuracy = {} if runs[-1].accuracy is None else {"accuracy": runs[-1].accuracy}
    return {"rate": statistics.median(map(_rate, runs))} | accuracy


def _has_compiled() -> bool:
    kernels = (each for each in gc.get_objects() if type(each).__name__ == "CPUDispatcher")
    return any(k.stats.cache_misses and k.__module__.startswith("td") for k in kernels)
