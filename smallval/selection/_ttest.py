"""Univariate feature selection by Student's t statistic."""

import numpy as np

from smallval._dataset import Dataset
from smallval._kernels.jit import unwrap_interrupt
from smallval._kernels.t_statistic import compute_t_statistics, select_top_k
from smallval._progress import iter_batches
from smallval._validation import BoolArray, FloatArray, IntArray
from smallval.selection._base import Selector, check_feature_count

BATCH_COST = 2e9  # n_splits * n_samples * n_features, about half a second.


class TTest(Selector):
    """Select the `k` features with the largest absolute two-sample t statistic.

    It selects the same features as `SelectKBest(f_classif, k=k)`. `scores_` is `abs(t)`, which for
    more than two classes generalises to the square root of the one-way ANOVA F statistic.

    Parameters
    ----------
    k : int >= 1, default=10
        The number of features to select, at most n_features.

    References
    ----------
    Student, "The probable error of a mean", Biometrika 6, 1908.

    Examples
    --------
    >>> import smallval as sv
    >>> data = sv.simulate(60, effects=[3.0, 2.0], n_features=5, rng=0)
    >>> selector = sv.TTest(k=2).fit(data.X, data.y)
    >>> bool(selector.get_support()[data.effects.argmax()])
    True
    """

    def __init__(self, k: int = 10) -> None:
        self.k = k

    @unwrap_interrupt()
    def select_splits(self, data: Dataset, train: IntArray) -> BoolArray:
        """Implement `BatchSelector`."""
        X, y = data.finite_values, data.y
        k = check_feature_count(self.k, X.shape[1])
        batches = iter_batches(len(train), BATCH_COST / X.size, "Selecting")
        return np.concatenate(
            [select_top_k(compute_t_statistics(X, y, train[batch]), k) for batch in batches]
        )

    def _select(self, X: FloatArray, y: IntArray) -> tuple[FloatArray, BoolArray]:
        k = check_feature_count(self.k, X.shape[1])
        scores = compute_t_statistics(X, y, np.ones((1, len(y)), np.int32))
        return np.maximum(scores[0], 0.0), select_top_k(scores, k)[0]
