import numpy as np
import pytest
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import smallval as sv
from smallval.evaluation import clone_with_seed
from smallval.models import MODEL_DESCRIPTIONS, QVT_PAIRS, make_model
from smallval.models._lda import ShrinkageLDA


@pytest.mark.parametrize("name", MODEL_DESCRIPTIONS)
def test_named_model_handles_missing_values_and_unequal_classes(name):
    data = sv.simulate(500, 1.5, 12, prevalence=0.2, rng=0)
    X = np.where(np.random.default_rng(0).random(data.X.shape) < 0.1, np.nan, data.X)
    X = np.column_stack([X, np.full(500, np.nan)])
    model = make_model(name)
    if name == "forest":
        model.set_params(estimator__n_estimators=30, estimator__random_state=0)
    predicted = model.fit(X[:60], data.y[:60]).predict(X[60:])
    assert balanced_accuracy_score(data.y[60:], predicted) > 0.85


def test_unknown_name_lists_the_choices():
    with pytest.raises(ValueError, match="'default', 'svm', 'logistic', 'lda', 'forest'"):
        make_model("ridge")


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("n_features", [1, 10, 120])
def test_shrinkage_lda_matches_scikit_learn(n_features, class_count):
    rng = np.random.default_rng(0)
    y = np.minimum(np.arange(50) % 5, class_count - 1)
    X = (rng.normal(size=(50, n_features)) + rng.normal(y / 2)[:, None]) * rng.random(n_features)
    priors = np.full(class_count, 1 / class_count)
    pipeline = make_pipeline(StandardScaler(), LinearDiscriminantAnalysis("lsqr", "auto", priors))
    expected = pipeline.fit(X, y).decision_function(X)
    np.testing.assert_allclose(ShrinkageLDA().fit(X, y).decision_function(X), expected, atol=1e-8)


@pytest.mark.parametrize("name", ["logistic", "lda"])
def test_threshold_is_the_training_frequency(name):
    data = sv.simulate(100, "moderate", 10, prevalence=0.2, rng=0)
    model = make_model(name).fit(data.X, data.y)
    probabilities = model.predict_proba(data.X)[:, 1]
    assert probabilities.mean() == pytest.approx(0.2, abs=0.03)
    np.testing.assert_array_equal(model.predict(data.X), probabilities > 0.2)
    np.testing.assert_array_equal(model.decision_function(data.X) > 0, probabilities > 0.2)


def test_shrinkage_lda_imputes_and_standardises_as_a_pipeline_does():
    data = sv.simulate(40, "moderate", 12, rng=0)
    X = np.where(data.X > 1.5, np.nan, data.X) * np.geomspace(1, 1e4, 12)
    X[data.y == 0, 0] = 0.1  # Constant within one class.
    lda = LinearDiscriminantAnalysis("lsqr", "auto", [0.5, 0.5])
    pipeline = make_pipeline(SimpleImputer(), StandardScaler(), lda).fit(X, data.y)
    actual = make_model("lda").fit(X, data.y).decision_function(X)
    np.testing.assert_allclose(actual, pipeline.decision_function(X), atol=1e-8)


@pytest.mark.parametrize("effects", ["none", "high"])
@pytest.mark.parametrize("name", QVT_PAIRS)
def test_qvt_model_keeps_the_top_of_its_ranking_at_the_plain_feature_count(name, effects):
    data = sv.simulate(24, effects, 15, rng=2)
    plain, qvt = (
        clone_with_seed(make_model(each), 0).fit(data.X, data.y)[1]
        for each in (name, QVT_PAIRS[name])
    )
    expected = clone(plain.selector).fit(data.X, data.y).support_
    assert plain.support_[expected].all()
    assert plain.support_.sum() == qvt.support_.sum() == max(expected.sum(), 2)
    untruncated = sv.QVT(plain.selector).fit(data.X, data.y)
    count = min(qvt.support_.sum(), untruncated.support_.sum())
    top_scores = np.sort(untruncated.scores_)[::-1][:count]
    np.testing.assert_allclose(np.sort(untruncated.scores_[qvt.support_])[::-1][:count], top_scores)
