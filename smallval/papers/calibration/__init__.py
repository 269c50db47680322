"""The calibration study: the error rates of `assess`, on pilot studies whose truth is known."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from smallval._validation import check_choice, check_integer
from smallval.papers import results
from smallval.papers.calibration import (
    added_value,
    comparisons,
    coverage,
    forecasts,
    models,
    multiclass,
    permutations,
    plans,
)
from smallval.papers.calibration.targets import Target
from smallval.papers.claims import Tables
from smallval.papers.runner import run_cells

# Each module has `make_cells`, `run_cell`, `summarize_scenarios` and `check_targets`.
EXPERIMENTS: dict[str, Any] = {
    "coverage": coverage,
    "permutations": permutations,
    "forecasts": forecasts,
    "comparisons": comparisons,
    "multiclass": multiclass,
    "added_value": added_value,
    "plans": plans,
}
ANSWERS = tuple(EXPERIMENTS)


def reproduce(
    out: Path,
    *,
    jobs: int = -1,
    cache: bool = True,
    data: Path | None = None,
    overwrite: bool = False,
    answers: Sequence[str] = (*ANSWERS, "models"),
    pilots: int = 120,
    benchmarks: bool = True,
    seed: int = 0,
) -> dict[str, pd.DataFrame]:
    """Run the calibration study, and write its tables.

    Parameters
    ----------
    out : Path
        The output directory.
    jobs : int, default=-1
        The number of workers. -1 is one for each core.
    cache : bool, default=True
        Whether to store and reuse finished scenarios.
    data : Path or None, default=None
        A directory of tables. None downloads the 20 benchmarks. The microarray and clinical tables
        are used only by "models", and tables of several classes only by it and "multiclass".
    overwrite : bool, default=False
        Whether to replace files in `out` that smallval did not write, or that were modified.
    answers : sequence of str, default=all
        The experiments to run: "coverage", "permutations", "forecasts", "comparisons",
        "multiclass", "added_value", "plans" and "models". The last, the benchmark of classifiers,
        writes to `out`/models.
    pilots : int >= 1, default=120
        The number of pilot studies in a typical scenario. Costly scenarios get a fraction of it.
    benchmarks : bool, default=True
        Whether to draw pilot studies from the real tables too.
    seed : int >= 0, default=0
        The seed of every draw.

    Returns
    -------
    dict of DataFrame
        A table for each answer, with a row for each pilot study; "scenarios"; and "targets".
        If "models" is the only answer, its tables instead.

    Examples
    --------
    >>> from smallval.papers import calibration
    >>> tables = calibration.reproduce(Path("out"), pilots=10, benchmarks=False)  # doctest: +SKIP
    """
    check_integer("pilots", pilots)
    for answer in answers:
        check_choice("each answer", answer, (*ANSWERS, "models"))
    includes_models = "models" in answers
    answers = [answer for answer in answers if answer != "models"]
    if answers:
        results.check_result_directory(out, [*answers, "scenarios", "targets"], overwrite=overwrite)
    if includes_models:
        options: dict[str, Any] = {"jobs": jobs, "cache": cache, "overwrite": overwrite}
        model_tables = models.reproduce(
            Path(out, "models"), data=data, benchmarks=benchmarks, seed=seed, **options
        )
        if not answers:
            return model_tables
    tables = {}
    scenarios = []
    for answer in answers:
        experiment = EXPERIMENTS[answer]
        cells = [cell | {"seed": seed} for cell in experiment.make_cells(pilots, benchmarks, data)]
        tables[answer] = run_cells(experiment.run_cell, cells, jobs=jobs, cache=cache, label=answer)
        populations = (cell["population"] for cell in cells)
        scenarios += [(answer, each.name, each.source, each.role, each.n) for each in populations]
    tables["scenarios"] = pd.DataFrame(
        scenarios, columns=["answer", "scenario", "source", "role", "n"]
    )
    tables["targets"] = check_targets(tables)
    parameters = {"answers": answers, "pilots": pilots, "benchmarks": benchmarks, "seed": seed}
    results.save_tables(tables, out, parameters, overwrite=overwrite)
    return tables


def check_targets(tables: Tables) -> pd.DataFrame:
    """Return the targets of each experiment in `tables`, with the measured values and verdicts."""
    rows = [
        (answer, *target)
        for answer, experiment in EXPERIMENTS.items()
        if answer in tables
        for target in experiment.check_targets(tables)
    ]
    return pd.DataFrame(rows, columns=["answer", *Target._fields])
