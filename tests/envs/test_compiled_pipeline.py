"""Compiling a kernel as a whole program, and saying that it is compiling."""

import gc
import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from numba.core import event

from tdenvs.compiled import hot, inline, kernel, notice, subroutine
from tdenvs.compiled.random import below, reseed

PROGRAM = """
import numpy as np
from numba.core import codegen, event, lowering, typed_passes
from numba.core.registry import cpu_target
cpu_target.target_context.refresh()
{}
from tdenvs.compiled import inline, kernel, subroutine

@inline
def double(x):
    print(x)
    return 2 * x

@subroutine
def total(numbers):
    result = 0
    for x in numbers:
        result += double(x)
    return result

@kernel
def ask(numbers):
    return total(numbers) + 1

engine, made = cpu_target.target_context.codegen()._engine, []
engine.add_module = lambda module, add=engine.add_module: (made.append(module.name), add(module))
print(ask(np.array([3, 4])), *made)
"""
HIDE = "import tdenvs.compiled.pipeline as p; p._PRIVATE_NAMES['library'] += ' _moved'"
REMOVE = """
kept = lowering.Lower, typed_passes.NativeLowering
del lowering.Lower, typed_passes.NativeLowering
import tdenvs.compiled
lowering.Lower, typed_passes.NativeLowering = kept
"""


@pytest.mark.parametrize(
    ("before", "made"), [("", "ask"), (HIDE, "double total ask"), (REMOVE, "double total ask")]
)
def test_only_the_kernel_becomes_machine_code_unless_numbas_names_have_moved(before, made):
    command = [sys.executable, "-c", PROGRAM.format(before)]
    done = subprocess.run(command, env=os.environ, text=True, capture_output=True)
    assert done.stdout.split() == ["3", "4", "15", *made.split()], done.stderr


@inline
def checked_half(n):
    if n % 2:
        raise ValueError("odd")
    return n // 2


@subroutine
def quarter(n):
    return checked_half(checked_half(n))


@pytest.mark.parametrize("compiler", [kernel, numba.njit])
def test_callees_return_and_raise_in_kernels_and_in_plain_numba_functions(compiler):
    caller = compiler(lambda n: quarter(n) + checked_half(n))
    assert caller(12) == 9
    with pytest.raises(ValueError, match="odd"):
        caller(6)


def test_kernels_and_plain_numba_functions_may_call_each_other():
    plain = numba.njit(lambda n: quarter(n))
    inner = kernel(lambda n: plain(n) + quarter(n))
    assert kernel(lambda n: inner(n) + plain(n) + quarter(n))(8) == 8


def test_variables_and_closures_behave_as_in_python():
    def steps(n, limit):
        first = n
        count = 0

        def is_done(m):
            return m == 1 or count == limit

        while not is_done(n):
            n = 3 * n + 1 if n % 2 else n // 2
            count += 1
        return first, n, count

    compiled = kernel(steps)
    assert [compiled(n, 20) for n in range(1, 30)] == [steps(n, 20) for n in range(1, 30)]


def test_loops_stay_rolled_unless_a_function_asks():
    def make():
        def total(numbers):
            result = 0.0
            for k in range(len(numbers)):
                result += numbers[k]
            return result

        return total

    rolled, free = kernel(make()), kernel(hot(make()))
    assert rolled(np.arange(9.0)) == free(np.arange(9.0)) == 36
    rule = "llvm.loop.unroll.runtime.disable"
    assert [rule in k.inspect_llvm(k.signatures[0]) for k in (rolled, free)] == [True, False]


@pytest.mark.parametrize("is_enabled", [True, False])
def test_the_garbage_collector_is_left_as_it_was_even_after_an_error(is_enabled):
    (gc.enable if is_enabled else gc.disable)()
    try:
        with pytest.raises(numba.TypingError):
            kernel(lambda n: n.missing)(1)
        assert (gc.isenabled(), gc.get_freeze_count()) == (is_enabled, 0)
    finally:
        gc.enable()


def draw(module):
    def function(stream):
        reseed(stream, 1, 2)
        return below(stream, 6) + quarter(8)

    function.__module__ = module
    numba.njit(function)(np.zeros(1, np.uint64))


@pytest.mark.parametrize(("patience", "times"), [(0, 1), (1000, 0)])
def test_a_long_compile_is_announced_once_and_a_short_one_never(capsys, patience, times):
    with event.install_listener("numba:compile", notice.Notice(patience)):
        draw("tdenvs.compiled")
        draw("tdenvs.compiled")
    assert capsys.readouterr() == ("", f"{notice.MESSAGE}\n" * times)


def test_other_peoples_compiling_is_not_announced(capsys):
    with event.install_listener("numba:compile", notice.Notice(0)):
        assert numba.njit(lambda n: max(n, 2))(1) == 2
    assert capsys.readouterr().err == ""
