import os
import signal
import subprocess
import sys
import threading
import warnings

import numpy as np
import psutil
import pytest
from joblib import cpu_count
from sklearn.ensemble import ExtraTreesClassifier

import smallval as sv
from smallval.evaluation import _workers, use_workers
from smallval.evaluation._workers import map_fits

pytestmark = pytest.mark.skipif(cpu_count() < 2, reason="one core starts no worker")

INTERRUPTED_CODE = """
import os, time
from smallval.evaluation._workers import map_fits, use_workers
parent = os.getpid()
def fit(_):
    if os.getpid() != parent:
        os.write(1, b"%d\\n" % os.getpid())
        time.sleep(60)
    time.sleep(0.2)
try:
    with use_workers(2):
        map_fits(fit, range(500))
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.fixture
def dispatched_counts(monkeypatch):
    """Send all but the first two items to workers, and record how many were sent in each call."""
    counts = []
    submit_probe = _workers.WorkerPool._submit_probe
    map_in_workers = _workers.WorkerPool._map_in_workers

    def wait_for_probe(pool, function):
        probe = submit_probe(pool, function)
        probe.exception()
        return probe

    def record_count(pool, function, items, item_seconds):
        counts.append(len(items))
        return map_in_workers(pool, function, items, item_seconds)

    monkeypatch.setattr(
        _workers.WorkerPool, "_should_use_workers", lambda pool, _: pool.worker_count > 1
    )
    monkeypatch.setattr(_workers.WorkerPool, "_submit_probe", wait_for_probe)
    monkeypatch.setattr(_workers.WorkerPool, "_map_in_workers", record_count)
    return counts


def test_cheap_fits_start_no_worker(monkeypatch):
    monkeypatch.setattr(_workers, "ProcessPoolExecutor", None)
    with use_workers(4):
        assert map_fits(lambda _: os.getpid(), range(100)) == [os.getpid()] * 100


@pytest.mark.parametrize("jobs", [0, -2, 1.5, "2"])
def test_invalid_worker_count_is_refused(jobs):
    with pytest.raises(ValueError, match="`jobs` must be"), use_workers(jobs):
        pass


@pytest.mark.exhaustive
def test_comparison_is_the_same_for_any_worker_count(dispatched_counts):
    data = sv.simulate(8, "high", 12, rng=0)
    models = {"trees": ExtraTreesClassifier(2), "svm": "svm"}
    serial, parallel = (sv.compare_models(data.X, data.y, models, jobs=jobs) for jobs in (1, 2))
    assert dispatched_counts == [5 * 4 + 6 - 2]
    assert parallel.to_dict() == serial.to_dict()


@pytest.mark.exhaustive
def test_assessment_is_the_same_for_any_worker_count(dispatched_counts):
    data = sv.simulate(8, "high", 12, rng=0)
    options = {"model": ExtraTreesClassifier(2), "permutations": 9}
    serial, parallel = (sv.assess(data.X, data.y, jobs=jobs, **options) for jobs in (1, 2))
    assert dispatched_counts.count(10 * 4 - 2) == 2  # The cross-validation and the permutations.
    assert parallel.to_dict() == serial.to_dict()
    np.testing.assert_array_equal(parallel.permutation.null, serial.permutation.null)


def test_warnings_and_errors_reach_the_caller_and_workers_end(dispatched_counts):
    def get_process_id(item):
        if item == 5:
            warnings.warn("item 5", stacklevel=1)
        if item == 7:
            raise ValueError("item 7")
        return os.getpid()

    lock = threading.Lock()
    with use_workers(2):
        assert map_fits(lambda _: lock.locked(), range(5)) == [False] * 5  # Cannot be pickled.
        assert dispatched_counts == []
        with pytest.warns(UserWarning, match="item 5"):
            worker_ids = set(map_fits(get_process_id, range(6))) - {os.getpid()}
        with pytest.raises(ValueError, match="item 7"):
            map_fits(get_process_id, [0, 1, 2, 7])
    assert worker_ids
    assert not any(map(psutil.pid_exists, worker_ids))


@pytest.mark.exhaustive
@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT to a process group")
def test_interrupt_ends_the_workers():
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", INTERRUPTED_CODE]
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        worker_ids = [int(process.stdout.readline()) for _ in range(2)]
        os.killpg(process.pid, signal.SIGINT)
        try:
            output, errors = process.communicate(timeout=45)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    assert output == "interrupted\n"
    assert "Traceback" not in errors
    assert not any(map(psutil.pid_exists, worker_ids))
