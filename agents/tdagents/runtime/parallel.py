"""Parallel maps with joblib: over this machine's cores, or over the cluster that is in use."""

import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache, partial
from typing import Any, Protocol, TypeVar

from tdenvs.errors import whole_number

Job = TypeVar("Job")
Result = TypeVar("Result")

MAX_THREADS = 256


def _start_worker(parent: int) -> None:
    """Ctrl-C is for the parent, which stops its workers. If it is killed, they stop themselves."""

    def follow() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere an orphan is given no new parent
        threading.Thread(target=follow, daemon=True).start()


_THREADS: dict[str, Any] = {"backend": "threading"}
_PROCESSES: dict[str, Any] = {"backend": "loky", "max_nbytes": None, "initializer": _start_worker}


class Workers(Protocol):
    """Other machines. `tdagents.cluster` supplies them."""

    threads: int

    def backend(self) -> Any:
        """For one call of joblib."""

    def pack(self, work: Callable[[Job], Any], jobs: Iterable[Job]) -> list[Any]:
        """joblib's tasks for these jobs. Each gives its result as a pickle."""


CLUSTER: ContextVar[Workers | None] = ContextVar("cluster", default=None)


def check_threads(threads: int | None) -> int:
    """A user's number of threads. None means one for each core, here or in the cluster."""
    if threads is None:
        from joblib import cpu_count

        return min(jobs_at_once(int(cpu_count())), MAX_THREADS)
    return whole_number("threads", threads, 1, MAX_THREADS)


def jobs_at_once(threads: int) -> int:
    """How many jobs `parallel_map` runs side by side."""
    return cluster.threads if (cluster := CLUSTER.get()) else threads


def parallel_map(
    work: Callable[[Job], Result],
    jobs: Iterable[Job],
    threads: int,
    *,
    processes: bool = False,
    fresh: bool = False,
    in_order: bool = True,
) -> Iterator[Result]:
    """Start the jobs, and give the result of each. A job may be run twice if its worker is lost.

    Kernels release the GIL, so threads are enough for them. Python loops need `processes`. Those
    of an earlier call, with the modules that they imported, are used again unless `fresh`.
    """
    cluster = CLUSTER.get()
    if cluster is None and threads == 1:
        return map(work, jobs)
    from joblib import Parallel, delayed

    if cluster is None:
        engine = _PROCESSES | {"initargs": (os.getpid(),)} if processes else _THREADS
        tasks = [delayed(work)(job) for job in jobs]
        if fresh:  # joblib keeps its processes only while their initializer is the same object
            engine = engine | {"initializer": partial(_start_worker)}
    else:
        engine, tasks = {"backend": cluster.backend()}, cluster.pack(work, jobs)
    return_as = "generator" if in_order else "generator_unordered"
    results: Iterator[Any] = Parallel(threads, return_as=return_as, batch_size=1, **engine)(tasks)
    return results if cluster is None else map(pickle.loads, results)


def map_round(
    work: Callable[[Job], Result],
    jobs: Iterable[Job],
    threads: int,
    own_job: Job | None = None,
) -> list[Result]:
    """`parallel_map` for short jobs. `own_job` stays in this process, and its result is last.

    joblib looks for results only every 10 ms, so a local round has a plain pool.
    """
    own = [] if own_job is None else [own_job]
    if CLUSTER.get():
        afar = parallel_map(work, jobs, threads)
        here = list(map(work, own))
        return [*afar, *here]
    return map_here(work, [*jobs, *own], threads)


def map_here(work: Callable[[Job], Result], jobs: Iterable[Job], threads: int) -> list[Result]:
    """Short jobs on this machine's threads, even if a cluster is in use."""
    run = map if threads == 1 else _pool(threads, os.getpid()).map
    return list(run(work, jobs))


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One for each process, because a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(threads)
