import io
import re
import zipfile
from xml.etree import ElementTree

import pytest

from smallval.publishing import sources
from smallval.publishing.quizzes import export_quiz, format_gift, format_qti, make_question

QUESTION = make_question(
    r"Is $\nu_{1} = 2$: see [chapter 4](04_validators.ipynb)?",
    right=("`a = {1}` & b < c", "Item #1 is ~50%."),
    wrong={"%50% more": "No.", "[plain] text": "// Not a comment."},
)


def read_qti(content):
    """Return each item's text, and each choice's text, feedback and correctness."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        (name,) = [name for name in archive.namelist() if re.search(r"/text2qti.*\.xml", name)]
        root = ElementTree.fromstring(archive.read(name))
    items = []
    for item in root.iterfind(".//{*}item"):
        correct_id = item.findtext(".//{*}respcondition[@continue='No']//{*}varequal")
        choices = [
            (
                label.findtext(".//{*}mattext"),
                item.findtext(f"{{*}}itemfeedback[@ident='{label.get('ident')}_fb']//{{*}}mattext"),
                label.get("ident") == correct_id,
            )
            for label in item.iterfind(".//{*}response_label")
        ]
        items.append((item.findtext("{*}presentation/{*}material/{*}mattext"), choices))
    return items


def test_gift_escapes_the_characters_that_moodle_parses():
    assert format_gift("01_x", [QUESTION]).splitlines() == [
        "$CATEGORY: smallval/01_x",
        "",
        r'::01_x question 1::[html]Is <span class\="math inline">\\(\\nu_\{1\} \= 2\\)</span>\: '
        "see chapter 4? {",
        "~[html]%50% more#[html]No.",
        "~[html][plain] text#[html]// Not a comment.",
        r"=[html]<code>a \= \{1\}</code> &amp; b &lt; c#[html]Item \#1 is \~50%.",
        "}",
    ]


def test_qti_has_maths_feedback_and_the_correct_choice():
    ((text, choices),) = read_qti(format_qti("Title", [QUESTION]))
    assert r'data-equation-content="\nu_{1} = 2"' in text
    assert choices == [
        ("<p>%50% more</p>", "<p>No.</p>", False),
        ("<p>[plain] text</p>", "<p>// Not a comment.</p>", False),
        ("<p><code>a = {1}</code> &amp; b &lt; c</p>", "<p>Item #1 is ~50%.</p>", True),
    ]


@pytest.mark.parametrize("lesson", sources.list_lessons(), ids=lambda lesson: lesson.name)
def test_every_question_is_exported_with_one_correct_choice(lesson):
    question_count = len(re.findall(r"\bquiz\(", lesson.path.read_text(encoding="utf-8")))
    gift, qti = export_quiz(lesson).values()
    syntax = re.sub(r"[^~=#{}:]", "", re.sub(r"\\.", "", gift))
    assert re.fullmatch(rf":(::::\{{(~#)*=#(~#)*\}}){{{question_count}}}", syntax)

    items = read_qti(qti)
    assert len(items) == question_count
    for _, choices in items:
        assert sum(is_correct for *_, is_correct in choices) == 1
        assert all(text.startswith("<p>") for choice in choices for text in choice[:2])
