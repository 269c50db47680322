# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   presets:
#     course:
#       iterations: 5
#       permutations: 199
#     small:
#       iterations: 1
#       n: 12
#       permutations: 1
#     unusual:
#       iterations: 3
#       model: svm
#       n: 131
#       permutations: 50
#       prevalence: 0.6
#       seed: 7
#       target: 0.6
#       width: 0.3
# ---

# %% [markdown]
# # A worked study, from data file to methods paragraph
#
# You have a spreadsheet of patients, and a reviewer with four questions. How accurate is the
# classifier? Does it beat chance? Which features differ between the classes? What would more patients
# give?
#
# This chapter answers them for a small [pilot study](../book/glossary.md#term-pilot-study) drawn from a real data set. Then it does
# what no real pilot study can: it checks the answers against the rest of the patients.

# %% [markdown] tags=["objectives"]
# - Take a table from a file to four answers and a methods paragraph.
# - Check the columns and the number of independent subjects before you look at any score.
# - Say what each answer does and does not claim.
# - Read a ROC curve, a calibration curve and predictive values, and validate on a test set.
# - Recognise data leakage that lies in the table, not in the code.

# %% [markdown] tags=["remove-cell"]
# **Running this notebook.** It needs Python 3.14 or later and the `smallval` package: run
# `pip install .` in a clone of the book's repository. To change the experiment, edit the parameters
# in the next cell and run all cells, or run `papermill THIS.ipynb out.ipynb -p seed 1`. Click a
# folded cell to see its code.

# %% tags=["parameters"]
seed = 0  # Seed of every random draw.
n = 60  # Sample size of the pilot study, from 12 to 140 patients.
model = "default"  # The classifier: default, svm, logistic, lda or forest.
permutations = 999  # Permutations of the labels in each test.
target = 0.95  # The balanced accuracy that the full study should reach.
width = 0.1  # The width that the full study's 95% confidence interval should have.
prevalence = 0.1  # The fraction of malignant masses where the model would be used.
iterations = 30  # Larger studies drawn to check the forecast.

# %% tags=["hide-input"]
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import train_test_split

import smallval as sv
from smallval.papers import calibration, results
from smallval.plots import study as plot
from smallval.plots import use_style
from smallval.plots.validation import make_panels
from smallval.study import summarise
from smallval.study.report import performance
from smallval.study.report.answers import answer_questions, describe_sample
from smallval.teaching import check, figure, quiz, say, table

use_style()
if not 12 <= n <= 140 or min(permutations, iterations) < 1:
    raise ValueError("expected 12 <= n <= 140, permutations >= 1 and iterations >= 1")
rng = np.random.default_rng(seed)

# %% [markdown]
# ## The data file
#
# [Street et al. (1993)](../book/references.bib#street1993) measured the size, shape and texture of cell nuclei in needle biopsies of breast
# masses. Their data set comes with scikit-learn, and has 30 features for each of 569 patients. We
# draw a [stratified](../book/glossary.md#term-stratified) sample as our pilot study, and set the other patients aside.

# %%
X, is_benign = load_breast_cancer(return_X_y=True, as_frame=True)
y = is_benign.map({0: "malignant", 1: "benign"}).rename("Diagnosis")
X_pilot, X_rest, y_pilot, y_rest = train_test_split(
    X, y, train_size=n, stratify=y, random_state=seed
)

# %% [markdown]
# Real files are seldom this tidy, so we add some common habits. We sort the rows by diagnosis and then
# number them, invent a treatment column, type one label in capitals and lose one measurement. The
# file also gets a title, semicolons and decimal commas.

# %%
sheet = pd.concat([y_pilot, X_pilot], axis=1).sort_values("Diagnosis", kind="stable")
sheet.insert(0, "No.", range(1, n + 1))
sheet.insert(2, "Treatment", np.where(sheet.Diagnosis == "benign", "none", "surgery"))
sheet.iloc[1, 1] = "BENIGN"
sheet.iloc[2, 4] = np.nan

text = "Biopsy pilot\n\n" + sheet.to_csv(sep=";", decimal=",", na_rep="?", index=False)
print(*(line[:60] for line in text.splitlines()[:7]), sep="\n")

# %% [markdown] tags=["slide"]
# One command takes this file to a report:
#
#     smallval assess pilot.csv --label Diagnosis --positive malignant --target 0.95 --width 0.1
#
# We will take its steps one at a time, in Python.

# %% [markdown]
# ## Check what was read
#
# A correct [cross-validation](../book/glossary.md#term-cross-validation) can still be misled by the table. Two columns here predict the
# diagnosis perfectly, and neither would be of any use for a new patient. `read_table` screens the
# columns, and leaves those two out.

# %% tags=["slide"]
with tempfile.TemporaryDirectory() as directory:
    path = Path(directory, "pilot.csv")
    path.write_text(text, encoding="utf-8", newline="")
    pilot = sv.read_table(path, "Diagnosis", positive="malignant")

table(pd.DataFrame(pilot.ignored.items(), columns=["column left out", "reason"]))

# %% [markdown]
# The row number predicts the diagnosis because the file was sorted. The treatment predicts it because
# it was chosen after the diagnosis was known. Both are [data leakage](../book/glossary.md#term-data-leakage), and no way of splitting
# the rows would reveal either, since the test rows have the same fault as the training rows.
# `read_table` also lists what else it assumed:

# %% tags=["remove-input"]
say("\n".join(f"> - {note}" for note in pilot.notes))

# %% [markdown]
# A note may name measurements that nearly separate the classes on their own. Screening cannot tell a
# strong feature from a leak, so it keeps them and asks you. Ours were computed from images of the
# biopsy and did not define the diagnosis, so they stay.

# %% [markdown] tags=["warning"]
# Screening catches the blatant cases. A column that is only *partly* a consequence of the diagnosis,
# such as days in hospital, looks like any other good feature. Ask of each column: would I have this
# value, measured in this way, before I knew the label?

# %% [markdown]
# The other question for the table is whether its rows are independent. Ours has one row for each patient.
# If patients have several rows, or were measured in batches, or differ in age between the classes, read
# [chapter 16](16_confounding.ipynb) before you go on.
#
# ## The four answers
#
# The default model is `SmallSampleClassifier`, which [chapter 15](15_models.ipynb) explains. It has no
# [hyperparameters](../book/glossary.md#term-hyperparameter) to tune, and it learns everything inside each split,
# including how to treat the missing value. Choose the model before you see a score. If you try five and
# report the best, its score is optimistic, as [chapter 14](14_tuning.ipynb) shows. We also pass the other
# patients as `test`. They take no part in the four answers, and we come back to them later.

# %%
options = {"model": model, "permutations": permutations, "rng": seed}
study = sv.assess(
    pilot, target=target, width=width, prevalence=prevalence, test=(X_rest, y_rest), **options
)
summary = summarise(study, pilot)
say("> " + describe_sample(summary))

# %% [markdown]
# Every report starts with that line. Check it first, because each interval and test below assumes that
# many independent subjects. The quoted answers that follow are the report's own.
#
# ### How accurate is it?

# %% tags=["remove-input"]
accuracy_answer, test_answer, feature_answer, forecast_answer = answer_questions(summary).values()
estimate, low, high = study.balanced_accuracy
say(f"""
    > {accuracy_answer}

    The interval for balanced accuracy is **{100 * (high - low):.0f} percentage points** wide, and the
    sensitivity rests on {study.class_counts["malignant"]} malignant cases.
""")

# %% tags=["hide-input"]
plot.plot_scores(summary)
figure(
    f"Cross-validated scores with 95% confidence intervals; n = {n}. The dashed line is chance.",
    alt="Four horizontal intervals, for balanced accuracy, sensitivity, specificity and AUC.",
)

# %% [markdown]
# [Sensitivity](../book/glossary.md#term-sensitivity) is the fraction of malignant masses that are detected, and
# [specificity](../book/glossary.md#term-specificity) the fraction of benign ones that are cleared.
# [Balanced accuracy](../book/glossary.md#term-balanced-accuracy) is their mean, so always predicting the commoner class
# scores 50%. The [AUC](../book/glossary.md#term-auc) is the probability that a malignant mass gets a higher score than a benign
# one. Always quote the [confidence interval](../book/glossary.md#term-confidence-interval) with the estimate.
# [Chapter 11](11_intervals.ipynb) explains why it is so wide.
#
# ### Does it beat chance?

# %% tags=["remove-input"]
say(f"> {test_answer}")

# %% tags=["hide-input"]
test = study.permutation
plot.plot_permutation_test(test.null, test.statistic, test.statistic_name)
figure(
    f"The test statistic of the observed labels, and its null distribution from {permutations} permutations.",
    alt="A histogram of the statistic with permuted labels, and a line at its observed value.",
)

# %% [markdown]
# For the default model, the [permutation test](../book/glossary.md#term-permutation-test) is the association test of
# [chapter 11](11_intervals.ipynb#the-statistic-determines-the-power). With `model="svm"`, or an
# estimator of your own, it cross-validates that model again on every permutation. A [p-value](../book/glossary.md#term-p-value)
# within [Monte Carlo error](../book/glossary.md#term-monte-carlo-error) of 0.05 is reported as "borderline". Beating chance is a modest
# claim: it says that there is a signal, not that the signal is strong enough to act on.
#
# ### Which features differ between the classes?

# %% tags=["remove-input"]
say(f"> {feature_answer}")

# %% tags=["hide-input"]
plot.plot_effects(summary)
figure(
    "The strongest features' effect sizes: raw (crosses), and shrunk with 95% intervals (circles).",
    alt="Twelve features, each with an interval for its effect and a cross at its raw value.",
)

# %% [markdown]
# The correction holds the [family-wise error rate](../book/glossary.md#term-family-wise-error-rate) to 5%, and the [shrinkage](../book/glossary.md#term-shrinkage) counters the
# [winner's curse](../book/glossary.md#term-winner-s-curse). Each feature is tested on its own, so a significant feature need not add
# anything to the others. A nucleus with a large radius also has a large perimeter, and those two
# features are one finding:

# %%
print(f"correlation: {X_pilot['mean radius'].corr(X_pilot['mean perimeter']):.3f}")

# %% [markdown]
# ### What would more patients give?

# %% tags=["remove-input"]
position = (
    "wholly above" if low > target else "wholly below" if high < target else "on both sides of"
)
say(f"""
    > {forecast_answer}

    The pilot study's estimate is {estimate:.1%}, and its confidence interval lies {position} the
    target of {target:.0%}.
""")

# %% tags=["hide-input"]
plot.plot_forecast(summary)
figure(
    "Balanced accuracy within the pilot study, and the 80% range of the forecast for larger ones.",
    alt="A learning curve up to the pilot's size, and a shaded band out to ten times that size.",
)

# %% [markdown]
# More patients do two different things. They improve the model, which is what `target` asks about, and
# they measure it more precisely, which is what `width` asks about. When the [learning curve](../book/glossary.md#term-learning-curve) is
# nearly flat, the sample size for a target is very uncertain, and precision is the better basis for a
# plan. [Chapter 12](12_forecasts.ipynb) explains the forecast, and how far to rely on it.
#
# ## What a clinical journal will ask for
#
# A clinician needs more than an accuracy. The [ROC curve](../book/glossary.md#term-roc-curve) shows the sensitivity and specificity
# at every threshold, in case a missed cancer should count for more than a false alarm. The
# [calibration](../book/glossary.md#term-calibration) curve shows whether the masses that are given a probability of 80% are
# malignant 80% of the time. [Chapter 15](15_models.ipynb#calibrated-probabilities) explains it.

# %% tags=["hide-input"]
has_probabilities = summary["calibration"] is not None
axes = make_panels(["ROC curve", "Calibration curve"][: 1 + has_probabilities], height=3.2)
plot.plot_roc(summary, axes[0])
if has_probabilities:
    plot.plot_calibration(summary, axes[1])
figure(
    """The pilot study's held-out predictions. The cross on the ROC curve marks the model's own threshold.
    Bars are 95% confidence intervals.""",
    alt="A ROC curve and, if the model gives probabilities, observed against predicted probability.",
)

# %% tags=["remove-input", "slide"]
say(f"""
    > {performance.describe_calibration(summary)}
    >
    > {performance.describe_predictive_values(summary)}
""")

# %% [markdown]
# The [predictive values](../book/glossary.md#term-predictive-value) answer the patient's question: given my result, how likely
# is it to be right? They depend on the [prevalence](../book/glossary.md#term-prevalence) where the test is used, which is seldom
# that of a pilot study. Notice how wide the intervals are. A few dozen patients can show that a model
# ranks them well, but can hardly show that its probabilities are accurate. The report also has a
# confusion matrix, and lists the features that the model relies on.
#
# ## Checking the answers on new patients
#
# The confidence interval is a claim about `study.model`, the final model fitted to the whole pilot
# study. The patients whom we set aside are an independent [test set](../book/glossary.md#term-test-set) for it.

# %% tags=["slide"]
test_accuracy = balanced_accuracy_score(y_rest, study.model.predict(X_rest))
print(f"balanced accuracy on {len(y_rest)} new patients: {test_accuracy:.1%}")

# %% [markdown]
# `test` (or `--test FILE`) does that for every score, after checking that no patient is in both tables.
# It also gives each patient's prediction, in `study.predictions`. Use a test set once: if you change the
# model after seeing its score, it is no longer a test.

# %% tags=["remove-input"]
say("> " + performance.describe_scores(summary["external"], summary["chance"]))

# %% [markdown]
# The forecast is a claim about a larger study. One [replicate](../book/glossary.md#term-replicate) of that study adds random
# patients to the pilot's, fits the model again, and tests it on the patients who remain.


# %%
def run_larger_study(size):
    rows = [*X_pilot.index, *rng.choice(X_rest.index, size - n, replace=False)]
    fitted = clone(study.model[-1]).fit(X.loc[rows], y.loc[rows])
    return balanced_accuracy_score(y.drop(rows), fitted.predict(X.drop(rows)))


larger_size = 3 * n
larger_accuracy = np.mean([run_larger_study(larger_size) for _ in range(iterations)])

# %% [markdown]
# Each [effect size](../book/glossary.md#term-effect-size) can also be measured again, on patients who had no part in ranking the
# features.

# %%
by_class = X_rest.groupby(y_rest)
class_means = by_class.mean()
pooled_sd = (X_rest - by_class.transform("mean")).std(ddof=2)
replicated = (class_means.loc["malignant"] - class_means.loc["benign"]) / pooled_sd
effect_table = study.effects.set_index("feature").assign(replicated=replicated)

# %% tags=["remove-input", "slide"]
forecast_bounds = [
    np.interp(larger_size, study.forecast.n, study.forecast[bound]) for bound in ("low", "high")
]
top = effect_table.iloc[0]
claims = [
    ("Balanced accuracy (95% interval)", low, high, test_accuracy, ".1%"),
    (f"Forecast at n = {larger_size} (80% range)", *forecast_bounds, larger_accuracy, ".1%"),
    (f"Effect size of {top.name} (95% interval)", top.low, top.high, top.replicated, ".2f"),
]
rows = []
for name, lower, upper, value, spec in claims:
    lower_text, upper_text, value_text = (format(x, spec) for x in (lower, upper, value))
    miss = "just outside" if value_text in (lower_text, upper_text) else "no"
    verdict = "yes" if lower <= value <= upper else miss
    rows.append((name, f"{lower_text} to {upper_text}", value_text, verdict))
table(
    pd.DataFrame(rows, columns=["quantity", "pilot study", "new patients", "inside"]),
    "The pilot study's intervals, and the values found with the other patients.",
)

# %% tags=["remove-input"]
significant = effect_table[effect_table.trusted]
same_sign_count = (np.sign(significant.effect) == np.sign(significant.replicated)).sum()
covered_count = effect_table.replicated.between(effect_table.low, effect_table.high).sum()
direction = f"Of the {len(significant)} significant features, {same_sign_count} differ in the same direction again."
say(f"""
    The pilot study estimated {estimate:.1%}, and its final model scored **{test_accuracy:.1%}** on new
    patients. Of the {len(effect_table)} intervals for effect sizes, {covered_count} contain the value
    found in the new patients. {direction if len(significant) else ""}
""")

# %% [markdown]
# One pilot study proves little either way. An 80% range should miss one time in five, the intervals of
# correlated features tend to miss together, and the new patients' values have sampling error of their
# own. Chapters 11 and 12 measure [coverage](../book/glossary.md#term-coverage) over thousands of pilot studies. Note too that our
# new patients come from the same source. [External validation](../book/glossary.md#term-external-validation), at another
# hospital with another microscope, is a harder test.
#
# ## More than two classes
#
# The same call takes three or more classes. Here is a pilot study of 30 wines from three cultivars, a
# table that also comes with scikit-learn.

# %%
X_wine, cultivar = load_wine(return_X_y=True, as_frame=True)
wines = cultivar.groupby(cultivar).sample(10, random_state=seed).index
wine_study = sv.assess(X_wine.loc[wines], cultivar[wines].map(dict(enumerate("ABC"))), **options)

# %% tags=["remove-input", "slide"]
say("> " + performance.describe_scores(wine_study.to_dict(), wine_study.chance))

# %% [markdown]
# Balanced accuracy is now the mean of three [recalls](../book/glossary.md#term-recall), so chance is one third. Read each recall
# too, since one class can fail behind a good mean. Both tests work as before, but there is no forecast,
# because its model has two classes. The calibration study checks the intervals for three to five classes.

# %% tags=["remove-input"]
coverage = calibration.multiclass.summarize_scenarios(results.load("calibration"))
coverage = coverage.groupby((coverage.model + ", " + coverage.source).rename("model, data")).agg(
    mean=("coverage", "mean"),
    lowest=("coverage", "min"),
    recall=("recall_coverage", "mean"),
)
table(
    coverage.map("{:.0%}".format),
    """Coverage of the 95% intervals with three to five classes: the mean and the lowest over scenarios for
    balanced accuracy, and the mean for a class's recall. The lowest is partly Monte Carlo error.""",
)

# %% [markdown]
# ## The methods paragraph
#
# The report ends with a paragraph for your paper. Add what only you know: how the patients were
# recruited, how the diagnosis was confirmed, and any other analysis that you tried.

# %% tags=["remove-input", "nbval-ignore-output"]
say("> " + summary["methods"])

# %% [markdown]
# `sv.write_report(study, "report", pilot)` saves the answers, figures and paragraph as one HTML page.
# [The manual](../book/assess.md) describes every option.
#
# ## A checklist

# %% [markdown] tags=["slide"]
# **Before the analysis**
#
# 1. Every feature would be known before the label, and was measured in the same way in both classes.
# 2. Each site, day or batch contains both classes, and is recorded in a column, as are age and sex.
# 3. Nothing was filtered, selected, corrected or oversampled using the labels before the table was saved.
# 4. Rows from one subject share an identifier.
# 5. The model, the positive class and the seed are fixed in advance.

# %% [markdown] tags=["slide"]
# **Before you submit**
#
# 6. The numbers of rows, subjects and features are those that you expected, and you have read every note.
# 7. Each score comes with its confidence interval, and with the number of subjects in each class.
# 8. Only features that are significant after family-wise correction are named as findings.
# 9. A forecast is quoted with its range, and "borderline" or "cannot tell" is reported as such.
# 10. Every analysis that you tried is mentioned, not just the best.

# %% [markdown]
# ## Takeaways

# %% [markdown] tags=["takeaways"]
# - Read the number of subjects and the notes before the scores. Row numbers and consequences of the
#   label can inflate a cross-validation that is otherwise correct.
# - Report four things: a confidence interval, a permutation test, the features that are significant
#   after family-wise correction, and a forecast with its range.
# - Predictive values depend on the prevalence, so quote them for the place where the model will be used.
# - The answers hold for new subjects from the same source, and for an analysis chosen in advance.

# %% [markdown]
# ## Quiz

# %% tags=["remove-input"]
quiz(
    "A file is sorted by diagnosis, and its row number is left among the features. What helps?",
    right=("Removing the column", "Only that breaks the link between the number and the label."),
    wrong={
        "Shuffling the rows": "Each number moves with its row, and still predicts its label.",
        "Selecting features inside each fold": "The number is selected in every fold, and works on the test rows too.",
        "A permutation test": "The association is real in this file, so the test will confirm it.",
    },
)
quiz(
    "Twenty patients gave five samples each. What sample size should the confidence interval use?",
    right=("Twenty", "The model must generalise to new patients, and you have seen twenty."),
    wrong={
        "A hundred": "One patient's samples are alike, so five of them tell less than five patients.",
        "The number of folds": "The folds reuse the same patients, and add no information.",
    },
)
quiz(
    'Your planned analysis gives p = 0.056, "borderline". Another seed gives p = 0.044. What do you report?',
    right=(
        "The first, as weak evidence",
        "More permutations would make p more precise, but it would still be near 0.05.",
    ),
    wrong={
        "The second, as significant": "Choosing the smallest of several p-values raises the type I error rate.",
        "Neither, because the test is unreliable": "Both are within Monte Carlo error of the same value.",
    },
)

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### Find the leak: an innocent column
#
# This file was never sorted by diagnosis. Its column `patient_number` just counts the patients in the
# order in which they joined, and `is_case` is their label. But the clinic was slow to refer cases at
# first. Guess the AUC of the patient number alone. Then compute it, with scikit-learn's `roc_auc_score`.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 1])
patient_number = np.arange(1, 121)
is_case = exercise_rng.random(120) < np.linspace(0.1, 0.9, 120)
print(f"patient_number and is_case have shape {is_case.shape}, with {is_case.sum()} cases")

# %% tags=["starter"]
number_auc = ...  # To 4 decimals.

# %% tags=["solution"]
# Solution
number_auc = roc_auc_score(is_case, patient_number)
print(f"{number_auc:.4f}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# Any drift in recruitment makes an identifier predictive, and cross-validation will confirm it. So will
# anything else that changes with time, such as an ageing reagent. `assess` screens the columns of a file
# or a DataFrame, but takes every column of a plain array as a feature.

# %% tags=["check"]
# Self-check
expected = np.mean(patient_number[is_case][:, None] > patient_number[~is_case])
check(number_auc, expected, tolerance=1e-4, hint="Use the number itself as the score.")

# %% [markdown] tags=["exercise"]
# ### From the pilot study to the clinic
#
# A model has the given `sensitivity` and `specificity`. In a clinic, only a fraction `case_rate` of the
# masses is malignant. What fraction of its positive predictions will be correct there, and what
# fraction of its negative ones?

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 2])
case_rate = round(exercise_rng.uniform(0.02, 0.12), 3)
sensitivity, specificity = exercise_rng.uniform(0.75, 0.97, 2).round(3).tolist()
print(f"{case_rate = }, {sensitivity = }, {specificity = }")

# %% tags=["starter"]
predictive_values = ...  # A list, to 4 decimals: the positive, then the negative predictive value.

# %% tags=["solution"]
# Solution
true_positives = case_rate * sensitivity
false_positives = (1 - case_rate) * (1 - specificity)
true_negatives = (1 - case_rate) * specificity
false_negatives = case_rate * (1 - sensitivity)
predictive_values = [
    true_positives / (true_positives + false_positives),
    true_negatives / (true_negatives + false_negatives),
]
print(np.round(predictive_values, 4))

# %% [markdown] tags=["solution"]
# **Explanation**
#
# At a low [prevalence](../book/glossary.md#term-prevalence), most patients can only give false positives, so a few percentage points of
# specificity change the positive predictive value greatly. A pilot study is too small to measure those
# few points. The negative predictive value is high for almost any model, since most masses are benign.

# %% tags=["check"]
# Self-check
likelihood_ratios = np.array([sensitivity / (1 - specificity), (1 - sensitivity) / specificity])
odds = case_rate / (1 - case_rate) * likelihood_ratios
expected = [odds[0] / (1 + odds[0]), 1 / (1 + odds[1])]
check(predictive_values, expected, tolerance=1e-4, hint="Use Bayes' rule, with the prevalence.")

# %% [markdown] tags=["exercise"]
# ### Three classes
#
# `confusion` counts the held-out predictions of a study of three tumour types, with a row for each true
# class and a column for each predicted one. The first type is by far the commonest. Compute the
# accuracy and the balanced accuracy. Which would you report?

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 3])
confusion = exercise_rng.integers(2, 12, (3, 3)) + np.diag([exercise_rng.integers(90, 150), 9, 4])
print(f"confusion =\n{confusion}")

# %% tags=["starter"]
accuracies = ...  # A list of fractions, to 4 decimals: the accuracy, then the balanced accuracy.

# %% tags=["solution"]
# Solution
recalls = confusion.diagonal() / confusion.sum(axis=1)
accuracies = [confusion.trace() / confusion.sum(), recalls.mean()]
print(np.round(accuracies, 4), "from recalls of", recalls.round(2))

# %% [markdown] tags=["solution"]
# **Explanation**
#
# The accuracy mostly describes the commonest class. Report the balanced accuracy, whose chance level
# here is one third, and each class's recall beside it.

# %% tags=["check"]
# Self-check
true_class, predicted_class = np.divmod(np.arange(9).repeat(confusion.ravel()), 3)
expected = [
    np.mean(true_class == predicted_class),
    balanced_accuracy_score(true_class, predicted_class),
]
check(accuracies, expected, tolerance=1e-4, hint="Divide each diagonal count by its row's total.")

# %% [markdown]
# ## Further reading
#
# - [Collins et al. (2024)](../book/references.bib#collins2024) give TRIPOD+AI, the checklist for reporting a clinical prediction model.
# - [Kaufman et al. (2012)](../book/references.bib#kaufman2012) define data leakage, with examples of columns that give away the label.
#   [Kapoor and Narayanan (2023)](../book/references.bib#kapoor2023) survey it across the sciences.
# - [Van Calster et al. (2019)](../book/references.bib#vancalster2019) explain why calibration matters, and how to assess it.
