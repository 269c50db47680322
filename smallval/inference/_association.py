"""A permutation test whose statistic has a closed form, and so needs neither folds nor refits."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from smallval._validation import FloatArray, IntArray, Seed, check_array_size
from smallval.inference._cross_validation import make_study_dataset
from smallval.inference._permutation import PermutationTest, draw_label_vectors, iter_label_batches
from smallval.models import compute_kernels, compute_normal_scores, compute_residual_operator
from smallval.splits import compute_label_range, encode_groups, sum_by_group

# The power applied to each feature's likelihood ratio: v / (1 + v), for a true z of variance v = 4.
LIKELIHOOD_POWER = 0.8
EPSILON = 1e-9


def association_test(
    X: Any,
    y: ArrayLike,
    subjects: ArrayLike | None = None,
    rng: Seed = 0,
    permutations: int = 999,
    *,
    blocks: ArrayLike | None = None,
) -> PermutationTest:
    """Test whether the features carry any information about the label.

    Three statistics of the rank-normalised features cover three kinds of signal. For dense linear
    and for non-linear signals, they are the leave-one-subject-out squared errors of kernel ridge
    regression with a linear and with a radial kernel. For sparse signals, it is the root of the
    log of the single features' mean likelihood ratio. Each is standardised over the label vectors,
    and the test statistic is the Euclidean norm of the parts that favour a signal or, if none does,
    the largest of the three. Every label vector is treated alike, so the test is exact.

    With K classes, the squares are summed over K - 1 orthonormal contrasts of the classes.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The features, with NaN for a missing value.
    y : array-like of shape (n_samples,)
        The labels of two or more classes.
    subjects : array-like of shape (n_samples,), default=None
        Each sample's subject. Labels are exchanged between subjects, or within a subject that has
        several. None makes every sample a subject.
    rng : int, Generator or None, default=0
        The seed of the permutations.
    permutations : int >= 0, default=999
        The number of permutations.
    blocks : array-like of shape (n_samples,), default=None
        Each sample's batch. Features are centred, and labels exchanged, within each batch.

    Returns
    -------
    PermutationTest
        The statistic, its null distribution and the p-value.

    Examples
    --------
    >>> import smallval as sv
    >>> from smallval.inference import association_test
    >>> data = sv.simulate(40, effects="high", rng=0)
    >>> association_test(data.X, data.y).verdict
    'significant'
    """
    data, subject = make_study_dataset(X, y, subjects)
    check_array_size(n_samples=len(subject), kernel_columns=len(subject))
    label_vectors = draw_label_vectors(data.y, subject, permutations, rng, blocks)
    block = np.zeros_like(subject) if blocks is None else encode_groups(blocks, len(subject))
    # One row for each feature, centred and of unit length.
    features = _normalize_rows(compute_normal_scores(data.values_allowing_nan).T, block)
    features = features[features.any(axis=1)] if features.any() else features[:1]
    scaled = features.T * np.sqrt(len(subject) / len(features))
    operators = compute_residual_operator(np.array(compute_kernels(scaled, scaled)), subject)
    # Repeated measurements make some features vary more than others under permutation.
    null_variance = _compute_null_variances(features, data.y, subject)

    parts = []
    n_classes = len(data.classes)
    size = (n_classes - 1) * (len(subject) + len(features))
    for labels in iter_label_batches(label_vectors, size):
        indicators = [1.0 * (labels == label) for label in range(1, n_classes)]
        contrasts = compute_orthonormal_rows(indicators, partial(_normalize_rows, block=block))
        squared_errors = sum(((each @ operators.mT) ** 2).sum(axis=2) for each in contrasts)
        z_squared = sum((each @ features.T) ** 2 for each in contrasts) / null_variance
        sparse = compute_sparse_statistic(z_squared, subject.max() + 1)
        parts.append(np.vstack([-squared_errors, sparse]))
    return combine_statistics(np.hstack(parts))


def compute_orthonormal_rows(
    batches: list[FloatArray], normalize: Callable[[FloatArray], FloatArray]
) -> list[FloatArray]:
    """Apply Gram-Schmidt to the vectors that have the same row index in each of `batches`."""
    basis: list[FloatArray] = []
    for vectors in map(normalize, batches):
        for earlier in basis:
            vectors = normalize(vectors - np.vecdot(vectors, earlier)[:, None] * earlier)
        basis.append(vectors)
    return basis


def compute_sparse_statistic(z_squared: FloatArray, n: int) -> FloatArray:
    """Return the root of the log of the mean likelihood ratio, over the features in each row."""
    log_ratios = -(n - 2) / 2 * np.log1p(-np.minimum(z_squared / n, 0.999))
    log_sum = logsumexp(LIKELIHOOD_POWER * log_ratios, axis=1)
    return np.sqrt((log_sum - np.log(z_squared.shape[1])).clip(0))


def combine_statistics(statistics: FloatArray) -> PermutationTest:
    """Test with a row for each statistic and a column for each resample, the observed one first."""
    scores = statistics - statistics.mean(axis=1, keepdims=True)
    scale = scores.std(axis=1, keepdims=True)
    scores /= np.where(scale > EPSILON, scale, np.inf)
    combined = np.linalg.norm(scores.clip(0), axis=0) + scores.max(axis=0).clip(max=0)
    return PermutationTest(float(combined[0]), combined[1:], "association")


def _normalize_rows(values: FloatArray, block: IntArray) -> FloatArray:
    """Centre each row within blocks, and scale it to unit length. A constant row becomes zero."""
    centred = values - (sum_by_group(values, block) / np.bincount(block))[:, block]
    norms = np.linalg.norm(centred, axis=1, keepdims=True)
    return centred / np.where(norms > EPSILON, norms, np.inf)


def _compute_null_variances(features: FloatArray, y: IntArray, subject: IntArray) -> FloatArray:
    """Approximate the permutation variance of each feature's correlation with the label.

    A subject with one label contributes the square of its summed values. A subject with several
    contributes its within-subject sum of squares. Neither changes when the labels are permuted.
    """
    sizes = np.bincount(subject)
    between = sum_by_group(features, subject) ** 2
    within = sum_by_group(features**2, subject) - between / sizes
    is_mixed = np.not_equal(*compute_label_range(y, subject))
    total = np.where(is_mixed, within * sizes / np.maximum(sizes - 1, 1), between).sum(axis=1)
    return total / len(subject) + EPSILON
