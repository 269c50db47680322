"""Options that several subcommands share."""

from argparse import ArgumentParser, _ActionsContainer
from pathlib import Path

# The keys of `MODEL_DESCRIPTIONS`, which --help would be slow to import.
MODEL_NAMES = (
    "default, svm, logistic, lda, forest, ig, qvt-ig, lasso, qvt-lasso, boruta, qvt-boruta"
)
PRESETS = ("course", "small", "unusual")


def add_output_options(parser: _ActionsContainer, default: Path | str) -> None:
    """Add --out and --overwrite.

    A Path `default` is the default of --out. A str only describes it, and --out defaults to None.
    """
    parser.add_argument(
        "--out",
        type=Path,
        default=default if isinstance(default, Path) else None,
        metavar="DIR",
        help=f"the output directory (default: {default})",
    )
    parser.add_argument(
        "--overwrite",
        action="store_true",
        help="replace files that smallval did not write, or that have been modified",
    )


def add_jobs_option(parser: _ActionsContainer) -> None:
    """Add --jobs, the `jobs` parameter of `assess` and `compare_models`."""
    parser.add_argument(
        "--jobs",
        type=int,
        metavar="N",
        help="the most worker processes for slow models; -1 is all cores (default: up to 8)",
    )


def add_parameter_option(parser: ArgumentParser) -> None:
    """Add -p NAME VALUE, which can be repeated."""
    parser.add_argument(
        "-p",
        "--parameter",
        dest="parameters",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a parameter; write a list as 10,20,40",
    )


def add_execution_options(parser: ArgumentParser) -> None:
    """Add -p, --preset and --traceback, for a subcommand that executes chapters."""
    add_parameter_option(parser)
    parser.add_argument("--preset", choices=PRESETS, help="start from a stored set of values")
    parser.add_argument("--traceback", action="store_true", help="show where a chapter failed")
