"""Each feature's effect and test and, given covariates, what the features add to them."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from smallval import inference
from smallval._dataset import index_table
from smallval._validation import FloatArray, IntArray
from smallval.inference import ALPHA, Effects
from smallval.study.arguments import StudyData
from smallval.study.experiment import Experiment
from smallval.study.inputs import Encoder
from smallval.study.notes import describe_covariates
from smallval.study.result import AddedValue


class FeatureTests(NamedTuple):
    """The fields of `Assessment` that describe single features, and any that covariates add.

    `ranked_columns` names the input column of each row of `effects`.
    """

    effects: pd.DataFrame
    ranked_columns: list[str]
    added_value: AddedValue | None = None
    notes: Sequence[str] = ()

    @property
    def trusted_features(self) -> list[str]:
        """The input columns that are significant after family-wise correction, strongest first."""
        return list(dict.fromkeys(compress(self.ranked_columns, self.effects.trusted)))


def run_feature_tests(
    experiment: Experiment,
    matrix: FloatArray,
    effects: Effects,
    permutation_count: int,
    rng: np.random.Generator,
) -> FeatureTests:
    """Test each column of the encoded `matrix`, whose unadjusted `effects` are given."""
    data = experiment.data
    if data.screening.options.covariates:
        return _adjust_for_covariates(experiment, matrix, permutation_count, rng)
    subject = data.screening.subjects.codes
    p_values = inference.compute_adjusted_p_values(
        matrix, data.labels.codes, subject, rng, permutation_count, blocks=data.blocks
    )
    return _rank_features(data, effects, p_values)


def _rank_features(data: StudyData, effects: Effects, p_values: FloatArray) -> FeatureTests:
    """Tabulate each encoded column's effect and family-wise p-value, strongest first."""
    table = effects.table().assign(p_adjusted=p_values, trusted=p_values <= ALPHA)
    table.insert(0, "feature", data.encoder.names_)
    if len(data.class_names) > 2:
        table.insert(1, "class", np.array(data.class_names, object)[effects.label])
    order = np.lexsort([-np.abs(effects.z), p_values])
    columns = [data.encoder.sources_[index] for index in order]
    return FeatureTests(table.iloc[order].reset_index(drop=True), columns)


def _adjust_for_covariates(
    experiment: Experiment, matrix: FloatArray, permutation_count: int, rng: np.random.Generator
) -> FeatureTests:
    """Test the encoded features `matrix` given the covariates, and score the model's gain.

    A row with a missing covariate is left out. If its value were imputed, features that only
    follow the covariate would add information there, and the test would find it.
    """
    data = experiment.data
    screening = data.screening
    rows = _find_complete_rows(data)
    y = data.labels.codes[rows]
    subject = pd.factorize(screening.subjects.codes[rows])[0]
    blocks = None if data.blocks is None else data.blocks[rows]
    covariates = _encode_covariates(screening.covariates.iloc[rows])
    test_rng, score_rng = rng.spawn(2)
    tests = inference.ConditionalTests(
        matrix[rows], y, covariates, subject, test_rng, permutation_count, blocks=blocks
    )
    test = tests.test_association()
    X = experiment.X if len(rows) == len(matrix) else index_table(experiment.X, rows)
    try:
        scores = inference.compute_added_scores(
            X, y, covariates, subject, experiment.model, score_rng, classes=data.labels.classes
        )
    except ValueError as error:
        cause = str(error).strip().partition("\n")[0]
        raise ValueError(
            f"model cannot be fitted in the nested folds that `covariates` needs: {cause}"
        ) from error
    added_value = AddedValue(
        covariates=screening.covariates.columns.tolist(),
        n_rows=len(rows),
        n_subjects=int(subject.max() + 1),
        **scores._asdict(),
        p_value=test.p_value,
        permutations=len(test.null),
        test_verdict=test.verdict,
    )
    effects = Effects(matrix[rows], y, subject, tests.terms)
    ranked = _rank_features(data, effects, tests.compute_adjusted_p_values())
    notes = describe_covariates(screening.covariates, tests.is_testable)
    return ranked._replace(added_value=added_value, notes=notes)


def _find_complete_rows(data: StudyData) -> IntArray:
    """Return the rows that have every covariate, if they hold enough subjects of each class."""
    rows = np.flatnonzero(data.screening.covariates.notna().all(axis=1))
    for code, name in enumerate(data.class_names):
        size = len(set(data.screening.subjects.codes[rows][data.labels.codes[rows] == code]))
        if size < inference.MIN_NESTED_CLASS_SIZE:
            raise ValueError(
                f"with `covariates`, class {name!r} needs {inference.MIN_NESTED_CLASS_SIZE} "
                f"subjects who have a value of every covariate, and has {size}"
            )
    return rows


def _encode_covariates(frame: pd.DataFrame) -> FloatArray:
    """Return the covariates as numbers: a date as a time, and a category as indicators."""
    dates = frame.select_dtypes(["datetime", "datetimetz"])
    frame = frame.assign(**{str(name): column - column.min() for name, column in dates.items()})
    return Encoder().fit(frame).transform(frame)
