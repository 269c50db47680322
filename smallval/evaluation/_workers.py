"""Run the fits of scikit-learn estimators in worker processes, when that saves time."""

import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import batched, islice
from multiprocessing import parent_process
from typing import Any

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor
from sklearn import config_context, get_config
from threadpoolctl import threadpool_limits

from smallval._interrupts import shield_child_processes
from smallval._progress import track_progress
from smallval._validation import check_integer

MAX_DEFAULT_WORKERS = 8  # Each worker holds its own libraries and data, at least 200 MB.
STARTUP_SECONDS = 4.0  # Workers start once the fits, past and pending, take twice their imports.
TASK_SECONDS = 0.25  # The duration of the fits that are sent to a worker at a time.
IDLE_TIMEOUT_SECONDS = 300  # Ends the workers of a process that was killed.
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class WorkerPool:
    """Worker processes that start on demand. Until they are ready, the caller does the work."""

    def __init__(self, worker_count: int) -> None:
        self.worker_count = worker_count
        self.executor: ProcessPoolExecutor | None = None
        self.serial_seconds = 0.0

    def map_items[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        """Yield `function(item)` for each item, in order."""
        probe: Future | None = None
        fastest = float("inf")  # The first call is often slower, as it imports and compiles.
        for index, item in enumerate(items):
            # If `function` cannot be pickled, the probe fails and every call stays in this process.
            if probe is not None and probe.done() and probe.exception() is None:
                yield from self._map_in_workers(function, items[index:], fastest)
                return
            start = time.perf_counter()
            result = function(item)
            duration = time.perf_counter() - start
            self.serial_seconds += duration
            fastest = min(fastest, duration)
            if (
                probe is None
                and index
                and self._should_use_workers(fastest * (len(items) - index - 1))
            ):
                probe = self._submit_probe(function)
            yield result

    def stop_workers(self) -> None:
        """End the workers without waiting for their tasks."""
        if self.executor is not None:
            self.executor.shutdown(kill_workers=True)
            self.executor = None

    def _should_use_workers(self, pending_seconds: float) -> bool:
        if self.worker_count == 1 or pending_seconds < 2 * TASK_SECONDS:
            return False
        return self.executor is not None or self.serial_seconds + pending_seconds > STARTUP_SECONDS

    def _submit_probe(self, function: Callable[..., Any]) -> Future:
        """Return a task that finishes once a worker has started and has unpickled `function`."""
        try:
            return self._submit_task(callable, function)
        except BrokenExecutor:  # An earlier function could not be unpickled.
            self.stop_workers()
            return self._submit_task(callable, function)

    def _submit_task(self, function: Callable[..., Any], argument: Any) -> Future:
        if self.executor is None:
            self.executor = ProcessPoolExecutor(
                self.worker_count,
                timeout=IDLE_TIMEOUT_SECONDS,
                env=dict.fromkeys(THREAD_VARIABLES, "1"),
            )
        with shield_child_processes():  # On Ctrl-C, `stop_workers` ends them.
            return self.executor.submit(function, argument)

    def _map_in_workers(
        self, function: Callable[..., Any], items: Sequence[Any], item_seconds: float
    ) -> Iterator[Any]:
        batches = batched(items, max(1, int(TASK_SECONDS / item_seconds)), strict=False)
        run_batch = partial(_run_batch, function, get_config())
        # loky's `shutdown` fails on a task that is cancelled, as by `executor.map` after an error,
        # or that is waiting for room in its queue, which holds two tasks for each worker.
        futures = (self._submit_task(run_batch, batch) for batch in batches)
        submitted = deque(islice(futures, 2 * self.worker_count))
        while submitted:
            results, messages = submitted.popleft().result()
            submitted.extend(islice(futures, 1))
            for message in messages:
                warnings.warn(message, stacklevel=1)
            yield from results


_active_pool: ContextVar[WorkerPool | None] = ContextVar("pool", default=None)


@contextmanager
def use_workers(jobs: int | None) -> Iterator[None]:
    """Let `map_fits` use `jobs` worker processes, and end them on leaving the context.

    There is at most one for each core, as for -1. None is 8, or 1 within another worker process.
    """
    if jobs is None:
        jobs = 1 if parent_process() else MAX_DEFAULT_WORKERS
    if check_integer("`jobs`", jobs, -1) == 0:
        raise ValueError("`jobs` must be at least 1, or -1 for all cores; got 0")
    pool = WorkerPool(cpu_count() if jobs == -1 else min(int(jobs), cpu_count()))
    token = _active_pool.set(pool)
    try:
        yield
    finally:
        _active_pool.reset(token)
        pool.stop_workers()


def map_fits[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """Return `function(item)` for each item, in parallel if called within `use_workers`."""
    pool = _active_pool.get()
    if pool is None:
        return list(track_progress(map(function, items), "Fitting", len(items)))
    token = _active_pool.set(None)  # A fit's own inner fits stay in its process.
    try:
        # The rounding of a multithreaded sum depends on the thread count, and so on `jobs`.
        with threadpool_limits(1):
            return list(track_progress(pool.map_items(function, items), "Fitting", len(items)))
    finally:
        _active_pool.reset(token)


def _run_batch(
    function: Callable[..., Any], config: dict[str, Any], items: Sequence[Any]
) -> tuple[list[Any], list[Any]]:
    """Return a worker's results, and its warnings, to which the caller's filters then apply."""
    with warnings.catch_warnings(record=True, action="always") as caught, config_context(**config):
        return [function(item) for item in items], [warning.message for warning in caught]
