"""A precomputed linear kernel gives the results of its features."""

import numpy as np
from sklearn.svm import SVC

from smallval.inference import learning_curve, permutation_test

X = np.random.default_rng(0).normal(size=(20, 3))
LABELS = np.arange(20) % 2
INPUTS = [(X, SVC(kernel="linear")), (X @ X.T, SVC(kernel="precomputed"))]


def test_permutation_test_takes_a_kernel():
    expected, actual = (
        permutation_test(values, LABELS, model=model, permutations=3, folds=3).null
        for values, model in INPUTS
    )
    np.testing.assert_allclose(actual, expected)


def test_learning_curve_takes_a_kernel():
    expected, actual = (
        learning_curve(values, LABELS, [12, 20], classifier=model, cv=3, rng=0)
        for values, model in INPUTS
    )
    np.testing.assert_allclose(actual, expected)
