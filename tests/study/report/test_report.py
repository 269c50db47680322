"""The sentences and the page, written from one summary and variations of it."""

import base64
import json
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest

from smallval.models import MODEL_DESCRIPTIONS
from smallval.reporting.formatting import format_interval, format_percent, format_range
from smallval.reporting.references import list_references
from smallval.study import assess, read_table, summarise
from smallval.study.methods import describe_methods
from smallval.study.report import html
from smallval.study.report.answers import answer_questions
from smallval.study.report.output import check_study_directory
from smallval.study.report.performance import format_predictive_value
from smallval.study.report.terminal import format_summary
from smallval.study.report.tripod import build_checklist

STORED = Path(__file__).parents[2] / "fixtures" / "0.3.0" / "assessment"
MARKUP_NAMES = ["<i>IL-6</i> & co", "$x^2$ or $\\frac", "{{ 7 * 7 }} [b](c)", "体重 '\""]
BATCH = {
    "column": "plate",
    "n_batches": 4,
    "label_accuracy": 0.85,
    "confounded": False,
    "held_out_accuracy": 0.52,
}


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags = []
        self.text = ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def summary_json():
    table = read_table(STORED.parent / "pilot.csv", "diagnosis")
    return json.dumps(summarise(assess(table, model="svm", permutations=99), table))


@pytest.fixture
def summary(summary_json):
    return json.loads(summary_json)


def get_blocks(summary):
    return [" ".join(block.split()) for block in format_summary(summary).split("\n\n")]


def test_page_is_self_contained_and_escapes_names(summary):
    for row, name in zip(summary["effects"], MARKUP_NAMES, strict=False):
        row["feature"] = name
    markup = '"><script>alert(1)</script>'
    summary["table"] |= {"file": markup, "label": markup, "features": [markup]}
    summary |= {"notes": [markup], "batch": BATCH | {"column": markup}}
    style = dict(mpl.rcParams)
    page = Page(html.render_report(summary, [0.4, 0.5, 0.6], 0.8))
    assert dict(mpl.rcParams) == style
    assert all(text in page.text for text in [*MARKUP_NAMES, markup, summary["methods"]])
    assert not {"script", "link", "a", "i"} & {tag for tag, _ in page.tags}
    images = [attributes for tag, attributes in page.tags if tag == "img"]
    assert len(images) == 4 and all(image["alt"] for image in images)
    svg = ElementTree.fromstring(base64.b64decode(images[2]["src"].split("base64,")[1]))
    assert set(MARKUP_NAMES) <= set(svg.itertext())


def test_summary_is_formatted(summary):
    blocks = get_blocks(summary)
    assert blocks[0].startswith("40 independent subjects assumed (one for each of the 40 rows)")
    assert "Balanced accuracy is 78% (95% confidence interval" in blocks[1]
    assert "no probabilities" in blocks[2]
    assert f"{len(summary['trusted_features'])} of 16 are significant" in blocks[4]


@pytest.mark.parametrize(
    ("subjects", "expected"),
    [
        ({"source": "column", "columns": ["child"]}, "40 rows, grouped by 'child'"),
        ({"source": "copies", "columns": []}, "near-duplicates grouped"),
        ({"source": "given", "columns": []}, "40 rows, grouped by subject"),
    ],
)
def test_first_line_states_the_subjects(summary, subjects, expected):
    summary |= {"n_subjects": 10, "subjects": subjects}
    assert format_summary(summary).startswith("10 independent subjects assumed")
    assert expected in get_blocks(summary)[0]


def test_batch_precedes_the_accuracy(summary):
    blocks = get_blocks(summary | {"batch": BATCH})
    assert "'plate' (4 batches) alone predicts the label" in blocks[1]
    assert "85%" in blocks[1] and "52%" in blocks[1]
    assert "within batches" in blocks[4] and "within batches" in blocks[5]


def test_high_score_without_evidence_is_attributed_to_the_batch(summary):
    assert "batch alone can explain" in get_blocks(summary | {"batch": BATCH, "p_value": 0.5})[4]


def test_complete_confounding_is_no_verdict(summary, monkeypatch):
    summary |= {"batch": BATCH | {"confounded": True, "held_out_accuracy": None}, "p_value": 1.0}
    text = " ".join(get_blocks(summary))
    assert "completely confounded" in text
    assert not any(claim in text for claim in ("Yes", "No good evidence", "Expect", "p = "))
    monkeypatch.setattr(html, "render_figure", lambda plot, height: "")
    assert "No test is possible" in html.render_report(summary, [0.8] * 9, 0.8)


def test_label_proxy_gives_the_score_without_it(summary):
    without = {"estimate": 0.55, "low": 0.4, "high": 0.7}
    proxy = {"columns": ["rating"], "label_accuracy": 0.98, "balanced_accuracy_without": without}
    block = get_blocks(summary | {"label_proxy": proxy})[1]
    assert "'rating' alone" in block and "98%" in block and "55% (40% to 70%)" in block


@pytest.mark.parametrize(
    ("p_value", "permutations", "expected"),
    [
        (0.001, 999, "Yes: p = 0.001 from 999 permutations of the labels, the smallest"),
        (0.05, 999, "Yes, at the 5% level"),
        (0.051, 999, "No good evidence"),
        (0.1, 9, "Too few permutations"),
    ],
)
def test_verdict_follows_the_p_value(summary, p_value, permutations, expected):
    summary |= {"p_value": p_value, "permutations": permutations, "test_verdict": None}
    assert answer_questions(summary)["Does it beat chance?"].startswith(expected)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ((0.83, 0.69, 0.92), ("83%", "69% to 92%")),
        ((0.9985, 0.996, 0.9996), ("99.85%", "99.60% to 99.96%")),
        ((0.004, 0.002, 0.011), ("0.4%", "0.2% to 1.1%")),
        ((1, 0.8, 1), ("100%", "80% to 100%")),
    ],
)
def test_predictive_values_stay_distinct_at_a_low_prevalence(values, expected):
    interval = dict(zip(("estimate", "low", "high"), values, strict=True))
    assert format_predictive_value(interval) == expected


def test_percentage_is_never_rounded_to_100():
    assert list(map(format_percent, [0.994, 0.996, 1])) == ["99%", "over 99%", "100%"]


@pytest.mark.parametrize(
    ("changes", "phrase"),
    [
        ({"batch": BATCH | {"confounded": True}}, "p-value"),
        ({"batch": BATCH | {"confounded": True}}, "forecast"),
        ({"can_forecast": False}, "forecast"),
        ({"permutations": 0}, "max-T"),
        ({"reliance": None}, "reliance"),
        ({"auc": None}, "AUC"),
    ],
)
def test_methods_describe_only_what_was_done(summary, changes, phrase):
    assert phrase in describe_methods(summary)
    assert phrase not in describe_methods(summary | changes)
    assert not re.search("Brier|batch|test set|covariate", describe_methods(summary))


def test_each_citation_has_one_reference(summary):
    citations = set(re.findall(r"[(;] ?(\w+)[\w .]*, (\d{4})(?=[;)])", summary["methods"]))
    references = [re.match(r"(\w+).*?\((\d{4})\)", text).groups() for text in summary["references"]]
    assert len(citations) > 8 and sorted(citations) == sorted(references)


@pytest.mark.parametrize("name", MODEL_DESCRIPTIONS)
def test_each_named_model_is_cited(summary, name):
    first_sentence = describe_methods(summary | {"model_name": name}).partition("). ")[0]
    assert list_references(f"{first_sentence})")


@pytest.mark.parametrize("class_count", [2, 3])
def test_every_section_is_rendered_with_escaped_classes(class_count):
    rng = np.random.default_rng(0)
    codes = np.arange(48) % class_count
    X = pd.DataFrame(rng.normal(size=(48, 3)) + codes[:, None], columns=["a", "b", "age"])
    y = np.array(MARKUP_NAMES)[codes]
    options = {"model": "lda", "permutations": 19, "covariates": ["age"]}
    summary = summarise(assess(X[:30], y[:30], test=(X[30:], y[30:]), **options))
    page = Page(html.render_report(summary, [0.4, 0.5], 0.8))
    assert [tag for tag, _ in page.tags].count("img") == 7
    assert "i" not in dict(page.tags) and not re.search("None(?! is)", page.text)
    assert format_interval(summary["added_value"]["combined"]) in page.text
    assert format_range(summary["external"]["balanced_accuracy"]) in page.text
    assert ("Positive predictive value" in page.text) == (class_count == 2)
    assert f"chance is {1 / class_count:.0%}" in get_blocks(summary)[1]
    assert all(name in " ".join(summary["references"]) for name in ("Shah", "Brier"))


def test_checklist_names_every_item(summary):
    checklist = build_checklist(summary)
    ranges = re.findall(r"(\d+)(?:–(\d+))?", " ".join(checklist))
    numbers = {n for first, last in ranges for n in range(int(first), int(last or first) + 1)}
    assert numbers == set(range(1, 28))
    amended = build_checklist(summary | {"external": {}, "batch": BATCH, "model_name": "custom"})
    assert amended.keys() == checklist.keys()
    assert amended["16, 20c"][0] and not checklist["16, 20c"][0]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("report.html", "</main>", "<p>Shown to the committee.</p></main>"),
        ("report.html", "We analysed", "We studied"),
        ("report.html", "Study report</h1>", "Draft</h1>"),
        ("summary.json", '"version": 1,', '"version": 1, "checked": true,'),
    ],
)
def test_stored_report_is_replaceable_until_edited(tmp_path, name, old, new):
    directory = shutil.copytree(STORED, tmp_path / "out")
    check_study_directory(directory)
    text = (directory / name).read_text(encoding="utf-8")
    (directory / name).write_text(text.replace(old, new), encoding="utf-8")
    with pytest.raises(FileExistsError, match=name):
        check_study_directory(directory)


def test_excluded_rows_are_counted_by_class(tmp_path):
    labels = ["ill", "well"] * 6 + ["benign"] * 3 + ["QC", "QC", None]
    frame = pd.DataFrame({"group": labels, "marker": np.random.default_rng(0).normal(size=18)})
    frame.to_csv(tmp_path / "pilot.csv", index=False)
    table = read_table(tmp_path / "pilot.csv", "group", positive="ill", negative="well")
    summary = summarise(assess(table, model="lda", permutations=0), table)
    assert "We excluded 6 rows (3 “benign”, 2 “QC”, 1 unlabelled)." in summary["methods"]


def test_unadjusted_confounder_precedes_the_answers():
    rng = np.random.default_rng(0)
    wave = np.repeat([0, 1], 40)
    X = pd.DataFrame(rng.normal(size=(80, 20)) + rng.normal(size=(2, 20))[wave]).assign(wave=wave)
    study = assess(X, np.repeat([0, 1, 0, 1], [34, 6, 6, 34]), permutations=0)
    assert "confounders=['wave']" in repr(study)
    text = format_summary(summarise(study))
    assert text.index("Possibly: 'wave'") < text.index("How accurate is it?")
