import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import smallval as sv
from smallval import inference
from smallval.evaluation import make_classifier_stage, make_dataset

MODELS = [sv.PilotModel(k) for k in (1, 3, 10)]


def cross_validate_models(X, y, subject, seed=0):
    data = make_dataset(X, y, subject)
    candidates = {str(model): (make_classifier_stage(model, None), data) for model in MODELS}
    return inference.cross_validate_models(candidates, y, subject, np.random.default_rng(seed))


def test_nested_score_matches_explicit_nested_loops():
    data = sv.simulate(24, "moderate", 20, prevalence=0.25, rng=0)
    outcomes = cross_validate_models(data.X, data.y, np.arange(24))
    fold = outcomes.folds.argmax(axis=0)
    correct = np.empty(24)
    for outer, inner_scores in enumerate(outcomes.inner_scores.T):
        X, y, inner_fold = (array[fold != outer] for array in (data.X, data.y, fold))
        predictions = [cross_val_predict(m, X, y, cv=PredefinedSplit(inner_fold)) for m in MODELS]
        expected = np.array([balanced_accuracy_score(y, each) for each in predictions])
        np.testing.assert_allclose(inner_scores, expected)
        is_best = np.isclose(expected, expected.max())
        correct[fold == outer] = outcomes.correct[is_best].mean(axis=0)[fold == outer]
    expected = np.mean([correct[data.y == label].mean() for label in (0, 1)])
    assert expected < outcomes.scores.max()
    assert inference.compute_nested_score(outcomes) == pytest.approx(expected)


def test_choice_for_a_fold_does_not_depend_on_its_samples():
    data = sv.simulate(30, "low", 20, rng=0)
    subject = np.arange(30) // 2
    y = subject % 2
    original = cross_validate_models(data.X, y, subject)
    changed = cross_validate_models(
        np.where(original.folds[0, :, None], -3, 1) * data.X, y, subject
    )
    np.testing.assert_array_equal(original.inner_scores[:, 0], changed.inner_scores[:, 0])
    assert (original.inner_scores[:, 1:] != changed.inner_scores[:, 1:]).any()


def test_two_models_without_design_effect_give_the_paired_t_interval():
    correct = np.random.default_rng(0).random((2, 400))
    paired = inference.compute_paired_differences(correct, np.arange(400) % 2, np.arange(400), 1)
    expected = stats.ttest_rel(*correct).confidence_interval()
    assert (paired.low[0, 1], paired.high[0, 1]) == pytest.approx(tuple(expected), abs=5e-4)


def test_independent_models_give_tukeys_critical_value():
    correct = np.random.default_rng(0).integers(2, size=(8, 2000)).astype(float)
    paired = inference.compute_paired_differences(correct, np.arange(2000) % 2, np.arange(2000), 1)
    critical_value = (paired.high - paired.estimate)[0, 1] / stats.sem(correct[0] - correct[1])
    tukey_critical_value = 4.286 / np.sqrt(2)  # The studentised range of 8 means.
    assert critical_value == pytest.approx(tukey_critical_value, rel=0.03)


def test_repeating_each_subjects_sample_leaves_the_intervals_unchanged():
    arguments = np.random.default_rng(0).random((3, 30)), np.arange(30) % 3, np.arange(30)
    expected = inference.compute_paired_differences(*arguments, 2)
    repeated = (each.repeat(4, axis=-1) for each in arguments)
    actual = inference.compute_paired_differences(*repeated, 2)
    np.testing.assert_allclose(actual, expected)


def test_models_that_always_agree_have_an_interval_around_zero():
    subject = np.arange(20)
    paired = inference.compute_paired_differences(np.ones((2, 20)), subject % 2, subject, 1)
    assert paired.low[0, 1] < -0.1 < 0.1 < paired.high[0, 1]
