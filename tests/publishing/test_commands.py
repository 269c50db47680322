"""`run`, `book` and `course`, called through the command line, on a book of one small chapter."""

import shutil

import nbformat
import pytest
import yaml

from smallval._output import OutputDirectory
from smallval.cli import main
from smallval.publishing.cells import get_tags

pytestmark = pytest.mark.usefixtures("small_book")


def run_cli(*arguments):
    return main([str(argument) for argument in arguments])


def test_list_shows_defaults_and_comments(capsys):
    assert run_cli("run", "--list") == 0
    assert "sizes = [10, 40, 160] Samples in the test set." in " ".join(
        capsys.readouterr().out.split()
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run 1 -p iteration 3", "did you mean 'iterations'?"),
        ("run 1 --sweep size 5", "did you mean 'sizes'?"),
        ("run 1 --sweep sizes", "at least one value"),
        ("run 1 -p iterations 1000000000", "'iterations' must be at most 100,000"),
        ("book -p sizes 10,99999999", "'sizes' must be at most 10,000"),
        ("run 1" + f" --sweep seed {'1 ' * 30} --sweep sizes {'5 ' * 30}", "at most 500 runs"),
        ("lab --port 70000", "--port must be"),
        ("run 9", "the chapters are 01_example"),
        ("run", "name a chapter"),
        ("book -p sead 3", "did you mean 'seed'?"),
        ("book -p seed x", "must be an integer"),
        ("course --seed -1", "negative"),
    ],
)
def test_invalid_argument_prints_one_line_error(arguments, message, capsys, tmp_path):
    assert run_cli(*arguments.split(), "--out", tmp_path) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_sweep_writes_each_run_with_its_own_prose(tmp_path, open_page):
    assert run_cli("run", "example", "--sweep", "sizes", "4", "9000,9999", "--out", tmp_path) == 0
    notebook = nbformat.read(tmp_path / "01_example-sizes=4.ipynb", 4)
    assert "(Larracy et al., 2021)" in notebook.cells[0].source
    with open_page((tmp_path / "01_example-sweep.html").as_uri()) as page:
        assert page.locator("img").count() == 2
        page.get_by_role("link", name="sizes=9000,9999").first.click()
        page.wait_for_selector("mjx-container")
        assert "With 9000 samples" in page.inner_text("body")
        assert "small enough" in page.inner_text("body")
        page.wait_for_selector(".explorer .mark-symbol path")
    assert "which is too large" in (tmp_path / "01_example-sizes=4.html").read_text()


def test_failed_chapter_leaves_previous_site_intact(tmp_path, capsys):
    OutputDirectory(tmp_path / "html", prune=True).write_files({"index.html": "previous"})
    assert run_cli("book", "-p", "true_accuracy", "2", "--out", tmp_path) == 1
    assert capsys.readouterr().err.splitlines()[-1].startswith("smallval: error: 01_example: p < 0")
    assert (tmp_path / "html/index.html").read_text() == "previous"


def test_book_follows_parameters_and_repository_url(small_book, tmp_path, request):
    path = small_book / "_config.yml"
    original_text = path.read_text()
    request.addfinalizer(lambda: path.write_text(original_text))
    config = yaml.safe_load(original_text)
    config["repository"]["url"] = "https://github.com/owner/name"
    path.write_text(yaml.safe_dump(config))

    assert run_cli("book", "-p", "sizes", "[6, 8]", "--out", tmp_path) == 0
    html = (tmp_path / "html/notebooks/01_example.html").read_text()
    assert "With 6 samples" in html
    assert "mybinder.org/v2/gh/owner/name/main?urlpath=lab/tree/notebooks/01_example.ipynb" in html
    published = "_sources/notebooks/01_example.ipynb"
    assert "colab" not in html.lower()
    assert "git+https://github.com/owner/name" in html
    title, _, instructions, *_ = nbformat.read(tmp_path / "html" / published, 4).cells
    assert "`pip install git+https://github.com/owner/name`" in instructions.source
    assert "https://owner.github.io/name/book/glossary.html#term-data-leakage" in title.source


def test_course_gives_each_seed_its_own_answers_and_protects_edits(tmp_path, open_page, capsys):
    def read_answer():
        cells = nbformat.read(tmp_path / "solutions/01_example.ipynb", 4).cells
        return next(cell.outputs[0].text for cell in cells if "solution" in get_tags(cell))

    assert run_cli("course", "--seed", 1, "--out", tmp_path) == 0
    first = read_answer()
    assert run_cli("course", "--seed", 2, "--out", tmp_path) == 0
    assert read_answer() != first

    with open_page((tmp_path / "slides/lecture-1.html").as_uri(), width=1280, height=720) as page:
        assert page.locator("section img").count() == 1
        assert page.locator("mjx-container").count() == 3
        page.wait_for_selector("section .explorer .mark-symbol path")
        page.keyboard.press("ArrowRight")
        page.wait_for_function("scrollY === innerHeight")
        page.get_by_role("slider").press("ArrowRight")  # This moves the slider, not the slide.
        assert page.locator(".explorer output").inner_text() == "0.7"

    path = tmp_path / "student/01_example.ipynb"
    assert "error = np.sqrt" not in path.read_text()
    path.write_text(edited := path.read_text().replace("error = ...", "error = 0.1"))
    assert run_cli("course", "--out", tmp_path) == 1
    assert "modified since" in capsys.readouterr().err
    assert path.read_text() == edited


@pytest.mark.exhaustive
@pytest.mark.skipif(not shutil.which("xelatex"), reason="needs XeLaTeX")
def test_pdf_includes_the_figure_and_a_static_explorer(tmp_path):
    assert run_cli("book", "--pdf", "--out", tmp_path) == 0
    assert (tmp_path / "smallval.pdf").read_bytes().count(b"/Subtype/Image") >= 2
