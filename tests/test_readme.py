"""Each figure in the README agrees with the stored results or a chapter's committed output."""

import re
from pathlib import Path

import nbformat

from smallval.papers import calibration, results
from smallval.papers.qvt.gains import estimate_gain

ROOT = Path(__file__).parents[1]
README = " ".join((ROOT / "README.md").read_text(encoding="utf-8").split())


def read_computed_prose(name):
    cells = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4).cells
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    texts = [output.get("data", {}).get("text/markdown", "") for output in outputs]
    return " ".join(" ".join(texts).split())


def test_leakage_figures():
    pattern = r"accuracy of (\d+%)\. Selecting inside each split gave (\d+%)"
    leaky, nested = re.search(pattern, read_computed_prose("01_noise")).groups()
    assert f"scores {leaky}. Selecting them inside each split scores {nested}" in README


def test_first_paper_verdicts():
    sentence = re.search(r"first paper's claims are (.*?)\.", read_computed_prose("intro"))[1]
    counts = {name: int(n) for n, name in re.findall(r"(\d+) ((?:not )?\w+)", sentence)}
    expected = f"{counts['reproduced']} reproduce, {counts['not reproduced']} don't"
    assert f"Of {sum(counts.values())} claims, {expected}" in README


def test_qvt_gains():
    tables = results.load("qvt")
    best = estimate_gain(tables["protocol"].query("n == 13"), "max").value
    controls = tables["controls"].query("control == 'count by cross-validation'")
    assert f"a gain of {100 * best:.1f} percentage points in the best test score" in README
    assert f"About {100 * estimate_gain(controls, 'whole').value:.0f} point remains" in README


def test_default_model_gains():
    tables = results.load("models")
    targets = tables["targets"].query("target == 'balanced accuracy'")
    gains = 100 * targets.query("role == 'all' and n == 40").set_index("baseline").estimate
    roles = tables["datasets"].query("collection != 'simulated'").role
    assert f"On {len(roles)} real tables at n = 40" in README
    assert f"is {gains['t-test + linear SVM']:.1f} points more accurate" in README
    assert f"{gains['random forest']:.1f} more than a random forest" in README
    assert f"On the {(roles != 'development').sum()} tables held out" in README


def test_interval_coverage():
    scenarios = calibration.coverage.summarize_scenarios(results.load("calibration"))
    coverage = scenarios.query("score == 'balanced_accuracy'").set_index("method").coverage
    assessed = coverage["assess"]
    usual = coverage["t over folds"]
    assert f"covers {assessed.mean():.0%} of the time on average" in README
    assert f"{assessed.min():.0%} in the worst of {len(assessed)} scenarios" in README
    assert f"covers {usual.mean():.0%} and {usual.min():.0%}" in README


def test_forecast_limits():
    tables = results.load("calibration")
    reached = tables["targets"].set_index("measure").measured["Unlikely targets reached, held out"]
    noise = tables["forecasts"].query("scenario.str.endswith('none')")
    bias = 100 * (noise.estimate - noise.truth).groupby(noise.scenario).mean()
    assert f"{reached:.0%} of the targets that its forecast called unlikely" in README
    assert f"the forecast is {bias.min():.0f} to {bias.max():.0f} points too high" in README


def test_planning_assurance():
    measured = results.load("calibration")["targets"].set_index("measure").measured
    low, high = (measured[f"Target reached, {end} scenario"] for end in ("lowest", "highest"))
    assert f"achieves {low:.0%} to {high:.0%}" in README


def test_speed_figures():
    timings = results.load("benchmarks")
    paper = timings["larracy"].iloc[0]
    boruta = timings["boruta"].query("peer.str.startswith('R ')").eval("peer_s / ours_s")
    assert f"take {paper.ours_s:.0f} seconds on one core" in README
    assert f"{paper.peer_s / paper.ours_s:.0f} times faster than idiomatic" in README
    assert f"Boruta is {boruta.min():.0f} to {boruta.max():.0f} times faster" in README
