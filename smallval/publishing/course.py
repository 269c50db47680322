"""The course: notebooks, slides, assignments and quizzes, all made from the chapters."""

import copy
import hashlib
import json
from collections.abc import Collection, Sequence
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from smallval._output import FileContent, OutputDirectory
from smallval.grading.layout import DIRECTORY_NAME, CourseLayout
from smallval.grading.roster import Student
from smallval.publishing import sources
from smallval.publishing.assignments import make_assignment_files
from smallval.publishing.cells import get_tags
from smallval.publishing.execution import Job, execute_all
from smallval.publishing.lectures import LECTURES
from smallval.publishing.portable import make_portable_notebook
from smallval.publishing.quizzes import export_quiz
from smallval.publishing.slides import render_lecture
from smallval.publishing.sources import Chapter

PART_DIRECTORIES = {
    "lessons": ("student", "solutions", "slides"),
    "nbgrader": (DIRECTORY_NAME,),
    "quizzes": ("quizzes",),
}
PARAMETERS_COMMENT = "# These values override the defaults above, to run at a small scale."


def build_course(
    directory: Path,
    chapters: Sequence[Chapter],
    seed: int,
    *,
    students: Sequence[Student] = (),
    parts: Collection[str] = tuple(PART_DIRECTORIES),
    overwrite: bool = False,
) -> list[Path]:
    """Write the subdirectories of `directory` that `parts` names, and return them.

    The solutions are executed, so each has passed its self-checks on the data of `seed`. The
    slides show the book's full-scale results, and keep the chapters that earlier calls wrote.
    Each of `students` gets hand-outs, whose data depend on their ID and not on `seed`.
    """
    output = OutputDirectory(directory, overwrite=overwrite, is_unmodified=_matches_fingerprint)
    files: dict[str, FileContent] = {}
    if "nbgrader" in parts:
        layout = CourseLayout(directory / DIRECTORY_NAME)
        for path, text in make_assignment_files(layout, chapters, students).items():
            files[path.relative_to(directory).as_posix()] = text
    if "quizzes" in parts:
        for chapter in chapters:
            files |= {f"quizzes/{name}": content for name, content in export_quiz(chapter).items()}
    if "lessons" in parts:
        lectures = _plan_lectures(chapters, output)
        names = [name for chapter in chapters for name in _get_notebook_names(chapter.name)]
        names += [name + suffix for name in lectures for suffix in (".html", ".ipynb")]
        output.check_files([*files, *names])  # Before the slow step.
        files |= _make_chapter_notebooks(chapters, seed)
        for name, (heading, lecture_chapters) in lectures.items():
            for suffix, text in render_lecture(heading, lecture_chapters).items():
                files[name + suffix] = text
    output.write_files(files)
    return [directory / name for part in parts for name in PART_DIRECTORIES[part]]


def _make_chapter_notebooks(chapters: Sequence[Chapter], seed: int) -> dict[str, str]:
    """Execute `chapters`, and return their student and solution notebooks by file name."""
    jobs = {
        chapter.name: Job(chapter.read_source(), chapter.read_preset("course") | {"seed": seed})
        for chapter in chapters
    }
    files = {}
    for chapter_name, notebook in execute_all(jobs):
        solution = make_portable_notebook(notebook, has_siblings=True)
        for cell in solution.cells:
            if "injected-parameters" in get_tags(cell):
                cell.source = cell.source.replace("# Parameters", PARAMETERS_COMMENT).strip()
            if "solution" in get_tags(cell):
                cell.metadata.pop("jupyter", None)  # Unfold it.
        student_name, solution_name = _get_notebook_names(chapter_name)
        files[student_name] = nbformat.writes(make_student_notebook(solution)) + "\n"
        files[solution_name] = nbformat.writes(solution) + "\n"
    return files


def make_student_notebook(solution: NotebookNode) -> NotebookNode:
    """Return a copy of `solution` without its solution cells or any output."""
    notebook = copy.deepcopy(solution)
    notebook.cells = [cell for cell in notebook.cells if "solution" not in get_tags(cell)]
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = []
            cell.execution_count = None
    return notebook


def _get_notebook_names(chapter_name: str) -> tuple[str, str]:
    return f"student/{chapter_name}.ipynb", f"solutions/{chapter_name}.ipynb"


def _plan_lectures(
    chapters: Sequence[Chapter], output: OutputDirectory
) -> dict[str, tuple[str, list[Chapter]]]:
    """Return the heading and chapters of each lecture that includes any of `chapters`, by stem."""
    manifest = output.read_manifest()

    def is_in_course(chapter: Chapter) -> bool:
        names = _get_notebook_names(chapter.name)
        return chapter in chapters or any(
            name in manifest or (output.path / name).exists() for name in names
        )

    lectures = {}
    for number, (title, chapter_numbers) in enumerate(LECTURES.items(), 1):
        included = [
            chapter
            for chapter in sources.list_lessons()
            if int(chapter.name.partition("_")[0]) in chapter_numbers and is_in_course(chapter)
        ]
        if any(chapter in chapters for chapter in included):
            lectures[f"slides/lecture-{number}"] = (f"Lecture {number}: {title}", included)
    return lectures


def _matches_fingerprint(path: Path) -> bool:
    """Return whether `path` is an unedited notebook of 0.3.0, which stored a digest in each."""
    try:
        notebook = json.loads(path.read_bytes())
        source = "".join("".join(cell["source"]) for cell in notebook["cells"])
        return notebook["metadata"]["generated"] == hashlib.sha256(source.encode()).hexdigest()
    except ValueError, LookupError, TypeError:
        return False
