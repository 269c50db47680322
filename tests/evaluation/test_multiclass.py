"""Three or more classes, against scikit-learn."""

import numpy as np
import pytest
from scipy.stats import entropy, f_oneway
from sklearn.datasets import load_wine
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import smallval as sv
from smallval.evaluation import compute_auc

CLASSES = np.array(["a", "b", "c", "d"])
CODES = np.repeat(range(4), [20, 14, 12, 14])
Y = CLASSES[CODES]
X = np.random.default_rng(0).normal(size=(60, 10)) + 3 * np.eye(4, 10)[CODES]


@pytest.mark.parametrize("class_weight", [None, "balanced", {"b": 3}])
def test_linear_svm_equals_svc(class_weight):
    actual = sv.LinearSVM(0.1, class_weight).fit(X, Y)
    expected = SVC(kernel="linear", C=0.1, class_weight=class_weight, tol=1e-8).fit(X, Y)
    assert actual.coef_ == pytest.approx(expected.coef_, abs=1e-5)
    assert actual.intercept_ == pytest.approx(expected.intercept_, abs=1e-5)
    new_X = np.random.default_rng(1).normal(size=(300, 10))
    assert actual.decision_function(new_X) == pytest.approx(
        expected.decision_function(new_X), abs=1e-5
    )
    assert (actual.predict(new_X) == expected.predict(new_X)).all()


@pytest.mark.parametrize(
    "cv", [sv.Holdout(), sv.StratifiedFolds(4), sv.LeaveOneOut(), sv.Bootstrap(4)]
)
def test_evaluate_equals_scikit_learn(cv):
    actual = sv.evaluate(X, Y, cv=cv, selector=sv.TTest(5), scores=True, rng=0)
    classifier = make_pipeline(StandardScaler(), SVC(kernel="linear", tol=1e-8))
    options = dict(selector=SelectKBest(k=5), classifier=classifier, scores=True, rng=0)
    expected = sv.evaluate(X, Y, cv=cv, **options)
    assert (actual.selected == expected.selected).all()
    assert (actual.predicted == expected.predicted).all()
    assert actual.scores == pytest.approx(expected.scores, abs=1e-4)
    assert all(set(Y[train]) == set(CLASSES) for train, _ in actual.plan.indices())


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_training_set_can_lack_a_class(class_weight):
    classifier = sv.LinearSVM(class_weight=class_weight)
    result = sv.evaluate(X, Y, cv=KFold(3), selector=sv.TTest(4), classifier=classifier)
    model = make_pipeline(
        SelectKBest(k=4), SVC(kernel="linear", class_weight=class_weight, tol=1e-8)
    )
    assert (result.predicted == cross_val_predict(model, X, Y, cv=KFold(3))).all()


def test_folds_are_stratified():
    test = sv.StratifiedFolds(5).plan(Y, rng=0).test
    assert all(np.ptp(test[:, label == Y].sum(axis=1)) <= 1 for label in CLASSES)


def test_t_test_scores_are_the_root_of_anova_f():
    wine = load_wine()
    expected = f_oneway(*(wine.data[wine.target == label] for label in range(3))).statistic
    assert sv.TTest(3).fit(wine.data, wine.target).scores_ ** 2 == pytest.approx(expected)


def test_information_gain_of_a_perfect_feature_is_the_label_entropy():
    scores = sv.InformationGain().fit(np.c_[CODES, X[:, -1]], Y).scores_
    assert scores == pytest.approx([entropy(np.bincount(CODES), base=2), 0])


@pytest.mark.parametrize(
    "selector",
    [
        sv.MRMR(4),
        sv.ForwardSelection(3),
        sv.InformationGain(),
        sv.LassoSelector(),
        sv.Boruta(n_trees=50, max_runs=30, random_state=0),
        sv.QVT(sv.TTest(4)),
    ],
)
def test_selectors_rank_the_informative_features_first(selector):
    selector.fit(X, Y)
    assert (selector.ranking_.argsort()[:3] < 4).all()
    assert selector.get_support()[:4].sum() >= 3


def test_binary_method_reports_its_limit():
    with pytest.raises(ValueError, match="Only binary classification is supported. y has 4"):
        compute_auc(Y, X[:, 0])
