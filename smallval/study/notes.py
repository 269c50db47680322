"""The notes: one sentence for each assumption made, and for each limit on an answer.

A keyword in backticks becomes an option on the command line.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd

from smallval.inference import ALPHA, FOLDS
from smallval.study.reader.text import format_list, get_category_key
from smallval.study.sample_size import SEVERAL_CLASSES_REASON, SMALL_CLASS_REASON
from smallval.study.screening import (
    COVARIATE,
    LABEL_COPY,
    ClassSelection,
    Labels,
    Screening,
    find_isolated_classes,
)


def _format_names(names: Collection[str]) -> str:
    return format_list([repr(name) for name in names])


def _select_notes(notes: dict[str, object]) -> list[str]:
    """Return the sentences whose condition is true."""
    return [sentence for sentence, applies in notes.items() if applies]


def describe_class_selection(selection: ClassSelection) -> list[str]:
    """Say which rows of a file were left out, and which label spellings were merged."""
    merged = [f"{written!r} as {label!r}" for written, label in selection.merged_spellings]
    rows = selection.unlabelled_rows
    others = selection.other_classes
    return _select_notes(
        {
            f"Left out for having no label: row {format_list(rows)}.": rows,
            f"Labels spelt in several ways were merged: {format_list(merged)}.": merged,
            f"Other classes were left out: {format_list(others)}.": others,
        }
    )


def describe_labels(labels: Labels) -> list[str]:
    """Name the positive class, if a rule chose it."""
    note = f"No positive class was given, so {str(labels.classes[1])!r} was taken."
    return _select_notes({note: labels.is_inferred})


def describe_isolated_classes(labels: Labels, screening: Screening) -> list[str]:
    """Name the classes that are confounded with their batches, if the others are not."""
    if screening.batches is None or screening.is_confounded:
        return []
    codes = find_isolated_classes(screening.batches.codes, labels.codes)
    names = _format_names([str(label) for label in labels.classes[codes]])
    note = (
        f"These classes share no batch with another class: {names}. Their recall may be a batch "
        "effect, and the tests compare only the other classes."
    )
    return _select_notes({note: codes})


def describe_excluded_columns(excluded: dict[str, str]) -> list[str]:
    """List a DataFrame's columns that are not features. A file's are listed by the report."""
    found = format_list([f"{name} ({why})" for name, why in excluded.items() if why != COVARIATE])
    return _select_notes({f"These columns were left out: {found}. Pass `keep` to use one.": found})


def describe_screening(screening: Screening, categorical: Collection[str]) -> list[str]:
    """Return the notes on columns, subjects and batches, but none on `categorical` levels."""
    return [
        *_describe_columns(screening, categorical),
        *_describe_subjects(screening),
        *_describe_batches(screening),
    ]


def _describe_columns(screening: Screening, categorical: Collection[str]) -> list[str]:
    copies = [name for name, reason in screening.excluded.items() if LABEL_COPY in reason]
    proxies = screening.label_proxies
    confounders = screening.confounders
    mixed = [name for name in screening.mixed_columns if name not in categorical]
    codes = [f"{code} in {name!r}" for name, code in screening.missing_value_codes.items()]
    is_file = screening.options.subject_keyword == "subject"
    remedy = "pass `missing`" if is_file else "replace it with NaN"
    return _select_notes(
        {
            f"Left out because it gives the label away: {_format_names(copies)}. If it is a real "
            "measurement, made without knowing the label, pass `keep`.": copies,
            "One column alone nearly separates the classes, and may give the label away: "
            f"{_format_names(proxies)}. If it defines the label or follows from it, pass "
            "`ignore`.": proxies,
            "Associated with the label, and with the other features within each class: "
            f"{_format_names(confounders)}. If it is a batch, pass it as `batch`. If it is a "
            "confounder such as sex, pass it to assess as `covariates`.": confounders,
            f"Read as categories, having both words and numbers: {_format_names(mixed)}.": mixed,
            f"Read as a number, but like a code for a missing value: {format_list(codes)}. "
            f"If it is one, {remedy}.": codes,
        }
    )


def _describe_subjects(screening: Screening) -> list[str]:
    subjects = screening.subjects
    keyword = f"`{screening.options.subject_keyword}`"
    if screening.options.subject_keyword == "subject":
        keyword += " and `subject_pattern`"
    notes = []
    for column, first_id, second_id, blank_count in subjects.links:
        is_repeat = get_category_key(first_id) == get_category_key(second_id)
        example = f"{first_id!r} and {second_id!r} share a stem"
        if not (is_repeat and subjects.source == "given"):
            notes.append(
                f"In column {column!r}, {f'{first_id!r} repeats' if is_repeat else example}. Such "
                "rows were taken to be one subject's or one matched set's, and kept together. "
                f"If that is wrong, pass {keyword}, or `independent=True`."
            )
        if blank_count:
            notes.append(
                f"Column {column!r} is blank in {blank_count:,} rows, and each of those was taken "
                "to be a different subject."
            )
    is_stated = subjects.source in ("given", "independent")
    clusters = f"The rows form {subjects.cluster_count:,} clusters of near-copies"
    return notes + _select_notes(
        {
            "Some subjects have rows in both classes. If the numbering merely restarts in each "
            "class, give every subject an ID of its own.": subjects.links
            and subjects.has_mixed_labels,
            f"{subjects.copy_count:,} rows repeat another row's features exactly. Copies were kept "
            "on one side of every split, and count as one subject.": subjects.copy_count,
            f"{subjects.chance_copy_count:,} rows equal another row, as different subjects will "
            "when features take so few values. They were not treated as copies: if they are, name "
            "the subjects.": subjects.chance_copy_count,
            f"{clusters}, as repeated measurements do. Each was kept together and counts as one "
            f"subject. If that is wrong, pass `{screening.options.subject_keyword}` or "
            "`independent=True`.": subjects.cluster_count and not is_stated,
            f"{clusters}, which were stated to be different subjects. If they are repeated "
            "measurements, the scores are inflated.": subjects.cluster_count and is_stated,
            f"{subjects.interpolated_count:,} rows lie between two other rows of their class. If "
            "the table was oversampled, the scores are inflated.": subjects.interpolated_count,
            f"{screening.empty_row_count:,} rows have no value for any feature, and were "
            "kept.": screening.empty_row_count,
        }
    )


def _describe_batches(screening: Screening) -> list[str]:
    batches = screening.batches
    if batches is None:
        return []
    name = "the batch" if batches.column is None else repr(batches.column)
    return _select_notes(
        {
            f"No value of {name} has both classes, so batch and label are completely confounded, "
            "and the scores are no evidence of a class difference.": screening.is_confounded,
            f"Column {name} was taken to be the batch. If it is a feature, pass "
            "`keep`.": screening.options.batches is None,
        }
    )


def describe_covariates(covariates: pd.DataFrame, is_testable: bool) -> list[str]:
    """Say which rows the adjusted analysis left out, and whether it could test anything."""
    is_missing = covariates.isna()
    counts = format_list([f"{name!r} in {n:,}" for name, n in is_missing.sum().items() if n])
    return _select_notes(
        {
            f"A covariate is missing in {is_missing.any(axis=1).sum():,} of {len(covariates):,} "
            f"rows ({counts}). Those rows were left out of the added value and of the features' "
            "effects and tests.": counts,
            "The covariates, with any batch, determine the label exactly, so nothing can be shown "
            "to add to them.": not is_testable,
        }
    )


def describe_analysis(
    *,
    missing_fraction: float,
    unusable_features: list[str],
    class_count: int,
    fold_count: int,
    accuracy: float,
    permutation_count: int,
    can_forecast: bool,
    model_name: str,
) -> list[str]:
    """Return the notes on the cross-validation, the tests and the forecast."""
    missing_percent = np.format_float_positional(100 * missing_fraction, 2, False, False, trim="-")
    reason = SMALL_CLASS_REASON if class_count == 2 else SEVERAL_CLASSES_REASON
    smallest = "smaller" if class_count == 2 else "smallest"
    return _select_notes(
        {
            f"{missing_percent}% of the values are missing. The model handled them in each split, "
            "from its training rows alone.": missing_fraction and model_name != "custom",
            "These features are constant, or missing in a whole class: "
            f"{format_list(unusable_features)}.": unusable_features,
            f"The {smallest} class has only {fold_count} subjects, so {fold_count} folds were "
            "used.": fold_count < FOLDS,
            f"A score below {1 / class_count:.0%} is usually sampling error, and does not mean "
            "that reversing the model would work. Matched pairs that are split across folds also "
            "cause it.": accuracy < 0.9 / class_count,
            f"With {permutation_count} permutations no p-value can reach {ALPHA}, and no feature "
            "can be significant.": (permutation_count + 1) * ALPHA < 1,
            f"This pilot cannot tell what more subjects would give: {reason}.": not can_forecast,
            "The forecast assumes that this model gains from more subjects as the default model "
            "does. Only the default model's forecasts have been back-tested.": (
                model_name != "default" and can_forecast
            ),
        }
    )
