"""mRMR, information gain, the lasso, QVT and the protocol's scoring, against their closest peers.

R's glmnet is timed too if `Rscript` is on the path, and then needs that package.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from common import ROUND_COUNT, Timing, measure_cpu_time, time_interleaved
from sklearn.feature_selection import mutual_info_classif, r_regression
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import f1_score, mutual_info_score, roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from smallval._validation import FloatArray, IntArray
from smallval.papers.definitions import load_definitions
from smallval.papers.qvt.replicate import Replicate
from smallval.selection import MRMR, InformationGain, LassoSelector, compute_typicality

MAX_FEATURE_COUNT = 50
TEST_SIZE = 14
GLMNET_SCRIPT = """
suppressMessages(library(glmnet))
table <- as.matrix(read.csv(commandArgs(TRUE), header = FALSE))
fit <- function() cv.glmnet(
  table[, -1], table[, 1], family = "binomial", nfolds = 5, nlambda = 12, lambda.min.ratio = 0.01
)
invisible(fit())
cat(sum(system.time(for (i in 1:5) fit())[1:2]) / 5)
"""


def run_benchmarks(data_directory: Path | None) -> Iterator[Timing]:
    """Time a simulated table of the protocol's size, and ten times its features or samples."""
    for n, n_features in [(26, 500), (26, 5000), (260, 500)]:
        y = np.arange(n) % 2
        X = np.random.default_rng(0).normal(size=(n, n_features)) + np.outer(
            y, np.arange(n_features) < 10
        )
        yield from time_selectors(X, y, f"{n} × {n_features:,}")
        if n_features == 500:
            yield Timing(
                "Scoring a ranked list",
                f"{n} rows, {MAX_FEATURE_COUNT} counts",
                "scikit-learn, one count at a time",
                *time_interleaved(
                    partial(run_batched_scoring, X, y),
                    partial(run_reference_scoring, X, y),
                ),
                "three classifiers, macro-F and AUC",
            )


def time_selectors(X: FloatArray, y: IntArray, size: str) -> Iterator[Timing]:
    yield Timing(
        "MRMR",
        size,
        "a loop over scikit-learn's r_regression",
        *time_interleaved(partial(MRMR().fit, X, y), partial(run_reference_mrmr, X, y)),
    )
    yield Timing(
        "InformationGain",
        size,
        "scikit-learn mutual_info_classif",
        *time_interleaved(
            partial(InformationGain().fit, X, y), partial(mutual_info_classif, X, y, random_state=0)
        ),
        "the peer estimates by nearest neighbours, having no MDL discretisation",
    )
    yield Timing(
        "QVT's typicality",
        size,
        "scikit-learn mutual_info_score",
        *time_interleaved(
            partial(compute_typicality, X, y), partial(run_reference_typicality, X, y)
        ),
        "the rest of QVT's time is its selector's",
    )
    lasso = LassoSelector().fit(X, y)
    our_call = partial(lasso.fit, X, y)
    peer = LogisticRegressionCV(
        alphas=len(y) * lasso.penalties_, l1_ratios=[1], scoring="neg_log_loss"
    )
    note = "12 penalties, 5 folds"
    seconds = time_interleaved(our_call, partial(peer.fit, scale(X), y))
    yield Timing("LassoSelector", size, "scikit-learn LogisticRegressionCV", *seconds, note)
    if shutil.which("Rscript"):
        rounds = [(measure_cpu_time(our_call), time_glmnet(X, y)) for _ in range(ROUND_COUNT)]
        yield Timing("LassoSelector", size, "R cv.glmnet", *np.mean(rounds, axis=0), note)
    else:
        print("Rscript is not on the path, so glmnet is skipped.", file=sys.stderr)


def time_glmnet(X: FloatArray, y: IntArray) -> float:
    with tempfile.TemporaryDirectory() as directory:
        script = Path(directory, "glmnet.R")
        table = Path(directory, "table.csv")
        script.write_text(GLMNET_SCRIPT, encoding="utf-8")
        np.savetxt(table, np.column_stack([y, X]), delimiter=",")
        return float(subprocess.check_output(["Rscript", script, table], text=True))


def run_reference_mrmr(X: FloatArray, y: IntArray) -> None:
    relevance = np.abs(r_regression(X, y))
    redundancy = 0
    for step in range(10):
        best = np.argmax(relevance - redundancy / max(step, 1))
        relevance[best] = -np.inf
        redundancy += np.abs(r_regression(X, X[:, best]))


def run_reference_typicality(X: FloatArray, y: IntArray) -> None:
    bin_count = int(np.ceil(np.cbrt(X.shape[1])))
    for label in (0, 1):
        binned_samples = [pd.qcut(sample, bin_count, labels=False) for sample in X[y == label]]
        for first, second in combinations(binned_samples, 2):
            mutual_info_score(first, second)


def run_batched_scoring(X: FloatArray, y: IntArray) -> None:
    design = load_definitions("09_benchmarks")
    split = X, y, X[:TEST_SIZE], y[:TEST_SIZE]
    rng = np.random.default_rng(0)
    replicate = Replicate(*split, InformationGain(), design.make_classifiers(), design.METRICS, rng)
    replicate.compute_curves(np.arange(MAX_FEATURE_COUNT))


def run_reference_scoring(X: FloatArray, y: IntArray) -> None:
    X_scaled = scale(X)
    for k in range(1, MAX_FEATURE_COUNT + 1):
        for model in (SVC(), GaussianNB(), LogisticRegression()):
            model.fit(X_scaled[:, :k], y)
            X_test = X_scaled[:TEST_SIZE, :k]
            if hasattr(model, "decision_function"):
                scores = model.decision_function(X_test)
            else:
                scores = model.predict_proba(X_test)[:, 1] - 0.5
            f1_score(y[:TEST_SIZE], scores > 0, average="macro")
            roc_auc_score(y[:TEST_SIZE], scores)
