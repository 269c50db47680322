"""A Bayesian forecast of the learning curve beyond a pilot study's sample size.

The prior is a grid of theoretical learning curves, and the likelihood is that of the pilot's
cross-validated score. The constants were chosen on the development scenarios of the calibration
study.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri, softmax

from smallval._validation import FloatArray, check_binary, check_integer
from smallval.inference._cross_validation import choose_fold_count, encode_subjects
from smallval.inference._intervals import compute_accuracy_interval
from smallval.inference._population import compute_expected_accuracy
from smallval.splits import (
    compute_balanced_weights,
    compute_effective_group_count,
    count_groups_per_class,
)

SIZE_FACTORS = np.array([1, 1.5, 2, 3, 4, 6, 10])  # Multiples of the pilot's sample size.
RANGE_LEVEL = 0.8
MIN_FORECAST_CLASS_SIZE = 8  # In subjects: the smallest class in the calibration study.

# The prior: Mahalanobis distances uniform on (0, 6), and dimensions log-uniform from 5 upward.
DISTANCES = (np.arange(600) + 0.5) / 100
MIN_DIMENSION = 5
DIMENSION_COUNT = 12
# A larger study may learn structure that the Gaussian model lacks, which multiplies its error rate
# by size_factor**-exponent. The exponent is 0 with probability 0.5, and otherwise exponential with
# mean 0.15, represented by five quantiles.
DECAY_EXPONENTS = np.r_[0, -0.15 * np.log([0.9, 0.7, 0.5, 0.3, 0.1])]
DECAY_PROBABILITIES = np.array([0.5, 0.1, 0.1, 0.1, 0.1, 0.1])
VARIANCE_INFLATION = 1.3  # The variance of the pilot's score, over the binomial variance.

# The sample sizes with two significant figures, up to 9,900,000.
ROUND_SIZES = np.unique(np.outer(10 ** np.arange(6), np.arange(1, 100)))


class SampleSizeRange(NamedTuple):
    """A required number of subjects. None is a number beyond the sizes that were searched.

    Attributes
    ----------
    n : int or None
        The estimate.
    low, high : int or None
        Its 80% range.
    """

    n: int | None
    low: int | None
    high: int | None


@dataclass(frozen=True)
class Forecast:
    """Result of `forecast_accuracy`.

    Attributes
    ----------
    sizes : ndarray of shape (7,)
        Numbers of subjects, from the pilot's to ten times as many.
    estimate, low, high : ndarray of shape (7,)
        The expected balanced accuracy at each size, and its 80% range.
    is_reliable : bool
        False if a class has fewer than 8 subjects. `estimate` is then the pilot's own accuracy.
    has_signal : bool
        False if the 80% confidence interval of the pilot's score includes chance. `estimate` then
        assumes that there is a signal, and `low` is at most 0.5.
    effective_fraction : float
        The effective sample size per subject, which is below 1 for unequal classes.
    """

    sizes: FloatArray
    estimate: FloatArray
    low: FloatArray
    high: FloatArray
    is_reliable: bool = True
    has_signal: bool = True
    effective_fraction: float = 1.0

    def interpolate(self, n: ArrayLike) -> pd.DataFrame:
        """Interpolate the forecast, linearly in the logarithm of the sample size.

        Parameters
        ----------
        n : array-like of shape (n_sizes,)
            Numbers of subjects. One outside `sizes` gets the forecast at the nearer end.

        Returns
        -------
        DataFrame
            Columns "n", "estimate", "low" and "high".
        """
        table = pd.DataFrame({"n": n})
        for name in ("estimate", "low", "high"):
            table[name] = np.interp(np.log(table.n), np.log(self.sizes), getattr(self, name))
        return table

    def find_size_for_accuracy(self, target: float) -> SampleSizeRange:
        """Return the smallest size, up to `sizes[-1]`, whose forecast is at least `target`."""
        table = self._interpolate_round_sizes(self.sizes[-1])
        return SampleSizeRange._make(
            _find_first_size(table.n, table[name] >= target) for name in ("estimate", "high", "low")
        )

    def find_size_for_width(
        self, width: float, pilot_width: float | None = None
    ) -> SampleSizeRange:
        """Return the smallest size whose 95% confidence interval is at most `width` wide.

        The expected widths are scaled to equal `pilot_width` at the pilot's size. That correction
        decays with the pilot's fraction of the subjects.
        """
        table = self._interpolate_round_sizes(ROUND_SIZES[-1])
        sizes = table.n.to_numpy()
        required_sizes = []
        for name in ("estimate", "high", "low"):
            accuracy = table[name].clip(0.5).to_numpy()
            lower, upper = compute_accuracy_interval(accuracy, sizes * self.effective_fraction)
            widths = upper - lower
            if pilot_width:
                widths *= (pilot_width / widths[0]) ** (sizes[0] / sizes)
            required_sizes.append(_find_first_size(table.n, widths <= width))
        n, low, high = required_sizes
        if n and low and high:  # The correction can reorder the three sizes.
            return SampleSizeRange(n, min(low, n, high), max(low, n, high))
        return SampleSizeRange(n, low, high)

    def _interpolate_round_sizes(self, max_size: float) -> pd.DataFrame:
        return self.interpolate(np.unique(ROUND_SIZES.clip(self.sizes[0], max_size)))


def forecast_accuracy(
    y: ArrayLike,
    n_features: int,
    accuracy: float,
    auc: float | None = None,
    subjects: ArrayLike | None = None,
) -> Forecast:
    """Forecast a model's balanced accuracy at up to ten times a pilot study's sample size.

    With g times the pilot's effective sample size n, a candidate learning curve has the error rate
    ``Phi(-D**2 / (2 * sqrt(D**2 + 4 * q / (n * g)))) * g**-b``. The Mahalanobis distance D has a
    uniform prior from 0 to 6, and the dimension q a log-uniform prior from 5 to `n_features`. The
    decay exponent b, for structure that only a larger study can learn, is 0 with probability 0.5
    and otherwise exponential with mean 0.15. Each curve is weighted by the binomial likelihood of
    the pilot's score in n / 1.3 trials, which does not depend on b. The forecast is the posterior
    median, and its range is the central 80% interval.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        The pilot's labels, of two classes.
    n_features : int >= 1
        The number of features that are not constant.
    accuracy : float in [0, 1]
        The balanced accuracy from `cross_validate`.
    auc : float in [0, 1] or None, default=None
        The AUC from the same cross-validation. If given, the pilot's score is the mean of
        `accuracy` and the accuracy that this AUC implies for normal decision values, which varies
        less than `accuracy` does. Omit it unless the model's threshold maximises balanced accuracy.
    subjects : array-like of shape (n_samples,), default=None
        Each sample's subject. None makes every sample a subject.

    Returns
    -------
    Forecast

    References
    ----------
    S. J. Raudys and A. K. Jain, "Small sample size effects in statistical pattern recognition:
    recommendations for practitioners", IEEE Transactions on Pattern Analysis and Machine
    Intelligence 13, 1991.

    Examples
    --------
    >>> from smallval.inference import forecast_accuracy
    >>> forecast = forecast_accuracy([0, 1] * 30, n_features=200, accuracy=0.75)
    >>> forecast.interpolate([120, 600]).estimate.round(2).tolist()
    [0.79, 0.83]
    """
    classes, labels = np.unique(y, return_inverse=True)
    check_binary(classes)
    check_integer("n_features", n_features)
    for name, value in {"accuracy": accuracy, "auc": auc or 0}.items():
        if not 0 <= value <= 1:
            raise ValueError(f"{name} must be from 0 to 1; got {value}")
    subject = encode_subjects(subjects, len(labels))
    subject_count = subject.max() + 1
    n = compute_effective_group_count(compute_balanced_weights(labels), subject)
    score = combine_scores(accuracy, auc)

    curves, curve_weights = compute_curve_posterior(
        score, n, n_features, choose_fold_count(labels, subject)
    )
    weights = np.outer(DECAY_PROBABILITIES, curve_weights)
    error_rates = (1 - curves) * SIZE_FACTORS ** -DECAY_EXPONENTS[:, None, None]
    estimate, low, high = np.quantile(
        1 - error_rates.reshape(-1, len(SIZE_FACTORS)),
        [0.5, (1 - RANGE_LEVEL) / 2, (1 + RANGE_LEVEL) / 2],
        axis=0,
        weights=weights.ravel(),
        method="inverted_cdf",
    )

    # Every prior curve has a signal, so the posterior alone would exclude chance.
    has_signal = bool(compute_accuracy_interval(score, n, RANGE_LEVEL)[0] > 0.5)
    if not has_signal:
        low = np.full_like(low, 0.5)
    is_reliable = bool(min(count_groups_per_class(labels, subject)) >= MIN_FORECAST_CLASS_SIZE)
    if not is_reliable:
        pilot_low, pilot_high = compute_accuracy_interval(accuracy, n, RANGE_LEVEL)
        estimate = np.full_like(estimate, accuracy)
        low = np.minimum(low, pilot_low)
        high = np.maximum(high, pilot_high)
    sizes = (subject_count * SIZE_FACTORS).round()
    return Forecast(sizes, estimate, low, high, is_reliable, has_signal, n / subject_count)


def combine_scores(accuracy: float, auc: float | None) -> float:
    """Return the mean of `accuracy` and the accuracy that `auc` implies for normal scores."""
    return accuracy if auc is None else (accuracy + ndtr(ndtri(auc) / np.sqrt(2))) / 2


def compute_curve_posterior(
    score: float, n: float, n_features: int, n_folds: int
) -> tuple[FloatArray, FloatArray]:
    """Return the prior's Gaussian learning curves, and their posterior weights given `score`.

    The curves are rows of accuracies, at `SIZE_FACTORS` times the effective sample size `n`.
    """
    min_dimension = min(MIN_DIMENSION, n_features)
    quantiles = (np.arange(DIMENSION_COUNT) + 0.5) / DIMENSION_COUNT
    dimensions = min_dimension * (n_features / min_dimension) ** quantiles
    sizes = n * np.r_[1 - 1 / n_folds, SIZE_FACTORS]
    curves = compute_expected_accuracy(DISTANCES[:, None, None], 4 * dimensions[:, None] / sizes)
    curves = curves.reshape(-1, len(sizes))
    expected = curves[:, 0]
    log_likelihood = score * np.log(expected) + (1 - score) * np.log1p(-expected)
    return curves[:, 1:], softmax(log_likelihood * n / VARIANCE_INFLATION)


def _find_first_size(sizes: pd.Series, is_sufficient: ArrayLike) -> int | None:
    sufficient_sizes = sizes.to_numpy()[np.asarray(is_sufficient)]
    return int(sufficient_sizes[0]) if len(sufficient_sizes) else None
