"""A Numba pipeline for helpers that only kernels call.

Numba optimises each helper and emits its machine code, then does both again in every caller, at
each level of nesting. Only the kernel's copy ever runs, so a helper here stays as LLVM IR.
"""

from typing import Any

from numba.core import codegen, compiler

_codegen: Any = codegen
_compiler: Any = compiler


class _LinkOnly(_codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    # Numba asks a library's `codegen` only to plant a pointer in the machine code.
    @property
    def codegen(self) -> "_LinkOnly":
        return self

    def set_env(self, name: str, environment: Any) -> None:
        pass


class HelperPipeline(_compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _LinkOnly(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
