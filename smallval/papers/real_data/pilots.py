"""Run a function of one pilot study over data sets, iterations and sample sizes."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from smallval._validation import FloatArray, IntArray, check_integer
from smallval.papers.larracy.replicates import ReplicateFunction, check_sizes, clone_estimators
from smallval.papers.qvt.protocol import Dataset
from smallval.papers.runner import make_cell_rng, run_cells

MIN_TEST_CLASS_SIZE = 30


def run_pilots(
    function: ReplicateFunction,
    datasets: Mapping[str, Dataset],
    *,
    sizes: Sequence[int],
    iterations: int,
    seed: int = 0,
    jobs: int = -1,
    cache: bool = True,
    label: str = "Pilot studies",
    **design: Any,
) -> pd.DataFrame:
    """Apply `function` to one balanced pilot study per data set, iteration and sample size.

    Duplicate rows are dropped first. Each iteration draws samples from the two classes in turn, and
    the study of size `n` is its first `n` samples. A data set skips the sizes that would leave
    fewer than 30 test samples in a class. The draws do not depend on `function` or `design`, so
    comparisons between methods are paired.

    Parameters
    ----------
    function : callable
        Called as ``function(X, y, pilot, rest, make_rng, **design)``; returns one dict per table
        row. `pilot` and `rest` are the indices of the study's samples and of all the others.
        ``make_rng(name)`` returns a generator whose seed depends only on `seed`, the study and
        `name`.
    datasets : mapping of str to (X, y)
        Arrays of independent samples, with finite features and labels 0 and 1.
    sizes : sequence of int
        Distinct sample sizes, each at least 4.
    iterations : int
        Number of draws from each data set.
    seed : int, default=0
        Non-negative seed of every random draw.
    jobs : int, default=-1
        Number of workers; -1 uses every core.
    cache : bool, default=True
        Whether to store and reuse the results of each data set.
    label : str, default="Pilot studies"
        Text of the progress bar.
    **design
        Passed to `function`, with estimators cloned as in `larracy.run_replicates`.

    Returns
    -------
    DataFrame
        The columns `dataset`, `n` and `iteration`, then the keys that `function` returns.

    Raises
    ------
    ValueError
        If a data set is too small for every size.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> def count_samples(X, y, pilot, rest, make_rng):
    ...     return [{"positives": y[pilot].sum(), "rest": len(rest)}]
    >>> datasets = {"biopsies": load_breast_cancer(return_X_y=True)}
    >>> run_pilots(count_samples, datasets, sizes=[20, 500], iterations=1, jobs=1, cache=False)
        dataset   n  iteration  positives  rest
    0  biopsies  20          0         10   549
    """
    sizes = check_sizes(sizes)
    shared_arguments = {
        "function": function,
        "design": dict(sorted(design.items())),  # Sorted, because it is part of the cache key.
        "iterations": check_integer("iterations", iterations),
        "seed": check_integer("seed", seed, 0),
    }
    cells = []
    for name, dataset in datasets.items():
        X, y = drop_duplicate_rows(*dataset)
        class_size = np.bincount(y, minlength=2).min()
        feasible_sizes = [n for n in sizes if n <= 2 * (class_size - MIN_TEST_CLASS_SIZE)]
        if not feasible_sizes:
            raise ValueError(
                f"{name} has {class_size} distinct samples in its smaller class, too few for a "
                f"pilot study of n={min(sizes)} and {MIN_TEST_CLASS_SIZE} test samples per class"
            )
        cells.append({"name": name, "X": X, "y": y, "sizes": feasible_sizes, **shared_arguments})
    return run_cells(_run_dataset, cells, jobs=jobs, cache=cache, label=label)


def drop_duplicate_rows(X: FloatArray, y: IntArray) -> Dataset:
    """Return the first sample with each feature vector, so no test sample repeats a pilot's."""
    is_first = ~pd.Index([row.tobytes() for row in X]).duplicated()
    return X[is_first], y[is_first]


def draw_balanced_order(y: IntArray, rng: np.random.Generator) -> IntArray:
    """Return all indices in random order, in pairs of both classes until the smaller runs out.

    Parameters
    ----------
    y : ndarray of shape (n_samples,)
        The labels, 0 or 1.
    rng : numpy.random.Generator
        The source of the order.

    Returns
    -------
    ndarray of shape (n_samples,)
        A permutation of the indices.

    Examples
    --------
    >>> y = np.repeat([0, 1], [90, 10])
    >>> int(y[draw_balanced_order(y, np.random.default_rng(0))[:12]].sum())
    6
    """
    order = rng.permutation(len(y))
    rank_in_class = pd.Series(order).groupby(y[order]).cumcount().to_numpy()
    return order[rank_in_class.argsort(kind="stable")]


def _run_dataset(
    function: ReplicateFunction,
    design: dict[str, Any],
    name: str,
    X: FloatArray,
    y: IntArray,
    sizes: list[int],
    iterations: int,
    seed: int,
) -> pd.DataFrame:
    rows = []
    for iteration in range(iterations):
        order = draw_balanced_order(y, make_cell_rng(seed, name, iteration))
        estimators = clone_estimators(design, make_cell_rng(seed, name, iteration, "model"))
        for n in sizes:
            make_rng = partial(make_cell_rng, seed, name, iteration, n)
            for row in function(X, y, order[:n], order[n:], make_rng, **estimators):
                rows.append({"dataset": name, "n": n, "iteration": iteration, **row})
    return pd.DataFrame(rows)
