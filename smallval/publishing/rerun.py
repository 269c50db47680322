"""Run chapters again: to refresh their committed pairs, or with a reader's own parameters."""

import itertools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import nbformat
from markupsafe import escape
from nbformat import NotebookNode

from smallval._output import OutputDirectory, write_atomically
from smallval._paths import IS_INSTALLED
from smallval.publishing import sources, standalone
from smallval.publishing.cells import get_output_kind, get_tags, get_title, label_solutions
from smallval.publishing.execution import Job, execute_all
from smallval.publishing.portable import make_portable_notebook
from smallval.publishing.sources import Chapter

MAX_SWEEP_RUNS = 500  # Every run is kept in memory until all are written.


def refresh_chapters(chapters: Sequence[Chapter]) -> list[Path]:
    """Execute chapters with their default parameters, and rewrite the .ipynb beside each source.

    Both files are left exactly as `jupytext --sync` would write them.
    """
    if IS_INSTALLED:
        raise ValueError("refresh edits the book's sources, so it needs a checkout")
    for chapter in chapters:
        notebook = chapter.read_source()
        label_solutions(notebook)
        source = sources.serialize_notebook(notebook, "py:percent")
        if source != chapter.path.read_text(encoding="utf-8"):
            write_atomically(chapter.path, source.encode())
    chapters_by_name = {chapter.name: chapter for chapter in chapters}
    jobs = {chapter.name: Job(chapter.read_source(), {}) for chapter in chapters}
    for name, notebook in execute_all(jobs):
        chapter = chapters_by_name[name]
        write_atomically(
            chapter.notebook_path, sources.serialize_notebook(notebook, "ipynb").encode()
        )
    return [chapter.notebook_path for chapter in chapters]


def run_chapter(
    chapter: Chapter,
    directory: Path,
    parameters: Mapping[str, Any],
    sweep: Mapping[str, Sequence[Any]],
    *,
    overwrite: bool = False,
) -> list[Path]:
    """Write an executed notebook and its HTML for each combination of the values in `sweep`.

    A sweep also gets a page that compares the runs' figures and takeaways.
    """
    run_count = math.prod(map(len, sweep.values()))
    if run_count > MAX_SWEEP_RUNS:
        raise ValueError(f"--sweep may give at most {MAX_SWEEP_RUNS} runs; got {run_count:,}")
    jobs = {}
    for values in itertools.product(*sweep.values()):
        swept = dict(zip(sweep, values, strict=True))
        suffix = "".join(f"-{name}={_format_slug(value)}" for name, value in swept.items())
        jobs[chapter.name + suffix] = Job(chapter.read_source(), {**parameters, **swept})
    comparison_name = f"{chapter.name}-sweep.html"
    file_names = [name + suffix for name in jobs for suffix in (".ipynb", ".html")]
    output = OutputDirectory(directory, overwrite=overwrite)
    output.check_files([*file_names, comparison_name] if sweep else file_names)

    executed = dict(execute_all(jobs))
    notebooks = {name: make_portable_notebook(executed[name]) for name in jobs}
    files = {}
    for name, notebook in notebooks.items():
        files[f"{name}.ipynb"] = nbformat.writes(notebook) + "\n"
        files[f"{name}.html"] = standalone.render_notebook(notebook)
    if sweep:
        files[comparison_name] = _render_comparison(notebooks)
    return output.write_files(files)


def _format_slug(value: Any) -> str:
    return quote(",".join(map(str, value)) if isinstance(value, list) else str(value), safe=",")


def _render_comparison(notebooks: Mapping[str, NotebookNode]) -> str:
    heading = get_title(next(iter(notebooks.values())))
    parts = [f"<h1>{escape(heading)}</h1>"]
    for cells in zip(*(notebook.cells for notebook in notebooks.values()), strict=False):
        output_kinds = {
            get_output_kind(output) for cell in cells for output in cell.get("outputs", [])
        }
        if "figure" in output_kinds or "takeaways" in get_tags(cells[0]):
            parts.append("<hr>")
            for name, cell in zip(notebooks, cells, strict=True):
                swept_values = escape(name.partition("-")[2])
                parts.append(f'<h3><a href="{quote(name)}.html">{swept_values}</a></h3>')
                parts.append(standalone.render_cell(cell, show_code=False))
    return standalone.render_document(heading, parts)
