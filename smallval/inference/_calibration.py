"""Calibration of predicted probabilities: the curve, its slope and intercept, the Brier score."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit, logit, stdtrit

from smallval._validation import FloatArray, IntArray, check_in_range, check_integer
from smallval.inference._cross_validation import Interval, encode_subjects
from smallval.inference._intervals import compute_wilson_interval
from smallval.splits import sum_by_group

MIN_PROBABILITY = 1e-8  # Keeps the log odds finite.
SUBJECTS_PER_BIN = 12
MIN_BIN_COUNT = 3
MAX_BIN_COUNT = 10
MAX_ITERATION_COUNT = 100
STEP_TOLERANCE = 1e-9


class PointEstimate(NamedTuple):
    """An estimate that has no valid confidence interval.

    Attributes
    ----------
    estimate : float
    """

    estimate: float


class Calibration(NamedTuple):
    """Result of `compute_calibration`. Each interval is a 95% confidence interval.

    Attributes
    ----------
    slope : Interval, PointEstimate or None
        The coefficient of the predicted log odds in a logistic regression of the outcome. It is
        ideally 1, and below 1 if the probabilities are too extreme. None if the probabilities are
        constant or separate the classes, so that no finite estimate exists. A cross-validation's
        slope is a `PointEstimate`: with a weak signal it is far below the final model's, and an
        interval around it would miss that too often.
    intercept : Interval or None
        The intercept with the slope fixed at 1 (calibration in the large). It is ideally 0, and
        positive if the probabilities are too low. None if only one outcome occurs.
    brier_score : Interval
        The mean squared difference between probability and outcome.
    null_brier_score : float
        The Brier score of always predicting the observed frequency.
    curve : DataFrame
        For each bin of probabilities: the number of subjects `n`, the mean probability
        `predicted`, and the frequency `observed` with its bounds `low` and `high`.
    """

    slope: Interval | PointEstimate | None
    intercept: Interval | None
    brier_score: Interval
    null_brier_score: float
    curve: pd.DataFrame


def compute_calibration(
    y: ArrayLike,
    probabilities: ArrayLike,
    subjects: ArrayLike | None = None,
    *,
    n_bins: int | None = None,
    design_effect: float = 1.0,
) -> Calibration:
    """Compare held-out probabilities with the outcomes.

    Every prediction has the same weight in the estimates, but the intervals count subjects. So
    for a repeated cross-validation, pass every prediction, with its sample's subject.

    Parameters
    ----------
    y : array-like of shape (n_predictions,)
        The outcomes: 1 or True for the positive class, else 0 or False.
    probabilities : array-like of shape (n_predictions,)
        The predicted probabilities of the positive class.
    subjects : array-like of shape (n_predictions,), default=None
        Each prediction's subject. None makes every prediction a subject.
    n_bins : int >= 1 or None, default=None
        The number of equally populated bins of the curve. None is one for every 12 subjects, from
        3 to 10. Tied probabilities share a bin, so the curve may have fewer.
    design_effect : float > 0, default=1.0
        The factor on every variance: 1 for a test set, and more for a cross-validation, whose
        training sets overlap. Above 1, the slope has no interval.

    Returns
    -------
    Calibration

    Notes
    -----
    A coefficient's variance is the larger of the cluster-robust (sandwich) estimate and the
    model-based one for one observation per subject, since the former is too small in small samples.

    References
    ----------
    D. R. Cox, "Two further applications of a model for binary regression", Biometrika 45, 1958.

    B. Van Calster and others, "Calibration: the Achilles heel of predictive analytics",
    BMC Medicine 17, 2019.

    Examples
    --------
    >>> from smallval.inference import compute_calibration
    >>> y = [1, 0, 0, 0, 1, 1, 1, 0]
    >>> calibration = compute_calibration(y, [0.1] * 4 + [0.9] * 4)
    >>> round(calibration.slope.estimate, 2), round(calibration.brier_score.estimate, 2)
    (0.5, 0.21)
    """
    outcomes, predicted = _check_predictions(y, probabilities)
    subject = encode_subjects(subjects, len(outcomes))
    check_in_range("design_effect", design_effect, 0, np.inf)
    if n_bins is None:
        n_bins = int(np.clip((subject.max() + 1) // SUBJECTS_PER_BIN, MIN_BIN_COUNT, MAX_BIN_COUNT))
    log_odds = logit(predicted.clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY))
    ones = np.ones((len(outcomes), 1))
    negatives = log_odds[outcomes == 0]
    positives = log_odds[outcomes == 1]

    slope: Interval | PointEstimate | None = None
    intercept = None
    if len(negatives) and len(positives):
        intercept = _fit_coefficient(ones, log_odds, outcomes, subject, design_effect)
        if negatives.max() > positives.min() and positives.max() > negatives.min():
            design = np.column_stack([ones, log_odds - log_odds.mean()])
            slope = _fit_coefficient(design, 0.0, outcomes, subject, design_effect)
            slope = PointEstimate(slope.estimate) if design_effect > 1 else slope
    return Calibration(
        slope,
        intercept,
        _estimate_mean((predicted - outcomes) ** 2, subject, design_effect),
        float(outcomes.var()),
        _tabulate_bins(outcomes, predicted, subject, n_bins, design_effect),
    )


def _check_predictions(y: ArrayLike, probabilities: ArrayLike) -> tuple[FloatArray, FloatArray]:
    outcomes = np.asarray(y)
    predicted = np.asarray(probabilities, float)
    if outcomes.ndim != 1 or outcomes.shape != predicted.shape or not outcomes.size:
        raise ValueError(
            "y and probabilities must both have shape (n_predictions,); "
            f"got {outcomes.shape} and {predicted.shape}"
        )
    is_binary = np.isin(outcomes.astype(object), [0, 1])
    if not is_binary.all():
        raise ValueError(f"y must hold 0 and 1; got {outcomes.tolist()[is_binary.argmin()]!r}")
    is_valid = (predicted >= 0) & (predicted <= 1)
    if not is_valid.all():
        raise ValueError(f"probabilities must be from 0 to 1; got {predicted[is_valid.argmin()]}")
    return outcomes.astype(float), predicted


def _fit_coefficient(
    design: FloatArray,
    offset: FloatArray | float,
    outcomes: FloatArray,
    subject: IntArray,
    design_effect: float,
) -> Interval:
    """Return the last coefficient of a logistic regression, by Newton's method with step halving.

    scikit-learn's `LogisticRegression` takes no `offset`.
    """

    def compute_log_likelihood(coefficients: FloatArray) -> float:
        return log_expit((2 * outcomes - 1) * (design @ coefficients + offset)).sum()

    coefficients = np.zeros(design.shape[1])
    for _ in range(MAX_ITERATION_COUNT):
        fitted = expit(design @ coefficients + offset)
        covariance = np.linalg.pinv(design.T * (fitted * (1 - fitted)) @ design)
        step = covariance @ design.T @ (outcomes - fitted)
        log_likelihood = compute_log_likelihood(coefficients)
        while compute_log_likelihood(coefficients + step) < log_likelihood:
            step /= 2
        coefficients += step
        if np.abs(step).max() < STEP_TOLERANCE:
            break

    influences = sum_by_group(design @ covariance[-1] * (outcomes - fitted), subject)
    model_variance = covariance[-1, -1] * len(outcomes) / len(influences)
    margin = _compute_margin(influences, design_effect, model_variance)
    estimate = float(coefficients[-1])
    return Interval(estimate, estimate - margin, estimate + margin)


def _estimate_mean(losses: FloatArray, subject: IntArray, design_effect: float) -> Interval:
    """Return the mean of `losses`, with an interval that is symmetric on the logit scale."""
    mean = float(losses.mean())
    if subject.max() == 0 or mean in (0, 1):
        return Interval(mean, 0.0, 1.0)
    influences = sum_by_group(losses - mean, subject) / len(losses)
    margin = _compute_margin(influences, design_effect) / (mean * (1 - mean))
    return Interval(mean, float(expit(logit(mean) - margin)), float(expit(logit(mean) + margin)))


def _compute_margin(influences: FloatArray, design_effect: float, min_variance: float = 0) -> float:
    """Return the half-width of a 95% t interval, given each subject's influence on the estimate."""
    degrees_of_freedom = max(len(influences) - 1, 1)
    sum_of_squares = float(influences @ influences)
    variance = max(sum_of_squares * len(influences) / degrees_of_freedom, min_variance)
    return float(stdtrit(degrees_of_freedom, 0.975) * np.sqrt(design_effect * variance))


def _tabulate_bins(
    outcomes: FloatArray,
    predicted: FloatArray,
    subject: IntArray,
    n_bins: int,
    design_effect: float,
) -> pd.DataFrame:
    """Return the calibration curve. A subject is divided among the bins of its predictions."""
    fractions = np.linspace(0, 1, check_integer("n_bins", n_bins) + 1)
    edges = np.quantile(predicted, fractions[1:-1])
    bins = np.unique(np.searchsorted(edges, predicted), return_inverse=True)[1]
    sizes = np.bincount(bins)
    subject_counts = np.bincount(bins, 1 / np.bincount(subject)[subject])
    observed = np.bincount(bins, outcomes) / sizes
    low, high = compute_wilson_interval(observed, subject_counts / design_effect)
    return pd.DataFrame(
        {
            "n": subject_counts,
            "predicted": np.bincount(bins, predicted) / sizes,
            "observed": observed,
            "low": low,
            "high": high,
        }
    )
