"""Sequences of related SVM problems, each warm-started from an earlier solution."""

import numpy as np

from smallval._kernels.jit import compile_allocator, compile_inline, compile_kernel
from smallval._kernels.svm_active_set import (
    compute_decision_value,
    compute_margins,
    make_initial_state,
    make_signed_design,
    solve_active_set,
)
from smallval._validation import BoolArray, FloatArray, IntArray

ALIGNMENT = 8  # With a multiple of this many samples, vectorised loops have no remainder.


@compile_kernel
def predict_held_out(
    tables: FloatArray,
    y: IntArray,
    train: IntArray,
    test_rows: IntArray,
    offsets: IntArray,
    selected: BoolArray,
    order: IntArray,
    penalty: FloatArray,
    exact: bool,
) -> tuple[FloatArray, int]:
    """Return the decision value of each of `test_rows`, and the number of unconverged fits.

    `tables` holds one feature matrix that all splits share, or one for each split. Split `s` tests
    `test_rows[offsets[s] : offsets[s + 1]]`, and `penalty[s]` is its C for each class. Unless
    `exact`, only the signs of the values are correct.

    Splits that are adjacent in `order`, with the same matrix and features, are warm-started from
    one fit to all samples, and that fit from the mean weights so far. This cannot leak, because
    each optimum is unique.
    """
    n_splits, n_features = selected.shape
    is_shared = len(tables) == 1
    values = np.empty(len(test_rows))
    cost = np.empty(len(y))
    columns = np.empty(n_features, np.intp)
    mean_weights = np.empty(n_features)
    fit_counts = np.empty(n_features)
    for j in range(n_features):
        mean_weights[j] = fit_counts[j] = 0.0
    n_failures = start = 0
    while start < n_splits:
        first = order[start]
        end = start + 1
        while is_shared and end < n_splits and _are_rows_equal(selected, order[end], first):
            end += 1
        width = 0
        for j in range(n_features):
            columns[width] = j
            width += selected[first, j]
        Z, _ = make_signed_design(tables[0 if is_shared else first], y, columns[:width])
        full_theta, full_active_set = make_initial_state(len(Z))
        for j in range(width):
            full_theta[j] = mean_weights[columns[j]]
        full_converged, unique, full_b = False, False, 0.0
        if end - start > 1:
            for i in range(len(y)):
                cost[i] = penalty[first, y[i]]
            full_converged, unique, full_b = solve_active_set(Z, cost, full_theta, full_active_set)

        for position in range(start, end):
            s = order[position]
            n_absent, n_repeated = _count_irregular_samples(train, s)
            is_leave_one_out = n_absent == offsets[s + 1] - offsets[s] == 1 and n_repeated == 0
            is_same_penalty = (penalty[s, 0] == penalty[first, 0]) & (
                penalty[s, 1] == penalty[first, 1]
            )
            if (
                is_leave_one_out & is_same_penalty & full_converged
                and train[s, test_rows[offsets[s]]] == 0
            ):
                # Removing a non-support vector leaves the fit unchanged, and a misclassified
                # sample stays misclassified.
                row = test_rows[offsets[s]]
                value = values[offsets[s]] = compute_decision_value(Z, full_theta, full_b, row)
                margin = value * (2 * y[row] - 1)
                if (unique and margin > 1 + 1e-6) or (not exact and margin < -1e-6):
                    continue
            for i in range(len(y)):
                cost[i] = train[s, i] * (penalty[s, 1] if y[i] else penalty[s, 0])
            theta, active_set = make_initial_state(len(Z))
            is_resample = 4 * n_absent > len(y)  # Few of the active samples would remain.
            for j in range(len(Z)):
                theta[j] = full_theta[j]
                active_set[j] = -1 if is_resample else full_active_set[j]
            Z_train, train_cost = _drop_zero_cost_samples(Z, cost) if is_resample else (Z, cost)
            converged, _, b = solve_active_set(Z_train, train_cost, theta, active_set)
            n_failures += not converged
            for j in range(width if converged else 0):
                column = columns[j]
                fit_counts[column] += 1
                mean_weights[column] += (theta[j] - mean_weights[column]) / fit_counts[column]
            for k in range(offsets[s], offsets[s + 1]):
                values[k] = compute_decision_value(Z, theta, b, test_rows[k])
        start = end
    return values, n_failures


@compile_kernel
def make_candidates(X: FloatArray, y: IntArray) -> FloatArray:
    """Return the signed design of every feature, whose rows `find_best_addition` takes."""
    Z, _ = make_signed_design(X, y, np.arange(len(X[0])))
    return Z


@compile_kernel
def find_best_addition(
    Z: FloatArray, candidates: FloatArray, cost: FloatArray, theta: FloatArray, active_set: IntArray
) -> tuple[int, FloatArray, IntArray, int]:
    """Try each candidate as row 0 of `Z`, starting from `theta` and `active_set`.

    Return the first candidate with the highest training accuracy, its `theta` and `active_set`,
    and the number of unconverged fits.
    """
    best, max_correct, best_theta, best_active_set, n_failures = 0, -1, theta, active_set, 0
    margin = np.empty(len(cost))
    for c in range(len(candidates)):
        for i in range(len(cost)):
            Z[0, i] = candidates[c, i]
        new_theta, new_active_set = theta.copy(), active_set.copy()
        converged, _, b = solve_active_set(Z, cost, new_theta, new_active_set)
        n_failures += not converged
        compute_margins(Z, new_theta, margin)
        n_correct, shift = 0, b / abs(Z[-1, 0]) - new_theta[-1]
        for i in range(len(cost)):
            n_correct += margin[i] + shift * Z[-1, i] > 0
        if n_correct > max_correct:
            best, max_correct, best_theta, best_active_set = c, n_correct, new_theta, new_active_set
        if max_correct == len(cost):
            break
    return best, best_theta, best_active_set, n_failures


@compile_allocator
def _drop_zero_cost_samples(Z: FloatArray, cost: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return `Z` and `cost` without the samples whose cost is zero, except as padding."""
    rows = np.empty(len(cost) + ALIGNMENT, np.intp)
    kept_cost = np.empty(len(cost) + ALIGNMENT)
    count = 0
    for i in range(len(cost)):
        rows[count] = i
        kept_cost[count] = cost[i]
        count += cost[i] > 0
    while count % ALIGNMENT:
        rows[count] = 0
        kept_cost[count] = 0.0
        count += 1
    Z_kept = np.empty((len(Z), count))
    for j in range(len(Z)):
        for k in range(count):
            Z_kept[j, k] = Z[j, np.uintp(rows[k])]
    return Z_kept, kept_cost[:count]


@compile_inline
def _count_irregular_samples(train: IntArray, s: int) -> tuple[int, int]:
    """Return the numbers of samples that split `s` trains on never, and more than once."""
    _, n = train.shape
    n_absent = n_repeated = 0
    for i in range(n):
        n_absent += train[s, i] == 0
        n_repeated += train[s, i] > 1
    return n_absent, n_repeated


@compile_inline
def _are_rows_equal(mask: BoolArray, a: int, b: int) -> bool:
    _, n_columns = mask.shape
    differs = False
    for j in range(n_columns):
        differs |= mask[a, j] ^ mask[b, j]
    return not differs
