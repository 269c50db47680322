"""The `covariates` argument of `assess`, as named columns of the table to screen."""

from typing import Any

import numpy as np
import pandas as pd

from smallval._validation import check_index_alignment
from smallval.study.inputs import convert_numbers, replace_columns, to_frame
from smallval.study.reader.text import format_list


def add_covariates(frame: pd.DataFrame, covariates: Any, X: Any) -> tuple[pd.DataFrame, list[str]]:
    """Return `frame`, which has the rows of `X`, with the covariates in it, and their names.

    Values that equal a column of `frame` stand for that column, so that it is not a feature too.
    """
    if isinstance(covariates, str | set):
        covariates = [covariates] if isinstance(covariates, str) else sorted(covariates)
    if covariates is None or len(covariates) == 0:
        return frame, []
    if _is_name_list(covariates, frame):
        names = list(dict.fromkeys(map(str, covariates)))
        unknown = [repr(name) for name in names if name not in frame.columns]
        if unknown:
            raise ValueError(
                f"`covariates` must be names of columns, or have {len(frame)} rows; X has no "
                f"column {format_list(unknown, 3)}"
            )
    else:
        names = []
        for label, column in _to_columns(covariates, X).set_axis(frame.index).items():
            name = _find_equal_column(frame, column)
            if name is None:
                name = f"{label} (covariate)" if label in frame.columns else str(label)
                frame = pd.concat([frame, column.rename(name)], axis=1)
            names.append(name)
        names = list(dict.fromkeys(names))
    return replace_columns(frame, dict(convert_numbers(frame[names])[0].items())), names


def _is_name_list(covariates: Any, frame: pd.DataFrame) -> bool:
    """Return whether `covariates` lists columns, and not one value for each row."""
    if not isinstance(covariates, list | tuple | pd.Index) or np.ndim(covariates[0]):
        return False
    return len(covariates) != len(frame) or len(set(covariates) & {*frame.columns}) == len(frame)


def _to_columns(covariates: Any, X: Any) -> pd.DataFrame:
    """Return an array, Series, DataFrame or dict of columns as a DataFrame with text names."""
    check_index_alignment("covariates", covariates, X)
    if isinstance(covariates, dict):
        for values in covariates.values():
            check_index_alignment("covariates", values, X)
        covariates = pd.DataFrame({name: list(values) for name, values in covariates.items()})
    elif getattr(covariates, "name", None) is not None:
        covariates = covariates.to_frame()
    if hasattr(covariates, "columns"):
        columns = to_frame(covariates)
    else:
        values = np.array(covariates, object).reshape(len(covariates), -1)
        names = [f"covariate {index + 1}" for index in range(values.shape[1])]
        columns = pd.DataFrame(values, columns=names).infer_objects()
    if len(columns) != X.shape[0]:
        raise ValueError(f"X has {X.shape[0]} rows but covariates has {len(columns)}")
    return columns


def _find_equal_column(frame: pd.DataFrame, column: pd.Series) -> str | None:
    cells = column.astype(object)
    row = int(cells.notna().argmax())
    candidates = frame.columns[frame.iloc[row].astype(object).isin([cells.iloc[row]])]
    return next((name for name in candidates if frame[name].astype(object).equals(cells)), None)
