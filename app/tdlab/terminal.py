"""Results go to standard output, and everything else to standard error."""

import json
import math
import sys
from collections.abc import Callable
from typing import Any

from tdagents.runtime.progress import progress_bar


def printable(text: object) -> str:
    """One line in which a user's text cannot steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def say(message: object) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def show(result: dict[str, Any], lines: list[str], as_json: bool) -> None:
    print(json.dumps(_without_nan(result)) if as_json else "\n".join(map(printable, lines)))


def _without_nan(value: Any) -> Any:
    """JSON has no NaN, which is the standard error of a single sample."""
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and math.isnan(value) else value


def run_until_stopped(
    work: Callable[[Callable[[Any], None]], object], describe: Callable[[Any], tuple[float, str]]
) -> tuple[Any, bool]:
    """Run work that reports its result so far to a callback, with a progress bar.

    Returns the last result, and whether Ctrl-C cut the work short.
    """
    latest: list[Any] = []
    with progress_bar() as advance:

        def note(result: Any) -> None:
            latest[:] = [result]
            advance(*describe(result))

        try:
            work(note)
        except KeyboardInterrupt:
            if not latest:
                raise
            say("Stopped. This is the result so far.")
            return latest[0], True
    return latest[0], False
