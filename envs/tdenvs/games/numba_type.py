"""A `Game` inside a kernel: its rules are compiled in, and its tables are constants."""

from typing import Any

from numba import types
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.core.typing.typeof import Purpose, typeof
from numba.extending import (
    NativeValue,
    lower_getattr,
    models,
    overload_method,
    register_model,
    unbox,
)

from tdenvs.compiled import OPTIONS
from tdenvs.compiled.snapshot import Snapshot

_RULES = (
    "results",
    "pass_turn",
    "outcome",
    "computed_inputs",
    "known_chances",
    "benchmark_score",
    "legal_actions",
    "act",
    "completions",
    "is_possible",
)
_CONSTANTS = (
    "start",
    "rolls",
    "opening_rolls",
    "max_turns",
    "input_numbers",
    "input_values",
    "numbers_by_cell",
    "inputs_by_value",
    "blank",
    "blank_numbers",
    "blank_values",
    "dice_left",
    "max_points",
)
_SNAPSHOTS: dict[str, Snapshot] = {}


class _GameType(types.Dummy):  # type: ignore[misc]
    """Each game is a type of its own, so a kernel is compiled and cached once for each."""

    @property
    def is_for_this_process(self) -> bool:
        return _SNAPSHOTS[self.name].is_for_this_process


def type_of_game(game: Any) -> _GameType:
    """Cached code is looked up by this type, so its name changes whenever the game does."""
    snapshot = Snapshot({name: getattr(game, name) for name in _RULES + _CONSTANTS})
    kind = _GameType(f"Game({game.name}, {snapshot.digest})")
    if _SNAPSHOTS.setdefault(kind.name, snapshot) is snapshot:
        snapshot.register()
    return kind


def _expose_rule(name: str) -> None:
    def find(game: _GameType, *args: Any) -> Any:
        rule = _SNAPSHOTS[game.name].values[name]
        return lambda game, *args: rule(*args)

    overload_method(_GameType, name, strict=False, jit_options=OPTIONS | {"forceinline": True})(
        find
    )


@infer_getattr
class _ConstantTypes(AttributeTemplate):  # type: ignore[misc]
    key = _GameType

    def generic_resolve(self, game: _GameType, name: str) -> Any:
        if name not in _CONSTANTS:
            return None
        return typeof(_SNAPSHOTS[game.name].values[name], Purpose.constant)


def _expose_constant(name: str) -> None:
    def build(context: Any, builder: Any, game: _GameType, _: Any) -> Any:
        constant = _SNAPSHOTS[game.name].values[name]
        return context.get_constant_generic(builder, typeof(constant, Purpose.constant), constant)

    lower_getattr(_GameType, name)(build)


register_model(_GameType)(models.OpaqueModel)
unbox(_GameType)(lambda _, __, code: NativeValue(code.context.get_dummy_value()))
for _name in _RULES:
    _expose_rule(_name)
for _name in _CONSTANTS:
    _expose_constant(_name)
