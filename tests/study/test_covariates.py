import json

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import smallval as sv
from smallval.study import read_table

MARKERS = [f"m{index}" for index in range(12)]
OPTIONS = {"model": "svm", "permutations": 39}


def simulate_study(effect=0.0, seed=0):
    """Patients are older, every marker follows age, and the disease raises m0 by `effect`."""
    rng = np.random.default_rng(seed)
    y = np.arange(60) % 2
    age = rng.normal(50 + 14 * y, 9).round(1)
    X = pd.DataFrame(rng.normal(np.exp(age / 30)[:, None], size=(60, 12)), columns=MARKERS)
    X["m0"] += effect * y
    return X.assign(age=age, sex=rng.choice(["f", "m"], 60)), y


def test_features_that_only_follow_age_add_nothing():
    X, y = simulate_study()
    unadjusted = sv.assess(X[MARKERS], y, **OPTIONS)
    study = sv.assess(X, y, covariates=["age", "sex"], **OPTIONS)
    assert len(unadjusted.trusted_features) > 6
    assert (unadjusted.added_value, study.trusted_features) == (None, [])
    assert study.added_value.p_value > 0.05
    assert study.added_value.difference.low < 0 < study.added_value.difference.high
    assert study.effects.effect.abs().mean() < unadjusted.effects.effect.abs().mean() / 2
    assert (study.balanced_accuracy, study.p_value) == (unadjusted.balanced_accuracy, 0.025)
    assert (study.model.predict(X[MARKERS]) == unadjusted.model.predict(X[MARKERS])).all()


def test_a_real_marker_adds_value():
    X, y = simulate_study(effect=5)
    study = sv.assess(X, y, covariates=["age", "sex"], permutations=99)
    added = json.loads(json.dumps(study.to_dict(), allow_nan=False))["added_value"]
    assert (added["covariates"], added["p_value"]) == (["age", "sex"], 0.01)
    assert added["difference"]["estimate"] > 0.1
    assert added["auc_difference"]["estimate"] == pytest.approx(
        added["combined_auc"]["estimate"] - added["baseline_auc"]["estimate"]
    )
    assert study.trusted_features == ["m0"]


def test_names_values_and_sample_sheets_give_the_same_result(save, tmp_path):
    X, y = simulate_study(effect=1)
    X = X.round(3)
    known = X[["age", "sex"]]
    ids = [f"S{index:02}" for index in range(60)]
    sheet = known.assign(sample=ids, sex=X.sex.where(X.index % 7 > 0, X.sex.str.upper()))
    sheet[::-1].to_csv(tmp_path / "sheet.csv", index=False)
    path = save(X[MARKERS].assign(sample=ids, group=y))
    source = {"path": path, "label": "group", "metadata": tmp_path / "sheet.csv"}
    options = {"model": "svm", "permutations": 19}
    expected = sv.assess(X, y, covariates=["age", "sex"], **options)
    for study in [
        sv.assess(X, y, covariates=known.to_numpy(), **options),
        sv.assess(X[MARKERS].to_numpy(), y, covariates=known, **options),
        sv.assess(X.set_index(["age", "sex"]), y, covariates=["age", "sex"], **options),
        sv.assess(read_table(**source, covariates=["Age", "SEX"]), **options),
        sv.assess(read_table(**source), covariates=["age", "sex"], **options),
    ]:
        assert study.added_value[1:] == expected.added_value[1:]
        assert study.n_features == 12


def test_rows_with_a_missing_covariate_are_left_out_of_the_adjusted_analysis_only():
    X, y = simulate_study()
    X.loc[:9, "age"] = np.nan
    study = sv.assess(X, y, covariates="age", **OPTIONS)
    complete = sv.assess(X[10:], y[10:], covariates="age", **OPTIONS)
    assert (study.n_rows, study.added_value.n_rows) == (60, 50)
    assert study.added_value == complete.added_value
    assert any("missing in 10 of 60 rows" in note for note in study.notes)


@pytest.mark.exhaustive
def test_dates_several_classes_and_a_custom_model():
    X, y = simulate_study()
    y = np.where(X.index % 3 == 0, 2, y)
    X["m1"] += 6 * (y == 2)
    X["born"] = pd.Timestamp("2020-01-01") - pd.to_timedelta(365 * X.pop("age"), "D")
    model = make_pipeline(make_column_transformer(("passthrough", ["m1"])), GaussianNB())
    added = sv.assess(X, y, covariates="born", model=model, permutations=0).added_value
    assert added.combined.estimate > added.baseline.estimate > 1 / 3
    assert (added.auc_difference, added.test_verdict) == (None, "not tested")


def test_nothing_adds_to_a_copy_of_the_label():
    X, y = simulate_study(effect=5)
    study = sv.assess(X, y, covariates={"treated": y}, **OPTIONS)
    assert (study.added_value.baseline.estimate, study.added_value.p_value) == (1, 1)
    assert study.trusted_features == []
    assert any("determine the label exactly" in note for note in study.notes)


@pytest.mark.parametrize(
    ("covariates", "cause"),
    [
        (["age", "weight"], "no column 'weight'"),
        (np.arange(59), "covariates has 59"),
        (pd.Series(np.arange(60))[::-1], "different orders"),
        (np.ones(60), "only one value"),
        (["unknown", *range(59)], "'unknown' in row 0"),
        ([f"town {index % 40}" for index in range(60)], "39 regression terms"),
        (np.where(np.arange(60) < 7, np.arange(60), np.nan), "class '1' needs 4 subjects"),
    ],
)
def test_unusable_covariates_are_refused(covariates, cause):
    with pytest.raises(ValueError, match=cause):
        sv.assess(*simulate_study(), covariates=covariates, **OPTIONS)


def test_file_with_a_word_in_a_numeric_covariate_is_refused(save):
    X, y = simulate_study()
    path = save(X.assign(age=["old", *X.age[1:]], group=y))
    with pytest.raises(ValueError, match="'old'"):
        read_table(path, "group", covariates=["age"])
    with pytest.raises(ValueError, match="`covariates` and `label`"):
        read_table(path, "group", covariates=["group"])
