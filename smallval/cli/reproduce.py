"""`smallval reproduce`."""

import importlib
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

from smallval.cli._options import add_output_options, add_parameter_option

STUDIES = ("larracy", "real_data", "qvt", "calibration")
# The keyword arguments of a study's `reproduce` that have their own option, and not -p.
OPTION_KEYWORDS = ("jobs", "cache", "data", "overwrite")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("study", choices=STUDIES)
    add("--list", action="store_true", help="show parameters and their defaults")
    add_output_options(parser, "_build/STUDY")
    add_parameter_option(parser)
    add("--jobs", type=int, default=-1, metavar="N", help="number of workers (default: all cores)")
    add("--no-cache", dest="cache", action="store_false", help="neither read nor write the cache")
    add("--data", type=Path, metavar="DIR", help="read the data sets from DIR, and download none")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def run_command(args: Namespace) -> Iterator[object]:
    """Recompute a study's result tables. An interrupted run resumes."""
    from smallval.papers.cluster import use_dask_cluster
    from smallval.publishing.parameters import get_keyword_parameters, parse_values

    study = importlib.import_module(f"smallval.papers.{args.study}")
    declared = get_keyword_parameters(study.reproduce, skip=("out", *OPTION_KEYWORDS))
    if args.list:
        yield from (f"{name} = {parameter.default!r}" for name, parameter in declared.items())
        return
    parameters = parse_values(args.parameters, declared)
    if args.jobs == 0:
        raise ValueError("--jobs must be a number of workers, or -1 for all cores; got 0")
    if args.data and not args.data.is_dir():
        raise ValueError(f"--data {args.data} is not a directory")
    output_directory = args.out or Path("_build", args.study)
    options = {name: getattr(args, name) for name in OPTION_KEYWORDS}
    with use_dask_cluster(args.scheduler) if args.scheduler else nullcontext():
        tables = study.reproduce(output_directory, **options, **parameters)
    if "claims" in tables:
        counts = tables["claims"]["verdict"].value_counts()
        yield "Claims: " + ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    yield f"Wrote {len(tables)} tables to {output_directory}"
