"""The position of the table within a `Grid`: title rows, header rows and body."""

import difflib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from smallval._validation import IntArray
from smallval.study.reader.grid import Grid, match_cells
from smallval.study.reader.number_patterns import NUMBER, NUMBER_OR_LIMIT
from smallval.study.reader.text import (
    MISSING_MARKERS,
    fold_case,
    format_list,
    normalize_text,
    quote_text,
)

MAX_INSPECTED_ROWS = 100
MAX_EXTRA_HEADER_ROWS = 3


@dataclass(frozen=True)
class Block:
    """A rectangular table: its names as written ("" if none) and the rows below them."""

    names: list[str]
    body: Grid
    header_row: int | None
    notes: list[str]


def find_block(grid: Grid, header_hint: str | None = None, header_row: int | None = None) -> Block:
    """Locate the table in `grid`.

    `header_hint` is the name or position of a column whose values repeat. A `header_row` of 0
    means that there is no header, and None that it is to be detected.
    """
    if len(grid) < 2:
        raise ValueError("the table has only one row" if len(grid) else "the table is empty")
    if _get_mode(grid.row_lengths) < 2:
        raise ValueError("only one column was found: try `separator` or `sheet`")
    if header_row and header_row not in grid.row_numbers:
        raise ValueError(f"`header_row` is {header_row}, but that row is empty")
    if header_row:
        top = int(np.searchsorted(grid.row_numbers, header_row))
    else:
        top = _find_header_index(grid, header_hint)
    notes = []
    if top:
        notes.append(
            f"Skipped above the table: row {format_list(grid.row_numbers[:top].tolist())}."
        )
    grid = grid.take_rows(np.s_[top:])
    if len(grid) < 2:
        raise ValueError(f"there is no row below the header in row {grid.row_numbers[0]}")

    if header_row == 0 or (header_row is None and _is_data_row(grid, header_hint)):
        body = _make_rectangular(grid)
        notes.append("The table has no header, so its columns are named by position.")
        return Block([""] * body.indices.shape[1], body, None, notes)
    grid, header_notes = _align_header(grid)
    grid = _make_rectangular(grid)
    body_start = 1 + _count_extra_header_rows(grid)
    if body_start > 1:
        skipped = format_list(grid.row_numbers[1:body_start].tolist())
        notes.append(f"Skipped as part of the header: row {skipped}.")
    body = grid.take_rows(np.s_[body_start:])
    return Block(grid.get_row(0), body, int(grid.row_numbers[0]), notes + header_notes)


def transpose_table(grid: Grid) -> tuple[Grid, list[str]]:
    """Validate the rows of the table in `grid`, and return the transposed grid and notes."""
    if len(grid) < 2:
        return grid, []
    top = _find_spanning_index(grid)
    table, notes = _align_header(grid.take_rows(np.s_[top:]))
    table = _make_rectangular(table)
    # Title rows become columns, so that positions count the file's rows.
    titles = grid.indices[:top, : table.indices.shape[1]]
    stacked = replace(grid, indices=np.vstack([titles, table.indices]))
    return stacked.transpose(), notes


def find_column_index(column: str, names: Sequence[str], parameter: str) -> int:
    """Return the index of a column given by name, by position from 1 or -1, or as "last"."""
    key = normalize_text(column)
    matches = [index for index, name in enumerate(names) if name and name == key]
    if not matches:
        folded = fold_case(key)
        matches = [index for index, name in enumerate(names) if name and fold_case(name) == folded]
    if len(matches) > 1:
        raise ValueError(
            f"`{parameter}`: columns {matches[0] + 1} and {matches[1] + 1} are both named "
            f"{column!r}: give a position"
        )
    if matches:
        return matches[0]
    position = parse_position(key)
    if position is not None:
        if not 0 < abs(position) <= len(names):
            raise ValueError(f"`{parameter}`: positions run from 1 to {len(names)}, not {position}")
        return position - 1 if position > 0 else len(names) + position
    message = f"`{parameter}`: there is no column {column!r}"
    similar = difflib.get_close_matches(key, names, n=1)
    if similar:
        raise ValueError(f"{message}. Did you mean {similar[0]!r}?")
    raise ValueError(
        f"{message} among {format_list([quote_text(name) for name in names])}. "
        "A position also works: 1 is the first column and -1 the last"
    )


def make_unique_names(names: Sequence[str]) -> list[str]:
    """Name each nameless column by its position, and add the position to repeated names."""
    counts = Counter(names)
    if len(counts) == len(names) and "" not in counts:
        return list(names)
    unique_names = []
    for position, name in enumerate(names, 1):
        fallback = f"column {position}"
        if not name:
            unique_names.append(f"unnamed {fallback}" if counts[fallback] else fallback)
        else:
            unique_names.append(name if counts[name] == 1 else f"{name} ({fallback})")
    return unique_names


def parse_position(column: str) -> int | None:
    """Return the position that `column` spells, such as "3", "column 3" or "last", or None."""
    match = re.fullmatch(r"(?:column )?(-?[0-9]+)", column)
    return int(match[1]) if match else {"first": 1, "last": -1}.get(column)


def _get_mode(values: IntArray) -> int:
    """Return the most frequent value, or the earliest of several."""
    return int(values[np.bincount(values)[values].argmax()])


def _find_header_index(grid: Grid, header_hint: str | None) -> int:
    """Return the first full row that contains `header_hint`, else the first spanning row."""
    if header_hint is None or parse_position(header_hint) is not None:
        return _find_spanning_index(grid)
    key = fold_case(normalize_text(header_hint))
    is_filled = grid.is_filled[:MAX_INSPECTED_ROWS]
    is_text = is_filled & np.isnan(grid.plain_values[grid.indices[:MAX_INSPECTED_ROWS]])
    rows, columns = np.nonzero(is_text)
    cells = grid.get_cells((rows, columns)).dictionary_encode()
    is_key = np.array([fold_case(cell) == key for cell in cells.dictionary.to_pylist()], dtype=bool)
    rows = rows[is_key[cells.indices.to_numpy()]]
    if not len(rows):
        return _find_spanning_index(grid)
    # The hint may also occur in a title, or as a class. A header may lack the row names' name.
    filled_counts = is_filled[rows].sum(axis=1)
    return int(rows[(filled_counts >= max(filled_counts.max() - 1, 2)).argmax()])


def _find_spanning_index(grid: Grid) -> int:
    extents = grid.row_extents[:MAX_INSPECTED_ROWS]
    extent = _get_mode(extents)
    has_several_cells = grid.is_filled[:MAX_INSPECTED_ROWS].sum(axis=1) > 1
    return int((has_several_cells & (extents >= max(extent - 1, min(extent, 3)))).argmax())


def _is_data_row(grid: Grid, header_hint: str | None) -> bool:
    """Return whether the first row's cell in the hinted column is a value: names do not recur."""
    if header_hint is None or parse_position(header_hint) is None:
        return False
    first_row = grid.get_row(0)[: int(grid.row_extents.max())]
    if first_row == [str(index) for index in range(len(first_row))]:  # pandas' default names
        return False
    if len(first_row) < _get_mode(grid.row_extents):  # a header that lacks a name
        return False
    try:
        index = find_column_index(header_hint, first_row, "header_hint")
    except ValueError:
        return False
    first, *others = map(fold_case, grid.get_column(index))
    return bool(first) and (first in others or first in MISSING_MARKERS)


def _align_header(grid: Grid) -> tuple[Grid, list[str]]:
    """Shift a header that lacks only the name of the row names, as R writes it, and add a note."""
    name_count = grid.row_lengths[0]
    is_full = grid.row_lengths == _get_mode(grid.row_lengths)
    is_full[0] = False
    extents = grid.row_extents[is_full]
    column_count = extents.max(initial=0)
    if column_count <= name_count:
        return grid, []
    cells = grid.get_cells((is_full, 0))
    first_column = cells.to_pylist()
    is_integer = all(map(str.isdecimal, first_column))
    is_measurement = match_cells(cells, NUMBER).all() and not is_integer
    is_unique = all(first_column) and len(set(first_column)) == len(first_column)
    # Non-consecutive integers may be measurements, with remarks typed beside a few rows.
    is_counter = first_column == [str(index + 1) for index in range(len(first_column))]
    has_remarks = is_integer and not is_counter and (extents == column_count).mean() <= 0.5
    if column_count > name_count + 1 or has_remarks or is_measurement or not is_unique:
        raise ValueError(
            f"the header in row {grid.row_numbers[0]} has {name_count} names for {column_count} "
            "columns: add what is missing, so that each name stands above its own column"
        )
    note = (
        "The header is one name short, so the first column was taken for row names, as R writes "
        f"them, and {quote_text(grid.get_row(0)[0])} for the name of the second. If a name is "
        "simply missing, add it: the columns before it are misnamed."
    )
    indices = grid.indices.copy()
    indices[0] = np.roll(indices[0], 1)
    return replace(grid, indices=indices), [note]


def _make_rectangular(grid: Grid) -> Grid:
    """Drop trailing empty columns, and reject a row below the first that has the wrong length."""
    extents = grid.row_extents
    width = max(min(_get_mode(grid.row_lengths), int(extents.max())), int(extents[0]))
    is_footnote = extents == 1
    is_invalid = ((grid.row_lengths < width) & ~is_footnote) | (extents > width)
    is_invalid[0] = False
    if is_invalid.any():
        index = is_invalid.argmax()
        raise ValueError(
            f"row {grid.row_numbers[index]} has {grid.row_lengths[index]} cells "
            f"where {width} were expected"
        )
    return grid.take_columns(np.s_[:width])


def _count_extra_header_rows(grid: Grid) -> int:
    """Count the rows between the names and the data, such as question text, import IDs or units.

    Such a row has no number, has words above most numeric columns, and shares no value with the
    rows below it. A sample's row fails the last test even if all its measurements are words.
    """
    count = 0
    for index in range(1, min(MAX_EXTRA_HEADER_ROWS + 1, len(grid) - 2)):
        row = grid.get_row(index)
        if all(cell.startswith('{"ImportId"') for cell in row if cell):  # Qualtrics
            return index
        if count < index - 1 or match_cells(grid.get_cells(index), NUMBER_OR_LIMIT).any():
            continue
        below = grid.get_cells(np.s_[index + 1 : index + 1 + MAX_INSPECTED_ROWS])
        cells = below.to_numpy(zero_copy_only=False).reshape(-1, len(row))
        is_number = match_cells(below, NUMBER).reshape(cells.shape)
        is_numeric = is_number.mean(axis=0) >= 0.5
        is_word = np.array([cell.lower() not in MISSING_MARKERS for cell in row])
        has_repeated_value = (cells == np.array(row, dtype=object))[:, is_word].any()
        is_above_numbers = (is_word & is_numeric).sum() >= max(is_numeric.sum() / 2, 2)
        if is_above_numbers and not has_repeated_value:
            count = index
    return count
