"""The figures of a study's report, drawn from its summary (`Assessment.to_dict()`)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

from smallval.plots.style import BLUE, GREY, ORANGE, PALETTE

type Summary = dict[str, Any]

MAX_PLOTTED_EFFECTS = 12
SCORE_NAMES = {
    "balanced_accuracy": "Balanced accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "auc": "AUC",
}
_FIGURE_WIDTH = 6.4
_FIGURE_HEIGHTS = {"scores": 2.1, "test": 2.6, "forecast": 3.2, "roc": 3.6, "calibration": 3.6}
_LINE_STYLES = ("-", "--", "-.")


def get_figure_heights(summary: Summary) -> dict[str, float]:
    """Return the height in inches of each figure, by name."""
    row_count = min(len(summary["effects"]), MAX_PLOTTED_EFFECTS)
    return _FIGURE_HEIGHTS | {"effects": 1.2 + 0.26 * row_count}


def plot_scores(summary: Summary, ax: Axes | None = None) -> Axes:
    """Plot the scores with their 95% confidence intervals, on `ax` or a new figure."""
    ax = ax or create_axes(_FIGURE_HEIGHTS["scores"])
    intervals = {name: summary[key] for key, name in SCORE_NAMES.items() if summary[key]}
    if summary["positive"] is None:
        intervals |= {f"Recall of {name}": each for name, each in summary["recalls"].items()}
    scores = pd.DataFrame(intervals.values())
    ax.hlines(scores.index, scores.low, scores.high, color=BLUE, linewidth=2.5, clip_on=False)
    ax.plot(scores.estimate, scores.index, "o", color=BLUE, markersize=8, clip_on=False)
    ax.axvline(summary["chance"], color=GREY, linestyle="--", linewidth=1)
    label_rows(ax, list(intervals))
    ax.set(xlim=(0, 1), xlabel="Score on held-out subjects")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return ax


def plot_roc(scores: Summary, ax: Axes | None = None) -> Axes:
    """Plot the ROC curves of a summary or of its `external`, on `ax` or a new figure."""
    ax = ax or create_axes(_FIGURE_HEIGHTS["roc"])
    for index, curve in enumerate(scores["roc"].values()):
        rates = curve["false_positive_rate"], curve["true_positive_rate"]
        ax.plot(*rates, **_get_class_style(index))
    if scores["auc"]:
        sensitivity = scores["sensitivity"]
        specificity = scores["specificity"]
        x = 1 - specificity["estimate"]
        y = sensitivity["estimate"]
        ax.plot([1 - specificity["high"], 1 - specificity["low"]], [y, y], color=ORANGE)
        ax.plot([x, x], [sensitivity["low"], sensitivity["high"]], color=ORANGE)
        ax.plot(x, y, "o", color=ORANGE)
    _format_unit_square(ax, "1 − specificity", "Sensitivity", list(scores["roc"]))
    return ax


def plot_calibration(scores: Summary, ax: Axes | None = None) -> Axes:
    """Plot the calibration curves of a summary or of its `external`, on `ax` or a new figure."""
    ax = ax or create_axes(_FIGURE_HEIGHTS["calibration"])
    for index, calibration in enumerate(scores["calibration"].values()):
        curve = pd.DataFrame(calibration["curve"])
        ax.plot(curve.predicted, curve.observed, marker="o", **_get_class_style(index))
        if len(scores["calibration"]) == 1:
            ax.vlines(curve.predicted, curve.low, curve.high, color=BLUE, linewidth=1.2)
    names = list(scores["calibration"])
    _format_unit_square(ax, "Predicted probability", "Observed frequency", names)
    return ax


def plot_permutation_test(
    null: Sequence[float],
    observed: float,
    statistic_name: str = "balanced accuracy",
    ax: Axes | None = None,
) -> Axes:
    """Plot the null distribution and the observed statistic, on `ax` or a new figure."""
    ax = ax or create_axes(_FIGURE_HEIGHTS["test"])
    if statistic_name == "association":
        bins = np.histogram_bin_edges(null, 30)
        ax.set(xlabel="Association with the label (null standard deviations)")
    else:
        values = np.unique(np.round(null, 9))
        # A small study has few possible scores, so every bin must cover equally many of them.
        step = np.diff(values).min(initial=0.025)
        bin_width = step * np.ceil(0.02 / step)
        bins = np.arange(values[0] - step / 2, values[-1] + bin_width, bin_width)
        ax.set(xlim=(0, 1), xlabel="Balanced accuracy")
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.hist(null, bins=bins.tolist(), color=GREY, alpha=0.6, label="Permuted labels")
    ax.axvline(observed, color=BLUE, linewidth=2.5, label="Observed labels", clip_on=False)
    ax.set(ylabel="Permutations")
    ax.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    _add_legend(ax)
    return ax


def plot_effects(summary: Summary, ax: Axes | None = None) -> Axes:
    """Plot the largest effect sizes, raw and shrunk, on `ax` or a new figure."""
    ax = ax or create_axes(get_figure_heights(summary)["effects"])
    effects = pd.DataFrame(summary["effects"][:MAX_PLOTTED_EFFECTS])
    for rows, color, face_color, label in [
        (effects[effects.trusted], BLUE, BLUE, "Significant"),
        (effects[~effects.trusted], GREY, "white", "Not significant"),
    ]:
        if len(rows):
            ax.hlines(rows.index, rows.low, rows.high, color=color, linewidth=2)
            ax.plot(rows.shrunk, rows.index, "o", color=color, mfc=face_color, label=label)
    ax.plot(effects.effect, effects.index, "x", color=ORANGE, label="Raw")
    ax.axvline(0, color=GREY, linestyle="--", linewidth=1)
    if summary["positive"] is None:
        pairs = zip(effects.feature, effects["class"], strict=True)
        names = [f"{truncate_name(name, 16)} ({truncate_name(label, 10)})" for name, label in pairs]
        direction = "the named class"
    else:
        names = [truncate_name(name, 22) for name in effects.feature]
        direction = f"“{truncate_name(summary['positive'], 14)}”"
    label_rows(ax, names)
    ax.set_xlabel(
        f"Standardised mean difference\n(positive: higher in {direction})", parse_math=False
    )
    _add_legend(ax)
    return ax


def plot_forecast(summary: Summary, ax: Axes | None = None) -> Axes:
    """Plot the learning curve and the forecast with its 80% range, on `ax` or a new figure."""
    ax = ax or create_axes(_FIGURE_HEIGHTS["forecast"])
    curve = pd.DataFrame(summary["learning_curve"])
    forecast = pd.DataFrame(summary["forecast"])
    n = summary["n_subjects"]
    accuracy = summary["balanced_accuracy"]
    if len(curve):
        ax.plot(curve.n, curve.accuracy, "o-", color=GREY, markersize=4, label="Subsamples")
    ax.vlines(n, accuracy["low"], accuracy["high"], color=BLUE, linewidth=2)
    ax.plot(n, accuracy["estimate"], "o", color=BLUE, label="This study")
    if len(forecast):
        ax.fill_between(forecast.n, forecast.low, forecast.high, color=ORANGE, alpha=0.25, lw=0)
    if summary["can_forecast"]:
        ax.plot(forecast.n, forecast.estimate, color=ORANGE, linewidth=2, label="Forecast")
    for estimate in summary["needed"]:
        if estimate["goal"] == "accuracy":
            ax.axhline(estimate["value"], color="black", linestyle=":", linewidth=1, label="Target")
    ax.axhline(summary["chance"], color=GREY, linestyle="--", linewidth=1)
    ax.set(xscale="log", xlabel="Sample size (subjects)", ylabel="Balanced accuracy")
    ax.set_ylim(min(summary["chance"] - 0.05, ax.get_ylim()[0]), 1.01)
    left, right = ax.get_xlim()
    ticks = [size for size in (n // 4, n // 2, n, 2 * n, 4 * n, 10 * n) if left < size <= right]
    ax.set_xticks(ticks, [f"{size:,}" for size in ticks])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    _add_legend(ax)
    return ax


def create_axes(height: float) -> Axes:
    import matplotlib.pyplot as plt  # the report passes its own axes, and so needs no backend

    return plt.subplots(figsize=(_FIGURE_WIDTH, height))[1]


def _get_class_style(index: int) -> dict[str, Any]:
    return {
        "color": PALETTE[index % len(PALETTE)],
        "linestyle": _LINE_STYLES[index % len(_LINE_STYLES)],
        "linewidth": 2,
    }


def _format_unit_square(ax: Axes, x_label: str, y_label: str, class_names: list[str]) -> None:
    """Add the diagonal, percentage axes and, for several classes, a legend of the first lines."""
    if len(class_names) > 1:
        labels = [truncate_name(name, 14) for name in class_names]
        font_size = min(9.9, 120 / len(labels))  # Twenty entries must fit the height.
        legend = ax.legend(
            ax.lines, labels, loc="upper left", bbox_to_anchor=(1, 1), fontsize=font_size
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    else:
        ax.set_aspect(1)  # With a legend beside the axes, this would clip it and the label.
    ax.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=x_label, ylabel=y_label)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticks([0, 0.25, 0.5, 0.75, 1], ["0%", "25%", "50%", "75%", "100%"])


def label_rows(ax: Axes, names: list[str]) -> None:
    ax.set_yticks(range(len(names)), names, parse_math=False)  # a name may contain "$"
    ax.set_ylim(len(names) - 0.5, -0.5)


def _add_legend(ax: Axes) -> None:
    ax.legend(
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=4,
        borderaxespad=0,
        columnspacing=1,
        handlelength=1.2,
        handletextpad=0.4,
    )


def truncate_name(name: str, max_length: int) -> str:
    """Drop unprintable characters, and shorten the middle of a name over `max_length`."""
    name = "".join(filter(str.isprintable, name))
    return name if len(name) <= max_length else f"{name[: max_length - 7]}…{name[-6:]}"
