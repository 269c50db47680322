"""Execute notebooks with papermill, leaving outputs that are the same in every run."""

import copy
import logging
import tempfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
import papermill
from joblib import cpu_count
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from smallval._progress import track_task
from smallval.publishing.cells import fold_cells
from smallval.publishing.ipython_kernels import KernelGroup

MAX_KERNELS = 4
POLL_SECONDS = 0.5  # Windows delivers Ctrl-C only between waits.
PATH_PARAMETERS = ("data", "results")
# The longest chapters start first, so that no core is idle at the end.
LONGEST_CHAPTERS = ("04_validators", "03_selection", "06_beyond", "11_intervals")
# These read results that the others cache, and would recompute them if they started earlier.
DEPENDENCIES = {
    "05_curves": {"04_validators"},
    "07_scorecard": {"03_selection", "04_validators"},
    "choices_larracy": {"04_validators"},
    "intro": {"04_validators"},
}

# papermill logs each failure that it also raises.
logging.getLogger("papermill").addHandler(logging.NullHandler())


class Job(NamedTuple):
    notebook: NotebookNode
    parameters: dict[str, Any]


def execute_all(jobs: Mapping[str, Job]) -> Iterator[tuple[str, NotebookNode]]:
    """Execute `jobs` in parallel, and yield each name and executed notebook as it finishes.

    A failure or an interrupt ends the other jobs' kernels at once.
    """
    kernel_count = min(cpu_count(), MAX_KERNELS)
    # With enough jobs to occupy every core, more workers would only repeat imports and compilation.
    kernels = KernelGroup(cpu_count() // kernel_count if len(jobs) >= 2 * kernel_count else None)
    queue = list(dict.fromkeys([*(name for name in LONGEST_CHAPTERS if name in jobs), *jobs]))
    running: dict[Future[NotebookNode], str] = {}
    cell_count = sum(len(job.notebook.cells) + bool(job.parameters) for job in jobs.values())
    with track_task("Executing cells", cell_count) as bar, ThreadPoolExecutor() as executor:
        try:
            while queue or running:
                unfinished = {*queue, *running.values()}
                ready = [
                    name for name in queue if unfinished.isdisjoint(DEPENDENCIES.get(name, ()))
                ]
                for name in ready[: kernel_count - len(running)]:
                    queue.remove(name)
                    future = executor.submit(_execute_job, name, jobs[name], kernels, bar.update)
                    running[future] = name
                for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
        finally:
            kernels.cancel_kernels()


def _execute_job(
    name: str, job: Job, kernels: KernelGroup, on_cell_start: Callable[[], object]
) -> NotebookNode:
    # Windows cannot delete a directory until the kernel's workers have left it.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as working_directory:
        input_path = Path(working_directory, "source.ipynb")
        nbformat.write(job.notebook, input_path)
        try:
            notebook = papermill.execute_notebook(
                input_path,
                None,
                _resolve_paths(job.parameters),
                progress_bar=False,
                on_cell_start=lambda **_: on_cell_start(),
                record_timing=False,
                coalesce_streams=True,
                **kernels.make_client_options(working_directory),
            )
        except papermill.PapermillExecutionError as failure:
            prefix = "" if failure.ename == "ValueError" else f"{failure.ename}: "
            error = ValueError(f"{name}: {prefix}{failure.evalue}")
            error.add_note("\n".join(failure.traceback))
            raise error from None
        except DeadKernelError:
            raise ValueError(f"{name}: the kernel died; it may have run out of memory") from None
    _normalize_metadata(notebook, job.notebook)
    return notebook


def _resolve_paths(parameters: dict[str, Any]) -> dict[str, Any]:
    """Make path parameters absolute, because the kernel runs in a temporary directory."""
    return parameters | {
        name: str(Path(parameters[name]).expanduser().resolve())
        for name in PATH_PARAMETERS
        if parameters.get(name)
    }


def _normalize_metadata(notebook: NotebookNode, source: NotebookNode) -> None:
    """Remove the timestamps, paths and random IDs that differ between runs, and fold cells."""
    notebook.metadata = copy.deepcopy(source.metadata)
    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    notebook.metadata.get("jupytext", {}).pop("text_representation", None)
    for index, cell in enumerate(notebook.cells):
        cell.id = f"cell-{index}"
        cell.metadata.pop("papermill", None)
        if not cell.metadata.get("tags"):
            cell.metadata.pop("tags", None)
    fold_cells(notebook)
