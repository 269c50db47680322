"""A self-contained HTML page, rendered by Jinja with every value escaped."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any

import jinja2
import matplotlib as mpl
from matplotlib.figure import Figure

from smallval.plots import use_style
from smallval.reporting import formatting

FIGURE_WIDTH = 5.2  # inches: narrow enough that the text stays legible on a phone


def render_page(package: str, template_name: str, **context: Any) -> str:
    """Render the template `template_name`, a file of `package`, with the variables `context`.

    The template extends "base.html.j2", fills its blocks `title` and `content`, and can import
    "macros.html.j2". The filters `percent`, `range`, `interval`, `decimal_interval` and `count`
    format numbers.
    """
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader(name, ".") for name in (package, __package__)]
        ),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": formatting.format_percent,
        "range": formatting.format_range,
        "interval": formatting.format_interval,
        "decimal_interval": formatting.format_decimal_interval,
        "count": formatting.format_count,
    }
    return environment.get_template(template_name).render(context)


def render_figure(plot: Callable[..., object], height: float) -> str:
    """Call `plot(ax=axes)` on a figure `height` inches high, and return it as an SVG data URL.

    The caller's pyplot state is left unchanged.
    """
    svg = io.BytesIO()
    with mpl.rc_context(), warnings.catch_warnings():
        # The browser draws the text, so glyphs that Matplotlib's fonts lack do not matter.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        use_style()
        mpl.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "smallval"})
        figure = Figure(figsize=(FIGURE_WIDTH, height), layout="constrained")
        plot(ax=figure.add_subplot())
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
