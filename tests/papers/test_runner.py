import importlib
import os
import sys
import threading

import numpy as np
import pandas as pd
import pytest

from smallval.papers import runner
from smallval.papers.fingerprint import Fingerprinter

ESTIMATOR_SOURCE = """
import own_constants

class Estimator:
    def predict(self):
        return own_constants.VALUE + {increment}
"""


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("SMALLVAL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def logging_cell(tmp_path):
    """Return a cell function that logs its calls, and is interrupted while a file exists."""

    def compute_cell(index, scale=1):
        if index == 3 and (tmp_path / "interrupt").exists():
            raise KeyboardInterrupt
        with (tmp_path / "log").open("a") as log:
            log.write(str(index))
        return pd.DataFrame({"value": [index * np.sum(scale)]})

    return compute_cell


def test_interrupted_run_resumes_without_recomputing(tmp_path, logging_cell):
    cells = runner.make_grid(index=range(5))
    (tmp_path / "interrupt").touch()
    with pytest.raises(KeyboardInterrupt):
        runner.run_cells(logging_cell, cells, jobs=1)
    (tmp_path / "interrupt").unlink()
    assert list(runner.run_cells(logging_cell, cells, jobs=1).value) == [0, 1, 2, 3, 4]
    assert (tmp_path / "log").read_text() == "01234"


def test_new_data_new_source_or_disabled_cache_recomputes(tmp_path, logging_cell, monkeypatch):
    def count_calls(scale, **options):
        cells = [{"index": 1, "scale": np.array([scale])}]
        runner.run_cells(logging_cell, cells, jobs=1, **options)
        return len((tmp_path / "log").read_text())

    assert [count_calls(scale) for scale in (1, 1, 2)] == [1, 1, 2]
    assert count_calls(2, cache=False) == 3
    monkeypatch.setattr(runner, "_compute_source_digest", lambda: "edited")
    assert count_calls(2) == 4


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda content: b"",
        lambda content: content[:-20],
        lambda content: content.replace(b"value", b"vague"),  # Still a valid pickle.
    ],
)
def test_corrupt_cache_entry_is_recomputed(tmp_path, cache_directory, logging_cell, corrupt):
    runner.run_cells(logging_cell, [{"index": 7}], jobs=1)
    (entry,) = cache_directory.glob("cells/*/*")
    entry.write_bytes(corrupt(entry.read_bytes()))
    for _ in range(2):
        assert list(runner.run_cells(logging_cell, [{"index": 7}], jobs=1).value) == [7]
    assert (tmp_path / "log").read_text() == "77"


def test_unwritable_cache_warns_and_returns_result(cache_directory, logging_cell):
    cache_directory.touch()
    with pytest.warns(UserWarning, match="SMALLVAL_CACHE"):
        assert list(runner.run_cells(logging_cell, [{"index": 7}], jobs=1).value) == [7]


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.exhaustive)])
def test_editing_estimator_module_or_its_import_invalidates_cache(tmp_path, monkeypatch, jobs):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def compute_cell(estimator):
        return pd.DataFrame({"value": [estimator.predict()]})

    def edit_and_run(value, increment):
        (tmp_path / "own_constants.py").write_text(f"VALUE = {value}")
        (tmp_path / "own_estimator.py").write_text(ESTIMATOR_SOURCE.format(increment=increment))
        importlib.invalidate_caches()
        try:
            cells = [{"estimator": importlib.import_module("own_estimator").Estimator()}]
            return runner.run_cells(compute_cell, cells, jobs=jobs).value[0]
        finally:
            del sys.modules["own_estimator"], sys.modules["own_constants"]

    assert [edit_and_run(1, 0), edit_and_run(1, 10), edit_and_run(200, 10)] == [1, 11, 210]


def test_module_edited_but_not_reloaded_does_not_poison_cache(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "own_helpers.py").write_text("def get_value(): return 1")
    helpers = importlib.import_module("own_helpers")

    def compute_cell():
        return pd.DataFrame({"value": [helpers.get_value()]})

    (tmp_path / "own_helpers.py").write_text("def get_value(): return 2")
    assert runner.run_cells(compute_cell, [{}], jobs=1).value[0] == 1
    importlib.reload(helpers)
    assert runner.run_cells(compute_cell, [{}], jobs=1).value[0] == 2
    del sys.modules["own_helpers"]


def test_absurd_grid_is_refused_before_it_is_built():
    with pytest.raises(ValueError, match="iteration"):
        runner.make_grid(level=["low"], iteration=range(10**12))


def test_default_jobs_start_no_worker_for_quick_cells(logging_cell, monkeypatch):
    monkeypatch.setattr(runner, "Parallel", lambda **_: pytest.fail("started workers"))
    assert list(runner.run_cells(logging_cell, runner.make_grid(index=range(4))).value) == [
        0,
        1,
        2,
        3,
    ]


@pytest.mark.skipif(runner.cpu_count() < 2, reason="starts no worker on one core")
def test_default_jobs_hand_slow_cells_to_workers(monkeypatch):
    def compute_cell(index):
        return pd.DataFrame({"index": [index], "is_worker": [os.getpid() != main_pid]})

    main_pid = os.getpid()
    monkeypatch.setattr(runner, "STARTUP_SECONDS", 0)
    table = runner.run_cells(compute_cell, runner.make_grid(index=range(4)), cache=False)
    assert table.to_dict("list") == {"index": [0, 1, 2, 3], "is_worker": [False, True, True, True]}


def test_fingerprint_ignores_sharing_and_distinguishes_types():
    compute_digest = Fingerprinter().compute_digest
    shared = [1, 2]
    assert compute_digest([shared, shared]) == compute_digest([[1, 2], [1, 2]])
    values = [1, 1.0, True, "1", b"1", [1], (1,), {1}, np.array([1]), np.array([1.0]), None]
    values += [np.mean, np.median, np.add, np.subtract, pd.Series([1]), pd.Series(["1"])]
    values += [threading.Lock(), threading.Lock()]
    assert len(set(map(compute_digest, values))) == len(values)


def test_fingerprint_of_cycle_is_independent_of_earlier_calls():
    first = ["first"]
    second = ["second", first]
    first.append(second)
    fingerprinter = Fingerprinter()
    fingerprinter.compute_digest(first)
    assert fingerprinter.compute_digest(second) == Fingerprinter().compute_digest(second)


def test_source_digest_covers_numerical_files_only(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "PACKAGE", tmp_path)

    def is_in_digest(name):
        before = runner._compute_source_digest.__wrapped__()
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("edited")
        return runner._compute_source_digest.__wrapped__() != before

    assert all(map(is_in_digest, ["svm/_dual.py", "papers/qvt/protocol.py", "simulation.py"]))
    excluded = ["plots/style.py", "papers/claims.py", "papers/qvt/claims.py", "_book/book/a.py"]
    assert not any(map(is_in_digest, excluded))


def test_seed_depends_on_every_coordinate_but_not_on_its_type():
    def draw_number(*coordinates):
        return runner.make_cell_rng(*coordinates).random()

    assert draw_number(0, 12) == draw_number(0, np.int64(12))
    assert draw_number(0, 12) not in (draw_number(1, 12), draw_number(0, 1, 2))
