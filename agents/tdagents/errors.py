"""The errors that are not the user's mistakes."""

from typing import Any


class DivergenceError(ArithmeticError):
    """Learning blew up. The message names the step size, and the last good weights are kept."""


class EngineError(ChildProcessError):
    """Another program that was playing has died, or has given an impossible reply."""

    result: Any = None
    """From a match: the result so far, if any of its games were finished."""


def diverged(setting: str, step: float | None, episodes: int = 0) -> DivergenceError:
    """The error to raise, once the last good weights are back in place."""
    when = f" after {episodes:,} episodes" if episodes else ""
    advice = "scale the inputs, or set a small one" if step is None else "try a smaller one"
    return DivergenceError(f"learning diverged{when} with the step size {setting}={step}: {advice}")
