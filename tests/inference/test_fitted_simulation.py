import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import load_breast_cancer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import smallval as sv
from smallval.inference._shrinkage import SpikeAndSlabPosterior
from smallval.papers import larracy
from smallval.papers.definitions import load_definitions


def compute_mean_correlation(data):
    correlations = np.corrcoef(data.X[data.y == 0].T)
    return correlations[np.triu_indices_from(correlations, 1)].mean()


def test_draws_match_the_marginals_correlations_and_effects_of_a_real_table():
    X, y = load_breast_cancer(return_X_y=True)
    drawn = sv.fit_simulation(X, y).draw(5000, rng=0)
    assert drawn.y.mean() == pytest.approx(y.mean(), abs=0.001)
    assert stats.ks_2samp(drawn.X, X).statistic.max() < 0.04
    errors = stats.spearmanr(drawn.X).statistic - stats.spearmanr(X).statistic
    assert np.abs(errors).mean() < 0.05

    def compute_aucs(X, y):
        return stats.mannwhitneyu(X[y == 1], X[y == 0]).statistic / np.bincount(y).prod()

    assert compute_aucs(drawn.X, drawn.y) == pytest.approx(compute_aucs(X, y), abs=0.05)


@pytest.mark.parametrize("transform", [np.positive, np.exp])
def test_large_sample_recovers_the_population_under_a_monotone_transform(transform):
    data = sv.simulate(4000, [3.0, 1.0, -0.5], 8, correlation=0.4, prevalence=0.3, rng=0)
    fitted = sv.fit_simulation(transform(data.X), data.y)
    assert fitted.effects == pytest.approx(data.effects, abs=0.15)
    assert fitted.bayes_accuracy == pytest.approx(data.bayes_accuracy, abs=0.01)
    assert fitted.informative.tolist() == data.informative.tolist()


def test_binary_features_keep_their_values_and_their_rates_in_each_class():
    data = sv.simulate(3000, [1.0, 0.5], 3, correlation=0.5, rng=0)
    X = (data.X > 0.5) * 2.5
    drawn = sv.fit_simulation(X, data.y).draw(10_000, rng=0)
    assert np.unique(drawn.X).tolist() == [0, 2.5]
    for label in (0, 1):
        expected = X[data.y == label].mean(axis=0)
        assert drawn.X[drawn.y == label].mean(axis=0) == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("correlation", [0, 0.5])
def test_wide_table_keeps_its_correlation_and_gains_none(correlation):
    data = sv.simulate(60, "none", 1000, correlation=correlation, rng=0)
    drawn = sv.fit_simulation(data.X, data.y).draw(1000, rng=0)
    assert compute_mean_correlation(drawn) == pytest.approx(correlation, abs=0.1)
    off_diagonal = np.corrcoef(drawn.X.T)[np.triu_indices(1000, 1)]
    assert off_diagonal.std() < 0.1  # The table's own have 0.13 without correlation.


@pytest.mark.parametrize("n_features", [1, 50, 2000])
def test_noise_gives_a_population_near_chance(n_features):
    tables = (sv.simulate(40, "none", n_features, rng=seed) for seed in range(9))
    accuracies = [sv.fit_simulation(data.X, data.y).bayes_accuracy for data in tables]
    assert np.median(accuracies) < 0.56


def test_data_frame_keeps_its_columns_categories_and_missing_values():
    rng = np.random.default_rng(0)
    y = np.tile([0, 1], 300)
    stage = np.where(y == 1, rng.choice(["a", "b", "c"], 600), rng.choice(["a", "b"], 600))
    X = pd.DataFrame({"age": rng.integers(20, 80, 600), "stage": stage, "constant": 1.5})
    X = X.assign(marker=np.where(rng.random(600) < 0.3, np.nan, rng.normal(y)), empty=np.nan)
    fitted = sv.fit_simulation(X, y)
    drawn = fitted.draw(5000, rng=0)
    assert drawn.X.columns.tolist() == X.columns.tolist()
    assert drawn.X.isna().mean().tolist() == pytest.approx(X.isna().mean().tolist(), abs=0.02)
    assert set(drawn.X.age) <= set(X.age)
    assert set(drawn.X.constant) == {1.5}
    frequencies = drawn.X.stage.value_counts(normalize=True).to_dict()
    assert frequencies == pytest.approx(X.stage.value_counts(normalize=True).to_dict(), abs=0.04)
    assert drawn.y[drawn.X.stage == "c"].mean() > 0.8
    assert fitted.informative.tolist() == [False, True, False, True, False]


def test_identifiers_and_copies_of_the_label_are_not_simulated():
    y = pd.Series(["case"] * 12 + ["control"] * 28)
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3))).add_prefix("marker")
    with pytest.warns(UserWarning, match="left out: number .*, group "):
        fitted = sv.fit_simulation(X.assign(number=range(40), group=y), y)
    assert fitted.draw(10).X.columns.equals(X.columns)
    assert fitted.bayes_accuracy == sv.fit_simulation(X, y).bayes_accuracy


def test_positive_class_is_simulated_as_1():
    data = sv.simulate(40, [2.0] * 2, 3, prevalence=0.3, rng=0)
    names = np.where(data.y == 1, "case", "control")  # The positive class sorts first.
    named, coded = (sv.fit_simulation(data.X, y) for y in (names, data.y))
    assert named.prevalence == 0.3
    assert sv.fit_simulation(data.X, names, positive="control").prevalence == 0.7
    np.testing.assert_array_equal(named.draw(20, rng=0).X, coded.draw(20, rng=0).X)


def test_repeated_subjects_keep_their_intraclass_correlation_and_add_no_evidence():
    rng = np.random.default_rng(0)
    subjects = np.arange(40).repeat(3)
    X = np.sqrt(0.8) * rng.normal(size=(40, 100))[subjects] + rng.normal(0, 0.2**0.5, (120, 100))
    fitted = sv.fit_simulation(X, subjects % 2, subjects)
    ungrouped = sv.fit_simulation(X, subjects % 2, independent=True)
    assert fitted.bayes_accuracy < 0.6 < ungrouped.bayes_accuracy
    drawn = fitted.draw(500, rng=0)
    assert drawn.subjects.tolist() == np.arange(500).repeat(3).tolist()
    assert stats.pearsonr(drawn.X[::3], drawn.X[1::3]).statistic.mean() == pytest.approx(
        0.8, abs=0.05
    )


def test_true_accuracy_of_a_well_trained_model_is_the_bayes_accuracy():
    data = sv.simulate(200, [1.0] * 3, 6, rng=0)
    fitted = sv.fit_simulation(data.X, data.y)
    train = fitted.draw(5000, rng=1)
    columns = fitted.informative
    model = LinearDiscriminantAnalysis().fit(train.X[:, columns], train.y)
    assert fitted.true_accuracy(model, columns) == pytest.approx(fitted.bayes_accuracy, abs=0.025)


def test_posterior_draws_have_the_posterior_mean():
    rng = np.random.default_rng(0)
    posterior = SpikeAndSlabPosterior(rng.normal(np.r_[[3.0] * 5, np.zeros(45)]), 50)
    draws = [posterior.draw(rng.random(50), rng) for _ in range(1000)]
    assert np.mean(draws, axis=0) == pytest.approx(posterior.compute_summary()[0], abs=0.15)


def test_fitted_population_drives_the_validators_experiment(tmp_path, monkeypatch):
    monkeypatch.setenv("SMALLVAL_CACHE", str(tmp_path))
    chapter = load_definitions("04_validators")

    def run_experiment(effects):
        data = sv.simulate(100, effects, 60, rng=0)
        results = larracy.run_replicates(
            chapter.run_replicate,
            population=sv.fit_simulation(pd.DataFrame(data.X), data.y),
            sizes=[20],
            iterations=10,
            jobs=1,
            validators=chapter.make_validators(folds=5, bootstrap_samples=5),
            selector=sv.TTest(5),
            classifier=sv.LinearSVM(),
        )
        return results.groupby("validator")[["accuracy", "model_accuracy"]].mean()

    noise = run_experiment("none")
    assert noise.model_accuracy["loocv"] == pytest.approx(0.5, abs=0.03)
    assert noise.accuracy["loocv"] > 0.7 > 0.62 > noise.accuracy["nested_loocv"]
    assert run_experiment("high").model_accuracy["loocv"] > 0.65  # Not the cached result.


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.eye(30), np.arange(30) % 3, "needs two classes"),
        (np.eye(30), np.arange(30) < 4, "at least 5 subjects per class"),
        (np.ones((30, 2)), np.arange(30) % 2, "no feature that varies"),
        (np.full((30, 2), np.inf), np.arange(30) % 2, "has inf in row 0"),
    ],
)
def test_unusable_table_is_refused(X, y, message):
    with pytest.raises(ValueError, match=message):
        sv.fit_simulation(X, y)
