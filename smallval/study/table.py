"""A study's file as a screened table: `read_table` and its result."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from smallval._validation import IntArray
from smallval.study.inputs import check_size, replace_columns
from smallval.study.notes import describe_class_selection, describe_screening
from smallval.study.reader import Censoring, TypedTable, read_file
from smallval.study.screening import (
    Batches,
    ClassSelection,
    NameKind,
    Screening,
    ScreeningOptions,
    classify_names,
    encode_labels,
    extract_subjects,
    factorize_text,
    screen_table,
    select_classes,
)

type ColumnKey = str | int

ID_KINDS = (NameKind.SUBJECT, NameKind.IDENTIFIER)
BATCHES_ATTRIBUTE = "smallval_batches"


@dataclass(frozen=True, eq=False)
class Table:
    """Result of `read_table`. Pass it to `assess`.

    `X`, `y`, `subjects` and `batches` are indexed by the file's row numbers.

    Attributes
    ----------
    X : DataFrame
        The features: floats and categories.
    y : Series
        The labels, as text.
    subjects : Series or None
        Each row's subject, numbered from 0. None if nothing was found or stated.
    batches : Series or None
        Each row's batch, numbered from 0.
    covariates : DataFrame or None
        The columns to adjust for.
    positive : str or None
        The positive class, if it was given.
    file, sha256, form : str
        The file's name, its checksum, and how it was read.
    header_row : int or None
        The row of column names.
    metadata : dict or None
        The `file`, `sha256` and `form` of the sample sheet.
    rows_left_out : int
        The number of rows with no label or of another class.
    ignored : dict of str to str
        Why each other column is not a feature.
    notes : list of str
        What was assumed, and what to check.
    """

    X: pd.DataFrame
    y: pd.Series
    subjects: pd.Series | None
    batches: pd.Series | None
    covariates: pd.DataFrame | None
    positive: str | None
    file: str
    sha256: str
    form: str
    header_row: int | None
    metadata: dict[str, str] | None
    rows_left_out: int
    ignored: dict[str, str]
    notes: list[str]
    screening: Screening = field(repr=False)
    censoring: dict[str, Censoring] = field(repr=False)
    # The whole file and the reading options, by which a test file is read and checked.
    typed_table: TypedTable = field(repr=False)
    options: dict[str, Any] = field(repr=False)

    @property
    def paths(self) -> list[Path]:
        """The files that were read."""
        return [path for path in (self.options["path"], self.options["metadata"]) if path]

    def to_dict(self) -> dict[str, Any]:
        """Return what was read and ignored, without any row's data."""
        left_out = self.typed_table.get_text(str(self.y.name)).drop(self.y.index)
        return {
            "file": self.file,
            "sha256": self.sha256,
            "form": self.form,
            "header_row": self.header_row,
            "metadata": self.metadata,
            "label": self.y.name,
            "rows_left_out": self.rows_left_out,
            "classes_left_out": left_out.value_counts().to_dict(),
            "missing_cells": int(self.X.isna().to_numpy().sum()),
            "features": self.X.columns.tolist(),
            "categorical": self.X.select_dtypes("category").columns.tolist(),
            "ignored": [{"column": name, "reason": text} for name, text in self.ignored.items()],
        }


def read_table(
    path: str | Path,
    label: ColumnKey,
    *,
    positive: str | int | None = None,
    negative: str | int | None = None,
    subject: ColumnKey | None = None,
    subject_pattern: str | None = None,
    independent: bool = False,
    batch: ColumnKey | None = None,
    covariates: Sequence[ColumnKey] = (),
    ignore: Sequence[ColumnKey] = (),
    keep: Sequence[ColumnKey] = (),
    categorical: Sequence[ColumnKey] = (),
    missing: Sequence[str | int] = (),
    sheet: str | int | None = None,
    header_row: int | None = None,
    transpose: bool = False,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    metadata: str | Path | None = None,
    metadata_sheet: str | int | None = None,
) -> Table:
    """Read and screen a study's table, as `smallval assess` does.

    A column is given by name, or by position from 1 (from -1 at the end). Identifiers, dates,
    batches and copies of the label are left out of the features.

    Parameters
    ----------
    path : str or Path
        A delimited text file, a workbook, or an SPSS, Stata, Parquet, ARFF or GEO file.
    label : str or int
        The column of classes.
    positive, negative : str or int, default=None
        The class to detect, and the class to compare it with. With more than two classes, give
        both to compare two of them, or neither to assess them all.
    subject : str or int, default=None
        The column of subject IDs. By default, subjects are inferred.
    subject_pattern : str, default=None
        A regular expression whose first group, or else whole match, is the subject in each ID.
    independent : bool, default=False
        Whether every row is a different subject, unless it is an exact copy of another.
    batch : str or int, default=None
        The column of batches, sites, plates or scanners. By default it is inferred.
    covariates : sequence of str or int, default=()
        Columns of the table or of the sample sheet, such as age and sex, that `assess` adjusts
        for. They are not features.
    ignore, keep : sequence of str or int, default=()
        Columns that are never, and always, features.
    categorical : sequence of str or int, default=()
        Columns that are categorical features, even if they hold numbers.
    missing : sequence of str or int, default=()
        Further spellings of a missing value.
    sheet : str or int, default=None
        A workbook's sheet, by name or position. By default the first visible one.
    header_row : int, default=None
        The row of column names, or 0 for none. By default it is detected.
    transpose : bool, default=False
        Whether the samples are in columns.
    separator : str, default=None
        One character, or "tab". By default it is detected.
    decimal : {"point", "comma"}, default=None
        The decimal mark, where the numbers leave it ambiguous.
    encoding : str, default=None
        The text encoding, if it is neither Unicode nor Windows-1252.
    metadata : str or Path, default=None
        A sample sheet to join on the sample ID. Its columns are features only if kept.
    metadata_sheet : str or int, default=None
        The sample sheet's worksheet, in `metadata` or else in `path`.

    Returns
    -------
    Table

    Raises
    ------
    ValueError
        If the file or its subjects are ambiguous. The message is one line.

    Examples
    --------
    >>> import tempfile
    >>> rows = [f"P{i // 2},{'ill' if i < 10 else 'well'},{i * 7 % 11}.5" for i in range(20)]
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = Path(directory, "pilot.csv")
    ...     _ = path.write_text("\\n".join(["patient,group,marker", *rows]))
    ...     table = read_table(path, "group")
    >>> table.X.columns.tolist(), table.subjects.nunique()
    (['marker'], 10)
    """
    if subject_pattern is not None and subject is None:
        raise ValueError("`subject_pattern` needs `subject`, the column that it applies to")
    if independent and subject is not None:
        raise ValueError("pass `subject` or `independent=True`, not both")
    read_options: dict[str, Any] = {
        "missing": missing,
        "sheet": sheet,
        "header_row": header_row,
        "transpose": transpose,
        "separator": separator,
        "decimal": decimal,
        "encoding": encoding,
        "metadata": metadata,
        "metadata_sheet": metadata_sheet,
    }
    source = typed_table = read_file(path, header_hint=label, **read_options)
    label = source.find_column(label, "label")
    selection = _select_classes(source, label, positive, negative)
    y = selection.labels
    rows_left_out = len(source.frame) - len(y)
    check_size(len(y), source.frame.shape[1] - 1)
    source = source.select_rows(y.index)

    subject = _find_role_column(source, subject, "subject", label)
    batch = _find_role_column(source, batch, "batch", label)
    categorical_names = _find_columns(source, categorical, "categorical")
    covariate_names = _find_columns(source, covariates, "covariates")
    if label in covariate_names:
        raise ValueError("`covariates` and `label` name the same column")
    subjects = None
    if subject is not None:
        ids = extract_subjects(source.get_text(subject), subject_pattern)
        subjects = None if subject_pattern is None else _encode_levels(ids)
    options = ScreeningOptions(
        keep=_find_columns(source, keep, "keep") | categorical_names,
        ignore=_find_columns(source, ignore, "ignore"),
        covariates=[name for name in source.frame.columns.tolist() if name in covariate_names],
        metadata=source.metadata_columns,
        identifiers=[source.id_column] if source.id_column else [],
        subject_column=subject,
        subjects=subjects,
        independent=independent,
        batches=None if batch is None else Batches(batch, _encode_levels(source.get_text(batch))),
        subject_keyword="subject",
    )
    frame = _prepare_frame(source, label, categorical_names, options)
    screening = screen_table(frame, encode_labels(y, selection.positive).codes, options)

    X = screening.features
    subject_series = batch_series = None
    if screening.subjects.source != "rows":
        subject_series = pd.Series(screening.subjects.codes, y.index, name="subject")
    if screening.batches is not None:
        batch_series = pd.Series(screening.batches.codes, y.index, name=screening.batches.column)
        X = _store_batches(X, batch_series)
    return Table(
        X=X,
        y=y,
        subjects=subject_series,
        batches=batch_series,
        covariates=screening.covariates if covariate_names else None,
        positive=selection.positive,
        **source.source,
        rows_left_out=rows_left_out,
        ignored=screening.excluded,
        notes=[
            *describe_screening(screening, categorical_names),
            *source.get_notes([*X.columns, *covariate_names]),
            *describe_class_selection(selection),
        ],
        screening=screening,
        censoring=source.censoring,
        typed_table=typed_table,
        options={
            **read_options,
            "path": Path(path).absolute(),
            "metadata": metadata and Path(metadata).absolute(),
            "subject_pattern": subject_pattern,
        },
    )


def _store_batches(X: pd.DataFrame, batches: pd.Series) -> pd.DataFrame:
    """Store `batches` in `X.attrs`, so that `assess(table.X, table.y)` still accounts for them."""
    X = X.copy(deep=False)
    # pandas deep-copies `attrs` in every operation, which is free for a string.
    X.attrs[BATCHES_ATTRIBUTE] = json.dumps(
        [batches.name, batches.index.tolist(), batches.tolist()]
    )
    return X


def get_stored_batches(X: Any) -> pd.Series | None:
    """Return the batches that `read_table` stored in `X`, if its index is still the file's rows."""
    if not isinstance(X, pd.DataFrame) or BATCHES_ATTRIBUTE not in X.attrs or X.index.name != "row":
        return None
    name, rows, codes = json.loads(X.attrs[BATCHES_ATTRIBUTE])
    return pd.Series(codes, rows, name=name).reindex(X.index)


def _select_classes(source: TypedTable, label: str, positive: Any, negative: Any) -> ClassSelection:
    try:
        return select_classes(source.get_text(label), positive, negative)
    except ValueError as error:
        if source.encoding_hint and not str(error).isascii():
            raise ValueError(f"{error}. {source.encoding_hint}") from None
        raise


def _find_columns(source: TypedTable, keys: Any, parameter: str) -> set[str]:
    keys = keys if pd.api.types.is_list_like(keys) else [keys]
    return {source.find_column(key, parameter) for key in keys}


def _find_role_column(
    source: TypedTable, key: ColumnKey | None, parameter: str, label: str
) -> str | None:
    name = None if key is None else source.find_column(key, parameter)
    if name == label:
        raise ValueError(f"`{parameter}` and `label` are the same column")
    return name


def _encode_levels(column: pd.Series) -> IntArray:
    """Return codes from 0 for the text `column`, where a missing value is a level of its own."""
    return pd.factorize(factorize_text(column.to_numpy(object))[0])[0]


def _prepare_frame(
    source: TypedTable, label: str, categorical: set[str], options: ScreeningOptions
) -> pd.DataFrame:
    """Return the columns to screen, with IDs and categories as written: 1.10 is not 1.1."""
    frame = source.frame.drop(columns=label)
    kinds = dict(zip(frame.columns.tolist(), classify_names(frame.columns).tolist(), strict=True))
    ids = {name for name, kind in kinds.items() if kind in ID_KINDS} | {*options.identifiers}
    verbatim = (
        ids - {*options.keep, *options.covariates} | categorical | {options.subject_column}
    ) & kinds.keys()
    unused = {*options.ignore, *options.metadata, options.batches and options.batches.column}
    for name, message in source.errors.items():
        if name in options.covariates and name not in verbatim:
            raise ValueError(message)
        if name in verbatim or name == label or name in options.ignore:
            continue
        is_labelled = kinds[name] in (NameKind.BATCH, NameKind.VISIT, NameKind.DATE)
        if name in options.keep or not (is_labelled or name in unused):
            raise ValueError(message)
    return replace_columns(frame, {name: source.get_text(str(name)) for name in verbatim})
