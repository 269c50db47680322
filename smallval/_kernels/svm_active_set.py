"""The linear SVM, solved exactly by an active-set method.

With z_i = ±(x_i, bias_scale) and theta = (w, b / bias_scale), the problem is

    minimise  |w|² / 2 + sum_i cost_i max(0, 1 - z_i . theta).

Each sample is inside the margin, beyond it, or in the active set, which lies on it.
While no sample changes side the objective is quadratic. Each iteration computes the Newton
direction under the active constraints, runs an exact line search, and activates the blocking
sample. At a stationary point, a sample whose multiplier is outside [0, cost] is deactivated; if
there is none, the KKT conditions hold. Similar problems are few iterations apart, which suits warm
starts. A start with no active sample first takes steepest-descent steps that activate none, since
the samples that block far from the optimum would mostly have to be deactivated again.
"""

import numpy as np

from smallval._kernels import qr_update as qr
from smallval._kernels.jit import (
    compile_allocator,
    compile_inline,
    compile_kernel,
    compile_subroutine,
)
from smallval._kernels.line_search import find_sign_change, search_line
from smallval._validation import FloatArray, IntArray

JITTER = 1e-9  # The maximum perturbation of each margin, which prevents ties and cycling.
TIE_OFFSET = 1e-7  # Added to b, so that a sample on the boundary is positive despite JITTER.
MULTIPLIER_TOLERANCE = 1e-13  # Relative to the largest multiplier.
DESCENT_STEP_COUNT = 2  # More steps cost as much as they save.


@compile_kernel
def fit_svm(X: FloatArray, y: IntArray, cost: FloatArray) -> tuple[FloatArray, float, bool]:
    """Return the weights, the intercept and whether the solver converged."""
    n_features = len(X[0])
    Z, centre = make_signed_design(X, y, np.arange(n_features))
    theta, active_set = make_initial_state(len(Z))
    converged, _, b = solve_active_set(Z, cost, theta, active_set)
    for j in range(n_features):
        b -= theta[j] * centre[j]
    return theta[:-1], b, converged


@compile_allocator
def make_signed_design(
    X: FloatArray, y: IntArray, columns: IntArray
) -> tuple[FloatArray, FloatArray]:
    """Return the matrix whose columns are the z_i of the centred `columns`, and the centre.

    The centre and `bias_scale` affect only numerical precision. They are medians of three
    samples, which makes them robust to an outlier.
    """
    n, d = len(X), len(columns)
    Z = np.empty((d + 1, n))
    centre = np.empty(d)
    for j in range(d):
        column = columns[j]
        centre[j] = _compute_median(X[0, column], X[n // 2, column], X[n - 1, column])
    total_norm = 0.0
    for i in range(n):
        norm = 0.0
        for j in range(d):
            value = X[i, np.uintp(columns[j])] - centre[j]
            Z[j, i] = value * (2.0 * y[i] - 1.0)
            norm += abs(value)
        Z[d, i] = norm
        total_norm += norm
    typical_norm = max(_compute_median(Z[d, 0], Z[d, n // 2], Z[d, n - 1]), 1e-4 * total_norm / n)
    bias_scale = typical_norm / d if typical_norm > 0 else 1.0
    for i in range(n):
        Z[d, i] = bias_scale if y[i] else -bias_scale
    return Z, centre


@compile_inline
def _compute_median(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))


@compile_allocator
def make_initial_state(size: int) -> tuple[FloatArray, IntArray]:
    """Return theta = 0 and an empty active set (-1 marks an unused entry)."""
    theta = np.empty(size)
    active_set = np.empty(size, np.intp)
    for j in range(size):
        theta[j] = 0.0
        active_set[j] = -1
    return theta, active_set


@compile_inline
def compute_decision_value(Z: FloatArray, theta: FloatArray, b: float, i: int) -> float:
    """Return w . x_i + b."""
    total = 0.0
    for j in range(len(Z) - 1):
        total += theta[j] * Z[j, i]
    return b + (total if Z[-1, i] > 0 else -total)


@compile_allocator
def solve_active_set(
    Z: FloatArray, cost: FloatArray, theta: FloatArray, active_set: IntArray
) -> tuple[bool, bool, float]:
    """Optimise `theta` and `active_set` in place. Return (converged, b is unique, b)."""
    size, n = Z.shape
    bias_scale = abs(Z[-1, 0])
    total_cost = 0.0
    for i in range(n):
        total_cost += cost[i]
    rows = np.empty((5, n))
    vectors = np.empty((5, size))
    basis = np.empty((size, 2 * size))
    indices = np.empty((3, n + 1), np.uintp)
    converged = unique = False
    # Large running sums accumulate error, so restart once from the result.
    for _ in range(2 if total_cost * bias_scale * bias_scale > 1e5 else 1):
        converged, unique = _minimize_objective(
            Z, cost, theta, active_set, rows, vectors, basis, indices
        )
    if unique:
        return converged, True, theta[-1] * bias_scale + TIE_OFFSET
    b = _compute_midpoint_intercept(Z, cost, total_cost, theta, rows[0], indices[0])
    return converged, False, b


@compile_subroutine
def compute_margins(Z: FloatArray, vector: FloatArray, out: FloatArray) -> None:
    """Write each z_i . vector to `out`."""
    size, n = Z.shape
    # Four rows at a time reduce the memory traffic. The first sweep takes the remainder, with zero
    # as the factor of a row that it repeats.
    start = (size - 1) % 4 + 1
    j1, j2, j3 = 1 * (start > 1), 2 * (start > 2), 3 * (start > 3)
    a, b, c, d = vector[0], vector[j1] * (j1 > 0), vector[j2] * (j2 > 0), vector[j3] * (j3 > 0)
    for i in range(n):
        out[i] = a * Z[0, i] + b * Z[j1, i] + c * Z[j2, i] + d * Z[j3, i]
    for j in range(start, size, 4):
        a, b, c, d = vector[j], vector[j + 1], vector[j + 2], vector[j + 3]
        for i in range(n):
            out[i] += a * Z[j, i] + b * Z[j + 1, i] + c * Z[j + 2, i] + d * Z[j + 3, i]


@compile_subroutine
def _minimize_objective(
    Z: FloatArray,
    cost: FloatArray,
    theta: FloatArray,
    active_set: IntArray,
    rows: FloatArray,
    vectors: FloatArray,
    basis: FloatArray,
    indices: IntArray,
) -> tuple[bool, bool]:
    """Return (converged, b is unique). The arguments after `active_set` are work arrays."""
    size, n = Z.shape
    slack, side, rate, breakpoints, slope_jumps = rows[0], rows[1], rows[2], rows[3], rows[4]
    hinge_gradient, gradient, step = vectors[0], vectors[1], vectors[2]
    alpha, z = vectors[3], vectors[4]
    crossed = indices[0]
    work = indices[1], breakpoints, slope_jumps, indices[2][: n // 8 + 1]

    # side is +1 inside the margin, -1 beyond it, and 0 for active and zero-cost samples.
    compute_margins(Z, theta, slack)
    for i in range(n):
        noise = np.uint32((i * i + 1) * 2654435761 & 0xFFFFFFFF)
        slack[i] = 1.0 + JITTER / 2**32 * noise - slack[i]
        side[i] = (cost[i] > 0) * (1.0 if slack[i] > 0 else -1.0)
    qr.clear_basis(basis)
    n_active = np.intp(0)
    for k in range(size):
        i = active_set[k]
        if i >= 0 and cost[i] > 0:
            _activate_sample(basis, active_set, n_active, Z, i, side, z)
            n_active += 1
    for i in range(n):
        rate[i] = cost[i] if side[i] > 0 else 0.0
    for j in range(size):
        hinge_gradient[j] = qr.compute_row_dot(Z, j, rate)

    n_descent_steps = 0 if n_active else DESCENT_STEP_COUNT
    is_stationary = converged = False
    for iteration in range(1000 + 50 * (n + size)):
        for j in range(size):
            gradient[j] = theta[j] - hinge_gradient[j]
        gradient[-1] = -hinge_gradient[-1]
        if is_stationary or n_active == size:
            qr.solve_coefficients(basis, n_active, gradient, alpha)
            # Rounding can make a multiplier at its bound cycle, so a long run loosens the test.
            tolerance = MULTIPLIER_TOLERANCE * max(1, iteration - n)
            worst = _find_worst_multiplier(alpha, active_set, n_active, cost, tolerance)
            if worst < 0:
                converged = True
                break
            i = active_set[worst]
            side[i] = 1.0 if alpha[worst] > 0 else -1.0
            if side[i] > 0:
                for j in range(size):
                    hinge_gradient[j] += cost[i] * Z[j, i]
            qr.remove_vector(basis, n_active, worst)
            for k in range(worst, n_active - 1):
                active_set[k] = active_set[k + 1]
            n_active -= 1
            is_stationary = False
            continue

        is_descent_step = iteration < n_descent_steps
        if is_descent_step:
            slope, curvature = _compute_descent_direction(Z, cost, gradient, step, rate)
        else:
            slope, curvature = _compute_newton_direction(basis, n_active, gradient, step, z)
        compute_margins(Z, step, rate)
        t, blocking_index, n_crossed = search_line(
            slack, side, rate, cost, slope, curvature, crossed, *work
        )
        for k in range(n_crossed):
            i = np.intp(crossed[k])  # type: ignore[assignment]
            if side[i] > 0 or i != blocking_index:
                for j in range(size):
                    hinge_gradient[j] -= side[i] * cost[i] * Z[j, i]
            side[i] = -1.0 if i == blocking_index else -side[i]
        for j in range(size):
            theta[j] += t * step[j]
        for i in range(n):
            slack[i] -= t * rate[i]
        if blocking_index >= 0 and not is_descent_step:
            _activate_sample(basis, active_set, n_active, Z, blocking_index, side, z)
            n_active += 1
        is_stationary = n_crossed == 0 and not is_descent_step

    for k in range(n_active, size):
        active_set[k] = -1
    if not converged:
        return False, False
    n_free = 0
    for k in range(n_active):
        n_free += 1e-8 < alpha[k] / cost[active_set[k]] < 1 - 1e-8
        margin = 0.0
        for j in range(size):
            margin += theta[j] * Z[j, active_set[k]]
        converged &= abs(margin - 1) < 1e-5
    # With huge multipliers |w|² is lost to rounding, unless the free samples determine theta.
    precise = _compute_max_abs(alpha, n_active) * Z[-1, 0] ** 2 < 1e11 or n_free == size
    return converged & precise & (n_active > 0), n_free > 0


@compile_subroutine
def _activate_sample(
    basis: FloatArray,
    active_set: IntArray,
    n_active: int,
    Z: FloatArray,
    i: int,
    side: FloatArray,
    z: FloatArray,
) -> None:
    """Append sample `i` to `active_set` and `basis`. `z` is a work array."""
    active_set[n_active] = i
    side[i] = 0.0
    for j in range(len(Z)):
        z[j] = Z[j, i]
    qr.append_vector(basis, n_active, z)


@compile_inline
def _compute_max_abs(values: FloatArray, n_active: int) -> float:
    largest = 0.0
    for k in range(n_active):
        largest = max(largest, abs(values[k]))
    return largest


@compile_inline
def _find_worst_multiplier(
    alpha: FloatArray, active_set: IntArray, n_active: int, cost: FloatArray, tolerance: float
) -> int:
    """Return the index of the multiplier furthest outside [0, cost], or -1 if none is."""
    worst, max_violation = -1, tolerance * _compute_max_abs(alpha, n_active)
    for k in range(n_active):
        violation = max(-alpha[k], alpha[k] - cost[active_set[k]])
        if violation > max_violation:
            worst, max_violation = k, violation
    return worst


@compile_inline
def _compute_descent_direction(
    Z: FloatArray, cost: FloatArray, gradient: FloatArray, step: FloatArray, weights: FloatArray
) -> tuple[float, float]:
    """Write to `step` the steepest descent of the problem that is centred on its weighted mean.

    Return the slope and curvature along it. `weights` is a work array.
    """
    d = len(step) - 1
    for i in range(len(cost)):
        weights[i] = cost[i] * Z[d, i]
    total = qr.compute_row_dot(Z, d, weights)
    step[d] = -gradient[d]
    curvature = 0.0
    for j in range(d):
        mean = qr.compute_row_dot(Z, j, weights) / total  # In units of bias_scale.
        step[j] = mean * gradient[d] - gradient[j]
        step[d] -= mean * step[j]
        curvature += step[j] * step[j]
    return -curvature - gradient[d] * gradient[d], curvature


@compile_inline
def _compute_newton_direction(
    basis: FloatArray, n_active: int, gradient: FloatArray, step: FloatArray, components: FloatArray
) -> tuple[float, float]:
    """Write the Newton direction to `step`, and return the slope and curvature along it."""
    size = len(step)
    for j in range(size):
        step[j] = 0.0
    if n_active == 0:  # The intercept is unconstrained, so descend along it alone.
        step[-1] = -1.0 if gradient[-1] > 0 else 1.0
        return -abs(gradient[-1]), 0.0
    # Project the gradient on the null space, with a correction for the unpenalised intercept.
    intercept_gradient, intercept_norm = 0.0, 0.0
    for r in range(n_active):
        intercept_norm += basis[r, size - 1] ** 2
    for r in range(n_active, size):
        components[r] = qr.compute_row_dot(basis, r, gradient)
        intercept_gradient -= basis[r, size - 1] * components[r]
    for r in range(n_active, size):
        length = intercept_gradient / intercept_norm * basis[r, size - 1] - components[r]
        for j in range(size):
            step[j] += length * basis[r, j]
    curvature = 0.0
    for j in range(size - 1):
        curvature += step[j] ** 2
    return -curvature, curvature


@compile_subroutine
def _compute_midpoint_intercept(
    Z: FloatArray,
    cost: FloatArray,
    total_cost: float,
    theta: FloatArray,
    breakpoints: FloatArray,
    indices: IntArray,
) -> float:
    """Return the middle of the interval of optimal intercepts, as libsvm does.

    `breakpoints` and `indices` are work arrays.
    """
    # Sample i reaches the margin at b = breakpoints[i], where the slope in b increases by cost[i].
    n = len(cost)
    slope = largest = 0.0
    for i in range(n):
        value = compute_decision_value(Z, theta, 0.0, i)
        breakpoints[i] = (1.0 if Z[-1, i] > 0 else -1.0) - value
        slope -= cost[i] * (Z[-1, i] > 0)
        largest = max(largest, abs(value))
    b = TIE_OFFSET * min(1.0, largest) + 1e-15  # Here w . x may be tiny.
    for tolerance in (-1e-12 * total_cost, 1e-12 * total_cost):  # Each end of the interval.
        for i in range(n):
            indices[i] = i
        end, _ = find_sign_change(indices, n, breakpoints, cost, slope + tolerance, 0.0)
        b += breakpoints[end] / 2
    return b
