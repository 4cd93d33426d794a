"""A model: anything that learns, with its seed, its settings and its file."""

import inspect
import secrets
from abc import ABC, abstractmethod
from types import FunctionType
from typing import Any, Self

import numpy as np

import tdagents
from tdagents.core.file_format import Record, read_record, write_record
from tdagents.core.settings import Setting
from tdagents.errors import DivergenceError, diverged
from tdagents.runtime.locks import Lock, exclusive
from tdenvs.arrays import Array
from tdenvs.errors import InputError, whole_number
from tdenvs.files import PathLike

_ANSWERS = "predict", "value", "choose", "play"


class Model(ABC):
    """A subclass keeps each argument of its constructor in an attribute of the same name.

    In tdlab's own classes such an attribute cannot be changed, unless it is `adjustable`.
    """

    def __init_subclass__(cls) -> None:
        for name in setting_names(cls) if cls.__module__.startswith("tdagents.") else ():
            if not hasattr(cls, name):
                setattr(cls, name, Setting(name))
        if cls.__name__ in tdagents.__all__ and "__init__" not in vars(cls):
            # Python blames a wrong keyword on the function's name, so each class gets its own.
            old: Any = cls.__init__
            new = FunctionType(
                old.__code__, old.__globals__, None, old.__defaults__, old.__closure__
            )
            new.__kwdefaults__, new.__annotations__ = old.__kwdefaults__, old.__annotations__
            new.__qualname__ = f"{cls.__name__}.__init__"
            cls.__init__ = new  # type: ignore[method-assign]

    def __init__(self, seed: int | None = None) -> None:
        self._fixed: set[str] = set()
        self._lock = Lock()
        # A drawn seed is kept, so that any run can be repeated.
        self.seed = secrets.randbits(31) if seed is None else whole_number("seed", seed)
        self.rng = np.random.default_rng(self.seed)

    @property
    def settings(self) -> dict[str, Any]:
        """The keyword arguments that would make this model afresh."""
        return {name: getattr(self, name) for name in setting_names(type(self))}

    @exclusive
    def save(self, path: PathLike) -> None:
        """Write a file that `tdagents.load` reads. It replaces any file there, atomically."""
        kind, state = _saved_as(type(self)), self._state()
        is_own = any(getattr(type(self), n, None) is not getattr(kind, n, None) for n in _ANSWERS)
        if is_own or not kind.__module__.startswith("tdagents."):
            state = state | {"users_class": True}  # ours, of that name, would answer otherwise
        write_record(path, Record(kind.__name__, self._saved_settings(), state, self._arrays()))

    @classmethod
    def load(cls, path: PathLike, **given: Any) -> Self:
        """Open a file as this class. Unlike `tdagents.load`, it serves a class of your own too."""
        return cls._from_record(read_record(path), path, given)

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self.settings.items())
        return f"{type(self).__name__}({settings})"

    def _diverged(self, setting: str) -> DivergenceError:
        return diverged(setting, getattr(self, setting), getattr(self, "num_episodes", 0))

    @abstractmethod
    def _arrays(self) -> dict[str, Array]:
        """The arrays to save. Loading copies into these, so return the arrays themselves."""

    def _saved_settings(self) -> dict[str, Any]:
        """The settings as JSON values. Override to describe any that are objects."""
        return {name: getattr(self, name) for name in setting_names(_saved_as(type(self)))}

    def _state(self) -> dict[str, Any]:
        """Whatever else is needed to carry on, as JSON values. Extend with `_restore`."""
        return {"generator": self.rng.bit_generator.state}

    def _restore(self, record: Record) -> None:
        self.rng.bit_generator.state = record.state["generator"]
        record.copy_into(self._arrays())

    @classmethod
    def _blank(cls, record: Record, **given: Any) -> Self:
        """An untrained model with the record's settings. `given` are the arguments of `load`."""
        settings = record.settings
        if cls is not _saved_as(cls):  # a subclass may fix some settings itself
            settings = {k: v for k, v in settings.items() if k in ("env", *setting_names(cls))}
        return cls(**(settings | given))

    @classmethod
    def _from_record(cls, record: Record, source: PathLike, given: dict[str, Any]) -> Self:
        if record.kind != _saved_as(cls).__name__:
            raise InputError(f"{source} holds a {record.kind!r}, not a {cls.__name__}")
        if record.state.get("users_class") and cls.__module__.startswith("tdagents."):
            raise InputError(
                f"{source} holds a {record.kind!r} that is not tdlab's: "
                "a class of your own opens its files with its own load()"
            )
        try:
            model = cls._blank(record, **given)
            model._restore(record)
        except InputError as error:
            raise InputError(f"cannot load {source}: {error}") from error
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"cannot load {source} as a {record.kind}: {error!r}") from error
        return model


def setting_names(kind: type) -> list[str]:
    """A constructor's arguments but `env`, with those that it passes on as `**settings`."""
    parameters = inspect.signature(kind).parameters.values()
    names = [p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    if any(p.kind is p.VAR_KEYWORD for p in parameters):
        names += setting_names(next(base for base in kind.__bases__ if issubclass(base, Model)))
    return [name for name in dict.fromkeys(names) if name != "env"]


def _saved_as(kind: type) -> type:
    """The learner of tdagents that a class extends, so that anyone can load it; or else itself."""
    ours = (base for base in kind.__mro__ if base.__module__.startswith("tdagents."))
    return next((base for base in ours if base.__name__ in {*tdagents.__all__} - {"Agent"}), kind)
