"""The classifiers that can be chosen by name."""

from typing import Any

from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from smallval._validation import check_choice
from smallval.models._lda import ShrinkageLDA
from smallval.models._pilot import PilotModel
from smallval.models._small_sample import SmallSampleClassifier
from smallval.models._threshold import BalancedThresholdClassifier
from smallval.selection import Boruta, CountMatchedSelector, InformationGain, LassoSelector

# The selectors of Zheng and Jin. Each gives two models, such as "lasso" and "qvt-lasso".
SELECTORS = {
    "ig": ("information gain", InformationGain),
    "lasso": ("the lasso", LassoSelector),
    "boruta": ("Boruta", Boruta),
}
QVT_PAIRS = {name: f"qvt-{name}" for name in SELECTORS}
MODEL_DESCRIPTIONS = {
    "default": "an ensemble of four kernel ridge models (SmallSampleClassifier)",
    "svm": "ten features selected by t-test and a linear SVM (PilotModel)",
    "logistic": "ridge logistic regression (C = 1)",
    "lda": "linear discriminant analysis with Ledoit-Wolf shrinkage",
    "forest": "a random forest of 500 trees",
}
for _name, (_label, _) in SELECTORS.items():
    MODEL_DESCRIPTIONS[_name] = f"features selected by {_label} and a radial SVM"
    MODEL_DESCRIPTIONS[QVT_PAIRS[_name]] = (
        f"features selected by QVT with {_label}, as many as without QVT, and a radial SVM"
    )


def make_model(name: str = "default") -> Any:
    """Return an unfitted classifier that accepts missing values and aims at balanced accuracy.

    Each one's decision threshold gives the classes equal weight, while its probabilities are for
    a population with the training frequencies. The SVMs have no probabilities.

    Parameters
    ----------
    name : str, default="default"
        - "default": `SmallSampleClassifier`.
        - "svm": `PilotModel`.
        - "logistic": ridge logistic regression with C = 1.
        - "lda": linear discriminant analysis with Ledoit-Wolf shrinkage.
        - "forest": a random forest of 500 trees.
        - "ig", "lasso", "boruta": `InformationGain`, `LassoSelector` or `Boruta`, then a radial SVM
          with C = 1. A selection of fewer than two features is completed by the t statistic.
        - "qvt-ig", "qvt-lasso", "qvt-boruta": the same within `QVT`, whose ranking is truncated to
          the number of features that the selector alone keeps.

        All but "default" and "forest" impute by the mean, and standardise the classifier's input.

    Returns
    -------
    estimator
        A scikit-learn classifier. The forest and Boruta have no seed; `evaluate` and `assess` give
        them one.

    Examples
    --------
    >>> from smallval.models import make_model
    >>> make_model("svm")
    PilotModel()
    """
    match check_choice("model", name, MODEL_DESCRIPTIONS):
        case "default":
            return SmallSampleClassifier()
        case "svm":
            return PilotModel()
        case "lda":
            return ShrinkageLDA()
        case "forest":
            return BalancedThresholdClassifier(RandomForestClassifier(500))
        case "logistic":
            steps = [
                StandardScaler(),
                BalancedThresholdClassifier(LogisticRegression(max_iter=1000)),
            ]
        case _:
            selector = SELECTORS[name.removeprefix("qvt-")][1]()
            steps = [
                CountMatchedSelector(selector, qvt=name.startswith("qvt-")),
                StandardScaler(),
                SVC(gamma="auto", class_weight="balanced"),
            ]
    return make_pipeline(SimpleImputer(keep_empty_features=True), *steps)
