from dataclasses import replace

import numpy as np
import pytest

from smallval.inference import Forecast, forecast_accuracy
from smallval.study.report.answers import _describe_forecast
from smallval.study.sample_size import answer_target, answer_width

FORECAST = Forecast(*np.array([[100, 400], [0.7, 0.8], [0.65, 0.75], [0.75, 0.85]]))


@pytest.mark.parametrize(
    ("target", "sizes", "phrase"),
    [
        (0.6, (100, 100, 100), "already"),
        (0.6999, (100, 100, 200), "200 would make it likely"),
        (0.7499, (200, 100, 400), "About 200"),
        (0.78, (310, 160, None), "or never"),
        (0.83, (None, 310, None), "cannot tell"),
        (0.9, (None, None, None), "unlikely"),
    ],
)
def test_target_answer_matches_the_sizes(target, sizes, phrase):
    estimate = answer_target(FORECAST, target, pilot_accuracy=0.7)
    assert (estimate.n, estimate.low, estimate.high) == sizes
    assert phrase in estimate.answer
    assert "pilot scored" not in estimate.answer


def test_answer_explains_why_a_pilot_above_the_target_needs_more_subjects():
    answer = answer_target(FORECAST, 0.7499, pilot_accuracy=0.76).answer
    assert answer.startswith("The pilot scored 76%, but")
    assert "About 200" in answer


@pytest.mark.parametrize(
    ("field", "reason"), [("has_signal", "no clear signal"), ("is_reliable", "fewer than 8")]
)
def test_weak_pilot_gets_no_size_for_a_target(field, reason):
    estimate = answer_target(replace(FORECAST, **{field: False}), 0.75, pilot_accuracy=0.7)
    assert estimate.n is None
    assert reason in estimate.answer


@pytest.mark.parametrize(
    ("width", "phrase"), [(0.3, "are enough"), (0.1, "About"), (1e-6, "No practical")]
)
def test_width_answer_matches_the_sizes(width, phrase):
    assert phrase in answer_width(FORECAST, width, pilot_width=0.24).answer


@pytest.mark.parametrize(
    ("accuracy", "auc", "is_below", "assumes_signal"),
    [
        (0.8, 0.9, False, False),
        (0.9, 0.88, True, False),
        (1, 1, True, False),
        (0.5, 0.5, False, True),
    ],
)
def test_report_explains_a_forecast_below_the_pilot_or_without_signal(
    accuracy, auc, is_below, assumes_signal
):
    forecast = forecast_accuracy([0, 1] * 20, 10, accuracy, auc)
    summary = {
        "n_subjects": 40,
        "balanced_accuracy": {"estimate": accuracy},
        "forecast": forecast.interpolate(forecast.sizes[1:].astype(int)).to_dict("records"),
        "can_forecast": True,
        "needed": [],
        "batch": None,
    }
    answer = _describe_forecast(summary)
    assert ("regression to the mean" in answer) == is_below
    assert ("assumes a signal" in answer) == assumes_signal
