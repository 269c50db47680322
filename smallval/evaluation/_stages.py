"""Turn estimators into batched stages, and run a classifier stage."""

from dataclasses import replace
from typing import Any

import numpy as np

from smallval._dataset import Dataset, Predictions, concatenate_predictions
from smallval._validation import BoolArray, IntArray, Seed
from smallval.evaluation._adapters import EstimatorAdapter, clone_with_seed
from smallval.models import BatchClassifier, BatchPipeline, BatchSelector, Standardizer
from smallval.selection import MRMR, TTest
from smallval.splits import Plan
from smallval.svm import LinearSVM

# A subclass that overrides one of these no longer matches its parent's batched method.
OVERRIDABLE_METHODS = {
    *("fit", "predict", "decision_function", "predict_proba"),
    *("_select", "get_support", "_get_support_mask"),
}


def is_pipeline(estimator: Any) -> bool:
    """Return whether `estimator` is a `Pipeline`, without the slow import of that class."""
    return hasattr(estimator, "steps") and hasattr(estimator, "named_steps")


def make_selector_stage(selector: Any, rng: Seed) -> BatchSelector:
    """Return `selector` itself if it is batched, and otherwise an adapter of a seeded clone."""
    if _is_batched(type(selector), "select_splits"):
        return selector
    _check_estimator("selector", selector, "transform" if is_pipeline(selector) else "get_support")
    return EstimatorAdapter(clone_with_seed(selector, rng))


def make_classifier_stage(classifier: Any, rng: Seed) -> BatchClassifier:
    """Return the fastest stage that predicts as `classifier` does. None is the default model."""
    if classifier is None:
        return BatchPipeline(None, Standardizer(), LinearSVM())
    if _is_batched(type(classifier), "predict_splits"):
        is_unseeded = getattr(classifier, "random_state", 0) is None
        return clone_with_seed(classifier, rng) if is_unseeded else classifier
    pipeline = _convert_pipeline(classifier) if is_pipeline(classifier) else None
    if pipeline is not None:
        return pipeline
    _check_estimator("classifier", classifier, "predict")
    return EstimatorAdapter(clone_with_seed(classifier, rng))


def predict_held_out(
    stage: BatchClassifier,
    data: Dataset,
    plan: Plan,
    selected: BoolArray | None = None,
    scores: bool = False,
) -> Predictions:
    """Run `stage` on every split. A split with no `selected` feature predicts the majority."""
    if selected is None:
        selected = np.ones((len(plan.train), data.n_features), bool)
    has_features = np.asarray(selected.any(axis=1))
    if has_features.all():
        return stage.predict_splits(data, plan, selected, scores)
    parts = [(~has_features, _predict_majority(data, plan.take_splits(~has_features), scores))]
    if has_features.any():
        subset = plan.take_splits(has_features)
        parts.append(
            (has_features, stage.predict_splits(data, subset, selected[has_features], scores))
        )
    return merge_predictions(parts, plan.locate_tests()[0])


def merge_predictions(parts: list[tuple[BoolArray, Predictions]], split: IntArray) -> Predictions:
    """Restore the order of predictions that were computed for disjoint masks of the splits."""
    order = np.concatenate([np.flatnonzero(mask[split]) for mask, _ in parts]).argsort()
    merged = concatenate_predictions([predictions for _, predictions in parts])
    return Predictions._make(None if field is None else field[order] for field in merged)


def predict_with_transformer(
    transformer: EstimatorAdapter,
    stage: BatchClassifier,
    data: Dataset,
    plan: Plan,
    select_on: str,
    scores: bool,
) -> tuple[BoolArray, Predictions]:
    """Run a selector that is a pipeline, whose transformed output is the classifier's input."""
    n_splits = len(plan.train)
    train = plan.train if select_on == "train" else np.ones((1, len(data.y)), np.int32)
    masks, parts = [], []
    for index, model in enumerate(transformer.fit_splits(data, train)):
        transformed = replace(data, X=model.transform(data.X))
        subset = plan.take_splits([index]) if select_on == "train" else plan
        parts.append(predict_held_out(stage, transformed, subset, scores=scores))
        masks.append(_find_used_features(model, data))
    selected = np.array(masks).repeat(n_splits // len(masks), axis=0)
    return selected, concatenate_predictions(parts)


def _find_used_features(pipeline: Any, data: Dataset) -> BoolArray:
    """Return the input features that `pipeline` outputs, or all of them if it derives new ones."""
    default_names = [f"x{index}" for index in range(data.n_features)]
    input_names = getattr(pipeline, "feature_names_in_", default_names)
    try:
        output_names = pipeline.get_feature_names_out()
    except AttributeError:  # A step does not name its output.
        return np.ones(data.n_features, bool)
    return np.isin(input_names, output_names) | ~np.isin(output_names, input_names).all()


def _predict_majority(data: Dataset, plan: Plan, scores: bool) -> Predictions:
    counts = (plan.train @ np.eye(len(data.classes))[data.y])[plan.locate_tests()[0]]
    if not scores:
        return Predictions(counts.argmax(axis=1))
    values = np.zeros(len(counts) if len(data.classes) == 2 else counts.shape)
    return Predictions(counts.argmax(axis=1), values, counts / counts.sum(axis=1, keepdims=True))


def _convert_pipeline(pipeline: Any) -> BatchPipeline | None:
    """Return the batched form of a scaler, a selector and a `LinearSVM` if there is one."""
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import StandardScaler

    *steps, classifier = (step for _, step in pipeline.steps)
    if type(pipeline) is not Pipeline or type(classifier) is not LinearSVM:
        return None
    is_scaler = [type(s) is StandardScaler and s.with_mean and s.with_std for s in steps]
    selectors = [step for step, scales in zip(steps, is_scaler, strict=True) if not scales]
    preprocessor = Standardizer() if any(is_scaler) else None
    if not selectors:
        return BatchPipeline(None, preprocessor, classifier)
    if len(selectors) > 1 or not _is_batched(type(selectors[0]), "select_splits"):
        return None
    if is_scaler[0] and type(selectors[0]) not in (TTest, MRMR):  # Those are scale-invariant.
        return None
    return BatchPipeline(selectors[0], preprocessor, classifier)


def _is_batched(estimator_class: type, method: str) -> bool:
    """Return whether the class has the batched `method`, and overrides nothing that it replaces."""
    for base in estimator_class.__mro__:
        if method in vars(base):
            return True
        is_subclass = not base.__module__.startswith("smallval.")
        if is_subclass and not OVERRIDABLE_METHODS.isdisjoint(vars(base)):
            return False
    return False


def _check_estimator(name: str, estimator: Any, method: str) -> None:
    if isinstance(estimator, type) or not hasattr(estimator, method):
        raise ValueError(f"{name} must be an estimator instance with {method}(); got {estimator!r}")
