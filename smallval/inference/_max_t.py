"""Family-wise p-values for single features, by the max-T permutation method."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from smallval._kernels.t_statistic import compute_t_statistics
from smallval._validation import FloatArray, Seed
from smallval.inference._cross_validation import make_study_dataset
from smallval.inference._permutation import (
    TIE_TOLERANCE,
    draw_label_vectors,
    expand_by_label,
    iter_label_batches,
)


def compute_adjusted_p_values(
    X: Any,
    y: ArrayLike,
    subjects: ArrayLike | None = None,
    rng: Seed = 0,
    permutations: int = 999,
    step_down: bool = True,
    *,
    blocks: ArrayLike | None = None,
) -> FloatArray:
    """Compute each feature's family-wise p-value, by Westfall and Young's max-T method.

    A feature's t statistic, or with more than two classes its F statistic, is compared with the
    maximum over features in each permutation.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The features, with NaN for a missing value.
    y : array-like of shape (n_samples,)
        The labels of two or more classes.
    subjects : array-like of shape (n_samples,), default=None
        Each sample's subject, as in `permutation_test`.
    rng : int, Generator or None, default=0
        The seed of the permutations.
    permutations : int >= 0, default=999
        The number of permutations.
    step_down : bool, default=True
        Whether to exclude features with a larger observed statistic from the maximum.
    blocks : array-like of shape (n_samples,), default=None
        Each sample's batch. Labels are exchanged only within a batch.

    Returns
    -------
    ndarray of shape (n_features,)
        The adjusted p-values.

    References
    ----------
    P. H. Westfall and S. S. Young, Resampling-Based Multiple Testing, Wiley, 1993.

    Examples
    --------
    >>> import smallval as sv
    >>> from smallval.inference import compute_adjusted_p_values
    >>> data = sv.simulate(40, effects=[3.0], rng=0)
    >>> compute_adjusted_p_values(data.X, data.y)[data.informative]
    array([0.001])
    """
    data, subject = make_study_dataset(X, y, subjects)
    n_samples, n_features = data.values_allowing_nan.shape
    label_vectors = draw_label_vectors(data.y, subject, permutations, rng, blocks)
    n_classes = len(data.classes)
    expanded = _impute_means(data.values).repeat(n_classes, axis=0)
    all_labels = np.tile(np.arange(n_classes), n_samples)

    def iter_statistics() -> Iterator[FloatArray]:
        """Yield the fractions of variance explained, which rank as |t| or F does and are finite."""
        for labels in iter_label_batches(label_vectors, n_samples + n_features):
            t = compute_t_statistics(expanded, all_labels, expand_by_label(np.int32(1), labels))
            yield 1 - 1 / (1 + t.clip(0) ** 2 * (n_classes - 1) / (n_samples - n_classes))

    return apply_max_t(iter_statistics, data.groups is not None, step_down)


def apply_max_t(
    iter_statistics: Callable[[], Iterator[FloatArray]], rescale: bool, step_down: bool = True
) -> FloatArray:
    """Return family-wise p-values from batches of shape (n_resamples, n_features).

    The first row of the first batch is the observed one. If `rescale`, each feature's statistic is
    divided by its mean over the resamples, because repeated measurements inflate it most for a
    feature with little within-subject variance.
    """
    scale: Any = 1.0
    if rescale:
        sums, sizes = zip(*((b.sum(axis=0), len(b)) for b in iter_statistics()), strict=True)
        scale = sum(sums) / sum(sizes) + TIE_TOLERANCE
    n_resamples = 0
    for batch in iter_statistics():
        if n_resamples == 0:
            observed = batch[0] / scale
            order = np.argsort(observed)
            n_extreme = np.zeros(len(observed))
        maxima = np.maximum.accumulate((batch / scale)[:, order], axis=1)
        maxima = maxima if step_down else maxima[:, -1:]
        n_extreme += (maxima >= observed[order] - TIE_TOLERANCE).sum(axis=0)
        n_resamples += len(batch)
    p_values = np.empty(len(observed))
    p_values[order] = np.maximum.accumulate(n_extreme[::-1])[::-1] / n_resamples
    return p_values


def _impute_means(X: FloatArray) -> FloatArray:
    """Impute with column means, which do not use the labels and so suit every permutation."""
    shifted = X - np.fmin.reduce(X, axis=0)  # A constant column stays exactly constant.
    is_observed = ~np.isnan(shifted)
    means = np.nansum(shifted, axis=0) / is_observed.sum(axis=0).clip(1)
    return np.where(is_observed, shifted, means)
