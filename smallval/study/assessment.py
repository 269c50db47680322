"""`assess`: a pilot study's accuracy, significance, significant features and forecast."""

from collections.abc import Collection, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from smallval import inference
from smallval._validation import FloatArray, Seed, check_in_range, check_integer
from smallval.evaluation import use_workers
from smallval.inference import Effects
from smallval.splits import (
    compute_balanced_weights,
    compute_effective_group_count,
)
from smallval.study.arguments import StudyData, load_study
from smallval.study.description import (
    choose_described_columns,
    summarise_columns,
    summarise_missing_values,
)
from smallval.study.experiment import Experiment
from smallval.study.external.preparation import ExternalData, prepare_test_set
from smallval.study.external.validation import assess_test_set
from smallval.study.feature_tests import run_feature_tests
from smallval.study.methods import describe_model
from smallval.study.notes import describe_analysis, describe_isolated_classes, describe_labels
from smallval.study.performance import HeldOutPredictions
from smallval.study.reliance import measure_reliance
from smallval.study.result import Assessment, SubjectSummary, tabulate_predictions
from smallval.study.sample_size import estimate_sample_sizes
from smallval.study.table import Table

MAX_PERMUTATION_COUNT = 100_000


class _Options(NamedTuple):
    """The validated arguments of `assess` that are not data."""

    model: Any
    permutations: int
    rng: Seed
    seed: int | None
    target: float | None
    width: float | None
    prevalence: float | None


def assess(
    X: Any,
    y: Any = None,
    subjects: Any = None,
    positive: Any = None,
    model: Any = None,
    permutations: int = 999,
    rng: Seed = 0,
    *,
    target: float | None = None,
    width: float | None = None,
    independent: bool = False,
    batch: Any = None,
    covariates: Any = None,
    keep: Collection[str] = (),
    ignore: Collection[str] = (),
    prevalence: float | None = None,
    test: Any = None,
    new_subjects: bool = False,
    jobs: int | None = None,
) -> Assessment:
    """Assess a pilot study of two or more classes.

    Parameters
    ----------
    X : Table, or array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
        The result of `read_table`, which supplies `y`, the subjects and the batches, or the
        features. Values may be missing, and columns may be categorical. A DataFrame is screened as
        a file is, with its index: IDs, dates, batches and copies of the label are not features.
    y : array-like of shape (n_samples,), default=None
        The labels of 2 to 20 classes, as text or numbers. Required unless `X` is a `Table`.
    subjects : str or array-like of shape (n_samples,), default=None
        Each row's subject, or the name of a column or index level. By default, subjects are
        inferred. Exact copies of a row always count as one subject.
    positive : str or number, default=None
        Of two classes, the one to detect. By default the larger number, or the label that suggests
        a case rather than a control, or else the rarer class.
    model : str, classifier or None, default=None
        None is "default", `SmallSampleClassifier`; see `smallval.models.make_model` for the names.
        A scikit-learn classifier or pipeline needs `decision_function` or `predict_proba`, and
        receives `X` with every column that is not a feature set to 0. It and "svm" are tested by
        `permutation_test`, which refits them, and the others by `association_test`.
    permutations : int, default=999
        The number of label permutations, from 0 to 100,000.
    rng : int, Generator or None, default=0
        The seed of every random draw.
    target : float, default=None
        A balanced accuracy, between chance and 1, to find the number of subjects for.
    width : float in (0, 1), default=None
        A full width of the 95% interval to find the number of subjects for.
    independent : bool, default=False
        Whether every row is a different subject, whatever the data suggest.
    batch : str or array-like of shape (n_samples,), default=None
        Each row's batch, or the name of a column or index level. By default it is inferred.
    covariates : list of str, or array-like or DataFrame with n_samples rows, default=None
        What is known without the features, such as age and sex: names of columns or index levels,
        or the values. They may be categorical, and are never features. The result gains
        `added_value`, and its `effects` and `trusted_features` are adjusted for them, on the rows
        that have every covariate. Its other scores, its p-value and its model stay those of the
        features alone.
    keep, ignore : collection of str, default=()
        Columns that are always, and never, features.
    prevalence : float in (0, 1), default=None
        The positive class's frequency where the model would be used, for the predictive values.
        By default, its frequency among the subjects.
    test : path, ExternalTable, array-like, DataFrame or tuple, default=None
        New subjects for the final model to predict and, if they have labels, to be validated on: a
        file, if `X` is a `Table`; the result of `read_test_table`; or `X_test`,
        `(X_test, y_test)` or `(X_test, y_test, subjects_test)`. Columns match by name, and a
        label may be missing.
    new_subjects : bool, default=False
        Whether the subjects of `test` are new even where their IDs equal the study's.
    jobs : int or None, default=None
        The most worker processes for scikit-learn estimators. -1 is one for each core, and None
        is that but at most 8. Workers start only if the fits take seconds, and never change the
        result.

    Returns
    -------
    Assessment

    Raises
    ------
    ValueError
        If the subjects or the classes are ambiguous, the table was oversampled, or `test` lacks a
        feature or has a subject of the study. The message is one line.

    Examples
    --------
    >>> import smallval as sv
    >>> data = sv.simulate(40, "high", 12, rng=0)
    >>> study = sv.assess(data.X, data.y, permutations=99)
    >>> study.n_subjects, study.p_value
    (40, 0.01)
    """
    if check_integer("`permutations`", permutations, 0) > MAX_PERMUTATION_COUNT:
        raise ValueError(
            f"`permutations` must be at most {MAX_PERMUTATION_COUNT:,}; got {permutations:,}"
        )
    width = None if width is None else check_in_range("`width`", width, 0, 1)
    seed = check_integer("`rng`", rng, 0) if isinstance(rng, Integral | float | str) else None
    prevalence = None if prevalence is None else check_in_range("`prevalence`", prevalence, 0, 1)
    data = load_study(
        X,
        y,
        subjects=subjects,
        positive=positive,
        independent=independent,
        batch=batch,
        keep=keep,
        ignore=ignore,
        covariates=covariates,
    )
    class_count = len(data.class_names)
    target = None if target is None else check_in_range("`target`", target, 1 / class_count, 1)
    if prevalence and class_count > 2:
        raise ValueError(f"`prevalence` needs two classes, and there are {class_count}")
    matrix = data.encoder.transform(data.screening.features)
    table = X if isinstance(X, Table) else None
    test_set = None
    if test is not None:
        label_name = getattr(y, "name", None)
        test_set = prepare_test_set(test, data, matrix, table, subjects, new_subjects, label_name)
    options = _Options(model, permutations, rng, seed, target, width, prevalence)
    with use_workers(jobs):
        return _assess_study(data, matrix, test_set, table.paths if table else [], options)


def _assess_study(
    data: StudyData,
    matrix: FloatArray,
    test_set: ExternalData | None,
    paths: Sequence[Path],
    options: _Options,
) -> Assessment:
    """Run every analysis of a screened study, whose encoded features are `matrix`."""
    generators = np.random.default_rng(options.rng).spawn(5)
    score_rng, test_rng, feature_rng, curve_rng, check_rng = generators
    classes = data.class_names
    is_binary = len(classes) == 2
    labels = data.labels.codes
    groups = data.screening.subjects.codes
    features = data.screening.features
    effects = Effects(matrix, labels, groups)

    # 1. The model's scores.
    experiment = Experiment.from_study(data, matrix, options.model, score_rng)
    final_model = experiment.fit_final_model()
    run = experiment.cross_validate(score_rng)
    held_out = HeldOutPredictions.from_evaluation(run, classes, groups)
    scores = inference.compute_class_scores(run, groups)
    accuracy = scores.balanced_accuracy.estimate
    auc = inference.compute_scores(run, groups).auc if is_binary else None
    fold_count = inference.choose_fold_count(labels, groups)

    # 2. The tests. Complete confounding leaves the observed labels as the only permutation.
    permutation_count = 0 if data.screening.is_confounded else options.permutations
    permutation_test = experiment.run_permutation_test(permutation_count, test_rng)
    feature_tests = run_feature_tests(experiment, matrix, effects, permutation_count, feature_rng)

    # 3. Larger studies. Another model's threshold may not give the accuracy that its AUC implies.
    sample_size = estimate_sample_sizes(
        labels,
        groups,
        int(effects.usable.sum()),
        scores.balanced_accuracy,
        auc.estimate if auc and experiment.name == "default" else None,
        target=options.target,
        width=options.width,
    )

    # 4. The description of the sample, and any test set.
    described = choose_described_columns(features.columns.tolist(), feature_tests.ranked_columns)
    undated = data.screening.covariates.select_dtypes(exclude=["datetime", "datetimetz"])
    described_table = pd.concat([undated, features[described]], axis=1)
    test_result = assess_test_set(final_model, test_set, data, described, options.prevalence)
    return Assessment(
        n_rows=len(labels),
        n_features=data.screening.features.shape[1],
        n_subjects=int(groups.max() + 1),
        subjects=SubjectSummary(
            data.screening.subjects.source, [link.column for link in data.screening.subjects.links]
        ),
        classes=classes,
        positive=classes[1] if is_binary else None,
        negative=classes[0] if is_binary else None,
        class_counts=dict(zip(classes, np.bincount(labels).tolist(), strict=True)),
        class_subjects=held_out.count_subjects(),
        effective_subjects=compute_effective_group_count(compute_balanced_weights(labels), groups),
        missing_data=summarise_missing_values(features, labels, classes),
        characteristics=summarise_columns(described_table, labels, classes),
        batch=experiment.summarise_batches(),
        confounders=data.screening.confounders,
        label_proxy=experiment.summarise_label_proxies(check_rng),
        model_name=experiment.name,
        model_description=describe_model(experiment.name, experiment.model),
        folds=fold_count,
        repeats=len(run.selected) // fold_count,
        seed=options.seed,
        chance=1 / len(classes),
        balanced_accuracy=scores.balanced_accuracy,
        sensitivity=scores.recalls[1] if is_binary else None,
        specificity=scores.recalls[0] if is_binary else None,
        auc=auc,
        recalls=dict(zip(classes, scores.recalls, strict=True)),
        confusion_matrix=held_out.compute_confusion_matrix(),
        roc=held_out.compute_roc_curves(),
        calibration=held_out.compute_calibration(inference.AUC_DESIGN_EFFECT),
        prevalence=options.prevalence,
        predictive_values=held_out.compute_predictive_values(scores.recalls, options.prevalence),
        reliance=measure_reliance(experiment, final_model, matrix, check_rng.spawn(1)[0]),
        permutation=permutation_test,
        added_value=feature_tests.added_value,
        held_out=tabulate_predictions(run, classes, fold_count),
        effects=feature_tests.effects,
        trusted_features=feature_tests.trusted_features,
        learning_curve=experiment.compute_learning_curve(accuracy, curve_rng),
        **sample_size._asdict(),
        notes=[
            *describe_labels(data.labels),
            *data.notes,
            *feature_tests.notes,
            *describe_isolated_classes(data.labels, data.screening),
            *describe_analysis(
                missing_fraction=float(np.isnan(matrix).mean()),
                unusable_features=np.array(data.encoder.names_)[~effects.usable].tolist(),
                class_count=len(classes),
                fold_count=fold_count,
                accuracy=accuracy,
                permutation_count=options.permutations,
                can_forecast=sample_size.can_forecast,
                model_name=experiment.name,
            ),
            *(test_set.notes if test_set else []),
        ],
        **test_result._asdict(),
        input_paths=[*paths, *(test_set.table.paths if test_set else [])],
        model=final_model,
    )
