"""`smallval compare`: its options, and the steps from a file to a report."""

import argparse
from collections.abc import Iterator

from smallval.cli._options import MODEL_NAMES, add_jobs_option, add_output_options
from smallval.cli._table_options import (
    add_table_options,
    get_output_directory,
    read_table_from_options,
    translate_errors,
    translate_notes,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `smallval compare`."""
    add_table_options(parser)
    group = parser.add_argument_group("analysis and output")
    add = group.add_argument
    add(
        "--model",
        action="extend",
        type=lambda text: text.lower().replace(",", " ").split(),
        metavar="NAME",
        help="a model to compare; repeat it, or write a list as svm,lda. The names are "
        f"{MODEL_NAMES}, and the groups qvt (the last six), all, and fast (the default: all but "
        "the forest and Boruta)",
    )
    add("--seed", type=int, default=0, metavar="N", help="seed of every random draw (default: 0)")
    add_jobs_option(group)
    add_output_options(group, "TABLE-comparison")
    add("--json", action="store_true", help="print the summary as JSON, and nothing else")


def run_command(args: argparse.Namespace) -> Iterator[object]:
    """Compare models on your own table: paired differences, and the winner's corrected score."""
    from smallval.reporting.files import PAGE_NAME, check_report_directory, format_json
    from smallval.study import compare_models, write_comparison_report
    from smallval.study.report.comparison import format_comparison

    out = get_output_directory(args, "comparison")
    with translate_errors(args):
        check_report_directory(out, args.overwrite, inputs=[args.table, args.metadata])
        table = read_table_from_options(args)
        comparison = compare_models(table, models=args.model, rng=args.seed, jobs=args.jobs)
    comparison = translate_notes(comparison, args)
    summary = write_comparison_report(comparison, out, table, overwrite=args.overwrite)
    if args.json:
        yield format_json(summary)
    else:
        yield f"{format_comparison(summary)}\n\nReport: {out / PAGE_NAME}"
