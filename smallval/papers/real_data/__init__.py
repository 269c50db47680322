"""The experiments of Larracy et al. (2021), on pilot studies drawn from real data sets.

Chapter 17 defines the design and the functions for one replicate, in its `definition` cells.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from smallval._validation import check_integer
from smallval.papers import results
from smallval.papers.claims import score_claims
from smallval.papers.definitions import load_definitions
from smallval.papers.larracy.experiments import MIN_FIT_POINTS, make_validators
from smallval.papers.larracy.replicates import check_sizes
from smallval.papers.qvt import catalogue
from smallval.papers.qvt.experiment import describe_datasets
from smallval.papers.qvt.protocol import Dataset
from smallval.papers.real_data.claims import CLAIMS
from smallval.papers.real_data.pilots import draw_balanced_order, drop_duplicate_rows, run_pilots
from smallval.selection import TTest

__all__ = ["CLAIMS", "draw_balanced_order", "reproduce", "run_pilots", "score_forecasts"]
SIZES = (*range(10, 101, 10), 150, 200, 300, 400, 600)
TABLE_NAMES = ("datasets", "selectors", "validators", "curves", "claims")
CURVE_KEYS = ["dataset", "iteration", "validator"]


def reproduce(
    out: Path | None,
    *,
    jobs: int = -1,
    cache: bool = True,
    data: Path | None = None,
    overwrite: bool = False,
    datasets: Sequence[str] = (),
    sizes: Sequence[int] = SIZES,
    iterations: int = 25,
    k: int = 10,
    C: float = 1.0,
    folds: int = 10,
    bootstrap_samples: int = 50,
    pilot: int = 100,
    seed: int = 0,
) -> dict[str, pd.DataFrame]:
    """Run the paper's selectors, validators and forecasts on real data, and score its advice.

    Parameters
    ----------
    out : Path or None
        Directory for one CSV file per table, and provenance.json. None writes nothing.
    jobs : int, default=-1
        Number of workers; -1 uses every core.
    cache : bool, default=True
        Whether to store and reuse the results of each data set.
    data : Path or None, default=None
        A directory with one NAME.csv or NAME.parquet per data set: independent samples, numeric
        features and a two-class column `label`. None downloads the benchmarks of chapter 9.
    overwrite : bool, default=False
        Whether to replace files in `out` that smallval did not write or that have been modified.
    datasets : sequence of str, default=()
        Names of the data sets to use; empty means all.
    sizes : sequence of int, default=(10, 20, ..., 100, 150, 200, 300, 400, 600)
        Distinct sample sizes, each at least 4 and at least `folds`. A data set skips those that
        would leave fewer than 30 test samples in a class.
    iterations : int, default=25
        Number of draws from each data set.
    k : int, default=10
        Number of features to select; at most the feature count of every data set.
    C : float, default=1.0
        Inverse regularisation strength of the SVM; positive.
    folds : int, default=10
        Number of folds of the k-fold validator; at least 2.
    bootstrap_samples : int, default=50
        Number of resamples of each bootstrap validator.
    pilot : int, default=100
        Largest sample size to which a learning curve is fitted.
    seed : int, default=0
        Non-negative seed of every random draw.

    Returns
    -------
    dict of DataFrame
        "datasets" has each data set's feature count and class sizes, without duplicate rows.
        "selectors" and "validators" have one row per pilot study and method, "curves" is the result
        of `score_forecasts`, and "claims" has one row per `Claim`.

    References
    ----------
    R. Larracy, A. Phinyomark and E. Scheme (2021). Machine learning model validation for early
    stage studies with small sample sizes. Annual International Conference of the IEEE Engineering
    in Medicine and Biology Society.

    Examples
    --------
    >>> from smallval.papers import real_data
    >>> tables = real_data.reproduce(None, datasets=["ionosphere"], iterations=2)  # doctest: +SKIP
    """
    check_integer("pilot", pilot)
    check_integer("k", k)
    validators = make_validators(folds, bootstrap_samples)
    if min(check_sizes(sizes)) < folds:
        raise ValueError(f"each of sizes must be at least folds={folds}; got {min(sizes)}")
    if out is not None:
        results.check_result_directory(out, TABLE_NAMES, overwrite=overwrite)
    loaded = _load_datasets(datasets or catalogue.list_datasets(data), data, k)

    chapter = load_definitions("17_real_data")
    sampling: dict[str, Any] = {"sizes": sizes, "iterations": iterations, "seed": seed}
    shared: dict[str, Any] = {"jobs": jobs, "cache": cache, **sampling}
    shared["classifier"] = chapter.make_classifier(C)
    tables = {"datasets": describe_datasets(loaded)}
    tables["selectors"] = run_pilots(
        chapter.compare_selectors,
        loaded,
        label="Selectors",
        selectors=chapter.make_selectors(k, C),
        **shared,
    ).round(4)
    tables["validators"] = run_pilots(
        chapter.compare_validators,
        loaded,
        label="Validators",
        validators=validators,
        selector=TTest(k),
        **shared,
    ).round(4)
    tables["curves"] = score_forecasts(tables["validators"], pilot).round(4)
    tables["claims"] = score_claims(CLAIMS, tables)
    if out is not None:
        design = {"k": k, "C": C, "folds": folds, "bootstrap_samples": bootstrap_samples}
        parameters = {"datasets": list(loaded), "pilot": pilot, **sampling, **design}
        results.save_tables(tables, out, parameters, overwrite=overwrite)
    return tables


def score_forecasts(estimates: pd.DataFrame, pilot: int = 100) -> pd.DataFrame:
    """Fit each learning curve as chapter 5 does, and score its forecast of the true accuracy.

    Parameters
    ----------
    estimates : DataFrame
        The table "validators" of `reproduce`. Only data sets that have every sample size are used.
    pilot : int, default=100
        Largest sample size used for fitting. The larger sizes are forecast.

    Returns
    -------
    DataFrame
        One row per `dataset`, `iteration` and `validator`, with the `rmse` and `bias` of the
        constrained power law, and `flat_rmse`, that of the last estimate used as the forecast. It
        is empty unless at least three sizes are at most `pilot` and at least one is larger.

    Examples
    --------
    >>> curve = {"n": [10, 20, 30, 60], "accuracy": 0.7, "model_accuracy": 0.8}
    >>> estimates = pd.DataFrame(curve).assign(dataset="a", iteration=0, validator="holdout")
    >>> score_forecasts(estimates, pilot=30).bias.round(3).item()
    -0.1
    """
    score_forecast = load_definitions("05_curves").score_forecast
    observed = estimates.accuracy.where(estimates.n <= pilot, estimates.model_accuracy)
    curves = estimates.assign(observed=observed).pivot(
        index=CURVE_KEYS, columns="n", values="observed"
    )
    n = curves.columns.to_numpy()
    fit_count = np.sum(n <= pilot)
    rows = []
    if MIN_FIT_POINTS <= fit_count < len(n):
        curves = curves.dropna()
        for key, curve in zip(curves.index, curves.to_numpy(), strict=True):
            score = score_forecast(n, curve, pilot, "constrained")
            flat_rmse = np.sqrt(np.mean((curve[fit_count:] - curve[fit_count - 1]) ** 2))
            rows.append((*key, score["rmse"], score["bias"], flat_rmse))
    return pd.DataFrame(rows, columns=[*CURVE_KEYS, "rmse", "bias", "flat_rmse"])


def _load_datasets(names: Sequence[str], data: Path | None, k: int) -> Mapping[str, Dataset]:
    datasets = {name: drop_duplicate_rows(*catalogue.load_dataset(name, data)) for name in names}
    for name, (X, _) in datasets.items():
        if X.shape[1] < k:
            raise ValueError(f"k={k} exceeds the {X.shape[1]} features of {name}")
    return datasets
