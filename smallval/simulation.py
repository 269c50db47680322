"""Simulated two-class data, for which true accuracies are known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from scipy import special

from smallval._validation import (
    BoolArray,
    FloatArray,
    IntArray,
    Seed,
    check_array_size,
    check_choice,
    check_in_range,
    check_integer,
    make_generator,
)

LEVELS = {
    "none": np.zeros(0),
    "low": np.full(10, 0.1),
    "moderate": np.full(10, 0.5),
    "high": np.full(10, 0.9),
    "varying": np.arange(1, 11) / 10,
}


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """Result of `simulate`: a sample, and the population that it was drawn from.

    Attributes
    ----------
    X : ndarray of shape (n, n_features)
        The features.
    y : ndarray of shape (n,)
        The labels, 0 or 1. Every prefix holds the classes in proportion.
    effects : ndarray of shape (n_features,)
        Each feature's mean in class 1. The means in class 0 are zero, and all variances are one.
    correlation, prevalence : float
        As given to `simulate`.
    df : float or None
        As given to `simulate`.

    Examples
    --------
    >>> import smallval as sv
    >>> data = sv.simulate(20, effects=[2.0], rng=0)
    >>> round(float(data.bayes_accuracy), 3), int(data.informative.sum())
    (0.841, 1)
    """

    X: FloatArray
    y: IntArray
    effects: FloatArray
    correlation: float
    df: float | None
    prevalence: float

    @property
    def informative(self) -> BoolArray:
        """A mask of the features whose mean differs between the classes."""
        return self.effects != 0

    @property
    def bayes_accuracy(self) -> float:
        """The accuracy of the best linear classifier.

        This is the Bayes accuracy, unless the data are both heavy-tailed and imbalanced.
        """
        rho, odds = self.correlation, (1 - self.prevalence) / self.prevalence
        majority = max(self.prevalence, 1 - self.prevalence)
        if not self.informative.any():
            return majority
        shared = rho * self.effects.sum() / (1 + rho * (len(self.effects) - 1))
        w = (self.effects - shared) / (1 - rho)
        distance = np.sqrt(w @ self.effects)  # The Mahalanobis distance between the class means.
        if self.df is None:
            thresholds = np.array([distance / 2 + np.log(odds) / distance])
        else:  # The points where the two weighted t densities are equal.
            r, v = odds ** (2 / (self.df + 1)), self.df - 2
            thresholds = np.roots([1 - r, 2 * r * distance, v - r * (v + distance**2)]).real
        return max(majority, *(self.accuracy(w / distance, -threshold) for threshold in thresholds))

    def recalls(self, w: FloatArray, b: float) -> tuple[float, float]:
        """Compute the true recalls of the linear classifier w . x + b >= 0.

        Parameters
        ----------
        w : ndarray of shape (n_features,)
            The weights.
        b : float
            The intercept.

        Returns
        -------
        specificity, sensitivity : float
            The recall of class 0, and of class 1.
        """
        variance = (1 - self.correlation) * (w @ w) + self.correlation * w.sum() ** 2
        if variance == 0:
            return float(b < 0), float(b >= 0)
        z = np.array([-b, w @ self.effects + b]) / np.sqrt(variance)
        if self.df is None:
            return tuple(special.ndtr(z).tolist())
        return tuple(special.stdtr(self.df, z * np.sqrt(self.df / (self.df - 2))).tolist())

    def accuracy(self, w: FloatArray, b: float) -> float:
        """Compute the true accuracy of the linear classifier w . x + b >= 0.

        Parameters
        ----------
        w : ndarray of shape (n_features,)
            The weights.
        b : float
            The intercept.

        Returns
        -------
        float
            The accuracy in the population.
        """
        specificity, sensitivity = self.recalls(w, b)
        return (1 - self.prevalence) * specificity + self.prevalence * sensitivity

    def true_accuracy(self, model: Any, columns: BoolArray | None = None, rng: Seed = 0) -> float:
        """Compute the true (generalisation) accuracy of a fitted classifier.

        Parameters
        ----------
        model : classifier
            A classifier fitted on samples from this population.
        columns : ndarray of bool, shape (n_features,), default=None
            The features that `model` was fitted on. None is all of them.
        rng : int, Generator or None, default=0
            The seed of the test set, for a model that has no `coef_`.

        Returns
        -------
        float
            The accuracy: exact for a linear model, and otherwise estimated on 2,000 new samples.
        """
        features = slice(None) if columns is None else columns
        if hasattr(model, "coef_"):
            w = np.zeros(len(self.effects))
            w[features] = np.ravel(model.coef_)
            return self.accuracy(w, np.ravel(model.intercept_)[0])
        test_set = replace(self, effects=self.effects[features]).draw(2000, rng)
        return float(model.score(test_set.X, test_set.y))

    def draw(self, n: int, rng: Seed = None) -> Simulation:
        """Draw new samples from the same population.

        Parameters
        ----------
        n : int >= 2
            The number of samples.
        rng : int, Generator or None, default=None
            The seed.

        Returns
        -------
        Simulation
            The new samples, with the same population parameters.
        """
        rng = make_generator(rng)
        check_array_size(n=check_integer("n", n, 2), n_features=len(self.effects))
        y = make_labels(n, self.prevalence)
        X = rng.standard_normal((n, len(self.effects)))
        if self.correlation:
            X *= np.sqrt(1 - self.correlation)
            X += np.sqrt(self.correlation) * rng.standard_normal((n, 1))
        if self.df is not None:
            X *= np.sqrt((self.df - 2) / rng.chisquare(self.df, (n, 1)))
        X[y == 1] += self.effects
        return replace(self, X=X, y=y)

    def __repr__(self) -> str:
        (n, p), k = self.X.shape, self.informative.sum()
        return f"Simulation({n} samples, {p} features, {k} informative)"


def simulate(
    n: int = 100,
    effects: str | float | Sequence[float] = "varying",
    n_features: int = 50,
    *,
    correlation: float = 0.0,
    df: float | None = None,
    prevalence: float = 0.5,
    rng: Seed = None,
) -> Simulation:
    """Draw two classes that differ only in the means of a few features, at random positions.

    Parameters
    ----------
    n : int >= 2, default=100
        The number of samples.
    effects : str, float or sequence of float, default="varying"
        The informative features' differences in mean, in standard deviations. A discriminability
        level gives ten features: "low" (0.1), "moderate" (0.5), "high" (0.9) or "varying" (0.1 to
        1.0). So does a single number. "none" is pure noise, and a sequence gives one feature for
        each entry.
    n_features : int >= 1, default=50
        The number of features, including the informative ones.
    correlation : float in [0, 1), default=0.0
        The within-class correlation of every pair of features.
    df : float > 2 or None, default=None
        The degrees of freedom of a multivariate t distribution. None is the normal distribution.
    prevalence : float in (0, 1), default=0.5
        The fraction of samples in class 1.
    rng : int, Generator or None, default=None
        The seed.

    Returns
    -------
    Simulation
        The samples and their population.

    Examples
    --------
    >>> import smallval as sv
    >>> sv.simulate(n=40, effects="low", rng=0)
    Simulation(40 samples, 50 features, 10 informative)
    """
    effect_sizes = check_effects(effects)
    if check_integer("n_features", n_features) < len(effect_sizes):
        raise ValueError(
            f"n_features={n_features} is less than the {len(effect_sizes)} informative features"
        )
    check_array_size(n=check_integer("n", n, 2), n_features=n_features)
    rng = make_generator(rng)
    population = Simulation(
        X=np.empty((0, n_features)),
        y=np.empty(0, int),
        effects=rng.permutation(np.pad(effect_sizes, (0, n_features - len(effect_sizes)))),
        correlation=0.0 if correlation == 0 else check_in_range("correlation", correlation, 0, 1),
        df=None if df is None else check_in_range("df", df, 2, np.inf),
        prevalence=check_in_range("prevalence", prevalence, 0, 1),
    )
    return population.draw(n, rng)


def check_effects(effects: str | float | Sequence[float]) -> FloatArray:
    """Return the effect sizes that `effects`, an argument of `simulate`, stands for."""
    if isinstance(effects, str):
        effect_sizes = LEVELS[check_choice("effects", effects, LEVELS)]
    elif isinstance(effects, Real):
        effect_sizes = np.full(10 if effects else 0, float(effects))
    else:
        effect_sizes = np.asarray(effects)
    if (
        effect_sizes.ndim != 1
        or effect_sizes.dtype.kind not in "fi"
        or not np.isfinite(effect_sizes).all()
    ):
        raise ValueError(f"effects must be a level, a number or a list of numbers; got {effects!r}")
    return effect_sizes.astype(float)


def make_labels(n: int, prevalence: float) -> IntArray:
    """Return `n` labels of which every prefix has a fraction `prevalence` of ones, rounded."""
    return np.diff(np.floor(np.arange(n + 1) * prevalence + 0.5)).astype(int)
