"""The subjects of a test set, and the check that none of them is a subject of the study."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from smallval._validation import FloatArray, IntArray
from smallval.splits import find_duplicate_rows, merge_groups
from smallval.study.reader.text import format_list, get_category_key, quote_text
from smallval.study.screening import NameKind, Screening, classify_names, extract_subjects
from smallval.study.screening.columns import MAX_LEVEL_COUNT
from smallval.study.screening.identifiers import MIN_GROUP_COUNT, StemForm, iter_stems
from smallval.study.table import ID_KINDS

ROW_NUMBERS = "looks like row numbers"
ID_REASONS = (
    "the subject",
    "identifies the subjects",
    "looks like an identifier",
    "an identifier, by its name",
    ROW_NUMBERS,
)
MIN_NESTED_FRACTION = 0.9  # A few IDs may repeat by mistake.
MAX_COINCIDENCE_PROBABILITY = 0.01
COMPARED_DIGIT_COUNT = 8  # A copy may have been saved with fewer digits.


def select_study_ids(screening: Screening, get_text: Callable[[str], pd.Series]) -> pd.DataFrame:
    """Return the study's columns that identify its rows or subjects, as text, by position."""
    excluded = screening.excluded
    subject_columns = _list_subject_columns(screening)
    ids = {}
    for name, kind in zip(excluded, classify_names(list(excluded)), strict=True):
        reason = excluded[name]
        is_id = reason in ID_REASONS or name in screening.options.identifiers
        may_be_id = reason == "as asked" or reason.startswith("text with")
        if not (is_id or may_be_id or name in subject_columns):
            continue
        column = get_text(name).reset_index(drop=True)
        is_id |= kind in ID_KINDS or (column.is_unique and column.str.contains("[A-Za-z]").all())
        is_subject = name in subject_columns or kind == NameKind.SUBJECT
        is_nested = (
            _compute_nested_fraction(column, screening.subjects.codes) >= MIN_NESTED_FRACTION
        )
        if is_subject or (is_id and is_nested):
            ids[name] = column
    return pd.DataFrame(ids)


def assign_test_subjects(
    screening: Screening,
    study_ids: pd.DataFrame,
    test_ids: pd.DataFrame,
    pattern: str | None,
    new_subjects: bool,
) -> tuple[IntArray, bool]:
    """Return each test row's subject by its IDs, and whether any were compared with the study's.

    Unless `new_subjects`, an ID of the study raises ValueError. `pattern` is the study's
    `subject_pattern`.
    """
    subject: IntArray = np.arange(len(test_ids))
    has_compared_ids = False
    for name in map(str, test_ids):
        ids = test_ids[name]
        is_shared = name in study_ids
        is_row_number = screening.excluded.get(name) == ROW_NUMBERS
        column_pattern = pattern if name == screening.options.subject_column else None
        # A column that the study lacks may be its ID column under another name.
        counterparts = [name] if is_shared else study_ids.columns.difference(test_ids.columns)
        for study_column in [study_ids[other] for other in counterparts] or [ids[:0]]:
            study_keys, keys = _compute_keys(screening, study_column, ids, column_pattern)
            is_comparable = is_shared or not _has_only_integers(keys)
            if is_comparable and not new_subjects and not (is_row_number and _is_restarted(keys)):
                _check_ids(name, study_keys, keys, ids)
                has_compared_ids |= len(study_keys) > 0 and bool(keys.notna().any())
            is_subject = (is_shared and not is_row_number) or _is_subject_name(name)
            if is_subject and not screening.options.independent:
                subject = merge_groups(subject, _encode_keys(keys))
    for name in _list_subject_columns(screening):
        if name in study_ids and name not in test_ids and not new_subjects:
            raise ValueError(
                f"the test set lacks the column {name!r}, which identifies the subjects. If each "
                "of its rows is a different subject, and a new one, pass `new_subjects=True`"
            )
    return subject, has_compared_ids


def check_copied_rows(study: pd.DataFrame, test: pd.DataFrame, new_subjects: bool) -> None:
    """Raise ValueError if more rows of `test` equal a row of `study` than chance explains.

    Both hold the encoded features, indexed by the row labels to quote. `new_subjects` waives the
    check only if every feature is discrete, since correlated ones then coincide often.
    """
    study_values = _round_values(study.to_numpy())
    study_rows = dict(zip(map(bytes, study_values), study.index, strict=True))
    test_rows = zip(map(bytes, _round_values(test.to_numpy())), test.index, strict=True)
    empty_row = bytes(np.full(study.shape[1], np.inf))
    pairs = [
        (row, study_rows[key]) for key, row in test_rows if key in study_rows and key != empty_row
    ]
    if not pairs:
        return
    level_counts = [np.unique(column, return_counts=True)[1] for column in study_values.T]
    match_probabilities = [max(int(n @ (n - 1)), 1) / len(study) ** 2 for n in level_counts]
    expected_count = len(study) * len(test) * np.prod(match_probabilities)
    is_discrete = max(map(len, level_counts)) <= MAX_LEVEL_COUNT
    is_coincidence = pdtrc(len(pairs) - 1, expected_count) > MAX_COINCIDENCE_PROBABILITY
    if is_coincidence or (new_subjects and is_discrete):
        return
    listed = format_list([f"row {row} equals the study's row {other}" for row, other in pairs], 3)
    alternative = ", or pass `new_subjects=True` if they are equal by chance" * is_discrete
    raise ValueError(
        f"the test set has copies of the study's rows, equal in every feature: {listed}. "
        f"A model cannot be tested on its training data: remove them{alternative}"
    )


def join_copied_rows(subject: IntArray, matrix: FloatArray) -> IntArray:
    """Return `subject`, with the exact copies among the rows of `matrix` merged."""
    return merge_groups(subject, find_duplicate_rows(matrix)[0])


def _list_subject_columns(screening: Screening) -> list[str]:
    given = screening.options.subject_column
    return [given] if given else [link.column for link in screening.subjects.links]


def _is_subject_name(name: str) -> bool:
    return classify_names([name])[0] == NameKind.SUBJECT


def _compute_nested_fraction(ids: pd.Series, subject: IntArray) -> float:
    """Return the fraction of `ids` that occur in one subject only, as a visit's would not."""
    subject_counts = pd.Series(subject).groupby(ids.to_numpy(object)).transform("nunique")
    return float((subject_counts.dropna() == 1).mean())


def _has_only_integers(keys: pd.Series) -> bool:
    return bool(keys.dropna().str.isdecimal().all())


def _compute_keys(
    screening: Screening, study_ids: pd.Series, test_ids: pd.Series, pattern: str | None
) -> tuple[pd.Series, pd.Series]:
    """Return the subject in each ID of the study and of the test set, as a comparable key."""
    parts = [study_ids, test_ids]
    if pattern is not None:
        parts = [extract_subjects(ids, pattern) for ids in parts]
    ids = pd.concat(parts, ignore_index=True).astype("str")
    keys = ids.map(get_category_key, na_action="ignore").astype("str").str.strip()
    keys = keys.str.replace(r"^0+(\d+)$", r"\1", regex=True)
    size = len(study_ids)
    if size and screening.options.infers_subjects:
        present = keys.dropna()
        stems = list(iter_stems(present.tolist()))
        # Of the readings that agree with the study's subjects, the first of the coarsest is taken.
        readings = [each.values for each in stems if each.form is StemForm.VISIT]
        readings += [present.tolist(), *(each.values for each in stems)]
        candidates = [pd.Series(values, present.index).reindex(keys.index) for values in readings]
        valid = [
            each
            for each in candidates
            if each.nunique() >= MIN_GROUP_COUNT
            and _compute_nested_fraction(each[:size], screening.subjects.codes) == 1
        ]
        keys = min(valid, key=lambda each: each[:size].nunique(), default=keys)
    return keys[:size], keys[size:]


def _is_restarted(keys: pd.Series) -> bool:
    """Return whether `keys` are row numbers that count from 0 or 1, with few skipped."""
    numbers = pd.to_numeric(keys, errors="coerce")
    return bool(numbers.min() <= 1 and numbers.max() <= 1.25 * len(keys))


def _encode_keys(keys: pd.Series) -> IntArray:
    """Return codes from 0, with a code of its own for each missing key."""
    codes = pd.factorize(keys)[0]
    return pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]


def _check_ids(name: str, study_keys: pd.Series, keys: pd.Series, ids: pd.Series) -> None:
    is_shared = keys.isin(study_keys.dropna()).to_numpy()
    if not is_shared.any():
        return
    listed = format_list([quote_text(text) for text in ids[is_shared].unique()])
    raise ValueError(
        f"the test set has subjects of the study: column {name!r} has {listed}. A model cannot be "
        "tested on subjects that it was trained on: remove them. If the numbering merely restarts, "
        "and these are different subjects, pass `new_subjects=True`"
    )


def _round_values(values: FloatArray) -> FloatArray:
    """Return C-contiguous values whose bytes are equal if their leading digits are. NaN is inf."""
    mantissas, exponents = np.frexp(values)
    rounded = np.ldexp(mantissas.round(COMPARED_DIGIT_COUNT), exponents) + 0.0  # -0.0 + 0.0 is 0.0.
    return np.ascontiguousarray(np.where(np.isnan(values), np.inf, rounded))
