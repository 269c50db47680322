"""Batches: sites, plates or scanners whose effects on the features can imitate the label's."""

import re
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc
from scipy.stats.contingency import chi2_contingency, crosstab

from smallval._validation import BoolArray, FloatArray, IntArray
from smallval.study.screening.columns import MAX_LEVEL_COUNT, Columns, get_first_rows
from smallval.study.screening.names import NameKind, classify_names, match_batch_terms
from smallval.study.screening.similarity import RowSimilarity

MIN_CROSSED_SIZE = 4  # Crossing batch columns stops before the mean batch has fewer rows.
MIN_FEATURE_COUNT = 10  # Among fewer features, a batch effect resembles a correlated feature.
MAX_CANDIDATE_COUNT = 10  # More text or integer-coded columns are the measurements themselves.

_NUMBERED_LEVEL = re.compile(r"(.*?)[-_ ]*(\d+|(?<=[-_ ])[a-z]|(?<=[a-z])[A-Z]|(?<=[-_ ])[A-Z])")


class Batches(NamedTuple):
    """The batch of each row, numbered from 0, and the name of the column that gave it."""

    column: str | None
    codes: IntArray


def has_mixed_group(codes: IntArray, y: IntArray) -> bool:
    """Return whether any group in `codes` contains more than one class of `y`."""
    return bool((y != y[get_first_rows(codes)[codes]]).any())


def find_isolated_classes(codes: IntArray, y: IntArray) -> list[int]:
    """Return the classes of `y` that share no group in `codes` with another class."""
    return [label for label in range(y.max() + 1) if not has_mixed_group(codes, y == label)]


def compute_label_accuracy(codes: IntArray, y: IntArray) -> float:
    """Return the leave-one-out balanced accuracy of predicting `y` from `codes`, at least chance.

    Examples
    --------
    >>> y = np.repeat([0, 1, 0, 1], [34, 6, 6, 34])
    >>> compute_label_accuracy(np.repeat([0, 1], 40), y)
    0.85
    """
    labels = np.arange(y.max() + 1)
    counts = np.array([np.bincount(codes[y == label], minlength=len(y)) for label in labels])
    totals = counts.sum(axis=1, keepdims=True)
    fractions = counts / totals
    # The likelihood of a row's own class without that row, minus that of each class.
    margins = ((counts - 1) / (totals - 1).clip(1))[:, None] - fractions
    margins[labels, labels] = 0
    credits = (margins >= 0).all(axis=1) / (margins == 0).sum(axis=1)  # Tied classes share it.
    return max(1 / len(labels), float((fractions * credits).sum() / len(labels)))


def find_batch_columns(
    columns: Columns,
    is_candidate: BoolArray,
    is_feature: BoolArray,
    y: IntArray,
    subjects: IntArray,
) -> tuple[BoolArray, BoolArray]:
    """Return masks of the candidates that are batches, and of the other confounders.

    A confounder is a batch if it holds dates or arbitrary codes, or its name contains a term such
    as "plate". Otherwise it may be a real feature, such as sex.
    """
    is_batch = _find_named_batches(columns) & is_candidate
    is_confounder = _find_confounders(
        columns, is_candidate & ~is_batch, is_feature & ~is_batch, y, subjects
    )
    is_date = columns.is_date | columns.match_kinds(NameKind.DATE)
    indices = np.flatnonzero(is_confounder).tolist()
    for index, has_term in zip(indices, match_batch_terms(columns.names[indices]), strict=True):
        is_batch[index] = (
            is_date[index]
            or has_term
            or (columns.is_text[index] and _has_arbitrary_levels(columns.levels[index]))
        )
    return is_batch, is_confounder & ~is_batch


def _find_named_batches(columns: Columns) -> BoolArray:
    """Return a mask of the columns that are batches by name, or by values such as "plate 3"."""
    has_few_levels = columns.level_counts <= MAX_LEVEL_COUNT  # Such as scanners of 1.5 and 3 tesla.
    is_batch = columns.match_kinds(NameKind.BATCH) & (columns.is_discrete | has_few_levels)
    prefixes = [_get_common_prefix(levels) or "" for levels in columns.levels.values()]
    is_batch[list(columns.levels)] |= classify_names(prefixes) == NameKind.BATCH
    return is_batch & (2 * columns.level_counts <= columns.value_counts)


def _find_confounders(
    columns: Columns,
    is_candidate: BoolArray,
    is_feature: BoolArray,
    y: IntArray,
    subjects: IntArray,
) -> BoolArray:
    """Return which candidates predict `y`, and shift the continuous features within each class."""
    has_effect = np.zeros(len(columns.names), bool)
    level_counts = columns.level_counts
    is_continuous = is_feature & ~columns.is_text & (level_counts > MAX_LEVEL_COUNT)
    is_candidate = is_candidate & columns.is_discrete & (level_counts > 1)
    is_candidate &= (level_counts <= MAX_LEVEL_COUNT) & (level_counts**2 < len(y))
    has_term = np.zeros_like(is_candidate)
    has_term[is_candidate] = match_batch_terms(columns.names[is_candidate])
    is_candidate &= ~columns.match_kinds(NameKind.SUBJECT, NameKind.VISIT, NameKind.ATTRIBUTE)
    for kind in (columns.is_text, ~columns.is_text):
        is_candidate[kind] &= is_candidate[kind].sum() <= MAX_CANDIDATE_COUNT
    indices = np.flatnonzero(is_candidate | has_term)
    if is_continuous.sum() < MIN_FEATURE_COUNT or not len(indices):
        return has_effect
    ranks = RowSimilarity.from_columns(columns, is_continuous).ranks
    residuals = _center_within_classes(ranks, y)
    gram = residuals.T @ residuals if len(y) < len(ranks) else residuals @ residuals.T
    total = gram.trace()
    df = len(y) - (y.max() + 1)
    # The number of independent features whose sum of squares varies as much as these features'.
    effective_count = 1 / max((gram**2).sum() / total**2 - 1 / df, 1 / len(ranks))
    for index in indices:
        codes = pd.factorize(columns.values[index], use_na_sentinel=False)[0]
        _, levels, labels = np.unique([subjects, codes, y], axis=1)  # Each subject counts once.
        if chi2_contingency(crosstab(levels, labels).count, correction=False).pvalue > 0.05:
            continue
        indicators = _center_within_classes(np.eye(codes.max() + 1)[:, codes], y)
        _, singular_values, basis = np.linalg.svd(indicators, full_matrices=False)
        basis = basis[singular_values > 1e-8]
        statistic = ((residuals @ basis.T) ** 2).sum() / total * df * effective_count
        p_value = chdtrc(len(basis) * effective_count, statistic) if len(basis) else 1
        has_effect[index] = p_value < 1e-3 / len(indices)
    return has_effect


def _has_arbitrary_levels(levels: list[str]) -> bool:
    """Return whether `levels` are codes without a meaning of their own: A, B, C or R1, R2."""
    prefix = _get_common_prefix(levels)
    letters = "".join(levels).lower()
    is_alphabet = len(letters) == len(levels) and ascii_lowercase.startswith(letters)
    return is_alphabet or (prefix is not None and len(prefix) == 1)


def combine_batches(columns: Columns, mask: BoolArray, y: IntArray) -> Batches | None:
    """Cross the masked columns, starting with the best predictor of `y`. Missing is a level."""
    candidates = [
        Batches(columns.names[index], pd.factorize(columns.values[index], use_na_sentinel=False)[0])
        for index in np.flatnonzero(mask & (columns.level_counts > 1))
    ]
    if not candidates:
        return None
    batches, *others = sorted(candidates, key=lambda one: -compute_label_accuracy(one.codes, y))
    for other in others:
        crossed = pd.factorize(batches.codes * len(y) + other.codes)[0]
        if batches.codes.max() < crossed.max() < len(y) / MIN_CROSSED_SIZE:
            batches = Batches(f"{batches.column} × {other.column}", crossed)
    return batches


def _get_common_prefix(levels: list[str]) -> str | None:
    """Return "plate" for the levels "plate 1" and "plate 2", or None if they share no prefix."""
    matches = [_NUMBERED_LEVEL.fullmatch(level) for level in levels]
    prefixes = {match[1] if match else None for match in matches}
    return prefixes.pop() if len(prefixes) == 1 else None


def _center_within_classes(values: FloatArray, y: IntArray) -> FloatArray:
    means = np.column_stack([values[:, y == label].mean(axis=1) for label in np.unique(y)])
    return values - means[:, y]
