"""Which items of the TRIPOD+AI checklist (Collins et al., 2024) a report covers."""

from smallval.reporting.formatting import Summary

# By item numbers: what every report gives, and what the author must supply.
CHECKLIST = {
    "1–4": ("", "Title, abstract, clinical background, intended use and objectives"),
    "5, 6": ("", "Data sources and dates, setting, eligibility and treatments"),
    "7": ("Checks made, and columns and rows excluded", "Any processing before this table"),
    "8, 9": ("The classes and features", "How each was chosen, defined, measured and blinded"),
    "10": ("", "Why the study has this size"),
    "11": ("Missing values, and how they were handled", "Why they are missing"),
    "12a–c, 12e": ("Model, internal validation and measures", "Why you chose the model"),
    "12d, 23b": ("", "Differences between centres, if any"),
    "12f, 12g, 24": ("", "Only for an external validation"),
    "13, 15": ("Class imbalance, output and threshold", "Whether the threshold suits its use"),
    "14": ("", "Fairness across sociodemographic groups"),
    "16, 20c": ("", "Only for an external validation"),
    "17–19": (
        "",
        "Ethics, funding, conflicts of interest, protocol, registration, sharing of data and code, "
        "and patient involvement",
    ),
    "20a, 20b, 21": (
        "The numbers in each class, their characteristics and missing data",
        "The flow of participants before this table, and demographics that it lacks",
    ),
    "22": ("", "Access to the final model (in Python, study.model)"),
    "23a": ("Performance with confidence intervals", "Performance in key subgroups"),
    "25–27": ("", "Interpretation, limitations, use in practice and next steps"),
}
CUSTOM_MODEL_ITEMS = {
    "11": ("How much is missing", "Why, and how your model handles it"),
    "12a–c, 12e": ("Internal validation and measures", "Your model's steps, and why you chose it"),
    "13, 15": ("", "Class imbalance, output and threshold"),
}
EXTERNAL_VALIDATION_ITEMS = {
    "12f, 12g, 24": ("How the test set was predicted, with no updating", ""),
    "16, 20c": ("The two samples side by side", "Differences in setting and eligibility"),
}
BATCH_ITEMS = {
    "12d, 23b": ("The score with whole batches held out", "Differences between centres, if any"),
}


def build_checklist(summary: Summary) -> dict[str, tuple[str, str]]:
    """Return `CHECKLIST`, amended for the analyses in `summary`."""
    checklist = dict(CHECKLIST)
    if summary["model_name"] == "custom":
        checklist |= CUSTOM_MODEL_ITEMS
    if "external" in summary:
        checklist |= EXTERNAL_VALIDATION_ITEMS
    if summary["batch"] and summary["batch"]["held_out_accuracy"] is not None:
        checklist |= BATCH_ITEMS
    return checklist
