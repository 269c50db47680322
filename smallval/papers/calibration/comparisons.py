"""Is the best model's corrected score unbiased, and are equal models rarely called different?"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from smallval import inference
from smallval._validation import IntArray
from smallval.evaluation import make_classifier_stage, make_dataset
from smallval.inference import ALPHA, HeldOutOutcomes
from smallval.models import PilotModel, make_model
from smallval.papers.calibration.model_datasets import DEVELOPMENT, HELD_OUT
from smallval.papers.calibration.populations import (
    Pilot,
    Population,
    Simulated,
    iter_pilots,
    list_benchmark_populations,
    tabulate_pilots,
)
from smallval.papers.calibration.targets import (
    Target,
    average_by_scenario,
    check_maximum,
    check_minimum,
)
from smallval.papers.claims import Tables

MODEL_COUNT = 8
BOOTSTRAP_COUNT = 200
TEST_CLASS_SIZE = 500
MAX_REAL_FEATURE_COUNT = 2000
MAX_BIAS = 0.015
# The multiple of `pilots` for each set of candidates. The families take 10 times as long to fit.
PILOT_FACTORS = {"subsets": 3, "shared": 3, "grid": 3, "families": 1}
REAL_PILOT_FACTOR = 1 / 15


@dataclass(frozen=True)
class Scenario(Simulated):
    """A simulated population, and the eight models that are compared on it.

    Attributes
    ----------
    candidates : {"subsets", "shared", "grid", "families"}, default="subsets"
        One model on eight disjoint sets of features, of which the first has the largest effects;
        one model on the informative features and eight disjoint sets of the others; eight settings
        of `PilotModel`; or `SmallSampleClassifier`, LDA and six such settings.
    class_count : int, default=2
        The number of classes. More than two need a population without signal.
    """

    candidates: str = "subsets"
    class_count: int = 2

    @property
    def name(self) -> str:
        classes = f", {self.class_count} classes" * (self.class_count > 2)
        return f"{super().name}{classes}, {self.candidates}"

    def draw_pilot(self, rng: np.random.Generator, n: int | None = None) -> Pilot:
        """Draw a study of `n` subjects, or of the population's own `n`."""
        pilot = super().draw_pilot(rng, n)
        return pilot._replace(y=pilot.subject % self.class_count) if self.class_count > 2 else pilot

    @property
    def truth(self) -> str:
        """ "noise" or "equal" if all the models are equally good, and otherwise "unequal"."""
        if self.effects == "none":
            return "noise"
        is_symmetric = self.candidates == "subsets" and len(self.effects) == self.n_features
        return "equal" if is_symmetric or self.candidates == "shared" else "unequal"


SCENARIOS = (
    Scenario(DEVELOPMENT, 20, 80, "none"),
    Scenario(DEVELOPMENT, 40, 80, "none"),
    Scenario(DEVELOPMENT, 100, 40, "none"),
    Scenario(DEVELOPMENT, 40, 8, "none"),
    Scenario(DEVELOPMENT, 40, 200, "none", candidates="grid"),
    Scenario(DEVELOPMENT, 50, 80, "none", prevalence=0.2),
    Scenario(DEVELOPMENT, 24, 40, "none", rows=3, intraclass_correlation=0.7),
    Scenario(DEVELOPMENT, 40, 40, (0.6,) * 40),
    Scenario(DEVELOPMENT, 40, 16, (1.5,) * 16),
    Scenario(DEVELOPMENT, 80, 82, (1.0,) * 2, candidates="shared"),
    # This was held out until it showed that a design effect of 3 is too small for wide tables.
    Scenario(DEVELOPMENT, 30, 800, "none"),
    Scenario(HELD_OUT, 26, 2400, "none"),
    Scenario(HELD_OUT, 54, 1200, "none", prevalence=0.3),
    Scenario(HELD_OUT, 36, 801, (1.5,), candidates="shared"),
    Scenario(HELD_OUT, 64, 24, "none", df=4, prevalence=0.3),
    Scenario(HELD_OUT, 60, 100, "none", correlation=0.5, candidates="grid"),
    Scenario(HELD_OUT, 36, 50, "none", candidates="families"),
    Scenario(HELD_OUT, 45, 48, "none", class_count=3),
    Scenario(HELD_OUT, 80, 64, (0.4,) * 64),
    Scenario(HELD_OUT, 30, 24, (1.0,) * 24, rows=2, intraclass_correlation=0.5),
    Scenario(HELD_OUT, 50, 161, (1.2,), candidates="shared"),
    Scenario(HELD_OUT, 40, 40, (1.5,) * 3),
    Scenario(HELD_OUT, 100, 40, (0.8,) * 3),
    Scenario(HELD_OUT, 100, 40, (1.5,) * 3),
    Scenario(HELD_OUT, 200, 40, (0.8,) * 3),
    Scenario(HELD_OUT, 50, 100, "varying", candidates="grid"),
)


def make_cells(pilots: int, benchmarks: bool, data: Path | None) -> list[dict[str, Any]]:
    """Return the arguments of `run_cell` for each scenario, apart from the seed."""
    cells: list[dict[str, Any]] = [
        {"population": scenario, "pilots": PILOT_FACTORS[scenario.candidates] * pilots}
        for scenario in SCENARIOS
    ]
    for table in list_benchmark_populations(data, 40) if benchmarks else []:
        if table.n_features <= MAX_REAL_FEATURE_COUNT:
            count = max(1, round(REAL_PILOT_FACTOR * pilots))
            cells.append({"population": replace(table, role=HELD_OUT), "pilots": count})
    return cells


def run_cell(population: Population, pilots: int, seed: int) -> pd.DataFrame:
    """Return each pilot's scores of the best model, and which differences were significant.

    `any_differ` is over all pairs of the eight models. `pair_differs` compares the first two alone,
    and `pair_differs_naive` does so as if the subjects' outcomes were independent.
    """
    candidates = getattr(population, "candidates", "families")
    truth = getattr(population, "truth", "unequal")
    rows = []
    for _, pilot, rng in iter_pilots("comparisons", population, pilots, seed):
        models = _make_models(candidates, pilot)
        stages = {
            str(index): (
                make_classifier_stage(model, None),
                make_dataset(pilot.X.take(columns, axis=1), pilot.y, pilot.subject),
            )
            for index, (model, columns) in enumerate(models)
        }
        outcomes = inference.cross_validate_models(stages, pilot.y, pilot.subject, rng)
        best = int(outcomes.scores.round(9).argmax())
        chance = 1 / (pilot.y.max() + 1)
        true_scores = {
            index: chance if truth == "noise" else _compute_true_score(pilot, *models[index])
            for index in sorted({0, 1, best})
        }
        corrected = outcomes.compute_interval(inference.compute_nested_score(outcomes))
        is_better = outcomes.compute_differences().low > 0
        pair = outcomes._replace(correct=outcomes.correct[:2])
        naive = inference.compute_paired_differences(pair.correct, pair.y, pair.subject, 1)
        rows.append(
            {
                "true_score": true_scores[best],
                "uncorrected": outcomes.scores[best],
                "bootstrap": compute_bootstrap_corrected_score(outcomes, rng),
                "corrected": corrected.estimate,
                "low": corrected.low,
                "high": corrected.high,
                "true_pair_difference": true_scores[0] - true_scores[1],
                "pair_differs": int((pair.compute_differences().low > 0).any()),
                "pair_differs_naive": int((naive.low > 0).any()),
                "any_differ": int(is_better.any()),
                "clear_winner": int(is_better[best].sum() == MODEL_COUNT - 1),
            }
        )
    return tabulate_pilots(rows, population).assign(truth=truth)


def compute_bootstrap_corrected_score(outcomes: HeldOutOutcomes, rng: np.random.Generator) -> float:
    """Return the bootstrap bias-corrected score of Tsamardinos et al. (2018), a baseline.

    Each resample of the subjects chooses a model, which is scored on the subjects left out.
    """
    subject_count = outcomes.subject.max() + 1
    probabilities = np.full(subject_count, 1 / subject_count)
    counts = rng.multinomial(subject_count, probabilities, BOOTSTRAP_COUNT)[:, outcomes.subject]
    one_hot = np.eye(outcomes.y.max() + 1)[outcomes.y]
    counts = counts[((counts @ one_hot > 0) & ((counts == 0) @ one_hot > 0)).all(axis=1)]
    in_bag, out_of_bag = (
        weights / (weights @ one_hot)[:, outcomes.y] @ outcomes.correct.T / one_hot.shape[1]
        for weights in (counts, counts == 0)
    )
    return float(out_of_bag[np.arange(len(counts)), in_bag.round(9).argmax(axis=1)].mean())


def summarize_scenarios(tables: Tables) -> pd.DataFrame:
    """Return each scenario's biases, the corrected interval's coverage and the rejection rates."""
    pilots = _add_errors(tables["comparisons"])
    columns = [name for name in pilots if name not in ("scenario", "truth", "low", "high")]
    return average_by_scenario(tables, "comparisons", pilots, columns, ["truth"])


def check_targets(tables: Tables) -> list[Target]:
    """Compare the bias, the false differences and the coverage with their targets."""
    scenarios = summarize_scenarios(tables)
    errors = _add_errors(tables["comparisons"]).groupby("scenario").corrected_bias
    scenarios["margin"] = scenarios.scenario.map(1.96 * errors.sem().fillna(0))
    targets = []
    for role, table in scenarios[scenarios.source == "simulated"].groupby("role", sort=False):
        noise = table[table.truth == "noise"]
        mean_bias = abs(np.average(noise.corrected_bias, weights=noise.pilots))
        targets.append(check_maximum(f"Mean corrected bias on noise, {role}", MAX_BIAS, mean_bias))
        biases = noise.corrected_bias.abs()
        largest = check_maximum(f"Largest corrected bias on noise, {role}", MAX_BIAS, biases.max())
        targets.append(
            largest._replace(met_within_error=bool((biases - noise.margin).max() <= MAX_BIAS))
        )
        equal = table[table.truth != "unequal"]
        for column, name in (("any_differ", "eight"), ("pair_differs", "two")):
            worst = equal.loc[equal[column].idxmax()]
            measure = f"Highest rate of a difference among {name} equal models, {role}"
            targets.append(check_maximum(measure, ALPHA, worst[column], worst.pilots))
        worst = table.loc[table.coverage.idxmin()]
        measure = f"Lowest coverage of the corrected interval, {role}"
        targets.append(check_minimum(measure, 0.93, worst.coverage, worst.pilots))
    real = scenarios[scenarios.source == "real"]
    if len(real):
        measure = "Coverage of the corrected interval, real tables"
        targets.append(check_minimum(measure, 0.93, real.coverage.mean(), real.pilots.sum()))
    return targets


def _make_models(candidates: str, pilot: Pilot) -> list[tuple[Any, IntArray]]:
    """Return each candidate model with the columns that it sees."""
    if candidates == "subsets":
        assert pilot.effects is not None
        order = np.argsort(-abs(pilot.effects), kind="stable")
        return [(PilotModel(3), columns) for columns in np.array_split(order, MODEL_COUNT)]
    if candidates == "shared":
        assert pilot.effects is not None
        blocks = np.array_split(np.flatnonzero(pilot.effects == 0), MODEL_COUNT)
        return [(PilotModel(6), np.r_[np.flatnonzero(pilot.effects), each]) for each in blocks]
    models = [PilotModel(k, C) for k in (1, 3, 10, 30) for C in (0.03, 1.0)]
    if candidates == "families":
        models[:3] = [make_model("default"), make_model("lda"), PilotModel(1)]
    return [(model, np.arange(pilot.X.shape[1])) for model in models]


def _compute_true_score(pilot: Pilot, model: Any, columns: IntArray) -> float:
    """Return the balanced accuracy on new subjects of `model`, fitted on the pilot's `columns`."""

    def draw_test_set(class_size: int) -> tuple[Any, IntArray]:
        X, y = pilot.draw_test_set(class_size)
        return X.take(columns, axis=1), y

    subset = pilot._replace(X=pilot.X.take(columns, axis=1), draw_test_set=draw_test_set)
    return subset.compute_true_scores(model, TEST_CLASS_SIZE).balanced_accuracy


def _add_errors(pilots: pd.DataFrame) -> pd.DataFrame:
    """Add each estimate's error, and whether the corrected interval contains the true score."""
    methods = ("uncorrected", "bootstrap", "corrected")
    return pilots.assign(
        **{f"{method}_bias": pilots[method] - pilots.true_score for method in methods},
        coverage=pilots.true_score.between(pilots.low, pilots.high),
    )
