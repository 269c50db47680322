"""Test-set intervals and predictive values against pROC, SciPy and theory."""

import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from smallval.inference import (
    compute_predictive_values,
    compute_wilson_interval,
    estimate_test_auc,
    estimate_test_balanced_accuracy,
    estimate_test_recall,
)
from smallval.inference._test_set import compute_auc_variance

INDICES = np.arange(1, 41)
Y = INDICES * 7 % 5 < 2
SCORES = expit(2 * np.sin(1.7 * INDICES) + 2 * Y - 1).round(2)


@pytest.mark.parametrize("repeat_count", [1, 3])
def test_auc_and_its_variance_match_proc(repeat_count):
    # pROC 1.19: auc(roc(y, scores)) and var(roc(y, scores), method = "delong"). There are ties.
    arguments = (np.tile(values, repeat_count) for values in (Y, SCORES, INDICES - 1))
    assert compute_auc_variance(*arguments) == pytest.approx((0.81380208333333, 0.00458757336013))


def test_perfect_auc_has_an_interval():
    estimate, low, high = estimate_test_auc(Y, 1.0 * Y, INDICES - 1)
    assert estimate == high == 1 and 0.7 < low < 0.9


@pytest.mark.parametrize("repeat_count", [1, 3])
def test_recall_interval_matches_scipy(repeat_count):
    interval = estimate_test_recall(np.tile(Y, repeat_count), np.tile(INDICES, repeat_count))
    expected = stats.binomtest(16, 40).proportion_ci(method="wilson")
    assert interval == pytest.approx((0.4, *expected))


@pytest.mark.parametrize("is_paired", [False, True])
def test_intervals_cover_with_repeated_subjects(is_paired):
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(30), 4)
    y = np.arange(120) % 2 if is_paired else (subject < 10).astype(int)
    is_covered = []
    for _ in range(500):
        margins = 1 + 0.9 * rng.normal(size=30)[subject] + np.sqrt(0.19) * rng.normal(size=120)
        accuracy = estimate_test_balanced_accuracy(margins > 0, y, subject)
        auc = estimate_test_auc(y == 1, (2 * y - 1) * margins, subject)
        is_covered.append(
            [
                accuracy.low < stats.norm.cdf(1) < accuracy.high,
                auc.low < stats.norm.cdf(np.sqrt(2)) < auc.high,
            ]
        )
    assert np.mean(is_covered, axis=0).min() > 0.9


def test_predictive_values_at_the_sample_prevalence_are_the_observed_fractions():
    values = compute_predictive_values((16 / 20, 0.6, 0.9), (45 / 60, 0.6, 0.9), 20 / 80)
    assert (values.ppv.estimate, values.npv.estimate) == pytest.approx((16 / 31, 45 / 49))


@pytest.mark.parametrize(("sensitivity", "specificity"), [(0.8, 0.9), (0.6, 0.7), (0.95, 0.6)])
def test_predictive_value_interval_has_nominal_exact_coverage(sensitivity, specificity):
    n = 25
    expected = 0.1 * sensitivity / (0.1 * sensitivity + 0.9 * (1 - specificity))
    recalls = [(count / n, *compute_wilson_interval(count / n, n)) for count in range(n + 1)]
    masses = np.outer(*(stats.binom.pmf(range(n + 1), n, p) for p in (sensitivity, specificity)))
    pairs = itertools.product(recalls, repeat=2)
    intervals = [compute_predictive_values(*pair, 0.1).ppv for pair in pairs]
    is_covered = [ppv is None or ppv.low <= expected <= ppv.high for ppv in intervals]
    assert 0.94 < masses.ravel() @ is_covered < 0.98


def test_predictive_value_of_a_prediction_never_made_is_none():
    values = compute_predictive_values((0, 0, 0.3), (1, 0.7, 1), 0.2)
    assert values.ppv is None and values.npv.estimate == pytest.approx(0.8)
