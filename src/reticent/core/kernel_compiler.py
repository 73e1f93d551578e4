"""Compile a kernel as one program, by way of Numba's internals. A cached one needs none of this.

Numba would optimize and assemble every function, and then again inside each of its callers. It
would also copy every field of a named tuple at every call. Both cost more than the work itself.
"""

from types import SimpleNamespace
from typing import Any

import numba
from numba.core import cgutils, codegen
from numba.core.compiler import Compiler
from numba.core.imputils import impl_ret_borrowed
from numba.core.registry import cpu_target
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_builtin,
    lower_cast,
    lower_getattr_generic,
    models,
    register_model,
)

types: Any = numba.types
llvm = codegen.ll
#: How the function that Python calls begins its name.
_FROM_PYTHON = "_ZN7cpython"


def as_passed(kind: Any, *, widen: bool) -> Any:
    """The type for which a kernel is compiled, so that each constant needs no copy of its own."""
    if isinstance(kind, types.BaseNamedTuple):
        return _Reference(kind)
    kind = types.unliteral(kind)
    return types.int64 if widen and kind in types.signed_domain else kind


class _Reference(types.BaseTuple):  # type: ignore[misc]
    """A named tuple that stays in its caller's frame."""

    def __init__(self, record: Any) -> None:
        self.record = record
        self.types = tuple(
            _Reference(field) if isinstance(field, types.BaseNamedTuple) else field
            for field in record.types
        )
        super().__init__(f"&{record}")

    def __len__(self) -> int:
        return len(self.types)

    def __getitem__(self, place: int) -> Any:
        return self.types[place]

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        # Numba's names hold a number of their own for each compilation, so they can be short.
        return self.record.instance_class.__name__, ()

    def can_convert_from(self, _context: Any, other: Any) -> Any:
        return Conversion.safe if other == self.record else None


@register_model(_Reference)
class _Pointer(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Reference) -> None:
        record = manager.lookup(kind.record).get_value_type()
        self._size = cpu_target.target_context.get_abi_sizeof(record)
        super().__init__(manager, kind, record.as_pointer())

    def from_argument(self, _builder: Any, pointer: Any) -> Any:
        """Nothing writes to a tuple, so its fields may be read once, ahead of a loop."""
        pointer.add_attribute("noalias")
        pointer.attributes.dereferenceable, pointer.attributes.align = self._size, 8
        return pointer


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = _Reference

    def generic_resolve(self, kind: _Reference, name: str) -> Any:
        fields = kind.record.fields
        return kind[fields.index(name)] if name in fields else None


def _read(context: Any, builder: Any, kind: _Reference, pointer: Any, place: int) -> Any:
    address = cgutils.gep_inbounds(builder, pointer, 0, place)
    if isinstance(kind.record[place], types.BaseNamedTuple):
        return address
    return impl_ret_borrowed(context, builder, kind[place], builder.load(address))


def _by_name(context: Any, builder: Any, kind: _Reference, pointer: Any, name: str) -> Any:
    return _read(context, builder, kind, pointer, kind.record.fields.index(name))


def _by_place(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, (pointer, place) = signature.args[0], arguments
    return _read(context, builder, kind, pointer, place % len(kind))


def _refer(_context: Any, builder: Any, _from: Any, _to: Any, record: Any) -> Any:
    return cgutils.alloca_once_value(builder, record)


lower_getattr_generic(_Reference)(_by_name)
lower_builtin("static_getitem", _Reference, types.IntegerLiteral)(_by_place)
lower_cast(types.BaseNamedTuple, _Reference)(_refer)


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Unless Python calls it, it stays as it was written until it is linked into one that does."""

    _is_entry = False
    #: Whether it counts references to arrays, most of which Numba's own passes then remove.
    _counts = False

    @property
    def codegen(self) -> Any:
        # Numba sets a function's environment in its machine code, of which there is none yet.
        return self._codegen if self._is_entry else SimpleNamespace(set_env=lambda *_: None)

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.name.startswith(_FROM_PYTHON):
                self._is_entry = True
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        if not self._is_entry and any(each.name == "NRT_decref" for each in module.functions):
            self._counts = True
            super()._optimize_functions(module)

    def add_linking_library(self, library: Any) -> None:
        self._counts |= isinstance(library, _Library) and library._counts
        super().add_linking_library(library)

    def _finalize_final_module(self) -> None:
        if self._is_entry:
            super()._finalize_final_module()
        self._finalized = True

    def _optimize_final_module(self) -> None:
        if not self._is_entry:
            return
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr and function.name.startswith("_ZN"):
                function.linkage = llvm.Linkage.internal
        if self._counts:
            super()._optimize_final_module()
            return
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        options.loop_vectorization, options.loop_unrolling = True, False
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class KernelCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        """Numba's lock is held, so no other code is compiled meanwhile."""
        generator = self.state.targetctx.codegen()
        generator._library_class = _Library
        try:
            return super().compile_extra(function)
        finally:
            del generator._library_class
