"""The cut that most reduces a node's Gini impurity, for a batch of columns at once.

The reduction is proportional to the gain, excess² / (left * right), where `left` and `right` count
draws, and excess = size * (left positives) - left * (node positives). A row's increment is its part
of excess * EXCESS_UNIT + left, so one sum of exact integers tracks both.

Nothing is sorted. The increments are added to a histogram of each column's ranks, and a bit set
lists the occupied ranks in order. The columns of a batch are the lanes of the vector instructions.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from smallval._kernels.jit import compile_allocator, compile_inline, compile_subroutine

Array = NDArray[Any]
uint64: Any = np.uint64

BATCH_SIZE = 8
EXCESS_UNIT = 2**18  # A power of two above the number of draws.


class Workspace(NamedTuple):
    """Work arrays. `histogram` and `occupied` are zero between searches."""

    columns: Array  # Each lane's column.
    histogram: Array  # BATCH_SIZE lanes for each rank.
    occupied: Array  # A bit for each rank.
    cuts: Array  # The occupied ranks.
    gains: Array  # BATCH_SIZE lanes for each of `cuts`.
    totals: Array  # Each lane's running sum of increments.
    max_gains: Array  # Each lane's largest gain.


@compile_allocator
def make_workspace(n: int) -> Workspace:
    """Return the work arrays for `n` rows."""
    return Workspace(
        np.empty(BATCH_SIZE, np.uint64),
        np.zeros(n * BATCH_SIZE),
        np.zeros((n + 63) // 64, np.uint64),
        np.empty(n, np.uint64),
        np.zeros(n * BATCH_SIZE),
        np.zeros(BATCH_SIZE),
        np.zeros(BATCH_SIZE),
    )


@compile_inline
def compute_increment(weight: int, label: int, size: int, n_positive: int) -> float:
    """Return the increment of a row that is drawn `weight` times."""
    return float(weight * ((label * size - n_positive) * EXCESS_UNIT + 1))


@compile_inline
def find_best_cut(
    ranks: Array,
    max_ranks: Array,
    batch: Array,
    rows: Array,
    increments: Array,
    size: int,
    min_gain: float,
    workspace: Workspace,
) -> tuple[float, int, int]:
    """Return the first largest gain, its index in `batch`, and the last rank to go left.

    The gain is -1 if every column is constant. The rank is found only for a gain above `min_gain`.
    """
    columns, histogram, occupied, cuts, gains, totals, max_gains = workspace
    max_rank = np.int64(0)
    for k in range(BATCH_SIZE):
        columns[k] = batch[k if k < len(batch) else 0]  # A spare lane repeats the first column.
        max_rank = max(max_rank, np.int64(max_ranks[columns[k]]))
    if max_rank < 4 * len(rows):  # Most ranks will be occupied, so mark them all.
        for word in range(max_rank // 64 + 1):
            occupied[word] = ~uint64(0) >> uint64(max(64 * word + 63 - max_rank, 0))
        _fill_histogram(ranks, columns, rows, increments, histogram, occupied, False)
    else:
        _fill_histogram(ranks, columns, rows, increments, histogram, occupied, True)
    _compute_gains(size, histogram, occupied, cuts, gains, totals, max_gains)
    lane = step = 0
    for k in range(1, len(batch)):
        lane = k if max_gains[k] > max_gains[lane] else lane
    if max_gains[lane] > min_gain:
        while gains[uint64(BATCH_SIZE * step + lane)] != max_gains[lane]:
            step += 1
    return max_gains[lane], lane, cuts[step]


@compile_inline
def _fill_histogram(
    ranks: Array,
    columns: Array,
    rows: Array,
    increments: Array,
    histogram: Array,
    occupied: Array,
    marks_ranks: bool,
) -> None:
    for i in range(len(rows)):
        row, increment = rows[i], increments[i]
        for k in range(BATCH_SIZE):
            rank = uint64(ranks[columns[k], row])
            histogram[uint64(BATCH_SIZE) * rank + uint64(k)] += increment
            if marks_ranks:
                occupied[rank >> uint64(6)] |= uint64(1) << (rank & uint64(63))


# Without fastmath, ties between cuts are broken in the same way on every processor.
@partial(compile_subroutine, fastmath=False)
def _compute_gains(
    size: int,
    histogram: Array,
    occupied: Array,
    cuts: Array,
    gains: Array,
    totals: Array,
    max_gains: Array,
) -> None:
    for k in range(BATCH_SIZE):
        totals[k] = 0.0
        max_gains[k] = -1.0
    step = uint64(0)
    for word in range(len(occupied)):
        bits, occupied[word] = occupied[word], 0
        while bits:
            rank = cuts[step] = uint64(64 * word) + count_bits(~bits & (bits - uint64(1)))
            bits &= bits - uint64(1)
            for k in range(BATCH_SIZE):
                index = uint64(BATCH_SIZE) * rank + uint64(k)
                totals[k] += histogram[index]
                histogram[index] = 0.0
                excess = np.floor(totals[k] / EXCESS_UNIT)
                left = totals[k] - excess * EXCESS_UNIT
                gain = excess * excess / (left * (size - left))  # NaN if a side is empty.
                gains[uint64(BATCH_SIZE) * step + uint64(k)] = gain
                max_gains[k] = gain if gain > max_gains[k] else max_gains[k]
            step += uint64(1)


@intrinsic
def _count_bits(_: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, signature, args: builder.ctpop(args[0])


count_bits: Any = _count_bits  # The number of ones in an integer.
