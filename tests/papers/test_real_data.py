import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from smallval.cli import main
from smallval.papers import real_data, results
from smallval.papers.claims import score_claims
from smallval.papers.real_data.claims import measure_rank_correlation
from smallval.papers.runner import make_cell_rng

EXECUTION = {"jobs": 1, "cache": False}


def make_dataset(effect, seed=0):
    """Return 60 cases and 120 controls, with skewed features in different units."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat([0, 1], [120, 60]))
    X = np.exp(0.5 * (rng.normal(size=(180, 30)) + effect * np.outer(y, np.arange(30) < 3)))
    return X * np.logspace(-2, 2, 30), y


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("data")
    for name, effect in {"noise": 0, "signal": 1.5}.items():
        X, y = make_dataset(effect)
        pd.DataFrame(X).add_prefix("x").assign(label=y).to_parquet(directory / f"{name}.parquet")
    return directory


@pytest.fixture(scope="module")
def tables(data_directory, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("out")
    parameters = "-p sizes 10,20,30,60,80 -p pilot 30 -p iterations 3 -p k 3 --jobs 1 --no-cache"
    paths = ["--data", str(data_directory), "--out", str(output_directory)]
    assert main(["reproduce", "real_data", *paths, *parameters.split()]) == 0
    return results.load(output_directory)


@pytest.fixture(scope="module")
def stored():
    return results.load("real_data")


def test_command_writes_the_stored_schema_and_skips_infeasible_sizes(tables, stored):
    assert {name: list(table) for name, table in tables.items()} == {
        name: list(table) for name, table in stored.items()
    }
    assert tables["validators"].n.unique().tolist() == [10, 20, 30, 60]
    assert len(tables["selectors"]) == 2 * 4 * 3 * 3
    assert len(tables["curves"]) == 2 * 3 * 6
    assert tables["claims"].set_index("id").verdict["all-converge"] == "not testable"


def test_replicate_matches_scikit_learn(tables):
    X, y = make_dataset(1.5)
    pilot, rest = np.split(real_data.draw_balanced_order(y, make_cell_rng(0, "signal", 1)), [30])
    model = make_pipeline(StandardScaler(), SelectKBest(k=3), SVC(kernel="linear", tol=1e-8))
    expected_estimate = cross_val_score(model, X[pilot], y[pilot], cv=LeaveOneOut()).mean()
    model.fit(X[pilot], y[pilot])
    expected_accuracy = balanced_accuracy_score(y[rest], model.predict(X[rest]))
    t = stats.ttest_ind(X[pilot][y[pilot] == 1], X[pilot][y[pilot] == 0]).statistic

    study = "dataset == 'signal' and n == 30 and iteration == 1"
    validator = tables["validators"].query(f"{study} and validator == 'nested_loocv'").iloc[0]
    selector = tables["selectors"].query(f"{study} and selector == 'ttest'").iloc[0]
    assert validator.accuracy == pytest.approx(expected_estimate, abs=1e-4)
    assert validator.model_accuracy == pytest.approx(expected_accuracy, abs=1e-4)
    assert selector.test_accuracy == validator.model_accuracy
    assert selector.pilot_effect == pytest.approx(np.sort(abs(t))[-2] * (2 / 15) ** 0.5, abs=1e-4)


def test_only_non_nested_estimates_find_a_signal_in_noise(tables):
    noise = tables["validators"].query("dataset == 'noise'")
    means = noise.groupby("validator").mean(numeric_only=True)
    assert means.model_accuracy.to_numpy() == pytest.approx(0.5, abs=0.04)
    assert means.accuracy["nested_bootstrap"] < 0.58 < 0.65 < means.accuracy["loocv"]


def test_pilots_are_balanced_nested_and_disjoint_from_the_rest_despite_duplicates():
    def describe_pilot(X, y, pilot, rest, make_rng):
        values = X[:, 0]
        return [{"pilot": set(values[pilot]), "rest": set(values[rest]), "cases": y[pilot].sum()}]

    X, y = make_dataset(0)
    datasets = {"duplicated": (X.repeat(2, axis=0), y.repeat(2))}
    table = real_data.run_pilots(
        describe_pilot, datasets, sizes=[10, 60], iterations=2, **EXECUTION
    )
    assert table.cases.tolist() == [5, 30, 5, 30]
    assert table.pilot[0] < table.pilot[1] != table.pilot[3]
    assert all(set(X[:, 0]) - row.pilot == row.rest for row in table.itertuples())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sizes": [62]}, "noise has 60 distinct samples in its smaller class"),
        ({"k": 31}, "k=31 exceeds the 30 features of noise"),
        ({"sizes": [8]}, "at least folds=10"),
        ({"datasets": ["absent"]}, "no data set 'absent'"),
    ],
)
def test_invalid_arguments_are_refused(data_directory, options, message):
    with pytest.raises(ValueError, match=message):
        real_data.reproduce(None, data=data_directory, **options, **EXECUTION)


def test_forecast_is_fitted_to_estimates_and_scored_on_true_accuracy():
    n = np.array([10, 20, 40, 100, 400])
    estimates = pd.DataFrame({"n": n, "accuracy": np.where(n <= 40, 0.9 - n**-0.5, 0.0)})
    estimates = estimates.assign(model_accuracy=0.8, dataset="a", iteration=0, validator="holdout")
    score = real_data.score_forecasts(estimates, pilot=40).iloc[0]
    assert score.bias == pytest.approx(0.025, abs=1e-3)
    assert score.flat_rmse == pytest.approx(40**-0.5 - 0.1)
    assert real_data.score_forecasts(estimates, pilot=400).empty


def test_stored_claims_follow_from_the_stored_tables(stored):
    claims = score_claims(real_data.CLAIMS, stored)
    pd.testing.assert_frame_equal(claims, stored["claims"].fillna({"note": ""}), atol=1e-8)


def test_intervals_are_across_data_sets(stored):
    rows = stored["selectors"].query("n <= 100")
    accuracy = rows.pivot_table("test_accuracy", index="dataset", columns="selector")
    expected = stats.ttest_rel(accuracy.mrmr, accuracy.ttest).confidence_interval()
    claim = stored["claims"].set_index("id").loc["mrmr-better"]
    assert (claim.low, claim.high) == pytest.approx(expected)


def test_rank_correlation_matches_scipy():
    effects, accuracy = np.random.default_rng(0).random((2, 12))
    rows = pd.DataFrame({"dataset": range(12), "pilot_effect": effects, "test_accuracy": accuracy})
    estimate = measure_rank_correlation(
        {"selectors": rows.assign(selector="ttest", n=9, iteration=0)}
    )
    assert estimate.value == pytest.approx(stats.spearmanr(effects, accuracy).statistic)
    assert estimate.low < 0 < estimate.high
