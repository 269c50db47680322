"""`compute_calibration` against scikit-learn, R's glm and theory."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss

from smallval import SmallSampleClassifier
from smallval.inference import AUC_DESIGN_EFFECT, compute_calibration, cross_validate

INDICES = np.arange(1, 41)
Y = (INDICES * 7 % 5 < 2).astype(int)
PROBABILITIES = expit(2 * np.sin(1.7 * INDICES) + 2 * Y - 1).round(2)


def test_slope_and_intercept_match_r():
    # R: glm(y ~ qlogis(p), binomial) and glm(y ~ offset(qlogis(p)), binomial).
    calibration = compute_calibration(Y, PROBABILITIES)
    for interval, expected, standard_error in [
        (calibration.slope, 0.882151607295, 0.289237638146),
        (calibration.intercept, -0.401268231492, 0.407521197476),
    ]:
        assert interval.estimate == pytest.approx(expected)
        margin = (interval.high - interval.estimate) / stats.t.ppf(0.975, 39)
        assert 0.9999 * standard_error < margin < 1.15 * standard_error


@pytest.mark.parametrize("scale", [0.01, 1, 5])
def test_estimates_match_scikit_learn(scale):
    rng = np.random.default_rng(0)
    log_odds = rng.normal(size=200)
    y = rng.random(200) < expit(log_odds)
    probabilities = expit(scale * log_odds + 1)
    calibration = compute_calibration(y, probabilities, n_bins=7)
    regression = LogisticRegression(alpha=0, solver="newton-cholesky", tol=1e-12)
    regression.fit(logit(probabilities)[:, None], y)
    assert calibration.slope.estimate == pytest.approx(regression.coef_.item(), rel=1e-5)
    assert calibration.brier_score.estimate == pytest.approx(brier_score_loss(y, probabilities))
    observed, predicted = calibration_curve(y, probabilities, n_bins=7, strategy="quantile")
    np.testing.assert_allclose(calibration.curve.observed, observed)
    np.testing.assert_allclose(calibration.curve.predicted, predicted)


def test_repeats_narrow_the_intervals_only_if_subjects_are_omitted():
    once = compute_calibration(Y, PROBABILITIES)
    repeated = np.tile(Y, 5), np.tile(PROBABILITIES, 5)
    grouped = compute_calibration(*repeated, subjects=np.tile(INDICES, 5))
    np.testing.assert_allclose(grouped[:3], once[:3], rtol=1e-6)
    assert grouped.curve.n.sum() == pytest.approx(40)
    assert compute_calibration(*repeated).slope.high < once.slope.high - 0.2


def test_intervals_cover_a_calibrated_model():
    rng = np.random.default_rng(0)
    expected_brier_score = stats.norm(0, 1.5).expect(lambda z: expit(z) * expit(-z))
    is_covered = []
    for _ in range(600):
        probabilities = expit(rng.normal(0, 1.5, 60))
        intervals = compute_calibration(rng.random(60) < probabilities, probabilities)[:3]
        pairs = zip(intervals, [1, 0, expected_brier_score], strict=True)
        is_covered.append([interval.low <= value <= interval.high for interval, value in pairs])
    assert np.mean(is_covered, axis=0).min() > 0.91


@pytest.mark.parametrize("probabilities", [[0, 0.2, 0.8, 1], [0.5] * 4, [0.9, 0.5, 0.5, 0.1]])
def test_slope_is_none_without_a_finite_estimate(probabilities):
    calibration = compute_calibration([0, 0, 1, 1], probabilities)
    assert calibration.slope is None
    assert np.isfinite([*calibration.intercept, *calibration.brier_score]).all()


def test_intercept_of_confident_errors_is_found():
    intercept = compute_calibration([0, 0, 0, 1], [1.0] * 4).intercept
    assert intercept.estimate == pytest.approx(logit(0.25) - logit(1 - 1e-8))


@pytest.mark.parametrize(
    ("y", "probabilities", "message"),
    [([1, 2], [0.1, 0.2], "got 2"), ([0, 1], [0.1, np.nan], "got nan"), ([0], [0.1, 0.2], "shape")],
)
def test_invalid_input_is_named(y, probabilities, message):
    with pytest.raises(ValueError, match=message):
        compute_calibration(y, probabilities)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("n", "effects", "n_features", "expected"),
    [(40, [0.8] * 5, 50, [1, 0.98]), (60, [0.5] * 6, 100, [1, 0.92])],
)
def test_cross_validated_calibration_has_the_documented_coverage(n, effects, n_features, expected):
    """The table of book/reporting.md, for the final model's slope, intercept and Brier score."""
    means = np.pad(effects, (0, n_features - len(effects)))
    y = np.arange(n) % 2
    y_test = np.arange(1500) % 2
    is_covered = []
    slopes = []
    for seed in range(80):
        rng = np.random.default_rng([n, seed])
        X, X_test = (
            rng.normal(size=(len(v), n_features)) + np.outer(v, means) for v in (y, y_test)
        )
        run = cross_validate(X, y, rng=seed)
        estimated = compute_calibration(
            y[run.row], run.probabilities[:, 1], run.row, design_effect=AUC_DESIGN_EFFECT
        )
        model = SmallSampleClassifier().fit(X, y)
        true = compute_calibration(y_test, model.predict_proba(X_test)[:, 1])
        pairs = [(estimated.intercept, true.intercept), (estimated.brier_score, true.brier_score)]
        is_covered.append([interval.low <= value[0] <= interval.high for interval, value in pairs])
        slopes.append([estimated.slope.estimate, true.slope.estimate])
    print("median slopes", np.median(slopes, axis=0), "coverage", np.mean(is_covered, axis=0))
    assert np.mean(is_covered, axis=0) == pytest.approx(expected, abs=0.02)
