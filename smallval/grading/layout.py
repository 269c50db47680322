"""The paths of a course's nbgrader directory."""

from dataclasses import dataclass
from pathlib import Path

DIRECTORY_NAME = "nbgrader"
NOTEBOOK_SUFFIX = "_assignment.ipynb"  # So that a hand-out does not replace a student's chapter.


@dataclass(frozen=True)
class CourseLayout:
    """The nbgrader directory at `root`. Each assignment is one notebook."""

    root: Path

    @property
    def config_path(self) -> Path:
        return self.root / "nbgrader_config.py"

    @property
    def roster_path(self) -> Path:
        return self.root / "roster.json"

    @property
    def log_path(self) -> Path:
        return self.root / "grading.log"

    def get_notebook_path(self, step: str, assignment: str, student_id: str = ".") -> Path:
        """Return a notebook's path at one of nbgrader's steps, such as "source" or "submitted"."""
        return self.root / step / student_id / assignment / (assignment + NOTEBOOK_SUFFIX)

    def get_handout_path(self, assignment: str, student_id: str | None = None) -> Path:
        """Return the path of one student's hand-out, or for None the hand-out without an ID."""
        subdirectory = "." if student_id is None else f"by_student/{student_id}"
        return self.root / "handouts" / subdirectory / (assignment + NOTEBOOK_SUFFIX)

    def list_assignments(self) -> list[str]:
        names = sorted(path.name for path in self.root.glob("source/*"))
        return [name for name in names if self.get_notebook_path("source", name).is_file()]

    def list_submitters(self, assignment: str) -> list[str]:
        """Return the IDs of the students who have submitted `assignment`."""
        paths = sorted(self.root.glob(f"submitted/*/{assignment}/{assignment}{NOTEBOOK_SUFFIX}"))
        return [path.parent.parent.name for path in paths]
