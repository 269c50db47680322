"""Build the site or the PDF: copy the book with newly executed notebooks, and run Jupyter Book."""

import gc
import io
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import Any

import nbformat
import yaml
from jupyter_book.sphinx import build_sphinx
from nbformat import NotebookNode

from smallval._output import OutputDirectory, list_files
from smallval._progress import show_status
from smallval.publishing import sources
from smallval.publishing.execution import Job, execute_all
from smallval.publishing.parameters import parse_values

type Notebooks = Mapping[str, NotebookNode]


def execute_book(pairs: Sequence[Sequence[str]], preset: str | None = None) -> Notebooks:
    """Execute every chapter, setting each (name, text) pair in those that have the parameter."""
    declared = {chapter: chapter.read_parameters() for chapter in sources.list_chapters()}
    all_parameters = {name: item for items in declared.values() for name, item in items.items()}
    unknown_pairs = [pair for pair in pairs if pair[0] not in all_parameters]
    parse_values(unknown_pairs, all_parameters)  # Raises ValueError with the closest name.
    jobs = {}
    for chapter, parameters in declared.items():
        values = parse_values([pair for pair in pairs if pair[0] in parameters], parameters)
        jobs[chapter.name] = Job(chapter.read_source(), chapter.read_preset(preset) | values)
    return dict(execute_all(jobs))


def check_site_output(directory: Path, *, overwrite: bool = False) -> OutputDirectory:
    """Return the site's destination, or raise OSError if writing there would lose a file."""
    output = OutputDirectory(directory, overwrite=overwrite, prune=True)
    pages = [f"book/{path.stem}.html" for path in sources.ROOT.glob("book/*.md")]
    pages += [f"notebooks/{path.stem}.html" for path in sources.ROOT.glob("notebooks/*.py")]
    output.check_files(["index.html", "search.html", "genindex.html", ".buildinfo", *pages])
    return output


def build_site(notebooks: Notebooks, output: OutputDirectory, only: Sequence[str] = ()) -> Path:
    """Write the site, or a preview of `only` some pages, to `output`. Return its index page."""
    with _render_book(notebooks, "html", only) as build_directory:
        (build_directory / output.manifest_name).unlink()  # `write_files` writes a complete one.
        output.write_files(list_files(build_directory))
    return output.path / "index.html"


def require_latex() -> None:
    if not all(map(shutil.which, ("latexmk", "xelatex"))):
        raise ValueError("the PDF needs xelatex and latexmk: see book/rerun.md for the packages")


def check_pdf_output(directory: Path, *, overwrite: bool = False) -> OutputDirectory:
    """Return the PDF's destination, or raise OSError if writing there would lose a file."""
    output = OutputDirectory(directory, overwrite=overwrite)
    output.check_files(["smallval.pdf", "smallval.log"])
    return output


def build_pdf(notebooks: Notebooks, output: OutputDirectory) -> Path:
    """Typeset the book as smallval.pdf in `output`, beside LaTeX's log."""
    with _render_book(notebooks, "latex") as build_directory:
        command = ["latexmk", "-pdf", "-interaction=nonstopmode", "-halt-on-error", "smallval.tex"]
        with show_status("Typesetting with LaTeX"):
            process = subprocess.run(command, cwd=build_directory, capture_output=True, check=False)
        (log_path,) = output.write_files({"smallval.log": build_directory / "smallval.log"})
        if process.returncode:
            raise ValueError(f"LaTeX failed: see {log_path}")
        return output.write_files({"smallval.pdf": build_directory / "smallval.pdf"})[0]


@contextmanager
def _render_book(notebooks: Notebooks, builder: str, only: Sequence[str] = ()) -> Iterator[Path]:
    """Run Sphinx's `builder` on a temporary copy of the book, and yield its output directory."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        source_directory = Path(temporary_directory, "source")
        build_directory = Path(temporary_directory, builder)
        _copy_sources(notebooks, source_directory)
        if only:
            _write_toc(source_directory, [*only, "book/glossary", "book/bibliography"], [])
        elif builder == "latex":  # LaTeX would make a chapter of each section of the root page.
            toc = sources.read_toc()
            _write_toc(source_directory, [toc["root"]], toc["parts"])
        _run_sphinx(source_directory, build_directory, builder, is_strict=not only)
        yield build_directory


def _run_sphinx(source: Path, destination: Path, builder: str, *, is_strict: bool) -> None:
    """Run Sphinx as Jupyter Book configures it. With `is_strict`, a warning is an error."""
    with show_status("Rendering with Jupyter Book"), redirect_stderr(io.StringIO()) as messages:
        gc.disable()  # Its scans of the document trees would take a sixth of the time.
        try:
            status = build_sphinx(
                source,
                destination,
                noconfig=True,
                path_config=source / "_config.yml",
                confoverrides={"latex_individualpages": False},
                builder=builder,
                quiet=True,
                warningiserror=is_strict,
                keep_going=True,
            )
        finally:
            gc.enable()
    if isinstance(status, KeyboardInterrupt):  # Jupyter Book returns what it catches.
        raise status
    sys.stderr.write(messages.getvalue())
    if status:
        raise ValueError("Jupyter Book reported warnings or errors: see its messages above")


def _copy_sources(notebooks: Notebooks, directory: Path) -> None:
    shutil.copytree(sources.ROOT / "book", directory / "book")
    for name in ("_config.yml", "_toc.yml"):
        shutil.copy(sources.ROOT / name, directory)
    (directory / "notebooks").mkdir()
    for name, notebook in notebooks.items():
        nbformat.write(notebook, directory / "notebooks" / f"{name}.ipynb")


def _write_toc(directory: Path, pages: list[str], parts: list[dict[str, Any]]) -> None:
    """Write a table of contents with an empty root page, followed by `pages` and then `parts`."""
    chapters = [{"file": name} for name in dict.fromkeys(pages)]
    first_part = {"caption": "Contents", "chapters": chapters}
    toc = {"format": "jb-book", "root": "index", "parts": [first_part, *parts]}
    (directory / "_toc.yml").write_text(yaml.safe_dump(toc), encoding="utf-8")
    (directory / "index.md").write_text("# Contents\n", encoding="utf-8")
