"""Choose an exact SVM solver from the shape of the data.

The primal active-set solver costs O(n_features³), so wide data use the dual or a QR reduction.
"""

import numpy as np
from scipy.linalg import lapack

from smallval._kernels import svm_active_set, svm_warm_start
from smallval._kernels.jit import unwrap_interrupt
from smallval._progress import iter_batches, track_progress
from smallval._validation import BoolArray, FloatArray, IntArray
from smallval.splits import Plan
from smallval.svm._dual import solve_dual

BATCH_COST = 5e8  # n_splits * n_samples * n_selected², about half a second.
INITIAL_SAMPLES_PER_CLASS = 50


def is_wide(n_samples: int, n_features: int) -> bool:
    """Return whether there are enough features for the dual to be faster than the primal."""
    return n_features > 100 and 7 * n_features > n_samples


def is_tall(n_samples: int, n_features: int) -> bool:
    """Return whether there are enough samples for a working set to be faster than all of them."""
    return n_features > 30 and n_samples > max(500, 2 * n_features)


@unwrap_interrupt()
def fit_binary(X: FloatArray, y: IntArray, cost: FloatArray) -> tuple[FloatArray, float, bool]:
    """Fit a linear SVM with per-sample penalty `cost`. Return (weights, intercept, converged)."""
    n, p = X.shape
    if is_wide(n, p) or is_tall(n, p):
        working_set = _make_initial_working_set(y) if is_tall(n, p) else np.ones(n, bool)
        solution = solve_dual(X, y, cost, working_set, max_working_set_size=7 * p + 200)
        if solution:
            return *solution, True
    if p <= n:
        return svm_active_set.fit_svm(X, y, cost)
    reduced, rotation = _reduce_dimension(X)
    w, b, converged = svm_active_set.fit_svm(reduced, y, cost)
    w = lapack.dgemqrt(*rotation, np.pad(w, (0, p - n))[:, None])[0][:, 0]
    return w, b - w @ X[0], converged


@unwrap_interrupt()
def predict_held_out(
    tables: FloatArray,
    y: IntArray,
    plan: Plan,
    selected: BoolArray,
    penalty: FloatArray,
    exact: bool,
) -> tuple[FloatArray, int]:
    """Return the decision value of each split's test samples, and the number of unconverged fits.

    `tables`, `penalty` and `exact` are as in the kernel `svm_warm_start.predict_held_out`.
    """
    n_splits, n = plan.train.shape
    is_shared = len(tables) == 1
    width = np.einsum("sc->s", selected, dtype=np.int32).max().item()
    if is_shared and width > n and n_splits > 1 and (selected == selected[0]).all():
        tables = _reduce_dimension(tables[0].compress(selected[0], axis=1))[0][None]
        selected = np.ones((n_splits, n), bool)
        width = n
    values = []
    n_failures = 0
    if width > n or is_wide(n, width) or (n_splits <= 3 and is_tall(n, width)):
        for s in track_progress(range(n_splits), "Fitting"):
            X = tables[0 if is_shared else s].compress(selected[s], axis=1)
            cost = plan.train[s] * penalty[s, y]
            w, b, converged = fit_binary(X[cost > 0], y[cost > 0], cost[cost > 0])
            values.append(X[plan.test[s]] @ w + b)
            n_failures += not converged
    else:
        for batch in iter_batches(n_splits, BATCH_COST / (n * width**2), "Fitting"):
            batch_values, batch_failures = _run_batch(
                tables if is_shared else tables[batch],
                y,
                plan.take_splits(batch),
                selected[batch],
                penalty[batch],
                exact,
            )
            values.append(batch_values)
            n_failures += batch_failures
    return np.concatenate(values), n_failures


def _run_batch(
    tables: FloatArray,
    y: IntArray,
    plan: Plan,
    selected: BoolArray,
    penalty: FloatArray,
    exact: bool,
) -> tuple[FloatArray, int]:
    """Run the kernel, in an order that makes splits with the same features adjacent."""
    split, rows = plan.locate_tests()
    offsets = split.searchsorted(np.arange(len(selected) + 1))
    masks = np.ascontiguousarray(np.packbits(selected, axis=1))
    order = masks.view(f"S{masks.shape[1]}").ravel().argsort(kind="stable")
    return svm_warm_start.predict_held_out(
        tables, y, plan.train, rows, offsets, selected, order, penalty, exact
    )


def _make_initial_working_set(y: IntArray) -> BoolArray:
    working_set = np.zeros(len(y), bool)
    for label in (0, 1):
        rows = np.flatnonzero(y == label)
        working_set[rows[:: max(1, len(rows) // INITIAL_SAMPLES_PER_CLASS)]] = True
    return working_set


def _reduce_dimension(X: FloatArray) -> tuple[FloatArray, tuple[FloatArray, FloatArray]]:
    """Rotate a wide `X` about its first sample into n_samples dimensions, preserving distances."""
    reflectors, blocks, _ = lapack.dgeqrt(min(32, len(X)), (X - X[0]).T, overwrite_a=True)
    return np.triu(reflectors[: len(X)]).T.copy(), (reflectors, blocks)
