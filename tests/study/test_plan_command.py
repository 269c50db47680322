import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import smallval as sv
from smallval.cli import main
from smallval.cli.plan import parse_effects

ASSUMPTIONS = ["plan", "--effects", "4x1.0", "--n-features", "20", "--model", "svm"]
PILOT = ["plan", "--table", "pilot.csv", "--label", "diagnosis", "--model", "svm", "--studies=48"]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_pilot(effects, **columns):
    data = sv.simulate(60, effects, 8, rng=0)
    table = pd.DataFrame(data.X).add_prefix("marker_")
    table.assign(diagnosis=np.array(["healthy", "ill"])[data.y], **columns).to_csv(
        "pilot.csv", index=False
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.8,0.5", [0.8, 0.5]),
        ("1, 2x.5 -0.3", [1, 0.5, 0.5, -0.3]),
        ("[0.6]", [0.6]),
        ("1,1", [1, 1]),
        ("High", "high"),
    ],
)
def test_effects_are_parsed(text, expected):
    assert parse_effects(text) == expected


@pytest.mark.parametrize("text", ["", "0.6x8", "0,6", "8x0,6", "0,6;0,5"])
def test_ambiguous_effects_are_refused(text):
    with pytest.raises(argparse.ArgumentTypeError):
        parse_effects(text)


def test_command_writes_the_plan_of_the_library_function(capsys):
    assert main([*ASSUMPTIONS, "--target", "0.755", "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    expected = sv.plan_sample_size([1.0] * 4, 20, target=0.755, model="svm").to_dict()
    assert expected.items() <= summary.items()
    assert json.loads(Path("study-plan", "summary.json").read_text()) == summary
    assert f"With {summary['n']} subjects" in summary["methods"]
    assert "at least 75.5%" in summary["methods"]
    assert any("Assurance in clinical trial design" in entry for entry in summary["references"])
    page = Path("study-plan", "report.html").read_text(encoding="utf-8")
    assert page.count("<img") == 2
    assert page.count("<tr") == 1 + len(summary["curve"])


def test_command_plans_from_a_table(capsys):
    write_pilot([1.5] * 3, sex=["f", "m", "m"] * 20)
    assert main([*PILOT, "--target", "0.75"]) == 0
    assert "pilot study of 60 subjects" in " ".join(capsys.readouterr().out.split())
    summary = json.loads(Path("pilot-plan", "summary.json").read_text())
    assert summary["table"]["file"] == "pilot.csv"
    assert summary["n"] < 60


def test_signal_that_is_confounded_with_the_batch_is_refused(capsys):
    write_pilot([1.5] * 3, plate=["p1", "p2"] * 30)
    assert main([*PILOT, "--target", "0.75", "--batch", "plate"]) == 1
    assert "no significant signal within its batches" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*ASSUMPTIONS, "--target", "0.9"], "--target must be below the Bayes accuracy, 0.841"),
        ([*ASSUMPTIONS, "--target", "0.83", "--max-n", "30"], "increase --max-n"),
        ([*ASSUMPTIONS, "--target", "75"], "--target must be a number above 0.5 and below 1"),
        (["plan", "--target", "0.7"], "give --effects"),
        ([*PILOT, "--target", "0.7", "--effects", "1"], "--table replaces --effects"),
    ],
)
def test_refusal_names_the_option_and_writes_nothing(arguments, message, capsys):
    assert main(arguments) == 1
    assert message in capsys.readouterr().err
    assert list(Path().iterdir()) == []


def test_foreign_report_is_not_replaced(capsys):
    Path("report.html").write_text("mine")
    assert main([*ASSUMPTIONS, "--target", "0.7", "--out", "."]) == 1
    assert Path("report.html").read_text() == "mine"
