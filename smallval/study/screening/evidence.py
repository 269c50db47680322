"""Statistical evidence that the rows which share a value are not independent."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtr, ndtr

from smallval._validation import BoolArray, FloatArray, IntArray


class GroupEvidence(NamedTuple):
    """Statistics of candidate groupings, with one element per candidate.

    Each `p_` field is the approximate probability of its pattern among independent rows, and is 1
    if the pattern is absent.
    """

    group_count: IntArray
    max_size: IntArray
    repeated_count: IntArray  # Rows in groups of two or more.
    similarity: FloatArray  # Fraction of rows closer to their own group than to an adjacent one.
    p_similar: FloatArray
    p_pure: FloatArray  # Each group has one label.
    p_interleaved: FloatArray  # The same, given how often adjacent values share a label.
    p_matched: FloatArray  # Each group of two or more rows has several labels.
    p_equal_sizes: FloatArray
    p_contiguous: FloatArray  # Each group's rows are adjacent in the table.
    is_sorted: BoolArray


def compute_group_evidence(
    keys: FloatArray, y: IntArray, squared_distances: FloatArray, contributions: FloatArray
) -> GroupEvidence:
    """Test each row of `keys` as a grouping of the table's rows.

    A measurement also makes rows with equal values similar, but rows with adjacent values almost
    equally so. An ID does not. Each row is therefore compared with one row of its own group and
    one of an adjacent group, in a sign test.

    Parameters
    ----------
    keys : ndarray of shape (n_candidates, n_rows)
        Rows with equal keys form a group. A NaN is a group of its own.
    y : ndarray of shape (n_rows,)
        Labels, numbered from 0.
    squared_distances : ndarray of shape (n_rows, n_rows)
    contributions : ndarray of shape (n_candidates, n_rows)
        The candidate's own coordinate in those distances, which is subtracted.
    """
    row_count = keys.shape[1]
    # Ties are broken at random, so that a drift along the table is not taken for similarity.
    shuffled = np.random.default_rng(0).permutation(row_count)
    order = shuffled[keys[:, shuffled].argsort(axis=1, kind="stable")]
    is_start = np.diff(np.take_along_axis(keys, order, axis=1), prepend=np.nan) != 0
    starts = np.flatnonzero(is_start)
    sizes = np.diff(starts, append=keys.size)
    group_count = is_start.sum(axis=1)
    first_groups = np.cumsum(group_count) - group_count
    tie_count = row_count - group_count

    def sum_groups(values: FloatArray) -> FloatArray:
        return np.add.reduceat(values, first_groups, dtype=float)

    def compute_distances(positions: IntArray) -> FloatArray:
        others = np.take_along_axis(order, positions, axis=1)
        own, other = (np.take_along_axis(contributions, rows, axis=1) for rows in (order, others))
        return squared_distances[order, others] - (own - other) ** 2

    position = np.arange(row_count)
    size = sizes.repeat(sizes).reshape(keys.shape)
    start = starts.repeat(sizes).reshape(keys.shape) % row_count
    inside = compute_distances(start + (position - start + 1) % size)
    outside = compute_distances(
        np.where(position + size < row_count, position + size, position - size)
    )
    repeated_count = (size > 1).sum(axis=1)
    signs = np.sign((outside - inside).round(6)) * (size > 1)
    similarity = 0.5 + signs.sum(axis=1) / (2 * repeated_count.clip(1))

    labels = y[order]
    lowest = np.minimum.reduceat(labels.ravel(), starts)
    is_pure = lowest == np.maximum.reduceat(labels.ravel(), starts)
    is_all_pure = sum_groups(~is_pure) == 0
    is_all_mixed = sum_groups(is_pure & (sizes > 1)) == 0
    priors = np.bincount(y) / row_count
    pure_probability = (priors[:, None] ** sizes).sum(axis=0).clip(1e-300)
    mixed_probability = np.where(sizes > 1, 1 - pure_probability, 1).clip(1e-300)
    adjacent_agreement = 1 - (np.diff(labels) != 0).sum(axis=1) / group_count

    mean_size = row_count / group_count
    # Empty groups are unobserved, which lowers the variance of a size from mean to mean - 1.
    dispersion = (sum_groups(sizes**2) - row_count * mean_size + 2) / (mean_size - 1).clip(1e-9)
    max_size = np.maximum.reduceat(sizes, first_groups)
    steps = np.diff(keys)
    is_contiguous = (steps != 0).sum(axis=1) + 1 == group_count
    return GroupEvidence(
        group_count=group_count,
        max_size=max_size,
        repeated_count=repeated_count,
        similarity=similarity,
        # Comparisons share distances, which inflates the variance by up to a half.
        p_similar=ndtr((1 - 2 * similarity) * np.sqrt(repeated_count / 1.5)),
        p_pure=np.where(is_all_pure, np.exp(sum_groups(np.log(pure_probability))), 1),
        p_interleaved=np.where(is_all_pure, adjacent_agreement.clip(0.5) ** tie_count, 1),
        p_matched=np.where(is_all_mixed, np.exp(sum_groups(np.log(mixed_probability))), 1),
        p_equal_sizes=chdtr((group_count - 1).clip(1), dispersion),
        p_contiguous=np.where(is_contiguous, (2 * max_size / row_count).clip(0, 1) ** tie_count, 1),
        is_sorted=np.minimum((steps > 0).sum(axis=1), (steps < 0).sum(axis=1)) <= 2,
    )
