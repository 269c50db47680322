"""A table as CSV whose text stays text in a spreadsheet."""

import re

import pandas as pd

# A spreadsheet shows these as written: a short integer, or text that begins with a letter.
_UNCHANGED = re.compile(r"(0|-?[1-9]\d{0,10})(\.0)?|[^\W\d_].*", re.DOTALL)
# Except for a date such as MARCH1 or Sep-02.
_CONVERTED = re.compile(
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?"
    r"|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?)[-/. ]*\d[-\d/., ]*",
    re.IGNORECASE,
)


def format_csv(frame: pd.DataFrame) -> str:
    """Return `frame` without its index as CSV, with `escape_text` applied to all its text.

    Text that is not ASCII begins with a byte order mark, without which Excel misreads UTF-8.
    """
    escaped = frame.map(lambda cell: escape_text(cell) if isinstance(cell, str) else cell)
    text = escaped.rename(columns=escape_text).to_csv(index=False, lineterminator="\n")
    return text if text.isascii() else f"\ufeff{text}"


def escape_text(text: str) -> str:
    """Prefix an apostrophe to `text` if a spreadsheet would evaluate or reformat it.

    Examples
    --------
    >>> print(*map(escape_text, ["P07", "7", "007", "=1+1", "3-4", "SEPT2", "1E5"]))
    P07 7 '007 '=1+1 '3-4 'SEPT2 '1E5
    """
    is_safe = _UNCHANGED.fullmatch(text) and not _CONVERTED.fullmatch(text)
    return text if is_safe or not text else f"'{text}"
