"""The size and power of the tests that adjust for covariates, and the coverage of the gain."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from smallval import inference
from smallval._validation import FloatArray, IntArray
from smallval.evaluation import compute_auc
from smallval.inference import ALPHA
from smallval.models import SmallSampleClassifier, compute_normal_scores
from smallval.papers.calibration.model_datasets import DEVELOPMENT, HELD_OUT
from smallval.papers.calibration.populations import (
    BUNDLED_TABLES,
    Real,
    tabulate_pilots,
)
from smallval.papers.calibration.targets import (
    Target,
    average_by_scenario,
    check_maximum,
    check_minimum,
)
from smallval.papers.claims import Tables
from smallval.papers.runner import make_cell_rng

PERMUTATIONS = 39
MIN_CLASS_SIZE = 5
TEST_SIZE = 1500
# Each has about unit variance for a standard normal age and a sex of -1 or 1.
SHAPES: dict[str, Callable[..., FloatArray]] = {
    "linear": lambda age, sex: age,
    "exponential": lambda age, sex: np.exp(age) / 2,
    "sigmoid": lambda age, sex: np.tanh(3 * age),
    "step": lambda age, sex: np.sign(age - 0.3),
    "quadratic": lambda age, sex: (age**2 - 1) / 1.4,
    "interaction": lambda age, sex: age * sex,
    "cubic": lambda age, sex: age**3 / 3,
    "hinge": lambda age, sex: 1.7 * age.clip(0),
    "terciles": lambda age, sex: 1.2 * np.digitize(age, [-0.43, 0.43]) - 1.2,
    "sex": lambda age, sex: sex,
}


class Study(NamedTuple):
    """A study with covariates. `blocks` holds each sample's batch."""

    X: FloatArray
    y: IntArray
    covariates: FloatArray
    subject: IntArray
    blocks: IntArray


@dataclass(frozen=True)
class Confounded:
    """A population in which age, sex and batch drive both the label and every feature.

    Attributes
    ----------
    role : str
    n, n_features : int
        The numbers of subjects and of features.
    echo, risk : str
        The `SHAPES` by which the features, and the label's log odds, depend on the covariates.
    slope, intercept : float
        Of the log odds between successive classes.
    noise, spread : float
        The features' own standard deviation is `noise` * exp(`spread` * age).
    df : int
        If not 0, the noise has a t distribution.
    classes, rows, batches : int
        The numbers of classes, of samples from each subject, and of batches.
    effect, informative : float, int
        The label raises the first `informative` features by `effect`. 0 is the null hypothesis.
    """

    role: str
    n: int
    n_features: int
    echo: str = "linear"
    risk: str = "linear"
    slope: float = 1.5
    intercept: float = 0.0
    noise: float = 1.0
    spread: float = 0.0
    df: int = 0
    classes: int = 2
    rows: int = 1
    batches: int = 1
    effect: float = 0.0
    informative: int = 0

    source = "simulated"

    @property
    def name(self) -> str:
        changed = [each for each in fields(self)[3:] if getattr(self, each.name) != each.default]
        details = (f"{each.name} {getattr(self, each.name)}" for each in changed)
        return ", ".join([f"{self.n} x {self.n_features}", *details])

    def draw_study(self, rng: np.random.Generator, n: int | None = None) -> Study:
        """Draw `n` subjects, or the population's own `n`, with five or more in each class."""
        n = n or self.n
        y = np.zeros(n, int)
        while np.bincount(y, minlength=self.classes).min() < MIN_CLASS_SIZE:
            age = rng.normal(size=n)
            sex = rng.choice([-1.0, 1.0], n)
            batch = rng.integers(self.batches, size=n)
            log_odds = self.slope * SHAPES[self.risk](age, sex) + sex / 2 + self.intercept
            y = _draw_labels(log_odds + batch - (self.batches - 1) / 2, self.classes, rng)
        loadings = np.random.default_rng(0).normal(size=(2 + self.batches, self.n_features))
        means = np.c_[SHAPES[self.echo](age, sex), sex / 2] @ loadings[:2] + loadings[2 + batch]
        means[:, : self.informative] += self.effect * y[:, None]
        subject = np.arange(n).repeat(self.rows)
        shape = (n, self.n_features)
        noise = (rng.standard_t(self.df, shape) if self.df else rng.normal(size=shape))[subject]
        if self.rows > 1:
            noise = np.sqrt(0.7) * noise + np.sqrt(0.3) * rng.normal(size=noise.shape)
        X = means[subject] + self.noise * np.exp(self.spread * age[subject, None]) * noise
        return Study(X, y[subject], np.c_[age, sex][subject], subject, batch[subject])


@dataclass(frozen=True)
class RealEchoes:
    """Rows of a real table, with two of its columns as covariates that alone drive a new label."""

    population: Real

    source = "real"
    role = HELD_OUT
    informative = 0

    @property
    def name(self) -> str:
        return self.population.name

    @property
    def n(self) -> int:
        return self.population.n

    def draw_study(self, rng: np.random.Generator) -> Study:
        """Draw a study."""
        X, _, subject = self.population.draw_pilot(rng)[:3]
        columns = rng.choice(np.flatnonzero(np.ptp(X, axis=0) > 0), 2, replace=False)
        y = _draw_labels(compute_normal_scores(X[:, columns]) @ [1.5, 1], 2, rng)
        return Study(np.delete(X, columns, axis=1), y, X[:, columns], subject, 0 * subject)


_development = partial(Confounded, DEVELOPMENT)
_held_out = partial(Confounded, HELD_OUT)
ECHOES = (
    _development(60, 100),
    _development(40, 1000),
    _development(60, 100, "sigmoid", noise=0.1),
    _development(60, 100, "step", "step", noise=0.5),
    _development(60, 100, "quadratic", "quadratic"),
    _development(60, 100, "interaction", "interaction"),
    _development(60, 100, spread=0.5, intercept=-2.5),
    _development(30, 100, rows=3),
    _held_out(24, 20),
    _held_out(150, 10, "cubic", noise=0.3),
    _held_out(80, 5, "exponential", noise=0.02, slope=3),
    _held_out(100, 50, "hinge", "hinge", noise=0.5),
    _held_out(90, 30, "terciles", "terciles", noise=0.5),
    _held_out(50, 200, "sex", "sex", df=3),
    _held_out(40, 50, "exponential", rows=3, batches=3),
    _held_out(72, 300, "sigmoid", batches=6, spread=0.3),
    _held_out(80, 60, "hinge", classes=4, slope=1),
)
SIGNALS = (
    _development(60, 100, effect=0.8, informative=5),
    _development(60, 100, effect=1.5, informative=1),
    _held_out(40, 20, "sigmoid", effect=2, informative=3),
    _held_out(100, 10, "hinge", effect=1, informative=2),
    _held_out(60, 500, effect=0.5, informative=80),
    _held_out(40, 50, rows=3, batches=3, effect=1.2, informative=5),
    _held_out(75, 60, classes=3, effect=0.8, informative=5),
)
INTERVAL_SCENARIOS = (ECHOES[0], ECHOES[8], *SIGNALS[:4])


def make_cells(pilots: int, benchmarks: bool, data: Path | None) -> list[dict[str, Any]]:
    """Return the arguments of `run_cell` for each scenario, apart from the seed."""
    counts: dict[Any, int] = dict.fromkeys(ECHOES, 4 * pilots) | dict.fromkeys(SIGNALS, pilots)
    if benchmarks:
        counts |= {RealEchoes(Real(table, None, 60)): 4 * pilots for table in BUNDLED_TABLES}
    return [
        {
            "population": population,
            "pilots": max(2, count),
            "intervals": max(1, pilots // 3) * (population in INTERVAL_SCENARIOS),
        }
        for population, count in counts.items()
    ]


def run_cell(population: Any, pilots: int, intervals: int, seed: int) -> pd.DataFrame:
    """Return each pilot's p-values and, for the first `intervals`, its estimated and true gains.

    `unadjusted_p` ignores the covariates. `found` and `false` count significant features.
    """
    rows = []
    for index in range(pilots):
        rng = make_cell_rng("added_value", population.name, index, seed)
        X, y, covariates, subject, blocks = study = population.draw_study(rng)
        options = subject, rng, PERMUTATIONS
        tests = inference.ConditionalTests(X, y, covariates, *options, blocks=blocks)
        is_significant = tests.compute_adjusted_p_values() <= ALPHA
        row = {
            "p": tests.test_association().p_value,
            "unadjusted_p": inference.association_test(X, y, *options, blocks=blocks).p_value,
            "informative": population.informative,
            "found": is_significant[: population.informative].sum(),
            "false": is_significant[population.informative :].sum(),
        }
        if index < intervals and isinstance(population, Confounded):
            scores = inference.compute_added_scores(X, y, covariates, subject, rng=rng)
            truths = _compute_true_gains(study, population.draw_study(rng, TEST_SIZE), rng)
            gains: dict[str, Any] = {"gain": scores.difference, "auc_gain": scores.auc_difference}
            for (name, gain), truth in zip(gains.items(), truths, strict=True):
                row |= {f"{name}_{key}": value for key, value in gain._asdict().items()}
                row[f"{name}_truth"] = truth
        rows.append(row)
    return tabulate_pilots(rows, population)


def summarize_scenarios(tables: Tables) -> pd.DataFrame:
    """Return the rejection rates, and the coverage, width and bias of the gains' intervals."""
    pilots = tables["added_value"]
    measures = {
        "signal": pilots.informative > 0,
        "significant": pilots.p <= ALPHA,
        "unadjusted_significant": pilots.unadjusted_p <= ALPHA,
        "any_false": pilots["false"] > 0,
        "recall": pilots.found / pilots.informative,
    }
    for name in ("gain", "auc_gain"):
        keys = ("estimate", "low", "high", "truth")
        estimate, low, high, truth = (pilots[f"{name}_{key}"] for key in keys)
        measures[f"{name}_coverage"] = (1.0 * truth.between(low, high)).where(truth.notna())
        measures[f"{name}_width"] = high - low
        measures[f"{name}_bias"] = estimate - truth
    return average_by_scenario(tables, "added_value", pilots.assign(**measures), list(measures))


def check_targets(tables: Tables) -> list[Target]:
    """Compare the tests and the intervals with their targets."""
    table = summarize_scenarios(tables)
    null = table[table.signal == 0]
    targets = []
    for (source, role), rows in null.groupby(["source", "role"], sort=False):
        for column, error in [("significant", "type I"), ("any_false", "family-wise")]:
            name = f"{error} error rate, {source}, {role}"
            count = rows.pilots.sum()
            targets.append(check_maximum(f"Mean {name}", ALPHA, rows[column].mean(), count))
            if source == "simulated":
                highest = rows.iloc[rows[column].argmax()]
                targets.append(
                    check_maximum(f"Highest {name}", ALPHA, highest[column], highest.pilots)
                )
    targets.append(check_minimum("Mean power", 0.5, table.significant[table.signal == 1].mean()))
    count = tables["added_value"].gain_truth.count()
    for column, name in [("gain_coverage", "balanced accuracy"), ("auc_gain_coverage", "AUC")]:
        coverage = table[column].mean()
        targets.append(check_minimum(f"Mean coverage of the gain in {name}", 0.93, coverage, count))
    return targets


def _draw_labels(log_odds: FloatArray, class_count: int, rng: np.random.Generator) -> IntArray:
    """Draw from the multinomial logistic model with these `log_odds` between successive classes."""
    return rng.gumbel(np.outer(log_odds, np.arange(class_count))).argmax(axis=1)


def _compute_true_gains(study: Study, test: Study, rng: np.random.Generator) -> FloatArray:
    """Return the gains in balanced accuracy and AUC on `test`, of the models fitted on `study`.

    The spline terms exist only for the study's rows, so a test row takes those of the nearest one.
    """
    X, y, covariates, subject, _ = study
    terms = inference.make_baseline_terms(covariates, subject)
    test_terms = terms[KDTree(covariates).query(test.covariates)[1]]
    run = inference.cross_validate(X, y, subject, rng=rng, repeats=1)
    held_out = np.bincount(run.row, run.scores)
    decisions = SmallSampleClassifier().fit(X, y, subject).decision_function(test.X)
    values = (np.r_[held_out, decisions][:, None] - held_out.mean()) / held_out.std()
    stacked = np.hstack([np.vstack([terms, test_terms]), values])
    scores = []
    for predictors in (stacked[:, :-1], stacked):
        model = inference.fit_logistic_model(predictors[: len(y)], y)
        log_odds = model.decision_function(predictors[len(y) :])
        recalls = np.bincount(test.y, (log_odds > 0) == test.y) / np.bincount(test.y)
        scores.append([recalls.mean(), float(compute_auc(test.y, log_odds))])
    return np.diff(scores, axis=0)[0]
