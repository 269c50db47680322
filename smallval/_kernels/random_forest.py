"""Permutation importance in a two-class random forest, by the rules of R's ranger.

Each tree takes a bootstrap sample and splits by Gini impurity, midway between neighbouring values,
on the best of floor(sqrt(columns)) random columns, until its leaves are pure.

A column arrives as `ranks` into its sorted distinct `levels`. Out-of-bag rows are bit sets, which
traverse a tree 64 at a time. Indices are unsigned, which avoids numba's check for a negative one.
"""

from functools import partial
from typing import Any

import numpy as np

from smallval._kernels import gini_cut
from smallval._kernels.gini_cut import BATCH_SIZE, Array, Workspace, count_bits, uint64
from smallval._kernels.jit import compile_allocator, compile_inline, compile_kernel
from smallval._kernels.splitmix import draw_integer, shuffle_values, undo_draw

MAX_ROWS = 2**16 - 1  # Ranks have 16 bits.
ROOT = 2  # Nodes 0 and 1 represent every leaf that predicts class 0 and class 1.
COLUMN, CUT, LEFT, RIGHT, START, STOP, SIZE, N_POSITIVE = range(8)  # The fields of a node.

# Without fastmath, a seed gives the same scores on every processor.
_compile_helper: Any = partial(compile_inline, fastmath=False)


@partial(compile_kernel, fastmath=False, tuning={"slp_vectorization": True})
def compute_z_scores(
    ranks: Array, levels: Array, y: Array, columns: Array, shadows: Array, n_trees: int, seed: int
) -> Array:
    """Return the Z-scores of `columns`, then of permuted copies of the columns `shadows`.

    A Z-score is the mean over trees of the out-of-bag accuracy lost by permuting the column,
    over its standard error. `ranks` (uint16) and `levels` have one row for each column.
    """
    n = len(y)
    width = len(columns) + len(shadows)
    state = np.empty(1, np.uint64)
    state[0] = seed
    source = np.empty(width, np.uint32)
    column_order = np.empty(width, np.uint32)
    max_ranks = np.empty(width, np.uint32)
    table = np.empty((width, n), np.uint16)
    for j in range(width):
        source[j] = columns[j] if j < len(columns) else shadows[j - len(columns)]
        column_order[j] = j
        max_ranks[j] = _copy_ranks(ranks[source[j]], table[j])
        if j >= len(columns):
            shuffle_values(table[j], state)

    tree = np.empty((ROOT + n, 8), np.uint32)
    weights = np.empty(n, np.int64)
    rows = np.empty(n, np.uint32)
    data = table, max_ranks, levels, source, y
    work = np.zeros(n), np.empty(BATCH_SIZE, np.uint64), gini_cut.make_workspace(n)
    total = np.zeros(width)
    squares = np.zeros(width)
    for _ in range(n_trees):
        n_in_bag = _draw_bootstrap(weights, rows, state)
        n_nodes = _grow_tree(tree, data, weights, rows[:n_in_bag], column_order, state, work)
        if n_nodes > ROOT and n_in_bag < n:
            _add_losses(tree[:n_nodes], table, y, rows[n_in_bag:], total, squares, state)
    z_scores = np.zeros(width)
    for j in range(width):
        mean = total[j] / n_trees
        variance = squares[j] / n_trees - mean * mean
        if variance > 1e-15:
            z_scores[j] = mean / np.sqrt(variance / n_trees)
    return z_scores


@_compile_helper
def _copy_ranks(ranks: Array, out: Array) -> int:
    """Copy one column's `ranks` to `out`, and return their maximum."""
    max_rank = ranks[0]
    for i in range(len(ranks)):
        out[i] = ranks[i]
        max_rank = max(max_rank, ranks[i])
    return max_rank


@_compile_helper
def _draw_bootstrap(weights: Array, rows: Array, state: Array) -> int:
    """Count each row's draws, list the drawn rows before the rest, and return their number."""
    n, n_in_bag = len(rows), 0
    weights[:] = 0
    for _ in range(n):
        weights[draw_integer(n, state)] += 1
    for row in range(n):
        rows[row] = rows[uint64(n_in_bag)]
        rows[uint64(n_in_bag)] = row
        n_in_bag += weights[row] > 0
    return n_in_bag


@partial(compile_allocator, fastmath=False)
def _grow_tree(
    tree: Array,
    data: tuple[Array, ...],
    weights: Array,
    rows: Array,
    column_order: Array,
    state: Array,
    work: tuple[Array, Array, Workspace],
) -> int:
    """Fill `tree` with nodes, parents before children, and return their number."""
    ranks, max_ranks, levels, source, y = data
    increments, swaps, workspace = work
    n_candidates = int(np.sqrt(len(column_order)))
    root = np.intp(ROOT)  # Not a literal, for which numba would compile `_make_child` again.
    n_nodes = root + (
        _make_child(tree, root, y, weights, rows, uint64(0), uint64(len(rows))) == root
    )
    node = ROOT
    while node < n_nodes:
        start, stop = uint64(tree[node, START]), uint64(tree[node, STOP])
        size, n_positive = np.int64(tree[node, SIZE]), np.int64(tree[node, N_POSITIVE])
        node_rows = rows[start:stop]
        for i in range(len(node_rows)):
            row = node_rows[i]
            increments[i] = gini_cut.compute_increment(weights[row], y[row], size, n_positive)

        best, column, cut = -1.0, column_order[0], uint64(0)
        for first in range(0, n_candidates, BATCH_SIZE):
            batch = column_order[first : min(first + BATCH_SIZE, n_candidates)]
            for k in range(len(batch)):  # A partial Fisher-Yates shuffle.
                swaps[k] = uint64(first + k) + draw_integer(len(column_order) - first - k, state)
                _swap_values(column_order, uint64(first + k), swaps[k])
            gain, lane, batch_cut = gini_cut.find_best_cut(
                ranks, max_ranks, batch, node_rows, increments, size, best, workspace
            )
            if gain > best:
                best, column, cut = gain, batch[lane], batch_cut
            if best == n_positive * (size - n_positive):  # Both sides are pure: no cut is better.
                # Undo the later draws, so that the forest does not depend on BATCH_SIZE.
                for k in range(len(batch) - 1, lane, -1):
                    _swap_values(column_order, uint64(first + k), swaps[k])
                    undo_draw(state)
                break

        if best < 0:  # Every candidate is constant here: use the majority, with random ties.
            vote = 2 * n_positive + np.int64(draw_integer(2, state)) > size
            tree[node, COLUMN], tree[node, CUT] = column, MAX_ROWS
            tree[node, LEFT] = tree[node, RIGHT] = vote
        else:
            middle, above = _partition_rows(ranks[column], cut, rows, start, stop)
            tree[node, COLUMN] = column
            tree[node, CUT] = _find_midpoint_rank(levels[source[column]], cut, above)
            tree[node, LEFT] = _make_child(tree, n_nodes, y, weights, rows, start, middle)
            n_nodes += tree[node, LEFT] >= ROOT
            tree[node, RIGHT] = _make_child(tree, n_nodes, y, weights, rows, middle, stop)
            n_nodes += tree[node, RIGHT] >= ROOT
        node += 1
    return n_nodes


@_compile_helper
def _make_child(
    tree: Array, node: int, y: Array, weights: Array, rows: Array, start: int, stop: int
) -> int:
    """Initialise `node` for `rows[start:stop]` and return it, or their class if they are pure."""
    size = n_positive = 0
    for i in range(start, stop):
        size += weights[rows[i]]
        n_positive += weights[rows[i]] * y[rows[i]]
    tree[node, START] = start
    tree[node, STOP] = stop
    tree[node, SIZE] = size
    tree[node, N_POSITIVE] = n_positive
    return 0 if n_positive == 0 else 1 if n_positive == size else node


@_compile_helper
def _swap_values(values: Array, i: int, j: int) -> None:
    values[i], values[j] = values[j], values[i]


@_compile_helper
def _partition_rows(ranks: Array, cut: int, rows: Array, start: int, stop: int) -> tuple[int, int]:
    """Move rows ranked up to `cut` first. Return where the rest start, and their least rank."""
    middle, above = start, uint64(MAX_ROWS)
    for i in range(start, stop):
        rank = uint64(ranks[rows[i]])
        rows[i], rows[middle] = rows[middle], rows[i]
        middle += uint64(rank <= cut)
        above = min(above, rank - cut - uint64(1))  # Wraps round to a huge number on the left.
    return middle, above + cut + uint64(1)


@_compile_helper
def _find_midpoint_rank(levels: Array, below: int, above: int) -> int:
    """Return the last rank whose level is at most midway between those of `below` and `above`."""
    threshold, cut = levels[below] / 2 + levels[above] / 2, below
    length = above - below
    while length > 1:  # Binary search.
        half = length >> uint64(1)
        cut += half * uint64(levels[cut + half] <= threshold)
        length -= half
    return cut


@partial(compile_allocator, fastmath=False)
def _add_losses(
    tree: Array, ranks: Array, y: Array, rows: Array, total: Array, squares: Array, state: Array
) -> None:
    """Add the accuracy on `rows` that the tree loses by permuting each column that it uses."""
    words = (len(rows) + 63) // 64
    goes_left = np.empty((words, len(tree)), np.uint64)
    is_zero, votes = np.empty(words, np.uint64), np.empty(len(tree), np.uint64)
    for word in range(words):
        is_zero[word] = _mask_at_most(y, 0, rows, word)
        for node in range(ROOT, len(tree)):
            goes_left[word, node] = _mask_at_most(
                ranks[tree[node, COLUMN]], tree[node, CUT], rows, word
            )

    errors = _count_errors(tree, ranks, -1, rows, goes_left, is_zero, votes)
    for node in range(ROOT, len(tree)):
        column, first = tree[node, COLUMN], ROOT
        while tree[first, COLUMN] != column:
            first += 1
        if first == node:
            shuffle_values(rows, state)
            permuted = _count_errors(tree, ranks, column, rows, goes_left, is_zero, votes)
            loss = (permuted - errors) / len(rows)
            total[column] += loss
            squares[column] += loss**2


@_compile_helper
def _count_errors(
    tree: Array,
    ranks: Array,
    column: int,
    rows: Array,
    goes_left: Array,
    is_zero: Array,
    votes: Array,
) -> int:
    """Count the tree's out-of-bag errors when `column` takes its values from `rows` instead."""
    errors = 0
    for word in range(len(is_zero)):
        # A node's votes are the rows that it would put in class 0. Spare bits are zero in is_zero.
        votes[0], votes[1] = ~uint64(0) >> uint64(max(64 * word + 64 - len(rows), 0)), 0
        for offset in range(1, len(tree) - ROOT + 1):
            node = uint64(len(tree) - offset)
            left = goes_left[word, node]
            if tree[node, COLUMN] == column:
                left = _mask_at_most(ranks[column], tree[node, CUT], rows, word)
            votes[node] = left & votes[tree[node, LEFT]] | ~left & votes[tree[node, RIGHT]]
        errors += int(np.int64(count_bits(votes[ROOT] ^ is_zero[word])))
    return errors


@_compile_helper
def _mask_at_most(values: Array, cut: int, rows: Array, word: int) -> int:
    """Return, as bits, which of the `word`th 64 rows have a value of at most `cut`."""
    bits = uint64(0)
    for i in range(uint64(64 * word), uint64(min(64 * word + 64, len(rows)))):
        bits = bits + bits + uint64(values[rows[i]] <= cut)
    return bits
