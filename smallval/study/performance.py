"""The confusion matrix, ROC curves and calibration of held-out predictions, by class name."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from sklearn.metrics import auc, roc_curve

from smallval._validation import FloatArray, IntArray
from smallval.evaluation import Evaluation
from smallval.inference import (
    Calibration,
    Interval,
    PredictiveValues,
    compute_calibration,
    compute_predictive_values,
)

MAX_ROC_POINT_COUNT = 201


class RocCurve(NamedTuple):
    """The ROC curve of one class against the rest, with all held-out predictions pooled.

    Attributes
    ----------
    area : float
        The area under this curve. In a cross-validation it differs from `Assessment.auc`, which
        compares only samples of the same fold.
    false_positive_rate, true_positive_rate : list of float
        At most 201 points of the curve.
    """

    area: float
    false_positive_rate: list[float]
    true_positive_rate: list[float]


@dataclass(frozen=True)
class HeldOutPredictions:
    """Predictions of a cross-validation or of a test set. Each array has a row per prediction.

    `y` and `predicted` are indices into `classes`. `scores` and `probabilities` are as in
    `Evaluation`.
    """

    classes: list[str]
    y: IntArray
    subject: IntArray
    predicted: IntArray
    scores: FloatArray
    probabilities: FloatArray | None

    @classmethod
    def from_evaluation(cls, run: Evaluation, classes: list[str], subject: IntArray) -> Self:
        """Return the predictions of the cross-validation `run`, given each sample's `subject`."""
        assert run.scores is not None
        rows = run.row
        return cls(
            classes, run.y[rows], subject[rows], run.predicted, run.scores, run.probabilities
        )

    def count_subjects(self) -> dict[str, int]:
        """Return the number of subjects that have a sample in each class."""
        return {
            name: len(np.unique(self.subject[self.y == label]))
            for label, name in enumerate(self.classes)
        }

    def compute_confusion_matrix(self) -> dict[str, dict[str, float]]:
        """Divide each true class's subjects among the predicted classes, as its predictions are."""
        class_count = len(self.classes)
        matrix = {}
        for label, (name, subject_count) in enumerate(self.count_subjects().items()):
            counts = np.bincount(self.predicted[self.y == label], minlength=class_count)
            cells = counts * subject_count / max(int(counts.sum()), 1)
            matrix[name] = dict(zip(self.classes, cells.tolist(), strict=True))
        return matrix

    def compute_roc_curves(self) -> dict[str, RocCurve]:
        """Return the curve of each target class, if both it and another class occur."""
        # With several classes, decision values may have an arbitrary offset in each row.
        has_probabilities = self.scores.ndim == 2 and self.probabilities is not None
        values = self.probabilities if has_probabilities else self.scores
        assert values is not None
        return {
            name: _compute_roc_curve(
                self.y == label, values[:, label] if values.ndim > 1 else values
            )
            for label, name in self._iter_target_classes()
            if 0 < (self.y == label).mean() < 1
        }

    def compute_calibration(self, design_effect: float = 1.0) -> dict[str, Calibration] | None:
        """Return the calibration of each target class, or None if there are no probabilities."""
        if self.probabilities is None:
            return None
        probabilities = self.probabilities.clip(0, 1)  # Rounding can exceed 1.
        return {
            name: compute_calibration(
                self.y == label, probabilities[:, label], self.subject, design_effect=design_effect
            )
            for label, name in self._iter_target_classes()
        }

    def compute_predictive_values(
        self, recalls: list[Interval], prevalence: float | None
    ) -> PredictiveValues | None:
        """Return the values at `prevalence`, or else at the subjects' own, for two `recalls`."""
        if len(self.classes) != 2 or len(recalls) != 2:
            return None
        negative_count, positive_count = self.count_subjects().values()
        prevalence = prevalence or positive_count / (negative_count + positive_count)
        return compute_predictive_values(recalls[1], recalls[0], prevalence)

    def _iter_target_classes(self) -> Iterator[tuple[int, str]]:
        """Yield the index and name of the positive class or, with more than two, of each class."""
        is_binary = len(self.classes) == 2
        yield from [(1, self.classes[1])] if is_binary else enumerate(self.classes)


def _compute_roc_curve(is_positive: np.ndarray, scores: FloatArray) -> RocCurve:
    rates = roc_curve(is_positive, scores)[:2]
    area = float(auc(*rates))
    if len(rates[0]) > MAX_ROC_POINT_COUNT:
        distances = np.linspace(0, 2, MAX_ROC_POINT_COUNT)  # Along both axes together.
        rates = [np.interp(distances, sum(rates), values) for values in rates]
    return RocCurve(area, *(values.round(4).tolist() for values in rates))
