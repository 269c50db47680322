"""Duplicate rows, which leak if a split separates them."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from smallval._validation import FloatArray, IntArray, to_float_array
from smallval.splits._groups import encode_groups, merge_groups


def find_duplicate_rows(X: FloatArray) -> tuple[IntArray, int]:
    """Return group indices that duplicate rows share, and the number of coincidental matches.

    If the features take few values, as three binary ones do, different subjects have equal rows.
    A match is coincidental, and is not grouped, if independent features with the observed
    marginal frequencies would produce that row at least once in expectation.
    """
    first_column = np.sort(X[:, 0])
    if (first_column[1:] > first_column[:-1]).all():
        return np.arange(len(X)), 0
    if first_column[0] == first_column[-1] and np.array_equal(X[1:], X[:-1]):  # A placeholder.
        return np.arange(len(X)), len(X)
    import pandas as pd

    values = np.ascontiguousarray(np.where(np.isnan(X), np.inf, X + 0.0))  # -0.0 + 0.0 is 0.0.
    groups = pd.factorize(values.view(f"V{values[0].nbytes}").ravel().astype(object))[0]
    coincidental = np.flatnonzero(np.bincount(groups)[groups] > 1)
    expected_counts = np.full(len(coincidental), float(len(X)))
    for column in values.T:
        if len(coincidental) == 0:
            break
        codes = pd.factorize(column)[0]
        expected_counts *= np.bincount(codes)[codes[coincidental]] / len(X)
        is_expected = expected_counts >= 1
        coincidental = coincidental[is_expected]
        expected_counts = expected_counts[is_expected]
    groups[coincidental] = len(X) + coincidental
    return pd.factorize(groups)[0], len(coincidental)


def group_duplicates(X: Any, groups: Any) -> Any:
    """Return `groups` merged so that duplicate rows of `X` share one, or unchanged if none do."""
    if X is None:
        return groups
    try:
        values = to_float_array(X)
    except ValueError:
        import pandas as pd

        if issparse(X):  # Too large to make dense: compare the stored entries.
            X = [row.indices.tobytes() + row.data.tobytes() for row in X.tocsr()]
        columns = np.asarray(X, dtype=object).reshape(len(X), -1).T
        values = np.column_stack([pd.factorize(pd.Series(c).map(repr))[0] for c in columns]) * 1.0
    duplicates = find_duplicate_rows(values)[0]
    if duplicates.max() + 1 == len(duplicates):
        return groups
    if groups is None:
        return duplicates
    given = encode_groups(groups, len(duplicates))
    merged = merge_groups(given, duplicates)
    return groups if merged.max() == given.max() else merged
