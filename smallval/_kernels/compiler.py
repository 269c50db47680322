"""numba pipelines that optimise each kernel once.

numba optimises and generates machine code for every function, and again inside each of its callers,
so a function four calls deep is compiled four times. Here a subroutine stays unoptimised LLVM IR
until it is linked into a kernel. This overrides private methods, so it is used only with the numba
versions that it was tested with. Other versions give the same results, more slowly.
"""

from types import SimpleNamespace
from typing import Any

import llvmlite.binding as llvm
from numba import version_info
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

TESTED_NUMBA_VERSIONS = [(0, 68)]
DEFAULT_TUNING = {
    "loop_vectorization": True,
    "loop_unrolling": True,
    "loop_interleaving": False,  # It speeds up long sums, but slows short loops and compilation.
    "slp_vectorization": False,  # It vectorises fully unrolled loops.
}


class _KernelLibrary(JITCodeLibrary):
    """A kernel's code and that of its subroutines, optimised in one pass."""

    tuning: dict[str, bool]

    def add_linking_library(self, library: Any) -> None:
        self._linking_libraries.append(library)
        if isinstance(library, _SubroutineLibrary):
            self._linking_libraries += library._linking_libraries

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        for name, value in (DEFAULT_TUNING | self.tuning).items():
            setattr(options, name, value)
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


class _SubroutineLibrary(_KernelLibrary):
    """A subroutine's LLVM IR, without its callees and without machine code."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> llvm.ModuleRef:
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = "linkonce_odr"  # Discarded once it is inlined everywhere.
        return self._final_module


def make_pipeline_class(is_subroutine: bool, tuning: dict[str, bool]) -> type[Compiler]:
    """Return the `pipeline_class` option of `njit`. `tuning` overrides DEFAULT_TUNING."""
    if version_info.short not in TESTED_NUMBA_VERSIONS:
        return Compiler
    library_class = _SubroutineLibrary if is_subroutine else _KernelLibrary

    class Pipeline(Compiler):
        def compile_extra(self, func: Any) -> Any:
            state = self.state
            state.library = library_class(state.targetctx.codegen(), func.__qualname__)
            state.library.tuning = tuning
            state.library.enable_object_caching()
            state.flags.noalias = not state.flags.nrt  # See `jit.compile_subroutine`.
            # numba compiles `min` or `np.empty` again for each distinct set of the caller's flags,
            # which it copies before `define_pipelines`. These two do not affect the callee.
            self.own_flags = state.flags.forceinline, state.flags.no_cpython_wrapper
            state.flags.forceinline = state.flags.no_cpython_wrapper = False
            # The annotation would keep numba's IR alive, which slows every garbage collection.
            return super().compile_extra(func)._replace(type_annotation=None)

        def define_pipelines(self) -> Any:
            self.state.flags.forceinline, self.state.flags.no_cpython_wrapper = self.own_flags
            return super().define_pipelines()

    return Pipeline
