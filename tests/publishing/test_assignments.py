import jupytext
import nbformat
import pytest

from smallval.grading.layout import CourseLayout
from smallval.grading.roster import Student
from smallval.publishing import sources
from smallval.publishing.assignments import make_assignment, make_handout
from smallval.publishing.course import build_course
from smallval.publishing.exercises import extract_dependencies, read_exercises

TEMPLATE = sources.Chapter(sources.ROOT / "book/template.py")
CHAPTER = """# %%
import os, sys
seed = 0
sizes = [3, 1]
sizes = sorted(sizes)
rng = make_rng(seed)
x = run_experiment(rng)
def scale(values, factor=len(sizes)):
    return [x * factor * sys.maxsize + seed for x in values]
"""


def build_assignments(directory, students=(), **options):
    build_course(directory, [TEMPLATE], 0, students=students, parts=["nbgrader"], **options)
    return CourseLayout(directory / "nbgrader")


def test_dependencies_are_only_the_statements_that_the_code_needs():
    notebook = jupytext.reads(CHAPTER, "py:percent")
    lines = extract_dependencies(notebook, "x = 1\nprint(scale([x]))").splitlines()
    assert list(filter(None, lines)) == [
        "import sys",
        "sizes = [3, 1]",
        "sizes = sorted(sizes)",
        *CHAPTER.splitlines()[-2:],
    ]
    with pytest.raises(ValueError, match="must not depend on the chapter's `rng`"):
        extract_dependencies(notebook, "print(x)")


def test_exercise_without_a_separate_setup_cell_is_rejected():
    notebook = TEMPLATE.read_source()
    notebook.cells = [cell for cell in notebook.cells if "exercise_rng" not in cell.source]
    with pytest.raises(ValueError, match="Predict, then run' must have the cells"):
        read_exercises(notebook)


@pytest.mark.parametrize("lesson", sources.list_lessons(), ids=lambda lesson: lesson.name)
def test_handout_has_no_solution_check_or_experiment(lesson):
    handout = make_handout(make_assignment(lesson))
    nbformat.validate(handout)
    cells = {cell.id: cell.source for cell in handout.cells}
    for number, exercise in enumerate(read_exercises(lesson.read_source()), 1):
        assert cells[f"answer-{number}"].strip() == exercise.placeholder
        assert cells[f"test-{number}"] == f"check_answered({exercise.answer_name})"
        assert cells[f"reasoning-{number}"].endswith("**\n\nYOUR ANSWER HERE")
    assert "../book" not in "".join(cells.values())
    assert "smallval.plots" not in cells["imports"]


def test_name_appears_only_in_a_comment(tmp_path):
    name = '<img src=x> "$a$" [b](c)'
    layout = build_assignments(tmp_path, [Student("o'neil@x.edu", last_name=name)])
    handout = nbformat.read(layout.get_handout_path("template", "o'neil@x.edu"), 4)
    (cell,) = [cell for cell in handout.cells if name in cell.source]
    assert (cell.cell_type, cell.source) == ("code", f'student_id = "o\'neil@x.edu"  # {name}')


def test_edited_source_is_kept_and_handed_out(tmp_path):
    layout = build_assignments(tmp_path)
    path = layout.get_notebook_path("source", "template")
    source = nbformat.read(path, 4)
    source.cells[0].source += "\nDue on Friday.\n=== BEGIN MARK SCHEME\nSecret\n=== END MARK SCHEME"
    source.cells[-1].source = "Secret"  # A solution cell without delimiters.
    nbformat.write(source, path)
    build_assignments(tmp_path, [Student("s1")], overwrite=True)
    assert nbformat.read(path, 4) == source
    text = layout.get_handout_path("template", "s1").read_text(encoding="utf-8")
    assert "Due on Friday" in text
    assert "Secret" not in text


def test_unclosed_solution_region_is_rejected():
    assignment = make_assignment(TEMPLATE)
    assignment.cells[-1].source = "=== BEGIN SOLUTION\nSecret"
    with pytest.raises(ValueError, match="no END SOLUTION"):
        make_handout(assignment)
