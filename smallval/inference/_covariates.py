"""The regression terms that stand for a few covariates, such as age and sex."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from smallval._validation import FloatArray, IntArray, check_finite, to_float_array
from smallval.models import compute_normal_scores

MIN_SUBJECTS_PER_TERM = 3  # Non-linear terms are dropped until each term has this many subjects.
MAX_CODED_LEVEL_COUNT = 8  # Fewer distinct numbers may be codes, so each gets a term of its own.
MAX_KNOT_COUNT = 12
MAX_INTERACTING_COUNT = 15  # More columns have too many pairwise products to examine.
RANK_TOLERANCE = 1e-8


class CovariateDesign(NamedTuple):
    """Centred terms with unit variance, each with shape (n_samples, n_terms).

    The `linear` terms are the covariates' normal scores. The `nonlinear` ones are natural cubic
    splines and pairwise products of those, orthogonal to them and to each other.
    """

    linear: FloatArray
    nonlinear: FloatArray

    @property
    def terms(self) -> FloatArray:
        """All the terms."""
        return np.hstack(self)


def make_covariate_design(covariates: Any, subject: IntArray) -> CovariateDesign:
    """Return the richest design of the numeric `covariates` that the subjects support."""
    values = to_float_array(np.c_[covariates])
    if len(values) != len(subject):
        raise ValueError(f"y has {len(subject)} labels but covariates has {len(values)} rows")
    if np.isnan(values).any():
        row = np.isnan(values).any(axis=1).argmax()
        raise ValueError(f"covariates has a missing value in row {row}: pass complete rows only")
    check_finite(values)
    scores = compute_normal_scores(values)[:, np.ptp(values, axis=0) > 0]
    linear = (scores - scores.mean(axis=0)) / scores.std(axis=0)
    subject_count = subject.max() + 1
    intercept = np.ones((len(subject), 1))
    basis = compute_orthonormal_basis(np.hstack([intercept, linear]))
    linear_count = basis.shape[1] - 1
    if 2 * linear_count > subject_count:
        raise ValueError(
            f"the covariates need {linear_count} regression terms, and {subject_count} subjects "
            f"support at most {subject_count // 2}: use fewer covariates, or merge their categories"
        )

    max_count = subject_count // MIN_SUBJECTS_PER_TERM - linear_count
    pairs = combinations(linear.T, 2) if linear.shape[1] <= MAX_INTERACTING_COUNT else ()
    products = [first * second for first, second in pairs]
    max_knot_count = min(round(subject_count ** (1 / 3)) + 2, MAX_KNOT_COUNT)
    for knot_count in range(max_knot_count, 2, -1):
        splines = [_expand_column(column, knot_count) for column in linear.T]
        # The products are kept in preference to a fifth knot.
        for extra in [products] if knot_count > 4 else [products, []]:
            terms = np.column_stack([intercept, *splines, *extra])
            nonlinear = compute_orthonormal_basis(terms - basis @ (basis.T @ terms))
            if nonlinear.shape[1] <= max_count:
                return CovariateDesign(linear, nonlinear * np.sqrt(len(subject)))
    return CovariateDesign(linear, linear[:, :0])


def compute_orthonormal_basis(terms: FloatArray) -> FloatArray:
    """Return an orthonormal basis of the span of `terms`, whose columns have a scale near 1."""
    left, singular_values, _ = np.linalg.svd(terms, full_matrices=False)
    return left[:, singular_values > RANK_TOLERANCE * np.sqrt(len(terms))]


def _expand_column(column: FloatArray, knot_count: int) -> FloatArray:
    """Return a natural cubic spline basis, or the indicators of a column with few values."""
    levels = np.unique(column)
    if len(levels) <= min(MAX_CODED_LEVEL_COUNT, 2 * knot_count):
        return 1.0 * (column[:, None] == levels)
    knots = np.quantile(levels, np.linspace(0, 1, knot_count))
    return CubicSpline(knots, np.eye(knot_count), bc_type="natural")(column)
