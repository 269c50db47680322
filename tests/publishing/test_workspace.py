"""`smallval lab`: the reader's copy of the book, and JupyterLab on it."""

import json
import os
import re
import shutil
import subprocess
import sys

import nbformat
import psutil
import pytest
from nbformat.sign import NotebookNotary
from playwright.sync_api import expect

from smallval.publishing import sources
from smallval.publishing.cells import iter_markdown
from smallval.publishing.workspace import update_workspace

CHAPTER = "notebooks/01_example.ipynb"


@pytest.fixture(autouse=True)
def jupyter_directories(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter/data"))
    monkeypatch.setenv("JUPYTER_CONFIG_DIR", str(tmp_path / "jupyter/config"))


@pytest.fixture
def workspace(small_book_directory, tmp_path, monkeypatch):
    """The workspace of a small book, which a test may then upgrade."""
    monkeypatch.setattr(sources, "ROOT", shutil.copytree(small_book_directory, tmp_path / "book"))
    assert update_workspace(tmp_path / "workspace") == []
    return tmp_path / "workspace"


def replace_text(path, old, new):
    content = path.read_bytes()
    assert old.encode() in content
    path.write_bytes(content.replace(old.encode(), new.encode()))


def upgrade_book():
    replace_text(sources.ROOT / CHAPTER, "noisy score", "variable score")
    replace_text(sources.ROOT / "book/glossary.md", "Use of", "The use of")


def test_copied_notebook_is_trusted_and_unpaired(workspace):
    notebook = nbformat.read(workspace / CHAPTER, 4)
    with NotebookNotary() as notary:
        assert notary.check_signature(notebook)
    assert "jupytext" not in notebook.metadata
    assert "pip install" not in "".join(iter_markdown(notebook))


def test_restart_keeps_edits_and_outputs_and_restores_a_deleted_file(workspace):
    replace_text(workspace / CHAPTER, '"execution_count": 1,', '"execution_count": 99,')
    replace_text(workspace / "book/intro.md", "Introduction", "My notes")
    (workspace / "book/glossary.md").unlink()
    assert update_workspace(workspace) == []
    assert b'"execution_count": 99,' in (workspace / CHAPTER).read_bytes()
    assert b"My notes" in (workspace / "book/intro.md").read_bytes()
    assert (workspace / "book/glossary.md").exists()


def test_upgrade_replaces_files_that_were_run_but_not_edited(workspace):
    replace_text(workspace / CHAPTER, '"execution_count": 1,', '"execution_count": 99,')
    upgrade_book()
    assert update_workspace(workspace) == []
    assert b"variable score" in (workspace / CHAPTER).read_bytes()
    assert b"The use of" in (workspace / "book/glossary.md").read_bytes()


@pytest.mark.parametrize(
    ("old", "new"), [("error = ...", "error = 0.1"), ('"cells": [', "not JSON")]
)
@pytest.mark.parametrize("has_manifest", [True, False])
def test_upgrade_keeps_and_reports_an_edited_notebook(workspace, old, new, has_manifest):
    replace_text(workspace / CHAPTER, old, new)
    edited = (workspace / CHAPTER).read_bytes()
    if not has_manifest:
        (workspace / ".smallval.json").unlink()
    upgrade_book()
    for _ in range(2):
        assert workspace / CHAPTER in update_workspace(workspace)
        assert (workspace / CHAPTER).read_bytes() == edited


def test_every_link_in_the_real_workspace_has_a_target(tmp_path):
    update_workspace(tmp_path)
    texts = {path: path.read_text(encoding="utf-8") for path in tmp_path.glob("book/*.md")}
    for path in tmp_path.glob("notebooks/*.ipynb"):
        notebook = nbformat.read(path, 4)
        cell_anchors = [f'id="cell-id={cell.id}"' for cell in notebook.cells]
        texts[path] = "\n".join([*iter_markdown(notebook), *cell_anchors])
    broken_links = []
    for path, text in texts.items():
        prose = re.sub(r"(?ms)^```.*?^```", "", text)
        assert not re.findall(r"\{(?:term|cite\S*)\}`", prose)
        for name, anchor in re.findall(r"\]\(([\w./-]+)(?:#((?:[^()\s]|\(\S*?\))+))?\)", prose):
            target = texts.get((path.parent / name).resolve(), "")
            headings = re.findall(r"(?m)^#+ (.+)", target.replace("`", ""))
            anchors = [heading.replace(" ", "-") for heading in headings]
            if not target or (anchor and anchor not in anchors and f'id="{anchor}"' not in target):
                broken_links.append((path.name, name, anchor))
    assert broken_links == []


@pytest.mark.exhaustive
def test_jupyterlab_has_smallval_and_follows_links(tmp_path, open_page):
    other_kernel = tmp_path / "other/kernels/python3/kernel.json"
    other_kernel.parent.mkdir(parents=True)
    other_kernel.write_text(json.dumps({"argv": ["false"], "display_name": "Another Python"}))
    script = "from smallval.cli import main; main(['lab', '--no-browser', '--port', '0'])"
    server = psutil.Popen(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=os.environ | {"JUPYTER_PATH": str(tmp_path / "other")},
        stderr=subprocess.PIPE,
        text=True,
    )
    try:
        url = next(line.strip() for line in server.stderr if "?token=" in line)
        with open_page(url, width=1200, height=1600, allow_errors=True) as page:
            page.set_default_timeout(120_000)
            page.get_by_text("Python 3 (smallval) | Idle").wait_for()
            page.locator(".jp-CodeCell .cm-content").first.fill(
                "import smallval; print('has', smallval.__name__)"
            )
            page.keyboard.press("Control+Enter")
            page.get_by_text("has smallval").wait_for()
            page.locator("a[href*='07_scorecard'][href*='#cell-id']").first.dispatch_event("click")
            expect(page.locator(".jp-Notebook h2", has_text="Claims of Zheng")).to_be_in_viewport()
    finally:
        server.terminate()
        server.communicate(timeout=60)
