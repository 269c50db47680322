"""A QR factorisation that is updated as vectors are appended and removed.

For vectors of length `size`, a basis is one (size, 2 * size) array, [Q' | R]. Its first `n_active`
rows of Q' span the active vectors, and the other rows span their orthogonal complement.
"""

import math

import numpy as np

from smallval._kernels.jit import compile_inline
from smallval._validation import FloatArray


@compile_inline
def clear_basis(basis: FloatArray) -> None:
    """Initialise `basis` with no active vector."""
    size = len(basis)
    for r in range(size):
        for j in range(size):
            basis[r, j] = j == r


@compile_inline
def compute_row_dot(rows: FloatArray, r: int, vector: FloatArray) -> float:
    """Return the dot product of `vector` and the first `len(vector)` entries of row `r`."""
    total = 0.0
    for j in range(len(vector)):
        total += rows[r, j] * vector[j]
    return total


@compile_inline
def append_vector(basis: FloatArray, n_active: int, vector: FloatArray) -> None:
    """Append `vector` after the `n_active` active vectors."""
    size = len(basis)
    for r in range(size):
        basis[r, size + n_active] = compute_row_dot(basis, r, vector)
    for r in range(size - 2, n_active - 1, -1):
        _apply_givens_rotation(basis, r, size + n_active, size)


@compile_inline
def remove_vector(basis: FloatArray, n_active: int, position: int) -> None:
    """Remove the active vector at index `position`."""
    size = len(basis)
    for k in range(position, n_active - 1):
        column = np.uintp(size + k)
        for r in range(k + 2):
            basis[r, column] = basis[r, column + np.uintp(1)]
    for r in range(position, n_active - 1):
        _apply_givens_rotation(basis, r, size + r, size + n_active - 1)


@compile_inline
def solve_coefficients(
    basis: FloatArray, n_active: int, vector: FloatArray, out: FloatArray
) -> None:
    """Write to `out` the coefficients of `vector` in terms of the active vectors."""
    size = len(basis)
    for r in range(n_active):
        out[r] = compute_row_dot(basis, r, vector)
    for k in range(n_active - 1, -1, -1):
        column = np.uintp(size + k)
        value = out[k] = out[k] / basis[k, column]
        for r in range(k):
            out[r] -= basis[r, column] * value


@compile_inline
def _apply_givens_rotation(basis: FloatArray, r: int, column: int, width: int) -> None:
    """Rotate the first `width` entries of rows `r` and `r + 1` to zero `basis[r + 1, column]`."""
    first, second = np.uintp(r), np.uintp(r + 1)
    upper, lower = basis[first, column], basis[second, column]
    if abs(lower) > 1e-150:  # A smaller value underflows when squared.
        length = math.sqrt(upper * upper + lower * lower)
        cos, sin = upper / length, lower / length
        for j in range(width):
            upper, lower = basis[first, j], basis[second, j]
            basis[first, j] = cos * upper + sin * lower
            basis[second, j] = cos * lower - sin * upper
        basis[first, column] = length
        basis[second, column] = 0.0
