import subprocess
import sys

import numpy as np

import smallval as sv
from smallval._kernels.t_statistic import _compute_statistics

EVALUATE_CODE = """
import sys, smallval as sv
data = sv.simulate(20, rng=0)
sv.evaluate(data.X, data.y, selector=sv.TTest())
print(*sys.modules)
"""


def test_evaluate_does_not_import_slow_modules():
    modules = subprocess.check_output([sys.executable, "-c", EVALUATE_CODE], text=True).split()
    assert "numba" in modules
    assert {"pandas", "scipy.stats", "sklearn.metrics"}.isdisjoint(modules)


def test_read_only_input_reuses_the_compiled_kernel():
    X = np.random.default_rng(0).normal(size=(20, 12))
    X.flags.writeable = False
    sv.evaluate(X, [0, 1] * 10, selector=sv.TTest())
    assert all(signature[0].mutable for signature in _compute_statistics.signatures)
