"""Computed prose, figures and tables as notebook outputs."""

import base64
import io
import re
import textwrap
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import display


def say(text: str) -> None:
    """Display Markdown, usually an f-string that contains results.

    Parameters
    ----------
    text : str
        Markdown. Its common indentation is removed.

    Examples
    --------
    >>> from smallval.teaching import say
    >>> say(f"The accuracy is **{0.8:.0%}**.")
    {'text/markdown': 'The accuracy is **80%**.'}
    """
    display_output("prose", {"text/markdown": textwrap.dedent(text).strip()})


def figure(caption: str, *, alt: str) -> None:
    """Display and close the current Matplotlib figure.

    Parameters
    ----------
    caption : str
        Markdown shown below the figure. The book adds the figure's number.
    alt : str
        Description for screen readers.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from smallval.teaching import figure
    >>> lines = plt.plot([10, 20], [0.6, 0.7])
    >>> figure("A learning curve.", alt="A rising line.")  # doctest: +ELLIPSIS
    {'image/png': ..., 'text/plain': 'A rising line.'}
    {'text/markdown': 'A learning curve.'}
    """
    import matplotlib.pyplot as plt  # Imported here, because autograding needs only `check`.

    png = io.BytesIO()
    plt.savefig(png, format="png", bbox_inches="tight", facecolor="white")
    plt.close()
    display_image("figure", png.getvalue(), caption=caption, alt=alt)


def table(frame: pd.DataFrame, caption: str = "", *, digits: int = 3) -> None:
    r"""Display a small table.

    Parameters
    ----------
    frame : pandas.DataFrame
        The table. Its index is shown unless it is unnamed and of integer type. Text in its cells
        is shown literally, and NaN as a dash.
    caption : str, default=""
        Markdown shown with the table. The book numbers the tables that have a caption.
    digits : int, default=3
        Decimal places of floating-point values.

    Examples
    --------
    >>> import pandas as pd
    >>> from smallval.teaching import table
    >>> table(pd.DataFrame({"accuracy": [0.8125]}), digits=1)
    {'text/markdown': '| accuracy |\n| --: |\n| 0.8 |'}
    """
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(names=[name or " " for name in frame.index.names])
    header = [_format_cell(name, digits) for name in frame.columns]
    alignments = [
        "--:" if pd.api.types.is_numeric_dtype(dtype) else ":--" for dtype in frame.dtypes
    ]
    body = [[_format_cell(value, digits) for value in row] for row in frame.itertuples(index=False)]
    markdown = "\n".join(f"| {' | '.join(row)} |" for row in [header, alignments, *body])
    caption = _collapse_whitespace(caption)
    display_output("table", {"text/markdown": markdown}, {"caption": caption})
    if caption:
        display_output("caption", {"text/markdown": caption})


def display_output(
    kind: str, bundle: dict[str, Any], metadata: dict[str, Any] | None = None
) -> None:
    """Display a MIME bundle, recording `kind` in its metadata for `smallval.publishing`."""
    display(bundle, metadata={"smallval": kind, **(metadata or {})}, raw=True)


def display_image(
    kind: str, png: bytes, *, caption: str, alt: str, bundle: dict[str, Any] | None = None
) -> None:
    """Display a PNG image and its caption. `bundle` holds richer representations of the image."""
    caption = _collapse_whitespace(caption)
    alt = _collapse_whitespace(alt)
    image = {"image/png": base64.b64encode(png).decode(), "text/plain": alt}
    display_output(kind, image | (bundle or {}), {"caption": caption, "image/png": {"alt": alt}})
    display_output("caption", {"text/markdown": caption})


def _format_cell(value: Any, digits: int) -> str:
    """Format `value` for a Markdown table, escaping the characters that Markdown interprets."""
    if isinstance(value, float | np.floating):
        return "–" if np.isnan(value) else f"{value:z.{digits}f}"
    text = " ".join(map(str, value)) if isinstance(value, tuple) else str(value)
    return re.sub(r"([\\`*_\[\]<>|$&])", r"\\\1", _collapse_whitespace(text))


def _collapse_whitespace(text: str) -> str:
    """Replace each run of ASCII whitespace with one space, keeping no-break spaces."""
    return re.sub(r"(?a)\s+", " ", text).strip()
