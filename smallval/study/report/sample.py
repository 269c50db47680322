"""The sample in words: its exclusions, its missing values and its table of characteristics."""

from smallval.reporting.formatting import Summary, format_count, format_percent
from smallval.study.reader.text import format_list


def describe_exclusions(table: Summary) -> str:
    """Count the rows that `table` left out by their class, such as "17 “QC”, 2 unlabelled"."""
    counts = table["classes_left_out"]
    causes = [f"{count:,} “{name}”" for name, count in counts.items()]
    unlabelled_count = table["rows_left_out"] - sum(counts.values())
    return format_list(causes + [f"{unlabelled_count:,} unlabelled"] * bool(unlabelled_count))


def describe_missing_data(missing: Summary, row_count: int, feature_count: int) -> str:
    """Put into words the record `missing` of a table with these counts of rows and features."""
    if not missing["n_cells"]:
        return "No feature value is missing."
    cell_count = row_count * feature_count
    text = (
        f"Missing feature values: {missing['n_cells']:,} of {cell_count:,} "
        f"({_format_small_percent(missing['n_cells'] / cell_count)}), in {missing['n_rows']:,} of "
        f"{format_count(row_count, 'row')} and {missing['n_features']:,} of "
        f"{format_count(feature_count, 'feature')}."
    )
    fractions = missing["fraction_by_class"].items()
    if len(fractions) > 1:
        listed = ", ".join(f"{name} {_format_small_percent(value)}" for name, value in fractions)
        text += f" By class: {listed}."
    listed = "; ".join(f"{name} ({count:,})" for name, count in missing["most_missing"].items())
    return f"{text} Most often missing: {listed}."


def format_statistics(statistics: Summary) -> tuple[str, str]:
    """Return a median and its quartiles, or a count and its percentage."""
    if not statistics["n"]:
        return "no values", ""
    if "count" in statistics:
        return f"{statistics['count']:,}", format_percent(statistics["count"] / statistics["n"])
    median, low, high = (_format_value(statistics[key]) for key in ("median", "low", "high"))
    return median, f"{low} to {high}" if statistics["low"] < 0 else f"{low}–{high}"


def _format_value(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:z.3g}"


def _format_small_percent(fraction: float) -> str:
    return "under 0.1%" if 0 < fraction < 0.001 else f"{fraction:.1%}"
