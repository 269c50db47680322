"""`compare_models` against the same fits in scikit-learn, whose scores must be the same.

Our time includes screening the table and computing the intervals. The peer's is that of its fits.
"""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from common import PILOT_PIPELINE, Timing, measure_cpu_time
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import smallval as sv
from smallval import inference
from smallval.evaluation import make_classifier_stage, make_dataset

SETTINGS = [(k, C) for k in (2, 5, 10, 20) for C in (0.1, 1.0)]
SHAPES = [(40, 50), (100, 200), (60, 2000)]
LDA_SHAPE = (60, 500)
SCORE_TOLERANCE = 0.005  # libsvm stops at a tolerance of 0.001, which can flip a borderline sample.


def run_benchmarks(data_directory: Path | None) -> Iterator[Timing]:
    svms = {f"k={k}, C={C}": sv.PilotModel(k, C) for k, C in SETTINGS}
    peer_svms = [clone(PILOT_PIPELINE).set_params(selectkbest__k=k, svc__C=C) for k, C in SETTINGS]
    for shape in SHAPES:
        yield time_comparison("compare_models, 8 linear SVMs", shape, svms, peer_svms)
    lda = LinearDiscriminantAnalysis("lsqr", "auto", [0.5, 0.5])
    peers = [PILOT_PIPELINE, make_pipeline(SimpleImputer(), StandardScaler(), lda)]
    yield time_comparison("compare_models, SVM and LDA", LDA_SHAPE, ["svm", "lda"], peers)


def time_comparison(feature: str, shape: tuple[int, int], models: Any, peers: list[Any]) -> Timing:
    n_samples, n_features = shape
    data = sv.simulate(n_samples, "varying", n_features, rng=0)
    compare = partial(sv.compare_models, data.X, data.y, models, rng=0, jobs=1)
    comparison = compare()  # This also loads the compiled kernels.
    our_seconds = measure_cpu_time(compare, 1.0)

    dataset = make_dataset(data.X, data.y)
    stages = {repr(peer): (make_classifier_stage(peer, None), dataset) for peer in peers}
    (fold_rng,) = np.random.default_rng(0).spawn(1)  # That of `compare_models`.
    start = time.process_time()
    outcomes = inference.cross_validate_models(stages, data.y, np.arange(n_samples), fold_rng)
    peer_seconds = time.process_time() - start

    actual = [score.estimate for score in [*comparison.scores.values(), comparison.corrected]]
    expected = [*outcomes.scores, inference.compute_nested_score(outcomes)]
    np.testing.assert_allclose(actual, expected, atol=SCORE_TOLERANCE)
    size = f"{n_samples} × {n_features:,}"
    note = "95 fits of each model; the same scores"
    return Timing(feature, size, "scikit-learn pipelines", our_seconds, peer_seconds, note)
