"""The IPython kernels that execute chapters: how they start, and how they are ended early."""

import os
import threading
from typing import Any

import psutil
from ipykernel.kernelspec import get_kernel_dict
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpec
from traitlets.config import Config

from smallval._interrupts import kill_process_tree

MAX_SOCKET_DIRECTORY_BYTES = 90  # Unix limits a socket's path to about 104 bytes.
CORE_COUNT_VARIABLES = ("LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
KERNEL_ARGUMENTS = [
    "--HistoryManager.enabled=False",
    "--log-level=CRITICAL",
    "--IPKernelApp.exec_lines="
    "__import__('smallval._garbage_collection')._garbage_collection.reduce_garbage_collection()",
]


class KernelGroup:
    """Kernels that run `sys.executable`, whichever kernelspecs exist, and are cancelled together.

    `core_count` limits each kernel's workers and threads. None leaves it every core.
    """

    def __init__(self, core_count: int | None) -> None:
        self.is_cancelled = threading.Event()
        self.processes: list[psutil.Process] = []
        self.environment = {"TQDM_DISABLE": "1"}
        if core_count:
            self.environment |= dict.fromkeys(CORE_COUNT_VARIABLES, str(core_count))

    def make_client_options(self, directory: str) -> dict[str, Any]:
        """Return the options with which nbclient starts a kernel of this group in `directory`."""
        group = self

        class KernelManager(AsyncKernelManager):
            @property
            def kernel_spec(self) -> KernelSpec:
                return KernelSpec(**get_kernel_dict(), env=group.environment)

            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                await super().start_kernel(**options)
                group.processes.append(psutil.Process(self.provisioner.pid))  # type: ignore[union-attr]
                if group.is_cancelled.is_set():
                    group.cancel_kernels()

        return {
            "kernel_manager_class": KernelManager,
            "config": _configure_transport(directory),
            "resources": {"metadata": {"path": directory}},
            "extra_arguments": list(KERNEL_ARGUMENTS),
        }

    def cancel_kernels(self) -> None:
        """Kill each running kernel with its workers, and any kernel that starts later."""
        self.is_cancelled.set()
        for kernel in self.processes:
            kill_process_tree(kernel)


def _configure_transport(directory: str) -> Config:
    """Use Unix sockets in `directory` if possible: kernels that start together race for ports."""
    if os.name != "posix" or len(os.fsencode(directory)) >= MAX_SOCKET_DIRECTORY_BYTES:
        return Config()
    return Config({"KernelManager": {"transport": "ipc", "ip": f"{directory}/k"}})
