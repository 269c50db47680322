"""Empirical Bayes estimates of the means of many z statistics.

Each z is its true mean plus standard normal noise. Under the spike-and-slab prior, a fraction of
the means is drawn from a slab, a symmetric pair of normal densities, and the rest are zero. The
posterior is averaged over a grid of that fraction and of the slab's centre and scale.
"""

import numpy as np
from scipy.special import softmax

from smallval._validation import FloatArray

GRID_STEP = 0.1
Z_GRID = np.arange(-80, 81) * GRID_STEP  # The part of a z outside this grid is not shrunk.
MEAN_GRID = np.arange(-120, 121) * GRID_STEP
LIKELIHOOD = np.exp(-0.5 * (Z_GRID[:, None] - MEAN_GRID) ** 2)
SLAB_CENTERS = np.linspace(0.5, 8, 16)
SLAB_RELATIVE_SCALES = (0.15, 0.4, 1.0)  # Standard deviations, as fractions of the centre.
SLAB_FRACTION_COUNT = 12
# Every prior expects this many features from a wide normal density, so an outlier stays one.
OUTLIER_COUNT = 0.05
OUTLIER_SCALE = 6


def _make_slab(center: float, scale: float) -> FloatArray:
    """Return the probabilities on `MEAN_GRID` of normal densities at -`center` and `center`."""
    return softmax(-0.5 * ((np.abs(MEAN_GRID) - center) / scale) ** 2)


SLABS = np.array(
    [
        _make_slab(center, center * scale)
        for center in SLAB_CENTERS
        for scale in SLAB_RELATIVE_SCALES
    ]
)


class SpikeAndSlabPosterior:
    """The posterior distribution of the true means of the statistics `z`.

    The statistics may be correlated, so they weight the priors as `effective_count` independent
    statistics would.
    """

    def __init__(self, z: FloatArray, effective_count: float) -> None:
        clipped = z.clip(Z_GRID[0], Z_GRID[-1])
        self.excess = z - clipped
        self.bins = (clipped / GRID_STEP + len(Z_GRID) / 2).astype(np.intp)
        fractions = np.geomspace(0.5 / len(z), 1, SLAB_FRACTION_COUNT)[:, None, None]
        priors = fractions * SLABS + (1 - fractions) * (MEAN_GRID == 0)
        self.priors = priors.reshape(-1, len(MEAN_GRID))
        self.priors += OUTLIER_COUNT / len(z) * _make_slab(0, OUTLIER_SCALE)
        self.marginals = self.priors @ LIKELIHOOD.T
        histogram = np.bincount(self.bins, minlength=len(Z_GRID))
        self.prior_weights = softmax(np.log(self.marginals) @ histogram * effective_count / len(z))

    def compute_summary(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return each true mean's posterior mean, and the bounds of its central 95% interval."""
        # A row for each bin.
        posterior = LIKELIHOOD * ((self.prior_weights / self.marginals.T) @ self.priors)
        cdf = posterior.cumsum(axis=1)
        mean = posterior @ MEAN_GRID
        low = MEAN_GRID[(cdf < 0.025).sum(axis=1)]
        high = MEAN_GRID[(cdf < 0.975).sum(axis=1)]
        bins = self.bins
        return mean[bins] + self.excess, low[bins] + self.excess, high[bins] + self.excess

    def draw(self, quantiles: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Draw one prior by its weight, and return the true means at these posterior `quantiles`.

        Uniform `quantiles` give a posterior draw, which inherits their correlations.
        """
        index = rng.choice(len(self.priors), p=self.prior_weights)
        cdf = (LIKELIHOOD * self.priors[index]).cumsum(axis=1) / self.marginals[index, :, None]
        return MEAN_GRID[(cdf[self.bins, :-1] < quantiles[:, None]).sum(axis=1)] + self.excess


def shrink_z_statistics(
    z: FloatArray, effective_count: float
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the posterior mean of each statistic's true mean, and its central 95% interval."""
    return SpikeAndSlabPosterior(z, effective_count).compute_summary()
