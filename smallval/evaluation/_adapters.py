"""Adapters that run any scikit-learn estimator as a batched stage, on the caller's own `X`."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.utils.metadata_routing import get_routing_for_object

from smallval._dataset import (
    Dataset,
    Predictions,
    concatenate_predictions,
    has_pairwise_input,
    index_table,
)
from smallval._progress import track_progress
from smallval._validation import BoolArray, FloatArray, IntArray, Seed, check_finite, make_generator
from smallval.evaluation._workers import map_fits
from smallval.splits import Plan, StratifiedFolds, count_groups_per_class, iter_train_indices


def clone_with_seed(estimator: Any, rng: Seed) -> Any:
    """Return a clone of `estimator`, with each `random_state` that is None drawn from `rng`."""
    generator = None if rng is None else make_generator(rng)
    seeds = {
        name: int(generator.integers(2**31))
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None and generator is not None
    }
    return clone(estimator).set_params(**seeds)


def fit_estimator(estimator: Any, data: Dataset) -> Any:
    """Fit a clone of `estimator`, with `data.groups` respected by its inner cross-validation.

    If one of its steps selects no feature, return a classifier that predicts the majority class.
    """
    model, labels = clone(estimator), data.classes[data.y]
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "No features were selected")
            if data.groups is not None and _route_groups(model, data):
                with config_context(enable_metadata_routing=True):
                    return model.fit(data.X, labels, groups=data.groups)
            return model.fit(data.X, labels)
    except ValueError as error:
        if "Found array with 0 feature(s)" not in str(error):  # From sklearn.utils.check_array.
            raise
    from sklearn.dummy import DummyClassifier

    return DummyClassifier().fit(data.X, labels)


def _route_groups(model: Any, data: Dataset) -> bool:
    """Make each default or integer `cv` in `model` grouped, and return whether it uses groups."""
    assert data.groups is not None
    parameters = model.get_params()
    for name, value in parameters.items():
        # RidgeClassifierCV, which has store_cv_results, uses a closed form when cv is None.
        has_closed_form = value is None and f"{name[:-2]}store_cv_results" in parameters
        is_cv = name.rpartition("__")[2] == "cv" and isinstance(value, Integral | None)
        if is_cv and not has_closed_form:
            n_folds = min(value or 5, *count_groups_per_class(data.y, data.groups))
            model.set_params(**{name: StratifiedFolds(max(n_folds, 2), random_state=0)})
    try:
        return bool(get_routing_for_object(model).consumes("fit", ["groups"]))
    except NotImplementedError:  # As for AdaBoostClassifier, which routes no metadata.
        return False


@dataclass(frozen=True)
class EstimatorAdapter:
    """A `BatchSelector` or `BatchClassifier` that fits a clone of `estimator` in each split."""

    estimator: Any

    def select_splits(self, data: Dataset, train: IntArray) -> BoolArray:
        """Implement `BatchSelector`."""
        return np.array([model.get_support() for model in self.fit_splits(data, train)])

    def predict_splits(
        self, data: Dataset, plan: Plan, selected: BoolArray, scores: bool
    ) -> Predictions:
        """Implement `BatchClassifier`."""
        data = group_resampled_copies(data, plan.train)
        is_pairwise = has_pairwise_input(self.estimator)
        predict_split = partial(self._predict_split, data, is_pairwise, scores)
        splits = list(zip(plan.indices(), selected, strict=True))
        return concatenate_predictions(map_fits(predict_split, splits))

    def _predict_split(
        self,
        data: Dataset,
        is_pairwise: bool,
        scores: bool,
        split: tuple[tuple[IntArray, IntArray], BoolArray],
    ) -> Predictions:
        (train, test), columns = split
        subset = data.take_columns(columns)
        if is_pairwise:
            subset = replace(subset, X=index_table(subset.X, train, axis=1))
        with _name_missing_value(data):
            model = fit_estimator(self.estimator, subset.take_rows(train))
            return predict_samples(model, index_table(subset.X, test), data.classes, scores)

    def fit_splits(self, data: Dataset, train: IntArray) -> Iterator[Any]:
        """Yield a clone fitted on each split's training samples."""
        data = group_resampled_copies(data, train)
        for rows in track_progress(iter_train_indices(train), "Selecting", len(train)):
            with _name_missing_value(data):
                model = fit_estimator(self.estimator, data.take_rows(rows))
            yield model


def group_resampled_copies(data: Dataset, train: IntArray) -> Dataset:
    """Make each sample a group if `train` repeats any, so inner splits keep copies together."""
    if data.groups is None and train.max() > 1:
        return replace(data, groups=np.arange(len(data.y)))
    return data


@contextmanager
def _name_missing_value(data: Dataset) -> Iterator[None]:
    """Replace an estimator's error about NaN or infinity with one that names the element."""
    try:
        yield
    except ValueError as error:
        if "contains NaN" in str(error) or "contains infinity" in str(error):
            try:
                values = data.values
            except ValueError:
                raise error from None
            check_finite(values, getattr(data.X, "columns", None))
        raise


def predict_samples(model: Any, X: Any, classes: np.ndarray, scores: bool) -> Predictions:
    """Predict with a fitted `model`, in the order of `classes`."""
    matches = np.asarray(model.predict(X)).reshape(-1, 1) == classes
    if not matches.any(axis=1).all():
        raise ValueError(f"classifier must predict class labels; {type(model).__name__} does not")
    labels = matches.argmax(axis=1)
    if not scores:
        return Predictions(labels)

    def align_columns(values: FloatArray, fill_value: float) -> FloatArray:
        aligned = np.full((len(labels), len(classes)), fill_value)
        aligned[:, (np.asarray(model.classes_)[:, None] == classes).argmax(axis=1)] = values
        return aligned

    probabilities = None
    if hasattr(model, "predict_proba"):
        probabilities = align_columns(model.predict_proba(X), 0.0)
    if hasattr(model, "decision_function"):
        values = model.decision_function(X)
        values = np.column_stack([-values, values]) if values.ndim == 1 else values
        values = align_columns(values, values.min() - 1)
    elif probabilities is not None:
        values = probabilities - 1 / len(classes)
    else:
        raise ValueError(
            f"scores=True needs decision_function or predict_proba; got {type(model).__name__}"
        )
    return Predictions(labels, values[:, 1] if len(classes) == 2 else values, probabilities)
