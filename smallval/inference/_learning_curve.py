"""Learning curves: cross-validated scores on nested subsets of the data."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from smallval._progress import track_progress
from smallval._validation import IntArray, Seed, check_array_size, check_integer, make_generator
from smallval.evaluation import evaluate, make_dataset
from smallval.inference._cross_validation import FOLDS, encode_subjects
from smallval.splits import compute_strata


def learning_curve(
    X: Any,
    y: ArrayLike,
    sizes: Iterable[int],
    *,
    groups: ArrayLike | None = None,
    metric: str = "accuracy",
    repeats: int = 1,
    rng: Seed = None,
    **options: Any,
) -> pd.DataFrame:
    """Cross-validate on stratified subsets of increasing size, each containing the smaller ones.

    Parameters
    ----------
    X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
        The features.
    y : array-like of shape (n_samples,)
        The class labels.
    sizes : iterable of int
        The number of samples in each subset or, with `groups`, the number of groups.
    groups : array-like of shape (n_samples,), default=None
        Samples with the same value enter a subset together, and stay on one side of each split.
    metric : str, default="accuracy"
        The score, as in `Evaluation.compute_score`.
    repeats : int >= 1, default=1
        The number of independent sequences of subsets to average.
    rng : int, Generator or None, default=None
        The seed of the subsets and the splits.
    **options
        Passed to `evaluate`. The default `cv` is ten folds, or leave-one-out for a smaller subset.

    Returns
    -------
    DataFrame
        A row for each size, with columns "n" and `metric`.

    Examples
    --------
    >>> import smallval as sv
    >>> data = sv.simulate(100, effects="high", rng=0)
    >>> sv.learning_curve(data.X, data.y, [20, 50, 100], selector=sv.TTest(k=10), rng=0).n.tolist()
    [20, 50, 100]
    """
    if not np.iterable(sizes):
        raise ValueError(f"sizes must be a list of integers; got {sizes!r}")
    data = make_dataset(X, y, groups)
    units = encode_subjects(data.groups, len(data.y))
    strata = compute_strata(data.y, units)
    sizes = [check_integer("each size", n) for n in sizes]
    if max(sizes, default=0) > len(strata):
        unit_name = "samples" if groups is None else "groups"
        raise ValueError(f"size {max(sizes)} is above the number of {unit_name}, {len(strata)}")
    rng = make_generator(rng)
    check_array_size(repeats=check_integer("repeats", repeats), n_samples=len(data.y))
    scores = np.empty((repeats, len(sizes)))
    for repeat_scores in scores:
        positions = draw_stratified_order(strata, rng).argsort()[units]
        order = positions.argsort(kind="stable")
        for index, n in enumerate(track_progress(sizes, "Learning curve")):
            subset = data.take_rows(order[positions[order] < n], options.get("classifier"))
            labels = data.classes[subset.y]
            settings: dict[str, Any] = {"cv": max(2, min(FOLDS, n))} | options
            result = evaluate(subset.X, labels, groups=subset.groups, rng=rng, **settings)
            repeat_scores[index] = result.compute_score(metric)
    return pd.DataFrame({"n": sizes, metric: scores.mean(axis=0)})


def draw_stratified_order(strata: IntArray, rng: np.random.Generator) -> IntArray:
    """Return a random order of the samples in which every prefix holds `strata` in proportion."""
    quantiles = np.empty(len(strata))
    for stratum, count in enumerate(np.bincount(strata)):
        quantiles[strata == stratum] = (rng.permutation(count) + 0.5) / count
    return np.argsort(quantiles, kind="stable")
