from functools import cache, partial

import numpy as np
import pytest
from scipy import stats

from smallval import inference
from smallval.inference import Forecast, _forecast, forecast_accuracy

LABELS = np.tile([0, 1], 30)
FORECAST = Forecast(*np.array([[100, 400], [0.7, 0.8], [0.65, 0.75], [0.75, 0.85]]))


def test_prior_curves_match_a_simulated_nearest_mean_classifier(monkeypatch):
    monkeypatch.setattr(_forecast, "MIN_DIMENSION", 100)
    monkeypatch.setattr(_forecast, "DISTANCES", np.array([2.0]))
    rng = np.random.default_rng(0)
    difference = np.full(100, 0.2)
    weights = difference + rng.normal(size=(2000, 100)) * np.sqrt(4 / 60)
    expected = stats.norm.cdf(weights @ difference / np.linalg.norm(weights, axis=1) / 2).mean()
    curves = _forecast.compute_curve_posterior(0.7, 60, 100, 10)[0]
    assert curves[:, 0] == pytest.approx(expected, abs=0.003)


def test_range_covers_80_percent_of_curves_drawn_from_the_prior():
    rng = np.random.default_rng(0)
    y = np.tile([0, 1], 65)  # 130 subjects are worth 100 trials.
    get_forecast = cache(partial(forecast_accuracy, y, 200))
    is_covered = []
    for _ in range(150):
        distance = rng.uniform(1.5, 4)
        noise = 4 * 5 * 40 ** rng.random() / (130 * np.array([0.9, 10]))
        pilot, future = stats.norm.cdf(distance**2 / np.sqrt(distance**2 + noise) / 2)
        decay_exponent = rng.binomial(1, 0.5) * rng.exponential(0.15)
        future = 1 - (1 - future) * 10**-decay_exponent
        forecast = get_forecast(rng.binomial(100, pilot) / 100)
        is_covered.append(forecast.low[-1] <= future <= forecast.high[-1])
    assert np.mean(is_covered) == pytest.approx(0.8, abs=0.08)


@pytest.mark.parametrize("accuracy", [0, 0.5, 0.75, 1])
@pytest.mark.parametrize("n_features", [1, 100_000])
def test_forecast_increases_and_lies_within_its_range(accuracy, n_features):
    forecast = forecast_accuracy(LABELS, n_features, accuracy, auc=accuracy)
    curves = np.array([forecast.low, forecast.estimate, forecast.high])
    assert (np.diff(curves, axis=0) >= 0).all()
    assert (np.diff(curves, axis=1) >= 0).all()
    assert 0.5 <= curves.min() < curves.max() < 1


@pytest.mark.parametrize("n_features", [2, 2000])
@pytest.mark.parametrize("accuracy", [0.65, 0.8, 0.9])
def test_forecast_starts_at_the_pilot_score(accuracy, n_features):
    forecast = forecast_accuracy(LABELS, n_features, accuracy)
    assert forecast.estimate[0] == pytest.approx(accuracy, abs=0.025)


def test_more_features_leave_more_to_gain():
    few, many = (forecast_accuracy(LABELS, count, 0.75).estimate for count in (2, 2000))
    assert few[-1] - few[0] < 0.05 < 0.1 < many[-1] - many[0]


def test_error_decay_extends_the_range_upward_beyond_the_pilot_size(monkeypatch):
    forecast = forecast_accuracy(LABELS, 5, 0.75)
    monkeypatch.setattr(_forecast, "DECAY_EXPONENTS", np.zeros(6))
    gaussian = forecast_accuracy(LABELS, 5, 0.75)
    assert forecast.high[0] == gaussian.high[0]
    assert forecast.high[-1] - gaussian.high[-1] > forecast.low[-1] - gaussian.low[-1] > 0


def test_auc_counts_as_the_accuracy_of_normal_scores():
    auc = stats.norm.cdf(2 * stats.norm.ppf(0.8) / np.sqrt(2))
    expected = forecast_accuracy(LABELS, 50, 0.75).estimate
    assert forecast_accuracy(LABELS, 50, 0.7, auc).estimate == pytest.approx(expected)


def test_repeated_rows_count_as_one_subject():
    expected = forecast_accuracy(LABELS, 50, 0.75)
    repeated = forecast_accuracy(LABELS.repeat(3), 50, 0.75, subjects=np.arange(60).repeat(3))
    assert repeated.sizes.tolist() == expected.sizes.tolist()
    assert repeated.low == pytest.approx(expected.low)


def test_range_includes_chance_without_a_clear_signal():
    forecast = forecast_accuracy(LABELS, 2000, 0.58)
    assert not forecast.has_signal
    assert (forecast.low == 0.5).all()
    assert forecast_accuracy(LABELS, 2000, 0.7).has_signal


def test_small_class_gives_the_pilot_accuracy():
    forecast = forecast_accuracy([0] * 33 + [1] * 7, 50, 0.8)
    assert not forecast.is_reliable
    assert (forecast.estimate == 0.8).all()
    assert forecast_accuracy([0] * 32 + [1] * 8, 50, 0.8).is_reliable


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((LABELS, 0, 0.8), "n_features"),
        ((LABELS, 5, 80), "accuracy must be from 0 to 1; got 80"),
        ((LABELS, 5, 0.8, np.nan), "auc must be"),
        (([0, 1, 2] * 20, 5, 0.8), "classes"),
    ],
)
def test_invalid_argument_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        forecast_accuracy(*arguments)


def test_size_for_width_inverts_the_interval():
    size = FORECAST.find_size_for_width(0.08)
    low, high = inference.compute_accuracy_interval(0.8, size.n)
    assert high - low == pytest.approx(0.08, abs=1e-3)
    assert size.low < size.n < size.high
    assert FORECAST.find_size_for_width(1e-6).n is None


def test_pilot_width_matters_only_near_the_pilot_size():
    assert FORECAST.find_size_for_width(0.29, pilot_width=0.3).low > FORECAST.sizes[0]
    assert FORECAST.find_size_for_width(0.16, pilot_width=0.15).high == FORECAST.sizes[0]
    expected = FORECAST.find_size_for_width(0.02).n
    assert FORECAST.find_size_for_width(0.02, 0.3).n == pytest.approx(expected, rel=0.03)
