"""Mean imputation and standardisation, each fitted on the training samples of one split."""

import math

import numpy as np

from smallval._kernels.jit import compile_allocator, compile_inline, compile_kernel
from smallval._kernels.t_statistic import compute_t_statistics
from smallval._validation import BoolArray, FloatArray, IntArray


@compile_kernel
def standardize_splits(
    X: FloatArray, train: IntArray, selected: BoolArray, width: int
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return each split's standardised `selected` features, and their means and scales.

    A missing value becomes 0, the mean. A split with under `width` features is padded with zeros.
    """
    n_splits, n = train.shape
    _, n_features = X.shape
    tables = np.empty((n_splits, n, width))
    means = np.empty((n_splits, width))
    scales = np.empty((n_splits, width))
    columns = np.empty(n_features, np.intp)
    for s in range(n_splits):
        table, mean, scale = tables[s], means[s], scales[s]
        n_selected = 0
        for j in range(n_features):
            columns[n_selected] = j
            n_selected += selected[s, j]
        for i in range(n):
            for j in range(width):
                table[i, j] = X[i, np.uintp(columns[j])] if j < n_selected else 0.0
        _write_means(table, train[s], mean)
        for j in range(width):
            scale[j] = 0.0
        n_train = 0
        for i in range(n):
            if train[s, i]:
                n_train += train[s, i]
                for j in range(width):
                    scale[j] += train[s, i] * _subtract_mean(table[i, j], mean[j]) ** 2
        for j in range(width):
            scale[j] = math.sqrt(scale[j] / n_train) or 1.0
        for i in range(n):
            for j in range(width):
                table[i, j] = _subtract_mean(table[i, j], mean[j]) / scale[j]
    return tables, means, scales


def compute_imputed_t_statistics(X: FloatArray, y: IntArray, train: IntArray) -> FloatArray:
    """Return `compute_t_statistics` after imputing with each split's training means."""
    scores = np.empty((len(train), X.shape[1]))
    imputed = np.empty_like(X)
    for s in range(len(train)):
        _write_imputed(X, train[s], imputed)
        scores[s] = compute_t_statistics(imputed, y, train[s : s + 1])[0]
    return scores


@compile_kernel
def _write_imputed(X: FloatArray, counts: IntArray, out: FloatArray) -> None:
    """Write `X` to `out`, with each NaN replaced by its column's weighted mean."""
    n, n_features = X.shape
    means = np.empty(n_features)
    _write_means(X, counts, means)
    for i in range(n):
        for j in range(n_features):
            out[i, j] = means[j] if math.isnan(X[i, j]) else X[i, j]


@compile_inline
def _subtract_mean(value: float, mean: float) -> float:
    return 0.0 if math.isnan(value) else value - mean


@compile_allocator
def _write_means(X: FloatArray, counts: IntArray, means: FloatArray) -> None:
    """Write each column's weighted mean, ignoring NaN. It is exact for a constant column."""
    sizes = np.empty(len(means))
    for j in range(len(means)):
        means[j] = sizes[j] = 0.0
    for i in range(len(X)):
        count = 1.0 * counts[i]
        if count > 0:
            for j in range(len(means)):
                x, mean, size = X[i, j], means[j], sizes[j]
                updated = mean + (x - mean) * (count / (size + count))
                means[j] = updated if x == x else mean  # Only NaN differs from itself.
                sizes[j] = size + count * (x == x)
