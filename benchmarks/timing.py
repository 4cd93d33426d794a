"""Timing beside a peer. Machines drift, so the two take turns and only their ratio counts."""

import statistics
import time
from collections.abc import Callable
from typing import TypeAlias

Work: TypeAlias = Callable[[], float]
"""Does some work, and returns how much: games, steps or solved problems."""


def rate(work: Work, clock: Callable[[], float] = time.process_time) -> float:
    """Work a second. The default clock is CPU time, which other jobs disturb least."""
    start = clock()
    amount = work()
    return amount / (clock() - start)


def compare(
    title: str,
    ours: Work,
    peer: Work,
    *,
    unit: str,
    target: float | None = None,
    rounds: int = 5,
    clock: Callable[[], float] = time.process_time,
) -> float:
    """Warm both up, time them in turn, print the median rates, and return the median ratio."""
    ours(), peer()
    pairs = [(rate(ours, clock), rate(peer, clock)) for _ in range(rounds)]
    ratios = [mine / theirs for mine, theirs in pairs]
    mine, theirs = (statistics.median(rates) for rates in zip(*pairs, strict=True))
    ratio = statistics.median(ratios)
    verdict = (
        "" if target is None else f"; target {target:g}x {'met' if ratio >= target else 'MISSED'}"
    )
    print(
        f"{title}: {_figure(mine)} against {_figure(theirs)} {unit}/s, "
        f"{ratio:.2f}x ({min(ratios):.2f} to {max(ratios):.2f}){verdict}",
        flush=True,
    )
    return ratio


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
