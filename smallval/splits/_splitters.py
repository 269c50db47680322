"""Splitters. Each draws a `Plan`, and is also a scikit-learn cross-validator."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metadata_routing import MetadataRequest

from smallval._validation import (
    IntArray,
    Seed,
    check_array_size,
    check_in_range,
    check_integer,
    encode_labels,
    make_generator,
)
from smallval.splits._duplicates import group_duplicates
from smallval.splits._groups import assign_folds, compute_strata, encode_groups
from smallval.splits._plan import Plan

MAX_LEAVE_ONE_OUT_SAMPLES = 20_000  # The plan has n_samples squared entries.
MAX_BOOTSTRAP_ATTEMPTS = 1_000


class BaseSplitter:
    """Base class of the splitters, which keep groups and duplicate rows on one side of a split."""

    random_state: Seed = None

    def plan(self, y: ArrayLike, groups: ArrayLike | None = None, rng: Seed = None) -> Plan:
        """Draw all the splits.

        Parameters
        ----------
        y : array-like of shape (n_samples,)
            The class labels. Each class needs at least two samples, in different groups.
        groups : array-like of shape (n_samples,), default=None
            Samples with the same value stay on the same side of every split.
        rng : int, Generator or None, default=None
            The seed, used if the splitter's `random_state` is None.

        Returns
        -------
        Plan
            The splits.
        """
        rng = make_generator(rng if self.random_state is None else self.random_state)
        labels, group_indices = _encode_inputs(y, groups)
        plan = self._draw_plan(labels, group_indices, rng)
        if group_indices is None:
            return plan
        return Plan(plan.train.take(group_indices, axis=1), plan.test.take(group_indices, axis=1))

    def split(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None
    ) -> Iterator[tuple[IntArray, IntArray]]:
        """Generate the splits in scikit-learn's form.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features, used only to keep duplicate rows together.
        y : array-like of shape (n_samples,)
            The class labels.
        groups : array-like of shape (n_samples,), default=None
            Samples with the same value stay on the same side of every split.

        Yields
        ------
        train, test : ndarray of int
            The indices of one split's training and test samples.
        """
        return self.plan(y, group_duplicates(X, groups)).indices()

    def get_metadata_routing(self) -> MetadataRequest:
        """Request `groups` for `split` under scikit-learn's metadata routing."""
        request = MetadataRequest(owner=type(self).__name__)
        request.split.add_request(param="groups", alias=True)
        return request

    def _draw_plan(self, y: IntArray, groups: IntArray | None, rng: np.random.Generator) -> Plan:
        """Return a plan with a column for each group, or for each sample if `groups` is None."""
        raise NotImplementedError


@dataclass(frozen=True)
class Holdout(BaseSplitter):
    """Stratified holdout: test on a random fraction of each class, and train on the rest.

    Parameters
    ----------
    test_size : float in (0, 1), default=0.2
        The fraction of each class to test on. At least one sample is tested, and one trained on.
    repeats : int >= 1, default=1
        The number of independent splits.
    random_state : int, Generator or None, default=None
        The seed.

    Examples
    --------
    >>> import smallval as sv
    >>> sv.Holdout(0.2).plan([0, 1] * 10, rng=0).test.sum(axis=1)
    array([4])
    """

    test_size: float = 0.2
    repeats: int = 1
    random_state: Seed = None

    def __post_init__(self) -> None:
        check_in_range("test_size", self.test_size, 0, 1)
        check_integer("repeats", self.repeats)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits."""
        return self.repeats

    def _draw_plan(self, y: IntArray, groups: IntArray | None, rng: np.random.Generator) -> Plan:
        check_array_size(repeats=self.repeats, n_samples=len(y))
        strata = y if groups is None else compute_strata(y, groups)
        sizes = np.bincount(strata)
        n_test = np.minimum(np.maximum(self.test_size * sizes + 0.5, 1).astype(int), sizes - 1)
        if n_test.max() == 0:  # Every stratum is a single group.
            return Plan.from_test_mask(np.tile(strata == np.sort(strata)[1], (self.repeats, 1)))
        keys = strata + rng.random((self.repeats, len(strata)))
        thresholds = np.sort(keys)[:, sizes.cumsum() - sizes + n_test]
        return Plan.from_test_mask(keys < thresholds.take(strata, axis=1))


@dataclass(frozen=True)
class StratifiedFolds(BaseSplitter):
    """Stratified k-fold cross-validation, shuffled and optionally repeated.

    Parameters
    ----------
    k : int >= 2, default=10
        The number of folds. It may exceed the size of a class, but not the number of samples.
    repeats : int >= 1, default=1
        The number of independent partitions into folds.
    random_state : int, Generator or None, default=None
        The seed.

    Examples
    --------
    >>> import smallval as sv
    >>> sv.StratifiedFolds(5).plan([0, 1] * 10, rng=0).test.sum(axis=1)
    array([4, 4, 4, 4, 4])
    """

    k: int = 10
    repeats: int = 1
    random_state: Seed = None

    def __post_init__(self) -> None:
        check_integer("k", self.k, least=2)
        check_integer("repeats", self.repeats)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits."""
        return self.k * self.repeats

    def _draw_plan(self, y: IntArray, groups: IntArray | None, rng: np.random.Generator) -> Plan:
        strata = y if groups is None else compute_strata(y, groups)
        if len(strata) < self.k:
            units = "samples" if groups is None else "groups (or sets of duplicate rows)"
            raise ValueError(
                f"cv: {self.k} folds need at least {self.k} {units}; got {len(strata)}"
            )
        check_array_size(k=self.k, repeats=self.repeats, n_samples=len(y))
        folds = assign_folds(strata[None].repeat(self.repeats, axis=0), self.k, rng)
        test = folds[:, None] == np.arange(self.k)[:, None]
        return Plan.from_test_mask(test.reshape(-1, len(strata)))


@dataclass(frozen=True)
class LeaveOneOut(BaseSplitter):
    """Leave-one-out cross-validation: test on each sample, or each group, in turn.

    `plan` accepts up to 20,000 samples.

    Examples
    --------
    >>> import smallval as sv
    >>> sv.LeaveOneOut().plan([0, 1] * 10).test.shape
    (20, 20)
    """

    def get_n_splits(self, X: Any, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits."""
        groups = group_duplicates(X, groups)
        return (
            np.shape(X)[0] if groups is None else int(encode_groups(groups, len(groups)).max()) + 1
        )

    def split(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None
    ) -> Iterator[tuple[IntArray, IntArray]]:
        """Generate the splits as `BaseSplitter.split` does, without allocating their plan."""
        labels, group_indices = _encode_inputs(y, group_duplicates(X, groups))
        return _iter_unit_splits(np.arange(len(labels)) if group_indices is None else group_indices)

    def _draw_plan(self, y: IntArray, groups: IntArray | None, rng: np.random.Generator) -> Plan:
        n_units = len(y) if groups is None else groups.max() + 1
        if n_units > MAX_LEAVE_ONE_OUT_SAMPLES:
            raise ValueError(
                f"LeaveOneOut accepts at most {MAX_LEAVE_ONE_OUT_SAMPLES:,} samples; "
                f"got {n_units:,}: use StratifiedFolds"
            )
        return Plan.from_test_mask(np.eye(n_units, dtype=bool))


@dataclass(frozen=True)
class Bootstrap(BaseSplitter):
    """Out-of-bag bootstrap: train on n samples drawn with replacement, and test on the others.

    A resample that lacks a class, or has no out-of-bag sample, is drawn again.

    Parameters
    ----------
    n_resamples : int >= 1, default=50
        The number of bootstrap resamples.
    random_state : int, Generator or None, default=None
        The seed.

    References
    ----------
    B. Efron, "Estimating the error rate of a prediction rule: improvement on cross-validation",
    Journal of the American Statistical Association 78, 1983.

    Examples
    --------
    >>> import smallval as sv
    >>> sv.Bootstrap(3).plan([0, 1] * 10, rng=0).train.sum(axis=1)
    array([20, 20, 20])
    """

    n_resamples: int = 50
    random_state: Seed = None

    def __post_init__(self) -> None:
        check_integer("n_resamples", self.n_resamples)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits."""
        return self.n_resamples

    def _draw_plan(self, y: IntArray, groups: IntArray | None, rng: np.random.Generator) -> Plan:
        check_array_size(n_resamples=self.n_resamples, n_samples=len(y))
        units = np.arange(len(y)) if groups is None else groups
        n = units.max() + 1
        has_class = np.zeros((y.max() + 1, n), np.intp)
        has_class[y, units] = 1
        train = np.empty((0, n), np.int32)
        for _ in range(MAX_BOOTSTRAP_ATTEMPTS):
            n_needed = self.n_resamples - len(train)
            draws = rng.integers(n, size=(n_needed, n)) + n * np.arange(n_needed)[:, None]
            counts = np.bincount(draws.ravel(), minlength=n_needed * n).reshape(n_needed, n)
            is_valid = np.einsum("su,cu->cs", counts, has_class).all(axis=0)
            is_valid &= counts.min(axis=1) == 0
            train = np.concatenate([train, counts[is_valid]], dtype=np.int32)
            if len(train) == self.n_resamples:
                return Plan(train, train == 0)
        raise ValueError(
            f"Bootstrap: resamples of {n} samples rarely hold all {y.max() + 1} classes"
        )


def _iter_unit_splits(units: IntArray) -> Iterator[tuple[IntArray, IntArray]]:
    """Yield the indices of the samples outside and inside each of the `units`, from 0."""
    rows = np.arange(len(units))
    order = units.argsort(kind="stable")
    is_train = np.ones(len(units), bool)
    for start, stop in pairwise([0, *np.bincount(units).cumsum().tolist()]):
        test = order[start:stop]
        is_train[test] = False
        train = rows[is_train]
        is_train[test] = True
        yield train, test


def _encode_inputs(y: ArrayLike, groups: ArrayLike | None) -> tuple[IntArray, IntArray | None]:
    """Encode `y` and `groups`, and check that every class can be both trained on and tested."""
    classes, labels = encode_labels(y, np.size(y))
    if groups is None:
        group_indices = None
        counts = np.bincount(labels)
    else:
        group_indices = encode_groups(groups, len(labels))
        sizes = np.bincount(
            group_indices + len(labels) * labels, minlength=len(classes) * len(labels)
        )
        counts = np.count_nonzero(sizes.reshape(len(classes), -1), axis=1)
    if counts.min() < 2:
        units = "samples" if groups is None else "groups (or sets of duplicate rows)"
        smallest = {classes.tolist()[c]: int(counts[c]) for c in sorted(counts.argsort()[:5])}
        raise ValueError(f"y must have at least 2 {units} per class; got {smallest}")
    return labels, group_indices
