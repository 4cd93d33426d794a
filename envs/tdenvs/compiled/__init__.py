"""How tdlab compiles: the decorators that every hot loop uses.

Compiled code here never allocates. Callers pass in every buffer, so Numba's reference counting
can be off, which makes calls and array views free. Use loops rather than slice assignment.
Nothing checks an index, so validate at the public boundary.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from tdenvs.compiled.cache import keep_on_disk
from tdenvs.compiled.notice import NOTICE
from tdenvs.compiled.pipeline import HOT, CalleePipeline, KernelPipeline
from tdenvs.errors import InputError

if numba.config.DISABLE_JIT:
    raise InputError("tdlab's kernels run only when compiled: unset NUMBA_DISABLE_JIT")

event.register("numba:compile", NOTICE)

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS = {
    "_nrt": False,
    "error_model": "numpy",
    # Fused multiply-adds only: NaN and infinity keep their meaning, and sums keep their order.
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
    "pipeline_class": CalleePipeline,
}

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = numba.extending.intrinsic
"""Numba's decorator for a function that is written as LLVM code, with a type."""


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and tdlab's are cached."""
    dispatcher = numba.njit(nogil=True, **OPTIONS | {"pipeline_class": KernelPipeline})(function)
    keep_on_disk(dispatcher)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Let kernels call a small function at no cost. Called from Python, it runs as Python."""
    return cast(Function, register_jitable(forceinline=True, **OPTIONS)(function))


def subroutine(function: Function) -> Function:
    """Like `inline`, for a function too large to copy into every caller."""
    # Unless told, Numba takes the caller's choice, and compiles the function once for each.
    return cast(Function, register_jitable(forceinline=False, **OPTIONS)(function))


def hot(function: Function) -> Function:
    """Optimise a function by itself too, and let its loops be unrolled. It is slow to compile."""
    HOT.add(function)
    return function
