import json
import zipfile

import pytest

from smallval._output import write_atomically
from smallval.grading.layout import CourseLayout
from smallval.grading.roster import Student, serialize_roster
from smallval.grading.submissions import METADATA_KEY, collect_submissions, find_submitter

STUDENTS = [
    Student("00417", "Zoë", "van Roe", aliases=["5001", "zroe", "z@x.edu"]),
    Student("s2", "Sam", "Doe"),
    Student("s3", "Sam", "Doe"),
]


@pytest.fixture
def layout(tmp_path):
    layout = CourseLayout(tmp_path / "nbgrader")
    write_atomically(layout.get_notebook_path("source", "01_noise"), b"{}")
    write_atomically(layout.roster_path, serialize_roster(STUDENTS).encode())
    return layout


def make_notebook(version, assignment="01_noise"):
    return json.dumps({"metadata": {METADATA_KEY: assignment}, "cells": [version]}).encode()


def collect_files(layout, files):
    path = layout.root.with_name("download.zip")
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return collect_submissions(layout, [path])


@pytest.mark.parametrize(
    "file_name",
    [
        "Zoë van Roe_881_assignsubmission_file/s2.ipynb",
        "van Roe Zoe_881_assignsubmission_file_01_noise (1).ipynb",
        "roezoe_5001_9001_s2.ipynb",
        "week_1_2_x/roezoe_LATE_5001_9001_01_noise-1.ipynb",
        "Week 1_zroe_attempt_2027-01-30-20-30-10_01_noise.ipynb",
        "inbox/00417/01_noise/s2.ipynb",
        "417.ipynb",
        "Z@x.edu/01_noise.ipynb",
    ],
)
def test_submitter_comes_from_the_outermost_identifying_part(file_name):
    assert find_submitter(file_name, STUDENTS).id == "00417"


@pytest.mark.parametrize(
    ("file_name", "message"),
    [
        ("Sam Doe_882_assignsubmission_file/01_noise.ipynb", "any of s2, s3"),
        ("Al Poe_883_assignsubmission_file/s2.ipynb", "matches nobody"),
        ("01_noise.ipynb", "matches nobody"),
    ],
)
def test_unknown_or_ambiguous_submitter_is_rejected(file_name, message):
    with pytest.raises(ValueError, match=message):
        find_submitter(file_name, STUDENTS)


def test_invalid_files_are_reported_and_the_others_collected(layout):
    files = {
        "s2/work.ipynb": make_notebook(1),
        "s2/.ipynb_checkpoints/work-checkpoint.ipynb": make_notebook(0),
        "s3/first.ipynb": make_notebook(1),
        "s3/second.ipynb": make_notebook(2),
        "00417/work.pdf": b"%PDF\xff",
        "00417/chapter.ipynb": make_notebook(1, assignment="../other"),
    }
    not_notebook, not_handout, duplicate = collect_files(layout, files)
    assert "work.pdf': it is not a notebook" in not_notebook
    assert "chapter.ipynb': it is not a hand-out" in not_handout
    assert "s3 has different notebooks" in duplicate
    assert layout.list_submitters("01_noise") == ["s2"]


def test_collecting_again_loses_no_version(layout):
    path = layout.get_notebook_path("submitted", "01_noise", "s2")
    collect_files(layout, {"s2.ipynb": make_notebook("first")})
    path.write_bytes(make_notebook("corrected by the lecturer"))
    collect_files(layout, {"s2.ipynb": make_notebook("first")})
    assert path.read_bytes() == make_notebook("corrected by the lecturer")

    collect_files(layout, {"s2.ipynb": make_notebook("second")})
    collect_files(layout, {"s2.ipynb": make_notebook("first")})
    assert path.read_bytes() == make_notebook("second")
    assert len(list(layout.root.glob("collected/s2/01_noise/*.ipynb"))) == 3


def test_earlier_version_is_reported_and_can_be_restored(layout):
    path = layout.get_notebook_path("submitted", "01_noise", "s2")
    for version in ("first", "second", "second"):
        assert collect_files(layout, {"s2.ipynb": make_notebook(version)}) == []
    (problem,) = collect_files(layout, {"s2.ipynb": make_notebook("first")})
    assert f"an earlier version; to grade it instead, delete {path}" in problem

    path.unlink()
    assert collect_files(layout, {"s2.ipynb": make_notebook("first")}) == []
    assert path.read_bytes() == make_notebook("first")


def test_download_that_is_not_a_zip_file_is_rejected(layout):
    with pytest.raises(ValueError, match="cannot be read as a zip file"):
        collect_submissions(layout, [layout.roster_path])
