"""Boruta against R's Boruta with ranger, and against BorutaPy.

The timings need `Rscript` on the path, with R's Boruta package. With `--data` they cover every
table in the directory, and otherwise two that scikit-learn ships. Our selections are also compared
with R's if a sibling directory holds `boruta-r.csv`. To run that comparison alone:

    python benchmarks/boruta.py --data DIR --reference FILE

FILE has the columns dataset, rows_per_class, column (from 0) and confirmed, which is the fraction
of ten seeds in which R confirmed the column, on the first rows of each class.
"""

import argparse
import runpy
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pandas as pd
from common import Timing, measure_cpu_time
from scipy.stats import fisher_exact, gmean
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.ensemble import RandomForestClassifier

from smallval._validation import FloatArray, IntArray
from smallval.papers.qvt import catalogue
from smallval.selection import Boruta

Table = tuple[FloatArray, IntArray]

R_SEED_COUNT = 10
OUR_SEED_COUNT = 30


def run_benchmarks(data_directory: Path | None) -> Iterator[Timing]:
    """Time the protocol's extreme sample sizes on every table, and a tenfold size on a few."""
    if data_directory is None:
        tables = [load_breast_cancer(return_X_y=True), load_digits(n_class=2, return_X_y=True)]
        note = ""
    else:
        tables = [
            catalogue.load_dataset(name, data_directory)
            for name in catalogue.list_datasets(data_directory)
        ]
        reference = next(data_directory.resolve().parent.glob("*/boruta-r.csv"), None)
        note = f"; {check_agreement(data_directory, reference, Boruta())}" if reference else ""
    Boruta().fit(*take_first_samples(tables[0], 5))  # Compiles the kernel.

    if shutil.which("Rscript"):
        yield time_against_r([take_first_samples(table, 13) for table in tables], note)
        yield time_against_r([take_first_samples(table, 33) for table in tables])
        if large_tables := [table for table in tables if np.bincount(table[1]).min() >= 130]:
            yield time_against_r(
                [take_first_samples(table, 130) for table in select_by_width(large_tables, 3)]
            )
    else:
        print("Rscript is not on the path, so R's Boruta is skipped.", file=sys.stderr)
    yield time_against_borutapy(
        [take_first_samples(table, 13) for table in select_by_width(tables, 2)]
    )


def time_against_r(tables: list[Table], note: str = "") -> Timing:
    def time_peer(X: FloatArray, y: IntArray) -> float:
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "table.csv")
            np.savetxt(path, np.column_stack([y, X]), "%.17g", ",")
            return float(
                subprocess.check_output(["Rscript", Path(__file__).with_suffix(".R"), path])
            )

    return compare_times("R Boruta with ranger", tables, time_peer, note)


def time_against_borutapy(tables: list[Table]) -> Timing:
    # This file's name shadows the package `boruta`.
    source = distribution("boruta").locate_file("boruta/boruta_py.py")
    BorutaPy = runpy.run_path(str(source))["BorutaPy"]
    peer = BorutaPy(
        RandomForestClassifier(), n_estimators=500, alpha=0.01, two_step=False, random_state=1
    )

    def time_peer(X: FloatArray, y: IntArray) -> float:
        return measure_cpu_time(partial(clone(peer).fit, X, y))

    return compare_times(
        "BorutaPy", tables, time_peer, "; BorutaPy uses the cheaper Gini importance"
    )


def compare_times(
    peer: str, tables: list[Table], time_peer: Callable[..., float], note: str
) -> Timing:
    fit = Boruta(random_state=1).fit
    time_pairs = [
        (measure_cpu_time(partial(fit, *table), 1), time_peer(*table)) for table in tables
    ]
    our_seconds, peer_seconds = np.transpose(time_pairs)
    ratios = peer_seconds / our_seconds
    widths = [X.shape[1] for X, _ in tables]
    size = f"{len(tables[0][1])} × {min(widths):,} to {max(widths):,}"
    summary = f"geometric mean of {len(tables)} tables ({min(ratios):.0f} to {max(ratios):.0f}×)"
    return Timing("Boruta", size, peer, gmean(our_seconds), gmean(peer_seconds), summary + note)


def check_agreement(data_directory: Path, reference: Path, selector: Boruta) -> str:
    """Compare how often each column is confirmed here and in R, and exit if they differ."""
    p_values = []
    r_selections = pd.read_csv(reference)
    for (name, n), confirmed_columns in r_selections.groupby(["dataset", "rows_per_class"]):
        X, y = take_first_samples(catalogue.load_dataset(name, data_directory), n)
        r_counts = np.zeros(X.shape[1], int)
        r_counts[confirmed_columns.column] = (confirmed_columns.confirmed * R_SEED_COUNT).round()
        our_counts = np.zeros(X.shape[1], int)
        for seed in range(OUR_SEED_COUNT):
            our_counts += selector.set_params(random_state=seed).fit(X, y).support_
        p_values += [
            fisher_exact(
                [[count, OUR_SEED_COUNT - count], [r_count, R_SEED_COUNT - r_count]]
            ).pvalue
            for count, r_count in zip(our_counts, r_counts, strict=True)
            if 0 < count + r_count < OUR_SEED_COUNT + R_SEED_COUNT  # Others agree in every run.
        ]
        our_mean = our_counts.sum() / OUR_SEED_COUNT
        means = f"{our_mean:.1f} here and {r_counts.sum() / R_SEED_COUNT:.1f} in R"
        print(f"{name}: columns confirmed in a run, {means}", file=sys.stderr)
    p = min(1, min(p_values) * len(p_values)) if p_values else 1
    test = f"Fisher's tests on the {len(p_values)} columns that vary, corrected p = {p:.2g}"
    if p < 0.05:
        raise SystemExit(f"Boruta's selections differ from R's ({test})")
    return f"selections agree with R's ({test})"


def take_first_samples(table: Table, n: int) -> Table:
    """Return the first `n` rows of each class, in the table's order."""
    X, y = table
    mask = np.where(y == 1, np.cumsum(y == 1), np.cumsum(y == 0)) <= n
    return X[mask], y[mask]


def select_by_width(tables: list[Table], n: int) -> list[Table]:
    """Return the middle table of each of `n` equal groups, in order of feature count."""
    ordered = sorted(tables, key=lambda table: table[0].shape[1])
    return [ordered[i] for i in sorted({int((k + 0.5) * len(ordered) / n) for k in range(n)})]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Compare Boruta's selections with R's.")
    parser.add_argument("--data", type=Path, required=True, help="the directory of tables")
    parser.add_argument("--reference", type=Path, required=True, help="R's selections")
    args = parser.parse_args()
    print(check_agreement(args.data, args.reference, Boruta()))
