"""The true balanced accuracy of a model that is fitted in many simulated studies."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from smallval._dataset import Dataset
from smallval._progress import track_progress
from smallval._validation import FloatArray, IntArray
from smallval.evaluation import predict_held_out
from smallval.inference._population import Population
from smallval.models import BatchClassifier
from smallval.simulation import make_labels
from smallval.splits import Plan

TEST_SIZE = 250  # In subjects.
POOL_FACTOR = 3  # A pool that studies share has at least this many times a study's subjects.
# The number of studies that share a pool. Each pool has one population, so a posterior needs many.
POOL_STUDY_COUNT = 25
POSTERIOR_POOL_STUDY_COUNT = 4
# Sharing a pool multiplies the variance of a mean over studies by 1.0 to 1.8, in measured cases.
POOL_DESIGN_EFFECT = 1.5
# Larger studies are slow, and those of one population differ much less than the populations do.
MAX_REPLICATED_SIZE = 400
MIN_THINNED_STUDY_COUNT = 4
MAX_POOL_CELL_COUNT = 20_000_000  # Above this, each study has its own pool, to bound memory use.
MIN_BUFFER_SIZE = 2**17


class StudyAccuracies(NamedTuple):
    """Unbiased estimates of true balanced accuracies, with shape (studies, sizes)."""

    estimates: FloatArray
    error_variances: FloatArray

    def remove_error_variance(self) -> FloatArray:
        """Return `estimates`, shrunk to their mean so that they vary as the true values do."""
        means = self.estimates.mean(axis=0)
        variances = self.estimates.var(axis=0, ddof=1).clip(1e-30)
        reliabilities = (1 - self.error_variances.mean(axis=0) / variances).clip(0)
        return means + (self.estimates - means) * np.sqrt(reliabilities)


@dataclass
class StudySimulator:
    """Fits `stage` in simulated studies, whose labels it shows as `classes`."""

    stage: BatchClassifier
    classes: Any
    rng: np.random.Generator
    _normals: FloatArray = field(default_factory=lambda: np.empty(0))

    def simulate(
        self, populations: Sequence[Population], sizes: Sequence[int], study_count: int
    ) -> FloatArray:
        """Return true accuracies in equally probable `populations`, with shape (studies, sizes).

        Large studies of a posterior are thinned to one for each population that is drawn.
        """
        pool_size = POSTERIOR_POOL_STUDY_COUNT if len(populations) > 1 else POOL_STUDY_COUNT
        if len(populations) > 1 and max(sizes) > MAX_REPLICATED_SIZE:
            study_count = max(study_count // pool_size, MIN_THINNED_STUDY_COUNT)
            pool_size = 1
        cell_count = populations[0].rows_per_subject * len(populations[0].effects) * max(sizes)
        if 2 * POOL_FACTOR * cell_count > MAX_POOL_CELL_COUNT:
            pool_size = 1
        pools = np.array_split(np.arange(study_count), -(-study_count // pool_size))
        sample = sample_systematically(populations, len(pools), self.rng)
        parts = [
            self.simulate_pool(population, sizes, len(studies))
            for population, studies in zip(track_progress(sample, "Simulating"), pools, strict=True)
        ]
        return StudyAccuracies(*map(np.vstack, zip(*parts, strict=True))).remove_error_variance()

    def simulate_pool(
        self, population: Population, sizes: Sequence[int], study_count: int
    ) -> StudyAccuracies:
        """Fit `study_count` studies of each size, as the splits of one `Plan`.

        The studies draw their subjects' noise from one pool, and each assigns the labels afresh.
        So each is an exact draw from `population`, and they are nearly independent.
        """
        subject_count = max(max(sizes) + TEST_SIZE, min(study_count, POOL_FACTOR) * max(sizes))
        row_count = subject_count * population.rows_per_subject
        normals = self._take_normals(row_count, len(population.effects))
        noise = population.correlate_noise(normals, self.rng)
        samples, plan = _make_pool_plan(population, subject_count, sizes, study_count, self.rng)
        y, rows = np.divmod(samples, row_count)
        latent = noise.take(rows, axis=0)
        latent[np.count_nonzero(y == 0) :] += population.effects
        groups = rows // population.rows_per_subject if population.rows_per_subject > 1 else None
        data = Dataset(population.observe_features(latent, self.rng), y, self.classes, groups)
        predicted = predict_held_out(self.stage, data, plan).labels

        # Where a prediction differs from the Bayes classifier's, it loses |2 P(class 1 | x) - 1| of
        # a correct answer. That expectation varies far less than a count of errors does.
        log_ratios = latent @ population.discriminant - population.distance**2 / 2
        margins = np.tanh(log_ratios / 2)[plan.locate_tests()[1]]
        regrets = (margins * (1 - 2 * predicted)).clip(0).reshape(study_count, len(sizes), 2, -1)
        # The test set is stratified, so only the variance within each class is sampling error.
        return StudyAccuracies(
            population.bayes_accuracy - regrets.mean(axis=(2, 3)),
            regrets.var(axis=3, ddof=1).mean(axis=2) / TEST_SIZE,
        )

    def _take_normals(self, row_count: int, column_count: int) -> FloatArray:
        """Return independent standard normal values, from a random offset in a reused buffer.

        Drawing them would cost as much as fitting a native model. Two pools share values only in
        different rows and columns.
        """
        size = row_count * column_count
        if len(self._normals) < 1.5 * size:
            self._normals = self.rng.standard_normal(max(2 * size, MIN_BUFFER_SIZE))
        offset = self.rng.integers(len(self._normals) - size)
        return self._normals[offset : offset + size].reshape(row_count, column_count)


def sample_systematically[Item](
    items: Sequence[Item], count: int, rng: np.random.Generator
) -> list[Item]:
    """Return `count` evenly spaced `items`, from a random start."""
    return [items[int(index)] for index in (np.arange(count) + rng.random()) / count * len(items)]


def _make_pool_plan(
    population: Population,
    subject_count: int,
    sizes: Sequence[int],
    study_count: int,
    rng: np.random.Generator,
) -> tuple[IntArray, Plan]:
    """Return the samples that the studies use, and a plan with a split for each study and size.

    In a pool of R rows, sample r is row r in class 0, and sample R + r is that row in class 1. A
    study's smaller sizes are its first subjects, with the same test set: common random numbers.
    """
    n = max(sizes)
    rows_per_subject = population.rows_per_subject
    row_count = subject_count * rows_per_subject
    orders = rng.permuted(np.tile(np.arange(subject_count), (study_count, 1)), axis=1)
    labels = np.r_[make_labels(n, population.prevalence), make_labels(TEST_SIZE, 0.5)]
    first_samples = orders[:, : n + TEST_SIZE] * rows_per_subject + labels * row_count
    train_samples = first_samples[:, :n, None] + np.arange(rows_per_subject)
    test_samples = first_samples[:, n:]
    is_used = np.zeros(2 * row_count, bool)
    is_used[train_samples] = True
    is_used[test_samples] = True
    indices = is_used.cumsum() - 1

    studies = np.arange(study_count)[:, None]
    train = np.zeros((study_count, len(sizes), indices[-1] + 1), np.int32)
    test = np.zeros(train.shape, bool)
    for index, size in enumerate(sizes):
        train[studies, index, indices[train_samples[:, :size]].reshape(study_count, -1)] = 1
        test[studies, index, indices[test_samples]] = True
    shape = (study_count * len(sizes), -1)
    return np.flatnonzero(is_used), Plan(train.reshape(shape), test.reshape(shape))
