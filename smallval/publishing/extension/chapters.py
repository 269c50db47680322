"""Convert each executed notebook to a page, and write its download and the explorers' assets."""

from pathlib import Path
from typing import Any

import nbformat
from sphinx.application import Sphinx

from smallval.publishing import explorers, links, sources
from smallval.publishing.cells import transform_markdown
from smallval.publishing.pages import make_page
from smallval.publishing.portable import make_portable_notebook


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("source-read", _convert_notebook)
    app.connect("html-page-context", _add_explorer_assets)
    app.connect("build-finished", _write_downloads)
    return {"parallel_read_safe": True}


def list_notebooks(app: Sphinx) -> dict[str, Path]:
    """Return the path of each notebook in the book, by document name."""
    paths = {name: Path(app.env.doc2path(name)) for name in sorted(app.env.found_docs)}
    return {name: path for name, path in paths.items() if path.suffix == ".ipynb"}


def _convert_notebook(app: Sphinx, docname: str, source: list[str]) -> None:
    path = Path(app.env.doc2path(docname))
    if path.suffix != ".ipynb":
        return
    notebook = nbformat.reads(source[0], as_version=4)
    terms = links.read_glossary_terms(Path(app.srcdir))
    transform_markdown(notebook, lambda text: links.convert_links_to_roles(text, terms))
    url = sources.read_repository_url(Path(app.srcdir))
    page = make_page(notebook, path.stem, repository_url=url, is_pdf=app.builder.format == "latex")
    source[0] = nbformat.writes(page)


def _add_explorer_assets(
    app: Sphinx, pagename: str, templatename: str, context: dict[str, Any], doctree: Any
) -> None:
    """Load the explorers' script, which all pages share, only on the pages that need it."""
    if not explorers.contains_explorer(context.get("body", "")):
        return
    directory = Path(app.outdir, "_static")
    directory.mkdir(exist_ok=True)
    (directory / "explorer.js").write_text(explorers.build_script(), encoding="utf-8")
    (directory / "explorer.css").write_text(explorers.read_style_sheet(), encoding="utf-8")
    app.add_js_file("explorer.js", loading_method="defer")
    app.add_css_file("explorer.css")


def _write_downloads(app: Sphinx, error: Exception | None) -> None:
    """Replace the notebooks behind the download buttons with portable copies."""
    if error or app.builder.format != "html":
        return
    for docname, path in list_notebooks(app).items():
        notebook = make_portable_notebook(nbformat.read(path, as_version=4), root=Path(app.srcdir))
        download_path = Path(app.outdir, "_sources", f"{docname}.ipynb")
        download_path.parent.mkdir(parents=True, exist_ok=True)
        nbformat.write(notebook, download_path)
