"""The classes of a label column and, if there are two, which of them is positive."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from smallval import _validation
from smallval._validation import IntArray
from smallval.study.reader.text import format_list, get_category_key, normalize_text
from smallval.study.screening.classes import describe_classes, find_class_problem, is_non_class
from smallval.study.screening.columns import factorize_text

# How strongly a label suggests the negative class. The first match counts. A disease's name can
# begin with a word of the second pattern, as "pre-diabetic" does.
_NEGATIVE_SCORES = {
    r"(healthy|control|ctrl|ctl|hc)s?\b.*|normals?|negative|none|no": 3,
    r"(hv|hs|he|nc|cn|cu|td|nl|con|cont|ctr|co|normal|benign|negative|neg|false|absent|none"
    r"|placebo|sham|vehicle|mock|wild ?type|wt|baseline|alive|survived|survivor|low|pre|before"
    r"|good|well|unaffected|untreated|no|not|n|nr|0)s?\b.*|non.+|-|l": 2,
    r"h": 1,
    r"(patient|case|disease|diseased|ill|sick|tumou?r|cancer|malignant|affected|positive|pos"
    r"|yes|treated|pat|pt|p|pd|ad)s?|\+": -1,
}
_NEGATIVE_POSITIVE_PAIRS = {("b", "m"), ("c", "t"), ("c", "d")}


class Labels(NamedTuple):
    """The classes, and each row's index into them. Of two, the second is the positive one."""

    classes: NDArray[Any]
    codes: IntArray
    is_inferred: bool  # Whether the positive class was chosen by a rule that deserves a note.


class ClassSelection(NamedTuple):
    """The rows of a file's label column that belong to the classes being compared."""

    labels: pd.Series
    positive: str | None
    unlabelled_rows: list[int]
    merged_spellings: list[tuple[str, str]]
    other_classes: list[str]


def encode_labels(y: pd.Series, positive: Any) -> Labels:
    """Encode two classes as 0 and 1, with 1 for the class `positive`, or more in sorted order.

    By default the positive class is the larger number, or the label that suggests a case rather
    than a control, or else the rarer class.

    Examples
    --------
    >>> encode_labels(pd.Series(["PD", "HC", "PD"]), None).codes
    array([1, 0, 1])
    """
    classes, codes = _validation.encode_labels(y.infer_objects().to_numpy(), len(y))
    names = [str(label) for label in classes]
    numbers = pd.to_numeric(classes, errors="coerce").astype(float)
    if len(classes) > 2:
        _check_several_classes(pd.Series(np.array(names)[codes]), positive)
        order = np.argsort(np.array(names) if np.isnan(numbers).any() else numbers)
        return Labels(classes[order], order.argsort()[codes], False)
    if positive is not None:
        matches = [positive in pair for pair in zip(classes, names, strict=True)]
        if not any(matches):
            raise ValueError(
                f"`positive` is {positive!r}, but y holds {names[0]!r} and {names[1]!r}"
            )
        is_first_positive = matches[0]
    elif not np.isnan(numbers).any():
        is_first_positive = numbers[0] > numbers[1]
    else:
        first, second = (name.casefold().replace("_", " ").strip() for name in names)
        margin = _score_negative(second, first) - _score_negative(first, second)
        is_first_positive = margin > 0 if margin else bool(codes.mean() > 0.5)
    is_inferred = positive is None and set(numbers) != {0, 1}
    if is_first_positive:
        return Labels(classes[::-1], 1 - codes, is_inferred)
    return Labels(classes, codes, is_inferred)


def _check_several_classes(labels: pd.Series, positive: Any) -> None:
    """Raise ValueError unless every one of the text `labels` is a class to assess."""
    descriptions = describe_classes(labels)
    problem = find_class_problem(labels)
    for label in filter(is_non_class, descriptions):
        problem = f"{label!r} does not look like a class of subjects"
    found = f"y has {len(descriptions)} classes: {format_list([*descriptions.values()])}"
    if problem:
        raise ValueError(f"{found}. {problem}: correct the labels, or drop those rows")
    if positive is not None:
        raise ValueError(f"{found}. Omit `positive` to assess them all, or pass the rows of two")


def _score_negative(label: str, other: str) -> int:
    """Return how strongly `label` suggests the negative class, when compared with `other`."""
    scores = (score for pattern, score in _NEGATIVE_SCORES.items() if re.fullmatch(pattern, label))
    return next(scores, int((label, other) in _NEGATIVE_POSITIVE_PAIRS))


def select_classes(column: pd.Series, positive: Any, negative: Any) -> ClassSelection:
    """Merge the spellings in a file's label `column`, and keep the rows of the classes.

    Those are `positive` and `negative` if both are given, and otherwise all but the likes of "QC".
    """
    written = column.dropna()
    if written.empty:
        raise ValueError(f"the label column {column.name!r} is empty")
    codes, levels = factorize_text(written.to_numpy(object))
    labels = pd.Series(np.array(levels, object)[codes], written.index, name=column.name)
    descriptions = describe_classes(labels)
    found = format_list(list(descriptions.values()))
    levels_by_key = {get_category_key(level): level for level in levels}

    def find_class(keyword: str, value: Any) -> str | None:
        if value is None:
            return None
        key = get_category_key(normalize_text(str(value)))
        if key not in levels_by_key:
            raise ValueError(f"`{keyword}`: column {column.name!r} has no {value!r}, only {found}")
        return levels_by_key[key]

    positive = find_class("positive", positive)
    negative = find_class("negative", negative)
    if len(levels) < 2:
        raise ValueError(f"column {column.name!r} has one class, {found}, and two are needed")
    if positive is not None and positive == negative:
        raise ValueError("`positive` and `negative` are the same class")
    classes = levels if None in (positive, negative) else [positive, negative]
    if len(classes) > 2:
        prefix = f"column {column.name!r} has {len(levels)} classes: {found}"
        choice = "choose two with `positive` and `negative`"
        if problem := find_class_problem(labels):
            raise ValueError(
                f"{prefix}. {problem}: correct the labels, drop one with `missing`, or {choice}"
            )
        classes = [
            name for name in levels if name in (positive, negative) or not is_non_class(name)
        ]
        if len(classes) < 2:
            raise ValueError(f"{prefix}. Under two look like classes of subjects: {choice}")
        if len(classes) > 2 and (positive or negative):
            raise ValueError(f"{prefix}. Either {choice}, or give neither to assess them all")
    if positive is None and negative is not None:
        positive = next(name for name in classes if name != negative)
    return ClassSelection(
        labels=labels[labels.isin(classes)].astype("str"),
        positive=positive,
        unlabelled_rows=column.index[column.isna()].tolist(),
        merged_spellings=sorted(
            {pair for pair in zip(written, labels, strict=True) if len(set(pair)) > 1}
        ),
        other_classes=[text for label, text in descriptions.items() if label not in classes],
    )
