"""The summary as `smallval assess` prints it."""

from smallval.reporting.formatting import Summary, format_terminal_text
from smallval.study.report import answers


def format_summary(summary: Summary) -> str:
    """Return the sample, the answers and the notes as wrapped plain text."""
    questions = answers.describe_confounders(summary) | answers.collect_answers(summary)
    notes = answers.list_notes(summary)
    return format_terminal_text(answers.describe_sample(summary), questions, notes)
