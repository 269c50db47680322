"""Serve a directory with JupyterLab, whose kernel is this interpreter, and so has smallval."""

import os
import signal
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ipykernel.kernelspec import write_kernel_spec
from jupyterlab.labapp import LabApp

COMPILE_SCRIPT = "from smallval.evaluation import compile_kernels; compile_kernels()"


def serve_directory(directory: Path, start_page: str, *, port: int, open_browser: bool) -> None:
    """Run JupyterLab on localhost until it is shut down from its menu, or by Ctrl-C.

    The server prints its address, and takes a later port if `port` is in use. On Ctrl-C, it ends
    its kernels, and this function then raises KeyboardInterrupt.
    """
    with tempfile.TemporaryDirectory() as data_directory, _compile_in_background():
        # This kernel takes precedence over any other "python3" that the user has installed.
        write_kernel_spec(
            Path(data_directory, "kernels", "python3"), {"display_name": "Python 3 (smallval)"}
        )
        _prepend_path("JUPYTER_PATH", data_directory)
        _prepend_path("PATH", sysconfig.get_path("scripts"))  # For `smallval` in its terminals.
        server = LabApp.initialize_server(
            [
                f"--ServerApp.root_dir={directory.resolve()}",
                f"--ServerApp.port={port}",
                f"--ServerApp.open_browser={open_browser}",
                f"--LabApp.open_browser={open_browser}",
                f"--LabApp.default_url=/lab/tree/{start_page}",
                "--ServerApp.allow_root=True",  # A container often has no other user.
                "--MappingKernelManager.transport_encryption=auto",
                "--Application.log_level=ERROR",
            ]
        )
        is_interrupted = False

        def stop_server(*_: object) -> None:
            nonlocal is_interrupted
            is_interrupted = True
            server.stop(from_signal=True)

        # Jupyter's own handler asks for confirmation, and on Windows leaves the kernels running.
        signal.signal(signal.SIGINT, stop_server)
        server.start()
    if is_interrupted:
        raise KeyboardInterrupt


@contextmanager
def _compile_in_background() -> Iterator[None]:
    """Compile the numba kernels in another process. If it fails, they compile on first use."""
    command = [sys.executable, "-P", "-c", COMPILE_SCRIPT]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


def _prepend_path(variable: str, directory: str) -> None:
    os.environ[variable] = os.pathsep.join(filter(None, [directory, os.environ.get(variable)]))
