"""`Grid`: the cells of one sheet as text, the common form of every file format."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from smallval._validation import BoolArray, FloatArray, IntArray
from smallval.study.reader.text import normalize_text

MAX_CELLS = 5_000_000

# A number that needs no cleaning. Zero-padded and 16-digit integers may be IDs, so do not match.
_PLAIN_NUMBER = r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?"
_NEEDS_NORMALIZING = r"^ | $|  |[^ -~]"


def match_cells(cells: pa.Array, pattern: str) -> BoolArray:
    """Return which `cells` match the whole of the RE2 `pattern`."""
    return pc.match_substring_regex(cells, f"^(?:{pattern})$").to_numpy(zero_copy_only=False)


def check_cell_count(row_count: int, column_count: int) -> None:
    """Raise ValueError if a sheet has more than `MAX_CELLS` cells."""
    if row_count * column_count > MAX_CELLS:
        raise ValueError(
            f"the table is too large: it has {row_count:,} rows and {column_count:,} columns, "
            f"and the limit is {MAX_CELLS:,} cells"
        )


@dataclass(frozen=True, eq=False)
class Grid:
    """The non-blank rows of a sheet.

    The text is stored once, in a flat Arrow array, so selecting, padding and transposing only
    rearrange `indices`, and one Arrow call tests every cell.

    Attributes
    ----------
    cells : pyarrow.Array
        Normalised text. The last element is "", so an index of -1 is an empty cell.
    plain_values : ndarray
        For each element of `cells`, its value if it is a plain decimal number, else NaN.
    indices : ndarray of shape (n_rows, n_columns)
        Each cell's index in `cells`.
    row_numbers : ndarray of shape (n_rows,)
        Each row's number as a spreadsheet displays it.
    row_lengths : ndarray of shape (n_rows,)
        The number of cells that each row had in the file.
    separator : str or None
        The field separator, for delimited text.
    """

    cells: pa.Array
    plain_values: FloatArray
    indices: IntArray
    row_numbers: IntArray
    row_lengths: IntArray
    separator: str | None = None

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[str]], separator: str | None = None) -> Self:
        """Build a grid from rows of any lengths. The first is row 1."""
        row_numbers = np.flatnonzero([any(row) for row in rows]) + 1
        rows = [rows[number - 1] for number in row_numbers.tolist()]
        return cls.from_lists(pa.array(rows, pa.list_(pa.string())), row_numbers, separator)

    @classmethod
    def from_lists(cls, rows: pa.ListArray, row_numbers: IntArray, separator: str | None) -> Self:
        """Build a grid from an array of lists of strings, of any lengths."""
        offsets = rows.offsets.to_numpy().astype(np.intp)
        lengths = np.diff(offsets)
        width = int(lengths.max(initial=0))
        check_cell_count(len(rows), width)
        indices = offsets[:-1, None] + np.arange(width)
        indices[np.arange(width) >= lengths[:, None]] = -1
        return cls._from_chunks([rows.values], indices, row_numbers, lengths, separator)

    @classmethod
    def from_columns(
        cls, chunks: Iterable[pa.Array], shape: tuple[int, int], separator: str | None = None
    ) -> Self:
        """Build a grid of `shape` from string arrays that hold its cells in column-major order."""
        row_count, column_count = shape
        check_cell_count(row_count, column_count)
        indices = np.arange(row_count * column_count).reshape(column_count, row_count).T
        lengths = np.full(row_count, column_count)
        return cls._from_chunks(chunks, indices, np.arange(row_count) + 1, lengths, separator)

    @classmethod
    def _from_chunks(
        cls,
        chunks: Iterable[pa.Array],
        indices: IntArray,
        row_numbers: IntArray,
        row_lengths: IntArray,
        separator: str | None,
    ) -> Self:
        cells = pa.concat_arrays([*chunks, pa.array([""])])
        is_plain = match_cells(cells, _PLAIN_NUMBER)
        # Casting through a validity bitmap skips the other cells without copying any text.
        buffers = [pa.array(is_plain).buffers()[1], *cells.buffers()[1:]]
        numbers = pa.Array.from_buffers(pa.string(), len(cells), buffers).cast(pa.float64())
        values = numbers.to_numpy(zero_copy_only=False)
        cells = _normalize_cells(cells, np.flatnonzero(~is_plain))
        grid = cls(cells, values, indices, row_numbers, row_lengths, separator)
        is_blank = ~grid.is_filled.any(axis=1)
        return grid.take_rows(~is_blank) if is_blank.any() else grid

    def __len__(self) -> int:
        return len(self.indices)

    @cached_property
    def is_filled(self) -> BoolArray:
        """Whether each cell has any text."""
        return (pc.binary_length(self.cells).to_numpy() > 0)[self.indices]

    @cached_property
    def row_extents(self) -> IntArray:
        """Each row's length without its trailing empty cells."""
        trailing_counts = self.is_filled[:, ::-1].argmax(axis=1)
        return np.where(self.is_filled.any(axis=1), self.indices.shape[1] - trailing_counts, 0)

    def get_cells(self, key: Any) -> pa.Array:
        """Return the text of the cells that the NumPy index `key` selects, flattened."""
        return self.cells.take(self.indices[key].ravel() % len(self.cells))

    def get_row(self, row_index: int) -> list[str]:
        """Return the cells that one row had in the file."""
        return self.get_cells(np.s_[row_index, : self.row_lengths[row_index]]).to_pylist()

    def get_column(self, column_index: int) -> list[str]:
        """Return the cells of one column."""
        return self.get_cells(np.s_[:, column_index]).to_pylist()

    def take_rows(self, key: Any) -> Self:
        """Return the rows that the NumPy index `key` selects."""
        return replace(
            self,
            indices=self.indices[key],
            row_numbers=self.row_numbers[key],
            row_lengths=self.row_lengths[key],
        )

    def take_columns(self, key: Any) -> Self:
        """Return the columns that the NumPy index `key` selects, as rows of equal length."""
        indices = self.indices[:, key]
        return replace(self, indices=indices, row_lengths=np.full(len(self), indices.shape[1]))

    def transpose(self) -> Self:
        """Return the non-blank columns as rows, numbered by their positions."""
        is_used = self.is_filled.any(axis=0)
        return replace(
            self,
            indices=self.indices.T[is_used],
            row_numbers=np.flatnonzero(is_used) + 1,
            row_lengths=np.full(is_used.sum(), len(self)),
        )


def _normalize_cells(cells: pa.Array, candidates: IntArray) -> pa.Array:
    """Apply `normalize_text` to the cells at the indices `candidates`."""
    matches = pc.match_substring_regex(cells.take(candidates), _NEEDS_NORMALIZING)
    mask = np.zeros(len(cells), dtype=bool)
    mask[candidates] = matches.to_numpy(zero_copy_only=False)
    if not mask.any():
        return cells
    normalized = pa.array(map(normalize_text, cells.filter(mask).to_pylist()), pa.string())
    return pc.replace_with_mask(cells, pa.array(mask), normalized)
