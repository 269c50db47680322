"""Estimate a `Population` from a table: a Gaussian copula with shrunk effects and correlations."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from smallval._validation import BoolArray, FloatArray, IntArray
from smallval.inference._effect_sizes import Effects
from smallval.inference._marginals import fit_marginals
from smallval.inference._population import Population
from smallval.inference._shrinkage import SpikeAndSlabPosterior
from smallval.models import compute_normal_scores
from smallval.splits import sum_by_group

MAX_FACTOR_COUNT = 100
MAX_ROWS_PER_SUBJECT = 10  # Further rows of a subject add little information, and much time.
MIN_ATTENUATION = 0.5  # Ties multiply an estimate by a factor that is at least this.
LATENT_EFFECT_GRID = np.linspace(0, 5, 51)
NORMAL_GRID = ndtri((np.arange(400) + 0.5) / 400)
EPSILON = 1e-12


class CopulaFit:
    """The `population` that fits features `X`, labels `y` and subject indices `subject`."""

    def __init__(self, X: Any, y: IntArray, subject: IntArray) -> None:
        # A subject with both labels counts as one subject of each class.
        first_rows, unit = np.unique(2 * subject + y, return_index=True, return_inverse=True)[1:]
        self.marginals, variables = fit_marginals(X, y)
        scores = compute_normal_scores(variables)
        self._attenuation = _compute_attenuation(scores, np.isnan(variables))
        scores[np.isnan(variables)] = np.nan
        self._effects = Effects(scores, y, subject)
        self._posterior = SpikeAndSlabPosterior(
            self._effects.z[self._effects.usable], self._effects.effective_feature_count
        )
        self._score_effect_grid = _tabulate_score_effects(y.mean())

        residuals = _compute_residuals(scores, y)
        intraclass_correlation = _estimate_intraclass_correlation(residuals, unit)
        row_count = len(y) / len(first_rows)
        df = len(y) / (1 + (row_count - 1) * intraclass_correlation**2) - 2
        loadings = _estimate_loadings(residuals, df) / self._attenuation[:, None]
        # Less unique variance than a correlation's standard error would turn the effects' errors
        # into a contrast that separates the classes.
        excess = (np.vecdot(loadings, loadings) / (1 - df**-0.5)).clip(1)
        self.population = Population(
            effects=self._convert_to_latent_effects(self._posterior.compute_summary()[0]),
            loadings=loadings / np.sqrt(excess)[:, None],
            prevalence=float(y[first_rows].mean()),
            marginals=self.marginals,
            rows_per_subject=min(round(row_count), MAX_ROWS_PER_SUBJECT),
            intraclass_correlation=intraclass_correlation,
        )

    def draw_population(self, rng: np.random.Generator) -> Population:
        """Return `population` with effects drawn from their posterior, unless those are all 0."""
        # The estimates' errors are correlated as the variables are.
        normals = rng.standard_normal((1, len(self.population.effects)))
        noise = self.population.add_factors(normals, rng)[0, self._effects.usable]
        effects = self._convert_to_latent_effects(self._posterior.draw(ndtr(noise), rng))
        return replace(self.population, effects=effects) if effects.any() else self.population

    def _convert_to_latent_effects(self, z: FloatArray) -> FloatArray:
        """Return the differences in latent means that the usable variables' `z` values imply."""
        d = self._effects.convert_to_effect_sizes(z) / self._attenuation
        return np.sign(d) * np.interp(np.abs(d), self._score_effect_grid, LATENT_EFFECT_GRID)


def _tabulate_score_effects(prevalence: float) -> FloatArray:
    """Return Cohen's d of the normal scores, which compress each of `LATENT_EFFECT_GRID`."""
    effects = LATENT_EFFECT_GRID[:, None]
    latent = NORMAL_GRID + np.arange(2)[:, None, None] * effects
    scores = ndtri((1 - prevalence) * ndtr(latent) + prevalence * ndtr(latent - effects))
    variances = np.array([1 - prevalence, prevalence]) @ scores.var(axis=2)
    return (scores[1] - scores[0]).mean(axis=1) / np.sqrt(variances)


def _compute_attenuation(scores: FloatArray, missing_mask: BoolArray) -> FloatArray:
    """Return the correlation of each variable's normal scores with its scores without ties."""
    ranks = np.where(missing_mask, np.inf, scores).argsort(axis=0).argsort(axis=0)
    counts = (~missing_mask).sum(axis=0)
    untied = np.where(missing_mask, 0, ndtri((ranks + 1) / (counts + 1)))
    centered = np.where(missing_mask, 0, scores - scores.sum(axis=0) / counts.clip(1))
    norms = np.linalg.norm(centered, axis=0) * np.linalg.norm(untied, axis=0)
    return ((centered * untied).sum(axis=0) / (norms + EPSILON)).clip(MIN_ATTENUATION, 1)


def _compute_residuals(scores: FloatArray, y: IntArray) -> FloatArray:
    """Return the deviations from the class means, 0 where missing, in columns of unit length."""
    is_observed = ~np.isnan(scores)
    values = np.nan_to_num(scores)
    means = sum_by_group(values.T, y) / sum_by_group(is_observed.T, y).clip(1)
    residuals = (values - means.T[y]) * is_observed
    norms = np.linalg.norm(residuals, axis=0)
    return residuals / np.where(norms > np.sqrt(EPSILON), norms, np.inf)


def _estimate_intraclass_correlation(residuals: FloatArray, subject: IntArray) -> float:
    """Return 1 minus the within-subject variance over the total, pooled over the variables."""
    sizes = np.bincount(subject)
    total = (residuals**2).sum()
    if sizes.max() == 1 or total == 0:
        return 0.0
    within = total - (sum_by_group(residuals.T, subject) ** 2 / sizes).sum()
    ratio = within / (len(subject) - len(sizes)) / (total / (len(subject) - 2))
    return float(np.clip(1 - ratio, 0, 1))


def _estimate_loadings(residuals: FloatArray, df: float) -> FloatArray:
    """Return the principal components of the correlations, with soft-thresholded eigenvalues.

    The threshold makes the sum of the squared correlations equal its estimate without sampling
    noise. So independent variables get almost no loadings, and a large sample's are almost exact.
    """
    is_wide = residuals.shape[1] > len(residuals)
    eigenvalues, vectors = np.linalg.eigh(
        residuals @ residuals.T if is_wide else residuals.T @ residuals
    )
    variable_count = eigenvalues.sum()
    noise = variable_count * (variable_count - 1) / df
    expected = ((eigenvalues**2).sum() - variable_count - noise) / (1 - 1 / df)
    if expected <= EPSILON:
        return np.zeros((residuals.shape[1], 0))
    min_threshold = max(eigenvalues[-MAX_FACTOR_COUNT - 1 :][0], np.sqrt(EPSILON))
    is_kept = eigenvalues > min_threshold
    eigenvalues = eigenvalues[is_kept]
    vectors = vectors[:, is_kept]
    if is_wide:
        vectors = residuals.T @ vectors / np.sqrt(eigenvalues)
    squares = vectors**2

    def compute_excess(threshold: float) -> float:
        variances = (eigenvalues - threshold).clip(0)
        return variances @ variances - ((squares @ variances) ** 2).sum() - expected

    threshold = min_threshold
    if compute_excess(threshold) > 0:
        threshold = brentq(compute_excess, threshold, eigenvalues[-1])
    is_kept = eigenvalues > threshold
    return vectors[:, is_kept] * np.sqrt(eigenvalues[is_kept] - threshold)
