"""From a roster to a CSV of grades, with the real nbgrader."""

import contextlib
import csv
import io
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import nbformat
import numpy as np
import pytest

from smallval._output import list_files, write_atomically
from smallval.cli import main
from smallval.grading.layout import CourseLayout
from smallval.publishing import sources
from smallval.publishing.exercises import read_exercises

pytest.importorskip("nbgrader")

ASSIGNMENT = "02_data"
ROSTER = """Student ID;First name;Last name
007;Zoë;Right, Jr
wrong;Sam;=1+1
notebook;Copied;Notebook
numbers;Copied;Numbers
blank;Left;Blank
absent;No;Submission
"""


def run_smallval(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert main(list(map(str, arguments))) == 0
    return output.getvalue()


def run_nbgrader(layout, *arguments):
    path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    command = [sys.executable, "-m", "nbgrader", *arguments]
    subprocess.run(command, cwd=layout.root, env=os.environ | {"PATH": path}, check=True)


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def fill_handout(layout, assignment, student_id, answers):
    notebook = nbformat.read(layout.get_handout_path(assignment, student_id), 4)
    answer_cells = [cell for cell in notebook.cells if cell.id.startswith("answer-")]
    for cell, answer in zip(answer_cells, answers, strict=True):
        cell.source = answer
    return notebook


def run_cells(notebook):
    namespace = {}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            exec(cell.source, namespace)
    return namespace


@pytest.fixture(scope="module")
def graded_course(tmp_path_factory):
    """The layout of a course whose Moodle download has been graded, and the command's output."""
    directory = tmp_path_factory.mktemp("cycle")
    (directory / "roster.csv").write_text(ROSTER, encoding="utf-8")
    options = ["--only", "nbgrader", "--out", directory / "my course"]
    run_smallval("course", ASSIGNMENT, "--roster", directory / "roster.csv", *options)
    layout = CourseLayout(directory / "my course/nbgrader")

    exercises = read_exercises(sources.find_chapter(ASSIGNMENT).read_source())
    names = [exercise.answer_name for exercise in exercises]
    solutions = [exercise.solution for exercise in exercises]
    values = run_cells(fill_handout(layout, ASSIGNMENT, "007", solutions))
    numbers = [f"{name} = {np.round(values[name], 4).tolist()}" for name in names]
    inputs = [f"{name} = {values[name]}" for name in ("seed", "strong_effect", "weak_effect")]
    answers = {
        "Zoë Right, Jr": ("007", [numbers[0], *solutions[1:]]),
        "Sam =1+1": ("wrong", [solutions[0], f"{names[1]} = 0.5", "import absent_package"]),
        "Copied Notebook": ("007", solutions),
        "Copied Numbers": ("numbers", ["\n".join([*inputs, numbers[0]]), *numbers[1:]]),
        "Left Blank": ("blank", [exercise.placeholder for exercise in exercises]),
    }
    with zipfile.ZipFile(directory / "download.zip", "w") as archive:
        for name, (student_id, cells) in answers.items():
            notebook = fill_handout(layout, ASSIGNMENT, student_id, cells)
            if student_id == "wrong":  # Editors other than JupyterLab can delete a locked cell.
                deleted_ids = ("test-1", "reasoning-1", "reasoning-3")
                notebook.cells = [cell for cell in notebook.cells if cell.id not in deleted_ids]
            text = nbformat.writes(notebook)
            archive.writestr(f"{name}_1_assignsubmission_file/{student_id}.ipynb", text)
    other_kernel = {"argv": ["absent-python"], "display_name": "Other", "language": "python"}
    write_atomically(directory / "kernels/python3/kernel.json", json.dumps(other_kernel).encode())
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("JUPYTER_DATA_DIR", str(directory))
        monkeypatch.setenv("JUPYTER_PREFER_ENV_PATH", "0")
        return layout, run_smallval("grade", layout.root.parent, directory / "download.zip")


def test_only_a_students_own_correct_answers_earn_points(graded_course):
    layout, _ = graded_course
    rows = read_csv(layout.root.parent / "grades.csv")
    assert {row["student_id"]: row[ASSIGNMENT] for row in rows} == {
        "007": "3.0",
        "wrong": "1.0",
        "notebook": "0.0",
        "numbers": "0.0",
        "blank": "0.0",
        "absent": "",
    }
    assert {row["max_total"] for row in rows} == {"3.0"}
    assert {"Right, Jr", "'=1+1"} <= {row["last_name"] for row in rows}


def test_copied_notebook_and_missing_package_are_reported(graded_course):
    _, output = graded_course
    copied, missing = [line for line in output.splitlines() if line.startswith("Check")]
    assert "student_id is '007', but the submitter is 'notebook'" in copied
    assert "of wrong: ModuleNotFoundError: No module named 'absent_package'" in missing


def test_handout_equals_the_release_of_nbgrader(graded_course):
    layout, _ = graded_course
    handout = nbformat.read(layout.get_handout_path(ASSIGNMENT), 4)
    release = nbformat.read(layout.get_notebook_path("release", ASSIGNMENT), 4)
    expected = [cell.source.rstrip() for cell in release.cells]
    assert [cell.source for cell in handout.cells] == expected


def test_adding_a_late_student_keeps_submissions_and_grades(graded_course, tmp_path):
    layout, _ = graded_course
    course = layout.root.parent
    grades = read_csv(course / "grades.csv")
    before = {path: path.read_bytes() for path in list_files(course).values()}
    (tmp_path / "late.csv").write_text("id\nlate1\n")
    options = ["--only", "nbgrader", "--out", course, "--seed", 5, "--overwrite"]
    run_smallval("course", ASSIGNMENT, "--roster", tmp_path / "late.csv", *options)
    changed = {path.name for path, content in before.items() if path.read_bytes() != content}
    assert changed == {".smallval.json", "roster.json"}
    assert layout.get_handout_path(ASSIGNMENT, "late1").exists()

    graded_path = layout.get_notebook_path("autograded", ASSIGNMENT, "007")
    modification_time = graded_path.stat().st_mtime_ns
    run_smallval("grade", course)
    assert graded_path.stat().st_mtime_ns == modification_time
    assert [row for row in read_csv(course / "grades.csv") if row not in grades] == [
        dict.fromkeys(grades[0], "") | {"student_id": "late1", "total": "0.0", "max_total": "3.0"}
    ]


def test_unfinished_grading_is_repeated_and_a_failure_has_no_score(graded_course, tmp_path):
    course = shutil.copytree(graded_course[0].root.parent, tmp_path / "course")
    layout = CourseLayout(course / "nbgrader")
    # A killed process leaves the notebook unexecuted, and newer than the submission.
    notebook = nbformat.read(layout.get_notebook_path("submitted", ASSIGNMENT, "007"), 4)
    notebook.cells.insert(0, nbformat.v4.new_code_cell("import os; os._exit(1)"))
    for step in ("submitted", "autograded"):
        path = layout.get_notebook_path(step, ASSIGNMENT, "007")
        write_atomically(path, nbformat.writes(notebook).encode())

    assert f"Not graded: {ASSIGNMENT} of 007" in run_smallval("grade", course)
    assert "DeadKernelError" in layout.log_path.read_text(encoding="utf-8")
    rows = {row["student_id"]: row for row in read_csv(course / "grades.csv")}
    assert (rows["007"][ASSIGNMENT], rows["007"]["total"]) == ("not graded", "0.0")
    assert rows["wrong"]["total"] == "1.0"


def test_export_of_nbgrader_keeps_names_as_text(graded_course):
    layout, _ = graded_course
    run_nbgrader(layout, "export")
    rows = {row["student_id"]: row for row in read_csv(layout.root / "grades.csv")}
    assert [rows["007"][key] for key in ("first_name", "last_name", "score")] == [
        "Zoë",
        "Right, Jr",
        "3.0",
    ]
    assert (rows["wrong"]["last_name"], rows["absent"]["score"]) == ("'=1+1", "0.0")


@pytest.mark.exhaustive
def test_solutions_of_every_assignment_earn_full_points_with_plain_nbgrader(tmp_path):
    (tmp_path / "roster.csv").write_text("email\nz.roe@x.edu\n")
    options = ["--only", "nbgrader", "--out", tmp_path]
    run_smallval("course", "--roster", tmp_path / "roster.csv", *options)
    layout = CourseLayout(tmp_path / "nbgrader")
    expected = {}
    for lesson in sources.list_lessons():
        solutions = [exercise.solution for exercise in read_exercises(lesson.read_source())]
        notebook = fill_handout(layout, lesson.name, "z.roe@x.edu", solutions)
        path = layout.get_notebook_path("submitted", lesson.name, "z.roe@x.edu")
        write_atomically(path, nbformat.writes(notebook).encode())
        expected[lesson.name] = len(solutions)
    run_nbgrader(layout, "generate_assignment", "*")
    run_nbgrader(layout, "autograde", "*")
    run_nbgrader(layout, "export")
    rows = read_csv(layout.root / "grades.csv")
    assert {row["assignment"]: float(row["score"]) for row in rows} == expected
