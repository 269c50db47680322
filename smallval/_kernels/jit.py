"""Compilation options and caching for the numba kernels."""

import gc
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import event

from smallval._kernels.compiler import make_pipeline_class
from smallval._progress import show_status

SOURCE_CHECKSUM = zlib.crc32(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
)
# Sums may be reordered, so that they vectorise. Infinity and NaN keep their IEEE semantics.
FASTMATH = {"reassoc", "contract", "nsz"}
OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": FASTMATH,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def compile_kernel(
    func: Callable[..., Any], tuning: dict[str, bool] | None = None, **options: Any
) -> Any:
    """Compile `func` on first use, and cache the machine code if a cache directory is writable.

    `tuning` holds LLVM's options, as `compiler.DEFAULT_TUNING` does, and `options` holds numba's.
    """
    # The name is numba's cache key, which otherwise ignores a changed callee in another file.
    func.__qualname__ += f"_{SOURCE_CHECKSUM:x}"
    options = OPTIONS | {"pipeline_class": make_pipeline_class(False, tuning or {})} | options
    try:
        return njit(func, cache=True, **options)
    except RuntimeError:  # numba found no writable cache directory.
        return njit(func, **options)


def compile_allocator(func: Callable[..., Any], **options: Any) -> Any:
    """Compile `func`, which may allocate arrays, as part of each kernel that calls it.

    Only compiled code can call it.
    """
    options = OPTIONS | {"no_cpython_wrapper": True} | options
    return njit(func, pipeline_class=make_pipeline_class(True, {}), **options)


def compile_subroutine(func: Callable[..., Any], **options: Any) -> Any:
    """As `compile_allocator`, for a `func` that neither allocates nor returns an array.

    This disables reference counting of its arguments, which costs more than a short loop. An
    array that it writes must not overlap another argument.
    """
    return compile_allocator(func, _nrt=False, **options)


def compile_inline(func: Callable[..., Any], **options: Any) -> Any:
    """As `compile_subroutine`, and inline `func` into its callers."""
    return compile_subroutine(func, forceinline=True, **options)


@contextmanager
def unwrap_interrupt() -> Iterator[None]:
    """Re-raise a KeyboardInterrupt that numba wrapped in SystemError while returning an array."""
    try:
        yield
    except SystemError as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        if isinstance(cause, KeyboardInterrupt):
            raise cause from None
        raise


class _CompilationListener(event.Listener):
    """Show a status line during the outermost compilation of one of this package's kernels."""

    def __init__(self) -> None:
        self.stacks: list[ExitStack] = []

    def on_start(self, start_event: event.Event) -> None:
        stack = ExitStack()
        function = start_event.data["dispatcher"].py_func
        if str(function.__module__).startswith("smallval") and not self.stacks:
            name = function.__name__.lstrip("_")
            stack.enter_context(show_status(f"Compiling {name} (first use only)"))
            if gc.isenabled():  # Collections would take a tenth of the time.
                gc.disable()
                stack.callback(gc.enable)
        self.stacks.append(stack)

    def on_end(self, end_event: event.Event) -> None:
        self.stacks.pop().close()


event.register("numba:compile", _CompilationListener())
