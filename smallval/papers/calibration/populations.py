"""Populations to draw pilot studies from: simulated ones, and real tables.

A development population was used to choose the methods and their constants. The results on a
held-out one were first read after those were fixed.
"""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits

from smallval._validation import FloatArray, IntArray
from smallval.evaluation import compute_auc, fit_estimator, make_dataset
from smallval.papers.calibration.model_datasets import (
    COLLECTIONS,
    DEVELOPMENT,
    HELD_OUT,
    HELD_OUT_TABLES,
    MAX_TRAIN_FRACTION,
    MIN_CLASS_FRACTION,
)
from smallval.papers.qvt import catalogue
from smallval.papers.runner import make_cell_rng
from smallval.simulation import simulate

BUNDLED_TABLES = ("breast cancer", "diabetes", "digits 3 and 8", "odd digits")  # In scikit-learn.


class TrueScores(NamedTuple):
    """A fitted model's scores on new subjects."""

    balanced_accuracy: float
    sensitivity: float
    specificity: float
    auc: float


class Pilot(NamedTuple):
    """A small study: features `X`, labels `y`, and each sample's `subject` index.

    `draw_test_set(m)` returns up to m new subjects of each class, as (X, y).
    `compute_true_scores(model, m)` fits `model` on the study, and scores it on such a test set.
    """

    X: FloatArray
    y: IntArray
    subject: IntArray
    draw_test_set: Callable[[int], tuple[FloatArray, IntArray]]
    effects: FloatArray | None = None

    def compute_true_scores(self, model: Any, test_class_size: int) -> TrueScores:
        """Fit `model` on every sample, and score it on new subjects."""
        fitted = fit_estimator(model, make_dataset(self.X, self.y, self.subject))
        X, y = self.draw_test_set(test_class_size)
        scores = fitted.decision_function(X)
        specificity, sensitivity = np.bincount(y, (scores > 0) == y) / np.bincount(y)
        accuracy = (sensitivity + specificity) / 2
        return TrueScores(accuracy, sensitivity, specificity, float(compute_auc(y, scores)))


@dataclass(frozen=True)
class Simulated:
    """A population from `simulate`. `draw_pilot(rng, n=None)` draws a `Pilot` from it.

    Attributes
    ----------
    role : str
        A label, such as "development" or "held out".
    n : int
        The default number of subjects in a pilot study.
    n_features, effects, correlation, df, prevalence
        As in `simulate`.
    rows : int, default=1
        The number of samples from each subject.
    intraclass_correlation : float, default=0.0
        The correlation between one subject's samples.
    """

    role: str
    n: int
    n_features: int
    effects: str | tuple[float, ...]
    correlation: float = 0.0
    df: float | None = None
    prevalence: float = 0.5
    rows: int = 1
    intraclass_correlation: float = 0.0

    source = "simulated"

    @property
    def name(self) -> str:
        effects = self.effects
        if not isinstance(effects, str):
            effects = f"{len(effects)} of {effects[0]}"
        details = {
            f"r={self.correlation}": self.correlation,
            f"t({self.df})": self.df,
            f"{self.prevalence:.0%} cases": self.prevalence != 0.5,
            f"{self.rows} samples each": self.rows > 1,
        }
        return ", ".join([f"{self.n} x {self.n_features}", effects, *filter(details.get, details)])

    def supports_size(self, n: int) -> bool:
        """Return whether a study of `n` subjects can be drawn, which it always can."""
        return True

    def draw_pilot(self, rng: np.random.Generator, n: int | None = None) -> Pilot:
        """Draw a study of `n` subjects, or of the population's own `n`."""
        data = simulate(
            n or self.n,
            self.effects,
            self.n_features,
            correlation=self.correlation,
            df=self.df,
            prevalence=self.prevalence,
            rng=rng,
        )
        subject = np.arange(len(data.y)).repeat(self.rows)
        X, y = data.X, data.y[subject]
        if self.rows > 1:
            visits = data.draw(len(subject), rng)
            subject_noise, visit_noise = (d.X - np.outer(d.y, d.effects) for d in (data, visits))
            X = np.sqrt(self.intraclass_correlation) * subject_noise[subject]
            X += np.sqrt(1 - self.intraclass_correlation) * visit_noise + np.outer(y, data.effects)
        test_rng = rng.spawn(1)[0]

        def draw_test_set(class_size: int) -> tuple[FloatArray, IntArray]:
            test = replace(data, prevalence=0.5).draw(2 * class_size, test_rng)
            return test.X, test.y

        return Pilot(X, y, subject, draw_test_set, data.effects)


@dataclass(frozen=True)
class Real:
    """`n` of a table's distinct rows. The test set is drawn from the remaining rows."""

    table: str
    data: Path | None
    n: int
    role: str = HELD_OUT
    digest: str = ""  # A hash of the table, so that results cached for another are not reused.

    source = "real"

    @property
    def name(self) -> str:
        return f"{self.table}, n={self.n}"

    @property
    def n_features(self) -> int:
        return _load_distinct_rows(self.table, self.data, self.digest)[0].shape[1]

    def supports_size(self, n: int) -> bool:
        """Return whether a study of `n` subjects leaves a fifth of each class to test on."""
        y = _load_distinct_rows(self.table, self.data, self.digest)[1]
        return bool((_compute_class_sizes(y, n) <= MAX_TRAIN_FRACTION * np.bincount(y)).all())

    def draw_pilot(self, rng: np.random.Generator, n: int | None = None) -> Pilot:
        """Draw a study of `n` subjects, or of the population's own `n`."""
        X, y = _load_distinct_rows(self.table, self.data, self.digest)
        splits = [
            np.split(rng.permutation(np.flatnonzero(y == label)), [size])
            for label, size in enumerate(_compute_class_sizes(y, n or self.n))
        ]
        train = np.sort(np.concatenate([rows for rows, _ in splits]))

        def draw_test_set(class_size: int) -> tuple[FloatArray, IntArray]:
            test = np.concatenate([rows[:class_size] for _, rows in splits])
            return X[test], y[test]

        return Pilot(X[train], y[train], np.arange(len(train)), draw_test_set)


Population = Simulated | Real


def list_benchmark_populations(data: Path | None, *sizes: int) -> list[Real]:
    """Return a population for each benchmark table and each pilot size that the table supports.

    `data` may also hold the other tables of the classifiers' benchmark, and tables of several
    classes. Those are skipped, so that one directory serves every experiment.
    """
    others = {*COLLECTIONS["microarrays"], *COLLECTIONS["clinical studies"]}
    populations = []
    for table in catalogue.list_datasets(data):
        if table in others or catalogue.count_classes(table, data) > 2:
            continue
        digest = joblib.hash(catalogue.load_dataset(table, data))
        role = HELD_OUT if table in HELD_OUT_TABLES else DEVELOPMENT
        candidates = [Real(table, data, n, role, digest) for n in sizes]
        populations += [each for each in candidates if each.supports_size(each.n)]
    return populations


def iter_pilots(
    experiment: str, population: Population, count: int, seed: int
) -> Iterator[tuple[int, Pilot, np.random.Generator]]:
    """Yield each replicate's index, pilot study and random generator."""
    for index in range(count):
        rng = make_cell_rng(experiment, population.name, index, seed)
        yield index, population.draw_pilot(rng), rng


def tabulate_pilots(rows: list | pd.DataFrame, population: Population) -> pd.DataFrame:
    """Return the replicates' results, rounded, with a first column that names the scenario."""
    table = pd.DataFrame(rows).round(4)
    table.insert(0, "scenario", population.name)
    return table


def _compute_class_sizes(y: IntArray, n: int) -> IntArray:
    n_positive = round(n * y.mean().clip(MIN_CLASS_FRACTION, 1 - MIN_CLASS_FRACTION))
    return np.array([n - n_positive, n_positive])


@functools.lru_cache(2)
def _load_distinct_rows(table: str, data: Path | None, digest: str) -> tuple[FloatArray, IntArray]:
    is_bundled = table in BUNDLED_TABLES and data is None
    X, y = _load_bundled_table(table) if is_bundled else catalogue.load_dataset(table, data)
    is_first = ~pd.Series([row.tobytes() for row in X]).duplicated().to_numpy()
    return X[is_first], y[is_first]


def _load_bundled_table(table: str) -> tuple[FloatArray, IntArray]:
    if table == "breast cancer":
        X, is_benign = load_breast_cancer(return_X_y=True)
        return X, 1 - is_benign
    if table == "diabetes":
        X, progression = load_diabetes(return_X_y=True)
        return X, (progression > np.median(progression)).astype(np.intp)
    X, digit = load_digits(return_X_y=True)
    is_included = np.isin(digit, [3, 8] if table == "digits 3 and 8" else range(10))
    return X[is_included], digit[is_included] % 2
