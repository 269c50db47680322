"""The validation engine: select features, then classify, in every split of a plan."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from smallval._dataset import Dataset, Predictions
from smallval._validation import (
    BoolArray,
    Seed,
    check_array_size,
    check_choice,
    check_index_alignment,
    encode_labels,
    make_generator,
)
from smallval.evaluation._result import Bracket, Evaluation
from smallval.evaluation._stages import (
    is_pipeline,
    make_classifier_stage,
    make_selector_stage,
    predict_held_out,
    predict_with_transformer,
)
from smallval.splits import StratifiedFolds, encode_groups, make_plan


def evaluate(
    X: Any,
    y: ArrayLike,
    *,
    cv: Any = None,
    selector: Any = None,
    classifier: Any = None,
    select_on: str = "train",
    groups: ArrayLike | None = None,
    scores: bool = False,
    rng: Seed = None,
) -> Evaluation:
    """Estimate the accuracy of feature selection followed by classification.

    A split that selects no feature predicts the majority class of its training samples.

    Parameters
    ----------
    X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
        The features. A scikit-learn estimator receives rows of `X` in its own type, so a pipeline
        can name columns, encode text or impute. smallval's estimators need numbers.
    y : array-like of shape (n_samples,)
        The labels of two or more classes.
    cv : int, splitter, Plan, iterable of (train, test) indices or None, default=None
        The splits. An integer is a number of stratified folds, and None is ten. These and
        smallval's splitters keep duplicate rows on one side of a split. Other splits are
        followed as given.
    selector : selector, pipeline or None, default=None
        Any scikit-learn feature selector, or a pipeline of transformers whose output goes to the
        classifier. None keeps every feature.
    classifier : classifier, pipeline or None, default=None
        Any scikit-learn classifier. None standardises the features in each split and fits
        `LinearSVM()`.
    select_on : {"train", "all"}, default="train"
        "train" selects within each split. "all" selects once on all samples, **which leaks**.
    groups : array-like of shape (n_samples,), default=None
        Samples with the same value stay on one side of each split, and a `cv` that separates them
        is refused. They also reach an estimator's inner cross-validation, such as that of
        `GridSearchCV`, where a default or integer `cv` becomes grouped, stratified folds.
    scores : bool, default=False
        Whether to keep decision values and predicted probabilities.
    rng : int, Generator or None, default=None
        The seed of the splits, and of any estimator whose `random_state` is None.

    Returns
    -------
    Evaluation
        The splits, the selected features and the held-out predictions.

    References
    ----------
    C. Ambroise and G. J. McLachlan, "Selection bias in gene extraction on the basis of microarray
    gene-expression data", PNAS 99, 2002.

    Examples
    --------
    On pure noise, only the leaky estimate is high.

    >>> import smallval as sv
    >>> noise = sv.simulate(40, effects="none", n_features=1000, rng=0)
    >>> options = dict(selector=sv.TTest(k=10), rng=0)
    >>> sv.evaluate(noise.X, noise.y, **options).accuracy < 0.7
    True
    >>> sv.evaluate(noise.X, noise.y, select_on="all", **options).accuracy > 0.8
    True
    """
    check_choice("select_on", select_on, ("train", "all"))
    engine = _Engine(make_dataset(X, y, groups), cv, selector, classifier, rng)
    return engine.make_result(*engine.run_stages(select_on, scores))


def bracket(
    X: Any,
    y: ArrayLike,
    *,
    cv: Any = None,
    selector: Any,
    classifier: Any = None,
    groups: ArrayLike | None = None,
    rng: Seed = None,
) -> Bracket:
    """Run `evaluate` with and without selection bias, on the same splits.

    Splits in which both select the same features are fitted once.

    Parameters
    ----------
    X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
        The features.
    y : array-like of shape (n_samples,)
        The class labels.
    cv : int, splitter, Plan, iterable of (train, test) indices or None, default=None
        The splits, as in `evaluate`.
    selector : selector or pipeline
        The feature selector.
    classifier : classifier, pipeline or None, default=None
        The classifier, as in `evaluate`.
    groups : array-like of shape (n_samples,), default=None
        Samples with the same value stay on one side of each split.
    rng : int, Generator or None, default=None
        The seed of the splits, and of any estimator whose `random_state` is None.

    Returns
    -------
    Bracket
        The `nested` and the `leaky` evaluation.

    Examples
    --------
    >>> import smallval as sv
    >>> noise = sv.simulate(40, effects="none", n_features=1000, rng=0)
    >>> nested, leaky = sv.bracket(noise.X, noise.y, selector=sv.TTest(k=10), rng=0)
    >>> leaky.accuracy > nested.accuracy
    True
    """
    engine = _Engine(make_dataset(X, y, groups), cv, selector, classifier, rng)
    leaky = engine.run_stages("all")
    nested = engine.run_stages("train", reusable=leaky)
    return Bracket(engine.make_result(*nested), engine.make_result(*leaky))


def make_dataset(X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Dataset:
    """Validate and encode `y` and `groups`, and leave `X` in its own type if it has a shape."""
    check_index_alignment("y", y, X)
    check_index_alignment("groups", groups, X)
    if issparse(X):
        X = X.tocsr()
    elif not hasattr(X, "shape"):
        array = np.asarray(X)
        X = array if array.dtype.kind in "biuf" else np.asarray(X, dtype=object)
    if len(X.shape) == 0 or 0 in X.shape:
        raise ValueError(f"X must have shape (n_samples, n_features); got {X.shape}")
    classes, labels = encode_labels(y, X.shape[0])
    return Dataset(
        X, labels, classes, None if groups is None else encode_groups(groups, len(labels))
    )


class _Engine:
    """A data set, its plan and the two stages."""

    def __init__(self, data: Dataset, cv: Any, selector: Any, classifier: Any, rng: Seed) -> None:
        rng = None if rng is None else make_generator(rng)
        self.data = data
        self.plan = make_plan(StratifiedFolds() if cv is None else cv, data, rng)
        self.selector: Any = None if selector is None else make_selector_stage(selector, rng)
        self.selector_transforms = is_pipeline(selector)
        self.classifier = make_classifier_stage(classifier, rng)

    def run_stages(
        self,
        select_on: str,
        scores: bool = False,
        reusable: tuple[BoolArray, Predictions] | None = None,
    ) -> tuple[BoolArray, Predictions]:
        """Select and predict, taking from `reusable` the splits that selected the same features."""
        data, plan = self.data, self.plan
        if self.selector_transforms:
            return predict_with_transformer(
                self.selector, self.classifier, data, plan, select_on, scores
            )
        selected = self._select_features(select_on)
        if reusable is None:
            return selected, predict_held_out(self.classifier, data, plan, selected, scores)
        differs = np.asarray((selected != reusable[0]).any(axis=1))
        labels = reusable[1].labels.copy()
        if differs.any():
            refit = predict_held_out(
                self.classifier, data, plan.take_splits(differs), selected[differs]
            )
            labels[differs[plan.locate_tests()[0]]] = refit.labels
        return selected, Predictions(labels)

    def make_result(self, selected: BoolArray, predictions: Predictions) -> Evaluation:
        data = self.data
        return Evaluation.from_predictions(data.classes, data.y, self.plan, selected, predictions)

    def _select_features(self, select_on: str) -> BoolArray:
        n_splits, n_samples = self.plan.train.shape
        check_array_size(n_splits=n_splits, n_features=self.data.n_features)
        if self.selector is None:
            return np.ones((n_splits, self.data.n_features), bool)
        if select_on == "train":
            return self.selector.select_splits(self.data, self.plan.train)
        selected = self.selector.select_splits(self.data, np.ones((1, n_samples), np.int32))
        return selected.repeat(n_splits, axis=0)
