"""The search for columns, and stems of IDs, that group the rows into subjects.

Each candidate grouping collects points from its name, its form and the evidence in the data. Two
points group the rows. One point stops the analysis if it is evidence of dependence, since a wrong
guess either inflates the accuracy or merges unrelated subjects.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from smallval._validation import BoolArray, FloatArray, IntArray
from smallval.splits import merge_groups
from smallval.study.screening.columns import Columns, factorize_keys, get_first_rows
from smallval.study.screening.evidence import GroupEvidence, compute_group_evidence
from smallval.study.screening.identifiers import (
    MIN_GROUP_COUNT,
    StemForm,
    is_diagnosis_code,
    is_serial_code,
    iter_stems,
)
from smallval.study.screening.names import NameKind
from smallval.study.screening.similarity import RowSimilarity

ALPHA = 1e-3  # Of each test, divided among the candidate columns.
SUPPORT_ALPHA = 0.01  # Of a test that counts only beside other evidence.
MIN_POINTS = 2
NAMED_POINTS = 100  # A column named like a subject outranks any evidence for another.
MIN_UNNAMED_GROUP_COUNT = 8  # An integer column with fewer levels is a rating or a count.
MIN_GROUPS_PER_CLASS = 2.5  # Fewer groups of one label each are the classes or their subtypes.
CHUNK_CELL_COUNT = 1_000_000


class Grouping(NamedTuple):
    """A candidate assignment of rows to subjects."""

    column_index: int
    codes: IntArray
    points: int
    priority: tuple[float, ...]  # Breaks a tie in `points`.
    ambiguity: str  # If not empty, why the analysis stops unless a candidate has `MIN_POINTS`.
    is_stem: bool = False


@dataclass(frozen=True, eq=False)
class GroupingSearch:
    """The search for subjects among a table's columns.

    Attributes
    ----------
    is_candidate : ndarray of bool
        The columns whose values may be subjects.
    is_identifier : ndarray of bool
        The columns that are IDs by name or form, whose stems are candidates too.
    is_given : bool
        Whether the user named the only candidate as the subject column.
    """

    columns: Columns
    y: IntArray
    similarity: RowSimilarity
    is_candidate: BoolArray
    is_identifier: BoolArray
    is_given: bool

    def find_groupings(self, copies: IntArray) -> tuple[list[Grouping], Grouping | None]:
        """Return the accepted groupings, and one that remains ambiguous, if any.

        After a grouping is accepted, the search repeats on one row per group. That finds nested
        levels, such as replicates within subjects within matched pairs, and ignores a subject's
        constant attributes, such as height. Exact `copies` are no evidence.
        """
        accepted: list[Grouping] = []
        codes: IntArray = np.arange(len(self.y))
        while True:
            rows = get_first_rows(merge_groups(codes, copies))
            candidates = [
                *self._iter_columns(codes, rows, within_class=False),
                *self._iter_stems(codes, rows),
            ]
            if not accepted and all(candidate.points < MIN_POINTS for candidate in candidates):
                candidates += self._iter_columns(codes, rows, within_class=True)
            best = max(candidates, key=lambda one: (one.points, one.priority), default=None)
            if best is None or best.points < MIN_POINTS:
                return accepted, next((one for one in candidates if one.ambiguity), None)
            accepted.append(best)
            codes = merge_groups(codes, best.codes)

    @property
    def _is_named(self) -> BoolArray:
        return self.is_identifier & self.columns.match_kinds(NameKind.SUBJECT) | self.is_given

    def _iter_columns(
        self, codes: IntArray, rows: IntArray, within_class: bool
    ) -> Iterator[Grouping]:
        """Yield the columns whose repeated values may join the groups `codes` further.

        With `within_class`, the candidates are serial numbers that restart in each class.
        """
        columns = self.columns
        min_levels = np.where(columns.is_text, MIN_GROUP_COUNT, MIN_UNNAMED_GROUP_COUNT)
        is_eligible = columns.is_discrete & (columns.level_counts >= min_levels) | self._is_named
        is_eligible &= self.is_candidate & (columns.level_counts < columns.value_counts)
        if within_class:
            is_eligible &= columns.is_consecutive & (columns.sorted_values[:, 0] <= 1)
        indices = np.flatnonzero(is_eligible)
        keys = columns.values[indices]
        if within_class:
            keys = keys + self.y * (np.fmax.reduce(keys, 1) - np.fmin.reduce(keys, 1) + 1)[:, None]
        is_nested = ~(np.abs(keys - keys[:, get_first_rows(codes)[codes]]) > 0).any(axis=1)
        indices = indices[is_nested]
        keys = keys[is_nested]
        if not len(indices):
            return
        evidence = self._compute_evidence(keys, indices, rows)
        is_class_like = _is_class_grouping(evidence, self.y) & ~self._is_named[indices]
        if within_class:  # Each group has one label by construction.
            absent = np.ones(len(indices))
            evidence = evidence._replace(p_pure=absent, p_interleaved=absent)
        points, ambiguities = self._score_columns(indices, evidence, len(rows))
        for position in np.flatnonzero(points * ~is_class_like):
            index = indices[position]
            priority = (
                not self._is_attribute(indices[[position]])[0],
                columns.is_consecutive[index],
                evidence.similarity[position],
            )
            ambiguity = "" if within_class else ambiguities[position]
            grouping_codes = factorize_keys(keys[position])
            yield Grouping(index, grouping_codes, points[position], priority, ambiguity)

    def _score_columns(
        self, indices: IntArray, evidence: GroupEvidence, row_count: int
    ) -> tuple[IntArray, list[str]]:
        """Return the points of the columns `indices`, and why each would be ambiguous."""
        columns = self.columns
        alpha = ALPHA / len(indices)
        is_text = columns.is_text[indices]
        is_consecutive = columns.is_consecutive[indices]
        is_attribute = self._is_attribute(indices)
        has_many_groups = evidence.group_count >= MIN_UNNAMED_GROUP_COUNT
        has_small_groups = evidence.group_count**2 >= row_count

        # The clues in the labels, the group sizes, the row order, and the name or form.
        is_pure = evidence.p_pure < alpha
        is_interleaved = ~is_text & (evidence.p_interleaved < alpha)
        p_balanced = np.minimum(evidence.p_equal_sizes, evidence.p_matched)
        is_balanced = (p_balanced < alpha) & (has_small_groups | is_pure)
        is_balanced |= is_pure & (p_balanced * is_pure.sum() < SUPPORT_ALPHA)
        is_contiguous = (evidence.p_contiguous < alpha) & (~evidence.is_sorted | is_consecutive)
        has_id_name = (self.is_identifier & columns.match_kinds(NameKind.IDENTIFIER))[indices]
        is_serial = np.array([is_serial_code(columns.levels.get(i, [""])) for i in indices])
        has_id_form = has_id_name | is_serial & has_many_groups
        is_mostly_distinct_id = (2 * evidence.group_count > row_count) & (
            has_id_form | ~is_text & is_contiguous & is_consecutive
        )
        clues = [is_pure, is_interleaved, is_balanced, is_contiguous, has_id_form]
        points = np.sum([*clues, is_mostly_distinct_id], axis=0) * ~is_attribute

        # The similarity of the features needs less significance where another clue is present.
        p_supported = np.where(
            (points > 0) & (evidence.similarity >= 0.7),
            evidence.p_similar * np.count_nonzero(points),
            1,
        )
        is_similar = (evidence.p_similar < alpha) & (evidence.similarity >= 0.8)
        points += is_similar | (p_supported < SUPPORT_ALPHA)
        points += is_similar & (evidence.similarity >= 0.9) & (has_small_groups | is_pure)

        is_plausible = (4 * evidence.max_size <= row_count) & (
            is_text | is_contiguous | (2 * evidence.repeated_count >= row_count)
        )
        points = np.where(self._is_named[indices], NAMED_POINTS, points * is_plausible)
        points[evidence.group_count == row_count] = 0

        ambiguities = np.full(len(indices), "", object)
        # A rating that defines the label also has one label for each value.
        is_suspect = is_pure & (is_text | (p_supported < 0.05))
        ambiguities[has_many_groups & is_suspect] = "rows with equal values have the same label"
        # Similar rows also share the values of measurements, which are seldom consecutive.
        is_suspect = is_similar & is_consecutive
        ambiguities[has_many_groups & is_suspect] = "rows with equal values have similar features"
        ambiguities[has_id_name] = "it looks like an ID, and its values repeat"
        ambiguities[is_attribute] = ""
        return points, ambiguities.tolist()

    def _iter_stems(self, codes: IntArray, rows: IntArray) -> Iterator[Grouping]:
        """Yield the stems of ID columns that may join the groups `codes` further."""
        indices = np.flatnonzero(self.is_candidate & self.is_identifier & self.columns.is_text)
        for index in indices[~self._is_attribute(indices)]:
            for stems in iter_stems(self.columns.get_texts(index)):
                values = np.array([stem or None for stem in stems.values], object)
                keys = pd.factorize(values, sort=True)[0].astype(float)
                keys[keys < 0] = np.nan
                stem_codes = factorize_keys(keys)
                if (stem_codes != stem_codes[get_first_rows(codes)[codes]]).any():
                    continue
                evidence = self._compute_evidence(keys[None], np.array([index]), rows)
                evidence = GroupEvidence(*(field[0] for field in evidence))
                points, ambiguity = _score_stems(stems.form, evidence, self.y[rows])
                if points:
                    priority = (True, True, float(evidence.similarity), int(evidence.group_count))
                    yield Grouping(index, stem_codes, points, priority, ambiguity, is_stem=True)

    def _compute_evidence(
        self, keys: FloatArray, indices: IntArray, rows: IntArray
    ) -> GroupEvidence:
        """Return the evidence on `rows` for `keys`, which derive from the columns `indices`."""
        distances = self.similarity.squared_distances
        if len(rows) < len(distances):
            distances = distances[np.ix_(rows, rows)]
        parts = [
            compute_group_evidence(
                keys[chunk][:, rows],
                self.y[rows],
                distances,
                self.similarity.get_contributions(indices[chunk])[:, rows],
            )
            for chunk in np.array_split(np.arange(len(keys)), 1 + keys.size // CHUNK_CELL_COUNT)
        ]
        return GroupEvidence(*map(np.concatenate, zip(*parts, strict=True)))

    def _is_attribute(self, indices: IntArray) -> BoolArray:
        """Return whether unrelated subjects are expected to share each column's values."""
        columns = self.columns
        is_attribute = columns.match_kinds(NameKind.ATTRIBUTE, NameKind.DATE, NameKind.VISIT)
        is_attribute |= columns.is_date & ~self.is_identifier
        is_code = [
            index in columns.levels and is_diagnosis_code(columns.levels[index])
            for index in indices
        ]
        return (is_attribute[indices] | np.array(is_code, bool)) & ~self._is_named[indices]


def _is_class_grouping(evidence: GroupEvidence, y: IntArray) -> BoolArray:
    """Return whether each grouping has one label in each group, and too few to be subjects."""
    return (evidence.p_pure < 1) & (evidence.group_count < MIN_GROUPS_PER_CLASS * (y.max() + 1))


def _score_stems(form: StemForm, evidence: GroupEvidence, y: IntArray) -> tuple[int, str]:
    """Return the points of one grouping by stem, and why it would be ambiguous."""
    row_count = len(y)
    shared_count = evidence.repeated_count - (row_count - evidence.group_count)
    is_pure = bool(evidence.p_pure < SUPPORT_ALPHA)
    is_similar = bool(evidence.p_similar < ALPHA and evidence.similarity >= 0.75)
    if shared_count == 0:
        return 0, ""
    if evidence.group_count < MIN_GROUP_COUNT or _is_class_grouping(evidence, y):
        # One stem for each class is that class's name, as in case_1 and control_1.
        is_suspect = evidence.group_count > y.max() + 1 and is_pure
        is_suspect &= form is not StemForm.FRAGMENT
        return int(is_suspect), f"its IDs have only {evidence.group_count} stems, each of one class"
    if form is StemForm.VISIT:
        return MIN_POINTS + is_pure + is_similar, ""
    if form is StemForm.REPEAT:
        is_supported = evidence.p_pure < 1 or evidence.p_matched < ALPHA
        is_supported |= evidence.p_similar < SUPPORT_ALPHA
        return 1 + int(is_supported) + is_pure + is_similar, ""
    if shared_count < MIN_GROUP_COUNT:
        return 0, ""
    if form is StemForm.FRAGMENT:
        has_small_groups = evidence.group_count**2 >= row_count
        return MIN_POINTS * int(is_similar and (is_pure or has_small_groups)), ""
    return MIN_POINTS * is_pure + is_similar, "IDs with the same stem have similar features"
