"""Find the sample size at which a quantile of the true accuracy reaches a target.

1. Double the size, with a few studies at each, until the target is reached.
2. Simulate the learning curve around that size, with common random numbers.
3. Spend the other studies where the curve meets the target. They correct its height, and its
   slope converts that correction into a size.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betainc

from smallval._validation import FloatArray
from smallval.inference._intervals import compute_wilson_interval
from smallval.inference._population import Population
from smallval.inference._sample_size_plan import UnreachableTargetError
from smallval.inference._simulated_studies import POOL_DESIGN_EFFECT, StudySimulator

BRACKET_STUDY_COUNT = 8
CURVE_FACTORS = np.array([0.25, 0.45, 0.7, 1, 1.5])  # Multiples of the bracketed size.
CURVE_FRACTION = 1 / 6  # The studies at each size of the curve, as a fraction of the main ones.
ROUND_FRACTIONS = (1 / 6, 1 / 3, 1 / 2)  # The main studies, divided among updates of the size.
MIN_SLOPE = 1e-4  # In accuracy per unit of log size, which keeps the curve invertible.
REFUSAL_LEVEL = 0.999  # The confidence that an early refusal needs.
MIN_LOG_SIZE_GAP = 0.15  # Nearer sizes would differ mostly by noise, so a result omits them.
CURVE_LEVELS = (0.1, 0.9)


class SearchResult(NamedTuple):
    """The required size, its 95% Monte Carlo interval, and the curve of `SampleSizePlan`."""

    n: int
    low: int
    high: int | None
    curve: pd.DataFrame


class _QuantileCurve:
    """The quantile at `level` of the true accuracy, linear in the log size between `sizes`."""

    def __init__(self, sizes: list[int], accuracies: FloatArray, level: float) -> None:
        self.sizes = sizes
        self.accuracies = accuracies
        self.log_sizes = np.log(sizes)
        quantiles = np.maximum.accumulate(estimate_quantile(accuracies, level))
        self.quantiles = quantiles + MIN_SLOPE * (self.log_sizes - self.log_sizes[0])

    def interpolate_quantile(self, n: float) -> float:
        return float(np.interp(np.log(n), self.log_sizes, self.quantiles))

    def find_size(self, accuracy: float) -> float:
        """Return the size with this quantile: `sizes[0]` below the curve, and infinity above."""
        log_size = np.interp(accuracy, self.quantiles, self.log_sizes, right=np.inf)
        return float(np.exp(log_size).round(6))


@dataclass(frozen=True)
class SizeSearch:
    """The search from `min_n` to `max_n`, in equally probable `populations`."""

    simulator: StudySimulator
    populations: list[Population]
    target: float
    assurance: float
    study_count: int
    min_n: int
    max_n: int

    def find_size(self) -> SearchResult:
        """Return the smallest sufficient size, or raise `UnreachableTargetError`."""
        level = 1 - self.assurance
        n = self._bracket_size()
        curve = self._simulate_curve(n)
        samples: list[tuple[int, FloatArray]] = []
        offset = 0.0
        fractions = list(ROUND_FRACTIONS)
        while True:
            size = curve.find_size(self.target - offset)
            n = self._round_size(min(size, curve.sizes[-1]))
            if size == np.inf and n == self.max_n:
                self._check_limit(curve.accuracies[:, -1] + offset)
            if size == curve.sizes[0] > self.min_n:
                curve = self._simulate_curve(n, curve.sizes)
            elif size == np.inf and n < self.max_n:
                curve = self._simulate_curve(n * CURVE_FACTORS[-1], curve.sizes)
            elif fractions:
                count = round(fractions.pop(0) * self.study_count)
                samples.append((n, self.simulator.simulate(self.populations, [n], count)[:, 0]))
            else:
                break
            if samples:
                residuals = np.concatenate(
                    [each - curve.interpolate_quantile(n) for n, each in samples]
                )
                offset = float(estimate_quantile(residuals, level))
        accuracies = residuals + curve.interpolate_quantile(n)
        if size == np.inf:
            raise self._make_limit_error(accuracies)

        levels = compute_wilson_interval(level, self._compute_effective_count(len(residuals)))
        offsets = [float(estimate_quantile(residuals, each)) for each in levels]
        high, low = (curve.find_size(self.target - each) for each in offsets)
        by_size = {n: accuracies}
        for each, values in zip(curve.sizes, curve.accuracies.T, strict=True):
            gap = min(abs(math.log(each / other)) for other in by_size)
            if gap > MIN_LOG_SIZE_GAP or each == curve.sizes[0] < n:
                by_size[each] = values + offset
        return SearchResult(
            n,
            self._round_size(low),
            None if high == np.inf else self._round_size(high),
            pd.DataFrame([self._summarize_size(*item) for item in sorted(by_size.items())]),
        )

    def _bracket_size(self) -> int:
        """Return a rough estimate of the size, or raise if `max_n` is clearly too small."""
        sizes: list[int] = []
        quantiles = []
        while self.max_n not in sizes:
            sizes.append(self._round_size(2 * sizes[-1] if sizes else self.min_n))
            accuracies = self.simulator.simulate(self.populations, sizes[-1:], BRACKET_STUDY_COUNT)
            quantiles.append(estimate_quantile(accuracies[:, 0], 1 - self.assurance))
            if quantiles[-1] >= self.target:
                # Every quantile of a single row is that row.
                curve = _QuantileCurve(sizes, np.array([quantiles]), 1 - self.assurance)
                return self._round_size(curve.find_size(self.target))
        self._check_limit(accuracies[:, 0])
        return self.max_n

    def _check_limit(self, accuracies: FloatArray) -> None:
        """Raise if `accuracies`, at `max_n`, reach the target significantly too rarely."""
        fraction = np.mean(accuracies >= self.target)
        if compute_wilson_interval(fraction, len(accuracies), REFUSAL_LEVEL)[1] < self.assurance:
            raise self._make_limit_error(accuracies)

    def _simulate_curve(self, n: float, earlier_sizes: list[int] | None = None) -> _QuantileCurve:
        """Simulate sizes around `n`, extended to the range of `earlier_sizes`."""
        bounds = [earlier_sizes[0], earlier_sizes[-1]] if earlier_sizes else []
        sizes = sorted({*map(self._round_size, n * CURVE_FACTORS), *bounds})
        accuracies = self.simulator.simulate(
            self.populations, sizes, round(CURVE_FRACTION * self.study_count)
        )
        return _QuantileCurve(sizes, accuracies, 1 - self.assurance)

    def _compute_effective_count(self, study_count: int) -> float:
        """Return the number of independent studies that are as precise as `study_count` are."""
        limit = len(self.populations) if len(self.populations) > 1 else np.inf
        return min(study_count / POOL_DESIGN_EFFECT, limit)

    def _round_size(self, size: float) -> int:
        step = 2 if self.populations[0].prevalence == 0.5 else 1  # Equal classes stay equal.
        return min(step * math.ceil(max(size, self.min_n) / step), self.max_n)

    def _summarize_size(self, n: int, accuracies: FloatArray) -> dict[str, float]:
        accuracies = accuracies.clip(0, 1)
        assurance = np.mean(accuracies >= self.target)
        effective_count = self._compute_effective_count(len(accuracies))
        assurance_low, assurance_high = compute_wilson_interval(assurance, effective_count)
        accuracy_low, accuracy_high = np.quantile(accuracies, CURVE_LEVELS)
        return {
            "n": n,
            "assurance": assurance,
            "assurance_low": float(assurance_low),
            "assurance_high": float(assurance_high),
            "accuracy": accuracies.mean(),
            "accuracy_se": accuracies.std(ddof=1) / np.sqrt(effective_count),
            "accuracy_low": accuracy_low,
            "accuracy_high": accuracy_high,
            "studies": len(accuracies),
        }

    def _make_limit_error(self, accuracies: FloatArray) -> UnreachableTargetError:
        reached = estimate_quantile(accuracies, 1 - self.assurance)
        return UnreachableTargetError(
            f"a target of {self.target:g} needs more than the limit of {self.max_n:,} subjects, at "
            f"which {self.assurance:.0%} of studies reach about {reached:.3f}. Decrease `target`, "
            "or increase `max_n`"
        )


def estimate_quantile(values: FloatArray, level: float | FloatArray) -> FloatArray:
    """Return Harrell and Davis's estimate of a quantile of each column of `values`."""
    count = len(values)
    cdf = betainc((count + 1) * level, (count + 1) * (1 - level), np.arange(count + 1) / count)
    return np.diff(cdf) @ np.sort(values, axis=0)
