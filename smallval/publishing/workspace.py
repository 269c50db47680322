"""A reader's copy of the book, for JupyterLab: the chapters, and the pages that they link to."""

import hashlib
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

import nbformat
from myst_parser.mdit_to_docutils.base import default_slugify
from nbformat import NotebookNode
from nbformat.sign import NotebookNotary
from pybtex.database import Entry

from smallval._output import OutputDirectory, compute_digest
from smallval.publishing import links, sources
from smallval.publishing.cells import transform_markdown
from smallval.publishing.portable import add_headings
from smallval.reporting.references import read_bibliography

START_PAGE = "notebooks/intro.ipynb"
SOURCE_DIGEST_KEY = "smallval_source_sha256"
API_REFERENCE = """# API reference

In a notebook, `help(sv.evaluate)` or `sv.evaluate?` shows the documentation of any name.
`smallval book` builds the site, which has the whole reference.
"""
_HEADING = re.compile(r"(?m)^#{1,3} (.+)")
_INSTALLATION_NOTE = re.compile(r"It needs Python [^`]*`smallval` package:.*?repository\. ", re.S)
_GLOSSARY = re.compile(r"(?ms)^```\{glossary\}$(?:\n:.*?$)*(.*?)^```$")


def update_workspace(directory: Path) -> list[Path]:
    """Copy the book to `directory`, and return the edited files that block a newer version.

    A missing file is written. An existing one is replaced only if the book's version has changed
    since it was copied, and the reader has not edited it. Running a notebook is not an edit.
    """
    output = OutputDirectory(directory, overwrite=True)
    manifest = output.read_manifest()
    updates = {}
    edited_paths = []
    for name, text in _render_files().items():
        path = directory / name
        digest = hashlib.sha256(text.encode()).hexdigest()
        if not path.exists(follow_symlinks=False):
            updates[name] = text
        elif manifest.get(name) != digest:
            if compute_digest(path) in (digest, manifest.get(name)) or _has_original_source(path):
                updates[name] = text
            else:
                edited_paths.append(path)
    output.write_files(updates)
    with NotebookNotary() as notary:  # JupyterLab draws explorers only in a trusted notebook.
        for name, text in updates.items():
            if name.endswith(".ipynb"):
                notary.sign(nbformat.reads(text, as_version=4))
    return edited_paths


def _render_files() -> dict[str, str]:
    """Return the text of each file of the workspace, by relative path."""
    notebooks = {chapter.name: chapter.read_executed() for chapter in sources.list_chapters()}
    pages = _render_pages()
    anchors = dict(_iter_anchors(pages, notebooks))

    def rewrite_anchor(link: re.Match[str]) -> str:
        anchor = anchors.get((link["page"].rpartition("/")[2], link["anchor"]))
        return f"[{link['label']}]({link['page']}.{link['suffix']}{anchor})" if anchor else link[0]

    def rewrite_links(text: str) -> str:
        text = text.replace("../book/references.bib#", "../book/bibliography.md#")
        text = _INSTALLATION_NOTE.sub("", text)
        return links.PAGE_LINK.sub(rewrite_anchor, text)

    files = {f"book/{name}.md": rewrite_links(text) for name, text in pages.items()}
    for name, notebook in notebooks.items():
        add_headings(notebook)
        transform_markdown(notebook, rewrite_links, include_code=True)
        del notebook.metadata["jupytext"]  # The copy is not paired with a script.
        notebook.metadata[SOURCE_DIGEST_KEY] = _compute_source_digest(notebook)
        files[f"notebooks/{name}.ipynb"] = nbformat.writes(notebook) + "\n"
    return files


def _iter_anchors(
    pages: dict[str, str], notebooks: dict[str, NotebookNode]
) -> Iterator[tuple[tuple[str, str], str]]:
    """Yield each heading's page name and anchor on the site, and its anchor in JupyterLab."""
    for name, text in pages.items():
        for heading in _HEADING.findall(text):
            anchor = heading.replace("`", "").replace(" ", "-")
            yield (name, f"#{default_slugify(heading)}"), f"#{anchor}"
    # JupyterLab finds a cell's ID, but not its headings, while a notebook is still opening.
    for name, notebook in notebooks.items():
        for cell in notebook.cells:
            for heading in _HEADING.findall(cell.source) if cell.cell_type == "markdown" else []:
                yield (name, f"#{default_slugify(heading)}"), f"#cell-id={cell.id}"


def _render_pages() -> dict[str, str]:
    """Return the book's prose pages as plain Markdown, since JupyterLab cannot render MyST."""
    entries = read_bibliography(sources.ROOT)
    pages = {}
    for path in sorted(sources.ROOT.glob("book/*.md")):
        text = _GLOSSARY.sub(_render_glossary, path.read_text(encoding="utf-8"))
        pages[path.stem] = links.convert_roles_to_links(text, entries)
    return pages | {"bibliography": _render_bibliography(entries), "reference": API_REFERENCE}


def _render_glossary(directive: re.Match[str]) -> str:
    def render_entry(entry: re.Match[str]) -> str:
        anchor = links.make_term_anchor(entry[1])
        return f'<a id="{anchor}"></a>**{entry[1]}**\n{textwrap.dedent(entry[2])}'

    return re.sub(r"(?m)^(\S.*)((?:\n(?: .*)?$)*)", render_entry, directive[1])


def _render_bibliography(entries: dict[str, Entry]) -> str:
    references = sorted((links.format_reference(entry), key) for key, entry in entries.items())
    items = [f'- <a id="{key}"></a>{reference}\n' for reference, key in references]
    return "# Bibliography\n\n" + "".join(items)


def _compute_source_digest(notebook: NotebookNode) -> str:
    sources_text = "\0".join(cell.source for cell in notebook.cells if cell.source)
    return hashlib.sha256(sources_text.encode()).hexdigest()


def _has_original_source(path: Path) -> bool:
    """Return whether `path` is a copied notebook in which no cell has been edited."""
    try:
        notebook = nbformat.read(path, as_version=4)
        return notebook.metadata[SOURCE_DIGEST_KEY] == _compute_source_digest(notebook)
    except OSError, ValueError, LookupError, AttributeError, nbformat.ValidationError:
        return False
