"""A test file or DataFrame, with its columns matched by name to those of the study."""

import difflib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from smallval.study.inputs import replace_columns
from smallval.study.reader import TypedTable, number_patterns, read_file
from smallval.study.reader.censoring import compute_censoring
from smallval.study.reader.grid import match_cells
from smallval.study.reader.metadata import get_id_key
from smallval.study.reader.text import format_list, get_category_key, normalize_text, quote_text
from smallval.study.screening import classify_names
from smallval.study.table import ID_KINDS, Table

# These describe one file format, and so are not applied to a test file with another extension.
FORMAT_OPTIONS = ("sheet", "header_row", "separator", "encoding")


@dataclass(frozen=True, eq=False)
class ExternalTable:
    """Result of `read_test_table`. Pass it to `assess` as `test`.

    Attributes
    ----------
    X : DataFrame
        The study's features, in the study's order, indexed by the file's row numbers.
    y : Series or None
        The labels as written, if there is a label column.
    ids : DataFrame
        The columns that may identify rows or subjects, as text.
    source : dict or None
        The `file`, `sha256`, `form`, `header_row` and `metadata`, as in `Table`.
    notes : list of str
        What was skipped or assumed.
    paths : list of Path
        The files that were read.
    """

    X: pd.DataFrame
    y: pd.Series | None
    ids: pd.DataFrame
    source: dict[str, Any] | None
    notes: list[str]
    paths: list[Path] = field(default_factory=list)


def read_test_table(
    path: str | Path,
    table: Table,
    *,
    sheet: str | int | None = None,
    metadata: str | Path | None = None,
) -> ExternalTable:
    """Read a test file as the study's `table` was read, as `smallval assess --test` does.

    Columns match by name, in any order and letter case. The label column is optional. Values beyond
    a detection limit get the substitutes of `table`, so no row's values depend on another test row.

    Parameters
    ----------
    path : str or Path
        The test file, in any format that `read_table` reads.
    table : Table
        The result of `read_table`.
    sheet : str or int, default=None
        The test file's worksheet. By default that of `table`, if the format is the same.
    metadata : str or Path, default=None
        The test file's sample sheet. By default that of `table`, if it has the test file's IDs and
        none of those is an ID of the study.

    Returns
    -------
    ExternalTable

    Raises
    ------
    ValueError
        If a feature is absent, or a numeric one holds text. The message is one line.

    Examples
    --------
    >>> import tempfile
    >>> from smallval.study import read_table, read_test_table
    >>> rows = [f"{'ill' if i < 10 else 'well'},{i * 7 % 11}.5,{i % 3}" for i in range(20)]
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     pilot, new = Path(directory, "pilot.csv"), Path(directory, "new.csv")
    ...     _ = pilot.write_text("\\n".join(["group,marker,grade", *rows]))
    ...     _ = new.write_text("Grade;Marker\\n2;3,25\\n1;<1")
    ...     test = read_test_table(new, read_table(pilot, "group"))
    >>> test.X.to_dict("list")
    {'marker': [3.25, 0.25], 'grade': [2.0, 1.0]}
    """
    options = _choose_options(Path(path), table, sheet)
    try:
        source = _read_with_sample_sheet(path, table, options, metadata)
        # Only an ambiguous file takes the study's decimal mark, which would override its own.
        if any("decimals or thousands" in message for message in source.errors.values()):
            options["decimal"] = "comma" if "decimal commas" in table.form else "point"
            source = _read_with_sample_sheet(path, table, options, metadata)
        test = _extract_columns(source, table)
    except ValueError as error:
        message = str(error).replace("`sheet`", "`test_sheet`")
        raise ValueError(f"test file {Path(path).name}: {message}") from error
    return replace(test, paths=[Path(each).absolute() for each in (path, metadata) if each])


def match_columns(expected: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """Map each `expected` name to an equal one of `names`, or else to its only other spelling."""
    exact = set(expected).intersection(names)
    spellings: dict[str, list[str]] = {}
    for name in names:
        if name not in exact:
            spellings.setdefault(_get_name_key(name), []).append(name)
    matches = {}
    for name in expected:
        found = [name] if name in exact else spellings.pop(_get_name_key(name), [])
        if len(found) == 1:
            matches[name] = found[0]
    return matches


def check_features(features: Sequence[str], matches: dict[str, str], names: Sequence[str]) -> None:
    """Raise ValueError, naming them, if any `features` have no match among `names`."""
    absent = [name for name in features if name not in matches]
    if not absent:
        return
    message = f"these columns of the study are missing: {format_list(list(map(repr, absent)))}"
    unmatched = sorted(set(names).difference(matches.values()))
    repeated = [name for name in unmatched if name.startswith(f"{absent[0]} (column ")]
    if repeated:
        message += f". More than one column is named {absent[0]!r}"
    elif similar := difflib.get_close_matches(absent[0], unmatched, n=1):
        message += f". Is {similar[0]!r} meant to be {absent[0]!r}?"
    raise ValueError(message)


def list_id_columns(
    frame: pd.DataFrame, matches: dict[str, str], study_ids: Collection[str]
) -> dict[str, str]:
    """Return the ID columns of `frame`, keyed by the study's name for them if it has one.

    A column that the study lacks is an ID if it is named like one, or holds distinct text.
    """
    extra = frame.drop(columns=list(matches.values()))
    is_id = np.isin(classify_names(extra.columns.tolist()), ID_KINDS)
    for index in np.flatnonzero(extra.dtypes == "str"):
        is_id[index] |= extra.iloc[:, index].nunique() == len(extra)
    shared = {name: matches[name] for name in study_ids if name in matches}
    return shared | {name: name for name in extra.columns[is_id]}


def _get_name_key(name: str) -> str:
    return get_category_key(normalize_text(name))


def _choose_options(path: Path, table: Table, sheet: str | int | None) -> dict[str, Any]:
    """Return the arguments of `read_file` for the test file, without a sample sheet."""
    options = {name: table.options[name] for name in ("missing", "transpose", "decimal")}
    if path.suffix.lower() == Path(table.file).suffix.lower():
        options |= {name: table.options[name] for name in FORMAT_OPTIONS}
    if table.header_row is None:
        options["header_row"] = 0
    else:
        options["header_hint"] = next((name for name in table.X if not name[:1].isdigit()), None)
    return options if sheet is None else options | {"sheet": sheet}


def _read_with_sample_sheet(
    path: str | Path, table: Table, options: dict[str, Any], metadata: str | Path | None
) -> TypedTable:
    """Join `metadata`, or else the study's sample sheet if the file lacks columns that it gave."""
    study_sheet = table.options["metadata"]
    worksheet = table.options["metadata_sheet"]
    if metadata is not None:
        is_same_format = Path(metadata).suffix == Path(study_sheet or table.file).suffix
        worksheet = worksheet if is_same_format else None
        return read_file(path, **options, metadata=metadata, metadata_sheet=worksheet)
    source = read_file(path, **options)
    expected = table.typed_table.metadata_columns
    if not table.metadata or len(match_columns(expected, source.frame.columns)) == len(expected):
        return source
    # A worksheet of the study's own workbook may have a counterpart in the test workbook.
    for candidate in [study_sheet] if study_sheet else [path, table.options["path"]]:
        try:
            joined = read_file(path, **options, metadata=candidate, metadata_sheet=worksheet)
            if Path(candidate).samefile(study_sheet or table.options["path"]):
                _check_joined_ids(joined, table)
            return joined
        except ValueError as error:
            note = f"No sample sheet was joined; `test_metadata` can give one. Cause: {error}."
    features = [name for name in expected if name in table.X]
    if len(match_columns(features, source.frame.columns)) < len(features):
        raise ValueError(f"the sample sheet has the features {format_list(features)}. {note}")
    return replace(source, notes=[*source.notes, note])


def _check_joined_ids(joined: TypedTable, table: Table) -> None:
    """Raise ValueError if the study's sample sheet gave `joined` the row of a study sample.

    If the IDs restart in the test file, that row holds the label of another subject.
    """
    assert joined.id_column is not None and table.typed_table.id_column is not None
    study_ids = table.typed_table.get_text(table.typed_table.id_column)[table.X.index].dropna()
    ids = joined.get_text(joined.id_column).dropna()
    shared = ids[ids.map(get_id_key).isin(study_ids.map(get_id_key))].unique()
    if len(shared):
        listed = format_list([quote_text(text) for text in shared], 3)
        raise ValueError(f"in the study's sample sheet, {listed} are samples of the study")


def _extract_columns(source: TypedTable, table: Table) -> ExternalTable:
    notes = [note for note in source.notes if "but not in the table" not in note]
    is_sample = source.frame.count(axis=1) > 1  # A footnote has one cell.
    if is_sample.any() and not is_sample.all():
        rows = format_list(is_sample.index[~is_sample].tolist())
        notes.append(f"Skipped for having one cell or none: row {rows}.")
        source = source.select_rows(is_sample.index[is_sample])

    label = str(table.y.name)
    names = source.frame.columns.tolist()
    expected = table.typed_table.frame.columns.tolist()
    if table.header_row is None and len(names) == len(expected) - 1:  # Positions skip the label.
        matches = dict(zip([name for name in expected if name != label], names, strict=True))
    else:
        matches = match_columns(expected, names)
    features = table.X.columns.tolist()
    check_features(features, matches, names)

    X = source.frame[[matches[name] for name in features]].set_axis(features, axis=1)
    is_numeric = np.array([dtype.kind == "f" for dtype in table.X.dtypes])
    is_parsed = np.array([dtype.kind == "f" for dtype in X.dtypes])
    is_censored = np.array([matches[name] in source.censoring for name in features])
    columns = {name: source.get_text(matches[name]) for name in X.columns[~is_numeric]}
    for name in X.columns[is_numeric & (is_censored | ~is_parsed)]:
        columns[name] = _parse_measurements(source, matches[name], table, name)
    id_columns = list_id_columns(source.frame, matches, table.ignored)
    return ExternalTable(
        replace_columns(X, columns),
        source.get_text(matches[label]) if label in matches else None,
        pd.DataFrame({key: source.get_text(name) for key, name in id_columns.items()}, X.index),
        source.source,
        notes,
    )


def _parse_measurements(source: TypedTable, name: str, table: Table, feature: str) -> pd.Series:
    """Return the column `name` as floats, with the study's substitutes for censored cells."""
    if name in source.errors:
        raise ValueError(source.errors[name].partition(", or `ignore`")[0])
    text = source.get_text(name)
    cells = pa.array(text.fillna(""))
    is_below = match_cells(cells, number_patterns.BELOW_LIMIT)
    is_above = match_cells(cells, number_patterns.ABOVE_LIMIT)
    is_parsed = name in source.censoring
    values = source.frame[name] if is_parsed else pd.to_numeric(text, errors="coerce").astype(float)
    is_word = values.isna() & text.notna() & ~is_below & ~is_above
    if is_word.any():
        row = is_word.idxmax()
        raise ValueError(
            f"column {name!r} has {quote_text(text[row])} in row {row}, where the study has numbers"
        )
    measured = table.X[feature].to_numpy()
    censoring = table.censoring.get(feature) or compute_censoring(measured, is_below, is_above)
    return values.mask(is_below, censoring.below_value).mask(is_above, censoring.above_value)
