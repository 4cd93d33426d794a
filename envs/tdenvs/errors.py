"""Errors that users can put right, and the checks that raise them."""

import difflib
import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import TypeVar, cast

Name = TypeVar("Name", bound=str)


class InputError(ValueError):
    """A mistake in what the user gave. The message is one line that names the cause."""


class UnknownNameError(InputError):
    """A name that is not among the choices."""


def whole_number(name: str, value: object, low: int = 0, high: float = math.inf) -> int:
    """The value as an int from `low` to `high`. A float such as 1e6 counts as whole."""
    if isinstance(value, Real) and not isinstance(value, bool):
        is_whole = isinstance(value, Integral) or float(value).is_integer()
        if is_whole and low <= (number := int(cast(float, value))) <= high:
            return number
    raise InputError(f"{name} must be a whole number{_span(low, high)}, not {value!r}")


def real_number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    """The value as a finite float from `low` to `high`."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if is_number and math.isfinite(number := float(value)) and low <= number <= high:  # type: ignore[arg-type]
        return number
    raise InputError(f"{name} must be a finite number{_span(low, high)}, not {value!r}")


def positive_number(name: str, value: object, high: float = math.inf) -> float:
    """The value as a finite float above 0 and at most `high`."""
    number = real_number(name, value, 0, high)
    if number == 0:
        raise InputError(f"{name} must be above 0")
    return number


def flag(name: str, value: object) -> bool:
    """The value as a bool. Text such as "false" is refused, since it would count as true."""
    if getattr(value, "ndim", 0) or value not in (True, False):
        raise InputError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def unknown_action(action: object, n_actions: int) -> InputError:
    """For an environment with Discrete actions to raise."""
    return InputError(f"the action must be an integer from 0 to {n_actions - 1}, not {action!r}")


def one_of(name: str, value: object, choices: Collection[Name]) -> Name:
    """The value, if it is among the choices. The error suggests the nearest of them."""
    for choice in choices:
        if isinstance(value, str) and value == choice:
            return choice
    hint = did_you_mean(value, choices)
    raise UnknownNameError(f"unknown {name} {value!r}{hint}: choose from {', '.join(choices)}")


def did_you_mean(value: object, choices: Collection[str]) -> str:
    """For an error message: the nearest choice in brackets, or nothing if none is near."""
    nearest = difflib.get_close_matches(str(value), list(choices), n=1)
    return f" (did you mean {nearest[0]!r}?)" if nearest else ""


def _span(low: float, high: float) -> str:
    if high < math.inf:
        return f" from {low:,} to {high:,}"
    return f" of at least {low:,}" if low > -math.inf else ""
