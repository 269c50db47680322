# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   presets:
#     course:
#       iterations: 40
#       permutations: 99
#       test_iterations: 100
#     small:
#       iterations: 2
#       n: 20
#       n_features: 10
#       permutations: 1
#       test_iterations: 2
#     unusual:
#       effect: 2.5
#       iterations: 33
#       model: svm
#       n: 47
#       n_features: 333
#       permutations: 50
#       seed: 7
#       test_iterations: 20
# ---

# %% [markdown]
# # Confidence intervals and permutation tests
#
# Your pipeline has no [data leakage](../book/glossary.md#term-data-leakage), and cross-validation gives it a decent score. A reviewer
# now asks for a confidence interval, a p-value and a list of the features that matter. Each request
# has a usual answer. With a few dozen subjects, the usual interval is too narrow, the usual test
# misses real signals, and the usual list is partly noise.
#
# This chapter measures those three faults, and builds the answers that `sv.assess` gives instead.

# %% [markdown] tags=["objectives"]
# - Compute Wilson's interval, and explain why a cross-validation needs a wider one.
# - Measure the coverage of a confidence interval by simulation.
# - Run a permutation test, and explain how the choice of statistic affects its power.
# - Control the family-wise error rate with max-T, and correct an effect size for the winner's curse.

# %% [markdown] tags=["remove-cell"]
# **Running this notebook.** It needs Python 3.14 or later and the `smallval` package: run
# `pip install .` in a clone of the book's repository. To change the experiment, edit the parameters
# in the next cell and run all cells, or run `papermill THIS.ipynb out.ipynb -p seed 1`. Click a
# folded cell to see its code.

# %% tags=["parameters"]
seed = 0  # Seed of every random draw.
n = 40  # Sample size of each pilot study, at least 20.
n_features = 50  # Number of features, informative ones included.
effect = 0.5  # Effect size of each of ten informative features.
effects = []  # One effect size per informative feature. If given, it replaces `effect`.
model = "default"  # The classifier whose intervals are measured: default, svm, logistic or lda.
iterations = 150  # Replicates (simulated pilot studies) in the coverage experiment.
test_iterations = 300  # Replicates of each population in the power experiment.
permutations = 499  # Permutations of the labels in the worked examples.
results = ""  # A directory written by `smallval reproduce calibration`. Empty: the stored tables.

# %% tags=["hide-input"]
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.ticker import PercentFormatter

import smallval as sv
from smallval import inference
from smallval.models import make_model
from smallval.papers import calibration
from smallval.papers.calibration.populations import Simulated
from smallval.papers.claims import compute_mean_interval
from smallval.papers.results import load
from smallval.papers.runner import make_cell_rng
from smallval.plots import study as study_plot
from smallval.plots import use_style
from smallval.plots import validation as plot
from smallval.plots.style import BLUE, GREY, ORANGE, RED
from smallval.teaching import check, explorer, figure, parse_list, quiz, say, table
from smallval.teaching.phrases import choose_by_sign, format_points, join_words

use_style()
effects = parse_list(effects, float) or [effect] * 10
if n < 20 or permutations < 1 or min(iterations, test_iterations) < 2:
    raise ValueError("expected n >= 20, permutations >= 1, and iterations and test_iterations >= 2")
rng = np.random.default_rng(seed)
stored = load(Path(results) if results else "calibration")
format_rate = "{:.1%}".format

# %% [markdown]
# ## A confidence interval for a proportion
#
# Start with the easy case. A model that has already been fitted is tested on 20 new subjects, and
# classifies 18 correctly. Its [true accuracy](../book/glossary.md#term-true-accuracy) need not be 90%. A model with a true accuracy of
# 80% would do that well quite often, and one with 50% almost never. A [confidence interval](../book/glossary.md#term-confidence-interval)
# collects the true accuracies that are compatible with what we saw.
#
# The subjects are independent, so the number of correct predictions is binomial. If the true
# accuracy is $q$, the accuracy $\hat q$ observed on $m$ subjects has a [standard error](../book/glossary.md#term-standard-error) of
# $\sqrt{q(1 - q)/m}$.

# %% [markdown] tags=["slide"]
# The 95% *score interval* of [Wilson (1927)](../book/references.bib#wilson1927) contains every $q$ that lies within 1.96 of its
# own standard errors from $\hat q$:
#
# $$|\hat q - q| \le 1.96 \sqrt{\frac{q(1 - q)}{m}}.$$

# %% [markdown]
# Squaring gives a quadratic in $q$, whose two roots are the bounds. We can also simply try every $q$.

# %%
q_hat = 18 / 20
q = np.linspace(0, 1, 100_001)
compatible = q[np.abs(q_hat - q) <= 1.96 * np.sqrt(q * (1 - q) / 20)]
print(f"by hand:  {compatible.min():.3f} to {compatible.max():.3f}")
print("smallval: {:.3f} to {:.3f}".format(*inference.compute_wilson_interval(q_hat, 20)))

# %% [markdown]
# The more familiar *Wald interval*, $\hat q \pm 1.96 \sqrt{\hat q(1 - \hat q)/m}$, puts $\hat q$ in place of $q$ under
# the root. Here it would reach 103%, and for a perfect score it would have no width at all. Wilson's
# interval has neither fault, so we build on it.
#
# ## Why cross-validation is harder
#
# A [pilot study](../book/glossary.md#term-pilot-study) has no subjects to spare for a test set. We cross-validate, and then publish
# the *final model*, which is fitted to all the subjects. So the quantity that the interval should
# contain is the final model's true score on new subjects. Our score is the
# [balanced accuracy](../book/glossary.md#term-balanced-accuracy), the mean of [sensitivity](../book/glossary.md#term-sensitivity) and [specificity](../book/glossary.md#term-specificity).
#
# Here is one simulated pilot study. Unless you change `model`, its classifier is that of `assess`,
# `SmallSampleClassifier`, which [chapter 15](15_models.ipynb) explains. For now it is enough to know
# that it has nothing to tune, and learns everything from its training set. `cross_validate` runs
# stratified 10-fold [cross-validation](../book/glossary.md#term-cross-validation) several times, with different folds.

# %%
population = Simulated("live", n, n_features, tuple(effects))
classifier = make_model(model)

pilot = population.draw_pilot(rng)
result = inference.cross_validate(pilot.X, pilot.y, model=classifier, rng=rng)
print(f"first ten folds: {result.compute_split_scores('balanced_accuracy')[:10].round(2)}")
print(f"estimate:        {result.balanced_accuracy:.3f}")
print(f"true score:      {pilot.compute_true_scores(classifier, 2000).balanced_accuracy:.3f}")

# %% [markdown]
# The last line uses 2,000 new subjects of each class, which only a simulation can supply.
#
# It is tempting to treat the ten folds' scores as ten independent measurements, and to compute a
# t interval from them. But suppose that two patients happen to be unusually alike. Each is in the
# training set when the other is tested, so they tend to be classified both correctly or both
# incorrectly. Every subject is used for training and for testing, so the folds' errors are
# correlated. An accident of sampling moves *all* the folds in the same direction, and the differences
# between the folds cannot reveal it.

# %% [markdown] tags=["slide"]
# Let $k$ fold scores each have [variance](../book/glossary.md#term-variance) $\sigma^2$, and correlation $\rho$ with each other.
# Then their mean $\bar a$ and their sample variance $s^2$ satisfy
#
# $$\operatorname{Var}(\bar a) = \frac{\sigma^2}{k}\bigl(1 + (k - 1)\rho\bigr),$$
#
# $$\operatorname{E}\left[\frac{s^2}{k}\right] = \frac{\sigma^2}{k}(1 - \rho).$$
#
# A positive correlation raises the true variance, and *lowers* its usual estimate.

# %% [markdown]
# With ten folds, a correlation of only 0.1 makes the true variance more than twice the estimated
# one. Nor can we estimate $\rho$ from the folds: [Bengio and Grandvalet (2004)](../book/references.bib#bengio2004) proved that no estimator of
# this variance is unbiased for all distributions. Repeating the cross-validation does not solve the
# problem either. It averages over the choice of folds, but the subjects stay the same.
#
# ### Three baselines
#
# These are the intervals that you are most likely to meet.
#
# - **t over folds** is the t interval from one cross-validation, with standard error $s/\sqrt{k}$.
# - **Corrected t** uses all $J$ splits of a repeated cross-validation. The plain standard error,
#   $s/\sqrt{J}$, would shrink to zero as repeats were added. [Nadeau and Bengio (2003)](../book/references.bib#nadeau2003) allow for the
#   overlap of the training sets with $s \sqrt{1/J + 1/(k - 1)}$. That is larger than $s/\sqrt{k}$,
#   but its t quantile has more degrees of freedom and so is smaller. The result need not be wider
#   than t over folds.
# - **Wilson** treats the subjects as an independent test set.
#
# For the last of these we need the number of trials behind a *balanced* accuracy. With $n_0$ and
# $n_1$ subjects in the two classes, and a true [recall](../book/glossary.md#term-recall) of $q$ in each, the mean of the two
# recalls has variance $q(1 - q)(1/n_0 + 1/n_1)/4$. That is the variance of a proportion at an
# [effective sample size](../book/glossary.md#term-effective-sample-size) of
#
# $$m = \frac{4}{1/n_0 + 1/n_1}.$$
#
# With equal classes, $m$ is the number of subjects. With unequal ones it is less, and never reaches
# four times the smaller class.

# %% tags=["definition"]
import numpy as np
from scipy import stats

from smallval import inference


def compute_fold_interval(result, subject):
    k = inference.choose_fold_count(result.y, subject)
    scores = result.compute_split_scores("balanced_accuracy")[:k]
    margin = stats.t.ppf(0.975, k - 1) * scores.std(ddof=1) / np.sqrt(k)
    return scores.mean() - margin, scores.mean() + margin


def compute_corrected_interval(result, subject):
    k = inference.choose_fold_count(result.y, subject)
    scores = result.compute_split_scores("balanced_accuracy")
    standard_error = scores.std(ddof=1) * np.sqrt(1 / len(scores) + 1 / (k - 1))
    margin = stats.t.ppf(0.975, len(scores) - 1) * standard_error
    return scores.mean() - margin, scores.mean() + margin


def compute_binomial_interval(result, subject):
    effective_size = inference.summarize_predictions(result, subject).n
    return inference.compute_wilson_interval(result.balanced_accuracy, effective_size)


BASELINES = {
    "folds": compute_fold_interval,
    "corrected": compute_corrected_interval,
    "wilson": compute_binomial_interval,
}

# %% [markdown]
# ### The interval that `assess` reports
#
# A single study cannot estimate the correlation, but simulations can show how much it usually
# matters. Survey statisticians call the ratio of an estimate's true variance to its variance under
# independent sampling the *design effect*, $D$. Multiplying the variance by $D$ is the same as
# dividing the sample size by it, so the correction fits into Wilson's interval.

# %% [markdown] tags=["slide"]
# For a cross-validated balanced accuracy $\hat q$, `assess` reports Wilson's interval for $m/D$ trials:
# every $q$ with
#
# $$|\hat q - q| \le 1.96 \sqrt{\frac{D\, q(1 - q)}{m}}.$$

# %% [markdown]
# The value of $D$ comes from simulation, not from a theorem, so the rule is a heuristic and we will
# have to test it. There are two further adjustments.
#
# - The upper bound is never below 50%. A score far below chance is sampling error, and does not mean
#   that the model is reliably wrong.
# - The *boundary rule* raises the upper bound to 100% if the $m/D$ trials contain less than one error,
#   and lowers the lower bound to 0 if they contain less than one success. Averaging over repeats can
#   give a fraction of an error, which is no reason to rule out a perfect final model.

# %%
D = inference.DESIGN_EFFECT
m = 4 / (1 / np.bincount(pilot.y)).sum()
low, high = inference.compute_wilson_interval(result.balanced_accuracy, m / D)
high = 1 if (1 - result.balanced_accuracy) * m / D < 1 else max(high, 0.5)
scores = inference.compute_scores(result)

print(f"D = {D}, so {m:.1f} subjects count as {m / D:.1f} trials")
print(f"by hand:  {low:.3f} to {high:.3f}")
print(f"smallval: {scores.balanced_accuracy.low:.3f} to {scores.balanced_accuracy.high:.3f}")

# %% [markdown]
# Sensitivity and specificity are proportions of one class, so they use the same $D$, with that class's
# number of subjects in place of $m$. The [AUC](../book/glossary.md#term-auc) is a proportion of *pairs* of subjects, one from
# each class. Pairs that share a subject are correlated even in an independent test set, and
# [Hanley and McNeil (1982)](../book/references.bib#hanley1982) approximate the resulting variance. We multiply that by a design effect of its
# own, and use Wilson's interval for the number of trials that has the same variance.

# %%
print(f"design effect of the AUC: {inference.AUC_DESIGN_EFFECT}")
for name, (estimate, low, high) in scores._asdict().items():
    print(f"{name:17} {estimate:.2f} ({low:.2f} to {high:.2f})")

# %% [markdown]
# ## Measuring coverage
#
# One pilot study cannot show whether an interval is right. "95%" is a claim about many studies: the
# interval should contain the true score in 95% of them. The fraction in which it does is its
# [coverage](../book/glossary.md#term-coverage), and a simulation can measure it. Each [replicate](../book/glossary.md#term-replicate) cross-validates one pilot
# study, computes each interval, and scores the final model on a large test set.

# %% tags=["definition"]
import numpy as np

from smallval import inference


def run_coverage_replicate(pilot, classifier, intervals, rng):
    """Return the final model's true scores, the cross-validated ones, and each interval's bounds."""
    n_subjects = pilot.subject.max() + 1
    truth = pilot.compute_true_scores(classifier, test_class_size=max(200, 6 * n_subjects))
    result = inference.cross_validate(pilot.X, pilot.y, pilot.subject, classifier, rng)

    row = {f"true_{name}": value for name, value in truth._asdict().items()}
    row |= inference.summarize_predictions(result, pilot.subject)._asdict()
    for name, compute_interval in intervals.items():
        low, high = np.clip(compute_interval(result, pilot.subject), 0, 1)
        row |= {f"{name}_low": low, f"{name}_high": high}
    return row


# %% [markdown]
# The design is the `population` above and this dictionary of intervals. Add a function of your own
# to it, or give the population `prevalence=0.2` or `correlation=0.5`, and the next figure and table
# will follow.


# %%
def compute_assess_interval(result, subject):
    interval = inference.compute_scores(result, subject).balanced_accuracy
    return interval.low, interval.high


intervals = BASELINES | {"assess": compute_assess_interval}

coverage_rng = make_cell_rng("coverage", seed)
replicates = pd.DataFrame(
    run_coverage_replicate(population.draw_pilot(coverage_rng), classifier, intervals, coverage_rng)
    for _ in range(iterations)
)

# %% tags=["hide-input"]
labels = {name: calibration.coverage.METHOD_LABELS.get(name, name) for name in intervals}
truth = replicates.true_balanced_accuracy
errors = (replicates.sensitivity + replicates.specificity) / 2 - truth
lows = pd.DataFrame({labels[name]: replicates[f"{name}_low"] - truth for name in intervals})
highs = pd.DataFrame({labels[name]: replicates[f"{name}_high"] - truth for name in intervals})
covers = (lows <= 0) & (highs >= 0)

order = errors.sort_values().index[np.linspace(0, iterations - 1, min(50, iterations), dtype=int)]
titles = [f"{label}: coverage {covers[label].mean():.0%}" for label in covers]
axes = plot.make_panels(titles, columns=2, height=2.0, sharey=True)
for index, (ax, label) in enumerate(zip(axes, covers, strict=True)):
    colors = np.where(covers[label][order], BLUE, RED)
    widths = np.where(covers[label][order], 1, 2)
    ax.vlines(range(len(order)), lows[label][order], highs[label][order], colors, linewidth=widths)
    plot.format_points_axis(ax, "bounds − true score")
    ax.set(xticks=[], ylabel="" if index % 2 else ax.get_ylabel())
axes[0].figure.supxlabel("replicates, in order of the estimate's error", fontsize="medium")
figure(
    f"""The 95% confidence intervals relative to the true balanced accuracy; n = {n}. Thick red
    intervals miss it. The panels show {len(order)} replicates, evenly spaced in order of error, and
    the titles give the coverage in all {iterations}.""",
    alt="A panel for each method, of vertical intervals around a zero line, with misses in red.",
)

# %% tags=["remove-input", "slide"]
bounds = zip(*inference.compute_wilson_interval(covers.mean(), iterations), strict=True)
live_summary = {
    "coverage": covers.mean().map(format_rate),
    "Monte Carlo interval": [f"{low:.0%} to {high:.0%}" for low, high in bounds],
    "mean width": (highs - lows).mean().map(format_rate),
}
table(
    pd.DataFrame(live_summary).rename_axis("interval"),
    f"Coverage and width of the 95% intervals in {iterations} replicates.",
)

# %% tags=["remove-input"]
independent_error = np.sqrt((truth * (1 - truth) / replicates.n).mean())
rmse = np.sqrt((errors**2).mean())
say(f"""
    If the subjects were an independent test set, the estimate would have a standard error of
    {100 * independent_error:.1f} percentage points. Its root mean squared error in these replicates
    is {100 * rmse:.1f}. That implies a design effect of **{(rmse / independent_error) ** 2:.1f}** in this
    population, where the rule assumes {D}.
""")

# %% [markdown]
# The design effect differs between populations, and a pilot study does not reveal its own. A rule with
# one constant has to allow for the larger ones.

# %% [markdown]
# ## Coverage in other populations
#
# Any rule can be tuned to one simulation. The book's *calibration study* therefore runs the same
# replicate function, with the default classifier, in many *scenarios*. The simulated ones have few
# features or many, no signal or a strong one, correlation, heavy tails, rare cases and repeated
# measurements. The others draw pilot studies from real data sets, and test each final model on the
# remaining samples. The design effects were chosen on the very replicates of the *development*
# scenarios that we report, so our coverage there may be optimistic. The *held-out* scenarios played no
# part in that choice. They did, however, expose a fault: coverage was poor on real data sets where the
# model is almost perfect. We added the boundary rule with those results in view, so the held-out
# figures are no longer a fully independent test. We also give them without it.
#
# The study adds a fourth baseline. [Bates et al. (2024)](../book/references.bib#bates2024) estimate the error of a cross-validation with
# a second cross-validation inside it. That takes hundreds of fits, so only a subset of the replicates
# has this interval, too few to give its coverage in a single scenario.

# %%
coverage = calibration.coverage.summarize_scenarios(stored)

# %% tags=["hide-input"]
accuracy_coverage = coverage[coverage.score == "balanced_accuracy"]
complete = accuracy_coverage[accuracy_coverage.method != "Bates et al."]
role_colors = dict(zip(stored["scenarios"].role.unique(), [BLUE, ORANGE], strict=False))
axes = plot.make_panels(["", ""], height=3.0, sharey=True)
for ax, measure in zip(axes, ["coverage", "width"], strict=True):
    options = {"hue": "role", "palette": role_colors, "dodge": True, "jitter": False, "alpha": 0.5}
    sns.stripplot(complete, x=measure, y="method", ax=ax, **options)
    ax.set(xlabel=measure.replace("width", "mean width"), ylabel="")
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.get_legend().remove()
axes[0].axvline(0.95, color="black", linestyle=":", linewidth=1.1, label="nominal 95%")
plot.add_legend(axes[0])
figure(
    "Coverage and mean width of 95% intervals for balanced accuracy. Each dot is one scenario.",
    alt="Strips of dots for four methods, showing coverage beside a line at 95%, and width.",
)


# %% tags=["remove-input", "slide"]
def summarize_coverage(groups):
    return groups.agg(
        **{
            "mean coverage": ("coverage", "mean"),
            "lowest coverage": ("coverage", "min"),
            "mean width": ("width", "mean"),
        }
    )


by_method = summarize_coverage(accuracy_coverage.groupby("method", sort=False))
by_method.loc["Bates et al.", "lowest coverage"] = np.nan
table(
    by_method.map(format_rate, na_action="ignore").rename_axis("interval"),
    f"Five intervals for balanced accuracy, over all {coverage.scenario.nunique()} scenarios.",
)

# %% tags=["remove-input"]
own = coverage[coverage.method == "assess"]
own_accuracy = own[own.score == "balanced_accuracy"]
worst = own_accuracy.loc[own_accuracy.coverage.idxmin()]
stored_bounds = calibration.coverage.tabulate_intervals(stored)
stored_bounds = stored_bounds.query("method == 'assess' and score == 'balanced_accuracy'")
is_above = stored_bounds.truth > stored_bounds.high + 1e-9
is_below = stored_bounds.truth < stored_bounds.low - 1e-9
upper_bounds = inference.compute_wilson_interval(own_accuracy.coverage, own_accuracy.pilots)[1]
say(f"""
    Our target was a coverage of at least 93% in every scenario. The interval of `assess` is below
    that in {(own_accuracy.coverage < 0.93).sum()} of the {len(own_accuracy)}, and below it by more
    than Monte Carlo error in **{(upper_bounds < 0.93).sum()}**. Its lowest coverage is
    {worst.coverage:.1%}, in {worst.pilots} replicates of "{worst.scenario}". Its mean width is
    **{100 * own_accuracy.width.mean():.0f} percentage points**.

    The true score is above the interval in {is_above.mean():.1%} of all replicates. It is below the
    interval, which is the error that flatters a model, in {is_below.mean():.1%}.
""")

# %% [markdown]
# Read the lowest coverage with care. It is the minimum of many noisy rates, so it would fall well
# below 95% even if every scenario's true coverage were exactly 95%. The true scores are estimates
# too, especially where a small real data set leaves few samples to test on, and their error counts
# against every interval.
#
# The practical lesson is the width. It is far larger than the usual difference between two
# classifiers, and a rule that is safe in the hard scenarios is wider than necessary in the easy ones.
# The next table gives all four scores that `assess` reports.

# %% tags=["remove-input"]
score_labels = {
    "balanced_accuracy": "balanced accuracy",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "auc": "AUC",
}
ordered = pd.concat(own[own.score == score] for score in score_labels)
row_labels = ordered.score.map(score_labels) + ", " + ordered.role
table(
    summarize_coverage(ordered.groupby(row_labels.rename("score"), sort=False)).map(format_rate),
    "The four intervals of `assess`, in the development and in the held-out scenarios.",
)

# %% tags=["remove-input"]
pilot_sizes = stored["coverage"].n[stored_bounds.pilot].to_numpy()
plain_low, plain_high = inference.compute_wilson_interval(stored_bounds.estimate, pilot_sizes / D)
plain_covers = stored_bounds.truth.between(plain_low - 1e-9, plain_high.clip(0.5) + 1e-9)
held_out_names = own_accuracy.scenario[own_accuracy.role != "development"]
plain_coverage = plain_covers.groupby(stored_bounds.scenario).mean()[held_out_names]
shortfalls = own[inference.compute_wilson_interval(own.coverage, own.pilots)[1] < 0.93]
shortfall_phrases = [
    f'{score_labels[row.score]} in "{row.scenario}" ({row.coverage:.0%})'
    for row in shortfalls.itertuples()
]
say(f"""
    Without the boundary rule, the held-out coverage of balanced accuracy is
    {plain_coverage.mean():.1%} on average, and {plain_coverage.min():.1%} at its lowest
    ("{plain_coverage.idxmin()}"). With it, and counting all scores and scenarios, these coverages
    are below 93% by more than Monte Carlo error: {join_words(shortfall_phrases)}.
""")

# %% tags=["remove-input"]
explorer(
    complete.rename(columns={"width": "mean width"}).melt(
        ["scenario", "method"], ["coverage", "mean width"], "measure"
    ),
    x="method",
    y="value",
    controls=["scenario", "measure"],
    shared_y=False,
    y_format=".0%",
    labels={
        "method": "Interval",
        "scenario": "Scenario",
        "measure": "Measure",
        "value": "Coverage or mean width",
    },
    caption="""Intervals for balanced accuracy in the scenario nearest to your study. A simulated
    scenario is named by its subjects x features, and its effect sizes.""",
)

# %% [markdown]
# ## The permutation test
#
# The reviewer's second question is whether the classifier beats chance. The *null hypothesis* is that
# the features are independent of the label. If so, the observed labels are just one more random
# ordering, and should score no better than any other. A [permutation test](../book/glossary.md#term-permutation-test)
# ([Ojala and Garriga, 2010](../book/references.bib#ojala2010)) permutes the labels many times, and repeats the *whole* analysis on each
# permutation, feature selection included. The resulting scores form the [null distribution](../book/glossary.md#term-null-distribution).

# %% [markdown] tags=["slide"]
# If $b$ of $B$ permutations give a statistic at least as large as the observed one, the
# [p-value](../book/glossary.md#term-p-value) is
#
# $$p = \frac{b + 1}{B + 1}.$$

# %% [markdown]
# The 1 counts the observed labels among the permutations, so $p$ is never zero
# ([Phipson and Smyth, 2010](../book/references.bib#phipson2010)). Under the null hypothesis the observed statistic is equally likely to have
# any rank among the $B + 1$, so $p \le 0.05$ in at most 5% of studies. The test is *exact*: its
# [type I error](../book/glossary.md#term-type-i-error) rate is controlled at any sample size, and for any statistic. Correlated folds
# do no harm here, because the permutations have them too.
#
# The usual statistic is the score of one cross-validation. We try it with `PilotModel`, which
# follows the earlier chapters: it selects ten features by t-test, and fits a linear [SVM](../book/glossary.md#term-svm).


# %%
def compute_cv_accuracy(X, y):
    cv = sv.StratifiedFolds(10)
    return sv.evaluate(X, y, cv=cv, classifier=sv.PilotModel(), rng=rng).balanced_accuracy


def compute_p_value(observed, null):
    return (np.sum(null >= observed - 1e-9) + 1) / (len(null) + 1)  # Ties count, despite rounding.


observed = compute_cv_accuracy(pilot.X, pilot.y)
null = np.array(
    [compute_cv_accuracy(pilot.X, rng.permutation(pilot.y)) for _ in range(permutations)]
)
print(f"balanced accuracy {observed:.1%}, p = {compute_p_value(observed, null):.3f}")

# %% tags=["hide-input"]
study_plot.plot_permutation_test(null, observed)
figure(
    f"""The null distribution from {permutations} permutations, and the observed balanced accuracy
    of {observed:.1%}. The best permutation reached {null.max():.1%} with no signal at all.""",
    alt="A histogram of scores with permuted labels, and a vertical line at the observed score.",
)

# %% [markdown]
# `inference.permutation_test` runs this test for any classifier, and `assess` uses it for
# `model="svm"` and for an estimator of your own.
#
# ### The statistic determines the power
#
# Every statistic gives a valid test, but they differ in [power](../book/glossary.md#term-power), the probability of detecting
# a signal that is really there. One cross-validation's accuracy has two weaknesses. First, it depends
# on which folds were drawn. Here are the same data and the same labels with 20 other draws.

# %%
redrawn = [compute_cv_accuracy(pilot.X, pilot.y) for _ in range(20)]
p_values = [compute_p_value(accuracy, null) for accuracy in redrawn]
print(f"balanced accuracy from {min(redrawn):.1%} to {max(redrawn):.1%}")
print(f"p from {min(p_values):.3f} to {max(p_values):.3f}")

# %% [markdown]
# That variation says nothing about the population. It is noise that is added to the statistic, so it
# can only blur the difference between a real signal and none. Worse, it lets the seed decide the
# result. An analyst is tempted to try another, and the smallest of several p-values is not valid.
#
# Second, accuracy is discrete. It counts a prediction that was barely correct the same as one that
# was confidently correct, and so discards evidence ([Rosenblatt et al., 2021](../book/references.bib#rosenblatt2021)).
#
# We can remove the weaknesses one at a time. [Leave-one-out](../book/glossary.md#term-leave-one-out) has no random
# folds, and the squared error of a continuous prediction is not discrete. [Ridge](../book/glossary.md#term-ridge)
# regression on the labels makes both cheap. Its held-out residuals are a linear function $Rt$ of the
# centred labels $t$, and the matrix $R$ depends only on the features and the folds. So one matrix
# serves every permutation, and nothing is refitted.


# %%
def run_ridge_test(X, y, rng, n_folds, statistic):
    """Return the p-value of cross-validated ridge regression. n_folds=None is leave-one-out."""
    Z = stats.zscore(X)
    inverse = np.linalg.inv(Z @ Z.T / Z.shape[1] + np.eye(len(y)))
    fold = rng.permutation(len(y)) % (n_folds or len(y))
    R = np.linalg.solve(inverse * (fold[:, None] == fold), inverse)

    targets = np.vstack([y, rng.permuted(np.tile(y, (99, 1)), axis=1)]) - y.mean()
    values = statistic(targets, predictions=targets - targets @ R.T)
    return compute_p_value(values[0], values[1:])


def compute_accuracy(targets, predictions):
    return (targets * predictions > 0).mean(axis=1)


def compute_negative_mse(targets, predictions):
    return -((targets - predictions) ** 2).mean(axis=1)


# %% [markdown]
# Ridge regression gives every feature the same chance to contribute. That suits a *dense* signal,
# which is spread over many features, but it dilutes a *sparse* one, which lies in a few. We do not
# know beforehand which kind we have, so `inference.association_test` combines three statistics, none
# of which has random folds:
#
# 1. the leave-one-out squared error of ridge regression, for dense signals;
# 2. the same with a radial [kernel](../book/glossary.md#term-kernel), for non-linear ones;
# 3. the mean of the single features' *likelihood ratios*, for sparse ones. Each ratio says how much
#    better a difference between the classes explains that feature than no difference does. It grows
#    very fast with the t statistic, so one strong feature can dominate the mean.
#
# Each is standardised over the permutations, and those that favour a signal are combined into one
# number. Every permutation gets the same treatment, so the test remains exact.
#
# The experiment gives five tests the same pilot studies, from three populations. Each test uses 99
# permutations.


# %%
def run_association_test(X, y, rng):
    return inference.association_test(X, y, rng=rng, permutations=99).p_value


tests = {
    "10-fold accuracy": partial(run_ridge_test, n_folds=10, statistic=compute_accuracy),
    "leave-one-out accuracy": partial(run_ridge_test, n_folds=None, statistic=compute_accuracy),
    "10-fold MSE": partial(run_ridge_test, n_folds=10, statistic=compute_negative_mse),
    "leave-one-out MSE": partial(run_ridge_test, n_folds=None, statistic=compute_negative_mse),
    "association test": run_association_test,
}
signals = {"no signal": "none", "our signal": effects, "one feature": [1.3]}


def run_power_replicate(signal, rng):
    data = sv.simulate(n, signal, n_features, rng=rng)
    return {name: run_test(data.X, data.y, rng) <= 0.05 for name, run_test in tests.items()}


power_rng = make_cell_rng("power", seed)
rejections = {
    name: pd.DataFrame(run_power_replicate(signal, power_rng) for _ in range(test_iterations))
    for name, signal in signals.items()
}

# %% tags=["remove-input", "slide"]
rates = pd.DataFrame({name: frame.mean() for name, frame in rejections.items()})
table(
    rates.map("{:.0%}".format).rename_axis("statistic"),
    f"""Fraction of {test_iterations} replicates with p ≤ 0.05; n = {n}, {n_features} features. With
    no signal this is the type I error rate, and otherwise it is the power. "Our signal" has the
    effect sizes of the coverage experiment. MSE is the mean squared error.""",
)

# %% tags=["remove-input"]
comparisons = [
    ("our signal", "10-fold accuracy", "leave-one-out accuracy", "Removing the random folds"),
    ("our signal", "leave-one-out accuracy", "leave-one-out MSE", "Then replacing accuracy by MSE"),
    (
        "one feature",
        "leave-one-out MSE",
        "association test",
        "With one feature, combining the three statistics",
    ),
]
sentences = []
for signal, before, after, change in comparisons:
    if signal in signals and {before, after} <= tests.keys():
        rejected = rejections[signal].astype(float)
        gain = compute_mean_interval(rejected[after] - rejected[before])
        verdict = choose_by_sign(
            gain, "raises the power", "lowers the power", "has no clear effect"
        )
        sentences.append(f"{change} {verdict}: the difference is {format_points(gain)}.")
say(" ".join(sentences) + " The brackets are 95% Monte Carlo intervals.")

# %% [markdown]
# With the default parameters, it is discreteness that costs power, and the random folds matter
# little. Ridge regression changes little when a few training samples do, so its score depends less on the
# folds than that of a pipeline that selects features. The main benefit of having no random folds is a
# p-value that another analyst can reproduce.
#
# `assess` uses the association test with its default classifier. Note what a small p-value then
# means: the features carry information about the label. It does not show that this classifier, at
# this sample size, makes good use of that information. The confidence interval answers that
# question, and it can still include 50%.

# %%
test = inference.association_test(pilot.X, pilot.y, rng=seed, permutations=permutations)
print(f"p = {test.p_value:.3f}: {test.verdict}")

# %% [markdown]
# The seed now affects only which permutations are drawn. That leaves a Monte Carlo standard error of
# $\sqrt{p(1 - p)/B}$, about 0.007 when $p = 0.05$ and $B = 999$. If the 95% Monte Carlo interval of
# the p-value contains 0.05, another seed could reverse the decision, so the verdict is "borderline".
#
# ### Permute subjects, not samples
#
# The test assumes that the labels are *exchangeable*: under the null hypothesis, every permutation
# is as likely as the observed order. Repeated measurements break that assumption. Here are 30
# subjects with three similar recordings each, and labels that have nothing to do with the recordings.

# %%
subject = np.arange(30).repeat(3)
recordings = rng.normal(size=(30, 50))[subject] + 0.2 * rng.normal(size=(90, 50))
diagnosis = subject % 2

for unit, subjects in {"samples": None, "subjects": subject}.items():
    test = inference.association_test(recordings, diagnosis, subjects, rng=seed)
    print(f"permuting {unit}: p = {test.p_value:.3f}")

# %% [markdown]
# A recording's label can be predicted from the same subject's other recordings. Permuting samples
# destroys that link, so the observed labels look special, and the test finds a signal in noise. Given
# `subjects`, the test holds out and permutes whole subjects. If a subject has both labels, as in a
# before-and-after design, they are permuted within that subject.
#
# ### Type I error and power in other populations
#
# The calibration study compares the association test with the accuracy test of `PilotModel`, which we
# call the *SVM test*. It also runs that test in the usual way, as scikit-learn's
# `permutation_test_score` does by default: with five folds, and ignoring subjects.
# The association test's statistic was chosen on the development scenarios.

# %% tags=["remove-input"]
test_summary = calibration.permutations.summarize_scenarios(stored)
null_scenarios = test_summary[test_summary.signal == 0]
signal_scenarios = test_summary[test_summary.signal == 1]


def tabulate_error_rates(columns):
    is_simulated = null_scenarios.source == "simulated"
    scenario = null_scenarios.scenario.where(is_simulated, "real data, labels permuted")
    rates = null_scenarios.groupby(scenario.str.replace(", none", ""), sort=False)[
        [*columns]
    ].mean()
    return rates.rename(columns=columns).map(format_rate)


test_labels = {
    "significant": "association test",
    "svm_significant": "SVM test",
    "peer_significant": "ignoring subjects",
}
null_count = null_scenarios.pilots.max()
table(
    tabulate_error_rates(test_labels),
    f"""Type I error rates at the 5% level. A simulated scenario has {null_count} replicates, so a
    rate of 5% has a Monte Carlo standard error of {100 * np.sqrt(0.05 * 0.95 / null_count):.1f}
    percentage points.""",
)

# %% [markdown]
# An exact test's measured rate still varies around 5%, and that of a discrete statistic tends to fall
# below it. The real failure is in the last column, where subjects have several samples each. Now for
# the scenarios with a signal.

# %% tags=["hide-input"]
(ax,) = plot.make_panels([""], height=3.6)
for role, rows in signal_scenarios.groupby("role", sort=False):
    marker = "o" if role == "development" else "s"
    ax.plot(
        rows.svm_significant,
        rows.significant,
        marker,
        color=role_colors[role],
        label=role,
        clip_on=False,
    )
ax.axline((0, 0), slope=1, color=GREY, linestyle=":", label="equal power")
ax.set(xlim=(0, 1), ylim=(0, 1), aspect="equal")
ax.set(xlabel="power of the SVM test", ylabel="power of the association test")
ax.xaxis.set_major_formatter(PercentFormatter(1))
ax.yaxis.set_major_formatter(PercentFormatter(1))
ax.legend(loc="lower right")
figure(
    "The power of the two tests at the 5% level. Each point is one simulated scenario with a signal.",
    alt="A scatter plot of one test's power against the other's, with a diagonal line of equality.",
)

# %% tags=["remove-input"]
mean_power = signal_scenarios.groupby("role")[["significant", "svm_significant"]].mean()
power_phrases = [
    f"**{row.significant:.0%}** against {row.svm_significant:.0%} in the {row.Index} scenarios"
    for row in mean_power.itertuples()
]
win_count = (signal_scenarios.significant > signal_scenarios.svm_significant).sum()
say(f"""
    The association test has more power than the SVM test in {win_count} of the
    {len(signal_scenarios)} scenarios. Its mean power is {", and ".join(power_phrases)}.
""")

# %% [markdown]
# ## Multiple testing
#
# The reviewer's third question is which features differ between the classes. A t-test of each feature
# at the 5% level will declare one noise feature in twenty significant. This is the problem of
# [multiple testing](../book/glossary.md#term-multiple-testing). To name features as findings, we want to control the
# [family-wise error rate](../book/glossary.md#term-family-wise-error-rate), the probability of even one false positive among them.
#
# The *Bonferroni correction* does so by dividing the 5% by the number of features. That is stricter
# than necessary when features are correlated, and it relies on the far tail of the t distribution.
# The *max-T* method of [Westfall and Young (1993)](../book/references.bib#westfall1993) avoids both problems by permutation. At least one
# feature exceeds a threshold exactly when the largest does, so we need the null distribution of the
# largest statistic.

# %% [markdown] tags=["slide"]
# On each permutation, record $\max_j |t_j|$ over all the features. A feature's *adjusted p-value*
# compares its own $|t|$ with those maxima, by the same formula as before.


# %%
def compute_t_statistics(y):
    return np.abs(stats.ttest_ind(pilot.X[y == 1], pilot.X[y == 0]).statistic)


t = compute_t_statistics(pilot.y)
maxima = np.array(
    [compute_t_statistics(rng.permutation(pilot.y)).max() for _ in range(permutations)]
)
adjusted = inference.compute_adjusted_p_values(pilot.X, pilot.y, rng=rng, permutations=permutations)

print(f"largest |t|: {t.max():.2f}, unadjusted p = {2 * stats.t.sf(t.max(), len(pilot.y) - 2):.2g}")
print(f"adjusted p by hand:  {compute_p_value(t.max(), maxima):.3f}")
print(f"adjusted p, smallval: {adjusted.min():.3f}")

# %% [markdown]
# The two adjusted p-values differ only because they use different permutations. For the other
# features, `compute_adjusted_p_values` uses the *step-down* form of the method, which leaves the
# stronger features out of the maximum. That gains a little power at the same error rate. It also
# permutes whole subjects. The calibration study compares it with the single-step method above, which
# ignores subjects.

# %% tags=["remove-input"]
table(
    tabulate_error_rates({"any_false": "assess", "peer_any_false": "ignoring subjects"}),
    """Family-wise error rates at the 5% level with no signal: step-down max-T over subjects, and
    single-step max-T over samples.""",
)
say(f"""
    In the scenarios with a signal, the association test detects it in
    {signal_scenarios.significant.mean():.0%} of the replicates, while max-T identifies on average
    **{signal_scenarios.recall.mean():.0%}** of the informative features.
""")

# %% [markdown]
# A small study can often show that there is a signal without being able to say which features carry
# it. "No feature is significant after family-wise correction" is a normal result.
#
# ### The winner's curse
#
# The top feature of a ranking is there partly because of its true effect and partly because of its
# sampling error, so its estimated [effect size](../book/glossary.md#term-effect-size) is too large. This is the
# [winner's curse](../book/glossary.md#term-winner-s-curse). A follow-up study that is planned around that estimate will be too small.
#
# `assess` corrects it by [empirical Bayes](../book/glossary.md#term-empirical-bayes) [shrinkage](../book/glossary.md#term-shrinkage) ([Efron, 2011](../book/references.bib#efron2011)). It estimates
# the distribution of the true effects from all the features together, and reports each feature's
# posterior mean. If the features as a whole look like noise, a large estimate is probably an error,
# and it is shrunk nearly to zero. If many features stand out, it is shrunk less.

# %%
study = sv.assess(pilot.X, pilot.y, pilot.subject, permutations=permutations, rng=seed)

# %% tags=["hide-input"]
ax = study_plot.plot_effects(study.to_dict())
columns = study.effects.feature[: study_plot.MAX_PLOTTED_EFFECTS].str[1:].astype(int)
ax.plot(pilot.effects[columns], range(len(columns)), "k|", markersize=11, markeredgewidth=2)
figure(
    """The pilot study's strongest features. Crosses are the raw effect sizes, circles the shrunk
    ones with their 95% intervals, and black ticks the true ones.""",
    alt="A row for each feature, with its raw effect, its shrunk effect and its true effect.",
)

# %% tags=["remove-input"]
raw_bias, shrunk_bias = (
    f"{signal_scenarios[name].mean():+.2f}".replace("-", "−")
    for name in ("raw_bias", "shrunk_bias")
)
say(f"""
    Over the calibration study's scenarios with a signal, the top feature's raw effect size has a
    bias of **{raw_bias}** standard deviations, and its shrunk one a bias
    of **{shrunk_bias}**. Its 95% interval has a mean coverage of
    {signal_scenarios.effect_covered.mean():.0%}, and of {signal_scenarios.effect_covered.min():.0%}
    in the worst scenario.
""")

# %% [markdown]
# ## Targets and limits of the calibration study
#
# `smallval reproduce calibration` regenerates the stored tables, and this chapter's take about 45
# minutes of CPU time. The study has numerical targets, and
# the next table gives each with its result. A rate measured in a finite number of replicates can miss
# its target by chance, so "within error" marks a miss that Monte Carlo error can explain: the rate's
# 95% interval still reaches the target, in every scenario. Only the lowest coverages and the error
# rates get that allowance.

# %% tags=["remove-input"]
table_names = ["scenarios", "coverage", "permutations"]
targets = calibration.check_targets({name: stored[name] for name in table_names})
verdicts = np.select([targets.met, targets.met_within_error], ["yes", "no, but within error"], "no")
table(
    targets[["measure", "target", "measured"]].assign(met=verdicts),
    "The targets for the intervals and the tests. A negative loss is a gain in every scenario.",
    digits=4,
)
say(f"""
    Of these {len(targets)} targets, {targets.met.sum()} are met, {(targets.met_within_error & ~targets.met).sum()} are missed
    within Monte Carlo error, and **{(~targets.met_within_error).sum()}** are missed outright.
    A coverage scenario has {own.pilots.min()} to {own.pilots.max()} replicates, fewer where a fit
    costs more, and {accuracy_coverage[accuracy_coverage.method == "Bates et al."].pilots.sum()}
    replicates in all have the interval of Bates et al. A power scenario has
    {signal_scenarios.pilots.max()} replicates, each with
    {calibration.permutations.PERMUTATIONS} permutations.
""")

# %% [markdown]
# - We adapted the interval of Bates et al. to balanced accuracy and to subjects, and ran it with ten
#   folds and only ten repeats. More repeats would make its standard error less noisy. All intervals are
#   clipped to between 0 and 1.
# - The real pilot studies have 40 or 100 distinct samples from the data sets of
#   [chapter 9](09_benchmarks.ipynb), or 30 or 80 from those that come with scikit-learn. At least a
#   fifth are from the smaller class.
# - The tests are exact for any classifier, but the stored coverages are those of the default one.
#   Set the `model` parameter to measure another.
# - The intervals describe new subjects from the same population. They do not allow for a change of
#   hospital or scanner, which needs [external validation](../book/glossary.md#term-external-validation).
#
# ## Takeaways

# %% [markdown] tags=["takeaways"]
# - The folds of a cross-validation are correlated, so an interval that treats the folds or the
#   subjects as independent tends to be too narrow. Check an interval by measuring its coverage.
# - `assess` uses Wilson's interval with a design effect, a constant that was chosen by simulation.
# - The precision of a balanced accuracy is limited by the number of subjects in the smaller class.
# - A permutation test must repeat every step that used the labels, and must permute subjects.
# - Any statistic gives a valid permutation test. A continuous one with no random folds usually has
#   more power than one cross-validation's accuracy.
# - Compare a feature with the best that noise produces, and shrink its effect size before you plan a
#   study around it.

# %% [markdown]
# ## Quiz

# %% tags=["remove-input"]
quiz(
    "You repeat a 10-fold cross-validation 100 times, not 5. What happens to a valid confidence interval?",
    right=("It barely changes", "Repeats average over the choice of folds, not of subjects."),
    wrong={
        "It becomes several times narrower": "That would take new subjects, not the same ones again.",
        "It becomes much wider": "Repeats do no harm. They just say nothing new about the population.",
    },
)
quiz(
    "A study has 5 cases and 500 controls. Which study estimates balanced accuracy about as precisely?",
    right=(
        "10 cases and 10 controls",
        "The effective sample size is 4 / (1/5 + 1/500), just under 20.",
    ),
    wrong={
        "250 cases and 250 controls": "Half of the score is the sensitivity, which rests on 5 subjects.",
        "5 cases and 5 controls": "The extra controls do help: they remove nearly half of the variance.",
    },
)
quiz(
    "The permutation test gives p = 0.002, but no feature is significant after family-wise correction. What do you conclude?",
    right=("There is a signal, but too little data to locate it", "Many weak effects can add up."),
    wrong={
        "The p-value must come from data leakage": "The two tests ask different questions, and can disagree.",
        "The top ten features are the informative ones": "Some of them are likely to be noise features.",
    },
)

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### A perfect score
#
# A model classifies all $m$ subjects of an independent test set correctly. Guess the lower bound
# of its 95% confidence interval, for each $m$ in `test_sizes`. Then solve Wilson's inequality,
# $|\hat q - q| \le 1.96 \sqrt{q(1 - q)/m}$, for $\hat q = 1$, and compute both bounds.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 1])
test_sizes = exercise_rng.integers([10, 50], [40, 150]).tolist()
print(f"{test_sizes = }")

# %% tags=["starter"]
lower_bounds = ...  # Two fractions, to four decimals.

# %% tags=["solution"]
# Solution
lower_bounds = [m / (m + 1.96**2) for m in test_sizes]
print(np.round(lower_bounds, 4))

# %% [markdown] tags=["solution"]
# **Explanation**
#
# With $\hat q = 1$, squaring and dividing by $1 - q$ gives $1 - q \le 1.96^2\, q / m$, so
# $q \ge m / (m + 1.96^2)$. The Wald interval, like a t interval over ten perfect folds, would be
# "100% to 100%".

# %% tags=["check"]
# Self-check
expected = [stats.binomtest(m, m).proportion_ci(method="wilson").low for m in test_sizes]
check(lower_bounds, expected, 1e-4, hint="The standard error uses q, not the observed accuracy.")

# %% [markdown] tags=["exercise"]
# ### Find the leak
#
# This analysis of pure noise has a cross-validation *and* a permutation test, and it still finds a
# signal. Say why. Then compute `null_scores`, one for each of `permuted_labels`, so that they are a
# valid null distribution for `reported_score`. Keep `rng=seed`.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 2])
noise = sv.simulate(40, "none", 1000, rng=exercise_rng)
X_selected = sv.TTest(10).fit_transform(noise.X, noise.y)
reported_score = sv.evaluate(X_selected, noise.y, rng=seed).accuracy
permuted_labels = [exercise_rng.permutation(noise.y) for _ in range(19)]
reported_null = [sv.evaluate(X_selected, y, rng=seed).accuracy for y in permuted_labels]
print(f"{noise.X.shape = }, {reported_score = :.3f}")
print("reported null distribution:", np.round(reported_null, 3), sep="\n")

# %% tags=["starter"]
null_scores = ...  # A list of 19 fractions, to three decimals.

# %% tags=["solution"]
# Solution
null_scores = [
    sv.evaluate(sv.TTest(10).fit_transform(noise.X, y), y, rng=seed).accuracy
    for y in permuted_labels
]
print(np.round(null_scores, 3))

# %% [markdown] tags=["solution"]
# **Explanation**
#
# The features were selected once, with the observed labels, so only the observed labels benefited
# from the [selection bias](../book/glossary.md#term-selection-bias). When each permutation selects its own features, it scores about as
# well. That repairs the p-value. The score itself stays inflated until the selection moves inside the
# cross-validation.

# %% tags=["check"]
# Self-check
expected = [
    sv.evaluate(noise.X, y, selector=sv.TTest(10), select_on="all", rng=seed).accuracy
    for y in permuted_labels
]
check(
    null_scores, expected, 1e-3, hint="Repeat the whole analysis, unchanged, on each permutation."
)

# %% [markdown] tags=["exercise"]
# ### Predict, then run
#
# A data set has `n_noise` independent noise features, and 20 subjects in each class. Guess how often
# at least one feature has a t-test p-value below `threshold`. Then compute that family-wise error rate
# exactly, and confirm it by simulation.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 3])
n_noise = int(exercise_rng.integers(30, 150))
threshold = round(exercise_rng.uniform(0.005, 0.02), 3)
print(f"{n_noise = }, {threshold = }")

# %% tags=["starter"]
error_rate = ...  # The exact rate, to four decimals.

# %% tags=["solution"]
# Solution
error_rate = 1 - (1 - threshold) ** n_noise
cases, controls = np.random.default_rng(seed).normal(size=(2, 20, 500, n_noise))
simulated_rate = (stats.ttest_ind(cases, controls).pvalue.min(axis=1) < threshold).mean()
print(f"exact {error_rate:.4f}, in 500 simulated data sets {simulated_rate:.2f}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# Each feature has its own chance $\alpha$ of a false positive, so with $d$ features the rate is
# $1 - (1 - \alpha)^d$. This is why the threshold must come from the *largest* statistic that noise
# produces.

# %% tags=["check"]
# Self-check
expected = stats.binom.sf(0, n_noise, threshold)
check(error_rate, expected, 1e-4, hint="First find the probability of no false positive at all.")

# %% [markdown]
# ## Further reading
#
# - [Brown et al. (2001)](../book/references.bib#brown2001) compare intervals for a proportion, and show how poorly the Wald interval
#   covers.
# - [Varoquaux (2018)](../book/references.bib#varoquaux2018) shows how large the errors of cross-validation are at small sample sizes,
#   and that the standard error across folds understates them. [Bengio and Grandvalet (2004)](../book/references.bib#bengio2004) give the theory,
#   and [Bates et al. (2024)](../book/references.bib#bates2024) examine which quantity cross-validation estimates.
# - [Ojala and Garriga (2010)](../book/references.bib#ojala2010) describe permutation tests for classifiers. [Rosenblatt et al. (2021)](../book/references.bib#rosenblatt2021) compare
#   the power of accuracy with that of other statistics.
# - [Westfall and Young (1993)](../book/references.bib#westfall1993) is the standard book on multiple testing by resampling.
#   [Efron (2011)](../book/references.bib#efron2011) corrects the winner's curse by empirical Bayes, and [Button et al. (2013)](../book/references.bib#button2013)
#   discuss its consequences for small studies.
