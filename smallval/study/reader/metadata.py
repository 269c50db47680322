"""The join of a sample sheet to a table, on the ID column that they share."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from smallval._validation import IntArray
from smallval.study.reader.header import Block, make_unique_names
from smallval.study.reader.text import MISSING_MARKERS, fold_case, format_list, quote_text

_ID_NAME = re.compile("id$|sample|subject|patient|participant")


class _IdColumn(NamedTuple):
    """A candidate ID column: its cells, and their keys ("" if missing)."""

    column_index: int
    name: str
    cells: list[str]
    keys: list[str]
    distinct_keys: set[str]

    @property
    def is_numeric(self) -> bool:
        return all(key.replace(".", "").isdecimal() for key in self.distinct_keys)

    @property
    def is_unique(self) -> bool:
        return len(self.distinct_keys) == sum(map(bool, self.keys))

    @property
    def is_counter(self) -> bool:
        """Whether the column counts the rows, and so matches another counter in any order."""
        keys = [key for key in self.keys if key]
        return any(keys == list(map(str, range(start, start + len(keys)))) for start in (0, 1))

    def format_ids(self, keys: set[str]) -> str:
        """List the IDs that have one of `keys`, as written."""
        cells = (cell for cell, key in zip(self.cells, self.keys, strict=True) if key in keys)
        return format_list([quote_text(cell) for cell in dict.fromkeys(cells)])


def join_metadata(table: Block, sheet: Block, sheet_name: str) -> tuple[Block, int]:
    """Return `sheet` with one row for each row of `table`, and the index of the table's ID column.

    Unmatched IDs, and IDs that the table repeats, are listed in the notes. An ID with two
    different rows in the sheet raises ValueError. Columns that the table already has are dropped.
    """
    table_ids, sheet_ids = _choose_id_columns(table, sheet, sheet_name)
    first_rows: dict[str, list[str]] = {}
    conflicting = set()
    for row_index, key in enumerate(sheet_ids.keys):
        row = sheet.body.get_row(row_index)
        if key in table_ids.distinct_keys and first_rows.setdefault(key, row) != row:
            conflicting.add(key)
    if conflicting:
        raise ValueError(
            f"{sheet_name} repeats an ID in column {sheet_ids.name!r} with different values: "
            f"{sheet_ids.format_ids(conflicting)}. Keep one row for each ID"
        )

    row_indices = _match_rows(table_ids, sheet_ids)
    is_matched = row_indices >= 0
    body = replace(
        sheet.body.take_rows(row_indices),
        indices=np.where(is_matched[:, None], sheet.body.indices[row_indices], -1),
        row_numbers=table.body.row_numbers,
    )
    table_columns = {fold_case(name): index for index, name in enumerate(table.names)}
    new_columns = []
    for index, name in enumerate(sheet.names):
        namesake = table_columns.get(fold_case(name))
        is_copy = namesake is not None and (
            (namesake, index) == (table_ids.column_index, sheet_ids.column_index)
            or body.get_cells((is_matched, index)) == table.body.get_cells((is_matched, namesake))
        )
        if not is_copy:
            new_columns.append(index)
    notes = _describe_join(table_ids, sheet_ids, sheet_name)
    notes += [f"In {sheet_name}: {note[0].lower()}{note[1:]}" for note in sheet.notes]
    names = [sheet.names[index] for index in new_columns]
    return Block(names, body.take_columns(new_columns), None, notes), table_ids.column_index


def get_id_key(cell: str) -> str:
    """Return the key under which IDs match: any letter case, and 7 for 007."""
    if cell.lower() in MISSING_MARKERS:
        return ""
    return (cell.lstrip("0") or "0") if cell.isdecimal() else fold_case(cell)


def _find_id_candidates(block: Block, other_names: list[str]) -> list[_IdColumn]:
    """Return the first column, the text columns, and those whose name the other file has."""
    body = block.body
    has_text = (np.isnan(body.plain_values[body.indices]) & body.is_filled).mean(axis=0) > 0.5
    shared_names = set(map(fold_case, other_names))
    first_index = body.is_filled.any(axis=0).argmax()
    candidates = []
    for index, name in enumerate(make_unique_names(block.names)):
        if index == first_index or has_text[index] or fold_case(name) in shared_names:
            cells = body.get_column(index)
            keys = list(map(get_id_key, cells))
            candidates.append(_IdColumn(index, name, cells, keys, set(keys) - {""}))
    return candidates


def _choose_id_columns(table: Block, sheet: Block, sheet_name: str) -> tuple[_IdColumn, _IdColumn]:
    """Return the pair of columns that share the most IDs, if no comparable pair contradicts it."""
    table_candidates = _find_id_candidates(table, sheet.names)
    sheet_candidates = _find_id_candidates(sheet, table.names)
    matching_pairs = [
        (left, right)
        for right in sheet_candidates
        if 2 * len(right.distinct_keys) >= sum(map(bool, right.keys))
        for left in table_candidates
        if 2 * _count_shared_keys((left, right))
        > min(len(left.distinct_keys), len(right.distinct_keys))
    ]
    first_columns = (table_candidates[0], sheet_candidates[0])
    has_text_ids = all(
        any(not column.is_numeric and column.is_unique for column in candidates)
        for candidates in (table_candidates, sheet_candidates)
    )
    # Unrelated columns of numbers often share values, so those need more evidence.
    text_pairs = []
    namesake_pairs = []
    weak_pairs = []
    for left, right in matching_pairs:
        name = fold_case(sheet.names[right.column_index])
        is_namesake = name == fold_case(table.names[left.column_index])
        is_counter = left.is_counter and right.is_counter and not _ID_NAME.search(name)
        if not right.is_numeric:
            text_pairs.append((left, right))
        elif name and is_namesake and not is_counter:
            namesake_pairs.append((left, right))
        elif name and not has_text_ids and (is_namesake or (left, right) == first_columns):
            weak_pairs.append((left, right))
    pairs = text_pairs + namesake_pairs or weak_pairs
    if not pairs:
        left, right = first_columns
        raise ValueError(
            f"the table and {sheet_name} have no IDs in common: the table's column {left.name!r} "
            f"has {format_list([quote_text(cell) for cell in left.cells], 3)}, and the sheet's "
            f"{right.name!r} has {format_list([quote_text(cell) for cell in right.cells], 3)}. "
            "If the table's samples are in columns, give `transpose=True`"
        )
    best = max(pairs, key=_count_shared_keys)
    best_rows = _match_rows(*best)
    for pair in pairs:
        rows = _match_rows(*pair)
        is_comparable = (rows >= 0) & (best_rows >= 0) & pair[1].is_unique & best[1].is_unique
        if (rows != best_rows)[is_comparable].any():
            raise ValueError(
                f"columns {best[1].name!r} and {pair[1].name!r} of {sheet_name} both match the "
                "table, but pair its rows differently: remove the one that is not the sample ID"
            )
    return best


def _count_shared_keys(pair: tuple[_IdColumn, _IdColumn]) -> int:
    return len(pair[0].distinct_keys & pair[1].distinct_keys)


def _match_rows(table_ids: _IdColumn, sheet_ids: _IdColumn) -> IntArray:
    """Return the index of each table row's ID in the sheet, or -1."""
    row_indices = {key: index for index, key in enumerate(sheet_ids.keys) if key}
    return np.array([row_indices.get(key, -1) for key in table_ids.keys])


def _describe_join(table_ids: _IdColumn, sheet_ids: _IdColumn, sheet_name: str) -> list[str]:
    table_keys = table_ids.distinct_keys
    sheet_keys = sheet_ids.distinct_keys
    notes = [
        f"Joined {sheet_name} on its column {sheet_ids.name!r} and the table's "
        f"{table_ids.name!r}: {len(table_keys & sheet_keys):,} IDs match."
    ]
    for description, column, keys in [
        (f"In the table but not in {sheet_name}", table_ids, table_keys - sheet_keys),
        (f"In {sheet_name} but not in the table", sheet_ids, sheet_keys - table_keys),
        ("Repeated in the table", table_ids, _find_repeated_keys(table_ids)),
        (f"Repeated in {sheet_name}", sheet_ids, _find_repeated_keys(sheet_ids)),
    ]:
        if keys:
            notes.append(f"{description}: {column.format_ids(keys)}.")
    return notes


def _find_repeated_keys(column: _IdColumn) -> set[str]:
    return {key for key, count in Counter(column.keys).items() if key and count > 1}
