"""Saying that a wait is a compile."""

import multiprocessing
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

MESSAGE = "Compiling for this machine. It takes some seconds, the first time only."


class Notice:
    """Said once, on standard error, when compiling has taken so many seconds in all."""

    def __init__(self, patience: float) -> None:
        self.patience = patience
        self.is_said = False
        self._depth, self._since = 0, 0.0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        """Around the compiling of each function. They nest, and Numba's lock keeps out threads."""
        self._count(+1)
        try:
            yield
        finally:
            self._count(-1)

    def _count(self, deeper: int) -> None:
        now = time.monotonic()
        if self._depth:
            self.patience -= now - self._since
        self._depth, self._since = self._depth + deeper, now
        if self._depth and self.patience <= 0 and not self.is_said:
            self.is_said = True
            if multiprocessing.parent_process() is None:  # or every worker of a pool would say it
                with suppress(OSError, ValueError):  # the stream is closed
                    print(MESSAGE, file=sys.stderr, flush=True)


waiting = Notice(patience=1.0)
