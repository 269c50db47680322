"""The population model of the forecast and of sample-size planning: two Gaussian classes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtr

from smallval._validation import FloatArray, IntArray
from smallval.inference._marginals import Marginals


def compute_expected_accuracy(distance: Any, estimation_variance: Any) -> Any:
    """Return the expected balanced accuracy of a linear rule with estimated class means.

    `distance` is the Mahalanobis distance between the true means. `estimation_variance` is the
    summed variance of their estimated difference: 4 * q / n for q dimensions and n samples.
    """
    signal = distance**2
    return ndtr(signal / np.sqrt(signal + estimation_variance) / 2)


@dataclass(frozen=True, eq=False)
class Population:
    """Two Gaussian classes of latent variables, which `marginals` turns into observed features.

    Within a class, each variable has variance 1, and two have the correlation that is the dot
    product of their `loadings`. The means are 0 in class 0 and `effects` in class 1.
    """

    effects: FloatArray  # (variables,)
    loadings: FloatArray  # (variables, factors)
    prevalence: float
    marginals: Marginals | None = None  # None observes the latent variables themselves.
    rows_per_subject: int = 1
    intraclass_correlation: float = 0.0

    @cached_property
    def unique_variances(self) -> FloatArray:
        """The part of each variable's variance that the factors do not explain."""
        return 1 - np.vecdot(self.loadings, self.loadings)

    @cached_property
    def discriminant(self) -> FloatArray:
        """The weights of the Bayes classifier, by the Woodbury identity."""
        scaled = self.loadings / self.unique_variances[:, None]
        capacitance = np.eye(scaled.shape[1]) + self.loadings.T @ scaled
        correction = scaled @ np.linalg.solve(capacitance, self.effects @ scaled)
        return self.effects / self.unique_variances - correction

    @property
    def distance(self) -> float:
        """The Mahalanobis distance between the class means."""
        return float(np.sqrt(self.discriminant @ self.effects))

    @property
    def bayes_accuracy(self) -> float:
        """The highest balanced accuracy of any classifier of one row's latent variables."""
        return float(ndtr(self.distance / 2))

    def scale_effects(self, distance: float) -> Population:
        """Return the population with `effects` scaled to the Mahalanobis `distance`."""
        return replace(self, effects=self.effects * distance / self.distance)

    def correlate_noise(self, normals: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Give independent `normals` the correlations of the variables and of a subject's rows."""
        noise = self.add_factors(normals, rng)
        if self.rows_per_subject == 1:
            return noise
        shape = (len(noise) // self.rows_per_subject, len(self.effects))
        shared = self.add_factors(rng.standard_normal(shape), rng).repeat(self.rows_per_subject, 0)
        fraction = self.intraclass_correlation
        return np.sqrt(fraction) * shared + np.sqrt(1 - fraction) * noise

    def add_factors(self, normals: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Give independent `normals` the correlations of the variables."""
        if not self.loadings.size:
            return normals
        noise = rng.standard_normal((len(normals), self.loadings.shape[1])) @ self.loadings.T
        noise += normals * np.sqrt(self.unique_variances)
        return noise

    def observe_features(self, latent: FloatArray, rng: np.random.Generator) -> Any:
        """Return the features that a study would record for these `latent` variables."""
        if self.marginals is None:
            return latent
        return self.marginals.transform(latent, self.effects, rng)

    def draw_features(self, labels: IntArray, rng: np.random.Generator) -> Any:
        """Draw `rows_per_subject` rows of features for each subject, given their `labels`."""
        y = labels.repeat(self.rows_per_subject)
        latent = self.correlate_noise(rng.standard_normal((len(y), len(self.effects))), rng)
        latent[y == 1] += self.effects
        return self.observe_features(latent, rng)
