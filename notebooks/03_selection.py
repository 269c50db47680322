# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   presets:
#     course:
#       iterations: 15
#       sizes:
#       - 10
#       - 20
#       - 40
#       - 70
#       - 100
#       - 200
#     small:
#       iterations: 2
#       k: 1
#       n: 6
#       n_features: 10
#       sizes:
#       - 10
#     unusual:
#       C: 0.1
#       classifier: lda
#       effects:
#       - 1.5
#       - 0.3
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
# # Feature selection: filters and wrappers
#
# You can keep ten of your fifty features. Would you rather pick them with a t-test, which looks at
# one feature at a time and knows nothing of your classifier? Or would you let the classifier try
# hundreds of combinations and keep the one that works best?
#
# The second sounds like the thorough choice. The first experiment of [Larracy et al. (2021)](../book/references.bib#larracy2021) shows
# what thoroughness costs when the sample size is small.

# %% [markdown] tags=["objectives"]
# - Carry out t-test ranking, mRMR and forward selection by hand.
# - Measure overfitting as the difference between training and test accuracy.
# - Explain why a wrapper needs more data than a filter.
# - Compare two methods by their paired differences.

# %% [markdown] tags=["remove-cell"]
# **Running this notebook.** It needs Python 3.14 or later and the `smallval` package: run
# `pip install .` in a clone of the book's repository. To change the experiment, edit the parameters
# in the next cell and run all cells, or run `papermill THIS.ipynb out.ipynb -p seed 1`. Click a
# folded cell to see its code.

# %% tags=["parameters"]
seed = 0  # Seed of every random draw.
n = 40  # Sample size of the worked example.
effects = []  # Effect sizes of the informative features; empty for the paper's 0.1, 0.2, ..., 1.0.
n_features = 50  # Number of features, including the informative ones.
k = 10  # Number of features to select.
classifier = "svm"  # svm, lda, logistic, naive_bayes or forest. Forward selection always uses svm.
C = 1.0  # Inverse regularisation strength of svm, logistic and forward selection.
iterations = 100  # Number of replicates at each sample size.
# Sample sizes of the experiment.
sizes = [10, 20, 30, 40, 50, 60, 70, 80, 90, 100, 150, 200, 250, 300, 350, 400, 450, 500, 550, 600]

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from scipy import stats

from smallval.papers import larracy
from smallval.papers.estimators import CLASSIFIER_LABELS, make_classifier
from smallval.plots import use_style
from smallval.plots import validation as plot
from smallval.plots.validation import get_label, get_level_label
from smallval.teaching import check, explorer, figure, parse_list, quiz, say, table
from smallval.teaching.phrases import (
    average_iterations,
    choose_by_sign,
    format_percent,
    format_points,
)

use_style()
sizes = parse_list(sizes, int)
effects = parse_list(effects, float)
rng = np.random.default_rng(seed)
if min(n, *sizes) < 6 or iterations < 2 or not 1 <= k <= n_features:
    raise ValueError(
        "n and sizes must be at least 6, iterations at least 2, and k in 1..n_features"
    )

# %% [markdown]
# ## Three selectors
#
# Every noise feature gives a classifier one more way to fit the accidents of its training set.
# [Feature selection](../book/glossary.md#term-feature-selection) tries to remove such features first. There are two
# main families of methods ([Guyon and Elisseeff, 2003](../book/references.bib#guyon2003)). A [filter](../book/glossary.md#term-filter) scores the features with a
# statistic, and fits no classifier. A [wrapper](../book/glossary.md#term-wrapper) fits the classifier to many subsets of
# features, and keeps the subset that does best ([Kohavi and John, 1997](../book/references.bib#kohavi1997)).
#
# The paper compares two filters and one wrapper. The next cell is the design of this chapter.
# Change it, or add any scikit-learn selector, and the experiment below will follow.

# %% tags=["definition"]
import smallval as sv


def make_selectors(k, C):
    """Map a name to each selector of `k` features."""
    return {
        "ttest": sv.TTest(k),
        "mrmr": sv.MRMR(k),
        "sfs": sv.ForwardSelection(k, C),
    }


# %% [markdown]
# To see what these three do, we carry each one out by hand on one [pilot study](../book/glossary.md#term-pilot-study). By default
# it has the *varying* [discriminability](../book/glossary.md#term-discriminability) of [chapter 2](02_data.ipynb): ten features have
# [effect sizes](../book/glossary.md#term-effect-size) from 0.1 to 1.0, and the rest are noise.

# %%
level = effects or "varying"
pilot = sv.simulate(n, level, n_features, rng=rng)
X, y = pilot.X, pilot.y

# %% [markdown]
# ### Ranking by t-test
#
# A feature is useful if its class means are far apart compared with its noise. The two-sample t
# statistic measures that. For a feature with class means $\bar x_0$ and $\bar x_1$, pooled standard
# deviation $s$, and classes of $n_0$ and $n_1$ samples,
#
# $$t = \frac{\bar x_1 - \bar x_0}{s \sqrt{1/n_0 + 1/n_1}}.$$
#
# We keep the $k$ features with the largest $\lvert t \rvert$.

# %%
t = stats.ttest_ind(X[y == 1], X[y == 0]).statistic
ttest_features = np.argsort(-np.abs(t))[:k]

# %% [markdown]
# ### Minimum redundancy, maximum relevance
#
# Ranking scores each feature alone, so it would keep ten copies of one good feature. [mRMR](../book/glossary.md#term-mrmr)
# ([Peng et al., 2005](../book/references.bib#peng2005)) guards against that. It adds one feature at a time, and scores each candidate
# $j$ by its relevance to the label minus its mean redundancy with the set $S$ selected so far. The
# original method measures both by mutual information. The paper uses the correlation $r$:
#
# $$\lvert r_{jy} \rvert - \frac{1}{\lvert S \rvert} \sum_{i \in S} \lvert r_{ji} \rvert.$$


# %%
def select_by_mrmr(X, y, k):
    r = np.abs(np.corrcoef(X.T, y))  # The last row and column belong to the label.
    relevance = r[-1, :-1]
    selected = []
    for _ in range(k):
        redundancy = r[selected, :-1].mean(axis=0) if selected else 0
        scores = relevance - redundancy
        scores[selected] = -np.inf
        selected.append(scores.argmax())
    return selected


# %% [markdown]
# ### Sequential forward selection
#
# [Forward selection](../book/glossary.md#term-forward-selection) ([Whitney, 1971](../book/references.bib#whitney1971)) is the simplest wrapper. It
# starts with no features. At each step it tries every remaining feature in the classifier, here a
# linear [support vector machine](../book/glossary.md#term-support-vector-machine) (SVM), and adds the one that gives the best accuracy. The
# paper measures that accuracy on the training set itself, which is called the
# [training accuracy](../book/glossary.md#term-training-accuracy) or resubstitution estimate.


# %%
def compute_training_accuracy(features):
    return sv.LinearSVM(C).fit(X[:, features], y).score(X[:, features], y)


forward_features = []
step_scores = []
for _ in range(k):
    candidates = [j for j in range(n_features) if j not in forward_features]
    scores = pd.Series({j: compute_training_accuracy([*forward_features, j]) for j in candidates})
    forward_features.append(scores.idxmax())  # The first candidate wins a tie.
    step_scores.append(scores)

# %% [markdown]
# Since the data are simulated, we can watch the search with the answers in hand. We know each
# feature's effect size, and each model's [true accuracy](../book/glossary.md#term-true-accuracy) on new samples.

# %% tags=["remove-input", "slide"]
steps = []
for step, scores in enumerate(step_scores, 1):
    features = forward_features[:step]
    model = sv.LinearSVM(C).fit(X[:, features], y)
    steps.append(
        {
            "effect size": f"{pilot.effects[features[-1]]:g}",
            "tied": np.sum(scores == scores.max()),
            "training accuracy": f"{scores.max():.0%}",
            "true accuracy": f"{pilot.true_accuracy(model, features):.0%}",
        }
    )
path = pd.DataFrame(steps)
table(
    path,
    f"""Forward selection at n = {n}, one row per step: the effect size of the added feature (0 is
    noise), the number of candidates that share the best score, and the model's training and true
    accuracy.""",
)
say(f"""
    The search ends with a training accuracy of {path["training accuracy"].iloc[-1]} and a true accuracy of
    {path["true accuracy"].iloc[-1]}. On {n} samples, accuracy moves in steps of {100 / n:.1f} percentage
    points. Steps decided by a tie: {np.sum(path.tied > 1)} of {k}.
""")

# %% [markdown]
# Training accuracy is a coarse criterion. One sample can decide between two features, and ties are
# common. Once the classifier fits every training sample, the search has no way left to tell a good
# feature from a useless one.
#
# We can now check the package's selectors against our own code.

# %%
for selector, by_hand in [
    (sv.TTest(k), ttest_features),
    (sv.MRMR(k), select_by_mrmr(X, y, k)),
    (sv.ForwardSelection(k, C), forward_features),
]:
    features = selector.fit(X, y).get_support(indices=True)
    is_same = set(features) == set(by_hand)
    n_correct = pilot.informative[features].sum()
    print(f"{type(selector).__name__:17} agrees: {is_same}, correct: {n_correct} of {k}")

# %% [markdown]
# ## Comparing the selectors
#
# One pilot study is an anecdote, so the paper simulates many at each [sample size](../book/glossary.md#term-sample-size). Each is a
# [replicate](../book/glossary.md#term-replicate), and this function defines it. It sets 20% of the samples aside as a
# [test set](../book/glossary.md#term-test-set), and selects features and trains the classifier on the other 80%, so there is no
# [data leakage](../book/glossary.md#term-data-leakage). It records both accuracies, and the fraction of the selected features that
# are correct, which means that they really differ between the classes.


# %% tags=["definition"]
def run_replicate(data, make_rng, selectors, classifier):
    """Return one row of results per selector, for one simulated study."""
    X, y = data.X, data.y
    [(train, test)] = sv.Holdout(0.2).plan(y, rng=make_rng("holdout")).indices()
    rows = []
    for name, selector in selectors.items():
        support = selector.fit(X[train], y[train]).get_support()
        X_selected = X[:, support]
        is_right = classifier.fit(X_selected[train], y[train]).predict(X_selected) == y
        rows.append(
            {
                "selector": name,
                "train_accuracy": is_right[train].mean(),
                "test_accuracy": is_right[test].mean(),
                "correct": data.informative[support].mean(),
            }
        )
    return rows


# %% [markdown]
# `larracy.run_replicates` calls it for every iteration and sample size, in parallel, and stacks the
# rows into one table. An *iteration* draws one large data set, and supplies one replicate at every
# sample size: the study of size $n$ is its first $n$ samples. So replicates of one size are
# independent, but the sizes within an iteration are not.

# %%
selectors = make_selectors(k, C)
results = larracy.run_replicates(
    run_replicate,
    [level],
    sizes=sizes,
    iterations=iterations,
    population={"n_features": n_features},
    seed=seed,
    selectors=selectors,
    classifier=make_classifier(classifier, C),
)

# %% tags=["hide-input"]
left, right = plot.make_panels(
    ["Training and test accuracy", "Correctly selected features"], height=3.2
)
plot.plot_curves(left, results, "train_accuracy", "selector", linestyle="-.", marker="", label=None)
plot.plot_curves(left, results, "test_accuracy", "selector")
plot.plot_reference_line(left, pilot.bayes_accuracy)
plot.plot_curves(right, results, "correct", "selector")
plot.plot_reference_line(right, pilot.informative.mean())
left.set(ylabel="accuracy")
right.set(ylim=(0, 1.02), ylabel="fraction of selected features")
plot.add_legend(right)
figure(
    f"""The experiment of the paper's Fig. 1: means of {iterations} replicates, with 95% confidence
    bands; {CLASSIFIER_LABELS[classifier]}, {get_level_label(level)}. Left: training accuracy
    (dash-dotted), test accuracy (solid) and the Bayes accuracy (dotted). Right: the fraction of the
    selected features that are correct, with random selection dotted.""",
    alt="""Two line charts against sample size, with a line for each selector: training and test
    accuracy, and the fraction of correctly selected features.""",
)

# %% tags=["remove-input"]
wide = results.pivot(index=["n", "iteration"], columns="selector")
min_size, max_size = min(sizes), max(sizes)
small_size = max(100, min_size)  # The largest sample size that counts as small.
baseline = next(iter(selectors))
overfitting = (wide.train_accuracy - wide.test_accuracy).mean(axis=1)
sentences = [
    f"At n = {size}, the models classify {wide.train_accuracy.loc[size].mean(axis=None):.0%} of "
    f"their training samples and {wide.test_accuracy.loc[size].mean(axis=None):.0%} of their test "
    f"samples correctly, and {format_percent(average_iterations(wide.correct[baseline][size]))} of "
    f"the features selected by {get_label(baseline)} are informative."
    for size in sorted({min_size, max_size})
]
say(f"""
    {" ".join(sentences)} Random selection would get {pilot.informative.mean():.0%}. Here and below,
    numbers in brackets are 95% confidence intervals.
""")

# %% [markdown]
# The difference between training and test accuracy measures [overfitting](../book/glossary.md#term-overfitting): how much of what
# the model learnt holds only for its training set. As the sample size grows, the two curves
# approach the [Bayes accuracy](../book/glossary.md#term-bayes-accuracy) from opposite sides. So training accuracy tends to *fall* as
# a model gets better, because more samples are harder to memorise.
#
# The right-hand panel is a warning for anyone who reads a list of selected features as a list of
# discoveries. (Where two selectors do equally well, one line hides the other.) Weak features are
# very hard to tell from noise. For an effect size of 0.1, the weakest in the paper, a t-test at the
# 5% level needs about 3,000 samples to reach 80% [power](../book/glossary.md#term-power).
#
# ## Paired comparisons
#
# A test set of a few samples is noisy, which widens the bands above. But the selectors saw the same
# data, and so shared some of their luck. A [paired comparison](../book/glossary.md#term-paired-comparison) removes the shared part:
# subtract one method's result from the other's within each replicate, and put the confidence
# interval on those differences. Let the $m$ differences have mean $\bar g$ and standard deviation
# $s$, and let $t_{m-1}$ be the 97.5th percentile of Student's t distribution with $m - 1$ degrees
# of freedom. The 95% interval is
#
# $$\bar g \pm t_{m-1} \, \frac{s}{\sqrt m}.$$

# %%
by_selector = results.set_index(["selector", "n", "iteration"])[["test_accuracy", "correct"]]
differences = by_selector - by_selector.loc[next(iter(selectors))]  # Minus the first selector.

# %% tags=["hide-input"]
axes = plot.make_panels(["Test accuracy", "Correctly selected features"])
others = differences.drop(baseline, level="selector") if len(selectors) > 1 else differences
for ax, measure in zip(axes, differences, strict=True):
    plot.plot_curves(ax, others.reset_index(), measure, "selector")
    plot.format_points_axis(ax, f"difference from {get_label(baseline)}")
plot.add_legend(axes[0])
figure(
    f"""Paired differences from the {get_label(baseline)} selector, with 95% confidence bands. A
    selector below the dotted line does worse.""",
    alt="Two line charts of paired differences against sample size, with a line for each selector.",
)

# %% [markdown] tags=["slide"]
# The paper makes three claims about these differences.
#
# 1. Forward selection's fraction of noise features exceeds the filters' by over 20 percentage
#    points.
# 2. On small samples, its test accuracy is 10 to 15 percentage points below theirs.
# 3. The t-test gives the best test accuracy.

# %% tags=["remove-input", "slide"]
has_paper_selectors = {"ttest", "mrmr", "sfs"} <= set(selectors)
if has_paper_selectors:
    filters = ["ttest", "mrmr"]
    noise_excess = average_iterations(wide.correct[filters].mean(axis=1) - wide.correct.sfs)
    deficits = wide.test_accuracy[filters].mean(axis=1) - wide.test_accuracy.sfs
    deficit = average_iterations(deficits.loc[:small_size])
    ttest_margin = average_iterations(wide.test_accuracy.ttest - wide.test_accuracy.mrmr)
    comparison = (
        "less than"
        if deficit.high < 0.10
        else "more than"
        if deficit.low > 0.15
        else "compatible with"
    )
    conclusion = choose_by_sign(
        ttest_margin, "the t-test is ahead", "mRMR is ahead", "we cannot separate the two filters"
    )
    say(f"""
        We find:

        1. Over all sample sizes, the excess of noise features is **{format_points(noise_excess)}**.
        2. Up to n = {small_size}, the deficit in test accuracy is **{format_points(deficit)}**,
           which is {comparison} the paper's.
        3. The t-test's margin over mRMR is **{format_points(ttest_margin)}**, so {conclusion}.
    """)
else:
    say("These claims need the selectors `ttest`, `mrmr` and `sfs`.")

# %% [markdown]
# Do not put much weight on the exact size of the wrapper's deficit. Ties decide many of its steps,
# the paper gives no rule for them, and [the rule matters a great deal](choices_larracy.ipynb). The
# authors also note that independent normal features are ideal for the t-test, and leave mRMR no
# redundancy to remove. [Chapter 6](06_beyond.ipynb) repeats the comparison on correlated features.
#
# ## How many features?
#
# The paper selects ten features because it simulates ten informative ones. In a real study that
# number is unknown, and $k$ is a [hyperparameter](../book/glossary.md#term-hyperparameter). Each further feature may add some signal,
# and certainly adds one more weight to estimate. So at a small sample size the true accuracy can
# level off, or even fall, while the training accuracy goes on rising. Move the slider to see how
# the balance shifts with more data, and switch between the measures.


# %% tags=["hide-input"]
def score_feature_counts(data, make_rng, selectors_by_k, classifier):
    """Fit each selector and the classifier to all the samples, for each number of features."""
    rng = make_rng("model")
    rows = []
    for k, selectors in selectors_by_k.items():
        for name, selector in selectors.items():
            support = selector.fit(data.X, data.y).get_support()
            X_selected = data.X[:, support]
            model = classifier.fit(X_selected, data.y)
            measures = {
                "True accuracy": data.true_accuracy(model, support, rng),
                "Training accuracy": (model.predict(X_selected) == data.y).mean(),
                "Correctly selected features": data.informative[support].mean(),
            }
            for measure, value in measures.items():
                rows.append({"k": k, "selector": name, "measure": measure, "value": value})
    return rows


explorer_sizes = sorted(sizes)[: 12 : 1 if len(sizes) < 8 else 2]
explorer_iterations = min(iterations, 30)
feature_counts = sorted({min(count, n_features) for count in (1, 2, 5, 10, 20)})
by_count = larracy.run_replicates(
    score_feature_counts,
    [level],
    sizes=explorer_sizes,
    iterations=explorer_iterations,
    population={"n_features": n_features},
    seed=seed,
    selectors_by_k={count: make_selectors(count, C) for count in feature_counts},
    classifier=make_classifier(classifier, C),
)

# %% tags=["remove-input"]
grid = plot.compute_mean_and_margin(by_count, ["measure", "n", "selector", "k"], "value")
grid = grid.assign(low=grid["mean"] - grid.margin, high=grid["mean"] + grid.margin).clip(0, 1)
explorer(
    grid.rename(get_label, level="selector").reset_index(),
    x="k",
    y="mean",
    hue="selector",
    controls=["n", "measure"],
    band=("low", "high"),
    start={"n": min(explorer_sizes, key=lambda size: abs(size - n))},
    colours={style.label: style.color for style in plot.assign_styles(selectors).values()},
    shared_y=False,
    labels={
        "k": "Number of selected features",
        "n": "Sample size",
        "selector": "Selector",
        "measure": "Measure",
    },
    y_format=".0%",
    log_x=True,
    caption=f"""Models fitted to all the samples of a study: means of {explorer_iterations}
    replicates, with 95% confidence bands.""",
)

# %% [markdown]
# If you choose $k$ by comparing estimates, that choice can overfit too.
# [Chapter 14](14_tuning.ipynb) shows how to validate it.
#
# ## In your own study
#
# Every comparison that a selector makes is a chance to be fooled by noise, and a small data set
# cannot support many. Start with a filter. If you do use a wrapper, guide it by a cross-validated
# score instead of training accuracy, and repeat the whole search inside each split of your
# validation.
#
# Never report training accuracy as a result. Treat a pilot study's features as candidates: a model
# can predict usefully while many of its features are noise. [Chapter 11](11_intervals.ipynb) shows
# how to test which features are significant.
#
# ## Takeaways

# %% tags=["takeaways", "remove-input"]
measured_deficit = (
    f" Up to n = {small_size}, forward selection's deficit in test accuracy was "
    f"{format_points(deficit)}."
    if has_paper_selectors
    else ""
)
say(f"""
    - Training accuracy does not estimate true accuracy. At n = {min_size}, training minus test
      accuracy was {format_points(average_iterations(overfitting[min_size]))}.
    - A wrapper has more ways to overfit than a filter.{measured_deficit}
    - Selected features are candidates, not discoveries. Up to n = {small_size},
      {1 - wide.correct[baseline].loc[:small_size].mean():.0%} of the features selected by
      {get_label(baseline)} were noise.
    - Compare methods on the same data, and put the confidence interval on their difference.
""")

# %% [markdown]
# ## Quiz

# %% tags=["remove-input"]
quiz(
    "You collect more samples, and your training accuracy drops from 100% to 88%. What happened?",
    right=(
        "Probably nothing bad: the model can no longer memorise its training set",
        "Training and test accuracy approach each other from opposite sides.",
    ),
    wrong={
        "The new samples are of poorer quality": "Perhaps, but the drop happens with perfect data.",
        "The model has begun to overfit": "Overfitting is the difference between training and test "
        "accuracy, and that has probably shrunk.",
    },
)
quiz(
    "Forward selection reaches 100% training accuracy with three features. What picks the fourth?",
    right=("The rule for ties", "No candidate can beat 100%, and many will match it."),
    wrong={
        "Its effect size": "The search sees only training accuracy, which has stopped changing.",
        "Its redundancy with the first three": "That is mRMR's criterion.",
    },
)
quiz(
    "Two methods ran on the same 100 data sets, and their confidence bands overlap. Do they differ?",
    right=(
        "They may: look at the paired differences",
        "The variation that they share cancels in a difference.",
    ),
    wrong={
        "No, overlap rules it out": "One could win on every data set and the bands still overlap.",
        "Yes, if one mean is higher": "One mean is always higher. The question is by how much, "
        "compared with the standard error of the difference.",
    },
)

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### Predict, then run: reverse the columns
#
# The order of a table's columns should not matter. Below, the t-test and forward selection each
# select ten features of `tiny`. Predict how many of its ten each would select again if the columns
# were reversed. Then try it, and list the features that forward selection takes from the reversed
# table, by their *original* column indices.

# %% tags=["starter"]
tiny = sv.simulate(16, "varying", rng=np.random.default_rng([seed, 1]))
print(f"{tiny.X.shape = }")
print("t-test: ", sv.TTest(10).fit(tiny.X, tiny.y).get_support(indices=True))
print("forward:", sv.ForwardSelection(10).fit(tiny.X, tiny.y).get_support(indices=True))

# %% tags=["starter"]
forward_features = ...  # Ten column indices of tiny.X, in increasing order.

# %% tags=["solution"]
# Solution
ttest_features, forward_features = (
    np.flatnonzero(selector.fit(tiny.X[:, ::-1], tiny.y).get_support()[::-1])
    for selector in (sv.TTest(10), sv.ForwardSelection(10))
)
print("t-test: ", ttest_features)
print("forward:", forward_features)

# %% [markdown] tags=["solution"]
# **Explanation**
#
# The t statistic is continuous, so it has no ties. Forward selection soon fits 16 samples
# perfectly, and then takes the first column that does no harm.

# %% tags=["check"]
# Self-check
flipped = sv.ForwardSelection(10).fit(np.fliplr(tiny.X), tiny.y).get_support(indices=True)
check(forward_features, sorted(49 - flipped), hint="Column j of the reversed table was 49 - j.")

# %% [markdown] tags=["exercise"]
# ### Redundant features
#
# The five columns `copy_columns` of `X_redundant` are near-copies of one strong feature. The others
# are independent, and a little weaker. The t-test's five features are printed below. Predict how many
# of the copies mRMR takes among its five. Then find its features with `sv.MRMR`.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 2])
y_redundant = np.arange(400) % 2
X_redundant = exercise_rng.standard_normal((400, 20)) + 0.8 * y_redundant[:, None]
strong = exercise_rng.standard_normal((400, 1)) + 1.4 * y_redundant[:, None]
copy_columns = np.sort(exercise_rng.choice(20, 5, replace=False))
X_redundant[:, copy_columns] = strong + 0.1 * exercise_rng.standard_normal((400, 5))
print(f"{X_redundant.shape = }, {copy_columns = }")
print("t-test:", sv.TTest(5).fit(X_redundant, y_redundant).get_support(indices=True))

# %% tags=["starter"]
mrmr_features = ...  # Five column indices, in increasing order.

# %% tags=["solution"]
# Solution
mrmr_features = sv.MRMR(5).fit(X_redundant, y_redundant).get_support(indices=True)
print(f"mRMR: {mrmr_features}, copies among them: {np.isin(mrmr_features, copy_columns).sum()}")
for selector in (sv.TTest(5), sv.MRMR(5)):
    accuracy = sv.evaluate(X_redundant, y_redundant, selector=selector, rng=seed).accuracy
    print(f"{type(selector).__name__}: accuracy {accuracy:.0%}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# The t-test selects the same information again and again. mRMR penalises redundancy, and so selects
# more features that add something new. Neighbouring wavelengths, electrodes and genes are often
# redundant in this way.

# %% tags=["check"]
# Self-check
expected = sorted(select_by_mrmr(X_redundant, y_redundant, 5))
check(mrmr_features, expected, hint="Call `get_support(indices=True)` on the fitted selector.")

# %% [markdown] tags=["exercise"]
# ### Find the leak: a cross-validated search
#
# This analyst knows better than to trust training accuracy. She scores each of 100 candidate
# biomarkers by cross-validation, and reports the best. They are all noise. What is wrong? Train
# `sv.LinearSVM()` on her best feature in `screen`, and compute its accuracy on `follow_up`.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 3])
screen = sv.simulate(30, "none", 100, rng=exercise_rng)
follow_up = screen.draw(101 + 2 * exercise_rng.integers(100), exercise_rng)
cv_scores = [sv.evaluate(screen.X[:, [j]], screen.y, rng=seed).accuracy for j in range(100)]
best_feature = [int(np.argmax(cv_scores))]
print(f"{screen.X.shape = }, {follow_up.X.shape = }")
print(f"{best_feature = }, with a cross-validated accuracy of {max(cv_scores):.0%}")

# %% tags=["starter"]
follow_up_accuracy = ...  # A fraction, to four decimals.

# %% tags=["solution"]
# Solution
model = sv.LinearSVM().fit(screen.X[:, best_feature], screen.y)
follow_up_accuracy = model.score(follow_up.X[:, best_feature], follow_up.y)
print(f"accuracy on the follow-up study: {follow_up_accuracy:.4f}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# Taken alone, none of the 100 estimates is biased upwards, but their maximum is. This is the
# [winner's curse](../book/glossary.md#term-winner-s-curse): a score that guides a choice can no
# longer evaluate that choice ([Reunanen, 2003](../book/references.bib#reunanen2003)). She needs new
# samples, or an outer cross-validation around the whole search.

# %% tags=["check"]
# Self-check
reference_model = sv.LinearSVM().fit(screen.X[:, best_feature], screen.y)
expected = np.mean(reference_model.predict(follow_up.X[:, best_feature]) == follow_up.y)
hint = "Fit on `screen`, using only the column `best_feature`."
check(follow_up_accuracy, expected, tolerance=1e-4, hint=hint)

# %% [markdown]
# ## Further reading
#
# - [Guyon and Elisseeff (2003)](../book/references.bib#guyon2003) survey filters, wrappers and embedded methods, with examples of features
#   that are useless alone and useful together.
# - [Kohavi and John (1997)](../book/references.bib#kohavi1997) study wrappers in depth, and [Peng et al. (2005)](../book/references.bib#peng2005) derive mRMR from mutual
#   information.
# - [Reunanen (2003)](../book/references.bib#reunanen2003) shows that the cross-validated score which guides a search cannot be used
#   to compare searches, and [Ambroise and McLachlan (2002)](../book/references.bib#ambroise2002) show the same for the accuracy of the final
#   model. [Chapter 4](04_validators.ipynb) takes up that problem.
