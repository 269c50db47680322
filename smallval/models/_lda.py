"""Shrinkage linear discriminant analysis, at a cost that is linear in the number of features."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags

from smallval._kernels.standardization import standardize_splits
from smallval._validation import FloatArray, validate_prediction_data, validate_training_data

# Keeps the covariance invertible when no class is shrunk, as with two rows in each.
MIN_SHRINKAGE = 1e-6


class ShrinkageLDA(ClassifierMixin, BaseEstimator):
    """Linear discriminant analysis with Ledoit-Wolf shrinkage and equal class priors.

    It predicts as the pipeline of `SimpleImputer`, `StandardScaler` and
    `LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")` with equal priors does. The
    covariance is a diagonal matrix plus one of rank at most n_samples, so on wide tables the
    Woodbury identity avoids forming it.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the class means and their shared covariance."""
        array, self.classes_, labels = validate_training_data(self, X, y, allow_nan=True)
        table, self.means_, self.scales_ = _standardize_columns(array)
        self.class_prior_ = np.bincount(labels) / len(labels)
        class_count = len(self.classes_)
        means = np.empty((class_count, table.shape[1]))
        factor = np.empty_like(table)  # The covariance is factor.T @ factor + diag(diagonal).
        diagonal = np.zeros(table.shape[1])
        for label in range(class_count):
            rows = labels == label
            Z, means[label], scales = _standardize_columns(table[rows])
            shrinkage = _compute_shrinkage(Z)
            factor[rows] = Z * scales * np.sqrt((1 - shrinkage) / len(Z) / class_count)
            diagonal += shrinkage * (np.mean(Z**2) or 1) * scales**2 / class_count

        if table.shape[1] <= len(table):
            self.coef_ = np.linalg.solve(factor.T @ factor + np.diag(diagonal), means.T).T
        else:
            scaled = factor / diagonal
            correction = np.linalg.solve(scaled @ factor.T + np.eye(len(table)), scaled @ means.T)
            self.coef_ = means / diagonal - correction.T @ scaled
        self.intercept_ = -np.vecdot(means, self.coef_) / 2 - np.log(class_count)
        return self

    def decision_function(self, X: ArrayLike) -> FloatArray:
        """Return each class's discriminant or, for two classes, the log likelihood ratio."""
        values = self._compute_discriminants(X)
        return values[:, 1] - values[:, 0] if len(self.classes_) == 2 else values

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the class with the highest discriminant."""
        indices = self._compute_discriminants(X).argmax(axis=1)
        return self.classes_[indices]

    def predict_proba(self, X: ArrayLike) -> FloatArray:
        """Return class probabilities for a population with the training frequencies."""
        return softmax(self._compute_discriminants(X) + np.log(self.class_prior_), axis=1)

    def _compute_discriminants(self, X: ArrayLike) -> FloatArray:
        table = (validate_prediction_data(self, X, allow_nan=True) - self.means_) / self.scales_
        return np.where(np.isnan(table), 0, table) @ self.coef_.T + self.intercept_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _standardize_columns(X: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return `X` standardised, with 0 for a missing value, and its means and scales."""
    train = np.ones((1, len(X)), np.int32)
    tables, means, scales = standardize_splits(X, train, np.ones((1, X.shape[1]), bool), X.shape[1])
    return tables[0], means[0], scales[0]


def _compute_shrinkage(Z: FloatArray) -> float:
    """Return `ledoit_wolf_shrinkage` of centred `Z`, from the smaller of its two Gram matrices."""
    row_count, feature_count = Z.shape
    gram = (Z @ Z.T if row_count < feature_count else Z.T @ Z) / row_count
    squared_norm = np.sum(gram**2)
    distance = squared_norm - np.trace(gram) ** 2 / feature_count
    error = (np.mean(np.vecdot(Z, Z) ** 2) - squared_norm) / row_count
    return float(np.clip(error / distance, MIN_SHRINKAGE, 1)) if distance > 0 else 1.0
