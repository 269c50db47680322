# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   presets:
#     course:
#       iterations: 5
#       n: 30
#       noise_features: 500
#       sizes:
#       - 10
#       - 40
#     small:
#       iterations: 2
#       n: 10
#       noise_features: 1
#       sizes:
#       - 10
#     unusual:
#       bootstrap_samples: 7
#       correlation: 0.95
#       effects:
#       - 1.5
#       - -0.5
#       folds: 4
#       iterations: 3
#       k: 3
#       n: 61
#       prevalence: 0.7
#       seed: 7
#       sizes:
#       - 77
#       - 13
# ---

# %% [markdown]
# # Robustness: correlation, high dimensions and class imbalance
#
# Your data are not fifty independent normal features in two equal classes. They are correlated, or
# there are thousands of them, or the patients are few and the outliers many. [Larracy et al. (2021)](../book/references.bib#larracy2021)
# say as much, and suggest a simulation tailored to each study.
#
# So let us violate their assumptions, one at a time, and see which of their recommendations still
# hold. Such a study is called a *sensitivity analysis*. The experiments in this chapter are ours,
# and the paper makes no claim about their results.

# %% [markdown] tags=["objectives"]
# - Tailor a simulation to data that are correlated, high-dimensional, heavy-tailed or imbalanced.
# - Say which recommendations for small samples are general, and which depend on the data.
# - Explain how a feature with no effect of its own can improve a classifier.
# - Use recall and balanced accuracy to detect a poor model behind a high accuracy.

# %% [markdown] tags=["remove-cell"]
# **Running this notebook.** It needs Python 3.14 or later and the `smallval` package: run
# `pip install .` in a clone of the book's repository. To change the experiment, edit the parameters
# in the next cell and run all cells, or run `papermill THIS.ipynb out.ipynb -p seed 1`. Click a
# folded cell to see its code.

# %% tags=["parameters"]
seed = 0  # Seed of every random draw.
n = 40  # Sample size of each pilot study.
iterations = 60  # Replicates (simulated studies) in each scenario.
effects = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]  # One per informative feature.
n_features = 50  # Number of features in the baseline scenario, informative ones included.
correlation = 0.5  # Between every pair of features, in the correlated scenario.
noise_features = 2000  # Number of noise features in the high-dimensional scenario.
prevalence = 0.2  # Fraction of samples in class 1, in the imbalanced scenario.
k = 10  # Number of features to select.
selector = "ttest"  # Feature selector: ttest, mrmr or sfs (slow).
classifier = "svm"  # In the baseline: svm, lda, logistic, naive_bayes or forest (slow).
C = 1.0  # Inverse regularisation strength of the SVMs and of logistic regression.
folds = 10  # Cross-validation folds; a study with fewer samples uses leave-one-out.
bootstrap_samples = 50  # Bootstrap samples for each bootstrap estimate in the explorer.
sizes = [10, 20, 40, 80, 160]  # Sample sizes in the explorer.

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from scipy.stats import norm
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import LeaveOneGroupOut, StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import smallval as sv
from smallval.papers import larracy
from smallval.papers.estimators import make_classifier, make_selector
from smallval.plots import use_style
from smallval.plots import validation as plot
from smallval.teaching import check, explorer, figure, parse_list, quiz, say, table
from smallval.teaching.phrases import average_iterations, choose_by_sign, format_points

use_style()
sizes = parse_list(sizes, int)
effects = parse_list(effects, float)
if min(n, *sizes) < 10 or iterations < 2 or not 0 < correlation < 1:
    raise ValueError("expected n and sizes >= 10, iterations >= 2 and 0 < correlation < 1")
if not 0 < len(effects) < n_features or not 1 <= k <= n_features:
    raise ValueError("expected 0 < len(effects) < n_features and 1 <= k <= n_features")
if n_features > 10_000:
    raise ValueError(f"expected n_features <= 10,000; got {n_features:,}")
if min(n, 20) * min(prevalence, 1 - prevalence) < 2:
    raise ValueError(f"prevalence={prevalence} leaves a class under 2 of {min(n, 20)} samples")

# %% [markdown]
# ## Correlated features
#
# Suppose that something shifts all of a person's measurements together, such as their body size or
# the instrument's calibration on the day. Then every pair of features has some correlation $\rho$
# within each class, and the features no longer give independent evidence.
#
# The formula of [chapter 2](02_data.ipynb) extends to this case. If $d$ is the vector of
# [effect sizes](../book/glossary.md#term-effect-size) and $\Sigma$ is the within-class covariance matrix, the optimal
# weights are $w = \Sigma^{-1} d$. The [Bayes accuracy](../book/glossary.md#term-bayes-accuracy) is still $\Phi(\Delta/2)$, but the
# [Mahalanobis distance](../book/glossary.md#term-mahalanobis-distance) is now
#
# $$\Delta = \sqrt{d^\top \Sigma^{-1} d}.$$

# %%
d = np.pad(effects, (0, n_features - len(effects)))
covariance = (1 - correlation) * np.eye(n_features) + correlation
weights = np.linalg.solve(covariance, d)
print(f"by hand   {norm.cdf(np.sqrt(d @ weights) / 2):.1%}")

correlated = sv.simulate(n, effects, n_features, correlation=correlation)
print(f"smallval  {correlated.bayes_accuracy:.1%}")

# %% tags=["remove-input"]
uncorrelated = sv.simulate(n, effects, n_features)
without_noise = sv.simulate(n, effects, len(effects), correlation=correlation)
noise_weight = f"{weights[-1]:z.2f}".replace("-", "−")
say(f"""
    Without the correlation, the Bayes accuracy would be {uncorrelated.bayes_accuracy:.1%}. With it,
    the Bayes classifier gives each *noise* feature a weight of {noise_weight}, and without those
    features it would reach {without_noise.bayes_accuracy:.1%}.
""")

# %% [markdown]
# Why would the best classifier use a noise feature? Such a feature says nothing about the class,
# but it measures the shared shift, which can then be subtracted from the informative features. A
# t-test examines one feature at a time, so it cannot discover this.
#
# ## The scenarios
#
# The baseline scenario has independent normal features and equal classes. By default it is the
# paper's varying discriminability level. Four scenarios each change one property of the population.
# The heavy tails come from a multivariate Student's t distribution with three degrees of freedom,
# so that an occasional sample is an outlier in all its features. The variance is still one, so the
# remaining samples lie closer to their class mean, which raises the Bayes accuracy. Unequal classes
# raise it too, since the class frequencies alone then help to predict the label.
#
# Three more scenarios keep the population and change the model. One lets the number of selected
# features grow with the sample size. The others use [naive Bayes](../book/glossary.md#term-naive-bayes), and an [SVM](../book/glossary.md#term-svm) with a
# radial basis function (RBF) kernel, whose decision boundary is curved. Add an entry to either
# dictionary, and it will appear in the figures and tables.

# %% tags=["slide"]
populations = {
    "baseline": {},
    "correlated": {"correlation": correlation},
    "high-dimensional": {"n_features": len(effects) + noise_features},
    "heavy-tailed": {"df": 3},
    "imbalanced": {"prevalence": prevalence},
}
models = {
    "k = n/10": {"samples_per_feature": 10},
    "naive Bayes": {"estimator": GaussianNB()},
    "RBF SVM": {"estimator": SVC(C=C)},
}

# %% [markdown]
# One [replicate](../book/glossary.md#term-replicate) receives a simulated data set. It estimates the accuracy of the
# [pipeline](../book/glossary.md#term-pipeline) by [nested](../book/glossary.md#term-nested) and by [non-nested](../book/glossary.md#term-non-nested) cross-validation on the same folds.
# Then it fits the pipeline to all the samples, and asks the simulation for that model's
# [true accuracy](../book/glossary.md#term-true-accuracy).


# %%
def run_replicate(data, make_rng, estimator=None, samples_per_feature=None):
    X, y = data.X, data.y
    selected_count = len(y) // samples_per_feature if samples_per_feature else k
    feature_selector = make_selector(selector, min(selected_count, X.shape[1]), C)
    model = make_classifier(classifier, C) if estimator is None else clone(estimator)

    cv = sv.StratifiedFolds(min(folds, len(y)))
    nested, non_nested = sv.bracket(
        X, y, cv=cv, selector=feature_selector, classifier=model, rng=make_rng("folds")
    )
    selected = feature_selector.fit(X, y).get_support()
    model.fit(X[:, selected], y)
    record = {
        "nested": nested.accuracy,
        "non-nested": non_nested.accuracy,
        "true_accuracy": data.true_accuracy(model, selected, make_rng("test set")),
        "bayes_accuracy": data.bayes_accuracy,
        "correctly_selected": data.informative[selected].mean(),
    }
    return [record]


# %% [markdown]
# `run_scenarios` repeats such a function in each named scenario, and stacks the records.


# %%
def run_scenarios(function, names, sizes):
    frames = [
        larracy.run_replicates(
            function,
            [effects],
            sizes=sizes,
            iterations=iterations,
            seed=seed,
            population={"n_features": n_features} | populations.get(name, {}),
            **models.get(name, {}),
        ).assign(scenario=name)
        for name in names
    ]
    return pd.concat(frames).set_index(["scenario", "iteration"])


scenarios = [*populations, *models]
pilots = run_scenarios(run_replicate, scenarios, sizes=[n])

# %% tags=["remove-input"]
headers = {
    "bayes_accuracy": "Bayes accuracy",
    "true_accuracy": "true accuracy",
    "correctly_selected": "correctly selected",
}
means = pilots.groupby("scenario", sort=False).mean(numeric_only=True)
table(
    means[list(headers)].rename(columns=headers).map("{:.0%}".format),
    f"""Means of {iterations} replicates; n = {n}. The last column is the fraction of the selected
    features that are informative.""",
)

# %% [markdown]
# ## Recommendation 1: nest the feature selection
#
# We subtract the true accuracy from each estimate. The mean of these errors is the estimator's
# [bias](../book/glossary.md#term-bias).

# %%
errors = pilots[["non-nested", "nested"]].sub(pilots.true_accuracy, axis=0)


# %% tags=["hide-input"]
def plot_by_scenario(frame, xlabel):
    """Plot the mean of each column of `frame`, with its 95% interval, for each scenario."""
    records = frame.melt(var_name="method", ignore_index=False).reset_index()
    (ax,) = plot.make_panels([""], height=0.8 + 0.3 * records.scenario.nunique())
    plot.plot_intervals(ax, records, "value", "scenario", "method")
    ax.set(xlabel=f"{xlabel} (percentage points)")
    plot.add_legend(ax)


plot_by_scenario(errors, "estimated minus true accuracy")
figure(
    f"Bias of {min(folds, n)}-fold cross-validation over {iterations} replicates; n = {n}.",
    alt="A dot plot with intervals: the bias of non-nested and nested estimates in each scenario.",
)

# %% tags=["remove-input"]
bias = 100 * errors.groupby("scenario", sort=False).mean()
non_nested_bias = bias["non-nested"]
say(
    f"""
    The non-nested bias runs from {non_nested_bias.min():z.1f} percentage points
    ({non_nested_bias.idxmin()}) to **{non_nested_bias.max():z.1f}** ({non_nested_bias.idxmax()}).
    The nested bias runs from {bias.nested.min():z.1f} to {bias.nested.max():z.1f}.
    """.replace(" -", " −")
)

# %% [markdown]
# [Selection bias](../book/glossary.md#term-selection-bias) grows with the number of *independent* chances for a noise
# feature to look informative. More features give more chances, and correlated features give fewer.
#
# Nesting works by keeping the test samples out of training. That argument assumes no particular
# distribution or classifier, so we should expect it to hold in every scenario. It does assume that
# the samples are independent of each other.
#
# ## Recommendation 2: prefer a filter to a wrapper
#
# [Chapter 3](03_selection.ipynb) compared two [filters](../book/glossary.md#term-filter), the t-test and [mRMR](../book/glossary.md#term-mrmr),
# with a [wrapper](../book/glossary.md#term-wrapper), [forward selection](../book/glossary.md#term-forward-selection). It scored them on a small test set, as the paper
# does. Here we use each model's true accuracy, which removes the test set's sampling error from the
# comparison. All three selectors receive the same data, so the comparison is
# [paired](../book/glossary.md#term-paired-comparison).


# %%
def compare_selectors(data, make_rng):
    record = {}
    for name in ("ttest", "mrmr", "sfs"):
        feature_selector = make_selector(name, min(k, data.X.shape[1]), C)
        selected = feature_selector.fit(data.X, data.y).get_support()
        model = make_classifier(classifier, C).fit(data.X[:, selected], data.y)
        record[name] = data.true_accuracy(model, selected, make_rng("test set"))
    return [record]


by_selector = run_scenarios(compare_selectors, populations, sizes=[n])

# %% tags=["hide-input"]
gain_over_ttest = by_selector[["mrmr", "sfs"]].sub(by_selector.ttest, axis=0)
plot_by_scenario(gain_over_ttest, "true accuracy minus the t-test's")
figure(
    f"""Each selector compared with the t-test over {iterations} replicates; n = {n}. Left of the
    vertical line, the t-test is better.""",
    alt="A dot plot with intervals: mRMR and forward selection against the t-test, by scenario.",
)

# %% [markdown]
# The correlated scenario is the one to watch. It is the wrapper's best chance, since the wrapper
# alone scores features in combination. The authors also suggest that mRMR, which penalises
# redundant features, may suit correlated data better than the t-test. Bear in mind that we try only
# one kind of correlation, shared equally by all the features.

# %% tags=["remove-input"]
filter_gain = by_selector[["ttest", "mrmr"]].mean(axis=1) - by_selector.sfs
filter_wins = [name for name in populations if average_iterations(filter_gain[name]).low > 0]
say(f"""
    The mean of the two filters is clearly above forward selection in {len(filter_wins) or "none"} of
    the {len(populations)} populations.
""")
if "correlated" in populations:
    mrmr_gain = average_iterations(gain_over_ttest.mrmr["correlated"])
    conclusion = choose_by_sign(
        mrmr_gain,
        "which supports the authors' suggestion",
        "which goes against the authors' suggestion",
        "which leaves the authors' suggestion open",
    )
    say(f"""
        With correlated features, the filters minus the wrapper is
        {format_points(average_iterations(filter_gain["correlated"]))}. There, mRMR minus the t-test
        is {format_points(mrmr_gain, "")}, {conclusion}.
    """)

# %% [markdown]
# ## Recommendation 3: use both estimates as bounds
#
# A nested estimate tends to lie below the Bayes accuracy, and selection bias may raise a non-nested
# one above it. The authors suggest taking the two as a rough range.
# [Chapter 4](04_validators.ipynb) measured the [coverage](../book/glossary.md#term-coverage) of
# that range for leave-one-out: the fraction of studies in which it contains the Bayes accuracy. We
# measure it again in each scenario, with this chapter's folds.

# %%
is_covered = pilots.bayes_accuracy.between(pilots["nested"], pilots["non-nested"])
width = pilots["non-nested"] - pilots["nested"]

# %% tags=["remove-input"]
coverage = is_covered.groupby("scenario", sort=False).mean()
ranges = {
    "coverage": coverage.map("{:.0%}".format),
    "mean width": {name: format_points(average_iterations(width[name]), "") for name in scenarios},
}
table(
    pd.DataFrame(ranges, index=coverage.index),
    f"""The range from the nested to the non-nested estimate, over {iterations} replicates. Widths
    are in percentage points.""",
)
widest_scenario = width.groupby("scenario").mean().idxmax()
say(f"""
    The range is widest in the *{widest_scenario}* scenario, where it runs on average from
    {means["nested"][widest_scenario]:.0%} to {means["non-nested"][widest_scenario]:.0%}.
""")

# %% [markdown]
# This range is not a [confidence interval](../book/glossary.md#term-confidence-interval). Its width measures the selection bias, which has
# little to do with the sampling error of the estimate. It can cover the Bayes accuracy simply by
# being very wide, and without feature selection it has no width at all.
# [Chapter 11](11_intervals.ipynb) builds an interval with a stated coverage.
#
# ## Recommendation 4: forecast with a learning curve
#
# We fit the constrained inverse power law of [chapter 5](05_curves.ipynb) to nested estimates at
# five sample sizes up to 100, and use this [learning curve](../book/glossary.md#term-learning-curve) to forecast the estimate at
# $n = 400$. The [baseline](../book/glossary.md#term-baseline) to beat is the *no-change forecast*, which predicts that the
# accuracy will stay as it was at $n = 100$. To save time, we leave out the scenarios that change
# the classifier.

# %%
curve_scenarios = [name for name in scenarios if "estimator" not in models.get(name, {})]
curves = run_scenarios(run_replicate, curve_scenarios, sizes=[20, 40, 60, 80, 100, 400])

forecast_errors = {}
for name, records in curves.reset_index().groupby("scenario", sort=False):
    estimates = records.assign(validator="nested", accuracy=records["nested"])
    observed = estimates.pivot(index="iteration", columns="n", values="accuracy")
    fits = larracy.curves(estimates, pilot=100, fitters=["constrained"]).set_index("iteration")
    forecast_errors[name] = pd.DataFrame(
        {
            "power law": fits.rmse,  # The RMSE of a single forecast is its absolute error.
            "no change": (observed[100] - observed[400]).abs(),
        }
    )
forecast_errors = pd.concat(forecast_errors, names=["scenario"])

# %% tags=["hide-input"]
plot_by_scenario(forecast_errors, "mean absolute error")
figure(
    f"Error of two forecasts from n = 100 of the estimate at n = 400, over {iterations} replicates.",
    alt="A dot plot with intervals: the errors of the power law and the no-change forecast.",
)

# %% tags=["remove-input"]
forecast_gain = forecast_errors["no change"] - forecast_errors["power law"]
better = [name for name in curve_scenarios if average_iterations(forecast_gain[name]).low > 0]
worse = [name for name in curve_scenarios if average_iterations(forecast_gain[name]).high < 0]
say(f"""
    The power law is clearly better than the no-change forecast in {len(better) or "none"} of these
    {len(curve_scenarios)} scenarios, and clearly worse in {len(worse) or "none"}.
""")

# %% [markdown]
# A fitted curve can extrapolate only a trend that has already begun, and five noisy estimates say
# little even about that.
#
# The paper also proposes, as future work, to let the number of selected features vary with the
# sample size. Our rule, $k = n/10$, selects two features at $n = 20$ and forty at $n = 400$. When you
# compare it with a fixed $k$, remember that the paper's ten is exactly the number of informative
# features, which a real study does not know. [Chapter 14](14_tuning.ipynb) tunes $k$ from the data.

# %% tags=["remove-input"]
if {"baseline", "k = n/10"} <= {*curve_scenarios}:
    true_accuracy = curves.reset_index().pivot(
        index=["n", "iteration"], columns="scenario", values="true_accuracy"
    )
    change = true_accuracy["k = n/10"] - true_accuracy["baseline"]
    say(f"""
        Compared with a fixed k = {k}, the rule changes the true accuracy by
        {format_points(average_iterations(change[20]))} at n = 20, and by
        {format_points(average_iterations(change[400]), "")} at n = 400.
    """)

# %% [markdown]
# ## The recommendations at a glance

# %% tags=["remove-input", "slide"]
# Signed so that the mean over a scenario's replicates is the absolute bias.
absolute_bias = errors * np.sign(errors.groupby("scenario").transform("mean"))
advantages = {
    "1. nesting is less biased": absolute_bias["non-nested"] - absolute_bias["nested"],
    "2. filters are better": filter_gain,
    "3. coverage exceeds 50%": is_covered - 0.5,
    "4. power law is better": forecast_gain,
}
verdicts = pd.DataFrame(
    {
        recommendation: {
            name: choose_by_sign(average_iterations(values), "yes", "no", "unclear")
            for name, values in advantage.groupby("scenario")
        }
        for recommendation, advantage in advantages.items()
    },
    index=pd.Index(scenarios, name="scenario"),
)
table(
    verdicts.fillna("not tested"),
    """Does each recommendation hold? Yes or no means that the 95% interval of the difference excludes
    zero. With so many comparisons, expect one or two to change with the seed.""",
)

# %% [markdown]
# ## Class imbalance and balanced accuracy
#
# An unbiased estimate is of little use if it estimates the wrong quantity. Under
# [class imbalance](../book/glossary.md#term-class-imbalance), accuracy is dominated by the majority class: at a [prevalence](../book/glossary.md#term-prevalence) of
# 20%, a model that calls everyone healthy is 80% accurate and finds no patient.
#
# So look at each class separately. A class's [recall](../book/glossary.md#term-recall) is the fraction of its samples that are
# classified correctly. The recall of the positive class (class 1) is the [sensitivity](../book/glossary.md#term-sensitivity), and
# that of the negative class is the [specificity](../book/glossary.md#term-specificity). Accuracy weights the two by the prevalence
# $\pi$, whereas [balanced accuracy](../book/glossary.md#term-balanced-accuracy) weights them equally:
#
# $$\text{accuracy} = \pi\, r_1 + (1 - \pi)\, r_0,$$
#
# $$\text{balanced accuracy} = (r_1 + r_0) / 2,$$
#
# where $r_1$ is the sensitivity and $r_0$ is the specificity.
#
# We compute the true recalls of a linear SVM in the imbalanced population. We also try one with
# *class weights*, which penalises a training error in inverse proportion to the size of its class.


# %%
def measure_recalls(data, make_rng):
    selected = make_selector(selector, k, C).fit(data.X, data.y).get_support()
    records = []
    for name, class_weight in {"SVM": None, "class-weighted SVM": "balanced"}.items():
        model = sv.LinearSVM(C, class_weight=class_weight).fit(data.X[:, selected], data.y)
        w = np.zeros(len(selected))
        w[selected] = model.coef_[0]
        specificity, sensitivity = data.recalls(w, model.intercept_[0])
        records.append({"model": name, "sensitivity": sensitivity, "specificity": specificity})
    return records


recalls = larracy.run_replicates(
    measure_recalls,
    [effects],
    sizes=[n],
    iterations=iterations,
    seed=seed,
    population={"n_features": n_features, "prevalence": prevalence},
)

# %% tags=["remove-input", "slide"]
metrics = recalls.groupby("model", sort=False)[["sensitivity", "specificity"]].mean()
metrics.loc["majority class"] = [0, 1] if prevalence < 0.5 else [1, 0]
metrics["accuracy"] = prevalence * metrics.sensitivity + (1 - prevalence) * metrics.specificity
metrics["balanced accuracy"] = (metrics.sensitivity + metrics.specificity) / 2
table(
    metrics.map("{:.0%}".format),
    f"Mean true performance over {iterations} replicates; n = {n}, prevalence {prevalence:.0%}.",
)
minority_recall = metrics.sensitivity if prevalence < 0.5 else metrics.specificity
say(f"""
    The SVM's accuracy is {metrics.accuracy["SVM"]:.0%}, and always predicting the majority class
    scores {metrics.accuracy["majority class"]:.0%}. The SVM's recall of the minority class is
    **{minority_recall["SVM"]:.0%}**, and {minority_recall["class-weighted SVM"]:.0%} with class
    weights. It has {round(n * min(prevalence, 1 - prevalence))} samples of that class to learn from.
""")

# %% [markdown]
# Class weights can trade one recall for the other, but they cannot add information about a class
# with few samples. Report both recalls, or the balanced accuracy, which gives no credit for
# predicting the majority class.
#
# ## Explore the validators
#
# Here are the six [validation methods](../book/glossary.md#term-validation-method) of chapter 4 again, with ten
# informative features of equal effect size among a varying number of noise features. Predict before
# you move a slider. What do more noise features do to the non-nested *estimates*, and what do they
# do to the *true* accuracy? At which effect size does the selection bias stop mattering?

# %% tags=["remove-input"]
grid = pd.concat(
    larracy.validators(
        [0.0, 0.25, 0.5, 0.9],
        sizes=sizes,
        iterations=iterations,
        n_features=10 + noise_count,
        k=min(k, 10 + noise_count),
        C=C,
        selector=selector,
        classifier=classifier,
        folds=min(folds, *sizes),
        bootstrap_samples=bootstrap_samples,
        seed=seed,
    ).assign(noise_count=noise_count)
    for noise_count in (10, 40, 500)
)
colors = {
    style.label: style.color for style in plot.assign_styles(grid.validator.unique()).values()
}
grid["validator"] = grid.validator.map(plot.get_label)
error = grid.accuracy - grid.model_accuracy
measures = {
    "Accuracy (%)": grid.accuracy,
    "Bias (percentage points)": error,
    "Mean absolute error (percentage points)": error.abs(),
    "Correctly selected features (%)": grid.correct,
}
targets = {"true accuracy": grid.model_accuracy, "Bayes accuracy": grid.bayes_accuracy}
records = pd.concat(
    [grid.assign(measure=name, value=values) for name, values in measures.items()]
    + [
        grid.assign(validator=name, measure="Accuracy (%)", value=values)
        for name, values in targets.items()
    ]
)
keys = ["level", "noise_count", "measure", "validator", "n"]
summary = 100 * plot.compute_mean_and_margin(records, keys, "value")
explorer(
    summary.eval("low = mean - margin\nhigh = mean + margin").reset_index(),
    x="n",
    y="mean",
    hue="validator",
    controls=["level", "noise_count", "measure"],
    band=("low", "high"),
    start={"level": 0.5, "noise_count": 40},
    labels={
        "n": "Sample size",
        "mean": "Mean",
        "validator": "Validation method",
        "level": "Effect size",
        "noise_count": "Noise features",
        "measure": "Measure",
    },
    shared_y=False,
    log_x=True,
    y_format=".1~f",
    colours=colors | {"true accuracy": "#000000", "Bayes accuracy": "#888888"},
    caption=f"""Means of {iterations} replicates with 95% intervals; k = {k}. The vertical axis stays
    fixed as you move the sliders.""",
)

# %% [markdown]
# ## In your own study
#
# Add a scenario with your own number of features and prevalence, and set `n` and `effects` to your
# sample size and your best guess at the effect sizes. A few minutes of that will tell you more about
# your design than any general rule. Mind the limits of this simulation: the classes differ only in
# their means, and every sample is independent of the others.
#
# ## Takeaways

# %% tags=["takeaways", "remove-input"]
nesting, filters, _, power_law = (
    f"{(column == 'yes').sum() or 'none'} of {column.count()}" for _, column in verdicts.items()
)
say(f"""
    - Nested cross-validation was clearly less biased than non-nested in {nesting} scenarios. The
      largest non-nested bias was {non_nested_bias.max():z.0f} percentage points.
    - Filters clearly beat the wrapper in {filters} scenarios, and the power law clearly beat the
      no-change forecast in {power_law}.
    - The range from the nested to the non-nested estimate contained the Bayes accuracy in
      {coverage.min():.0%} to {coverage.max():.0%} of studies, depending on the scenario.
    - With imbalanced classes, report each class's recall or the balanced accuracy.
""")

# %% [markdown]
# ## Quiz

# %% tags=["remove-input"]
quiz(
    "You add thousands of noise features, and your non-nested estimate goes up. The model is:",
    right=(
        "Probably worse",
        "Noise features displace informative ones, while the selection bias grows.",
    ),
    wrong={
        "Better, since it had more to choose from": "It gained only larger chance differences.",
        "The same, since selection discards noise": "With few samples, a selector cannot tell "
        "which features are noise.",
    },
)
quiz(
    "A feature has the same distribution in both classes. Can it improve a classifier?",
    right=(
        "Yes, if it is correlated with the noise in an informative feature",
        "Subtracting it then removes some of that noise, as a reference electrode does.",
    ),
    wrong={
        "No, never": "That holds when the features are independent within each class.",
        "Only by overfitting": "The gain can be real. It shows in the Bayes accuracy, which "
        "involves no fitting.",
    },
)
quiz(
    "One sample in ten is a patient. A nested analysis reports 89% accuracy. What do you ask for?",
    right=("The sensitivity and specificity", "Calling everyone healthy would score 90%."),
    wrong={
        "Nothing, since it is nested": "Nesting removes the selection bias. It does not make "
        "accuracy the right metric.",
        "More folds": "They would estimate the same uninformative quantity.",
    },
)

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### Predict, then run: a feature with no effect
#
# Two features have unit variance. One has the effect size `first_effect`. The second has none, but its
# correlation with the first is `rho`. Guess the Bayes accuracy with both. Then compute it, from the
# Mahalanobis distance between the class means.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 1])
first_effect, rho = exercise_rng.uniform([0.6, 0.8], [1.2, 0.95]).round(2).tolist()
print(f"{first_effect = }, {rho = }")
print(f"Bayes accuracy with the first feature alone: {norm.cdf(first_effect / 2):.1%}")

# %% tags=["starter"]
accuracy_with_both = ...  # A fraction, to four decimals.

# %% tags=["solution"]
# Solution
pair_effects = np.array([first_effect, 0.0])
pair_weights = np.linalg.solve([[1, rho], [rho, 1]], pair_effects)
accuracy_with_both = norm.cdf(np.sqrt(pair_effects @ pair_weights) / 2)
print(f"{accuracy_with_both:.4f}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# Here $\Delta = d_1/\sqrt{1 - \rho^2}$, which grows without limit as $\rho$ approaches 1. Both of the
# paper's filters would pass over the second feature, and mRMR would even penalise it as redundant.

# %% tags=["check"]
# Self-check
expected = sv.simulate(2, [first_effect], 2, correlation=rho).bayes_accuracy
check(
    accuracy_with_both, expected, 1e-4, hint="Use d = (first_effect, 0), and invert the covariance."
)

# %% [markdown] tags=["exercise"]
# ### Find the leak: oversampling the minority class
#
# Only a fifth of these samples are patients, so the analyst *oversamples*, including each patient four
# times, and then cross-validates. The features are noise. Why is the accuracy so high? Estimate it
# again on the oversampled data, leaving out one *original* sample, with all its copies, at a time.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 2])
clinic = sv.simulate(exercise_rng.integers(40, 80), "none", 5, prevalence=0.2, rng=exercise_rng)
original_index = np.repeat(np.arange(len(clinic.y)), np.where(clinic.y == 1, 4, 1))
X_oversampled = clinic.X[original_index]
y_oversampled = clinic.y[original_index]
nearest_neighbour = KNeighborsClassifier(1)
shuffled_folds = StratifiedKFold(10, shuffle=True, random_state=seed)
scores = cross_val_score(nearest_neighbour, X_oversampled, y_oversampled, cv=shuffled_folds)
print(f"{clinic.X.shape = }, {X_oversampled.shape = }, 10-fold accuracy: {scores.mean():.0%}")

# %% tags=["starter"]
grouped_accuracy = ...  # The fraction of y_oversampled that is predicted correctly, to 4 decimals.

# %% tags=["solution"]
# Solution
result = sv.evaluate(
    X_oversampled,
    y_oversampled,
    cv=sv.LeaveOneOut(),
    classifier=nearest_neighbour,
    groups=original_index,
)
grouped_accuracy = np.mean(result.predicted == y_oversampled[result.row])
print(f"grouped accuracy: {grouped_accuracy:.4f}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# Almost every patient in a test set had an exact copy in the training set, which is
# [data leakage](../book/glossary.md#term-data-leakage). Oversample only the training set of each split or, more simply, use class
# weights. (When `sv.evaluate` draws the folds itself, it keeps exact copies together.)

# %% tags=["check"]
# Self-check
group_scores = cross_val_score(
    nearest_neighbour, X_oversampled, y_oversampled, groups=original_index, cv=LeaveOneGroupOut()
)
expected = group_scores[original_index].mean()
check(grouped_accuracy, expected, 1e-4, hint="Pass `groups`, and count each copy as a sample.")

# %% [markdown] tags=["exercise"]
# ### Compute a balanced accuracy
#
# `rare_disease` is a nested cross-validation at a prevalence of 10%. It keeps every prediction:
# `.predicted` holds the predicted labels of the samples whose indices are in `.row`, and `.y` holds
# all the true labels. Compute its balanced accuracy from those three arrays.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 3])
cohort = sv.simulate(exercise_rng.integers(100, 150), "moderate", prevalence=0.1, rng=exercise_rng)
rare_disease = sv.evaluate(cohort.X, cohort.y, selector=sv.TTest(10), rng=seed)
print(f"class sizes: {np.bincount(cohort.y)}, accuracy: {rare_disease.accuracy:.0%}")

# %% tags=["starter"]
balanced_accuracy = ...  # A fraction, to four decimals.

# %% tags=["solution"]
# Solution
y_true = rare_disease.y[rare_disease.row]
specificity = np.mean(rare_disease.predicted[y_true == 0] == 0)
sensitivity = np.mean(rare_disease.predicted[y_true == 1] == 1)
balanced_accuracy = (sensitivity + specificity) / 2
print(f"sensitivity {sensitivity:.0%}, specificity {specificity:.0%}, mean {balanced_accuracy:.4f}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# Half of this score rests on a dozen or so patients, so it is far less certain than the sample size
# suggests. With imbalanced classes, the size of the smaller class is what limits precision. The same
# number is available as `rare_disease.balanced_accuracy`.

# %% tags=["check"]
# Self-check
expected = balanced_accuracy_score(cohort.y[rare_disease.row], rare_disease.predicted)
check(balanced_accuracy, expected, tolerance=1e-4, hint="Average the two classes' recalls.")

# %% [markdown]
# ## Further reading
#
# - [Guyon and Elisseeff (2003)](../book/references.bib#guyon2003) give small examples in which a feature that is useless alone is useful with
#   others, and review filters and wrappers.
# - [Hastie et al. (2009)](../book/references.bib#hastie2009) devote their chapter 18 to problems with many more features than samples.
# - [Brodersen et al. (2010)](../book/references.bib#brodersen2010) make the case for balanced accuracy.
# - [Vabalas et al. (2019)](../book/references.bib#vabalas2019) vary the number of features and of folds in simulations like these, and
#   [Morris et al. (2019)](../book/references.bib#morris2019) explain how to choose a simulation's scenarios and report its Monte Carlo
#   error.
