"""Autograde submissions with nbgrader, and export its gradebook as CSV."""

import contextlib
import csv
import io
import json
import logging
import os
import sysconfig
import warnings
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from nbgrader.api import Gradebook
from nbgrader.converters import Autograde, GenerateAssignment, NbGraderException
from nbgrader.converters.base import BaseConverter
from nbgrader.coursedir import CourseDirectory
from nbgrader.plugins import ExportPlugin
from traitlets.config.loader import PyFileConfigLoader

from smallval._interrupts import kill_kernels
from smallval._output import write_atomically
from smallval._progress import track_progress
from smallval.evaluation import compile_kernels
from smallval.grading.layout import CourseLayout
from smallval.grading.roster import load_roster
from smallval.teaching.assignment import StudentIDError

STUDENT_COLUMNS = ["student_id", "last_name", "first_name", "email"]
FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")
# Errors that can cost a correct answer its points.
REPORTED_ERRORS = (StudentIDError.__name__, "CellTimeoutError", "ModuleNotFoundError")
NOT_GRADED = "not graded"
KILL_INTERVAL_SECONDS = 0.1


class Grader:
    """Runs nbgrader on the directory of `layout`, with that directory's configuration."""

    def __init__(self, layout: CourseLayout) -> None:
        self.layout = layout
        self.config = PyFileConfigLoader(str(layout.config_path.absolute())).load_config()
        # nbgrader runs `alembic` from PATH, which lacks it unless the environment is activated.
        os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
        os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"  # The user's own python3 kernel lacks smallval.

    def grade_submissions(self) -> list[str]:
        """Autograde each submission that is newer than its grade; return a line per problem."""
        submissions = []
        for assignment in self.layout.list_assignments():
            student_ids = self.layout.list_submitters(assignment)
            submissions += [(assignment, student_id) for student_id in student_ids]
            if student_ids and not self._run_converter(GenerateAssignment, assignment):
                raise ValueError(f"nbgrader rejected {assignment}: see {self.layout.log_path}")
        pending = [submission for submission in submissions if self._is_pending(*submission)]
        if pending:
            compile_kernels()  # Compilation would count against the first submission's timeout.
        for assignment, student_id in track_progress(pending, "Grading"):
            self._autograde_submission(assignment, student_id)
        return [
            problem for submission in submissions for problem in self._find_problems(*submission)
        ]

    def format_grades(self) -> str:
        """Return CSV with a row per student, and a score column per assignment with submissions.

        A submission that nbgrader failed to execute is `NOT_GRADED`, whatever its database holds.
        """
        failures = {
            (assignment, student_id)
            for assignment in self.layout.list_assignments()
            for student_id in self.layout.list_submitters(assignment)
            if not self._read_graded_cells(assignment, student_id)
        }
        course = CourseDirectory(config=self.config)
        with Gradebook(course.db_url, course.course_id) as gradebook:
            _add_students(gradebook, self.layout)
            assignments = sorted(
                (assignment for assignment in gradebook.assignments if assignment.submissions),
                key=lambda assignment: assignment.name,
            )
            max_total = sum(assignment.max_score for assignment in assignments)
            rows: list[list[Any]] = [
                [*STUDENT_COLUMNS, *(each.name for each in assignments), "total", "max_total"]
            ]
            for student in gradebook.students:
                scores = {each.assignment.name: _get_score(each) for each in student.submissions}
                cells = [
                    NOT_GRADED if (each.name, student.id) in failures else scores.get(each.name)
                    for each in assignments
                ]
                total = sum(
                    (scores[name] for name in scores if (name, student.id) not in failures), 0.0
                )
                rows.append([*_get_student_cells(student), *cells, total, max_total])
        return format_csv(rows)

    def _is_pending(self, assignment: str, student_id: str) -> bool:
        graded = self.layout.get_notebook_path("autograded", assignment, student_id)
        inputs = [
            self.layout.get_notebook_path("source", assignment),
            self.layout.get_notebook_path("submitted", assignment, student_id),
        ]
        return not self._read_graded_cells(assignment, student_id) or any(
            path.stat().st_mtime > graded.stat().st_mtime for path in inputs
        )

    def _read_graded_cells(self, assignment: str, student_id: str) -> list[dict[str, Any]]:
        """Return the cells of an autograded notebook, or none if its grading did not finish.

        nbgrader writes the file before it executes it too, so a killed process leaves one behind.
        """
        path = self.layout.get_notebook_path("autograded", assignment, student_id)
        try:
            cells = json.loads(path.read_bytes())["cells"]
        except FileNotFoundError, ValueError:
            return []
        return cells if any(cell.get("execution_count") for cell in cells) else []

    def _autograde_submission(self, assignment: str, student_id: str) -> None:
        # In the main thread, nbclient would take Ctrl-C as a failure of the current submission.
        with ThreadPoolExecutor(1) as executor:
            future = executor.submit(self._run_converter, Autograde, assignment, student_id)
            try:
                future.result()
            except KeyboardInterrupt:
                while not future.done():  # The kernel may not have started yet.
                    kill_kernels()
                    wait([future], timeout=KILL_INTERVAL_SECONDS)
                raise

    def _run_converter(
        self, converter_class: type[BaseConverter], assignment: str, student_id: str = "*"
    ) -> bool:
        """Run one of nbgrader's converters, and return whether it succeeded."""
        course = CourseDirectory(
            config=self.config, assignment_id=assignment, student_id=student_id
        )
        with _log_to_file(self.layout.log_path), warnings.catch_warnings():
            # SQLAlchemy warns of the order in which nbgrader adds each submission's records.
            warnings.filterwarnings("ignore", "Object of type .* not in session")
            warnings.filterwarnings(
                "ignore", "Cell is missing an id"
            )  # One that nbgrader restored.
            try:
                converter_class(coursedir=course, config=self.config, force=True).start()
            except NbGraderException:
                return False
        return True

    def _find_problems(self, assignment: str, student_id: str) -> list[str]:
        cells = self._read_graded_cells(assignment, student_id)
        if not cells:
            return [f"Not graded: {assignment} of {student_id}: see {self.layout.log_path}"]
        messages = {
            f"Check {assignment} of {student_id}: {output['ename']}: {output['evalue']}".rstrip(
                ": "
            )
            for cell in cells
            for output in cell.get("outputs", [])
            if output.get("ename") in REPORTED_ERRORS
        }
        return sorted(messages)


class QuotedCsvExportPlugin(ExportPlugin):
    """The exporter of `nbgrader export`: nbgrader's own columns, with names written as text.

    nbgrader's own exporter quotes nothing, so a comma in a name shifts the scores.
    """

    def export(self, gradebook: Gradebook) -> None:
        _add_students(gradebook, CourseLayout(Path(self.parent.coursedir.root)))
        score_columns = ["raw_score", "late_submission_penalty", "score", "max_score"]
        rows: list[list[Any]] = [
            ["assignment", "duedate", "timestamp", *STUDENT_COLUMNS, *score_columns]
        ]
        for assignment in gradebook.assignments:
            if self.assignment and assignment.name not in map(str, self.assignment):
                continue
            submissions = {each.student.id: each for each in assignment.submissions}
            for student in gradebook.students:
                if self.student and student.id not in map(str, self.student):
                    continue
                timestamp = None
                scores = [0.0, 0.0, 0.0]
                if student.id in submissions:
                    graded = submissions[student.id]
                    timestamp = graded.timestamp
                    scores = [graded.score, graded.late_submission_penalty, _get_score(graded)]
                cells = [assignment.name, assignment.duedate, timestamp]
                rows.append([*cells, *_get_student_cells(student), *scores, assignment.max_score])
        write_atomically(Path(self.to or "grades.csv"), format_csv(rows).encode())


def format_csv(rows: Iterable[Sequence[Any]]) -> str:
    """Return `rows` as CSV, with an apostrophe before text that a spreadsheet would evaluate."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [
            f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_PREFIXES) else cell
            for cell in row
        ]
        for row in rows
    )
    return text.getvalue()


def _add_students(gradebook: Gradebook, layout: CourseLayout) -> None:
    for student in load_roster(layout.roster_path):
        gradebook.update_or_create_student(
            student.id,
            first_name=student.first_name,
            last_name=student.last_name,
            email=student.email,
        )


def _get_student_cells(student: Any) -> list[str | None]:
    return [student.id, student.last_name, student.first_name, student.email]


def _get_score(submission: Any) -> float:
    return max(0.0, submission.score - submission.late_submission_penalty)


@contextlib.contextmanager
def _log_to_file(path: Path) -> Iterator[None]:
    """Append nbgrader's errors, which go to the logger of traitlets, to `path`."""
    logger = logging.getLogger("traitlets")
    with contextlib.closing(logging.FileHandler(path, encoding="utf-8")) as handler:
        handler.setLevel(logging.ERROR)  # It warns of every hidden test that it restores.
        logger.addHandler(handler)
        try:
            yield
        finally:
            logger.removeHandler(handler)
