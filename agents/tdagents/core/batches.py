"""Batches of observations, and action masks and recurrent states to match."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from tdagents.core.validation import as_flags, as_floats
from tdenvs.arrays import Array, Bools
from tdenvs.errors import InputError


def as_batch(observation: Any, space: spaces.Space[Any]) -> tuple[Array, bool]:
    """The observations along a first axis, and whether there was just one, without that axis."""
    shape = space.shape or ()
    try:
        array = np.asarray(observation)
    except ValueError:
        array = np.empty((), object)
    if array.dtype.kind in "biuf" and not np.ma.is_masked(observation):
        if array.shape == shape:
            return array[None], True
        if array.shape[1:] == shape:
            return array, False
    raise InputError(
        f"the observation must be one from {space} or a batch of them, not {observation!r:.80}"
    )


def parts_of(space: spaces.Space[Any]) -> list[tuple[Any, spaces.Space[Any]]]:
    """The keys and the parts of a Tuple or a Dict. Other spaces have none."""
    if isinstance(space, spaces.Dict):
        return list(space.items())
    return list(enumerate(space)) if isinstance(space, spaces.Tuple) else []


def split_parts(observation: Any, space: spaces.Space[Any]) -> list[Any]:
    """Each part of one observation, of a vector environment's batch, or of a list of them."""
    kind, keys = Mapping if isinstance(space, spaces.Dict) else tuple, dict(parts_of(space))
    if isinstance(observation, list) and all(isinstance(one, kind) for one in observation):
        columns = zip(*(split_parts(one, space) for one in observation), strict=True)
        parts = list(map(list, columns))
    elif isinstance(observation, Mapping):
        parts = [observation[key] for key in keys if key in observation]
    else:
        parts = list(observation) if kind is tuple and isinstance(observation, tuple | list) else []
    if len(parts) != len(keys):
        raise InputError(f"the observation {observation!r:.80} does not have the parts of {space}")
    return parts


def as_state(
    state: Any, episode_start: Any, *layout: tuple[tuple[int, ...], Any]
) -> tuple[Array, ...]:
    """A checked copy of a recurrent state, cleared where an episode starts. None is all zeros.

    The layout is the shape and the dtype of each array, which has a row for each observation.
    """
    parts = tuple(np.zeros(shape, dtype) for shape, dtype in layout)
    if state is not None:
        is_tuple = isinstance(state, tuple | list) and len(state) == len(parts)
        given = [as_floats("state", values) for values in state] if is_tuple else []
        if [numbers.shape for numbers in given] != [part.shape for part in parts]:
            shapes = " and ".join(" × ".join(map(str, part.shape)) for part in parts)
            raise InputError(f"state must be None or, as from predict, a tuple of arrays: {shapes}")
        for part, numbers in zip(parts, given, strict=True):
            part[...] = numbers.clip(-1e30, 1e30) if part.dtype == np.float32 else numbers
    if episode_start is not None:
        clear_where_started(parts, episode_start)
    return parts


def clear_where_started(state: tuple[Array, ...], episode_start: Any) -> None:
    """Zero the rows of a state whose episodes start. One flag may stand for them all."""
    starts = as_flags("episode_start", episode_start).ravel()
    if len(starts) not in (1, len(state[0])):
        raise InputError(f"episode_start has {len(starts)} flags for {len(state[0])} rows")
    if np.count_nonzero(starts):
        for part in state:
            part[starts if len(starts) > 1 else ...] = 0


def as_masks(action_masks: Any, count: int, n_actions: int) -> Bools:
    """A row of booleans for each of `count` observations. One mask may stand for them all."""
    if action_masks is None:
        return np.ones((count, n_actions), bool)
    masks = as_flags("action_masks", action_masks)
    if masks.shape not in ((n_actions,), (count, n_actions)):
        raise InputError(f"an action mask needs {n_actions} entries, not shape {masks.shape}")
    if not masks.any(axis=-1).all():
        raise InputError("an action mask allows no action: allow one, or end the episode")
    return np.broadcast_to(masks, (count, n_actions))


def draw(weights: Array, rng: np.random.Generator) -> Array:
    """A column for each row, with probabilities in proportion to the weights."""
    running = np.cumsum(weights, axis=1)
    points = rng.random((len(running), 1)) * running[:, -1:]
    return np.asarray(np.sum(running <= points, axis=1))


def draw_epsilon_greedy(Q: Array, masks: Bools, epsilon: Any, rng: np.random.Generator) -> Array:
    """A column for each row: with probability ε any allowed one, and otherwise any of the best."""
    explores, Q = rng.random(len(Q)) < epsilon, np.where(masks, Q, -np.inf)
    return draw(np.where(explores[:, None], masks, Q.max(axis=1, keepdims=True) == Q), rng)
