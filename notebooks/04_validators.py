# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   presets:
#     course:
#       iterations: 12
#       sizes:
#       - 10
#       - 20
#       - 40
#       - 100
#       - 200
#     small:
#       iterations: 2
#       k: 1
#       n: 10
#       n_features: 10
#       sizes:
#       - 10
#     unusual:
#       C: 0.1
#       bootstrap_samples: 7
#       effects:
#       - 1.5
#       - 0.3
#       folds: 3
#       iterations: 5
#       k: 12
#       n: 91
#       n_features: 13
#       seed: 7
#       sizes:
#       - 333
#       - 121
# ---

# %% [markdown]
# # Validation methods: bias, variance and cost
#
# Give one small data set to six careful analysts. Let them all use the same feature selector and
# the same classifier, and differ only in how they split the samples. They will report six
# accuracies, far enough apart to fund a project or to end it.
#
# Whom should you believe? This is the central experiment of [Larracy et al. (2021)](../book/references.bib#larracy2021). We run it, and
# then ask what its averages hide, since you will run only one study.

# %% [markdown] tags=["objectives"]
# - Say which samples holdout, cross-validation and the bootstrap use for selection, training and
#   testing.
# - Separate an estimator's bias from its variance, and weigh both against its cost.
# - Explain how an estimate without leakage can fall below chance.
# - Judge whether a nested and a non-nested estimate bracket the true accuracy.

# %% [markdown] tags=["remove-cell"]
# **Running this notebook.** It needs Python 3.14 or later and the `smallval` package: run
# `pip install .` in a clone of the book's repository. To change the experiment, edit the parameters
# in the next cell and run all cells, or run `papermill THIS.ipynb out.ipynb -p seed 1`. Click a
# folded cell to see its code.

# %% tags=["parameters"]
seed = 0  # Seed of every random draw.
n = 40  # Sample size of the worked example. Later tables use the nearest of the sizes.
effects = []  # Effect sizes of the informative features; empty for the paper's four levels.
n_features = 50  # Number of features, including the informative ones.
selector = "ttest"  # Feature selector: ttest, mrmr or sfs. The last two are slow at full scale.
k = 10  # Number of features to select.
classifier = "svm"  # svm, lda, logistic, naive_bayes or forest. Run forest only at a small scale.
C = 1.0  # Inverse regularisation strength of svm, logistic and sfs.
folds = 10  # Number of folds in k-fold cross-validation.
bootstrap_samples = 50  # Number of bootstrap resamples.
iterations = 100  # Number of replicates at each level and sample size.
# Sample sizes of the experiment.
sizes = [10, 20, 30, 40, 50, 60, 70, 80, 90, 100, 150, 200, 250, 300, 350, 400, 450, 500, 550, 600]

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import LeaveOneOut, RepeatedKFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline

from smallval.papers import larracy
from smallval.papers.estimators import make_classifier, make_selector
from smallval.plots import use_style
from smallval.plots import validation as plot
from smallval.plots.validation import get_label, get_level_label
from smallval.teaching import check, explorer, figure, parse_list, quiz, say, table
from smallval.teaching.phrases import (
    average_iterations,
    choose_by_sign,
    format_percent,
    format_points,
    join_words,
)

use_style()
sizes = parse_list(sizes, int)
effects = parse_list(effects, float)
rng = np.random.default_rng(seed)
if iterations < 2 or bootstrap_samples < 1:
    raise ValueError("iterations must be at least 2, and bootstrap_samples at least 1")
if min(n, *sizes) < 10 or not 2 <= folds <= min(n, *sizes):
    raise ValueError(f"n and sizes must be at least 10, and folds={folds} from 2 to their minimum")

# %% [markdown]
# ## Six validation methods
#
# We want to know a model's [true accuracy](../book/glossary.md#term-true-accuracy), also called its generalisation accuracy: how
# often it will be right on new samples. A small study has no samples to spare, so it must use the
# same ones both to build the model and to estimate that accuracy. There are four common ways to
# divide them.
#
# - [Holdout](../book/glossary.md#term-holdout) trains on four fifths of the samples, and tests once on the rest.
# - In k-fold [cross-validation](../book/glossary.md#term-cross-validation) ([Stone, 1974](../book/references.bib#stone1974)), the samples are divided into groups
#   called folds, usually ten. Each fold is the test set once, while the others are the training
#   set. The estimate is the mean of the folds' accuracies. (The k in this name is the parameter
#   `folds`, and is unrelated to `k`, the number of selected features.)
# - [Leave-one-out](../book/glossary.md#term-leave-one-out) is cross-validation with one sample in each fold.
# - The [bootstrap](../book/glossary.md#term-bootstrap) ([Efron, 1983](../book/references.bib#efron1983)) draws $n$ training samples from the $n$ available,
#   with replacement, and tests on the [out-of-bag](../book/glossary.md#term-out-of-bag) samples, which were not drawn. It repeats
#   this many times and averages the accuracies.
#
# A second decision is where feature selection goes. A [nested](../book/glossary.md#term-nested) method selects the features
# again in every split, from the training set alone. A [non-nested](../book/glossary.md#term-non-nested) method selects them once,
# from all the samples, so the test samples help to choose the features on which they are then
# tested. That is the [data leakage](../book/glossary.md#term-data-leakage) of [chapter 1](01_noise.ipynb), and the optimism that it
# causes is called [selection bias](../book/glossary.md#term-selection-bias) ([Ambroise and McLachlan, 2002](../book/references.bib#ambroise2002)).
#
# The paper combines these decisions into six validation methods, or
# [validators](../book/glossary.md#term-validator). The next cell is the design of the whole chapter. Change, add or
# remove an entry and run the notebook again, and the figures and tables below will follow.

# %% tags=["definition", "slide"]
import smallval as sv


def make_validators(folds, bootstrap_samples):
    """Map each validator to its splitter, and to the samples that feature selection sees."""
    return {
        "loocv": (sv.LeaveOneOut(), "all"),
        "bootstrap": (sv.Bootstrap(bootstrap_samples), "all"),
        "holdout": (sv.Holdout(0.2), "train"),
        f"nested_{folds}cv": (sv.StratifiedFolds(folds), "train"),
        "nested_loocv": (sv.LeaveOneOut(), "train"),
        "nested_bootstrap": (sv.Bootstrap(bootstrap_samples), "train"),
    }


# %%
validators = make_validators(folds, bootstrap_samples)
levels = [effects] if effects else ["low", "moderate", "high", "varying"]
estimators = {
    "selector": make_selector(selector, k, C),
    "classifier": make_classifier(classifier, C),
}

# %% tags=["hide-input"]
diagram_data = sv.simulate(max(20, folds), rng=seed)
plot.plot_split_diagram(
    {
        name: (sv.evaluate(diagram_data.X, diagram_data.y, cv=cv, rng=seed).plan, select_on)
        for name, (cv, select_on) in validators.items()
    }
)
figure(
    f"""The first splits of each validator, on {len(diagram_data.y)} samples. Each column of squares is
    one sample. A number gives how many times the bootstrap drew that sample.""",
    alt="""A grid of squares for each validator. In a non-nested validator, selection uses every
    sample, including those that are then tested. In a nested one it uses only the training set.""",
)

# %% [markdown]
# ## One pilot study
#
# We simulate one [pilot study](../book/glossary.md#term-pilot-study) as in [chapter 2](02_data.ipynb), and write out the most
# intricate validator, the nested bootstrap. A scikit-learn [pipeline](../book/glossary.md#term-pipeline) does the nesting: each
# call to `fit` selects the features and trains the classifier on the samples that it is given.

# %%
pilot = sv.simulate(n, levels[-1], n_features, rng=rng)
X, y = pilot.X, pilot.y
pipeline = clone(make_pipeline(estimators["selector"], estimators["classifier"]))

accuracies = []
for drawn, _ in sv.Bootstrap(bootstrap_samples).plan(y, rng=seed).indices():
    out_of_bag = np.setdiff1d(np.arange(n), drawn)  # `drawn` has n indices, with repeats.
    pipeline.fit(X[drawn], y[drawn])
    accuracies.append(pipeline.score(X[out_of_bag], y[out_of_bag]))
print(f"nested bootstrap: {np.mean(accuracies):.1%}")

# %% [markdown]
# `sv.evaluate` runs that loop for any splitter. Its argument `select_on` says whether selection
# sees the training set or all the samples.

# %% tags=["slide"]
pilot_estimates = {}
for name, (cv, select_on) in validators.items():
    result = sv.evaluate(X, y, cv=cv, select_on=select_on, rng=seed, **estimators)
    pilot_estimates[name] = result.accuracy
    print(f"{get_label(name):25} {result.accuracy:.1%}")

# %% tags=["remove-input"]
pipeline.fit(X, y)
pilot_accuracy = pilot.true_accuracy(pipeline[-1], pipeline[0].get_support())
say(f"""
    The estimates run from **{min(pilot_estimates.values()):.0%} to
    {max(pilot_estimates.values()):.0%}**. The model that this study would publish, trained on all
    {n} samples, has a true accuracy of {pilot_accuracy:.0%}. The best possible classifier reaches
    {pilot.bayes_accuracy:.0%}, the [Bayes accuracy](../book/glossary.md#term-bayes-accuracy).
""")

# %% [markdown]
# ## Comparing the validators
#
# One study cannot tell a systematic error from bad luck, so we simulate many. Each simulated study
# is a [replicate](../book/glossary.md#term-replicate), and two functions define what we do with it.
#
# The first applies every validator, as the loop above did. A non-nested validator and its nested
# counterpart get the same splits, so that they differ only in the leakage. `sv.bracket` evaluates
# such a pair in one call, and saves time by sharing the fits in which both use the same features.


# %% tags=["definition"]
def apply_validators(X, y, make_rng, validators, **estimators):
    """Return each validator's evaluation of one data set."""
    results = {}
    for name, (cv, select_on) in validators.items():
        if (cv, select_on) in results:
            continue  # Already evaluated as the other half of a pair.
        rng = make_rng(name.removeprefix("nested_"))  # The same seed for both halves of a pair.
        options = {"cv": cv, "rng": rng, **estimators}
        if select_on == "all":
            results[cv, "train"], results[cv, "all"] = sv.bracket(X, y, **options)
        else:
            results[cv, select_on] = sv.evaluate(X, y, select_on=select_on, **options)
    return {name: results[validator] for name, validator in validators.items()}


# %% [markdown]
# The second records each estimate beside the quantity that it is meant to estimate. It fits the
# final model to all the samples and, because we know the population, computes that model's true
# accuracy. It also records the fraction of the selected features that are correct, which means that
# they really differ between the classes, and how much work the validator asked for.

# %% tags=["definition"]
from numpy import count_nonzero


def run_replicate(data, make_rng, validators, selector, classifier):
    """Return one row of results per validator, for one simulated study."""
    X, y = data.X, data.y
    results = apply_validators(X, y, make_rng, validators, selector=selector, classifier=classifier)

    support = selector.fit(X, y).get_support()
    final_model = classifier.fit(X[:, support], y)
    true_accuracy = data.true_accuracy(final_model, support, make_rng("model"))
    bayes_accuracy = data.bayes_accuracy

    rows = []
    for name, result in results.items():
        selected = result.selected  # A mask of features for each split.
        counts = result.plan.train  # How often each split trains on each sample.
        n_correct = count_nonzero(selected & data.informative)
        rows.append(
            {
                "validator": name,
                "accuracy": result.accuracy,
                "correct": n_correct / max(count_nonzero(selected), 1),
                "model_accuracy": true_accuracy,
                "bayes_accuracy": bayes_accuracy,
                "distinct": count_nonzero(counts) / counts.size,
                "selections": len(selected) if validators[name][1] == "train" else 1,
                "fits": len(selected),
                "train_rows": counts.sum(),
            }
        )
    return rows


# %% [markdown]
# `larracy.run_replicates` calls that function for every [discriminability](../book/glossary.md#term-discriminability) level, iteration
# and [sample size](../book/glossary.md#term-sample-size), in parallel, and stacks the rows into one table. As in the paper, each
# iteration draws one large data set, and the study of size $n$ is its first $n$ samples.

# %%
results = larracy.run_replicates(
    run_replicate,
    levels,
    sizes=sizes,
    iterations=iterations,
    population={"n_features": n_features},
    seed=seed,
    validators=validators,
    **estimators,
)

keys = ["level", "n", "iteration"]  # These identify a replicate.
estimates = results.pivot(index=keys, columns="validator", values="accuracy")[list(validators)]
targets = results.groupby(keys)[["model_accuracy", "bayes_accuracy"]].first()

# %% tags=["hide-input"]
level_names = results.level.unique().tolist()


def plot_levels(column, ylabel):
    titles = [get_level_label(level) for level in level_names]
    height = 2.2 if len(levels) > 1 else 3
    axes = plot.make_panels(titles, columns=2, height=height, sharex=True, sharey=True)
    for level, ax in zip(level_names, axes, strict=True):
        plot.plot_curves(ax, results[results.level == level], column, "validator")
        ax.label_outer()
    axes[0].figure.supylabel(ylabel, fontsize="medium")
    plot.add_legend(axes[0])
    return axes


for level, ax in zip(level_names, plot_levels("accuracy", "estimated accuracy"), strict=True):
    plot.plot_reference_line(ax, targets.bayes_accuracy[level].iloc[0])
figure(
    f"""Estimated accuracy in the experiment of the paper's Fig. 2: means of {iterations} replicates,
    with 95% confidence bands. The Bayes accuracy is dotted.""",
    alt="A chart for each level of estimated accuracy against sample size, by validator.",
)

# %% tags=["hide-input"]
plot_levels("correct", "correctly selected")[0].set(ylim=(0, 1.04))
figure(
    """The fraction of the selected features that are correct, in the same experiment. Non-nested
    validators all select the same features.""",
    alt="A chart for each level of the fraction of correct features against sample size.",
)

# %% tags=["remove-input"]
min_size, max_size = min(sizes), max(sizes)
small_size = max(100, min_size)  # The largest sample size that counts as small.
focus_size = min(sizes, key=lambda size: abs(size - n))
first_level, last_level = level_names[0], level_names[-1]
mean_estimates = estimates.groupby(["level", "n"]).mean()
mean_targets = targets.groupby(["level", "n"]).mean()
mean_ranges = 100 * (mean_estimates.max(axis=1) - mean_estimates.min(axis=1))
highest = mean_estimates.loc[first_level, min_size].idxmax()
say(f"""
    These are {len(results):,} estimates, from {results.fits.sum():,} train-and-test splits. With
    {get_level_label(first_level)} and n = {min_size}, the highest mean estimate is
    **{mean_estimates[highest][first_level, min_size]:.0%}** ({get_label(highest)}), for models
    whose true accuracy averages {mean_targets.model_accuracy[first_level, min_size]:.0%}. With
    {get_level_label(last_level)}, the validators' means span
    {mean_ranges[last_level, min_size]:.1f} percentage points at n = {min_size}{
    f" and {mean_ranges[last_level, max_size]:.1f} at n = {max_size}" if len(sizes) > 1 else ""
}.
""")

# %% [markdown]
# More data should make a model better, so be suspicious of a curve that *falls* from left to right.
# Selection bias produces one. The fewer the samples, the more easily a noise feature separates the
# classes by chance, and a non-nested validator rewards that chance agreement. The bias needs a
# choice to be made: if the selector keeps every feature, nested and non-nested estimates are equal.
#
# In the second figure, what matters is how many distinct samples the selector sees. That is all
# of them without nesting, all but one in leave-one-out, and only about 63% in the bootstrap.
#
# The dotted line in the first figure is what the paper calls the true accuracy. It is the Bayes
# accuracy, which a model trained on few samples does not reach. The table sets the two side by
# side. An estimate can land near the Bayes accuracy and still be badly wrong about the model, if
# selection bias adds about as much as the small training set takes away.

# %% tags=["remove-input"]
target_labels = {"bayes_accuracy": "Bayes accuracy", "model_accuracy": "true accuracy"}
means = mean_targets[list(target_labels)].join(mean_estimates).xs(focus_size, level="n")
means = means.loc[level_names].T.rename(target_labels).rename(get_label)
table(
    (100 * means).set_axis(["accuracy"] if effects else level_names, axis=1),
    f"The two targets and each validator's estimate: means at n = {focus_size}, in per cent.",
    digits=1,
)

# %% [markdown] tags=["note"]
# **Worse than guessing?** A nested validator can average below 50% on a tiny sample. Take one
# sample out of a balanced data set, and its class becomes the minority of the training set. A
# classifier with little other evidence leans towards the majority, which is always the wrong
# answer. The bootstrap does the same, because the class that it draws more often is the one that it
# leaves out less often. This is called stratification bias ([Parker et al., 2007](../book/references.bib#parker2007)).
# [Stratified](../book/glossary.md#term-stratified) folds, which keep the classes in proportion, reduce it, but a fold
# of one sample cannot be stratified.

# %% [markdown]
# ## Bias and variance
#
# So far we have looked at means over many studies. You will have one study, one estimate and one
# model. The explorer shows the replicates one at a time. Draw a few, and see how often you would
# have been misled.

# %% tags=["remove-input"]
explorer_sizes = sorted({focus_size, *sorted(sizes)[::4], max_size})
draws = targets[["model_accuracy"]].join(estimates).query("n in @explorer_sizes and iteration < 15")
draws = draws.loc[level_names].rename(columns=target_labels).rename(columns=get_label)
draws = draws.rename_axis(columns="quantity").stack().rename("accuracy").reset_index()
kinds = {
    get_label(name): "non-nested" if select_on == "all" else "nested"
    for name, (_, select_on) in validators.items()
}
explorer(
    draws.assign(
        level=draws.level.map(get_level_label), kind=draws.quantity.map(kinds).fillna("target")
    ),
    x="quantity",
    y="accuracy",
    hue="kind",
    controls=["level", "n"],
    draw="iteration",
    start={"level": get_level_label(last_level), "n": focus_size},
    colours=plot.COLORS | {"target": "#000000"},
    labels={
        "quantity": "Target or validator",
        "accuracy": "Accuracy",
        "kind": "Type",
        "level": "Data",
        "n": "Sample size",
    },
    y_format=".0%",
    y_limits=(0, 1),
    reference={"Chance": 0.5},
    mark="point",
    caption="One replicate: the final model's true accuracy, and each validator's estimate of it.",
)

# %% [markdown]
# The next figure shows all the replicates of one sample size at once. A perfect validator would put
# every point on the diagonal.

# %% tags=["hide-input"]
plot.plot_against_true_accuracy(results.query("level == @last_level and n == @focus_size"))
figure(
    f"""Estimated against true accuracy, with one point per replicate; n = {focus_size},
    {get_level_label(last_level)}. The dotted line is the diagonal.""",
    alt="A scatter plot of estimated against true accuracy for each validator.",
)

# %% [markdown]
# A validator is an [estimator](../book/glossary.md#term-estimator), and an estimator's error has two parts. The points can lie
# above or below the diagonal on average, which is [bias](../book/glossary.md#term-bias). They can also scatter about that
# average, which is [variance](../book/glossary.md#term-variance). Write $\hat A$ for the estimate, $A$ for the true accuracy and
# $e = \hat A - A$ for the error. Over repeated studies, the mean squared error is
#
# $$\operatorname{E}[e^2] = \underbrace{\operatorname{E}[e]^2}_{\text{bias}^2}
# + \underbrace{\operatorname{Var}(e)}_{\text{variance}}.$$
#
# We report the bias, the [standard deviation](../book/glossary.md#term-standard-deviation) (SD) of the error, and the
# [mean absolute error](../book/glossary.md#term-mean-absolute-error) (MAE), $\operatorname{E}\lvert e \rvert$. The MAE depends on both
# parts, and says how far a single study is from the truth on average.

# %%
errors = estimates.sub(targets.model_accuracy, axis=0)


# %% tags=["remove-input", "slide"]
def summarise_errors(errors, *, with_sd):
    summary = {}
    for name, error in errors.items():
        row = {"bias": format_points(average_iterations(error), "")}
        if with_sd:
            row["SD"] = 100 * error.std()
        row["MAE"] = format_points(average_iterations(error.abs()), "")
        summary[get_label(name)] = row
    return pd.DataFrame.from_dict(summary, orient="index").rename_axis("validator")


focus_errors = errors.loc[last_level, focus_size]
table(
    summarise_errors(focus_errors, with_sd=True),
    f"""Estimated minus true accuracy (percentage points, with 95% confidence intervals);
    n = {focus_size}, {get_level_label(last_level)}.""",
    digits=1,
)

# %% tags=["remove-input"]
k_fold = f"nested_{folds}cv"
reference = k_fold if k_fold in validators else list(validators)[-1]
noisiest = focus_errors.std().idxmax()
pairs = targets.assign(estimate=estimates[reference]).query("n <= @small_size")
centred = pairs - pairs.groupby(["level", "n"]).transform("mean")
correlation = centred.round(12).corr().estimate.model_accuracy
say(f"""
    The largest standard deviation is {100 * focus_errors[noisiest].std():.1f} percentage points
    ({get_label(noisiest)}). The {get_label(reference)} estimate is wrong by more than ten points in
    **{(focus_errors[reference].abs() > 0.1).mean():.0%} of these replicates**. Among replicates of
    the same level and sample size, up to n = {small_size}, its correlation with the true accuracy
    is {"undefined" if np.isnan(correlation) else f"{correlation:z.2f}".replace("-", "−")}.
""")

# %% [markdown]
# Variance comes mostly from the size of the test set. Holdout tests only a fifth of the samples, so
# it has no leakage and is still a poor estimator for a small study. Cross-validation tests every
# sample once. The bootstrap also averages over many different training sets, which lowers the
# variance further. But each of them has fewer distinct samples than the final model's, so the
# nested bootstrap tends to be pessimistic ([Kohavi, 1995](../book/references.bib#kohavi1995)).
#
# The correlation answers another question: when an estimate is unusually high, is the model
# unusually good? The link is usually weak. Cross-validation estimates how well the *pipeline* does on
# average with samples of this size, and says less about the one model that your sample produced
# ([Bates et al., 2024](../book/references.bib#bates2024)).

# %% tags=["hide-input"]
all_errors = results.assign(error=results.accuracy - results.model_accuracy)
left, right = plot.make_panels(["Bias", "Mean absolute error"], height=3.1)
plot.plot_curves(left, all_errors, "error", "validator")
plot.plot_curves(right, all_errors.assign(error=all_errors.error.abs()), "error", "validator")
plot.format_points_axis(left, "mean error")
plot.format_points_axis(right, "mean absolute error")
plot.add_legend(left)
figure(
    "Error of each validator against the model's true accuracy, averaged over the levels.",
    alt="Two line charts against sample size: each validator's bias, and its mean absolute error.",
)

# %% [markdown]
# The paper concludes that nested cross-validation best reflects the accuracy of the selected
# features. That can mean the smallest bias or the smallest error in a single study, and the two
# need not pick the same validator: an estimator with some bias and low variance can be closer more
# often. We check both on the small sample sizes.

# %% tags=["remove-input"]
small_errors = errors.query("n <= @small_size")
table(
    summarise_errors(small_errors, with_sd=False),
    f"""Estimated minus true accuracy (percentage points, with 95% confidence intervals), over all
    levels and n ≤ {small_size}.""",
)
least_biased = small_errors.mean().abs().idxmin()
closest = small_errors.abs().mean().idxmin()
similar_bias = []
for name, error in small_errors.drop(columns=least_biased).items():
    difference = average_iterations(error - small_errors[least_biased])
    if difference.low <= 0 <= difference.high:
        similar_bias.append(get_label(name))
tie = f" (not clearly different from {join_words(similar_bias)})" if similar_bias else ""
sentences = [
    f"The bias is nearest zero for **{get_label(least_biased)}**{tie}.",
    f"The mean absolute error is smallest for **{get_label(closest)}**.",
]
if closest != reference:
    excess = average_iterations(small_errors[reference].abs() - small_errors[closest].abs())
    sentences.append(f"The MAE of {get_label(reference)} is larger by {format_points(excess)}.")
winners = small_errors.abs().groupby("level").mean().loc[level_names].idxmin(axis=1)
if winners.nunique() > 1:
    by_winner = winners.groupby(winners, sort=False).groups
    listed = [f"{get_label(name)} ({join_words(won)})" for name, won in by_winner.items()]
    sentences.append(f"Level by level, the smallest MAE belongs to {join_words(listed)}.")
say(" ".join(sentences))

# %% [markdown]
# Be careful with such rankings. A biased validator looks good wherever the truth happens to lie in
# the direction of its bias, and in a real study you do not know the level of your data.
#
# ## Computational cost
#
# Timings depend on the machine, so we count the work that each validator asks for: how often it
# selects features, how many classifiers it fits, and how many training samples those fits read in
# total. With $B$ resamples, the bootstrap reads $Bn$ samples, and leave-one-out reads $n(n - 1)$.
# So the bootstrap costs more only while $n$ is below about $B$. The paper, with $B = 50$, calls the
# nested bootstrap the most costly. It does not say how it measured cost, and a timing could differ
# from our count.

# %% tags=["remove-input"]
costs = results.groupby(["n", "validator"], sort=False)[["selections", "fits", "train_rows"]].mean()
focus_costs = costs.loc[focus_size].rename(
    index=get_label, columns={"train_rows": "training samples"}
)
table(focus_costs, f"The work for one estimate at n = {focus_size}.", digits=0)
total_costs = costs.train_rows.unstack().loc[:small_size].sum()
nested_costs = [
    f"{total_costs[name]:,.0f} for {get_label(name)}"
    for name, (_, select_on) in validators.items()
    if select_on == "train"
]
say(f"""
    One estimate at each sample size up to {small_size} reads this many training samples in total:
    {join_words(nested_costs)}.
""")

# %% [markdown]
# ## Do the two estimates bracket the truth?
#
# The authors suggest a use for the non-nested estimate. A nested estimate tends to be too low and a
# non-nested one too high, so the two together give a rough range for the accuracy. A range is
# judged by its [coverage](../book/glossary.md#term-coverage), the fraction of studies in which it contains its target. We pair
# the two kinds of leave-one-out, and try both targets.

# %%
bounds = estimates.reindex(columns=["nested_loocv", "loocv"]).dropna()  # Empty without this pair.
is_covered = targets.loc[bounds.index].apply(
    lambda target: target.between(bounds.nested_loocv, bounds.loocv)
)

# %% tags=["hide-input"]
if len(bounds):
    axes = plot.make_panels([f"Target: {label}" for label in target_labels.values()], sharey=True)
    coverage_rows = is_covered.loc[level_names].rename(get_level_label, level="level").reset_index()
    for ax, target in zip(axes, target_labels, strict=True):
        plot.plot_curves(ax, coverage_rows, target, "level")
    axes[0].set(ylim=(0, 1), ylabel="coverage")
    plot.add_legend(axes[0], 2)
    figure(
        "Coverage of the range from the nested to the non-nested leave-one-out estimate.",
        alt="Two line charts of coverage against sample size, with a line for each level.",
    )

# %% tags=["remove-input", "slide"]
if len(bounds):
    small_bounds = bounds.query("n <= @small_size")
    selection_bias = average_iterations(small_bounds.loocv - small_bounds.nested_loocv)
    coverage = is_covered.query("n <= @small_size").apply(average_iterations, result_type="reduce")
    no_effect = "cannot change" if k == n_features else "does not clearly change"
    effect = choose_by_sign(selection_bias, "raises", "lowers", no_effect)
    say(f"""
        Up to n = {small_size}, selecting on all the samples {effect} the estimate: the mean
        difference is {format_points(selection_bias)}. The range contains the Bayes accuracy in
        **{format_percent(coverage.bayes_accuracy)}** of the replicates, and the true accuracy in
        {format_percent(coverage.model_accuracy)}.
    """)
else:
    say("This section needs the validators `loocv` and `nested_loocv`.")

# %% [markdown]
# The authors promise only a rough idea, and the range should not be read as a
# [confidence interval](../book/glossary.md#term-confidence-interval). Its width measures selection bias, not sampling error. Both ends come
# from the same samples, so a lucky data set raises both. When every split selects the same
# features, the range shrinks to a point, however uncertain the estimate is.
#
# ## In your own study
#
# Nest every step that looks at the labels, and use stratified folds. Ten folds are a sound default:
# they are cheap, and have little bias once each fold can contain both classes. Do not spend a small
# sample on a single holdout split. The nested bootstrap has low variance, but it describes a model
# trained on about two thirds of your samples, so expect it to underestimate a good one.
# [Chapter 14](14_tuning.ipynb) corrects for that with the [.632+ bootstrap](../book/glossary.md#term-632-bootstrap).
#
# Choose the validator before you see the answers, and report a confidence interval.
# [Chapter 11](11_intervals.ipynb) builds one and tests it. To see these validators on other data,
# try [the explorer in chapter 6](06_beyond.ipynb#explore-the-validators).
#
# ## Takeaways

# %% tags=["takeaways", "remove-input"]
most_optimistic = small_errors.mean().idxmax()
biases = [
    f"{format_points(average_iterations(small_errors[name]))} for {get_label(name)}"
    for name in dict.fromkeys([most_optimistic, reference])
]
say(f"""
    - Judge an estimate against the true accuracy of the model, not against the Bayes accuracy.
    - Selecting features on all the samples can bias the estimate upwards. Up to n = {small_size}, the
      bias here was {join_words(biases)}.
    - Low bias does not mean low error. At n = {focus_size}, the mean absolute error of
      {get_label(reference)} was {100 * focus_errors[reference].abs().mean():.1f} percentage points.
    - The range from a nested to a non-nested estimate is not a confidence interval.
""")

# %% [markdown]
# ## Quiz

# %% tags=["remove-input"]
quiz(
    "Holdout has no leakage. Why is it a poor choice for 30 samples?",
    right=(
        "Its variance is high",
        "The test set has six samples, and each moves the estimate by 17 percentage points.",
    ),
    wrong={
        "It is strongly optimistic": "Its bias is small, and if anything pessimistic.",
        "It costs too much": "It is the cheapest of all: one selection and one fit.",
    },
)
quiz(
    "Why does the nested bootstrap tend to report less than nested 10-fold cross-validation?",
    right=(
        "Its training sets have fewer distinct samples",
        "About 63% of them, against 90%. A repeated sample adds no information.",
    ),
    wrong={
        "Its test sets are larger": "That lowers the variance. It does not lower the mean.",
        "Copies of test samples are in its training sets": "It tests only on out-of-bag samples, "
        "and such leakage would raise the estimate.",
    },
)
quiz(
    "Your nested and non-nested estimates are both 85%. What follows?",
    right=(
        "There was little selection bias in this data set",
        "Probably the same features were selected in every split. The data may still be lucky.",
    ),
    wrong={
        "The true accuracy is very close to 85%": "Both estimates come from the same samples, and "
        "share their sampling error.",
        "Nesting is needless for data of this kind": "You found that out only by nesting, and the "
        "next data set may differ.",
    },
)

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### Predict, then run: the worst possible score
#
# `DummyClassifier()` ignores the features, and predicts the most frequent class of its training
# set. On balanced classes its true accuracy is 50%. Predict what each of the three `splitters` will
# estimate on `balanced`: leave-one-out, stratified folds, and folds that are not stratified. Then
# compute the mean of `cross_val_score` for each.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 1])
balanced = sv.simulate(10 * exercise_rng.integers(2, 9), "none", rng=exercise_rng)
splitters = [LeaveOneOut(), StratifiedKFold(5), RepeatedKFold(n_splits=5, random_state=seed)]
print(f"{balanced.X.shape = }", *splitters, sep="\n")

# %% tags=["starter"]
dummy_estimates = ...  # A list of three fractions, to four decimals.

# %% tags=["solution"]
# Solution
dummy_estimates = [
    cross_val_score(DummyClassifier(), balanced.X, balanced.y, cv=cv).mean() for cv in splitters
]
print(np.round(dummy_estimates, 4))

# %% [markdown] tags=["solution"]
# **Explanation**
#
# Leave-one-out gives zero, the extreme of stratification bias. The test sample always belongs to
# the class that has one training sample fewer. Random folds have a milder form of the same fault: the
# class that is commoner in the test set is rarer in the training set. Stratified folds keep both
# sets balanced.

# %% tags=["check"]
# Self-check
expected = []
for splitter in splitters:
    test_labels = [balanced.y[test] for _, test in splitter.split(balanced.X, balanced.y)]
    expected.append(np.mean([min(labels.mean(), 1 - labels.mean()) for labels in test_labels]))
check(dummy_estimates, expected, 1e-4, hint="Pass each splitter to `cross_val_score` as `cv`.")

# %% [markdown] tags=["exercise"]
# ### Where 63% comes from
#
# A bootstrap resample makes $m$ draws, with replacement, from $m$ samples. Work out the probability
# that a given sample is drawn at least once, for each $m$ in `resample_sizes`. What does it tend to
# as $m$ grows?

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 2])
resample_sizes = exercise_rng.integers([2, 12, 30], [12, 30, 80]).tolist()
print(f"{resample_sizes = }")

# %% tags=["starter"]
in_bag_probabilities = ...  # A list of three fractions, to four decimals.

# %% tags=["solution"]
# Solution
in_bag_probabilities = [1 - (1 - 1 / m) ** m for m in resample_sizes]
print(f"{np.round(in_bag_probabilities, 4)}, and {1 - np.exp(-1):.4f} in the limit")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# Each draw misses the sample with probability $1 - 1/m$, and the draws are independent. The limit
# is $1 - 1/e$. So the bootstrap estimates the point of the
# [learning curve](../book/glossary.md#term-learning-curve) at a sample size of about $0.63\,m$.

# %% tags=["check"]
# Self-check
expected = [stats.binom.sf(0, m, 1 / m) for m in resample_sizes]
hint = "First find the probability of never being drawn."
check(in_bag_probabilities, expected, tolerance=1e-4, hint=hint)

# %% [markdown] tags=["exercise"]
# ### Find the leak: a good seed
#
# This analysis is properly nested. Its author noticed that the result depends on how the samples
# are assigned to folds, tried 50 seeds, and kept the one that "worked best". What has leaked? Make
# proper use of all 50 results: compute the estimate that repeated cross-validation would report.

# %% tags=["starter"]
weak_study = sv.simulate(40, "low", rng=np.random.default_rng([seed, 3]))
seed_accuracies = [
    sv.evaluate(weak_study.X, weak_study.y, selector=sv.TTest(10), rng=fold_seed).accuracy
    for fold_seed in range(50)
]
print("seed_accuracies:", np.round(seed_accuracies, 3), sep="\n")
print(f"reported nested 10-fold accuracy: {max(seed_accuracies):.1%}")

# %% tags=["starter"]
repeated_accuracy = ...  # A fraction, to four decimals.

# %% tags=["solution"]
# Solution
repeated_accuracy = np.mean(seed_accuracies)
print(f"mean over the seeds: {repeated_accuracy:.4f}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# The test labels chose the seed. Any one seed fixed in advance is free of that bias, but wastes the
# other 49 results. Their mean is called repeated cross-validation, and
# `sv.StratifiedFolds(10, repeats=50)` computes it directly. It removes the variance that comes from
# the folds, but not the variance that comes from the data: all 50 results use the same samples, so
# their range is not a confidence interval. The Bayes accuracy of this problem is 56%, so anything
# above that in the mean is the sampling error of this one data set.

# %% tags=["check"]
# Self-check
expected = sum(seed_accuracies) / 50
check(repeated_accuracy, expected, 1e-4, hint="No seed is better than another, so use them all.")

# %% [markdown]
# ## Further reading
#
# - [Kohavi (1995)](../book/references.bib#kohavi1995) compares the bias and variance of cross-validation and the bootstrap, and
#   is the usual source for ten stratified folds. [Molinaro et al. (2005)](../book/references.bib#molinaro2005) make the comparison on
#   small data sets with feature selection.
# - [Ambroise and McLachlan (2002)](../book/references.bib#ambroise2002) demonstrate selection bias on gene expression data, and
#   [Vabalas et al. (2019)](../book/references.bib#vabalas2019) show by simulation how it depends on the sample size.
# - [Varma and Simon (2006)](../book/references.bib#varma2006) and [Cawley and Talbot (2010)](../book/references.bib#cawley2010) show the same bias for hyperparameter tuning, which
#   is the subject of [chapter 14](14_tuning.ipynb).
# - [Varoquaux (2018)](../book/references.bib#varoquaux2018) measures how large the error of cross-validation is on small samples,
#   and [Bates et al. (2024)](../book/references.bib#bates2024) analyse what it estimates.
# - [Efron and Tibshirani (1997)](../book/references.bib#efron1997) derive the .632+ bootstrap. Chapter 7 of [Hastie et al. (2009)](../book/references.bib#hastie2009) is a textbook
#   account of all these estimators.
