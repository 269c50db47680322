"""The benchmark scripts' storage and row keys. No test here measures time."""

import importlib
import json
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

from smallval.papers import results

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
KEY_COLUMNS = ["feature", "size", "peer"]


@pytest.fixture
def import_script(monkeypatch):
    """Return an importer of benchmark scripts, which are removed from `sys.modules` afterwards."""
    names = [path.stem for path in BENCHMARKS.glob("*.py")]
    monkeypatch.syspath_prepend(BENCHMARKS)
    for name in names:
        monkeypatch.delitem(sys.modules, name, raising=False)
    yield importlib.import_module
    for name in names:
        sys.modules.pop(name, None)


@pytest.mark.skipif(sys.platform == "win32", reason="the benchmarks need the `resource` module")
def test_every_group_has_entry_point(import_script):
    for group in import_script("run").GROUPS:
        assert callable(import_script(group).run_benchmarks)


def test_storing_one_group_keeps_the_others(import_script, tmp_path, monkeypatch):
    def read_environments():
        return json.loads((tmp_path / "provenance.json").read_text())["parameters"]["environments"]

    run = import_script("run")
    shutil.copytree(run.STORED_DIRECTORY, tmp_path, dirs_exist_ok=True)
    timing = import_script("common").Timing("fit", "1 × 1", "peer", 1.0, 2.0)
    monkeypatch.setattr(import_script("engine"), "run_benchmarks", lambda data_directory: [timing])
    monkeypatch.setattr(run, "STORED_DIRECTORY", tmp_path)
    monkeypatch.setattr(run, "describe_hardware", lambda: "another machine")
    before = results.load(tmp_path)
    environments = read_environments()

    run.main(["engine"])
    after = results.load(tmp_path)
    assert list(after["engine"].feature) == ["fit"]
    assert read_environments()["engine"].endswith("another machine")
    for group in before.keys() - {"engine"}:
        pd.testing.assert_frame_equal(after[group], before[group])
        assert read_environments()[group] == environments[group]


@pytest.mark.exhaustive
def test_engine_benchmarks_run_and_cover_stored_rows(import_script, monkeypatch):
    engine = import_script("engine")
    monkeypatch.setattr(engine, "time_interleaved", lambda *calls: (1.0, 1.0))
    keys = {timing[: len(KEY_COLUMNS)] for timing in engine.run_benchmarks(None)}
    assert keys >= set(results.load("benchmarks")["engine"][KEY_COLUMNS].itertuples(index=False))
