import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score, roc_auc_score

import smallval as sv
from smallval.papers import calibration, results
from smallval.papers.calibration import baselines, coverage, permutations
from smallval.papers.calibration.populations import Real, Simulated, list_benchmark_populations
from smallval.splits import assign_folds, compute_strata


@pytest.fixture(scope="module")
def stored_tables():
    return results.load("calibration")


@pytest.fixture
def data_directory(tmp_path):
    data = sv.simulate(200, "high", 12, rng=0)
    table = pd.DataFrame(data.X).assign(label=data.y)
    pd.concat([table, table]).to_csv(tmp_path / "doubled.csv", index=False)
    return tmp_path


def test_bates_matches_the_explicit_nested_loops():
    data, subject, k = sv.simulate(30, "moderate", 100, rng=3), np.arange(30), 10
    fold = assign_folds(compute_strata(data.y[None], subject), k, np.random.default_rng(0))[
        0, subject
    ]

    def compute_errors(tested, *others):
        train, test = ~np.isin(fold, [tested, *others]), fold == tested
        model = sv.PilotModel().fit(data.X[train], data.y[train])
        return np.column_stack([model.predict(data.X[test]) != data.y[test], data.y[test]])

    outer = [compute_errors(j) for j in range(k)]
    inner = [np.vstack([compute_errors(i, j) for i in range(k) if i != j]) for j in range(k)]
    errors, label = np.vstack(outer + inner).T
    offsets = np.array([errors[label == c].mean() for c in (0, 1)]) - errors.mean()
    outer, inner = ([e[:, 0] - offsets[e[:, 1]] for e in part] for part in (outer, inner))
    a = np.mean([(i.mean() - o.mean()) ** 2 for i, o in zip(inner, outer, strict=True)])
    b = np.mean([o.var(ddof=1) / len(o) for o in outer])
    naive = np.std(inner, ddof=1) / np.sqrt(30)
    se = np.clip(np.sqrt(max(0, (a - b) * (k - 1) / k)), naive, np.sqrt(k) * naive)
    estimate = 1 - np.mean(inner) + 1.8 * (np.mean(inner) - np.mean(outer))
    actual = baselines.compute_bates_interval(
        data.X, data.y, subject, sv.PilotModel(), np.random.default_rng(0), 1
    )
    assert actual == pytest.approx(np.clip(estimate + 1.96 * se * np.r_[0, -1, 1], 0, 1), abs=1e-4)


def test_true_scores_of_repeated_subjects_match_the_closed_form():
    population = Simulated("held out", 20, 12, "varying", rows=3, intraclass_correlation=0.6)
    pilot = population.draw_pilot(np.random.default_rng(0))
    model = sv.PilotModel().fit(pilot.X, pilot.y)
    data = sv.simulate(20, "varying", 12, rng=np.random.default_rng(0))
    specificity, sensitivity = data.recalls(model.coef_[0], model.intercept_[0])
    actual = pilot.compute_true_scores(sv.PilotModel(), 20_000)
    assert actual[1:3] == pytest.approx((sensitivity, specificity), abs=0.01)


def test_real_pilot_is_scored_on_rows_that_it_has_no_copy_of(data_directory):
    pilot = Real("doubled", data_directory, 40).draw_pilot(np.random.default_rng(0))
    table = pd.read_csv(data_directory / "doubled.csv").drop_duplicates()
    test = table[~table["0"].isin(pilot.X[:, 0])]
    scores = sv.PilotModel().fit(pilot.X, pilot.y).decision_function(test.to_numpy()[:, :-1])
    actual = pilot.compute_true_scores(sv.PilotModel(), 1000)
    assert len(test) == 160
    assert actual.sensitivity == pytest.approx(recall_score(test.label, scores > 0))
    assert actual.auc == pytest.approx(roc_auc_score(test.label, scores))
    assert [each.n for each in list_benchmark_populations(data_directory, 160, 170)] == [160]


def test_corrected_table_has_another_cache_key(data_directory):
    original = list_benchmark_populations(data_directory, 40)
    table = pd.read_csv(data_directory / "doubled.csv")
    table.assign(label=1 - table.label).to_csv(data_directory / "doubled.csv", index=False)
    assert list_benchmark_populations(data_directory, 40) != original


def test_reproduce_writes_every_table(tmp_path, monkeypatch):
    monkeypatch.setattr(coverage, "SCENARIOS", coverage.SCENARIOS[:1])
    monkeypatch.setattr(permutations, "NO_SIGNAL", permutations.NO_SIGNAL[:1])
    monkeypatch.setattr(permutations, "SIGNAL", permutations.SIGNAL[:1])
    answers = ["coverage", "permutations"]
    calibration.reproduce(
        tmp_path, jobs=1, cache=False, answers=answers, pilots=1, benchmarks=False
    )
    tables = results.load(tmp_path)
    assert set(tables) == {*answers, "scenarios", "targets"}
    assert set(tables["targets"].answer) == set(answers)
    with pytest.raises(ValueError, match="each answer"):
        calibration.reproduce(tmp_path, answers=["power"])


@pytest.mark.parametrize(("answer", "index"), [("coverage", 3), ("permutations", 8)])
def test_stored_tables_match_the_code(stored_tables, answer, index):
    experiment = calibration.EXPERIMENTS[answer]
    cell = experiment.make_cells(2, False, None)[index]
    actual = experiment.run_cell(**cell, seed=0).drop(columns="scenario")
    table = stored_tables[answer]
    expected = table[table.scenario == cell["population"].name][actual.columns][: len(actual)]
    assert actual.to_numpy() == pytest.approx(expected.to_numpy(), abs=2e-4, nan_ok=True)


def test_stored_verdicts_are_current_and_can_change(stored_tables):
    actual, expected = (
        targets.sort_values("answer", kind="stable", ignore_index=True)
        for targets in (calibration.check_targets(stored_tables), stored_tables["targets"])
    )
    pd.testing.assert_frame_equal(actual, expected)
    invalid = {
        "scenarios": stored_tables["scenarios"],
        "coverage": stored_tables["coverage"].assign(n=1e4, n_negative=5e3, n_positive=5e3),
        "permutations": stored_tables["permutations"].assign(
            p=lambda table: 1.0 * (table.informative > 0), found=0, false=1, seed_sd=0.3
        ),
    }
    targets = calibration.check_targets(invalid)
    assert not targets[~targets.measure.str.startswith("Mean")].met_within_error.any()
