"""The marginal distributions of a Gaussian copula: from a table to variables, and back.

A numeric column is one variable. A column of k categories is k - 1 binary variables, by stick
breaking: variable j says whether a row is in category j, given that it is in no earlier one.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from smallval._validation import BoolArray, FloatArray, IntArray, check_finite, to_float_array
from smallval.models import Categories, encode_categories, expand_categories, find_categories

MAX_QUANTILE_COUNT = 500
MAX_NORMAL_MIXTURE_EFFECT = 0.8  # Up to this effect, a normal CDF is within 0.003 of the mixture's.
MAX_DISCRETE_VALUE_COUNT = 10  # A variable with so few values, or only integers, is discrete.


@dataclass(frozen=True, eq=False)
class Marginals:
    """Each variable's empirical distribution over both classes, and the layout of the table."""

    quantiles: FloatArray  # (levels, variables), at the midpoints of equal probability intervals.
    is_discrete: BoolArray  # (variables,)
    column_index: IntArray  # (variables,)
    missing_fractions: FloatArray  # (columns,)
    categories: Categories
    column_names: pd.Index | None
    prevalences: FloatArray  # (variables,), in the rows where each variable is observed.

    def transform(self, latent: FloatArray, effects: FloatArray, rng: np.random.Generator) -> Any:
        """Return the table in which each value has the quantile of its `latent` variable."""
        level_count, variable_count = self.quantiles.shape
        positions = self._compute_mixture_cdf(latent, effects)
        positions *= level_count
        positions -= 0.5
        positions.clip(0, level_count - 1, out=positions)
        np.rint(positions, out=positions, where=self.is_discrete)
        cells = positions.astype(np.intp)
        positions -= cells
        cells *= variable_count
        cells += np.arange(variable_count)
        values = np.diff(self.quantiles, axis=0, append=self.quantiles[-1:]).take(cells)
        values *= positions
        values += self.quantiles.take(cells)
        return self._make_table(values, rng)

    def encode_table(self, X: Any) -> FloatArray:
        """Return a table of this layout as numbers, with an indicator for each category."""
        table = to_float_array(encode_categories(X, self.categories))
        return expand_categories(table, self.categories)

    def _compute_mixture_cdf(self, latent: FloatArray, effects: FloatArray) -> FloatArray:
        """Return the quantile of each value in its variable's mixture of the two classes."""
        weights = self.prevalences
        standardized = latent - weights * effects
        standardized /= np.sqrt(1 + weights * (1 - weights) * effects**2)
        levels = ndtr(standardized, out=standardized)
        is_large = np.abs(effects) > MAX_NORMAL_MIXTURE_EFFECT
        values = latent[:, is_large]
        levels[:, is_large] = (1 - weights[is_large]) * ndtr(values)
        levels[:, is_large] += weights[is_large] * ndtr(values - effects[is_large])
        return levels

    def _make_table(self, variables: FloatArray, rng: np.random.Generator) -> Any:
        table = variables
        if self.categories:
            table = variables.take(np.unique(self.column_index, return_index=True)[1], axis=1)
        for column in self.categories:
            is_later_category = variables[:, self.column_index == column] == 0
            table[:, column] = is_later_category.cumprod(axis=1).sum(axis=1)
        if self.missing_fractions.any():
            table[rng.random(table.shape) < self.missing_fractions] = np.nan
        if self.column_names is None:
            return table
        frame = pd.DataFrame(table, columns=self.column_names, copy=False)
        for column, values in self.categories.items():
            codes = np.nan_to_num(table[:, column], nan=-1).astype(int)
            frame.isetitem(column, pd.Categorical.from_codes(codes, values))
        return frame


def fit_marginals(X: Any, y: IntArray) -> tuple[Marginals, FloatArray]:
    """Return the marginals of `X`, and its variables, with NaN where one is not observed.

    A category that occurs only once counts as a missing value.
    """
    categories = find_categories(X)
    column_names = pd.Index(X.columns) if hasattr(X, "columns") else None
    table = to_float_array(encode_categories(X, categories))
    check_finite(table, column_names, allow_nan=True)
    variable_counts = np.ones(table.shape[1], int)
    variable_counts[list(categories)] = [max(len(values) - 1, 1) for values in categories.values()]
    column_index = np.arange(table.shape[1]).repeat(variable_counts)
    variables = table.take(column_index, axis=1)
    missing_mask = np.isnan(table)
    for column in categories:
        offsets = table[:, [column]] - np.arange(variable_counts[column])
        variables[:, column_index == column] = np.where(offsets >= 0, offsets == 0, np.nan)
        missing_mask[:, column] |= table[:, column] < 0

    ordered = np.sort(variables, axis=0)  # NaN sorts last.
    counts = np.count_nonzero(~np.isnan(variables), axis=0)
    level_count = min(len(table), MAX_QUANTILE_COUNT)
    ranks = np.outer((np.arange(level_count) + 0.5) / level_count, counts).astype(np.intp)
    quantiles = np.nan_to_num(np.take_along_axis(ordered, ranks, axis=0))
    value_counts = 1 + (np.diff(ordered, axis=0) > 0).sum(axis=0)
    has_few_values = value_counts <= np.minimum(MAX_DISCRETE_VALUE_COUNT, counts / 2)
    is_discrete = has_few_values | (quantiles % 1 == 0).all(axis=0)
    marginals = Marginals(
        quantiles,
        is_discrete,
        column_index,
        missing_mask.mean(axis=0),
        categories,
        column_names,
        y @ ~np.isnan(variables) / counts.clip(1),
    )
    return marginals, variables
