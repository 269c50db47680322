"""Notebook cells as one HTML file that needs no network: a chapter's run, or a lecture's slides."""

import re
from collections.abc import Iterable
from importlib.resources import files

from markupsafe import escape
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from smallval.publishing import explorers
from smallval.publishing.cells import get_output_kind, get_tags, get_title, has_tag
from smallval.teaching.markdown import render_markdown


def render_notebook(notebook: NotebookNode) -> str:
    """Return an executed notebook as an HTML document."""
    cells = [cell for cell in notebook.cells if not has_tag(cell, "remove-cell")]
    return render_document(get_title(notebook), map(render_cell, cells))


def render_document(
    title: str, fragments: Iterable[str], *, layout: str = "report", extra_style: str = ""
) -> str:
    """Return an HTML document of `fragments`, with the styles and scripts that they need inline."""
    body = "\n".join(fragments)
    style = files(__package__).joinpath("standalone.css").read_text(encoding="utf-8")
    style += HtmlFormatter().get_style_defs(".highlight")
    scripts = ""
    if explorers.contains_explorer(body):
        style += explorers.read_style_sheet()
        scripts += f"<script>{explorers.build_script()}</script>"
    if 'class="math' in body:
        mathjax = files("sphinx-mathjax-offline").joinpath("static/mathjax/tex-svg-full.js")
        scripts += f"<script>{mathjax.read_text(encoding='utf-8')}</script>"
    return (
        f'<!doctype html>\n<html lang="en" class="{layout}"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<link rel="icon" href="data:,"><title>{escape(title)}</title>'
        f"<style>{style}{extra_style}</style></head><body>\n{body}\n{scripts}</body></html>\n"
    )


def render_cell(cell: NotebookNode, *, show_code: bool = True) -> str:
    """Return `cell` as HTML. Solutions are folded; tags decide whether code is shown."""
    html = render_input(cell) if show_code or cell.cell_type == "markdown" else ""
    html += "".join(map(render_output, cell.get("outputs", [])))
    for tag in get_tags(cell):
        if tag in ("solution", "check"):
            return f"<details><summary>{tag.title()}</summary>{html}</details>"
    return html


def render_input(cell: NotebookNode) -> str:
    """Return the Markdown or the code of `cell` as HTML."""
    if cell.cell_type == "markdown":
        return _embed_attachments(render_markdown(cell.source), cell.get("attachments", {}))
    if has_tag(cell, "remove-input"):
        return ""
    html = highlight(cell.source, PythonLexer(), HtmlFormatter())
    if has_tag(cell, "hide-input", "hide-cell"):
        return f"<details><summary>Code</summary>{html}</details>"
    return html


def _embed_attachments(html: str, attachments: dict[str, dict[str, str]]) -> str:
    """Replace the links to images that were pasted into a Markdown cell with their data."""
    for name, bundle in attachments.items():
        for mime_type, encoded in bundle.items():
            html = html.replace(f'"attachment:{name}"', f'"data:{mime_type};base64,{encoded}"')
    return html


def render_output(output: NotebookNode) -> str:
    """Return the richest representation of `output` as HTML."""
    if explorers.is_explorer(output):
        return explorers.render_explorer(output)
    data = output.get("data", {})
    if "image/png" in data:
        encoded = re.sub(r"\s", "", data["image/png"])
        return f'<img src="data:image/png;base64,{encoded}" alt="{escape(data["text/plain"])}">'
    if "text/html" in data:
        return f'<div class="output">{data["text/html"]}</div>'
    if "text/markdown" in data:
        html = render_markdown(data["text/markdown"])
        return f'<div class="output {get_output_kind(output)}">{html}</div>'
    return f"<pre>{escape(data.get('text/plain', output.get('text', '')))}</pre>"
