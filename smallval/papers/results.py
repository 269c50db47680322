"""Result directories: tidy CSV tables, and a provenance.json with their parameters and versions."""

import json
import os
import platform
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from smallval._output import OutputDirectory
from smallval.papers.runner import LIBRARIES

STORED = Path(__file__).parent / "stored"
PROVENANCE = "provenance.json"


def check_result_directory(
    directory: str | Path, table_names: Iterable[str], *, overwrite: bool = False
) -> None:
    """Raise OSError if `save_tables` could not write `table_names`. Call it before computing."""
    file_names = [*(f"{name}.csv" for name in table_names), PROVENANCE]
    OutputDirectory(directory, overwrite=overwrite).check_files(file_names)


def save_tables(
    tables: Mapping[str, pd.DataFrame],
    directory: str | Path,
    parameters: Mapping[str, Any],
    *,
    overwrite: bool = False,
) -> None:
    """Atomically write each table to `directory` as NAME.csv, with the run's provenance.json."""
    files = {
        f"{name}.csv": table.to_csv(index=False, float_format="%.10g", lineterminator="\n")
        for name, table in tables.items()
    }
    versions = {name: version(name) for name in ("smallval", *LIBRARIES)}
    provenance = {
        "parameters": parameters,
        "tables": list(tables),
        "row_counts": {name: len(table) for name, table in tables.items()},
        "versions": {"python": platform.python_version()} | versions,
    }
    files[PROVENANCE] = json.dumps(provenance, indent=1, default=list) + "\n"
    OutputDirectory(directory, overwrite=overwrite).write_files(files)


def load(study: str | Path) -> dict[str, pd.DataFrame]:
    """Read a study's stored result tables, or those that `smallval reproduce` wrote.

    Parameters
    ----------
    study : {"qvt", "real_data", "calibration", "models", "benchmarks"}, str or Path
        The name of a study whose tables ship with the package, or a result directory. If several
        runs wrote to the directory, only the last run's tables are read.

    Returns
    -------
    tables : dict of str to DataFrame
        The tables, by name.

    Raises
    ------
    ValueError
        If the directory has no table, or if a table that its provenance.json lists is missing,
        is truncated, or has another number of rows than was written.

    Examples
    --------
    >>> from smallval.papers import results
    >>> len(results.load("qvt")["datasets"])
    20
    """
    directory = STORED / study if study in os.listdir(STORED) else Path(study)
    paths = {
        path.name.removesuffix(suffix): path
        for suffix in (".csv.gz", ".csv")  # A regenerated table takes precedence over a stored one.
        for path in sorted(directory.glob(f"*{suffix}"))
    }
    if not paths:
        raise ValueError(f"no result tables in {directory}")
    provenance = _read_provenance(directory / PROVENANCE)
    if "tables" not in provenance:
        return {name: pd.read_csv(path) for name, path in paths.items()}
    if missing := [name for name in provenance["tables"] if name not in paths]:
        raise ValueError(f"{directory / missing[0]}.csv is missing, but {PROVENANCE} lists it")
    row_counts = provenance.get("row_counts", {})
    return {name: _read_table(paths[name], row_counts.get(name)) for name in provenance["tables"]}


def _read_provenance(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes()) if path.exists() else {}
    except json.JSONDecodeError as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None


def _read_table(path: Path, expected_row_count: int | None) -> pd.DataFrame:
    """Read a table that `save_tables` wrote, and check that it is complete."""
    advice = "run `smallval reproduce` again with --overwrite"
    if path.suffix == ".csv" and not path.read_bytes().endswith(b"\n"):
        raise ValueError(f"{path} is truncated (its last line is incomplete): {advice}")
    table = pd.read_csv(path)
    if expected_row_count not in (None, len(table)):
        raise ValueError(
            f"{path} has {len(table)} rows, but {PROVENANCE} records {expected_row_count}: {advice}"
        )
    return table
