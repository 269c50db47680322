"""A chapter's quiz in the import formats of learning management systems: QTI 1.2 and GIFT."""

import ast
import re
from collections.abc import Mapping, Sequence
from string import ascii_lowercase
from typing import NamedTuple

from nbformat import NotebookNode
from text2qti.config import Config
from text2qti.qti import QTI
from text2qti.quiz import Quiz

from smallval.publishing import links
from smallval.publishing.cells import get_title
from smallval.publishing.sources import Chapter
from smallval.teaching.markdown import render_inline_markdown


class Choice(NamedTuple):
    answer: str
    feedback: str
    is_correct: bool


class Question(NamedTuple):
    text: str
    choices: list[Choice]


def export_quiz(chapter: Chapter) -> dict[str, str | bytes]:
    """Return the chapter's quiz in each format, by file name."""
    notebook = chapter.read_source()
    questions = read_questions(notebook)
    return {
        f"{chapter.name}.gift": format_gift(chapter.name, questions),
        f"{chapter.name}.qti.zip": format_qti(get_title(notebook), questions),
    }


def read_questions(notebook: NotebookNode) -> list[Question]:
    """Return a question for each call of `quiz`, whose arguments must be literals."""
    questions = []
    for cell in notebook.cells:
        for statement in ast.parse(cell.source).body if cell.cell_type == "code" else []:
            match statement:
                case ast.Expr(ast.Call(ast.Name("quiz"), [text], keywords)):
                    options = {str(each.arg): ast.literal_eval(each.value) for each in keywords}
                    questions.append(make_question(ast.literal_eval(text), **options))
    return questions


def make_question(text: str, *, right: tuple[str, str], wrong: Mapping[str, str]) -> Question:
    """Return the arguments of `quiz` as a question, with its choices in alphabetical order."""
    choices = [
        Choice(_simplify_markdown(answer), _simplify_markdown(feedback), answer == right[0])
        for answer, feedback in [right, *wrong.items()]
    ]
    return Question(_simplify_markdown(text), sorted(choices))


def format_gift(name: str, questions: Sequence[Question]) -> str:
    """Return Moodle's GIFT, in the category smallval/`name`, with maths in MathJax's delimiters."""
    blocks = [f"$CATEGORY: smallval/{name}"]
    for number, question in enumerate(questions, 1):
        lines = [f"::{name} question {number}::{_escape_gift(question.text)} {{"]
        for answer, feedback, is_correct in question.choices:
            marker = "=" if is_correct else "~"
            lines.append(f"{marker}{_escape_gift(answer)}#{_escape_gift(feedback)}")
        blocks.append("\n".join([*lines, "}"]))
    return "\n\n".join(blocks) + "\n"


def format_qti(title: str, questions: Sequence[Question]) -> bytes:
    """Return a QTI 1.2 zip file. text2qti writes maths as Canvas's equation images."""
    lines = [f"Quiz title: {title}", "Shuffle answers: true"]
    for number, question in enumerate(questions, 1):
        lines += ["", f"{number}. {question.text}"]
        for letter, choice in zip(ascii_lowercase, question.choices, strict=False):
            marker = "*" if choice.is_correct else ""
            lines += [f"{marker}{letter}) {choice.answer}", f"... {choice.feedback}"]
    return QTI(Quiz("\n".join(lines) + "\n", config=Config())).zip_bytes()


def _simplify_markdown(text: str) -> str:
    """Return `text` on one line, and without the links that work only within the book."""
    for pattern in (links.CITATION_LINK, links.PAGE_LINK):
        text = pattern.sub(r"\g<label>", text)
    return " ".join(text.split())


def _escape_gift(markdown: str) -> str:
    """Return GIFT text. The format marker also stops a leading % or [ from being read as syntax."""
    return "[html]" + re.sub(r"[\\~=#{}:]", r"\\\g<0>", render_inline_markdown(markdown))
