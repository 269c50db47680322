import numpy as np
import pytest

from smallval.inference import HeldOutOutcomes
from smallval.papers import results
from smallval.papers.calibration import comparisons


@pytest.fixture(scope="module")
def stored_tables():
    return results.load("calibration")


@pytest.mark.parametrize("index", [1, 6, 9])
def test_stored_table_matches_the_code(stored_tables, index):
    scenario = comparisons.SCENARIOS[index]
    actual = comparisons.run_cell(scenario, 5, seed=0).select_dtypes("number")
    table = stored_tables["comparisons"]
    expected = table[table.scenario == scenario.name][actual.columns][:5]
    assert actual.to_numpy() == pytest.approx(expected.to_numpy(), abs=2e-4)


def test_baseline_methods_miss_the_targets_that_ours_meet(stored_tables):
    def list_misses(table):
        targets = comparisons.check_targets(stored_tables | {"comparisons": table})
        return {target.measure for target in targets if not target.met_within_error}

    table = stored_tables["comparisons"]
    baselines = table.assign(corrected=table.bootstrap, pair_differs=table.pair_differs_naive)
    new_misses = list_misses(baselines) - list_misses(table)
    assert len(new_misses) == 6
    assert all("bias" in measure or "two equal" in measure for measure in new_misses)


def test_bootstrap_correction_is_unbiased_for_independent_outcomes():
    rng = np.random.default_rng(0)
    subject = np.arange(40)
    scores = []
    for correct in 1.0 * rng.integers(2, size=(200, 8, 40)):
        outcomes = HeldOutOutcomes(subject % 2, subject, correct, None, None)
        scores.append(comparisons.compute_bootstrap_corrected_score(outcomes, rng))
    assert np.mean(scores) == pytest.approx(0.5, abs=0.015)
