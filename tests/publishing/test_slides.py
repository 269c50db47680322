"""Lecture notebooks, their speaker notes, and the slides that they become."""

import nbformat
import pytest
from nbformat.v4 import new_markdown_cell
from playwright.sync_api import expect

from smallval.cli import main
from smallval.publishing import sources
from smallval.publishing.execution import Job, execute_all
from smallval.publishing.lectures import LECTURES, make_lecture, read_speaker_notes
from smallval.publishing.slides import get_slide_type, render_slides

WIDTH = 1280
HEIGHT = 720
# For each image: the larger of the fractions of the slide's width and height that it fills.
IMAGE_FILL_SCRIPT = """images => images.map((image) => {
  const scale = Math.min(image.width / image.naturalWidth, image.height / image.naturalHeight);
  return scale * Math.max(image.naturalWidth / innerWidth, image.naturalHeight / innerHeight);
})"""


def list_lessons(numbers):
    return [lesson for lesson in sources.list_lessons() if int(lesson.name[:2]) in numbers]


@pytest.mark.parametrize("lesson", sources.list_lessons(), ids=lambda lesson: lesson.name)
def test_every_speaker_note_belongs_to_a_slide(lesson):
    expected = [note for notes in read_speaker_notes(lesson).values() for note in notes]
    cells = make_lecture("Lecture", [lesson]).cells
    assert expected, f"write book/speaker_notes/{lesson.name}.md"
    assert [cell.source for cell in cells if get_slide_type(cell) == "notes"] == expected


@pytest.mark.parametrize(
    "numbers",
    [[4], *(pytest.param(item, marks=pytest.mark.exhaustive) for item in LECTURES.values())],
    ids=str,
)
def test_figures_fill_their_slides_and_no_slide_overflows(numbers, tmp_path, open_page):
    path = tmp_path / "slides.html"
    html = render_slides(make_lecture("Lecture", list_lessons(numbers)), "Lecture")
    path.write_text(html, encoding="utf-8")
    with open_page(path.as_uri(), width=WIDTH, height=HEIGHT) as page:
        expect(page.locator(".explorer:not(:has(svg))")).to_have_count(0)
        assert min(page.locator("section > img").evaluate_all(IMAGE_FILL_SCRIPT)) > 0.7
        overflowing = page.locator("section").evaluate_all(
            "slides => slides.filter((slide) => slide.scrollHeight > slide.clientHeight)"
            ".map((slide) => slide.innerText)"
        )
        assert overflowing == []


def test_edited_lecture_becomes_slides_with_notes_for_the_speaker_only(tmp_path, open_page):
    notebook = make_lecture("Lecture", [sources.find_chapter("2")])
    notebook.cells[2:2] = [
        new_markdown_cell(source, metadata={"slideshow": {"slide_type": slide_type}})
        for slide_type, source in [
            ("slide", "## Café <hours>\n\n![](attachment:pasted.png)"),
            ("skip", "A draft"),
            ("notes", "Mention the exam."),
        ]
    ]
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    png = next(
        output.data["image/png"] for output in outputs if "image/png" in output.get("data", {})
    )
    notebook.cells[2].attachments = {"pasted.png": {"image/png": png}}
    nbformat.write(notebook, tmp_path / "week.ipynb")
    assert main(["slides", str(tmp_path / "week.ipynb"), "--out", str(tmp_path)]) == 0

    with open_page((tmp_path / "week.html").as_uri(), width=WIDTH, height=HEIGHT) as page:
        assert page.locator("section").nth(1).inner_text().strip() == "Café <hours>"
        assert page.locator("section p > img").evaluate("image => image.naturalWidth") > 0
        with page.expect_popup() as popup:
            page.keyboard.press("s")
        speaker = popup.value
        speaker.wait_for_selector("html.speaker")
        speaker.keyboard.press("ArrowRight")
        expect(speaker.get_by_text("Mention the exam.")).to_be_in_viewport()
        page.wait_for_function("scrollY === innerHeight")
        expect(page.get_by_text("Mention the exam.")).to_be_hidden()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<html>", "not a Jupyter notebook"),
        ("[]", "not a Jupyter notebook"),
        (nbformat.writes(nbformat.v4.new_notebook()), "no cell whose slide type"),
    ],
)
def test_slides_refuses_a_file_that_is_not_a_lecture(content, message, tmp_path, capsys):
    (tmp_path / "input").write_text(content)
    assert main(["slides", str(tmp_path / "input"), "--out", str(tmp_path / "out")]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.exhaustive
@pytest.mark.parametrize("numbers", LECTURES.values(), ids=str)
def test_lecture_notebook_runs_and_gives_the_same_slides(numbers):
    lessons = list_lessons(numbers)
    notebook = make_lecture("Lecture", lessons)
    parameter_cells = [cell for cell in notebook.cells if cell.source.startswith("seed = ")]
    for cell, lesson in zip(parameter_cells, lessons, strict=True):
        cell.source += f"\nglobals().update({lesson.read_preset('course')})"
    slide_count = render_slides(notebook, "").count("<section")
    ((_, executed),) = execute_all({"lecture": Job(notebook, {})})
    assert render_slides(executed, "").count("<section") == slide_count
