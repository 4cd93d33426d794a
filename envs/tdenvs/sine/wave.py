"""The signal, and what an action means."""

import math
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
from gymnasium.spaces import Box

from tdenvs.arrays import Array
from tdenvs.errors import InputError, real_number, whole_number
from tdenvs.streams import Streams

MAX_AMPLITUDE = 3.0
MAX_SAMPLES = 50_000_000
Numbers = TypeVar("Numbers", float, Array)


def to_amplitude(action: Numbers) -> Numbers:
    """The amplitude that an action stands for: −1 is 0, and 1 is 3."""
    amplitude: Numbers = MAX_AMPLITUDE / 2 * (action + 1)
    return amplitude


def to_action(amplitude: Numbers) -> Numbers:
    return amplitude / (MAX_AMPLITUDE / 2) - 1


def action_box() -> Box:
    return Box(-1, 1, (1,), np.float32)


def as_actions(action: Any, count: int) -> Array:
    """So many actions as a flat array. The caller checks that they are finite."""
    try:
        return np.asarray(action, np.float64).reshape(count)
    except (TypeError, ValueError):
        raise bad_action(action, count) from None


def bad_action(action: Any, count: int) -> InputError:
    each = "" if count == 1 else f" for each of {count} environments"
    return InputError(f"the action must be one finite number from -1 to 1{each}, not {action!r}")


class Wave:
    """The signal of the sine task, and its options.

    Step k = 1, 2, … of a segment with amplitude A shows A·sin(frequency·k + phase) + noise.

    Each episode draws `n_segments` amplitudes from `amplitude_range`, unless `amplitudes` fixes
    them. A `phase` of None is drawn for each episode. `noise` is a standard deviation.
    """

    def __init__(
        self,
        amplitudes: Iterable[float] | None = None,
        amplitude_range: tuple[float, float] = (0.5, 2.5),
        n_segments: int | None = None,
        segment_length: int = 20,
        frequency: float = 1.0,
        phase: float | None = 0.0,
        noise: float = 0.0,
    ) -> None:
        self.amplitudes = None if amplitudes is None else _amplitudes("amplitudes", amplitudes)
        self.amplitude_range = _amplitudes("amplitude_range", amplitude_range)
        if len(self.amplitude_range) != 2 or self.amplitude_range[0] > self.amplitude_range[1]:
            raise InputError(f"amplitude_range must be (low, high), not {amplitude_range!r}")
        if n_segments is None:
            n_segments = len(self.amplitudes) if self.amplitudes else 4
        self.n_segments = whole_number("n_segments", n_segments, 1)
        if self.amplitudes and len(self.amplitudes) != self.n_segments:
            raise InputError(f"n_segments is {n_segments}, but amplitudes is {self.amplitudes}")
        self.segment_length = whole_number("segment_length", segment_length, 1)
        steps = self.n_segments * self.segment_length
        self.steps = whole_number("n_segments × segment_length", steps, 1, MAX_SAMPLES)
        self.frequency = real_number("frequency", frequency, 0, 1e6)
        self.phase = None if phase is None else real_number("phase", phase)
        self.noise = real_number("noise", noise, 0, 1e6)
        self.limit = MAX_AMPLITUDE + 5 * self.noise
        # One step more than the episode, for the observation that comes with its end.
        k = np.arange(self.steps + 1)
        self._angles = self.frequency * (k % self.segment_length + 1)
        self._segments = np.minimum(k // self.segment_length, self.n_segments - 1)

    def observation_box(self) -> Box:
        return Box(-self.limit, self.limit, (1,), np.float32)

    def draw(self, rng: np.random.Generator | Streams, episodes: int) -> tuple[Array, Array]:
        """The samples and their amplitudes, each of shape (steps + 1, episodes)."""
        if self.amplitudes is None:
            low, high = self.amplitude_range
            levels = rng.uniform(low, high, (self.n_segments, episodes))
        else:
            levels = np.repeat(np.array(self.amplitudes)[:, None], episodes, axis=1)
        amplitudes = levels[self._segments]
        phase = rng.uniform(0, 2 * math.pi, episodes) if self.phase is None else self.phase
        samples = amplitudes * np.sin(self._angles[:, None] + phase)
        if self.noise:
            samples = np.clip(rng.normal(samples, self.noise), -self.limit, self.limit)
        return samples.astype(np.float32), amplitudes


def _amplitudes(name: str, values: Iterable[float]) -> tuple[float, ...]:
    listed = list(values) if isinstance(values, Iterable) else []
    if not listed:
        raise InputError(f"{name} must be numbers such as (1, 2), not {values!r}")
    return tuple(real_number(f"{name}[{i}]", a, 0, MAX_AMPLITUDE) for i, a in enumerate(listed))
