import numpy as np
import pytest
from sklearn.svm import SVC

import smallval as sv
from smallval._kernels import svm_active_set
from smallval.svm import _dispatch, _dual

TRANSFORMS = {
    "plain": lambda X: X,
    "unscaled": lambda X: X * np.geomspace(1e-3, 1e3, X.shape[1]) + 1e4,
    "duplicated": lambda X: X[np.arange(len(X)) % 100],
    "collinear": lambda X: X[:, np.arange(X.shape[1]) % 5],
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("C", [1e-4, 0.01, 10])
@pytest.mark.parametrize(("n", "p"), [(30, 400), (160, 200), (330, 160), (700, 110)])
def test_every_solver_equals_the_active_set_solver(n, p, C, transform):
    data = sv.simulate(n, n_features=p, rng=0)
    X, cost = TRANSFORMS[transform](data.X), np.full(n, float(C))
    (w, b, converged), (w0, b0, _) = (
        _dispatch.fit_binary(X, data.y, cost),
        svm_active_set.fit_svm(X, data.y, cost),
    )
    assert _dispatch.is_wide(n, p) and converged
    np.testing.assert_allclose(X @ w + b, X @ w0 + b0, atol=1e-5)


@pytest.mark.parametrize("C", [1e-7, 1e-4, 0.01, 10])
@pytest.mark.parametrize("effect", [1.6, 3.0])
def test_working_set_solution_equals_the_active_set_solver(effect, C):
    data, cost = sv.simulate(3000, effect, 40, prevalence=0.3, rng=0), np.full(3000, float(C))
    (w, b, _), (w0, b0, _) = (
        _dispatch.fit_binary(data.X, data.y, cost),
        svm_active_set.fit_svm(data.X, data.y, cost),
    )
    np.testing.assert_allclose(data.X @ w + b, data.X @ w0 + b0, atol=1e-5)
    working_set = np.arange(3000) < 100
    assert (
        C < 0.01
        or effect < 3
        or _dual.solve_dual(data.X, data.y, cost, working_set, max_working_set_size=500)
    )


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_few_splits_of_a_tall_table_score_as_the_kernel_does(transform):
    data = sv.simulate(900, 2.0, 40, rng=0)
    X, plan = TRANSFORMS[transform](data.X), sv.Bootstrap(4).plan(data.y, rng=0)
    one, four = (
        sv.evaluate(
            X,
            data.y,
            cv=sv.Plan(plan.train[:k], plan.test[:k]),
            classifier=sv.LinearSVM(),
            scores=True,
        ).scores
        for k in (1, 4)
    )
    np.testing.assert_allclose(one, four[: len(one)], atol=1e-5)


def test_dual_solution_is_refined_unless_the_intercept_is_not_unique():
    data = sv.simulate(160, n_features=200, rng=0)
    working_set = np.ones(160, bool)
    assert _dual.solve_dual(data.X, data.y, np.ones(160), working_set, 160) is not None
    assert _dual.solve_dual(data.X, data.y, np.full(160, 1e-5), working_set, 160) is None


def test_dual_solution_equals_the_active_set_solver():
    rng, n_solved = np.random.default_rng(0), 0
    for _ in range(60):
        n, p, transform = rng.integers(120, 500), rng.integers(10, 90), rng.choice(list(TRANSFORMS))
        data = sv.simulate(n, rng.uniform(0.3, 2), p, prevalence=rng.uniform(0.2, 0.8), rng=rng)
        X, cost = TRANSFORMS[transform](data.X), 10 ** rng.uniform(-2, 1) * rng.integers(1, 4, n)
        if solution := _dual.solve_dual(X, data.y, cost, np.arange(n) < 30, max_working_set_size=n):
            w0, b0, _ = svm_active_set.fit_svm(X, data.y, cost)
            np.testing.assert_allclose(X @ solution[0] + solution[1], X @ w0 + b0, atol=1e-5)
            n_solved += 1
    assert n_solved >= 10


@pytest.mark.parametrize("selector", [None, sv.TTest(200)])
@pytest.mark.parametrize("cv", [sv.StratifiedFolds(3), sv.Bootstrap(2)])
def test_resampling_a_large_table_equals_svc(cv, selector):
    data = sv.simulate(260, n_features=300, prevalence=0.3, rng=1)
    options = {"C": 0.01, "class_weight": "balanced"}
    actual, expected = (
        sv.evaluate(data.X, data.y, cv=cv, selector=selector, classifier=model, scores=True, rng=0)
        for model in (sv.LinearSVM(**options), SVC(kernel="linear", tol=1e-7, **options))
    )
    np.testing.assert_allclose(actual.scores, expected.scores, atol=1e-4)


@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
def test_solver_does_not_cycle_when_the_intercept_is_ill_conditioned():
    rng = np.random.default_rng(0)
    y = np.arange(40) % 2
    for _ in range(300):
        X = rng.normal(size=(40, 1))
        X[[0, 20, 39]] *= 1e-4  # These three samples set the scale of the intercept.
        sv.evaluate(X, y, cv=sv.Bootstrap(100), classifier=sv.LinearSVM(0.01), rng=rng)
