"""`smallval grade`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

GRADES_NAME = "grades.csv"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "course", type=Path, metavar="COURSE", help="the --out of `smallval course`"
    )
    parser.add_argument(
        "downloads",
        nargs="*",
        type=Path,
        metavar="DOWNLOAD",
        help="submissions to collect first: a zip file from an LMS, a directory or a notebook",
    )
    parser.add_argument(
        "--overwrite", action="store_true", help=f"replace a {GRADES_NAME} that has been modified"
    )


def run_command(args: Namespace) -> Iterator[object]:
    """Collect and autograde a course's submissions, and write grades.csv."""
    from smallval._output import OutputDirectory, OverwriteError
    from smallval.grading.layout import DIRECTORY_NAME, CourseLayout
    from smallval.grading.submissions import collect_submissions

    layout = CourseLayout(args.course / DIRECTORY_NAME)
    if not layout.config_path.is_file():
        raise ValueError(f"{args.course} has no assignments: write them with `smallval course`")
    if not find_spec("nbgrader"):
        raise ValueError("grading needs nbgrader: install smallval with the extra `grading`")
    from smallval.grading.gradebook import Grader

    output = OutputDirectory(args.course, overwrite=args.overwrite)
    try:
        output.check_files([GRADES_NAME])
    except OverwriteError as error:  # The usual advice names --out, which this command lacks.
        raise ValueError(f"{error}: rename it, or pass --overwrite") from None
    if args.downloads:
        yield from collect_submissions(layout, args.downloads)
    grader = Grader(layout)
    yield from grader.grade_submissions()
    for assignment in layout.list_assignments():
        if student_ids := layout.list_submitters(assignment):
            yield f"{assignment}: {len(student_ids)} submitted"
    # Excel reads a CSV file as UTF-8 only if it starts with a byte order mark.
    yield from output.write_files({GRADES_NAME: grader.format_grades().encode("utf-8-sig")})
