"""The SplitMix64 generator. Its `state` is an array of one uint64, which each draw increments."""

from typing import Any

import numpy as np

from smallval._kernels.jit import compile_inline
from smallval._validation import IntArray

uint64: Any = np.uint64

INCREMENT = 0x9E3779B97F4A7C15


@compile_inline
def draw_integer(n: int, state: IntArray) -> int:
    """Draw an unsigned integer below `n`."""
    state[0] += uint64(INCREMENT)
    z = state[0]
    z = (z ^ z >> uint64(30)) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> uint64(27)) * uint64(0x94D049BB133111EB)
    return (z >> uint64(32)) * uint64(n) >> uint64(32)


@compile_inline
def undo_draw(state: IntArray) -> None:
    """Restore `state` to its value before the last draw."""
    state[0] -= uint64(INCREMENT)


@compile_inline
def shuffle_values(values: IntArray, state: IntArray) -> None:
    """Permute `values` in place."""
    for i in range(1, len(values)):
        j = draw_integer(i + 1, state)
        values[i], values[j] = values[j], values[i]
