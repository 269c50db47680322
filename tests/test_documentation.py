"""The documentation's examples run, and the API reference is complete."""

import inspect
import pkgutil
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import smallval as sv
from smallval.cli import main

ROOT = Path(__file__).parents[1]
REFERENCE = (ROOT / "book" / "reference.md").read_text(encoding="utf-8")
ENTRIES = re.findall(r"^\.\. auto(?:function|class):: ([\w.]+)(\(\))?", REFERENCE, re.MULTILINE)
ASSESS_PAGES = [f"book/{name}.md" for name in ("assess", "reporting", "covariates", "external")]


@pytest.fixture
def pilot_files(tmp_path, monkeypatch):
    table = pd.read_csv(ROOT / "tests" / "fixtures" / "0.3.0" / "pilot.csv")
    table = table.assign(diagnosis=table.diagnosis.replace("ill", "cancer"), ward="A")
    rng = np.random.default_rng(0)
    table = table.assign(
        age=rng.integers(30, 80, len(table)), sex=rng.choice(["f", "m"], len(table))
    )
    monkeypatch.chdir(tmp_path)
    table.to_csv("pilot.csv", index=False)
    table.to_excel("pilot.xlsx", index=False)
    cohort = table.assign(patient_id="C" + table.patient_id, marker_0=table.marker_0 + 0.1)
    cohort.to_csv("cohort.csv", index=False)


def find_code_blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", ["README.md", *ASSESS_PAGES, "book/compare.md", "book/plan.md", "book/reference.md"]
)
def test_python_examples_run(page, pilot_files):
    blocks = find_code_blocks(page, "python")
    assert blocks
    exec("\n".join(blocks), {})


@pytest.mark.parametrize("page", ["README.md", *ASSESS_PAGES])
def test_assess_commands_run(page, pilot_files):
    script = "".join(find_code_blocks(page, "bash"))
    commands = re.findall("^smallval (assess pilot.*)", script, re.MULTILINE)
    assert commands
    assert [main(shlex.split(command, comments=True)) for command in commands] == [0] * len(
        commands
    )
    assert Path("pilot-assessment", "report.html").exists()


def test_plan_commands_run(pilot_files):
    commands = re.findall(
        "^smallval (plan .*)", "".join(find_code_blocks("book/plan.md", "bash")), re.MULTILINE
    )
    assert [main(shlex.split(command)) for command in commands] == [0, 0]
    assert Path("pilot-plan", "report.html").exists()


def test_reference_lists_every_top_level_name():
    assert {f"smallval.{name}" for name in sv.__all__} <= {name for name, _ in ENTRIES}


@pytest.mark.parametrize("name", [name for name, hides_signature in ENTRIES if not hides_signature])
def test_docstring_has_parameter_types_defaults_returns_and_examples(name):
    target = pkgutil.resolve_name(name)
    docstring = inspect.getdoc(target)
    for parameter in inspect.signature(target).parameters.values():
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            entry = re.search(
                rf"^(\w+, )*{parameter.name}(, \w+)* : (.+(\\\n.+)?)", docstring, re.MULTILINE
            )
            assert entry, f"{parameter.name} is undocumented"
            assert parameter.default is parameter.empty or "default" in entry[0], parameter.name
    assert inspect.isclass(target) or re.search("^(Returns|Yields)$", docstring, re.MULTILINE)
    assert ">>>" in docstring


def test_version_matches_the_changelog_and_the_citation():
    assert f"\n## {sv.__version__}\n" in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    assert f"version: {sv.__version__}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")
