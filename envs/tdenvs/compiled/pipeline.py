"""Numba's compiler, made to optimise each kernel once, as a whole program.

Numba optimises every function with all that it calls, and makes machine code of it, so the leaves
of a call tree are compiled again at each level. Here a callee stops at LLVM's intermediate code,
and only a kernel goes further. That needs private names: without them, Numba works as usual.
"""

import gc
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core import codegen, compiler, compiler_machinery, lowering, typed_passes
from numba.core.ir import Assign

HOT: set[Any] = set()
"""The functions that LLVM optimises by themselves first, and whose loops it may unroll."""

_Library: Any = getattr(codegen, "JITCodeLibrary", object)
_UsualLower: Any = getattr(lowering, "Lower", object)
_UsualLowering: Any = getattr(typed_passes, "NativeLowering", compiler_machinery.LoweringPass)
_PRIVATE_NAMES = {
    "lower": "delvar _find_singly_assigned_variable",
    "lowering": "lowering_class",
    "context": "get_executable get_env_name subtarget",
    "codegen": "_module_pass_manager _pass_builder _engine set_env",
    "library": """_final_module _linking_libraries _finalized _reload_init _optimize_functions
        _get_module_for_linking _finalize_final_module enable_object_caching""",
}


class _Part(_Library):  # type: ignore[misc]
    """One function as intermediate code, tidied but not optimised."""

    is_hot = False
    environment: tuple[str, Any] | None = None

    def add_ir_module(self, module: Any) -> None:
        if not self.is_hot:
            _keep_loops_rolled(module)
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        """Shrink it before it is copied into its callers."""
        if self.is_hot:
            super()._optimize_functions(module)
            return
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self.codegen._pass_builder())

    def finalize(self) -> None:
        self._finalized = True

    def callees(self, found: dict[Any, None]) -> dict[Any, None]:
        """The libraries that it calls, however indirectly."""
        for library in self._linking_libraries:
            if library not in found:
                found[library] = None
                if _is_callee(library):
                    library.callees(found)
        return found

    def link_callees(self, module: Any) -> None:
        own = {function.name for function in _defined(module)}
        for library in self.callees({}):
            self._reload_init.update(library._reload_init)
            code = library._final_module if _is_callee(library) else None
            module.link_in(code or library._get_module_for_linking(), preserve=True)
        for function in _defined(module):
            if function.name not in own:
                function.linkage = "internal"  # so it is dropped once every call is inlined


class _Callee(_Part):
    def _get_module_for_linking(self) -> Any:
        """For a caller that Numba compiles in its usual way."""
        module = self._final_module.clone()
        for function in _defined(module):
            function.linkage = "linkonce_odr"
        self.link_callees(module)
        return module


class _Kernel(_Part):
    def finalize(self) -> None:
        self.link_callees(self._final_module)
        passes, builder = self.codegen._module_pass_manager()
        passes.run(self._final_module, builder)
        self._finalize_final_module()
        for callee in filter(_is_callee, self.callees({})):
            if callee.environment and self.codegen._engine.is_symbol_defined(callee.environment[0]):
                self.codegen.set_env(*callee.environment)  # `print` needs it


def _is_callee(library: Any) -> bool:
    return isinstance(library, _Callee)


def _defined(module: Any) -> list[Any]:
    return [function for function in module.functions if not function.is_declaration]


def _keep_loops_rolled(module: Any) -> None:
    """Unrolling every loop of unknown length nearly doubles LLVM's time, and few gain by it."""
    rule = module.add_metadata(["llvm.loop.unroll.runtime.disable"])
    for function in module.functions:
        loops: dict[Any, Any] = {}
        for block in function.blocks:
            for target in getattr(block.terminator, "operands", ()):
                if _jumps_back(block, target):
                    if target not in loops:
                        loop = loops[target] = ir.MDValue(module, [], str(len(module.metadata)))
                        loop.operands = loop, rule
                    block.terminator.set_metadata("llvm.loop", loops[target])


def _jumps_back(block: Any, target: Any) -> bool:
    """Numba names a block for its place in the bytecode, as B12, and its parts as B12.if."""
    here = re.match(r"B(\d+)", block.name)
    there = isinstance(target, ir.Block) and re.fullmatch(r"B(\d+)", target.name)
    return bool(here and there and int(there[1]) <= int(here[1]))


class _Lower(_UsualLower):  # type: ignore[misc]
    """Numba keeps variables in memory, and copies a whole tuple out of it at each use."""

    def _find_singly_assigned_variable(self) -> None:
        super()._find_singly_assigned_variable()
        is_plain = not (self.func_ir.func_id.is_generator or self.context.enable_nrt)
        if is_plain and hasattr(self, "_singly_assigned_vars"):
            lines = (line for block in self.blocks.values() for line in block.body)
            times_set = Counter(line.target.name for line in lines if isinstance(line, Assign))
            # What the first block sets for good, such as the arguments, is known everywhere.
            first = (line.target.name for line in self.blocks[self.firstblk].find_insts(Assign))
            self._singly_assigned_vars |= {name for name in first if times_set[name] == 1}

    def delvar(self, name: str) -> None:
        if self.context.enable_nrt:  # otherwise there is no reference to count
            super().delvar(name)


class _Lowering(_UsualLowering):  # type: ignore[misc]
    _name = "tdlab_lowering"
    lowering_class = _Lower


with suppress(TypeError):  # without its base, it is abstract
    compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)(_Lowering)


@cache
def _has_private_names(generator: Any, context_class: Any) -> bool:
    library = generator.create_library("probe")
    owners = {"context": context_class, "codegen": generator, "library": library}
    owners |= {"lower": _UsualLower, "lowering": _UsualLowering}
    return type(library) is _Library and all(
        hasattr(owners[owner], name)
        for owner, names in _PRIVATE_NAMES.items()
        for name in names.split()
    )


class _Pipeline(compiler.Compiler):  # type: ignore[misc]
    def start_library(self, kind: type, function: Any) -> Any:
        """Have the function lowered into this kind of library, if that is possible."""
        context = self.state.targetctx
        if not _has_private_names(context.codegen(), context.__class__):
            return None
        library = self.state.library = kind(context.codegen(), function.__qualname__)
        library.is_hot = function in HOT
        library.enable_object_caching()
        return library

    def define_pipelines(self) -> Any:
        """Without the passes that have nothing to do here, which are a tenth of Numba's time."""
        pipelines = super().define_pipelines()
        if not isinstance(self.state.library, _Part):
            return pipelines
        idle = {"NopythonRewrites"}  # it fuses expressions that allocate arrays
        if not any(hasattr(each, "co_code") for each in self.state.func_id.code.co_consts):
            idle |= {"InlineClosureLikes"}
        for pipeline in pipelines:
            pipeline.passes[:] = [
                (_Lowering if step is _UsualLowering else step, what)
                for step, what in pipeline.passes
                if step.__name__ not in idle
            ]
        return pipelines


class CalleePipeline(_Pipeline):
    """For a function that only compiled code calls."""

    def compile_extra(self, function: Any) -> Any:
        # Numba asks again for each kind of caller, though the callee's own options decide.
        key = function, tuple(self.state.args), self.state.flags.copy()
        if key not in _CALLEES:
            if library := self.start_library(_Callee, function):
                self._make_no_machine_code(library)
            _CALLEES[key] = super().compile_extra(function)
        return _CALLEES[key]._replace(metadata={})  # each dispatcher puts its own timers there

    def _make_no_machine_code(self, library: Any) -> None:
        context = self.state.targetctx = self.state.targetctx.subtarget()

        def entry_point(_: Any, description: Any, environment: Any) -> Any:
            library.environment = context.get_env_name(description), environment
            return object().__sizeof__  # never called: any new built-in method can be its key

        context.get_executable = entry_point


_CALLEES: dict[Any, Any] = {}


class KernelPipeline(_Pipeline):
    """For a function that Python calls."""

    def compile_extra(self, function: Any) -> Any:
        self.start_library(_Kernel, function)
        with _no_garbage_collection():
            return super().compile_extra(function)


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Compiling makes millions of objects that stay, and the collector would go over them often."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            if gc.get_freeze_count() == 0:  # this way they join the oldest, with no search
                gc.freeze()
                gc.unfreeze()
            gc.enable()
