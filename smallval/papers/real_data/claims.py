"""The recommendations of Larracy et al., as claims about real data.

The paper tested them on simulated data only. These claims and their accepted ranges were fixed
before the experiment first ran. A direction is accepted on its sign, and a number within the range
that `larracy.CLAIMS` accepts. Parentheses at the end of a claim name the measured quantity.
"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from smallval.papers.claims import Claim, Estimate, Tables, compute_mean_interval
from smallval.papers.larracy.claims import (
    FILTERS,
    NESTED_BOOTSTRAP,
    NESTED_CV,
    OVERFITTING,
    POSITIVE,
    SMALL_SIZES,
    TIES_NOTE,
)
from smallval.papers.larracy.measures import (
    NON_NESTED,
    measure_margin,
    measure_mean,
    measure_range,
)

ERROR = "accuracy - model_accuracy"
EXPLORATION_NOTE = (
    "The paper names no statistic. We take the median effect size of the t-test's features."
)
MIN_RANKED_DATASETS = 4
RESAMPLED = NESTED_CV + NESTED_BOOTSTRAP

_selectors: dict[str, Any] = {"table": "selectors", "where": SMALL_SIZES}
_validators: dict[str, Any] = {"table": "validators", "where": SMALL_SIZES}
_curves: dict[str, Any] = {"table": "curves", "where": "iteration >= 0"}


def measure_rank_correlation(tables: Tables) -> Estimate | None:
    """Measure how well one pilot study from each data set ranks them by their true accuracy.

    The value is Spearman's correlation between a pilot's effect size and its data set's mean test
    accuracy at the largest common sample size, averaged over the pilots. The interval is from the
    jackknife over data sets.
    """
    rows = tables["selectors"].query(f"selector == 'ttest' and {SMALL_SIZES}")
    effects = rows.pivot(index="dataset", columns=["n", "iteration"], values="pilot_effect")
    effects = effects.dropna(axis=1)
    count = len(effects)
    if count < MIN_RANKED_DATASETS:
        return None
    max_size = effects.columns.get_level_values("n").max()
    accuracy = rows[rows.n == max_size].groupby("dataset").test_accuracy.mean()

    def correlate_ranks(subset: pd.DataFrame) -> float:
        return subset.rank().corrwith(accuracy[subset.index].rank()).mean()

    value = correlate_ranks(effects)
    left_out = np.array([correlate_ranks(effects.drop(name)) for name in effects.index])
    mean, _, high = compute_mean_interval(count * value - (count - 1) * left_out)
    return Estimate(value, max(value - (high - mean), -1), min(value + (high - mean), 1))


CLAIMS = [
    Claim(
        "sfs-overfits",
        "III-A",
        "Forward selection overfits more than either filter (excess overfitting)",
        "> 0",
        POSITIVE,
        partial(measure_margin, **_selectors, value=OVERFITTING, higher=["sfs"], lower=FILTERS),
        TIES_NOTE,
    ),
    Claim(
        "filters-better",
        "IV",
        "Filters give more accurate models than forward selection (difference in true accuracy)",
        "> 0",
        POSITIVE,
        partial(measure_mean, **_selectors, value="test_accuracy", methods=FILTERS, minus=["sfs"]),
        TIES_NOTE,
    ),
    Claim(
        "sfs-deficit",
        "III-A",
        "That difference is 10 to 15 percentage points",
        "0.10 to 0.15",
        (0.08, 0.17),
        partial(measure_mean, **_selectors, value="test_accuracy", methods=FILTERS, minus=["sfs"]),
        TIES_NOTE,
    ),
    Claim(
        "mrmr-better",
        "III-A",
        "mRMR suits real data better than the t-test (difference in true accuracy)",
        "may be > 0",
        POSITIVE,
        partial(
            measure_mean, **_selectors, value="test_accuracy", methods=["mrmr"], minus=["ttest"]
        ),
    ),
    Claim(
        "leaky-optimistic",
        "III-B",
        "Non-nested estimates are optimistic (bias)",
        "> 0",
        POSITIVE,
        partial(measure_mean, **_validators, value=ERROR, methods=NON_NESTED),
    ),
    Claim(
        "nested-cv-unbiased",
        "IV",
        "Nested cross-validation is nearly unbiased (bias)",
        "about 0",
        (-0.02, 0.02),
        partial(measure_mean, **_validators, value=ERROR, methods=NESTED_CV),
    ),
    Claim(
        "nested-cv-best",
        "IV",
        "Nested cross-validation is closest in one study (margin in mean absolute error)",
        "> 0",
        POSITIVE,
        partial(
            measure_margin,
            **_validators,
            value=f"abs({ERROR})",
            higher=[*NON_NESTED, "holdout", *NESTED_BOOTSTRAP],
            lower=NESTED_CV,
        ),
        "This is the stricter of two readings. The previous claim is the other.",
    ),
    Claim(
        "holdout-worst",
        "I",
        "Holdout is the least precise nested validator (excess mean absolute error)",
        "> 0",
        POSITIVE,
        partial(
            measure_margin,
            **_validators,
            value=f"abs({ERROR})",
            higher=["holdout"],
            lower=RESAMPLED,
        ),
    ),
    Claim(
        "all-converge",
        "IV",
        "The validators agree on large samples (range of their means at n = 600)",
        "about 0",
        (-0.02, 0.02),
        partial(measure_range, value="accuracy", where="n == 600"),
    ),
    Claim(
        "explore-ranks",
        "IV",
        "A pilot study's effect sizes tell easy problems from hard ones (rank correlation)",
        "> 0",
        POSITIVE,
        measure_rank_correlation,
        EXPLORATION_NOTE,
    ),
    Claim(
        "explore-level",
        "IV",
        "They estimate the level of discriminability (effect size in the pilot minus in the rest)",
        "about 0",
        (-0.2, 0.2),  # Half the distance between the paper's levels.
        partial(measure_mean, **_selectors, value="pilot_effect - test_effect", methods=["ttest"]),
        EXPLORATION_NOTE,
    ),
    Claim(
        "curve-leaky-worst",
        "III-C",
        "Nested estimates forecast better than non-nested ones (difference in RMSE)",
        "> 0",
        POSITIVE,
        partial(measure_mean, **_curves, value="rmse", methods=NON_NESTED, minus=NESTED_CV),
    ),
    Claim(
        "curve-holdout",
        "III-C",
        "Holdout forecasts worst of the nested validators (excess RMSE)",
        "> 0",
        POSITIVE,
        partial(measure_margin, **_curves, value="rmse", higher=["holdout"], lower=RESAMPLED),
    ),
    Claim(
        "curve-rmse",
        "III-C",
        "The nested bootstrap forecasts to about 5 percentage points, or better (RMSE)",
        "0.0518",
        (-np.inf, 0.0668),
        partial(measure_mean, **_curves, value="rmse", methods=NESTED_BOOTSTRAP),
    ),
    Claim(
        "curve-useful",
        "IV",
        "A curve of nested cross-validation estimates forecasts better than its last point "
        "(difference in RMSE)",
        "> 0",
        POSITIVE,
        partial(measure_mean, **_curves, value="flat_rmse - rmse", methods=NESTED_CV),
        "The paper has no such baseline. It is our test of whether the fit is worthwhile.",
    ),
]
