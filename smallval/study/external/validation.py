"""The final model's predictions for a test set, and its scores on the labelled rows."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from smallval import inference
from smallval._dataset import Predictions
from smallval.evaluation import predict_samples
from smallval.inference import Calibration, Interval, PredictiveValues
from smallval.study.arguments import StudyData
from smallval.study.description import (
    Characteristic,
    MissingData,
    summarise_columns,
    summarise_missing_values,
)
from smallval.study.external.preparation import ExternalData
from smallval.study.performance import HeldOutPredictions, RocCurve


class ExternalSample(NamedTuple):
    """The description of a test set, with or without labels.

    Attributes
    ----------
    source : dict or None
        For a file, its `file`, `sha256`, `form`, `header_row` and `metadata`.
    n_rows, n_subjects : int
        What was predicted.
    has_compared_ids : bool
        Whether IDs were compared with the study's. Rows always are.
    predicted_counts : dict of str to int
        The number of rows that were assigned to each class.
    missing_data : MissingData
        Of the rows that were scored or, if none was, of all rows.
    characteristics : list of Characteristic
        Of the same rows, for the features of `Assessment.characteristics`.
    """

    source: dict[str, Any] | None
    n_rows: int
    n_subjects: int
    has_compared_ids: bool
    predicted_counts: dict[str, int]
    missing_data: MissingData
    characteristics: list[Characteristic]


class ExternalValidation(NamedTuple):
    """The final model's performance on the labelled rows of a test set.

    Each attribute is as in `Assessment`, but the 95% confidence intervals have no design effect. A
    score is None, and a class has no recall, if a class that it needs has no row.

    Attributes
    ----------
    n_rows, n_subjects : int
    class_counts, class_subjects : dict of str to int
    balanced_accuracy, sensitivity, specificity, auc : Interval or None
    recalls : dict of str to Interval
    confusion_matrix : dict of str to dict of str to float
    roc : dict of str to RocCurve
    calibration : dict of str to Calibration, or None
    predictive_values : PredictiveValues or None
    """

    n_rows: int
    n_subjects: int
    class_counts: dict[str, int]
    class_subjects: dict[str, int]
    balanced_accuracy: Interval | None
    sensitivity: Interval | None
    specificity: Interval | None
    auc: Interval | None
    recalls: dict[str, Interval]
    confusion_matrix: dict[str, dict[str, float]]
    roc: dict[str, RocCurve]
    calibration: dict[str, Calibration] | None
    predictive_values: PredictiveValues | None


class ExternalResult(NamedTuple):
    """The attributes of `Assessment` that a test set gives."""

    test: ExternalSample | None = None
    external: ExternalValidation | None = None
    predictions: pd.DataFrame | None = None


def assess_test_set(
    model: Any,
    test: ExternalData | None,
    data: StudyData,
    described_columns: list[str],
    prevalence: float | None,
) -> ExternalResult:
    """Apply the final `model` of the study `data` to `test`, if there is one."""
    if test is None:
        return ExternalResult()
    try:
        predictions = predict_samples(model, test.X, data.labels.classes, scores=True)
    except ValueError as error:
        cause = str(error).strip().partition("\n")[0]
        raise ValueError(f"model cannot predict test: {cause}") from error
    return ExternalResult(
        _describe_sample(test, predictions, data, described_columns),
        _score_predictions(test, predictions, data.class_names, prevalence),
        _tabulate_predictions(test, predictions, data.class_names),
    )


def _tabulate_predictions(
    test: ExternalData, predictions: Predictions, classes: list[str]
) -> pd.DataFrame:
    """Return `Assessment.predictions`."""
    names = np.array([*classes, None], object)  # An index of -1 gives None.
    columns: dict[str, Any] = {}
    if (test.y >= 0).any():
        columns["label"] = names[test.y]
    columns["predicted_label"] = names[predictions.labels]
    has_probabilities = predictions.probabilities is not None
    prefix = "probability" if has_probabilities else "score"
    values = np.asarray(predictions.probabilities if has_probabilities else predictions.scores)
    if len(classes) == 2:
        columns[prefix] = values[:, 1] if has_probabilities else values
    else:
        columns |= {f"{prefix}_{name}": values[:, label] for label, name in enumerate(classes)}
    ids = test.table.ids
    if test.table.source is None:  # The levels of a DataFrame's index are among its `ids`.
        ids = ids.drop(columns=[name or "index" for name in ids.index.names], errors="ignore")
    ids = ids.rename(columns={name: f"{name} (input)" for name in ["row", *columns]})
    return ids.assign(**columns)


def _describe_sample(
    test: ExternalData, predictions: Predictions, data: StudyData, columns: list[str]
) -> ExternalSample:
    """Return the description of `test`, with the distributions of the features `columns`."""
    classes = data.class_names
    counts = np.bincount(predictions.labels, minlength=len(classes))
    rows = (test.y >= 0) | (test.y < 0).all()
    features = test.features[rows]
    return ExternalSample(
        test.table.source,
        len(test.y),
        int(test.subject.max() + 1),
        test.has_compared_ids,
        dict(zip(classes, counts.tolist(), strict=True)),
        summarise_missing_values(features, test.y[rows], classes),
        summarise_columns(features[columns], test.y[rows], classes, data.screening.features),
    )


def _score_predictions(
    test: ExternalData, predictions: Predictions, classes: list[str], prevalence: float | None
) -> ExternalValidation | None:
    """Return the performance on the labelled rows of `test`, or None if it has none."""
    rows = test.y >= 0
    if not rows.any():
        return None
    y = test.y[rows]
    subject = pd.factorize(test.subject[rows])[0]
    predicted, scores, probabilities = predictions
    assert scores is not None
    held_out = HeldOutPredictions(
        classes,
        y,
        subject,
        predicted[rows],
        scores[rows],
        None if probabilities is None else probabilities[rows],
    )
    is_correct = held_out.predicted == y
    recalls = {
        name: inference.estimate_test_recall(is_correct[y == label], subject[y == label])
        for label, name in enumerate(classes)
        if label in y
    }
    is_binary = len(classes) == 2
    accuracy = auc = None
    if len(recalls) == len(classes):
        accuracy = inference.estimate_test_balanced_accuracy(is_correct, y, subject)
        auc = inference.estimate_test_auc(y == 1, scores[rows], subject) if is_binary else None
    return ExternalValidation(
        n_rows=len(y),
        n_subjects=int(subject.max() + 1),
        class_counts={name: int((y == label).sum()) for label, name in enumerate(classes)},
        class_subjects=held_out.count_subjects(),
        balanced_accuracy=accuracy,
        sensitivity=recalls.get(classes[1]) if is_binary else None,
        specificity=recalls.get(classes[0]) if is_binary else None,
        auc=auc,
        recalls=recalls,
        confusion_matrix=held_out.compute_confusion_matrix(),
        roc=held_out.compute_roc_curves(),
        calibration=held_out.compute_calibration(),
        predictive_values=held_out.compute_predictive_values(list(recalls.values()), prevalence),
    )
