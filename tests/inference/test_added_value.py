import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.neighbors import KNeighborsClassifier

from smallval import inference
from smallval.inference._covariates import make_covariate_design


def simulate_echoes(rng, shape, rows=1):
    """The label and 40 features depend on age by the same `shape`, and are otherwise unrelated."""
    age = rng.normal(size=50)
    y = 1 * (rng.logistic(1.5 * shape(age)) > 0)
    X = np.outer(shape(age), rng.normal(size=40)) + 0.5 * rng.normal(size=(50, 40))
    subject = np.arange(50).repeat(rows)
    return X[subject] + 0.1 * rng.normal(size=(50 * rows, 40)), y[subject], age[subject], subject


@pytest.mark.parametrize(
    ("shape", "rows"), [(np.sinh, 1), (np.sign, 1), (lambda age: age**2 - 1, 3)]
)
def test_p_values_of_echoes_are_uniform(shape, rows):
    rng = np.random.default_rng(0)
    p_values = []
    for _ in range(40):
        X, y, age, subject = simulate_echoes(rng, shape, rows)
        tests = inference.ConditionalTests(X, y, age, subject, rng, 19)
        unadjusted = inference.association_test(X, y, subject, rng, 19).p_value
        adjusted = tests.test_association().p_value
        p_values.append([adjusted, tests.compute_adjusted_p_values().min(), unadjusted])
    adjusted, feature, unadjusted = np.mean(p_values, axis=0)
    assert adjusted == pytest.approx(0.525, abs=0.13)
    assert feature > 0.4 > 0.1 > unadjusted


def test_effect_within_subjects_is_found():
    rng = np.random.default_rng(0)
    subject = np.arange(20).repeat(2)
    y = np.arange(40) % 2
    X = 3 * rng.normal(size=(20, 10))[subject] + 0.5 * rng.normal(size=(40, 10))
    X[:, 0] += 2 * y
    tests = inference.ConditionalTests(X, y, rng.normal(size=20)[subject], subject)
    assert np.flatnonzero(tests.compute_adjusted_p_values() <= 0.05).tolist() == [0]


def test_design_has_at_most_one_term_for_three_subjects():
    covariates = np.random.default_rng(0).normal(size=(120, 4))
    for n, expected in [(12, 4), (30, 8), (120, 30)]:
        terms = make_covariate_design(covariates[:n], np.arange(n)).terms
        assert terms.shape[1] == np.linalg.matrix_rank(terms) == expected


def test_stacked_scores_do_not_leak():
    rng = np.random.default_rng(0)
    y = np.arange(16) % 2
    training_sets = []

    class RecordingClassifier(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            self.classes_ = np.unique(y)
            self.rows_ = set(X[:, 0])
            training_sets.append(self.rows_)
            return self

        def decision_function(self, X):
            assert self.rows_.isdisjoint(X[:, 0])
            return 2 * (X[:, 0] % 2) - 1

        def predict(self, X):
            return 1 * (self.decision_function(X) > 0)

    X = np.arange(16.0)[:, None]
    scores = inference.compute_added_scores(X, y, rng.normal(size=16), model=RecordingClassifier())
    assert scores.combined.estimate == 1
    # In each repeat, each of 8 folds is left out alone, and with each other fold.
    assert sorted(map(len, training_sets)) == [12] * 2 * 28 + [14] * 2 * 8


def test_a_model_that_memorises_noise_adds_nothing():
    rng = np.random.default_rng(0)
    y = np.arange(100) % 2
    X = rng.normal(size=(100, 30))
    scores = inference.compute_added_scores(X, y, rng.normal(2 * y), model=KNeighborsClassifier(1))
    assert scores.baseline.estimate == pytest.approx(0.84, abs=0.08)
    assert scores.difference.estimate == pytest.approx(0, abs=0.04)
