"""Every public function on a real table, at the usual size and at ten times its rows or columns.

The peer of each row is the same call at the usual size. Measuring memory needs Linux.
"""

import ctypes
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat
from common import Timing, load_pilot, measure_cpu_time
from sklearn.neighbors import KNeighborsClassifier

import smallval as sv
from smallval import inference

SHAPES = [(60, 97), (600, 97), (60, 970)]

type Calls = dict[str, Callable[[], Any]]


def run_benchmarks(data_directory: Path | None) -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as directory:
        calls = []
        for shape in SHAPES:
            table = load_pilot(*shape, data_directory)
            shape_directory = Path(tempfile.mkdtemp(dir=directory))
            calls.append(
                make_array_calls(table.drop(columns="label").to_numpy(), table.label.to_numpy())
                | make_study_calls(table, shape_directory)
                | make_reader_calls(table, shape_directory)
            )
        sizes = [f"{n} × {n_features}" for n, n_features in SHAPES]
        for name, usual_call in calls[0].items():
            usual_call()  # Imports the modules, and compiles the kernels.
            (usual_seconds, usual_mb), *usages = (measure_usage(each[name]) for each in calls)
            for size, (seconds, mb) in zip(sizes[1:], usages, strict=True):
                yield Timing(name, size, sizes[0], seconds, usual_seconds, "", mb, usual_mb)


def measure_usage(call: Callable[[], Any]) -> tuple[float, float]:
    """Return the CPU time (s) of `call`, and by how much (MB) it raises the resident memory."""
    ctypes.CDLL(None).malloc_trim(0)  # Memory that the allocator retains would hide the increase.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    baseline_mb = read_peak_memory()
    seconds = measure_cpu_time(call, 0.1)
    return seconds, read_peak_memory() - baseline_mb


def read_peak_memory() -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def make_array_calls(X: np.ndarray, y: np.ndarray) -> Calls:
    n, n_features = X.shape
    evaluate = partial(sv.evaluate, X, selector=sv.TTest(), rng=0)
    estimators = [
        sv.TTest(),
        sv.MRMR(),
        sv.ForwardSelection(),
        sv.InformationGain(),
        sv.LassoSelector(),
        sv.Boruta(random_state=0),
        sv.QVT(sv.InformationGain()),
        sv.PilotModel(),
        sv.SmallSampleClassifier(),
        sv.ModelSearch([sv.PilotModel(k) for k in (5, 10, 20)]),
    ]
    return {
        "simulate": partial(sv.simulate, n, n_features=n_features, rng=0),
        "evaluate": partial(evaluate, y),
        "evaluate, three classes": partial(evaluate, add_third_class(y)),
        "evaluate, groups": partial(evaluate, y, groups=np.arange(n) // 2),
        "evaluate, leave-one-out": partial(evaluate, y, cv=sv.LeaveOneOut()),
        "evaluate, bootstrap": partial(evaluate, y, cv=sv.Bootstrap()),
        "evaluate, third-party model": partial(evaluate, y, classifier=KNeighborsClassifier()),
        "bracket": partial(sv.bracket, X, y, selector=sv.TTest(), rng=0),
        "learning_curve": partial(sv.learning_curve, X, y, [n // 2, n], selector=sv.TTest(), rng=0),
        **{f"{type(each).__name__}.fit": partial(each.fit, X, y) for each in estimators},
        "cross_validate": partial(inference.cross_validate, X, y),
        "association_test": partial(inference.association_test, X, y),
        "permutation_test": partial(inference.permutation_test, X, y, model=sv.PilotModel()),
        "compute_adjusted_p_values": partial(inference.compute_adjusted_p_values, X, y),
        "forecast_accuracy": partial(inference.forecast_accuracy, y, n_features, 0.7),
    }


def make_study_calls(table: pd.DataFrame, directory: Path) -> Calls:
    X = table.drop(columns="label")
    y = table.label
    rng = np.random.default_rng(0)
    incomplete = X.mask(rng.random(X.shape) < 0.05)
    categories = {
        name: np.where(X[name] > X[name].median(), "high", "low") for name in X.columns[::5]
    }
    return {
        "assess": partial(sv.assess, X, y),
        "assess, three classes": partial(sv.assess, X, add_third_class(y.to_numpy())),
        "assess, a covariate": partial(sv.assess, X, y, covariates=["pixel1"]),
        "assess, a test set": partial(sv.assess, X, y, test=(X + rng.random(X.shape), y)),
        "assess, groups": partial(sv.assess, X, y, np.arange(len(y)) // 2),
        "assess, 5% missing": partial(sv.assess, incomplete, y),
        "assess, 20% categorical": partial(sv.assess, X.assign(**categories), y),
        "assess, third-party model, 9 permutations": partial(
            sv.assess, X, y, model=KNeighborsClassifier(), permutations=9, jobs=1
        ),
        "compare_models": partial(sv.compare_models, X, y, ["default", "svm", "lda"], jobs=1),
        "fit_simulation": partial(sv.fit_simulation, X, y),
        "plan_sample_size, svm": partial(
            sv.plan_sample_size, [0.6] * 8, X.shape[1], target=0.7, model="svm"
        ),
        "write_report": partial(sv.write_report, sv.assess(X, y), directory / "report"),
    }


def make_reader_calls(table: pd.DataFrame, directory: Path) -> Calls:
    writers: dict[str, Callable[[Path], Any]] = {
        "csv": partial(table.to_csv, index=False),
        "csv.gz": partial(table.to_csv, index=False),
        "xlsx": partial(table.to_excel, index=False),
        "parquet": table.to_parquet,
        "sav": partial(pyreadstat.write_sav, table),
        "dta": partial(pyreadstat.write_dta, table),
        "arff": partial(write_arff, table),
    }
    calls: Calls = {}
    for suffix, write_file in writers.items():
        path = directory / f"pilot.{suffix}"
        write_file(path)
        calls[f"read_table, {suffix}"] = partial(sv.read_table, path, "label")
    return calls


def write_arff(table: pd.DataFrame, path: Path) -> None:
    attributes = "".join(f"@attribute {name} numeric\n" for name in table)
    rows = table.to_csv(index=False, header=False, lineterminator="\n")
    path.write_text(f"@relation pilot\n{attributes}@data\n{rows}", encoding="utf-8")


def add_third_class(y: np.ndarray) -> np.ndarray:
    """Move every third sample to a class of its own."""
    return np.where(np.arange(len(y)) % 3 == 0, 2, y)
