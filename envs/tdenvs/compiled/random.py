"""Random numbers for kernels: SplitMix64 (Steele, Lea and Flood 2014).

A stream is an array of one uint64, so it is cheap to pass, to save and to make per game.
"""

import numpy as np

from tdenvs.arrays import Array
from tdenvs.compiled import inline

_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


def new_stream(rng: np.random.Generator) -> Array:
    return rng.integers(2**64, size=1, dtype=np.uint64)


@inline
def _mix(z: np.uint64) -> np.uint64:
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inline
def reseed(stream: Array, key: int, number: int) -> None:
    """Start the numbered stream of a key, so that game n is the same whoever plays it."""
    stream[0] = _mix(_mix(np.uint64(key)) + np.uint64(number) * _GOLDEN_GAMMA)


@inline
def random_bits(stream: Array) -> np.uint64:
    stream[0] += _GOLDEN_GAMMA
    return _mix(stream[0])


@inline
def uniform(stream: Array) -> float:
    """A float from 0 up to, but not including, 1."""
    return float(np.int64(random_bits(stream) >> np.uint64(11))) * 2.0**-53


@inline
def below(stream: Array, n: int) -> int:
    """An integer from 0 to n − 1."""
    return int(uniform(stream) * n)
