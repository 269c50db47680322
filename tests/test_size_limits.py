"""An absurd size is refused before memory is allocated."""

import tracemalloc

import numpy as np
import pytest

import smallval as sv
from smallval import inference

HUGE = 10**10
X = np.random.default_rng(0).normal(size=(40, 20))
y = np.arange(40) % 2
TALL_X = np.random.default_rng(0).normal(size=(100_000, 2))
TALL_Y = np.arange(100_000) % 2


@pytest.mark.parametrize(
    ("parameter", "call"),
    [
        ("n", lambda: sv.simulate(HUGE)),
        ("n_features", lambda: sv.simulate(40, n_features=HUGE)),
        ("n", lambda: sv.simulate(40).draw(HUGE)),
        ("n_resamples", lambda: sv.evaluate(X, y, cv=sv.Bootstrap(HUGE))),
        ("repeats", lambda: sv.evaluate(X, y, cv=sv.StratifiedFolds(5, HUGE))),
        ("repeats", lambda: sv.evaluate(X, y, cv=sv.Holdout(0.2, HUGE))),
        ("n_splits", lambda: sv.evaluate(TALL_X.reshape(4, -1), y[:4], cv=sv.Holdout(0.5, 30_000))),
        ("repeats", lambda: sv.learning_curve(X, y, [20], repeats=HUGE)),
        ("repeats", lambda: inference.cross_validate(X, y, repeats=HUGE)),
        ("permutations", lambda: inference.association_test(X, y, permutations=HUGE)),
        ("permutations", lambda: inference.permutation_test(X, y, permutations=HUGE)),
        ("permutations", lambda: inference.compute_adjusted_p_values(X, y, permutations=HUGE)),
        ("n_samples", lambda: inference.association_test(TALL_X, TALL_Y)),
        ("class_size", lambda: sv.QVT(sv.TTest(1)).fit(TALL_X, TALL_Y)),
        ("n_trees", lambda: sv.Boruta(HUGE).fit(X, y)),
    ],
)
def test_absurd_size_is_refused_before_allocation(parameter, call):
    with pytest.raises(ValueError, match=rf"\b{parameter} = .* exceeds the size limit"):
        call()
    tracemalloc.start()  # After the first call, which imports modules.
    try:
        with pytest.raises(ValueError):
            call()
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()
