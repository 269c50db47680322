"""The summary of a study: the content of summary.json, from which all prose is written."""

from dataclasses import replace

from smallval.reporting.files import get_software_versions
from smallval.reporting.formatting import Summary, format_count, format_software
from smallval.reporting.references import list_references
from smallval.study.reader.text import format_list
from smallval.study.report.answers import group_ignored_columns
from smallval.study.report.sample import describe_exclusions
from smallval.study.result import Assessment
from smallval.study.table import Table

FORMAT_VERSION = 1  # incremented when a key is removed or changes its meaning


def summarise(study: Assessment, table: Table | None = None) -> Summary:
    """Return the content of summary.json, without writing a file.

    Parameters
    ----------
    study : Assessment
        The result of `assess`.
    table : Table, default=None
        The result of `read_table`, if the data came from a file.

    Returns
    -------
    summary : dict
        `study.to_dict()`, with what was read, the software versions and the full methods paragraph.

    Examples
    --------
    >>> import numpy as np
    >>> from smallval.study import assess, summarise
    >>> X = np.random.default_rng(0).normal(size=(20, 3))
    >>> summary = summarise(assess(X, [0, 1] * 10, permutations=19))
    >>> summary["version"], summary["n_subjects"]
    (1, 20)
    """
    summary: Summary = {"version": FORMAT_VERSION, **study.to_dict()}
    if table and study.added_value:  # `assess` may have taken some features as covariates.
        names = [name for name in study.added_value.covariates if name in table.X]
        ignored = table.ignored | dict.fromkeys(names, "a covariate")
        table = replace(table, X=table.X.drop(columns=names), ignored=ignored)
    summary["table"] = table.to_dict() if table else None
    table_notes = [note for note in table.notes if note not in study.notes] if table else []
    summary["notes"] = table_notes + study.notes
    summary["software"] = get_software_versions()
    summary["methods"] = compose_methods_paragraph(summary)
    summary["references"] = list_references(summary["methods"])
    return summary


def compose_methods_paragraph(summary: Summary) -> str:
    """Put the data before `summary["methods"]`, and the software and seed after it."""
    classes = [
        f"“{name}” ({count:,} samples{', the positive class' * (name == summary['positive'])})"
        for name, count in summary["class_counts"].items()
    ]
    comparison = f"{', '.join(classes[:-1])} and {classes[-1]}"
    if summary["positive"] is not None:
        comparison = f"{classes[1]} with {classes[0]}"
    sentences = [
        f"We analysed {format_count(summary['n_rows'], 'sample')} from {summary['n_subjects']:,} "
        "subjects, assumed independent, with "
        f"{format_count(summary['n_features'], 'candidate feature')}, comparing {comparison}."
    ]
    if summary["table"] and summary["table"]["rows_left_out"]:
        excluded = format_count(summary["table"]["rows_left_out"], "row")
        sentences.append(f"We excluded {excluded} ({describe_exclusions(summary['table'])}).")
    ignored = [name for names in group_ignored_columns(summary).values() for name in names]
    if ignored:
        sentences.append(f"Columns not used as features: {format_list(ignored)}.")
    sentences += [summary["methods"], format_software(summary["software"], summary["seed"])]
    return " ".join(sentences)
