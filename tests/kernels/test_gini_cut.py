from fractions import Fraction
from functools import partial

import numpy as np

from smallval._kernels import gini_cut
from smallval._kernels.jit import compile_kernel


@partial(compile_kernel, fastmath=False)
def search_node(ranks, max_ranks, batch, rows, weights, y):
    size = weights[rows].sum()
    n_positive = (weights * y)[rows].sum()
    increments = np.empty(len(rows))
    for i, row in enumerate(rows):
        increments[i] = gini_cut.compute_increment(weights[row], y[row], size, n_positive)
    workspace = gini_cut.make_workspace(len(y))
    return gini_cut.find_best_cut(ranks, max_ranks, batch, rows, increments, size, -1.0, workspace)


def compute_impurity(weights, y):
    """Return the Gini impurity times half the number of draws, exactly."""
    return Fraction(int(weights @ y) * int(weights @ (1 - y)), int(weights.sum()))


def test_best_cut_equals_exhaustive_search():
    rng = np.random.default_rng(0)
    for _ in range(300):
        n = rng.choice([10, 64, 65, 200])
        ranks = rng.integers(rng.choice([2, n]), size=(9, n)).astype(np.uint16)
        y = rng.integers(2, size=n)
        weights = rng.integers(1, 4, n)
        batch = rng.permutation(9)[: rng.integers(1, 9)]
        rows = rng.permutation(n)[: rng.integers(2, rng.choice([10, n]))]
        candidates = []
        for lane, column in enumerate(batch):
            for cut in np.unique(ranks[column, rows])[:-1]:
                sides = rows[ranks[column, rows] <= cut], rows[ranks[column, rows] > cut]
                candidates.append(
                    (sum(compute_impurity(weights[s], y[s]) for s in sides), lane, cut)
                )
        gain, *actual = search_node(ranks, ranks.max(axis=1), batch, rows, weights, y)
        assert (tuple(actual) == min(candidates)[1:]) if candidates else gain == -1
