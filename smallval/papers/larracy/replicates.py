"""Run a function of one simulated study over levels, iterations and sample sizes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from smallval._validation import check_integer
from smallval.evaluation import clone_with_seed
from smallval.inference import FittedSimulation
from smallval.papers.runner import make_cell_rng, make_grid, run_cells
from smallval.simulation import Simulation, simulate

LEVELS = ("low", "moderate", "high", "varying")
SIZES = (*range(10, 101, 10), *range(150, 601, 50))
MIN_SAMPLE_SIZE = 4  # One training and one test sample per class.

type ReplicateFunction = Callable[..., Iterable[Mapping[str, Any]]]


def run_replicates(
    function: ReplicateFunction,
    levels: Sequence[Any] = LEVELS,
    *,
    sizes: Sequence[int] = SIZES,
    iterations: int = 100,
    population: Mapping[str, Any] | FittedSimulation | None = None,
    seed: int = 0,
    jobs: int = -1,
    cache: bool = True,
    label: str = "Replicates",
    **design: Any,
) -> pd.DataFrame:
    """Apply `function` to one simulated study per level, iteration and sample size.

    Each iteration draws one data set, and the study of size `n` is its first `n` samples. The data
    do not depend on `function` or `design`, so comparisons between methods are paired.

    Parameters
    ----------
    function : callable
        Called as ``function(data, make_rng, **design)``; returns one dict per table row. `data` is
        the study's `Simulation`. ``make_rng(name)`` returns a generator whose seed depends only on
        `seed`, the study and `name`.
    levels : sequence, default=("low", "moderate", "high", "varying")
        Discriminability levels, each a value of `effects` in `simulate`.
    sizes : sequence of int, default=(10, 20, ..., 100, 150, ..., 600)
        Distinct sample sizes, each at least 4.
    iterations : int, default=100
        Number of independent data sets per level.
    population : mapping, FittedSimulation or None, default=None
        Further arguments of `simulate`, such as `n_features` or `correlation`. The result of
        `fit_simulation` replaces `levels` by the one level "fitted", whose studies are arrays
        with one sample per subject.
    seed : int, default=0
        Non-negative seed of every random draw.
    jobs : int, default=-1
        Number of workers; -1 uses every core.
    cache : bool, default=True
        Whether to store and reuse the results of each data set.
    label : str, default="Replicates"
        Text of the progress bar.
    **design
        Passed to `function`. Estimators, also inside dicts, are cloned for each iteration with
        any unset `random_state` seeded, so `function` may fit them in place.

    Returns
    -------
    DataFrame
        The columns `level`, `n` and `iteration`, then the keys that `function` returns.

    Examples
    --------
    >>> def count_positives(data, make_rng):
    ...     return [{"positives": data.y.sum()}]
    >>> run_replicates(count_positives, ["low"], sizes=[10, 30], iterations=1, jobs=1, cache=False)
      level   n  iteration  positives
    0   low  10          0          5
    1   low  30          0         15
    """
    if isinstance(population, FittedSimulation):
        levels = ["fitted"]
    else:
        population = {"n_features": 50, **(population or {})}
    shared_arguments = {
        "function": function,
        "design": dict(sorted(design.items())),  # Sorted, because it is part of the cache key.
        "sizes": check_sizes(sizes),
        "population": population,
        "seed": check_integer("seed", seed, 0),
    }
    grid = make_grid(
        level=check_levels(levels), iteration=range(check_integer("iterations", iterations))
    )
    cells = [cell | shared_arguments for cell in grid]
    return run_cells(_run_iteration, cells, jobs=jobs, cache=cache, label=label)


def draw_dataset(
    level: Any, n: int, iteration: int, seed: int = 0, **population: Any
) -> Simulation:
    """Return the data set that `run_replicates` draws for one level and iteration.

    Parameters
    ----------
    level : str, float or sequence of float
        A value of `effects` in `simulate`.
    n : int
        Sample size.
    iteration : int
        Index of the data set.
    seed : int, default=0
        Seed of the experiment.
    **population
        Further arguments of `simulate`.

    Returns
    -------
    Simulation
        The samples and their population.

    Examples
    --------
    >>> draw_dataset("low", 20, iteration=3).X.shape
    (20, 50)
    """
    return simulate(n, level, rng=make_cell_rng(seed, level, iteration), **population)


def check_levels(levels: Sequence[Any]) -> Sequence[Any]:
    """Return `levels`, or raise ValueError if it is a single level."""
    if isinstance(levels, str) or not np.iterable(levels):
        raise ValueError(f"levels must be a list, such as [{levels!r}]; got {levels!r}")
    return levels


def check_sizes(sizes: Sequence[int]) -> list[int]:
    """Return `sizes` as a list, or raise ValueError unless they are distinct sample sizes."""
    if not np.iterable(sizes) or not 0 < len(set(sizes)) == len(sizes):
        raise ValueError(f"sizes must be a non-empty list of distinct sample sizes; got {sizes!r}")
    return [check_integer("each size", n, MIN_SAMPLE_SIZE) for n in sizes]


def format_level(level: Any) -> Any:
    """Return the scalar that stands for `level` in a table: a list of effects becomes text."""
    return level if np.ndim(level) == 0 else " ".join(map(str, level))


def _run_iteration(
    function: ReplicateFunction,
    design: dict[str, Any],
    level: Any,
    iteration: int,
    sizes: list[int],
    population: Mapping[str, Any] | FittedSimulation,
    seed: int,
) -> pd.DataFrame:
    dataset: Simulation | FittedSimulation
    if isinstance(population, FittedSimulation):
        dataset = population.draw(max(sizes), make_cell_rng(seed, level, iteration), repeated=False)
    else:
        dataset = draw_dataset(level, max(sizes), iteration, seed, **population)
    design = clone_estimators(design, make_cell_rng(seed, level, iteration, "model"))
    level_label = format_level(level)
    rows = []
    for n in sizes:
        data = replace(dataset, X=np.asarray(dataset.X)[:n], y=dataset.y[:n])
        make_rng = partial(make_cell_rng, seed, level, iteration, n)
        for row in function(data, make_rng, **design):
            rows.append({"level": level_label, "n": n, "iteration": iteration, **row})
    return pd.DataFrame(rows)


def clone_estimators(value: Any, rng: np.random.Generator) -> Any:
    """Return `value` with each estimator in it replaced by a seeded clone."""
    if isinstance(value, dict):
        return {key: clone_estimators(item, rng) for key, item in value.items()}
    is_estimator = hasattr(value, "get_params") and not isinstance(value, type)
    return clone_with_seed(value, rng) if is_estimator else value
