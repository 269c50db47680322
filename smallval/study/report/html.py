"""The page of an assessment: its figures, and the variables of report.html.j2."""

from collections.abc import Sequence
from functools import partial

from smallval.plots import study as plots
from smallval.reporting.formatting import Summary, format_percent
from smallval.reporting.page import render_figure, render_page
from smallval.reporting.references import cite_sources, list_references
from smallval.study.description import MAX_DESCRIBED_COUNT
from smallval.study.methods import is_confounded
from smallval.study.reader.text import format_list
from smallval.study.report import answers, performance, sample
from smallval.study.report.tripod import build_checklist


def render_report(summary: Summary, null_scores: Sequence[float], observed_score: float) -> str:
    """Return the page for `summary` and the permutation test's null and observed scores."""
    is_association_test = summary["test_statistic"] == "association"
    checklist_citation = cite_sources("collins2024")
    return render_page(
        __package__,
        "report.html.j2",
        summary=summary,
        table=summary["table"],
        added=summary["added_value"],
        sample=answers.describe_sample(summary),
        confounders=answers.describe_confounders(summary),
        answers=answers.collect_answers(summary),
        ignored=answers.group_ignored_columns(summary),
        is_confounded=is_confounded(summary),
        is_association_test=is_association_test,
        null_scores=null_scores,
        observed_score=observed_score,
        max_described_count=MAX_DESCRIBED_COUNT,
        checklist=build_checklist(summary),
        checklist_citation=checklist_citation,
        checklist_reference=list_references(checklist_citation)[0],
        figures=_render_figures(summary, null_scores, observed_score),
        describe_added_value_test=answers.describe_added_value_test,
        describe_calibration=performance.describe_calibration,
        describe_exclusions=sample.describe_exclusions,
        describe_missing_data=sample.describe_missing_data,
        describe_reliance=performance.describe_reliance,
        format_list=format_list,
        format_points=answers.format_points,
        format_predictive_value=performance.format_predictive_value,
        format_statistic="{:.1f}".format if is_association_test else format_percent,
        format_statistics=sample.format_statistics,
    )


def _render_figures(
    summary: Summary, null_scores: Sequence[float], observed_score: float
) -> dict[str, str]:
    """Return the data URL of each figure that the page shows."""
    plotters = {"effects": partial(plots.plot_effects, summary)}
    for prefix, scores in [("", summary), ("external_", summary.get("external"))]:
        if scores and scores["roc"]:
            plotters[f"{prefix}roc"] = partial(plots.plot_roc, scores)
        if scores and scores["calibration"]:
            plotters[f"{prefix}calibration"] = partial(plots.plot_calibration, scores)
    if not is_confounded(summary):
        plotters["forecast"] = partial(plots.plot_forecast, summary)
        if len(null_scores):
            plotters["test"] = partial(
                plots.plot_permutation_test, null_scores, observed_score, summary["test_statistic"]
            )
    heights = plots.get_figure_heights(summary)
    return {
        name: render_figure(plot, heights[name.removeprefix("external_")])
        for name, plot in plotters.items()
    }
