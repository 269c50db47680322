"""Run an experiment's cells on parallel workers, and cache each result as it finishes.

A cell is one combination of an experiment's factors, given as a dict of keyword arguments.
"""

import functools
import hashlib
import itertools
import math
import os
import pickle
import signal
import sys
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from importlib.metadata import version
from operator import length_hint
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed, effective_n_jobs
from joblib.parallel import LokyBackend, get_active_backend
from platformdirs import user_cache_path
from threadpoolctl import ThreadpoolController

from smallval._garbage_collection import reduce_garbage_collection
from smallval._interrupts import shield_child_processes
from smallval._output import write_atomically
from smallval._progress import track_progress
from smallval.papers.fingerprint import Fingerprinter

PACKAGE = Path(__file__).parents[1]
# Patterns of the package's files that cannot affect a cell's result.
NON_NUMERICAL_SOURCES = (
    "_book/**",
    "_interrupts.py",
    "_output.py",
    "cli/**",
    "papers/**/claims.py",
    "papers/cluster.py",
    "papers/results.py",
    "plots/**",
    "publishing/**",
    "reporting/**",
    "study/report/**",
    "teaching/**",
)
LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "pandas")
CHECKSUM_SIZE = hashlib.sha256().digest_size
MAX_CELLS = 1_000_000
STARTUP_SECONDS = (
    4.0  # About twice a worker's imports: less pending work is faster without workers.
)

type Cell = dict[str, Any]
type Task = tuple[int, Callable[..., pd.DataFrame], Cell]  # The arguments of `_compute_cell`.


def make_grid(**axes: Iterable[Any]) -> list[Cell]:
    """Return one cell for each combination of the values of `axes`.

    Parameters
    ----------
    **axes : iterable
        The values of each factor. The last factor varies fastest.

    Returns
    -------
    cells : list of dict
        The Cartesian product.

    Examples
    --------
    >>> make_grid(n=[10, 20], seed=[0])
    [{'n': 10, 'seed': 0}, {'n': 20, 'seed': 0}]
    """
    lengths = {name: length_hint(values, 1) for name, values in axes.items()}
    if math.prod(lengths.values()) > MAX_CELLS:
        raise ValueError(f"an experiment may have {MAX_CELLS:,} cells; its factors have {lengths}")
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def make_cell_rng(*coordinates: Any) -> np.random.Generator:
    """Return a random generator that depends only on `coordinates`.

    Parameters
    ----------
    *coordinates : object
        The values that identify a draw, compared as text. Leave out the method, so that all
        methods get the same data and comparisons are paired.

    Returns
    -------
    rng : numpy.random.Generator
        The same stream in any process.

    Examples
    --------
    >>> make_cell_rng(0, "data", 20).random() == make_cell_rng(0, "data", 20).random()
    True
    """
    digest = hashlib.sha256("/".join(map(str, coordinates)).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest[:16]))


def run_cells(
    func: Callable[..., pd.DataFrame],
    cells: Sequence[Cell],
    *,
    jobs: int = -1,
    cache: bool = True,
    label: str = "the experiment",
) -> pd.DataFrame:
    """Call `func(**cell)` for each cell in parallel, and concatenate the results.

    Each result is cached as it finishes, so an interrupted run resumes. The cache is in the
    directory that `SMALLVAL_CACHE` names, or else in the user's cache directory.

    Parameters
    ----------
    func : callable
        Returns a DataFrame. It must be deterministic: derive its seeds from its arguments.
    cells : sequence of dict
        The keyword arguments of each call.
    jobs : int, default=-1
        Number of worker processes, at most one per core. -1 uses all cores, unless the first
        cells show that the rest take only a few seconds. The result does not depend on it.
    cache : bool, default=True
        Whether to read and write the cache. An entry is reused only for the same arguments and
        the same code: that of `func`, the globals and helpers that it uses, your own imported
        modules, smallval and the numerical libraries. Files that `func` reads are not tracked.
    label : str, default="the experiment"
        The name in the progress bar and in error messages.

    Returns
    -------
    table : DataFrame
        The results in the order of `cells`, with a new index.

    Examples
    --------
    >>> import pandas as pd
    >>> def compute_square(n):
    ...     return pd.DataFrame({"n": [n], "square": [n**2]})
    >>> run_cells(compute_square, [{"n": 2}, {"n": 3}], jobs=1, cache=False)
       n  square
    0  2       4
    1  3       9
    """
    if not cells:
        raise ValueError(f"{label} has no cells to run: a list parameter is empty")
    fingerprinter = Fingerprinter()
    paths = [_get_cache_path(func, cell, fingerprinter) for cell in cells] if cache else []
    tables = [_read_cache_entry(path) for path in paths] if cache else [None] * len(cells)
    pending_indices = [index for index, table in enumerate(tables) if table is None]
    if pending_indices:
        tasks = [(index, func, cells[index]) for index in pending_indices]
        with closing(_compute_cells(tasks, jobs, fingerprinter.source_digests)) as completed:
            for index, table in track_progress(completed, label, len(pending_indices)):
                tables[index] = table
                if cache:
                    _write_cache_entry(paths[index], table)
    return pd.concat(tables, ignore_index=True)


def _compute_cells(
    tasks: Sequence[Task], jobs: int, source_digests: Mapping[str, str]
) -> Generator[tuple[int, pd.DataFrame]]:
    """Yield the result of each task: from this process, until workers are worth starting."""
    is_local = isinstance(get_active_backend()[0], LokyBackend)
    if is_local and jobs > 1:
        jobs = min(jobs, cpu_count())
    durations: list[float] = []
    while is_local and len(durations) < len(tasks) and not _needs_workers(jobs, durations, tasks):
        start = time.perf_counter()
        result = _compute_cell(*tasks[len(durations)])
        durations.append(time.perf_counter() - start)
        yield result
    if len(durations) == len(tasks):
        return
    parallel = Parallel(
        n_jobs=jobs,
        return_as="generator_unordered",
        initializer=_initialize_worker,
        initargs=(source_digests,),
    )
    calls = (delayed(_compute_cell)(*task) for task in tasks[len(durations) :])
    # A pending Ctrl-C arrives as the shield ends, and closing the results then ends the workers.
    with parallel, ExitStack() as stack:
        with shield_child_processes():
            results = stack.enter_context(closing(parallel(calls)))
        yield from results


def _needs_workers(jobs: int, durations: Sequence[float], tasks: Sequence[Task]) -> bool:
    """Return whether to start workers, given the `durations` of the tasks computed so far."""
    if jobs != -1 or effective_n_jobs(jobs) == 1:
        return effective_n_jobs(jobs) > 1
    # The first task also imports and compiles, so its duration counts only if it is very long.
    if not durations or (len(durations) == 1 and durations[0] < STARTUP_SECONDS):
        return False
    pending_count = len(tasks) - len(durations)
    return pending_count > 1 and pending_count * fmean(durations[1:] or durations) > STARTUP_SECONDS


def _initialize_worker(source_digests: Mapping[str, str]) -> None:
    """Make the worker ignore Ctrl-C, and collect garbage less often.

    joblib restarts its workers when `source_digests` changes, so none keeps an outdated import.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The main process ends the workers.
    reduce_garbage_collection()


def _compute_cell(
    index: int, func: Callable[..., pd.DataFrame], cell: Cell
) -> tuple[int, pd.DataFrame]:
    # The rounding of a multithreaded sum depends on the thread count, and so on `jobs`.
    with _get_threadpool_controller(len(sys.modules)).limit(limits=1):
        return index, func(**cell)


@functools.lru_cache(1)
def _get_threadpool_controller(module_count: int) -> ThreadpoolController:
    """Scan the loaded libraries, which is slow, only when `module_count` changes."""
    return ThreadpoolController()


def _get_cache_path(
    func: Callable[..., pd.DataFrame], cell: Cell, fingerprinter: Fingerprinter
) -> Path:
    key = fingerprinter.compute_digest((func, sorted(cell.items()))).hex()
    root = Path(os.environ.get("SMALLVAL_CACHE") or user_cache_path("smallval"))
    return root / "cells" / _compute_source_digest() / key[:32]


@functools.cache
def _compute_source_digest() -> str:
    """Return a digest of smallval's numerical source and of the Python and library versions."""
    digest = hashlib.sha256(" ".join([sys.version, *map(version, LIBRARIES)]).encode())
    for path in sorted(PACKAGE.rglob("*.py")):
        if not any(map(path.relative_to(PACKAGE).full_match, NON_NUMERICAL_SOURCES)):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _read_cache_entry(path: Path) -> pd.DataFrame | None:
    """Return the cached table, or None if the entry is missing or fails its checksum."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    payload = content[CHECKSUM_SIZE:]
    is_intact = hashlib.sha256(payload).digest() == content[:CHECKSUM_SIZE]
    return pickle.loads(payload) if is_intact else None


def _write_cache_entry(path: Path, table: pd.DataFrame) -> None:
    payload = pickle.dumps(table)
    try:
        write_atomically(path, hashlib.sha256(payload).digest() + payload)
    except OSError as error:
        message = f"cannot write to the cache {path.parent} ({error.strerror}): set SMALLVAL_CACHE"
        warnings.warn(message, stacklevel=3)
