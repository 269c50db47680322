"""The `test` argument of `assess` as a checked `ExternalData`, before any model is fitted."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import permutations
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse

from smallval._validation import FloatArray, IntArray
from smallval.study.arguments import StudyData, format_ids, get_index_columns
from smallval.study.external.overlap import (
    assign_test_subjects,
    check_copied_rows,
    join_copied_rows,
    select_study_ids,
)
from smallval.study.external.reading import (
    ExternalTable,
    check_features,
    list_id_columns,
    match_columns,
    read_test_table,
)
from smallval.study.inputs import convert_numbers, replace_columns, to_frame, to_texts
from smallval.study.reader.text import format_list, get_category_key, normalize_text, quote_text
from smallval.study.screening.classes import is_non_class
from smallval.study.table import Table

SUBJECTS_COLUMN = "subjects"  # The name in `ids` of subjects that were passed as a vector.
BOOLEAN_KEYS = [("0", "1"), ("false", "true")]
MIN_SHIFT_ROW_COUNT = 5
SHIFTED_FRACTION = 0.75  # Of a feature's values, outside the study's range.


class ExternalData(NamedTuple):
    """A test set. `y` holds class indices, with -1 for a row that is predicted but not scored."""

    X: Any  # In the form of the study's own table, which the final model takes.
    features: pd.DataFrame
    y: IntArray
    subject: IntArray
    table: ExternalTable
    has_compared_ids: bool
    notes: list[str]


def prepare_test_set(
    test: Any,
    data: StudyData,
    matrix: FloatArray,
    table: Table | None,
    subjects: Any,
    new_subjects: bool,
    label_name: Any = None,
) -> ExternalData:
    """Convert and check `test`, given the study's encoded `matrix` and arguments of `assess`.

    `label_name` is the name of the study's labels, by which a DataFrame can hold its own.
    """
    feature_names = data.screening.features.columns
    if isinstance(test, str | PathLike):
        if table is None:
            raise ValueError("test can be a file only if X is the result of read_table")
        test = read_test_table(str(test), replace(table, X=data.screening.features))
    study_ids = _get_study_ids(data, table, subjects)
    if not isinstance(test, ExternalTable):
        label_name = table.y.name if table else label_name
        test = _convert_argument(test, data, label_name, study_ids.columns.tolist())
    lacks_subjects = SUBJECTS_COLUMN in study_ids and test.ids.columns.empty
    if lacks_subjects and study_ids[SUBJECTS_COLUMN].duplicated().any() and not new_subjects:
        raise ValueError(
            "the study has repeated `subjects`, so test must be (X, y, subjects). If each of its "
            "rows is a different subject, and a new one, pass `new_subjects=True`"
        )
    # Other columns that the study left out, such as dates and batches, identify nothing.
    others = data.screening.excluded.keys() - set(study_ids)
    test_ids = test.ids.drop(columns=list(others), errors="ignore")
    pattern = table.options["subject_pattern"] if table else None
    subject, has_compared_ids = assign_test_subjects(
        data.screening, study_ids, test_ids, pattern, new_subjects
    )

    encoder = data.encoder
    with _add_error_prefix():
        numbers, _ = convert_numbers(test.X[encoder.numeric_], encoder.censoring, strict=True)
        categories, category_notes = _match_categories(test.X, encoder.categories_)
        features = pd.concat([numbers, categories], axis=1)[feature_names]
        test_matrix = encoder.transform(features)
    study_index = data.X.index if isinstance(data.X, pd.DataFrame) else None
    check_copied_rows(
        pd.DataFrame(matrix, study_index), pd.DataFrame(test_matrix, features.index), new_subjects
    )
    y, label_notes = _encode_labels(test.y, len(features), data.class_names, table)
    notes = [*test.notes, *label_notes, *category_notes]
    notes += _describe_shifts(matrix, test_matrix, encoder.names_)
    empty_rows = features.index[np.isnan(test_matrix).all(axis=1)].tolist()
    if empty_rows:
        notes.append(f"Predicted although no feature has a value: row {format_list(empty_rows)}.")
    return ExternalData(
        _restore_form(features, data),
        features,
        y,
        join_copied_rows(subject, test_matrix),
        replace(test, ids=test_ids),
        has_compared_ids,
        [f"Test set: {note[0].lower()}{note[1:]}" for note in notes],
    )


@contextmanager
def _add_error_prefix() -> Iterator[None]:
    """Say that a ValueError raised in the block concerns `test`, and not the study."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"test: {error}") from None


def _get_study_ids(data: StudyData, table: Table | None, subjects: Any) -> pd.DataFrame:
    if table is not None:
        source = table.typed_table
        return select_study_ids(data.screening, lambda name: source.get_text(name)[table.X.index])
    frame = _append_index_columns(to_frame(data.X))
    ids = select_study_ids(data.screening, lambda name: format_ids(frame[name]))
    if subjects is not None and data.screening.options.subject_column not in ids:
        ids = ids.reindex(range(len(frame)))
        ids[SUBJECTS_COLUMN] = format_ids(pd.Series(list(subjects)))
    return ids


def _append_index_columns(frame: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([frame.reset_index(drop=True), get_index_columns(frame)[0]], axis=1)


def _convert_argument(
    test: Any, data: StudyData, label_name: Any, id_names: list[str]
) -> ExternalTable:
    """Return the table of `test`, which is X, (X, y) or (X, y, subjects)."""
    if isinstance(test, Table):
        raise ValueError("test is a Table: pass its file, or the result of read_test_table")
    if isinstance(test, list) and test and np.ndim(test[0]) == 2:  # [X, y], not a list of rows.
        test = tuple(test)
    if isinstance(test, tuple) and len(test) not in (2, 3):
        raise ValueError(f"test must be X, (X, y) or (X, y, subjects); got {len(test)} items")
    X, y, subjects = (*test, None)[:3] if isinstance(test, tuple) else (test, None, None)
    with _add_error_prefix():
        frame = to_frame(X)
    index = frame.index
    expected = data.encoder.columns_
    if not (hasattr(X, "columns") and hasattr(data.X, "columns")):
        if frame.shape[1] != len(expected):
            raise ValueError(f"test must have {len(expected)} columns; got {frame.shape[1]}")
        frame.columns = expected
    frame = _append_index_columns(frame).set_axis(index)
    names = frame.columns.tolist()
    features = data.screening.features.columns.tolist()
    label = [] if label_name is None or str(label_name) in features else [str(label_name)]
    matches = match_columns([*dict.fromkeys([*expected, *id_names, *label])], names)
    with _add_error_prefix():
        check_features(features, matches, names)

    id_columns = list_id_columns(frame, matches, id_names)
    ids = pd.DataFrame(
        {key: format_ids(frame[name]).array for key, name in id_columns.items()}, index
    )
    if subjects is not None:
        name = data.screening.options.subject_column
        name = name if name in id_names else SUBJECTS_COLUMN
        ids[name] = format_ids(_check_vector("subjects", subjects, index)).array
    if y is None and label and label[0] in matches:
        y = frame[matches[label[0]]]
    return ExternalTable(
        frame[[matches[name] for name in features]].set_axis(features, axis=1),
        None if y is None else _check_vector("y", y, index),
        ids,
        None,
        [],
    )


def _check_vector(name: str, values: Any, index: pd.Index) -> pd.Series:
    if np.shape(values) != (len(index),):
        raise ValueError(f"test: {name} must have shape ({len(index)},); got {np.shape(values)}")
    is_reordered = isinstance(values, pd.Series) and not values.index.equals(index)
    if is_reordered and set(values.index) == set(index):
        raise ValueError(f"test: X and {name} have the same index in different orders: align them")
    return pd.Series(list(values), index)


def _match_levels(column: pd.Series, levels: list[str]) -> tuple[pd.Series, list[str]]:
    """Return each cell as one of `levels`, in any spelling, and the values that match none."""
    by_key = {get_category_key(normalize_text(level)): level for level in levels}
    for keys, synonyms in permutations(BOOLEAN_KEYS):
        if by_key.keys() == set(keys):
            by_key |= {synonym: by_key[key] for key, synonym in zip(keys, synonyms, strict=True)}
    texts = pd.Series(to_texts(column), column.index)
    matches = {
        text: text if text in levels else by_key.get(get_category_key(normalize_text(text)))
        for text in texts.dropna().unique()
    }
    return texts.map(matches), [text for text, level in matches.items() if level is None]


def _match_categories(
    X: pd.DataFrame, categories: dict[str, list[str]]
) -> tuple[pd.DataFrame, list[str]]:
    """Return the categorical columns of `X`, with a new category as a missing value, and notes."""
    columns = {}
    unknown = []
    for name, levels in categories.items():
        cells, new_levels = _match_levels(X[name], levels)
        if len(new_levels) > 1 and cells.isna().all():
            found, expected = (
                format_list([*map(quote_text, each)]) for each in (new_levels, levels)
            )
            raise ValueError(
                f"column {name!r} of the test set has {found}, where the study has {expected}: "
                "code it as the study does, or give `ignore` with the column"
            )
        columns[name] = pd.Categorical(cells, levels)
        unknown += [f"{quote_text(level)} in {name!r}" for level in new_levels]
    note = f"Categories that the study lacks were taken as missing: {format_list(unknown)}."
    return pd.DataFrame(columns, X.index), [note] if unknown else []


def _encode_labels(
    labels: pd.Series | None, row_count: int, classes: list[str], table: Table | None
) -> tuple[IntArray, list[str]]:
    """Return the class indices and notes. A class that the study's file left out is not scored."""
    if labels is None or labels.isna().all():
        name = f" in a column {table.y.name!r}" if table else ""
        return np.full(row_count, -1), [f"There are no labels{name}, so nothing was validated."]
    matched, others = _match_levels(labels, classes)
    written = table.typed_table.get_text(str(table.y.name)).dropna().tolist() if table else []
    others = [label for label in others if not is_non_class(label)]
    unknown = _match_levels(pd.Series(others, dtype=object), written)[1]
    if unknown:
        remedy = "give `missing` with that text" if table else "make it None"
        raise ValueError(
            f"the test set has labels that the study lacks: {_format_quoted(unknown)}. The classes "
            f"are {_format_quoted(classes)}. Correct each one or, to predict its rows without "
            f"scoring them, {remedy}"
        )
    y = pd.Index(classes).get_indexer(matched)
    notes = []
    if (y < 0).any():
        rows = format_list(labels.index[y < 0].tolist())
        notes.append(f"Predicted but not scored, having no label or another class: row {rows}.")
    absent = [name for label, name in enumerate(classes) if label not in y]
    if absent and (y >= 0).any():
        notes.append(
            f"No row is labelled {_format_quoted(absent)}, so there is no balanced accuracy."
        )
    return y, notes


def _describe_shifts(study: FloatArray, test: FloatArray, names: list[str]) -> list[str]:
    """Return notes on the features that are empty in `test`, or mostly outside `study`'s range."""
    counts = (~np.isnan(test)).sum(axis=0)
    outside_counts = ((test < np.fmin.reduce(study)) | (test > np.fmax.reduce(study))).sum(axis=0)
    is_empty = (counts == 0) & ~np.isnan(study).all(axis=0)
    is_shifted = (outside_counts > SHIFTED_FRACTION * counts) & (counts >= MIN_SHIFT_ROW_COUNT)
    causes = [
        (is_empty, "These features have no value"),
        (
            is_shifted,
            "Most values of these features are outside the study's range, as with other units or "
            "another instrument",
        ),
    ]
    return [
        f"{cause}: {format_list(np.array(names)[mask].tolist())}."
        for mask, cause in causes
        if mask.any()
    ]


def _restore_form(features: pd.DataFrame, data: StudyData) -> Any:
    """Return `features` with the columns, category values and type of the study's own table."""
    study = to_frame(data.X)
    originals = {}
    for name in data.encoder.categories_:
        values = dict(zip(to_texts(study[name]), study[name], strict=True))
        column = features[name].astype(object).map(values)
        is_categorical = isinstance(study[name].dtype, pd.CategoricalDtype)
        originals[name] = column.astype(study[name].dtype) if is_categorical else column
    frame = replace_columns(features, originals).reindex(columns=study.columns, fill_value=0.0)
    if isinstance(data.X, pd.DataFrame):
        return frame.set_axis(data.X.columns, axis=1)
    if hasattr(data.X, "columns"):  # polars
        return type(data.X)(frame)
    return csr_array(frame.to_numpy(float)) if issparse(data.X) else frame.to_numpy()


def _format_quoted(texts: list[str]) -> str:
    return format_list([quote_text(text) for text in texts])
