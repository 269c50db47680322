"""Make Ctrl-C end a command reliably and quietly."""

import io
import signal
import sys
import threading
from _thread import interrupt_main
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

RETRY_SECONDS = 0.05


@contextmanager
def propagate_interrupt() -> Iterator[None]:
    """End the block with KeyboardInterrupt after Ctrl-C, and discard its stderr from then on.

    Libraries otherwise lose the exception: Sphinx reports it as a failed build, an extension
    module's import wraps it, and Python ignores it in the callbacks of numba's compiler.
    """
    previous_hook = sys.unraisablehook
    previous_stderr = sys.stderr
    is_interrupted = False

    def handle_interrupt(*_: object) -> None:
        nonlocal is_interrupted
        is_interrupted = True
        sys.stderr = io.StringIO()
        raise KeyboardInterrupt

    def handle_unraisable(details: Any) -> None:
        if details.exc_type is KeyboardInterrupt:
            threading.Timer(RETRY_SECONDS, interrupt_main).start()
        else:
            previous_hook(details)

    previous_handler = signal.getsignal(signal.SIGINT)
    if previous_handler is not signal.SIG_IGN:  # A shell sets that for a background job.
        signal.signal(signal.SIGINT, handle_interrupt)
    sys.unraisablehook = handle_unraisable
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)
        sys.unraisablehook = previous_hook
        sys.stderr = previous_stderr
        if is_interrupted:
            raise KeyboardInterrupt


def kill_kernels() -> None:
    """Kill the Jupyter kernels that this process started, and their workers.

    A kernel has its own process group, so Ctrl-C does not reach it.
    """
    import psutil  # Imported here, so that --help stays quick.

    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            if "ipykernel_launcher" in child.cmdline():
                kill_process_tree(child)


def kill_process_tree(process: Any) -> None:
    """Kill a `psutil.Process` and its descendants, if it is still running."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        process.suspend()  # So that it starts no child between the listing and the kill.
        for descendant in process.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                descendant.kill()
        process.kill()


@contextmanager
def shield_child_processes() -> Iterator[None]:
    """Start worker processes within this block, so that Ctrl-C never reaches them.

    A terminal signals every process in the group, and a worker that is still importing would print
    a traceback. Children inherit the blocked signal. Windows has no signal mask.
    """
    if sys.platform == "win32":
        yield
        return
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)
