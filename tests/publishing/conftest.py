import shutil
from contextlib import contextmanager

import pytest
import yaml
from playwright.sync_api import expect, sync_playwright

from smallval.publishing import sources
from smallval.publishing.rerun import refresh_chapters

SMALL_BOOK_FILES = {
    "_toc.yml": """format: jb-book
root: book/intro
parts:
  - caption: Chapters
    chapters: [file: notebooks/01_example, file: book/glossary, file: book/bibliography]
""",
    "book/intro.md": """# Introduction

| Claim | Reported | Measured | Lower bound | Upper bound | Tolerance | Replicates | Verdict |
|:--|--:|--:|--:|--:|--:|--:|:--|
| Non-nested validation is optimistic | 0.800 | 0.812 | 0.801 | 0.823 | 0.020 | 100 | reproduced |
""",
    "book/glossary.md": """# Glossary

```{glossary}
data leakage
  Use of test data in training.

standard error
  The standard deviation of an estimate.
```
""",
    "book/bibliography.md": "# Bibliography\n\n```{bibliography}\n```\n",
    "book/references.bib": """@misc{larracy2021,
  author={Larracy and Phinyomark and Scheme}, title={Model validation}, year={2021}}
""",
}


@pytest.fixture(scope="session")
def small_book_directory(tmp_path_factory):
    """A checkout of a book whose only chapter is the template, executed. Tests must not edit it."""
    root = tmp_path_factory.mktemp("book")
    shutil.copytree(sources.ROOT / "book/_static", root / "book/_static")
    for name in ("pyproject.toml", "conftest.py"):
        shutil.copy(sources.ROOT / name, root / name)
    for name, text in SMALL_BOOK_FILES.items():
        (root / name).write_text(text)
    config = sources.read_config() | {"repository": {"url": "", "branch": "main"}}
    (root / "_config.yml").write_text(yaml.safe_dump(config))
    (root / "notebooks").mkdir()
    shutil.copy(sources.ROOT / "book/template.py", root / "notebooks/01_example.py")
    refresh_chapters([sources.Chapter(root / "notebooks/01_example.py")])
    return root


@pytest.fixture(scope="module")
def small_book(small_book_directory, tmp_path_factory):
    """A copy of the small book, which smallval's commands use in place of the real one."""
    root = shutil.copytree(small_book_directory, tmp_path_factory.mktemp("checkout") / "book")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sources, "ROOT", root)
        yield root


@pytest.fixture(scope="module")
def open_page():
    """Open a URL in headless Chromium, and fail on any error or any request to another origin."""
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("needs Chromium on PATH")

    @contextmanager
    def open_url(url, *, width=390, height=800, scheme="light", allow_errors=False):
        errors = []
        origin = "/".join(url.split("/")[:3]) + "/"
        page = browser.new_page(viewport={"width": width, "height": height}, color_scheme=scheme)
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.route(lambda target: not target.startswith(origin), lambda route: route.abort())
        page.goto(url)
        page.evaluate("window.MathJax?.startup?.promise")
        yield page
        assert allow_errors or errors == []
        page.close()

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield open_url
        browser.close()
