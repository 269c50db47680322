"""Groups of samples, such as the repeated measurements of one subject.

`groups` holds each sample's group index, from 0. `labels` may have a leading axis of label vectors.
"""

import numpy as np
from numpy.typing import ArrayLike

from smallval._validation import FloatArray, IntArray


def encode_groups(groups: ArrayLike, n_samples: int) -> IntArray:
    """Return each sample's index into the sorted distinct values of `groups`."""
    import pandas as pd

    values = np.asarray(groups)
    if values.ndim != 1:
        raise ValueError(f"groups must have shape (n_samples,); got {values.shape}")
    if len(values) != n_samples:
        raise ValueError(f"y has {n_samples} labels but groups has {len(values)}")
    if values.dtype.kind in "OSU":  # A string dtype sorts faster, but would hide a NaN.
        original = groups if isinstance(groups, np.ndarray) else np.asarray(groups, object)
        are_strings = pd.api.types.infer_dtype(original, skipna=False) == "string"
        values = values.astype(str) if are_strings else original
    if values.dtype.kind == "i" and 0 <= values.min() <= values.max() <= 10 * n_samples:
        return (np.cumsum(np.bincount(values) > 0) - 1).take(values)  # A counting sort.
    missing_mask = pd.isna(values)
    if missing_mask.any():
        raise ValueError(f"groups[{missing_mask.argmax()}] is missing")
    if values.dtype == object:  # Unlike NumPy, pandas can sort a mixture of strings and numbers.
        return pd.factorize(values, sort=True)[0]
    return np.unique(values, return_inverse=True)[1]


def merge_groups(first: IntArray, second: IntArray) -> IntArray:
    """Return the connected components of samples that share a group in `first` or `second`."""
    import pandas as pd
    from scipy.sparse import coo_array, csgraph

    n = len(first)
    edges = coo_array((np.ones(n), (first, n + second)), shape=(2 * n, 2 * n))
    return pd.factorize(csgraph.connected_components(edges, directed=False)[1][first])[0]


def compute_label_range(labels: IntArray, groups: IntArray) -> tuple[IntArray, IntArray]:
    """Return the minimum and the maximum label in each group."""
    n_groups = groups.max() + 1
    vectors = labels.reshape(-1, len(groups)).astype(np.intp, copy=False)
    indices = (groups + n_groups * np.arange(len(vectors))[:, None]).ravel()
    low = np.full(len(vectors) * n_groups, vectors.max())
    high = np.zeros_like(low)
    np.minimum.at(low, indices, vectors.ravel())
    np.maximum.at(high, indices, vectors.ravel())
    return low.reshape(*labels.shape[:-1], -1), high.reshape(*labels.shape[:-1], -1)


def compute_strata(labels: IntArray, groups: IntArray) -> IntArray:
    """Return each group's stratum. A group with both of two classes sorts between those classes.

    The groups that contain either class are then adjacent in stratum order, so assigning folds
    in rotation spreads each class over the folds.
    """
    low, high = compute_label_range(labels, groups)
    return low * (high.max() + 1) + high


def assign_folds(strata: IntArray, n_folds: int, rng: np.random.Generator) -> IntArray:
    """Shuffle within `strata` and assign fold indices in rotation, for each row of `strata`."""
    order = (strata + rng.random(strata.shape)).argsort()
    folds = np.empty_like(order)
    folds[np.arange(len(order))[:, None], order] = np.arange(order.shape[1]) % n_folds
    return folds


def sum_by_group(values: FloatArray | IntArray, groups: IntArray) -> FloatArray:
    """Sum the last axis of `values` within each group."""
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    return np.add.reduceat(values[..., order], starts, axis=-1, dtype=np.float64)


def count_groups_per_class(y: IntArray, groups: IntArray) -> list[int]:
    """Return the number of groups that contain a sample of each class."""
    return [len(np.unique(groups[y == label])) for label in range(max(y.max() + 1, 2))]


def compute_balanced_weights(labels: IntArray) -> FloatArray:
    """Return sample weights that sum to 1 in all, and to the same value within each class."""
    n_classes = max(labels.max() + 1, 2)
    counts = (labels[..., None] == np.arange(n_classes)).sum(axis=-2)
    return 1 / n_classes / np.take_along_axis(counts, labels.astype(np.intp), axis=-1)


def compute_effective_group_count(weights: FloatArray, groups: IntArray) -> float:
    """Return Kish's effective number of groups in a mean with these sample `weights`."""
    return float(weights.sum() ** 2 / (sum_by_group(weights, groups) ** 2).sum())
