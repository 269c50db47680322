"""The accuracy that features add to covariates, by pre-validation in nested cross-validation."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.linear_model import LogisticRegression

from smallval._dataset import Predictions, concatenate_predictions
from smallval._validation import BoolArray, FloatArray, IntArray, Seed, make_generator
from smallval.evaluation import Evaluation, predict_held_out
from smallval.inference._comparison import compute_paired_differences
from smallval.inference._covariates import make_covariate_design
from smallval.inference._cross_validation import (
    Interval,
    choose_fold_count,
    compute_class_scores,
    compute_scores,
    make_fold_plan,
    make_model_stage,
    make_study_dataset,
)
from smallval.splits import Plan, count_groups_per_class

ADDED_VALUE_REPEATS = 2
ADDED_VALUE_DESIGN_EFFECT = 3.0  # A difference's variance, over that for independent subjects.
MIN_NESTED_CLASS_SIZE = 4  # Subjects: one for each of two held-out folds, and two to train on.
NONLINEAR_SCALE = 0.5  # The prior scale of a non-linear term's coefficient, over a linear term's.


class AddedScores(NamedTuple):
    """Result of `compute_added_scores`: estimates with 95% confidence intervals.

    Attributes
    ----------
    baseline, combined : Interval
        The balanced accuracy of the covariates alone, and of the covariates with the features.
    difference : Interval
        `combined` minus `baseline`, paired by subject.
    baseline_auc, combined_auc, auc_difference : Interval or None
        The same for the area under the ROC curve. None for more than two classes.
    """

    baseline: Interval
    combined: Interval
    difference: Interval
    baseline_auc: Interval | None = None
    combined_auc: Interval | None = None
    auc_difference: Interval | None = None


def compute_added_scores(
    X: Any,
    y: ArrayLike,
    covariates: Any,
    subjects: ArrayLike | None = None,
    model: Any = None,
    rng: Seed = 0,
    *,
    classes: ArrayLike | None = None,
) -> AddedScores:
    """Cross-validate the covariates with and without the features, on the same splits.

    The baseline is a class-weighted ridge logistic regression on splines of the covariates. The
    combined model has one more predictor: the decision value of `model`, fitted on the features.
    Its coefficient is estimated from inner held-out values (pre-validation), so that thousands of
    features neither dilute the covariates nor outweigh them by overfitting.

    Parameters
    ----------
    X : array-like or data frame of shape (n_samples, n_features)
        The features.
    y : array-like of shape (n_samples,)
        The labels of two or more classes, each with at least four subjects.
    covariates : array-like of shape (n_samples,) or (n_samples, n_covariates)
        Numbers, with no missing value. Give a category as indicator columns.
    subjects : array-like of shape (n_samples,), default=None
        Each sample's subject. None makes every sample a subject.
    model : classifier or None, default=None
        Any scikit-learn classifier with decision values. None is `SmallSampleClassifier()`.
    rng : int, Generator or None, default=0
        The seed of the folds.
    classes : array-like of shape (n_classes,), default=None
        The labels to show to `model`, in place of the sorted labels of `y`.

    Returns
    -------
    AddedScores

    References
    ----------
    R. J. Tibshirani and B. Efron, "Pre-validation and inference in microarrays", Statistical
    Applications in Genetics and Molecular Biology 1, 2002.

    Examples
    --------
    >>> import smallval as sv
    >>> from smallval.inference import compute_added_scores
    >>> data = sv.simulate(60, effects=[3.0], n_features=5, rng=0)
    >>> age = np.random.default_rng(0).normal(50, 10, 60)
    >>> compute_added_scores(data.X, data.y, age, model=sv.PilotModel()).difference.low > 0
    True
    """
    data, subject = make_study_dataset(X, y, subjects, classes)
    sizes = count_groups_per_class(data.y, subject)
    if min(sizes) < MIN_NESTED_CLASS_SIZE:
        raise ValueError(
            f"y must have at least {MIN_NESTED_CLASS_SIZE} subjects per class; got {sizes}"
        )
    terms = make_baseline_terms(covariates, subject)
    n_folds = choose_fold_count(data.y, subject)
    labels = np.tile(data.y, (ADDED_VALUE_REPEATS, 1))
    plan = make_fold_plan(labels, subject, n_folds, make_generator(rng))
    stage = make_model_stage(model)

    # The fit that leaves out folds i and j gives inner values for both outer folds.
    first, second = np.triu_indices(n_folds)
    baseline = []
    combined = []
    for folds in plan.test.reshape(ADDED_VALUE_REPEATS, n_folds, -1):
        pairs = Plan.from_test_mask(folds[first] | folds[second])
        scores = predict_held_out(stage, data, pairs, scores=True).scores
        assert scores is not None
        split, row = pairs.locate_tests()
        other_fold = first[split] + second[split] - folds.argmax(axis=0)[row]
        values = np.empty((*folds.shape, scores.size // len(scores)))
        values[other_fold, row] = scores.reshape(len(row), -1)
        for is_test, fold_values in zip(folds, values, strict=True):
            stacked = np.hstack([terms, _scale_values(fold_values, ~is_test)])
            baseline.append(_predict_fold(terms, data.y, is_test))
            combined.append(_predict_fold(stacked, data.y, is_test))
    selected = np.ones((len(plan.test), 1), bool)
    codes = np.arange(len(data.classes))
    runs = [
        Evaluation.from_predictions(codes, data.y, plan, selected, concatenate_predictions(parts))
        for parts in (baseline, combined)
    ]
    return _compare_runs(runs, subject)


def make_baseline_terms(covariates: Any, subject: IntArray) -> FloatArray:
    """Return the predictors of the baseline model, scaled so that one ridge penalty suits all."""
    linear, nonlinear = make_covariate_design(covariates, subject)
    return np.hstack([np.zeros((len(subject), 1)), linear, NONLINEAR_SCALE * nonlinear])


def fit_logistic_model(terms: FloatArray, y: IntArray) -> LogisticRegression:
    """Fit the regression of the baseline or of the combined model."""
    return LogisticRegression(class_weight="balanced", max_iter=1000).fit(terms, y)


def _scale_values(values: FloatArray, is_train: BoolArray) -> FloatArray:
    """Standardise each column of decision `values` by its training rows."""
    train = values[is_train]
    return (values - train.mean(axis=0)) / np.where(np.ptp(train, axis=0), train.std(axis=0), 1)


def _predict_fold(terms: FloatArray, y: IntArray, is_test: BoolArray) -> Predictions:
    model = fit_logistic_model(terms[~is_test], y[~is_test])
    values = terms[is_test] @ model.coef_.T + model.intercept_
    if len(model.classes_) == 2:
        return Predictions(model.classes_[1 * (values[:, 0] > 0)], values[:, 0])
    return Predictions(model.classes_[values.argmax(axis=1)])


def _compare_runs(runs: list[Evaluation], subject: IntArray) -> AddedScores:
    """Return the scores of the baseline and the combined run, and their differences."""
    y = runs[0].y
    accuracies = [compute_class_scores(run, subject).balanced_accuracy for run in runs]
    correct = [np.bincount(run.row, run.predicted == y[run.row]) for run in runs]
    margin = _compute_margin(np.array(correct) / ADDED_VALUE_REPEATS, y, subject)
    scores = _append_difference(accuracies, margin)
    if y.max() == 1:
        # Each class's mean placement is the AUC, so its error is twice that of their average.
        margin = 2 * _compute_margin(np.array([*map(_compute_placements, runs)]), y, subject)
        scores += _append_difference([compute_scores(run, subject).auc for run in runs], margin)
    return AddedScores(*scores)


def _compute_placements(run: Evaluation) -> FloatArray:
    """Return the fraction of the other class that each sample is ordered correctly against."""
    assert run.scores is not None
    values = np.bincount(run.row, run.scores)
    is_higher = (1 + np.sign(values[run.y == 1, None] - values[run.y == 0])) / 2
    placements = np.empty(len(values))
    placements[run.y == 1] = is_higher.mean(axis=1)
    placements[run.y == 0] = is_higher.mean(axis=0)
    return placements


def _compute_margin(outcomes: FloatArray, y: IntArray, subject: IntArray) -> float:
    """Return the half-width of the interval for the difference of two balanced means."""
    paired = compute_paired_differences(outcomes, y, subject, ADDED_VALUE_DESIGN_EFFECT)
    estimate, low, high = np.array(paired)[:, 1, 0]
    return float(max(high - estimate, estimate - low))


def _append_difference(scores: list[Interval], margin: float) -> list[Interval]:
    baseline, combined = scores
    estimate = combined.estimate - baseline.estimate
    return [*scores, Interval(estimate, max(estimate - margin, -1.0), min(estimate + margin, 1.0))]
