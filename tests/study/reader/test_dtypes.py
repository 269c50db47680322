"""The type and values that a column of text gets, or its deferred error."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from smallval.study.reader import parse_censored_columns, read_file
from smallval.study.reader.grid import match_cells
from smallval.study.reader.number_parsing import convert_numbers
from smallval.study.reader.number_patterns import NUMBER_BY_MARK


@pytest.fixture
def read_column(save):
    def read_cells(cells, sep=";", **options):
        rows = [f"{cell}{sep}{'aab'[index % 3]}" for index, cell in enumerate(cells)]
        return read_file(save("\n".join([f"x{sep}group", *rows])), separator=sep, **options)

    return read_cells


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1,250", "0,5", "1.250,5"], {}, [1.25, 0.5, 1250.5]),
        (["1,250", "0.5", "1,250.5"], {}, [1250, 0.5, 1250.5]),
        (["1.250", "0,5", "3"], {"sep": "\t"}, [1250, 0.5, 3]),
        (["1.250", "2.500", "3"], {"sep": ","}, [1.25, 2.5, 3]),
        (["1,250", "2,500", "3"], {"decimal": "point"}, [1250, 2500, 3]),
        (["1,250", "2,500", "3"], {"decimal": "comma"}, [1.25, 2.5, 3]),
        (["−1.5", "1\u00a0000", "2E-3", " +.5 "], {}, [-1.5, 1000, 0.002, 0.5]),
        (["1.5", "-999.0", "-999", "-999.5"], {"missing": [-999]}, [1.5, np.nan, np.nan, -999.5]),
        (["1,5", "99,00", "2"], {"missing": 99}, [1.5, np.nan, 2]),
        (["1.5", "99,000", "2"], {"missing": 99}, [1.5, 99000, 2]),
        (["5%", "7.5 %", "?"], {}, [5, 7.5, np.nan]),
        (["1", "NA", "n/a", "", "ND", "-", "<NA>"], {"missing": "nd"}, [1, *[np.nan] * 6]),
        (["０．３５", "－２", "\x1b[32m4\x1b[0m"], {}, [0.35, -2, 4]),
        (["08", "12", "09"], {}, [8, 12, 9]),
        (["3", "<2.5", "< 2.5", "≤2.5", "NA"], {}, [3, 1.25, 1.25, 1.25, np.nan]),
        (["3", "<LOD", "BLQ", "<lloq", "below LOD", "OOR <"], {}, [3, *[1.5] * 5]),
        (["3,5", "<2,5", "1"], {}, [3.5, 0.5, 1]),
        (["-1", "<LOD", "9"], {}, [-1, -2, 9]),
        (["0", ">90", ">ULOQ", "100"], {}, [0, 110, 110, 100]),
        (["3", "<LOD", "4"], {"missing": "<LOD"}, [3, np.nan, 4]),
    ],
)
def test_numbers(read_column, cells, options, expected):
    np.testing.assert_array_equal(read_column(cells, **options).frame.x, expected, strict=False)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["3", "1,250", "2,500"], "'1,250' in row 3, which could be decimals or thousands"),
        (["3", "1.250", "2.500"], "'1.250' in row 3, which could be decimals or thousands"),
        (["1.5", "2.5", "3,5"], "'3,5' in row 4, but its other decimal marks differ"),
        (["1", "2", "haemolysed", "4"], "'x' has 'haemolysed' in row 4"),
        (["<1", "<1", "2", "haemolysed"], "'x' has 'haemolysed' in row 5"),
        (["ND"] * 5 + ["1.5", "2.5"], "'ND' in row 2 (see also row 3, 4, 5, 6)"),
        (["1", "2", "inf"], "'inf' in row 4"),
        (["1", "2", "1e999"], "too large"),
        (["0.1", "0.2", "30%"], "no % sign"),
        ([f"{dose} mg" for dose in range(20)], "'0 mg' in row 2"),
    ],
)
def test_ambiguous_column_stays_text_with_an_error(read_column, cells, message):
    table = read_column(cells)
    assert message in table.errors["x"]
    assert table.frame.x.tolist() == cells


@pytest.mark.parametrize("sep", ";,")
@pytest.mark.parametrize(
    "cells",
    [
        ["007", "7", "12"],
        ["12345678901234567", "12345678901234568", "1"],
        ["<50", "50-59", ">=60"],
        ["<50", ">=50", "<50"],
        ["+", "-", "+"],
        ["10 mg", "20 mg", "10 mg"],
        ["01/02/2024", "03/04/2024", "05/06/2024"],
        ["1001-01", "1001-02", "1002-01"],
    ],
)
def test_text_is_preserved(read_column, cells, sep):
    table = read_column(cells, sep)
    assert (table.frame.x.tolist(), table.errors) == (cells, {})


@pytest.mark.parametrize(
    "cell", ["2024-02-13", "2024/2/13", "13.02.2024", "2/13/2024", "13 Feb 2024", "2024-02-13 0:00"]
)
def test_dates(read_column, cell):
    dates = read_column(["", cell]).frame.x
    assert dates.iloc[1] == pd.Timestamp(2024, 2, 13) and dates.isna().iloc[0]


def test_get_text_returns_cells_as_written(read_column):
    text = read_column(["1.1", "1.10", "NA"]).get_text("x")
    pd.testing.assert_series_equal(
        text, pd.Series(["1.1", "1.10", None], [2, 3, 4]), check_names=False
    )


def test_select_rows_infers_types_again(read_column):
    table = read_column(["1", "2", "blank", "4"])
    selected = table.select_rows([2, 3, 5])
    assert "x" in table.errors and selected.errors == {}
    assert selected.frame.x.to_dict() == {2: 1, 3: 2, 5: 4}


def test_other_columns_settle_the_decimal_mark(save):
    assert read_file(save("x;y\n1,250;0,5\n2;3\n")).frame.x.tolist() == [1.25, 2]
    assert read_file(save("x;y\n1,250;0.5\n2;3\n")).frame.x.tolist() == [1250, 2]


@pytest.mark.parametrize("seed", range(10))
def test_censored_values_rank_outside_measured_values(read_column, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(rng.choice([0, 10]), 2, 30).round(2)
    side = rng.choice([-1, 0, 1], 30)
    cells = [f"{['', '>', '<'][sign]}{value}" for sign, value in zip(side, values, strict=True)]
    table = read_column(cells)
    x = table.frame.x.to_numpy()
    assert x[side < 0].max() < values.min() and x[side > 0].min() > values.max()
    np.testing.assert_array_equal(x[side == 0], values[side == 0])
    assert len(table.get_notes(["x"])) == 2 and table.get_notes([]) == []
    np.testing.assert_array_equal(parse_censored_columns(pd.DataFrame({"x": cells}))[0].x, x)


def test_new_rows_get_the_training_substitutes():
    frame = pd.DataFrame({"x": ["<LOD", 3.125, None, "8"], "band": ["<50", ">=50"] * 2, "z": 1})
    parsed, censoring = parse_censored_columns(frame)
    np.testing.assert_array_equal(parsed.x, [1.5625, 3.125, np.nan, 8])
    assert parsed.drop(columns="x").equals(frame.drop(columns="x")) and frame.x[0] == "<LOD"
    assert parse_censored_columns(frame[:1], censoring)[0].x.tolist() == [1.5625]


@pytest.mark.parametrize("mark", ".,")
def test_conversion_equals_python_float(mark):
    rng = np.random.default_rng(0)
    parts = [*"0159٣７..,,-+− '’eE%x", "000", "250", "31415926535897932"]
    cells = pa.array(["".join(rng.choice(parts, rng.integers(1, 7))) for _ in range(3000)])
    numbers = cells.filter(match_cells(cells, NUMBER_BY_MARK[mark]))
    translation = str.maketrans(dict.fromkeys("., '’%") | {"−": "-", mark: "."})
    expected = [float(cell.translate(translation)) for cell in numbers.to_pylist()]
    assert len(expected) > 300
    assert convert_numbers(numbers, mark).tolist() == expected
