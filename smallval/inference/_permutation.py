"""Permutation tests of the null hypothesis that the features are independent of the label."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from smallval._progress import iter_batches
from smallval._validation import FloatArray, IntArray, Seed, check_integer, make_generator
from smallval.evaluation import predict_held_out
from smallval.inference._cross_validation import (
    choose_fold_count,
    make_fold_plan,
    make_model_stage,
    make_study_dataset,
)
from smallval.inference._intervals import compute_wilson_interval
from smallval.splits import Plan, compute_balanced_weights, encode_groups, permute_labels

ALPHA = 0.05  # The significance level.
BATCH_SIZE = 4_000_000  # n_splits * (n_samples + n_features), which bounds memory use.
TIE_TOLERANCE = 1e-9  # Statistics this close differ only by rounding.


class PermutationTest(NamedTuple):
    """Result of a permutation test.

    Attributes
    ----------
    statistic : float
        The statistic of the true labels. Larger values are evidence against the null hypothesis.
    null : ndarray of shape (n_permutations,)
        The statistic of each permutation of the labels.
    statistic_name : {"balanced accuracy", "association"}
        The statistic: that of `permutation_test`, or that of `association_test`.
    """

    statistic: float
    null: FloatArray
    statistic_name: str = "balanced accuracy"

    @property
    def p_value(self) -> float:
        """The fraction of label vectors, including the true one, with at least its statistic."""
        n_extreme = (self.null >= self.statistic - TIE_TOLERANCE).sum()
        return float((1 + n_extreme) / (1 + len(self.null)))

    @property
    def verdict(self) -> str:
        """ "significant" or "not significant" at the 5% level, "borderline" or "not tested".

        It is "borderline" if the 95% Monte Carlo interval of the p-value contains 0.05, and
        "not tested" if there are no permutations.
        """
        if len(self.null) == 0:
            return "not tested"
        is_extreme = self.null >= self.statistic - TIE_TOLERANCE
        low, high = compute_wilson_interval(is_extreme.mean(), len(self.null))
        return (
            "significant" if high < ALPHA else "borderline" if low <= ALPHA else "not significant"
        )


def permutation_test(
    X: Any,
    y: ArrayLike,
    subjects: ArrayLike | None = None,
    model: Any = None,
    rng: Seed = 0,
    permutations: int = 999,
    folds: int | None = None,
    *,
    blocks: ArrayLike | None = None,
    classes: ArrayLike | None = None,
) -> PermutationTest:
    """Test whether a model beats chance, by cross-validating it on permuted labels.

    The statistic is the balanced accuracy of one stratified cross-validation. Every label vector
    gets its own folds, so the test is exact. The folds do not depend on `rng`, so p-values from
    different seeds differ only by Monte Carlo error. `association_test` is faster, and usually
    more powerful.

    Parameters
    ----------
    X : array-like or data frame of shape (n_samples, n_features)
        The features.
    y : array-like of shape (n_samples,)
        The labels of two or more classes.
    subjects : array-like of shape (n_samples,), default=None
        Each sample's subject. Labels are exchanged between subjects, or within a subject that has
        several. None makes every sample a subject.
    model : classifier or None, default=None
        Any scikit-learn classifier. None is `SmallSampleClassifier()`.
    rng : int, Generator or None, default=0
        The seed of the permutations.
    permutations : int >= 0, default=999
        The number of permutations. Each refits the model in every fold.
    folds : int >= 2 or None, default=None
        The number of folds. None is that of `cross_validate`.
    blocks : array-like of shape (n_samples,), default=None
        Each sample's batch. Labels are exchanged only within a batch.
    classes : array-like of shape (n_classes,), default=None
        The labels to show to `model`, in place of the sorted labels of `y`.

    Returns
    -------
    PermutationTest
        The statistic, its null distribution and the p-value.

    References
    ----------
    M. Ojala and G. C. Garriga, "Permutation tests for studying classifier performance", Journal
    of Machine Learning Research 11, 2010.

    Examples
    --------
    >>> import smallval as sv
    >>> from smallval.inference import permutation_test
    >>> data = sv.simulate(40, effects=1.5, rng=0)
    >>> permutation_test(data.X, data.y, model=sv.PilotModel(), permutations=99).p_value
    0.01
    """
    data, subject = make_study_dataset(X, y, subjects, classes)
    n_samples = len(data.y)
    n_folds = (
        choose_fold_count(data.y, subject) if folds is None else check_integer("folds", folds, 2)
    )
    label_vectors = draw_label_vectors(data.y, subject, permutations, rng, blocks)
    n_classes = len(data.classes)
    all_labels = np.tile(np.arange(n_classes), n_samples)
    expanded = replace(data.take_rows(np.arange(n_samples).repeat(n_classes), model), y=all_labels)
    stage = make_model_stage(model)
    fold_rng = np.random.default_rng(0)
    statistics: list[float] = []
    for labels in iter_label_batches(label_vectors, n_folds * (n_samples + data.n_features)):
        train, test = make_fold_plan(labels, subject, n_folds, fold_rng)
        split_labels = labels.repeat(n_folds, axis=0)
        plan = Plan(expand_by_label(train, split_labels), expand_by_label(test, split_labels))
        split, row = plan.locate_tests()
        is_correct = predict_held_out(stage, expanded, plan).labels == all_labels[row]
        weights = compute_balanced_weights(labels)[split // n_folds, row // n_classes]
        statistics.extend(np.bincount(split // n_folds, is_correct * weights))
    return PermutationTest(float(statistics[0]), np.array(statistics[1:]))


def draw_label_vectors(
    y: IntArray, subject: IntArray, permutations: int, rng: Seed, blocks: ArrayLike | None
) -> IntArray:
    """Return `y` in row 0, followed by its permutations."""
    check_integer("permutations", permutations, least=0)
    block = None if blocks is None else encode_groups(blocks, len(y))
    return np.vstack([y, permute_labels(y, subject, permutations, make_generator(rng), block)])


def expand_by_label(counts: Any, labels: IntArray) -> Any:
    """Map sample counts to a data set that holds each sample once with each label.

    Each split then uses the copies that match its own `labels`, so one plan holds many
    permutations.
    """
    copies = [counts * (labels == label) for label in range(labels.max() + 1)]
    return np.stack(copies, -1).reshape(len(labels), -1)


def iter_label_batches(label_vectors: IntArray, size_per_vector: int) -> Iterator[IntArray]:
    """Yield as many label vectors at a time as BATCH_SIZE allows."""
    batches = iter_batches(len(label_vectors), BATCH_SIZE / size_per_vector, "Permuting")
    return (label_vectors[batch] for batch in batches)
