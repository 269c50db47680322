"""Compare classifiers on shared splits: paired differences, and the winner's corrected score."""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from smallval._dataset import Dataset
from smallval._progress import track_progress
from smallval._validation import BoolArray, FloatArray, IntArray
from smallval.evaluation import predict_held_out
from smallval.inference._cross_validation import Interval, choose_fold_count, make_fold_plan
from smallval.inference._intervals import compute_accuracy_interval
from smallval.inference._permutation import ALPHA, TIE_TOLERANCE
from smallval.models import BatchClassifier
from smallval.splits import (
    Plan,
    compute_balanced_weights,
    compute_effective_group_count,
    sum_by_group,
)

COMPARISON_REPEATS = 5
# The variance of a cross-validated difference between two models without signal, over its variance
# for independent subjects. It was chosen on the development scenarios of the calibration study.
DIFFERENCE_DESIGN_EFFECT = 4.0
MULTIPLIER_DRAW_COUNT = 2000
MIN_VARIANCE = 1e-14  # A smaller one is the rounding error of two models that always agree.


class HeldOutOutcomes(NamedTuple):
    """Which samples each of several models classified correctly, on the same splits.

    Attributes
    ----------
    y, subject : ndarray of int, shape (n_samples,)
        Each sample's class index and subject index.
    correct : ndarray of shape (n_models, n_samples)
        The fraction of the repeats in which each sample was classified correctly.
    folds : ndarray of bool, shape (n_folds, n_samples)
        The test folds of the first repeat, which are the outer folds of a nested cross-validation.
    inner_scores : ndarray of shape (n_models, n_folds)
        The balanced accuracy of a cross-validation that leaves each outer fold out entirely.
    """

    y: IntArray
    subject: IntArray
    correct: FloatArray
    folds: BoolArray
    inner_scores: FloatArray

    @property
    def weights(self) -> FloatArray:
        """Sample weights that sum to 1, and give every class the same total."""
        return compute_balanced_weights(self.y)

    @property
    def scores(self) -> FloatArray:
        """Each model's balanced accuracy."""
        return (self.correct @ self.weights).clip(0, 1)

    def compute_interval(self, score: float) -> Interval:
        """Return the balanced accuracy `score` with its 95% interval for these subjects."""
        subject_count = compute_effective_group_count(self.weights, self.subject)
        low, high = compute_accuracy_interval(score, subject_count, n_classes=int(self.y.max()) + 1)
        return Interval(float(score), float(low), float(high))

    def compute_differences(self) -> PairedDifferences:
        """Return `compute_paired_differences`, with a design effect for each pair.

        An accurate model depends less on its training samples. So the design effect falls linearly
        with the pair's mean score, from DIFFERENCE_DESIGN_EFFECT at chance to 1 at 100%.
        """
        means = (self.scores[:, None] + self.scores) / 2
        design_effects = np.interp(
            means, [1 / (self.y.max() + 1), 1], [DIFFERENCE_DESIGN_EFFECT, 1]
        )
        return compute_paired_differences(self.correct, self.y, self.subject, design_effects)


class PairedDifferences(NamedTuple):
    """Differences in balanced accuracy, row model minus column model.

    Attributes
    ----------
    estimate, low, high : ndarray of shape (n_models, n_models)
        The differences, with 95% intervals that hold for all pairs simultaneously.
    """

    estimate: FloatArray
    low: FloatArray
    high: FloatArray


def cross_validate_models(
    candidates: Mapping[str, tuple[BatchClassifier, Dataset]],
    y: IntArray,
    subject: IntArray,
    rng: np.random.Generator,
) -> HeldOutOutcomes:
    """Run each named stage, on its own form of the data set, through the same splits.

    The splits are those of repeated cross-validation, and one for each pair of the first repeat's
    folds. The fit that leaves out folds i and j is an inner fit of both, which halves the cost of
    the nested cross-validation.
    """
    n_folds = choose_fold_count(y, subject)
    repeated = make_fold_plan(np.tile(y, (COMPARISON_REPEATS, 1)), subject, n_folds, rng).test
    folds = repeated[:n_folds]
    first, second = np.array(list(combinations(range(n_folds), 2))).T
    plan = Plan.from_test_mask(np.vstack([repeated, folds[first] | folds[second]]))
    is_in_pair = np.eye(n_folds)[first] + np.eye(n_folds)[second]
    inner_weights = _compute_class_weights(y, ~folds)

    correct = []
    inner_scores = []
    for name, (stage, data) in track_progress(candidates.items(), "Comparing models"):
        try:
            predicted = predict_held_out(stage, data, plan).labels
        except ValueError as error:
            cause = str(error).strip().partition("\n")[0]
            raise ValueError(f"model {name!r} cannot be fitted on X: {cause}") from error
        is_correct = np.zeros(plan.test.shape)
        is_correct[plan.test] = predicted == y[plan.locate_tests()[1]]
        correct.append(is_correct[: len(repeated)].sum(axis=0) / COMPARISON_REPEATS)
        inner_scores.append(np.vecdot(is_in_pair.T @ is_correct[len(repeated) :], inner_weights))
    return HeldOutOutcomes(y, subject, np.array(correct), folds, np.array(inner_scores))


def compute_nested_score(outcomes: HeldOutOutcomes) -> float:
    """Return the balanced accuracy of choosing the best model, at most the highest score.

    Each outer fold is scored with the model that was best without it. Tied models share the fold.
    """
    inner_scores = outcomes.inner_scores
    is_best = inner_scores >= inner_scores.max(axis=0) - TIE_TOLERANCE
    model_weights = (is_best / is_best.sum(axis=0)) @ outcomes.folds
    score = (model_weights * outcomes.correct).sum(axis=0) @ outcomes.weights
    return min(float(score), float(outcomes.scores.max()))


def compute_paired_differences(
    correct: FloatArray,
    y: IntArray,
    subject: IntArray,
    design_effect: float | FloatArray,
) -> PairedDifferences:
    """Return every difference between two models, with simultaneous intervals.

    The first three arguments are those fields of `HeldOutOutcomes`. Standard errors come from the
    differences within subjects. The critical value is the 95th percentile of the largest
    standardised difference, by a Gaussian multiplier bootstrap. Since the intervals hold for all
    pairs at once, they also hold for those that involve the winner.

    `design_effect` multiplies each variance, since overlapping training sets correlate subjects.
    """
    weights = compute_balanced_weights(y)
    class_sizes = np.bincount(y)
    recalls = correct @ np.eye(len(class_sizes))[y] / class_sizes
    influence = sum_by_group(weights * (correct - recalls[:, y]), subject)
    subject_count = compute_effective_group_count(weights, subject)
    df = max(subject_count - len(class_sizes), 1)
    covariance = influence @ influence.T
    variances = (covariance.diagonal() + covariance.diagonal()[:, None] - 2 * covariance).clip(0)
    critical_value = -stdtrit(df, ndtr(-_compute_max_z_quantile(influence, variances)))
    # One added discordant subject keeps the interval from vanishing when two models always agree.
    variances = design_effect * variances * subject_count / df + 1 / subject_count**2
    scores = correct @ weights
    estimate = scores[:, None] - scores
    margin = critical_value * np.sqrt(variances)
    return PairedDifferences(
        estimate, (estimate - margin).clip(-1), (estimate + margin).clip(max=1)
    )


def _compute_max_z_quantile(influence: FloatArray, variances: FloatArray) -> float:
    """Return the 1 - ALPHA quantile of the largest absolute z statistic over pairs of models."""
    factor = np.linalg.qr(influence.T, mode="r")  # The same covariance, from fewer multipliers.
    draws = np.random.default_rng(0).standard_normal((MULTIPLIER_DRAW_COUNT, len(factor))) @ factor
    scales = np.sqrt(np.where(variances > MIN_VARIANCE, variances, np.inf))
    maxima = [(abs(draws - draws[:, [m]]) / scales[m]).max(axis=1) for m in range(len(scales))]
    # The unadjusted and Bonferroni quantiles bound the Monte Carlo error, and agree for one pair.
    bounds = -ndtri(ALPHA / np.array([2, len(scales) * (len(scales) - 1)]))
    return float(np.quantile(np.max(maxima, axis=0), 1 - ALPHA).clip(*bounds))


def _compute_class_weights(y: IntArray, mask: BoolArray) -> FloatArray:
    """Return the weights of balanced accuracy over the samples in each row of `mask`."""
    class_sizes = mask @ np.eye(y.max() + 1)[y]
    return mask / class_sizes[..., y].clip(1) / class_sizes.shape[-1]
