"""Boruta: select features whose random forest importance exceeds that of permuted copies."""

import numpy as np
from scipy.special import bdtr
from scipy.stats import rankdata
from sklearn.utils import check_random_state

from smallval._kernels import random_forest
from smallval._progress import track_progress
from smallval._validation import (
    BoolArray,
    FloatArray,
    IntArray,
    check_array_size,
    check_in_range,
    check_integer,
)
from smallval.selection._base import Selector

MIN_SHADOW_FEATURES = 5


class Boruta(Selector):
    """Select all relevant features by the Boruta algorithm.

    Each run grows a random forest on the features not yet rejected and on a permuted copy (a
    shadow) of each. A feature scores a hit if its out-of-bag permutation Z-score exceeds every
    shadow's. Binomial tests on the hits confirm or reject it. The rules and defaults are those of
    R's Boruta 9 with ranger. Only confirmed features are selected, and there may be none.

    With more than two classes, it selects the union of one-vs-rest fits, kept in `estimators_`,
    with `p_value` divided by the number of classes. R grows one multiclass forest instead.

    Parameters
    ----------
    n_trees : int >= 2, default=500
        The number of trees in each forest.
    max_runs : int >= 11, default=100
        The run at which undecided features stay tentative. As in R, its forest is not grown.
    p_value : float in (0, 0.5), default=0.01
        The significance level, before Bonferroni correction for the number of features.
    random_state : int, RandomState or None, default=None
        The seed of the forests and the shadows.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        Each feature's mean Z-score over the runs that included it.
    tentative_ : ndarray of bool, shape (n_features,)
        Whether each feature was neither confirmed nor rejected.
    n_runs_ : int
        The number of forests grown.

    References
    ----------
    M. B. Kursa and W. R. Rudnicki, "Feature selection with the Boruta package", Journal of
    Statistical Software 36(11), 2010.

    Examples
    --------
    >>> import smallval as sv
    >>> data = sv.simulate(60, effects=[3.0, 2.0], n_features=5, rng=0)
    >>> selector = sv.Boruta(random_state=0).fit(data.X, data.y)
    >>> bool(selector.get_support()[data.effects.argmax()])
    True
    """

    def __init__(
        self,
        n_trees: int = 500,
        max_runs: int = 100,
        p_value: float = 0.01,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_trees = n_trees
        self.max_runs = max_runs
        self.p_value = p_value
        self.random_state = random_state

    def _select(self, X: FloatArray, y: IntArray) -> tuple[FloatArray, BoolArray]:
        n_samples, n_features = X.shape
        n_trees = check_integer("n_trees", self.n_trees, least=2)
        max_runs = check_integer("max_runs", self.max_runs, least=11)
        alpha = check_in_range("p_value", self.p_value, 0, 0.5) / n_features
        if n_samples > random_forest.MAX_ROWS:
            raise ValueError(
                f"Boruta accepts at most {random_forest.MAX_ROWS} samples; got {n_samples}"
            )
        check_array_size(n_trees=n_trees, n_samples=n_samples)
        if y.max() > 1:
            return self._select_one_vs_rest(X, y, p_value=self.p_value / (y.max() + 1))
        random_state = check_random_state(self.random_state)
        ranks, levels = encode_ranks(X)

        hits, runs = np.zeros((2, n_features), int)
        total = np.zeros(n_features)
        tentative, confirmed = np.ones(n_features, bool), np.zeros(n_features, bool)
        for run in track_progress(range(1, max_runs), "Boruta"):
            columns = shadows = np.flatnonzero(tentative | confirmed)
            while len(shadows) < MIN_SHADOW_FEATURES:
                shadows = np.tile(shadows, 2)
            seed = random_state.randint(2**63, dtype=np.int64)
            z = random_forest.compute_z_scores(ranks, levels, y, columns, shadows, n_trees, seed)
            hits[columns] += z[: len(columns)] > z[len(columns) :].max()
            total[columns] += z[: len(columns)]
            runs[columns] = run

            is_significant = bdtr(np.arange(run + 1), run, 0.5) < alpha
            confirmed |= tentative & is_significant[run - hits]
            tentative &= ~(confirmed | is_significant[hits])
            if not tentative.any():
                break
        self.tentative_, self.n_runs_ = tentative, run
        return total / runs, confirmed


def encode_ranks(X: FloatArray) -> tuple[IntArray, FloatArray]:
    """Return `X` as the kernel takes it: `X[i, j] == levels[j, ranks[j, i]]`."""
    ranks = np.ascontiguousarray(rankdata(X.T, "dense", axis=1) - 1, np.uint16)
    levels = np.zeros(ranks.shape)
    np.put_along_axis(levels, ranks, X.T, axis=1)
    return ranks, levels
