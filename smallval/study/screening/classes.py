"""Whether three or more distinct labels are classes, or slips, codes and measurements."""

import re
from itertools import combinations

import numpy as np
import pandas as pd

from smallval.study.reader.text import fold_case, format_list

MIN_CLASS_SIZE = 3  # Subjects: one to test on, and two for a variance.
MAX_CLASS_COUNT = 20
MAX_NUMERIC_CLASS_COUNT = 10
MIN_MISSPELT_LENGTH = 5  # Shorter names often differ in one letter, as AML and ALL do.

_NON_CLASS = re.compile(
    r"(pooled ?)?qc( ?pool)?|quality control|pool(ed)?|blank|unknown|unk|missing|excluded?|tbd"
    r"|pending|n\.?d|unlabell?ed|not (available|applicable|known|recorded|reported|determined)"
)
_MISSING_VALUE_CODE = re.compile(r"-?9+")
_SYNONYMS = [
    {"yes", "y", "true", "1"},
    {"no", "n", "false", "0"},
    {"control", "ctrl", "ctl", "ctr"},
    {"positive", "pos", "+"},
    {"negative", "neg", "-"},
    {"male", "m", "man"},
    {"female", "f", "woman"},
    {"tumour", "tumor"},
]
# What tells "stage II" from "stage III", "Luminal A" from "LuminalB", and "ER+" from "ER-".
_QUALIFIER = re.compile(r"\d+|\b(?i:[ivx]+[a-c]?|[a-z])\b|(?<=[a-z])[A-Z]+\b|[-+](?!\w)|[<>≤≥]")
_PUNCTUATION = re.compile(r"[\s_'\"*?!,;:()]|[-./](?=[^\W\d])|\.0*$")


def describe_classes(labels: pd.Series) -> dict[str, str]:
    """Return each label, quoted, with its row count or only row. The most frequent is first."""
    counts = labels.value_counts()
    single_rows = {label: row for row, label in labels.items() if counts[label] == 1}
    return {
        str(label): f"{str(label)[:40]!r} "
        + (f"({count} rows)" if count > 1 else f"(row {single_rows[label]})")
        for label, count in counts.items()
    }


def is_non_class(label: str) -> bool:
    """Return whether `label` marks a technical sample or an unknown class, as "QC" does."""
    return bool(_NON_CLASS.fullmatch(fold_case(label).replace("_", " ").strip(" .")))


def find_class_problem(labels: pd.Series) -> str | None:
    """Return why the three or more distinct text `labels` cannot all be classes, or None.

    Examples
    --------
    >>> find_class_problem(pd.Series(["Luminal A", "Luminal B", "Basal"] * 5))
    >>> find_class_problem(pd.Series(["control", "cancer", "contorl"] * 5))
    "'control' and 'contorl' look like two spellings of one class"
    """
    counts = labels.value_counts(sort=False)
    names = counts.index.tolist()
    numbers = pd.to_numeric(counts.index.str.replace(",", "."), errors="coerce").to_numpy(float)
    is_numeric = not np.isnan(numbers).any()
    if is_numeric and len(names) > MAX_NUMERIC_CLASS_COUNT:
        return f"Over {MAX_NUMERIC_CLASS_COUNT} different numbers are a measurement, not classes"
    if len(names) > MAX_CLASS_COUNT:
        return f"The limit is {MAX_CLASS_COUNT} classes"
    for first, second in combinations(names, 2):
        if _is_spelling_variant(first, second, has_numeric_codes=is_numeric):
            return f"{first[:40]!r} and {second[:40]!r} look like two spellings of one class"
    small = [repr(name[:40]) for name in counts.index[counts < MIN_CLASS_SIZE]]
    if small:
        return f"A class needs {MIN_CLASS_SIZE} rows, unlike {format_list(small)}"
    for name, number in zip(names, numbers, strict=True):
        is_outlier = is_numeric and np.sort(np.abs(numbers - number))[1] > 3
        if is_outlier and _MISSING_VALUE_CODE.fullmatch(f"{number:g}"):
            return f"{name!r} looks like a code for a missing value"
    return None


def _is_spelling_variant(first: str, second: str, has_numeric_codes: bool) -> bool:
    """Return whether two labels differ only by case, punctuation, abbreviation or a slip."""
    if has_numeric_codes or first.lower() == second.lower() == first[0].lower() * 2:
        return False  # The genotypes AA, Aa and aa are distinct.
    keys = [_PUNCTUATION.sub("", fold_case(label)) for label in (first, second)]
    shorter, longer = sorted(keys, key=len)
    if shorter == longer or any({shorter, longer} <= synonyms for synonyms in _SYNONYMS):
        return True
    if _QUALIFIER.findall(first) != _QUALIFIER.findall(second):
        return False
    if longer == f"{shorter}s" and len(shorter) > 2:
        return True
    # A first letter can be a prefix, as in "typical" and "atypical".
    is_comparable = shorter[:1] == longer[:1] and not (first.isupper() and len(shorter) < 6)
    is_long = len(longer) >= MIN_MISSPELT_LENGTH or sorted(shorter) == sorted(longer)
    return is_comparable and is_long and _is_single_edit(shorter, longer)


def _is_single_edit(shorter: str, longer: str) -> bool:
    """Return whether one insertion, substitution or adjacent transposition gives `longer`."""
    if len(shorter) < len(longer):
        return any(longer[:i] + longer[i + 1 :] == shorter for i in range(len(longer)))
    first, *others = (i for i in range(len(longer)) if shorter[i] != longer[i])
    pair = slice(first, first + 2)
    if not others:
        return first < len(longer) - 1  # A last letter can number the classes, as in "groupa".
    return others == [first + 1] and shorter[pair] == longer[pair][::-1]
