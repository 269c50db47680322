"""`smallval plan`: its options, and the steps from assumptions or a pilot to a report."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

from smallval.cli._options import add_jobs_option, add_output_options
from smallval.cli._table_options import (
    add_table_options,
    get_output_directory,
    read_table_from_options,
    translate_errors,
)

ASSUMPTION_NAMES = ("effects", "n_features", "correlation")
# An effect, optionally after a count: "0.6" or "8x0.6".
_EFFECT = re.compile(r"(?:(\d{1,5})[x×*])?([+-]?(?:\d+\.?\d*|\.\d+))", re.IGNORECASE)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `smallval plan`."""
    add = parser.add_argument
    add(
        "--target",
        type=float,
        required=True,
        metavar="ACCURACY",
        help="the true balanced accuracy that the final model should reach, such as 0.75",
    )
    add(
        "--effects",
        type=parse_effects,
        metavar="LIST",
        help="each informative feature's difference in mean, in standard deviations: 0.8,0.5,0.5, "
        "or 8x0.6 for eight of 0.6. To plan from a pilot, give --table instead",
    )
    add("--n-features", type=int, metavar="N", help="all features (default: those of --effects)")
    add("--correlation", type=float, metavar="R", help="of every pair of features (default: 0)")
    add_table_options(parser, is_required=False)

    group = parser.add_argument_group("analysis and output")
    add = group.add_argument
    add("--assurance", type=float, metavar="P", help="the chance of reaching it (default: 0.8)")
    add(
        "--prevalence",
        type=float,
        metavar="FRACTION",
        help="the positive class's fraction of the subjects (default: 0.5, or the pilot's)",
    )
    add(
        "--model",
        type=str.lower,
        metavar="NAME",
        help="default, svm, logistic, lda, forest, or another model of `smallval compare`",
    )
    add("--max-n", type=int, metavar="N", help="the most subjects to consider (default: 1000)")
    add(
        "--studies", type=int, metavar="N", help="how many to simulate at the answer (default: 300)"
    )
    add("--seed", type=int, default=0, metavar="N", help="seed of every random draw (default: 0)")
    add_jobs_option(group)
    add_output_options(group, "study-plan, or TABLE-plan")
    add("--json", action="store_true", help="print the summary as JSON, and nothing else")


def parse_effects(text: str) -> str | list[float]:
    """Return the effects in a list such as "1.0,8x0.6", or the name of a discriminability level."""
    if text.isalpha():
        return text.lower()
    effects = []
    for item in re.split(r"[,\s]+", text.strip("[], ")):
        match = _EFFECT.fullmatch(item)
        if match is None:
            raise argparse.ArgumentTypeError(
                f"expected a list such as 0.8,0.5 or 8x0.6; got {text!r}"
            )
        effects += [float(match[2])] * int(match[1] or 1)
    # Decimal commas would silently turn 0,6 into the two effects 0 and 6.
    if re.search(r"(?<![\d.])\d+,\d+(?![\d.x×*])", text) and 0 in effects:
        raise argparse.ArgumentTypeError(f"write decimals with a point, as in 0.6; got {text!r}")
    return effects


def run_command(args: argparse.Namespace) -> Iterator[object]:
    """Plan a study: the sample size at which most studies reach a target accuracy."""
    from smallval.inference import plan_sample_size
    from smallval.reporting.files import PAGE_NAME, check_report_directory, format_json
    from smallval.study import fit_simulation, write_plan_report
    from smallval.study.report.plan import format_plan

    names = (*ASSUMPTION_NAMES, "target", "assurance", "prevalence", "model", "max_n", "studies")
    options = {name: value for name in names if (value := getattr(args, name)) is not None}
    if args.table is None and (args.effects is None or args.label is not None):
        raise ValueError("give --effects and --n-features, or --table and --label")
    if args.table is not None and not options.keys().isdisjoint(ASSUMPTION_NAMES):
        raise ValueError("--table replaces --effects, --n-features and --correlation: omit those")

    out = get_output_directory(args, "plan") if args.table else args.out or Path("study-plan")
    with translate_errors(args):
        check_report_directory(out, args.overwrite, inputs=[args.table, args.metadata])
        table = read_table_from_options(args) if args.table else None
        population = fit_simulation(table) if table else None
        plan = plan_sample_size(population=population, rng=args.seed, jobs=args.jobs, **options)
    summary = write_plan_report(plan, out, table, overwrite=args.overwrite)
    if args.json:
        yield format_json(summary)
    else:
        yield f"{format_plan(summary)}\n\nReport: {out / PAGE_NAME}"
