"""Convert any `cv` argument to a `Plan`."""

import copy
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from smallval._dataset import Dataset
from smallval._validation import Seed, check_integer, make_generator
from smallval.splits._duplicates import group_duplicates
from smallval.splits._plan import Plan
from smallval.splits._splitters import BaseSplitter, StratifiedFolds


def make_plan(cv: Any, data: Dataset, rng: Seed) -> Plan:
    """Return the plan of a splitter, a number of folds, a `Plan` or (train, test) index pairs.

    Raise ValueError if a split separates a group, trains on one class or has no test sample.
    """
    if isinstance(cv, Integral):
        cv = StratifiedFolds(check_integer("cv", cv, least=2))
    if isinstance(cv, BaseSplitter):
        groups = group_duplicates(data.X, data.groups)
        plan = cv.plan(data.classes[data.y], groups, rng)
        if groups is None:  # Ungrouped splits are valid by construction.
            return plan
    else:
        plan = _convert_splits(cv, data, rng)
        _check_group_separation(plan, data)
    _check_splits(plan, data)
    return plan


def _convert_splits(cv: Any, data: Dataset, rng: Seed) -> Plan:
    n_samples = len(data.y)
    if isinstance(cv, Plan):
        if not cv.train.shape == cv.test.shape == (len(cv.train), n_samples):
            raise ValueError(f"X has {n_samples} rows but cv has shape {cv.train.shape}")
        return cv
    if hasattr(cv, "get_n_splits") and not isinstance(cv, type):
        if rng is not None and getattr(cv, "random_state", 0) is None:
            cv = copy.copy(cv)
            cv.random_state = int(make_generator(rng).integers(2**31))
        cv = cv.split(data.X, data.y, data.groups)
    if isinstance(cv, str) or not isinstance(cv, Iterable):
        raise ValueError(f"cv must be an integer, a splitter or (train, test) pairs; got {cv!r}")
    rows = np.arange(n_samples)
    try:
        pairs = [[np.bincount(rows[part], minlength=n_samples) for part in pair] for pair in cv]
    except (IndexError, TypeError) as error:
        raise ValueError(f"cv must hold (train, test) pairs of row indices: {error}") from None
    counts = np.array(pairs, dtype=np.int32)
    if counts.shape[1:] != (2, n_samples) or counts[:, 1].max() > 1:
        raise ValueError("cv must hold (train, test) pairs with no repeated test index")
    return Plan(counts[:, 0].copy(), counts[:, 1] > 0)


def _check_group_separation(plan: Plan, data: Dataset) -> None:
    if data.groups is None:
        return
    for index, (train, test) in enumerate(zip(*plan, strict=True)):
        if np.bincount(data.groups, train)[data.groups[test]].any():
            raise ValueError(
                f"cv: split {index} has a group in both its training and its test set, which "
                "leaks: use a splitter that respects groups, such as StratifiedFolds"
            )


def _check_splits(plan: Plan, data: Dataset) -> None:
    one_hot = (data.y == np.arange(len(data.classes))[:, None]).astype(plan.train.dtype)
    has_class = np.einsum("sr,cr->cs", plan.train, one_hot) > 0
    n_classes = has_class.sum(axis=0)
    if n_classes.min() < 2:
        index = n_classes.argmin()
        classes = data.classes[has_class[:, index]].tolist()
        content = f"contains only class {classes[0]!r}" if classes else "is empty"
        raise ValueError(f"cv: the training set of split {index} {content}")
    has_test = np.asarray(plan.test.any(axis=1))
    if not has_test.all():
        raise ValueError(f"cv: the test set of split {has_test.argmin()} is empty")
