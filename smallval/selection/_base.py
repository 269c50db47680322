"""Base classes that give every selector scikit-learn's interface."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from smallval._dataset import Dataset
from smallval._kernels.jit import unwrap_interrupt
from smallval._progress import track_progress
from smallval._validation import (
    BoolArray,
    FloatArray,
    IntArray,
    check_integer,
    validate_training_data,
)
from smallval.splits import iter_train_indices


class Selector(TransformerMixin, BaseEstimator):
    """Base class of the feature selectors. A subclass implements `_select`.

    It has the methods of scikit-learn's `SelectorMixin`.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        Each feature's score. Higher is better.
    ranking_ : ndarray of shape (n_features,)
        Each feature's rank, from 1. Selected features come first, and constant features last.
    support_ : ndarray of bool, shape (n_features,)
        Whether each feature is selected.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Score and select the features.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features, with no missing value.
        y : array-like of shape (n_samples,)
            The class labels.

        Returns
        -------
        Selector
            The fitted selector.
        """
        array, _, labels = validate_training_data(self, X, y)
        with unwrap_interrupt():
            self.scores_, self.support_ = self._select(array, labels)
        is_constant = np.ptp(array, axis=0) == 0
        self.ranking_ = np.lexsort((-self.scores_, ~self.support_, is_constant)).argsort() + 1
        return self

    def get_support(self, indices: bool = False) -> NDArray[Any]:
        """Return the mask of the selected features or, if `indices` is true, their indices."""
        mask = self._get_support_mask()
        return np.flatnonzero(mask) if indices else mask

    def transform(self, X: ArrayLike) -> Any:
        """Return the selected columns of `X`."""
        return _import_selector_mixin().transform(self, X)

    def inverse_transform(self, X: ArrayLike) -> Any:
        """Return `X` with a column of zeros for each feature that `transform` removes."""
        return _import_selector_mixin().inverse_transform(self, X)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """Return the selected names among `input_features`, by default those that `fit` saw."""
        return _import_selector_mixin().get_feature_names_out(self, input_features)

    def _transform(self, X: Any) -> Any:
        return _import_selector_mixin()._transform(self, X)

    def _select(self, X: FloatArray, y: IntArray) -> tuple[FloatArray, BoolArray]:
        """Return the scores and the support, given finite `X` and class indices `y` from 0."""
        raise NotImplementedError

    def _select_one_vs_rest(
        self, X: FloatArray, y: IntArray, **parameters: Any
    ) -> tuple[FloatArray, BoolArray]:
        """Fit a clone for each class against the rest. Return the maximum score and the union."""
        self.estimators_ = [
            clone(self).set_params(**parameters).fit(X, 1 * (y == label))
            for label in range(y.max() + 1)
        ]
        scores = np.max([estimator.scores_ for estimator in self.estimators_], axis=0)
        return scores, np.array([estimator.support_ for estimator in self.estimators_]).any(axis=0)

    def _get_support_mask(self) -> BoolArray:
        if not hasattr(self, "support_"):  # check_is_fitted takes as long as a small fit.
            check_is_fitted(self, "support_")
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _import_selector_mixin() -> Any:
    """Return `SelectorMixin`. Inheriting from it would double the import time of `evaluate`."""
    from sklearn.feature_selection import SelectorMixin

    return SelectorMixin


def check_feature_count(k: Any, n_features: int) -> int:
    """Return `k` if it is an integer from 1 to `n_features`."""
    if check_integer("k", k) > n_features:
        raise ValueError(f"k={k} is above the number of features (n_features={n_features})")
    return int(k)


class SequentialSelector(Selector):
    """Base class of the selectors that add `k` features in turn, scored from `k` down to 1."""

    k: int

    def select_splits(self, data: Dataset, train: IntArray) -> BoolArray:
        """Implement `BatchSelector`."""
        X, y = data.finite_values, data.y
        splits = track_progress(iter_train_indices(train), "Selecting", len(train))
        return np.array([self._select(X[rows], y[rows])[1] for rows in splits])

    def _select(self, X: FloatArray, y: IntArray) -> tuple[FloatArray, BoolArray]:
        k = check_feature_count(self.k, X.shape[1])
        is_constant = np.ptp(X, axis=0) == 0
        varying = np.flatnonzero(~is_constant)
        labels = (np.cumsum(np.bincount(y) > 0) - 1)[y]  # A split may lack one of several classes.
        order = varying[self._order_features(X.take(varying, axis=1), labels, min(k, len(varying)))]
        scores = np.zeros(X.shape[1])
        scores[np.r_[order, np.flatnonzero(is_constant)][:k]] = np.arange(k, 0, -1)
        return scores, scores > 0

    def _order_features(self, X: FloatArray, y: IntArray, k: int) -> IntArray:
        """Return the indices of the first `k` features to add. No feature of `X` is constant."""
        raise NotImplementedError
