"""Numba kernels, compiled once and then loaded from disk. Import only where a kernel will run."""

from collections.abc import Callable
from functools import cache, wraps
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic, overload

Function = TypeVar("Function", bound=Callable[..., Any])

#: ``quick_kernels`` rests on Numba's internals. Add a version once the tests pass with it here.
TESTED_VERSIONS = {(0, 68)}
_OPTIONS = {"nogil": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile a function of arrays. It releases the GIL, so threads run it side by side."""
    return _compiled(function, allocates=True)


def lean(function: Function) -> Function:
    """Like ``kernel``, for code that makes no array. Passing arrays to it then costs nothing."""
    return _compiled(function, allocates=False)


def inline(function: Function) -> Function:
    """Like ``lean``, and copied into its callers: for a short step that takes many arrays."""
    return _compiled(function, allocates=False, inlined=True)


def _compiled(function: Function, *, allocates: bool, inlined: bool = False) -> Function:
    if numba.config.DISABLE_JIT:
        return function
    if numba.version_info.short not in TESTED_VERSIONS:
        return _with_public_cache(function)
    from reticent.core.quick_kernels import quick_kernel

    return cast(Function, quick_kernel(function, _OPTIONS, allocates=allocates, inlined=inlined))


def _with_public_cache(function: Function) -> Function:
    """Uses only what Numba documents. Slower to start, and to run."""
    uncached = numba.njit(function, **_OPTIONS)

    @cache
    def cached() -> Any:
        try:
            return numba.njit(function, cache=True, **_OPTIONS)
        except RuntimeError:  # No folder for the cache can be written.
            return uncached

    @wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        try:
            return cached()(*arguments, **named)
        except (EOFError, OSError, UnpicklingError):  # The cache's faults: kernels raise none.
            return uncached(*arguments, **named)

    # So that other kernels can call it.
    overload(call, jit_options=_OPTIONS, strict=False)(lambda *_types, **_named: function)
    return cast(Function, call)


def _bit_operation(emit: Callable[[Any, Any, Any], Any]) -> Callable[[Any], int]:
    def typer(_context: Any, word: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return emit(builder, arguments[0], context.get_constant(numba.boolean, False))

        return numba.int64(numba.uint64), generate

    return cast(Callable[[Any], int], intrinsic(typer))


# One processor instruction each, on 64-bit words, for use inside kernels.
leading_zeros = _bit_operation(lambda builder, word, flag: builder.ctlz(word, flag))
trailing_zeros = _bit_operation(lambda builder, word, flag: builder.cttz(word, flag))
count_ones = _bit_operation(lambda builder, word, _flag: builder.ctpop(word))
