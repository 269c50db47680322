import numpy as np
import pandas as pd
import pytest

import smallval as sv
from smallval.study import read_test_table
from smallval.study.arguments import load_study
from smallval.study.external.preparation import prepare_test_set


@pytest.fixture
def cohort():
    """Sixty subjects. The first forty are the study, and the others the test set."""
    rng = np.random.default_rng(0)
    group = np.tile(["healthy", "cancer"], 30)
    return pd.DataFrame(
        {
            "patient": [f"P{number:02}" for number in range(60)],
            "age": rng.integers(30, 80, 60),
            "marker": (rng.normal(6, 1, 60) + 1.5 * (group == "cancer")).round(3),
            "height": rng.normal(170, 9, 60).round(1),
            "smoker": rng.choice(["Never", "Former", "Current"], 60),
            "group": group,
        }
    )


@pytest.fixture
def prepare(tmp_path, monkeypatch):
    """Write the frames that are given, read both files, and check the test set without a fit."""
    monkeypatch.chdir(tmp_path)

    def prepare_files(study, test, label="group", new_subjects=False, test_options=None, **options):
        paths = []
        for name, content in [("study.csv", study), ("test.csv", test)]:
            if isinstance(content, pd.DataFrame):
                content.to_csv(name, index=False)
            paths.append(content if isinstance(content, str) else name)
        table = sv.read_table(paths[0], label, **options)
        unset = dict.fromkeys(["subjects", "positive", "batch"])
        data = load_study(table, None, independent=False, keep=(), ignore=(), **unset)
        test_table = read_test_table(paths[1], table, **test_options or {})
        matrix = data.encoder.transform(table.X)
        return prepare_test_set(test_table, data, matrix, table, None, new_subjects)

    return prepare_files
