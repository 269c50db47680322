import numpy as np
import pytest
from scipy.stats import f_oneway
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import smallval as sv
from smallval import inference
from smallval.inference._permutation import draw_label_vectors

Y = np.repeat([0, 1, 2], [14, 6, 10])
ROWS = np.arange(30)
X = np.random.default_rng(0).normal(size=(30, 15)) + 1.5 * np.eye(15)[Y]


def test_max_t_equals_permuted_anova():
    vectors = draw_label_vectors(Y, ROWS, 49, 0, None)
    F = np.array([f_oneway(*(X[y == k] for k in range(3))).statistic for y in vectors])
    expected = (F.max(axis=1, keepdims=True) >= F[0]).mean(axis=0)
    p_values = inference.compute_adjusted_p_values(X, Y, None, 0, 49, step_down=False)
    assert p_values == pytest.approx(expected)


def test_association_statistic_ignores_the_order_of_the_classes():
    first = inference.association_test(X, Y, permutations=49)
    second = inference.association_test(X, (Y + 1) % 3, permutations=49)
    assert first.null == pytest.approx(second.null)
    assert first.p_value == 0.02


def test_refitting_test_is_centred_on_chance():
    test = inference.permutation_test(X, Y, model=sv.PilotModel(), permutations=49)
    assert test.null.mean() == pytest.approx(1 / 3, abs=0.05)


def test_upper_bound_is_at_least_chance_and_drops_half_a_failure_for_each_further_class():
    low, high = inference.compute_accuracy_interval(0.7, 36, n_classes=4)  # 20 effective trials.
    assert low == inference.compute_wilson_interval(14 / 20, 20)[0]
    assert high == pytest.approx(inference.compute_wilson_interval(15 / 20, 20)[1])
    assert inference.compute_accuracy_interval(0.05, 200, n_classes=4)[1] == 0.25


@pytest.mark.parametrize("term_count", [0, 2])
def test_effects_equal_least_squares_contrasts(term_count):
    design = np.random.default_rng(1).normal(size=(30, term_count)) + Y[:, None]
    effects = inference.Effects(X, Y, ROWS, design if term_count else None)
    predictors = np.hstack([np.eye(3)[Y], design])
    coefficients, squares, *_ = np.linalg.lstsq(predictors, X)
    contrasts = np.pad(1.5 * np.eye(3) - 0.5, ((0, 0), (0, term_count)))[effects.label]
    d = np.vecdot(contrasts, coefficients.T) / np.sqrt(squares / (27 - term_count))
    variances = np.vecdot(contrasts @ np.linalg.inv(predictors.T @ predictors), contrasts)
    assert effects.d == pytest.approx(d)
    assert effects.se == pytest.approx(np.sqrt(variances))


def test_pilot_model_equals_the_scikit_learn_pipeline():
    table = np.where(X > 2.3, np.nan, X)
    svm = SVC(kernel="linear", class_weight="balanced", tol=1e-9)
    pipeline = make_pipeline(SimpleImputer(), StandardScaler(), SelectKBest(k=10), svm)
    expected = pipeline.fit(table, Y).decision_function(-table)
    values = sv.PilotModel().fit(table, Y).decision_function(-table)
    assert values == pytest.approx(expected, abs=1e-4)
