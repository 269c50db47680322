"""Repeated cross-validation of a model, and its scores with confidence intervals."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from smallval._dataset import Dataset
from smallval._validation import (
    FloatArray,
    IntArray,
    Seed,
    check_array_size,
    check_binary,
    check_integer,
    make_generator,
)
from smallval.evaluation import (
    Evaluation,
    compute_auc,
    make_classifier_stage,
    make_dataset,
    predict_held_out,
)
from smallval.inference._intervals import (
    compute_accuracy_interval,
    compute_auc_interval,
    compute_recall_interval,
)
from smallval.models import BatchClassifier, SmallSampleClassifier
from smallval.splits import (
    Plan,
    assign_folds,
    compute_balanced_weights,
    compute_effective_group_count,
    compute_strata,
    count_groups_per_class,
    encode_groups,
)

FOLDS = 10
REPEATS = 10
DEFAULT_MODEL_REPEATS = 5  # The default model's fits cost more, and vary less between splits.


class Interval(NamedTuple):
    """A point estimate with its interval.

    Attributes
    ----------
    estimate : float
        The point estimate.
    low, high : float
        The bounds.
    """

    estimate: float
    low: float
    high: float


class Scores(NamedTuple):
    """Result of `compute_scores`: cross-validated scores with 95% confidence intervals.

    Attributes
    ----------
    balanced_accuracy, sensitivity, specificity : Interval
        Pooled over all held-out predictions.
    auc : Interval
        The area under the ROC curve, from pairs of samples in the same test fold.
    """

    balanced_accuracy: Interval
    sensitivity: Interval
    specificity: Interval
    auc: Interval


class ClassScores(NamedTuple):
    """Result of `compute_class_scores`: the scores that any number of classes have.

    Attributes
    ----------
    balanced_accuracy : Interval
        The mean of the recalls, with its 95% confidence interval.
    recalls : list of Interval
        The fraction of each class that is predicted correctly, in the order of the classes.
    """

    balanced_accuracy: Interval
    recalls: list[Interval]


class PredictionSummary(NamedTuple):
    """The estimates and effective subject counts of one or many studies."""

    specificity: Any
    sensitivity: Any
    auc: Any
    n: Any
    n_negative: Any
    n_positive: Any

    def compute_intervals(self) -> Scores:
        """Return the four scores with their 95% confidence intervals."""
        accuracy = (self.specificity + self.sensitivity) / 2
        # A subject that has samples of both classes counts once, in `n`, and not once in each.
        overlap = np.minimum(1, self.n * (1 / self.n_negative + 1 / self.n_positive) / 4)
        auc_sizes = overlap * self.n_negative, overlap * self.n_positive
        scores: list[Any] = [
            (accuracy, *compute_accuracy_interval(accuracy, self.n)),
            (self.sensitivity, *compute_recall_interval(self.sensitivity, self.n_positive)),
            (self.specificity, *compute_recall_interval(self.specificity, self.n_negative)),
            (self.auc, *compute_auc_interval(self.auc, *auc_sizes)),
        ]
        return Scores(*map(Interval._make, scores))


def cross_validate(
    X: Any,
    y: ArrayLike,
    subjects: ArrayLike | None = None,
    model: Any = None,
    rng: Seed = 0,
    repeats: int | None = None,
    *,
    classes: ArrayLike | None = None,
) -> Evaluation:
    """Run the repeated, stratified cross-validation over subjects that `assess` uses.

    There are ten folds, or as many as the smallest class has subjects if that is fewer.

    Parameters
    ----------
    X : array-like or data frame of shape (n_samples, n_features)
        The features.
    y : array-like of shape (n_samples,)
        The labels of two or more classes. Of two, the one that sorts last is positive.
    subjects : array-like of shape (n_samples,), default=None
        Each sample's subject. None makes every sample a subject.
    model : classifier or None, default=None
        Any scikit-learn classifier. None is `SmallSampleClassifier()`.
    rng : int, Generator or None, default=0
        The seed of the folds.
    repeats : int >= 1 or None, default=None
        The number of independent partitions into folds. None is 5 for `SmallSampleClassifier`, and
        10 for any other model.
    classes : array-like of shape (n_classes,), default=None
        The labels to show to `model`, in place of the sorted labels of `y`.

    Returns
    -------
    Evaluation
        The held-out predictions and decision values, with labels encoded from 0.

    Examples
    --------
    >>> import smallval as sv
    >>> from smallval.inference import cross_validate
    >>> data = sv.simulate(40, effects="high", rng=0)
    >>> len(cross_validate(data.X, data.y, repeats=2).split_accuracy)
    20
    """
    data, subject = make_study_dataset(X, y, subjects, classes)
    stage = make_model_stage(model)
    if repeats is None:
        repeats = DEFAULT_MODEL_REPEATS if isinstance(stage, SmallSampleClassifier) else REPEATS
    n_folds = choose_fold_count(data.y, subject)
    check_array_size(
        folds=n_folds, repeats=check_integer("repeats", repeats), n_samples=len(subject)
    )
    plan = make_fold_plan(np.tile(data.y, (repeats, 1)), subject, n_folds, make_generator(rng))
    selected = np.ones((len(plan.train), data.n_features), bool)
    predictions = predict_held_out(stage, data, plan, selected, scores=True)
    codes = np.arange(len(data.classes))
    return Evaluation.from_predictions(codes, data.y, plan, selected, predictions)


def compute_scores(result: Evaluation, subjects: ArrayLike | None = None) -> Scores:
    """Compute the scores of a cross-validation, with intervals for the model fitted on all samples.

    Parameters
    ----------
    result : Evaluation
        The result of `cross_validate`, for two classes. For more, see `compute_class_scores`.
    subjects : array-like of shape (n_samples,), default=None
        The `subjects` that `cross_validate` was given.

    Returns
    -------
    Scores
        Balanced accuracy, sensitivity, specificity and AUC, with 95% confidence intervals.

    Examples
    --------
    >>> import smallval as sv
    >>> from smallval.inference import compute_scores, cross_validate
    >>> data = sv.simulate(40, effects="high", rng=0)
    >>> estimate, low, high = compute_scores(cross_validate(data.X, data.y, repeats=2)).auc
    >>> 0.5 < low < estimate < high
    True
    """
    check_binary(np.unique(result.y))
    intervals = summarize_predictions(result, subjects).compute_intervals()
    return Scores(*(Interval(*map(float, interval)) for interval in intervals))


def compute_class_scores(result: Evaluation, subjects: ArrayLike | None = None) -> ClassScores:
    """Compute balanced accuracy and each class's recall, with intervals as in `compute_scores`.

    Parameters
    ----------
    result : Evaluation
        The result of `cross_validate`, for two or more classes.
    subjects : array-like of shape (n_samples,), default=None
        The `subjects` that `cross_validate` was given.

    Returns
    -------
    ClassScores
        The scores, with 95% confidence intervals.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from smallval.inference import compute_class_scores, cross_validate
    >>> scores = compute_class_scores(cross_validate(*load_iris(return_X_y=True), repeats=1))
    >>> scores.balanced_accuracy.low > 0.85, len(scores.recalls)
    (True, 3)
    """
    recalls = compute_recalls(result)
    n, *class_sizes = _count_effective_subjects(result.y, subjects)
    accuracy = recalls.mean()
    bounds = compute_accuracy_interval(accuracy, n, n_classes=len(recalls))
    rows = np.column_stack([recalls, *compute_recall_interval(recalls, class_sizes)]).tolist()
    return ClassScores(Interval(*map(float, (accuracy, *bounds))), [*map(Interval._make, rows)])


def summarize_predictions(result: Evaluation, subjects: ArrayLike | None) -> PredictionSummary:
    """Return the statistics of a cross-validation that its confidence intervals depend on."""
    sizes = _count_effective_subjects(result.y, subjects)
    auc = compute_within_fold_auc(result)
    return PredictionSummary._make([*compute_recalls(result), auc, *sizes])


def _count_effective_subjects(y: IntArray, subjects: ArrayLike | None) -> list[float]:
    """Return the effective number of subjects in a balanced mean, and then in each class."""
    subject = encode_subjects(subjects, len(y))
    weights = [compute_balanced_weights(y), *np.eye(y.max() + 1)[:, y]]
    return [compute_effective_group_count(each, subject) for each in weights]


def compute_recalls(result: Evaluation) -> FloatArray:
    """Return each class's recall, pooled over all held-out predictions."""
    true_labels = result.y[result.row]
    return np.bincount(true_labels, result.predicted == true_labels) / np.bincount(true_labels)


def compute_within_fold_auc(result: Evaluation) -> float:
    """Return the AUC of pairs in one test fold, since different fits' scores share no scale."""
    scores = np.zeros(result.plan.test.shape)
    scores[result.split, result.row] = result.scores
    return float(compute_auc(result.y, scores, result.plan.test))


def choose_fold_count(y: IntArray, subject: IntArray) -> int:
    """Return FOLDS, or fewer if necessary for every test fold to contain every class."""
    class_sizes = count_groups_per_class(y, subject)
    if min(class_sizes) < 2:
        raise ValueError(f"y must have at least 2 subjects per class; got {class_sizes}")
    return min(FOLDS, *class_sizes)


def make_fold_plan(
    labels: IntArray, subject: IntArray, n_folds: int, rng: np.random.Generator
) -> Plan:
    """Return the grouped, stratified folds of each label vector (a row of `labels`), in turn."""
    folds = assign_folds(compute_strata(labels, subject), n_folds, rng)[:, subject]
    test = folds[:, None] == np.arange(n_folds)[:, None]
    return Plan.from_test_mask(test.reshape(-1, len(subject)))


def encode_subjects(subjects: ArrayLike | None, n_samples: int) -> IntArray:
    """Return each sample's subject index. None makes every sample a subject."""
    return np.arange(n_samples) if subjects is None else encode_groups(subjects, n_samples)


def make_study_dataset(
    X: Any, y: ArrayLike, subjects: ArrayLike | None, classes: ArrayLike | None = None
) -> tuple[Dataset, IntArray]:
    """Return a data set, with groups only if subjects repeat, and the subject indices."""
    data = make_dataset(X, y, subjects)
    subject = encode_subjects(data.groups, len(data.y))
    groups = subject if subject.max() + 1 < len(subject) else None
    labels = data.classes if classes is None else np.asarray(classes)
    return replace(data, classes=labels, groups=groups), subject


def make_model_stage(model: Any) -> BatchClassifier:
    """Return the batched stage of `model`, where None is `SmallSampleClassifier()`."""
    return make_classifier_stage(SmallSampleClassifier() if model is None else model, None)
