"""The subject of each row: from the user, ID columns, exact copies and near-copies."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from smallval._validation import BoolArray, IntArray
from smallval.splits import find_duplicate_rows, merge_groups
from smallval.study.reader.text import format_list
from smallval.study.screening.batches import has_mixed_group
from smallval.study.screening.columns import (
    MAX_LEVEL_COUNT,
    Columns,
    factorize_keys,
    get_first_rows,
)
from smallval.study.screening.groupings import MIN_GROUPS_PER_CLASS, Grouping, GroupingSearch
from smallval.study.screening.identifiers import MIN_GROUP_COUNT
from smallval.study.screening.options import ScreeningOptions
from smallval.study.screening.similarity import (
    RowSimilarity,
    find_interpolated_rows,
    find_near_copies,
    sample_evenly,
)

MAX_INTERPOLATION_FEATURE_COUNT = 200


class SubjectLink(NamedTuple):
    """A column that joined rows, with the IDs of two of them and the number of rows with no ID."""

    column: str
    first_id: str
    second_id: str
    blank_count: int


class Subjects(NamedTuple):
    """The subject of each row, numbered from 0, and how it was determined."""

    codes: IntArray
    source: str  # "given", "column", "copies", "independent" or "rows"
    links: list[SubjectLink]
    has_mixed_labels: bool
    copy_count: int  # Rows joined because they repeat another row's features exactly.
    chance_copy_count: int  # Equal rows left apart, because the features take few values.
    cluster_count: int  # Clusters of near-copies. They are joined unless the user gave subjects.
    interpolated_count: int  # Oversampled rows. They stop the analysis unless subjects are given.


def extract_subjects(column: pd.Series, pattern: str | None) -> pd.Series:
    """Validate the text `column` of subjects, and return the part that `pattern` matches."""
    if column.isna().any():
        row = column.isna().idxmax()
        raise ValueError(f"the subject column {column.name!r} has no value in row {row}")
    if pattern is None:
        return column
    try:
        matches = list(map(re.compile(pattern).search, column))
    except re.error as error:
        raise ValueError(f"`subject_pattern` is not a regular expression: {error}") from None
    subjects = [match and match[min(1, match.re.groups)] for match in matches]
    for row, subject in zip(column.index, subjects, strict=True):
        if not subject:
            raise ValueError(
                f"column {column.name!r} has {column[row][:40]!r} in row {row}, "
                "which `subject_pattern` does not match"
            )
    return pd.Series(subjects, column.index, name=column.name)


def find_copies(columns: Columns, is_feature: BoolArray) -> tuple[IntArray, int]:
    """Return codes that join exact copies, and the number of rows that are equal by chance."""
    sample = columns.values[sample_evenly(np.flatnonzero(is_feature), 10)].T
    if len(set(map(tuple, np.fmin(sample, np.inf).tolist()))) == len(sample):  # The usual case.
        return np.arange(len(sample)), 0
    table = columns.values[is_feature].T
    has_values = ~np.isnan(table).all(axis=1)
    keys = np.full(len(table), np.nan)
    chance_count = 0
    if has_values.any():
        keys[has_values], chance_count = find_duplicate_rows(table[has_values])
    return factorize_keys(keys), chance_count


def assign_subjects(
    columns: Columns,
    is_feature: BoolArray,
    y: IntArray,
    similarity: RowSimilarity,
    groupings: list[Grouping],
    options: ScreeningOptions,
) -> Subjects:
    """Join the rows that the user, a column, exact copies or clusters of near-copies link."""
    codes = np.arange(len(y)) if options.subjects is None else options.subjects
    links = {}
    for grouping in groupings:
        texts = columns.get_texts(grouping.column_index)
        first_rows = get_first_rows(grouping.codes)[grouping.codes]
        row = np.argmax(codes != codes[first_rows])
        name = columns.names[grouping.column_index]
        links[name] = SubjectLink(name, texts[first_rows[row]], texts[row], texts.count(""))
        codes = merge_groups(codes, grouping.codes)

    copies, chance_copy_count = find_copies(columns, is_feature)
    copy_count = int(codes.max() - merge_groups(codes, copies).max())
    codes = merge_groups(codes, copies)

    is_continuous = is_feature & ~columns.is_text & (columns.level_counts > MAX_LEVEL_COUNT)
    continuous = columns.values[
        sample_evenly(np.flatnonzero(is_continuous), MAX_INTERPOLATION_FEATURE_COUNT)
    ]
    rows = get_first_rows(codes)
    interpolated_count = int(find_interpolated_rows(continuous[:, rows], y[rows]).sum())
    clusters = None if interpolated_count else find_near_copies(similarity, rows)
    if clusters is not None and clusters.max() + 1 < MIN_GROUPS_PER_CLASS * (y.max() + 1):
        clusters = None  # Well-separated classes are clusters too.

    if options.independent:
        source = "independent"
    elif options.subjects is not None or options.subject_column:
        source = "given"
    else:
        codes = codes if clusters is None else merge_groups(codes, clusters[codes])
        source = "column" if links else "copies" if codes.max() + 1 < len(y) else "rows"
    cluster_count = 0 if clusters is None else int((np.bincount(clusters) > 1).sum())
    return Subjects(
        codes,
        source,
        list(links.values()),
        has_mixed_group(codes, y),
        copy_count,
        chance_copy_count,
        cluster_count,
        interpolated_count,
    )


def check_subjects(
    search: GroupingSearch,
    subjects: Subjects,
    ambiguous: Grouping | None,
    options: ScreeningOptions,
) -> None:
    """Raise ValueError if the inferred `subjects` cannot be relied on."""
    columns = search.columns
    keyword = f"`{options.subject_keyword}`"
    independent = "`independent=True`"
    if subjects.interpolated_count:
        raise ValueError(
            f"the table appears to be oversampled: {subjects.interpolated_count} rows lie between "
            "two other rows of their class, as SMOTE's do, so test rows would leak into training. "
            "Use the original rows only, since the classes are weighted anyway. If every row is a "
            f"real measurement, pass {independent}"
        )
    if ambiguous and not subjects.cluster_count:
        name = columns.names[ambiguous.column_index]
        advice = f"If it does, pass it as {keyword}"
        if ambiguous.is_stem and options.subject_keyword == "subject":
            advice = f"If it does, pass it as {keyword}, with `subject_pattern` for the stem"
        elif ambiguous.is_stem:
            advice = f"If it does, pass the stems as {keyword}"
        raise ValueError(
            f"column {name!r} may identify repeated subjects: {ambiguous.ambiguity}. {advice}. "
            f"If every row is a different subject, pass {independent}"
        )
    subject_count = subjects.codes.max() + 1
    if subjects.source == "column" and subject_count < MIN_GROUP_COUNT:
        names = format_list([repr(link.column) for link in subjects.links])
        raise ValueError(
            f"by column {names}, the rows come from too few subjects ({subject_count}). "
            f"If that is wrong, pass {keyword} or {independent}"
        )
    # Spreadsheets often hold an ID on each subject's first row only.
    is_sparse = 4 * columns.value_counts < 3 * len(search.y)
    is_sparse &= ~np.isnan(columns.values[:, 0]) & (columns.level_counts == columns.value_counts)
    is_sparse &= search.is_candidate & search.is_identifier
    if is_sparse.any() and not subjects.links:
        index = is_sparse.argmax()
        raise ValueError(
            f"the ID column {columns.names[index]!r} is blank in "
            f"{len(search.y) - columns.value_counts[index]} of {len(search.y)} rows: give "
            f"every row its subject's ID, or pass {independent}"
        )
