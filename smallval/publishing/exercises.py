"""A chapter's exercises, and the statements of the chapter that their code depends on."""

import ast
import symtable
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from nbformat import NotebookNode

from smallval.publishing.cells import SOLUTION_LABELS, get_tags, has_tag

# The tag and type of each cell of an exercise, in the order of the fields of `Exercise`.
EXERCISE_CELLS = [
    ("exercise", "markdown"),
    ("starter", "code"),
    ("starter", "code"),
    ("solution", "code"),
    ("solution", "markdown"),
    ("check", "code"),
]


@dataclass(frozen=True)
class Exercise:
    """The source of each cell of an exercise. `placeholder` is ``answer_name = ...``."""

    question: str
    setup: str
    placeholder: str
    solution: str
    explanation: str
    check: str

    @property
    def answer_name(self) -> str:
        return self.placeholder.partition("=")[0].strip()


def read_exercises(notebook: NotebookNode) -> list[Exercise]:
    """Return the exercises of `notebook`. Raise ValueError if one lacks the `EXERCISE_CELLS`."""
    exercises = []
    for start, first_cell in enumerate(notebook.cells):
        if not has_tag(first_cell, "exercise"):
            continue
        cells = notebook.cells[start : start + len(EXERCISE_CELLS)]
        kinds = [(next(iter(get_tags(cell)), ""), cell.cell_type) for cell in cells]
        if kinds != EXERCISE_CELLS:
            title = first_cell.source.splitlines()[0]
            raise ValueError(f"{title!r} must have the cells {EXERCISE_CELLS}; got {kinds}")
        sources = [
            cell.source.removeprefix(SOLUTION_LABELS.get(kind, ""))
            for cell, kind in zip(cells, kinds, strict=True)
        ]
        exercises.append(Exercise(*sources))
    return exercises


def extract_dependencies(notebook: NotebookNode, code: str) -> str:
    """Return the chapter's imports, definitions and assignments that `code` needs, except `seed`.

    This is a backward slice of the top-level statements that precede the first exercise.
    """
    required_names: set[str] = set()
    for statement in reversed(ast.parse(code).body):
        bound_names, free_names = _find_names(statement)
        required_names = (required_names - bound_names) | free_names

    imports = []
    definitions = []
    for statement, source in reversed(list(_iter_statements(notebook))):
        bound_names, free_names = _find_names(statement)
        provided_names = (bound_names & required_names) - {"seed"}
        if not provided_names:
            continue
        if "rng" in provided_names:
            raise ValueError("an exercise must not depend on the chapter's `rng`")
        required_names = (required_names - bound_names) | free_names
        if isinstance(statement, ast.Import | ast.ImportFrom):
            statement.names = [
                alias
                for alias in statement.names
                if (alias.asname or alias.name).partition(".")[0] in provided_names
            ]
            imports.append(ast.unparse(statement))
        else:
            definitions.append(f"\n{source}\n" if "\n" in source else source)
    imports.sort(key=lambda line: (line.startswith("from"), line))
    return "\n".join([*imports, "", *reversed(definitions)]).strip()


def _iter_statements(notebook: NotebookNode) -> Iterator[tuple[ast.stmt, str]]:
    """Yield each top-level statement before the first exercise, and its source lines."""
    for cell in takewhile(lambda cell: not has_tag(cell, "exercise"), notebook.cells):
        if cell.cell_type == "code":
            lines = cell.source.split("\n")
            for statement in ast.parse(cell.source).body:
                nodes = [statement, *getattr(statement, "decorator_list", [])]
                first_line = min(node.lineno for node in nodes)
                yield statement, "\n".join(lines[first_line - 1 : statement.end_lineno])


def _find_names(statement: ast.stmt) -> tuple[set[str], set[str]]:
    """Return the global names that `statement` binds, and those that it reads beforehand."""
    # In the body of a function, the compiler classifies them as local and global respectively.
    wrapper = "def wrapper():\n" + textwrap.indent(ast.unparse(statement), " ")
    scope = symtable.symtable(wrapper, "<statement>", "exec").lookup("wrapper").get_namespace()
    bound_names = {
        symbol.get_name()
        for symbol in scope.get_symbols()
        if symbol.is_local() and not symbol.is_comp_iter()
    }
    free_names = set(_iter_global_names(scope))
    if isinstance(statement, ast.Assign):  # As in `sizes = sorted(sizes)`.
        free_names |= _find_names(ast.Expr(statement.value))[1]
    elif isinstance(statement, ast.AugAssign):
        free_names |= bound_names
    return bound_names, free_names


def _iter_global_names(scope: symtable.SymbolTable) -> Iterator[str]:
    yield from (symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global())
    for child in scope.get_children():
        yield from _iter_global_names(child)
