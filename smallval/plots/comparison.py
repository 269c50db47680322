"""The figures of a model comparison, drawn from its summary (`Comparison.to_dict()`)."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from smallval.plots.study import create_axes, label_rows, truncate_name
from smallval.plots.style import BLUE, GREY, ORANGE

MAX_NAME_LENGTH = 22


def get_figure_height(row_count: int) -> float:
    """Return the height in inches of a figure with `row_count` intervals."""
    return 0.8 + 0.27 * row_count


def plot_model_scores(summary: dict[str, Any], ax: Axes | None = None) -> Axes:
    """Plot each model's score and interval, best first, and then the corrected score."""
    scores = sorted(summary["scores"].items(), key=lambda item: -item[1]["estimate"])
    ax = ax or create_axes(get_figure_height(len(scores) + 1))
    for row, (_, interval) in enumerate(scores):
        _plot_interval(ax, row, interval, BLUE, "o")
    _plot_interval(ax, len(scores), summary["corrected"], ORANGE, "D")
    ax.axvline(summary["chance"], color=GREY, linestyle="--", linewidth=1)
    label_rows(
        ax, [*(truncate_name(name, MAX_NAME_LENGTH) for name, _ in scores), "best, corrected"]
    )
    ax.set(xlim=(0, 1), xlabel="Balanced accuracy on held-out subjects")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return ax


def plot_model_differences(summary: dict[str, Any], ax: Axes | None = None) -> Axes:
    """Plot the lead of the best model over each other one, with its simultaneous interval."""
    differences = [each for each in summary["differences"] if each["first"] == summary["best"]]
    ax = ax or create_axes(get_figure_height(len(differences)))
    for row, difference in enumerate(differences):
        _plot_interval(ax, row, difference, BLUE if difference["significant"] else GREY, "o")
    ax.axvline(0, color=GREY, linestyle="--", linewidth=1)
    label_rows(ax, [truncate_name(each["second"], MAX_NAME_LENGTH) for each in differences])
    ax.set(xlabel="Lead of the best model (percentage points)")
    ax.xaxis.set_major_formatter(PercentFormatter(1, symbol=None))
    return ax


def _plot_interval(ax: Axes, row: int, interval: dict[str, Any], color: str, marker: str) -> None:
    ax.hlines(row, interval["low"], interval["high"], color=color, linewidth=2.5, clip_on=False)
    ax.plot(interval["estimate"], row, marker, color=color, markersize=7, clip_on=False)
