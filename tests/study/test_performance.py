"""The cross-validated curves, the sample's description and the model's reliance."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import smallval as sv
from smallval.inference import AUC_DESIGN_EFFECT, compute_calibration
from smallval.study.arguments import load_study
from smallval.study.experiment import Experiment
from smallval.study.reliance import measure_reliance


@pytest.fixture(scope="module")
def frame():
    """Three rows from each of 30 subjects, of whom 10 are ill."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(30, 14))).add_prefix("m").loc[np.arange(90) // 3]
    X = (X + rng.normal(0, 0.5, X.shape)).reset_index(names="patient")
    y = np.where(X.patient < 10, "ill", "well")
    X.loc[y == "ill", "m9"] += 2
    X.loc[[0, 40, 41], "m2"] = np.nan
    return X.assign(Sex=rng.choice(["f", "m"], 30).repeat(3), group=y)


@pytest.fixture(scope="module")
def study(frame):
    return sv.assess(frame.drop(columns="group"), frame.group, "patient", permutations=0)


def compute_reliance(X, y, model):
    unset = dict.fromkeys(["subjects", "positive", "batch"])
    data = load_study(X, y, independent=True, keep=(), ignore=(), **unset)
    matrix = data.encoder.transform(data.screening.features)
    rng = np.random.default_rng(0)
    experiment = Experiment.from_study(data, matrix, model, rng)
    return measure_reliance(experiment, experiment.fit_final_model(), matrix, rng)


def test_confusion_matrix_counts_subjects(study):
    held_out = study.held_out
    expected = metrics.confusion_matrix(held_out.positive, held_out.predicted, normalize="true")
    np.testing.assert_allclose(pd.DataFrame(study.confusion_matrix).T, expected * [[20], [10]])
    assert study.confusion_matrix["ill"]["ill"] == pytest.approx(10 * study.sensitivity.estimate)


def test_curves_come_from_the_held_out_predictions(study):
    held_out = study.held_out
    area, *rates = study.roc["ill"]
    assert area == pytest.approx(metrics.roc_auc_score(held_out.positive, held_out.score))
    assert metrics.auc(*rates) == pytest.approx(area, abs=0.002)
    arguments = held_out.positive, held_out.probability, held_out.row // 3
    expected = compute_calibration(*arguments, design_effect=AUC_DESIGN_EFFECT)
    assert study.calibration["ill"].slope == pytest.approx(expected.slope)
    np.testing.assert_allclose(study.calibration["ill"][1:3], expected[1:3])


def test_default_predictive_values_are_those_of_the_confusion_matrix(study):
    predicted_ill = pd.DataFrame(study.confusion_matrix).loc["ill"]
    expected = predicted_ill["ill"] / predicted_ill.sum()
    assert study.predictive_values.ppv.estimate == pytest.approx(expected)


@pytest.mark.parametrize(("class_count", "prevalence"), [(2, 5), (2, 0), (3, 0.1)])
def test_invalid_prevalence_is_refused(class_count, prevalence):
    X = np.random.default_rng(0).normal(size=(24, 3))
    with pytest.raises(ValueError, match="`prevalence`"):
        sv.assess(X, np.arange(24) % class_count, prevalence=prevalence)


def test_description_matches_pandas(study, frame):
    sex, marker, *others = study.characteristics
    assert (sex.column, sex.level, marker.column, len(others)) == ("Sex", "m", "m9", 10)
    ill = frame[frame.group == "ill"]
    assert sex.by_class["ill"] == {"n": 30, "count": (ill.Sex == "m").sum()}
    expected = [30, *ill.m9.quantile([0.5, 0.25, 0.75])]
    assert list(marker.by_class["ill"].values()) == pytest.approx(expected)
    assert study.missing_data == (3, 3, 1, {"well": 2 / 900, "ill": 1 / 450}, {"m2": 3})


def test_reliance_of_a_linear_model_is_its_fraction_of_variance():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 3))
    y = X @ [2, 1, 0] + rng.logistic(size=1500) > 0
    reliance = compute_reliance(X, y, LogisticRegression())
    assert [group.features for group in reliance.groups] == [["x0"], ["x1"], ["x2"]]
    assert [group.estimate for group in reliance.groups] == pytest.approx([0.8, 0.2, 0], abs=0.08)
    assert (reliance.remainder, reliance.n_refits_agreeing) == (None, 5)


def test_reliance_follows_the_model_and_not_the_label():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    X = pd.DataFrame(rng.normal(size=(60, 300)) + 1.2 * np.outer(y, np.arange(300) < 40))
    X = X.add_prefix("x").assign(twin=lambda X: X.x250 + rng.normal(0, 0.1, 60))
    selector = make_column_transformer(("passthrough", ["x0", "x250"]))
    reliance = compute_reliance(X, y, make_pipeline(selector, KNeighborsClassifier()))
    used = [sorted(group.features) for group in reliance.groups if group.estimate]
    assert used[0] == ["x0"] and used[1:] in ([], [["twin", "x250"]])
    assert (reliance.remainder == 0) == (len(used) == 2)


@pytest.mark.parametrize("convert", [np.asarray, csr_array, pd.DataFrame, pl.DataFrame])
def test_reliance_detects_an_interaction_in_any_table_type(convert):
    X = np.random.default_rng(0).normal(size=(150, 3))
    reliance = compute_reliance(convert(X), X[:, 1] * X[:, 2] > 0, KNeighborsClassifier())
    assert reliance.groups[-1].features[0].endswith("0")
    assert reliance.groups[-1].high < reliance.groups[1].low


def test_constant_model_has_no_reliance(pilot):
    assert compute_reliance(pilot.drop(columns="group"), pilot.group, DummyClassifier()) is None
