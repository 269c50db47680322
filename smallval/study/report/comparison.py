"""The report of a model comparison: its answers, its methods paragraph and its files."""

from functools import partial
from pathlib import Path

from smallval.inference import DESIGN_EFFECT, DIFFERENCE_DESIGN_EFFECT
from smallval.models import MODEL_DESCRIPTIONS
from smallval.reporting.files import (
    check_report_directory,
    get_software_versions,
    write_report_files,
)
from smallval.reporting.formatting import (
    Summary,
    format_count,
    format_interval,
    format_percent,
    format_software,
    format_terminal_text,
)
from smallval.reporting.references import cite_sources, list_references
from smallval.study.comparison_result import Comparison
from smallval.study.methods import MODEL_DETAILS
from smallval.study.reader.text import format_list
from smallval.study.report.answers import describe_confounders, describe_subjects, list_notes
from smallval.study.table import Table

FORMAT_VERSION = 1  # incremented when a key is removed or changes its meaning
SOURCES_BY_DESCRIPTION = {text: MODEL_DETAILS[name][0] for name, text in MODEL_DESCRIPTIONS.items()}


def write_comparison_report(
    comparison: Comparison, out: str | Path, table: Table | None = None, *, overwrite: bool = False
) -> Summary:
    """Write a comparison's report.html and summary.json: both, or on any failure neither.

    Parameters
    ----------
    comparison : Comparison
        The result of `compare_models`.
    out : str or Path
        The output directory. It is created if necessary.
    table : Table, default=None
        The result of `read_table`, if the data came from a file. The report then lists what was
        ignored.
    overwrite : bool, default=False
        Whether to replace a file that smallval did not write, or that has been modified since.

    Returns
    -------
    summary : dict
        The content of summary.json: `comparison.to_dict()`, with what was read, the software
        versions, the methods paragraph and its references.

    Examples
    --------
    >>> import tempfile
    >>> import smallval as sv
    >>> data = sv.simulate(30, "high", rng=0)
    >>> comparison = sv.compare_models(data.X, data.y, ["svm", "lda"])
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     sv.write_comparison_report(comparison, directory)["verdict"]
    'no clear winner'
    """
    directory = check_report_directory(out, overwrite)
    summary: Summary = {"version": FORMAT_VERSION, **comparison.to_dict()}
    summary["table"] = table.to_dict() if table else None
    summary["software"] = get_software_versions()
    summary["methods"] = describe_comparison_methods(summary)
    summary["references"] = list_references(summary["methods"])
    write_report_files(directory, _render_report(summary), summary)
    return summary


def format_comparison(summary: Summary) -> str:
    """Return the sample, the scores, the answers and the notes as wrapped plain text."""
    rows = [("Model", "Balanced accuracy", "Behind the best (points)")] + [
        (name, format_interval(score), format_difference(lead) if lead else "")
        for name, score, lead in _rank_models(summary)
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
    answers = _describe_threats(summary) | answer_comparison_questions(summary)
    text = format_terminal_text(_describe_sample(summary), answers, list_notes(summary))
    introduction, _, rest = text.partition("\n\n")
    return "\n\n".join([introduction, "\n".join(lines), rest])


def format_difference(difference: Summary) -> str:
    """Format a difference and its interval in percentage points, such as "+4 (-9 to +17)"."""
    estimate, low, high = (f"{100 * difference[key]:+z.0f}" for key in ("estimate", "low", "high"))
    return f"{estimate} ({low} to {high})"


def answer_comparison_questions(summary: Summary) -> dict[str, str]:
    """Return the questions that a comparison answers, with their answers."""
    answers = {
        "Which model is best?": _describe_verdict(summary),
        "What score should I report for it?": (
            f"{format_interval(summary['corrected'])}, where guessing scores "
            f"{format_percent(summary['chance'])}. This is corrected for choosing "
            f"{summary['best']!r} among {len(summary['scores'])} models; its uncorrected score is "
            f"{format_percent(summary['scores'][summary['best']]['estimate'])}."
        ),
    }
    if summary["qvt"]:
        answers["Does QVT help on this table?"] = _describe_qvt(summary["qvt"])
    return answers


def describe_comparison_methods(summary: Summary) -> str:
    """Return the methods paragraph, in words that suit a paper."""
    descriptions = []
    cited: set[str] = set()
    for name, description in summary["models"].items():
        keys = [key for key in SOURCES_BY_DESCRIPTION.get(description, []) if key not in cited]
        descriptions.append(
            f"“{name}”, {description} {cite_sources(*keys) if keys else ''}".strip()
        )
        cited.update(keys)
    grouping = ", with each subject's samples in one fold" * (
        summary["n_subjects"] < summary["n_rows"]
    )
    sentences = [
        f"We compared {len(descriptions)} classifiers on {summary['n_rows']:,} samples from "
        f"{summary['n_subjects']:,} subjects, assumed independent, with "
        f"{format_count(summary['n_features'], 'candidate feature')} and the classes "
        f"{_list_classes(summary)}.",
        f"They were {'; '.join(descriptions)}.",
        f"Each was refitted from scratch on the same splits of {summary['repeats']} repeats of "
        f"stratified {summary['folds']}-fold cross-validation{grouping}, and scored by balanced "
        f"accuracy {cite_sources('brodersen2010')}.",
        f"The 95% confidence intervals are Wilson score intervals {cite_sources('wilson1927')} "
        f"with a design effect of {DESIGN_EFFECT} for overlapping training sets.",
        "Differences between models were paired within subjects. Their 95% intervals hold for all "
        f"pairs simultaneously, by the single-step max-t method {cite_sources('hothorn2008')}, "
        f"with a design effect, chosen by simulation, that fell linearly from "
        f"{DIFFERENCE_DESIGN_EFFECT:g} for a pair at chance to 1 for a perfect pair.",
        "The score of the best model was corrected for its selection by nested cross-validation "
        f"{cite_sources('varma2006')}: each fold of the first repeat was scored with the model "
        "that did best in a cross-validation of the other folds, and the result was capped at the "
        "uncorrected score.",
    ]
    if summary["verdict"] == "confounded":
        sentences.append("Batch and label were completely confounded.")
    if summary["held_out_batch_scores"]:
        sentences.append("The models were also cross-validated with whole batches held out.")
    return " ".join([*sentences, format_software(summary["software"], summary["seed"])])


def _render_report(summary: Summary) -> str:
    from smallval.plots import comparison as plots  # Matplotlib is slow to import
    from smallval.reporting.page import render_figure, render_page

    model_count = len(summary["scores"])
    return render_page(
        __package__,
        "comparison.html.j2",
        summary=summary,
        sample=_describe_sample(summary),
        threats=_describe_threats(summary),
        answers=answer_comparison_questions(summary),
        note_list=list_notes(summary),
        ranking=_rank_models(summary),
        format_difference=lambda each: format_difference(each).replace(" to ", "\xa0to\xa0"),
        score_figure=render_figure(
            partial(plots.plot_model_scores, summary), plots.get_figure_height(model_count + 1)
        ),
        difference_figure=render_figure(
            partial(plots.plot_model_differences, summary), plots.get_figure_height(model_count - 1)
        ),
    )


def _rank_models(summary: Summary) -> list[tuple[str, Summary, Summary | None]]:
    """Return each model's name, its score and the lead of the best model over it, best first."""
    best = summary["best"]
    leads = {each["second"]: each for each in summary["differences"] if each["first"] == best}
    return [(name, summary["scores"][name], leads.get(name)) for name in [best, *leads]]


def _list_classes(summary: Summary) -> str:
    return ", ".join(f"“{name}” ({count:,})" for name, count in summary["class_counts"].items())


def _describe_sample(summary: Summary) -> str:
    features = format_count(summary["n_features"], "feature")
    return f"{describe_subjects(summary)} {features}. Rows in each class: {_list_classes(summary)}."


def _describe_threats(summary: Summary) -> dict[str, str]:
    """Return a question and answer for each of the batch, confounders and label proxies."""
    answers = describe_confounders(summary | {"batch": None})
    batch = summary["batch"]
    if batch is None:
        return answers
    name = "The batch" if batch["column"] is None else repr(batch["column"])
    answer = (
        f"{name} ({batch['n_batches']:,} batches) alone predicts the label with a balanced "
        f"accuracy of {format_percent(batch['label_accuracy'])}. The scores do not adjust for "
        "that, so they may reward a model for detecting the batch."
    )
    scores = summary["held_out_batch_scores"]
    if scores:
        listed = ", ".join(f"{model!r} {format_percent(score)}" for model, score in scores.items())
        answer += f" With whole batches held out, the scores are: {listed}."
    return {"Does the batch predict the label?": answer} | answers


def _describe_verdict(summary: Summary) -> str:
    (best, _, _), (runner_up, _, lead), *_ = _rank_models(summary)
    assert lead is not None
    if summary["verdict"] == "confounded":
        return (
            f"This table cannot tell. {best!r} scored highest, but batch and label are completely "
            "confounded, so every score may measure a batch effect."
        )
    margin = (
        f"Its lead over {runner_up!r} is {format_difference(lead)} percentage points, with a 95% "
        "interval that allows for every comparison made."
    )
    if summary["verdict"] == "clear winner":
        return f"{best!r} is the clear winner, significantly better than each other model. {margin}"
    worse = [repr(name) for name in summary["scores"] if name not in summary["contenders"]]
    others = (
        f"It is significantly better only than {format_list(worse)}."
        if worse
        else "It is not significantly better than any other model."
    )
    return (
        f"No clear winner. {best!r} scored highest. {margin} {others} This is usual in a small "
        "study, and does not show that the models are equally good."
    )


def _describe_qvt(gains: list[Summary]) -> str:
    helped = [repr(each["second"]) for each in gains if each["low"] > 0]
    harmed = [repr(each["second"]) for each in gains if each["high"] < 0]
    verdicts = [f"Yes, with {format_list(helped)}."] * bool(helped)
    verdicts += [f"It does harm with {format_list(harmed)}."] * bool(harmed)
    listed = "; ".join(f"{each['second']!r} {format_difference(each)}" for each in gains)
    return (
        f"{' '.join(verdicts) or 'No clear gain or loss.'} At equal feature counts, the change in "
        f"balanced accuracy with QVT is, in percentage points: {listed}."
    )
