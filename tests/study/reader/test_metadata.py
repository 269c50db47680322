"""The join of a sample sheet to a table."""

import numpy as np
import pandas as pd
import pytest

from smallval.study.reader import read_file

ID_FORMS = {"text": "S{:02}".format, "number": lambda index: 101 + index, "padded": "{:04}".format}


@pytest.fixture
def table():
    return pd.DataFrame({"id": [f"S{index:02}" for index in range(12)], "x": np.arange(12) + 0.5})


@pytest.fixture
def sheet(table):
    return pd.DataFrame({"sample": table.id, "group": ["a"] * 6 + ["b"] * 6, "expected": table.x})


@pytest.fixture
def join(tmp_path):
    def read_joined_table(table, sheet, index=False):
        table.to_csv(tmp_path / "table.csv", index=index)
        sheet.to_csv(tmp_path / "sheet.csv", index=index, sep=";", decimal=",")
        return read_file(tmp_path / "table.csv", metadata=tmp_path / "sheet.csv")

    return read_joined_table


@pytest.mark.parametrize("form", ID_FORMS)
@pytest.mark.parametrize("has_row_counter", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_rows_are_matched_by_id_in_any_order(table, sheet, join, form, has_row_counter, seed):
    table["id"] = list(map(ID_FORMS[form], range(12)))
    sheet = sheet.drop(columns="sample").assign(ID=table.id)
    joined = join(
        table, sheet.sample(frac=1, random_state=seed, ignore_index=True), has_row_counter
    )
    assert joined.frame.expected.tolist() == joined.frame.x.tolist() == table.x.tolist()
    assert joined.id_column == "id"
    assert joined.metadata_columns[-2:] == ["group", "expected"]


def test_ids_match_despite_case_and_lost_zeros(table, sheet, join):
    assert join(table, sheet.assign(sample=table.id.str.lower())).frame.group.notna().all()
    table["id"] = list(map(ID_FORMS["padded"], range(12)))
    frame = join(table, sheet.assign(sample=range(12))[::-1]).frame
    assert frame.expected.tolist() == frame.x.tolist()


def test_unmatched_and_repeated_ids_are_named(table, sheet, join):
    sheet.loc[3, "sample"] = "S99"
    joined = join(pd.concat([table, table[:1]]), sheet)
    assert joined.notes[1:] == [
        "In the table but not in the sample sheet: 'S03'.",
        "In the sample sheet but not in the table: 'S99'.",
        "Repeated in the table: 'S00'.",
    ]
    assert list(joined.frame.index[joined.frame.group.isna()]) == [5]
    assert joined.frame.expected.iloc[-1] == 0.5


def test_id_with_two_different_rows_is_refused(table, sheet, join):
    sheet.loc[11, "sample"] = "S02"
    with pytest.raises(ValueError, match=r"repeats an ID.*'S02'"):
        join(table, sheet)


@pytest.mark.parametrize("has_row_counter", [False, True])
def test_sheet_without_shared_ids_is_refused(table, sheet, join, has_row_counter):
    with pytest.raises(ValueError, match="no IDs in common"):
        join(table, sheet.assign(sample=table.id + "x"), has_row_counter)


def test_row_counter_is_never_the_id(table, sheet, join):
    with pytest.raises(ValueError, match="no IDs in common"):
        join(table.assign(No=range(12)), sheet.assign(sample=table.id + "x", No=range(12)))


def test_contradictory_id_columns_are_refused(table, sheet, join):
    table = table.assign(id=range(101, 113), tube=range(1, 24, 2))
    sheet = sheet.assign(id=table.id)[::-1].assign(tube=range(1, 24, 2))
    with pytest.raises(ValueError, match="pair its rows differently"):
        join(table, sheet)


def test_column_in_both_files_appears_once(table, sheet, join):
    joined = join(table.assign(group=sheet.group), sheet[::-1])
    assert joined.find_column("group", "label") == "group"


def test_sample_sheet_in_the_same_workbook(table, sheet, tmp_path):
    path = tmp_path / "study.xlsx"
    with pd.ExcelWriter(path) as workbook:
        table.T.to_excel(workbook, sheet_name="Data", header=False)
        sheet[::-1].to_excel(workbook, sheet_name="Samples", index=False, startrow=2)
    joined = read_file(path, transpose=True, metadata_sheet="samples")
    assert joined.frame.expected.tolist() == table.x.tolist()
    assert "'Samples'" in joined.source["metadata"]["form"]
    with pytest.raises(ValueError, match="`metadata_sheet`: there is no sheet"):
        read_file(path, metadata_sheet="Labels")
    with pytest.raises(ValueError, match="is the table itself"):
        read_file(path, metadata=path)
