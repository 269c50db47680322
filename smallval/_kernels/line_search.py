"""The exact minimum, along a line, of a quadratic plus hinge losses."""

import numpy as np

from smallval._kernels.jit import compile_inline, compile_subroutine
from smallval._validation import FloatArray, IntArray


@compile_inline
def search_line(
    slack: FloatArray,
    side: FloatArray,
    rate: FloatArray,
    cost: FloatArray,
    slope: float,
    curvature: float,
    crossed: IntArray,
    indices: IntArray,
    breakpoints: FloatArray,
    slope_jumps: FloatArray,
    words: IntArray,
) -> tuple[float, int, int]:
    """Minimise the objective on a line along which each sample's `slack` decreases at `rate`.

    Return the step length, the sample that ends on the margin (or -1), and the number of samples
    that reach the margin, which are listed in `crossed`. The later arguments are work arrays.
    """
    n = len(slack)
    # The slope jumps where a sample crosses the margin. List the breakpoints up to `max_step`,
    # and increase it until the slope there is positive. The first few samples suggest its value.
    rate_norm = total_rate = 0.0
    n_seen = 0
    while rate_norm == 0 and n_seen < n:
        n_seen = min(n, 2 * n_seen + 32)
        for i in range(n_seen):
            rate_norm += cost[i] * rate[i] * rate[i]
            total_rate += abs(side[i] * rate[i])
    if not rate_norm > 0:
        return 1.0, -1, 0
    factor = n / n_seen
    max_step = -4.0 * slope / (curvature + factor * rate_norm) + 12.0 / (
        curvature + factor * total_rate
    )
    flags = words.view(np.uint8)
    words[-1] = 0  # The padding after the last flag.
    count = np.intp(0)
    for _ in range(600):
        for i in range(n):
            flags[i] = (side[i] * (slack[i] - max_step * rate[i]) < 0) & (side[i] * rate[i] > 0)
        count, slope_increase = np.intp(0), 0.0
        for word in range(len(words)):
            if words[word]:  # Most words of eight flags are empty.
                for i in range(np.uintp(8 * word), np.uintp(8 * word + 8)):
                    crossed[np.uintp(count)] = i
                    count += flags[i]
        for k in range(count):
            i = indices[k] = crossed[k]
            breakpoints[i], slope_jumps[i] = slack[i] / rate[i], cost[i] * abs(rate[i])
            slope_increase += slope_jumps[i]
        if slope + max_step * curvature + slope_increase > 0:
            break
        max_step *= 4.0

    blocking_index, slope = find_sign_change(
        indices, count, breakpoints, slope_jumps, slope, curvature
    )
    if blocking_index >= 0 and slope + breakpoints[blocking_index] * curvature <= 0:
        t = breakpoints[blocking_index]
    else:  # On a flat segment, rounding can leave the slope slightly negative.
        t, blocking_index = min(-slope / curvature, max_step), -1
    n_crossed = 0
    for k in range(count):
        i = crossed[np.uintp(n_crossed)] = crossed[k]
        n_crossed += breakpoints[i] < t or np.intp(i) == blocking_index
    return t, blocking_index, n_crossed


@compile_subroutine
def find_sign_change(
    indices: IntArray,
    count: int,
    breakpoints: FloatArray,
    slope_jumps: FloatArray,
    slope: float,
    curvature: float,
) -> tuple[int, float]:
    """Quickselect the first breakpoint after which the slope is no longer negative.

    The breakpoints are those of `indices[:count]`, which is overwritten. Return its index, or -1 if
    there is none, and `slope` plus the earlier breakpoints' jumps.
    """
    first = -1
    while count:
        pivot = indices[count // 2]
        position = breakpoints[pivot]
        slope_increase = 0.0
        for k in range(count):
            slope_increase += slope_jumps[indices[k]] * (breakpoints[indices[k]] <= position)
        is_descending = slope + slope_increase + position * curvature < 0
        if is_descending:
            slope += slope_increase
        else:
            first = np.intp(pivot)  # type: ignore[assignment]
        direction = 1.0 if is_descending else -1.0
        n_kept = 0
        for k in range(count):
            i = indices[np.uintp(n_kept)] = indices[k]
            n_kept += direction * breakpoints[i] > direction * position
        count = n_kept
    return first, slope
