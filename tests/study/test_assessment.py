import json
import pickle
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import SelectFpr
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import smallval as sv

DATA = sv.simulate(40, "high", 12, rng=0)
SCORES = ("balanced_accuracy", "sensitivity", "specificity", "auc")


def run_assess(X=DATA.X, y=DATA.y, **options):
    study = sv.assess(X, y, **{"permutations": 19} | options)
    json.dumps(study.to_dict(), allow_nan=False)
    for name in SCORES:
        estimate, low, high = getattr(study, name)
        assert 0 <= low <= estimate <= high <= 1
        assert low < high
    return study


def simulate_visits(effects, seed):
    """Thirty subjects with three rows and one label each, and nearly equal rows."""
    data = sv.simulate(30, effects, 50, rng=seed)
    subject = np.arange(30).repeat(3)
    noise = np.random.default_rng(seed + 100).normal(size=(90, 50))
    return data.X[subject] + 0.1 * noise, data.y[subject], subject


def test_wide_noise_scores_at_chance():
    noise = (sv.simulate(60, "none", 2000, rng=seed) for seed in range(12))
    studies = [run_assess(data.X, data.y, rng=seed) for seed, data in enumerate(noise)]
    for name in ("balanced_accuracy", "auc"):
        assert np.mean([getattr(s, name).estimate for s in studies]) == pytest.approx(0.5, abs=0.08)
    assert sum(bool(s.trusted_features) for s in studies) <= 2
    assert np.median([s.effects.shrunk.abs().max() for s in studies]) < 0.3


def test_repeated_subjects_with_signal_get_a_small_p():
    X, y, subject = simulate_visits(1.5, 0)
    study = run_assess(X, y, subjects=[f"s{i}" for i in subject], permutations=99)
    assert (study.p_value, study.n_subjects) == (0.01, 30)
    assert study.forecast.n.tolist() == [45, 60, 90, 120, 180, 300]


def test_four_cases_get_four_folds_and_a_wide_interval():
    data = sv.simulate(40, "high", prevalence=0.1, rng=0)
    study = run_assess(data.X, data.y, target=0.8, width=0.2)
    assert study.folds == 4
    assert study.balanced_accuracy.high - study.balanced_accuracy.low > 0.35
    assert not study.can_forecast
    assert "cannot tell" in study.needed[0].answer
    assert study.needed[1].n > 200


@pytest.mark.parametrize("model", [None, GaussianNB()])
def test_auc_follows_the_positive_class_of_text_labels(model):
    order = np.argsort(DATA.y)
    X, y = DATA.X[order], np.array(["healthy", "cancer"])[DATA.y[order]]
    study = run_assess(X, y, model=model, permutations=0)
    assert (study.positive, study.negative) == ("cancer", "healthy")
    assert study.auc.estimate > 0.85
    assert study.effects.effect[0] > 0
    assert (study.model.predict(X) == y).mean() > 0.85
    flipped = run_assess(X, y, model=model, positive="healthy", permutations=0)
    assert flipped.auc.estimate > 0.85
    assert flipped.effects.effect[0] == pytest.approx(-study.effects.effect[0])


@pytest.mark.parametrize(("effects", "bayes_accuracy"), [("none", 0.5), ([1.0], 0.69)])
def test_forecast_stays_near_the_bayes_accuracy(effects, bayes_accuracy):
    for seed in range(4):
        data = sv.simulate(100, effects, 2, rng=seed)
        study = run_assess(data.X, data.y, target=0.95, permutations=0)
        assert study.forecast.estimate.max() < bayes_accuracy + 0.1
        assert study.needed[0].n is None


def test_copies_of_rows_count_once():
    data = sv.simulate(30, "none", 50, rng=1)
    once = run_assess(data.X, data.y)
    thrice = run_assess(np.tile(data.X, (3, 1)), np.tile(data.y, 3))
    assert thrice.n_subjects == 30
    assert thrice.balanced_accuracy == pytest.approx(once.balanced_accuracy, abs=0.05)
    assert "60 rows repeat" in thrice.notes[0]


def test_empty_rows_are_not_copies():
    study = run_assess(np.vstack([DATA.X[3:], np.full((3, 12), np.nan)]))
    assert study.n_subjects == 40
    assert "3 rows have no value" in study.notes[0]


def test_paired_rows_are_permuted_within_their_subject():
    study = run_assess(subjects=np.arange(20).repeat(2), permutations=99)
    assert (study.p_value, study.n_subjects) == (0.01, 20)


def test_perfect_score_has_an_interval_of_nonzero_width():
    study = run_assess(np.column_stack([DATA.y, DATA.X]), target=0.9)
    assert study.balanced_accuracy.estimate == 1
    assert study.trusted_features[0] == "x0"
    assert study.label_proxy.columns == ["x0"]
    assert study.forecast.low.max() < 0.98 < study.forecast.estimate.max() < 1


@pytest.mark.parametrize("pattern", ["{0}", "voice_S{0}_{1}"])
def test_frames_repeated_ids_are_its_subjects_and_row_numbers_are_no_feature(pattern):
    X, y, subject = simulate_visits("none", 0)
    ids = [pattern.format(s, row % 3) for row, s in enumerate(subject)]
    study = run_assess(pd.DataFrame(X).assign(name=ids, k=range(90)), y)
    assert (study.n_subjects, study.n_features) == (30, 50)
    assert study.balanced_accuracy == run_assess(X, y, subjects=subject).balanced_accuracy


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize("format_id", [int, "P{:02}".format])
def test_subject_column_under_any_name_is_no_feature(format_id, given):
    noise = np.random.default_rng(0).normal(size=(60, 4))
    subject = np.arange(20).repeat(3)
    y = (subject >= 10) * 1
    X = pd.DataFrame(noise).assign(who=list(map(format_id, subject)), diagnosis=y)
    study = run_assess(X, y, subjects=X.who if given else None, model=sv.PilotModel(k=4))
    assert (study.n_subjects, study.n_features) == (20, 4)
    assert "left out" in study.notes[0]
    assert "diagnosis (gives the label away" in study.notes[0]
    assert run_assess(np.c_[noise, subject], y, subjects=subject).n_features == 4


@pytest.fixture
def few_splits(monkeypatch):
    """Make a scikit-learn model's assessment quick: three folds."""
    monkeypatch.setattr(sv.inference, "choose_fold_count", lambda y, groups: 3)
    module = sys.modules[sv.inference.cross_validate.__module__]
    monkeypatch.setattr(module, "choose_fold_count", lambda y, groups: 3)


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "Patient ID": np.argsort(np.argsort(DATA.y)),
            "IL-6 (pg/ml)": pd.array(rng.normal(size=40) + 3 * DATA.y, "Float64"),
            "stage": np.where(DATA.y | (np.arange(40) == 39), "III", rng.choice(["I", "II"], 40)),
            "smoker": rng.random(40) < 0.5,
            "comment": [f"note {i}" for i in range(40)],
            "seen": pd.date_range("2020-01-01", periods=40),
            7: rng.normal(size=40).astype(str),
        }
    )


def test_frame_with_missing_values_categories_and_ids(frame):
    frame.loc[:2, ["IL-6 (pg/ml)", "stage"]] = None
    before = frame.copy()
    study = pickle.loads(pickle.dumps(run_assess(frame, permutations=99)))
    pd.testing.assert_frame_equal(frame, before)
    assert (study.n_features, study.trusted_features) == (4, ["stage", "IL-6 (pg/ml)"])
    assert study.effects.feature[0] == "stage = III"
    assert all(f"{name} (" in study.notes[0] for name in ("Patient ID", "comment", "seen"))
    assert (study.model.predict(frame.iloc[3:, ::-1]) == DATA.y[3:]).mean() > 0.9
    with pytest.warns(UserWarning, match="'stage' has new categories, taken as missing: IV"):
        assert len(study.model.predict(frame.assign(stage="IV"))) == 40
    assert "Patient ID" in run_assess(frame, keep="Patient ID").trusted_features


def test_custom_pipeline_receives_the_frame_and_the_labels_as_given(frame, few_splits):
    model = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["stage"])),
        LogisticRegression(class_weight={"ill": 2, "well": 1}),
    )
    y = np.array(["well", "ill"])[DATA.y]
    study = run_assess(frame.drop(columns=7), y, positive="ill", model=model, permutations=1)
    assert study.auc.estimate > 0.9
    assert not hasattr(model[-1], "coef_")


def test_model_that_needs_many_rows_skips_the_small_sizes():
    study = run_assess(DATA.X[:12], DATA.y[:12], model=KNeighborsClassifier(7), permutations=0)
    assert study.learning_curve.n.tolist() == [8, 10]


@pytest.mark.parametrize("model", [None, ExtraTreesClassifier(1)])
def test_seed_determines_the_result(model):
    X, y = DATA.X[:6], DATA.y[:6]
    first, again, other = (run_assess(X, y, model=model, rng=s, permutations=2) for s in (1, 1, 2))
    assert first.to_dict() == again.to_dict() != other.to_dict() | {"seed": 1}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"y": np.arange(40) % 3, "positive": 2}, "3 classes"),
        ({"y": [None, *DATA.y[1:]]}, "y is missing in row 0"),
        ({"y": DATA.y[1:]}, "y has 39"),
        ({"y": np.arange(40) < 2}, "'True' needs 3 different subjects, and has 2"),
        ({"subjects": DATA.y}, "needs 3 different subjects, and has 1"),
        ({"subjects": "id"}, "no column or index level 'id'"),
        ({"positive": "ill"}, "y holds '0' and '1'"),
        ({"X": DATA.X[:, 0]}, "shape"),
        ({"X": np.ones((40, 3))}, "no feature"),
        ({"X": pd.DataFrame({"id": range(40)})}, "no feature"),
        ({"X": np.where(DATA.X > 2, np.inf, DATA.X)}, "'x1' has inf in row"),
        ({"X": np.broadcast_to(0.0, (5001, 2))}, "past the limit"),
        ({"X": pd.DataFrame({"a": ["oops", *range(39)]})}, "'oops' in row 0"),
        ({"X": pd.DataFrame(DATA.X[:, :2], columns=["a", "a"])}, "more than one column"),
        ({"X": pd.DataFrame(DATA.X), "y": pd.Series(DATA.y)[::-1]}, "different orders"),
        ({"X": np.where(DATA.X > 2, np.nan, DATA.X), "model": GaussianNB()}, "NaN"),
        ({"model": LinearRegression()}, "classifier"),
        ({"model": KNeighborsClassifier(metric="precomputed")}, "precomputed"),
        ({"X": DATA.X * 1e200}, "'x0' has .*e.200 in row"),
        ({"X": DATA.X * 1e-200}, "rescale"),
        ({"X": pd.DataFrame(DATA.X).assign(subject=np.arange(40) % 4)}, "pass `subjects`"),
        ({"keep": ["x0", "age"]}, "X lacks: age"),
        ({"y": None}, "y is required"),
        ({"subjects": range(40), "independent": True}, "not both"),
        ({"batch": [1, 2]}, "batch has 2"),
        ({"target": 85}, "target"),
        ({"permutations": -1}, "permutations"),
        ({"rng": -1}, "rng"),
    ],
)
def test_bad_input_raises_a_one_line_error(options, cause):
    with pytest.raises(ValueError, match=cause) as error:
        run_assess(**options)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("name", "model"), [(None, sv.SmallSampleClassifier()), ("svm", sv.PilotModel())]
)
def test_model_name_equals_its_estimator(name, model):
    summary = run_assess(model=model).to_dict()
    assert summary == run_assess(model=name).to_dict()
    assert summary["model_name"] == (name or "default")
    assert type(model).__name__ in summary["methods"]


@pytest.mark.parametrize("library", [pd, pl])
def test_pipeline_may_name_columns_and_impute(library, few_splits):
    X = np.where(np.random.default_rng(0).random(DATA.X.shape) < 0.05, np.nan, DATA.X)
    frame = library.DataFrame({f"m{index}": column for index, column in enumerate(X.T)})
    impute = make_column_transformer((SimpleImputer(), ["m0", "m1", "m2", "m3"]))
    study = run_assess(frame, model=make_pipeline(impute, GaussianNB()), permutations=1)
    assert study.auc.estimate > 0.8
    assert (study.model.predict(frame) == DATA.y).mean() > 0.8


def test_polars_frame_is_screened_like_a_pandas_frame(frame):
    frame = frame.rename(columns=str)
    study = run_assess(pl.from_pandas(frame), pl.Series(DATA.y))
    assert study.to_dict() == run_assess(frame).to_dict()
    assert len(study.model.predict(pl.from_pandas(frame))) == 40


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas])
def test_custom_model_cannot_use_an_excluded_column(convert, few_splits):
    y = np.arange(40) // 20
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3))).add_prefix("m")
    frame = convert(noise.assign(id=np.arange(40)))
    study = run_assess(frame, y, model=GaussianNB(), permutations=0)
    assert study.balanced_accuracy.estimate < 0.7
    assert (study.model.predict(frame) == study.model.predict(convert(noise.assign(id=7)))).all()
    leaky = run_assess(frame, y, model=GaussianNB(), permutations=0, keep="id")
    assert leaky.balanced_accuracy.estimate > 0.85


def test_subjects_reach_the_inner_splits(few_splits):
    X, y, subject = simulate_visits("none", 0)
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}, cv=GroupKFold(2))
    study = run_assess(X, y, subjects=subject, model=search, permutations=1)
    assert study.model.best_score_ < 0.75  # With a subject on both sides it would be 1.


def test_empty_selection_predicts_the_majority_class(few_splits):
    model = make_pipeline(SelectFpr(alpha=1e-30), GaussianNB())
    y = np.arange(40) < 12
    study = run_assess(y=y, model=model, permutations=1)
    assert (study.sensitivity.estimate, study.specificity.estimate) == (0, 1)
    assert not study.model.predict(DATA.X).any()


def test_label_proxy_is_reported_with_the_score_without_it():
    noise = np.random.default_rng(0).normal(size=(80, 5))
    y = np.arange(80) // 40
    rating = np.r_[[0] * 39, 0.5, [0.5, 1, 0.5, 2] * 10]
    proxy = run_assess(pd.DataFrame(noise).assign(rating=rating), y, permutations=0).label_proxy
    assert (proxy.columns, proxy.label_accuracy) == (["rating"], 79 / 80)
    expected = run_assess(noise, y, permutations=0).balanced_accuracy
    assert proxy.balanced_accuracy_without == pytest.approx(expected, abs=0.05)


def simulate_batches(positive_counts, effect=0):
    """Batches of 20 rows with these numbers of positives, each shifting every feature."""
    rng = np.random.default_rng(0)
    batch = np.arange(len(positive_counts)).repeat(20)
    y = np.concatenate([np.arange(20) < count for count in positive_counts])
    X = rng.normal(size=(len(y), 20)) + 2 * rng.normal(size=(len(positive_counts), 20))[batch]
    X[:, 0] += effect * y
    return pd.DataFrame(X).add_prefix("m").assign(site=batch), y


def test_batch_effect_is_not_a_finding():
    X, y = simulate_batches([3, 17])
    study = run_assess(X, y, permutations=99)
    assert study.batch[:4] == ("site", 2, 0.85, False)
    assert study.batch.held_out_accuracy < 0.65 < study.balanced_accuracy.estimate
    assert (study.p_value > 0.05, study.trusted_features) == (True, [])
    unadjusted = run_assess(X.drop(columns="site"), y, permutations=99)
    assert unadjusted.p_value <= 0.02 and unadjusted.trusted_features
    given = run_assess(X.drop(columns="site").to_numpy(), y, batch=list(X.site), permutations=99)
    assert (given.p_value, given.batch.column) == (study.p_value, None)


def test_class_difference_within_batches_is_a_finding():
    study = run_assess(*simulate_batches([6, 14, 10, 8], effect=6), permutations=39)
    assert (study.p_value, study.trusted_features) == (0.025, ["m0"])
    assert study.batch.held_out_accuracy > 0.65


@pytest.mark.parametrize("positive_counts", [[0, 20], [0, 20, 0, 20]])
def test_complete_confounding_is_not_a_finding(positive_counts):
    study = run_assess(*simulate_batches(positive_counts))
    assert (study.batch.confounded, study.p_value, study.trusted_features) == (True, 1, [])
    assert (study.batch.held_out_accuracy is None) == (len(positive_counts) == 2)
    assert "confounded=True" in repr(study)
    assert any("completely confounded" in note for note in study.notes)


@pytest.mark.parametrize("options", [{}, {"independent": True}, {"subject": "scan"}])
def test_table_and_its_fields_give_the_same_assessment(options, save):
    X, y, subject = simulate_visits("none", 0)
    scans = [f"S{index}_{row % 3}" for row, index in enumerate(subject)]
    frame = pd.DataFrame(X[:, :20]).add_prefix("m").assign(scan=scans, plate=subject % 3, group=y)
    table = sv.read_table(save(frame), "group", **options)
    study = run_assess(table, None)
    fields = run_assess(
        table.X, table.y, subjects=table.subjects, positive=table.positive, keep=table.X.columns
    )
    assert study.n_subjects == (90 if options.get("independent") else 30)
    for name in ("n_subjects", "batch", "balanced_accuracy", "p_value"):
        assert getattr(study, name) == getattr(fields, name)
    assert set(table.notes) <= set(study.notes)
    with pytest.raises(ValueError, match="X is a Table"):
        sv.assess(table, keep=["m0"])


def test_held_out_probabilities_are_those_of_the_positive_class():
    y = np.array(["ill", "well"])[1 - DATA.y]  # The positive class sorts first.
    held_out = run_assess(y=y, positive="ill", model=LogisticRegression(), permutations=0).held_out
    fold = held_out.query("repeat == 3 and fold == 7")
    is_train = ~np.isin(np.arange(40), fold.row)
    model = LogisticRegression().fit(DATA.X[is_train], y[is_train])
    assert fold.probability.tolist() == pytest.approx(model.predict_proba(DATA.X[fold.row])[:, 0])
    assert fold.predicted_label.tolist() == model.predict(DATA.X[fold.row]).tolist()
    assert fold.label.tolist() == y[fold.row].tolist()
    assert "probability" not in run_assess(model="svm").held_out
