"""The book's sources: in the checkout, or in the copy that a wheel carries."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jupytext
import nbformat
import yaml
from jupytext.config import load_jupytext_config
from nbformat import NotebookNode

from smallval._paths import BOOK_ROOT
from smallval.publishing.cells import has_tag
from smallval.publishing.parameters import Parameter, parse_parameters_cell

ROOT = BOOK_ROOT


@dataclass(frozen=True)
class Chapter:
    """A percent-format script at `path`, and the executed notebook that is paired with it."""

    path: Path

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def notebook_path(self) -> Path:
        return self.path.with_suffix(".ipynb")

    def read_source(self) -> NotebookNode:
        # The configuration's metadata filters are copied into the notebook, and so into its pair.
        # Without them there, Jupytext discards the cells' folding, and JupyterLab refuses the pair.
        return jupytext.read(self.path, config=load_jupytext_config(str(self.path)))

    def read_executed(self) -> NotebookNode:
        return nbformat.read(self.notebook_path, as_version=4)

    def read_parameters(self) -> dict[str, Parameter]:
        cells = [cell for cell in self.read_source().cells if has_tag(cell, "parameters")]
        return parse_parameters_cell("\n".join(cell.source for cell in cells))

    def read_preset(self, name: str | None) -> dict[str, Any]:
        """Return the parameter values of the preset `name` in the header, or none for None."""
        return dict(self.read_source().metadata.presets[name]) if name else {}


def serialize_notebook(notebook: NotebookNode, format_name: str) -> str:
    """Return the text that `jupytext --sync` would write for `notebook` in `format_name`."""
    return jupytext.writes(notebook, format_name).removesuffix("\n") + "\n"


def list_chapters() -> list[Chapter]:
    """Return every executable page, including the appendices."""
    return [Chapter(path) for path in sorted((ROOT / "notebooks").glob("*.py"))]


def list_lessons() -> list[Chapter]:
    """Return the numbered chapters, which have exercises and make up the course."""
    return [chapter for chapter in list_chapters() if chapter.name[0].isdigit()]


def find_chapter(query: str) -> Chapter:
    """Return the chapter whose number, name or file name is `query`."""
    stem = Path(query).stem
    for chapter in list_chapters():
        number, _, topic = chapter.name.partition("_")
        if stem in (chapter.name, topic) or stem.zfill(2) == number:
            return chapter
    names = ", ".join(chapter.name for chapter in list_chapters())
    raise ValueError(f"no chapter {query!r}: the chapters are {names}")


def read_toc() -> dict[str, Any]:
    return yaml.safe_load((ROOT / "_toc.yml").read_text(encoding="utf-8"))


def list_pages() -> list[str]:
    """Return the names of the book's pages in reading order."""
    toc = read_toc()
    return [toc["root"], *(page["file"] for part in toc["parts"] for page in part["chapters"])]


def read_config(root: Path | None = None) -> dict[str, Any]:
    """Return the _config.yml in `root`, which defaults to `ROOT`."""
    return yaml.safe_load(((root or ROOT) / "_config.yml").read_text(encoding="utf-8"))


def read_repository_url(root: Path | None = None) -> str:
    """Return the repository's GitHub URL from _config.yml, or "" if it has none."""
    url = (read_config(root)["repository"]["url"] or "").rstrip("/").removesuffix(".git")
    if url and not re.fullmatch(r"https://github\.com/[\w-]+/[\w.-]+", url):
        raise ValueError(
            f"repository.url in _config.yml must be https://github.com/OWNER/NAME; got {url!r}"
        )
    return url
