"""`smallval assess`: its options, and the steps from a file to a report."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from smallval.cli._options import MODEL_NAMES, add_jobs_option, add_output_options
from smallval.cli._table_options import (
    add_table_options,
    get_output_directory,
    read_table_from_options,
    translate_errors,
    translate_notes,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `smallval assess`."""
    add_table_options(parser)
    add = parser.add_argument_group("external validation and prediction").add_argument
    add("--test", type=Path, metavar="FILE", help="new subjects to predict, with or without labels")
    add("--test-sheet", metavar="NAME", help="its worksheet (default: as --sheet)")
    add("--test-metadata", type=Path, metavar="FILE", help="its sample sheet (default: --metadata)")
    add("--new-subjects", action="store_true", help="its IDs restart, but its subjects are new")

    group = parser.add_argument_group("analysis and output")
    add = group.add_argument
    add(
        "--model",
        type=str.lower,
        default="default",
        metavar="NAME",
        help=f"one of {MODEL_NAMES} (default: default, which is SmallSampleClassifier)",
    )
    add(
        "--covariate",
        action="append",
        default=[],
        dest="covariates",
        metavar="COLUMN",
        help="find what the features add to this column, such as age; can be repeated",
    )
    add("--prevalence", type=float, metavar="FRACTION", help="for predictive values, e.g. 0.05")
    add("--target", type=float, metavar="ACCURACY", help="find the n for this accuracy, e.g. 0.85")
    add("--width", type=float, metavar="WIDTH", help="find the n for this interval width, e.g. 0.1")
    add("--permutations", type=int, default=999, metavar="N", help="how many to run (default: 999)")
    add("--seed", type=int, default=0, metavar="N", help="seed of every random draw (default: 0)")
    add_jobs_option(group)
    add_output_options(group, "TABLE-assessment")
    add("--json", action="store_true", help="print the summary as JSON, and nothing else")


def run_command(args: argparse.Namespace) -> Iterator[object]:
    """Assess your own table: accuracy, significance, effect sizes and the sample size needed."""
    from smallval.reporting.files import PAGE_NAME, format_json
    from smallval.study import assess, read_test_table, write_report
    from smallval.study.report.output import PREDICTIONS_NAME, check_study_directory
    from smallval.study.report.terminal import format_summary

    out = get_output_directory(args, "assessment")
    has_test = args.test is not None
    if not has_test and (args.test_sheet or args.test_metadata or args.new_subjects):
        raise ValueError("--test-sheet, --test-metadata and --new-subjects need --test")
    with translate_errors(args):
        inputs = [args.table, args.metadata, args.test, args.test_metadata]
        check_study_directory(out, args.overwrite, inputs, has_predictions=has_test)
        table = read_table_from_options(args)
        test = None
        if has_test:
            test = read_test_table(
                args.test, table, sheet=args.test_sheet, metadata=args.test_metadata
            )
        study = assess(
            table,
            model=args.model,
            permutations=args.permutations,
            rng=args.seed,
            target=args.target,
            width=args.width,
            jobs=args.jobs,
            prevalence=args.prevalence,
            test=test,
            new_subjects=args.new_subjects,
        )
    summary = write_report(translate_notes(study, args), out, table, overwrite=args.overwrite)
    if args.json:
        yield format_json(summary)
    else:
        yield f"{format_summary(summary)}\n\nReport: {out / PAGE_NAME}"
        if has_test:
            yield f"Predictions: {out / PREDICTIONS_NAME}"
