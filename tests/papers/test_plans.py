from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from smallval.papers import results
from smallval.papers.calibration import plans
from smallval.papers.calibration.populations import Simulated


@pytest.fixture(scope="module")
def stored_tables():
    return results.load("calibration")


def test_closed_form_accuracy_matches_a_test_set(monkeypatch):
    population = Simulated("held out", 40, 8, (0.8,) * 3, correlation=0.3, prevalence=0.3)
    exact = plans.compute_true_accuracies(population, "svm", 3, "test", 0)
    monkeypatch.setattr(plans, "LINEAR_MODELS", ())
    tested = plans.compute_true_accuracies(population, "svm", 3, "test", 0)
    assert exact == pytest.approx(tested, abs=0.01)
    assert not np.array_equal(exact, tested)


@pytest.mark.parametrize("scenario", ["p=50, high", "60 x 50, varying"])
def test_stored_table_matches_the_code(stored_tables, scenario):
    cells = plans.make_cells(120, False, None)
    cell = next(cell for cell in cells if cell["population"].name == scenario)
    actual = plans.run_cell(**cell | {"plans": 1}, seed=0)
    expected = stored_tables["plans"].query("scenario == @scenario").head(1).reset_index(drop=True)
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False, atol=2e-4)


@pytest.mark.parametrize(("reached", "missed"), [(0.3, "at least 0.75"), (0.99, "at most 0.88")])
def test_miscalibrated_plans_miss_their_targets(stored_tables, reached, missed):
    tables = stored_tables | {"plans": stored_tables["plans"].assign(reached=reached)}
    for target in plans.check_targets(tables):
        assert target.met == (target.target != missed)


def test_manual_quotes_the_stored_rates(stored_tables):
    manual = (Path(__file__).parents[2] / "book" / "plan.md").read_text(encoding="utf-8")
    table = stored_tables["plans"]
    is_real = table.scenario.str.contains("n=")
    is_pilot = table.basis == "pilot"
    has_signal = ~table.scenario.str.contains("none")
    for rows in (table[~is_pilot], table[is_pilot & ~is_real & has_signal], table[is_real]):
        counts = f"| {rows.planned_n.count()} | {rows.planned_n.isna().sum()} |"
        assert f"{counts} {rows.reached.mean():.0%}" in manual
