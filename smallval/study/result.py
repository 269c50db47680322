"""The result of `assess`, and the records in it."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from smallval.evaluation import Evaluation
from smallval.inference import Calibration, Interval, PermutationTest, PredictiveValues
from smallval.study.description import Characteristic, MissingData
from smallval.study.external.validation import ExternalSample, ExternalValidation
from smallval.study.methods import describe_methods
from smallval.study.performance import RocCurve
from smallval.study.sample_size import SampleSizeEstimate

SUMMARY_EFFECT_COUNT = 20


class SubjectSummary(NamedTuple):
    """How the rows were assigned to subjects.

    Attributes
    ----------
    source : {"given", "column", "copies", "independent", "rows"}
        Given by the user; inferred from `columns`; inferred from copies and near-copies; stated to
        be independent; or one subject per row, since nothing was found.
    columns : list of str
        The columns that joined rows.
    """

    source: str
    columns: list[str]


class BatchSummary(NamedTuple):
    """How far the batch can explain the result.

    Attributes
    ----------
    column : str or None
    n_batches : int
    label_accuracy : float
        The leave-one-out balanced accuracy of predicting the label from the batch alone.
    confounded : bool
        Whether each batch contains one class. No test is then possible, and the p-value is 1.
    held_out_accuracy : float or None
        The model's balanced accuracy with whole batches held out, where that is possible.
    """

    column: str | None
    n_batches: int
    label_accuracy: float
    confounded: bool
    held_out_accuracy: float | None


class LabelProxySummary(NamedTuple):
    """Features that alone nearly give the label, such as a rating that defines the diagnosis.

    Attributes
    ----------
    columns : list of str
    label_accuracy : float
        The balanced accuracy of the best of them alone.
    balanced_accuracy_without : Interval or None
        The model's score without them, if any other feature remains.
    """

    columns: list[str]
    label_accuracy: float
    balanced_accuracy_without: Interval | None


class GroupReliance(NamedTuple):
    """A model's reliance on one group of correlated features.

    Attributes
    ----------
    features : list of str
        A feature, then those whose absolute Spearman correlation with it is at least 0.8.
    estimate : float
        The mean squared change in the model's held-out output when the group is permuted, as a
        fraction of that when all features are. It is the mean over the refits.
    low, high : float
        The least and the greatest value among the refits. This is not a confidence interval.
    """

    features: list[str]
    estimate: float
    low: float
    high: float


class Reliance(NamedTuple):
    """What the model relies on. Correlation and interactions keep the fractions from summing to 1.

    Attributes
    ----------
    groups : list of GroupReliance
        Up to ten groups that the final model nominates, in decreasing order of reliance.
    remainder : float or None
        The reliance on all other features together, if there are any.
    n_refits : int
        The number of refits, each of which held out a different fold.
    n_refits_agreeing : int
        The number of refits that relied most on the first group.
    """

    groups: list[GroupReliance]
    remainder: float | None
    n_refits: int
    n_refits_agreeing: int


class AddedValue(NamedTuple):
    """What the features add to the covariates, on the rows that have every covariate.

    Attributes
    ----------
    covariates : list of str
    n_rows, n_subjects : int
        What was analysed.
    baseline, combined, difference : Interval
        The balanced accuracy of the covariates alone and with the features, and the gain.
    baseline_auc, combined_auc, auc_difference : Interval or None
        The same for the AUC. None for more than two classes.
    p_value : float
        For independence of the features and the label, given the covariates and any batch.
    permutations : int
        The number of sign flips behind `p_value`.
    test_verdict : {"significant", "not significant", "borderline", "not tested"}
    """

    covariates: list[str]
    n_rows: int
    n_subjects: int
    baseline: Interval
    combined: Interval
    difference: Interval
    baseline_auc: Interval | None
    combined_auc: Interval | None
    auc_difference: Interval | None
    p_value: float
    permutations: int
    test_verdict: str


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """Result of `assess`. Scores are fractions, and sizes count subjects.

    Attributes
    ----------
    n_rows, n_features, n_subjects : int
        What was analysed. The subjects are assumed to be independent.
    subjects : SubjectSummary
        How the rows were assigned to subjects.
    classes : list of str
        The negative and the positive class or, if there are more, all of them in sorted order.
    positive, negative : str or None
        The two classes. None if there are more.
    class_counts, class_subjects : dict of str to int
        The number of rows, and of subjects, in each class.
    effective_subjects : float
        The number of subjects in equal classes that would give as precise a balanced accuracy.
    missing_data : MissingData
    characteristics : list of Characteristic
        The distributions of up to twelve features: demographics, then the largest effects.
    batch : BatchSummary or None
        If there are batches, both permutation tests permute the labels within them.
    confounders : list of str
        Other columns that act like a batch. The tests do not adjust for them.
    label_proxy : LabelProxySummary or None
        Features that alone nearly give the label.
    model_name : str
        The model that was assessed: a name that `make_model` accepts, or "custom".
    model_description : str
        That model, in words.
    folds, repeats : int
        The shape of the repeated cross-validation.
    seed : int or None
        The seed, if `rng` was an integer.
    chance : float
        The balanced accuracy of guessing: 1 over the number of classes.
    balanced_accuracy : Interval
        The mean of the classes' recalls, with its 95% confidence interval.
    sensitivity, specificity, auc : Interval or None
        Estimates with 95% confidence intervals. None for more than two classes.
    recalls : dict of str to Interval
        The fraction of each class that is predicted correctly.
    confusion_matrix : dict of str to dict of str to float
        By true class, then by predicted class: the class's subjects, divided as its held-out
        predictions are.
    roc : dict of str to RocCurve
        The curve of the positive class or, with more than two, of each class against the rest.
    calibration : dict of str to Calibration, or None
        For the same classes. None if the model gives no probabilities.
    prevalence : float or None
        The argument of `assess`.
    predictive_values : PredictiveValues or None
        At `prevalence`, or else at that among the subjects. None for more than two classes.
    reliance : Reliance or None
        What the model relies on. None if it is constant, or cannot predict permuted rows.
    permutation : PermutationTest
        The test statistic and its null distribution.
    added_value : AddedValue or None
        What the features add to the covariates, if there are any. `effects` and `trusted_features`
        are then adjusted for them. Every other result is that of the features alone.
    held_out : DataFrame
        Every held-out prediction: its `repeat`, `fold` and `row`, the row's `label` and the
        `predicted_label`. With two classes, `positive` and `predicted` are those labels as
        booleans, a higher `score` favours the positive class, and `probability` is that class's
        probability at the training prevalence. With more, each class has a `probability_CLASS`.
        A model without `predict_proba` gives no probabilities.
    effects : DataFrame
        Each feature's standardised mean difference (positive minus negative class), raw and
        shrunk, its 95% interval and its family-wise p-value, strongest first. With more than two
        classes, the difference is that of the `class` that stands out most, from the other classes.
    trusted_features : list of str
        The columns whose family-wise p-value is at most 0.05.
    learning_curve : DataFrame
        The balanced accuracy when training on subsamples.
    forecast : DataFrame
        The balanced accuracy expected at larger sample sizes, with an 80% range. It has no rows
        for more than two classes.
    can_forecast : bool
        False if there are more than two classes, or if a class has fewer than 8 subjects. Any
        forecast is then the pilot's own accuracy.
    needed : list of SampleSizeEstimate
        The number of subjects for `target` and for `width`.
    notes : list of str
        What was assumed, and what to check.
    test : ExternalSample or None
        The description of the test set.
    external : ExternalValidation or None
        The final model's performance on the test set, if that has labels.
    predictions : DataFrame or None
        With the index of the test set: its ID columns, any `label`, `predicted_label`, and the
        positive class's `probability` or, with more classes, each one's `probability_CLASS`.
        A model without `predict_proba` gives `score` in their place.
    input_paths : list of Path
        The files that were read, which `write_report` never replaces.
    model : estimator
        The final model, fitted on all rows. It takes a table like `X`.
    """

    n_rows: int
    n_features: int
    n_subjects: int
    subjects: SubjectSummary
    classes: list[str]
    positive: str | None
    negative: str | None
    class_counts: dict[str, int]
    class_subjects: dict[str, int]
    effective_subjects: float
    missing_data: MissingData
    characteristics: list[Characteristic]
    batch: BatchSummary | None
    confounders: list[str]
    label_proxy: LabelProxySummary | None
    model_name: str
    model_description: str
    folds: int
    repeats: int
    seed: int | None
    chance: float
    balanced_accuracy: Interval
    sensitivity: Interval | None
    specificity: Interval | None
    auc: Interval | None
    recalls: dict[str, Interval]
    confusion_matrix: dict[str, dict[str, float]]
    roc: dict[str, RocCurve]
    calibration: dict[str, Calibration] | None
    prevalence: float | None
    predictive_values: PredictiveValues | None
    reliance: Reliance | None
    permutation: PermutationTest
    added_value: AddedValue | None
    held_out: pd.DataFrame
    effects: pd.DataFrame
    trusted_features: list[str]
    learning_curve: pd.DataFrame
    forecast: pd.DataFrame
    can_forecast: bool
    needed: list[SampleSizeEstimate]
    notes: list[str]
    test: ExternalSample | None
    external: ExternalValidation | None
    predictions: pd.DataFrame | None
    input_paths: list[Path]
    model: Any

    @property
    def p_value(self) -> float:
        """The permutation test's p-value, for independence of the features and the label."""
        return self.permutation.p_value

    @property
    def methods(self) -> str:
        """The statistical methods, for a paper."""
        return self.to_dict()["methods"]

    def to_dict(self) -> dict[str, Any]:
        """Return the summary as JSON-serialisable values, with the 20 strongest effects."""
        summary: dict[str, Any] = {}
        for name in (field.name for field in fields(self)):
            if name == "permutation":
                summary |= {"permutations": len(self.permutation.null), "p_value": self.p_value}
                summary["test_statistic"] = self.permutation.statistic_name
                summary["test_verdict"] = self.permutation.verdict
            elif name == "effects":
                summary[name] = to_plain(self.effects.head(SUMMARY_EFFECT_COUNT))
            elif name not in ("held_out", "predictions", "input_paths", "model"):
                summary[name] = to_plain(getattr(self, name))
        if self.external is None:
            del summary["external"]
        return summary | {"methods": describe_methods(summary)}

    def __repr__(self) -> str:
        estimate, low, high = self.balanced_accuracy
        added = f"added_value.p_value={self.added_value.p_value:.3g}, " if self.added_value else ""
        classes = f"classes={self.classes}" if self.auc is None else f"positive={self.positive!r}"
        return (
            f"Assessment(n_subjects={self.n_subjects}{format_caveats(self)}, {classes}, "
            f"model={self.model_name!r}, "
            f"balanced_accuracy={estimate:.2f} [{low:.2f}, {high:.2f}], "
            f"p_value={self.p_value:.3g}, {added}trusted_features={len(self.trusted_features)})"
        )


def format_caveats(result: Any) -> str:
    """Return the batch, confounders and label proxies of `result`, for its repr."""
    caveats = ""
    if result.batch is not None:
        caveats += f", batch={result.batch.column!r}, confounded={result.batch.confounded}"
    if result.confounders:
        caveats += f", confounders={result.confounders}"
    if result.label_proxy is not None:
        caveats += f", label_proxy={result.label_proxy.columns}"
    return caveats


def to_plain(value: Any) -> Any:
    """Convert DataFrames and named tuples, at any depth, to lists and dicts."""
    if isinstance(value, pd.DataFrame):
        return value.to_dict("records")
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {name: to_plain(item) for name, item in value.items()}
    return list(map(to_plain, value)) if isinstance(value, list) else value


def tabulate_predictions(run: Evaluation, classes: list[str], fold_count: int) -> pd.DataFrame:
    """Return `Assessment.held_out`."""
    names = np.array(classes, object)
    labels = run.y[run.row]
    columns: dict[str, Any] = {"repeat": run.split // fold_count, "row": run.row}
    if len(classes) == 2:
        columns |= {"positive": labels == 1, "score": run.scores, "predicted": run.predicted == 1}
    columns["fold"] = run.split % fold_count
    columns["label"] = names[labels]
    columns["predicted_label"] = names[run.predicted]
    if run.probabilities is not None and len(classes) == 2:
        columns["probability"] = run.probabilities[:, 1]
    elif run.probabilities is not None:
        for name, probabilities in zip(classes, run.probabilities.T, strict=True):
            columns[f"probability_{name}"] = probabilities
    return pd.DataFrame(columns)
