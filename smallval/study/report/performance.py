"""Performance in words. Each function takes the summary, or its `external`, which has like keys."""

import math

from smallval.reporting.formatting import (
    Summary,
    format_count,
    format_decimal_interval,
    format_interval,
    format_percent,
    format_range,
)
from smallval.study.reader.text import format_list

MAX_DECIMAL_COUNT = 6
MAX_LISTED_GROUPS = 3
MIN_NOTABLE_RELIANCE = 0.05


def describe_scores(scores: Summary, chance: float) -> str:
    """Give the balanced accuracy, and the sensitivity, specificity and AUC or else each recall."""
    accuracy = scores["balanced_accuracy"]
    sentences = []
    if accuracy:
        sentences.append(
            f"Balanced accuracy is {format_percent(accuracy['estimate'])} (95% confidence interval "
            f"{format_range(accuracy)}), where chance is {format_percent(chance)}."
        )
    if scores["auc"]:
        sentences.append(
            f"Sensitivity {format_interval(scores['sensitivity'])}, "
            f"specificity {format_interval(scores['specificity'])}, "
            f"AUC {format_decimal_interval(scores['auc'])}."
        )
    else:
        recalls = [f"{name!r} {format_interval(each)}" for name, each in scores["recalls"].items()]
        sentences.append(f"Recall by class: {', '.join(recalls)}.")
    return " ".join(sentences)


def describe_calibration(scores: Summary) -> str:
    """Give the Brier score and the calibration slope, or say that there are no probabilities."""
    if scores["calibration"] is None:
        return "This model gives no probabilities, so calibration cannot be assessed."
    sentences = []
    for name, calibration in scores["calibration"].items():
        brier = f"Brier score {format_decimal_interval(calibration['brier_score'], 3)}"
        if len(scores["calibration"]) > 1:
            brier = f"{name!r}: {brier}"
        if calibration["intercept"]:
            brier += f", against {calibration['null_brier_score']:.3f} for a constant prediction"
        sentences.append(f"{brier}; calibration slope {_format_slope(calibration['slope'])}.")
    if any(each["slope"] and "low" not in each["slope"] for each in scores["calibration"].values()):
        sentences.append(
            "Cross-validation underestimates the slope when the signal is weak, so only a test set "
            "gives it an interval."
        )
    return " ".join(sentences)


def describe_predictive_values(scores: Summary) -> str:
    """Give the positive and negative predictive values."""
    values = scores["predictive_values"]
    ppv, npv = (
        "{} ({})".format(*format_predictive_value(values[key]))
        if values[key]
        else "undefined (no such prediction was made)"
        for key in ("ppv", "npv")
    )
    return (
        f"At a prevalence of {100 * values['prevalence']:.3g}%, the positive predictive value is "
        f"{ppv} and the negative predictive value {npv}."
    )


def format_predictive_value(interval: Summary) -> tuple[str, str]:
    """Return the estimate and its range, with the decimals that tell them from 0% and 100%."""
    values = [interval[key] for key in ("estimate", "low", "high")]
    distance = min((min(value, 1 - value) for value in values if 0 < value < 1), default=0.5)
    decimal_count = min(max(math.ceil(-math.log10(distance)) - 2, 0), MAX_DECIMAL_COUNT)
    estimate, low, high = (f"{value:.{decimal_count}%}" for value in values)
    return estimate, f"{low} to {high}"


def describe_test_set(summary: Summary) -> str:
    """Give the final model's scores on the test set or, without labels, its predictions."""
    external = summary.get("external")
    if external is None:
        counts = summary["test"]["predicted_counts"]
        listed = ", ".join(f"{count:,} as {name!r}" for name, count in counts.items())
        return f"The test set has no labels to score. The final model classified {listed}."
    answer = (
        f"It has {format_count(external['n_subjects'], 'labelled subject')}. "
        f"{describe_scores(external, summary['chance'])}"
    )
    if summary["prevalence"] and external["predictive_values"]:
        answer += f" {describe_predictive_values(external)}"
    if external["calibration"] and summary["positive"] is not None:
        answer += f" {describe_calibration(external)}"
    return answer


def describe_reliance(summary: Summary) -> str:
    """Name the groups of features that the model relies on most, and say how stable that is."""
    reliance = summary["reliance"]
    if reliance is None:
        return "Not measured: the model is constant, or cannot predict rows with permuted features."
    groups = [group for group in reliance["groups"] if group["estimate"] >= MIN_NOTABLE_RELIANCE]
    if not groups:
        return (
            f"No feature that was measured accounts for {MIN_NOTABLE_RELIANCE:.0%} of the model's "
            "output: it combines many features."
        )
    listed = "; ".join(
        f"{format_group_name(group['features'])} ({format_percent(group['estimate'])})"
        for group in groups[:MAX_LISTED_GROUPS]
    )
    leader = "The first" if len(groups) > 1 else "That"
    return (
        f"Most on {listed}. {leader} led in {reliance['n_refits_agreeing']} of "
        f"{reliance['n_refits']} refits. Reliance is no evidence of a true association."
    )


def format_group_name(features: list[str]) -> str:
    """Name a group of correlated features by its first, such as "a with 2 correlated features"."""
    first, *others = features
    if len(others) > 1:
        return f"{first} with {len(others):,} correlated features"
    return f"{first} with {format_list(others)}" if others else first


def _format_slope(slope: Summary | None) -> str:
    if slope is None:
        return "not estimable"
    value = format_decimal_interval(slope) if "low" in slope else f"{slope['estimate']:z.2f}"
    return f"{value}, ideally 1"
