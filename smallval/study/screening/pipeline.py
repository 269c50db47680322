"""The order of the screening steps, and the record of what they decided."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from smallval._validation import BoolArray, IntArray
from smallval.study.inputs import replace_columns
from smallval.study.reader.text import format_list
from smallval.study.screening.batches import (
    Batches,
    combine_batches,
    find_batch_columns,
    has_mixed_group,
)
from smallval.study.screening.columns import (
    Columns,
    find_exclusion_reasons,
    find_missing_value_codes,
    find_mixed_columns,
    get_first_rows,
)
from smallval.study.screening.groupings import Grouping, GroupingSearch
from smallval.study.screening.label_leakage import find_label_leakage
from smallval.study.screening.names import NameKind
from smallval.study.screening.options import ScreeningOptions
from smallval.study.screening.similarity import RowSimilarity
from smallval.study.screening.subjects import Subjects, assign_subjects, check_subjects, find_copies

LABEL_COPY = "gives the label away"
COVARIATE = "a covariate"


@dataclass(frozen=True, eq=False)
class Screening:
    """The role of each column and row of a table.

    Attributes
    ----------
    frame : DataFrame
        The table that was screened.
    features, covariates : DataFrame
        The feature columns and the covariate columns, with text as categories.
    excluded : dict
        Why each other column is not a feature, by name.
    is_confounded : bool
        Whether there are batches, and none contains more than one class.
    label_proxies : dict
        The balanced accuracy of each feature that alone nearly gives the label.
    confounders : list of str
        Columns that act like a batch, but whose levels may have a meaning of their own.
    mixed_columns : list of str
        Categorical features with both words and numbers among their levels.
    missing_value_codes : dict
        Values such as -999, by column.
    """

    options: ScreeningOptions
    frame: pd.DataFrame
    features: pd.DataFrame
    covariates: pd.DataFrame
    excluded: dict[str, str]
    subjects: Subjects
    batches: Batches | None
    is_confounded: bool
    label_proxies: dict[str, float]
    confounders: list[str]
    mixed_columns: list[str]
    missing_value_codes: dict[str, int]
    empty_row_count: int


def screen_table(frame: pd.DataFrame, y: IntArray, options: ScreeningOptions) -> Screening:
    """Decide which columns of a typed `frame` are features, and find its subjects and batches.

    Parameters
    ----------
    frame : DataFrame
        Numeric, datetime and text columns with distinct text names, without the label.
    y : ndarray of shape (n_rows,)
        Labels, numbered from 0.
    options : ScreeningOptions

    Returns
    -------
    Screening

    Raises
    ------
    ValueError
        If the subjects are ambiguous, the table was oversampled, or no feature remains.

    Examples
    --------
    >>> frame = pd.DataFrame({"patient": np.arange(24) // 2, "marker": np.sin(np.arange(24))})
    >>> screening = screen_table(frame, np.arange(24) // 12, ScreeningOptions())
    >>> screening.excluded, int(screening.subjects.codes.max()) + 1
    ({'patient': 'an identifier, by its name'}, 12)
    """
    columns = Columns.from_frame(frame, options.identifiers)
    screening = _screen_columns(frame, columns, y, options, np.arange(len(y)))
    subject_codes = screening.subjects.codes
    has_batch_evidence = screening.confounders or (screening.batches and not options.batches)
    if has_batch_evidence and subject_codes.max() + 1 < len(y):
        # Repeated rows inflate that evidence, so repeat the screening with the subjects known.
        return _screen_columns(frame, columns, y, options, subject_codes)
    return screening


def _screen_columns(
    frame: pd.DataFrame,
    columns: Columns,
    y: IntArray,
    options: ScreeningOptions,
    subject_codes: IntArray,
) -> Screening:
    """Run the screening steps. The search for batches counts each of `subject_codes` once."""
    # 1. Names, forms and options. A column is a feature for as long as its reason is empty.
    is_ignored = columns.match_names(options.ignore)
    is_kept = columns.match_names(options.keep) & ~is_ignored
    reasons, is_identifier = find_exclusion_reasons(columns)
    reasons[(reasons == "") & columns.match_names(options.metadata)] = "metadata"
    reasons[is_ignored] = "as asked"
    reasons[is_kept] = ""
    is_subject = columns.match_names([options.subject_column])
    if options.subjects is not None:
        is_subject |= _match_grouping(columns, options.subjects) & ~is_kept
    reasons[is_subject] = "the subject"
    is_covariate = _find_covariates(columns, options)
    reasons[is_covariate] = COVARIATE

    # 2. Batches, whose effects would otherwise make unrelated rows look like one subject's.
    is_candidate = ~is_kept & ~is_subject & ~is_covariate
    is_batch, is_confounder = find_batch_columns(
        columns, is_candidate, reasons == "", y, subject_codes
    )
    batches = options.batches or combine_batches(columns, is_batch, y)
    is_batch |= columns.match_names([batches.column if batches else None]) & is_candidate
    reasons[is_batch & ~is_ignored] = "a batch"

    # 3. Columns that group the rows.
    is_given = options.subject_column is not None
    is_candidate = is_subject if is_given else is_candidate & ~is_batch
    batch_codes = None if batches is None else batches.codes
    similarity = RowSimilarity.from_columns(columns, reasons == "", batch_codes)
    search = GroupingSearch(
        columns, y, similarity, is_candidate, is_identifier | is_subject, is_given
    )
    groupings: list[Grouping] = []
    ambiguous = None
    if options.infers_subjects:
        groupings, ambiguous = search.find_groupings(find_copies(columns, reasons == "")[0])
    for index in (grouping.column_index for grouping in groupings):
        if (
            reasons[index] in ("", "looks like row numbers")
            and columns.name_kinds[index] != NameKind.ATTRIBUTE
        ):
            reasons[index] = "identifies the subjects"

    # 4. Copies of the label, and constants.
    leakage = find_label_leakage(columns, reasons == "", is_kept, y)
    for index, explanation in leakage.copies.items():
        reasons[index] = f"{LABEL_COPY}: {explanation}"
    is_constant = (reasons == "") & ~is_kept & (columns.level_counts < 2)
    reasons[is_constant] = "has only one value"
    reasons[is_constant & (columns.level_counts == 0)] = "empty"
    excluded = _check_reasons(columns, reasons)
    is_feature = reasons == ""

    # 5. Subjects, with the copies and near-copies among the final features.
    if not is_feature[similarity.feature_indices].all():
        similarity = RowSimilarity.from_columns(columns, is_feature, batch_codes)
    subjects = assign_subjects(columns, is_feature, y, similarity, groupings, options)
    if options.infers_subjects:
        check_subjects(search, subjects, ambiguous, options)
    if batches and _is_nested(batches.codes, subjects.codes):
        batches = None  # Each batch holds one subject, so grouping by subject accounts for it.

    # A confounder biases the other features even if it is not a feature itself.
    is_confounder[[*leakage.copies, *(grouping.column_index for grouping in groupings)]] = False

    covariates = _select_columns(frame, columns, is_covariate)[list(options.covariates)]
    dates = frame[covariates.columns].select_dtypes(["datetime", "datetimetz"])
    return Screening(
        options=options,
        frame=frame,
        features=_select_columns(frame, columns, is_feature),
        covariates=replace_columns(covariates, dict(dates.items())),
        excluded=excluded,
        subjects=subjects,
        batches=batches,
        is_confounded=batches is not None and not has_mixed_group(batches.codes, y),
        label_proxies={columns.names[index]: value for index, value in leakage.proxies.items()},
        confounders=columns.names[is_confounder & ~is_batch].tolist(),
        mixed_columns=find_mixed_columns(columns, is_feature | is_covariate),
        missing_value_codes=find_missing_value_codes(columns, is_feature | is_covariate),
        empty_row_count=int(np.isnan(columns.values[is_feature]).all(axis=0).sum()),
    )


def _find_covariates(columns: Columns, options: ScreeningOptions) -> BoolArray:
    """Return a mask of the covariates, unless one of them cannot be adjusted for."""
    is_covariate = columns.match_names(options.covariates)
    for index in np.flatnonzero(is_covariate):
        name = columns.names[index]
        if name == options.subject_column:
            raise ValueError(f"`covariates` and `{options.subject_keyword}` both name {name!r}")
        if columns.level_counts[index] < 2:
            raise ValueError(f"`covariates`: column {name!r} is empty or has only one value")
    return is_covariate


def _select_columns(frame: pd.DataFrame, columns: Columns, mask: BoolArray) -> pd.DataFrame:
    """Return the masked columns of `frame`, with one spelling for each category."""
    categories = {
        columns.names[index]: columns.get_categorical(index)
        for index in np.flatnonzero(mask & columns.is_text).tolist()
    }
    return replace_columns(frame.loc[:, mask], categories)


def _check_reasons(columns: Columns, reasons: NDArray[np.object_]) -> dict[str, str]:
    """Return the reasons of the excluded columns by name, unless they exclude every column."""
    is_excluded = reasons != ""
    excluded = dict(zip(columns.names[is_excluded], reasons[is_excluded], strict=True))
    if is_excluded.all():
        details = format_list([f"{name!r} ({reason})" for name, reason in excluded.items()])
        raise ValueError(f"no feature is left{details and f' after excluding {details}'}")
    return excluded


def _is_nested(inner: IntArray, outer: IntArray) -> bool:
    """Return whether each group of `inner` lies within one group of `outer`."""
    return bool((outer == outer[get_first_rows(inner)[inner]]).all())


def _match_grouping(columns: Columns, codes: IntArray) -> BoolArray:
    """Return a mask of the text or serial-number columns that group the rows as `codes` do."""
    group_count = codes.max() + 1
    mask = (columns.level_counts == group_count) & (group_count < len(codes))
    mask &= columns.is_consecutive & ~columns.match_kinds(NameKind.ATTRIBUTE)
    values = columns.values[mask]
    mask[mask] = (values == values[:, get_first_rows(codes)[codes]]).all(axis=1)
    return mask
