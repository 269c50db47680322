"""First-use latency, against a script that cross-validates once in scikit-learn."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from assess import write_pilot_file
from common import Timing
from processes import make_cli_command, make_python_command, make_timing, measure_interleaved

from smallval.evaluation import compile_kernels

SETUP_CODE = (
    "import numpy as np; X, y = np.random.default_rng(0).normal(size=(60, 50)), [0, 1] * 30; "
)
EVALUATE_CODE = SETUP_CODE + (
    "import smallval as sv; sv.evaluate(X, y, selector=sv.TTest(), classifier=sv.LinearSVM())"
)
EMPTY_NUMBA_CACHE_CODE = "import os; os.environ['NUMBA_CACHE_DIR'] = 'compiled'; "
PEER_CODE = SETUP_CODE + (
    "from sklearn import feature_selection as f, model_selection as m, pipeline as p, svm; "
    "m.cross_val_score(p.make_pipeline(f.SelectKBest(), svm.SVC(kernel='linear')), X, y, cv=10)"
)


def run_benchmarks(data_directory: Path | None) -> Iterator[Timing]:
    compile_kernels()
    with tempfile.TemporaryDirectory() as directory:
        path = write_pilot_file(Path(directory, "pilot.csv"), 62, 2000)
        commands = {
            ("smallval --help", ""): make_cli_command("--help"),
            ("A script with one evaluate", "60 × 50"): make_python_command(EVALUATE_CODE),
            ("Its first use after installation", "60 × 50"): make_python_command(
                EMPTY_NUMBA_CACHE_CODE + EVALUATE_CODE
            ),
            ("smallval assess, with its report", "62 × 2,000"): make_cli_command(
                f"assess {path} --label label"
            ),
        }
        peer, *usages = measure_interleaved(
            make_python_command(PEER_CODE), *commands.values(), min_duration=60
        )
    for (feature, size), usage in zip(commands, usages, strict=True):
        yield make_timing(feature, size, "a script with one cross_val_score", usage, peer)
