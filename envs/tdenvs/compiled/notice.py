"""Saying that a wait is a compile."""

import multiprocessing
import sys
import time
from contextlib import suppress
from typing import Any

from numba.core import event

from tdenvs.compiled.cache import PACKAGES

MESSAGE = "Compiling for this machine. It takes some seconds, the first time only."


class Notice(event.Listener):  # type: ignore[misc]
    """Said once, on standard error, when tdlab's code has taken so many seconds to compile."""

    def __init__(self, patience: float) -> None:
        self.patience, self.is_said = patience, False
        self._depth, self._since = 0, 0.0  # compiles nest, and Numba's lock keeps out other threads

    def on_start(self, started: Any) -> None:
        module = str(started.data["dispatcher"].__module__)
        if self._depth or module.partition(".")[0] in PACKAGES:
            self._count(+1)

    def on_end(self, _: Any) -> None:
        if self._depth:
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


NOTICE = Notice(patience=1.0)
