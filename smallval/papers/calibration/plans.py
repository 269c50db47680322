"""How often does a study of the planned size reach its target?

Each plan is judged on fresh studies that do not use the planner's simulation: they come from
`simulate` or from a real table, and their models are fitted one at a time. A real table's fresh
studies are drawn from all of its rows, so they can include some of the pilot's.
"""

import itertools
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from smallval._validation import FloatArray
from smallval.inference import (
    UnreachableTargetError,
    compute_recalls,
    cross_validate,
    fit_copula_simulation,
    plan_sample_size,
)
from smallval.models import make_model
from smallval.papers.calibration.model_datasets import DEVELOPMENT, HELD_OUT
from smallval.papers.calibration.populations import (
    Population,
    Simulated,
    iter_pilots,
    list_benchmark_populations,
    tabulate_pilots,
)
from smallval.papers.calibration.targets import Target, check_maximum, check_minimum
from smallval.papers.claims import Tables
from smallval.papers.runner import make_cell_rng
from smallval.simulation import simulate

ASSURANCE_RANGE = (0.75, 0.88)
LINEAR_MODELS = ("svm", "lda")  # Their true accuracy in a simulated population has a closed form.
# The cells in each class of any other test set. Its sampling error moves a rate towards 50%.
TEST_CLASS_CELL_COUNT = 150_000
TEST_CLASS_SIZE_RANGE = (1000, 10_000)
PILOT_SIZE = 60
MAX_PILOT_PLAN_SIZE = 400
TARGET_GAINS = (-0.05, 0.0)  # A pilot's target minus its cross-validated accuracy, in turn.
MIN_TARGET = 0.6
MAX_TARGET = 0.95
PILOT_PLAN_STUDY_COUNT = 96
MAX_PILOT_FEATURE_COUNTS = {"svm": 1000, "default": 100}  # Wider tables take too long.


class Assumed(Simulated):
    """A population whose parameters the planner is given, so that it has no pilot size."""

    @property
    def name(self) -> str:
        return f"p={super().name.partition(' x ')[2]}"


_development = partial(Assumed, DEVELOPMENT, 0)
_held_out = partial(Assumed, HELD_OUT, 0)
# (population, model, target)
ASSUMPTION_SCENARIOS = (
    (_development(300, (0.6,) * 8), "svm", 0.7),
    (_development(300, (0.6,) * 8), "default", 0.7),
    (_held_out(50, "varying"), "svm", 0.78),
    (_held_out(50, "high"), "svm", 0.75),
    (_held_out(1000, (1.0,) * 5), "svm", 0.8),
    (_held_out(100, (0.8,) * 6, correlation=0.4), "svm", 0.75),
    (_held_out(100, (0.8,) * 6, prevalence=0.2), "svm", 0.75),
    (_held_out(3, (1.0,) * 2), "svm", 0.75),
    (_held_out(200, (0.3,) * 20), "svm", 0.6),
    (_held_out(30, (1.5,) * 8), "svm", 0.95),
    (_held_out(40, (0.5,) * 10, correlation=0.3), "lda", 0.75),
    (_held_out(20, (0.7,) * 5), "logistic", 0.7),
    (_held_out(50, "moderate"), "default", 0.7),
    (_held_out(60, (0.9,) * 4, correlation=0.3, prevalence=0.3), "default", 0.75),
    (_held_out(10, (1.2,) * 3), "default", 0.82),
)
SIMULATED_PILOT_SCENARIOS = (
    Simulated(DEVELOPMENT, PILOT_SIZE, 50, "varying"),
    Simulated(DEVELOPMENT, PILOT_SIZE, 300, (0.8,) * 8),
    Simulated(HELD_OUT, PILOT_SIZE, 100, (1.0,) * 4, correlation=0.3),
    Simulated(HELD_OUT, PILOT_SIZE, 30, "moderate"),
    Simulated(HELD_OUT, PILOT_SIZE, 100, "none"),
)


def make_cells(pilots: int, benchmarks: bool, data: Path | None) -> list[dict[str, Any]]:
    """Return the arguments of `run_cell` for each scenario, apart from the seed."""
    cells = []
    for assumed, model, target in ASSUMPTION_SCENARIOS:
        plans = max(1, pilots // (12 if model == "svm" else 60))
        cells.append(_make_cell(assumed, model, target, plans, pilots + pilots // 4))
    populations: list[Population] = [*SIMULATED_PILOT_SCENARIOS]
    if benchmarks:
        real = list_benchmark_populations(data, PILOT_SIZE)
        populations += [each for each in real if each.supports_size(MAX_PILOT_PLAN_SIZE)]
    studies = max(2, pilots // 12)
    for population, model in itertools.product(populations, MAX_PILOT_FEATURE_COUNTS):
        if population.n_features <= MAX_PILOT_FEATURE_COUNTS[model]:
            plans = max(1, pilots // (15 if model == "svm" else 30))
            cells.append(_make_cell(population, model, None, plans, studies))
    return cells


def run_cell(
    population: Population, model: str, target: float | None, plans: int, studies: int, seed: int
) -> pd.DataFrame:
    """Return a row for each plan, with the fraction of `studies` fresh ones that `reached` it.

    The plans come from the population's parameters if `target` is given, and otherwise from
    pilots. A refused plan has no `planned_n`.
    """
    rows = []
    for index in range(plans):
        rng = make_cell_rng("plans", population.name, index, seed)
        row: dict[str, Any] = {"model": model, "plan": index, "studies": 0}
        if target is None:
            gain = TARGET_GAINS[index % len(TARGET_GAINS)]
            row["target"], n = _plan_from_pilot(population, model, gain, rng)
            row["basis"] = "pilot"
        else:
            n = _plan_from_assumptions(population, model, target, rng)
            row |= {"target": target, "basis": "assumptions"}
        if n is not None:
            fresh = replace(population, n=n)
            accuracies = compute_true_accuracies(fresh, model, studies, f"plan {index}", seed)
            row |= {"planned_n": n, "studies": studies, "accuracy": accuracies.mean()}
            row["reached"] = np.mean(accuracies >= row["target"])
        rows.append(row)
    columns = ["model", "basis", "plan", "target", "planned_n", "studies", "accuracy", "reached"]
    return tabulate_pilots(pd.DataFrame(rows, columns=columns), population)


def compute_true_accuracies(
    population: Population, model: str, count: int, experiment: str, seed: int
) -> FloatArray:
    """Return the true balanced accuracy of `model` in each of `count` fresh studies."""
    accuracies = []
    for _, study, _ in iter_pilots(experiment, population, count, seed):
        if isinstance(population, Simulated) and model in LINEAR_MODELS:
            fitted = make_model(model).fit(study.X, study.y)
            p = population.n_features
            values = fitted.decision_function(np.eye(p + 1, p))  # The last row is the origin.
            assert study.effects is not None
            truth = simulate(2, "none", p, correlation=population.correlation, rng=0)
            truth = replace(truth, effects=study.effects)
            accuracies.append(truth.accuracy(values[:-1] - values[-1], values[-1]))
        else:
            size = np.clip(TEST_CLASS_CELL_COUNT // population.n_features, *TEST_CLASS_SIZE_RANGE)
            scores = study.compute_true_scores(make_model(model), size)
            accuracies.append(scores.balanced_accuracy)
    return np.array(accuracies)


def summarize_scenarios(tables: Tables) -> pd.DataFrame:
    """Return each scenario's refusals, median planned size, and rate of reaching the target."""
    groups = tables["plans"].groupby(["scenario", "model", "basis"], sort=False)
    summary = groups.agg(
        plans=("target", "size"),
        refused=("planned_n", lambda sizes: sizes.isna().mean()),
        planned_n=("planned_n", "median"),
        studies=("studies", "sum"),
        reached=("reached", "mean"),
    )
    return _get_scenarios(tables).merge(summary.reset_index())


def check_targets(tables: Tables) -> list[Target]:
    """Compare the fraction of studies that reach their target with the assurance of 80%."""
    low, high = ASSURANCE_RANGE
    assumed = summarize_scenarios(tables).query("basis == 'assumptions'")
    worst = assumed.loc[assumed.reached.idxmin()]
    best = assumed.loc[assumed.reached.idxmax()]
    targets = [
        check_minimum("Target reached, lowest scenario", low, worst.reached, worst.studies),
        check_maximum("Target reached, highest scenario", high, best.reached, best.studies),
    ]
    planned = tables["plans"].query("basis == 'pilot' and studies > 0")
    for (source, role), table in planned.merge(_get_scenarios(tables)).groupby(["source", "role"]):
        # The studies of one pilot's plans are not independent trials, but the pilots are.
        pilot_count = table.groupby(["scenario", "plan"]).ngroups
        measure = f"Target reached from a {source} pilot, {role}"
        targets.append(check_minimum(measure, low, table.reached.mean(), pilot_count))
    return targets


def _make_cell(*arguments: Any) -> dict[str, Any]:
    return dict(zip(("population", "model", "target", "plans", "studies"), arguments, strict=True))


def _get_scenarios(tables: Tables) -> pd.DataFrame:
    return tables["scenarios"].query("answer == 'plans'").drop(columns="answer").drop_duplicates()


def _plan_from_assumptions(
    population: Any, model: str, target: float, rng: np.random.Generator
) -> int:
    return plan_sample_size(
        population.effects,
        population.n_features,
        target=target,
        model=model,
        correlation=population.correlation,
        prevalence=population.prevalence,
        rng=rng,
    ).n


def _plan_from_pilot(
    population: Population, model: str, gain: float, rng: np.random.Generator
) -> tuple[float, int | None]:
    """Draw a pilot, and return a target `gain` above its accuracy, and the planned size if any."""
    pilot = population.draw_pilot(rng)
    result = cross_validate(pilot.X, pilot.y, model=make_model(model), rng=rng)
    target = float(np.clip(compute_recalls(result).mean() + gain, MIN_TARGET, MAX_TARGET).round(2))
    try:
        return target, plan_sample_size(
            population=fit_copula_simulation(pilot.X, pilot.y),
            target=target,
            model=model,
            studies=PILOT_PLAN_STUDY_COUNT,
            max_n=MAX_PILOT_PLAN_SIZE,
            rng=rng,
        ).n
    except UnreachableTargetError:
        return target, None
