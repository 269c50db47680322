"""A notebook with slide types as one HTML file of slides, which needs no network."""

import base64
import io
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import zip_longest

import nbformat
from nbformat import NotebookNode
from PIL import Image

from smallval.publishing import standalone
from smallval.publishing.cells import get_output_kind
from smallval.publishing.lectures import make_lecture
from smallval.publishing.sources import Chapter
from smallval.teaching.markdown import render_markdown

# A narrower image is larger on a 16:9 slide with its text beside it than above and below it.
MIN_WIDE_ASPECT_RATIO = 1.8


def render_lecture(heading: str, chapters: Sequence[Chapter]) -> dict[str, str]:
    """Return the slides of a lecture on `chapters` and their source notebook, by file suffix."""
    notebook = make_lecture(heading, chapters)
    return {".html": render_slides(notebook, heading), ".ipynb": nbformat.writes(notebook) + "\n"}


def render_slides(notebook: NotebookNode, title: str) -> str:
    """Return the slides of `notebook` as an HTML document."""
    sections = [section for cells in _group_cells(notebook) for section in _render_sections(cells)]
    style = files(__package__).joinpath("slides.css").read_text(encoding="utf-8")
    script = files(__package__).joinpath("slides.js").read_text(encoding="utf-8")
    fragments = [*sections, f"<script>{script}</script>"]
    return standalone.render_document(title, fragments, layout="slides", extra_style=style)


def get_slide_type(cell: NotebookNode) -> str:
    return cell.metadata.get("slideshow", {}).get("slide_type", "")


def _group_cells(notebook: NotebookNode) -> list[list[NotebookNode]]:
    """Return the cells of each slide, without those that are skipped."""
    groups: list[list[NotebookNode]] = [[]]
    for cell in notebook.cells:
        if get_slide_type(cell) in ("slide", "subslide"):
            groups.append([])
        if get_slide_type(cell) != "skip" and cell.cell_type != "raw" and cell.source.strip():
            groups[-1].append(cell)
    return [cells for cells in groups if cells]


def _render_sections(cells: Sequence[NotebookNode]) -> Iterator[str]:
    """Yield one slide, or one for each figure, explorer and quiz if `cells` have several."""
    notes = [render_markdown(cell.source) for cell in cells if get_slide_type(cell) == "notes"]
    visible = [cell for cell in cells if get_slide_type(cell) != "notes"]
    bodies = [""]
    layouts: list[str] = []
    for cell in visible:
        bodies[-1] += standalone.render_input(cell)
        for output in cell.get("outputs", []):
            if layout := _choose_layout(output):
                if layouts:
                    bodies.append(standalone.render_input(visible[0]))  # Repeats the heading.
                layouts.append(layout)
            bodies[-1] += standalone.render_output(output)
    notes[len(bodies) - 1 :] = ["".join(notes[len(bodies) - 1 :])]
    for body, layout, note in zip_longest(bodies, layouts, notes, fillvalue=""):
        yield f'<section class="{layout or "text"}">{body}<aside>{note}</aside></section>'


def _choose_layout(output: NotebookNode) -> str:
    """Return the CSS class of a slide that shows `output`, or "" if it can share a slide."""
    if get_output_kind(output) in ("explorer", "quiz"):
        return f"{get_output_kind(output)}-slide"
    if "image/png" not in output.get("data", {}):
        return ""
    width, height = Image.open(io.BytesIO(base64.b64decode(output.data["image/png"]))).size
    return "wide-figure" if width >= MIN_WIDE_ASPECT_RATIO * height else "tall-figure"
