"""Functions that measure a claim on the result tables.

`table` names a result table, `value` is an expression of its columns, and `where` is a query that
selects its rows. Each function returns None if the tables lack the rows that it needs. Intervals
are across data sets if the table has a column `dataset`, and otherwise across iterations.
"""

import re

import numpy as np
import pandas as pd

from smallval.papers.claims import Estimate, Tables, compute_mean_interval

# The methods that the claims refer to.
SELECTORS = ["ttest", "mrmr", "sfs"]
NON_NESTED = ["loocv", "bootstrap"]
NESTED = ["holdout", "nested_10cv", "nested_loocv", "nested_bootstrap"]
VALIDATORS = NON_NESTED + NESTED
# A `value` that is no expression: the error, signed so that its mean over iterations is the
# absolute distance of the mean estimate from the Bayes accuracy.
DISTANCE = "distance"


def measure_mean(
    tables: Tables,
    *,
    table: str,
    value: str,
    where: str,
    methods: list[str],
    minus: list[str] | None = None,
) -> Estimate | None:
    """Measure the mean of `value` over `methods`, minus its mean over the methods in `minus`."""
    values = _pivot_methods(tables, table, value, where, methods + (minus or []))
    if values is None:
        return None
    baseline = values[minus].mean(axis=1) if minus else 0
    return average_units(values[methods].mean(axis=1) - baseline)


def measure_margin(
    tables: Tables, *, table: str, value: str, where: str, higher: list[str], lower: list[str]
) -> Estimate | None:
    """Measure the smallest mean among the `higher` methods minus the largest among the `lower`."""
    values = _pivot_methods(tables, table, value, where, higher + lower)
    if values is None:
        return None
    means = values.mean()
    return average_units(values[means[higher].idxmin()] - values[means[lower].idxmax()])


def measure_maximum(tables: Tables, *, value: str, where: str) -> Estimate | None:
    """Measure the largest mean of `value` over validators, levels and sample sizes."""
    values = _pivot_methods(tables, "validators", value, where, VALIDATORS)
    if values is None:
        return None
    values = values.unstack(["level", "n"])
    return average_units(values[values.mean().idxmax()])


def measure_range(tables: Tables, *, value: str, where: str) -> Estimate | None:
    """Measure the largest validator's mean of `value` minus the smallest."""
    values = _pivot_methods(tables, "validators", value, where, VALIDATORS)
    if values is None:
        return None
    means = values.mean()
    return average_units(values[means.idxmax()] - values[means.idxmin()])


def average_units(values: pd.Series) -> Estimate:
    """Return the mean over the index level "dataset", or else "iteration", with its interval."""
    unit = "dataset" if "dataset" in values.index.names else "iteration"
    return compute_mean_interval(values.groupby(unit).mean())


def _pivot_methods(
    tables: Tables, table: str, value: str, where: str, methods: list[str]
) -> pd.DataFrame | None:
    """Return `value` with one column per method, or None if any of `methods` has no rows."""
    rows = tables[table].query(where)
    method_column = "selector" if table == "selectors" else "validator"
    if value == DISTANCE:
        error = rows.accuracy - rows.bayes_accuracy
        bias = error.groupby([rows.level, rows.n, rows[method_column]]).transform("mean")
        values = error * np.sign(bias)
    else:
        values = rows.eval(value)
    index = [key for key in ("dataset", "level", "n", "iteration") if key in rows]
    wide = rows.assign(value=values).pivot(index=index, columns=method_column, values="value")
    if "nested_10cv" not in wide:  # With folds != 10, that k-fold validator takes its role.
        k_fold_names = [name for name in wide if re.fullmatch(r"nested_\d+cv", name)]
        wide = wide.rename(columns=dict.fromkeys(k_fold_names[:1], "nested_10cv"))
    return wide[methods].astype(float) if set(methods) <= set(wide) else None
