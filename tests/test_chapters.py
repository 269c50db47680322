"""The committed chapters are in sync, executed, and follow the conventions in book/rerun.md."""

import itertools
import re

import pytest

from smallval.publishing import links, sources
from smallval.publishing.cells import get_output_kind, get_tags, has_tag, iter_markdown
from smallval.reporting import references

each_lesson = pytest.mark.parametrize("lesson", sources.list_lessons(), ids=lambda c: c.name)
TEMPLATE = sources.Chapter(sources.ROOT / "book/template.py")


@pytest.fixture(params=sources.list_chapters(), ids=lambda chapter: chapter.name)
def chapter(request):
    return request.param


def get_code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def read_outputs(chapter):
    return [output for cell in get_code_cells(chapter.read_executed()) for output in cell.outputs]


def read_markdown(chapter):
    return "\n".join(iter_markdown(chapter.read_executed()))


def test_pair_is_in_sync(chapter):
    def get_content(notebook):
        cells = [(cell.cell_type, get_tags(cell), cell.source) for cell in notebook.cells]
        return cells, notebook.metadata.presets

    expected = get_content(chapter.read_source())
    assert get_content(chapter.read_executed()) == expected, "run `smallval refresh`"


def test_notebook_was_executed_from_top_to_bottom(chapter):
    counts = [cell.execution_count for cell in get_code_cells(chapter.read_executed())]
    assert counts == list(range(1, len(counts) + 1)), "run `smallval refresh`"


def test_outputs_contain_no_error_or_warning(chapter):
    assert not [
        output
        for output in read_outputs(chapter)
        if output.output_type == "error" or output.get("name") == "stderr"
    ]


def test_chapter_is_in_the_table_of_contents(chapter):
    assert f"notebooks/{chapter.name}" in sources.list_pages()


def test_parameters_have_help_and_presets_use_only_them(chapter):
    assert has_tag(get_code_cells(chapter.read_source())[0], "parameters")
    parameters = chapter.read_parameters()
    assert "seed" in parameters
    assert [name for name, parameter in parameters.items() if not parameter.help] == []
    for preset in ("course", "small", "unusual"):
        assert set(chapter.read_preset(preset)) <= set(parameters)


def test_list_and_boolean_parameters_are_converted_from_text(chapter):
    source = chapter.path.read_text(encoding="utf-8")
    unconverted = [
        name
        for name, parameter in chapter.read_parameters().items()
        if isinstance(parameter.default, list | bool)
        and not re.search(rf"parse_(list|bool)\({name}\b", source)
    ]
    assert unconverted == []


def test_notebook_says_how_to_install_and_run_it(chapter):
    (note,) = [cell for cell in TEMPLATE.read_source().cells if has_tag(cell, "remove-cell")]
    cells = [cell for cell in chapter.read_source().cells if has_tag(cell, "remove-cell")]
    assert note.source in [cell.source for cell in cells], "copy the note from book/template.py"


def test_markdown_contains_no_myst_role_or_directive(chapter):
    assert re.findall(r"\{[a-z:-]+\}`[^`]*`|(?:```|:::)\{[a-z-]+\}", read_markdown(chapter)) == []


def test_citation_labels_match_the_bibliography(chapter):
    entries = references.read_bibliography(sources.ROOT)
    for link in links.CITATION_LINK.finditer(read_markdown(chapter)):
        entry = entries[link["key"]]
        authors = references.format_authors(entry)
        year = entry.fields.get("year", "n.d.")
        assert " ".join(link["label"].split()) in (f"{authors} ({year})", f"{authors}, {year}")


def test_every_image_has_a_caption_and_alt_text(chapter):
    images = [output for output in read_outputs(chapter) if "image/png" in output.get("data", {})]
    for image in images:
        assert get_output_kind(image), "end the cell with figure(caption, alt=...)"
        assert image.metadata.caption
        assert image.metadata["image/png"]["alt"]


@each_lesson
def test_lesson_has_objectives_takeaways_quizzes_and_further_reading(lesson):
    tags = {tag for cell in lesson.read_source().cells for tag in get_tags(cell)}
    assert {"objectives", "takeaways"} <= tags
    assert sum(get_output_kind(output) == "quiz" for output in read_outputs(lesson)) >= 2
    assert re.findall(r"(?m)^## (.+)", read_markdown(lesson))[-1] == "Further reading"


@each_lesson
def test_three_exercises_each_have_a_starter_a_solution_and_a_check(lesson):
    steps = ("exercise", "starter", "solution", "check")
    cells = lesson.read_source().cells
    step_tags = [tag for cell in cells for tag in get_tags(cell) if tag in steps]
    sequence = " ".join(tag for tag, _ in itertools.groupby(step_tags)) + " "
    assert re.fullmatch("(exercise starter solution check ){3,}", sequence)
    assert all(cell.source.startswith("### ") for cell in cells if has_tag(cell, "exercise"))
