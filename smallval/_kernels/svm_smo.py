"""Sequential minimal optimisation (SMO) of the SVM dual, after Fan, Chen and Lin (2005)."""

from functools import partial

import numpy as np

from smallval._kernels.jit import compile_inline, compile_kernel
from smallval._validation import FloatArray, IntArray

INDEX_MASK = 2**20 - 1


@partial(compile_kernel, tuning={"loop_interleaving": True})
def run_smo(
    gram: FloatArray,
    sign: FloatArray,
    cost: FloatArray,
    dual: FloatArray,
    error: FloatArray,
    tolerance: float,
    max_steps: int,
) -> tuple[int, float]:
    """Update the signed multipliers `dual` until no KKT violation exceeds `tolerance`.

    `error` is each sample's sign minus its decision value without the intercept. Return the number
    of steps, at most `max_steps`, and the intercept.
    """
    n = len(sign)
    gain, squared_norm = np.empty(n), np.empty(n)
    bits = gain.view(np.int64)
    for r in range(n):
        squared_norm[r] = gram[r, r]
    low, high = np.minimum(sign * cost, 0.0), np.maximum(sign * cost, 0.0)
    for step_count in range(max_steps):
        # i is the maximal violator, and j the partner with the largest second-order gain.
        for r in range(n):
            gain[r] = error[r] + 1e3 if dual[r] < high[r] else 0.0  # The offset keeps it positive.
        i = _find_argmax(bits)
        max_error = error[i]
        for r in range(n):
            violation = max_error - error[r]
            violation = violation if (violation > tolerance) & (dual[r] > low[r]) else 0.0
            gain[r] = (
                violation
                * violation
                / (abs(squared_norm[i] + squared_norm[r] - 2 * gram[i, r]) + 1e-12)
            )
        j = _find_argmax(bits)
        if gain[j] == 0:
            return step_count, max_error - tolerance / 2
        room_up, room_down = high[i] - dual[i], dual[j] - low[j]
        step = min(gain[j] / (max_error - error[j]), room_up, room_down)
        dual[i] = high[i] if step == room_up else dual[i] + step
        dual[j] = low[j] if step == room_down else dual[j] - step
        for r in range(n):
            error[r] -= step * (gram[i, r] - gram[j, r])
    return max_steps, 0.0


@compile_inline
def _find_argmax(bits: IntArray) -> int:
    """Return the index of the largest positive float, to ten digits, from the bit patterns.

    Positive floats sort as their bit patterns do. With the index in the low bits, the loop
    vectorises.
    """
    best = 0
    for r in range(len(bits)):
        best = max(best, bits[r] & ~INDEX_MASK | r)
    return best & INDEX_MASK
