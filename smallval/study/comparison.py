"""`compare_models`: several classifiers on one study, on the same splits."""

from collections.abc import Collection, Iterable, Mapping
from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np

from smallval import inference
from smallval._validation import Seed, check_choice, check_integer
from smallval.evaluation import make_classifier_stage, use_workers
from smallval.inference import HeldOutOutcomes
from smallval.models import MODEL_DESCRIPTIONS, QVT_PAIRS
from smallval.study.arguments import StudyData, load_study
from smallval.study.comparison_result import Comparison, Difference
from smallval.study.experiment import Experiment
from smallval.study.methods import describe_model
from smallval.study.notes import describe_isolated_classes
from smallval.study.reader.text import format_list
from smallval.study.result import SubjectSummary
from smallval.study.table import Table

SLOW_MODEL_NAMES = ("forest", "boruta", "qvt-boruta")  # Each takes 10 to 100 times as long.
MODEL_GROUPS = {
    "fast": [name for name in MODEL_DESCRIPTIONS if name not in SLOW_MODEL_NAMES],
    "qvt": [name for pair in QVT_PAIRS.items() for name in pair],
    "all": list(MODEL_DESCRIPTIONS),
}


def compare_models(
    X: Any,
    y: Any = None,
    models: Mapping[str, Any] | Iterable[str] | None = None,
    subjects: Any = None,
    rng: Seed = 0,
    *,
    jobs: int | None = None,
    independent: bool = False,
    batch: Any = None,
    keep: Collection[str] = (),
    ignore: Collection[str] = (),
) -> Comparison:
    """Compare classifiers on the same splits, and correct the best one's score for being chosen.

    Each model is fitted 95 times: in five repeats of ten-fold cross-validation over subjects, and
    without each pair of folds, for a nested cross-validation of the choice.

    Parameters
    ----------
    X : Table, or array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
        The result of `read_table`, or the features, which are screened as in `assess`.
    y : array-like of shape (n_samples,), default=None
        The labels of two or more classes. With a `Table`, `models` may take this position.
    models : dict, list of str, str or None, default=None
        Two or more models. A dict maps your own names to anything that `assess` takes as `model`.
        A list holds names that `smallval.models.make_model` accepts, or these groups: "qvt", each
        selector with and without QVT; "all"; and "fast", all but the forest and Boruta. None is
        "fast".
    subjects : str or array-like of shape (n_samples,), default=None
        Each row's subject, or the name of a column or index level. By default, subjects are
        inferred. A subject's rows stay on one side of every split.
    rng : int, Generator or None, default=0
        The seed of the folds, and of any estimator whose `random_state` is None.
    jobs : int or None, default=None
        The most worker processes for scikit-learn estimators. -1 is one for each core, and None
        is that but at most 8. Workers start only if the fits take seconds, and never change the
        result.
    independent : bool, default=False
        Whether every row is a different subject, whatever the data suggest.
    batch : str or array-like of shape (n_samples,), default=None
        Each row's batch, or the name of a column or index level. By default it is inferred.
    keep, ignore : collection of str, default=()
        Columns that are always, and never, features.

    Returns
    -------
    Comparison
        The scores, the paired differences, the verdict and the corrected score.

    Raises
    ------
    ValueError
        If `assess` would refuse the data, or a model cannot be fitted. The message names it.

    References
    ----------
    S. Varma and R. Simon, "Bias in error estimation when using cross-validation for model
    selection", BMC Bioinformatics 7, 2006.

    T. Hothorn, F. Bretz and P. Westfall, "Simultaneous inference in general parametric models",
    Biometrical Journal 50, 2008.

    Examples
    --------
    On pure noise, some model still scores highest.

    >>> import smallval as sv
    >>> noise = sv.simulate(40, "none", rng=0)
    >>> models = {f"top {k}": sv.PilotModel(k) for k in (1, 3, 10, 30)}
    >>> result = sv.compare_models(noise.X, noise.y, models)
    >>> result.verdict
    'no clear winner'
    >>> result.corrected.estimate < result.scores[result.best].estimate
    True
    """
    if isinstance(X, Table) and models is None:
        models = y
        y = None
    models = _resolve_models(models)
    seed = check_integer("`rng`", rng, 0) if isinstance(rng, Integral | float | str) else None
    fold_rng, model_rng, check_rng = np.random.default_rng(rng).spawn(3)
    data = load_study(
        X,
        y,
        subjects=subjects,
        positive=None,
        independent=independent,
        batch=batch,
        keep=keep,
        ignore=ignore,
    )
    labels = data.labels.codes
    subject = data.screening.subjects.codes
    experiments = _make_experiments(data, models, int(model_rng.integers(2**31)))
    candidates = {
        name: (make_classifier_stage(experiment.model, None), experiment.make_dataset())
        for name, experiment in experiments.items()
    }
    with use_workers(jobs):
        outcomes = inference.cross_validate_models(candidates, labels, subject, fold_rng)
        scores = dict(zip(models, map(outcomes.compute_interval, outcomes.scores), strict=True))
        ranking = sorted(scores, key=lambda name: -round(scores[name].estimate, 9))
        best = ranking[0]
        batches = {name: each.summarise_batches() for name, each in experiments.items()}
        label_proxy = experiments[best].summarise_label_proxies(check_rng)

    differences = _tabulate_differences(outcomes, list(models))
    contenders = [name for name in ranking if not differences[best, name].significant]
    verdict = "clear winner" if contenders == [best] else "no clear winner"
    key_by_name = {experiment.name: key for key, experiment in experiments.items()}
    links = data.screening.subjects.links
    return Comparison(
        scores=scores,
        best=best,
        corrected=outcomes.compute_interval(inference.compute_nested_score(outcomes)),
        verdict="confounded" if data.screening.is_confounded else verdict,
        contenders=contenders,
        differences=[differences[pair] for pair in combinations(ranking, 2)],
        qvt=[
            differences[key_by_name[qvt], key_by_name[plain]]
            for plain, qvt in QVT_PAIRS.items()
            if {plain, qvt} <= key_by_name.keys()
        ],
        models={name: describe_model(each.name, each.model) for name, each in experiments.items()},
        n_rows=len(labels),
        n_features=data.screening.features.shape[1],
        n_subjects=int(subject.max() + 1),
        subjects=SubjectSummary(data.screening.subjects.source, [link.column for link in links]),
        class_counts=dict(zip(data.class_names, np.bincount(labels).tolist(), strict=True)),
        chance=1 / len(data.labels.classes),
        batch=batches[best],
        held_out_batch_scores={
            name: summary.held_out_accuracy
            for name, summary in batches.items()
            if summary and summary.held_out_accuracy is not None
        },
        confounders=data.screening.confounders,
        label_proxy=label_proxy,
        folds=len(outcomes.folds),
        repeats=inference.COMPARISON_REPEATS,
        seed=seed,
        notes=_list_notes(data),
    )


def _resolve_models(models: Any) -> dict[str, Any]:
    """Return the argument `models` as a dict from names, with each group expanded."""
    if not isinstance(models, Mapping):
        names = ["fast"] if models is None else [models] if isinstance(models, str) else models
        if not isinstance(names, Collection) or not all(isinstance(name, str) for name in names):
            raise ValueError(
                "`models` must be a list of names, or a dict such as {'name': estimator}; "
                f"got {' '.join(repr(models).split()):.80}"
            )
        for name in names:
            check_choice("model", name, [*MODEL_DESCRIPTIONS, *MODEL_GROUPS])
        models = {each: each for name in names for each in MODEL_GROUPS.get(name, [name])}
    resolved = {str(name): model for name, model in models.items()}
    if len(resolved) < len(models):
        raise ValueError(f"the names in `models` must differ as text; got {list(models)}")
    if len(resolved) < 2:
        raise ValueError(f"a comparison needs at least 2 different models; got {list(resolved)}")
    return resolved


def _make_experiments(data: StudyData, models: dict[str, Any], seed: int) -> dict[str, Experiment]:
    """Give every model the same `seed`, so that its score does not depend on the other models."""
    matrix = data.encoder.transform(data.screening.features)
    experiments = {}
    for name, model in models.items():
        try:
            rng = np.random.default_rng(seed)
            experiments[name] = Experiment.from_study(data, matrix, model, rng)
        except ValueError as error:
            raise ValueError(f"models[{name!r}]: {error}") from None
    return experiments


def _list_notes(data: StudyData) -> list[str]:
    notes = [*data.notes, *describe_isolated_classes(data.labels, data.screening)]
    covariates = data.screening.covariates.columns.tolist()
    if covariates:
        notes.append(f"The comparison does not use the covariates: {format_list(covariates)}.")
    return notes


def _tabulate_differences(
    outcomes: HeldOutOutcomes, names: list[str]
) -> dict[tuple[str, str], Difference]:
    """Return the difference of every ordered pair of `names`."""
    paired = outcomes.compute_differences()
    differences = {}
    for i, j in np.ndindex(len(names), len(names)):
        estimate, low, high = (float(matrix[i, j]) for matrix in paired)
        pair = names[i], names[j]
        differences[pair] = Difference(*pair, estimate, low, high, not low <= 0 <= high)
    return differences
