"""The figures of a sample-size plan."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from smallval.inference import SampleSizePlan
from smallval.plots.style import BLUE, GREY, ORANGE

FIGURE_SIZE = (6.4, 3.2)
MIN_TICK_RATIO = 1.18  # Sizes closer than this would have overlapping labels.


def plot_plan(plan: SampleSizePlan, ax: Axes | None = None) -> Axes:
    """Plot the true balanced accuracy by sample size, with the target, on `ax` or a new figure."""
    ax = ax or _create_axes()
    curve = plan.curve
    band: dict[str, Any] = {"color": BLUE, "alpha": 0.18, "linewidth": 0}
    ax.plot(curve.n, curve.accuracy, "o-", color=BLUE, markersize=4, label="Mean")
    ax.fill_between(curve.n, curve.accuracy_low, curve.accuracy_high, **band, label="Central 80%")
    ax.axhline(plan.target, color=ORANGE, linewidth=1.5, label="Target")
    if not plan.is_from_pilot:  # A pilot gives only a loose upper bound.
        ax.axhline(plan.bayes_accuracy, color=GREY, linestyle="--", linewidth=1, label="Bayes")
    ax.set(ylabel="True balanced accuracy")
    _format_axes(ax, curve, plan.n)
    return ax


def plot_assurance(plan: SampleSizePlan, ax: Axes | None = None) -> Axes:
    """Plot the fraction of studies that reach the target, by size, on `ax` or a new figure."""
    ax = ax or _create_axes()
    curve = plan.curve
    ax.vlines(curve.n, curve.assurance_low, curve.assurance_high, color=BLUE, alpha=0.5)
    ax.plot(curve.n, curve.assurance, "o-", color=BLUE, markersize=4, label="Simulated studies")
    ax.axhline(plan.assurance, color=ORANGE, linewidth=1.5, label="Required")
    ax.set(ylabel="Studies that reach the target", ylim=(-0.03, 1.03))
    _format_axes(ax, curve, plan.n)
    return ax


def _create_axes() -> Axes:
    import matplotlib.pyplot as plt  # Only here, since a report draws without pyplot.

    return plt.subplots(figsize=FIGURE_SIZE, layout="constrained")[1]


def _format_axes(ax: Axes, curve: pd.DataFrame, n: int) -> None:
    ticks = [n]
    for size in curve.n:
        if np.abs(np.log(np.divide(ticks, size))).min() > np.log(MIN_TICK_RATIO):
            ticks.append(size)
    ax.axvline(n, color=GREY, linestyle=":", linewidth=1)
    ax.set(xscale="log", xlabel="Subjects (log scale)")
    ax.set_xticks(ticks, [f"{size:,}" for size in ticks])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.yaxis.set_major_formatter(lambda value, _: f"{100 * value:z.4g}%")
    ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    ax.legend(
        loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, columnspacing=1, handlelength=1.3
    )
