"""The scores of one fitted model on an independent test set, with intervals that count subjects.

`y` holds class indices, and `subject` each sample's subject index. No design effect applies, since
no test sample was used in training.
"""

import numpy as np
from scipy.special import expit, logit, stdtrit

from smallval._validation import BoolArray, FloatArray, IntArray
from smallval.inference._cross_validation import Interval
from smallval.inference._intervals import compute_wilson_interval
from smallval.splits import compute_effective_group_count, sum_by_group


def estimate_test_recall(is_correct: BoolArray, subject: IntArray) -> Interval:
    """Return one class's recall, with Wilson's interval for Kish's effective number of subjects."""
    recall = float(is_correct.mean())
    subject_count = compute_effective_group_count(np.ones(len(subject)), subject)
    return Interval(recall, *map(float, compute_wilson_interval(recall, subject_count)))


def estimate_test_balanced_accuracy(
    is_correct: BoolArray, y: IntArray, subject: IntArray
) -> Interval:
    """Return the mean recall, with the recalls' intervals combined by MOVER (Zou and Donner)."""
    masks = y == np.unique(y)[:, None]
    recalls = np.array([estimate_test_recall(is_correct[mask], subject[mask]) for mask in masks])
    # Subjects that have samples of several classes make the recalls dependent.
    weights = sum_by_group(masks / masks.sum(axis=1, keepdims=True), subject)
    variance_factor = (weights.sum(axis=0) ** 2).sum() / (weights**2).sum()
    margins = np.sqrt(variance_factor * ((recalls[:, 1:] - recalls[:, :1]) ** 2).sum(axis=0))
    estimate = float(recalls[:, 0].mean())
    low, high = estimate + np.array([-1, 1]) * margins / len(masks)
    return Interval(estimate, max(float(low), 0.0), min(float(high), 1.0))


def estimate_test_auc(is_positive: BoolArray, scores: FloatArray, subject: IntArray) -> Interval:
    """Return the AUC, with a t interval from `compute_auc_variance` on the logit scale.

    The smaller class gives the degrees of freedom. If the variance is 0, as for an AUC of 1, the
    interval is Wilson's for that class's size, whose binomial variance bounds the AUC's.
    """
    auc, variance = compute_auc_variance(is_positive, scores, subject)
    class_size = min(len(np.unique(subject[mask])) for mask in (is_positive, ~is_positive))
    if variance < np.finfo(float).eps:
        return Interval(auc, *map(float, compute_wilson_interval(auc, class_size)))
    margin = stdtrit(class_size - 1, 0.975) * np.sqrt(variance) / (auc * (1 - auc))
    return Interval(auc, float(expit(logit(auc) - margin)), float(expit(logit(auc) + margin)))


def compute_auc_variance(
    is_positive: BoolArray, scores: FloatArray, subject: IntArray
) -> tuple[float, float]:
    """Return the AUC and Obuchowski's variance for clustered samples, which generalises DeLong's.

    The variance is 0 if a class has only one subject.
    """
    influences = np.zeros((2, len(scores)))
    subject_counts = []
    for index, (mask, sign) in enumerate([(~is_positive, -1), (is_positive, 1)]):
        own = sign * scores[mask]
        others = np.sort(sign * scores[~mask])
        ranks = others.searchsorted(own, "left") + others.searchsorted(own, "right")
        placements = ranks / (2 * len(others))  # The fraction of its pairs that are concordant.
        auc = float(placements.mean())
        influences[index, mask] = (placements - auc) / len(own)
        subject_counts.append(len(np.unique(subject[mask])))
    if min(subject_counts) < 2:
        return auc, 0.0
    negative, positive = sum_by_group(influences, subject)
    counts = np.array([*subject_counts, len(negative)])
    terms = [negative @ negative, positive @ positive, 2 * negative @ positive]
    return auc, float(counts / (counts - 1) @ terms)
