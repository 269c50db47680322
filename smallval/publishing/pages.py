"""An executed chapter as a page of the book: tags and teaching outputs become MyST directives."""

import copy
import itertools
from collections.abc import Iterator

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from smallval.publishing.cells import get_output_kind, get_tags, has_tag
from smallval.publishing.explorers import is_explorer, render_explorer

_ADMONITIONS = {
    "objectives": "{admonition} What you will learn\n:class: tip",
    "note": "{note}",
    "warning": "{warning}",
}


def make_page(
    notebook: NotebookNode, name: str, *, repository_url: str = "", is_pdf: bool = False
) -> NotebookNode:
    """Return the notebook that MyST-NB renders for the chapter `name`."""
    notebook = copy.deepcopy(notebook)
    for index, cell in enumerate(notebook.cells):
        if has_tag(cell, "remove-cell") and not is_pdf:  # The notebook's installation note.
            notebook.cells[index] = _make_run_instructions(name, repository_url)
            break
    cells = []
    exercise_numbers = itertools.count(1)
    label = ""
    for environment, group in itertools.groupby(notebook.cells, _get_environment):
        group_cells = list(group)
        if environment == "exercise":
            label = f"{name}-exercise-{next(exercise_numbers)}".replace("_", "-")
            heading, _, group_cells[0].source = group_cells[0].source.partition("\n")
            title = heading.lstrip("# ")
            cells.append(_make_directive(f"{{exercise-start}} {title}\n:label: {label}"))
        elif environment == "solution":
            cells.append(_make_directive(f"{{solution-start}} {label}\n:class: dropdown"))
        for cell in group_cells:
            cells.extend(_expand_cell(cell, is_pdf))
        if environment:
            cells.append(_make_directive(f"{{{environment}-end}}"))
    for index, cell in enumerate(cells):
        cell.id = f"cell-{index}"
    notebook.cells = cells
    return notebook


def _make_run_instructions(name: str, repository_url: str) -> NotebookNode:
    start = (
        f"run `uvx --python 3.14 --from git+{repository_url} smallval lab`"
        if repository_url
        else "run `uvx --python 3.14 --from . smallval lab` in a clone of the book's repository"
    )
    text = f"**To run this page yourself,** {start}, and open `{name}.ipynb`."
    return _make_directive("{container} run-instructions", text)


def _get_environment(cell: NotebookNode) -> str:
    """Return the sphinx-exercise environment that contains `cell`, or "" if there is none."""
    if has_tag(cell, "exercise", "starter"):
        return "exercise"
    return "solution" if has_tag(cell, "solution", "check") else ""


def _make_directive(opening: str, body: str = "") -> NotebookNode:
    # A tilde fence, because the opening line of a backtick fence cannot contain a backtick.
    return new_markdown_cell(f"~~~~~{opening}\n\n{body}".strip() + "\n~~~~~")


def _make_output_cell(output: NotebookNode, **mystnb_options: dict[str, str]) -> NotebookNode:
    metadata = {"tags": ["remove-input"], "mystnb": mystnb_options}
    return new_code_cell("...", outputs=[output], metadata=metadata)  # MyST-NB skips empty cells.


def _expand_cell(cell: NotebookNode, is_pdf: bool) -> Iterator[NotebookNode]:
    """Split `cell`, so that its prose, tables and figures are rendered outside its code box."""
    if cell.cell_type == "markdown":
        admonitions = [_ADMONITIONS[tag] for tag in get_tags(cell) if tag in _ADMONITIONS]
        yield _make_directive(admonitions[0], cell.source) if admonitions else cell
        return
    folds_tables = has_tag(cell, "hide-cell") and not is_pdf
    if has_tag(cell, "hide-input", "hide-cell"):
        cell.metadata.tags = ["remove-input" if is_pdf else "hide-input"]
    outputs = cell.outputs
    cell.outputs = list(itertools.takewhile(lambda output: not get_output_kind(output), outputs))
    if cell.outputs or not has_tag(cell, "remove-input"):
        yield cell
    for output in outputs[len(cell.outputs) :]:
        yield from _convert_output(output, is_pdf, folds_tables)


def _convert_output(
    output: NotebookNode, is_pdf: bool, folds_tables: bool
) -> Iterator[NotebookNode]:
    text = output.get("data", {}).get("text/markdown", "")
    caption = output.get("metadata", {}).get("caption", "")
    match get_output_kind(output):
        case "caption":  # The figure, table or explorer before it has a copy in its metadata.
            pass
        case "table" if folds_tables:
            yield _make_directive(f"{{dropdown}} {caption or 'Show the table'}", text)
        case "table" if caption:
            yield _make_directive(f"{{table}} {caption}", text)
        case "prose" | "table":
            yield new_markdown_cell(text)
        case "quiz" if is_pdf:
            yield new_markdown_cell(f"{text}\n\n*Answers.* {output.metadata.key}")
        case "figure":
            image_options = {"alt": output.metadata["image/png"]["alt"]}
            yield _make_output_cell(output, figure={"caption": caption}, image=image_options)
        case "explorer" if is_pdf:
            output.data = {"image/png": output.data["image/png"]}
            yield _make_output_cell(output, image={"width": "80%", "align": "center"})
            yield new_markdown_cell(f"*This chart is interactive in the web edition.* {caption}")
        case "explorer" if is_explorer(output):
            output.data = {"text/html": render_explorer(output)}
            yield _make_output_cell(output)
            yield _make_directive("{container} explorer-caption", caption)
        case _:
            yield _make_output_cell(output)
