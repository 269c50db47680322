"""All columns as one numeric matrix, and the rules that exclude a column by its form."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import gammaln

from smallval._validation import BoolArray, FloatArray, IntArray
from smallval.study.inputs import to_texts
from smallval.study.reader.text import get_category_key
from smallval.study.screening.names import NameKind, classify_names

MAX_LEVEL_COUNT = 12  # Text with more distinct values is not categorical by default.
MIN_RUN_LENGTH = 8  # Fewer integers can be consecutive or monotonic by chance.
MISSING_VALUE_CODES = (-9999, -999, -99, 999, 9999)

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/. ])(\d\d?|[a-z]{3,9})\3\d{2,4})\b.*|.*\d:\d\d.*"
    rf"|(19|20)\d\d([-/_m](0?[1-9]|1[0-2])|[- ]?(q[1-4]|w\d\d|{_MONTH}))"
    rf"|((0?[1-9]|1[0-2])[-/]|q[1-4][- ])(19|20)\d\d|{_MONTH}[-/. ]*(\d\d?, )?(\d\d){{1,2}}",
    re.IGNORECASE,
)
_CODE = re.compile(r"[^\W\d].*\d.*|\d+[-_]\w+|\d{3,}[a-z]?")  # P07, 12_3 or 104b, but not 12 mg
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")
_GENOTYPE = re.compile(r"([a-z])\1", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Columns:
    """A table as a matrix with one row per column, so that each rule is one array expression.

    Attributes
    ----------
    names : ndarray of str
    name_kinds : ndarray of NameKind
    values : ndarray of shape (n_columns, n_rows)
        Numbers, or for text and dates the index of the sorted level. Missing values are NaN.
    levels : dict
        The sorted distinct values of each non-numeric column, by column index.
    is_date : ndarray of bool
    """

    names: NDArray[np.object_]
    name_kinds: IntArray
    values: FloatArray
    levels: dict[int, list[str]]
    is_date: BoolArray

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, identifiers: Collection[str] = ()) -> Self:
        """Encode a typed DataFrame. The columns `identifiers` count as named like an ID."""
        names = frame.columns.to_numpy(object)
        name_kinds = classify_names(frame.columns)
        is_neutral = np.isin(name_kinds, [NameKind.OTHER, NameKind.ROW_NUMBER])
        name_kinds[frame.columns.isin(identifiers) & is_neutral] = NameKind.IDENTIFIER
        kinds = np.array([dtype.kind for dtype in frame.dtypes])
        is_numeric = np.isin(kinds, list("biuf"))
        values = np.empty(frame.shape[::-1])
        values[is_numeric] = frame.loc[:, is_numeric].to_numpy(float, na_value=np.nan).T
        values[np.isinf(values)] = np.nan
        levels = {}
        is_date = kinds == "M"
        for index in np.flatnonzero(~is_numeric).tolist():
            codes, levels[index] = factorize_text(to_texts(frame.iloc[:, index]))
            values[index] = np.where(codes < 0, np.nan, codes)
            is_date[index] |= bool(levels[index]) and all(map(_DATE.fullmatch, levels[index]))
        return cls(names, name_kinds, values, levels, is_date)

    @cached_property
    def is_text(self) -> BoolArray:
        """Whether each column is non-numeric."""
        return np.isin(np.arange(len(self.names)), list(self.levels))

    @cached_property
    def is_discrete(self) -> BoolArray:
        """Whether each column holds only text or integers."""
        return ~(self.values > np.floor(self.values)).any(axis=1)

    @cached_property
    def value_counts(self) -> IntArray:
        """The number of non-missing values in each column."""
        return np.count_nonzero(~np.isnan(self.values), axis=1)

    @cached_property
    def order(self) -> IntArray:
        """Each column's row indices in ascending order of value, with NaN last."""
        # NumPy's vectorised argsort does not handle NaN, and `values` has no infinity.
        is_complete = self.value_counts.sum() == self.values.size
        return (self.values if is_complete else np.fmin(self.values, np.inf)).argsort()

    @cached_property
    def sorted_values(self) -> FloatArray:
        """Each column in ascending order, with NaN last."""
        return np.take_along_axis(self.values, self.order, axis=1)

    @cached_property
    def is_step(self) -> BoolArray:
        """Whether each of `sorted_values` but the last is less than the next."""
        return self.sorted_values[:, :-1] < self.sorted_values[:, 1:]

    @cached_property
    def level_counts(self) -> IntArray:
        """The number of distinct values in each column."""
        return np.count_nonzero(self.is_step, axis=1) + (self.value_counts > 0)

    @cached_property
    def is_consecutive(self) -> BoolArray:
        """Whether at least three quarters of the steps between distinct values are 1."""
        mask = self.is_discrete.copy()
        unit_steps = (np.diff(self.sorted_values[mask]) == 1).sum(axis=1)
        mask[mask] = unit_steps >= 0.75 * (self.level_counts[mask] - 1)
        return mask

    def compute_ranks(self, indices: IntArray) -> FloatArray:
        """Return the columns' mid-ranks, centred on 0, with 0 for a missing value."""
        row_count = self.values.shape[1]
        value_counts = self.value_counts[indices, None]
        is_first = np.ones((len(indices), row_count), bool)
        is_first[:, 1:] = self.is_step[indices]
        is_missing = np.arange(row_count) >= value_counts
        starts = np.flatnonzero(is_first | is_missing)
        tie_counts = np.diff(starts, append=is_first.size)
        positions = np.repeat(starts + tie_counts / 2, tie_counts).reshape(is_first.shape)
        positions -= row_count * np.arange(len(indices))[:, None] + value_counts / 2
        positions[is_missing] = 0
        ranks = np.empty_like(positions)
        np.put_along_axis(ranks, self.order[indices], positions, axis=1)
        return ranks

    def match_names(self, names: Collection[str | None]) -> BoolArray:
        """Return a mask of the columns whose name is in `names`."""
        return pd.Index(self.names, object, copy=False).isin(names)

    def match_kinds(self, *kinds: NameKind) -> BoolArray:
        """Return a mask of the columns whose name is of one of `kinds`."""
        return np.isin(self.name_kinds, kinds)

    def get_texts(self, index: int) -> list[str]:
        """Return the cells of one column as text, with "" for a missing value."""
        values = self.values[index]
        if index not in self.levels:
            return ["" if np.isnan(value) else f"{value:.15g}" for value in values]
        return ["" if np.isnan(code) else self.levels[index][int(code)] for code in values]

    def get_categorical(self, index: int) -> pd.Categorical:
        """Return one text column as a Categorical, with one spelling for each level."""
        codes = np.nan_to_num(self.values[index], nan=-1).astype(int)
        return pd.Categorical.from_codes(codes, dtype=_make_dtype(*self.levels[index]))


@lru_cache  # A dtype is slow to build, and thousands of genotype columns share one.
def _make_dtype(*levels: str) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(list(levels))


def factorize_text(cells: NDArray[np.object_]) -> tuple[IntArray, list[str]]:
    """Return each cell's level (-1 if missing) and the sorted levels.

    Spellings that differ in letter case or in a trailing ".0" are one level, named by the most
    frequent. The genotypes AA, Aa and aa stay distinct.

    Examples
    --------
    >>> factorize_text(np.array(["yes", "No", "YES", None, "yes"], object))
    (array([ 1,  0,  1, -1,  1]), ['No', 'yes'])
    """
    codes, spellings = pd.factorize(cells)
    names = spellings.tolist()
    if not all(map(_GENOTYPE.fullmatch, names)):
        preferred: dict[str, str] = {}
        for index in np.argsort(-np.bincount(codes[codes >= 0]), kind="stable"):
            spelling = spellings[index]
            names[index] = preferred.setdefault(get_category_key(spelling.strip()), spelling)
    levels = sorted(set(names))
    positions = {level: position for position, level in enumerate(levels)}
    return np.array([*map(positions.get, names), -1])[codes], levels


def find_exclusion_reasons(columns: Columns) -> tuple[NDArray[np.object_], BoolArray]:
    """Return why each column's name or form excludes it ("" if not), and a mask of the IDs."""
    reasons = np.full(len(columns.names), "", object)
    level_counts = columns.level_counts
    is_mostly_distinct = (2 * level_counts > columns.value_counts) & (columns.value_counts >= 10)
    is_identifier = np.zeros(len(reasons), bool)
    for index in np.flatnonzero(
        columns.is_text & ((level_counts > MAX_LEVEL_COUNT) | is_mostly_distinct)
    ).tolist():
        is_identifier[index] = all(map(_CODE.fullmatch, columns.levels[index]))
        reasons[index] = f"text with {level_counts[index]} different values"
    is_identifier &= ~columns.match_kinds(NameKind.ATTRIBUTE)
    reasons[is_identifier] = "looks like an identifier"

    is_integer = columns.is_discrete & ~columns.is_text
    is_row_number = columns.match_kinds(NameKind.ROW_NUMBER) & (
        level_counts == columns.value_counts
    )
    is_row_number[is_integer] |= _is_counter(columns, is_integer)
    reasons[is_row_number & is_integer] = "looks like row numbers"

    # A column "patient" that holds yes and no is not an ID.
    is_named = columns.match_kinds(NameKind.SUBJECT, NameKind.IDENTIFIER) & (level_counts > 2)
    is_visit = columns.match_kinds(NameKind.VISIT) & columns.is_discrete
    reasons[is_named | is_visit] = "an identifier, by its name"

    is_date = (columns.is_date & ~is_named) | columns.match_kinds(NameKind.DATE)
    reasons[is_date] = "dates or times"
    return reasons, (is_identifier | is_named) & ~is_date & ~is_visit


def _is_counter(columns: Columns, mask: BoolArray) -> BoolArray:
    """Return whether each masked column is monotonic, counts up in runs, or is a shuffled run.

    A pattern does not count if one of that many measurements could show it by chance.
    """
    values = columns.values[mask]
    n = columns.value_counts[mask]
    steps = np.diff(np.take_along_axis(values, np.isnan(values).argsort(kind="stable"), axis=1))
    log_alpha = np.log(0.01 / max(1, len(values)))

    # At most (k + 1)^n of the n! orders of n values have k or fewer descents.
    exceptions = n - 1 - np.maximum((steps > 0).sum(axis=1), (steps < 0).sum(axis=1))
    log_probability = np.log(2) + n * np.log(exceptions.clip(0) + 1) - gammaln(n + 1)
    is_monotonic = (exceptions <= 0.1 * (n - 1)) & (log_probability < log_alpha)
    has_runs = (steps == 1).sum(axis=1) >= 0.75 * (n - 1)

    # The probability that n draws from `span` integers are all distinct.
    span = np.fmin(np.fmax.reduce(values, 1) - np.fmin.reduce(values, 1) + 1, n / 0.75).clip(
        n + 1e-9
    )
    log_probability = gammaln(span + 1) - gammaln(span - n + 1) - n * np.log(span)
    is_shuffled_run = (columns.level_counts[mask] == n) & columns.is_consecutive[mask]
    is_shuffled_run &= log_probability < log_alpha
    return (n >= MIN_RUN_LENGTH) & (is_monotonic | has_runs | is_shuffled_run)


def find_missing_value_codes(columns: Columns, mask: BoolArray) -> dict[str, int]:
    """Return each masked column's value such as -999, if it lies far outside the other values."""
    found = {}
    mask = mask & ~columns.is_text
    maxima = columns.sorted_values[np.arange(len(mask)), columns.value_counts - 1]
    for extremes in (columns.sorted_values[:, 0], maxima):
        for index in np.flatnonzero(mask & np.isin(extremes, MISSING_VALUE_CODES)):
            others = columns.values[index][columns.values[index] != extremes[index]]
            if abs(extremes[index]) > 3 * np.nanmax(np.abs(others), initial=0):
                found[columns.names[index]] = int(extremes[index])
    return found


def find_mixed_columns(columns: Columns, mask: BoolArray) -> list[str]:
    """Return the masked text columns that have both words and numbers among their levels."""
    return [
        columns.names[index]
        for index, levels in columns.levels.items()
        if mask[index] and len({not _NUMBER.fullmatch(level) for level in levels}) == 2
    ]


def factorize_keys(keys: FloatArray) -> IntArray:
    """Return codes from 0 for equal `keys`, with a code of its own for each NaN."""
    codes = pd.factorize(keys)[0]
    return pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]


def get_first_rows(codes: IntArray) -> IntArray:
    """Return the first row of each group, in the order of the codes."""
    return np.unique(codes, return_index=True)[1]
