"""What the user stated about a table, which overrides what screening would infer."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from smallval._validation import IntArray
from smallval.study.screening.batches import Batches


@dataclass(frozen=True, eq=False)
class ScreeningOptions:
    """What the user stated about a table.

    Attributes
    ----------
    keep, ignore : collection of str
        Columns that are always, and never, features.
    covariates : sequence of str
        Columns to adjust for, which are not features even if kept.
    metadata : collection of str
        Columns that can give subjects or batches, but are features only if kept.
    identifiers : collection of str
        Columns that are IDs whatever their name, such as a DataFrame's index.
    subject_column : str or None
        The column of subjects. Its stems are searched unless `subjects` is given too.
    subjects : ndarray of int or None
        The subject of each row, used as given.
    independent : bool
        Whether rows are different subjects unless they are exact copies.
    batches : Batches or None
        The batch of each row, used as given.
    subject_keyword : str
        The name of the parameter for subjects in the calling interface, for messages.
    """

    keep: Collection[str] = ()
    ignore: Collection[str] = ()
    covariates: Sequence[str] = ()
    metadata: Collection[str] = ()
    identifiers: Collection[str] = ()
    subject_column: str | None = None
    subjects: IntArray | None = None
    independent: bool = False
    batches: Batches | None = None
    subject_keyword: str = "subjects"

    @property
    def infers_subjects(self) -> bool:
        """Whether the columns are searched for subjects."""
        return self.subjects is None and not self.independent
