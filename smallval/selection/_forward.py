"""Sequential forward selection, a wrapper around the linear SVM."""

import numpy as np

from smallval._dataset import Dataset
from smallval._kernels.svm_warm_start import find_best_addition, make_candidates
from smallval._progress import track_progress
from smallval._validation import FloatArray, IntArray, check_in_range
from smallval.selection._base import SequentialSelector
from smallval.splits import Plan
from smallval.svm import LinearSVM, warn_nonconvergence


class ForwardSelection(SequentialSelector):
    """Sequential forward selection by the training accuracy of a linear SVM.

    Each step adds the feature that gives the highest accuracy, and ties go to the earlier feature.
    For another classifier or a cross-validated score, use `SequentialFeatureSelector`.

    Parameters
    ----------
    k : int >= 1, default=10
        The number of features to select, at most n_features.
    C : float > 0, default=1.0
        The SVM's `C`.

    References
    ----------
    A. W. Whitney, "A direct method of nonparametric measurement selection", IEEE Transactions on
    Computers C-20, 1971.

    Examples
    --------
    >>> import smallval as sv
    >>> data = sv.simulate(60, effects=[3.0, 2.0], n_features=5, rng=0)
    >>> selector = sv.ForwardSelection(k=2).fit(data.X, data.y)
    >>> bool(selector.get_support()[data.effects.argmax()])
    True
    """

    def __init__(self, k: int = 10, C: float = 1.0) -> None:
        self.k = k
        self.C = C

    def _order_features(self, X: FloatArray, y: IntArray, k: int) -> IntArray:
        if y.max() > 1:
            return self._order_multiclass(X, y, k)
        cost = np.full(len(y), check_in_range("C", self.C, 0, np.inf))
        candidates = np.arange(X.shape[1])
        design = make_candidates(X, y)
        theta, active_set = np.zeros(1), np.full(1, -1)
        selected = [-1]  # Most recent first. Row -1 of `design` is the intercept's.
        n_failures = 0
        for _ in track_progress(range(k), "Adding features"):
            warm_start = np.append(0.0, theta), np.append(active_set, -1)
            best, theta, active_set, step_failures = find_best_addition(
                design[[-1, *selected]], design[candidates], cost, *warm_start
            )
            selected.insert(0, candidates[best])
            candidates = np.delete(candidates, best)
            n_failures += step_failures
        warn_nonconvergence(n_failures)
        return np.array(selected[-2::-1], np.intp)

    def _order_multiclass(self, X: FloatArray, y: IntArray, k: int) -> IntArray:
        """Fit each candidate as one split of a plan that trains and tests on all samples."""
        data = Dataset(X, y, np.arange(y.max() + 1))
        selected: list[int] = []
        for _ in track_progress(range(k), "Adding features"):
            candidates = np.delete(np.arange(X.shape[1]), selected)
            masks = candidates[:, None] == np.arange(X.shape[1])
            masks[:, selected] = True
            test = np.ones((len(candidates), len(y)), bool)
            plan = Plan(test.astype(np.int32), test)
            labels = LinearSVM(self.C).predict_splits(data, plan, masks, False).labels
            selected.append(candidates[(labels.reshape(test.shape) == y).sum(axis=1).argmax()])
        return np.array(selected, np.intp)
