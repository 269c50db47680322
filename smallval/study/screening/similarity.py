"""Distances between rows, clusters of near-copies, and rows interpolated by oversampling."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from smallval._validation import BoolArray, FloatArray, IntArray
from smallval.study.screening.columns import Columns

MAX_FEATURE_COUNT = 2000  # Distances between rows barely change with more features.
MIN_CLUSTER_COUNT = 5
MAX_CLUSTER_SIZE = 60
MIN_INTERPOLATED_COUNT = 5


def sample_evenly(indices: IntArray, count: int) -> IntArray:
    """Return at most `count` evenly spaced elements of `indices`."""
    return indices[:: max(1, -(-len(indices) // count))]


def compute_squared_distances(points: FloatArray) -> FloatArray:
    """Return the squared Euclidean distances between the columns of `points`."""
    distances = points.T @ points
    norms = distances.diagonal().copy()
    distances *= -2
    distances += norms
    distances += norms[:, None]
    return distances.clip(0, out=distances)


@dataclass(frozen=True, eq=False)
class RowSimilarity:
    """Label-free distances between rows, from the features' standardised ranks.

    Attributes
    ----------
    columns : Columns
    feature_indices : ndarray of int
        The columns that enter the distance.
    batches : ndarray of int
        Ranks are centred within each batch, so that sharing a batch does not make rows similar.
    """

    columns: Columns
    feature_indices: IntArray
    batches: IntArray

    @classmethod
    def from_columns(
        cls, columns: Columns, mask: BoolArray, batches: IntArray | None = None
    ) -> Self:
        """Return the similarity in the masked columns that are not constant."""
        row_count = columns.values.shape[1]
        # Small batches may be the subjects themselves, whose similarity centring would remove.
        if batches is None or (batches.max() + 1) ** 2 >= 2 * row_count:
            batches = np.zeros(row_count, int)
        indices = np.flatnonzero(mask & (columns.level_counts > 1))
        return cls(columns, sample_evenly(indices, MAX_FEATURE_COUNT), batches)

    @cached_property
    def ranks(self) -> FloatArray:
        """The standardised ranks of the features, with 0 for a missing value."""
        ranks = self.columns.compute_ranks(self.feature_indices)
        ranks /= np.sqrt(np.vecdot(ranks, ranks) / len(self.batches))[:, None]
        if self.batches.any():
            for batch in np.unique(self.batches):
                rows = self.batches == batch
                ranks[:, rows] -= ranks[:, rows].mean(axis=1, keepdims=True)
        return ranks

    @cached_property
    def squared_distances(self) -> FloatArray:
        """The matrix of squared distances between rows."""
        return compute_squared_distances(self.ranks)

    def get_contributions(self, indices: IntArray) -> FloatArray:
        """Return the `ranks` of the columns `indices`, or zeros for those outside the distance."""
        ranks = np.zeros((len(indices), len(self.batches)))
        is_included = np.isin(indices, self.feature_indices)
        ranks[is_included] = self.ranks[np.searchsorted(self.feature_indices, indices[is_included])]
        return ranks


class Neighborhoods(NamedTuple):
    """For each row, its best-separated closed neighbourhood.

    A neighbourhood is a row with its k nearest rows. It is closed if it is the same for every
    member. A row with no closed neighbourhood has size 1.
    """

    codes: IntArray
    sizes: IntArray
    inner_distances: FloatArray  # To the farthest member.
    outer_distances: FloatArray  # To the nearest other row.
    has_largest_step: BoolArray  # Whether it ends at the row's largest step in distance.


def find_closed_neighborhoods(distances: FloatArray, max_size: int) -> Neighborhoods:
    """Return each row's closed neighbourhood of at most `max_size` rows."""
    rows = np.arange(len(distances))
    distances = distances - np.eye(len(rows), dtype=bool)  # Each row precedes its exact copies.
    neighbors = np.argpartition(distances, max_size, axis=1)[:, : max_size + 1]
    order = np.take_along_axis(distances, neighbors, axis=1).argsort(axis=1)
    neighbors = np.take_along_axis(neighbors, order, axis=1)
    radii = np.take_along_axis(distances, neighbors, axis=1)

    # Equal sums of random integers identify equal sets of rows.
    hashes = np.random.default_rng(0).integers(2**56, size=len(rows))
    sums = hashes[neighbors[:, :-1]].cumsum(axis=1)
    _, codes, counts = np.unique(sums, return_inverse=True, return_counts=True)
    steps = np.diff(radii)
    steps[:, 0] = 0
    last = (steps * (counts[codes] == np.arange(1, max_size + 1))).argmax(axis=1)
    return Neighborhoods(
        codes=pd.factorize(codes[rows, last])[0],
        sizes=last + 1,
        inner_distances=radii[rows, last],
        outer_distances=radii[rows, last + 1],
        has_largest_step=(last == steps.argmax(axis=1)) & (last > 0),
    )


def find_near_copies(similarity: RowSimilarity, rows: IntArray) -> IntArray | None:
    """Return a cluster code for each of `rows`, or None if they form no clear clusters.

    Clusters are clear if far more rows are in closed neighbourhoods than chance allows, or if a
    fifth of the rows are in ones much tighter than the spacing between rows.
    """
    row_count = len(rows)
    # Independent rows also form clusters if the features are few and binary.
    is_graded = (np.diff(np.sort(similarity.ranks[:30])) > 0).sum(axis=1) > 1
    if row_count < 2 * MIN_CLUSTER_COUNT or (is_graded.sum() < 3 and len(is_graded) < 30):
        return None
    distances = np.sqrt(similarity.squared_distances[np.ix_(rows, rows)])
    max_size = max(3, min(row_count // MIN_CLUSTER_COUNT + 1, MAX_CLUSTER_SIZE))
    codes, sizes, inner, outer, has_largest_step = find_closed_neighborhoods(distances, max_size)

    # In simulations of independent rows, both fractions average at most 0.36 from 30 rows up.
    # Each margin is about 3.5 standard deviations.
    is_clustered = sizes > 1
    is_clear = has_largest_step.mean() >= 0.38 + 2.3 / np.sqrt(row_count)
    is_clear |= (1 - 1 / sizes).mean() >= 0.36 + 1.4 / np.sqrt(row_count)
    if not is_clear:
        is_clustered &= (inner < outer / 2) & (inner < np.median(outer) / 2.5)
        min_fraction = 0.2 if len(is_graded) >= 10 else 0.6
        cluster_count = len(np.unique(codes[is_clustered]))
        if cluster_count < MIN_CLUSTER_COUNT or is_clustered.mean() < min_fraction:
            return None
    # One distance threshold then completes the clusters whose neighbourhoods did not close.
    tree = linkage(squareform(distances, checks=False), "average")
    threshold = np.median(inner[is_clustered] + 2 * outer[is_clustered]) / 3
    clusters = fcluster(tree, threshold, "distance") - 1
    return clusters if clusters.max() + 1 >= MIN_CLUSTER_COUNT else None


def find_interpolated_rows(values: FloatArray, y: IntArray) -> BoolArray:
    """Return a mask of the rows that lie on the segment between two other rows of their class.

    SMOTE and related oversampling methods produce such rows. `values` holds the continuous
    features, one per row. The mask is all False unless it covers a tenth of a class.
    """
    is_interpolated = np.zeros(len(y), bool)
    points = values[~np.isnan(values).any(axis=1)]
    if len(points) < 3:
        return is_interpolated
    points = points / np.abs(points).max(axis=1, keepdims=True)
    points = (points - points.mean(axis=1, keepdims=True)) / points.std(axis=1, keepdims=True)
    dimension = (np.linalg.eigvalsh(points @ points.T / len(y)) > 0.05).sum()
    if dimension < 3:
        return is_interpolated
    for label in np.unique(y):
        rows = np.flatnonzero(y == label)
        if len(rows) <= MIN_INTERPOLATED_COUNT:
            continue
        # The angle that independent rows reach by chance in about 1 case in 1,000.
        tolerance = min(0.1, (1e-3 / len(rows)) ** (1 / (dimension - 1)))
        squared = compute_squared_distances(points[:, rows])
        squared[squared < 1e-9] = np.nan  # A row and its copies define no angle.
        is_between = np.zeros(len(rows), bool)
        for neighbors in np.argpartition(squared, 3, axis=1)[:, :4].T:
            near = squared[np.arange(len(rows)), neighbors][:, None]
            cosines = (near + squared - squared[neighbors]) / (2 * np.sqrt(near * squared))
            is_between |= (cosines < -np.cos(tolerance)).any(axis=1)
        if is_between.sum() >= max(MIN_INTERPOLATED_COUNT, len(rows) / 10):
            is_interpolated[rows] = is_between
    return is_interpolated
