"""Explorers, rendered by Vega as JupyterLab renders them: with Vega-Lite 5."""

import base64

import numpy as np
import pandas as pd
import pytest
import vl_convert
from bs4 import BeautifulSoup

from smallval.teaching import VEGA_LITE_MIME_TYPE, explorer

MARKUP = '<b>IL-6</b> | "a".b [c]'
GRID = pd.DataFrame(
    {"n": n, "method": method, "effect": effect, "measure": measure, "y": scale * effect * n}
    for n in (10, 20)
    for method in (MARKUP, "plain")
    for effect in (0.8, 0.2)
    for measure, scale in (("Accuracy", 0.05), ("Error", 10))
)
ARGUMENTS = {"x": "n", "y": "y", "hue": "method", "controls": ["effect", "measure"], "caption": ""}


@pytest.fixture
def render_explorer(bundles):
    def render_svg(grid=GRID, **arguments):
        explorer(grid, **ARGUMENTS | arguments)
        svg = vl_convert.vegalite_to_svg(bundles[-2][VEGA_LITE_MIME_TYPE], vl_version="5.21")
        return BeautifulSoup(svg, "html.parser")

    return render_svg


def read_marks(svg):
    return [mark["aria-label"] for mark in svg.select(".role-mark > path[aria-label]")]


def read_axes(svg):
    return [axis["aria-label"] for axis in svg.select(".role-axis[aria-label]")]


def test_chart_shows_the_rows_that_start_selects(render_explorer, bundles):
    svg = render_explorer(start={"effect": 0.8, "measure": "Error"}, labels={"n": "Sample size"})
    marks = read_marks(svg)
    assert len(marks) == 4
    assert sum("Sample size: 20" in mark and "y: 160" in mark for mark in marks) == 2
    assert MARKUP in [label.text for label in svg.select(".role-legend-label")]
    assert base64.b64decode(bundles[0]["image/png"]).startswith(b"\x89PNG")


def test_axes_depend_only_on_the_last_control_without_shared_y(render_explorer):
    def read_axes_at(effect, measure):
        return read_axes(
            render_explorer(shared_y=False, start={"effect": effect, "measure": measure})
        )

    assert read_axes_at(0.2, "Error") == read_axes_at(0.8, "Error") != read_axes_at(0.2, "Accuracy")


@pytest.mark.parametrize("mark", ["point", "bar"])
def test_text_x_gives_horizontal_chart_without_missing_values(render_explorer, mark):
    grid = GRID[GRID.n == 10].assign(y=lambda frame: frame.y.where(frame.method != "plain"))
    svg = render_explorer(grid, x="method", hue=None, mark=mark, reference={"Chance": 0.5})
    assert len(read_marks(svg)) == 1
    assert any(axis.startswith("Y-axis titled 'method'") for axis in read_axes(svg))
    assert "Chance" in svg.text


@pytest.mark.parametrize(
    ("grid", "arguments", "message"),
    [
        (GRID.assign(n=10), {}, "several rows"),
        (GRID.assign(y=np.nan), {}, "finite y; got 0"),
        (GRID.assign(method=range(16)), {}, "at most 8 values; got 16"),
        (GRID, {"start": {"effect": 0.5}}, "0.5 is not a value"),
        (GRID, {"mark": "pie"}, "got 'pie'"),
    ],
)
def test_invalid_arguments_raise(grid, arguments, message):
    with pytest.raises(ValueError, match=message):
        explorer(grid, **ARGUMENTS | arguments)
