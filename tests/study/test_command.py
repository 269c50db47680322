"""`smallval assess`, from a file to its report."""

import contextlib
import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import smallval.study
from smallval import cli
from smallval.cli._table_options import translate_parameters
from smallval.study.report import html

STORED = Path(__file__).parents[1] / "fixtures" / "0.3.0"


def run_assess(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as stdout:
        assert cli.main(["assess", *map(str, arguments), "--permutations", "39"]) == 0
    return stdout.getvalue()


def get_error(capsys, *arguments):
    assert cli.main(["assess", *map(str, arguments)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    return line


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def list_key_paths(value, prefix=""):
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{prefix}/{key}"
            yield from list_key_paths(item, f"{prefix}/{key}")
    elif isinstance(value, list):
        for item in value:
            yield from list_key_paths(item, prefix)


@pytest.fixture(scope="module")
def rerun(tmp_path_factory):
    """The stored 0.3.0 run, repeated in a copy of its output directory."""
    directory = shutil.copytree(STORED / "assessment", tmp_path_factory.mktemp("study") / "out")
    options = ["--label", "diagnosis", "--target", 0.9, "--width", 0.1, "--json"]
    return directory, json.loads(run_assess(STORED / "pilot.csv", *options, "--out", directory))


@pytest.fixture
def without_figures(monkeypatch, tmp_path):
    monkeypatch.setattr(html, "render_figure", lambda plot, height: "")
    monkeypatch.chdir(tmp_path)


def test_json_option_prints_the_written_summary(rerun):
    directory, summary = rerun
    assert summary == json.loads((directory / "summary.json").read_text())
    assert (summary["version"], summary["positive"], summary["permutations"]) == (1, "ill", 39)
    assert "random seed 0" in summary["methods"]
    assert summary["software"]["numpy"] == np.__version__
    assert "40 independent subjects" in (directory / "report.html").read_text(encoding="utf-8")


def test_summary_keeps_every_key_of_version_1(rerun):
    stored = json.loads((STORED / "assessment" / "summary.json").read_text())
    assert set(list_key_paths(stored)) - set(list_key_paths(rerun[1])) == set()
    for key in ("file", "sha256", "form", "header_row", "features", "missing_cells"):
        assert rerun[1]["table"][key] == stored["table"][key]


def test_manual_lists_every_key_and_option(rerun, request, capsys):
    manual = (request.config.rootpath / "book" / "assess.md").read_text(encoding="utf-8")
    with pytest.raises(SystemExit):
        cli.main(["assess", "--help"])
    options = set(re.findall(r"--[a-z][-a-z]+", capsys.readouterr().out)) - {"--help"}
    names = [*rerun[1], *rerun[1]["table"], *options]
    assert [name for name in names if not re.search(f"`{name}[` ]", manual)] == []


def test_printed_summary_agrees_with_json(pilot, save, without_figures):
    text = run_assess(save(pilot.assign(id=range(24))), "--label", "group", "--target", 0.99)
    summary = json.loads(Path("pilot-assessment/summary.json").read_text())
    assert text.startswith("24 independent subjects assumed")
    text = " ".join(text.split())
    assert "Positive class: 'cancer' (12 rows)" in text and "Not used: id" in text
    assert f"Balanced accuracy is {summary['balanced_accuracy']['estimate']:.0%}" in text
    assert summary["needed"][0]["answer"] in text


def test_repeated_subjects_are_grouped_by_default(save, without_figures):
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(20, 100)), 6, axis=0) + 0.05 * rng.normal(size=(120, 100))
    frame = pd.DataFrame(X).add_prefix("f").assign(group=np.repeat([0, 1], 60))
    path = save(frame.assign(name=[f"S{row // 6}_{row % 6}" for row in range(120)]))
    grouped = json.loads(run_assess(path, "--label", "group", "--json"))
    leaky = json.loads(run_assess(path, "--label", "group", "--json", "--independent"))
    assert grouped["n_subjects"] == 20
    assert grouped["balanced_accuracy"]["low"] < 0.5
    assert leaky["balanced_accuracy"]["estimate"] > 0.9


def test_failed_run_preserves_the_earlier_report(pilot, save, without_figures, monkeypatch):
    run_assess(save(pilot), "--label", "group", "--out", "out")
    before = read_directory(Path("out"))
    monkeypatch.setattr(html, "render_report", lambda *arguments: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run_assess(save(pilot), "--label", "group", "--out", "out", "--seed", 1)
    assert read_directory(Path("out")) == before


def test_foreign_report_is_refused_before_reading(pilot, save, without_figures, capsys):
    Path("report.html").write_text("<p>My own</p>")
    arguments = [save(pilot), "--label", "group", "--out", "."]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(smallval.study, "read_table", None)
        assert re.search("report.html.*--overwrite", get_error(capsys, *arguments))
    assert Path("report.html").read_text() == "<p>My own</p>"
    run_assess(*arguments, "--overwrite")
    assert "Study report" in Path("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("out", "cause"), [(".", "would overwrite"), ("summary.json/a", "not a directory")]
)
def test_input_table_is_never_overwritten(pilot, save, without_figures, capsys, out, cause):
    save(pilot).rename("summary.json")
    arguments = ["summary.json", "--label", "group", "--out", out, "--overwrite"]
    assert cause in get_error(capsys, *arguments)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--seed", -1], "--seed must"),
        (["--target", 2], "--target must"),
        (["--header-row", 99], "--header-row is 99"),
        (["--sheet", "a"], "error: --sheet "),
    ],
)
def test_errors_name_options(pilot, save, without_figures, capsys, arguments, expected):
    assert expected in get_error(capsys, save(pilot), "--label", "group", *arguments)


def test_translate_parameters_changes_only_known_parameters():
    message = 'give `header_row`, `independent=True`, `decimal="comma"` or `subjects`, not `x`'
    assert translate_parameters(message, ["header_row", "independent", "decimal", "subject"]) == (
        "give --header-row, --independent, --decimal comma or --subject, not `x`"
    )


def test_sample_sheet_gives_label_and_batch_but_no_feature(pilot, save, without_figures):
    pilot.index = [f"S{row:02}" for row in range(24)]
    sheet = pilot[["group", "age"]].assign(run=[1, 2, 3] * 8).sample(frac=1, random_state=0)
    sheet.to_csv("sheet.csv", index_label="sample")
    path = save(pilot.drop(columns=["group", "age"]).T, index=True)
    options = ["--transpose", "--metadata", "sheet.csv", "--batch", "run", "--json"]
    summary = json.loads(run_assess(path, "--label", "group", *options))
    assert summary["table"]["features"] == ["IL-6 (µg/ml)", "Größe, cm"]
    assert summary["table"]["metadata"]["file"] == "sheet.csv"
    assert (summary["n_subjects"], summary["batch"]["n_batches"]) == (24, 3)
    assert summary["trusted_features"] == ["IL-6 (µg/ml)"]
    assert not any("`" in note for note in summary["notes"])


def test_svm_model_repeats_the_estimates_of_0_3_0(tmp_path):
    directory = Path(__file__).parents[1] / "fixtures" / "0.3.0"
    options = ["--label", "diagnosis", "--model", "svm", "--permutations", "0", "--out", tmp_path]
    assert cli.main(["assess", *map(str, [directory / "pilot.csv", *options])]) == 0
    actual = json.loads((tmp_path / "summary.json").read_text())
    expected = json.loads((directory / "assessment" / "summary.json").read_text())
    for score in ("balanced_accuracy", "sensitivity", "specificity", "auc"):
        assert actual[score]["estimate"] == pytest.approx(expected[score]["estimate"])
    assert (actual["model_name"], actual["test_verdict"]) == ("svm", "not tested")
