"""Plan a study's sample size by simulating the whole study."""

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from smallval._validation import (
    Seed,
    check_in_range,
    check_integer,
    make_generator,
)
from smallval.evaluation import clone_with_seed, make_classifier_stage, use_workers
from smallval.inference._cross_validation import encode_subjects
from smallval.inference._fitted_simulation import (
    MIN_CLASS_SIZE,
    FittedSimulation,
    fit_copula_simulation,
)
from smallval.inference._pilot_posterior import draw_posterior_populations
from smallval.inference._population import Population
from smallval.inference._sample_size_plan import SampleSizePlan, UnreachableTargetError
from smallval.inference._simulated_studies import StudySimulator
from smallval.inference._size_search import SizeSearch
from smallval.models import MODEL_DESCRIPTIONS, make_model
from smallval.simulation import check_effects, simulate

MIN_STUDY_COUNT = 48
MIN_POPULATION_COUNT = 20  # Drawn from a pilot's posterior.
STUDIES_PER_POPULATION = 6
MAX_FEATURE_COUNT = 25_000
MAX_STUDY_COUNT = 100_000
MAX_SIZE = 10_000


def plan_sample_size(
    effects: str | float | Sequence[float] | None = None,
    n_features: int | None = None,
    *,
    target: float,
    assurance: float = 0.8,
    model: Any = None,
    correlation: float = 0.0,
    prevalence: float | None = None,
    population: FittedSimulation | None = None,
    studies: int = 300,
    max_n: int = 1000,
    rng: Seed = 0,
    jobs: int | None = None,
) -> SampleSizePlan:
    """Find the number of subjects at which most studies train a model that reaches a target.

    The target is the *true balanced accuracy of the final model*: the mean of its sensitivity and
    specificity on new subjects, after it is fitted on all of a study's subjects. A study's own
    cross-validated estimate varies around that value, as `SampleSizePlan.interval_width` shows.

    Give either assumptions, `effects` and `n_features`, or a `population` fitted to a pilot.

    Parameters
    ----------
    effects : str, float, sequence of float or None, default=None
        The informative features' differences in mean, in standard deviations, as in `simulate`.
    n_features : int from 1 to 25,000, or None, default=None
        The number of candidate features, informative or not. None is the number of `effects`.
    target : float in (0.5, 1)
        The true balanced accuracy to reach.
    assurance : float in [0.5, 0.99], default=0.8
        The probability of reaching `target`.
    model : str, classifier or None, default=None
        A name that `smallval.models.make_model` accepts, or any scikit-learn classifier, including
        its feature selection and tuning. None is `SmallSampleClassifier()`.
    correlation : float in [0, 1), default=0.0
        The within-class correlation of every pair of features.
    prevalence : float in (0, 1) or None, default=None
        The fraction of subjects in class 1. None is 0.5, or that of `population`.
    population : FittedSimulation or None, default=None
        The result of `fit_simulation`. The simulated studies then differ in their effects as far
        as the pilot leaves those uncertain, so `assurance` covers that uncertainty too.
    studies : int from 48 to 100,000, default=300
        The number of studies to simulate near the answer. The curve takes about as many again.
        From a pilot, sizes above 400 get a quarter as many.
    max_n : int <= 10,000, default=1000
        The largest number of subjects to consider.
    rng : int, Generator or None, default=0
        The seed of the simulation, and of a `model` whose `random_state` is None.
    jobs : int or None, default=None
        The most worker processes for a scikit-learn `model`, as in `compare_models`.

    Returns
    -------
    SampleSizePlan
        The sample size `n`, the learning curve, the power and the confidence interval's width.

    Raises
    ------
    UnreachableTargetError
        If `target` is above the Bayes accuracy or needs more than `max_n` subjects, or if the
        pilot shows no significant signal. It is a ValueError, and states what can be reached.

    References
    ----------
    A. O'Hagan, J. W. Stevens and M. J. Campbell, "Assurance in clinical trial design",
    Pharmaceutical Statistics 4, 2005.

    Examples
    --------
    >>> import smallval as sv
    >>> plan = sv.plan_sample_size([0.6] * 8, n_features=300, target=0.7, model="svm")
    >>> 110 < plan.n < 140
    True
    """
    check_in_range("target", target, 0.5, 1)
    if not 0.5 <= check_in_range("assurance", assurance, 0, 1) <= 0.99:
        raise ValueError(f"assurance must be from 0.5 to 0.99; got {assurance!r}")
    _check_count("studies", studies, MIN_STUDY_COUNT, MAX_STUDY_COUNT)
    _check_count("max_n", max_n, 1, MAX_SIZE)
    model = "default" if model is None else model
    if population is None:
        base = _make_population(effects, n_features, correlation)
    else:
        _check_population(population, effects, n_features, correlation)
        population = _encode_categories(population) if isinstance(model, str) else population
        base = population.copula.population
    prevalence = base.prevalence if prevalence is None else prevalence
    min_n = _compute_min_size(check_in_range("prevalence", prevalence, 0, 1), max_n)

    # Separate streams give every model the same studies.
    study_rng, model_rng = make_generator(rng).spawn(2)
    estimator = make_model(model) if isinstance(model, str) else model
    classes = np.arange(2) if population is None else population.pilot.classes
    simulator = StudySimulator(make_classifier_stage(estimator, model_rng), classes, study_rng)
    with use_workers(jobs):
        populations = [base]
        if population is not None:
            count = max(studies // STUDIES_PER_POPULATION, MIN_POPULATION_COUNT)
            estimator = clone_with_seed(estimator, model_rng)
            populations = draw_posterior_populations(population, estimator, simulator, count)
        populations = [replace(each, prevalence=prevalence) for each in populations]
        bayes_accuracies = [each.bayes_accuracy for each in populations]
        _check_bayes_accuracy(bayes_accuracies, target, assurance)
        search = SizeSearch(simulator, populations, target, assurance, studies, min_n, max_n)
        result = search.find_size()

    name = model if isinstance(model, str) else "custom"
    inputs = {
        "model": name,
        "model_description": MODEL_DESCRIPTIONS.get(name) or " ".join(repr(model).split()),
        "n_features": len(base.effects) if population is None else population.X.shape[1],
        "effects": None if effects is None else [d for d in check_effects(effects).tolist() if d],
        "correlation": float(correlation) if population is None else None,
        "pilot_subjects": None if population is None else _count_pilot_subjects(population),
        "rows_per_subject": base.rows_per_subject,
        "seed": int(rng) if isinstance(rng, Integral) else None,
    }
    return SampleSizePlan(
        n=result.n,
        n_low=result.low,
        n_high=result.high,
        target=float(target),
        assurance=float(assurance),
        prevalence=float(prevalence),
        bayes_accuracy=float(np.median(bayes_accuracies)),
        inputs=inputs,
        curve=result.curve,
        _populations=populations,
        _power_seed=int(study_rng.integers(2**31)),
    )


def _make_population(effects: Any, n_features: int | None, correlation: float) -> Population:
    """Return the population of `simulate`, which validates the arguments."""
    if effects is None or isinstance(effects, FittedSimulation):
        raise ValueError("give effects and n_features, or population=fit_simulation(X, y)")
    if n_features is None:
        n_features = max(len(check_effects(effects)), 1)
    _check_count("n_features", n_features, 1, MAX_FEATURE_COUNT)
    data = simulate(2, effects, n_features, correlation=correlation, rng=0)
    loadings = np.full((n_features, int(correlation > 0)), np.sqrt(correlation))
    return Population(data.effects, loadings, data.prevalence)


def _encode_categories(fitted: FittedSimulation) -> FittedSimulation:
    """Return the fit with indicators for any categories, which `assess` gives a named model."""
    marginals = fitted.copula.marginals
    pilot = fitted.pilot
    if not marginals.categories:
        return fitted
    return fit_copula_simulation(marginals.encode_table(pilot.X), pilot.y, pilot.groups)


def _check_population(population: Any, effects: Any, n_features: Any, correlation: float) -> None:
    if not isinstance(population, FittedSimulation):
        raise ValueError(
            f"population must be the result of fit_simulation; got {type(population).__name__}"
        )
    if effects is not None or n_features is not None or correlation:
        raise ValueError("population sets effects, n_features and correlation, so omit those")
    _check_count("the pilot's feature count", population.X.shape[1], 1, MAX_FEATURE_COUNT)


def _check_count(name: str, value: Any, least: int, most: int) -> None:
    if check_integer(name, value, least) > most:
        raise ValueError(f"{name} must be at most {most:,}; got {value:,}")


def _count_pilot_subjects(fitted: FittedSimulation) -> int:
    return int(encode_subjects(fitted.pilot.groups, len(fitted.pilot.y)).max() + 1)


def _compute_min_size(prevalence: float, max_n: int) -> int:
    """Return the size that gives each class MIN_CLASS_SIZE subjects, if `max_n` allows it."""
    min_n = math.ceil(round(MIN_CLASS_SIZE / min(prevalence, 1 - prevalence), 6))
    if max_n < min_n:
        raise ValueError(
            f"max_n must be at least {min_n:,}, which gives each class {MIN_CLASS_SIZE} subjects "
            f"at a prevalence of {prevalence:g}; got {max_n:,}"
        )
    return min_n


def _check_bayes_accuracy(accuracies: list[float], target: float, assurance: float) -> None:
    bound = np.quantile(accuracies, 1 - assurance)
    if target < bound:
        return
    if len(accuracies) == 1:
        raise UnreachableTargetError(
            f"target must be below the Bayes accuracy, {bound:.3f}, which no model can exceed at "
            f"any sample size; got {target:g}"
        )
    raise UnreachableTargetError(
        f"target must be below {bound:.3f}, the Bayes accuracy that the pilot supports with a "
        f"probability of {assurance:.0%}; got {target:g}"
    )
