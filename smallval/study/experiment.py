"""One model on one screened study: its cross-validations, permutation test and final fit."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags

from smallval import inference
from smallval._dataset import Dataset
from smallval._validation import FloatArray
from smallval.evaluation import (
    Evaluation,
    clone_with_seed,
    fit_estimator,
    make_classifier_stage,
    make_dataset,
    predict_held_out,
)
from smallval.inference import Interval, PermutationTest
from smallval.models import PilotModel, SmallSampleClassifier, make_model
from smallval.splits import Plan, compute_balanced_weights
from smallval.study.arguments import StudyData
from smallval.study.inputs import mask_columns
from smallval.study.reader.text import format_list
from smallval.study.result import BatchSummary, LabelProxySummary
from smallval.study.screening import compute_label_accuracy

LEARNING_CURVE_FRACTIONS = (0.4, 0.6, 0.8)  # Of the subjects.
LEARNING_CURVE_FOLDS = 5
LEARNING_CURVE_REPEATS = 4
# These are tested by refitting on each permutation, which is too slow for the other named models.
REFITTED_MODEL_NAMES = ("svm", "custom")


@dataclass(frozen=True, eq=False)
class Experiment:
    """A model, with the form of the study's features that it takes.

    Attributes
    ----------
    data : StudyData
    model : estimator
    X : ndarray or DataFrame
        The encoded matrix if `is_encoded`, else the caller's table with excluded columns set to 0.
    is_encoded : bool
    name : str
        A name that `make_model` accepts, or "custom".
    """

    data: StudyData
    model: Any
    X: Any
    is_encoded: bool
    name: str

    @classmethod
    def from_study(
        cls, data: StudyData, matrix: FloatArray, model: Any, rng: np.random.Generator
    ) -> Self:
        """Validate `model`, seed each step of it that has no seed, and choose its input."""
        if model is None or type(model) is SmallSampleClassifier:
            model = "default"
        elif type(model) is PilotModel and model.get_params() == PilotModel().get_params():
            model = "svm"
        if isinstance(model, str):
            return cls(data, clone_with_seed(make_model(model), rng), matrix, True, model)
        if isinstance(model, PilotModel):
            return cls(data, model, matrix, True, "custom")
        has_scores = hasattr(model, "decision_function") or hasattr(model, "predict_proba")
        if isinstance(model, type) or not (has_scores and hasattr(model, "get_params")):
            raise ValueError(
                "model must be a scikit-learn classifier with decision_function or predict_proba; "
                f"got {type(model).__name__}"
            )
        if hasattr(model, "__sklearn_tags__") and get_tags(model).input_tags.pairwise:
            raise ValueError("model must take features, not a precomputed kernel or distances")
        X = mask_columns(data.X, data.encoder.ignore)
        return cls(data, clone_with_seed(model, rng), X, False, "custom")

    def fit_final_model(self) -> Any:
        """Return the model fitted on all rows, as an estimator that takes the caller's table."""
        encoder = self.data.encoder
        try:
            fitted = fit_estimator(self.model, self.make_dataset())
        except ValueError as error:
            cause = str(error).strip().partition("\n")[0]
            if encoder.ignore and not self.is_encoded:
                cause += f" (set to 0, unless passed as `keep`: {format_list([*encoder.ignore])})"
            raise ValueError(f"model cannot be fitted on X: {cause}") from error
        if self.is_encoded:
            return Pipeline([("encode", encoder), ("model", fitted)])
        if not encoder.ignore:
            return fitted
        mask = FunctionTransformer(mask_columns, kw_args={"names": encoder.ignore})
        return Pipeline([("mask", mask), ("model", fitted)])

    def cross_validate(self, rng: np.random.Generator) -> Evaluation:
        """Run repeated stratified cross-validation over subjects."""
        labels = self.data.labels
        groups = self.data.screening.subjects.codes
        return inference.cross_validate(
            self.X, labels.codes, groups, self.model, rng, classes=labels.classes
        )

    def run_permutation_test(self, count: int, rng: np.random.Generator) -> PermutationTest:
        """Test against `count` permutations of the labels, within any batches."""
        labels = self.data.labels
        groups = self.data.screening.subjects.codes
        blocks = self.data.blocks
        if self.name not in REFITTED_MODEL_NAMES:
            return inference.association_test(
                self.X, labels.codes, groups, rng, count, blocks=blocks
            )
        return inference.permutation_test(
            self.X,
            labels.codes,
            groups,
            self.model,
            rng,
            count,
            blocks=blocks,
            classes=labels.classes,
        )

    def compute_learning_curve(self, accuracy: float, rng: np.random.Generator) -> pd.DataFrame:
        """Return balanced accuracy by the number of training subjects, ending at `accuracy`."""
        labels = self.data.labels
        groups = self.data.screening.subjects.codes
        subject_count = int(groups.max() + 1)
        accuracies = {}
        for fraction in LEARNING_CURVE_FRACTIONS:
            size = round(fraction * subject_count)
            with suppress(ValueError):  # The subset is too small for the folds, or for the model.
                curve = inference.learning_curve(
                    self.X,
                    labels.classes[labels.codes],
                    [size],
                    groups=groups if subject_count < len(groups) else None,
                    metric="balanced_accuracy",
                    repeats=LEARNING_CURVE_REPEATS,
                    rng=rng,
                    cv=LEARNING_CURVE_FOLDS,
                    classifier=self.model,
                )
                accuracies[round(size * (1 - 1 / LEARNING_CURVE_FOLDS))] = curve.iloc[0, 1]
        fold_count = inference.choose_fold_count(labels.codes, groups)
        accuracies[round(subject_count * (1 - 1 / fold_count))] = accuracy
        return pd.DataFrame({"n": accuracies.keys(), "accuracy": accuracies.values()})

    def summarise_batches(self) -> BatchSummary | None:
        """Return how far the batch can explain the scores, if there are batches."""
        screening = self.data.screening
        if screening.batches is None:
            return None
        return BatchSummary(
            column=screening.batches.column,
            n_batches=int(screening.batches.codes.max() + 1),
            label_accuracy=compute_label_accuracy(screening.batches.codes, self.data.labels.codes),
            confounded=screening.is_confounded,
            held_out_accuracy=self.score_held_out_batches(),
        )

    def summarise_label_proxies(self, rng: np.random.Generator) -> LabelProxySummary | None:
        """Return the features that nearly give the label, if any, and the score without them."""
        proxies = self.data.screening.label_proxies
        if not proxies:
            return None
        score = self.score_without(list(proxies), rng)
        return LabelProxySummary(list(proxies), max(proxies.values()), score)

    def score_held_out_batches(self) -> float | None:
        """Return the balanced accuracy with whole batches held out, or None if a class has one."""
        assert self.data.screening.batches is not None
        y = self.data.labels.codes
        groups = self.data.screening.subjects.codes
        folds = self.data.screening.batches.codes % inference.FOLDS
        test = folds == np.unique(folds)[:, None]
        # A subject with rows in a held-out batch is left out of training entirely.
        train = np.array([~np.isin(groups, groups[rows]) for rows in test])
        if min(train[:, y == label].sum(axis=1).min() for label in np.unique(y)) < 2:
            return None
        plan = Plan(train.astype(np.int32), test)
        stage = make_classifier_stage(self.model, None)
        with suppress(ValueError):  # A custom model may need more training rows.
            predicted = predict_held_out(stage, self.make_dataset(), plan).labels
            _, rows = plan.locate_tests()
            return min(1.0, float(compute_balanced_weights(y)[rows] @ (predicted == y[rows])))
        return None

    def score_without(self, names: list[str], rng: np.random.Generator) -> Interval | None:
        """Return the balanced accuracy without the features `names`, if any other remains."""
        encoder = self.data.encoder
        is_retained = ~np.isin(encoder.sources_, names)
        if not is_retained.any():
            return None
        if self.is_encoded:
            X = np.ascontiguousarray(self.X[:, is_retained])
        else:
            X = mask_columns(self.X, names)
        with suppress(ValueError):  # A custom model may depend on those features.
            run = replace(self, X=X).cross_validate(rng)
            groups = self.data.screening.subjects.codes
            return inference.compute_class_scores(run, groups).balanced_accuracy
        return None

    def make_dataset(self) -> Dataset:
        """Return `X` and the labels, with the subjects as groups if any has several rows."""
        groups = self.data.screening.subjects.codes
        is_grouped = groups.max() + 1 < len(groups)
        dataset = make_dataset(self.X, self.data.labels.codes, groups if is_grouped else None)
        return replace(dataset, classes=self.data.labels.classes)
