"""Each feature's standardised mean difference, with its standard error and shrunk estimate."""

import numpy as np
import pandas as pd

from smallval._validation import BoolArray, FloatArray, IntArray
from smallval.inference._shrinkage import shrink_z_statistics
from smallval.splits import sum_by_group

MAX_EFFECT_SIZE = 10.0  # Replaces the infinite effect of a feature that is constant in each class.
NORMAL_QUANTILE = 1.96  # For a central 95% interval.
EPSILON = 1e-12


class Effects:
    """Cohen's d for each feature, from its non-missing values.

    With more than two classes, each class is compared with the mean of the other classes' means,
    and a feature is described by the comparison with the largest absolute `z`.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The features. NaN marks a missing value.
    y : ndarray of shape (n_samples,)
        The labels, numbered from 0.
    subject : ndarray of shape (n_samples,)
        Each sample's subject index, from 0.
    design : ndarray of shape (n_samples, n_terms), default=None
        Covariate terms to adjust for, by analysis of covariance. The means are then adjusted
        means, and the standard deviation is the residual one.

    Attributes
    ----------
    usable : ndarray of bool, shape (n_features,)
        Whether a feature varies, and has a value in each class and two in some class.
    label : ndarray of int, shape (n_features,)
        The class that is compared with the others. With two classes, it is 1.
    d : ndarray of shape (n_features,)
        The mean of that class minus that of the others, over the pooled standard deviation. It is
        0 where `usable` is False.
    se : ndarray of shape (n_features,)
        The standard error of `d` under the null hypothesis, clustered by subject.
    df : ndarray of shape (n_features,)
        The number of subjects with a value, minus the number of classes and of covariate terms.
    z : ndarray of shape (n_features,)
        The t statistic `d / se`, transformed to be standard normal under the null hypothesis.
    effective_feature_count : float
        The number of usable features, discounted for their within-class correlations.
    """

    def __init__(
        self, X: FloatArray, y: IntArray, subject: IntArray, design: FloatArray | None = None
    ) -> None:
        labels = np.arange(max(y.max() + 1, 2))
        is_observed = ~np.isnan(X)
        # Subtracting the minimum makes a constant column exactly 0.
        values = np.where(is_observed, X - np.fmin.reduce(X, axis=0), 0)
        class_counts = np.array([is_observed[y == label].sum(axis=0) for label in labels])
        self.usable = class_counts.all(axis=0) & (class_counts > 1).any(axis=0) & values.any(axis=0)
        if not self.usable.any():
            raise ValueError("X has no feature that varies and has values in every class")
        class_counts = class_counts.clip(1)
        means = np.array([values[y == label].sum(axis=0) for label in labels]) / class_counts
        residuals = (values - means[y]) * is_observed
        parameter_count = len(labels)
        leverage = np.zeros((len(labels), len(labels)))
        if design is not None:
            means, residuals, leverage, rank = _adjust_means(
                means, residuals, is_observed, y, design
            )
            parameter_count += rank
        norms = np.linalg.norm(residuals, axis=0).clip(1e-150)
        residuals /= norms
        row_counts = class_counts.sum(axis=0).clip(parameter_count + 1)
        row_df = row_counts - parameter_count
        subject_counts = (sum_by_group(is_observed.T, subject) > 0).sum(axis=1)
        subject_counts = subject_counts.clip(parameter_count + 1)
        self.df = subject_counts - parameter_count

        compared = labels[1:] if len(labels) == 2 else labels
        d = np.empty((len(compared), X.shape[1]))
        se = np.empty_like(d)
        for index, label in enumerate(compared):
            contrast = np.where(labels == label, 1, -1 / (len(labels) - 1))[:, None]
            d[index] = self.usable * (contrast * means).sum(axis=0) * np.sqrt(row_df) / norms
            # The design effect is the cluster-robust variance over that for independent rows.
            influence = (residuals * contrast[y] / class_counts[y]).T
            clustered_variance = (sum_by_group(influence, subject) ** 2).sum(axis=1)
            design_effect = (clustered_variance + EPSILON) / ((influence**2).sum(axis=1) + EPSILON)
            design_effect *= subject_counts / self.df * row_df / row_counts
            variance = (contrast**2 / class_counts).sum(axis=0) + contrast.T @ leverage @ contrast
            se[index] = np.sqrt(design_effect * variance)
        d = d.clip(-MAX_EFFECT_SIZE, MAX_EFFECT_SIZE)

        # Wallace's transformation makes Student's t close to standard normal.
        t = d / se
        self._all_z = np.sign(t) * np.sqrt((self.df - 0.5) * np.log1p(t**2 / self.df))
        self._strongest = np.abs(self._all_z).argmax(axis=0)
        cells = self._strongest, np.arange(X.shape[1])
        self.label = compared[self._strongest]
        self.d = d[cells]
        self.se = se[cells]
        self.z = self._all_z[cells]
        self.effective_feature_count = compute_effective_feature_count(
            residuals[:, self.usable], int(self.df.max())
        )

    def table(self) -> pd.DataFrame:
        """Return each feature's raw `effect`, its `shrunk` estimate, and `low` and `high` bounds.

        The bounds are the 95% posterior interval, extended to at least 1.96 standard errors on
        each side of the shrunk estimate.
        """
        # The prior is fitted to every comparison, which also corrects for choosing the strongest.
        z = self._all_z[:, self.usable]
        count = self.effective_feature_count * max(len(z) - 1, 1)
        posterior = np.reshape(shrink_z_statistics(z.ravel(), count), (3, *z.shape))
        mean, low, high = posterior[:, self._strongest[self.usable], np.arange(z.shape[1])]
        return pd.DataFrame(
            {
                "effect": self.d,
                "shrunk": self.convert_to_effect_sizes(mean),
                "low": self.convert_to_effect_sizes(np.minimum(low, mean - NORMAL_QUANTILE)),
                "high": self.convert_to_effect_sizes(np.maximum(high, mean + NORMAL_QUANTILE)),
            }
        )

    def convert_to_effect_sizes(self, z: FloatArray) -> FloatArray:
        """Invert Wallace's transformation for the usable features' `z`. The others get 0."""
        df = self.df[self.usable]
        abs_t = np.sqrt(df * np.expm1((z**2 / (df - 0.5)).clip(max=100)))
        effects = np.zeros(len(self.d))
        effects[self.usable] = np.sign(z) * (self.se[self.usable] * abs_t).clip(max=MAX_EFFECT_SIZE)
        return effects


def _adjust_means(
    means: FloatArray,
    residuals: FloatArray,
    is_observed: BoolArray,
    y: IntArray,
    design: FloatArray,
) -> tuple[FloatArray, FloatArray, FloatArray, int]:
    """Remove the within-class regression on `design` from the class `means` and the `residuals`.

    Also return the covariance that its error adds to the means, in units of the residual variance,
    and its rank. A missing value has a residual of 0, so the slopes are rescaled for those.
    """
    design_means = sum_by_group(design.T, y).T / np.bincount(y)[:, None]
    centred = design - design_means[y]
    left, singular_values, right = np.linalg.svd(centred, full_matrices=False)
    rank = int((singular_values > 1e-8 * np.linalg.norm(design)).sum())
    basis = left[:, :rank]
    offsets = design_means @ right[:rank].T / singular_values[:rank]
    slopes = basis.T @ residuals / is_observed.mean(axis=0).clip(EPSILON)
    adjusted_residuals = (residuals - basis @ slopes) * is_observed
    adjusted_means = means - offsets @ slopes
    # An exact function of the covariates would otherwise get a ratio of rounding errors.
    remainders = np.linalg.norm(adjusted_residuals, axis=0) + np.ptp(adjusted_means, axis=0)
    adjusted_means[:, remainders < 1e-8 * np.linalg.norm(residuals, axis=0)] = 0
    return adjusted_means, adjusted_residuals, offsets @ offsets.T, rank


def compute_effective_feature_count(residuals: FloatArray, df: int) -> float:
    """Return p**2 / trace(R @ R), for the correlation matrix R of p unit-norm `residuals` columns.

    The expected squared sample correlation of independent features, 1 / `df`, is subtracted.
    """
    row_count, feature_count = residuals.shape
    gram = residuals.T @ residuals if feature_count < row_count else residuals @ residuals.T
    squared_correlation_sum = (gram**2).sum() - feature_count * (feature_count - 1) / df
    return float(feature_count / max(1.0, squared_correlation_sum / feature_count))
