import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import smallval as sv
from smallval.evaluation import make_classifier_stage
from smallval.inference import UnreachableTargetError, association_test, compute_accuracy_interval
from smallval.inference._population import Population
from smallval.inference._simulated_studies import StudyAccuracies, StudySimulator
from smallval.inference._size_search import SizeSearch, estimate_quantile

EFFECTS = [0.8] * 5


@pytest.fixture(scope="module")
def plan():
    return sv.plan_sample_size(EFFECTS, 40, target=0.72, model="svm")


def make_population(effects, correlation=0.0, prevalence=0.5):
    return Population(np.array(effects), np.full((len(effects), 1), correlation**0.5), prevalence)


def simulate_accuracies(population, model, n, count):
    simulator = StudySimulator(
        make_classifier_stage(model, 0), np.arange(2), np.random.default_rng(0)
    )
    return simulator.simulate([population], [n], count)[:, 0]


class AnalyticSimulator:
    """Accuracies that are normal, around a curve that is linear in the log size."""

    def __init__(self, seed, slope):
        self.rng = np.random.default_rng(seed)
        self.slope = slope

    def simulate(self, populations, sizes, count):
        return (
            0.7 + self.slope * np.log(np.divide(sizes, 100)) + self.rng.normal(0, 0.03, (count, 1))
        )


@pytest.mark.parametrize("correlation", [0, 0.5])
def test_bayes_accuracy_matches_the_closed_form(correlation):
    effects = np.r_[1.0, 0.5, np.zeros(8)]
    covariance = np.full((10, 10), correlation) + (1 - correlation) * np.eye(10)
    expected = stats.norm.cdf(np.sqrt(effects @ np.linalg.solve(covariance, effects)) / 2)
    assert make_population(effects, correlation).bayes_accuracy == pytest.approx(expected)


def test_mean_accuracy_of_lda_matches_raudys_formula():
    p, n, distance = 10, 60, 2.0
    population = make_population([distance / p**0.5] * p)
    inflation = (1 + 4 * p / (n * distance**2)) * n / (n - p)
    expected = stats.norm.cdf(distance / 2 / np.sqrt(inflation))
    accuracies = simulate_accuracies(population, LinearDiscriminantAnalysis(), n, 150)
    assert accuracies.mean() == pytest.approx(expected, abs=0.008)


def test_accuracy_distribution_matches_exact_accuracies_of_independent_studies():
    exact = []
    for seed in range(400):
        data = sv.simulate(40, EFFECTS, 30, correlation=0.3, prevalence=0.3, rng=seed)
        model = sv.PilotModel().fit(data.X, data.y)
        exact.append(np.mean(data.recalls(model.coef_[0], model.intercept_[0])))
    population = make_population(np.r_[EFFECTS, np.zeros(25)], 0.3, 0.3)
    simulated = simulate_accuracies(population, sv.PilotModel(), 40, 1000)
    levels = [0.2, 0.5, 0.8]
    assert np.quantile(simulated, levels) == pytest.approx(np.quantile(exact, levels), abs=0.01)


def test_deconvolution_removes_the_variance_of_the_test_set():
    estimates = np.random.default_rng(0).normal(0.7, 0.05, (5000, 1))
    accuracies = StudyAccuracies(
        estimates, np.full_like(estimates, 0.04**2)
    ).remove_error_variance()
    assert accuracies.std() == pytest.approx(0.03, abs=0.002)


def test_quantile_matches_scipy():
    values = np.random.default_rng(0).exponential(size=30)
    assert estimate_quantile(values, 0.2) == pytest.approx(stats.mstats.hdquantiles(values, 0.2)[0])


@pytest.mark.parametrize(("slope", "expected"), [(0.08, 150), (0.08, 30), (0.02, 200)])
def test_search_is_unbiased_and_its_interval_covers_the_true_size(slope, expected):
    target = 0.7 + slope * np.log(expected / 100) + 0.03 * stats.norm.ppf(0.2)
    populations = [make_population([1.0])]
    results = [
        SizeSearch(
            AnalyticSimulator(seed, slope), populations, target, 0.8, 300, 10, 1000
        ).find_size()
        for seed in range(40)
    ]
    assert np.median([result.n for result in results]) == pytest.approx(expected, rel=0.08)
    assert (
        np.mean([result.low - 2 <= expected <= (result.high or 1000) for result in results]) > 0.9
    )


def test_planned_size_reaches_the_target_in_80_percent_of_fresh_studies(plan):
    reached = []
    for seed in range(500):
        data = sv.simulate(plan.n, EFFECTS, 40, rng=seed)
        reached.append(data.true_accuracy(sv.PilotModel().fit(data.X, data.y)) >= 0.72)
    assert 0.74 <= np.mean(reached) <= 0.88


def test_scikit_learn_pipeline_gives_the_plan_of_the_native_model():
    pipeline = make_pipeline(StandardScaler(), SelectKBest(k=10), SVC(kernel="linear", tol=1e-6))
    options = {"target": 0.8, "studies": 48, "jobs": 1}
    native = sv.plan_sample_size("high", 20, model="svm", **options)
    peer = sv.plan_sample_size("high", 20, model=pipeline, **options)
    pd.testing.assert_frame_equal(native.curve, peer.curve, atol=1e-4)
    other = sv.plan_sample_size("high", 20, model=sv.PilotModel(k=3), **options | {"target": 0.72})
    assert other.accuracy < native.accuracy - 0.03


def test_curve_passes_through_the_plan(plan):
    curve = plan.curve.set_index("n")
    assert curve.assurance[plan.n] == pytest.approx(0.8, abs=0.04)
    assert curve.studies[plan.n] == 300
    assert curve.accuracy.is_monotonic_increasing
    assert curve.accuracy_high.max() < plan.bayes_accuracy
    assert plan.n_low <= plan.n <= plan.n_high


def test_interval_width_is_that_of_assess():
    plan = sv.plan_sample_size(EFFECTS, 10, target=0.7, prevalence=0.25, model="svm", studies=48)
    n_negative, n_positive = plan.class_sizes
    assert n_positive == round(plan.n / 4)
    low, high = compute_accuracy_interval(plan.accuracy, 4 / (1 / n_negative + 1 / n_positive))
    assert plan.interval_width == pytest.approx(high - low)


def test_power_matches_tests_of_fresh_studies():
    plan = sv.plan_sample_size([1.0], 1, target=0.67, model=NearestCentroid(), studies=48, jobs=1)
    studies = (sv.simulate(plan.n, [1.0], 1, rng=seed) for seed in range(150))
    p_values = [association_test(data.X, data.y, permutations=99).p_value for data in studies]
    assert plan.power < 0.9
    assert plan.power == pytest.approx(np.mean(np.less_equal(p_values, 0.05)), abs=0.15)


def test_same_seed_gives_the_same_json(plan):
    again = sv.plan_sample_size(EFFECTS, 40, target=0.72, model="svm")
    assert json.dumps(again.to_dict(), allow_nan=False) == json.dumps(plan.to_dict())


@pytest.mark.parametrize(
    "change", [{"assurance": 0.95}, {"prevalence": 0.2}, {"n_features": 400}, {"target": 0.76}]
)
def test_harder_study_needs_more_subjects(plan, change):
    options = {"n_features": 40, "target": 0.72, "model": "svm"} | change
    assert sv.plan_sample_size(EFFECTS, **options).n > plan.n_high


def test_easy_target_needs_the_minimum_size_with_the_default_model():
    assert sv.plan_sample_size([4.0] * 2, target=0.7, studies=48).class_sizes == (5, 5)


def test_target_above_the_bayes_accuracy_is_refused_with_that_figure():
    with pytest.raises(UnreachableTargetError, match=r"Bayes accuracy, 0\.802"):
        sv.plan_sample_size([0.6] * 8, 300, target=0.81)


def test_target_beyond_max_n_is_refused_after_few_studies(monkeypatch):
    counts = []
    simulate_pool = StudySimulator.simulate_pool

    def count_studies(self, population, sizes, study_count):
        counts.append(study_count * len(sizes))
        return simulate_pool(self, population, sizes, study_count)

    monkeypatch.setattr(StudySimulator, "simulate_pool", count_studies)
    with pytest.raises(UnreachableTargetError, match="limit of 1,000 subjects"):
        sv.plan_sample_size([0.1] * 30, 100, target=0.6, model="svm")
    assert sum(counts) <= 64


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"target": 70}, "target must be a number above 0.5"),
        ({"assurance": 0.2}, "assurance must be from 0.5 to 0.99"),
        ({"effects": None}, "give effects"),
        ({"effects": [np.nan]}, "effects must be"),
        ({"effects": "none"}, "Bayes accuracy, 0.500"),
        ({"n_features": 2}, "n_features=2 is less than"),
        ({"n_features": 10**9}, "n_features must be at most 25,000"),
        ({"correlation": 1}, "correlation must be"),
        ({"prevalence": 0.001}, "max_n must be at least 5,000"),
        ({"model": "tree"}, "model must be one of"),
        ({"model": SVC}, "must be an estimator instance"),
        ({"studies": 10**10}, "studies must be at most 100,000"),
        ({"max_n": 10**10}, "max_n must be at most 10,000"),
        ({"studies": 5}, "studies must be an integer of at least 48"),
        ({"population": sv.simulate(10)}, "population must be the result of fit_simulation"),
    ],
)
def test_invalid_argument_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        sv.plan_sample_size(**{"effects": EFFECTS, "target": 0.7} | change)


def plan_from_pilot(n, effects=EFFECTS, **options):
    pilot = sv.simulate(n, effects, 15, rng=1)
    fitted = sv.fit_simulation(pilot.X, pilot.y)
    return sv.plan_sample_size(population=fitted, model="svm", studies=120, **options)


def test_smaller_pilot_leaves_more_uncertainty_than_known_effects():
    def compute_spread(plan):
        return (plan.curve.accuracy_high - plan.curve.accuracy_low).iloc[-1]

    known = sv.plan_sample_size(EFFECTS, 15, target=0.78, model="svm")
    small = plan_from_pilot(40, target=0.65)
    large = plan_from_pilot(300, target=0.75)
    assert compute_spread(small) > 1.3 * compute_spread(large) > 1.5 * compute_spread(known)
    assert large.bayes_accuracy == pytest.approx(known.bayes_accuracy, abs=0.04)


def test_pilot_of_noise_is_refused():
    with pytest.raises(UnreachableTargetError, match="no significant signal"):
        plan_from_pilot(60, "none", target=0.6)


def test_target_above_the_bayes_accuracy_of_a_pilot_is_refused():
    with pytest.raises(UnreachableTargetError, match="Bayes accuracy that the pilot supports"):
        plan_from_pilot(60, target=0.97)


@pytest.mark.exhaustive
@pytest.mark.parametrize("model", ["default", "svm", sv.SmallSampleClassifier()])
def test_pilot_with_categories_missing_values_and_repeated_subjects_is_planned(model):
    data = sv.simulate(30, [2.5] * 3, 4, rng=0)
    subjects = np.arange(30).repeat(2)
    X = pd.DataFrame(data.X[subjects] + np.random.default_rng(0).normal(0, 0.5, (60, 4)))
    X = X.mask(X > 4).add_prefix("x").assign(site=np.array(["a", "b", "c"])[subjects % 3])
    fitted = sv.fit_simulation(X, np.array(["healthy", "ill"])[data.y[subjects]], subjects)
    plan = sv.plan_sample_size(population=fitted, target=0.68, model=model, studies=48, jobs=1)
    assert plan.inputs["rows_per_subject"] == 2
    assert plan.n <= 60
    assert plan.power > 0.5


@pytest.mark.parametrize(("n", "expected_count"), [(400, 40), (402, 10)])
def test_large_studies_of_a_posterior_are_thinned_without_bias(n, expected_count):
    populations = [make_population([effect]) for effect in np.linspace(1, 2, 20)]
    simulator = StudySimulator(sv.PilotModel(), np.arange(2), np.random.default_rng(0))
    accuracies = simulator.simulate(populations, [n], 40)
    assert len(accuracies) == expected_count
    assert accuracies.mean() == pytest.approx(stats.norm.cdf(1.5 / 2), abs=0.015)
