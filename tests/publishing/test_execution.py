"""The order in which chapters start, and what a failure does to the others."""

import time

import pytest
from nbformat.v4 import new_code_cell, new_notebook

from smallval.publishing import execution, sources
from smallval.publishing.execution import Job, execute_all


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    monkeypatch.setattr(execution, "cpu_count", lambda: 4)


def make_job(source):
    kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return Job(new_notebook(cells=[new_code_cell(source)], metadata={"kernelspec": kernelspec}), {})


def test_chapter_starts_after_those_whose_results_it_reads(monkeypatch):
    events = []

    def execute_job(name, *_):
        events.append(f"start {name}")
        time.sleep(0.2 if name == "04_validators" else 0)
        events.append(f"end {name}")

    monkeypatch.setattr(execution, "_execute_job", execute_job)
    jobs = {chapter.name: make_job("") for chapter in sources.list_chapters()}
    assert dict(execute_all(jobs)).keys() == jobs.keys()
    assert set(execution.LONGEST_CHAPTERS) <= jobs.keys()
    for name, dependencies in execution.DEPENDENCIES.items():
        for dependency in dependencies:
            assert events.index(f"end {dependency}") < events.index(f"start {name}")


def test_failure_ends_the_other_kernels(tmp_path):
    marker = tmp_path / "finished"
    slow_job = make_job(f"import time; time.sleep(100); open({str(marker)!r}, 'w')")
    with pytest.raises(ValueError, match="failing: ZeroDivisionError"):
        dict(execute_all({"slow": slow_job, "failing": make_job("1 / 0")}))
    assert not marker.exists()
