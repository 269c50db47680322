"""`plan_sample_size` with a native model, against the same fits in scikit-learn.

The peer is the same call with the model's scikit-learn equivalent, so both fit the same simulated
studies. Neither computes the power, which involves no model.
"""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from common import PILOT_PIPELINE, Timing, measure_cpu_time

import smallval as sv

# (effects, n_features, target)
SCENARIOS = (([0.6] * 8, 300, 0.7), ([0.9] * 10, 50, 0.8))
TOLERANCE = 0.001  # libsvm stops before the optimum, which changes a few predictions.


def run_benchmarks(data_directory: Path | None) -> Iterator[Timing]:
    for effects, n_features, target in SCENARIOS:
        plan = partial(sv.plan_sample_size, effects, n_features, target=target)
        native = plan(model="svm")  # Also loads the compiled kernels.
        start = time.process_time()
        peer = plan(model=PILOT_PIPELINE, jobs=1)
        peer_seconds = time.process_time() - start
        our_seconds = measure_cpu_time(partial(plan, model="svm"), min_duration=2)
        assert native.n == peer.n
        np.testing.assert_allclose(native.curve.accuracy, peer.curve.accuracy, atol=TOLERANCE)
        yield Timing(
            "plan_sample_size, svm",
            f"{native.n} × {n_features}",
            "scikit-learn SelectKBest + SVC",
            our_seconds,
            peer_seconds,
            "the same simulated studies, and the same planned size",
        )
