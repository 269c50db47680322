"""A subject of the study in the test set is refused, and a mere coincidence is not."""

import numpy as np
import pandas as pd
import pytest


@pytest.mark.parametrize(
    ("name", "template", "repeated_id"),
    [
        ("patient", "P{:02}", "p07"),
        ("patient", "{:03}", "7"),
        ("Sample ID", "10{:02}", "1007"),
        ("code name", "K{:02}", "K07"),
        ("", "GSM{:02}", "GSM07"),
        ("patient", "P{:02}_V1", "P07_V2"),
    ],
)
def test_shared_id_is_named(cohort, prepare, name, template, repeated_id):
    cohort = cohort.assign(patient=[template.format(number) for number in range(60)])
    cohort = cohort.rename(columns={"patient": name})
    assert prepare(cohort[:40], cohort[40:]).has_compared_ids
    cohort.loc[45, name] = repeated_id
    with pytest.raises(ValueError, match=f"has '{repeated_id}'. .*`new_subjects=True`"):
        prepare(cohort[:40], cohort[40:])
    assert not prepare(cohort[:40], cohort[40:], new_subjects=True).has_compared_ids


def test_shared_id_is_found_under_another_column_name(cohort, prepare):
    cohort.loc[45, "patient"] = "P07"
    with pytest.raises(ValueError, match="'Subject ID' has 'P07'"):
        prepare(cohort[:40], cohort[40:].rename(columns={"patient": "Subject ID"}))


@pytest.mark.parametrize("options", [{}, {"subject": "patient", "subject_pattern": "(.*)_"}])
def test_repeated_measurements_are_grouped_and_compared_by_stem(cohort, prepare, options):
    cohort["patient"] = [f"S{row // 4}_{row // 2 % 2 + 1}{'ab'[row % 2]}" for row in range(60)]
    assert prepare(cohort[:40], cohort[40:], **options).subject.tolist() == [*np.arange(20) // 4]
    cohort.loc[59, "patient"] = "S3_3a"
    with pytest.raises(ValueError, match="'S3_3a'"):
        prepare(cohort[:40], cohort[40:], **options)
    with pytest.raises(ValueError, match="lacks the column 'patient'"):
        prepare(cohort[:40], cohort[40:].drop(columns="patient"), **options)


@pytest.mark.parametrize(("name", "is_refused"), [("No", False), ("", False), ("ID", True)])
def test_restarted_numbers_are_refused_only_if_named_as_ids(cohort, prepare, name, is_refused):
    cohort = cohort.assign(patient=[*range(1, 41), *range(1, 21)]).rename(columns={"patient": name})
    if is_refused:
        with pytest.raises(ValueError, match="numbering merely restarts"):
            prepare(cohort[:40], cohort[40:])
    assert not prepare(cohort[:40], cohort[40:], new_subjects=is_refused).has_compared_ids
    with pytest.raises(ValueError, match="has '39', '40'"):
        prepare(cohort[:40], cohort[40:].assign(**{name: range(39, 59)}))


def test_shared_prefix_is_not_a_subject(cohort, prepare):
    ids = [f"NET_{row:03}_V1" if row % 4 == 0 else f"PIF{row:03}" for row in range(60)]
    ids[1] = "NET_000_V2"
    cohort = cohort.assign(patient=ids)
    assert prepare(cohort[:40], cohort[40:]).subject.max() == 19


def test_ids_that_only_the_test_file_has_are_kept(cohort, prepare):
    new = cohort[40:].rename(columns={"patient": "Tube"}).assign(ward="A")
    test = prepare(cohort[:40].drop(columns="patient"), new)
    assert test.table.ids.columns.tolist() == ["Tube"] and not test.has_compared_ids


def test_visits_and_dates_are_not_ids(cohort, prepare):
    dates = pd.date_range("2020-01-01", periods=40)
    cohort = cohort.assign(visit=[1, 2, 3] * 20, date=[*dates, *dates[:20]])
    assert prepare(cohort[:40], cohort[40:]).table.ids.columns.tolist() == ["patient"]


@pytest.mark.parametrize("new_subjects", [False, True])
def test_copied_row_is_named_whatever_its_id(cohort, prepare, new_subjects):
    cohort.loc[3, "height"] = np.nan
    cohort.iloc[45, 1:] = cohort.iloc[3, 1:]
    cohort.loc[45, "marker"] += 1e-13
    with pytest.raises(ValueError, match="row 7 equals the study's row 5"):
        prepare(cohort[:40], cohort[40:], new_subjects=new_subjects)


def test_rows_that_are_equal_by_chance_are_accepted(cohort, prepare):
    coarse = cohort[["age", "smoker", "group"]]
    assert len(coarse[:40].merge(coarse[40:], on=["age", "smoker"]))
    assert len(prepare(coarse[:40], coarse[40:]).y) == 20
