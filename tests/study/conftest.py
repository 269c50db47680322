import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def pilot():
    """Twenty-four subjects sorted by class, with one informative column."""
    rng = np.random.default_rng(0)
    group = np.repeat(["healthy", "cancer"], 12)
    return pd.DataFrame(
        {
            "age": rng.integers(30, 80, 24),
            "IL-6 (µg/ml)": (rng.normal(5, 1, 24) + 1.5 * (group == "cancer")).round(2),
            "Größe, cm": rng.normal(170, 9, 24).round(1),
            "group": group,
        }
    )


@pytest.fixture
def save(tmp_path):
    """Write a frame, or text, as a file."""

    def write_file(content, encoding="utf-8", **options):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(**{"index": False, "lineterminator": "\n", **options})
        path = tmp_path / "pilot.csv"
        path.write_bytes(content.encode(encoding))
        return path

    return write_file
