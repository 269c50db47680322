"""Zheng and Jin's QVT: select on growing sets of the most typical samples, and merge."""

from collections.abc import Callable, Iterable
from itertools import zip_longest
from typing import Any

import numpy as np
from scipy.special import entr
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler, minmax_scale, normalize

from smallval._progress import track_progress
from smallval._validation import BoolArray, FloatArray, IntArray, check_array_size, check_choice
from smallval.selection._base import Selector


class QVT(Selector):
    """Feature selection based on data quality and variable training samples (QVT).

    A sample's typicality is the sum of its mutual information with the other samples of its class.
    The first round runs `selector` on the most typical two thirds of each class, and each later
    round adds the next two samples of each class that has any left. A feature is selected if any
    round selects it, and each such round averages its score with the score so far.

    Parameters
    ----------
    selector : estimator
        A scikit-learn selector, or an estimator with `feature_importances_` or `coef_`, which
        selects the features whose importance is above 0. It may end a pipeline that preserves the
        columns.
    information : {"quantile", "uniform", "gaussian"}, default="quantile"
        The estimator of mutual information; see `compute_row_information`.
    scale : bool, default=False
        Whether to standardise the features before samples are compared.

    Attributes
    ----------
    typicality_ : ndarray of shape (n_samples,)
        Each sample's summed mutual information, in nats.
    row_ranking_ : ndarray of shape (n_samples,)
        Each sample's rank within its class. The most typical is 1.
    round_rows_ : ndarray of bool, shape (n_rounds, n_samples)
        Whether each round used each sample.
    round_scores_ : ndarray of shape (n_rounds, n_features)
        Each round's scores, with NaN for the features that it did not select.
    scores_ : ndarray of shape (n_features,)
        The merged scores, with 0 for the features that no round selected.

    References
    ----------
    W. Zheng and M. Jin, "Improving the performance of feature selection methods with
    low-sample-size data", The Computer Journal 66, 2023.

    Examples
    --------
    >>> import smallval as sv
    >>> data = sv.simulate(60, effects=[3.0, 2.0], n_features=5, rng=0)
    >>> selector = sv.QVT(sv.TTest(k=2)).fit(data.X, data.y)
    >>> bool(selector.get_support()[data.effects.argmax()])
    True
    """

    def __init__(
        self, selector: BaseEstimator, information: str = "quantile", scale: bool = False
    ) -> None:
        self.selector = selector
        self.information = information
        self.scale = scale

    def _select(self, X: FloatArray, y: IntArray) -> tuple[FloatArray, BoolArray]:
        if not hasattr(self.selector, "fit") or isinstance(self.selector, type):
            raise ValueError(f"selector must be an estimator instance; got {self.selector!r}")
        self.typicality_ = compute_typicality(X, y, self.information, self.scale)
        self.row_ranking_ = rank_rows(self.typicality_, y)
        self.round_rows_ = compute_round_masks(self.row_ranking_, y)
        rounds = track_progress(self.round_rows_, "QVT")
        self.round_scores_ = np.array(
            [compute_selected_scores(self.selector, X[rows], y[rows]) for rows in rounds]
        )
        merged = merge_round_scores(self.round_scores_)
        return np.where(np.isnan(merged), 0, merged), ~np.isnan(merged)


def compute_row_information(rows: FloatArray, information: str = "quantile") -> FloatArray:
    """Estimate the mutual information of each pair of rows, with features as observations.

    Parameters
    ----------
    rows : ndarray of shape (n_samples, n_features)
        The samples to compare.
    information : {"quantile", "uniform", "gaussian"}, default="quantile"
        "quantile" and "uniform" discretise each row into bins of equal count or equal width; the
        number of bins is the cube root of n_features, rounded up. "gaussian" is -log(1 - r²) / 2.

    Returns
    -------
    ndarray of shape (n_samples, n_samples)
        The mutual information, in nats.

    Examples
    --------
    >>> import numpy as np
    >>> from smallval.selection import compute_row_information
    >>> compute_row_information(np.array([[1, 2, 3, 4], [5, 6, 7, 8], [1, 3, 2, 4]]))[0].round(3)
    array([0.693, 0.693, 0.   ])
    """
    n, d = rows.shape
    check_array_size(class_size=n, pairs_per_sample=n)
    if check_choice("information", information, ("quantile", "uniform", "gaussian")) == "gaussian":
        normalized = normalize(rows - rows.mean(axis=1, keepdims=True))
        return -np.log(np.maximum(1 - (normalized @ normalized.T) ** 2, 1e-12)) / 2
    bins = max(2, int(np.ceil(np.cbrt(d) - 1e-9)))
    if information == "quantile":
        position = (rankdata(rows, axis=1) - 0.5) / d
    else:
        position = minmax_scale(rows, axis=1)
    codes = np.minimum((position * bins).astype(int), bins - 1)
    cells = codes + bins**2 * np.arange(n)[:, None]  # One contingency table for each sample.
    joint = np.empty((n, n))
    for i in range(n):
        counts = np.bincount((cells + bins * codes[i]).ravel(), minlength=n * bins**2)
        joint[i] = entr(counts / d).reshape(n, -1).sum(axis=1)
    return joint.diagonal() + joint.diagonal()[:, None] - joint


def compute_typicality(
    X: FloatArray, y: IntArray, information: str = "quantile", scale: bool = False
) -> FloatArray:
    """Sum each sample's mutual information with the other samples of its class.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The features.
    y : ndarray of int, shape (n_samples,)
        The class labels.
    information : {"quantile", "uniform", "gaussian"}, default="quantile"
        See `compute_row_information`.
    scale : bool, default=False
        Whether to standardise the features first.

    Returns
    -------
    ndarray of shape (n_samples,)
        The typicality, in nats.

    Examples
    --------
    >>> import numpy as np
    >>> from smallval.selection import compute_typicality
    >>> X = np.array([[1, 2, 3, 4], [5, 6, 7, 8], [1, 3, 2, 4]])
    >>> compute_typicality(X, np.zeros(3, int)).round(3)
    array([0.693, 0.693, 0.   ])
    """
    table = StandardScaler().fit_transform(X) if scale else X
    total = np.empty(len(y))
    for label in np.unique(y):
        pairs = compute_row_information(table[y == label], information)
        np.fill_diagonal(pairs, 0)
        total[y == label] = pairs.sum(axis=1)
    return total.round(10)  # Equal sums must tie in any summation order.


def rank_rows(merit: FloatArray, y: IntArray) -> IntArray:
    """Rank the samples within each class, by decreasing merit.

    Parameters
    ----------
    merit : ndarray of shape (n_samples,)
        Each sample's typicality, or any other score. Ties go to the earlier sample.
    y : ndarray of int, shape (n_samples,)
        The class labels.

    Returns
    -------
    ndarray of int, shape (n_samples,)
        The ranks, from 1.

    Examples
    --------
    >>> import numpy as np
    >>> from smallval.selection import rank_rows
    >>> rank_rows(np.array([0.2, 0.9, 0.5, 0.1]), np.array([0, 0, 1, 1]))
    array([2, 1, 1, 2])
    """
    ranks = np.empty(len(y), dtype=int)
    for label in np.unique(y):
        ranks[y == label] = rankdata(-merit[y == label], method="ordinal")
    return ranks


def compute_round_sizes(n: int) -> list[int]:
    """Compute how many samples of a class each QVT round uses.

    Parameters
    ----------
    n : int
        The number of samples in the class.

    Returns
    -------
    list of int
        Two thirds of `n`, then two more in each round, up to `n`.

    Examples
    --------
    >>> from smallval.selection import compute_round_sizes
    >>> compute_round_sizes(13)
    [9, 11, 13]
    """
    return [*range(round(2 * n / 3), n, 2), n]


def compute_round_masks(
    ranks: IntArray, y: IntArray, sizes: Callable[[int], list[int]] = compute_round_sizes
) -> BoolArray:
    """Compute which samples each QVT round uses.

    Parameters
    ----------
    ranks : ndarray of int, shape (n_samples,)
        Each sample's rank within its class, as `rank_rows` returns.
    y : ndarray of int, shape (n_samples,)
        The class indices, from 0.
    sizes : callable, default=compute_round_sizes
        Maps a class's size to the number of its samples in each round. A class whose list ends
        first contributes all its samples to the later rounds.

    Returns
    -------
    ndarray of bool, shape (n_rounds, n_samples)
        The masks.

    Examples
    --------
    >>> import numpy as np
    >>> from smallval.selection import compute_round_masks
    >>> compute_round_masks(np.array([3, 1, 2]), np.zeros(3, int))
    array([[False,  True,  True],
           [ True,  True,  True]])
    """
    rounds = zip_longest(*(sizes(int(n)) for n in np.bincount(y)), fillvalue=len(y))
    return ranks <= np.array(list(rounds))[:, y]


def merge_round_scores(round_scores: Iterable[FloatArray]) -> FloatArray:
    """Merge the rounds' scores in order: the mean where both have a score, else the only one.

    Parameters
    ----------
    round_scores : iterable of ndarray of shape (n_features,)
        Each round's scores, with NaN for the features that it did not select.

    Returns
    -------
    ndarray of shape (n_features,)
        The merged scores, with NaN for the features that no round selected.

    Examples
    --------
    >>> import numpy as np
    >>> from smallval.selection import merge_round_scores
    >>> merge_round_scores(np.array([[1.0, np.nan, np.nan], [3.0, 5.0, np.nan]]))
    array([ 2.,  5., nan])
    """
    merged, *later = round_scores
    for scores in later:
        mean = (merged + scores) / 2
        merged = np.where(np.isnan(mean), np.fmax(merged, scores), mean)
    return merged


def compute_selected_scores(selector: BaseEstimator, X: FloatArray, y: IntArray) -> FloatArray:
    """Fit a clone of a selector, and return the scores of the features that it selects.

    Parameters
    ----------
    selector : estimator
        Any estimator that `QVT` accepts.
    X : ndarray of shape (n_samples, n_features)
        The features.
    y : ndarray of shape (n_samples,)
        The class labels.

    Returns
    -------
    ndarray of shape (n_features,)
        The scores, with NaN for the features that are not selected.

    Examples
    --------
    >>> import numpy as np, smallval as sv
    >>> from smallval.selection import compute_selected_scores
    >>> X = np.array([[0.0, 1], [1, 2], [4, 2], [5, 1]])
    >>> compute_selected_scores(sv.TTest(k=1), X, np.array([0, 0, 1, 1])).round(2)
    array([5.66,  nan])
    """
    fitted = clone(selector).fit(X, y)
    while isinstance(fitted, Pipeline):
        fitted = fitted[-1]
    scores = _get_importances(fitted)
    support = fitted.get_support() if hasattr(fitted, "get_support") else scores > 0
    if len(support) != X.shape[1]:
        raise ValueError(f"selector scored {len(support)} features, but X has {X.shape[1]}")
    return np.where(support, np.where(np.isnan(scores), 0, scores), np.nan)


def _get_importances(fitted: Any) -> FloatArray:
    for name in ("scores_", "variances_", "feature_importances_", "coef_"):
        values = getattr(fitted, name, None)
        if isinstance(values, np.ndarray):
            return np.abs(np.atleast_2d(values)).sum(axis=0) if name == "coef_" else values
    if not hasattr(fitted, "get_support"):
        raise ValueError(
            f"{type(fitted).__name__} has no get_support, feature_importances_ or coef_"
        )
    scores = fitted.get_support().astype(float)  # Without scores, the selected features tie.
    if hasattr(fitted, "estimator_"):
        inner = _get_importances(fitted.estimator_)
        if len(inner) == len(scores):
            return inner
        scores[scores > 0] = inner  # Recursive elimination refits on the features it keeps.
    return scores
