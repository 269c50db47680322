"""External validation and predictions, from Python and from the command."""

import csv
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import smallval as sv
from smallval import cli
from smallval.study import assessment, summarise
from smallval.study.report import html


@pytest.fixture(autouse=True)
def fast_assessment(monkeypatch, tmp_path):
    """Skip the steps that do not concern the test set, and work in an empty directory."""
    monkeypatch.setattr(sv.inference._cross_validation, "REPEATS", 1)
    monkeypatch.setattr(sv.inference._cross_validation, "DEFAULT_MODEL_REPEATS", 1)
    monkeypatch.setattr("smallval.study.experiment.LEARNING_CURVE_FRACTIONS", ())
    monkeypatch.setattr(assessment, "measure_reliance", lambda *arguments: None)
    monkeypatch.setattr(html, "render_figure", lambda plot, height: "")
    monkeypatch.chdir(tmp_path)


def assess_frames(study, new, **options):
    test = (new.drop(columns="group"), new.group)
    return sv.assess(study.drop(columns="group"), study.group, permutations=0, test=test, **options)


def run_command(study, new, *options):
    study.to_csv("study.csv", index=False)
    new.to_csv("new.csv", index=False)
    arguments = ["study.csv", "--label", "group", "--test", "new.csv", "--out", "."]
    return cli.main(["assess", *arguments, "--permutations", "0", *options])


def test_scores_match_scikit_learn(cohort):
    study = assess_frames(cohort[:40], cohort[40:].iloc[:, ::-1], prevalence=0.1)
    y = cohort.group[40:]
    predicted = study.model.predict(cohort[40:])
    probabilities = study.model.predict_proba(cohort[40:])[:, 0]  # "cancer" sorts first.
    assert study.predictions.index.equals(y.index)
    assert study.predictions.predicted_label.tolist() == predicted.tolist()
    np.testing.assert_allclose(study.predictions.probability, probabilities)

    external = study.external
    expected_accuracy = metrics.balanced_accuracy_score(y, predicted)
    assert external.balanced_accuracy.estimate == pytest.approx(expected_accuracy)
    expected_auc = metrics.roc_auc_score(y == "cancer", probabilities)
    assert external.auc.estimate == pytest.approx(expected_auc) and expected_auc > 0.7
    expected_brier_score = metrics.brier_score_loss(y == "cancer", probabilities)
    assert external.calibration["cancer"].brier_score[0] == pytest.approx(expected_brier_score)
    expected_matrix = metrics.confusion_matrix(y, predicted, labels=study.classes)
    np.testing.assert_array_equal(pd.DataFrame(external.confusion_matrix).T, expected_matrix)
    assert external.predictive_values.prevalence == 0.1


def test_test_set_changes_neither_the_study_nor_other_predictions(cohort):
    full = assess_frames(cohort[:40], cohort[40:])
    single = assess_frames(cohort[:40], cohort[40:41].assign(group="cancer"))
    assert single.balanced_accuracy == full.balanced_accuracy
    assert single.predictions.probability[40] == pytest.approx(full.predictions.probability[40])


def test_repeated_rows_do_not_narrow_the_intervals(cohort):
    once = assess_frames(cohort[:40], cohort[40:], model="lda").external
    repeats = pd.concat([cohort[40:], cohort[40:].assign(marker=cohort.marker + 1e-7)])
    twice = assess_frames(cohort[:40], repeats, model="lda").external
    assert (twice.n_rows, twice.n_subjects) == (40, 20)
    assert twice.balanced_accuracy == pytest.approx(once.balanced_accuracy)
    assert twice.auc == pytest.approx(once.auc)


def test_errors_about_the_test_frame_say_so(cohort):
    with pytest.raises(ValueError, match="^test: .* missing: 'age'"):
        assess_frames(cohort[:40], cohort[40:].drop(columns="age"))
    with pytest.raises(ValueError, match="^test: column 'age' must hold numbers"):
        assess_frames(cohort[:40], cohort[40:].assign(age="old"))


def test_subject_vectors_are_compared(cohort):
    X = cohort[["marker", "height"]].to_numpy()
    test = (X[40:], cohort.group[40:], np.arange(39, 59))
    with pytest.raises(ValueError, match="has '39'"):
        sv.assess(X[:40], cohort.group[:40], np.arange(40), test=test)


def test_index_is_compared_and_not_repeated(cohort):
    cohort = cohort.set_index("patient")
    study = assess_frames(cohort[:40], cohort[40:], model="lda")
    sv.write_report(study, ".")
    assert Path("predictions.csv").read_text().startswith("patient,label,predicted_label,prob")
    with pytest.raises(ValueError, match="'patient' has 'P39'"):
        assess_frames(cohort[:40], cohort[39:])


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, np.asarray, csr_array])
def test_custom_model_receives_its_own_table_type(cohort, convert):
    model = make_pipeline(StandardScaler(with_mean=False), LogisticRegression())
    X = cohort[["marker", "height"]]
    if convert is pd.DataFrame:
        X = cohort.drop(columns="group")
        steps = [(OneHotEncoder(), ["smoker"]), (StandardScaler(), ["marker", "height"])]
        model = make_pipeline(make_column_transformer(*steps), LogisticRegression())
    y = cohort.group[:40].to_numpy()
    study = sv.assess(convert(X[:40]), y, model=model, permutations=0, test=convert(X[40:]))
    expected = model.fit(X[:40], y).predict_proba(X[40:])[:, 0]
    np.testing.assert_allclose(study.predictions.probability, expected, rtol=1e-6)
    assert study.external is None and "external" not in summarise(study)


def test_one_class_gives_its_recall_only(cohort, capsys):
    assert run_command(cohort[:40], cohort[41::2], "--prevalence", "0.1") == 0
    external = json.loads(Path("summary.json").read_text())["external"]
    assert external["sensitivity"]["low"] > 0
    assert [external[key] for key in ("specificity", "balanced_accuracy", "auc")] == [None] * 3
    assert "No row is labelled 'healthy'".lower() in " ".join(
        capsys.readouterr().out.lower().split()
    )


@pytest.mark.parametrize(("model", "prefix"), [("default", "probability"), ("svm", "score")])
def test_several_classes_have_a_column_each(cohort, model, prefix):
    cohort["group"] = ["a", "b", "c"] * 20
    assert run_command(cohort[:40], cohort[40:], "--model", model) == 0
    predictions = pd.read_csv("predictions.csv")
    values = predictions[[f"{prefix}_{name}" for name in "abc"]]
    assert model == "svm" or np.allclose(values.sum(axis=1), 1)
    external = json.loads(Path("summary.json").read_text())["external"]
    expected = metrics.balanced_accuracy_score(predictions.label, predictions.predicted_label)
    assert external["balanced_accuracy"]["estimate"] == pytest.approx(expected)
    assert (external["calibration"] is None) == (model == "svm")


def test_ids_stay_text_in_a_spreadsheet(cohort):
    converted = [
        "=1+1",
        "@A1",
        "+1",
        "-A",
        "007",
        "3-4",
        "MARCH1",
        "1E5",
        "12:30",
        "1" * 16,
        "1.10",
    ]
    unchanged = ["Zoë", "123", "Marker1"]
    new = cohort[40:54].drop(columns="group").assign(patient=converted + unchanged)
    assert run_command(cohort[:40], new, "--model", "lda") == 0
    assert Path("predictions.csv").read_bytes().startswith(b"\xef\xbb\xbfrow,patient,")
    with open("predictions.csv", encoding="utf-8-sig") as file:
        ids = [row["patient"] for row in csv.DictReader(file)]
    assert ids == [f"'{text}" for text in converted] + unchanged
    assert "external" not in json.loads(Path("summary.json").read_text())


def test_overlap_is_refused_before_any_fit(cohort, capsys, monkeypatch):
    monkeypatch.setattr(assessment, "Experiment", None)
    assert run_command(cohort[:40], cohort[39:]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "'P39'" in line and line.endswith("--new-subjects")
    assert not Path("report.html").exists()


def test_test_file_is_never_overwritten(cohort, capsys):
    cohort[40:].to_csv("predictions.csv", index=False)
    before = Path("predictions.csv").read_bytes()
    assert run_command(cohort[:40], cohort[40:], "--test", "predictions.csv", "--overwrite") == 1
    assert "would overwrite predictions.csv: choose another --out" in capsys.readouterr().err
    table = sv.read_table("study.csv", "group")
    study = sv.assess(table, model="lda", permutations=0, test="predictions.csv")
    with pytest.raises(ValueError, match="would overwrite"):
        sv.write_report(study, ".", overwrite=True)
    assert Path("predictions.csv").read_bytes() == before


def test_only_the_external_slope_has_an_interval(cohort, capsys):
    assert run_command(cohort[:40], cohort[40:], "--model", "lda") == 0
    summary = json.loads(Path("summary.json").read_text())
    assert list(summary["calibration"]["cancer"]["slope"]) == ["estimate"]
    assert list(summary["external"]["calibration"]["cancer"]["slope"]) == [
        "estimate",
        "low",
        "high",
    ]
    output = " ".join(capsys.readouterr().out.split())
    assert re.findall(r"calibration slope [\d.]+(, ideally| \()", output) == [", ideally", " ("]
    assert Path("report.html").read_text(encoding="utf-8").count("needs a test set") == 1


@pytest.mark.parametrize("state", ["unmodified", "modified", "input"])
def test_rerun_without_a_test_set_deletes_only_disposable_predictions(cohort, state):
    study = assess_frames(cohort[:40], cohort[40:], model="lda")
    sv.write_report(study, ".")
    path = Path("predictions.csv")
    if state == "modified":
        path.write_text(f"{path.read_text()}checked\n")
    content = path.read_bytes()
    inputs = [path.absolute()] if state == "input" else []
    rerun = replace(study, test=None, external=None, predictions=None, input_paths=inputs)
    notes = sv.write_report(rerun, ".", overwrite=True)["notes"]
    is_kept = state != "unmodified"
    assert path.exists() == is_kept == ("not from this analysis" in notes[-1])
    assert not is_kept or path.read_bytes() == content


def test_covariate_named_after_reading_is_no_feature_of_either_table(cohort):
    cohort[:40].to_csv("study.csv", index=False)
    cohort[40:].drop(columns="age").to_csv("new.csv", index=False)
    table = sv.read_table("study.csv", "group")
    study = sv.assess(table, model="lda", permutations=0, covariates=["age"], test="new.csv")
    assert study.external.n_subjects == 20
    expected = sv.read_table("study.csv", "group", covariates=["age"]).to_dict()
    assert summarise(study, table)["table"] == expected


def test_labels_may_be_a_column_or_the_second_item_of_a_list(cohort):
    X = cohort[["marker", "height"]]
    for test in (cohort[40:], [X[40:], cohort.group[40:]]):
        study = sv.assess(X[:40], cohort.group[:40], model="lda", permutations=0, test=test)
        assert study.predictions.label.tolist() == cohort.group[40:].tolist()


def test_study_of_repeated_subjects_needs_the_test_subjects(cohort):
    X = cohort[["marker", "height"]].to_numpy()
    test = (X[40:], cohort.group[40:])
    with pytest.raises(ValueError, match=r"must be \(X, y, subjects\)"):
        sv.assess(X[:40], cohort.group[:40], np.arange(40) % 20, test=test)
