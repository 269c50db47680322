"""The results of `evaluate` and `bracket`."""

from __future__ import annotations  # Sphinx would evaluate `pd.DataFrame` otherwise.

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from smallval._dataset import Predictions
from smallval._validation import BoolArray, FloatArray, IntArray, check_choice
from smallval.splits import Plan

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Result of `evaluate`: the splits, selected features and held-out predictions.

    Attributes
    ----------
    plan : Plan
        The splits.
    selected : ndarray of bool, shape (n_splits, n_features)
        The features that each split selected.
    y : ndarray of shape (n_samples,)
        The true labels.
    split, row : ndarray of int, shape (n_predictions,)
        The split index and the sample index of each held-out prediction.
    predicted : ndarray of shape (n_predictions,)
        The predicted labels.
    scores : ndarray of shape (n_predictions,) or (n_predictions, n_classes), or None
        With `scores=True`, the decision values: for two classes, higher for the class that sorts
        last, and otherwise a column for each sorted class.
    probabilities : ndarray of shape (n_predictions, n_classes), or None
        With `scores=True`, the predicted probabilities, if the classifier has `predict_proba`.

    Examples
    --------
    >>> import smallval as sv
    >>> data = sv.simulate(40, effects="high", rng=0)
    >>> result = sv.evaluate(data.X, data.y, cv=5, rng=0)
    >>> result.to_frame().columns.tolist()
    ['split', 'n_train', 'n_test', 'n_selected', 'accuracy']
    """

    plan: Plan
    selected: BoolArray
    y: NDArray[Any]
    split: IntArray
    row: IntArray
    predicted: NDArray[Any]
    scores: FloatArray | None
    probabilities: FloatArray | None = None

    @classmethod
    def from_predictions(
        cls,
        classes: NDArray[Any],
        y: IntArray,
        plan: Plan,
        selected: BoolArray,
        predictions: Predictions,
    ) -> Evaluation:
        """Return the result of a classifier stage, with class indices decoded by `classes`."""
        labels, scores, probabilities = predictions
        split, row = plan.locate_tests()
        return cls(plan, selected, classes[y], split, row, classes[labels], scores, probabilities)

    @cached_property
    def split_accuracy(self) -> FloatArray:
        """The accuracy of each split, with shape (n_splits,)."""
        is_correct = self.predicted == self.y[self.row]
        return np.bincount(self.split, is_correct) / np.bincount(self.split)

    @property
    def accuracy(self) -> float:
        """The accuracy, averaged over the splits."""
        return float(self.split_accuracy.sum()) / len(self.split_accuracy)

    @property
    def balanced_accuracy(self) -> float:
        """The mean of the classes' recalls, pooled over all held-out predictions."""
        return float(self._compute_recalls(np.zeros_like(self.split))[0].mean())

    def compute_score(self, metric: str, aggregate: str = "auto") -> float:
        """Compute one of scikit-learn's classification metrics from the held-out predictions.

        With two classes, the positive one is the class that sorts last.

        Parameters
        ----------
        metric : str
            A scikit-learn scoring name, such as "f1", "matthews_corrcoef", "roc_auc" or
            "neg_brier_score". Metrics of decision values or probabilities need `scores=True`.
        aggregate : {"auto", "pooled", "averaged"}, default="auto"
            "pooled" scores all predictions together. "averaged" is the mean over the splits, as
            from `cross_val_score`. "auto" averages accuracy, like the `accuracy` attribute. It
            also averages ROC AUC and average precision, because different models' decision values
            share no scale, over the splits that test every class; if there is none, as in
            leave-one-out, it pools them. It pools every other metric, since a small test set can
            leave precision or recall undefined.

        Returns
        -------
        float
            The score. Higher is better.

        Examples
        --------
        >>> import smallval as sv
        >>> data = sv.simulate(40, effects="high", rng=0)
        >>> result = sv.evaluate(data.X, data.y, scores=True, rng=0)
        >>> result.compute_score("roc_auc") > 0.9
        True
        """
        check_choice("aggregate", aggregate, ("auto", "pooled", "averaged"))
        if aggregate == "averaged" or (aggregate == "auto" and metric == "accuracy"):
            return float(self.compute_split_scores(metric).mean())
        if metric == "balanced_accuracy":
            return self.balanced_accuracy
        subsets = []
        if aggregate == "auto" and str(metric).startswith(("roc_auc", "average_precision")):
            n_classes = len(set(self.y))
            subsets = [
                s for s in self._index_splits() if len(set(self.y[self.row[s]])) == n_classes
            ]
        return float(self._score_subsets(metric, subsets or [np.arange(len(self.row))]).mean())

    def compute_split_scores(self, metric: str) -> FloatArray:
        """Compute a metric in each split, as `cross_val_score` does.

        Parameters
        ----------
        metric : str
            A scikit-learn scoring name, as in `compute_score`.

        Returns
        -------
        ndarray of shape (n_splits,)
            The scores.
        """
        if metric == "accuracy":
            return self.split_accuracy
        if metric != "balanced_accuracy":
            return self._score_subsets(metric, self._index_splits())
        recalls, cell_splits = self._compute_recalls(self.split)
        return np.bincount(cell_splits, recalls) / np.bincount(cell_splits)

    def _compute_recalls(self, subset: IntArray) -> tuple[FloatArray, IntArray]:
        """Return the recall of each class that occurs in each `subset`, and that subset's index."""
        codes = np.unique(self.y, return_inverse=True)[1]
        cells, cell = np.unique(subset * len(codes) + codes[self.row], return_inverse=True)
        is_correct = self.predicted == self.y[self.row]
        return np.bincount(cell, is_correct) / np.bincount(cell), cells // len(codes)

    def _index_splits(self) -> list[IntArray]:
        return np.split(np.arange(len(self.split)), np.flatnonzero(np.diff(self.split)) + 1)

    def _score_subsets(self, metric: str, subsets: list[IntArray]) -> FloatArray:
        from smallval.evaluation._scoring import score_subsets  # Imports sklearn.metrics.

        return score_subsets(self, metric, subsets)

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the splits.

        Returns
        -------
        DataFrame
            A row for each split, with columns split, n_train, n_test, n_selected and accuracy.
        """
        import pandas as pd

        return pd.DataFrame(
            {
                "split": np.arange(len(self.selected)),
                "n_train": self.plan.train.sum(axis=1),
                "n_test": np.bincount(self.split),
                "n_selected": self.selected.sum(axis=1),
                "accuracy": self.split_accuracy,
            }
        )

    def __repr__(self) -> str:
        return (
            f"Evaluation(accuracy={self.accuracy:.3f}, "
            f"balanced_accuracy={self.balanced_accuracy:.3f}, splits={len(self.selected)})"
        )


class Bracket(NamedTuple):
    """Result of `bracket`: two evaluations on the same splits.

    Attributes
    ----------
    nested : Evaluation
        With features selected on each split's training samples.
    leaky : Evaluation
        With features selected once on all samples, which has selection bias.
    """

    nested: Evaluation
    leaky: Evaluation
