"""Input validation. Each failure is a one-line ValueError that names the parameter and value."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.integer]
BoolArray = NDArray[np.bool_]
Seed = int | np.random.Generator | None

MAX_ABS_VALUE = 1e100  # Sums of squares of smaller values cannot overflow.
MAX_ARRAY_SIZE = 1_000_000_000  # Elements of an array whose shape depends on an argument.
MAX_DENSIFIED_SIZE = 20_000_000  # The number of elements in a sparse X that may be made dense.


def check_integer(name: str, value: Any, least: int = 1) -> int:
    """Return `value` if it is an integer of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}; got {value!r}")
    return int(value)


def check_array_size(**dimensions: int) -> None:
    """Raise if an array with these named `dimensions` would exceed MAX_ARRAY_SIZE elements."""
    if math.prod(map(int, dimensions.values())) > MAX_ARRAY_SIZE:
        sizes = " times ".join(f"{name} = {size:,}" for name, size in dimensions.items())
        raise ValueError(f"{sizes} exceeds the size limit of {MAX_ARRAY_SIZE:,}")


def check_in_range(name: str, value: Any, low: float, high: float) -> float:
    """Return `value` if it is a number in the open interval from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low < float(value) < high:
        raise ValueError(f"{name} must be a number above {low} and below {high}; got {value!r}")
    return float(value)


def check_choice(name: str, value: Any, choices: Iterable[Any]) -> Any:
    """Return `value` if it is one of `choices`."""
    if value not in list(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")
    return value


def make_generator(rng: Seed) -> np.random.Generator:
    """Return `rng` if it is a Generator, and otherwise a new one seeded with it."""
    try:
        return np.random.default_rng(rng)
    except TypeError, ValueError:
        message = f"rng must be a non-negative integer, a Generator or None; got {rng!r}"
        raise ValueError(message) from None


def to_float_array(X: Any) -> FloatArray:
    """Return `X` as a dense, C-contiguous 2-D float array, with NaN for a missing value."""
    if issparse(X):
        if X.shape[0] * X.shape[-1] > MAX_DENSIFIED_SIZE:
            raise ValueError(
                f"X is sparse with shape {X.shape}, above the limit of {MAX_DENSIFIED_SIZE:,} "
                "elements for conversion to a dense array: pass X.toarray()"
            )
        X = X.toarray()
    try:  # DataFrame.astype converts pandas.NA to NaN, which NumPy cannot.
        array = np.ascontiguousarray(X.astype(float) if hasattr(X, "iloc") else X, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"X must contain only numbers: {error}") from None
    if array.ndim != 2 or array.size == 0:
        raise ValueError(f"X must have shape (n_samples, n_features); got {array.shape}")
    return array if array.flags.writeable else array.copy()  # numba recompiles for a read-only one.


def check_finite(X: FloatArray, columns: Any = None, allow_nan: bool = False) -> FloatArray:
    """Return `X` if no value is NaN or above MAX_ABS_VALUE. `columns` names its features."""
    if -MAX_ABS_VALUE < X.min() <= X.max() < MAX_ABS_VALUE:
        return X
    is_invalid = np.abs(X) >= MAX_ABS_VALUE if allow_nan else ~(np.abs(X) < MAX_ABS_VALUE)
    if not is_invalid.any():
        return X
    row, column = np.argwhere(is_invalid)[0]
    cell = f"X[{row}, {column}]" + ("" if columns is None else f" (column {columns[column]!r})")
    if np.isnan(X[row, column]):
        raise ValueError(
            f"{cell} is NaN: impute missing values in a pipeline, as SimpleImputer does"
        )
    raise ValueError(
        f"{cell} = {X[row, column]:g} exceeds the maximum absolute value, {MAX_ABS_VALUE:g}"
    )


def check_index_alignment(name: str, values: Any, X: Any) -> None:
    """Raise if `values` and `X` are pandas objects with the same index in different orders."""
    are_indexed = hasattr(values, "iloc") and hasattr(X, "iloc")
    if are_indexed and not values.index.equals(X.index) and set(values.index) == set(X.index):
        raise ValueError(f"X and {name} have the same index in different orders: align them")


def encode_labels(y: ArrayLike, n_samples: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the sorted classes, and each sample's index into them."""
    y = np.asarray(y)
    if y.shape[1:] == (1,):
        y = y.ravel()
    if y.ndim != 1:
        raise ValueError(f"y must have shape (n_samples,); got {y.shape}")
    if len(y) != n_samples:
        raise ValueError(f"X has {n_samples} rows but y has {len(y)} labels")
    if y.dtype.kind == "i" and len(y) and y.min() == 0 and y.max() == 1:  # Already encoded.
        return np.arange(2, dtype=y.dtype), y.astype(np.intp)
    try:
        classes = np.unique(y, return_counts=True)[0]  # Counting sorts, which is faster here.
    except TypeError:
        raise ValueError("y has missing labels, or mixes strings and numbers") from None
    if (classes != classes).any() or "nan" in classes.tolist():  # NumPy casts NaN among strings.
        raise ValueError("y has missing labels (NaN)")
    if len(classes) < 2:
        raise ValueError(f"y must have at least 2 classes; got one class, {classes.tolist()}")
    if len(classes) == 2:
        return classes, (y == classes[1]).astype(np.intp)
    if y.dtype.kind == "f" and (classes % 1).any():
        raise ValueError(f"y must hold class labels; got {len(classes)} continuous values")
    return classes, np.searchsorted(classes, y)


def encode_binary_labels(y: ArrayLike, n_samples: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the two sorted classes, and `y` encoded as 0 and 1."""
    classes, labels = encode_labels(y, n_samples)
    check_binary(classes)
    return classes, labels


def check_binary(classes: NDArray[Any]) -> None:
    """Raise if there are more than two `classes`."""
    if len(classes) > 2:
        raise ValueError(f"Only binary classification is supported. y has {len(classes)} classes")


def validate_training_data(
    estimator: BaseEstimator, X: ArrayLike, y: ArrayLike, allow_nan: bool = False
) -> tuple[FloatArray, NDArray[Any], NDArray[np.intp]]:
    """Validate the arguments of `fit`, and return the float array, classes and encoded labels."""
    # scikit-learn's validation takes longer than a small fit, so skip it where it changes nothing.
    array: Any = X
    labels: Any = y
    if _is_float_matrix(X) and type(y) is np.ndarray and y.dtype.kind == "i" and y.ndim == 1:
        estimator.n_features_in_ = array.shape[1]
        vars(estimator).pop("feature_names_in_", None)
    else:
        array, labels = validate_data(estimator, X, y, dtype=np.float64, ensure_all_finite=False)
    array = np.require(array, requirements=["C", "W"])
    if labels.dtype == object:
        type_of_target(labels, raise_unknown=True)
    if labels.dtype.kind == "f" and (labels % 1).any():
        raise ValueError("y must hold class labels; got continuous values")
    return check_finite(array, allow_nan=allow_nan), *encode_labels(labels, len(array))


def validate_prediction_data(
    estimator: BaseEstimator, X: Any, allow_nan: bool = False
) -> FloatArray:
    """Validate the argument of a fitted estimator's `predict`, and return the float array."""
    has_same_width = _is_float_matrix(X) and X.shape[1] == getattr(estimator, "n_features_in_", 0)
    if not has_same_width or hasattr(estimator, "feature_names_in_"):
        check_is_fitted(estimator)
        X = validate_data(estimator, X, reset=False, dtype=np.float64, ensure_all_finite=False)
    return check_finite(X, allow_nan=allow_nan)


def _is_float_matrix(X: Any) -> bool:
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype == np.float64
