"""A simulation that is tailored to a table."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from smallval._dataset import Dataset, index_table
from smallval._validation import (
    BoolArray,
    FloatArray,
    IntArray,
    Seed,
    check_array_size,
    check_binary,
    check_integer,
    make_generator,
)
from smallval.inference._copula import CopulaFit
from smallval.inference._cross_validation import make_study_dataset
from smallval.simulation import make_labels, simulate
from smallval.splits import count_groups_per_class

MIN_CLASS_SIZE = 5  # In subjects.
MIN_INFORMATIVE_EFFECT = 0.1
TEST_SIZE = 2000


@dataclass(frozen=True, eq=False, repr=False)
class FittedSimulation:
    """Result of `fit_simulation`: a sample, and a population that resembles a pilot study's.

    Attributes
    ----------
    X : ndarray or DataFrame of shape (n_samples, n_features)
        The features: the pilot's own, or simulated ones in the result of `draw`.
    y : ndarray of shape (n_samples,)
        The labels, 0 or 1. The pilot's positive class is 1.
    subjects : ndarray of shape (n_samples,) or None
        Each sample's subject index. None if every sample is a subject.

    Examples
    --------
    >>> import smallval as sv
    >>> pilot = sv.simulate(60, effects=[2.0], n_features=20, rng=0)
    >>> fitted = sv.fit_simulation(pilot.X, pilot.y)
    >>> bool(fitted.effects.argmax() == pilot.effects.argmax())
    True
    """

    X: Any
    y: IntArray
    subjects: IntArray | None
    pilot: Dataset
    copula: CopulaFit

    @property
    def effects(self) -> FloatArray:
        """Each feature's shrunk difference in latent means; for a category, the largest one."""
        effects = self.copula.population.effects
        columns = self.copula.marginals.column_index
        order = np.lexsort((-np.abs(effects), columns))
        return effects[order[np.unique(columns, return_index=True)[1]]]

    @property
    def informative(self) -> BoolArray:
        """A mask of the features whose shrunk effect is at least 0.1 standard deviations."""
        return np.abs(self.effects) >= MIN_INFORMATIVE_EFFECT

    @property
    def prevalence(self) -> float:
        """The fraction of subjects in class 1."""
        return self.copula.population.prevalence

    @property
    def bayes_accuracy(self) -> float:
        """The accuracy of the best classifier, which ties and missing values put out of reach."""
        distance = self.copula.population.distance
        return simulate(2, [distance], 1, prevalence=self.prevalence, rng=0).bayes_accuracy

    def draw(self, n: int, rng: Seed = None, *, repeated: bool = True) -> FittedSimulation:
        """Draw a new study from the fitted population.

        Parameters
        ----------
        n : int >= 2
            The number of subjects.
        rng : int, Generator or None, default=None
            The seed.
        repeated : bool, default=True
            Whether each subject has as many samples as the pilot's have on average, or only one.

        Returns
        -------
        FittedSimulation
            The new samples, with the same population.
        """
        population = self.copula.population
        if not repeated:
            population = replace(population, rows_per_subject=1)
        check_array_size(n=check_integer("n", n, 2), n_features=len(population.effects))
        labels = make_labels(n, self.prevalence)
        subjects = np.arange(n).repeat(population.rows_per_subject)
        X = population.draw_features(labels, make_generator(rng))
        groups = subjects if population.rows_per_subject > 1 else None
        return replace(self, X=X, y=labels[subjects], subjects=groups)

    def true_accuracy(self, model: Any, columns: BoolArray | None = None, rng: Seed = 0) -> float:
        """Estimate the true (generalisation) accuracy of a fitted classifier.

        Parameters
        ----------
        model : classifier
            A classifier fitted on samples from this population, with labels 0 and 1.
        columns : ndarray of bool, shape (n_features,), default=None
            The features that `model` was fitted on. None is all of them.
        rng : int, Generator or None, default=0
            The seed of the test set.

        Returns
        -------
        float
            The accuracy on 2,000 new subjects.
        """
        test_set = self.draw(TEST_SIZE, rng, repeated=False)
        X = np.asarray(test_set.X) if isinstance(self.X, np.ndarray) else test_set.X
        if columns is not None:
            X = index_table(X, np.flatnonzero(columns), axis=1)
        return float(np.mean(model.predict(X) == test_set.y))

    def __repr__(self) -> str:
        n, p = self.X.shape
        return f"FittedSimulation({n} samples, {p} features, {self.informative.sum()} informative)"


def fit_copula_simulation(
    X: Any, y: ArrayLike, subjects: ArrayLike | None = None
) -> FittedSimulation:
    """Do as `smallval.fit_simulation`, but with no screening. The class that sorts last is 1."""
    data, subject = make_study_dataset(X, y, subjects)
    check_binary(data.classes)
    class_sizes = count_groups_per_class(data.y, subject)
    if min(class_sizes) < MIN_CLASS_SIZE:
        raise ValueError(
            f"y must have at least {MIN_CLASS_SIZE} subjects per class; got {class_sizes}"
        )
    return FittedSimulation(data.X, data.y, data.groups, data, CopulaFit(data.X, data.y, subject))
