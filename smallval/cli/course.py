"""`smallval course`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from smallval.cli._options import add_output_options

PARTS = ("lessons", "nbgrader", "quizzes")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("chapters", nargs="*", metavar="CHAPTER", help="default: all")
    parser.add_argument(
        "--seed",
        type=int,
        default=0,
        metavar="N",
        help="seed of the student and solution notebooks, but not of the assignments (default: 0)",
    )
    parser.add_argument(
        "--roster", type=Path, metavar="FILE", help="students to add: a CSV or Excel file"
    )
    parser.add_argument(
        "--id-column", metavar="HEADER", help="the roster's column of IDs (default: detected)"
    )
    parser.add_argument(
        "--only",
        choices=PARTS,
        help="write one part; lessons are the student notebooks, the solutions and the slides",
    )
    add_output_options(parser, Path("_build/course"))


def run_command(args: Namespace) -> Iterator[object]:
    """Write student notebooks, solutions, slides, graded assignments and quizzes."""
    from smallval.grading.roster import read_roster
    from smallval.publishing import sources
    from smallval.publishing.course import build_course

    parts = [args.only] if args.only else PARTS
    if args.seed < 0:
        raise ValueError(f"--seed must be non-negative; got {args.seed}")
    if args.id_column and not args.roster:
        raise ValueError("--id-column needs --roster")
    if args.roster and "nbgrader" not in parts:
        raise ValueError(f"--roster has no effect with --only {args.only}")
    chapters = [sources.find_chapter(name) for name in args.chapters] or sources.list_lessons()
    students = read_roster(args.roster, args.id_column) if args.roster else []
    if students:
        yield f"Students in {args.roster.name}: {len(students)}; the first ID is {students[0].id}"
    yield from build_course(
        args.out, chapters, args.seed, students=students, parts=parts, overwrite=args.overwrite
    )
