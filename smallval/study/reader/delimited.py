"""Delimited text (CSV, TSV and the like) to a `Grid`."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from smallval.study.reader.grid import MAX_CELLS, Grid, match_cells

# A table is mostly digits, which is too little to distinguish national code pages: given more
# candidates, chardet misreads Western files.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
FALLBACK_ENCODING = "Windows-1252"  # chardet's name for cp1252, which decodes almost any bytes
SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}

_MIN_SAMPLE_LINES = 6
_MAX_SAMPLE_LINES = 200
_MAX_SAMPLE_LENGTH = 20_000


def decode_text(data: bytes, encoding: str | None) -> tuple[str, str]:
    """Return the text, with "\\n" line endings, and its encoding (detected if None)."""
    if encoding is None and (not data.isascii() or b"\0" in data):
        encoding = chardet.detect(data, max_bytes=len(data), include_encodings=ENCODINGS)[
            "encoding"
        ]
    encoding = encoding or "utf-8"
    text = io.TextIOWrapper(io.BytesIO(data), encoding).read()
    return text.replace("\0", ""), encoding


def detect_separator(text: str) -> str:
    """Return the field separator of `text`, judged from its first lines."""
    lines: list[str] = []
    for line in islice(filter(str.strip, _iterate_lines(text)), _MAX_SAMPLE_LINES):
        if len(lines) >= _MIN_SAMPLE_LINES and sum(map(len, lines)) > _MAX_SAMPLE_LENGTH:
            break
        lines.append(line)
    candidates = [
        separator
        for separator in SEPARATOR_NAMES
        if 2 * sum(separator in line for line in lines) >= len(lines)
    ]
    sample = "\n".join(lines)
    # CleverCSV takes longer than reading the file, so it is asked only if there is a choice.
    # Spaces that are far rarer than another candidate are within cells.
    if candidates[1:] == [" "] and sample.count(candidates[0]) > 3 * sample.count(" "):
        return candidates[0]
    if len(candidates) == 1:
        return candidates[0]
    import clevercsv

    dialect = clevercsv.Detector().detect(sample, delimiters=list(SEPARATOR_NAMES))
    return dialect.delimiter if dialect and dialect.delimiter else ","


def split_text(text: str, separator: str) -> Grid:
    """Split `text` into cells."""
    if separator in ",;\t|" and _has_standard_quoting(text, separator):
        return _split_with_arrow(text, separator)
    rows: list[list[str]] = []
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    cell_count = 0
    try:
        for row in reader:
            rows.append(row if any(row) else [])
            cell_count += len(rows[-1])
            if cell_count > MAX_CELLS:
                raise ValueError(f"the table is too large: the limit is {MAX_CELLS:,} cells")
    except csv.Error as error:
        raise ValueError(f"row {len(rows) + 1} has a misplaced quote mark ({error})") from None
    return Grid.from_rows(rows, separator)


def _has_standard_quoting(text: str, separator: str) -> bool:
    """Return whether each quote mark of `text` encloses a whole cell, or is doubled inside one."""
    cell = rf'(?:"(?:[^"]|"")*"|[^"\n{separator}]*)'
    pattern = rf"{cell}(?:[\n{separator}]{cell})*"
    return '"' not in text or bool(match_cells(pa.array([text]), pattern)[0])


def _split_with_arrow(text: str, separator: str) -> Grid:
    """Split text that has standard quoting and no NUL, several times faster than `csv` does."""
    parts = text.split('"')  # Alternately outside and inside quotes.
    parts[1::2] = [part.replace("\n", " ") for part in parts[1::2]]
    parts[::2] = [part.replace(separator, "\0") for part in parts[::2]]
    parts[2:-1:2] = [part or '"' for part in parts[2:-1:2]]
    lines = pc.split_pattern(pa.array(["".join(parts)]), "\n").values
    is_filled = pc.match_substring_regex(lines, r"[^\x00]").to_numpy(zero_copy_only=False)
    rows = pc.split_pattern(lines.filter(is_filled), "\0")
    return Grid.from_lists(rows, np.flatnonzero(is_filled) + 1, separator)


def _iterate_lines(text: str) -> Iterator[str]:
    """Yield the non-empty lines of `text` without copying the whole of it."""
    return (match[0] for match in re.finditer(".+", text))
