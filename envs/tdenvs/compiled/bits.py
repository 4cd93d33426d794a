"""Sets of small numbers as the bits of an int64, for use inside kernels."""

from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, imputils
from numba.extending import lower_builtin, models, register_model, type_callable

from tdenvs.compiled import intrinsic


def _on_int64(operation: Callable[[Any, Any], Any]) -> Any:
    return types.int64(types.int64), lambda _, builder, __, args: operation(builder, args[0])


@intrinsic
def count(_: Any, mask: Any) -> Any:
    """How many bits are set."""
    return _on_int64(lambda code, x: code.ctpop(x))


@intrinsic
def lowest(_: Any, mask: Any) -> Any:
    """The number of the lowest set bit, or 64 if there is none."""
    return _on_int64(lambda code, x: code.cttz(x, ir.IntType(1)(0)))


@intrinsic
def highest(_: Any, mask: Any) -> Any:
    """The number of the highest set bit, or −1 if there is none."""
    return _on_int64(lambda code, x: code.sub(x.type(63), code.ctlz(x, ir.IntType(1)(0))))


@intrinsic
def reverse(_: Any, mask: Any) -> Any:
    """Bit i goes to bit 63 − i."""
    return _on_int64(lambda code, x: code.bitreverse(x))


def members(mask: int) -> Iterator[int]:
    """The numbers of the set bits, lowest first. Compiled, it costs two instructions a bit."""
    return (bit for bit in range(64) if mask >> bit & 1)


class _MembersType(types.SimpleIteratorType):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("members", types.int64)


@register_model(_MembersType)
class _MembersModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _MembersType) -> None:
        super().__init__(manager, kind, ir.IntType(64).as_pointer())


def _begin(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    mask = context.cast(builder, args[0], signature.args[0], types.int64)
    return cgutils.alloca_once_value(builder, mask)


def _next(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    left = builder.load(args[0])
    result.set_valid(builder.icmp_signed("!=", left, left.type(0)))
    result.yield_(builder.cttz(left, ir.IntType(1)(0)))
    builder.store(builder.and_(left, builder.sub(left, left.type(1))), args[0])


type_callable(members)(lambda _: lambda mask: _MembersType())
lower_builtin(members, types.Integer)(_begin)
lower_builtin("iternext", _MembersType)(imputils.iternext_impl(imputils.RefType.UNTRACKED)(_next))
