"""The statistical methods of an assessment, in words that suit a paper.

Each sentence is written from the summary, and only if its analysis was done.
"""

from typing import Any

from smallval.inference import ADDED_VALUE_REPEATS, ALPHA, AUC_DESIGN_EFFECT, DESIGN_EFFECT
from smallval.models import MODEL_DESCRIPTIONS
from smallval.reporting.formatting import Summary, format_count, format_percent
from smallval.reporting.references import cite_sources
from smallval.study.reader.text import format_list

# For each named model: its sources, its preprocessing, and its treatment of a missing value.
MEAN_IMPUTATION = "were imputed by the training mean"
MODEL_DETAILS = {
    "default": (
        ["saunders1998", "efron2008"],
        "It combined linear and radial kernels on rank-normalised features, with uniform and "
        "empirical Bayes feature weights; inner five-fold cross-validation weighted the members "
        "and calibrated the probabilities.",
        "were set to the centre of the training distribution",
    ),
    "svm": (
        ["cortes1995"],
        "It standardised the features, and weighted the classes equally (C = 1).",
        MEAN_IMPUTATION,
    ),
    "logistic": (["hoerl1970"], "It standardised the features.", MEAN_IMPUTATION),
    "lda": (["ledoit2004"], "It standardised the features.", MEAN_IMPUTATION),
    "forest": (["breiman2001"], "", "were assigned to a branch at each split of a tree"),
}
for _name, _source in {
    "ig": "fayyad1993",
    "lasso": "tibshirani1996",
    "boruta": "kursa2010",
}.items():
    _details = ("It standardised the selected features (C = 1).", MEAN_IMPUTATION)
    MODEL_DETAILS[_name] = ([_source, "cortes1995"], *_details)
    MODEL_DETAILS[f"qvt-{_name}"] = (["zheng2023", _source, "cortes1995"], *_details)
TEST_DESCRIPTIONS = {
    "balanced accuracy": "the balanced accuracy of one cross-validation of the model",
    "association": "a combination of the leave-one-subject-out errors of linear and radial kernel "
    "ridge regression and the single features' mean likelihood ratio",
}


def describe_model(name: str, model: Any) -> str:
    """Return a noun phrase for a named model, or the one-line repr of a custom one."""
    return MODEL_DESCRIPTIONS.get(name) or " ".join(repr(model).split())


def is_confounded(summary: Summary) -> bool:
    """Return whether the batch determines the label, so that no test is possible."""
    return bool(summary["batch"] and summary["batch"]["confounded"])


def describe_methods(summary: Summary) -> str:
    """Describe the statistical methods of `summary`, which has the keys of `Assessment.to_dict`."""
    steps = [
        _describe_fit,
        _describe_validation,
        _describe_probabilities,
        _describe_batches,
        _describe_tests,
        _describe_added_value,
        _describe_reliance,
        _describe_forecast,
        _describe_test_set,
    ]
    return " ".join(sentence for step in steps for sentence in step(summary) if sentence)


def _is_grouped(summary: Summary) -> bool:
    return summary["n_subjects"] < summary["n_rows"]


def _describe_fit(summary: Summary) -> list[str]:
    if summary["model_name"] not in MODEL_DETAILS:
        return [f"The model was {summary['model_description']}."]
    sources, details, imputation = MODEL_DETAILS[summary["model_name"]]
    description = summary["model_description"].replace(" (", ", ").removesuffix(")")
    sentences = [f"The model was {description} {cite_sources(*sources)}.", details]
    if any(each["missing_data"]["n_cells"] for each in filter(None, [summary, summary["test"]])):
        sentences.append(f"Missing feature values {imputation}.")
    if summary["calibration"] and summary["positive"] is not None:
        frequency = summary["class_counts"][summary["positive"]] / summary["n_rows"]
        sentences.append(
            "To weight the classes equally without resampling, a sample was classified as positive "
            "if its probability exceeded the positive class's frequency in the training set "
            f"({frequency:.2f} in the final model)."
        )
    elif summary["calibration"]:
        sentences.append(
            "To weight the classes equally without resampling, a sample was assigned to the class "
            "whose probability was highest relative to its frequency in the training set."
        )
    return sentences


def _describe_validation(summary: Summary) -> list[str]:
    grouping = ", with each subject's samples in the same fold" * _is_grouped(summary)
    sentences = [
        "The model, with all its preprocessing, was refitted in each split of "
        f"{summary['repeats']} repeats of stratified {summary['folds']}-fold "
        f"cross-validation{grouping}, and the final model was fitted on all samples.",
        f"The 95% confidence intervals for balanced accuracy {cite_sources('brodersen2010')} and "
        f"each class's recall are Wilson score intervals {cite_sources('wilson1927', 'brown2001')} "
        f"with a design effect of {DESIGN_EFFECT} for overlapping training sets.",
    ]
    if len(summary["classes"]) > 2:
        sentences.append(
            "For the upper limit of balanced accuracy, half an effective error was removed for "
            "each class beyond the second."
        )
    if summary["auc"]:
        sentences.append(
            "The area under the ROC curve (AUC) was computed from pairs of samples in the same "
            f"fold, and its variance {cite_sources('hanley1982')} was multiplied by "
            f"{AUC_DESIGN_EFFECT}."
        )
    intervals = [summary["balanced_accuracy"], summary["auc"], *summary["recalls"].values()]
    if any(interval["high"] == 1 for interval in intervals if interval):
        sentences.append(
            "An upper limit was set to 100% where the effective number of errors was below one."
        )
    if round(summary["effective_subjects"]) != summary["n_subjects"]:
        sentences.append(
            "Allowing for unequal classes and numbers of samples, balanced accuracy rests on "
            f"{summary['effective_subjects']:.1f} subjects."
        )
    return sentences


def _describe_probabilities(summary: Summary) -> list[str]:
    sentences = []
    if summary["predictive_values"]:
        prevalence = "the sample's prevalence"
        if summary["prevalence"]:
            prevalence = f"an assumed prevalence of {100 * summary['prevalence']:g}%"
        sentences.append(
            f"Predictive values were derived from sensitivity and specificity at {prevalence}, "
            f"with intervals by variance estimates recovery {cite_sources('zou2008')}."
        )
    if summary["calibration"]:
        scope = ", for each class against the rest," * (summary["positive"] is None)
        sentences.append(
            f"Calibration of the held-out probabilities was assessed{scope} by a curve over "
            "quantile bins, the calibration slope and intercept "
            f"{cite_sources('cox1958', 'vancalster2019')}, and the Brier score "
            f"{cite_sources('brier1950')}; their variances were clustered by subject and "
            f"multiplied by {AUC_DESIGN_EFFECT}. The cross-validated slope has no interval, since "
            "it is biased downwards when the signal is weak."
        )
    return sentences


def _describe_batches(summary: Summary) -> list[str]:
    batch = summary["batch"]
    if batch is None:
        return []
    return [
        f"The samples came from {batch['n_batches']:,} batches, and the batch alone predicted the "
        f"label with a balanced accuracy of {format_percent(batch['label_accuracy'])}.",
        "The model was also cross-validated with whole batches held out."
        * (batch["held_out_accuracy"] is not None),
        "Batch and label were completely confounded, so neither the model nor the features could "
        "be tested." * batch["confounded"],
    ]


def _describe_tests(summary: Summary) -> list[str]:
    sentences = []
    if summary["permutations"] and not is_confounded(summary):
        strata = " within batches" * (summary["batch"] is not None)
        units = " (between subjects, or within a subject that had several)" * _is_grouped(summary)
        statistic = "F" if summary["positive"] is None else "t"
        feature_test = f"permutation {statistic}-tests{strata}"
        if summary["added_value"]:
            feature_test = "sign-flipping tests, adjusted for the covariates,"
        sentences += [
            f"The p-value is from {format_count(summary['permutations'], 'permutation')} of the "
            f"labels{strata}{units} {cite_sources('ojala2010', 'phipson2010')}; the statistic was "
            f"{TEST_DESCRIPTIONS[summary['test_statistic']]}.",
            f"Features were tested by step-down max-T {feature_test} at a family-wise error rate "
            f"of {ALPHA:.0%} {cite_sources('westfall1993')}.",
        ]
    shrinkage = (
        f"were shrunk by empirical Bayes {cite_sources('efron2011')}, and are given with 95% "
        "posterior intervals of at least 1.96 standard errors on each side"
    )
    adjustment = ", adjusted by analysis of covariance," * bool(summary["added_value"])
    return [*sentences, f"Standardised mean differences (Cohen's d){adjustment} {shrinkage}."]


def _describe_added_value(summary: Summary) -> list[str]:
    added = summary["added_value"]
    if not added:
        return []
    cases = ""
    if added["n_rows"] < summary["n_rows"]:
        cases = f" in the {added['n_rows']:,} samples that had them all"
    sentences = [
        f"The features' value beyond the covariates ({format_list(added['covariates'], 20)}) was "
        f"estimated{cases}, from {ADDED_VALUE_REPEATS} repeats of cross-validation of a "
        "class-weighted ridge logistic regression on natural cubic splines of the covariates, with "
        "and without the model's score, which was pre-validated in nested folds "
        f"{cite_sources('tibshirani2002')}; differences were paired by subject."
    ]
    if added["permutations"]:
        batches = ", the batches" * (summary["batch"] is not None)
        sentences.append(
            "To test it, the rank-normalised features and the label were each regressed on those "
            f"splines, the covariates' pairwise products{batches} and any thresholds at which the "
            f"features jumped; the association of the residuals {cite_sources('shah2020')} was "
            f"compared with {format_count(added['permutations'], 'random sign flip')} of each "
            f"subject's label residuals {cite_sources('hemerik2020')}."
        )
    return sentences


def _describe_reliance(summary: Summary) -> list[str]:
    if not summary["reliance"]:
        return []
    return [
        "The model's reliance on a feature was measured as the change in its output when that "
        f"feature was permuted {cite_sources('breiman2001')} among the held-out samples of "
        f"{summary['reliance']['n_refits']} refits; highly correlated features were permuted "
        f"together, to limit extrapolation {cite_sources('hooker2021')}."
    ]


def _describe_forecast(summary: Summary) -> list[str]:
    if is_confounded(summary) or not summary["can_forecast"]:
        return []
    return [
        "Accuracy at larger sample sizes was forecast as the posterior median of Gaussian learning "
        "curves given the cross-validated score, with a uniform prior on the distance between the "
        "classes, a log-uniform prior on the effective number of features, and a zero-inflated "
        "exponential prior on the exponent of a further power-law decay of the error rate."
    ]


def _describe_test_set(summary: Summary) -> list[str]:
    test = summary["test"]
    if test is None:
        return []
    checks = "feature values and identifiers" if test["has_compared_ids"] else "feature values"
    sentences = [
        "The final model was applied, without refitting or recalibration, to a test set of "
        f"{format_count(test['n_rows'], 'sample')} from "
        f"{format_count(test['n_subjects'], 'subject')}, whose {checks} were checked for overlap "
        "with the development data."
    ]
    external = summary.get("external")
    if external:
        sentences.append(
            f"On its {format_count(external['n_rows'], 'labelled sample')}, intervals had no "
            "design effect, and recalls had Wilson intervals for the effective number of subjects"
            + ", which were combined for balanced accuracy" * bool(external["balanced_accuracy"])
            + "."
        )
    if external and external["auc"]:
        sources = ["delong1988", "obuchowski1997"] if _is_grouped(external) else ["delong1988"]
        method = f"a logit interval from its nonparametric variance {cite_sources(*sources)}"
        if external["auc"]["estimate"] in (0, 1):
            method = "a Wilson interval for the size of the smaller class"
        sentences.append(f"The test set's AUC had {method}.")
    return sentences
