"""What an assignment notebook calls: the student's seed, and the visible and hidden tests."""

import contextlib
import hashlib
import io
import os
import sys
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any


class StudentIDError(ValueError):
    """The notebook has no student ID, or one other than that of the student being graded."""


def normalize_student_id(student_id: object) -> str:
    """Return the form in which IDs are compared: without letter case or a number's leading zeros.

    Examples
    --------
    >>> normalize_student_id(" AB12 "), normalize_student_id("00417"), normalize_student_id(417)
    ('ab12', '417', '417')
    """
    text = unicodedata.normalize("NFKC", str(student_id)).strip().casefold()
    return str(int(text)) if text.isdecimal() else text


def compute_student_seed(student_id: object, assignment: str) -> int:
    """Return the seed of one student's data for one assignment.

    During autograding the ID is nbgrader's, which a notebook's cells do not determine.

    Parameters
    ----------
    student_id : str or int
        The ID that is written in the notebook.
    assignment : str
        The name of the assignment.

    Returns
    -------
    int
        A seed from 0 to 2**31 - 1.

    Raises
    ------
    StudentIDError
        During autograding, if `student_id` is another student's. At other times, if it is empty.

    Examples
    --------
    >>> compute_student_seed("AB12", "01_noise") == compute_student_seed("ab12", "01_noise")
    True
    """
    key = normalize_student_id(student_id)
    if os.environ.get("NBGRADER_EXECUTION") == "autograde":
        graded_id = Path.cwd().parent.name  # The kernel runs in autograded/STUDENT/ASSIGNMENT.
        if key not in ("", normalize_student_id(graded_id)):
            raise StudentIDError(
                f"student_id is {student_id!r}, but the submitter is {graded_id!r}"
            )
        key = normalize_student_id(graded_id)
    if not key:
        raise StudentIDError("Type your ID in the cell that sets student_id, and run all cells.")
    digest = hashlib.sha256(f"{assignment}/{key}".encode()).digest()
    return int.from_bytes(digest) % 2**31


def check_answered(answer: Any) -> None:
    """Print whether `answer` has replaced the placeholder. An exception would stop "Run All"."""
    if answer is ... or answer is None:
        print("Not answered yet: replace the ... in the answer cell.", file=sys.stderr)
    else:
        print("Answered. The answer is graded after you submit the notebook.")


def run_hidden_test(
    test: Callable[[Any, int], None], answer: Any, student_id: object, assignment: str
) -> None:
    """Call ``test(answer, seed)`` with the student's seed, whatever the notebook's `seed` is."""
    # nbgrader gives no points for a cell that writes to stderr, as a warning or progress bar does.
    with contextlib.redirect_stderr(io.StringIO()):
        test(answer, compute_student_seed(student_id, assignment))
