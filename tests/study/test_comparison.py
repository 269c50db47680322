import json

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import smallval as sv
from smallval.cli import main
from smallval.cli._options import MODEL_NAMES
from smallval.models import MODEL_DESCRIPTIONS
from smallval.study.comparison_result import Difference
from smallval.study.report.comparison import answer_comparison_questions

GRID = {f"top {k}": sv.PilotModel(k) for k in (1, 2, 3, 5, 8, 12, 20, 40)}


@pytest.fixture
def frame():
    data = sv.simulate(24, "high", 12, rng=0)
    frame = pd.DataFrame(data.X).add_prefix("marker ").mask(data.X > 2.5)
    return frame.assign(
        patient_id=[f"P{index}" for index in range(24)],
        smoker=np.random.default_rng(0).choice(["yes", "no"], 24),
        diagnosis=np.where(data.y, "case", "control"),
    )


def test_informative_model_is_the_clear_winner_and_keeps_its_score():
    data = sv.simulate(40, 1.5, 12, rng=0)
    result = sv.compare_models(data.X, data.y, {"guess": DummyClassifier(), "svm": "svm"})
    assert (result.verdict, result.best, result.contenders) == ("clear winner", "svm", ["svm"])
    assert result.corrected == pytest.approx(result.scores["svm"])
    (difference,) = result.differences
    assert difference[:3] == ("svm", "guess", pytest.approx(result.scores["svm"].estimate - 0.5))


def test_correction_removes_the_winners_advantage_on_noise():
    studies = [sv.simulate(30, "none", 40, rng=seed) for seed in range(30)]
    results = [sv.compare_models(data.X, data.y, GRID) for data in studies]
    assert np.mean([each.scores[each.best].estimate for each in results]) > 0.58
    assert np.mean([each.corrected.estimate for each in results]) == pytest.approx(0.5, abs=0.045)
    assert {each.verdict for each in results} == {"no clear winner"}


def test_score_matches_assess_and_ignores_the_other_models():
    data = sv.simulate(12, "moderate", 12, rng=0)
    models = {"random": DummyClassifier(strategy="uniform"), "default": "default"}
    result = sv.compare_models(data.X, data.y, models, rng=3)
    reordered = sv.compare_models(data.X, data.y, {"svm": "svm", "random": models["random"]}, rng=3)
    study = sv.assess(data.X, data.y, permutations=0, rng=3)
    assert result.scores["default"] == pytest.approx(study.balanced_accuracy)
    assert reordered.scores["random"] == result.scores["random"]


def test_inferred_subjects_stay_on_one_side_of_every_split():
    rng = np.random.default_rng(0)
    subject = np.arange(16).repeat(3)
    X = pd.DataFrame(rng.normal(size=(16, 10))[subject] + rng.normal(0, 0.3, (48, 10)))
    X["patient"] = [f"P{index}" for index in subject]
    models = {"memoriser": KNeighborsClassifier(1), "svm": "svm"}
    X.columns = X.columns.astype(str)
    grouped = sv.compare_models(X, subject % 2, models)
    leaky = sv.compare_models(X, subject % 2, models, independent=True)
    assert grouped.n_subjects == 16
    assert grouped.scores["memoriser"].estimate < 0.75 < 0.95 < leaky.scores["memoriser"].estimate


def test_confounded_batch_replaces_the_verdict(frame, tmp_path):
    y = frame.pop("diagnosis")
    result = sv.compare_models(frame.assign(batch=y.map({"case": "a", "control": "b"})), y, GRID)
    assert result.verdict == "confounded"
    assert "confounded=True" in repr(result)
    sv.write_comparison_report(result, tmp_path)
    assert "This table cannot tell" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_batch_effect_disappears_with_whole_batches_held_out():
    rng = np.random.default_rng(0)
    batch = np.arange(8).repeat(10)
    y = (batch % 2) ^ (np.arange(80) % 10 == 0)
    X = 3 * rng.normal(size=(8, 40))[batch] + rng.normal(size=(80, 40))
    result = sv.compare_models(X, y, ["svm", "lda"], batch=batch, independent=True)
    assert result.batch.label_accuracy == pytest.approx(0.9)
    assert result.held_out_batch_scores["lda"] < 0.65 < 0.8 < result.scores["lda"].estimate


def test_custom_pipeline_receives_the_data_frame(frame):
    first_marker = make_column_transformer(("passthrough", ["marker 0"]))
    models = {"one marker": make_pipeline(first_marker, GaussianNB()), "lda": "lda"}
    y = frame.pop("diagnosis")
    result = sv.compare_models(frame.fillna(3)[::3], y[::3], models)
    assert result.n_features == 13
    assert json.loads(json.dumps(result.to_dict()))["scores"].keys() == models.keys()


def test_three_classes():
    X, y = load_iris(return_X_y=True)
    result = sv.compare_models(X[::5], y[::5], {"guess": DummyClassifier(), "lda": "lda"})
    assert result.scores["guess"].estimate == pytest.approx(result.chance) == 1 / 3
    assert (result.best, result.verdict) == ("lda", "clear winner")


def test_every_fast_model_fits_three_subjects_per_class():
    data = sv.simulate(6, "high", 12, rng=0)
    result = sv.compare_models(data.X, data.y)
    assert (len(result.scores), result.folds, result.verdict) == (8, 3, "no clear winner")
    assert [gain[:2] for gain in result.qvt] == [("qvt-ig", "ig"), ("qvt-lasso", "lasso")]


@pytest.mark.parametrize(
    ("models", "message"),
    [
        (["svm", "svm"], "at least 2 different models"),
        (["svm", "ridge"], "model must be .*'qvt-boruta', 'fast', 'qvt'.*got 'ridge'"),
        ([GaussianNB(), sv.PilotModel()], "list of names, or a dict"),
        ({"a": "svm", "b": GaussianNB}, r"models\['b'\]: model must be a scikit-learn classifier"),
        ({"a": "svm", "b": KNeighborsClassifier(50)}, "model 'b' cannot be fitted on X"),
        ({1: "svm", "1": "lda", 2: "ig"}, "must differ as text"),
    ],
)
def test_invalid_models_are_named(models, message):
    data = sv.simulate(12, rng=0)
    with pytest.raises(ValueError, match=message):
        sv.compare_models(data.X, data.y, models)


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(0.01, 0.3, "Yes, with 'ig'"), (-0.3, -0.01, "It does harm"), (-0.1, 0.1, "No clear gain")],
)
def test_qvt_answer_follows_the_interval(low, high, expected):
    data = sv.simulate(12, rng=0)
    gain = Difference("qvt-ig", "ig", (low + high) / 2, low, high, low * high > 0)
    summary = sv.compare_models(data.X, data.y, GRID).to_dict() | {"qvt": [gain._asdict()]}
    assert answer_comparison_questions(summary)["Does QVT help on this table?"].startswith(expected)


def test_help_lists_every_named_model():
    assert MODEL_NAMES.split(", ") == list(MODEL_DESCRIPTIONS)


def test_command_matches_the_function_and_protects_an_edited_report(frame, tmp_path, capsys):
    path = tmp_path / "pilot.csv"
    frame.replace({"case": "<b>case"}).to_csv(path, index=False)
    out = tmp_path / "out"
    command = ["compare", str(path), "--label", "diagnosis", "--out", str(out)]
    command += ["--model", "SVM", "--model", "lda,svm"]
    assert main([*command, "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    expected = sv.compare_models(sv.read_table(path, "diagnosis"), ["svm", "lda"]).to_dict()
    assert summary == json.loads((out / "summary.json").read_text())
    assert [summary[key] for key in ("scores", "corrected")] == [
        expected["scores"],
        expected["corrected"],
    ]
    assert any(reference.startswith("Varma S") for reference in summary["references"])
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;case" in page and "<b>case" not in page

    assert main(command) == 0
    assert "No clear winner" in capsys.readouterr().out
    (out / "report.html").write_text("my notes")
    assert main(command) == 1
    assert (out / "report.html").read_text() == "my notes"
