"""Tests of the null hypothesis that the features are independent of the label, given covariates.

Both the features and the label are regressed on the covariates, and their residuals compared. Bias
then needs both regressions to be wrong. The null distribution comes from flipping the sign of each
subject's label residuals. Unlike permuting them, that keeps each residual's variance with its
covariates, and a subject's rows together.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.linear_model import LogisticRegression

from smallval._validation import FloatArray, Seed, check_integer, make_generator
from smallval.inference._association import (
    combine_statistics,
    compute_orthonormal_rows,
    compute_sparse_statistic,
)
from smallval.inference._covariates import compute_orthonormal_basis, make_covariate_design
from smallval.inference._cross_validation import make_study_dataset
from smallval.inference._effect_sizes import compute_effective_feature_count
from smallval.inference._max_t import apply_max_t
from smallval.inference._permutation import ALPHA, PermutationTest, iter_label_batches
from smallval.models import compute_kernels, compute_normal_scores
from smallval.splits import encode_groups, sum_by_group

LABEL_PENALTY = 1.0
SMOOTHER_PENALTY = 0.5
CENTRING_ITERATIONS = 12
MAX_STEP_COUNT = 3
MIN_RESIDUAL_NORM = 1e-6  # A smaller residual is the rounding error of an exact fit.


class ConditionalTests:
    """Test whether features carry information about the label that the covariates do not.

    The rank-normalised features are regressed by least squares, and the label by ridge logistic
    regression, on natural cubic splines of the covariates, their pairwise products and the batches,
    and on up to three thresholds of a covariate at which the features jump. The label's residuals
    are resampled by flipping their sign for each subject. The tests are not exact:
    the calibration study measures their error rates.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The features, with NaN for a missing value.
    y : array-like of shape (n_samples,)
        The labels of two or more classes.
    covariates : array-like of shape (n_samples,) or (n_samples, n_covariates)
        Numbers, with no missing value. Give a category as indicator columns.
    subjects : array-like of shape (n_samples,), default=None
        Each sample's subject. None makes every sample a subject.
    rng : int, Generator or None, default=0
        The seed of the sign flips.
    permutations : int >= 0, default=999
        The number of sign flips.
    blocks : array-like of shape (n_samples,), default=None
        Each sample's batch.

    Attributes
    ----------
    terms : ndarray of shape (n_samples, n_terms)
        The orthogonal terms that are adjusted for, with the intercept in their span.
    is_testable : bool
        False if the covariates and batches determine the label. Every p-value is then 1.

    References
    ----------
    R. D. Shah and J. Peters, "The hardness of conditional independence testing and the generalised
    covariance measure", Annals of Statistics 48, 2020.

    J. Hemerik, J. J. Goeman and L. Finos, "Robust testing in generalized linear models by sign
    flipping score contributions", Journal of the Royal Statistical Society B 82, 2020.

    Examples
    --------
    The features follow age, and the patients are older. Only the first adds anything to age.

    >>> import numpy as np
    >>> from smallval.inference import ConditionalTests
    >>> rng = np.random.default_rng(0)
    >>> y = np.arange(80) % 2
    >>> age = rng.normal(50 + 10 * y, 10)
    >>> X = rng.normal(age[:, None] / 5, size=(80, 20))
    >>> ConditionalTests(X, y, age).test_association().verdict
    'not significant'
    >>> X[:, 0] += 2 * y
    >>> np.flatnonzero(ConditionalTests(X, y, age).compute_adjusted_p_values() <= 0.05)
    array([0])
    """

    def __init__(
        self,
        X: Any,
        y: ArrayLike,
        covariates: Any,
        subjects: ArrayLike | None = None,
        rng: Seed = 0,
        permutations: int = 999,
        *,
        blocks: ArrayLike | None = None,
    ) -> None:
        check_integer("permutations", permutations, least=0)
        data, self._subject = make_study_dataset(X, y, subjects)
        n_samples = len(data.y)
        block = np.zeros(n_samples, int) if blocks is None else encode_groups(blocks, n_samples)
        design = make_covariate_design(covariates, self._subject)
        terms = np.hstack([np.eye(block.max() + 1)[block], design.terms])
        self._basis = compute_orthonormal_basis(terms)
        scores = compute_normal_scores(data.values_allowing_nan)
        self._features = self._normalize_residuals(scores.T)
        max_term_count = (self._subject.max() + 1) // 2
        for _ in range(min(MAX_STEP_COUNT, max_term_count - self._basis.shape[1])):
            step = self._find_step(design.linear)
            if step is None:
                break
            self._basis = np.hstack([self._basis, self._normalize_residuals(step[None]).T])
            self._features = self._normalize_residuals(self._features)
        self.terms = self._basis * np.sqrt(n_samples)
        indicators = np.eye(len(data.classes))[:, data.y]
        is_informative = self._normalize_residuals(indicators).any(axis=1)
        self.is_testable = bool(is_informative.any())
        label_model = LogisticRegression(alpha=LABEL_PENALTY, max_iter=1000).fit(self.terms, data.y)
        residuals = indicators - label_model.predict_proba(self.terms).T
        # The classes' residuals sum to 0, so the first is redundant.
        self._residuals = residuals[is_informative][1:] if self.is_testable else residuals[:1]
        shape = (permutations * self.is_testable, self._subject.max() + 1)
        flips = make_generator(rng).choice(np.array([-1, 1], np.int8), shape)
        self._signs = np.vstack([np.ones((1, shape[1]), np.int8), flips])

    def test_association(self) -> PermutationTest:
        """Test all the features together, with the three kinds of statistic of `association_test`.

        Returns
        -------
        PermutationTest
            The statistic, its null distribution and the p-value.
        """
        is_variable = self._features.any(axis=1)
        features = self._features[is_variable] if is_variable.any() else self._features[:1]
        n_samples = len(self._subject)
        scaled = features.T * np.sqrt(n_samples / len(features))
        kernels = self._remove_covariates(np.array(compute_kernels(scaled, scaled)))
        # The ridge smoother damps the few directions that many features share.
        smoothers = np.linalg.solve(kernels + SMOOTHER_PENALTY * np.eye(n_samples), kernels)
        # A subject's similarity to itself is no evidence, and its variance depends on covariates.
        is_between_subjects = self._subject[:, None] != self._subject
        for _ in range(CENTRING_ITERATIONS):
            smoothers = self._remove_covariates(smoothers * is_between_subjects)
        variances = self._compute_null_variances(features)
        subject_count = self._signs.shape[1]

        parts = []
        for contrasts in self._iter_contrasts():
            similarities = sum(np.vecdot(each @ smoothers, each) for each in contrasts)
            z_squared = sum((each @ features.T) ** 2 for each in contrasts) / variances
            sparse = compute_sparse_statistic(z_squared, subject_count)
            parts.append(np.vstack([similarities, sparse]))
        return combine_statistics(np.hstack(parts))

    def compute_adjusted_p_values(self) -> FloatArray:
        """Test each feature's partial correlation with the label, by step-down max-T.

        Returns
        -------
        ndarray of shape (n_features,)
            The family-wise p-values.
        """

        def iter_statistics() -> Iterator[FloatArray]:
            for contrasts in self._iter_contrasts():
                yield np.sum([(each @ self._features.T) ** 2 for each in contrasts], axis=0)

        return apply_max_t(iter_statistics, rescale=self._signs.shape[1] < len(self._subject))

    def _find_step(self, covariates: FloatArray) -> FloatArray | None:
        """Return the indicator of a covariate threshold at which the features jump, if any.

        A spline cannot follow a jump, as at the menopause, and the label may jump there too. The
        search does not use the labels. It tests the mean and the maximum of the features' squared
        z statistics by Chernoff's bound, whose slack allows for the search over thresholds.
        """
        features = self._features[self._features.any(axis=1)]
        n_samples, n_terms = self._basis.shape
        if not len(features):
            return None
        count = compute_effective_feature_count(features.T, n_samples - n_terms)
        features = features / np.sqrt(self._compute_null_variances(features))[:, None]
        best_step = None
        best_evidence = -np.log(ALPHA)
        for column in covariates.T:
            order = column.argsort()
            squared_norms = np.arange(1, n_samples + 1.0)
            squared_norms -= (self._basis[order].cumsum(axis=0) ** 2).sum(axis=1)
            is_new = np.diff(column[order], append=-np.inf) > 0
            is_new &= squared_norms > MIN_RESIDUAL_NORM
            if not is_new.any():
                continue
            z_squared = features[:, order].cumsum(axis=1)[:, is_new] ** 2 / squared_norms[is_new]
            dense = _compute_tail_exponent(z_squared.mean(axis=0), count)
            sparse = _compute_tail_exponent(z_squared.max(axis=0), 1) - np.log(len(features))
            evidence = np.maximum(dense, sparse)
            if evidence.max() > best_evidence:
                best_evidence = evidence.max()
                best_step = 1.0 * (column <= column[order][is_new][evidence.argmax()])
        return best_step

    def _compute_null_variances(self, features: FloatArray) -> FloatArray:
        """Approximate the variance of each residual's correlation with a subject-level variable."""
        design_effects = (sum_by_group(features, self._subject) ** 2).sum(axis=1).clip(1)
        return design_effects / max(len(self._subject) - self._basis.shape[1], 1)

    def _iter_contrasts(self) -> Iterator[list[FloatArray]]:
        """Yield orthonormal label residuals for batches of sign flips, the observed signs first."""
        size = len(self._residuals) * sum(self._features.shape)
        for signs in iter_label_batches(self._signs, size):
            flipped = [signs[:, self._subject] * residual for residual in self._residuals]
            yield compute_orthonormal_rows(flipped, self._normalize_residuals)

    def _normalize_residuals(self, rows: FloatArray) -> FloatArray:
        """Return each row's residual from the terms, with unit length, or zeros if it has none."""
        residuals = rows - rows @ self._basis @ self._basis.T
        norms = np.linalg.norm(residuals, axis=1, keepdims=True)
        return residuals / np.where(norms > MIN_RESIDUAL_NORM, norms, np.inf)

    def _remove_covariates(self, kernels: FloatArray) -> FloatArray:
        """Project both sides of symmetric matrices off the terms."""
        kernels = kernels - kernels @ self._basis @ self._basis.T
        return kernels - self._basis @ (self._basis.T @ kernels)


def _compute_tail_exponent(mean_squares: FloatArray, df: float) -> FloatArray:
    """Return minus the log of Chernoff's bound on the upper tail of chi-squared over its `df`."""
    ratios = mean_squares.clip(1)
    return df / 2 * (ratios - 1 - np.log(ratios))
