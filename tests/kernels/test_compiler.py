import os
import subprocess
import sys

import numpy as np
import pytest
from numba import version_info

from smallval._kernels import compiler

RESULTS_CODE = """
import numpy as np, smallval as sv
data = sv.simulate(40, "high", n_features=12, rng=0)
result = sv.evaluate(data.X, data.y, selector=sv.TTest(3), scores=True, rng=0)
print(*result.scores, *sv.Boruta(50, random_state=0).fit(data.X, data.y).scores_)
"""
STOCK_PIPELINE_CODE = "from smallval._kernels import compiler; compiler.TESTED_NUMBA_VERSIONS = []"


def test_installed_numba_uses_the_fast_pipeline():
    """After an upgrade, add numba's version to the list and run the kernels' tests."""
    assert version_info.short in compiler.TESTED_NUMBA_VERSIONS


@pytest.mark.exhaustive
def test_stock_pipeline_gives_the_same_results(tmp_path):
    def run_code(code, **variables):
        output = subprocess.check_output([sys.executable, "-c", code], env=os.environ | variables)
        return np.array(output.split(), float)

    expected = run_code(STOCK_PIPELINE_CODE + RESULTS_CODE, NUMBA_CACHE_DIR=str(tmp_path))
    np.testing.assert_allclose(run_code(RESULTS_CODE), expected, atol=1e-9)
