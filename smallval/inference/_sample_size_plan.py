"""The result of `plan_sample_size`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from smallval._progress import track_progress
from smallval.inference._association import association_test
from smallval.inference._fitted_simulation import MIN_CLASS_SIZE
from smallval.inference._intervals import compute_accuracy_interval
from smallval.inference._permutation import ALPHA
from smallval.inference._population import Population
from smallval.inference._simulated_studies import sample_systematically
from smallval.simulation import make_labels

POWER_STUDY_COUNT = 100
POWER_PERMUTATIONS = 99
POWER_START_SIZE = 100


class UnreachableTargetError(ValueError):
    """Raised by `plan_sample_size` if no sample size up to `max_n` assures the target."""


@dataclass(frozen=True, eq=False)
class SampleSizePlan:
    """Result of `plan_sample_size`. Every accuracy is the final model's true balanced accuracy.

    Attributes
    ----------
    n : int
        The number of subjects, of both classes together, at which a fraction `assurance` of
        studies reaches `target`. It gives each class at least 5 subjects.
    n_low, n_high : int, and int or None
        The 95% interval of `n` for Monte Carlo error alone. None is beyond the sizes in `curve`.
    target, assurance : float
        As given to `plan_sample_size`.
    prevalence : float
        The fraction of subjects in class 1.
    bayes_accuracy : float
        The highest balanced accuracy of any classifier. From a pilot, it is a posterior median
        that errors in the correlations can inflate, so read it as an upper bound.
    inputs : dict
        What the plan assumes: the "model" and its "model_description", "n_features", the non-zero
        "effects" and the "correlation" (None from a pilot), "pilot_subjects" (None without one),
        "rows_per_subject" and "seed".
    curve : DataFrame
        A row for each simulated size "n", including the planned one. "assurance" is the fraction
        of the "studies" that reached `target`, with the 95% Monte Carlo interval "assurance_low"
        to "assurance_high". "accuracy" is their mean, with the standard error "accuracy_se", and
        the central 80% of them lie from "accuracy_low" to "accuracy_high".

    Examples
    --------
    >>> import smallval as sv
    >>> plan = sv.plan_sample_size([0.9] * 10, 50, target=0.8, model="svm")
    >>> round(plan.bayes_accuracy, 3), plan.accuracy > plan.target
    (0.923, True)
    """

    n: int
    n_low: int
    n_high: int | None
    target: float
    assurance: float
    prevalence: float
    bayes_accuracy: float
    inputs: dict[str, Any] = field(repr=False)
    curve: pd.DataFrame = field(repr=False)
    _populations: list[Population] = field(repr=False)
    _power_seed: int = field(repr=False)

    @property
    def is_from_pilot(self) -> bool:
        """Whether the plan is for a `population` that was fitted to a pilot study."""
        return self._populations[0].marginals is not None

    @property
    def class_sizes(self) -> tuple[int, int]:
        """The numbers of subjects in class 0 and in class 1."""
        positive_count = int(make_labels(self.n, self.prevalence).sum())
        return self.n - positive_count, positive_count

    @property
    def accuracy(self) -> float:
        """The mean true balanced accuracy of studies with `n` subjects."""
        return float(self.curve.set_index("n").accuracy[self.n])

    @property
    def interval_width(self) -> float:
        """The width of the 95% confidence interval that `assess` gives a score of `accuracy`."""
        low, high = compute_accuracy_interval(
            self.accuracy, 4 * math.prod(self.class_sizes) / self.n
        )
        return float(high - low)

    @cached_property
    def power(self) -> float:
        """The fraction of 100 studies whose `association_test` is significant at the 5% level.

        The studies are simulated on first use.
        """
        size = POWER_START_SIZE
        while 2 * size <= self.n:  # Power increases with size, and smaller studies cost less.
            if all(self._iter_rejections(size)):
                return 1.0
            size *= 2
        return float(np.mean(list(self._iter_rejections(self.n))))

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes and properties, in types that JSON has.

        Returns
        -------
        dict
            Each value under its name. "curve" is a list with a dict for each row.
        """
        names = (
            *("n", "n_low", "n_high", "class_sizes", "target", "assurance", "prevalence"),
            *("bayes_accuracy", "accuracy", "power", "interval_width", "inputs"),
        )
        values = {name: getattr(self, name) for name in names}
        return values | {
            "class_sizes": list(self.class_sizes),
            "curve": self.curve.to_dict("records"),
        }

    def _iter_rejections(self, n: int) -> Iterator[bool]:
        rng = np.random.default_rng(self._power_seed)
        labels = make_labels(n, self.prevalence)
        if min(np.bincount(labels, minlength=2)) < MIN_CLASS_SIZE:
            yield False
            return
        populations = sample_systematically(self._populations, POWER_STUDY_COUNT, rng)
        for population in track_progress(populations, "Estimating power"):
            subjects = np.arange(n).repeat(population.rows_per_subject)
            X = population.draw_features(labels, rng)
            if population.marginals is not None:
                X = population.marginals.encode_table(X)
            test = association_test(X, labels[subjects], subjects, rng, POWER_PERMUTATIONS)
            yield test.p_value <= ALPHA
