"""Spreading work over cores. Kernels release the GIL, so threads are enough."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from tdenvs.errors import whole_number

Job = TypeVar("Job")
Result = TypeVar("Result")

MAX_THREADS = 256


def check_threads(threads: int | None) -> int:
    """A user's number of threads. None means one for each core that this process may use."""
    if threads is None:
        from joblib import cpu_count

        return min(int(cpu_count()), MAX_THREADS)
    return whole_number("threads", threads, 1, MAX_THREADS)


def spread(work: Callable[[Job], Result], jobs: Iterable[Job], threads: int) -> Iterator[Result]:
    """The result of each job, in order. Jobs that have not begun are dropped if reading stops."""
    return map(work, jobs) if threads == 1 else _pool(threads, os.getpid()).map(work, jobs)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One for each process, because a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(threads)
