# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   presets:
#     course:
#       iterations: 10
#       studies: 100
#     small:
#       bootstrap_samples: 3
#       iterations: 2
#       k: 1
#       n: 10
#       sizes:
#       - 10
#       studies: 48
#     unusual:
#       C: 0.1
#       assurance: 0.5
#       bootstrap_samples: 7
#       effects:
#       - 1.5
#       - 0.3
#       folds: 3
#       iterations: 5
#       k: 12
#       n: 91
#       n_features: 13
#       pilot_targets:
#       - 0.999
#       - 0.6
#       seed: 7
#       sizes:
#       - 333
#       - 21
#       studies: 60
#       target: 0.6
# ---

# %% [markdown]
# # Real data: testing the advice, and planning a study
#
# The features in a simulation are well behaved. They are normal, independent and all in one unit, and
# ten of them matter. Real features are skewed, near-copies of one another, or zero in all but three
# rows. Does advice that was worked out on the first kind survive the second?
#
# [Larracy et al. (2021)](../book/references.bib#larracy2021) close their discussion by proposing that very test, and also a simulation
# tailored to one's own data. This chapter does both. Then it asks the question that comes before any
# data: how many subjects should the grant pay for?

# %% [markdown] tags=["objectives"]
# - Test a method for small samples on a large real data set.
# - Say which of the paper's recommendations hold on real data, and by how much.
# - Plan a sample size by simulation, from assumptions or from a pilot study.
# - Tell a plan for the average study from a plan with 80% assurance.

# %% [markdown] tags=["remove-cell"]
# **Running this notebook.** It needs Python 3.14 or later and the `smallval` package: run
# `pip install .` in a clone of the book's repository. To change the experiment, edit the parameters
# in the next cell and run all cells, or run `papermill THIS.ipynb out.ipynb -p seed 1`. Click a
# folded cell to see its code.

# %% tags=["parameters"]
seed = 0  # Seed of every random draw. The stored benchmark results do not change.
data = ""  # Your own table's file, with at least n / 2 + 30 subjects in each class.
label = "label"  # If `data` is given: its column of class labels.
n = 40  # Sample size of the worked pilot study, at least 10.
sizes = [10, 20, 40, 80, 160]  # Other sample sizes of the live experiment.
iterations = 30  # Pilot studies at each sample size.
k = 10  # Number of features to select.
C = 1.0  # Inverse regularisation strength of the SVM.
folds = 10  # Number of folds in k-fold cross-validation.
bootstrap_samples = 50  # Number of bootstrap resamples.
effects = [0.6, 0.6, 0.6, 0.6, 0.6, 0.6, 0.6, 0.6]  # Assumed effect sizes, for the first plan.
n_features = 300  # Assumed number of features, including the informative ones.
target = 0.7  # True balanced accuracy that the first plan should reach.
pilot_targets = [0.8, 0.85, 0.9]  # The same, for plans that are made from the pilot study.
assurance = 0.8  # Fraction of studies that should reach the target, from 0.5 to 0.99.
studies = 200  # Simulated studies behind each plan, at least 48.

# %% tags=["hide-input"]
from contextlib import suppress
from pathlib import Path

import pandas as pd
from matplotlib.ticker import PercentFormatter
from scipy import stats
from sklearn.datasets import load_breast_cancer

from smallval.inference import UnreachableTargetError
from smallval.papers import calibration, larracy, real_data, results
from smallval.papers.claims import Estimate, compute_mean_interval, score_claims
from smallval.papers.qvt.live import draw_independent_samples
from smallval.plots import ledger, planning, use_style
from smallval.plots import validation as plot
from smallval.plots.style import BLACK, BLUE, GREY, ORANGE, RED
from smallval.plots.validation import get_label
from smallval.teaching import check, figure, parse_list, quiz, say, table
from smallval.teaching.phrases import format_points

use_style()
sizes = sorted({n, *parse_list(sizes, int)})
effects = parse_list(effects, float)
pilot_targets = parse_list(pilot_targets, float)
if sizes[0] < 10 or iterations < 2 or not 2 <= folds <= sizes[0]:
    raise ValueError("expected n and sizes >= 10, iterations >= 2, and folds from 2 to each size")

# %% [markdown]
# ## A large table as a population
#
# A simulation tells us each model's [true accuracy](../book/glossary.md#term-true-accuracy). A large data set can do nearly the same.
# We draw a few dozen of its rows, call them a [pilot study](../book/glossary.md#term-pilot-study), and analyse them as though there
# were no others. Then the remaining rows say how good the model really is.
#
# The design is that of chapters [3](03_selection.ipynb) and [4](04_validators.ipynb), and we import it from them. One thing
# must change. Real features come in different units, so we [standardise](../book/glossary.md#term-standardisation) them on each
# training set.

# %% tags=["definition"]
import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import smallval as sv
from smallval.papers.definitions import load_definitions

make_selectors = load_definitions("03_selection").make_selectors
make_validators = load_definitions("04_validators").make_validators
apply_validators = load_definitions("04_validators").apply_validators


def make_classifier(C):
    """Return the paper's classifier, for features that are in different units."""
    return make_pipeline(StandardScaler(), sv.LinearSVM(C))


# %% [markdown]
# Our first table is the breast biopsy data of [Street et al. (1993)](../book/references.bib#street1993), which come with scikit-learn.
# To use your own, set the parameters `data` and `label`. (Its missing values get their column's median.)

# %%
rng = np.random.default_rng(seed)
if data:
    X, y = draw_independent_samples(sv.read_table(data, label), rng)  # One row for each subject.
    X = pd.DataFrame(X).fillna(pd.DataFrame(X).median()).dropna(axis=1).to_numpy()
else:
    X, y = load_breast_cancer(return_X_y=True)
datasets = {Path(data).stem or "breast biopsies": (X, y)}

order = real_data.draw_balanced_order(y, rng)  # It takes the two classes in turn.
pilot, rest = order[:n], order[n:]
print(f"{X.shape[1]} features; {len(pilot)} rows in the pilot study, and {len(rest)} others")

# %% [markdown]
# As in the paper, a pilot study has equal classes. The remaining rows do not, so we score them by
# [balanced accuracy](../book/glossary.md#term-balanced-accuracy), which is the accuracy that equal classes would give.


# %% tags=["definition"]
def fit_final_model(X, y, pilot, selector, classifier):
    """Fit to the pilot study. Return every row's selected features, and its prediction."""
    support = selector.fit(StandardScaler().fit_transform(X[pilot]), y[pilot]).get_support()
    X_selected = X[:, support]
    return X_selected, classifier.fit(X_selected[pilot], y[pilot]).predict(X_selected)


def compute_balanced_accuracy(y, predicted):
    return np.mean([np.mean(predicted[y == label] == label) for label in (0, 1)])


# %% tags=["slide"]
selectors = make_selectors(min(k, X.shape[1]), C)
validators = make_validators(folds, bootstrap_samples)
estimators = {"selector": selectors["ttest"], "classifier": make_classifier(C)}

estimate = sv.evaluate(X[pilot], y[pilot], cv=folds, rng=seed, **estimators).accuracy
_, predicted = fit_final_model(X, y, pilot, **estimators)
print(f"nested cross-validation: {estimate:.1%}")
print(f"on the remaining rows:   {compute_balanced_accuracy(y[rest], predicted[rest]):.1%}")

# %% [markdown]
# Two functions define a [replicate](../book/glossary.md#term-replicate). The first compares the selectors. With real data we cannot
# count the correctly selected features, so it records their median [effect size](../book/glossary.md#term-effect-size) instead, in the
# pilot study and again in the remaining rows. The second applies the six [validators](../book/glossary.md#term-validator).


# %% tags=["definition"]
def compute_effect_sizes(X, y):
    """Return each feature's difference of class means, in standard deviations; 0 if constant."""
    difference = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)
    sd = np.sqrt((X[y == 1].var(axis=0, ddof=1) + X[y == 0].var(axis=0, ddof=1)) / 2)
    return np.divide(difference, sd, out=np.zeros_like(sd), where=sd > 1e-12)


def compare_selectors(X, y, pilot, rest, make_rng, selectors, classifier):
    """Return one row of results per selector, for one pilot study."""
    rows = []
    for name, selector in selectors.items():
        X_selected, predicted = fit_final_model(X, y, pilot, selector, classifier)
        pilot_effects = compute_effect_sizes(X_selected[pilot], y[pilot])
        test_effects = compute_effect_sizes(X_selected[rest], y[rest])
        rows.append(
            {
                "selector": name,
                "train_accuracy": compute_balanced_accuracy(y[pilot], predicted[pilot]),
                "test_accuracy": compute_balanced_accuracy(y[rest], predicted[rest]),
                "pilot_effect": np.median(np.abs(pilot_effects)),
                "test_effect": np.median(np.sign(pilot_effects) * test_effects),
            }
        )
    return rows


def compare_validators(X, y, pilot, rest, make_rng, validators, **estimators):
    """Return one row of results per validator, for one pilot study."""
    results = apply_validators(X[pilot], y[pilot], make_rng, validators, **estimators)
    _, predicted = fit_final_model(X, y, pilot, **estimators)
    true_accuracy = compute_balanced_accuracy(y[rest], predicted[rest])
    return [
        {"validator": name, "accuracy": result.accuracy, "model_accuracy": true_accuracy}
        for name, result in results.items()
    ]


# %% [markdown]
# `real_data.run_pilots` draws the pilot studies and calls each function on them. It drops duplicate
# rows, and skips a sample size that would leave fewer than 30 rows of a class for testing.

# %%
sampling = {"sizes": sizes, "iterations": iterations, "seed": seed, "jobs": 1}
live_selectors = real_data.run_pilots(
    compare_selectors, datasets, selectors=selectors, classifier=make_classifier(C), **sampling
)
live_validators = real_data.run_pilots(
    compare_validators, datasets, validators=validators, **estimators, **sampling
).eval("error = accuracy - model_accuracy")

# %% tags=["hide-input"]
left, right = plot.make_panels(["Selectors", "Validators"], height=3.1)
plot.plot_curves(left, live_selectors, "test_accuracy", "selector")
left.set(ylabel="true accuracy")
left.legend(loc="lower right")
plot.plot_curves(right, live_validators, "error", "validator")
plot.format_points_axis(right, "bias")
plot.add_legend(right)
figure(
    f"""The live experiment: means of {iterations} pilot studies from one table, with 95% confidence
    bands. Left: each selector's accuracy on the remaining rows. Right: each validator's estimate minus
    that accuracy, with the t-test as the selector.""",
    alt="Two line charts against sample size: the accuracy of three selectors, and the bias of six validators.",
)

# %% [markdown]
# ## Twenty data sets
#
# One table is an anecdote. On the biopsy data, the features are few and many are strong, so
# selecting them on all the samples does little harm. More pilot studies would narrow the bands, but they would
# still describe only this table.
#
# So we ran the same two functions on the benchmarks of [chapter 9](09_benchmarks.ipynb#the-data-sets-table-2), which range
# from software defects to mass spectra. (Two of them, `madelon` and `waveform_5000`, are synthetic.)
# That takes several minutes and other people's data, so we read stored results, which
# `smallval reproduce real_data` regenerates. We wrote down each claim, and the values that would
# support it, before the experiment first ran. The verdicts follow the rule of
# [chapter 7](07_scorecard.ipynb#from-a-claim-to-a-verdict).
#
# The independent unit is now the data set. We average within each one first, and compute every
# [confidence interval](../book/glossary.md#term-confidence-interval) across data sets.

# %%
stored = results.load("real_data")
claims = score_claims(real_data.CLAIMS, stored).set_index("id")

small_studies = stored["selectors"].query("n <= 100")
accuracy = small_studies.pivot_table("test_accuracy", index="dataset", columns="selector")
filter_gain = (accuracy.ttest + accuracy.mrmr) / 2 - accuracy.sfs  # One value for each data set.
print(format_points(compute_mean_interval(filter_gain)))


# %% tags=["hide-input"]
def get_estimate(claim_id):
    return Estimate(*claims.loc[claim_id, ["measured", "low", "high"]])


def plot_by_dataset(ax, values, xlabel):
    """Plot each data set's value in each column, with the mean and its interval, in points."""
    for position, (_, column) in enumerate((100 * values).items()):
        jitter = np.linspace(-0.2, 0.2, len(column))
        ax.plot(column, position + jitter, "o", color=BLUE, alpha=0.45, ms=3.5, mew=0)
        mean, _, high = compute_mean_interval(column)
        ax.errorbar(mean, position, xerr=high - mean, fmt="D", color=BLACK, ms=4)
    ax.set_yticks(range(values.shape[1]), map(get_label, values.columns))
    ax.set(xlabel=f"{xlabel}percentage points", ylim=(values.shape[1] - 0.5, -0.5))
    ax.axvline(0, color=GREY, linewidth=1)
    ax.tick_params(axis="y", length=0)


shapes = stored["datasets"].set_index("dataset")
max_sizes = stored["selectors"].groupby("dataset").n.max()
large_names = max_sizes.index[max_sizes == max_sizes.max()]
say(f"""
    The {len(shapes)} data sets have from {shapes.features.min()} to {shapes.features.max():,} features.
    Each gave {stored["selectors"].iteration.nunique()} pilot studies at every sample size that it could
    supply: {(max_sizes >= 100).sum()} of them reach n = 100, and {len(large_names)} reach
    n = {max_sizes.max()}. Below, *small* means n ≤ 100, as in the paper.
""")

# %% [markdown]
# ## Prefer a filter to a wrapper
#
# The paper's first recommendation is to select features with a [filter](../book/glossary.md#term-filter), because a
# [wrapper](../book/glossary.md#term-wrapper) such as forward selection overfits small samples.

# %% tags=["hide-input"]
left, right = plot.make_panels(["Differences on small samples", "Accuracy by sample size"])
differences = {
    "filters minus\nforward selection": filter_gain,
    "mRMR minus\nt-test": accuracy.mrmr - accuracy.ttest,
}
plot_by_dataset(left, pd.DataFrame(differences), "")
large_studies = stored["selectors"].query("dataset in @large_names")
large_accuracy = large_studies.pivot_table("test_accuracy", index="n", columns="selector")
for name, style in plot.assign_styles(["ttest", "mrmr", "sfs"]).items():
    right.plot(large_accuracy[name], markersize=3, linewidth=1.3, **style._asdict())
plot.format_count_axis(right)
right.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
right.set(ylabel="true accuracy")
right.legend()
figure(
    f"""Selectors on real data. Left: differences in true accuracy for n ≤ 100, with a dot for each data
    set, and their mean with its 95% interval. Right: means over the {len(large_names)} largest data sets.""",
    alt="""Dot plots of two differences, mostly a few points above zero, and three rising curves.
    Forward selection starts lowest and ends highest.""",
)

# %% tags=["remove-input"]
largest = large_studies[large_studies.n == max_sizes.max()]
largest = largest.pivot_table("test_accuracy", index="dataset", columns="selector")
say(f"""
    On small samples the filters lead by
    **{format_points(get_estimate("filters-better"))}**, and are ahead on {(filter_gain > 0).sum()} of
    the {len(filter_gain)} data sets. mRMR leads the t-test by
    {format_points(get_estimate("mrmr-better"), "")}. At n = {max_sizes.max()}, forward selection leads the filters by
    {format_points(compute_mean_interval(largest.sfs - (largest.ttest + largest.mrmr) / 2), "")}.
""")

# %% [markdown]
# The advice holds, though less is at stake than the paper's 10 to 15 percentage points. Our own
# simulation also fell short of that figure, and [our rule for ties](choices_larracy.ipynb) may be the
# reason in both cases. The authors suggested that [mRMR](../book/glossary.md#term-mrmr) might suit correlated features better
# than the t-test, and that wrappers be kept for larger samples. The means lean their way on both points.
#
# ## Nest the feature selection
#
# The paper's central finding is that only a [nested](../book/glossary.md#term-nested) estimate reflects the accuracy of the
# selected features.

# %% tags=["hide-input"]
errors = stored["validators"].query("n <= 100").eval("error = accuracy - model_accuracy")
errors = errors.pivot(index=["dataset", "n", "iteration"], columns="validator", values="error")
errors = errors[stored["validators"].validator.unique()]
bias = errors.groupby("dataset").mean()
absolute_error = errors.abs().groupby("dataset").mean()

left, right = plot.make_panels(["Bias", "Mean absolute error"], sharey=True)
plot_by_dataset(left, bias, "")
plot_by_dataset(right, absolute_error, "")
figure(
    """Estimated minus true accuracy for n ≤ 100, with a dot for each data set, and their mean with its
    95% interval.""",
    alt="""Dot plots for six validators. The two non-nested ones have biases from about zero to 30
    points. The nested ones cluster just below zero. Holdout has the largest mean absolute error.""",
)

# %% tags=["remove-input"]
say(f"""
    Nested cross-validation has a bias of **{format_points(get_estimate("nested-cv-unbiased"))}**, and
    the non-nested validators of **{format_points(get_estimate("leaky-optimistic"), "")}**. That mean
    hides a wide range: for non-nested leave-one-out it is {100 * bias.loocv.max():.0f} points on
    `{bias.loocv.idxmax()}`, and under 3 on {(bias.loocv < 0.03).sum()} data sets. The mean absolute
    error is {100 * absolute_error.nested_10cv.mean():.1f} for nested 10-fold cross-validation,
    {100 * absolute_error.nested_bootstrap.mean():.1f} for the nested bootstrap and
    {100 * absolute_error.holdout.mean():.1f} for holdout.
""")

# %% [markdown]
# Real data bear the paper out. As in [chapter 4](04_validators.ipynb), the
# nested bootstrap is more pessimistic, but varies so much less that a single estimate is a little
# closer. What decides whether leakage is harmless or ruinous?

# %% tags=["hide-input"]
left, right = plot.make_panels(["By number of features", "By true accuracy"], sharey=True)
for ax, x in [(left, shapes.features[bias.index]), (right, accuracy.ttest)]:
    for name, style in plot.assign_styles(["loocv", "nested_loocv"]).items():
        ax.plot(x, bias[name], style.marker, color=style.color, label=style.label, ms=5)
    plot.format_points_axis(ax, "bias")
for name in [bias.loocv.idxmax(), shapes.features.idxmax()]:
    point = (shapes.features[name], bias.loocv[name])
    left.annotate(name, point, xytext=(-6, -1), textcoords="offset points", ha="right", fontsize=8)
plot.format_count_axis(left, "number of features")
right.set(xlabel="true accuracy", ylabel="")
right.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
plot.add_legend(left)
figure(
    "The bias of leave-one-out for n ≤ 100, with a pair of dots for each data set.",
    alt="""Two scatter plots. The non-nested bias tends to grow with the number of features, and to
    fall with the true accuracy. The nested bias is near zero everywhere.""",
)

# %% [markdown]
# [Selection bias](../book/glossary.md#term-selection-bias) needs two things: many candidates, and real effects too weak to
# outrank the luckiest of them. It is worst where there is least to find, which is when you most need to
# be told so.
#
# ## Explore the data first
#
# The paper's second recommendation is to explore the pilot data, and judge from their
# [discriminability](../book/glossary.md#term-discriminability) whether the project is worth pursuing. It names no statistic. We try
# the one that most analysts would look at first: the effect sizes of the top-ranked features.

# %% tags=["hide-input"]
top_effects = small_studies.query("selector == 'ttest' and n == 40").groupby("dataset")
top_effects = top_effects[["pilot_effect", "test_effect"]].mean().sort_values("test_effect")
(ax,) = plot.make_panels([""], height=3.7)
ax.hlines(top_effects.index, top_effects.test_effect, top_effects.pilot_effect, color=GREY, lw=1)
ax.plot(top_effects.pilot_effect, top_effects.index, "s", color=RED, ms=4, label="pilot study")
ax.plot(top_effects.test_effect, top_effects.index, "o", color=BLUE, ms=4, label="remaining rows")
ax.set(xlabel="median effect size of the ten selected features", ylim=(-0.7, len(top_effects)))
ax.tick_params(axis="y", length=0, labelsize=8)
ax.legend(loc="lower right")
figure(
    """The t-test's top ten features in pilot studies of 40 samples, and the same features in the
    remaining rows, where an effect in the opposite direction counts as negative.""",
    alt="""A pair of dots for each data set. The pilot's effect is above 0.6 in all of them, even where
    the remaining rows show almost none.""",
)

# %% tags=["remove-input"]
weakest = top_effects.iloc[0]
say(f"""
    Over all small samples, the pilot study overstates these effects by
    **{"{:.2f} ({:.2f} to {:.2f})".format(*get_estimate("explore-level"))}** standard deviations. On
    `{weakest.name}` it shows {weakest.pilot_effect:.2f}, close to the paper's *high* level of 0.9, where
    the remaining rows show {weakest.test_effect:.2f}. Across data sets, the rank correlation between a
    pilot's effect size and the true accuracy is
    {"{:.2f} ({:.2f} to {:.2f})".format(*get_estimate("explore-ranks"))}.
""")

# %% [markdown]
# This is the [winner's curse](../book/glossary.md#term-winner-s-curse). Exploration does pick out the easiest problems, but raw
# effect sizes never say that a problem is hopeless. That counts against our choice of statistic, and
# not against the advice to look. Explore with a [permutation test](../book/glossary.md#term-permutation-test) and with
# [shrunk](../book/glossary.md#term-shrinkage) effect sizes, as in [chapter 11](11_intervals.ipynb).
#
# ## Forecast with a learning curve
#
# The third recommendation is to fit a power law to the estimates up to n = 100, and extrapolate it. We
# fit it as in [chapter 5](05_curves.ipynb), and compare the forecast with the true accuracy at n = 150 to 600. As a
# [baseline](../book/glossary.md#term-baseline), we also forecast that nothing will change from the last estimate.

# %% tags=["remove-input", "slide"]
forecasts = stored["curves"].groupby("validator")[["rmse", "flat_rmse", "bias"]].mean()
forecasts.columns = ["RMSE of the curve", "RMSE of no change", "bias of the curve"]
table(
    100 * forecasts.loc[errors.columns].rename(get_label),
    f"Forecasts on the {len(large_names)} largest data sets, in percentage points.",
    digits=1,
)
say(f"""
    With nested cross-validation, fitting the curve lowers the [RMSE](../book/glossary.md#term-rmse) by
    {format_points(get_estimate("curve-useful"))}.
""")

# %% [markdown]
# The errors are close to the paper's 5 percentage points. But these curves rise only a few points after
# n = 100, which is less than the error of one estimate, and we cannot show that the fit beats the
# baseline. Nor do the non-nested forecasts stand out as they did in simulation.
# [Chapter 12](12_forecasts.ipynb) builds a forecast that comes with a range.
#
# ## The verdicts

# %% tags=["remove-input"]
verdict_names = {"reproduced": "✓ holds", "not reproduced": "✗ does not hold"}
verdicts = claims.verdict.replace(verdict_names)
table(
    ledger.format_claims(claims).assign(verdict=verdicts.to_numpy()).drop(columns="reported"),
    """The paper's advice on real data. Accuracies and their differences are fractions, and the words
    in brackets name the quantity that we measured.""",
)
verdict_counts = verdicts.value_counts()
say(f"""
    Of {len(claims)} claims, **{verdict_counts.get("✓ holds", 0)} hold**,
    {verdict_counts.get("✗ does not hold", 0)} do not, and {verdict_counts.get("inconclusive", 0)} are
    inconclusive.
""")

# %% [markdown]
# None of these verdicts contradicts the authors, who made no claim about real data. Two of the claims
# that do not hold had [the same verdict in simulation](07_scorecard.ipynb#claims-of-larracy-et-al), and the third rests on our
# choice of statistic. The test has limits of its own. These benchmarks are not a random sample of
# anyone's problems, few of them are biomedical, and they judge a model only on rows from the same
# source. Where few rows remain, their sampling error adds to every validator's absolute error.
#
# ## Planning a study from assumptions
#
# A grant application needs a sample size before there are any data. The usual calculation gives the
# [power](../book/glossary.md#term-power) to detect one difference. We want something else: enough subjects to *train a
# good model*. No formula covers every pipeline, so we simulate. Assume some effect sizes, draw many studies
# of one size, fit the model to each, and count how many reach the target. That fraction is the
# [assurance](../book/glossary.md#term-assurance) ([O'Hagan et al., 2005](../book/references.bib#ohagan2005)).


# %% tags=["slide"]
def simulate_true_accuracy(size):
    study = sv.simulate(size, effects, n_features, rng=rng)
    support = sv.TTest(min(k, n_features)).fit(study.X, study.y).get_support()
    model = sv.LinearSVM(C).fit(study.X[:, support], study.y)
    return study.true_accuracy(model, support)


for size in (40, 80, 160, 320):
    accuracies = np.array([simulate_true_accuracy(size) for _ in range(iterations)])
    print(
        f"n = {size:3}: mean {accuracies.mean():.0%}, assurance {np.mean(accuracies >= target):.0%}"
    )

# %% [markdown]
# `sv.plan_sample_size` runs that loop, and searches for the size at which the assurance is high enough.
# It refuses a target above the [Bayes accuracy](../book/glossary.md#term-bayes-accuracy), which no sample size could reach.


# %%
def make_plan(feature_count, **assumptions):
    """Return a plan for the t-test and the SVM, or None if the target is out of reach."""
    model = make_pipeline(sv.TTest(min(k, feature_count)), StandardScaler(), sv.LinearSVM(C))
    options = {"model": model, "assurance": assurance, "studies": studies, "rng": seed}
    with suppress(UnreachableTargetError):
        return sv.plan_sample_size(**assumptions, **options)


plan = make_plan(n_features, effects=effects, n_features=n_features, target=target)

# %% tags=["hide-input"]
if plan:
    left, right = plot.make_panels(["", ""], height=2.9)
    planning.plot_plan(plan, left)
    planning.plot_assurance(plan, right)
    for ax in (left, right):
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, fontsize=8)
    figure(
        f"""A plan for {len(effects)} informative features among {n_features:,}. Left: the true accuracy
        of the simulated studies. Right: the assurance. The dotted line is the planned size.""",
        alt="Two rising curves against sample size, each crossing a horizontal line for its goal.",
    )

# %% tags=["remove-input"]
if plan:
    say(f"""
        For {assurance:.0%} of studies to reach {target:.0%}, each needs **{plan.n} subjects**. Their mean
        true accuracy is then {plan.accuracy:.1%}, and the Bayes accuracy is {plan.bayes_accuracy:.1%}.
        Such a study will estimate its own accuracy with a confidence interval about
        {100 * plan.interval_width:.0f} percentage points wide.
    """)
else:
    say(f"No study of up to 1,000 subjects gives {assurance:.0%} assurance of {target:.0%}.")

# %% [markdown]
# Where the *mean* curve crosses the target, about half of the studies still fall short, so do not plan
# there. And reaching a target is not the same as proving it: the confidence interval will usually
# include lower values. Most of all, a plan is only as good as its assumptions. Always vary them.

# %% tags=["remove-input", "slide"]
scenarios = {
    "as assumed": (1, 1),
    "effects 20% larger": (1.2, 1),
    "effects 20% smaller": (0.8, 1),
    "four times the features": (1, 4),
}
rows = []
for name, (effect_factor, feature_factor) in scenarios.items():
    varied = {
        "effects": np.multiply(effects, effect_factor),
        "n_features": feature_factor * n_features,
    }
    varied_plan = make_plan(varied["n_features"], target=target, **varied)
    bayes_accuracy = sv.simulate(2, **varied).bayes_accuracy
    rows.append((name, f"{bayes_accuracy:.1%}", varied_plan.n if varied_plan else "out of reach"))
table(
    pd.DataFrame(rows, columns=["assumptions", "Bayes accuracy", "subjects"]),
    f"The sample size for {assurance:.0%} assurance of {target:.0%}, under other assumptions.",
)

# %% [markdown]
# ## Planning from a pilot study
#
# Where do the assumed effects come from? The worst source is a pilot study's top features, as we have
# just seen ([Albers and Lakens, 2018](../book/references.bib#albers2018)). `sv.fit_simulation` makes better use of a pilot study. It
# keeps each feature's distribution, estimates their correlations, and shrinks their effects. The result
# is a population that we can draw from: the tailored simulation that the paper calls for.

# %%
population = sv.fit_simulation(X[pilot], y[pilot])
simulated = population.draw(len(rest), rng)

# %% tags=["hide-input"]
ranking = np.argsort(-np.abs(compute_effect_sizes(X[pilot], y[pilot])))
pair = ranking[[0, len(ranking) // 2]]
panels = {
    "Pilot study": (X[pilot], y[pilot]),
    "Simulated from it": (simulated.X, simulated.y),
    "Remaining rows": (X[rest], y[rest]),
}
axes = plot.make_panels(list(panels), height=2.3, sharex=True, sharey=True)
for ax, (samples, labels) in zip(axes, panels.values(), strict=True):
    for value, color, marker in [(0, ORANGE, "s"), (1, BLUE, "o")]:
        points = samples[labels == value][:150, pair]
        ax.plot(*points.T, marker, color=color, ms=3, alpha=0.7, mew=0, label=f"class {value}")
    ax.set(xlabel="strongest feature")
axes[0].set(ylabel="an average feature")
plot.add_legend(axes[0])
figure(
    "Two features of the real table, and of the simulation that was fitted to its pilot study.",
    alt="Three scatter plots of two classes: the pilot study, simulated samples and real samples.",
)

# %% [markdown]
# The fitted population can take the place of the paper's simulation in chapter 4's experiment, to show
# how far you can trust each validator on data like yours. Here we can check it against the real table.

# %%
tailored = larracy.run_replicates(
    load_definitions("04_validators").run_replicate,
    population=population,
    validators=validators,
    **estimators,
    **sampling | {"sizes": [n]},
).eval("error = accuracy - model_accuracy")

# %% tags=["remove-input"]
sources = {"simulated": tailored, "real": live_validators[live_validators.n == n]}
columns = {
    f"{measure}, {source}": 100 * transform(rows.error).groupby(rows.validator, sort=False).mean()
    for measure, transform in {"bias": np.positive, "MAE": np.abs}.items()
    for source, rows in sources.items()
}
table(
    pd.DataFrame(columns).rename(get_label),
    f"""Bias and mean absolute error (MAE) at n = {n}, in percentage points: means of {iterations}
    studies from the tailored simulation, and from the real table.""",
    digits=1,
)

# %% [markdown]
# With a few dozen studies in each column, a difference of a point or two is
# [Monte Carlo error](../book/glossary.md#term-monte-carlo-error). The simulation has blind spots, too. It has no interactions between
# features, and no values beyond those that the pilot study saw.
#
# We can also plan with it. The simulated studies then differ in their effects, as far as the pilot
# study leaves those uncertain. To check the plan, we draw real studies of the planned size.

# %%
max_size = 2 * (np.bincount(y).min() - 30)  # The largest study that this table can check.
options = {"selectors": {"ttest": selectors["ttest"]}, "classifier": make_classifier(C), **sampling}
rows = []
for pilot_target in pilot_targets:
    pilot_plan = make_plan(X.shape[1], population=population, target=pilot_target, max_n=400)
    row = {"target": f"{pilot_target:.1%}", "subjects": pilot_plan.n if pilot_plan else "refused"}
    if pilot_plan and pilot_plan.n <= max_size:
        real = real_data.run_pilots(
            compare_selectors, datasets, **options | {"sizes": [pilot_plan.n]}
        )
        row["real studies that reach it"] = f"{np.mean(real.test_accuracy >= pilot_target):.0%}"
    rows.append(row)

# %% tags=["remove-input", "slide"]
table(
    pd.DataFrame(rows),
    f"""Plans for {assurance:.0%} assurance, from one pilot study whose cross-validated accuracy was
    {estimate:.0%}. Each is checked on {iterations} real studies.""",
)

# %% [markdown]
# A plan is refused if the pilot study shows no signal, or cannot support the target at any size that we
# allowed (here 400). Expect that for a target near the pilot's own estimate, since the truth is as
# likely to lie below the estimate as above it.
#
# Change `seed`, and these plans can change a great deal. A lucky pilot study asks for too few subjects,
# and an unlucky one for too many. So the assurance is a statement about many pilot studies together, and
# it takes many to check.
#
# ## How often do plans hold?
#
# The calibration study makes hundreds of plans for 80% assurance, and then runs fresh studies of each
# planned size. Its pilot studies have 60 subjects, and aim at their own cross-validated accuracy, or at
# five percentage points less.

# %% tags=["hide-input"]
calibration_tables = results.load("calibration")
outcomes = calibration.plans.summarize_scenarios(calibration_tables)
outcomes["kind"] = (outcomes.source + " pilots").where(outcomes.basis == "pilot", "assumptions")
stored_plans = calibration_tables["plans"].merge(outcomes[["scenario", "model", "kind"]])
by_kind = stored_plans.groupby("kind", sort=False)

(ax,) = plot.make_panels([""], height=1.9)
for position, (kind, mean) in enumerate(by_kind.reached.mean().items()):
    rates = outcomes.reached[outcomes.kind == kind].dropna()
    jitter = np.linspace(-0.25, 0.25, len(rates))
    ax.plot(rates, position + jitter, "o", color=BLUE, alpha=0.45, ms=4, mew=0)
    ax.plot(mean, position, "D", color=BLACK, ms=5)
ax.axvline(0.8, color=BLACK, linestyle=":", linewidth=1.1)
ax.set_yticks(range(3), [f"from {kind}" for kind in by_kind.size().index])
ax.set(xlim=(0, 1.02), ylim=(2.5, -0.5), xlabel="fresh studies that reach the target")
ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
figure(
    """How often a planned study reaches its target. Each dot is one population and model, and a diamond
    is the mean over all plans. The dotted line is the promised 80%.""",
    alt="""Three rows of dots. Plans from assumptions cluster at 80%. Plans from pilot studies average
    about 80% too, but scatter widely.""",
)

# %% tags=["remove-input"]
reached = by_kind.reached.mean()
real_plans = by_kind.get_group("real pilots")
assumed_rates = outcomes.reached[outcomes.kind == "assumptions"]
say(f"""
    With correct assumptions, **{assumed_rates.min():.0%} to {assumed_rates.max():.0%}** of the studies
    reach their target. From pilot studies, the mean is {reached["simulated pilots"]:.0%} in simulation and
    **{reached["real pilots"]:.0%}** on real tables. Of the {len(real_plans)} requests from real pilot
    studies, {real_plans.planned_n.isna().mean():.0%} were refused. In
    {(real_plans.reached.dropna() < 0.5).mean():.0%} of the plans that were made, fewer than half of the
    studies reached the target.
""")

# %% [markdown]
# Refusals are common because these targets are ambitious, and some of the tables have almost no signal.
# The dots for pilot studies rest on a few plans each, so much of their scatter is chance. But that is
# the lesson: a plan from a pilot study is right on average, and yours is one draw.
#
# ## In your own study
#
# Plan twice if you can, from cautious assumptions and from a pilot study, and budget for the larger
# number. Plan for the model that you will really fit, since another may need far more
# subjects or far fewer. Each of these commands writes a report, with a paragraph for
# the grant. [The manual](../book/plan.md) has the options.
#
#     smallval plan --effects 0.8,0.6,0.6,0.5,0.5 --n-features 300 --target 0.7
#     smallval plan --table pilot.csv --label diagnosis --target 0.8
#
# ## Takeaways

# %% tags=["takeaways", "remove-input"]
say(f"""
    - Nesting matters on real data. Non-nested leave-one-out was optimistic by up to
      {100 * bias.loocv.max():.0f} percentage points, and most where there was least to find.
    - On small samples, filters beat forward selection by {format_points(get_estimate("filters-better"))}.
    - A pilot study's top effect sizes look promising whether or not the problem is.
    - To compare methods in general, take the confidence interval across data sets.
    - Plan a sample size for most studies to reach the target, not the average one, and vary the
      assumptions.
""")

# %% [markdown]
# ## Quiz

# %% tags=["remove-input"]
quiz(
    "Selector A beats B on 1,000 pilot studies drawn from one large table, with a very narrow "
    "confidence interval. What have you shown?",
    right=(
        "That A is better for this table",
        "The draws share one population. A claim about other problems needs other data sets.",
    ),
    wrong={
        "That A is better on real data": "For that claim, your sample size is one.",
        "Nothing, because the pilot studies overlap": "Given the table, the draws are independent.",
    },
)
quiz(
    "In 40 samples with 500 features, the ten best features have effect sizes near 0.85. What follows?",
    right=(
        "Little: noise alone gives about that much",
        "Each effect size has a standard error of 0.32, and you took the largest of 500.",
    ),
    wrong={
        "The problem is highly discriminable": "It would be if you had named those ten in advance.",
        "The features are all noise": "They may be real. A permutation test would help to tell.",
    },
)
quiz(
    "In a simulation, the mean true accuracy reaches your target at n = 90. You recruit 90 subjects. "
    "If the assumptions are right, how likely is your model to reach the target?",
    right=("About 50%", "Studies scatter on both sides of their mean."),
    wrong={
        "About 80%": "That takes a larger study, planned for 80% assurance.",
        "Almost certain": "Right assumptions fix the population, but not which subjects you draw.",
    },
)

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### Predict, then run: the best of many
#
# `X_noise` is pure noise, for 20 controls and 20 cases (`y_noise`). A feature's effect size is the
# difference of its class means, divided by the root of the mean of its two class variances (with
# `ddof=1`). Guess the median of the ten largest absolute effect sizes. Then compute it.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 1])
X_noise = exercise_rng.normal(size=(40, exercise_rng.integers(200, 3000)))
y_noise = np.arange(40) % 2
print(f"X_noise has shape {X_noise.shape}, and y_noise has shape {y_noise.shape}")

# %% tags=["starter"]
top_effect = ...  # To 4 decimals.

# %% tags=["solution"]
# Solution
controls, cases = X_noise[y_noise == 0], X_noise[y_noise == 1]
pooled_sd = np.sqrt((controls.var(axis=0, ddof=1) + cases.var(axis=0, ddof=1)) / 2)
noise_effects = np.abs(cases.mean(axis=0) - controls.mean(axis=0)) / pooled_sd
top_effect = np.median(np.sort(noise_effects)[-10:])
print(f"{top_effect:.4f}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# With 20 samples in each class, an effect size has a standard error of about $\sqrt{2/20} = 0.32$, and
# the best of hundreds lie some two and a half to three standard errors from zero. That is the value to
# compare a pilot study's top features with, and not zero.

# %% tags=["check"]
# Self-check
t = stats.ttest_ind(X_noise[y_noise == 1], X_noise[y_noise == 0]).statistic
expected = np.sort(np.abs(t))[-6:-4].mean() * np.sqrt(2 / 20)
check(top_effect, expected, tolerance=1e-4, hint="Rank the features by absolute effect size.")

# %% [markdown] tags=["exercise"]
# ### Find the error: a decisive benchmark
#
# `gains` holds a new selector's gain in accuracy, with a row for each of 8 data sets and a column for
# each of 200 pilot studies. Its inventor pools all the values, and reports the interval below. Compute a
# 95% t interval for the mean gain on data sets of this kind.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 2])
gains = exercise_rng.normal(0.01, 0.03, (8, 1)) + exercise_rng.normal(0, 0.05, (8, 200))
pooled_low, pooled_high = stats.ttest_1samp(gains.ravel(), 0).confidence_interval()
print(f"gains has shape {gains.shape}; pooled interval: {pooled_low:.4f} to {pooled_high:.4f}")

# %% tags=["starter"]
gain_interval = ...  # A list, to 4 decimals: the lower bound, then the upper bound.

# %% tags=["solution"]
# Solution
gain_interval = list(stats.ttest_1samp(gains.mean(axis=1), 0).confidence_interval())
print(np.round(gain_interval, 4))

# %% [markdown] tags=["solution"]
# **Explanation**
#
# The gain differs between data sets, and there are only eight of those. More pilot studies measure each
# of the eight more precisely, but say nothing about a ninth. This is the
# [pseudoreplication](../book/glossary.md#term-pseudoreplication) of chapter 16, with data sets in place of subjects.

# %% tags=["check"]
# Self-check
margin = stats.t.ppf(0.975, 7) * gains.mean(axis=1).std(ddof=1) / np.sqrt(8)
expected = [gains.mean() - margin, gains.mean() + margin]
check(gain_interval, expected, tolerance=1e-4, hint="Average within each data set first.")

# %% [markdown] tags=["exercise"]
# ### The price of assurance
#
# Suppose that in studies of $n$ subjects, the true accuracy is normal, with mean
# `bayes_limit` $- \,b/\sqrt{n}$ and standard deviation $s/\sqrt{n}$. At what $n$ does the mean reach
# `goal`? And at what $n$ do 80% of studies reach it?

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 3])
bayes_limit = round(exercise_rng.uniform(0.8, 0.9), 3)
goal = round(bayes_limit - exercise_rng.uniform(0.05, 0.1), 3)
b = round(exercise_rng.uniform(0.5, 1.0), 3)
s = round(exercise_rng.uniform(0.2, 0.4), 3)
print(f"{bayes_limit = }, {goal = }, {b = }, {s = }")

# %% tags=["starter"]
required_sizes = ...  # A list, to 1 decimal: n for the mean, then n for 80% assurance.

# %% tags=["solution"]
# Solution
z_values = stats.norm.ppf([0.5, 0.8])
required_sizes = list(((b + z_values * s) / (bayes_limit - goal)) ** 2)
print(np.round(required_sizes, 1))

# %% [markdown] tags=["solution"]
# **Explanation**
#
# For 80% of studies to reach the goal, their 20th percentile must, and that lies 0.84 standard
# deviations below the mean. Both sizes grow with the inverse square of the distance from the goal to
# the Bayes accuracy, so halving that distance takes four times the subjects.

# %% tags=["check"]
# Self-check
grid = np.arange(10, 1000, 0.05)
assurances = stats.norm.sf(goal, bayes_limit - b / np.sqrt(grid), s / np.sqrt(grid))
expected = np.interp([0.5, 0.8], assurances, grid)
check(required_sizes, expected, tolerance=0.3, hint="The 20th percentile must reach the goal.")

# %% [markdown]
# ## Further reading
#
# - [Haury et al. (2011)](../book/references.bib#haury2011) compare filters, wrappers and embedded selectors on gene expression data, and
#   [Demšar (2006)](../book/references.bib#demsar2006) explains how to compare methods across data sets.
# - [Dobbin and Simon (2007)](../book/references.bib#dobbin2007) plan the sample size of a classifier from assumed effects, and
#   [Riley et al. (2020)](../book/references.bib#riley2020) that of a clinical prediction model.
# - [O'Hagan et al. (2005)](../book/references.bib#ohagan2005) introduce assurance for clinical trials, and
#   [Albers and Lakens (2018)](../book/references.bib#albers2018) show how plans from pilot studies go wrong.
