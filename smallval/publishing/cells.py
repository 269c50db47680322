"""Accessors for the tags, outputs and Markdown of notebook cells."""

from collections.abc import Callable, Iterator

from nbformat import NotebookNode

_FOLDED_TAGS = ("remove-input", "hide-input", "hide-cell", "solution", "check")
SOLUTION_LABELS = {
    ("solution", "code"): "# Solution\n",
    ("solution", "markdown"): "**Explanation**\n\n",
    ("check", "code"): "# Self-check\n",
}


def get_tags(cell: NotebookNode) -> list[str]:
    return cell.metadata.get("tags", [])


def has_tag(cell: NotebookNode, *tags: str) -> bool:
    """Return whether `cell` has any of `tags`."""
    return any(tag in tags for tag in get_tags(cell))


def get_output_kind(output: NotebookNode) -> str:
    """Return the kind that `smallval.teaching` recorded in `output`, or "" for other outputs."""
    return output.get("metadata", {}).get("smallval", "")


def get_title(notebook: NotebookNode) -> str:
    return notebook.cells[0].source.splitlines()[0].removeprefix("# ")


def iter_markdown(notebook: NotebookNode) -> Iterator[str]:
    """Yield the text of every Markdown cell, Markdown output and caption."""
    return (container[key] for container, key in _locate_markdown(notebook))


def transform_markdown(
    notebook: NotebookNode, transform: Callable[[str], str], *, include_code: bool = False
) -> None:
    """Apply `transform` in place to every Markdown cell, Markdown output and caption.

    `include_code` adds the code cells, from which a new run would regenerate those outputs.
    """
    for container, key in _locate_markdown(notebook):
        container[key] = transform(container[key])
    for cell in notebook.cells:
        if include_code and cell.cell_type == "code":
            cell.source = transform(cell.source)


def fold_cells(notebook: NotebookNode) -> None:
    """Set the metadata that makes JupyterLab fold the cells that the book hides or folds."""
    for cell in notebook.cells:
        if has_tag(cell, *_FOLDED_TAGS):
            cell.metadata.jupyter = {"source_hidden": True}
        if has_tag(cell, "solution") and cell.cell_type == "code":
            cell.metadata.jupyter["outputs_hidden"] = True


def label_solutions(notebook: NotebookNode) -> None:
    """Prefix solutions and self-checks with a label, as JupyterLab shows a folded cell's line 1."""
    for cell in notebook.cells:
        for tag in get_tags(cell):
            label = SOLUTION_LABELS.get((tag, cell.cell_type), "")
            if not cell.source.startswith(label):
                cell.source = label + cell.source


def _locate_markdown(notebook: NotebookNode) -> Iterator[tuple[NotebookNode, str]]:
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            yield cell, "source"
        for output in cell.get("outputs", []):
            if "text/markdown" in output.get("data", {}):
                yield output.data, "text/markdown"
            if "caption" in output.get("metadata", {}):
                yield output.metadata, "caption"
