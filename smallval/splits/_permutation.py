"""Label permutations under the null hypothesis that the features are independent of the label."""

import numpy as np
import pandas as pd

from smallval._validation import IntArray, check_array_size
from smallval.splits._groups import compute_label_range


def permute_labels(
    y: IntArray,
    groups: IntArray,
    n_permutations: int,
    rng: np.random.Generator,
    blocks: IntArray | None = None,
) -> IntArray:
    """Return label vectors, one a row, that are exchangeable with `y` under the null hypothesis.

    Groups with a single label exchange it among themselves. A group with several labels keeps
    them, permuted over its samples. `blocks` gives each sample's batch, and restricts both kinds
    of exchange: to groups that occur in the same set of blocks, and to samples in one block.
    """
    check_array_size(permutations=n_permutations, n_samples=len(y))
    blocks = np.zeros(len(y), np.intp) if blocks is None else blocks
    low, high = compute_label_range(y, groups)
    is_pure = low == high
    membership = np.zeros((len(low), blocks.max() + 1), bool)
    membership[groups, blocks] = True
    block_sets = np.unique(membership, axis=0, return_inverse=True)[1].ravel()

    group_labels = np.tile(low, (n_permutations, 1))
    for block_set in np.unique(block_sets[is_pure]):
        members = is_pure & (block_sets == block_set)
        group_labels[:, members] = rng.permuted(group_labels[:, members], axis=1)
    labels = group_labels[:, groups]
    mixed_rows = pd.Series(np.flatnonzero(~is_pure[groups]))
    for _, rows in mixed_rows.groupby([groups[mixed_rows], blocks[mixed_rows]]):
        labels[:, rows] = rng.permuted(np.tile(y[rows], (n_permutations, 1)), axis=1)
    return labels
