"""What the benchmarks share: the result type, timers, a real table and a peer pipeline."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from smallval.papers.qvt import catalogue

ROUND_COUNT = 3  # Interleaved rounds of a long job.
PILOT_PIPELINE = make_pipeline(
    SimpleImputer(),
    StandardScaler(),
    SelectKBest(k=10),
    SVC(kernel="linear", class_weight="balanced"),
)


class Timing(NamedTuple):
    """One row of a stored table: the time (s) and peak memory (MB) of smallval and of a peer."""

    feature: str
    size: str
    peer: str
    ours_s: float
    peer_s: float
    note: str = ""
    ours_mb: float | None = None
    peer_mb: float | None = None


def load_pilot(n: int, n_features: int, data_directory: Path | None) -> pd.DataFrame:
    """Return `n` rows of the gina_agnostic benchmark, half of each class, with a `label` column."""
    X, y = catalogue.load_dataset("gina_agnostic", data_directory)
    rows = np.concatenate([np.flatnonzero(y == label)[: n // 2] for label in (0, 1)])
    return pd.DataFrame(X[rows, :n_features]).add_prefix("pixel").assign(label=y[rows])


def measure_cpu_time(function: Callable[[], Any], min_duration: float = 0.2) -> float:
    """Return the mean CPU time of `function`, called repeatedly for `min_duration` seconds."""
    start = time.process_time()
    call_count = 0
    while call_count == 0 or time.process_time() - start < min_duration:
        function()
        call_count += 1
    return (time.process_time() - start) / call_count


def time_interleaved(*functions: Callable[[], Any], min_duration: float = 2.0) -> list[float]:
    """Return each function's mean CPU time, over interleaved rounds of `min_duration` in total.

    A shared machine's speed drifts from second to second. Interleaving cancels that in a ratio.
    """
    start = time.process_time()
    rounds = []
    while not rounds or time.process_time() - start < min_duration:
        rounds.append([measure_cpu_time(function, 0.05) for function in functions])
    return np.mean(rounds, axis=0).tolist()
