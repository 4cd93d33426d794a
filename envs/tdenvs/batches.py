"""The checks that every vector environment makes."""

from typing import Any

import numpy as np

from tdenvs.arrays import Bools, Ints
from tdenvs.errors import InputError


def chosen_for_reset(options: dict[str, Any] | None, num_envs: int) -> Bools:
    chosen = np.asarray((options or {}).get("reset_mask", np.ones(num_envs)), bool)
    if chosen.shape != (num_envs,):
        raise InputError(f"reset_mask must be {num_envs} booleans")
    return chosen


def checked_actions(given: Any, num_envs: int, n_actions: int) -> Ints:
    actions, last = np.asarray(given), n_actions - 1
    if actions.shape != (num_envs,) or actions.dtype.kind not in "iu":
        raise InputError(
            f"actions must be {num_envs} integers, not {actions.dtype} {actions.shape}"
        )
    if actions.min() < 0 or actions.max() > last:
        copy = np.argmax((actions < 0) | (actions > last))
        raise InputError(f"action {actions[copy]} of environment {copy} must be from 0 to {last}")
    return np.ascontiguousarray(actions, np.int64)
