"""`fit_simulation`: a population to plan with, fitted to a screened table."""

import warnings
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import pandas as pd

from smallval.inference import FittedSimulation, check_signal, fit_copula_simulation
from smallval.study.arguments import StudyData, load_study
from smallval.study.inputs import to_frame
from smallval.study.notes import describe_excluded_columns
from smallval.study.reader.text import format_list
from smallval.study.table import Table


def fit_simulation(
    X: Any,
    y: Any = None,
    subjects: Any = None,
    *,
    positive: Any = None,
    independent: bool = False,
    batch: Any = None,
    keep: Collection[str] = (),
    ignore: Collection[str] = (),
) -> FittedSimulation:
    """Fit a population to a table, to draw simulated studies from and to plan with.

    The model is a Gaussian copula. Each feature is a monotone function of a latent normal
    variable, so it keeps its empirical distribution. The classes differ in the latent means, by
    the empirical Bayes estimates of the effects, and share a low-rank correlation matrix. Values
    are missing at random, at each feature's own rate. The model has no interactions, and no
    differences between the classes in spread.

    Parameters
    ----------
    X : Table, or array-like or DataFrame of shape (n_samples, n_features)
        The result of `read_table`, or the features, which are screened as in `assess`; NaN marks a
        missing value. A DataFrame gives draws that are DataFrames, without its IDs, batches and
        copies of the label, which a warning names. A `Table` gives arrays, with indicators for its
        categories.
    y : array-like of shape (n_samples,), default=None
        The labels of two classes, each with at least 5 subjects. Required unless `X` is a `Table`.
    subjects : str or array-like of shape (n_samples,), default=None
        Each row's subject, or the name of a column or index level. By default, subjects are
        inferred. Simulated subjects have the mean number of samples (at most 10), one intraclass
        correlation, and one class each.
    positive : str or number, default=None
        The class that is simulated as 1. By default it is chosen as in `assess`.
    independent : bool, default=False
        Whether every row is a different subject, whatever the data suggest.
    batch : str or array-like of shape (n_samples,), default=None
        Each row's batch, or the name of a column or index level. By default it is inferred.
    keep, ignore : collection of str, default=()
        Columns that are always, and never, features.

    Returns
    -------
    FittedSimulation
        The table and its population. Pass it as `population` to `plan_sample_size`.

    Raises
    ------
    UnreachableTargetError
        If the table has batches and no significant signal within them. The population has no
        batches, so it would present their effect as that of the classes.

    References
    ----------
    B. Efron, "Microarrays, empirical Bayes and the two-groups model", Statistical Science 23, 2008.

    Examples
    --------
    >>> import smallval as sv
    >>> from sklearn.datasets import load_breast_cancer
    >>> fitted = sv.fit_simulation(*load_breast_cancer(return_X_y=True))
    >>> fitted.draw(100, rng=0).X.shape
    (100, 30)
    """
    data = load_study(
        X,
        y,
        subjects=subjects,
        positive=positive,
        independent=independent,
        batch=batch,
        keep=keep,
        ignore=ignore,
    )
    if len(data.class_names) > 2:
        raise ValueError(
            f"a plan needs two classes, and the label has {format_list(data.class_names)}: "
            "choose two" + " with `positive` and `negative`" * isinstance(X, Table)
        )
    labels = data.labels
    subject = data.screening.subjects.codes
    matrix = data.encoder.transform(data.screening.features)
    if data.blocks is not None:
        check_signal(matrix, labels.codes, subject, data.blocks)
    features = matrix if isinstance(X, Table) else _select_columns(data, ignore)
    has_repeats = subject.max() + 1 < len(subject)
    fitted = fit_copula_simulation(features, labels.codes, subject if has_repeats else None)
    return replace(fitted, pilot=replace(fitted.pilot, classes=labels.classes))


def _select_columns(data: StudyData, ignore: Collection[str]) -> Any:
    """Return the caller's features and constant columns, and warn of others not in `ignore`."""
    frame = to_frame(data.X).reset_index(drop=True)
    excluded = {name: why for name, why in data.screening.excluded.items() if name in frame}
    constant = [name for name in excluded if frame[name].nunique() < 2 and name not in ignore]
    features = pd.concat([data.screening.features, frame[constant]], axis=1)
    is_retained = frame.columns.isin(features.columns)
    features = features[frame.columns[is_retained]]
    silent = {*constant, *ignore, data.screening.options.subject_column}
    for note in describe_excluded_columns({n: excluded[n] for n in excluded if n not in silent}):
        warnings.warn(note, stacklevel=3)
    if not hasattr(data.X, "columns"):
        return features.to_numpy()
    return features.set_axis(pd.Index(data.X.columns)[is_retained], axis=1)
