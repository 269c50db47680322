"""The linear support vector machine."""

import warnings
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import compute_class_weight

from smallval._dataset import Dataset, Predictions
from smallval._validation import (
    BoolArray,
    FloatArray,
    IntArray,
    check_choice,
    check_in_range,
    validate_prediction_data,
    validate_training_data,
)
from smallval.splits import Plan
from smallval.svm._dispatch import fit_binary, predict_held_out


class LinearSVM(ClassifierMixin, BaseEstimator):
    """Linear support vector machine: the model of `SVC(kernel="linear")`, solved exactly.

    It does not scale the features. With more than two classes it fits one SVM for each pair of
    classes, and takes their majority vote, as `SVC` does.

    Parameters
    ----------
    C : float > 0, default=1.0
        The weight of the hinge loss. A smaller value regularises more.
    class_weight : "balanced", dict or None, default=None
        Multiplies `C` for each class. "balanced" is inversely proportional to class frequency.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    coef_ : ndarray of shape (n_classes * (n_classes - 1) / 2, n_features)
        The weights of each pair of classes, with the order and signs of `SVC`.
    intercept_ : ndarray of shape (n_classes * (n_classes - 1) / 2,)
        The intercepts.

    References
    ----------
    C. Cortes and V. Vapnik, "Support-vector networks", Machine Learning 20, 1995.

    Examples
    --------
    >>> import smallval as sv
    >>> model = sv.LinearSVM(C=100).fit([[1.0], [3.0]], ["healthy", "ill"])
    >>> model.predict([[1.9], [2.1]]).tolist()
    ['healthy', 'ill']
    """

    def __init__(self, C: float = 1.0, class_weight: str | dict | None = None) -> None:
        self.C = C
        self.class_weight = class_weight

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the model, with a `ConvergenceWarning` if the solver does not reach the optimum.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features, with no missing value.
        y : array-like of shape (n_samples,)
            The class labels.

        Returns
        -------
        LinearSVM
            The fitted estimator.
        """
        array, self.classes_, labels = validate_training_data(self, X, y)
        data = Dataset(array, labels, self.classes_)
        cost = self._compute_penalties(data, np.ones((1, len(labels))))[0, labels]
        if len(self.classes_) == 2:
            fits = [fit_binary(array, labels, cost)]
        else:
            fits = []
            for first, second in combinations(range(len(self.classes_)), 2):
                rows = (labels == first) | (labels == second)
                w, b, converged = fit_binary(array[rows], 1 * (labels[rows] == second), cost[rows])
                fits.append((-w, -b, converged))  # SVC's pairwise values favour the first class.
        self.coef_, self.intercept_, is_converged = map(np.array, zip(*fits, strict=True))
        warn_nonconvergence(int((~is_converged).sum()))
        return self

    def decision_function(self, X: ArrayLike) -> FloatArray:
        """Compute decision values.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            For two classes, w . x + b, which is positive for `classes_[1]`. Otherwise each class's
            votes plus a confidence within (-1/3, 1/3), as in `SVC`.
        """
        return self._predict_samples(X).scores  # type: ignore[return-value]

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Predict class labels. As in `SVC`, a sample on the boundary gets the later class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predicted labels.
        """
        labels = self._predict_samples(X).labels
        return self.classes_[labels]

    def predict_splits(
        self,
        data: Dataset,
        plan: Plan,
        selected: BoolArray,
        scores: bool,
        tables: FloatArray | None = None,
    ) -> Predictions:
        """Implement `BatchClassifier`. `tables`, if given, is each split's preprocessed `X`."""
        tables = data.finite_values[None] if tables is None else tables
        penalty = self._compute_penalties(data, plan.train)
        n_classes = len(data.classes)
        if n_classes == 2:
            values, n_failures = predict_held_out(tables, data.y, plan, selected, penalty, scores)
            warn_nonconvergence(n_failures)
            return Predictions((values >= 0).astype(np.intp), values if scores else None)

        split = plan.locate_tests()[0]
        has_class = plan.train @ np.eye(n_classes)[data.y] > 0
        pairs = list(combinations(range(n_classes), 2))
        pair_values = np.full((len(split), len(pairs)), np.nan)
        for index, pair in enumerate(pairs):
            is_fitted = has_class[:, pair].all(axis=1)
            if is_fitted.any():
                pair_values[is_fitted[split], index], n_failures = predict_held_out(
                    tables if len(tables) == 1 else tables[is_fitted],
                    1 * (data.y == pair[1]),
                    Plan(plan.train * np.isin(data.y, pair), plan.test).take_splits(is_fitted),
                    selected[is_fitted],
                    penalty[is_fitted].take(pair, axis=1),
                    True,
                )
                warn_nonconvergence(n_failures)
        labels, values = _count_votes(pair_values, n_classes)
        return Predictions(labels, values if scores else None)

    def _predict_samples(self, X: ArrayLike) -> Predictions:
        values = validate_prediction_data(self, X) @ self.coef_.T + self.intercept_
        return decode_pair_values(values, len(self.classes_))

    def _compute_penalties(self, data: Dataset, train: NDArray[Any]) -> FloatArray:
        """Return the weighted C of each class in each split, with shape (n_splits, n_classes)."""
        C = check_in_range("C", self.C, 0, np.inf)
        if isinstance(self.class_weight, dict):
            labels = data.classes[data.y]
            weights = compute_class_weight(self.class_weight, classes=data.classes, y=labels)
            for weight in weights.tolist():
                check_in_range("each value of class_weight", weight, 0, np.inf)
            return np.tile(C * weights, (len(train), 1))
        if check_choice("class_weight", self.class_weight, (None, "balanced")) is None:
            return np.full((len(train), len(data.classes)), C)
        sizes = train @ np.eye(len(data.classes))[data.y]
        mean_sizes = sizes.sum(axis=1) / np.count_nonzero(sizes, axis=1)
        return C * mean_sizes[:, None] / np.maximum(sizes, 1)


def warn_nonconvergence(n_failures: int) -> None:
    """Issue a ConvergenceWarning if `n_failures` is not zero."""
    if n_failures:
        message = f"{n_failures:d} SVM fit(s) did not converge: standardise X or decrease C"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)


def decode_pair_values(values: FloatArray, n_classes: int) -> Predictions:
    """Return the labels and scores of decision `values` with a column for each row of `coef_`."""
    if n_classes == 2:
        return Predictions((values[:, 0] >= 0).astype(np.intp), values[:, 0])
    return Predictions(*_count_votes(-values, n_classes))


def _count_votes(pair_values: FloatArray, n_classes: int) -> tuple[IntArray, FloatArray]:
    """Return the majority class and SVC's one-vs-rest scores, from one-vs-one decision values.

    A value of at least 0 is a vote for the second class of its pair, and NaN is no vote.
    """
    first, second = (np.eye(n_classes)[classes] for classes in np.triu_indices(n_classes, 1))
    votes = (pair_values < 0) @ first + (pair_values >= 0) @ second
    confidence = np.nan_to_num(pair_values) @ (second - first)
    return votes.argmax(axis=1), votes + confidence / (3 * (np.abs(confidence) + 1))
