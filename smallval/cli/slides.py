"""`smallval slides`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from smallval.cli._options import add_output_options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "notebook", type=Path, metavar="NOTEBOOK", help="such as course/slides/lecture-1.ipynb"
    )
    add_output_options(parser, Path("_build/slides"))


def run_command(args: Namespace) -> Iterator[object]:
    """Render a lecture notebook that you have edited as HTML slides, executing nothing."""
    import nbformat

    from smallval._output import OutputDirectory
    from smallval.publishing.slides import get_slide_type, render_slides

    try:
        notebook = nbformat.read(args.notebook, as_version=4)
    except ValueError, AttributeError, nbformat.ValidationError:
        raise ValueError(f"{args.notebook} is not a Jupyter notebook (.ipynb)") from None
    if "slide" not in map(get_slide_type, notebook.cells):
        raise ValueError(
            f"{args.notebook} has no cell whose slide type is Slide: "
            "start from a lecture notebook that `smallval course` writes"
        )
    html = render_slides(notebook, notebook.metadata.get("title", args.notebook.stem))
    output = OutputDirectory(args.out, overwrite=args.overwrite)
    yield from output.write_files({f"{args.notebook.stem}.html": html})
