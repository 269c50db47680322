import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, recall_score
from sklearn.naive_bayes import GaussianNB

import smallval as sv
from smallval.study import read_table

NAMES = np.array(["basal", "her2", "luminal", "normal-like", "claudin-low"])


def simulate_classes(sizes, effect=2.5, n_features=12, seed=0):
    """Feature k is raised in class k."""
    codes = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(seed).normal(size=(len(codes), n_features))
    X[np.arange(len(codes)), codes] += effect
    return pd.DataFrame(X).add_prefix("m"), NAMES[codes]


@pytest.mark.parametrize(
    "model",
    [
        None,
        "svm",
        GaussianNB(),
        *(pytest.param(name, marks=pytest.mark.exhaustive) for name in ("logistic", "lda")),
    ],
)
def test_scores_equal_scikit_learn_metrics_of_the_held_out_predictions(model):
    X, y = simulate_classes([12, 5, 9], effect=3.5)
    study = sv.assess(X, y, model=model, permutations=19, target=0.45, width=0.1)
    summary = json.loads(json.dumps(study.to_dict(), allow_nan=False))
    pairs = study.held_out.label, study.held_out.predicted_label
    assert study.balanced_accuracy.estimate == pytest.approx(balanced_accuracy_score(*pairs))
    recalls = [recall["estimate"] for recall in summary["recalls"].values()]
    assert recalls == pytest.approx(recall_score(*pairs, average=None))
    assert (study.classes, study.chance, study.p_value) == (NAMES[:3].tolist(), 1 / 3, 0.05)
    assert study.positive is study.auc is study.sensitivity is None
    assert (study.model.predict(X) == y).mean() > 0.9
    strongest = study.effects.head(3).sort_values("feature")
    assert strongest.feature.tolist() == sorted(study.trusted_features) == ["m0", "m1", "m2"]
    assert strongest["class"].tolist() == study.classes
    assert (summary["can_forecast"], summary["forecast"]) == (False, [])
    target, width = study.needed
    assert target.n is None
    assert "two classes only" in target.answer
    assert width.n > 26
    if model != "svm":
        probabilities = study.held_out[[f"probability_{name}" for name in study.classes]]
        assert probabilities.sum(axis=1).to_numpy() == pytest.approx(1)


def test_columns_that_restate_the_label_are_neither_features_nor_subjects(save):
    X, y = simulate_classes([8] * 5, effect=0, n_features=30)
    codes = np.arange(40) // 8
    X += 5 * np.random.default_rng(1).normal(size=(5, 30))[codes]  # Each class is a tight cluster.
    copies = {
        "subtype": np.char.upper(y),
        "coded": np.array([3, 1, 4, 5, 2])[codes],
        "family": np.where(codes < 2, "first", "second"),
        "dose": np.where(codes == 2, X.m0, np.nan),
    }
    ids = [f"{name[:3]}_{index % 8}" for index, name in enumerate(y)]
    table = read_table(save(X.assign(sample=ids, **copies, group=y)), "group")
    assert table.X.columns.tolist() == X.columns.tolist()
    for name in copies:
        assert "gives the label away" in table.ignored[name], name
    assert table.subjects is None


def test_only_a_predictor_of_every_class_is_a_label_proxy(save):
    X, y = simulate_classes([20] * 3, effect=8)
    score = np.repeat([20, 0, 10], 20) + np.random.default_rng(0).normal(size=60)
    score[0] = 0
    table = read_table(save(X.assign(score=score, group=y)), "group")
    assert table.screening.label_proxies == {"score": pytest.approx(59 / 60)}


def test_repeated_subjects_and_oversampling_are_found(save):
    X, y = simulate_classes([8] * 3)
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.arange(24).repeat(3))
    visits = X.iloc[rows] + 0.5 * rng.normal(size=(72, 12))
    assert read_table(save(visits.assign(k=rows, group=y[rows])), "group").subjects.nunique() == 24
    midpoints = (X[16:23] + X[17:].to_numpy()) / 2
    with pytest.raises(ValueError, match="oversampled"):
        sv.assess(pd.concat([X, midpoints], ignore_index=True), [*y, *y[17:]])


def test_batch_effect_is_not_a_finding():
    X, y = simulate_classes([12] * 3, effect=0)
    batch = np.repeat([0, 1, 0, 1, 2], [10, 2, 2, 10, 12])
    X += 2 * np.random.default_rng(1).normal(size=(3, 12))[batch]
    study = sv.assess(X, y, batch=batch, permutations=99, model="svm")
    assert study.balanced_accuracy.low > 0.5
    assert (study.p_value > 0.05, study.trusted_features) == (True, [])
    assert study.batch.label_accuracy == pytest.approx(32 / 36)
    assert any("share no batch with another class: 'luminal'" in note for note in study.notes)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (["cancer", "control", "contorl"], "two spellings"),
        (["cancer", "control", "contrl"], "two spellings"),
        (["case", "cases", "control"], "two spellings"),
        (["cancer", "control", "Ctrl"], "two spellings"),
        (["non-smoker", "non smoker", "smoker"], "two spellings"),
        (["yes", "no", "Y"], "two spellings"),
        ([0, 1, -999], "code for a missing value"),
        ([*range(20, 32)], "a measurement"),
        (["cancer", "control"] * 5 + ["Total"], "needs 3 rows, unlike 'Total'"),
    ],
)
def test_doubtful_classes_are_refused(labels, cause, save):
    X = simulate_classes([24])[0].assign(group=np.resize(labels, 24))
    with pytest.raises(ValueError, match=cause):
        read_table(save(X), "group")
    with pytest.raises(ValueError, match=cause):
        sv.assess(X.drop(columns="group"), X.group)


@pytest.mark.parametrize(
    "labels",
    [
        ["Luminal A", "Luminal B", "LumC", "LumD"],
        ["stage I", "stage II", "stage III", "stage IIIa"],
        ["ER+", "ER-", "ALL", "AML"],
        ["typical", "atypical", "male", "female"],
        ["hypertension", "hypotension", "groupa", "groupb"],
        ["AA", "Aa", "aa"],
        ["0", "0.5", "5", "10"],
    ],
)
def test_similar_names_of_different_classes_are_accepted(labels, save):
    X = simulate_classes([24])[0].assign(group=np.resize(labels, 24))
    assert set(read_table(save(X), "group").y) == set(labels)


def test_options_choose_two_classes_or_all(save):
    X, y = simulate_classes([6] * 4)
    y[18:] = "QC"
    y[:3] = "BASAL "
    path = save(X.assign(group=y))
    table = read_table(path, "group")
    assert (table.y.value_counts().tolist(), table.rows_left_out) == ([6, 6, 6], 6)
    assert "Other classes were left out: 'QC' (6 rows)." in table.notes
    assert set(read_table(path, "group", positive="her2", negative="qc").y) == {"her2", "QC"}
    assert read_table(path, "group", positive="her2", missing=["luminal"]).y.nunique() == 2
    with pytest.raises(ValueError, match="choose two with `positive` and `negative`, or give"):
        read_table(path, "group", positive="her2")
    with pytest.raises(ValueError, match="'BASAL ' and 'basal' look like two spellings"):
        sv.assess(X[:18], y[:18])
