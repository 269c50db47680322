"""One table, saved as delimited text in many ways, reads the same or is refused with the cause."""

import gzip

import numpy as np
import pandas as pd
import pytest

from smallval.study.reader import delimited, formats, grid, read_file


def assert_reads_as(table, expected):
    """Compare the named columns, in the rows that have a label."""
    frame = table.frame.dropna(subset="group")
    frame = table.select_rows(frame.index).frame
    frame = frame.loc[:, ~frame.columns.str.startswith("column ")].reset_index(drop=True)
    pd.testing.assert_frame_equal(frame, expected.astype({"age": float}), check_exact=True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize(
    ("sep", "decimal"), [(",", "."), (",", ","), (";", ","), (";", "."), ("\t", ","), ("|", ".")]
)
def test_separators_decimal_marks_and_encodings(pilot, save, encoding, sep, decimal):
    assert_reads_as(read_file(save(pilot, encoding, sep=sep, decimal=decimal)), pilot)


def test_gzip_is_unpacked(pilot, tmp_path):
    pilot.to_csv(tmp_path / "pilot.csv.gz", index=False)
    assert_reads_as(read_file(tmp_path / "pilot.csv.gz"), pilot)


def test_text_named_xls_is_read_as_text(pilot, tmp_path):
    pilot.to_csv(tmp_path / "pilot.xls", index=False, sep="\t")
    assert_reads_as(read_file(tmp_path / "pilot.xls"), pilot)


@pytest.mark.parametrize("hint", ["group", "GROUP", 4, -1, "last", None])
@pytest.mark.parametrize(
    "title", ["", "Pilot, 2024\n\n", "Pilot;;;\n;;;\n", "By:;me\nOn:;Monday\n"]
)
def test_titles_blank_rows_and_footnotes(pilot, save, title, hint):
    lines = pilot.to_csv(index=False, sep=";").splitlines()
    text = title + "\r\n".join([*lines[:5], "", *lines[5:], ";;;", "* fasting"])
    table = read_file(save(text), header_hint=hint)
    assert_reads_as(table, pilot)
    header_row = title.count("\n") + 1
    assert table.source["header_row"] == header_row
    assert list(table.frame.index[3:5] - header_row) == [4, 6]


@pytest.mark.parametrize("options", [{"header_hint": -1}, {"header_row": 0}])
def test_missing_header_loses_no_row(pilot, save, options):
    table = read_file(save(pilot, header=False), **options)
    assert list(table.frame) == [f"column {position}" for position in (1, 2, 3, 4)]
    assert (len(table.frame), table.source["header_row"]) == (24, None)


@pytest.mark.parametrize("names", [[400, 402, 404, "group"], [0, 1, 2, 3]])
def test_numeric_header_is_not_data(pilot, save, names):
    pilot["group"] = np.repeat([0, 3], 12)
    assert read_file(save(pilot, header=names), header_hint=-1).frame.shape == (24, 4)


def test_class_named_like_its_column_is_not_the_header(pilot, save):
    path = save(pilot.rename(columns={"group": "cancer"}), index=True)
    assert len(read_file(path, header_hint="cancer").frame) == 24


def test_numeric_name_locates_no_data_row(save):
    table = read_file(save("x,2.5\n1,2.5\n3,4\n"), header_hint="2.5")
    assert table.frame.shape == (2, 2)


@pytest.mark.parametrize("index_label", [None, False], ids=["pandas", "R"])
@pytest.mark.parametrize("transpose", [False, True])
def test_row_names(pilot, save, index_label, transpose):
    named = pilot.set_axis([f"P{row}" for row in range(24)])
    path = save(named.T if transpose else named, index=True, index_label=index_label)
    table = read_file(path, header_hint="group", transpose=transpose)
    assert_reads_as(table, pilot)
    assert list(table.frame["column 1"]) == list(named.index)
    assert any("one name short" in note for note in table.notes) == (index_label is False)


@pytest.mark.parametrize("names", ["123", ["P1", "P2", "P3"]])
def test_row_names_beside_a_sparse_last_column(save, names):
    text = "x,group,crp\n{},0.5,a,\n{},1.5,b,7.5\n{},0.7,a,\n".format(*names)
    assert read_file(save(text)).frame.x.tolist() == [0.5, 1.5, 0.7]


def test_trailing_separator_shifts_no_name(pilot, save):
    header, body = pilot.to_csv(index=False, lineterminator="\n").split("\n", 1)
    assert_reads_as(read_file(save(header + "\n" + body.replace("\n", ",\n"))), pilot)


@pytest.mark.parametrize(
    "extra_rows",
    [
        [["Your age?", "6", "Your height?", "Arm"], ['{"ImportId":"QID1"}'] * 4],
        [["age", "IL-6", "Your height?", "group"]],
        [["years", "pg/ml", "cm", ""]],
    ],
    ids=["qualtrics", "questions", "units"],
)
def test_extra_header_rows_are_skipped_and_noted(pilot, save, extra_rows):
    extra = pd.DataFrame(extra_rows, columns=pilot.columns)
    table = read_file(save(pd.concat([extra, pilot.astype(object)])), header_hint="group")
    assert_reads_as(table, pilot)
    assert table.notes[0].startswith("Skipped as part of the header: row 2")


@pytest.mark.parametrize("cell", ["failed", "<LOD", "NA"])
def test_first_sample_without_numbers_is_not_a_header(pilot, save, cell):
    pilot = pilot.astype(object)
    pilot.iloc[0, :3] = cell
    assert len(read_file(save(pilot)).frame) == 24


@pytest.mark.parametrize(
    ("sep", "decimal"), [(",", "."), (",", ","), (";", ","), ("\t", ","), (" ", ".")]
)
@pytest.mark.parametrize("header", [True, False])
def test_wide_table(save, sep, decimal, header):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(8, 600)).round(2)).add_prefix("g")
    path = save(frame.assign(group=["a", "b"] * 4), sep=sep, decimal=decimal, header=header)
    np.testing.assert_array_equal(read_file(path, header_hint="last").frame.iloc[:, :-1], frame)


def test_arrow_and_csv_split_identically(monkeypatch):
    def split_or_fail(text):
        try:
            cells = delimited.split_text(text, ",")
        except ValueError:
            return None
        return [(number, cells.get_row(index)) for index, number in enumerate(cells.row_numbers)]

    rng = np.random.default_rng(0)
    cells = [
        "1",
        "a",
        "",
        " b",
        '"c"',
        '"d,e"',
        '"f""g"',
        '"h\ni"',
        '"j',
        'k"',
        '"l"m',
        ' "n"',
        "é",
    ]
    weights = np.array([6] * 7 + [1] * 6) / 48
    texts = [
        "\n".join(",".join(rng.choice(cells, length, p=weights)) for length in lengths)
        for lengths in rng.integers(4, size=(400, 4))
    ]
    assert sum(delimited._has_standard_quoting(text, ",") for text in texts) > 100
    actual = list(map(split_or_fail, texts))
    monkeypatch.setattr(delimited, "_has_standard_quoting", lambda *arguments: False)
    assert actual == list(map(split_or_fail, texts))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("\n \n", "empty"),
        ("x,group\n", "only one row"),
        ("x\n1\n2\n", "only one column"),
        ("x,y,group\n1,2,a\n1,2,5,b\n3,4,b\n", "row 3 has 4 cells where 3"),
        ("x,y,group\n1,2,a\n3,4,b\n5,b\n", "row 4 has 2 cells where 3"),
        ('x,y,group\n1,2,a\n3,4,b\n5,6,"a\n7,8,b\n9,9,a\n', "row 4 has a misplaced quote"),
        ("x,y,group\n40,1,2,a\n40,3,4,b\n51,5,6,a\n", "3 names for 4 columns"),
        ("x,y,group\n1.5,1,2,a\n2.25,3,4,b\n0.5,5,6,a\n", "3 names for 4 columns"),
        ("x,y,group\nP1,1,2,a\n,3,4,b\nP3,5,6,a\n", "3 names for 4 columns"),
        ("x,y,group\n1,2,a,\n3,4,b,redone\n5,6,a,\n", "3 names for 4 columns"),
    ],
)
@pytest.mark.parametrize("hint", ["group", "last"])
def test_malformed_table_is_refused_in_one_line(save, text, message, hint):
    with pytest.raises(ValueError, match=message) as error:
        read_file(save(text), header_hint=hint)
    assert "\n" not in str(error.value)


def test_header_that_lacks_two_names_is_refused(save):
    with pytest.raises(ValueError, match="2 names for 4 columns"):
        read_file(save("x,group\nP1,1,2,a\nP2,3,4,b\nP3,5,6,a\n"), header_hint="group")


def test_short_row_is_refused_when_transposing(save):
    with pytest.raises(ValueError, match="row 3 has 4 cells where 5"):
        read_file(save("id,A,B,C,D\nx,1,2,3,4\ny,5,6,7\ngroup,a,a,b,b\n"), transpose=True)


def test_find_column_by_name_or_position(save):
    table = read_file(save("x,x,,Groups,1\n1,2,3,a,4\n5,6,7,b,8\n"))
    found = [table.find_column(column, "label") for column in (2, 3, "groups", 1, -2)]
    assert found == ["x (column 2)", "column 3", "Groups", "1", "Groups"]
    for column, message in [("x", "both named"), ("Group", "mean 'Groups'"), (6, "from 1 to 5")]:
        with pytest.raises(ValueError, match=f"`label`.*{message}"):
            table.find_column(column, "label")


@pytest.mark.parametrize(
    ("module", "limit", "unit"), [(formats, "MAX_BYTES", "bytes"), (grid, "MAX_CELLS", "cells")]
)
@pytest.mark.parametrize("title", ["", "Title\n"])
def test_error_states_the_exceeded_limit(pilot, save, monkeypatch, module, limit, unit, title):
    monkeypatch.setattr(module, limit, 20)
    with pytest.raises(ValueError, match=f"too large.* the limit is 20 {unit}"):
        read_file(save(title + pilot.to_csv()))


def test_byte_limit_applies_after_decompression(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MAX_BYTES", 1000)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 1000))
    with pytest.raises(ValueError, match="once unpacked, is too large"):
        read_file(tmp_path / "a.csv.gz")


@pytest.mark.parametrize(
    ("encoding", "word"),
    [("cp1251", "возраст"), ("cp1250", "płeć"), ("gbk", "年龄"), ("shift_jis", "年齢")],
)
def test_possibly_garbled_text_points_to_the_encoding(pilot, save, encoding, word):
    pilot.columns = [word, "a", "b", "group"]
    path = save(pilot, encoding)
    assert "give `encoding`" in read_file(path).get_notes([])[-1]
    with pytest.raises(ValueError, match="give `encoding`"):
        read_file(path).find_column(word, "label")
    table = read_file(path, encoding=encoding)
    assert table.get_notes([]) == [] and word in table.frame


def test_only_a_guessed_encoding_is_noted(pilot, save):
    assert "'IL-6 (µg/ml)', 'Größe, cm'" in read_file(save(pilot, "cp1252")).get_notes([])[0]
    assert read_file(save(pilot)).get_notes([]) == []
