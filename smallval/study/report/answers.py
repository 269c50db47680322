"""The findings in words, written from the summary. The terminal and the HTML report share them."""

from collections import defaultdict

from smallval.inference import ALPHA
from smallval.reporting.formatting import (
    Summary,
    format_count,
    format_interval,
    format_percent,
)
from smallval.study.methods import is_confounded
from smallval.study.reader.text import format_list
from smallval.study.report import performance

MAX_LISTED_FEATURES = 8
STRONG_EVIDENCE_P_VALUE = 0.01


def describe_subjects(summary: Summary) -> str:
    """Say how many independent subjects were assumed, and why."""
    subjects = summary["subjects"]
    rows = format_count(summary["n_rows"], "row")
    if summary["n_subjects"] == summary["n_rows"]:
        basis = f"one for each of the {rows}"
    elif subjects["columns"]:
        basis = f"{rows}, grouped by {format_list([repr(name) for name in subjects['columns']])}"
    elif subjects["source"] == "copies":
        basis = f"{rows}, with duplicates and near-duplicates grouped"
    else:
        basis = f"{rows}, grouped by subject"
    return f"{summary['n_subjects']:,} independent subjects assumed ({basis})."


def describe_sample(summary: Summary) -> str:
    """Describe the subjects, the features and the classes."""
    positive = summary["positive"]
    negative = summary["negative"]
    counts = summary["class_counts"]
    if positive is None:
        listed = ", ".join(f"{name!r} ({count:,} rows)" for name, count in counts.items())
        classes = f"{len(counts)} classes: {listed}."
    else:
        classes = (
            f"Positive class: {positive!r} ({counts[positive]:,} rows), "
            f"against {negative!r} ({counts[negative]:,})."
        )
    return (
        f"{describe_subjects(summary)} {format_count(summary['n_features'], 'feature')}. {classes}"
    )


def describe_confounders(summary: Summary) -> dict[str, str]:
    """Return a question and answer for each of the batch, confounders and label proxies."""
    answers = {}
    if summary["batch"]:
        chance = 1 / len(summary["class_counts"])
        answers["Does the batch predict the label?"] = _describe_batch(summary["batch"], chance)
    if summary["confounders"]:
        answers["Could a confounder explain the results?"] = (
            f"Possibly: {format_list([repr(name) for name in summary['confounders']])}. Such a "
            "column predicts the label and shifts the features within each class, as a batch does. "
            "The scores and tests below do not adjust for it."
        )
    if summary["label_proxy"]:
        answers["Does a column restate the label?"] = _describe_proxy(summary["label_proxy"])
    return answers


def answer_questions(summary: Summary) -> dict[str, str]:
    """Return the four questions and their answers."""
    return {
        "How accurate is it?": _describe_accuracy(summary),
        "Does it beat chance?": _describe_permutation_test(summary),
        "Which features differ between the classes?": _describe_features(summary),
        "What would more subjects give?": _describe_forecast(summary),
    }


def collect_answers(summary: Summary) -> dict[str, str]:
    """Return the answers of `answer_questions` among those that options and probabilities add."""
    accuracy, test, features, forecast = answer_questions(summary).items()
    answers = [accuracy]
    if summary["prevalence"]:
        predictive_values = performance.describe_predictive_values(summary)
        answers.append(("How often is a prediction right?", predictive_values))
    if summary["positive"] is not None or not summary["calibration"]:
        calibration = performance.describe_calibration(summary)
        answers.append(("Are its probabilities accurate?", calibration))
    if summary["test"]:
        answers.append(("How does it do on the test set?", performance.describe_test_set(summary)))
    answers.append(test)
    if summary["added_value"]:
        answers.append(("Do the features add to the covariates?", _describe_added_value(summary)))
    reliance = ("What does the model rely on?", performance.describe_reliance(summary))
    return dict([*answers, features, reliance, forecast])


def describe_added_value_test(summary: Summary) -> str:
    """Give the verdict of the test of the features, given the covariates."""
    added = summary["added_value"]
    if is_confounded(summary):
        return "This cannot be tested: the label cannot be told from the batch."
    if added["test_verdict"] == "not tested":
        return "Not tested: no permutations were requested."
    result = f"p = {added['p_value']:.2g} from {format_count(added['permutations'], 'resample')}"
    if _has_too_few_permutations(added):
        return f"Too few permutations to tell: {result}."
    if added["test_verdict"] == "borderline":
        return f"Borderline: {result}, which is within Monte Carlo error of {ALPHA}."
    if added["p_value"] > ALPHA:
        return (
            f"No good evidence that the features carry information beyond the covariates: {result}."
            " A small study can miss a real effect."
        )
    answer = f"The features carry information beyond the covariates: {result}."
    if added["difference"]["low"] <= 0:
        answer += " How much accuracy that adds is uncertain, and it may be none."
    return answer


def format_points(difference: Summary) -> str:
    """Format a difference of accuracies with its interval, such as "+8 points (-2 to +18)"."""
    estimate, low, high = (f"{100 * difference[key]:+z.0f}" for key in ("estimate", "low", "high"))
    return f"{estimate} points ({low} to {high})"


def group_ignored_columns(summary: Summary) -> dict[str, list[str]]:
    """Return the columns that were not features, by reason."""
    columns = defaultdict(list)
    for entry in summary["table"]["ignored"] if summary["table"] else []:
        columns[entry["reason"]].append(entry["column"])
    return columns


def list_notes(summary: Summary) -> list[str]:
    """Return the notes, and one more for each reason that columns were not features."""
    return summary["notes"] + [
        f"Not used: {format_list(names)} ({reason})."
        for reason, names in group_ignored_columns(summary).items()
    ]


def _has_too_few_permutations(summary: Summary) -> bool:
    return 1 / (summary["permutations"] + 1) > ALPHA


def _describe_batch(batch: Summary, chance: float) -> str:
    name = "The batch" if batch["column"] is None else repr(batch["column"])
    answer = (
        f"{name} ({batch['n_batches']:,} batches) alone predicts the label with a balanced "
        f"accuracy of {format_percent(batch['label_accuracy'])}."
    )
    if batch["confounded"]:
        answer += (
            " Batch and label are completely confounded: no analysis of this table can tell a "
            "class difference from a batch effect."
        )
    else:
        answer += " The tests below therefore permute the labels within batches."
    if batch["held_out_accuracy"] is not None:
        answer += (
            " With whole batches held out, the model's balanced accuracy is "
            f"{format_percent(batch['held_out_accuracy'])}."
        )
        if round(batch["held_out_accuracy"], 2) < round(chance, 2):
            answer += f" A batch effect can put that score below {format_percent(chance)}."
    return answer


def _describe_proxy(proxy: Summary) -> str:
    names = format_list([repr(name) for name in proxy["columns"]])
    is_single = len(proxy["columns"]) == 1
    subject = f"{names} alone" if is_single else f"The best of {names}, alone,"
    pronoun = "it" if is_single else "them"
    answer = (
        f"Possibly. {subject} predicts the label with a balanced accuracy of "
        f"{format_percent(proxy['label_accuracy'])}. If the label was defined from {pronoun}, "
        "the scores below are inflated by data leakage."
    )
    if proxy["balanced_accuracy_without"]:
        score = format_interval(proxy["balanced_accuracy_without"])
        answer += f" Without {pronoun}, the model's balanced accuracy is {score}."
    return answer


def _describe_accuracy(summary: Summary) -> str:
    answer = performance.describe_scores(summary, summary["chance"])
    answer += f" The model is {summary['model_description']}."
    if summary["added_value"]:
        answer += " These scores are for the features alone, not adjusted for the covariates."
    return answer + " These scores include any batch effect." * bool(summary["batch"])


def _describe_added_value(summary: Summary) -> str:
    added = summary["added_value"]
    return (
        f"{describe_added_value_test(summary)} Balanced accuracy is "
        f"{format_interval(added['baseline'])} from {format_list(added['covariates'])} alone, and "
        f"{format_interval(added['combined'])} with the features: a difference of "
        f"{format_points(added['difference'])}."
    )


def _describe_permutation_test(summary: Summary) -> str:
    if is_confounded(summary):
        return "This cannot be tested: the label cannot be told from the batch."
    p_value = summary["p_value"]
    count = summary["permutations"]
    result = f"p = {p_value:.2g} from {format_count(count, 'permutation')} of the labels"
    if summary["batch"]:
        result += " within batches"
    if count == 0:
        return "Not tested: no permutations were requested."
    if _has_too_few_permutations(summary):
        return f"Too few permutations to tell: {result}."
    if summary["test_verdict"] == "borderline":
        return (
            f"Borderline: {result}, which is within Monte Carlo error of {ALPHA}. More "
            "permutations would make the p-value more precise."
        )
    is_above_chance = summary["balanced_accuracy"]["low"] > summary["chance"]
    if p_value > ALPHA and summary["batch"] and is_above_chance:
        return f"No good evidence of that: {result}. The batch alone can explain the scores above."
    if p_value > ALPHA:
        return f"No good evidence of that: {result}. A small study can miss a real effect."
    verdict = "Yes" if p_value <= STRONG_EVIDENCE_P_VALUE else f"Yes, at the {ALPHA:.0%} level"
    is_minimum = round(p_value * (count + 1)) == 1
    answer = f"{verdict}: {result}{', the smallest p that so many can give' * is_minimum}."
    if not is_above_chance:
        answer += (
            " That is evidence of an association between the features and the label, though the "
            "confidence interval for this model's accuracy still reaches "
            f"{format_percent(summary['chance'])}."
        )
    return answer


def _describe_features(summary: Summary) -> str:
    if is_confounded(summary):
        return "This cannot be tested: any difference may be a batch effect."
    criterion = "significant after family-wise correction"
    if summary["batch"]:
        criterion += " within batches"
    if summary["added_value"]:
        criterion += ", given the covariates"
    names = summary["trusted_features"]
    if names:
        listed = "; ".join(names[:MAX_LISTED_FEATURES])  # a name may contain commas
        if len(names) > MAX_LISTED_FEATURES:
            listed += f"; and {len(names) - MAX_LISTED_FEATURES:,} more"
        count = f"{len(names):,} of {summary['n_features']:,}"
        if len(names) == 1:
            return f"{count} is {criterion}: {listed}."
        return f"{count} are {criterion}, strongest first: {listed}."
    if summary["permutations"] == 0:
        return "Not tested: no permutations were requested."
    if _has_too_few_permutations(summary):
        return "Too few permutations to tell."
    return f"None is {criterion}, which is usual in a small study."


def _describe_forecast(summary: Summary) -> str:
    if is_confounded(summary):
        return "More subjects help only if they put both classes in the same batches."
    sentences = [estimate["answer"] for estimate in summary["needed"]]
    if summary["can_forecast"]:
        points = [
            min(summary["forecast"], key=lambda point: abs(point["n"] - size))
            for size in (2 * summary["n_subjects"], 4 * summary["n_subjects"])
        ]
        forecasts = [f"{format_interval(point)} with {point['n']:,} subjects" for point in points]
        if summary["batch"]:
            sentences.append("The forecast includes any batch effect.")
        expectation = f"Expect a balanced accuracy (80% range) of {' and '.join(forecasts)}."
        sentences.insert(0, expectation + _explain_forecast(summary))
    elif not any(estimate["goal"] == "accuracy" for estimate in summary["needed"]):
        reason = ": the forecast is for two classes only" * (summary["positive"] is None)
        sentences.insert(0, f"This pilot cannot tell{reason}.")
    return " ".join(sentences)


def _explain_forecast(summary: Summary) -> str:
    """Return the reason, if any, why the forecast includes chance or is below the pilot's score."""
    first = summary["forecast"][0]  # The forecast increases with the sample size.
    accuracy = summary["balanced_accuracy"]["estimate"]
    explanation = ""
    if first["low"] <= 0.5:
        explanation += (
            " That assumes a signal, which this pilot does not clearly show; without one, any "
            "number of subjects gives 50%."
        )
    if round(first["estimate"], 2) < round(accuracy, 2):
        explanation += (
            f" The forecast starts below the pilot's {format_percent(accuracy)} because that score "
            "is probably high by chance (regression to the mean), not because more subjects do "
            "harm."
        )
    return explanation
