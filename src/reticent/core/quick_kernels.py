"""Kernels that compile and load sooner than Numba's own, by way of its internals."""

import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from reticent.core.progress import COMPILING, progress

_modules_with_kernels: set[str] = set()


def quick_kernel(
    function: Callable[..., Any], options: Mapping[str, Any], *, allocates: bool, inlined: bool
) -> Callable[..., Any]:
    _modules_with_kernels.add(function.__module__)
    options = {**options, "_nrt": allocates, "no_cfunc_wrapper": True}
    # Other kernels call this twin. Python reaches it through an entry, which is what is cached.
    twin = numba.njit(function, no_cpython_wrapper=True, forceinline=inlined, **options)
    template = twin.get_call_template

    def template_for(types: Any, named: Any) -> Any:
        from reticent.core.kernel_compiler import as_passed

        return template([as_passed(kind, widen=not allocates) for kind in types], named)

    twin.get_call_template = template_for

    @cache
    def entry() -> Any:
        def enter(*arguments: Any) -> Any:
            return twin(*arguments)

        # Machine code is named after its function, and names must differ.
        enter.__module__, enter.__qualname__ = function.__module__, f"{function.__qualname__}_entry"
        dispatcher = numba.njit(enter, pipeline_class=_compiler, **options)
        # Where no folder for the cache can be written, each run compiles.
        with suppress(RuntimeError):
            dispatcher._cache = _QuickCache(function, allocates)
        return dispatcher

    @wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        if named:
            arguments = inspect.signature(function).bind(*arguments, **named).args
        return entry()(*arguments)

    # The type is how Numba finds the twin, and it holds only a weak reference.
    vars(call).update(_numba_type_=twin._numba_type_, twin=twin)
    return call


def _compiler(*arguments: Any) -> Any:
    from reticent.core.kernel_compiler import KernelCompiler

    return KernelCompiler(*arguments)


class _CheckedEntry(CompileResultCacheImpl):  # type: ignore[misc]
    """An entry with its checksum, since damaged machine code would crash the process."""

    def reduce(self, compiled: Any) -> tuple[bytes, bytes]:
        content = dumps(super().reduce(compiled))
        return hashlib.sha256(content).digest(), content

    def rebuild(self, context: Any, entry: tuple[bytes, bytes]) -> Any:
        checksum, content = entry
        if hashlib.sha256(content).digest() != checksum:
            return None
        return super().rebuild(context, pickle.loads(content))


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, with three changes.

    Loading does not import the compiler, which would double the time and memory of a small job.
    An entry expires when a kernel that it calls in another file changes.
    A cache that is damaged, or cannot be written, only costs a compilation.
    """

    _impl_class = _CheckedEntry

    def __init__(self, function: Callable[..., Any], allocates: bool) -> None:
        super().__init__(function)
        self._allocates = allocates

    def load_overload(self, signature: Any, context: Any) -> Any:
        if self._allocates:
            rtsys.initialize(context)
        try:
            loaded = self._load_overload(signature, context)
        except Exception:  # A damaged pickle can raise anything.
            loaded = None
            with suppress(OSError):
                self.flush()
        if loaded is None:
            progress(COMPILING)
        return loaded

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            self._save_overload(signature, compiled)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), _fingerprint(self._py_func.__module__)


@cache
def _fingerprint(name: str) -> str:
    """A hash of a module's source and of the kernel modules that it imports names from."""
    module = sys.modules[name]
    used = {getattr(value, "__module__", None) for value in vars(module).values()}
    parts = [_fingerprint(other) for other in sorted(_modules_with_kernels & used - {name})]
    source = Path(module.__file__ or "").read_bytes()
    return hashlib.sha256(source + "".join(parts).encode()).hexdigest()
