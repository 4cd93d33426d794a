"""What every learner shares, with or without an environment: seeding, settings and saving."""

import inspect
import secrets
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from tdagents.files import PathLike, Record, write_record
from tdenvs.arrays import Array
from tdenvs.errors import whole_number


class Model(ABC):
    """A subclass keeps each argument of its constructor in an attribute of the same name."""

    def __init__(self, seed: int | None = None) -> None:
        # A drawn seed is kept, so that any run can be repeated.
        self.seed = secrets.randbits(31) if seed is None else whole_number("seed", seed)
        self.rng = np.random.default_rng(self.seed)

    @property
    def settings(self) -> dict[str, Any]:
        """The keyword arguments that would make this model afresh."""
        names = inspect.signature(type(self)).parameters
        return {name: getattr(self, name) for name in names if name != "env"}

    def save(self, path: PathLike) -> None:
        """Write a file that `tdagents.load` reads. It replaces any file there, atomically."""
        # A user's subclass is saved as the tdagents class that it extends: files hold no code.
        ours = next(kind for kind in type(self).__mro__ if kind.__module__.startswith("tdagents."))
        write_record(
            path, Record(ours.__name__, self._saved_settings(), self._state(), self._arrays())
        )

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self.settings.items())
        return f"{type(self).__name__}({settings})"

    @abstractmethod
    def _arrays(self) -> dict[str, Array]:
        """The arrays to save. Loading copies into these, so return the arrays themselves."""

    def _saved_settings(self) -> dict[str, Any]:
        """The settings as JSON values. Override to describe any that are objects."""
        return self.settings

    def _state(self) -> dict[str, Any]:
        """Whatever else is needed to carry on, as JSON values. Extend with `_restore`."""
        return {"generator": self.rng.bit_generator.state}

    def _restore(self, record: Record) -> None:
        self.rng.bit_generator.state = record.state["generator"]
        record.copy_into(self._arrays())

    @classmethod
    def _blank(cls, record: Record, **given: Any) -> Self:
        """An untrained model with the record's settings. `given` are the arguments of `load`."""
        return cls(**(record.settings | given))
