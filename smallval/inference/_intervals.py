"""Confidence intervals for the scores of the final model, from cross-validated ones.

Each is Wilson's score interval with a design effect. Every subject is used for both training and
testing, so the held-out errors are correlated and vary more than independent trials would. The two
design effects were chosen on the development scenarios of the calibration study. The boundary
rule was added after its held-out scenarios showed undercoverage near 100%.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from smallval._validation import FloatArray

IntervalBounds = tuple[FloatArray, FloatArray]

DESIGN_EFFECT = 1.8  # The variance of a cross-validated proportion, over the binomial variance.
AUC_DESIGN_EFFECT = 2.7  # The variance of a cross-validated AUC, over Hanley and McNeil's.


def compute_wilson_interval(
    proportion: ArrayLike, n: ArrayLike, level: float = 0.95
) -> IntervalBounds:
    """Compute Wilson's score interval for a proportion of independent trials.

    Parameters
    ----------
    proportion : float or array-like
        The observed proportion, from 0 to 1.
    n : float or array-like
        The number of trials, which need not be an integer.
    level : float in (0, 1), default=0.95
        The confidence level.

    Returns
    -------
    low, high : float or ndarray
        The bounds.

    References
    ----------
    L. D. Brown, T. T. Cai and A. DasGupta, "Interval estimation for a binomial proportion",
    Statistical Science 16, 2001.

    Examples
    --------
    >>> from smallval.inference import compute_wilson_interval
    >>> [round(float(bound), 2) for bound in compute_wilson_interval(0.8, 40)]
    [0.65, 0.9]
    """
    p = np.asarray(proportion)
    shrinkage = ndtri((1 + level) / 2) ** 2 / np.asarray(n)
    center = (p + shrinkage / 2) / (1 + shrinkage)
    margin = np.sqrt(shrinkage * p * (1 - p) + shrinkage**2 / 4) / (1 + shrinkage)
    return (center - margin).clip(0, p), (center + margin).clip(p, 1)


def compute_recall_interval(recall: ArrayLike, n: ArrayLike, level: float = 0.95) -> IntervalBounds:
    """Compute the interval for a cross-validated sensitivity or specificity.

    It is Wilson's interval for n / 1.8 trials. The upper bound is 1 if those hold less than one
    failure, and the lower bound 0 if they hold less than one success.

    Parameters
    ----------
    recall : float or array-like
        The cross-validated recall of one class.
    n : float or array-like
        The number of subjects in that class.
    level : float in (0, 1), default=0.95
        The confidence level.

    Returns
    -------
    low, high : float or ndarray
        The bounds.

    Examples
    --------
    >>> from smallval.inference import compute_recall_interval
    >>> [round(float(bound), 2) for bound in compute_recall_interval(0.8, 20)]
    [0.51, 0.94]
    """
    return _compute_bounds(recall, np.asarray(n) / DESIGN_EFFECT, level)


def compute_accuracy_interval(
    accuracy: ArrayLike, n: ArrayLike, level: float = 0.95, *, n_classes: int = 2
) -> IntervalBounds:
    """Compute the interval for a cross-validated balanced accuracy.

    It is the interval of `compute_recall_interval`, with an upper bound of at least 1 /
    `n_classes`, because a score far below chance is sampling error. For the upper bound, each class
    beyond the second also removes half a failure: with few subjects in each class, the final model
    gains more from the subjects that a fold holds out.

    Parameters
    ----------
    accuracy : float or array-like
        The cross-validated balanced accuracy.
    n : float or array-like
        The number of subjects. With classes of unequal sizes, use `n_classes` times their harmonic
        mean, which for two classes is 4 / (1/n0 + 1/n1).
    level : float in (0, 1), default=0.95
        The confidence level.
    n_classes : int >= 2, default=2
        The number of classes.

    Returns
    -------
    low, high : float or ndarray
        The bounds.

    Examples
    --------
    >>> from smallval.inference import compute_accuracy_interval
    >>> [round(float(bound), 2) for bound in compute_accuracy_interval(0.8, 40)]
    [0.6, 0.92]
    """
    low = compute_recall_interval(accuracy, n, level)[0]
    optimistic = np.minimum(accuracy + (n_classes - 2) / 2 * DESIGN_EFFECT / np.asarray(n), 1)
    return low, compute_recall_interval(optimistic, n, level)[1].clip(1 / n_classes)


def compute_auc_interval(
    auc: ArrayLike, n_negative: ArrayLike, n_positive: ArrayLike, level: float = 0.95
) -> IntervalBounds:
    """Compute the interval for a cross-validated area under the ROC curve.

    It is Wilson's interval for the number of trials whose binomial variance is 2.7 times Hanley
    and McNeil's, made symmetric in the classes. The boundary rules are those of
    `compute_accuracy_interval`.

    Parameters
    ----------
    auc : float or array-like
        The cross-validated AUC.
    n_negative, n_positive : float or array-like
        The number of subjects in each class.
    level : float in (0, 1), default=0.95
        The confidence level.

    Returns
    -------
    low, high : float or ndarray
        The bounds.

    References
    ----------
    J. A. Hanley and B. J. McNeil, "The meaning and use of the area under a receiver operating
    characteristic (ROC) curve", Radiology 143, 1982.

    Examples
    --------
    >>> from smallval.inference import compute_auc_interval
    >>> [round(float(bound), 2) for bound in compute_auc_interval(0.9, 20, 20)]
    [0.63, 0.98]
    """
    auc, n0, n1 = np.asarray(auc), np.asarray(n_negative), np.asarray(n_positive)
    pair_dependence = ((n0 + n1) / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))
    n_trials = n0 * n1 / (1 + pair_dependence) / AUC_DESIGN_EFFECT
    low, high = _compute_bounds(auc, n_trials, level)
    return low, high.clip(0.5)


def _compute_bounds(proportion: ArrayLike, n_trials: FloatArray, level: float) -> IntervalBounds:
    """Return Wilson's interval, extended to 1 below one failure and to 0 below one success.

    Averaging over repeats gives fractional counts, for which Wilson's bound would exclude a
    perfect model.
    """
    p = np.asarray(proportion)
    low, high = compute_wilson_interval(p, n_trials, level)
    return low * (p * n_trials >= 1), np.maximum(high, (1 - p) * n_trials < 1)
