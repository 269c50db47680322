"""Collect the notebooks of an LMS download into nbgrader's `submitted` directory."""

import hashlib
import json
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from smallval._output import list_files, write_atomically
from smallval.grading.layout import CourseLayout
from smallval.grading.roster import Student, load_roster, split_name
from smallval.teaching.assignment import normalize_student_id

METADATA_KEY = "smallval_assignment"  # A notebook's metadata holds the assignment's name here.
MAX_NOTEBOOK_BYTES = 50_000_000
# Each matches the start of a path component, which the LMS writes and the student cannot choose.
LMS_PATTERNS = (
    r"(?P<student>.+?)_\d+_assignsubmission_file",  # Moodle: the name.
    r"[^_]+_(?:LATE_|late_)?(?P<student>\d+)_\d+_.*\.ipynb$",  # Canvas: the user ID.
    r".+?_(?P<student>[^_]+)_attempt_\d{4}-",  # Blackboard: the user name.
)
# Hidden files, archivers' metadata, and the receipt that Blackboard adds to each attempt.
IGNORED_PATH = re.compile(r"(^|/)(\.[^./]|__MACOSX/)|_attempt_[\d-]+\.txt$")


def collect_submissions(layout: CourseLayout, downloads: Sequence[Path]) -> list[str]:
    """Store the notebooks in `downloads` (zip files or directories); return a line per problem.

    The submitter comes from a file's path, never from its contents. Every version of a submission
    is kept in `collected`, and a version that is already there does not replace a later one.
    """
    students = load_roster(layout.roster_path)
    if not students:
        raise ValueError("collecting needs a roster: run `smallval course` with --roster first")
    assignments = layout.list_assignments()
    problems = []
    submissions = []
    for download in downloads:
        candidates: dict[tuple[str, str], dict[bytes, str]] = defaultdict(dict)
        for name, content in _read_download(download):
            try:
                assignment = _read_assignment_name(content, assignments)
                candidates[assignment, find_submitter(name, students).id][content] = name
            except ValueError as error:
                problems.append(f"Not collected: {name!r}: {error}")
        for (assignment, student_id), versions in candidates.items():
            if len(versions) == 1:
                submissions.append((assignment, student_id, next(iter(versions))))
            else:
                problems.append(
                    f"Not collected: {student_id} has different notebooks for {assignment}; "
                    f"keep one of {list(versions.values())}"
                )
    for assignment, student_id, content in submissions:
        try:
            _store_submission(layout, assignment, student_id, content)
        except ValueError as error:
            problems.append(f"Not collected: {assignment} of {student_id}: {error}")
    return problems


def find_submitter(file_name: str, students: Sequence[Student]) -> Student:
    """Return the student whom the outermost possible part of `file_name` names, or raise."""
    students_by_id = {normalize_student_id(student.id): student for student in students}
    advice = "pass the notebook separately, named ID.ipynb"
    for part in PurePosixPath(file_name).parts:
        lms_match = next(filter(None, (re.match(each, part) for each in LMS_PATTERNS)), None)
        label = lms_match["student"] if lms_match else part.removesuffix(".ipynb")
        if not lms_match and normalize_student_id(label) in students_by_id:
            return students_by_id[normalize_student_id(label)]
        matches = _match_students(label, students)
        if len(matches) == 1:
            return matches[0]
        if matches:
            student_ids = ", ".join(student.id for student in matches)
            raise ValueError(f"{label!r} could be any of {student_ids}: {advice}")
        if lms_match:  # The rest of the path is the student's own choice.
            break
    raise ValueError(f"its name matches nobody in the roster: add the student, or {advice}")


def _match_students(label: str, students: Iterable[Student]) -> list[Student]:
    """Return the students with `label` as their ID, an alias, or their name in any word order."""
    id_key = normalize_student_id(label)
    words = split_name(label)
    return [
        student
        for student in students
        if id_key in map(normalize_student_id, [student.id, *student.aliases])
        or (words and words == split_name(student.name))
    ]


def _read_download(path: Path) -> Iterator[tuple[str, bytes]]:
    """Yield the relative path and the content, truncated after the size limit, of each file."""
    if path.is_dir():
        for name, file_path in list_files(path).items():
            if not IGNORED_PATH.search(name):
                with file_path.open("rb") as file:
                    yield name, file.read(MAX_NOTEBOOK_BYTES + 1)
    elif path.suffix == ".ipynb":
        yield path.name, path.read_bytes()
    else:
        try:
            with zipfile.ZipFile(path) as archive:
                for member in archive.infolist():
                    if not member.is_dir() and not IGNORED_PATH.search(member.filename):
                        with archive.open(member) as member_file:
                            yield member.filename, member_file.read(MAX_NOTEBOOK_BYTES + 1)
        except (zipfile.BadZipFile, zlib.error) as error:
            raise ValueError(f"{path} cannot be read as a zip file: {error}") from None


def _read_assignment_name(content: bytes, assignments: Sequence[str]) -> str:
    if len(content) > MAX_NOTEBOOK_BYTES:
        raise ValueError(f"it exceeds the limit of {MAX_NOTEBOOK_BYTES:,} bytes")
    try:
        assignment = json.loads(content)["metadata"].get(METADATA_KEY)
    except ValueError, LookupError, TypeError, AttributeError:
        raise ValueError("it is not a notebook") from None
    if assignment not in assignments:
        raise ValueError("it is not a hand-out of this course")
    return assignment


def _store_submission(
    layout: CourseLayout, assignment: str, student_id: str, content: bytes
) -> None:
    """Make `content` the submission. Raise ValueError if a later upload has replaced it."""

    def get_version_path(version: bytes) -> Path:
        digest = hashlib.sha256(version).hexdigest()[:12]
        return layout.get_notebook_path("collected", assignment, student_id).with_stem(digest)

    path = layout.get_notebook_path("submitted", assignment, student_id)
    if path.exists():
        previous = path.read_bytes()  # The lecturer may have edited it, or put it there.
        if get_version_path(content).exists():
            if previous != content and get_version_path(previous).exists():
                raise ValueError(
                    f"it is an earlier version; to grade it instead, delete {path} and repeat"
                )
            return
        write_atomically(get_version_path(previous), previous)
    write_atomically(path, content)
    write_atomically(get_version_path(content), content)
