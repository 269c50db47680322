"""Screening: from a typed DataFrame to features, labels, subjects and batches.

Files and DataFrames share one entry point, `screen_table`. It returns records, and
`report.notes` writes the sentences.
"""

from smallval.study.screening.batches import Batches, compute_label_accuracy, find_isolated_classes
from smallval.study.screening.classes import MIN_CLASS_SIZE
from smallval.study.screening.columns import factorize_text
from smallval.study.screening.labels import ClassSelection, Labels, encode_labels, select_classes
from smallval.study.screening.names import NameKind, classify_names
from smallval.study.screening.options import ScreeningOptions
from smallval.study.screening.pipeline import COVARIATE, LABEL_COPY, Screening, screen_table
from smallval.study.screening.subjects import extract_subjects

__all__ = [
    "COVARIATE",
    "LABEL_COPY",
    "MIN_CLASS_SIZE",
    "Batches",
    "ClassSelection",
    "Labels",
    "NameKind",
    "Screening",
    "ScreeningOptions",
    "classify_names",
    "compute_label_accuracy",
    "encode_labels",
    "extract_subjects",
    "factorize_text",
    "find_isolated_classes",
    "screen_table",
    "select_classes",
]
