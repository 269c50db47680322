"""The description of a sample, as a paper's first table gives it."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from smallval._validation import BoolArray, IntArray

MAX_DESCRIBED_COUNT = 12
MAX_LISTED_MISSING_COUNT = 5
_DEMOGRAPHIC_NAME = re.compile(r"(age|sex|gender|bmi|ethnicity|race)(?![a-z])", re.IGNORECASE)

type Statistics = dict[str, float | None]


class Characteristic(NamedTuple):
    """The distribution of one column, or of one level of a categorical or binary column.

    Attributes
    ----------
    column : str
    level : str or None
    overall : dict
        `n`, the number of rows with a value. For a level, also its `count`; otherwise the `median`
        and the quartiles `low` and `high`, which are None if `n` is 0.
    by_class : dict of str to dict
        The same for each class.
    """

    column: str
    level: str | None
    overall: Statistics
    by_class: dict[str, Statistics]


class MissingData(NamedTuple):
    """The missing values among the features.

    Attributes
    ----------
    n_cells, n_rows, n_features : int
        The number of missing values, and of rows and features that have any.
    fraction_by_class : dict of str to float
        The fraction of each class's values that are missing.
    most_missing : dict of str to int
        The five features with the most missing values, and their counts.
    """

    n_cells: int
    n_rows: int
    n_features: int
    fraction_by_class: dict[str, float]
    most_missing: dict[str, int]


def choose_described_columns(columns: Sequence[str], ranked_columns: Iterable[str]) -> list[str]:
    """Return a few `columns` whole, or else the demographic ones and the first `ranked_columns`."""
    if len(columns) <= MAX_DESCRIBED_COUNT:
        return list(columns)
    demographic = filter(_DEMOGRAPHIC_NAME.match, columns)
    return list(dict.fromkeys([*demographic, *ranked_columns]))[:MAX_DESCRIBED_COUNT]


def summarise_missing_values(
    features: pd.DataFrame, y: IntArray, classes: list[str]
) -> MissingData:
    """Count the missing values of `features`. `y` holds indices into `classes`, or -1."""
    missing_mask = features.isna().to_numpy()
    counts = pd.Series(missing_mask.sum(axis=0), features.columns)
    return MissingData(
        int(counts.sum()),
        int(missing_mask.any(axis=1).sum()),
        int((counts > 0).sum()),
        {
            name: float(missing_mask[rows].mean())
            for name, rows in _mask_classes(y, classes).items()
        },
        counts[counts > 0].nlargest(MAX_LISTED_MISSING_COUNT).to_dict(),
    )


def summarise_columns(
    frame: pd.DataFrame, y: IntArray, classes: list[str], reference: pd.DataFrame | None = None
) -> list[Characteristic]:
    """Describe each column of `frame`, by the levels that it has in `reference` or else itself."""
    class_masks = _mask_classes(y, classes)
    characteristics = []
    for name, column in frame.items():
        for level in _list_levels(column if reference is None else reference[name]):
            characteristics.append(
                Characteristic(
                    str(name),
                    f"{level:g}" if isinstance(level, float) else level,
                    _compute_statistics(column, level),
                    {
                        label: _compute_statistics(column[rows], level)
                        for label, rows in class_masks.items()
                    },
                )
            )
    return characteristics


def _mask_classes(y: IntArray, classes: list[str]) -> dict[str, BoolArray]:
    return {name: y == label for label, name in enumerate(classes) if label in y}


def _list_levels(column: pd.Series) -> Sequence[str | float | None]:
    """Return the levels to count, with only the second of two, or [None] for a measurement."""
    values = column.dropna().unique()
    if column.dtype.kind not in "biuf":
        levels = sorted(map(str, values))
        return levels[1:] if len(levels) == 2 else levels[:MAX_DESCRIBED_COUNT]
    return [float(max(values))] if len(values) == 2 else [None]


def _compute_statistics(column: pd.Series, level: str | float | None) -> Statistics:
    values = column.dropna().to_numpy(object)
    if level is not None:
        return {"n": len(values), "count": int((values.astype(type(level)) == level).sum())}
    quartiles = [None] * 3
    if len(values):
        quartiles = np.quantile(values.astype(float), [0.5, 0.25, 0.75]).tolist()
    return {"n": len(values), **dict(zip(("median", "low", "high"), quartiles, strict=True))}
