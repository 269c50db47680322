"""Import the experiment that a chapter defines, so that `reproduce` runs the same code."""

import ast
import functools
import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from smallval._paths import BOOK_ROOT

DEFINITION_MARKER = re.compile(r'# %% (?!\[).*tags=\[.*"definition".*\]')


def load_definitions(chapter_name: str) -> ModuleType:
    """Execute a chapter's cells tagged `definition`, and return their names as a module.

    The cells must be self-contained: they do their own imports, and read no other cell's
    variables. They are executed once per process, and again if the chapter's source changes.

    Parameters
    ----------
    chapter_name : str
        The name of a source in `notebooks`, without its suffix, such as "04_validators".

    Returns
    -------
    module : ModuleType
        The cells' namespace. It is not in `sys.modules`, so joblib and Dask send its functions
        and classes to workers by value, as they do a notebook's.

    Examples
    --------
    >>> from smallval.papers.definitions import load_definitions
    >>> "holdout" in load_definitions("04_validators").make_validators(10, 50)
    True
    """
    path = BOOK_ROOT / "notebooks" / f"{chapter_name}.py"
    if not path.is_file():
        names = ", ".join(sorted(source.stem for source in BOOK_ROOT.glob("notebooks/*.py")))
        raise ValueError(f"chapter_name must be one of {names}; got {chapter_name!r}")
    return _execute_definitions(path, path.read_text(encoding="utf-8"))


@functools.cache
def _execute_definitions(path: Path, source: str) -> ModuleType:
    # Other cells become blank lines, so that tracebacks show the source's own line numbers.
    statements = ast.parse("\n".join(_iter_definition_lines(source)), path).body
    if not statements:
        raise ValueError(f"{path} has no code cell tagged 'definition'")
    module = ModuleType(f"chapter_{path.stem}")
    module.__file__ = str(path)
    # IPython compiles each statement alone. Doing so too gives its bytecode, and its cache keys.
    for statement in statements:
        exec(compile(ast.Module([statement], []), path, "exec"), vars(module))
    return module


def _iter_definition_lines(source: str) -> Iterator[str]:
    """Yield each line of a percent-format notebook, or "" if it is outside a definition cell."""
    is_definition = False
    for line in source.split("\n"):
        if line.startswith("# %%"):
            is_definition = DEFINITION_MARKER.match(line) is not None
        yield line if is_definition else ""
