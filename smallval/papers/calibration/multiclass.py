"""Coverage of the intervals, and false alarms of the tests, for three to five classes."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from pyarrow.parquet import read_schema
from sklearn.datasets import load_digits, load_iris, load_wine

from smallval import inference
from smallval._validation import FloatArray, IntArray
from smallval.evaluation import fit_estimator, make_dataset
from smallval.inference import ALPHA
from smallval.models import make_model
from smallval.papers.calibration.model_datasets import DEVELOPMENT, HELD_OUT
from smallval.papers.calibration.populations import Pilot, iter_pilots, tabulate_pilots
from smallval.papers.calibration.targets import (
    Target,
    average_by_scenario,
    check_maximum,
    check_minimum,
)
from smallval.papers.claims import Tables

PERMUTATIONS = 39
TEST_CLASS_SIZE = 300
DEFAULT_MODEL_PERIOD = 4  # The default model costs the most, so one pilot in four gets it.
MODEL_NAMES = ("default", "svm")
INFORMATIVE_PER_CLASS = 3
BUNDLED_TABLES = ("iris", "wine", "digits 1, 3, 5, 8, 9")
HELD_OUT_TABLE = "digits 0, 2, 4, 7"
MAX_FEATURE_COUNT = 2500  # A wider table costs as much as several others together.


@dataclass(frozen=True)
class SimulatedClasses:
    """Normal features, of which each class raises three by its own entry of `effects`.

    `sizes` counts each class's subjects. Each has `rows` samples, with a correlation of 0.7.
    """

    sizes: tuple[int, ...]
    n_features: int
    effects: tuple[float, ...]
    rows: int = 1
    role: str = DEVELOPMENT

    source = "simulated"

    @property
    def n(self) -> int:
        return sum(self.sizes)

    @property
    def name(self) -> str:
        sizes, effects = ("/".join(map(str, each)) for each in (self.sizes, self.effects))
        repeats = f", {self.rows} samples each" * (self.rows > 1)
        return f"{sizes} x {self.n_features}, effects {effects}{repeats}"

    def draw_pilot(self, rng: np.random.Generator) -> Pilot:
        """Draw a study."""
        labels = np.arange(len(self.sizes))
        means = np.zeros((len(labels), self.n_features))
        informative = np.diag(self.effects).repeat(INFORMATIVE_PER_CLASS, axis=1)
        means[:, : informative.shape[1]] = informative
        subject = np.arange(self.n).repeat(self.rows)
        y = labels.repeat(self.sizes)[subject]
        X = np.sqrt(0.7) * rng.normal(size=(self.n, self.n_features))[subject]
        X += means[y] + np.sqrt(0.3) * rng.normal(size=X.shape)
        test_rng = rng.spawn(1)[0]

        def draw_test_set(class_size: int) -> tuple[FloatArray, IntArray]:
            return test_rng.normal(means.repeat(class_size, axis=0)), labels.repeat(class_size)

        return Pilot(X, y, subject, draw_test_set)


@dataclass(frozen=True)
class RealClasses:
    """About `n` of a table's rows, with at least four in a class. The others are the test set."""

    table: str | Path
    n: int
    digest: str = ""  # A hash of the table, so that results cached for another are not reused.
    role: str = DEVELOPMENT

    source = "real"

    @property
    def name(self) -> str:
        return f"{Path(self.table).stem}, n={self.n}"

    def draw_pilot(self, rng: np.random.Generator) -> Pilot:
        """Draw a study."""
        X, y = _load_table(self.table, self.digest)
        sizes = (np.bincount(y) * self.n / len(y)).round().astype(int).clip(4)
        orders = [rng.permutation(np.flatnonzero(y == label)) for label in range(len(sizes))]
        train = np.concatenate([rows[:size] for rows, size in zip(orders, sizes, strict=True)])

        def draw_test_set(class_size: int) -> tuple[FloatArray, IntArray]:
            test = np.concatenate([rows[~np.isin(rows, train)][:class_size] for rows in orders])
            return X[test], y[test]

        return Pilot(X[train], y[train], np.arange(len(train)), draw_test_set)


SCENARIOS = (
    SimulatedClasses((8, 8, 8), 200, (0, 0, 0)),
    SimulatedClasses((15, 15, 15), 30, (1, 1, 1)),
    SimulatedClasses((40, 15, 5), 50, (2, 2, 0)),
    SimulatedClasses((8, 8, 8), 40, (1, 1, 1), rows=3),
    SimulatedClasses((8, 8, 8, 8), 300, (2, 2, 2, 2)),
    SimulatedClasses((30, 20, 8, 4), 20, (1.2, 1.2, 1.2, 1.2)),
    SimulatedClasses((6, 6, 6, 6, 6), 20, (0, 0.5, 1, 2, 3)),
    SimulatedClasses((35, 25, 20, 12, 6), 40, (1, 1, 1, 1, 1)),
    SimulatedClasses((4, 6, 9), 100, (2.2, 2.2, 2.2), role=HELD_OUT),
    SimulatedClasses((5, 5, 12, 18), 15, (1.8, 1.8, 1.8, 1.8), role=HELD_OUT),
    SimulatedClasses((4, 4, 5, 6, 9), 150, (2.5, 2.5, 2.5, 2.5, 2.5), role=HELD_OUT),
)


def make_cells(pilots: int, benchmarks: bool, data: Path | None) -> list[dict[str, Any]]:
    """Return the arguments of `run_cell` for each scenario, apart from the seed.

    The real tables are scikit-learn's, and the Parquet files in `data` whose column "label" has
    more than two classes, unless they have over 2,500 columns.
    """
    populations: list[SimulatedClasses | RealClasses] = [*SCENARIOS]
    if benchmarks:
        populations += [RealClasses(table, 30) for table in BUNDLED_TABLES]
        populations.append(RealClasses(HELD_OUT_TABLE, 20, role=HELD_OUT))
        for path in [] if data is None else sorted(Path(data).glob("*.parquet")):
            is_narrow = len(read_schema(path)) <= MAX_FEATURE_COUNT
            if is_narrow and pd.read_parquet(path, columns=["label"]).label.nunique() > 2:
                populations.append(RealClasses(path, 24, joblib.hash(path.read_bytes())))
    return [{"population": each, "pilots": max(2, pilots)} for each in populations]


def run_cell(population: Any, pilots: int, seed: int) -> pd.DataFrame:
    """Return each pilot's intervals and true scores, and its p-values after shuffling its labels.

    `recall_coverage` is the fraction of the classes whose interval contains the true recall.
    """
    rows = []
    for index, pilot, rng in iter_pilots("multiclass", population, pilots, seed):
        X, y, subject = pilot[:3]
        shuffled = rng.permutation(y[np.unique(subject, return_index=True)[1]])[subject]
        arguments = X, shuffled, subject, rng, PERMUTATIONS
        row = {
            "null_p": inference.association_test(*arguments).p_value,
            "null_feature_p": inference.compute_adjusted_p_values(*arguments).min(),
            "p": inference.association_test(X, y, subject, rng, PERMUTATIONS).p_value,
        }
        X_test, y_test = pilot.draw_test_set(TEST_CLASS_SIZE)
        for name in MODEL_NAMES[index % DEFAULT_MODEL_PERIOD > 0 :]:
            model = make_model(name)
            run = inference.cross_validate(X, y, subject, model, rng)
            accuracy, recalls = inference.compute_class_scores(run, subject)
            predicted = fit_estimator(model, make_dataset(X, y, subject)).predict(X_test)
            true_recalls = np.bincount(y_test, predicted == y_test) / np.bincount(y_test)
            _, low, high = np.array(recalls).T
            values = accuracy._asdict() | {
                "truth": true_recalls.mean(),
                "recall_coverage": ((low <= true_recalls) & (true_recalls <= high)).mean(),
            }
            row |= {f"{name}_{key}": value for key, value in values.items()}
        rows.append(row)
    return tabulate_pilots(rows, population)


def summarize_scenarios(tables: Tables) -> pd.DataFrame:
    """Return each model's coverage, width and bias, and the tests' rejection rates, by scenario."""
    pilots = tables["multiclass"]
    parts = []
    for name in MODEL_NAMES:
        rows = pilots.rename(columns=lambda column, name=name: column.removeprefix(f"{name}_"))
        rows = rows.dropna(subset="truth")
        measures = {
            "coverage": rows.truth.between(rows.low, rows.high),
            "recall_coverage": rows.recall_coverage,
            "width": rows.high - rows.low,
            "bias": rows.estimate - rows.truth,
            "power": rows.p <= ALPHA,
            "type_i_error": rows.null_p <= ALPHA,
            "family_wise_error": rows.null_feature_p <= ALPHA,
        }
        rows = rows.assign(model=name, **measures)
        parts.append(average_by_scenario(tables, "multiclass", rows, list(measures), ["model"]))
    return pd.concat(parts, ignore_index=True)


def check_targets(tables: Tables) -> list[Target]:
    """Compare the intervals and the tests with their targets."""
    targets = []
    for (model, role), rows in summarize_scenarios(tables).groupby(["model", "role"]):
        for column, score in [("coverage", "balanced accuracy"), ("recall_coverage", "recall")]:
            name = f"coverage of {score}, {model} model, {role}"
            lowest = rows.iloc[rows[column].argmin()]
            targets += [
                check_minimum(f"Mean {name}", 0.93, rows[column].mean(), rows.pilots.sum()),
                check_minimum(f"Lowest {name}", 0.93, lowest[column], lowest.pilots),
            ]
    pilots = tables["multiclass"]
    for column, name in [("null_p", "Type I"), ("null_feature_p", "Family-wise")]:
        rate = (pilots[column] <= ALPHA).mean()
        targets.append(check_maximum(f"{name} error rate", ALPHA, rate, len(pilots)))
    return targets


@functools.lru_cache(1)
def _load_table(table: str | Path, digest: str) -> tuple[FloatArray, IntArray]:
    if isinstance(table, Path):
        frame = pd.read_parquet(table)
        y = pd.factorize(frame.pop("label"), sort=True)[0]
        return frame.to_numpy(float), y
    if table in ("iris", "wine"):
        return (load_iris if table == "iris" else load_wine)(return_X_y=True)
    X, digit = load_digits(return_X_y=True)
    is_included = np.isin(digit, [int(text) for text in table if text.isdigit()])
    return X[is_included], np.unique(digit[is_included], return_inverse=True)[1]
