"""`PilotModel`: the pipeline of Larracy et al., with imputation and standardisation."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags

from smallval._dataset import Dataset, Predictions
from smallval._kernels.standardization import standardize_splits
from smallval._validation import (
    BoolArray,
    FloatArray,
    check_integer,
    validate_prediction_data,
    validate_training_data,
)
from smallval.models._pipeline import BatchPipeline
from smallval.models._preprocessing import ImputingTTest, Standardizer
from smallval.splits import Plan
from smallval.svm import LinearSVM, decode_pair_values


class PilotModel(ClassifierMixin, BaseEstimator):
    """Mean imputation, standardisation, t-test selection and a class-weighted linear SVM.

    It predicts as the pipeline of `SimpleImputer`, `StandardScaler`, `SelectKBest` and
    `SVC(kernel="linear", C=C, class_weight="balanced")` does. With more than two classes,
    features are ranked by their F statistic, and one SVM for each pair of classes votes.

    Parameters
    ----------
    k : int >= 1, default=10
        The number of features to select. If there are fewer, all are used.
    C : float > 0, default=1.0
        The SVM's `C`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    support_ : ndarray of bool, shape (n_features,)
        Whether each feature is selected.
    means_ : ndarray of shape (n_selected,)
        The training means of the selected features, which replace missing values.
    coef_ : ndarray of shape (n_pairs, n_features)
        The weights of each pair of classes, as in `LinearSVM`, in the units of `X`. A feature that
        is not selected has weight zero.
    intercept_ : ndarray of shape (n_pairs,)
        The intercept in the units of `X`.

    Examples
    --------
    >>> import smallval as sv
    >>> data = sv.simulate(40, effects="high", rng=0)
    >>> int(sv.PilotModel(k=5).fit(data.X, data.y).support_.sum())
    5
    """

    def __init__(self, k: int = 10, C: float = 1.0) -> None:
        self.k = k
        self.C = C

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit every step.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features, with NaN for a missing value.
        y : array-like of shape (n_samples,)
            The labels of two or more classes.

        Returns
        -------
        PilotModel
            The fitted estimator.
        """
        array, self.classes_, labels = validate_training_data(self, X, y, allow_nan=True)
        selector, classifier = self._make_stages()
        train = np.ones((1, len(labels)), np.int32)
        selected = selector.select_splits(Dataset(array, labels, self.classes_), train)
        tables, means, scales = standardize_splits(array, train, selected, selected.sum())
        classifier.fit(tables[0], labels)
        self.support_, self.means_ = selected[0], means[0]
        weights = classifier.coef_ / scales[0]
        self.coef_ = np.zeros((len(weights), array.shape[1]))
        self.coef_[:, self.support_] = weights
        self._centered_intercept = classifier.intercept_
        self.intercept_ = classifier.intercept_ - weights @ self.means_
        return self

    def decision_function(self, X: ArrayLike) -> FloatArray:
        """Compute decision values.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features, with NaN for a missing value.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            As from `LinearSVM`. With two classes, values that are positive for `classes_[1]`.
        """
        return self._predict_samples(X).scores  # type: ignore[return-value]

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Predict class labels.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features, with NaN for a missing value.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predicted labels.
        """
        if len(getattr(self, "classes_", ())) == 2:  # A subclass may override the decision.
            return self.classes_[(self.decision_function(X) >= 0).astype(np.intp)]
        labels = self._predict_samples(X).labels
        return self.classes_[labels]

    def predict_splits(
        self, data: Dataset, plan: Plan, selected: BoolArray, scores: bool
    ) -> Predictions:
        """Implement `BatchClassifier`."""
        selector, classifier = self._make_stages()
        pipeline = BatchPipeline(selector, Standardizer(impute=True), classifier)
        return pipeline.predict_splits(data, plan, selected, scores)

    def _predict_samples(self, X: ArrayLike) -> Predictions:
        array = validate_prediction_data(self, X, allow_nan=True)
        terms = (array[:, None, self.support_] - self.means_) * self.coef_[:, self.support_]
        values = np.nansum(terms, axis=2) + self._centered_intercept
        return decode_pair_values(values, len(self.classes_))

    def _make_stages(self) -> tuple[ImputingTTest, LinearSVM]:
        return ImputingTTest(check_integer("k", self.k)), LinearSVM(self.C, "balanced")

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "rule_" in state:  # The pickle format of 0.3.0.
            rule = state.pop("rule_")
            state |= {"means_": rule.means[0], "_centered_intercept": rule.b[0]}
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
