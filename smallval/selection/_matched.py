"""A selector with or without QVT, at the same number of features."""

import numpy as np
from sklearn.base import BaseEstimator

from smallval._validation import BoolArray, FloatArray, IntArray
from smallval.selection._base import Selector
from smallval.selection._qvt import QVT, compute_selected_scores, merge_round_scores
from smallval.selection._ttest import TTest

MIN_FEATURE_COUNT = 2
MIN_CLASS_SIZE = 3  # Leaves the lasso 2 samples per class in QVT's first round.


class CountMatchedSelector(Selector):
    """Keep as many features as `selector` alone selects, ranked by it or, if `qvt`, by QVT.

    QVT lengthens a selector's list, which can raise accuracy by itself. Truncating its list leaves
    only the effect of its ranking. A list of fewer than two features is completed by the t
    statistic, as is the empty list of a training set with fewer than three samples in a class.
    """

    def __init__(self, selector: BaseEstimator, qvt: bool = False) -> None:
        self.selector = selector
        self.qvt = qvt

    def _select(self, X: FloatArray, y: IntArray) -> tuple[FloatArray, BoolArray]:
        if np.bincount(y).min() < MIN_CLASS_SIZE:
            round_scores = np.full((1, X.shape[1]), np.nan)
        elif self.qvt:
            round_scores = QVT(self.selector).fit(X, y).round_scores_
        else:
            round_scores = compute_selected_scores(self.selector, X, y)[None]
        # QVT's last round uses every sample, so it is the plain selection.
        count = max(np.isfinite(round_scores[-1]).sum(), MIN_FEATURE_COUNT)
        scores = merge_round_scores(round_scores)
        order = np.lexsort((-TTest(1).fit(X, y).scores_, -scores))  # NaN sorts last.
        return np.nan_to_num(scores), order.argsort() < count
