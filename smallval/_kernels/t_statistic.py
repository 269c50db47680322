"""Student's t statistic for every feature, on many resamples of one data set."""

import numpy as np

from smallval._kernels.jit import compile_inline, compile_kernel
from smallval._validation import BoolArray, FloatArray, IntArray

BLOCK_SIZE = 24


def compute_t_statistics(X: FloatArray, y: IntArray, train: IntArray) -> FloatArray:
    """Return |t| for each split and feature: infinite for zero variance, and -1 for a constant.

    With more than two classes, return the square root of the one-way ANOVA F statistic.
    """
    n_classes = int(y.max()) + 1
    return _compute_statistics(X, y, train, n_classes if n_classes > 2 else None)


@compile_kernel
def _compute_statistics(
    X: FloatArray, y: IntArray, train: IntArray, n_classes: int | None
) -> FloatArray:
    """Implement `compute_t_statistics`. For two classes `n_classes` is None, so F is not compiled.

    Class moments are merged from precomputed blocks of samples, or from single samples where a
    split omits or repeats part of a block. Nothing is subtracted, so test samples do not affect
    even the rounding.
    """
    n, p = X.shape
    n_blocks = (n - 1) // BLOCK_SIZE + 1
    height = 2 if n_classes is None else n_classes
    # A row holds one class's means, then its sums of squares. A block has `height` rows.
    blocks = np.empty((n_blocks * height, 2 * p))
    block_sizes = np.empty(n_blocks * height)
    moments = np.empty((height, 2 * p))
    sizes = np.empty(height)
    scores = np.empty((len(train), p))
    _clear_moments(blocks, block_sizes)
    for s in range(len(train)):
        _clear_moments(moments, sizes)
        for block in range(n_blocks):
            start = block * BLOCK_SIZE
            rows = range(start, min(start + BLOCK_SIZE, n))
            first = block * height
            is_irregular = False
            for i in rows:
                is_irregular |= train[s, np.uintp(i)] != 1
            if is_irregular:
                for i in rows:
                    _add_row(moments, sizes, y[i], X, i, float(train[s, i]))
                continue
            if block_sizes[first + y[start]] == 0:  # The block's first use.
                for i in rows:
                    _add_row(blocks, block_sizes, first + y[i], X, i, 1.0)
            for c in range(height):
                _add_block(moments, sizes, c, blocks, first + c, block_sizes[first + c])
        if n_classes is not None:
            _write_root_f(moments, sizes, scores[s])
            continue
        scale = (1 / sizes[0] + 1 / sizes[1]) / max(sizes[0] + sizes[1] - 2, 1.0)
        for j in range(p):
            difference = moments[1, j] - moments[0, j]
            squares = moments[0, p + j] + moments[1, p + j]
            scores[s, j] = (
                abs(difference) / np.sqrt(squares * scale) if difference or squares else -1.0
            )
    return scores


@compile_kernel
def select_top_k(scores: FloatArray, k: int) -> BoolArray:
    """Mask each split's `k` highest scores. As in SelectKBest, ties go to the later feature."""
    n_splits, n_features = scores.shape
    selected = np.empty((n_splits, n_features), np.bool_)
    best = np.empty(k, np.intp)
    for s in range(n_splits):
        size, threshold = 0, -np.inf
        for j in range(n_features):
            selected[s, j] = False
            if scores[s, j] >= threshold:
                size = min(size + 1, k)
                index = size - 1
                while index and scores[s, best[index - 1]] <= scores[s, j]:
                    best[index], index = best[index - 1], index - 1
                best[index] = j
                if size == k:
                    threshold = scores[s, best[k - 1]]
        for index in range(size):
            selected[s, best[index]] = True
    return selected


@compile_inline
def _write_root_f(moments: FloatArray, sizes: FloatArray, out: FloatArray) -> None:
    """Write the square root of each feature's F statistic, over the classes that have samples."""
    n_present, n_samples = 0, 0.0
    for c in range(len(sizes)):
        n_present += sizes[c] > 0
        n_samples += sizes[c]
    for j in range(len(out)):
        between, within = 0.0, 0.0
        for c in range(len(sizes)):
            within += moments[c, len(out) + j]
            for other in range(c):
                between += sizes[c] * sizes[other] * (moments[c, j] - moments[other, j]) ** 2
        ratio = between / n_samples / within * max(n_samples - n_present, 1.0) / (n_present - 1)
        out[j] = np.sqrt(ratio) if between or within else -1.0


@compile_inline
def _clear_moments(moments: FloatArray, sizes: FloatArray) -> None:
    n_rows, width = moments.shape
    for c in range(n_rows):
        sizes[c] = 0.0
        for j in range(width):
            moments[c, j] = 0.0


@compile_inline
def _add_row(
    moments: FloatArray, sizes: FloatArray, c: int, X: FloatArray, i: int, count: float
) -> None:
    """Update row `c` of `moments` with `count` copies of row `i` of `X`."""
    _, p = X.shape
    if count:
        fraction = count / (sizes[c] + count)
        weight, sizes[c] = sizes[c] * fraction, sizes[c] + count
        for j in range(p):
            difference = X[i, j] - moments[c, j]
            moments[c, j] += fraction * difference
            moments[c, np.uintp(p + j)] += weight * difference * difference


@compile_inline
def _add_block(
    moments: FloatArray, sizes: FloatArray, c: int, blocks: FloatArray, b: int, count: float
) -> None:
    """Update row `c` of `moments` with the `count` samples that row `b` of `blocks` summarises."""
    p = blocks.shape[1] // 2
    if count:
        fraction = count / (sizes[c] + count)
        weight, sizes[c] = sizes[c] * fraction, sizes[c] + count
        for j in range(p):
            difference = blocks[b, j] - moments[c, j]
            moments[c, j] += fraction * difference
            k = np.uintp(p + j)
            moments[c, k] += weight * difference * difference + blocks[b, k]
