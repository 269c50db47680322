"""`read_file`, which runs the reader's steps in order, and its result."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from smallval._validation import check_choice, check_integer
from smallval.study.reader.censoring import Censoring, describe_censoring
from smallval.study.reader.dtypes import TypedColumns, infer_columns
from smallval.study.reader.formats import Sheet, read_sheet
from smallval.study.reader.header import (
    Block,
    find_block,
    find_column_index,
    make_unique_names,
    parse_position,
    transpose_table,
)
from smallval.study.reader.metadata import join_metadata
from smallval.study.reader.text import (
    expand_missing_markers,
    format_list,
    normalize_text,
    quote_text,
)

DECIMAL_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}
ENCODING_HINT = (
    "If that is garbled, give `encoding`, such as cp1250, cp1251, gbk or shift_jis, or save the "
    "file as UTF-8"
)


@dataclass(frozen=True, eq=False)
class TypedTable:
    """Result of `read_file`: typed columns with no roles assigned.

    Attributes
    ----------
    blocks : list of Block
        The table's text, then that of each source of metadata, with the same rows.
    notes : list of str
        What was skipped or assumed while reading.
    id_column : str or None
        The table's column on which metadata was joined.
    encoding_hint : str
        If the encoding was guessed, a sentence to append to an error that quotes non-ASCII text.
    """

    blocks: list[Block]
    notes: list[str]
    id_column: str | None
    encoding_hint: str
    _source: dict[str, Any]
    _missing_markers: frozenset[str]
    _decimal_mark: str | None

    @cached_property
    def frame(self) -> pd.DataFrame:
        """Float, datetime and string columns with unique names, indexed by row number."""
        frames = [part.frame for part in self._parts]
        return pd.concat(frames, axis=1) if len(frames) > 1 else frames[0]

    @cached_property
    def errors(self) -> dict[str, str]:
        """For each column of numbers that was left as text, the error to raise if it is used."""
        return {name: text for part in self._parts for name, text in part.numbers.errors.items()}

    @cached_property
    def censoring(self) -> dict[str, Censoring]:
        """For each column with cells beyond a detection limit, the values substituted."""
        return {name: c for part in self._parts for name, c in part.numbers.censoring.items()}

    @property
    def metadata_columns(self) -> list[str]:
        """The columns that came from a sample sheet or from GEO's sample annotations."""
        return self._names[len(self.blocks[0].names) :]

    @property
    def source(self) -> dict[str, Any]:
        """The `file`, `sha256`, `form`, `header_row` and `metadata` entries of summary.json."""
        suffix = ", with decimal commas" if self._parts[0].numbers.has_decimal_commas else ""
        return self._source | {"form": self._source["form"] + suffix}

    def find_column(self, column: str | int, parameter: str) -> str:
        """Return the name in `frame` of a column given by name or position for `parameter`."""
        if str(column) in self._names and parse_position(str(column)) is None:
            return str(column)
        try:
            return self._names[find_column_index(str(column), self._written_names, parameter)]
        except ValueError as error:
            raise _add_context(error, self._source["form"], self.encoding_hint) from None

    def get_text(self, name: str) -> pd.Series:
        """Return the cells of the column `name` as written, with NaN for a missing value."""
        return next(part for part in self._parts if name in part.frame).get_text(name)

    def select_rows(self, row_numbers: Iterable[int]) -> Self:
        """Return the table of these rows, in file order, with types inferred from them alone."""
        is_selected = np.isin(self.blocks[0].body.row_numbers, list(row_numbers))
        if is_selected.all():
            return self
        blocks = [replace(block, body=block.body.take_rows(is_selected)) for block in self.blocks]
        return replace(self, blocks=blocks)

    def get_notes(self, feature_names: Collection[str]) -> list[str]:
        """Return `notes`, and the notes on the censoring of these features and on the encoding."""
        censoring = {name: c for name, c in self.censoring.items() if name in feature_names}
        return self.notes + describe_censoring(censoring) + self._describe_encoding()

    @cached_property
    def _written_names(self) -> list[str]:
        return [name for block in self.blocks for name in block.names]

    @cached_property
    def _names(self) -> list[str]:
        return make_unique_names(self._written_names)

    @cached_property
    def _parts(self) -> list[TypedColumns]:
        """Each block is typed separately, since two files may have different decimal marks."""
        names = iter(self._names)
        return [
            infer_columns(
                block.body,
                [next(names) for _ in block.names],
                self._missing_markers,
                self._decimal_mark,
            )
            for block in self.blocks
        ]

    def _describe_encoding(self) -> list[str]:
        if not self.encoding_hint:
            return []
        cells = self.frame.select_dtypes("str").stack().dropna()
        texts = dict.fromkeys([*self._written_names, *cells])
        quoted = [quote_text(text) for text in texts if not text.isascii()]
        if not quoted:
            return []
        return [
            "The file is not Unicode, and was read as Windows-1252, which gives "
            f"{format_list(quoted, 3)}. {self.encoding_hint}."
        ]


def read_file(
    path: str | Path,
    *,
    header_hint: str | int | None = None,
    missing: Sequence[str | float] | str | float = (),
    sheet: str | int | None = None,
    header_row: int | None = None,
    transpose: bool = False,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    metadata: str | Path | None = None,
    metadata_sheet: str | int | None = None,
) -> TypedTable:
    """Read a table, and any sample sheet, into typed columns.

    `header_hint` is the name or position of a column whose values repeat, and only helps to locate
    the header. The other parameters are those of `smallval.study.read_table`. A file that cannot
    be read safely raises a one-line ValueError.
    """
    decimal_mark = decimal and DECIMAL_MARKS[check_choice("`decimal`", decimal, DECIMAL_MARKS)]
    separator = "\t" if separator in ("tab", r"\t") else separator
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise ValueError(f"`separator` must be one character or 'tab', not {separator!r}")
    if header_row is not None:
        check_integer("`header_row`", header_row, 0)
    codes: Any = missing if pd.api.types.is_list_like(missing) else [missing]
    hint = _to_text(header_hint)
    has_metadata = metadata is not None or metadata_sheet is not None
    if has_metadata and hint is not None and parse_position(hint) is not None:
        hint = None  # a position counts the columns of the joined table

    path = Path(path)
    main_sheet, sha256 = read_sheet(path, _to_text(sheet), separator, encoding)
    table = _locate_table(main_sheet, hint, header_row, transpose)
    if len(table.names) < 2 and main_sheet.annotations is not None:
        raise ValueError(
            "the GEO series matrix has no measurements: read the series' supplementary table, "
            "and give this file as `metadata`"
        )
    source: dict[str, Any] = {
        "file": normalize_text(path.name),
        "sha256": sha256,
        "form": main_sheet.form,
        "header_row": table.header_row,
        "metadata": None,
    }
    is_encoding_guessed = main_sheet.is_encoding_guessed
    sample_sheets = {}
    if main_sheet.annotations is not None:
        sample_sheets["the GEO annotation"] = find_block(main_sheet.annotations, header_row=1)
    if has_metadata:
        metadata_path = Path(metadata or path)
        other, sha256 = read_sheet(
            metadata_path, _to_text(metadata_sheet), None, encoding, "metadata_sheet"
        )
        name = normalize_text(metadata_path.name)
        if metadata_path.samefile(path) and other.form == main_sheet.form:
            raise ValueError(
                "`metadata` is the table itself: give another file or `metadata_sheet`"
            )
        source["metadata"] = {"file": name, "sha256": sha256, "form": other.form}
        is_encoding_guessed |= other.is_encoding_guessed
        other = replace(other, grid=other.annotations or other.grid, form=f"{name}, {other.form}")
        sample_sheets["the sample sheet"] = _locate_table(other, hint, None, False)

    blocks = [table]
    id_column = None
    for description, sample_sheet in sample_sheets.items():
        block, id_index = join_metadata(table, sample_sheet, description)
        blocks.append(block)
        id_column = make_unique_names([name for b in blocks for name in b.names])[id_index]
    return TypedTable(
        blocks,
        [note for block in blocks for note in block.notes],
        id_column,
        ENCODING_HINT if is_encoding_guessed else "",
        source,
        expand_missing_markers(map(str, codes)),
        decimal_mark,
    )


def _locate_table(sheet: Sheet, hint: str | None, header_row: int | None, transpose: bool) -> Block:
    try:
        # A series matrix already has its samples in rows.
        if transpose and sheet.annotations is None:
            grid, notes = transpose_table(sheet.grid)
            block = find_block(grid, hint, header_row)
            return replace(block, notes=notes + block.notes)
        if sheet.has_schema and len(sheet.grid) > 1:
            return Block(sheet.grid.get_row(0), sheet.grid.take_rows(np.s_[1:]), 1, [])
        return find_block(sheet.grid, hint, header_row)
    except ValueError as error:
        hint = ENCODING_HINT if sheet.is_encoding_guessed else ""
        raise _add_context(error, sheet.form, hint) from None


def _add_context(error: ValueError, form: str, encoding_hint: str) -> ValueError:
    """Append how the file was read: a wrong sheet, separator or encoding is a common cause."""
    message = f"{error} (read as {form})"
    may_be_garbled = encoding_hint and not str(error).isascii()
    return ValueError(f"{message}. {encoding_hint}" if may_be_garbled else message)


def _to_text(option: object) -> str | None:
    return None if option is None else str(option)
