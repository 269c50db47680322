"""What a model relies on: how much its output changes when features are permuted.

The final model nominates a few groups of correlated features. Each group is then permuted, as a
whole, among the held-out rows of several refits. The labels play no part in that measurement, so it
describes the model and is no evidence that a feature is associated with the label.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse
from scipy.stats import rankdata

from smallval._validation import BoolArray, FloatArray, IntArray
from smallval.evaluation import fit_estimator
from smallval.inference import choose_fold_count, make_fold_plan
from smallval.study.experiment import Experiment
from smallval.study.result import GroupReliance, Reliance

REFIT_COUNT = 5
MAX_GROUP_COUNT = 10
MIN_GROUP_CORRELATION = 0.8
# The number of synthetic rows that are predicted, to nominate features and to measure each group,
# is this number of cells divided by the table's width, within these bounds.
NOMINATION_BUDGET = (600_000, 100, 1_000)
MEASUREMENT_BUDGET = (130_000, 60, 400)


def measure_reliance(
    experiment: Experiment, final_model: Any, matrix: FloatArray, rng: np.random.Generator
) -> Reliance | None:
    """Return the model's reliance, or None if it is constant or fails on permuted rows.

    `final_model` is the result of `experiment.fit_final_model`, and `matrix` the encoded features.
    """
    final_model = final_model["model"] if experiment.is_encoded else final_model
    table = _PermutableTable(experiment, matrix)
    with suppress(ValueError):  # As when a custom model takes a precomputed kernel.
        return _measure_groups(table, _select_groups(table, final_model, rng), rng)
    return None


@dataclass(frozen=True)
class _PermutableTable:
    """The model's input. A feature is a column of the user's table, however it is encoded."""

    experiment: Experiment
    matrix: FloatArray

    @cached_property
    def names(self) -> pd.Index:
        return pd.Index(self.experiment.data.encoder.sources_).unique()

    @cached_property
    def feature_indices(self) -> IntArray:
        """The feature that each column of `matrix` encodes."""
        return self.names.get_indexer(self.experiment.data.encoder.sources_)

    def compute_outputs(self, model: Any, rows: IntArray) -> FloatArray:
        """Return the output for synthetic rows whose feature j comes from row `rows[i, j]`."""
        X = self._take_cells(rows)
        has_decisions = hasattr(model, "decision_function")
        predict = model.decision_function if has_decisions else model.predict_proba
        return np.reshape(predict(X), (len(rows), -1))

    def _take_cells(self, rows: IntArray) -> Any:
        X = self.experiment.X
        if self.experiment.is_encoded:
            return np.take_along_axis(X, rows[:, self.feature_indices], axis=0)
        # A column that is not a feature, at index -1, is constant.
        rows = rows[:, self.names.get_indexer(self.experiment.data.encoder.columns_)]
        if issparse(X):
            return csr_array(np.take_along_axis(X.toarray(), rows, axis=0))
        if not hasattr(X, "columns"):
            return np.take_along_axis(np.asarray(X), rows, axis=0)
        is_pandas = isinstance(X, pd.DataFrame)
        columns = {name: X[name].array if is_pandas else X[name] for name in X.columns}
        return type(X)({name: columns[name][rows[:, j]] for j, name in enumerate(columns)})


def _select_groups(table: _PermutableTable, model: Any, rng: np.random.Generator) -> list[IntArray]:
    """Return each group's features, in the order of their correlation with `model`'s output."""
    row_count = len(table.matrix)
    feature_count = len(table.names)
    ranks = _standardize_columns(rankdata(table.matrix, axis=0, nan_policy="omit"))
    # The real rows rank a dense model's features precisely. Rows with independent features tell
    # the features that a sparse model uses from those that are merely correlated with them.
    shape = (_get_row_budget(NOMINATION_BUDGET, feature_count), feature_count)
    evidence = np.zeros(ranks.shape[1])
    for rows in (np.indices((row_count, feature_count))[0], rng.integers(row_count, size=shape)):
        outputs = _standardize_columns(table.compute_outputs(model, rows))
        values = np.take_along_axis(ranks, rows[:, table.feature_indices], axis=0)
        evidence += ((outputs.T @ values) ** 2).mean(axis=0) / len(rows)

    groups: list[IntArray] = []
    is_available = np.ones(feature_count, bool)
    for column in np.argsort(-evidence, kind="stable"):
        feature = table.feature_indices[column]
        if not is_available[feature]:
            continue
        is_available[feature] = False
        is_correlated = np.abs(ranks[:, column] @ ranks) >= MIN_GROUP_CORRELATION * row_count
        others = np.unique(table.feature_indices[is_correlated])
        groups.append(np.array([feature, *others[is_available[others]]]))
        is_available[others] = False
        if len(groups) == MAX_GROUP_COUNT:
            break
    return groups


def _measure_groups(
    table: _PermutableTable, groups: list[IntArray], rng: np.random.Generator
) -> Reliance | None:
    features = np.arange(len(table.names))
    masks = np.array([np.isin(features, group) for group in groups])
    if not masks.any(axis=0).all():
        masks = np.vstack([masks, ~masks.any(axis=0)])
    data = table.experiment.make_dataset()
    subject = table.experiment.data.screening.subjects.codes
    fold_count = min(REFIT_COUNT, choose_fold_count(data.y, subject))
    pair_count = _get_row_budget(MEASUREMENT_BUDGET, len(features)) // fold_count

    fractions = []
    for train, test in make_fold_plan(data.y[None], subject, fold_count, rng).indices():
        model = fit_estimator(table.experiment.model, data.take_rows(train))
        fractions.append(_compute_fractions(table, model, masks, rng.permutation(test), pair_count))
    by_refit = np.array(fractions)
    if not by_refit.any():
        return None
    estimates = by_refit.mean(axis=0)
    order = np.argsort(-estimates[: len(groups)], kind="stable")
    return Reliance(
        [
            GroupReliance(
                table.names[groups[index]].tolist(),
                float(estimates[index]),
                float(by_refit[:, index].min()),
                float(by_refit[:, index].max()),
            )
            for index in order
        ],
        float(estimates[-1]) if len(masks) > len(groups) else None,
        fold_count,
        int((by_refit[:, : len(groups)].argmax(axis=1) == order[0]).sum()),
    )


def _compute_fractions(
    table: _PermutableTable, model: Any, masks: BoolArray, test: IntArray, pair_count: int
) -> FloatArray:
    """Return one refit's reliance on each of `masks`, from pairs of its shuffled `test` rows."""
    test = test[:pair_count]
    shifts, recipients = np.divmod(
        np.arange(min(pair_count, len(test) * (len(test) - 1))), len(test)
    )
    donors = (recipients + shifts + 1) % len(test)
    permuted = np.where(masks[:, None], test[donors, None], test[recipients, None])
    original = np.broadcast_to(test[:, None], (len(test), masks.shape[1]))
    outputs = table.compute_outputs(model, np.vstack([original, *permuted]))
    changes = outputs[len(test) :].reshape(len(masks), len(donors), -1) - outputs[recipients]
    total = ((outputs[donors] - outputs[recipients]) ** 2).sum()
    return (changes**2).sum(axis=(1, 2)) / (total or np.inf)


def _get_row_budget(budget: tuple[int, int, int], feature_count: int) -> int:
    cell_count, min_rows, max_rows = budget
    return int(np.clip(cell_count // feature_count, min_rows, max_rows))


def _standardize_columns(values: FloatArray) -> FloatArray:
    """Return columns with mean 0 and variance 1. A missing value or a constant column gives 0."""
    counts = np.maximum((~np.isnan(values)).sum(axis=0), 1)
    centered = np.nan_to_num(values - np.nansum(values, axis=0) / counts)
    deviations = centered.std(axis=0)
    return centered / np.where(deviations > 0, deviations, np.inf)
