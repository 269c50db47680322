"""L1-penalised logistic regression by proximal Newton steps with coordinate descent.

`Z` has a row for each feature. The objective is the summed log loss plus `penalty * |w|`, and the
intercept is unpenalised.
"""

from functools import partial

import numpy as np

from smallval._kernels.jit import compile_allocator, compile_inline, compile_kernel
from smallval._kernels.qr_update import compute_row_dot
from smallval._validation import FloatArray, IntArray

TOLERANCE = 1e-3  # The maximum KKT violation, as a fraction of the penalty.
RELAXATION = 1.5  # Over-relaxation converges below 2, and is faster on correlated features.


@partial(compile_kernel, tuning={"loop_interleaving": True})
def fit_lasso(Z: FloatArray, y: IntArray, penalty: float, w: FloatArray, b: float) -> float:
    """Optimise `w` in place, starting from the intercept `b`, and return the intercept.

    A zero weight is optimal while its absolute gradient is below `penalty`, so each step updates
    only the other weights, the working set.
    """
    d, n = Z.shape
    log_odds, residual, variance, working_set = (
        np.full(n, b),
        np.empty(n),
        np.empty(n),
        np.empty(d, np.intp),
    )
    for j in range(d):
        if w[j] != 0:
            _add_scaled_row(log_odds, w[j], Z, j)
    for _ in range(100):
        for i in range(n):
            p = 1 / (1 + np.exp(-log_odds[i]))
            residual[i], variance[i] = y[i] - p, p * (1 - p) + 1e-10
        error, count = abs(residual.sum()), 0
        for j in range(d):
            gradient = compute_row_dot(Z, j, residual)
            violation = (
                abs(gradient - penalty * np.sign(w[j])) if w[j] != 0 else abs(gradient) - penalty
            )
            error, working_set[count] = max(error, violation), j
            count += w[j] != 0 or violation > 0
        if error <= TOLERANCE * penalty + 1e-12:
            break
        dw, db = _compute_newton_step(
            Z, working_set[:count], w, residual, variance, penalty, error / 20
        )
        change = np.full(n, db)
        for k in range(count):
            _add_scaled_row(change, dw[k], Z, working_set[k])
        step_size, initial_objective = (
            1.0,
            _compute_objective(0.0, y, log_odds, change, penalty, w, dw, working_set),
        )
        while (
            _compute_objective(step_size, y, log_odds, change, penalty, w, dw, working_set)
            > initial_objective
        ):
            step_size /= 2
        for k in range(count):
            w[working_set[k]] += step_size * dw[k]
        for i in range(n):
            log_odds[i] += step_size * change[i]
        b += step_size * db
    return b


@compile_allocator
def _compute_newton_step(
    Z: FloatArray,
    working_set: IntArray,
    w: FloatArray,
    residual: FloatArray,
    variance: FloatArray,
    penalty: float,
    tolerance: float,
) -> tuple[FloatArray, float]:
    """Return the changes in the working set's weights and the intercept. Overwrite `residual`."""
    d, n, total = len(working_set), len(residual), variance.sum()
    dw, centre, curvature, weighted = np.zeros(d), np.empty(d), np.empty(d), np.empty((d, n))
    for k, j in enumerate(working_set):  # Weighted centring decouples the intercept.
        centre[k] = compute_row_dot(Z, j, variance) / total
        for i in range(n):
            weighted[k, i] = variance[i] * (Z[j, i] - centre[k])
        curvature[k] = compute_row_dot(Z, j, weighted[k]) / RELAXATION
    db = residual.sum() / total
    for i in range(n):
        residual[i] -= db * variance[i]
    for _ in range(1000):
        max_update = 0.0
        for k, j in enumerate(working_set):
            gradient = compute_row_dot(Z, j, residual) + curvature[k] * (w[j] + dw[k])
            new_change = np.sign(gradient) * max(abs(gradient) - penalty, 0.0) / curvature[k] - w[j]
            step, dw[k] = new_change - dw[k], new_change
            if step != 0:
                _add_scaled_row(residual, -step, weighted, k)
                db, max_update = db - step * centre[k], max(max_update, abs(step) * curvature[k])
        if max_update < tolerance:
            break
    return dw, db


@compile_inline
def _compute_objective(
    step_size: float,
    y: IntArray,
    log_odds: FloatArray,
    change: FloatArray,
    penalty: float,
    w: FloatArray,
    dw: FloatArray,
    working_set: IntArray,
) -> float:
    """Return the objective after a step of length `step_size`."""
    total = 0.0
    for i in range(len(y)):
        total += np.logaddexp(0.0, (log_odds[i] + step_size * change[i]) * (1 - 2 * y[i]))
    for k in range(len(dw)):
        total += penalty * abs(w[working_set[k]] + step_size * dw[k])
    return total


@compile_inline
def _add_scaled_row(vector: FloatArray, factor: float, Z: FloatArray, j: int) -> None:
    for i in range(len(vector)):
        vector[i] += factor * Z[j, i]
