"""Clusters of near-copies with no ID, and tables that were oversampled beforehand."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata

from smallval.study.screening.columns import Columns


@pytest.mark.parametrize(
    ("feature_count", "correlation"), [(8, 0.99), (30, 0.9), (200, 0.6), (2000, 0.3)]
)
@pytest.mark.parametrize("sizes", [[2], [6], [1, 2, 3, 4]])
def test_clear_clusters_are_subjects(feature_count, correlation, sizes, screen, make_noise):
    rng = np.random.default_rng(0)
    subjects = rng.permutation(np.arange(24).repeat(np.resize(sizes, 24)))
    screening = screen(make_noise(subjects < 12, rng, subjects, correlation, feature_count))
    assert screening.subjects.source == "copies"
    assert (pd.Series(screening.subjects.codes).groupby(subjects).nunique() == 1).all()
    assert screening.subjects.codes.max() + 1 >= 22


def test_stated_independence_overrides_clusters(screen, make_noise):
    subjects = np.arange(24).repeat(3)
    frame = make_noise(subjects % 2, np.random.default_rng(0), subjects, 0.95)
    screening = screen(frame, independent=True)
    assert (screening.subjects.codes.max() + 1, screening.subjects.cluster_count) == (72, 24)


def test_jittered_copies_of_one_class_are_grouped(screen, make_noise):
    subjects = np.r_[np.arange(60), 60 + np.arange(12).repeat(5)]
    frame = make_noise(subjects >= 60, np.random.default_rng(0), subjects, 0.99)
    assert screen(frame).subjects.codes.tolist() == subjects.tolist()


@pytest.mark.parametrize("feature_count", [1, 2, 3, 5, 20, 500])
def test_independent_rows_are_neither_clustered_nor_oversampled(feature_count, screen):
    rng = np.random.default_rng(feature_count)
    for row_count in [12, 20, 30, 60, 200] * 2:
        X = rng.normal(size=(row_count, feature_count)) + rng.normal(size=(row_count, 1))
        frame = pd.DataFrame(np.exp(X) if rng.random() < 0.5 else X)
        assert screen(frame.assign(group=np.arange(row_count) % 2)).subjects.source == "rows"


def interpolate_rows(X, count, rng):
    """Return `count` rows interpolated towards one of five nearest neighbours, as in SMOTE."""
    neighbors = np.linalg.norm(X[:, None] - X, axis=2).argsort(axis=1)[:, 1:6]
    origins = rng.integers(len(X), size=count)
    targets = neighbors[origins, rng.integers(5, size=count)]
    return X[origins] + rng.random((count, 1)) * (X[targets] - X[origins])


@pytest.mark.parametrize("feature_count", [4, 10, 1000])
@pytest.mark.parametrize(("original_count", "synthetic_count"), [(12, 48), (45, 15)])
@pytest.mark.parametrize("interface", ["file", "frame"])
def test_oversampled_table_stops(feature_count, original_count, synthetic_count, interface, screen):
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(60 + original_count, feature_count))
    X = np.vstack([X, interpolate_rows(X[60:], synthetic_count, rng)]).round(3)
    frame = pd.DataFrame(X).add_prefix("m").assign(group=np.arange(120) // 60)
    frame = frame.sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match="oversampled"):
        screen(frame, interface)
    count = screen(frame, interface, independent=True).subjects.interpolated_count
    assert synthetic_count / 2 <= count <= synthetic_count + 1


def test_ranks_match_scipy_with_ties_and_missing_values():
    rng = np.random.default_rng(0)
    values = rng.integers(6, size=(30, 8)) * rng.choice([1, 1, np.nan], (30, 8))
    expected = rankdata(values, axis=0, nan_policy="omit")
    expected = np.nan_to_num(expected - np.nanmean(expected, axis=0))
    columns = Columns.from_frame(pd.DataFrame(values).add_prefix("x"))
    np.testing.assert_array_equal(columns.compute_ranks(np.arange(1, 8)), expected.T[1:])
