"""The `smallval` command.

Each subcommand is a module with `add_arguments(parser)` and `run_command(args)`. The latter yields
the lines to print, its docstring is the help text, and it does its own imports, so that --help
loads no numerical library.
"""

import argparse
import io
import sys
from collections.abc import Sequence
from typing import NoReturn

from smallval._garbage_collection import reduce_garbage_collection
from smallval._interrupts import propagate_interrupt
from smallval._output import OverwriteError
from smallval.cli import (
    assess,
    book,
    compare,
    course,
    grade,
    lab,
    plan,
    preview,
    refresh,
    reproduce,
    run,
    slides,
)

COMMANDS = (
    lab,
    book,
    run,
    reproduce,
    course,
    grade,
    slides,
    assess,
    compare,
    plan,
    refresh,
    preview,
)


class OneLineErrorParser(argparse.ArgumentParser):
    """An argument parser that reports an error without the usage text."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")


def build_parser() -> argparse.ArgumentParser:
    """Return the parser of `smallval` and its subcommands."""
    parser = OneLineErrorParser(prog="smallval", description="Machine learning with few samples.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in COMMANDS:
        name = command.__name__.rpartition(".")[2]
        summary = command.run_command.__doc__
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(run_command=command.run_command)
        command.add_arguments(subparser)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line `argv` (by default `sys.argv[1:]`), and return its exit status."""
    args = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The terminal's encoding may lack a character of a column or file name.
        sys.stdout.reconfigure(errors="backslashreplace")
    reduce_garbage_collection()
    try:
        with propagate_interrupt():
            for line in args.run_command(args):
                print(line, flush=True)
    except OverwriteError as error:
        _print_error(f"{error}: choose another --out, or pass --overwrite")
        return 1
    except (ValueError, OSError) as error:
        if getattr(args, "traceback", False):
            print(*getattr(error, "__notes__", []), file=sys.stderr)
        _print_error(str(error))
        return 1
    except MemoryError as error:
        _print_error(f"out of memory. {error}")
        return 1
    except KeyboardInterrupt:
        print("smallval: interrupted", file=sys.stderr)
        return 130
    return 0


def _print_error(message: str) -> None:
    print("smallval: error:", *message.split(), file=sys.stderr)
