"""The forecast, and how many subjects `target` and `width` need, in numbers and in words."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from smallval._validation import IntArray
from smallval.inference import MIN_FORECAST_CLASS_SIZE, Forecast, Interval, forecast_accuracy
from smallval.reporting.formatting import format_percent
from smallval.splits import compute_balanced_weights, compute_effective_group_count

SMALL_CLASS_REASON = f"a class has fewer than {MIN_FORECAST_CLASS_SIZE} subjects"
SEVERAL_CLASSES_REASON = "the forecast is defined and back-tested for two classes only"


class SampleSizeEstimate(NamedTuple):
    """The number of subjects needed for a goal.

    Attributes
    ----------
    goal : {"accuracy", "width"}
        A balanced accuracy, or the width of its 95% confidence interval.
    value : float
        That accuracy or width.
    n, low, high : int or None
        The number of subjects in all, and its 80% range. None is a number that the pilot cannot
        determine or, for an accuracy, one above ten times the pilot's.
    answer : str
        The result in words.
    """

    goal: str
    value: float
    n: int | None
    low: int | None
    high: int | None
    answer: str


class SampleSizeResults(NamedTuple):
    """The fields of `Assessment` that look beyond the pilot's sample size."""

    forecast: pd.DataFrame
    can_forecast: bool
    needed: list[SampleSizeEstimate]


def estimate_sample_sizes(
    y: IntArray,
    subject: IntArray,
    feature_count: int,
    accuracy: Interval,
    auc: float | None,
    *,
    target: float | None,
    width: float | None,
) -> SampleSizeResults:
    """Forecast as `forecast_accuracy` does, and find the sizes for any `target` and `width`."""
    class_count = int(y.max() + 1)
    if class_count == 2:
        forecast = forecast_accuracy(y, feature_count, accuracy.estimate, auc, subject)
    else:  # A curve of the pilot's point alone still gives the size for a width.
        size = subject.max() + 1.0
        fraction = compute_effective_group_count(compute_balanced_weights(y), subject) / size
        sizes, estimate, low, high = np.array([size, *accuracy])[:, None]
        forecast = Forecast(sizes, estimate, low, high, False, effective_fraction=fraction)
    needed = [answer_target(forecast, target, accuracy.estimate, class_count)] if target else []
    needed += [answer_width(forecast, width, accuracy.high - accuracy.low)] if width else []
    table = forecast.interpolate(forecast.sizes[1:].astype(int))
    return SampleSizeResults(table, forecast.is_reliable, needed)


def answer_target(
    forecast: Forecast, target: float, pilot_accuracy: float, class_count: int = 2
) -> SampleSizeEstimate:
    """Say how many subjects would give a balanced accuracy of `target`."""
    goal = f"{100 * target:g}%"
    if not (forecast.is_reliable and forecast.has_signal):
        reason = "it shows no clear signal" if forecast.is_reliable else SMALL_CLASS_REASON
        reason = reason if class_count == 2 else SEVERAL_CLASSES_REASON
        answer = f"This pilot cannot tell how many subjects would give {goal}: {reason}."
        return SampleSizeEstimate("accuracy", target, None, None, None, answer)

    n, low, high = forecast.find_size_for_accuracy(target)
    pilot_size = forecast.sizes[0]
    max_size = f"{forecast.sizes[-1]:.0f}"
    if low is None:
        answer = f"A balanced accuracy of {goal} is unlikely, even with {max_size} subjects."
    elif n is None:
        answer = (
            f"This pilot cannot tell whether {max_size} subjects would give {goal}. "
            "Do not count on it."
        )
    elif high == pilot_size:
        answer = f"The pilot's {n} subjects probably give {goal} already."
    elif n == pilot_size:
        clause = f"{high} would make it likely" if high else "more may not make it likely"
        answer = f"The pilot's {n} subjects may give {goal} already, and {clause}."
    else:
        lower = f"the pilot's own {low}" if low == pilot_size else low
        upper = high or f"more than {max_size}, or never"
        answer = f"About {n} subjects in all should give {goal} (80% range: {lower} to {upper})."
    if n != pilot_size and round(pilot_accuracy, 2) >= target:
        answer = (
            f"The pilot scored {format_percent(pilot_accuracy)}, but its true accuracy is probably "
            f"below {goal}: a high score from few subjects is more often too high than too low. "
            f"{answer}"
        )
    return SampleSizeEstimate("accuracy", target, n, low, high, answer)


def answer_width(forecast: Forecast, width: float, pilot_width: float) -> SampleSizeEstimate:
    """Say how many subjects would give a 95% confidence interval of this `width`."""
    n, low, high = forecast.find_size_for_width(width, pilot_width)
    goal = f"a 95% confidence interval {100 * width:g} percentage points wide"
    if n is None or high is None:
        answer = f"No practical number of subjects would give {goal}."
    elif high == forecast.sizes[0]:
        answer = f"The pilot's {n} subjects are enough for {goal}."
    else:
        answer = f"About {n} subjects in all should give {goal} (80% range: {low} to {high})."
    return SampleSizeEstimate("width", width, n, low, high, answer)
