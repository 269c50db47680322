# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   presets:
#     course:
#       iterations: 8
#       sizes:
#       - 10
#       - 20
#       - 40
#       - 70
#       - 100
#       - 300
#       - 600
#     small:
#       iterations: 2
#       k: 1
#       n_features: 10
#       sizes:
#       - 10
#     unusual:
#       C: 0.1
#       bootstrap_samples: 7
#       folds: 3
#       iterations: 5
#       k: 12
#       n_features: 13
#       seed: 7
#       sizes:
#       - 333
#       - 21
#       - 77
#       - 45
# ---

# %% [markdown]
# # Reproducibility scorecard
#
# "Did it reproduce?" is seldom a question with one answer. A paper makes dozens of claims, some as
# numbers and some as a turn of phrase, and a rerun will bear out some of them and not others.
#
# So we list the claims one by one. Each gets a measurement and a verdict, and the verdict comes
# from a fixed rule. This chapter scores [Larracy et al. (2021)](../book/references.bib#larracy2021), whose experiments you have just
# seen, and [Zheng and Jin (n.d.)](../book/references.bib#zheng_jin), whose experiments come next.

# %% [markdown] tags=["objectives"]
# - Turn a sentence of a paper into a measurement and a range of values that would agree with it.
# - Tell "not reproduced" from "inconclusive".
# - Say which findings of the two papers you can build on.
# - Compute a confidence interval across independent units.

# %% [markdown] tags=["remove-cell"]
# **Running this notebook.** It needs Python 3.14 or later and the `smallval` package: run
# `pip install .` in a clone of the book's repository. To change the experiment, edit the parameters
# in the next cell and run all cells, or run `papermill THIS.ipynb out.ipynb -p seed 1`. Click a
# folded cell to see its code.

# %% tags=["parameters"]
seed = 0  # Seed of every random draw.
n_features = 50  # Number of features, of which ten are informative.
selector = "ttest"  # Feature selector: ttest, mrmr or sfs. The last two are slow at full scale.
k = 10  # Number of features to select.
classifier = "svm"  # svm, lda, logistic, naive_bayes or forest. Run forest only at a small scale.
C = 1.0  # Inverse regularisation strength of svm, logistic and sfs.
folds = 10  # Number of folds in k-fold cross-validation.
bootstrap_samples = 50  # Number of bootstrap resamples.
iterations = 100  # Number of replicates at each level and sample size.
# Sample sizes of the experiments.
sizes = [10, 20, 30, 40, 50, 60, 70, 80, 90, 100, 150, 200, 250, 300, 350, 400, 450, 500, 550, 600]

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from scipy import stats

import smallval as sv
from smallval.papers import larracy, qvt, results
from smallval.papers.claims import Claim, Estimate, compute_mean_interval, score_claims
from smallval.papers.qvt.gains import estimate_gain
from smallval.plots import ledger as plot
from smallval.plots import use_style
from smallval.teaching import check, figure, parse_list, quiz, say, table
from smallval.teaching.phrases import average_iterations, format_points, join_words

use_style()
sizes = parse_list(sizes, int)
rng = np.random.default_rng(seed)
if iterations < 2 or min(sizes) > 100:
    raise ValueError("iterations must be at least 2, and sizes must have a value of at most 100")
if not 2 <= folds <= min(sizes):
    raise ValueError(f"folds={folds} must be from 2 to the smallest of sizes, {min(sizes)}")

# %% [markdown]
# ## From a claim to a verdict
#
# `larracy.run` repeats the experiments that chapters [3](03_selection.ipynb),
# [4](04_validators.ipynb) and [5](05_curves.ipynb) define, and returns their tables.

# %%
design = {
    "n_features": n_features,
    "selector": selector,
    "k": k,
    "classifier": classifier,
    "C": C,
    "folds": folds,
    "bootstrap_samples": bootstrap_samples,
}
tables = larracy.run(sizes=sizes, iterations=iterations, seed=seed, **design)

# %% [markdown]
# The paper says that on small samples, the test accuracy of [forward selection](../book/glossary.md#term-forward-selection) is 10 to 15
# percentage points below that of the [filters](../book/glossary.md#term-filter). To check that, we must decide two
# things.
#
# *What do we measure?* We take "small" to mean a [sample size](../book/glossary.md#term-sample-size) of at most 100, the paper's
# typical [pilot study](../book/glossary.md#term-pilot-study), and average the difference over those sizes.
#
# *What would count as agreement?* The paper's figure comes from a finite simulation, so it has
# [Monte Carlo error](../book/glossary.md#term-monte-carlo-error) of its own. We allow two percentage points for that, and accept anything
# from 8 to 17.
#
# Our measurement has Monte Carlo error too, so it needs a [confidence interval](../book/glossary.md#term-confidence-interval). The sizes of
# one iteration share their samples, and are not independent. We therefore average within each
# iteration first, and compute the interval across iterations.

# %%
small_studies = tables["selectors"].query("n <= 100")
accuracy = small_studies.pivot_table("test_accuracy", index="iteration", columns="selector")
deficit = (accuracy.ttest + accuracy.mrmr) / 2 - accuracy.sfs

low, high = stats.ttest_1samp(deficit, 0).confidence_interval()
print(f"{deficit.mean():.3f} ({low:.3f} to {high:.3f})")

# %% [markdown] tags=["slide"]
# The verdict compares the 95% confidence interval with the accepted range. This is the logic of an
# equivalence test ([Lakens, 2017](../book/references.bib#lakens2017)): agreement must be shown, and a noisy measurement that fails
# to contradict the paper does not count.
#
# | The interval lies | Verdict |
# |:--|:--|
# | wholly inside the range | reproduced |
# | wholly outside it | not reproduced |
# | across one of its limits | inconclusive |
# | nowhere, as there is nothing to measure | not testable |

# %% [markdown]
# The table `claims` holds the same calculation for every claim of the paper.

# %%
larracy_claims = tables["claims"].set_index("id")
entry = larracy_claims.loc["sfs-deficit"]
print(f"{entry.measured:.3f} ({entry.low:.3f} to {entry.high:.3f}): {entry.verdict}")

# %% tags=["hide-input"]
examples = {
    "sfs-noise": "forward selection's excess of noise features",
    "sfs-deficit": "forward selection's deficit in accuracy",
    "ttest-best": "the t-test's margin over the next selector",
}
plot.plot_claim_intervals(larracy_claims.loc[list(examples)].rename(examples))
figure(
    "Three claims from chapter 3: each measurement with its 95% interval, and the accepted range.",
    alt="Three intervals, each drawn over a shaded accepted range and labelled with its verdict.",
)

# %% [markdown]
# ## Claims of Larracy et al.
#
# We begin with the claims that matter most in practice, and then list them all.


# %% tags=["hide-input"]
def show_claims(claims, caption):
    table(plot.format_claims(claims), caption)


def show_headlines(claims, headlines):
    verdicts = claims.verdict[list(headlines)].map(plot.format_verdict).tolist()
    table(pd.DataFrame({"claim": headlines.values(), "verdict": verdicts}), "The main claims.")


def show_failure_notes(claims):
    failed = claims[(claims.verdict == "not reproduced") & (claims.note != "")]
    statements = failed.claim.str.replace(r" \(.*", "", regex=True)
    notes = []
    for note, group in statements.groupby(failed.note, sort=False):
        others = f", and {len(group) - 1} more" if len(group) > 1 else ""
        notes.append(f"- *{group.iloc[0]}*{others}. {note}")
    if notes:
        say("Notes on the claims that were not reproduced:\n\n" + "\n".join(notes))


def format_counts(claims):
    counts = claims.verdict.value_counts()
    return join_words(f"{counts[name]} {name}" for name in plot.VERDICT_COLORS if name in counts)


# %% tags=["remove-input"]
paper_design = {"n_features": 50, "selector": "ttest", "k": 10, "classifier": "svm", "C": 1.0}
paper_design |= {"folds": 10, "bootstrap_samples": 50}
is_paper_design = design == paper_design and sorted(sizes) == list(larracy.SIZES)
say(f"Of {len(larracy_claims)} claims, we find **{format_counts(larracy_claims)}**.")
if not is_paper_design:
    say(
        "**This run departs from our reading of the paper's design, so it does not score the paper.**"
    )
elif iterations < 100:
    say(f"This run has only {iterations} iterations, so expect more inconclusive verdicts.")

# %% tags=["remove-input", "slide"]
headlines = {
    "low-optimism": "Selecting features on all the samples makes weak data look good",
    "nested-cv-unbiased": "Nested cross-validation is nearly unbiased",
    "nested-cv-best": "It also has the smallest error in a single study (our stricter reading)",
    "all-converge": "With large samples, the choice of validator hardly matters",
    "sfs-overfits": "A wrapper overfits small samples more than a filter does",
    "sfs-deficit": "That costs it 10 to 15 percentage points of test accuracy",
    "curve-rmse-constrained": "A learning curve up to n = 100 forecasts to about 5 percentage points",
}
show_headlines(larracy_claims, headlines)

# %% [markdown]
# ### Feature selection
#
# In the full tables, accuracies and their differences are fractions, so 0.05 is five percentage
# points. The words in brackets after a claim name the quantity that we measured. A row shows extra
# decimals where its verdict depends on them.

# %% tags=["remove-input"]
is_selection = larracy_claims["where"] == "III-A"
show_claims(larracy_claims[is_selection], "The claims tested in chapter 3.")
show_failure_notes(larracy_claims[is_selection])

# %% [markdown]
# ### Validation
#
# What the paper calls the true accuracy of a problem is our [Bayes accuracy](../book/glossary.md#term-bayes-accuracy). We keep
# [true accuracy](../book/glossary.md#term-true-accuracy) for the accuracy of one fitted model on new samples.

# %% tags=["remove-input"]
is_forecast = larracy_claims.index.str.startswith("curve-")
validation_claims = larracy_claims[~is_selection & ~is_forecast]
is_accuracy = ~validation_claims.index.str.contains("correct|cost|distinct")
show_claims(validation_claims[is_accuracy], "The claims on accuracy, from chapters 2 and 4.")
show_claims(validation_claims[~is_accuracy], "The claims on features and cost, from chapter 4.")
show_failure_notes(validation_claims)

# %% [markdown]
# ### Learning curves
#
# The paper asks for [learning curves](../book/glossary.md#term-learning-curve) that converge, but leaves their
# exponent $c$ unconstrained. [Chapter 5](05_curves.ipynb) showed that these are different methods,
# so we score the claims under each. Where the verdicts differ, the disagreement with the paper may
# come from [a choice that we had to make](choices_larracy.ipynb), and not from anything that the
# authors found.

# %% tags=["remove-input"]
constrained_claims = larracy_claims[larracy_claims.index.str.endswith("-constrained")]
global_claims = larracy_claims[larracy_claims.index.str.endswith("-global")]
show_claims(constrained_claims, "The claims tested in chapter 5, with the constrained fit (c < 0).")
show_claims(global_claims, "The same claims, with the global fit (c of either sign).")
n_changed = np.sum(constrained_claims.verdict.to_numpy() != global_claims.verdict.to_numpy())
say(f"The fitter changes {n_changed} of these {len(global_claims)} verdicts.")

# %% [markdown]
# ## Claims of Zheng and Jin
#
# Zheng and Jin propose [QVT](../book/glossary.md#term-qvt), a way to improve any feature selector on small samples.
# [Chapter 8](08_qvt.ipynb) builds it, and chapters [9](09_benchmarks.ipynb) and
# [10](10_controls.ipynb) explain the measures below, so you may want to come back after those. In
# brief, a selector ranks the features, and a classifier is tested with the top two, the top three
# and so on. *Min* and *Max* are the lowest and the highest of those test scores, and *Ave.1* and
# *Ave.2* are two ways to average them. A *gain* is the value with QVT minus the value without it.
#
# The experiment takes too long to run in every build, so we score its stored results, and this
# chapter's parameters do not affect them.
#
# Here the independent units are data sets, so the intervals are computed across data sets. The
# paper leaves [more choices open](../book/choices-qvt.md) than the first one, which makes a
# disagreement harder to attribute.

# %%
stored = results.load("qvt")
qvt_claims = score_claims(qvt.CLAIMS, stored).set_index("id")

# %% tags=["remove-input", "slide"]
say(f"Of {len(qvt_claims)} claims, we find **{format_counts(qvt_claims)}**.")
headlines = {
    "table4-max": "QVT raises the best test score by about 9 percentage points",
    "every-selector": "It helps every selector",
    "better-subset": "It selects a more effective set of features",
    "typical-rows": "Starting from the typical samples is the cause of the gain",
}
show_headlines(qvt_claims, headlines)

# %% [markdown]
# A verdict hides the size of an effect, so here are the two that matter most. We could not obtain
# all the paper's data sets, and ran substitutes for the missing ones. A comparison with a printed
# number uses only the paper's own data sets. Our other results, including those on the
# [home page](intro.ipynb), use the substitutes too, so the same gain appears with two values.

# %% tags=["remove-input"]
own_gain, validated_gain = (
    format_points(Estimate(*qvt_claims.loc[name, ["measured", "low", "high"]]))
    for name in ("table4-max", "better-subset")
)
own_results = qvt.printed.select_comparable(stored["protocol"])
all_results = stored["protocol"][stored["protocol"].n.isin(own_results.n)]
say(f"""
    QVT's gain in the best test score is **{own_gain}** on the paper's own
    {own_results.dataset.nunique()} data sets, and {format_points(estimate_gain(all_results, "max"))}
    on all {all_results.dataset.nunique()}. When the number of features is chosen on separate
    validation data instead of the test set, the gain on all of them is {validated_gain}.
""")

# %% [markdown]
# ### The experiment

# %% tags=["remove-input"]
is_arithmetic = qvt_claims.index.str.startswith("printed-")
show_claims(qvt_claims[~is_arithmetic], "The claims tested in chapters 9 and 10.")
show_failure_notes(qvt_claims[~is_arithmetic])

# %% [markdown]
# ### The printed tables
#
# These claims need no experiment, only arithmetic on the numbers that the paper prints.

# %% tags=["remove-input"]
show_claims(qvt_claims[is_arithmetic], "Arithmetic on the paper's own tables.")
show_failure_notes(qvt_claims[is_arithmetic])

# %% [markdown]
# ## How to read a scorecard

# %% tags=["hide-input"]
plot.plot_verdict_counts(
    {
        "Larracy et al.: feature selection": larracy_claims[is_selection],
        "validation": validation_claims,
        "learning curves, constrained fit": constrained_claims,
        "learning curves, global fit": global_claims,
        "Zheng and Jin: experiment": qvt_claims[~is_arithmetic],
        "printed tables": qvt_claims[is_arithmetic],
    }
)
figure(
    "The verdicts on each part of the two papers.",
    alt=f"""Stacked bars of verdicts. Larracy et al.: {format_counts(larracy_claims)}. Zheng and
    Jin: {format_counts(qvt_claims)}.""",
)

# %% [markdown]
# Do not turn this into a mark out of ten. The claims are neither independent nor equally important,
# and we chose how finely to divide them. The accepted ranges are our judgement too, which is why we
# print them. And among so many 95% intervals a few will miss their target, so a verdict near a
# limit can change with the seed.
#
# For an experiment, "not reproduced" says that *this* implementation of the text gives another
# answer. It does not say that the authors erred. We could check these papers only because they
# describe their methods and print their numbers.
#
# For your own paper, write the scorecard first. For each sentence that you hope to claim, name the
# measurement and the values that would contradict it. Doing so in public, before the experiment, is
# called preregistration. Then publish the code, so that nobody has to guess your rule for ties.
#
# ## Takeaways

# %% tags=["takeaways", "remove-input"]
qualifier = "" if is_paper_design else ", under a changed design"
say(f"""
    - Larracy et al.{qualifier}: {format_counts(larracy_claims)}.
    - Zheng and Jin: {format_counts(qvt_claims)}.
    - A verdict needs a measurement, a confidence interval and a range that counts as agreement.
    - Unstated details can decide a result. The fitter changed {n_changed} of the
      {len(global_claims)} verdicts on learning curves.
""")

# %% [markdown]
# ## Quiz

# %% tags=["remove-input"]
quiz(
    "A paper says that A beats B. You measure A − B as 0.4 percentage points (−0.3 to 1.1). What is "
    "the verdict?",
    right=("Inconclusive", "The interval contains differences of both signs, though small ones."),
    wrong={
        "Reproduced": "Your point estimate has the right sign, but it could well be noise.",
        "Not reproduced": "Your data are quite compatible with the claim.",
    },
)
quiz(
    "You rerun a simulation a million times, and get 5.31 where the paper has 5.18. Is it refuted?",
    right=(
        "Not if the difference is within the paper's own Monte Carlo error",
        "Your interval has shrunk to nothing, but theirs has not.",
    ),
    wrong={
        "Yes, since your interval excludes 5.18": "With enough runs it would exclude any figure "
        "that came from a finite simulation.",
        "No, since a simulation can refute nothing": "It can, when the difference is more than "
        "both errors and the open choices can explain.",
    },
)
quiz(
    "You simulate 100 data sets, and grow each through 20 sizes. How many results are independent?",
    right=("100", "The sizes of one data set share their samples, so their errors are correlated."),
    wrong={
        "2,000": "That would make the confidence interval too narrow.",
        "20": "The sizes are fixed by the design. It is the data sets that are drawn at random.",
    },
)

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### Add a claim
#
# Suppose that a paper says: "With varying discriminability, the bias of holdout is within two
# percentage points." `holdout` is a small experiment on that claim, in which each iteration uses one
# data set at three training sizes. Measure the bias: the mean of `accuracy` minus `model_accuracy`,
# with its 95% interval. `compute_mean_interval` makes an interval from independent values. What is
# your verdict?

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 1])
records = []
for iteration in range(20):
    study = sv.simulate(80, "varying", rng=exercise_rng)
    test = study.draw(20, exercise_rng)
    for size in (40, 60, 80):
        model = sv.LinearSVM().fit(study.X[:size], study.y[:size])
        true_accuracy = study.accuracy(model.coef_[0], model.intercept_[0])
        records.append((iteration, size, model.score(test.X, test.y), true_accuracy))
holdout = pd.DataFrame(records, columns=["iteration", "n", "accuracy", "model_accuracy"])
print(holdout.head(4).round(3))

# %% tags=["starter"]
holdout_bias = ...  # The mean, the lower bound and the upper bound, to four decimals.


# %% tags=["solution"]
# Solution
def measure_bias(tables):
    rows = tables["holdout"]
    errors = rows.accuracy - rows.model_accuracy
    return compute_mean_interval(errors.groupby(rows.iteration).mean())


holdout_bias = measure_bias({"holdout": holdout})
claim = Claim("holdout", "exercise", "Holdout is unbiased", "about 0", (-0.02, 0.02), measure_bias)
print(np.round(holdout_bias, 4), score_claims([claim], {"holdout": holdout}).verdict.item())

# %% [markdown] tags=["solution"]
# **Explanation**
#
# The three rows of an iteration share a test set, so they count as one observation. Twenty are too few
# to confine the bias to two percentage points. Notice, too, what this claim leaves out. It is about
# bias alone, and can be true while every single estimate is wrong by ten percentage points.

# %% tags=["check"]
# Self-check
rows = holdout.set_index("iteration")
expected = average_iterations(rows.accuracy - rows.model_accuracy)
check(holdout_bias, expected, tolerance=1e-4, hint="Average within each iteration first.")

# %% [markdown] tags=["exercise"]
# ### Find the error: a very narrow interval
#
# Each row of `gains` is one data set, and each column is one of its 20 sizes. The true mean gain is
# zero. An analyst pools all the values to get the interval below. What has been counted more than
# once? Compute the half-width of a valid 95% t interval.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 2])
dataset_effects = exercise_rng.normal(0, exercise_rng.uniform(0.03, 0.2), (15, 1))
gains = dataset_effects + exercise_rng.normal(0, 0.01, (15, 20))
pooled = compute_mean_interval(gains)
print(f"{gains.shape = }, pooled interval: {pooled.value:.4f} ± {pooled.high - pooled.value:.4f}")

# %% tags=["starter"]
half_width = ...  # To four decimals.

# %% tags=["solution"]
# Solution
by_dataset = compute_mean_interval(gains.mean(axis=1))
half_width = by_dataset.high - by_dataset.value
print(f"{by_dataset.value:.4f} ± {half_width:.4f}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# Each data set's luck was counted twenty times, as though it were twenty pieces of evidence. This
# error is called pseudoreplication. The folds of a cross-validation are dependent in a similar way,
# which is the subject of [chapter 11](11_intervals.ipynb).

# %% tags=["check"]
# Self-check
expected = stats.t.ppf(0.975, 14) * stats.sem(gains.mean(axis=1))
check(half_width, expected, tolerance=1e-4, hint="There are 15 independent values.")

# %% [markdown] tags=["exercise"]
# ### Predict, then run: the cost of a verdict
#
# A claim is inconclusive. Its 100 iterations gave an interval with the half-width `margin`, and you
# need a half-width of 0.001 to settle it. Guess how many iterations that takes in all. Then work it
# out, ignoring the small change in the t quantile.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 3])
margin = round(exercise_rng.uniform(0.003, 0.009), 5)
print(f"{margin = }")

# %% tags=["starter"]
iterations_needed = ...  # To the nearest integer.

# %% tags=["solution"]
# Solution
iterations_needed = 100 * (margin / 0.001) ** 2
print(f"{iterations_needed:,.0f}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# The [standard error](../book/glossary.md#term-standard-error) falls with the square root of the number of iterations. Before paying
# for them, ask whether a tenth of a percentage point would change anyone's mind. And fix the number
# beforehand: adding iterations until the verdict pleases you, known as optional stopping, is one
# more way to select a lucky result.

# %% tags=["check"]
# Self-check
standard_deviation = margin * np.sqrt(100) / 1.96
expected = (1.96 * standard_deviation / 0.001) ** 2
hint = "Half the width takes four times the iterations."
check(iterations_needed, expected, tolerance=1, hint=hint)

# %% [markdown]
# ## Further reading
#
# - [Lakens (2017)](../book/references.bib#lakens2017) introduces equivalence tests, and how to choose the range that counts as
#   agreement.
# - [Morris et al. (2019)](../book/references.bib#morris2019) explain how to design and report a simulation study, including its Monte
#   Carlo error.
# - [Pineau et al. (2021)](../book/references.bib#pineau2021) report on a conference's reproducibility programme, and give a checklist
#   for machine learning papers.
# - [Kapoor and Narayanan (2023)](../book/references.bib#kapoor2023) survey published results that failed to reproduce because of data leakage.
