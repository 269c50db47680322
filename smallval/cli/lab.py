"""`smallval lab`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

MAX_PORT = 65_535


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--out",
        type=Path,
        default=Path("smallval-lab"),
        metavar="DIR",
        help="the working directory, in which your edits are kept (default: smallval-lab)",
    )
    add("--port", type=int, default=8888, metavar="N", help="the first port to try (default: 8888)")
    add("--no-browser", action="store_true", help="print the address, and open no browser")


def run_command(args: Namespace) -> Iterator[object]:
    """Copy the chapters to a working directory, and open JupyterLab there."""
    from smallval.publishing.jupyterlab import serve_directory
    from smallval.publishing.workspace import START_PAGE, update_workspace

    if not 0 <= args.port <= MAX_PORT:
        raise ValueError(f"--port must be from 0 to {MAX_PORT}; got {args.port}")
    for path in update_workspace(args.out):
        yield f"Kept your {path}. To get the book's current version too, rename it and start again."
    yield f"Your notebooks are in {args.out.resolve()}. To stop JupyterLab, save and press Ctrl-C."
    serve_directory(args.out, START_PAGE, port=args.port, open_browser=not args.no_browser)
