# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   presets:
#     course:
#       iterations: 8
#     small:
#       iterations: 2
#       n: 30
#       n_features: 10
#     unusual:
#       iterations: 3
#       level: low
#       model: svm
#       n: 43
#       n_features: 333
#       seed: 7
#       target: 0.99
# ---

# %% [markdown]
# # Sample size forecasts
#
# Your [pilot study](../book/glossary.md#term-pilot-study) scored 72%, and the grant application asks how many subjects it would
# take to reach 80%. The answer lies on the [learning curve](../book/glossary.md#term-learning-curve), the accuracy as a function of
# the [sample size](../book/glossary.md#term-sample-size), but on a part of it that you have not seen.
# [Chapter 5](05_curves.ipynb) extrapolated the measured curve with a power law, and found how
# unreliable that is. This chapter builds the forecast that `assess` uses instead, and tests it on
# real data, where it works on average and fails in ways that you should know.

# %% [markdown] tags=["objectives"]
# - Derive a learning curve from the distance between the classes and the number of features.
# - Turn one cross-validated score into a forecast with a range, by Bayes' rule.
# - Evaluate a forecast against baselines, by its error and its coverage.
# - Plan a sample size for a target accuracy, or for the width of a confidence interval.

# %% [markdown] tags=["remove-cell"]
# **Running this notebook.** It needs Python 3.14 or later and the `smallval` package: run
# `pip install .` in a clone of the book's repository. To change the experiment, edit the parameters
# in the next cell and run all cells, or run `papermill THIS.ipynb out.ipynb -p seed 1`. Click a
# folded cell to see its code.

# %% tags=["parameters"]
seed = 0  # Seed of every random draw.
n = 60  # Sample size of each pilot study, at least 30.
n_features = 50  # Number of features, informative ones included.
level = "varying"  # Discriminability of ten informative features: low, moderate, high or varying.
effects = []  # One effect size per informative feature. If given, it replaces `level`.
model = "default"  # The classifier in the experiment: default, svm, logistic or lda.
iterations = 20  # Replicates (simulated pilot studies).
target = 0.8  # The balanced accuracy to plan for.
results = ""  # A directory written by `smallval reproduce calibration`. Empty: the stored tables.

# %% tags=["hide-input"]
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter
from scipy import stats

from smallval import inference
from smallval.models import make_model
from smallval.papers.calibration import forecasts as back_test
from smallval.papers.calibration.populations import Simulated
from smallval.papers.results import load
from smallval.papers.runner import make_cell_rng
from smallval.plots import study as study_plot
from smallval.plots import use_style
from smallval.plots.style import BLUE, GREY, ORANGE
from smallval.teaching import check, explorer, figure, parse_list, quiz, say, table

use_style()
effects = tuple(parse_list(effects, float)) or level
if n < 30 or iterations < 2:
    raise ValueError(f"expected n >= 30 and iterations >= 2; got {n} and {iterations}")
rng = np.random.default_rng(seed)
stored = load(Path(results) if results else "calibration")
METHOD_COLORS = {"no change": GREY, "power law": ORANGE, "assess": BLUE}

# %% [markdown]
# ## Why accuracy rises with the sample size
#
# Take two equally frequent classes and $p$ independent normal features of variance 1. The class
# means differ by a vector $d$ of [effect sizes](../book/glossary.md#term-effect-size), whose length $\Delta$ is
# the [Mahalanobis distance](../book/glossary.md#term-mahalanobis-distance). The best classifier projects each sample onto $d$, and
# reaches the [Bayes accuracy](../book/glossary.md#term-bayes-accuracy) $\Phi(\Delta / 2)$, where $\Phi$ is the standard normal
# distribution function.
#
# A real classifier does not know $d$. The simplest one, the nearest mean classifier, projects
# onto the difference $w$ between the two *sample* means. With $n$ subjects, each component of $w$
# has an estimation error of variance $4/n$, so $w$ points in a somewhat wrong direction. The errors
# cancel in the product $w \cdot d \approx \Delta^2$, but they add up in the squared length
# $\|w\|^2 \approx \Delta^2 + 4p/n$. Along $w$, the classes are $w \cdot d / \|w\|$ standard
# deviations apart.

# %% [markdown] tags=["slide"]
# The expected accuracy of the nearest mean classifier is approximately
# ([Raudys and Jain, 1991](../book/references.bib#raudys1991))
#
# $$A(n) = \Phi\left(\frac{\Delta^2}{2\sqrt{\Delta^2 + 4p/n}}\right).$$
#
# The distance $\Delta$ sets the limit of the curve, and the dimension $p$ sets how slowly the curve
# approaches it.

# %% [markdown]
# We can check the formula by simulating the estimation error, here for $\Delta = 2$ and $p = 100$.


# %%
def compute_accuracy(distance, dimension, size):
    return stats.norm.cdf(distance**2 / (2 * np.sqrt(distance**2 + 4 * dimension / size)))


delta = np.full(100, 0.2)
for size in (20, 100, 500):
    w = delta + rng.normal(0, np.sqrt(4 / size), (1000, 100))
    simulated = stats.norm.cdf(w @ delta / np.linalg.norm(w, axis=1) / 2).mean()
    print(f"n = {size:3}: simulated {simulated:.1%}, formula {compute_accuracy(2, 100, size):.1%}")

# %% [markdown]
# ## A Bayesian forecast
#
# A pilot study measures one point of this curve, with error, and the curve has two unknowns. A
# score of 72% may come from a small distance in a few dimensions, which leaves little to gain, or
# from a large distance in many, which leaves a lot. Nor is $p$ simply the number of features:
# correlated features act as fewer, and so do features that the model learns to ignore. We treat it
# as an unknown *effective* dimension, keep every curve that could have given the pilot's score, and
# see where those curves lead.
#
# The formula also leaves something out. With more subjects, a flexible model such as the default
# one, the `SmallSampleClassifier` of [chapter 15](15_models.ipynb), may learn structure that the
# pilot could not show: a rare feature, or a curved boundary. So with $g$ times the pilot's
# subjects, we multiply the error rate $1 - A$ by $g^{-b}$. A *decay exponent* $b$ of 0 leaves the
# formula as it is, and one of 0.3 halves the error rate at ten times the pilot's size. The pilot's
# score says nothing about $b$, so its uncertainty passes straight into the forecast.

# %% [markdown] tags=["slide"]
# 1. **Prior.** Let $\Delta$ be uniform from 0 to 6, and $\log p$ uniform from 5 features to all of
#    them. Let $b$ be 0 for half of the curves, and exponential with mean 0.15 for the others.
# 2. **Likelihood.** Weight each curve by the binomial probability of the pilot's score, given that
#    curve's accuracy at the pilot's training size.
# 3. **Posterior.** At each larger sample size, report the weighted median of the curves, and the
#    range that holds the central 80% of the weight.

# %% [markdown]
# The constants are empirical, and were chosen on the development data described below. There is one
# more: a cross-validated score varies more than a binomial proportion
# ([chapter 11](11_intervals.ipynb)), so the likelihood counts $n / 1.3$ trials. (That chapter's
# $n / 1.8$ aims at coverage in every scenario, and this at coverage on average.)
#
# Here is the whole calculation for a pilot that scored 72% in ten-fold
# [cross-validation](../book/glossary.md#term-cross-validation), where each model is trained on 90% of the subjects.

# %%
score = 0.72
distances = rng.uniform(0, 6, 20_000)
dimensions = np.exp(rng.uniform(np.log(min(5, n_features)), np.log(n_features), 20_000))
decay_exponents = rng.binomial(1, 0.5, 20_000) * rng.exponential(0.15, 20_000)

at_pilot = compute_accuracy(distances, dimensions, 0.9 * n)
likelihood = (at_pilot**score * (1 - at_pilot) ** (1 - score)) ** (n / 1.3)

at_four_times = 1 - (1 - compute_accuracy(distances, dimensions, 4 * n)) * 4**-decay_exponents
np.quantile(at_four_times, [0.5, 0.1, 0.9], weights=likelihood, method="inverted_cdf").round(3)

# %% [markdown]
# These are the forecast at four times the pilot's size, and the ends of its range. The library uses
# a regular grid of curves in place of random ones.

# %%
labels = np.arange(n) % 2
forecast = inference.forecast_accuracy(labels, n_features, accuracy=score)
print(forecast.interpolate([4 * n]).round(3).to_string(index=False))

# %% tags=["hide-input"]
growth = np.geomspace(0.5, 10, 40)
posterior_sample = rng.choice(len(distances), 60, p=likelihood / likelihood.sum())
fig, axes = plt.subplots(1, 2, sharey=True, figsize=(7.2, 3))
for ax, title, rows in zip(
    axes, ["Prior", "Posterior"], [range(60), posterior_sample], strict=True
):
    curves = compute_accuracy(distances[rows], dimensions[rows], n * growth[:, None])
    curves = 1 - (1 - curves) * growth.clip(1)[:, None] ** -decay_exponents[rows]
    ax.plot(n * growth, curves, color=BLUE, alpha=0.3, linewidth=1)
    ax.set(title=title, xlabel="Sample size")
axes[1].fill_between(forecast.sizes, forecast.low, forecast.high, color=ORANGE, alpha=0.25, lw=0)
axes[1].plot(forecast.sizes, forecast.estimate, color=ORANGE, linewidth=2.5)
axes[1].plot(0.9 * n, score, "o", color="black")
axes[0].set_ylabel("Balanced accuracy")
axes[0].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
figure(
    f"""Sixty learning curves drawn before and after seeing a score of {score:.0%} (black dot) from
    {n} subjects and {n_features} features. The orange line and band are the forecast and its 80%
    range.""",
    alt="Two panels of rising curves: spread from 50% to 100% on the left, bunched on the right.",
)

# %% [markdown]
# `assess` adds three details. With unequal classes, $n$ is the [effective sample size](../book/glossary.md#term-effective-sample-size)
# $4 / (1/n_0 + 1/n_1)$. For the default model, the score is the mean of the
# [balanced accuracy](../book/glossary.md#term-balanced-accuracy) and of the accuracy that the [AUC](../book/glossary.md#term-auc) implies,
# $\Phi(\Phi^{-1}(\mathrm{AUC}) / \sqrt{2})$, because that mean is less noisy. And since every curve
# in the prior has some signal, the range is extended down to 50% whenever the score's own 80%
# [confidence interval](../book/glossary.md#term-confidence-interval) includes chance.
#
# The forecast can start *below* the pilot's score. That happens when the AUC is lower than the
# accuracy suggests, or when the score is so near 100% that its error is more likely upward than
# downward. This is regression to the mean, and the report says so. Each curve still rises.

# %% tags=["remove-input"]
grid = pd.concat(
    inference.forecast_accuracy(np.arange(size) % 2, count, percent / 100)
    .interpolate(size * np.array([1, 1.5, 2, 3, 4, 6, 10]))
    .assign(factor=lambda rows: rows.n / rows.n[0], size=size, count=count, percent=percent)
    for size in (20, 50, 100)
    for count in (5, 50, 500, 5000)
    for percent in (55, 65, 75, 85, 95)
)
explorer(
    grid.drop(columns="n"),
    x="factor",
    y="estimate",
    band=("low", "high"),
    controls=["percent", "size", "count"],
    start={"percent": 75, "size": 50, "count": 500},
    labels={
        "factor": "Sample size, as a multiple of the pilot's",
        "estimate": "Balanced accuracy",
        "percent": "Pilot's score (%)",
        "size": "Pilot's sample size",
        "count": "Features",
    },
    y_format=".0%",
    y_limits=(0.5, 1),
    caption="""The forecast and its 80% range. More features leave more to gain, and a larger pilot
    narrows the range.""",
)

# %% [markdown]
# ## Comparing forecasts by simulation
#
# A forecast is useful only if it beats a simpler one. We use two [baselines](../book/glossary.md#term-baseline). *No
# change* predicts that the larger study will score what the pilot did. The *power law* of
# [Larracy et al. (2021)](../book/references.bib#larracy2021) is fitted to cross-validated estimates at 10, 20, 30, ... subjects, with its
# exponent kept negative so that the curve cannot fall. One [replicate](../book/glossary.md#term-replicate) gives the same pilot
# study to all three methods.

# %% tags=["definition"]
import numpy as np

import smallval as sv
from smallval import inference


def run_forecast_replicate(pilot, classifier, sizes, rng):
    """Return the forecast of `assess` with its range, and the two baselines, at each size."""
    X, y, subject = pilot.X, pilot.y, pilot.subject
    result = inference.cross_validate(X, y, subject, classifier, rng)
    scores = inference.compute_scores(result, subject)
    accuracy = scores.balanced_accuracy.estimate
    auc = scores.auc.estimate if isinstance(classifier, sv.SmallSampleClassifier) else None
    n_varying = np.count_nonzero(np.ptp(X, axis=0))
    forecast = inference.forecast_accuracy(y, n_varying, accuracy, auc, subject)

    n_subjects = subject.max() + 1
    curve = sv.learning_curve(
        X,
        y,
        sizes=range(10, n_subjects + 1, 10),
        groups=subject if n_subjects < len(y) else None,
        metric="balanced_accuracy",
        classifier=classifier,
        rng=rng,
    )
    power_law = sv.fit_power_law(curve.n, curve.balanced_accuracy)
    return forecast.interpolate(sizes).assign(no_change=accuracy, power_law=power_law(sizes))


# %% [markdown]
# In a simulation the future is known: the true learning curve is the mean [true accuracy](../book/glossary.md#term-true-accuracy) of
# models trained at each size. The next cell is the design. Give the population `correlation=0.5` or
# `prevalence=0.3`, or change the sizes, and the figure will follow.

# %%
population = Simulated(role="example", n=n, n_features=n_features, effects=effects)
classifier = make_model(model)
future_sizes = [2 * n, 3 * n, 4 * n, 6 * n]

truth = []
for size in future_sizes:
    studies = [population.draw_pilot(rng, size) for _ in range(iterations)]
    true_scores = [study.compute_true_scores(classifier, test_class_size=500) for study in studies]
    truth.append(np.mean([scores.balanced_accuracy for scores in true_scores]))

replicates = []
for index in range(iterations):
    pilot_rng = make_cell_rng("pilot", index, seed)
    pilot = population.draw_pilot(pilot_rng)
    replicates.append(run_forecast_replicate(pilot, classifier, future_sizes, pilot_rng))

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 3, sharey=True, figsize=(7.2, 3))
live_rmse = {}
for ax, (column, method) in zip(axes, back_test.METHOD_LABELS.items(), strict=True):
    curves = np.array([replicate[column] for replicate in replicates])
    live_rmse[method] = 100 * np.sqrt(((curves - truth) ** 2).mean(axis=1)).mean()
    ax.plot(future_sizes, curves.T, color=METHOD_COLORS[method], alpha=0.5, linewidth=1)
    ax.plot(future_sizes, truth, color="black", linewidth=2.5)
    ax.set(title=method, xlabel="Sample size")
axes[0].set_ylabel("Balanced accuracy")
axes[0].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
figure(
    f"Forecasts from {iterations} pilot studies of {n} subjects, and the true curve in black.",
    alt="Three panels, each with a bundle of forecast curves around the same true curve.",
)

# %% tags=["remove-input"]
live_coverage = np.mean([(each.low <= truth) & (each.high >= truth) for each in replicates])
say(f"""
    The root mean squared error ([RMSE](../book/glossary.md#term-rmse)) over the future sizes, averaged over the pilots, is
    {live_rmse["no change"]:.1f} percentage points for no change, {live_rmse["power law"]:.1f} for
    the power law and **{live_rmse["assess"]:.1f}** for `assess`. Its 80% range contains the true
    accuracy in {live_coverage:.0%} of the forecasts. With {iterations} replicates, these figures
    are rough.
""")

# %% [markdown]
# Each method's error has two parts. No change has a negative [bias](../book/glossary.md#term-bias) wherever the curve is
# still rising. All three have a large [variance](../book/glossary.md#term-variance), because they inherit the sampling error of
# the pilot's score: a lucky pilot gives an optimistic forecast. No method can remove that part,
# which is why the range matters more than the line.
#
# ## A back-test on real data
#
# Real features are seldom normal or independent, as the formula assumes. A *back-test* applies a forecast
# to cases whose outcome is known. The calibration study runs the function above on pilots of 40 and
# 100 rows drawn from real data sets: the benchmarks of [chapter 9](09_benchmarks.ipynb), and four
# that are made from scikit-learn's. It finds each true curve by training on 80 to 400 rows and
# testing on others. The method and its constants were chosen on the *development* populations. The
# *held-out* ones are the fairer guide to your own data, but their figures are no longer fully out of
# sample: we added the decay exponent after a forecast without it had proved too low on them.

# %% tags=["remove-input", "slide"]
errors = back_test.summarize_scenarios(stored)
errors["population"] = errors.source + ", " + errors.role
assess_errors = errors[errors.method == "assess"].set_index("scenario")
mean_rmse = 100 * errors.pivot_table("rmse", "population", "method")[list(METHOD_COLORS)]
table(
    mean_rmse,
    f"""Mean RMSE in percentage points, over {len(assess_errors)} scenarios of {assess_errors.pilots.max()} pilot
    studies each.""",
    digits=1,
)

# %% tags=["hide-input"]
rmse = (
    100 * errors.pivot(index="scenario", columns="method", values="rmse").loc[assess_errors.index]
)
fig, axes = plt.subplots(1, 2, sharex=True, sharey=True, figsize=(7.2, 4))
for ax, baseline in zip(axes, ["no change", "power law"], strict=True):
    ax.axline((0, 0), slope=1, color=GREY, linestyle="--", linewidth=1)
    for (source, role), group in assess_errors.groupby(["source", "role"]):
        ax.plot(
            rmse.loc[group.index, baseline],
            rmse.loc[group.index, "assess"],
            "o" if source == "real" else "x",
            color=BLUE if role == "development" else ORANGE,
            markersize=5,
            label=f"{source}, {role}",
        )
    ax.set_xlabel(f"RMSE of {baseline} (percentage points)")
axes[0].set_ylabel("RMSE of assess (percentage points)")
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
figure(
    "Forecast error in each scenario. Below the diagonal, `assess` beats the baseline.",
    alt="Two scatter plots of the error of assess against that of a baseline, with a diagonal.",
)

# %% [markdown]
# We set three targets for the real data before building the method. Its RMSE should be at most 0.8
# of the better baseline's. The [coverage](../book/glossary.md#term-coverage) of its 80% range should be between 75% and 90%. And
# a target accuracy that it calls unlikely, one above the range, should be reached in at most one
# case in ten. We test that on the hardest case: for each pilot, the lowest multiple of 5% above its
# range at the largest size. The table checks the two limits of coverage separately, and the
# development and held-out data separately.

# %% tags=["remove-input"]
targets = pd.DataFrame(back_test.check_targets(stored))
if len(targets):
    table(
        targets[["measure", "target", "measured"]].assign(
            met=targets.met.map({True: "yes", False: "no"})
        ),
        "The forecast's targets on real data.",
    )
    missed = targets[~targets.met]
    say(
        f"**The forecast misses {len(missed)} of these {len(targets)} checks.** For "
        f"{missed.met_within_error.sum()} of them, the 95% interval of the measured rate includes "
        "the target."
        if len(missed)
        else "The forecast passes every check."
    )

# %% tags=["remove-input"]
lowest = assess_errors.nsmallest(6, "coverage")
table(
    (100 * lowest[["coverage", "bias"]]).rename(columns={"coverage": "coverage (%)"}),
    """The scenarios in which the 80% range covers least often. The bias is forecast minus true
    accuracy, in percentage points. A simulated scenario is named subjects x features.""",
    digits=1,
)

# %% tags=["remove-input"]
unlikely = back_test.list_unlikely_targets(stored)
reached = unlikely.scenario[
    unlikely.reached & unlikely.scenario.map(assess_errors.source).eq("real")
]
reached_by_table = reached.str.partition(", n=")[0].value_counts().head(2) if len(reached) else None
say(
    f"No change has the lower RMSE in {(rmse['no change'] < rmse['assess']).sum()} of the "
    f"{len(rmse)} scenarios."
    + (
        f" On real data, {len(reached)} unlikely targets were reached, {reached_by_table.sum()} of "
        f"them on {' and '.join(f'`{name}`' for name in reached_by_table.index)}."
        if len(reached)
        else ""
    )
)

# %% [markdown]
# The forecast fails in two ways. It is too low when a larger study learns a *kind* of structure
# that the pilot's model had barely begun to use, so that the true curve climbs further than even
# the decay exponent makes likely. In `steel_plates_fault` the label is an exact function of six
# indicator features, some of them too rare for a small pilot to learn. In `odd digits` each class
# is a mixture of five digits, so the boundary is far from linear. And the forecast is too high when
# there is no signal at all, because the prior assumes that there is some, and the decay exponent
# adds to that error. That matters more than the targets suggest: published benchmarks usually have
# a signal, and your study may not. Choose a scenario below to see each case.

# %% tags=["remove-input"]
by_size = stored["forecasts"].groupby(["scenario", "n"], sort=False)
quantiles = pd.concat(
    pd.DataFrame(
        {
            "method": method,
            "accuracy": by_size[column].median(),
            "low": by_size[column].quantile(0.1),
            "high": by_size[column].quantile(0.9),
        }
    )
    for column, method in (back_test.METHOD_LABELS | {"truth": "true curve"}).items()
)
explorer(
    quantiles.reset_index(),
    x="n",
    y="accuracy",
    hue="method",
    controls=["scenario"],
    start={"scenario": assess_errors.bias.idxmin()},
    band=("low", "high"),
    colours=METHOD_COLORS | {"true curve": "#009E73"},
    labels={
        "n": "Sample size",
        "accuracy": "Balanced accuracy",
        "method": "Method",
        "scenario": "Scenario",
    },
    y_format=".0%",
    caption="Each method's median forecast, in a band that holds 80% of the pilots' forecasts.",
)

# %% [markdown] tags=["warning"]
# "Unlikely" means that the pilot gives no reason to expect the target, not that the target is
# impossible. The back-test covers the default model, pilots of 40 to 100 subjects and studies of up
# to 400. Another model's forecast starts from its own score, and assumes the same rate of learning.
# Every forecast assumes that new subjects come from the same population.

# %% [markdown]
# ## From a forecast to a sample size
#
# There are two reasons to recruit more subjects: a more accurate model, and a more precise estimate
# of its accuracy. `assess` answers the first for a `target`, by finding where the forecast and the
# ends of its range cross it. It answers the second for the `width` of the 95% confidence interval.

# %%
data = sv.simulate(n, effects, n_features, rng=make_cell_rng("example", seed))
study = sv.assess(data.X, data.y, model=model, permutations=0, target=target, width=0.1, rng=seed)

# %% tags=["hide-input"]
study_plot.plot_forecast(study.to_dict())
figure(
    """One pilot study: its measured learning curve, its score with a 95% confidence interval, and
    its forecast with an 80% range.""",
    alt="Accuracy against sample size: measured points on the left and a shaded band on the right.",
)

# %% tags=["remove-input", "slide"]
say("\n\n".join(f"> {estimate.answer}" for estimate in study.needed))

# %% [markdown]
# The two answers differ in kind. A confidence interval narrows as $1/\sqrt{n}$ whatever the model
# does, so a pilot can plan for a width with some confidence. A learning curve flattens, so near the
# Bayes accuracy one percentage point costs hundreds of subjects, and a target just above it is
# never reached. If you must commit to one number, plan for the width.
#
# `assess` forecasts accuracy up to ten times the pilot's size, and no further. It names no sample
# size for a target if the pilot shows no clear signal, and it makes no forecast if a class has
# fewer than eight subjects.

# %%
rare = sv.simulate(40, "high", prevalence=0.1, rng=rng)
print(sv.assess(rare.X, rare.y, permutations=0, target=0.9, rng=seed).needed[0].answer)

# %% [markdown]
# ## Takeaways

# %% [markdown] tags=["takeaways"]
# - The distance between the classes sets a learning curve's limit, and the effective number of
#   features sets how slowly it gets there. A pilot's score cannot separate the two.
# - A forecast inherits the sampling error of the pilot's score, so always quote its range.
# - Compare a forecast with no change, on data that played no part in its design. On held-out data
#   ours has the lower error, but its range covers too rarely, and too many "unlikely" targets are
#   reached.
# - A sample size is far easier to plan for the width of an interval than for an accuracy.

# %% [markdown]
# ## Quiz

# %% tags=["remove-input"]
quiz(
    "Two pilots of 50 subjects both score 75%, one with 5 features and one with 5,000. Which can "
    "expect the larger gain from more subjects?",
    right=("The one with 5,000", "More of its error is estimation error, which subjects reduce."),
    wrong={
        "The one with 5": "It is probably close to its Bayes accuracy already.",
        "Neither": "The same score can lie on a flat curve or on a steep one.",
    },
)
quiz(
    "A pilot of 30 subjects scores 100%, and the forecast for 60 is 99%. Why?",
    right=("Regression to the mean", "A true accuracy of 97% often gives 30 correct out of 30."),
    wrong={
        "More subjects cause overfitting": "Every curve in the prior rises with the sample size.",
        "The new subjects are harder": "The forecast assumes the same population.",
    },
)
quiz(
    "A pilot of 60 subjects and 2,000 features scores 50%. What does it say about 600 subjects?",
    right=("Little", "Moderate effects would be undetectable at 60, and clear at 600."),
    wrong={
        "They would score 50% too": "That holds if there is no signal, which this cannot establish.",
        "They would score much higher": "More subjects help only if there is a signal to find.",
    },
)

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### Predict, then run
#
# With $\Delta = 2$, the Bayes accuracy is 84%. Guess how many subjects the nearest mean classifier
# needs to reach 80% with $p$ = `dimension` features. Then solve
# $A(n) = \Phi\big(\Delta^2 / (2\sqrt{\Delta^2 + 4p/n})\big)$ for $n$.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 1])
dimension = int(exercise_rng.integers(50, 1000))
print(f"{dimension = }")

# %% tags=["starter"]
required_size = ...  # Rounded up to an integer.

# %% tags=["solution"]
# Solution
separation = 2 * stats.norm.ppf(0.8)
required_size = int(np.ceil(4 * dimension / (2**4 / separation**2 - 2**2)))
print(required_size)

# %% [markdown] tags=["solution"]
# **Explanation**
#
# It needs about 2.4 subjects for each feature. The sample size is proportional to the dimension, so
# noise features are expensive for a classifier that cannot learn to ignore them.

# %% tags=["check"]
# Self-check
candidates = np.arange(1, 3000)
expected = candidates[compute_accuracy(2, dimension, candidates) >= 0.8][0]
check(required_size, expected, tolerance=1, hint="Apply the inverse of Φ to both sides.")

# %% [markdown] tags=["exercise"]
# ### Find the leak
#
# To save time, a colleague keeps the ten best of 500 features and assesses those. The data are
# pure noise, yet the forecast is high. Say what went wrong. Then make a valid assessment, with the same
# `permutations` and `rng`, and give the `balanced_accuracy` from which its forecast would start.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 2])
noise = sv.simulate(exercise_rng.integers(40, 70), "none", 500, rng=exercise_rng)
shortlist = sv.TTest(10).fit_transform(noise.X, noise.y)
leaky_study = sv.assess(shortlist, noise.y, permutations=0, rng=seed)
print(f"{noise.X.shape = }, balanced accuracy: {np.round(leaky_study.balanced_accuracy, 4)}")
print(leaky_study.forecast.tail(1).round(2))

# %% tags=["starter"]
valid_accuracy = ...  # The estimate, the lower bound and the upper bound, to four decimals.

# %% tags=["solution"]
# Solution
valid_study = sv.assess(noise.X, noise.y, permutations=0, rng=seed)
valid_accuracy = valid_study.balanced_accuracy
print(f"balanced accuracy: {np.round(valid_accuracy, 4)}")
print(valid_study.forecast.tail(1).round(2))

# %% [markdown] tags=["solution"]
# **Explanation**
#
# The selection saw every label, so the cross-validated score has [selection bias](../book/glossary.md#term-selection-bias), and the
# forecast starts from that score. No method can correct for a selection that it was not told about,
# so pass every feature that you looked at.

# %% tags=["check"]
# Self-check
expected = sv.assess(noise.X, noise.y, permutations=0, rng=seed).balanced_accuracy
check(valid_accuracy, expected, tolerance=1e-4, hint="Give assess the whole table.")

# %% [markdown] tags=["exercise"]
# ### Plan for a width
#
# You expect a balanced accuracy $A$ of `planned_accuracy`, with equal classes, and want a 95%
# confidence interval of the width `planned_width`. For a large study the width is about
# $2 \times 1.96 \sqrt{A(1 - A)/m}$, where cross-validating $n$ subjects gives $m = n / 1.8$
# effective trials (chapter 11). How many subjects do you need?

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 3])
planned_accuracy = round(exercise_rng.uniform(0.7, 0.85), 2)
planned_width = round(exercise_rng.uniform(0.07, 0.13), 3)
print(f"{planned_accuracy = }, {planned_width = }")

# %% tags=["starter"]
subject_count = ...  # Rounded up to an integer.

# %% tags=["solution"]
# Solution
trial_count = planned_accuracy * (1 - planned_accuracy) * (2 * 1.96 / planned_width) ** 2
subject_count = int(np.ceil(1.8 * trial_count))
print(subject_count)

# %% [markdown] tags=["solution"]
# **Explanation**
#
# You need several hundred. The textbook formula, with $m = n$, asks for far fewer. It is right for
# a finished model that is tested once, on subjects that it was not trained on.

# %% tags=["check"]
# Self-check
candidates = np.arange(10, 2000)
widths = 2 * 1.96 * np.sqrt(planned_accuracy * (1 - planned_accuracy) / (candidates / 1.8))
check(subject_count, candidates[widths <= planned_width][0], tolerance=1, hint="Find m, then n.")

# %% [markdown]
# ## Further reading
#
# [Raudys and Jain (1991)](../book/references.bib#raudys1991) review how the sample size and the dimension determine a classifier's error.
# [Dobbin and Simon (2007)](../book/references.bib#dobbin2007) plan sample sizes from a similar normal model that includes feature
# selection, and [Riley et al. (2020)](../book/references.bib#riley2020) give criteria for clinical regression models that need no pilot
# data. [Figueroa et al. (2012)](../book/references.bib#figueroa2012) extrapolate measured learning curves, and [Viering and Loog (2023)](../book/references.bib#viering2023) survey
# the shapes that such curves take. [Gneiting and Raftery (2007)](../book/references.bib#gneiting2007) explain how to score a forecast's range
# as well as its centre.
