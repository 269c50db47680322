"""The options that read a study's table, which `assess`, `compare` and `plan` share."""

import argparse
import inspect
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from smallval.study import Table

TABLE_HELP = (
    "a file with one row per sample: delimited text, a workbook, SPSS, Stata, Parquet, ARFF or a "
    "GEO series matrix"
)
# The options whose Python parameter has another name.
OPTION_BY_PARAMETER = {"subjects": "subject", "rng": "seed", "covariates": "covariate"}
# A parameter in a library message: `name`, `name=True`, `name="value"`, or "name must be ...".
_PARAMETER = re.compile(r'`(\w+)(?:=(?:True|"([^"`]*)"))?`|^(\w+)(?= must )')


def add_table_options(parser: argparse.ArgumentParser, is_required: bool = True) -> None:
    """Add TABLE and the options of `read_table`. Unless `is_required`, TABLE is --table."""
    parser.epilog = "Give a COLUMN by name or by position: 1 is the first, and -1 the last."
    add = parser.add_argument
    add("table" if is_required else "--table", type=Path, metavar="TABLE", help=TABLE_HELP)
    add("--label", required=is_required, metavar="COLUMN", help="the column that holds the classes")
    add("--positive", metavar="VALUE", help="the class to detect, such as the disease")
    add("--negative", metavar="VALUE", help="the class to compare it with, if there are several")
    add("--metadata", type=Path, metavar="FILE", help="a sample sheet to join on the sample ID")
    add("--metadata-sheet", metavar="NAME", help="the sample sheet's worksheet, in FILE or TABLE")

    add = parser.add_argument_group("subjects and batches (inferred by default)").add_argument
    add("--subject", metavar="COLUMN", help="the column of subject IDs")
    add("--subject-pattern", metavar="REGEX", help="the part of that column that is the subject")
    add("--independent", action="store_true", help="every row is a different subject")
    add("--batch", metavar="COLUMN", help="the column of batches, sites, plates or scanners")

    add = parser.add_argument_group("columns (each option can be repeated)").add_argument
    for option, metavar, help_text in [
        ("--ignore", "COLUMN", "never use this column as a feature"),
        ("--keep", "COLUMN", "use this column, though it looks like an ID or like the label"),
        ("--categorical", "COLUMN", "this column's values are categories, even if numbers"),
        ("--missing", "TEXT", "one more way to write a missing value, such as ND or -999"),
    ]:
        add(option, action="append", default=[], metavar=metavar, help=help_text)

    add = parser.add_argument_group("the file's format (detected by default)").add_argument
    add("--sheet", metavar="NAME", help="a workbook's sheet, by name or position (default: first)")
    add("--header-row", type=int, metavar="N", help="the row of column names, or 0 for none")
    add("--transpose", action="store_true", help="the samples are in columns")
    add("--separator", metavar="CHARACTER", help="what separates the cells, such as ';' or tab")
    add("--decimal", choices=["point", "comma"], help="how to read numbers such as 1,250")
    add("--encoding", metavar="NAME", help="if not Unicode or Windows-1252, such as cp1251 or gbk")


def read_table_from_options(args: argparse.Namespace) -> Table:
    """Call `read_table` with the options in `args`. Its errors and notes name those options."""
    from smallval.study import read_table

    if args.label is None:
        raise ValueError("--table needs --label, the column that holds the classes")
    parameters = inspect.signature(read_table).parameters
    options = {name: value for name, value in vars(args).items() if name in parameters}
    with translate_errors(args):
        return translate_notes(read_table(args.table, **options), args)


def get_output_directory(args: argparse.Namespace, suffix: str) -> Path:
    """Return --out, or else the table's name without its extension, followed by "-`suffix`"."""
    return args.out or Path(f"{Path(args.table.name.removesuffix('.gz')).stem}-{suffix}")


@contextmanager
def translate_errors(args: argparse.Namespace) -> Iterator[None]:
    """Apply `translate_parameters` to the message of a ValueError raised in the block."""
    try:
        yield
    except ValueError as error:
        raise ValueError(translate_parameters(str(error), vars(args))) from error


def translate_notes(result: Any, args: argparse.Namespace) -> Any:
    """Return a copy of the dataclass `result`, with `translate_parameters` applied to its notes."""
    return replace(result, notes=[translate_parameters(note, vars(args)) for note in result.notes])


def translate_parameters(message: str, option_names: Collection[str]) -> str:
    """Replace each Python parameter that `message` names by its command-line option."""

    def format_option(match: re.Match[str]) -> str:
        parameter = match[1] or match[3]
        name = OPTION_BY_PARAMETER.get(parameter, parameter)
        if name not in option_names and parameter not in option_names:
            return match[0]
        option = f"--{name.replace('_', '-')}"
        return f"{option} {match[2]}" if match[2] else option

    return _PARAMETER.sub(format_option, message)
