"""The input and the output of a batched stage."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import _safe_indexing, get_tags

from smallval._validation import FloatArray, IntArray, check_finite, to_float_array


@dataclass(frozen=True, eq=False)
class Dataset:
    """The caller's own `X`, with labels `classes[y]` and each sample's group index, if any."""

    X: Any
    y: IntArray
    classes: NDArray[Any]
    groups: IntArray | None = None

    @property
    def n_features(self) -> int:
        """The number of columns in `X`, or 1 if it is one-dimensional, as text documents are."""
        return self.X.shape[1] if len(self.X.shape) > 1 else 1

    @cached_property
    def values(self) -> FloatArray:
        """`X` as a float array, with NaN for a missing value."""
        return to_float_array(self.X)

    @cached_property
    def finite_values(self) -> FloatArray:
        """`values`, or a ValueError that names its first missing or infinite element."""
        return check_finite(self.values, getattr(self.X, "columns", None))

    @cached_property
    def values_allowing_nan(self) -> FloatArray:
        """`values`, or a ValueError that names its first infinite element."""
        return check_finite(self.values, getattr(self.X, "columns", None), allow_nan=True)

    def take_rows(self, rows: IntArray, model: Any = None) -> Dataset:
        """Return the samples at the indices `rows`, and those columns if `model` takes a kernel."""
        X = index_table(self.X, rows)
        X = index_table(X, rows, axis=1) if has_pairwise_input(model) else X
        groups = None if self.groups is None else self.groups[rows]
        return Dataset(X, self.y[rows], self.classes, groups)

    def take_columns(self, mask: NDArray[np.bool_]) -> Dataset:
        """Return the features where `mask` is true."""
        if mask.all():
            return self
        return replace(self, X=index_table(self.X, np.flatnonzero(mask), axis=1))


class Predictions(NamedTuple):
    """One entry for each test sample of each split, ordered by split and then by sample.

    `labels` are indices into the classes. `scores` has a column for each class or, for two classes,
    is one-dimensional and higher for class 1. `probabilities` has a column for each class.
    """

    labels: IntArray
    scores: FloatArray | None = None
    probabilities: FloatArray | None = None


def concatenate_predictions(parts: list[Predictions]) -> Predictions:
    """Concatenate each field of `parts`. A field that any part lacks is None."""
    fields: list[Any] = [
        None if any(array is None for array in arrays) else np.concatenate(arrays)
        for arrays in zip(*parts, strict=True)
    ]
    return Predictions(*fields)


def index_table(X: Any, indices: IntArray, axis: int = 0) -> Any:
    """Take rows or columns of an array, a sparse matrix or a data frame, keeping its type."""
    if type(X) is np.ndarray:
        return X.take(indices, axis)
    return _safe_indexing(X, indices, axis=axis)


def has_pairwise_input(model: Any) -> bool:
    """Return whether `model` takes a precomputed kernel or distance matrix."""
    return hasattr(model, "__sklearn_tags__") and get_tags(model).input_tags.pairwise
