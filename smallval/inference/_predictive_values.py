"""Predictive values at a given prevalence, from a sensitivity and a specificity."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from smallval._validation import check_in_range
from smallval.inference._cross_validation import Interval


class PredictiveValues(NamedTuple):
    """Result of `compute_predictive_values`.

    Attributes
    ----------
    prevalence : float
        The fraction of the population in the positive class.
    ppv, npv : Interval or None
        The probability that a positive, and a negative, prediction is right. None if the model
        never made that prediction.
    """

    prevalence: float
    ppv: Interval | None
    npv: Interval | None


def compute_predictive_values(
    sensitivity: Sequence[float], specificity: Sequence[float], prevalence: float
) -> PredictiveValues:
    """Compute the positive and negative predictive values by Bayes' theorem.

    Their intervals combine the two given ones by the method of variance estimates recovery
    (MOVER), and have the same level. `prevalence` is taken to be exact.

    Parameters
    ----------
    sensitivity, specificity : Interval or sequence of three floats
        The estimate, the lower bound and the upper bound of each.
    prevalence : float in (0, 1)
        The fraction of the population in the positive class.

    Returns
    -------
    PredictiveValues

    References
    ----------
    G. Y. Zou and A. Donner, "Construction of confidence limits about effect measures: a general
    approach", Statistics in Medicine 27, 2008.

    Examples
    --------
    >>> from smallval.inference import compute_predictive_values
    >>> values = compute_predictive_values((0.9, 0.7, 0.97), (0.9, 0.7, 0.97), prevalence=0.1)
    >>> [round(bound, 2) for bound in values.ppv]
    [0.5, 0.24, 0.77]
    """
    prevalence = check_in_range("prevalence", prevalence, 0, 1)
    true_positives, false_negatives = _split_class("sensitivity", sensitivity, prevalence)
    true_negatives, false_positives = _split_class("specificity", specificity, 1 - prevalence)
    return PredictiveValues(
        prevalence,
        _compute_precision(true_positives, false_positives),
        _compute_precision(true_negatives, false_negatives),
    )


def _split_class(name: str, recall: Sequence[float], frequency: float) -> tuple[Interval, Interval]:
    """Return the fractions of the population that are in a class and classified right and wrong."""
    estimate, low, high = recall
    if not 0 <= low <= estimate <= high <= 1:
        raise ValueError(f"{name} must be (estimate, low, high), from 0 to 1; got {tuple(recall)}")
    return (
        Interval(frequency * estimate, frequency * low, frequency * high),
        Interval(frequency * (1 - estimate), frequency * (1 - high), frequency * (1 - low)),
    )


def _compute_precision(correct: Interval, incorrect: Interval) -> Interval | None:
    total = correct.estimate + incorrect.estimate
    if total == 0:
        return None
    estimate = correct.estimate / total
    low = _compute_lower_bound(correct, incorrect)
    high = 1 - _compute_lower_bound(incorrect, correct)
    return Interval(estimate, min(low, estimate), max(high, estimate))


def _compute_lower_bound(a: Interval, b: Interval) -> float:
    """Return the lower bound of a / (a + b), from the ratio r at which that of a - r b is 0."""
    if a.low == 0:
        return 0.0
    # r solves (a - r b)**2 = (a - a.low)**2 + r**2 (b.high - b)**2.
    constant = a.low * (2 * a.estimate - a.low)
    product = a.estimate * b.estimate
    discriminant = product**2 - constant * b.high * (2 * b.estimate - b.high)
    return constant / (constant + product + math.sqrt(max(discriminant, 0)))
