"""The report of a sample-size plan: its answers, its paragraph for a grant, and its files."""

import re
from collections import Counter
from functools import partial
from pathlib import Path

from smallval.inference import DESIGN_EFFECT, SampleSizePlan
from smallval.reporting.files import (
    check_report_directory,
    get_software_versions,
    write_report_files,
)
from smallval.reporting.formatting import (
    Summary,
    format_count,
    format_percent,
    format_software,
    format_terminal_text,
)
from smallval.reporting.references import cite_sources, list_references
from smallval.study.report.comparison import SOURCES_BY_DESCRIPTION
from smallval.study.table import Table

FORMAT_VERSION = 1  # Incremented when a key is removed or changes its meaning.
FIGURE_HEIGHT = 3.0  # In inches.
MAX_LISTED_EFFECTS = 4


def write_plan_report(
    plan: SampleSizePlan, out: str | Path, table: Table | None = None, *, overwrite: bool = False
) -> Summary:
    """Write a plan's report.html and summary.json: both, or on any failure neither.

    Parameters
    ----------
    plan : SampleSizePlan
        The result of `plan_sample_size`.
    out : str or Path
        The output directory. It is created if necessary.
    table : Table, default=None
        The result of `read_table`, if the pilot came from a file. The report then has its notes.
    overwrite : bool, default=False
        Whether to replace a file that smallval did not write, or that has been modified since.

    Returns
    -------
    summary : dict
        The content of summary.json: `plan.to_dict()`, with what was read, the software versions,
        the notes, the paragraph for a grant ("methods") and its references.

    Examples
    --------
    >>> import tempfile
    >>> import smallval as sv
    >>> plan = sv.plan_sample_size([1.2] * 4, 20, target=0.75, model="svm")
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     sv.write_plan_report(plan, directory)["n"] == plan.n
    True
    """
    directory = check_report_directory(out, overwrite)
    summary: Summary = {"version": FORMAT_VERSION, **plan.to_dict()}
    summary["table"] = table.to_dict() if table else None
    summary["notes"] = _list_notes(plan, table)
    summary["software"] = get_software_versions()
    summary["methods"] = _describe_methods(summary)
    summary["references"] = list_references(summary["methods"])
    write_report_files(directory, _render_report(plan, summary), summary)
    return summary


def format_plan(summary: Summary) -> str:
    """Return the assumptions, the answers and the notes as wrapped plain text."""
    return format_terminal_text(
        _describe_inputs(summary), _answer_questions(summary), summary["notes"]
    )


def _render_report(plan: SampleSizePlan, summary: Summary) -> str:
    from smallval.plots.planning import plot_assurance, plot_plan  # Matplotlib is slow to import.
    from smallval.reporting.page import render_figure, render_page

    return render_page(
        __package__,
        "plan.html.j2",
        summary=summary,
        inputs=_describe_inputs(summary),
        answers=_answer_questions(summary),
        is_from_pilot=plan.is_from_pilot,
        format_exact_percent=_format_exact_percent,
        assurance_figure=render_figure(partial(plot_assurance, plan), FIGURE_HEIGHT),
        accuracy_figure=render_figure(partial(plot_plan, plan), FIGURE_HEIGHT),
    )


def _answer_questions(summary: Summary) -> dict[str, str]:
    high = summary["n_high"]
    size_range = f"{summary['n_low']:,} " + ("or more" if high is None else f"to {high:,}")
    bayes = f" No model can exceed {format_percent(summary['bayes_accuracy'])}, the Bayes accuracy."
    return {
        "How many subjects do I need?": (
            f"{_describe_size(summary)}. With that many, {_describe_goal(summary)}. The "
            f"simulation's own uncertainty allows {size_range} (95% interval)."
        ),
        "How accurate will the model be?": (
            f"{format_percent(summary['accuracy'])} on average."
            + bayes * (summary["inputs"]["pilot_subjects"] is None)
        ),
        "Will the study beat chance?": (
            f"The power of the permutation test at the 5% level is {_format_power(summary)}."
        ),
        "How precise will its estimate be?": (
            "The 95% confidence interval of the cross-validated balanced accuracy will be about "
            f"{100 * summary['interval_width']:.0f} percentage points wide, so a study that "
            "reaches the target may not be able to show that it did."
        ),
    }


def _list_notes(plan: SampleSizePlan, table: Table | None) -> list[str]:
    notes = [*table.notes] if table else []
    if plan.is_from_pilot:
        notes.append(
            "The plan assumes that new subjects are recruited and measured as the pilot's were. "
            "A pilot that is followed up because it scored well overstates the accuracy, so plan "
            "for a target below its score too."
        )
    else:
        notes.append(
            "The plan is only as good as the assumed effects, and published effects are often "
            "overestimates. Plan for smaller ones too."
        )
    if plan.inputs["correlation"]:
        notes.append(
            "Every pair of features has the same correlation, so a model can use the uninformative "
            "ones to cancel noise. If only the informative features are correlated, this plan is "
            "too small."
        )
    if table and table.batches is not None:
        notes.append(
            "The pilot has batches, and the simulated studies have none. Any batch effect that "
            "goes with the label counts as signal."
        )
    if plan.n_high is None:
        notes.append(
            "The size is imprecise, because the accuracy gains little from more subjects at this "
            "target. A slightly lower target may need far fewer."
        )
    if plan.n == plan.curve.n.min():
        notes.append("Fewer subjects may suffice, but no smaller study was simulated.")
    return notes


def _describe_methods(summary: Summary) -> str:
    """Return a paragraph for a grant application."""
    inputs = summary["inputs"]
    description = re.sub(r" \([A-Z]\w+\)$", "", inputs["model_description"])  # A class name.
    sources = SOURCES_BY_DESCRIPTION.get(inputs["model_description"], [])
    study_count = max(row["studies"] for row in summary["curve"])
    sentences = [
        f"We determined the sample size by simulation {cite_sources('morris2019')}, for the "
        f"accuracy of the classifier that the study will train {cite_sources('dobbin2007')}.",
        _describe_population(summary),
    ]
    if inputs["pilot_subjects"] is not None:
        sentences.append(
            "Its marginal distributions were the pilot's, its correlations were shrunk to a low "
            "rank, and its effects were drawn from their empirical Bayes posterior "
            f"{cite_sources('efron2008')} and scaled to the posterior of the pilot's "
            "cross-validated accuracy, so the plan allows for the pilot's uncertainty."
        )
    model = f"{description} {cite_sources(*sources)}" if sources else description
    sentences += [
        f"In each simulated study we fitted the whole pipeline, {model}, and computed its true "
        f"balanced accuracy {cite_sources('brodersen2010')} on new subjects.",
        f"With {_describe_size(summary)}, {_describe_goal(summary)} (the assurance; "
        f"{cite_sources('ohagan2005')[1:-1]}), estimated from {study_count:,} simulated studies.",
        f"The expected balanced accuracy is {format_percent(summary['accuracy'])}.",
        "A permutation test of association at the 5% level will have a power of "
        f"{_format_power(summary)}, and the 95% confidence interval of the cross-validated "
        f"balanced accuracy, a Wilson score interval {cite_sources('wilson1927')} with a design "
        f"effect of {DESIGN_EFFECT}, will be about {100 * summary['interval_width']:.0f} "
        "percentage points wide.",
        format_software(summary["software"], inputs["seed"]),
    ]
    return " ".join(sentences)


def _describe_inputs(summary: Summary) -> str:
    return f"{_describe_population(summary)} The model is {summary['inputs']['model_description']}."


def _describe_population(summary: Summary) -> str:
    inputs = summary["inputs"]
    if inputs["pilot_subjects"] is not None:
        row_count = inputs["rows_per_subject"]
        repeats = f", with {row_count} samples from each subject" * (row_count > 1)
        return (
            "The simulated population was a Gaussian copula, fitted to a pilot study of "
            f"{inputs['pilot_subjects']:,} subjects and "
            f"{format_count(inputs['n_features'], 'feature')}{repeats}."
        )
    correlation = inputs["correlation"]
    dependence = (
        f"a within-class correlation of {correlation:g}" if correlation else "no correlation"
    )
    return (
        f"We assumed {format_count(inputs['n_features'], 'normally distributed feature')} with "
        f"{dependence}, of which {len(inputs['effects']):,} would differ between the classes by "
        f"{_describe_effects(inputs['effects'])}."
    )


def _describe_effects(effects: list[float]) -> str:
    counts = Counter(effects)
    if len(counts) == 1:
        return f"a standardised mean difference of {effects[0]:g}"
    if len(counts) > MAX_LISTED_EFFECTS:
        return f"standardised mean differences from {min(effects):g} to {max(effects):g}"
    listed = [f"{d:g} ({format_count(count, 'feature')})" for d, count in counts.items()]
    return f"standardised mean differences of {', '.join(listed[:-1])} and {listed[-1]}"


def _describe_size(summary: Summary) -> str:
    negative_count, positive_count = summary["class_sizes"]
    return f"{summary['n']:,} subjects ({positive_count:,} positive, {negative_count:,} negative)"


def _describe_goal(summary: Summary) -> str:
    return (
        f"the probability is {_format_exact_percent(summary['assurance'])} that the final model's "
        f"true balanced accuracy is at least {_format_exact_percent(summary['target'])}"
    )


def _format_exact_percent(fraction: float) -> str:
    return f"{100 * fraction:g}%"


def _format_power(summary: Summary) -> str:
    """Format the power, of which 100 simulated studies can show at most that it exceeds 95%."""
    return "over 95%" if summary["power"] == 1 else f"about {format_percent(summary['power'])}"
