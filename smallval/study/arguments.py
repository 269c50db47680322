"""The data arguments of `assess`, from a `Table` or from arrays and DataFrames, as one record."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from smallval._validation import IntArray
from smallval.splits import count_groups_per_class
from smallval.study.covariates import add_covariates
from smallval.study.inputs import (
    Encoder,
    check_row_vector,
    check_size,
    convert_numbers,
    replace_columns,
    to_frame,
)
from smallval.study.notes import describe_excluded_columns, describe_screening
from smallval.study.reader import describe_censoring
from smallval.study.reader.text import format_list
from smallval.study.screening import (
    MIN_CLASS_SIZE,
    Batches,
    Labels,
    NameKind,
    Screening,
    ScreeningOptions,
    classify_names,
    encode_labels,
    screen_table,
)
from smallval.study.table import ID_KINDS, Table, get_stored_batches


class StudyData(NamedTuple):
    """A screened study. `X` is the caller's own table, which a custom model receives."""

    X: Any
    labels: Labels
    screening: Screening
    encoder: Encoder
    notes: list[str]

    @property
    def blocks(self) -> IntArray | None:
        """Each row's batch, if there are batches."""
        return None if self.screening.batches is None else self.screening.batches.codes

    @property
    def class_names(self) -> list[str]:
        """The classes as text, in the order of their codes."""
        return [str(label) for label in self.labels.classes]


def load_study(X: Any, y: Any, *, positive: Any, covariates: Any = None, **roles: Any) -> StudyData:
    """Return the screened study that the data arguments of `assess` describe.

    `roles` are the other keywords of `screen_arguments`, which a `Table` has already settled.
    """
    if not isinstance(X, Table):
        data = screen_arguments(X, y, positive=positive, covariates=covariates, **roles)
    elif any(value is not None for value in (y, roles["subjects"], roles["batch"])) or any(
        [roles["independent"], len(roles["keep"]), len(roles["ignore"])]
    ):
        raise ValueError(
            "X is a Table, so pass the label, subject, independent, batch, keep and ignore "
            "arguments to read_table"
        )
    else:
        data = _unpack_table(X, positive, covariates)
    sizes = count_groups_per_class(data.labels.codes, data.screening.subjects.codes)
    for name, size in zip(data.class_names, sizes, strict=True):
        if size < MIN_CLASS_SIZE:
            raise ValueError(
                f"class {name!r} needs {MIN_CLASS_SIZE} different subjects, and has {size}"
            )
    return data


def _unpack_table(table: Table, positive: Any, covariates: Any) -> StudyData:
    """Return the study in `table`, which is screened again only if `covariates` adds some."""
    labels = encode_labels(table.y, table.positive if positive is None else positive)
    X = table.X
    screening = table.screening
    notes = table.notes
    frame, names = add_covariates(screening.frame, covariates, X)
    if names:
        names = list(dict.fromkeys([*screening.options.covariates, *names]))
        outdated_notes = describe_screening(screening, ())
        screening = screen_table(frame, labels.codes, replace(screening.options, covariates=names))
        X = screening.features
        notes = [note for note in notes if note not in outdated_notes]
        notes = list(dict.fromkeys(describe_screening(screening, screening.options.keep) + notes))
    return StudyData(X, labels, screening, Encoder(censoring=table.censoring).fit(X), notes)


def screen_arguments(
    X: Any,
    y: Any,
    *,
    subjects: Any,
    positive: Any,
    independent: bool,
    batch: Any,
    keep: Collection[str],
    ignore: Collection[str],
    covariates: Any = None,
) -> StudyData:
    """Validate and screen the arguments of `assess`, where they are documented."""
    if y is None:
        raise ValueError("y is required, unless X is the result of read_table")
    if independent and subjects is not None:
        raise ValueError("pass `subjects` or `independent=True`, not both")
    X = X if hasattr(X, "shape") else np.array(X, dtype=object)
    if len(X.shape) == 2:
        check_size(*X.shape)
    frame = to_frame(X)
    labels = encode_labels(check_row_vector("y", y, X), positive)
    names = frame.columns.tolist()
    keep = _check_names("keep", keep, names)
    ignore = _check_names("ignore", ignore, names)
    index_columns, identifiers = get_index_columns(frame)
    frame = pd.concat([frame.reset_index(drop=True), index_columns], axis=1)

    batch = get_stored_batches(X) if batch is None else batch
    subject_column, subject_codes = _resolve_grouping("subjects", subjects, X, frame)
    batch_column, batch_codes = _resolve_grouping("batch", batch, X, frame)
    if not hasattr(X, "columns"):  # An array has no names or text, so its columns are features.
        keep = set(names) - {subject_column, batch_column}
    frame, covariate_names = add_covariates(frame, covariates, X)
    identifiers = [name for name in identifiers if name not in covariate_names]

    unkept = [name for name in names if name not in keep and name not in covariate_names]
    kinds = dict(zip(unkept, classify_names(unkept).tolist(), strict=True))
    ids = [name for name, kind in kinds.items() if kind in ID_KINDS]
    others = [name for name, kind in kinds.items() if kind == NameKind.BATCH]
    unconverted = {*ids, *others, *ignore, *index_columns, subject_column, batch_column}
    is_converted = ~frame.columns.isin(unconverted)
    numbers, censoring = convert_numbers(frame.loc[:, is_converted])
    frame = pd.concat([numbers, frame.loc[:, ~is_converted]], axis=1)[frame.columns]
    # As text, numeric IDs such as 3.1 and 3.2 have a stem.
    frame = replace_columns(frame, {name: format_ids(frame[name]) for name in ids + identifiers})

    options = ScreeningOptions(
        keep=keep,
        ignore=ignore,
        covariates=covariate_names,
        metadata=index_columns.columns.tolist(),
        identifiers=identifiers,
        subject_column=subject_column,
        subjects=subject_codes,
        independent=independent,
        batches=None if batch_codes is None else Batches(batch_column, batch_codes),
    )
    screening = screen_table(frame, labels.codes, options)
    excluded = {name: screening.excluded[name] for name in names if name in screening.excluded}
    blanks = pd.DataFrame(np.nan, frame.index, list(excluded))
    encoder = Encoder(list(excluded), censoring)
    encoder.fit(pd.concat([screening.features, blanks], axis=1)[names])
    notes = [
        *describe_excluded_columns(excluded),
        *describe_screening(screening, keep),
        *describe_censoring({n: c for n, c in censoring.items() if n not in excluded}),
    ]
    return StudyData(X, labels, screening, encoder, notes)


def _check_names(parameter: str, given: Collection[str], names: list[str]) -> set[str]:
    given = {given} if isinstance(given, str) else set(map(str, given))
    unknown = sorted(given.difference(names))
    if unknown:
        raise ValueError(f"`{parameter}` names columns that X lacks: {format_list(unknown)}")
    return given


def format_ids(column: pd.Series) -> pd.Series:
    """Return `column` as text, with 7.0 as "7"."""
    return column.astype(object).astype("str").str.removesuffix(".0")


def get_index_columns(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Return the levels of the index as columns, and the names of those that are IDs."""
    columns = {}
    identifiers = []
    for position, level_name in enumerate(frame.index.names):
        level = frame.index.get_level_values(position)
        default_name = "index" if frame.index.nlevels == 1 else f"index level {position}"
        name = default_name if level_name is None else str(level_name)
        if name in frame.columns and level_name is None:
            name = f"({name})"
        is_numeric = level.dtype.kind in "iuf"
        if name in frame.columns or (is_numeric and level.is_unique and level_name is None):
            continue
        columns[name] = level.array
        # Unnamed integers may be the row numbers that `pd.concat` repeats.
        if level_name is not None or not is_numeric:
            identifiers.append(name)
    return pd.DataFrame(columns, pd.RangeIndex(len(frame))), identifiers


def _resolve_grouping(
    parameter: str, argument: Any, X: Any, frame: pd.DataFrame
) -> tuple[str | None, IntArray | None]:
    """Return the column that `argument` names or equals, if any, and its codes from 0."""
    if argument is None:
        return None, None
    if isinstance(argument, str):
        if argument not in frame.columns:
            raise ValueError(f"`{parameter}`: X has no column or index level {argument!r}")
        values = frame[argument].to_numpy()
        return argument, pd.factorize(check_row_vector(parameter, values, X))[0]
    values = check_row_vector(parameter, argument, X)
    cells = values.astype(object)
    candidates = frame.columns[frame.iloc[0].astype(object).isin([cells[0]])]
    equal = (name for name in candidates if frame[name].astype(object).equals(cells))
    unused_name = None if values.name is None or str(values.name) in frame else str(values.name)
    return next(equal, unused_name), pd.factorize(values)[0]
