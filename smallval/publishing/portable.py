"""A copy of a chapter for use outside the repository, where its relative links have no targets."""

import copy
import posixpath
import re
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from smallval.publishing import links, sources
from smallval.publishing.cells import get_tags, has_tag, iter_markdown, transform_markdown
from smallval.reporting.references import read_bibliography

_HEADINGS = {"objectives": "What you will learn", "note": "Note", "warning": "Warning"}
_INSTALL_COMMAND = re.compile(r"`pip install \.` in a clone of the book's repository")


def make_portable_notebook(
    notebook: NotebookNode, *, has_siblings: bool = False, root: Path | None = None
) -> NotebookNode:
    """Return a copy of `notebook` that lists its references and links only to the published site.

    With `has_siblings`, links to other chapters stay relative. `root` is the book's directory.
    """
    root = root or sources.ROOT
    repository_url = sources.read_repository_url(root)
    notebook = copy.deepcopy(notebook)
    _append_references(notebook, root)
    add_headings(notebook)

    def rewrite_page_link(link: re.Match[str]) -> str:
        if has_siblings and link["suffix"] == "ipynb" and link["page"][0].isdigit():
            return f"[{link['label']}]({link['page']}.ipynb)"
        if not repository_url:
            return link["label"]
        owner, name = repository_url.split("/")[-2:]
        path = posixpath.normpath(f"notebooks/{link['page']}.html")
        return f"[{link['label']}](https://{owner}.github.io/{name}/{path}{link['anchor'] or ''})"

    def rewrite_text(text: str) -> str:
        if repository_url:
            text = _INSTALL_COMMAND.sub(f"`pip install git+{repository_url}`", text)
        return links.PAGE_LINK.sub(rewrite_page_link, links.CITATION_LINK.sub(r"\g<label>", text))

    transform_markdown(notebook, rewrite_text, include_code=True)
    notebook.metadata = {key: notebook.metadata[key] for key in ("kernelspec", "language_info")}
    return notebook


def _append_references(notebook: NotebookNode, root: Path) -> None:
    text = "\n".join(iter_markdown(notebook))
    keys = {link["key"] for link in links.CITATION_LINK.finditer(text)}
    if not keys:
        return
    entries = read_bibliography(root)
    if unknown_keys := keys - entries.keys():
        raise ValueError(f"book/references.bib has no entry for {sorted(unknown_keys)}")
    references = links.format_references(entries[key] for key in keys)
    notebook.cells.append(new_markdown_cell(f"## References\n\n{references}", id="references"))


def add_headings(notebook: NotebookNode) -> None:
    """Write out the exercise numbers and box titles that the book generates from tags."""
    exercises = [cell for cell in notebook.cells if has_tag(cell, "exercise")]
    for number, cell in enumerate(exercises, 1):
        cell.source = cell.source.replace("### ", f"### Exercise {number}: ", 1)
    for cell in notebook.cells:
        headings = [_HEADINGS[tag] for tag in get_tags(cell) if tag in _HEADINGS]
        if headings and cell.cell_type == "markdown":
            cell.source = f"**{headings[0]}**\n\n{cell.source}"
