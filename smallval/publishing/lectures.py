"""A lecture's source: a notebook whose cells have Jupyter's standard slide types.

It has every code cell that the chapters' figures need, so a lecturer can edit it and run it again.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_notebook

from smallval.publishing import sources
from smallval.publishing.cells import get_output_kind, get_title, has_tag
from smallval.publishing.portable import make_portable_notebook
from smallval.publishing.sources import Chapter

LECTURES = {  # The title and the chapter numbers of each.
    "Data leakage, bias and variance": range(1, 5),
    "Testing published advice": range(5, 11),
    "Your own study": range(11, 14),
    "Choosing a model and planning a study": range(14, 100),
}
HEADING = re.compile(r"^##? .+", re.MULTILINE)
SECTION_HEADING = re.compile(r"^## .+", re.MULTILINE)
INSTRUCTIONS = """\
**Editing this lecture.** Edit, move or delete cells, or change a chapter's parameters and run all
cells. Then save, and run `smallval slides THIS.ipynb`. Set a cell's *Slide Type* in JupyterLab's
property inspector: *Slide* starts a slide, *-* continues it, *Notes* is for the speaker, and *Skip*
is left out. Code is left off a slide if its cell has the tag `remove-input`."""


def make_lecture(heading: str, chapters: Sequence[Chapter]) -> NotebookNode:
    """Return the lecture on `chapters`, with their committed outputs and their speaker notes."""
    cells = [
        _make_markdown_cell(INSTRUCTIONS, "skip"),
        _make_markdown_cell(f"# {heading}\n\n{sources.read_config()['title']}", "slide"),
    ]
    metadata = {}
    for chapter in chapters:
        notebook = make_portable_notebook(chapter.read_executed())
        cells.extend(_iter_lecture_cells(notebook, read_speaker_notes(chapter)))
        metadata = notebook.metadata
    for index, cell in enumerate(cells):
        cell.id = f"cell-{index}"
    return new_notebook(cells=cells, metadata=metadata | {"title": heading})


def read_speaker_notes(chapter: Chapter) -> dict[str, list[str]]:
    """Return, for each heading, the notes of the slides that show it, in order."""
    path = sources.ROOT / "book" / "speaker_notes" / f"{chapter.name}.md"
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    notes = defaultdict(list)
    for heading, body in zip(HEADING.findall(text), HEADING.split(text)[1:], strict=True):
        notes[heading].append(body.strip())
    return notes


def _iter_lecture_cells(
    notebook: NotebookNode, notes: dict[str, list[str]]
) -> Iterator[NotebookNode]:
    heading = f"# {get_title(notebook)}"
    remaining_notes = {key: iter(bodies) for key, bodies in notes.items()}
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and SECTION_HEADING.search(cell.source):
            heading = SECTION_HEADING.findall(cell.source)[-1]
            cell.source = SECTION_HEADING.sub("", cell.source).strip()
        if has_tag(cell, "exercise", "starter", "solution", "check") or heading == "## Exercises":
            continue
        slide_count = _count_slides(cell)
        if slide_count:
            if cell.cell_type == "code":
                has_teaching_output = any(map(get_output_kind, cell.outputs))
                cell.metadata.tags = ["remove-input"] if has_teaching_output else []
            yield _make_markdown_cell(heading, "slide")
            yield _set_slide_type(cell, "-")
            for _ in range(slide_count):
                if body := next(remaining_notes.get(heading, iter(())), ""):
                    yield _make_markdown_cell(body, "notes")
        elif cell.cell_type == "code":
            cell.outputs = []
            cell.execution_count = None
            if not has_tag(cell, "parameters"):
                cell.metadata.jupyter = {"source_hidden": True}
            cell.metadata.pop("tags", None)
            yield _set_slide_type(cell, "skip")


def _count_slides(cell: NotebookNode) -> int:
    if has_tag(cell, "no-slide"):
        return 0
    kinds = [get_output_kind(output) for output in cell.get("outputs", [])]
    count = sum(kind in ("figure", "explorer", "quiz") for kind in kinds)
    return count or int(has_tag(cell, "slide", "objectives", "takeaways"))


def _make_markdown_cell(source: str, slide_type: str) -> NotebookNode:
    return _set_slide_type(new_markdown_cell(source), slide_type)


def _set_slide_type(cell: NotebookNode, slide_type: str) -> NotebookNode:
    cell.metadata.slideshow = {"slide_type": slide_type}
    return cell
