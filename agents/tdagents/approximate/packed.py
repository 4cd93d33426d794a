"""The arguments that a kernel gets at every step, converted for it only once.

Numba converts each array and number of each argument at every call. An actor and a critic have
over a hundred, which would take a quarter of the step.
"""

from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, models, register_model, typeof_impl, unbox

from tdenvs.arrays import Array
from tdenvs.compiled import intrinsic, kernel

Values = TypeVar("Values", bound=tuple[Any, ...])


class Packed(bytes, Generic[Values]):
    """A tuple as compiled code lays it out. Its arrays are shared, not copied."""

    kind: Any
    _values: Values
    """It keeps the arrays alive."""

    def __new__(cls, values: Values) -> Self:
        kind = numba.typeof(values)
        pack = _pack.compile((types.uint8[::1], kind))  # type: ignore[attr-defined]
        room = np.empty(pack(np.empty(0, np.uint8), values), np.uint8)
        pack(room, values)
        self = super().__new__(cls, room)
        self.kind, self._values = _PackedType(kind), values
        return self

    def __reduce__(self) -> Any:
        return Packed, (self._values,)  # a copy has arrays of its own, at other addresses


class _PackedType(types.Type):  # type: ignore[misc]
    def __init__(self, values: Any) -> None:
        self.values = values
        super().__init__(f"Packed({values})")

    @property
    def key(self) -> Any:
        return self.values


def _address(_: Any, packed: Any, call: Any) -> Any:
    return NativeValue(call.pyapi.bytes_as_string(packed))


typeof_impl.register(Packed, lambda packed, _: packed.kind)
register_model(_PackedType)(models.OpaqueModel)
unbox(_PackedType)(_address)


@intrinsic
def _read(_: Any, packed: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        layout = context.get_value_type(packed.values)
        return builder.load(builder.bitcast(args[0], layout.as_pointer()), align=1)

    return packed.values(packed), build


unpacked: Callable[[Packed[Values]], Values] = _read
"""The tuple, inside a kernel."""


@intrinsic
def _write(_: Any, room: Any, values: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(room)(context, builder, args[0])
        size = array.nitems.type(context.get_abi_sizeof(args[1].type))
        with cgutils.if_likely(builder, builder.icmp_signed("<=", size, array.nitems)):
            builder.store(args[1], builder.bitcast(array.data, args[1].type.as_pointer()), align=1)
        return size

    return types.intp(room, values), build


@kernel
def _pack(room: Array, values: Any) -> int:
    """The bytes that the values need. They are written if there is room."""
    return int(_write(room, values))
