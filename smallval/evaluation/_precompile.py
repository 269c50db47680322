"""Compile the kernels before their first use."""

import numpy as np

from smallval.evaluation._engine import evaluate
from smallval.models import PilotModel
from smallval.selection import Boruta, ForwardSelection, LassoSelector, TTest
from smallval.simulation import simulate
from smallval.svm import LinearSVM


def compile_kernels() -> None:
    """Compile every numba kernel into the disk cache, by running each on a small data set.

    Otherwise each kernel is compiled by the first call that needs it.
    """
    wide = simulate(20, "high", n_features=120, rng=0)
    X = wide.X[:, :5].copy()
    y = wide.y
    evaluate(X, y, selector=TTest(2), rng=0)
    TTest(2).fit(X, np.arange(len(y)) % 3)
    LinearSVM().fit(X, y)
    LinearSVM().fit(wide.X, y)
    for selector in (ForwardSelection(2), LassoSelector(), Boruta(n_trees=2, max_runs=11)):
        selector.fit(X, y)
    X[0, 0] = np.nan
    evaluate(X, y, classifier=PilotModel(), rng=0)
