import numpy as np
import pytest
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import GaussianNB

import smallval as sv

POPULATIONS = [{}, {"correlation": 0.5}, {"df": 5}, {"prevalence": 0.2}]


@pytest.mark.parametrize("options", POPULATIONS)
def test_the_sample_has_the_stated_moments(options):
    data = sv.simulate(60_000, [0.4, -1.0], n_features=4, rng=0, **options)
    noise = data.X - data.y[:, None] * data.effects
    rho = options.get("correlation", 0)
    np.testing.assert_allclose(noise[data.y == 1].mean(axis=0), 0, atol=0.03)
    np.testing.assert_allclose(np.cov(noise.T), (1 - rho) * np.eye(4) + rho, atol=0.04)
    assert data.y.mean() == options.get("prevalence", 0.5)
    assert (stats.kurtosis(noise[:, 0]) > 1) == ("df" in options)
    assert sorted(data.effects[data.informative]) == [-1.0, 0.4]


@pytest.mark.parametrize(
    "options", [*POPULATIONS, {"df": 4, "prevalence": 0.3, "correlation": 0.3}]
)
def test_closed_forms_agree_with_a_large_sample(options):
    data = sv.simulate(60_000, [0.5, 1.0], n_features=4, rng=1, **options)
    model = LinearDiscriminantAnalysis().fit(data.X, data.y)
    assert data.true_accuracy(model) == pytest.approx(model.score(data.X, data.y), abs=0.006)
    best = max(data.accuracy(model.coef_[0], b) for b in np.linspace(-4, 1, 500))
    assert best <= data.bayes_accuracy < best + 5e-4


def test_any_other_model_is_scored_on_fresh_rows():
    data = sv.simulate(2000, "high", rng=0)
    model = GaussianNB().fit(data.X[:, data.informative], data.y)
    truth = stats.norm.cdf(0.9 * np.sqrt(10) / 2)
    assert data.bayes_accuracy == pytest.approx(truth)
    assert data.true_accuracy(model, data.informative) == pytest.approx(truth, abs=0.02)


def test_a_larger_sample_extends_a_smaller_one_and_stays_balanced():
    small, large = sv.simulate(20, rng=4), sv.simulate(600, rng=4)
    np.testing.assert_array_equal(small.X, large.X[:20])
    assert small.y.sum() == 10 and not small.informative[:10].all()


def test_noise_has_no_informative_feature():
    data = sv.simulate(20, "none", n_features=3, prevalence=0.3)
    assert (data.informative.sum(), data.bayes_accuracy) == (0, 0.7)


@pytest.mark.parametrize(
    "option",
    [{"n": 2.5}, {"effects": "huge"}, {"effects": [np.nan]}, {"n_features": 5}, {"df": 2}]
    + [{"correlation": 1}, {"prevalence": 0}],
)
def test_bad_parameters_are_named(option):
    with pytest.raises(ValueError, match=f"^{next(iter(option))}"):
        sv.simulate(**option)


def test_the_true_accuracy_of_a_model_whose_weights_are_a_flat_vector():
    data = sv.simulate(200, "high", rng=0)
    model, fresh = RidgeClassifier().fit(data.X, data.y), data.draw(40_000, rng=1)
    assert data.true_accuracy(model) == pytest.approx(model.score(fresh.X, fresh.y), abs=0.006)
