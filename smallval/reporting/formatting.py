"""The formats of numbers and text in a report."""

import textwrap
from collections.abc import Mapping
from typing import Any

type Summary = dict[str, Any]

LINE_WIDTH = 88


def format_percent(fraction: float) -> str:
    """Format a fraction as a whole percentage, never rounding up to 100%."""
    return "over 99%" if 0.995 <= fraction < 1 else f"{fraction:.0%}"


def format_range(interval: Mapping[str, float]) -> str:
    """Format `low` and `high` as percentages."""
    return f"{format_percent(interval['low'])} to {format_percent(interval['high'])}"


def format_interval(interval: Mapping[str, float]) -> str:
    """Format `estimate`, `low` and `high` as percentages, such as "78% (60% to 92%)"."""
    return f"{format_percent(interval['estimate'])} ({format_range(interval)})"


def format_decimal_interval(interval: Mapping[str, float], digit_count: int = 2) -> str:
    """Format `estimate`, `low` and `high` as decimals, such as "0.85 (0.71 to 0.93)"."""
    estimate, low, high = (
        f"{interval[key]:z.{digit_count}f}" for key in ("estimate", "low", "high")
    )
    return f"{estimate} ({low} to {high})"


def format_count(count: int, noun: str) -> str:
    """Format a count with a regular noun, such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_software(versions: Mapping[str, str], seed: int | None) -> str:
    """Return the last sentence of a methods paragraph: the software `versions` and the `seed`."""
    seed_clause = "" if seed is None else f", with random seed {seed}"
    return (
        f"The analysis used smallval {versions['smallval']} (Python {versions['python']}, "
        f"NumPy {versions['numpy']}, SciPy {versions['scipy']}, "
        f"scikit-learn {versions['scikit-learn']}){seed_clause}."
    )


def format_terminal_text(introduction: str, answers: Mapping[str, str], notes: list[str]) -> str:
    """Return wrapped plain text: `introduction`, each question with its answer, and `notes`."""
    blocks = [_wrap_text(introduction, "")]
    blocks += [f"{question}\n{_wrap_text(answer, '  ')}" for question, answer in answers.items()]
    if notes:
        blocks.append("\n".join(["Notes", *(_wrap_text(note, "  - ") for note in notes)]))
    return "\n\n".join(blocks)


def _wrap_text(text: str, prefix: str) -> str:
    return textwrap.fill(
        text,
        LINE_WIDTH,
        initial_indent=prefix,
        subsequent_indent=" " * len(prefix),
        break_on_hyphens=False,
    )
