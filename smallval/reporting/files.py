"""A report's files: report.html, summary.json and any others, written all or none."""

import json
import platform
from collections.abc import Callable, Collection, Iterable, Mapping
from importlib.metadata import version
from pathlib import Path

from smallval._output import OutputDirectory
from smallval.reporting.formatting import Summary

PAGE_NAME = "report.html"
SUMMARY_NAME = "summary.json"
PACKAGES = ("smallval", "numpy", "scipy", "scikit-learn", "pandas", "numba")


def check_report_directory(
    out: str | Path,
    overwrite: bool = False,
    *,
    inputs: Iterable[str | Path | None] = (),
    extra_names: Iterable[str] = (),
    is_unmodified: Callable[[Path], bool] | None = None,
) -> OutputDirectory:
    """Return the directory `out`, or raise OSError if a report may not be written there.

    `extra_names` are the files beside report.html and summary.json. If any would replace one of
    the files `inputs`, ValueError is raised, even with `overwrite`. See `OutputDirectory` for
    `is_unmodified`.
    """
    names = [PAGE_NAME, SUMMARY_NAME, *extra_names]
    outputs = [path for name in names if (path := Path(out, name)).exists()]
    for path in map(Path, filter(None, inputs)):
        if path.exists() and any(map(path.samefile, outputs)):
            raise ValueError(f"the report would overwrite {path}: choose another `out`")
    directory = OutputDirectory(out, overwrite=overwrite, is_unmodified=is_unmodified)
    directory.check_files(names)
    return directory


def write_report_files(
    directory: OutputDirectory,
    page: str,
    summary: Summary,
    extra_files: Mapping[str, str] | None = None,
    obsolete: Collection[str] = (),
) -> Path:
    """Write `page`, `summary` and `extra_files` in `directory`, and return the page's path.

    See `OutputDirectory.write_files` for `obsolete`.
    """
    files = {PAGE_NAME: page, SUMMARY_NAME: format_json(summary) + "\n", **(extra_files or {})}
    return directory.write_files(files, obsolete)[0]


def format_json(summary: Summary) -> str:
    """Return strict JSON, in ASCII so that any terminal encoding can print it."""
    return json.dumps(summary, indent=2, allow_nan=False)


def get_software_versions() -> dict[str, str]:
    """Return the versions of Python and of the packages that a result depends on."""
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}
