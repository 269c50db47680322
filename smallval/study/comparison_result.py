"""The result of `compare_models`."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from smallval.inference import Interval
from smallval.study.result import (
    BatchSummary,
    LabelProxySummary,
    SubjectSummary,
    format_caveats,
    to_plain,
)


class Difference(NamedTuple):
    """One model's balanced accuracy minus another's, on the same subjects and splits.

    Attributes
    ----------
    first, second : str
        The names of the models.
    estimate : float
        The score of `first` minus that of `second`.
    low, high : float
        The bounds of a 95% interval that holds for every pair of the comparison simultaneously.
    significant : bool
        Whether the interval excludes 0.
    """

    first: str
    second: str
    estimate: float
    low: float
    high: float
    significant: bool


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Result of `compare_models`. Scores are balanced accuracies, as fractions.

    Attributes
    ----------
    scores : dict of str to Interval
        Each model's cross-validated score and 95% interval, in the order given.
    best : str
        The model with the highest score. The first given wins a tie.
    corrected : Interval
        The score to report for `best`: that of choosing the best model, by nested
        cross-validation. It is at most `scores[best]`, which is optimistic.
    verdict : {"clear winner", "no clear winner", "confounded"}
        Whether `best` is significantly better than every other model. It is "confounded" if the
        batch determines the label, so that the scores may measure a batch effect.
    contenders : list of str
        The models that are not significantly worse than `best`, which comes first.
    differences : list of Difference
        Every pair, with the higher score first. The pairs that include `best` come first.
    qvt : list of Difference
        For each named selector that was run with and without QVT, the gain from QVT.
    models : dict of str to str
        Each model, in words.
    n_rows, n_features, n_subjects : int
        What was analysed. The subjects are assumed to be independent.
    subjects : SubjectSummary
        How the rows were assigned to subjects.
    class_counts : dict of str to int
        The number of rows in each class.
    chance : float
        The score of guessing, 1 over the number of classes.
    batch : BatchSummary or None
        How far the batch can explain the scores. Its `held_out_accuracy` is that of `best`.
    held_out_batch_scores : dict of str to float
        Each model's score with whole batches held out, where that is possible.
    confounders : list of str
        Other columns that act like a batch.
    label_proxy : LabelProxySummary or None
        Features that alone nearly give the label, and the score of `best` without them.
    folds, repeats : int
        The shape of the repeated cross-validation.
    seed : int or None
        The seed, if `rng` was an integer.
    notes : list of str
        What was assumed, and what to check.
    """

    scores: dict[str, Interval]
    best: str
    corrected: Interval
    verdict: str
    contenders: list[str]
    differences: list[Difference]
    qvt: list[Difference]
    models: dict[str, str]
    n_rows: int
    n_features: int
    n_subjects: int
    subjects: SubjectSummary
    class_counts: dict[str, int]
    chance: float
    batch: BatchSummary | None
    held_out_batch_scores: dict[str, float]
    confounders: list[str]
    label_proxy: LabelProxySummary | None
    folds: int
    repeats: int
    seed: int | None
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Return every attribute as JSON-serialisable values."""
        return {field.name: to_plain(getattr(self, field.name)) for field in fields(self)}

    def __repr__(self) -> str:
        estimate, low, high = self.corrected
        return (
            f"Comparison(n_subjects={self.n_subjects}{format_caveats(self)}, "
            f"verdict={self.verdict!r}, best={self.best!r}, "
            f"corrected={estimate:.2f} [{low:.2f}, {high:.2f}], contenders={self.contenders})"
        )
