"""Figures of simulation results, with one label, color and marker per validator and selector.

A `frame` is a tidy table with an `iteration` column. Intervals are 95% t intervals across
iterations, and the plotted values are fractions, shown as percentages.
"""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator, PercentFormatter
from scipy import stats

from smallval.plots.style import BLACK, BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY
from smallval.simulation import LEVELS
from smallval.splits import Plan


class SeriesStyle(NamedTuple):
    """The legend label and the Matplotlib properties of one series."""

    label: str
    color: str
    marker: str = "o"
    linestyle: str = "-"


SERIES_STYLES = {  # Non-nested validators are red or orange, and dashed.
    "loocv": SeriesStyle("non-nested leave-one-out", RED, "o", "--"),
    "bootstrap": SeriesStyle("non-nested bootstrap", ORANGE, "^", "--"),
    "holdout": SeriesStyle("holdout", PURPLE, "D"),
    "nested_10cv": SeriesStyle("nested 10-fold", BLUE, "s"),
    "nested_loocv": SeriesStyle("nested leave-one-out", SKY, "o"),
    "nested_bootstrap": SeriesStyle("nested bootstrap", GREEN, "^"),
    "non-nested": SeriesStyle("non-nested", RED, "o", "--"),
    "nested": SeriesStyle("nested", BLUE, "s"),
    "ttest": SeriesStyle("t-test", BLUE, "o"),
    "mrmr": SeriesStyle("mRMR", GREEN, "s"),
    "sfs": SeriesStyle("forward selection", PURPLE, "^"),
}
LABELS = {name: style.label for name, style in SERIES_STYLES.items()}
COLORS = {style.label: style.color for style in SERIES_STYLES.values()}
# (color, marker) for the series that SERIES_STYLES does not list.
FALLBACK_STYLES = list(
    zip([BLUE, ORANGE, GREEN, PURPLE, RED, SKY, GREY, BLACK], "os^DvPX*", strict=True)
)
SAMPLE_ROLE_COLORS = {
    "unused": "#EEEEEE",
    "used": "#9A9A9A",
    "tested": BLACK,
    "leakage: used, then tested": RED,
}


def get_label(name: Any) -> str:
    """Return the legend label of a validator or selector. Any other name is its own label.

    Examples
    --------
    >>> get_label("sfs"), get_label("nested_5cv"), get_label("other")
    ('forward selection', 'nested 5-fold', 'other')
    """
    k_fold = re.fullmatch(r"(nested_)?(\d+)cv", str(name))
    if k_fold:
        return f"{'nested' if k_fold[1] else 'non-nested'} {k_fold[2]}-fold"
    return LABELS.get(name, str(name))


def get_level_label(level: Any) -> str:
    """Return a noun phrase for a named level, or for effect sizes as a list or as table text.

    Examples
    --------
    >>> get_level_label("low"), get_level_label([0.5, 1.0])
    ('low discriminability', 'effect sizes 0.5, 1.0')
    """
    effects = " ".join(map(str, np.atleast_1d(level)))
    if effects in LEVELS:
        return f"{effects} discriminability"
    return textwrap.shorten(f"effect sizes {effects.replace(' ', ', ')}", 36, placeholder=" …")


def assign_styles(names: Iterable[Any]) -> dict[Any, SeriesStyle]:
    """Return a style per name: its entry in `SERIES_STYLES`, or else an unused color.

    Examples
    --------
    >>> styles = assign_styles(["nested_10cv", "nested_5cv"])
    >>> styles["nested_10cv"].color == styles["nested_5cv"].color
    False
    """
    names = list(names)
    used_colors = {SERIES_STYLES[name].color for name in names if name in SERIES_STYLES}
    unused = cycle(style for style in FALLBACK_STYLES if style[0] not in used_colors)
    return {
        name: SERIES_STYLES.get(name) or SeriesStyle(get_label(name), *next(unused))
        for name in names
    }


def make_panels(
    titles: Sequence[str], columns: int = 0, height: float = 2.9, **subplot_options: Any
) -> list[Axes]:
    """Create a figure with one panel per title.

    Parameters
    ----------
    titles : sequence of str
        Panel titles, in reading order.
    columns : int, default=0
        Largest number of panels in a row; 0 puts all of them in one row.
    height : float, default=2.9
        Height of a row, in inches.
    **subplot_options
        Passed to `matplotlib.pyplot.subplots`, such as `sharex`.

    Returns
    -------
    list of Axes
        One per title.
    """
    n_columns = min(columns or len(titles), len(titles))
    n_rows = -(-len(titles) // n_columns)
    size = (7.6 if n_columns > 1 else 6.4, 0.5 + height * n_rows)
    _, grid = plt.subplots(n_rows, n_columns, figsize=size, squeeze=False, **subplot_options)
    axes = list(grid.flat)
    for ax, title in zip(axes, titles, strict=False):
        ax.set(title=title, axisbelow=True)
    for ax in axes[len(titles) :]:
        ax.remove()
    return axes[: len(titles)]


def plot_curves(
    ax: Axes, frame: pd.DataFrame, y: str, hue: str, x: str = "n", **line_options: Any
) -> None:
    """Plot mean curves with confidence bands, on a logarithmic x axis.

    Parameters
    ----------
    ax : Axes
        Panel to draw in.
    frame : DataFrame
        The results.
    y, hue, x : str
        Columns of the values, the series and the counts; `x` defaults to "n".
    **line_options
        Passed to `Axes.plot`, in place of the series' own properties.
    """
    for style, rows in _group_series(frame, hue):
        summary = compute_mean_and_margin(rows, [x], y).sort_index()
        mean = summary["mean"]
        margin = summary["margin"]
        ax.plot(mean, markersize=3, linewidth=1.3, **(style._asdict() | line_options))
        ax.fill_between(
            mean.index, mean - margin, mean + margin, color=style.color, alpha=0.17, linewidth=0
        )
    format_count_axis(ax, "sample size" if x == "n" else x)
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def plot_intervals(ax: Axes, frame: pd.DataFrame, x: str, row: str, hue: str) -> None:
    """Plot means with horizontal confidence intervals, in percentage points.

    Parameters
    ----------
    ax : Axes
        Panel to draw in.
    frame : DataFrame
        The results.
    x, row, hue : str
        Columns of the values, the categories on the y axis and the series.
    """
    categories = pd.Index(frame[row].unique())
    series = _group_series(frame, hue)
    has_overlap = frame.groupby(row)[hue].nunique().max() > 1
    for index, (style, rows) in enumerate(series):
        summary = 100 * compute_mean_and_margin(rows, [row], x)
        offset = 0.6 * (index - (len(series) - 1) / 2) / len(series) if has_overlap else 0
        ax.errorbar(
            summary["mean"],
            categories.get_indexer(summary.index) + offset,
            xerr=summary["margin"],
            fmt=style.marker,
            color=style.color,
            label=style.label,
            markersize=4.5,
        )
    ax.set_yticks(range(len(categories)), [get_label(name) for name in categories])
    ax.set_ylim(len(categories) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.axvline(0, color=GREY, linewidth=1)


def plot_histograms(ax: Axes, frame: pd.DataFrame, x: str, hue: str, step: float = 0.05) -> None:
    """Plot one histogram per series.

    Parameters
    ----------
    ax : Axes
        Panel to draw in.
    frame : DataFrame
        One row per replicate and series.
    x, hue : str
        Columns of the values and the series.
    step : float, default=0.05
        Bin width. The bins are centred on its multiples.
    """
    import seaborn as sns  # Imported here, because most chapters draw no histogram.

    bins = np.arange(-step / 2, 1 + step, step) + 1e-9  # A value on an edge goes in the lower bin.
    for style, rows in _group_series(frame, hue):
        values = rows[x].to_numpy()
        sns.histplot(x=values, bins=bins, color=style.color, label=style.label, alpha=0.7, ax=ax)
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set(xlabel=x, ylabel="replicates")


def format_count_axis(ax: Axes, label: str = "sample size") -> None:
    """Make the x axis logarithmic, with ticks in plain notation."""
    ax.set(xscale="log", xlabel=label)
    low, high = ax.dataLim.intervalx
    multiples = (1, 2, 5) if high < 100 * low else (1, 3) if high < 1000 * low else (1,)
    ax.xaxis.set_major_locator(LogLocator(subs=multiples))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    ax.xaxis.set_minor_locator(NullLocator())


def format_points_axis(ax: Axes, label: str) -> None:
    """Show the y axis, a difference of fractions, in percentage points with a line at zero."""
    ax.yaxis.set_major_formatter(
        FuncFormatter(lambda value, _: f"{100 * value:zg}".replace("-", "−"))
    )
    ax.set(ylabel=f"{label}\n(percentage points)")
    plot_reference_line(ax, 0)


def plot_reference_line(ax: Axes, value: float, label: str | None = None) -> None:
    """Draw a dotted horizontal line at `value`."""
    ax.axhline(value, color=BLACK, linestyle=":", linewidth=1.1, label=label)


def add_legend(ax: Axes, columns: int = 3) -> None:
    """Put the legend of `ax` above its figure."""
    ax.figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=columns)


def plot_split_diagram(plans: Mapping[str, tuple[Plan, str]], n_splits: int = 3) -> None:
    """Show which samples each validator uses for selection, training and testing.

    Parameters
    ----------
    plans : mapping of str to (Plan, str)
        Each validator's splits and its value of `select_on`.
    n_splits : int, default=3
        Number of splits to show.
    """
    unused, used, tested, leaked = range(len(SAMPLE_ROLE_COLORS))
    colormap = ListedColormap(list(SAMPLE_ROLE_COLORS.values()))
    axes = make_panels([get_label(name) for name in plans], columns=3, height=2.0)
    plt.gcf().set_layout_engine("constrained", hspace=0.1, wspace=0.06)
    for ax, (plan, select_on) in zip(axes, plans.values(), strict=True):
        # Each split takes three rows of the grid, and an empty row separates the splits.
        roles = np.full((4 * n_splits - 1, plan.train.shape[1]), np.nan)
        ticks: dict[float, str] = {}
        for top, counts, is_test in zip(range(0, len(roles), 4), *plan, strict=False):
            training = np.where(counts > 0, used, unused)
            selection = np.where(is_test, leaked, used) if select_on == "all" else training
            roles[top : top + 3] = selection, training, np.where(is_test, tested, unused)
            ticks |= {top + 0.5: "select", top + 1.5: "train", top + 2.5: "test"}
            for row in [top + 1] if select_on == "all" else [top, top + 1]:
                for sample in np.flatnonzero(counts > 1):
                    text = str(counts[sample])
                    ax.text(sample + 0.5, row + 0.55, text, ha="center", va="center", fontsize=6.5)
        ax.pcolormesh(roles, cmap=colormap, vmin=unused, vmax=leaked, edgecolors="white", lw=0.8)
        ax.set_yticks(list(ticks), ticks.values(), fontsize=8)
        ax.set(xticks=[], ylim=(len(roles), 0), frame_on=False)
        position = ax.get_subplotspec()
        ax.tick_params(length=0, labelleft=position is not None and position.is_first_col())
        ax.grid(False)
    handles = [Patch(color=color, label=role) for role, color in SAMPLE_ROLE_COLORS.items()]
    plt.gcf().legend(handles=handles, loc="outside upper center", ncols=4)


def plot_against_true_accuracy(frame: pd.DataFrame) -> None:
    """Scatter each replicate's estimate against its true accuracy, one panel per validator.

    Parameters
    ----------
    frame : DataFrame
        Has the columns `validator`, `accuracy` and `model_accuracy`.
    """
    series = _group_series(frame, "validator")
    axes = make_panels([style.label for style, _ in series], 3, 2.3, sharex=True, sharey=True)
    for ax, (style, rows) in zip(axes, series, strict=True):
        x = rows.model_accuracy
        ax.scatter(x, rows.accuracy, 12, style.color, marker=style.marker, alpha=0.7, linewidth=0)
        ax.axline((x.mean(), x.mean()), slope=1, color=BLACK, linestyle=":")
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter(PercentFormatter(1, decimals=0))
    plt.gcf().supxlabel("true accuracy", fontsize="medium")
    plt.gcf().supylabel("estimated accuracy", fontsize="medium")


def plot_observed_curve(ax: Axes, accuracy: pd.Series, pilot: int, style: SeriesStyle) -> None:
    """Plot the points of a learning curve, filled up to the sample size `pilot` and open beyond.

    Parameters
    ----------
    ax : Axes
        Panel to draw in.
    accuracy : Series
        Estimates, indexed by sample size.
    pilot : int
        Largest sample size used for fitting.
    style : SeriesStyle
        Gives the color and the marker.
    """
    is_fitted = accuracy.index <= pilot
    options: dict[str, Any] = {"color": style.color, "markersize": 4}
    ax.plot(accuracy[is_fitted], style.marker, label="fitted", **options)
    ax.plot(accuracy[~is_fitted], style.marker, label="held out", mfc="white", **options)
    format_count_axis(ax)
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def compute_mean_and_margin(frame: pd.DataFrame, by: list[str], value: str) -> pd.DataFrame:
    """Return each group's mean and the half-width of its 95% t interval across iterations.

    Parameters
    ----------
    frame : DataFrame
        The results. Rows of one group and iteration are averaged first.
    by : list of str
        Columns that define the groups.
    value : str
        Column to average.

    Returns
    -------
    DataFrame
        The columns `mean` and `margin`, indexed by `by`.

    Examples
    --------
    >>> frame = pd.DataFrame({"n": 10, "iteration": [0, 1, 2], "accuracy": [0.5, 0.6, 0.7]})
    >>> compute_mean_and_margin(frame, ["n"], "accuracy").loc[10].round(2).to_dict()
    {'mean': 0.6, 'margin': 0.25}
    """
    groups = frame.groupby([*by, "iteration"], sort=False)[value].mean().groupby(by, sort=False)
    margin = groups.sem() * stats.t.ppf(0.975, groups.count() - 1)
    return pd.DataFrame({"mean": groups.mean(), "margin": margin})


def _group_series(frame: pd.DataFrame, hue: str) -> list[tuple[SeriesStyle, pd.DataFrame]]:
    styles = assign_styles(frame[hue].unique())
    return [(styles[name], rows) for name, rows in frame.groupby(hue, sort=False)]
