"""Columns that restate the label, and proxies that nearly do."""

from typing import NamedTuple

import numpy as np
from scipy.special import binom, gammaln, rel_entr

from smallval._validation import BoolArray, FloatArray, IntArray
from smallval.splits import compute_balanced_weights
from smallval.study.screening.batches import compute_label_accuracy
from smallval.study.screening.classes import MIN_CLASS_SIZE
from smallval.study.screening.columns import MAX_LEVEL_COUNT, Columns, factorize_keys

ALPHA = 0.05
MIN_GRADED_ACCURACY = 0.9  # Of a proxy with few levels, such as a rating.
MIN_CONTINUOUS_ACCURACY = 0.95
MAX_PROXY_COUNT = 5  # More columns this accurate indicate a strong signal, not a proxy.

DISJOINT_VALUES = "each of its values occurs in one class only"
ONE_SIDED = "it is filled in for one class only"
SEVERAL_CLASS_REASONS = {
    DISJOINT_VALUES: "its values mark a class exactly",
    ONE_SIDED: "it is filled in for some classes only",
}


class LabelLeakage(NamedTuple):
    """By column index: how each copy restates the label, and each proxy's balanced accuracy."""

    copies: dict[int, str]
    proxies: dict[int, float]


def find_label_leakage(
    columns: Columns, is_feature: BoolArray, is_kept: BoolArray, y: IntArray
) -> LabelLeakage:
    """Find the features that alone give the labels `y`. A kept column is never a copy.

    With more than two classes, a copy may restate one class or a union of classes, but a proxy
    must predict all of them: a marker of a single class is what a study hopes to find.
    """
    if y.max() == 1:
        return _find_binary_leakage(columns, is_feature, is_kept, y)
    copies: dict[int, str] = {}
    for label in range(y.max() + 1):
        copies |= _find_binary_leakage(columns, is_feature, is_kept, 1 * (y == label)).copies
    copies = {index: SEVERAL_CLASS_REASONS[reason] for index, reason in copies.items()}
    is_function = _find_label_functions(columns, y) & is_feature & ~is_kept
    copies |= dict.fromkeys(np.flatnonzero(is_function).tolist(), "it has one value in each class")
    is_candidate = is_feature & (columns.value_counts >= len(y) / 2)
    is_candidate[list(copies)] = False
    return LabelLeakage(copies, _find_multiclass_proxies(columns, is_candidate, y))


def _find_binary_leakage(
    columns: Columns, is_feature: BoolArray, is_kept: BoolArray, y: IntArray
) -> LabelLeakage:
    """Return `find_label_leakage` for 0/1 labels."""
    is_present = ~np.isnan(columns.values)
    counts = np.array([is_present[:, y == label].sum(axis=1) for label in (0, 1)])
    min_counts = np.maximum(MIN_CLASS_SIZE, np.bincount(y) / 2)[:, None]
    is_one_sided = ((counts >= min_counts) & (counts[::-1] == 0)).any(axis=0)

    is_testable = is_feature & (counts.min(axis=0) >= MIN_CLASS_SIZE)
    accuracy = np.full(len(columns.names), 0.5)
    is_numeric = is_testable & ~columns.is_text
    accuracy[is_numeric] = _compute_threshold_accuracy(columns, is_numeric, y)
    for index in np.flatnonzero(is_testable & columns.is_text):
        rows = is_present[index]
        accuracy[index] = compute_label_accuracy(
            factorize_keys(columns.values[index, rows]), y[rows]
        )

    # The Kolmogorov-Smirnov bound on the probability that some feature is this accurate by chance.
    effective_size = counts.prod(axis=0) / counts.sum(axis=0).clip(1)
    p_values = 2 * is_testable.sum() * np.exp(-2 * effective_size * (2 * accuracy - 1) ** 2)

    is_copy = np.zeros(len(accuracy), bool)
    for index in np.flatnonzero(is_testable & (accuracy > 0.7)):
        first, second = (set(columns.values[index, is_present[index] & (y == k)]) for k in (0, 1))
        is_categorical = columns.is_text[index] or min(len(first), len(second)) == 1
        is_copy[index] = is_categorical and first.isdisjoint(second)
    # Among many strong or sparse measurements, one can be constant in a class by chance.
    is_isolated = ((accuracy >= 0.8) & ~is_copy).sum() <= MAX_PROXY_COUNT
    is_binary = (columns.level_counts == 2) & (effective_size >= 25)
    is_copy &= columns.is_text | is_binary | (is_isolated & (p_values < ALPHA))
    is_copy &= ~is_kept

    copies = dict.fromkeys(np.flatnonzero(is_copy).tolist(), DISJOINT_VALUES)
    is_one_sided &= is_feature & ~is_kept
    copies |= dict.fromkeys(np.flatnonzero(is_one_sided).tolist(), ONE_SIDED)
    return LabelLeakage(copies, _select_proxies(columns, accuracy, (p_values < ALPHA) & ~is_copy))


def _select_proxies(
    columns: Columns, accuracy: FloatArray, is_significant: BoolArray
) -> dict[int, float]:
    """Return the `accuracy` of the significant columns that are accurate enough, if few are."""
    is_graded = (columns.level_counts <= MAX_LEVEL_COUNT) | (
        columns.is_discrete & (2 * columns.level_counts <= columns.value_counts)
    )
    min_accuracy = np.where(is_graded, MIN_GRADED_ACCURACY, MIN_CONTINUOUS_ACCURACY)
    is_proxy = is_significant & (accuracy >= min_accuracy)
    if is_proxy.sum() > MAX_PROXY_COUNT:
        is_proxy &= is_graded & (accuracy >= MIN_CONTINUOUS_ACCURACY)
        is_proxy &= is_proxy.sum() <= MAX_PROXY_COUNT
    return {int(index): float(accuracy[index]) for index in np.flatnonzero(is_proxy)}


def _find_label_functions(columns: Columns, y: IntArray) -> BoolArray:
    """Return which columns vary only between the classes, such as a numeric code of the label."""
    is_function = (columns.level_counts > 1) & (columns.level_counts <= y.max() + 1)
    candidate_count = is_function.sum()
    for label in range(y.max() + 1):
        values = columns.values[is_function][:, y == label]
        is_filled = (~np.isnan(values)).sum(axis=1) >= max(MIN_CLASS_SIZE, values.shape[1] / 2)
        is_constant = np.fmin.reduce(values, axis=1) == np.fmax.reduce(values, axis=1)
        is_function[is_function] = is_filled & is_constant
    # Among many sparse columns, one can equal a small class's indicator by chance.
    return is_function & (candidate_count / binom(len(y), np.bincount(y).min()) < ALPHA)


def _find_multiclass_proxies(
    columns: Columns, is_candidate: BoolArray, y: IntArray
) -> dict[int, float]:
    """Return the balanced accuracy of each candidate that alone nearly gives every class."""
    class_count = y.max() + 1
    accuracy = np.zeros(len(columns.names))
    is_numeric = is_candidate & ~columns.is_text
    accuracy[is_numeric] = _compute_interval_accuracy(columns, is_numeric, y)
    for index in np.flatnonzero(is_candidate & columns.is_text):
        accuracy[index] = compute_label_accuracy(factorize_keys(columns.values[index]), y)
    # Chernoff's bound for one rule, times the number of orders of the classes and of thresholds.
    chance = 1 / class_count
    divergence = rel_entr(accuracy, chance) + rel_entr((1 - accuracy).clip(0), 1 - chance)
    log_rule_count = gammaln(class_count + 1) + np.log(binom(len(y), class_count - 1))
    log_p_values = np.log(len(accuracy)) + log_rule_count - len(y) * divergence
    return _select_proxies(columns, accuracy, log_p_values < np.log(ALPHA))


def _compute_interval_accuracy(columns: Columns, mask: BoolArray, y: IntArray) -> FloatArray:
    """Return the balanced accuracy of the best thresholds that give each class one interval.

    The intervals are in the order of the classes' mean ranks. A missing value counts as an error.
    """
    labels = y[columns.order[mask]]
    is_present = np.arange(len(y)) < columns.value_counts[mask, None]
    weights = compute_balanced_weights(y)[columns.order[mask]] * is_present
    mean_ranks = [(weights * (labels == k)) @ np.arange(len(y)) for k in range(y.max() + 1)]
    is_boundary = np.pad(columns.is_step[mask], ((0, 0), (0, 1)), constant_values=True)
    # Dynamic programming: `best` is the accuracy so far, if the current class ends at each rank.
    best = np.zeros(labels.shape)
    for label in np.argsort(mean_ranks, axis=0):
        cumulative = (weights * (labels == label[:, None])).cumsum(axis=1)
        gains = np.where(is_boundary, best - cumulative, 0).clip(0)
        best = cumulative + np.maximum.accumulate(gains, axis=1)
    return best[:, -1]


def _compute_threshold_accuracy(columns: Columns, mask: BoolArray, y: IntArray) -> FloatArray:
    """Return the balanced accuracy of the best threshold on each masked column, for 0/1 labels."""
    value_counts = columns.value_counts[mask].astype(np.int32)
    cumulative = y.astype(np.int8)[columns.order][mask].cumsum(axis=1, dtype=np.int32)
    positive_counts = cumulative[np.arange(len(cumulative)), value_counts - 1]
    # The difference between the classes' distribution functions, times both class sizes.
    differences = cumulative[:, :-1] * value_counts[:, None]
    differences -= np.arange(1, len(y), dtype=np.int32) * positive_counts[:, None]
    largest = (np.abs(differences) * columns.is_step[mask]).max(axis=1)
    return (1 + largest / (positive_counts * (value_counts - positive_counts))) / 2
