"""A test file in any form gives the clean file's data, or an error that names the cause."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest


def assert_matches(test, expected):
    np.testing.assert_array_equal(test.y, expected.group == "cancer")
    columns = ["age", "marker", "height", "smoker"]
    assert test.features.to_numpy().tolist() == expected[columns].to_numpy().tolist()


def test_order_case_separator_and_title_do_not_matter(cohort, prepare):
    new = cohort[40:].iloc[:, ::-1].assign(extra=1, group=cohort.group.str.upper() + " ")
    new = new.assign(smoker=new.smoker.str.lower()).rename(columns=str.upper)
    text = new.to_csv(index=False, sep=";", decimal=",", lineterminator="\n")
    Path("new.csv").write_text(f"Second cohort\n\n{text}Measured in May\n")
    assert_matches(prepare(cohort[:40], "new.csv"), cohort[40:])


def test_ambiguous_numbers_take_the_decimal_mark_of_the_study(cohort, prepare):
    cohort = cohort.assign(height=cohort.height.round().astype(int))
    cohort[:40].to_csv("comma.csv", index=False, sep=";", decimal=",")
    cohort[40:].to_csv("new.csv", index=False, sep=";", decimal=",", float_format="%.3f")
    assert_matches(prepare("comma.csv", "new.csv"), cohort[40:])


def test_options_of_one_format_do_not_apply_to_another(cohort, prepare):
    with pd.ExcelWriter("book.xlsx") as writer:
        cohort[40:].to_excel(writer, sheet_name="second", index=False)
        cohort[:40].to_excel(writer, sheet_name="first", index=False)
    assert_matches(prepare("book.xlsx", cohort[40:], sheet="first"), cohort[40:])
    test = prepare("book.xlsx", "book.xlsx", sheet="first", test_options={"sheet": "second"})
    assert_matches(test, cohort[40:])


@pytest.mark.parametrize("sheet_rows", ["all", "separate", "study"])
def test_transposed_files_take_labels_from_a_sample_sheet(cohort, prepare, sheet_rows):
    values = cohort.set_index("patient").drop(columns="group")
    values[:40].T.to_csv("wide.csv")
    values[40:].T.to_csv("new.csv")
    sheet = cohort[["patient", "group"]]
    sheet[: 60 if sheet_rows == "all" else 40].to_csv("sheet.csv", index=False)
    sheet[40:][::-1].to_csv("other.csv", index=False)
    options = {"metadata": "other.csv"} if sheet_rows == "separate" else {}
    test = prepare(
        "wide.csv", "new.csv", transpose=True, metadata="sheet.csv", test_options=options
    )
    if sheet_rows == "study":
        assert (test.y == -1).all() and "no sample sheet was joined" in test.notes[0]
    else:
        assert_matches(test, cohort[40:])
    assert test.table.ids.iloc[:, 0].tolist() == cohort.patient[40:].tolist()


@pytest.mark.parametrize("has_labels", [True, False])
def test_files_without_a_header_match_by_position(cohort, prepare, has_labels):
    values = cohort[["group", "marker", "height"]]
    values[:40].to_csv("bare.csv", index=False, header=False)
    values.iloc[40:, int(not has_labels) :].to_csv("new.csv", index=False, header=False)
    test = prepare("bare.csv", "new.csv", label=1)
    np.testing.assert_array_equal(test.features, values.iloc[40:, 1:])
    assert (test.y >= 0).all() == has_labels


@pytest.mark.parametrize("is_study_censored", [True, False])
@pytest.mark.parametrize("cells", [["<3", "9.5"], ["<LOD", "<LOD"]])
def test_censored_cells_take_the_substitute_of_the_study(cohort, prepare, is_study_censored, cells):
    study = cohort[:40].astype({"marker": object})
    study.loc[0, "marker"] = "<2" if is_study_censored else 2
    test = prepare(study, cohort[40:42].assign(marker=cells))
    assert test.features.marker.iloc[0] == 1


def test_missing_codes_and_numeric_categories_are_read_alike(cohort, prepare):
    cohort = cohort.assign(smoker=cohort.smoker.factorize()[0])
    new = cohort[40:].assign(marker=-999, smoker=1.0)
    test = prepare(cohort[:40], new, missing=["-999"], categorical=["smoker"])
    assert test.features.marker.isna().all() and (test.features.smoker == "1").all()
    assert test.notes == ["Test set: these features have no value: marker."]


def test_new_category_and_other_units_are_noted(cohort, prepare):
    test = prepare(cohort[:40], cohort[40:].assign(smoker="Vapes", height=cohort.height / 100))
    assert test.features.smoker.isna().all()
    assert "'Vapes' in 'smoker'" in test.notes[0] and test.notes[-1].endswith("instrument: height.")


def test_recoded_category_column_is_an_error(cohort, prepare):
    recoded = cohort[40:].assign(smoker="is " + cohort.smoker)
    with pytest.raises(ValueError, match="'smoker' of the test set has 'is .*the study has"):
        prepare(cohort[:40], recoded)


def test_rows_without_a_class_of_the_study_are_not_scored(cohort, prepare):
    cohort.loc[[0, 1, 40], "group"] = "benign"
    cohort.loc[[41, 42], "group"] = [None, "unknown"]
    test = prepare(cohort[:40], cohort[40:], positive="cancer", negative="healthy")
    assert test.y[:5].tolist() == [-1, -1, -1, 1, 0] and "row 2, 3, 4." in test.notes[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda new: new.drop(columns=["age", "smoker"]), "test.csv: .*missing: 'age', 'smoker'"),
        (lambda new: new.rename(columns={"marker": "markr"}), "Is 'markr' meant to be 'marker'"),
        (lambda new: pd.concat([new, new.age], axis=1), "More than one column is named 'age'"),
        (lambda new: new.assign(marker="high"), "'marker' has 'high' in row 2"),
        (lambda new: new.assign(age=["ND", *new.age[1:]]), "'age' has 'ND' in row 2"),
        (lambda new: new.assign(group=[0, 1] * 10), "labels that the study lacks: '0', '1'"),
    ],
)
def test_errors_name_the_cause(cohort, prepare, change, message):
    with pytest.raises(ValueError, match=message):
        prepare(cohort[:40], change(cohort[40:]))


def test_restarted_ids_do_not_take_the_labels_of_the_study(cohort, prepare):
    cohort[["patient", "group"]][:40].to_csv("sheet.csv", index=False)
    values = cohort.drop(columns="group")
    new = values[40:].assign(patient=cohort.patient[:20].str.lower().to_numpy())
    with pytest.raises(ValueError, match="has subjects of the study"):
        prepare(values[:40], new, metadata="sheet.csv")
    test = prepare(values[:40], new, metadata="sheet.csv", new_subjects=True)
    assert (test.y == -1).all() and "are samples of the study" in test.notes[0]

    cohort[["patient", "group", "age"]][:40].to_csv("sheet.csv", index=False)
    frames = [frame.drop(columns="age") for frame in (values[:40], new)]
    with pytest.raises(ValueError, match="has the features age.*are samples of the study"):
        prepare(*frames, metadata="sheet.csv", keep=["age"], new_subjects=True)


@pytest.mark.parametrize(("study_type", "test_type"), [(bool, int), (int, bool)])
def test_true_and_false_match_1_and_0(cohort, prepare, study_type, test_type):
    coded = cohort.assign(group=cohort.group == "cancer")
    study = coded[:40].astype({"group": study_type})
    assert_matches(prepare(study, coded[40:].astype({"group": test_type})), cohort[40:])
