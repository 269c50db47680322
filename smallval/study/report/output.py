"""Write report.html, summary.json and predictions.csv."""

from collections.abc import Iterable
from pathlib import Path

from smallval._output import OutputDirectory, compute_digest
from smallval.reporting.files import check_report_directory, write_report_files
from smallval.reporting.formatting import Summary
from smallval.reporting.spreadsheet import format_csv
from smallval.study.report.stored import is_unmodified_output
from smallval.study.report.summary import summarise
from smallval.study.result import Assessment
from smallval.study.table import Table

PREDICTIONS_NAME = "predictions.csv"


def check_study_directory(
    out: str | Path,
    overwrite: bool = False,
    inputs: Iterable[str | Path | None] = (),
    has_predictions: bool = False,
) -> OutputDirectory:
    """Call `check_report_directory` for the files of an assessment."""
    return check_report_directory(
        out,
        overwrite,
        inputs=inputs,
        extra_names=[PREDICTIONS_NAME] if has_predictions else [],
        is_unmodified=is_unmodified_output,
    )


def write_report(
    study: Assessment, out: str | Path, table: Table | None = None, *, overwrite: bool = False
) -> Summary:
    """Write report.html, summary.json and, for a test set, predictions.csv: all or none.

    Without a test set, an earlier predictions.csv is deleted if it is unmodified and no input.
    Otherwise it is kept, and a note says that it is not this report's.

    Parameters
    ----------
    study : Assessment
        The result of `assess`.
    out : str or Path
        The output directory. It is created if necessary.
    table : Table, default=None
        The result of `read_table`, if the data came from a file. The report then lists what was
        read and ignored.
    overwrite : bool, default=False
        Whether to replace a file that smallval did not write, or that has been modified since.
        An unmodified earlier report is always replaced.

    Returns
    -------
    summary : dict
        The content of summary.json.

    Raises
    ------
    FileExistsError
        If a file would be lost and `overwrite` is False.
    ValueError
        If a file to write is one that the study was read from, even with `overwrite`.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> from smallval.study import assess, write_report
    >>> X = np.random.default_rng(0).normal(size=(20, 3))
    >>> study = assess(X, [0, 1] * 10, permutations=19)
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     write_report(study, directory)["n_subjects"]
    20
    """
    predictions = study.predictions
    directory = check_study_directory(out, overwrite, study.input_paths, predictions is not None)
    from smallval.study.report.html import render_report  # Matplotlib is slow to import

    summary = summarise(study, table)
    obsolete = []
    if predictions is None and _has_disposable_predictions(directory, study.input_paths):
        obsolete.append(PREDICTIONS_NAME)
    elif predictions is None and (directory.path / PREDICTIONS_NAME).exists():
        summary["notes"].append(
            f"The {PREDICTIONS_NAME} in this directory is not from this analysis. It was kept "
            "because it is an input, or differs from what smallval wrote."
        )
    test = study.permutation
    page = render_report(summary, test.null.tolist(), float(test.statistic))
    extra_files = {}
    if predictions is not None:
        is_unnamed = predictions.index.names == [None]
        predictions = predictions.rename_axis("row") if is_unnamed else predictions
        extra_files[PREDICTIONS_NAME] = format_csv(predictions.reset_index())
    write_report_files(directory, page, summary, extra_files, obsolete)
    return summary


def _has_disposable_predictions(directory: OutputDirectory, inputs: Iterable[Path]) -> bool:
    """Return whether predictions.csv is as smallval wrote it, and is none of the files `inputs`."""
    path = directory.path / PREDICTIONS_NAME
    if compute_digest(path) != directory.read_manifest().get(PREDICTIONS_NAME):
        return False
    return not any(each.exists() and each.samefile(path) for each in inputs)
