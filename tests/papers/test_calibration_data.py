"""One directory of tables serves every calibration experiment."""

import numpy as np
import pandas as pd

from smallval.papers.calibration import multiclass
from smallval.papers.calibration.populations import list_benchmark_populations


def test_each_experiment_takes_its_own_tables(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 2)), columns=["a", "b"])
    for name, class_count in [("kc1", 2), ("own", 2), ("colon", 2), ("subtypes", 3)]:
        frame.assign(label=np.arange(90) % class_count).to_parquet(tmp_path / f"{name}.parquet")
    assert [each.table for each in list_benchmark_populations(tmp_path, 40)] == ["kc1", "own"]
    assert multiclass.make_cells(2, True, tmp_path)[-1]["population"].name == "subtypes, n=24"
