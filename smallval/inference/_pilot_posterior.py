"""The populations that a pilot study leaves plausible.

The effects' posterior gives their pattern, but not their joint strength: that depends on
correlations that a pilot cannot estimate. So each draw is scaled until the model's accuracy in
simulated pilots is a quantile of the forecast's posterior for its accuracy in the real one.
"""

from typing import Any

import numpy as np
from scipy.special import ndtri

from smallval._dataset import Dataset
from smallval._progress import track_progress
from smallval._validation import FloatArray, IntArray
from smallval.inference._association import association_test
from smallval.inference._cross_validation import (
    choose_fold_count,
    cross_validate,
    encode_subjects,
    summarize_predictions,
)
from smallval.inference._fitted_simulation import FittedSimulation
from smallval.inference._forecast import combine_scores, compute_curve_posterior
from smallval.inference._learning_curve import draw_stratified_order
from smallval.inference._permutation import ALPHA
from smallval.inference._population import Population
from smallval.inference._sample_size_plan import UnreachableTargetError
from smallval.inference._simulated_studies import StudySimulator
from smallval.models import SmallSampleClassifier
from smallval.splits import compute_strata

MAX_SUBJECT_COUNT = 300  # A larger table is subsampled, which bounds the cost.
STUDY_COUNTS = (2, 2, 4)  # The number of simulated pilots in each step of the scaling.
MAX_STEP_FACTOR = 2.0


def draw_posterior_populations(
    fitted: FittedSimulation, model: Any, simulator: StudySimulator, count: int
) -> list[Population]:
    """Return `count` equally probable populations, sorted by the accuracy of `model` in a pilot."""
    rng = simulator.rng
    pilot = _subsample_subjects(fitted.pilot, rng)
    check_signal(fitted.copula.marginals.encode_table(pilot.X), pilot.y, pilot.groups)
    subject = encode_subjects(pilot.groups, len(pilot.y))
    result = cross_validate(pilot.X, pilot.y, subject, model, rng, classes=pilot.classes)
    summary = summarize_predictions(result, subject)
    accuracy = (summary.sensitivity + summary.specificity) / 2
    # The AUC ignores the threshold, which an arbitrary model does not place for balanced accuracy.
    score = combine_scores(accuracy, summary.auc if type(model) is SmallSampleClassifier else None)
    curves, weights = compute_curve_posterior(
        score, summary.n, pilot.n_features, choose_fold_count(pilot.y, subject)
    )
    # The forecast's prior is uniform in distance, which favours accuracies near 1. This Jacobian
    # removes that preference, since an assurance must not rest on it.
    weights = weights * np.exp(-(ndtri(curves[:, 0]) ** 2) / 2)
    levels = (np.arange(count) + 0.5) / count
    accuracies = np.quantile(curves[:, 0], levels, weights=weights, method="inverted_cdf")

    n = len(np.unique(2 * subject + pilot.y))
    populations = []
    for expected in track_progress(accuracies, "Matching the pilot"):
        population = fitted.copula.draw_population(rng)
        # No distance below that of a Bayes accuracy of `expected` can reach it.
        population = population.scale_effects(max(population.distance, 2 * ndtri(expected)))
        for study_count in STUDY_COUNTS:
            simulated = simulator.simulate_pool(population, [n], study_count)
            distance = _solve_distance(population.distance, simulated.estimates, expected)
            population = population.scale_effects(distance)
        populations.append(population)
    return populations


def check_signal(X: FloatArray, y: IntArray, subjects: Any, blocks: Any = None) -> None:
    """Raise unless `association_test` is significant, since the posterior assumes a signal."""
    p_value = association_test(X, y, subjects, blocks=blocks).p_value
    if p_value > ALPHA:
        scope = "" if blocks is None else " within its batches"
        raise UnreachableTargetError(
            f"the pilot shows no significant signal{scope} (p = {p_value:.2f}), so its Bayes "
            "accuracy may be 0.5 and no sample size assures the target. Plan from assumed "
            "`effects` instead"
        )


def _subsample_subjects(pilot: Dataset, rng: np.random.Generator) -> Dataset:
    """Return the rows of at most MAX_SUBJECT_COUNT subjects, stratified by class."""
    subject = encode_subjects(pilot.groups, len(pilot.y))
    order = draw_stratified_order(compute_strata(pilot.y, subject), rng)
    return pilot.take_rows(np.flatnonzero(np.isin(subject, order[:MAX_SUBJECT_COUNT])))


def _solve_distance(distance: float, simulated: FloatArray, expected: float) -> float:
    """Return the distance with accuracy `expected`, on the curve through the `simulated` mean.

    The curve is `compute_expected_accuracy`, which is inverted for each of its two arguments.
    """
    separation = 2 * ndtri(np.clip(simulated.mean(), 0.501, 0.999))
    estimation_variance = max(distance**4 / separation**2 - distance**2, 0)
    required = (2 * ndtri(expected)) ** 2
    solution = np.sqrt(required / 2 + np.sqrt(required**2 / 4 + required * estimation_variance))
    return min(solution, MAX_STEP_FACTOR * distance)
