"""nbgrader assignments, made from the chapters' exercises, and their hand-outs."""

import copy
import json
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from smallval.grading.layout import CourseLayout
from smallval.grading.roster import Student, load_roster, merge_rosters, serialize_roster
from smallval.grading.submissions import METADATA_KEY
from smallval.publishing.cells import get_title, has_tag
from smallval.publishing.exercises import Exercise, extract_dependencies, read_exercises
from smallval.publishing.portable import make_portable_notebook
from smallval.publishing.sources import Chapter

POINTS_PER_EXERCISE = 1
STUDENT_ID_TAG = "student-id"
TEXT_STUB = "YOUR ANSWER HERE"  # nbgrader's default.
NBGRADER_CONFIG = '''\
"""The configuration of nbgrader, which `smallval grade` also reads."""

from pathlib import Path

c = get_config()  # noqa: F821
c.CourseDirectory.course_id = "smallval"
c.CourseDirectory.root = str(Path(__file__).absolute().parent)
c.ClearSolutions.code_stub = {"python": ""}  # An answer cell has its own placeholder.
c.Execute.timeout = 180  # Seconds per cell. After an installation, the first run compiles code.
c.OverwriteCells.add_missing_cells = True  # A deleted test cell would keep its previous score.
c.KernelManager.transport_encryption = "auto"
c.ExportApp.plugin_class = "smallval.grading.gradebook.QuotedCsvExportPlugin"
'''
INSTRUCTIONS = """\
1. Check that the next cell holds your student ID. Your data are drawn from it, so your answers are
   not those of the book or of another student. A notebook with another ID earns no points.
2. In each answer cell, replace `...` with your code, or with the numbers that you worked out. You
   may add cells.
3. Choose *Kernel*, *Restart Kernel and Run All Cells*, and check that each exercise prints
   "Answered". Then save this notebook and submit it."""
HIDDEN_TEST = """\
check_answered({answer})
### BEGIN HIDDEN TESTS
from smallval.teaching.assignment import run_hidden_test


def check_exercise({answer}, seed):
    # The inputs are drawn again, because the answer cell may have changed them.
{body}


run_hidden_test(check_exercise, {answer}, student_id, {assignment!r})
### END HIDDEN TESTS"""


def make_assignment_files(
    layout: CourseLayout, chapters: Sequence[Chapter], new_students: Sequence[Student]
) -> dict[Path, str]:
    """Return the text of each file to write in the nbgrader directory, by path.

    An existing source or configuration is never replaced: it may have been edited or handed out.
    The hand-outs cover every source, and every student of this roster or an earlier one.
    """
    files = {}
    if not layout.config_path.exists():
        files[layout.config_path] = NBGRADER_CONFIG
    assignments = {
        name: nbformat.read(layout.get_notebook_path("source", name), as_version=4)
        for name in layout.list_assignments()
    }
    for chapter in chapters:
        if chapter.name not in assignments:
            assignment = assignments[chapter.name] = make_assignment(chapter)
            files[layout.get_notebook_path("source", chapter.name)] = _format_notebook(assignment)

    students = merge_rosters(load_roster(layout.roster_path), new_students)
    if new_students:
        files[layout.roster_path] = serialize_roster(students)
    for name, assignment in assignments.items():
        handout = make_handout(assignment)
        files[layout.get_handout_path(name)] = _format_notebook(handout)
        for student in students:
            files[layout.get_handout_path(name, student.id)] = _format_notebook(
                _insert_student_id(handout, student)
            )
    return files


def make_assignment(chapter: Chapter) -> NotebookNode:
    """Return nbgrader's source notebook: the chapter's exercises, and only the code they need."""
    source = chapter.read_source()
    source.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    notebook = make_portable_notebook(source)
    exercises = read_exercises(notebook)
    visible_code = "\n".join(f"{exercise.setup}\n{exercise.solution}" for exercise in exercises)
    preamble = (
        "from smallval.teaching.assignment import check_answered, compute_student_seed\n\n"
        f"seed = compute_student_seed(student_id, {chapter.name!r})"
    )
    id_source = 'student_id = ""  # Type your student ID between the quotes.'
    id_metadata = {"tags": [STUDENT_ID_TAG], "deletable": False}
    cells = [
        _make_cell("markdown", "title", f"# Assignment: {get_title(notebook)}\n\n{INSTRUCTIONS}"),
        new_code_cell(id_source, id=STUDENT_ID_TAG, metadata=id_metadata),
        _make_cell("code", "seed", preamble),
        _make_cell("code", "imports", extract_dependencies(notebook, visible_code)),
    ]
    for number, exercise in enumerate(exercises, 1):
        answer = f"{exercise.placeholder}\n{_mark_solution('###', exercise.solution)}"
        explanation = f"**Your reasoning**\n\n{_mark_solution('===', exercise.explanation)}"
        test = _make_test(notebook, exercise, chapter.name)
        cells += [
            _make_cell("markdown", f"question-{number}", exercise.question),
            _make_cell("code", f"setup-{number}", exercise.setup),
            _make_cell("code", f"answer-{number}", answer, is_solution=True),
            _make_cell("code", f"test-{number}", test, points=POINTS_PER_EXERCISE),
            _make_cell("markdown", f"reasoning-{number}", explanation, is_solution=True, points=0),
        ]
    return new_notebook(cells=cells, metadata=notebook.metadata | {METADATA_KEY: chapter.name})


def make_handout(assignment: NotebookNode) -> NotebookNode:
    """Return `assignment` without solutions, hidden tests or outputs, as nbgrader releases it.

    nbgrader's own preprocessors are not used, because only grading requires it to be installed.
    """
    handout = copy.deepcopy(assignment)
    for cell in handout.cells:
        stub = "" if cell.cell_type == "code" else TEXT_STUB
        if (
            cell.metadata.get("nbgrader", {}).get("solution")
            and "BEGIN SOLUTION" not in cell.source
        ):
            cell.source = stub
        for region, replacement in {
            "SOLUTION": stub,
            "HIDDEN TESTS": "",
            "MARK SCHEME": "",
        }.items():
            pattern = rf"(?m)^.*BEGIN {region}(?s:.*?)END {region}.*"
            cell.source = re.sub(pattern, replacement, cell.source).rstrip()
            if f"BEGIN {region}" in cell.source:
                raise ValueError(
                    f"{get_title(handout)}: a cell has no END {region} after its BEGIN"
                )
        if cell.cell_type == "code":
            cell.outputs = []
            cell.execution_count = None
    return handout


def _make_cell(
    cell_type: str, name: str, source: str, *, is_solution: bool = False, points: int | None = None
) -> NotebookNode:
    """Return a cell with nbgrader's metadata. Autograding restores all but the solution cells."""
    settings = {
        "schema_version": 3,
        "grade_id": name,
        "grade": points is not None,
        "solution": is_solution,
        "locked": not is_solution,
        "task": False,
    }
    if points is not None:
        settings["points"] = points
    metadata = {"nbgrader": settings, "deletable": False, "editable": is_solution}
    new_cell = new_code_cell if cell_type == "code" else new_markdown_cell
    return new_cell(source, id=name, metadata=metadata)


def _mark_solution(prefix: str, text: str) -> str:
    return f"{prefix} BEGIN SOLUTION\n{text}\n{prefix} END SOLUTION"


def _make_test(notebook: NotebookNode, exercise: Exercise, assignment: str) -> str:
    code = f"{exercise.setup}\n\n{exercise.check}"
    dependencies = extract_dependencies(notebook, f"{exercise.placeholder}\n{code}")
    body = textwrap.indent(f"{dependencies}\n\n{code}", "    ")
    return HIDDEN_TEST.format(answer=exercise.answer_name, body=body, assignment=assignment)


def _insert_student_id(handout: NotebookNode, student: Student) -> dict:
    """Return `handout` with the student's ID, and their name in a comment, where it is inert."""
    source = f"student_id = {json.dumps(student.id, ensure_ascii=False)}  # {student.name}"
    cells = [
        {**cell, "source": source.removesuffix("  # ")} if has_tag(cell, STUDENT_ID_TAG) else cell
        for cell in handout.cells
    ]
    return {**handout, "cells": cells}


def _format_notebook(notebook: dict) -> str:
    """Return a notebook's JSON. `nbformat.writes` would validate and copy it for every student."""
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
