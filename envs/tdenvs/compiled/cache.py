"""The disk cache of compiled code. Only this and `pipeline` touch Numba's private API.

Numba's own cache misses an edit to anything outside a kernel's file, and its index can name the
wrong code after a failed write or a race. So here each compiled version is one file, named for all
that decides it, with a checksum. Whatever goes wrong, the kernel is compiled again.
"""

import hashlib
import inspect
import pickle
import re
import secrets
import sys
import time
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numba

PACKAGES = "tdenvs", "tdagents"
_IMPORT = re.compile(rb"^from (td(?:envs|agents)[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_STARTED = time.time()


def keep_on_disk(dispatcher: Any) -> None:
    """Cache one of tdlab's kernels. Anyone else's may depend on things that no stamp covers."""
    if str(dispatcher.py_func.__module__).partition(".")[0] in PACKAGES:
        files = _KernelFiles(dispatcher.py_func)
        with suppress(AttributeError):
            # These replace methods that do nothing, so a Numba that ignores them caches nothing.
            dispatcher._cache.load_overload = files.load
            dispatcher._cache.save_overload = files.save


class _KernelFiles:
    def __init__(self, function: Any) -> None:
        self._function, self._stamp = function, source_stamp(Path(inspect.getfile(function)))

    def load(self, *arguments: Any) -> Any:
        with suppress(Exception):
            from numba.core.runtime import rtsys

            signature, context = arguments
            key, file = self._place(signature, context.codegen())
            content = file.read_bytes()
            checksum, pickled = content[:32], content[32:]
            if checksum == _checksum(file, pickled):
                saved_key, code = pickle.loads(pickled)
                if saved_key == key:
                    # Numba's loader would import the whole compiler, which takes half a second.
                    rtsys.initialize(context)
                    return self._numbas._impl.rebuild(context, code)
        return None

    def save(self, *arguments: Any) -> None:
        with suppress(Exception):
            from numba.core.serialize import dumps

            signature, result = arguments
            is_passing = any(getattr(kind, "is_for_this_process", False) for kind in signature)
            if is_passing or result.library.has_dynamic_globals:
                return
            key, file = self._place(signature, result.codegen)
            for other in file.parent.glob(f"{file.name.partition('-')[0]}-*.nbc"):
                if self._stamp not in other.name:
                    other.unlink(missing_ok=True)
            pickled = dumps((key, self._numbas._impl.reduce(result)))
            file.write_bytes(_checksum(file, pickled) + pickled)

    @cached_property
    def _numbas(self) -> Any:
        """Numba's cache, which finds a writable folder, and turns code into data and back."""
        from numba.core.caching import FunctionCache

        return FunctionCache(self._function)

    def _place(self, signature: Any, codegen: Any) -> tuple[Any, Path]:
        versions = sys.implementation.cache_tag, numba.__version__, numba.config.BOUNDSCHECK
        key = versions, self._numbas._index_key(signature, codegen)
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        module = self._function.__module__.rpartition(".")[2]
        name = re.sub(r"[<>]", "", f"{module}.{self._function.__qualname__}")
        return key, Path(self._numbas.cache_path, f"{name}-{self._stamp}-{digest}.nbc")


def _checksum(file: Path, content: bytes) -> bytes:
    return hashlib.sha256(file.name.encode() + content).digest()


def target_features() -> set[str]:
    """The processor's features that Numba compiles for, as "+avx2" or "-avx2". None if in doubt."""
    with suppress(Exception):
        from numba.core.registry import cpu_target

        _, _, features = cpu_target.target_context.codegen().magic_tuple()
        return set(features.split(","))
    return set()


@cache
def jitable_options(function: Any) -> dict[str, Any] | None:
    """The options with which `register_jitable` lets kernels call this function, if it does."""
    with suppress(Exception):
        from numba.core.typing.templates import builtin_registry

        for template in builtin_registry.functions:
            if template.key is function and template._overload_func.__name__ == "ov_wrap":
                return dict(template._jit_options)
    return None


def jit_options(dispatcher: Any) -> dict[str, Any] | None:
    """The options of a `numba.njit` function, unless its types were fixed as well."""
    with suppress(AttributeError):
        if dispatcher._can_compile and not dispatcher.locals:
            return dict(dispatcher.targetoptions)
    return None


@cache
def source_stamp(source: Path) -> str:
    """A digest of a source file, and of every tdlab source that it imports."""
    digests = sorted(map(_digest, stamped_sources(source)))
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]


@cache
def _digest(source: Path) -> bytes:
    """A file that has changed since the program began may not be the one that was imported."""
    text = _read(source)
    is_sure = source.is_file() and not _STARTED < source.stat().st_mtime <= time.time()
    return hashlib.sha256(text).digest() if is_sure else secrets.token_bytes(32)


def stamped_sources(source: Path) -> set[Path]:
    """A source file, and the tdlab sources that it imports, however indirectly."""
    found, waiting = {source}, [source]
    while waiting:
        new = _imported_by(waiting.pop()) - found
        found |= new
        waiting += new
    return found


@cache
def _read(source: Path) -> bytes:
    return source.read_bytes() if source.is_file() else b""


@cache
def _imported_by(source: Path) -> set[Path]:
    """A package's own file counts only if a name comes from it, and not just its modules."""
    files = set()
    for module, names in _IMPORT.findall(_read(source)):
        package, *parts = module.decode().split(".")
        if package in sys.modules:
            base = Path(sys.modules[package].__path__[0], *parts)
            for name in re.findall(rb"\w+", names):
                files.add(_file_of(base / name.decode()) or _file_of(base))
    return set(filter(None, files))


def _file_of(module: Path) -> Path | None:
    return next(filter(Path.is_file, (module.with_suffix(".py"), module / "__init__.py")), None)
