"""Editing a chapter's design changes its outputs, and `reproduce` runs the chapter's own code."""

from collections import defaultdict

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from smallval import teaching
from smallval.papers import definitions, larracy
from smallval.papers.calibration import coverage
from smallval.papers.runner import run_cells
from smallval.publishing import sources
from smallval.publishing.cells import get_tags

SMALL_DESIGN = {"iterations": 2, "n_features": 10, "k": 2}


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("SMALLVAL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # Starting workers takes longer than these runs.
    return tmp_path / "cache"


def execute_chapter(name, edits=None):
    """Execute a chapter up to its quiz in this process, and return its variables and outputs.

    `edits` maps text in the source to its replacement. Figures are recorded, not rendered.
    """
    outputs = defaultdict(list)

    def record_figure(caption, alt):
        lines = [line for ax in plt.gcf().axes for line in ax.lines]
        outputs["figures"].append([np.asarray(line.get_ydata()).tolist() for line in lines])
        plt.close()

    chapter = sources.find_chapter(name)
    cells = chapter.read_source().cells
    quiz_index = next(index for index, cell in enumerate(cells) if "## Quiz" in cell.source)
    cells = [cell for cell in cells[:quiz_index] if cell.cell_type == "code"]
    for old, new in (edits or {}).items():
        (cell,) = [cell for cell in cells if old in cell.source]
        cell.source = cell.source.replace(old, new)
    variables = {"__name__": "chapter"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(teaching, "figure", record_figure)
        patch.setattr(teaching, "say", outputs["prose"].append)
        patch.setattr(teaching, "table", lambda frame, *_, **__: outputs["tables"].append(frame))
        patch.setattr(teaching, "explorer", lambda grid, **_: outputs["explorers"].append(grid))
        for cell in cells:
            exec(cell.source, variables)
            if "parameters" in get_tags(cell):
                variables |= chapter.read_preset("small") | SMALL_DESIGN | {"effects": [1.0]}
    return variables, outputs


def test_editing_the_selectors_changes_chapter_3():
    _, original = execute_chapter("03")
    edit = {
        "from scipy import stats": "from scipy import stats\nfrom sklearn import feature_selection",
        '"sfs": sv.ForwardSelection(k, C),': '"anova": feature_selection.SelectKBest(k=1),',
    }
    variables, edited = execute_chapter("03", edit)
    assert variables["results"].selector.unique().tolist() == ["ttest", "mrmr", "anova"]
    assert "anova" in edited["explorers"][0].selector.tolist()
    assert edited["figures"][0] != original["figures"][0]


def test_editing_the_validators_changes_chapter_4():
    _, original = execute_chapter("04")
    edit = {'"loocv": (sv.LeaveOneOut(), "all"),': '"2cv": (sv.StratifiedFolds(2), "all"),'}
    _, edited = execute_chapter("04", edit)
    assert edited["figures"][1] != original["figures"][1]
    for before, after in zip(original["tables"], edited["tables"], strict=True):
        assert set(after.index) - set(before.index) == {"non-nested 2-fold"}
        assert set(before.index) - set(after.index) == {"non-nested leave-one-out"}


def test_editing_the_forecast_score_changes_chapter_5():
    variables, original = execute_chapter("05")
    edited_variables, edited = execute_chapter("05", {'"rmse": rmse': '"rmse": 2 * rmse'})
    pd.testing.assert_frame_equal(edited_variables["mean_rmse"], 2 * variables["mean_rmse"])
    assert not edited["tables"][1].equals(original["tables"][1])


def test_editing_the_intervals_and_tests_changes_chapter_11():
    edits = {
        '"wilson": compute_binomial_interval,': '"everything": lambda result, subject: (0, 1),',
        '"association test": run_association_test,': '"always": lambda X, y, rng: 0,',
    }
    _, edited = execute_chapter("11", edits)
    coverages, rejection_rates = (
        next(table for table in edited["tables"] if name in table.index)
        for name in ("everything", "always")
    )
    assert coverages.index.tolist() == ["t over folds", "corrected t", "everything", "assess"]
    assert coverages.loc["everything", ["coverage", "mean width"]].tolist() == ["100.0%"] * 2
    assert rejection_rates.loc["always"].tolist() == ["100%"] * 3


def test_editing_the_design_and_a_baseline_changes_chapter_12():
    edits = {
        "[2 * n, 3 * n, 4 * n, 6 * n]": "[2 * n, 5 * n]",
        "no_change=accuracy": "no_change=0.0",
    }
    variables, edited = execute_chapter("12", edits)
    truth = variables["truth"]
    assert len(truth) == 2
    assert edited["figures"][1][:3] == [[0, 0], [0, 0], truth]
    expected_rmse = 100 * np.sqrt(np.mean(np.square(truth)))
    assert f"{expected_rmse:.1f} percentage points for no change" in edited["prose"][0]


def test_calibration_study_runs_the_edited_interval(tmp_path, monkeypatch):
    def compute_fold_interval_width():
        cell = coverage.make_cells(2, False, None)[0]
        table = run_cells(coverage.run_cell, [cell | {"pilots": 1, "seed": 0}], jobs=1)
        return (table.folds_high - table.folds_low).item()

    source = sources.find_chapter("11").path.read_text(encoding="utf-8")
    edited_path = tmp_path / "notebooks" / "11_intervals.py"
    edited_path.parent.mkdir()
    edited_path.write_text(source.replace("ppf(0.975, k", "ppf(0.5, k"), encoding="utf-8")
    assert compute_fold_interval_width() > 0
    monkeypatch.setattr(definitions, "BOOK_ROOT", tmp_path)
    assert compute_fold_interval_width() == 0


def test_package_runs_the_edited_design(tmp_path, monkeypatch):
    source = sources.find_chapter("04").path.read_text(encoding="utf-8")
    edited_path = tmp_path / "notebooks" / "04_validators.py"
    edited_path.parent.mkdir()
    edited_path.write_text(source.replace("Holdout(0.2)", "Holdout(0.5)"), encoding="utf-8")
    options = {"sizes": [20], "iterations": 1, "names": ["holdout"], "jobs": 1}
    assert larracy.validators(["low"], **options).train_rows.item() == 16
    monkeypatch.setattr(definitions, "BOOK_ROOT", tmp_path)
    assert larracy.validators(["low"], **options).train_rows.item() == 10


@pytest.mark.parametrize(
    ("name", "function", "level"),
    [("03", larracy.selectors, [1.0]), ("04", larracy.validators, [[1.0]])],
)
def test_package_reuses_the_chapters_cached_results(name, function, level, cache_directory):
    variables, _ = execute_chapter(name)
    entries = set(cache_directory.rglob("*"))
    table = function(level, sizes=variables["sizes"], **SMALL_DESIGN)
    assert set(cache_directory.rglob("*")) == entries
    pd.testing.assert_frame_equal(table, variables["results"][list(table)])
    function(level, sizes=variables["sizes"], **SMALL_DESIGN, C=2.0)
    assert set(cache_directory.rglob("*")) > entries
