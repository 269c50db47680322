# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   presets:
#     course:
#       iterations: 25
#       sizes:
#       - 20
#       - 40
#       - 80
#     small:
#       iterations: 2
#       k: 1
#       n: 10
#       n_features: 10
#       sizes:
#       - 10
#     unusual:
#       C: 0.1
#       folds: 3
#       iterations: 9
#       k: 23
#       n: 151
#       n_features: 23
#       seed: 7
#       sizes:
#       - 11
#       - 333
# ---

# %% [markdown]
# # Data leakage: a near-perfect score from pure noise
#
# Here is a study that would pass many a review. It has a few dozen participants, half of them
# patients, and thousands of measurements on each. It keeps the most promising measurements, trains
# a standard classifier, and reports a cross-validated accuracy. The accuracy is superb.
#
# The measurements are random numbers. This chapter finds the mistake, which is one line in the
# wrong place, and fixes it.

# %% [markdown] tags=["objectives"]
# - Explain how selecting features before cross-validation biases an accuracy estimate.
# - Remove this selection bias by hand, with a scikit-learn pipeline and with `smallval`.
# - Say how the bias depends on the sample size and the number of features.
# - Test an analysis of your own for data leakage.

# %% [markdown] tags=["remove-cell"]
# **Running this notebook.** It needs Python 3.14 or later and the `smallval` package: run
# `pip install .` in a clone of the book's repository. To change the experiment, edit the parameters
# in the next cell and run all cells, or run `papermill THIS.ipynb out.ipynb -p seed 1`. Click a
# folded cell to see its code.

# %% tags=["parameters"]
seed = 0  # Seed of every random draw.
n = 40  # Sample size (participants) of the study, at least 10.
n_features = 5000  # Number of features (measurements), all of them noise.
k = 20  # Number of features that the study selects.
folds = 10  # Cross-validation folds; a study with fewer samples uses leave-one-out.
C = 1.0  # Inverse regularisation strength of the SVM and of logistic regression.
classifier = "svm"  # In the simulation: svm, lda, logistic, naive_bayes or forest.
selector = "ttest"  # In the simulation: ttest, mrmr or sfs (slow with many features).
iterations = 100  # Replicates: how many times the whole study is repeated.
sizes = [10, 20, 40, 80, 160]  # Other sample sizes to try.

# %% tags=["hide-input"]
import itertools

import numpy as np
from scipy import stats
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import smallval as sv
from smallval.papers import larracy
from smallval.papers.estimators import make_classifier, make_selector
from smallval.plots import PALETTE, use_style
from smallval.plots import validation as plot
from smallval.teaching import check, explorer, figure, parse_list, quiz, say
from smallval.teaching.phrases import (
    average_iterations,
    choose_by_sign,
    format_percent,
    format_points,
)

use_style()
sizes = sorted({n, *parse_list(sizes, int)})
rng = np.random.default_rng(seed)
if sizes[0] < 10 or iterations < 2 or n_features < 2 or not 1 <= k <= n_features:
    raise ValueError(
        "expected n and sizes >= 10, iterations >= 2, n_features >= 2 and 1 <= k <= n_features"
    )
if sizes[-1] * n_features > 10**8:
    raise ValueError("expected a sample size times n_features of at most 100,000,000")

# %% [markdown]
# ## The study
#
# The data are a matrix `X` with one row for each [sample](../book/glossary.md#term-sample) (a participant) and one column for
# each [feature](../book/glossary.md#term-feature) (a measurement). The number of rows is the *sample size* $n$. We fill `X`
# from a random number generator, and let the class labels `y` alternate between 0 and 1. Nothing in
# `X` can predict them, so no classifier can beat a coin toss on new participants.

# %%
X = rng.standard_normal((n, n_features))
y = np.arange(n) % 2
X.shape

# %% [markdown]
# With far more features than samples, it is usual to begin with [feature selection](../book/glossary.md#term-feature-selection): we keep
# the `k` features that differ most between the classes. Then we train a linear
# [support vector machine](../book/glossary.md#term-support-vector-machine) (SVM), a classifier that separates the classes with a hyperplane.
#
# To estimate its accuracy we use [cross-validation](../book/glossary.md#term-cross-validation). The samples are partitioned into
# *folds*. Each fold in turn is the [test set](../book/glossary.md#term-test-set), while the others form the
# [training set](../book/glossary.md#term-training-set), and the test accuracies are averaged. So the SVM is never tested on a sample
# that it was trained on.

# %% tags=["slide"]
splits = list(sv.StratifiedFolds(min(folds, n), random_state=seed).split(X, y))
svm = SVC(kernel="linear", C=C)

selected = SelectKBest(k=k).fit(X, y).get_support()
reported_accuracy = cross_val_score(svm, X[:, selected], y, cv=splits).mean()
print(f"cross-validated accuracy: {reported_accuracy:.1%}")

# %% [markdown]
# That number is meant to estimate the model's [generalisation accuracy](../book/glossary.md#term-generalisation-accuracy), or *true accuracy*:
# how often it will be right about new participants. A real study can seldom check. We can recruit
# ten thousand more participants, take the same `k` measurements, and try the model on them.

# %%
X_new = rng.standard_normal((10_000, k))
y_new = np.arange(10_000) % 2
true_accuracy = svm.fit(X[:, selected], y).score(X_new, y_new)
print(f"accuracy on new samples: {true_accuracy:.1%}")

# %% tags=["remove-input"]
say(
    f"The study reports **{reported_accuracy:.0%}** for a model that scores **{true_accuracy:.0%}**."
)
if k == n_features:
    say("Here k equals the number of features, so there is no selection and no bias to find.")
elif reported_accuracy < 0.85:
    say("That is less than the title promises. Try more features, or a smaller sample size.")

# %% [markdown]
# ## Where the pattern comes from
#
# The classifier never saw a test sample. But the *selector* saw them all, labels included.
#
# `SelectKBest` ranks features as a two-sample t-test does, by the difference between the class
# means in units of its [standard error](../book/glossary.md#term-standard-error):
#
# $$t = \frac{\bar x_1 - \bar x_0}{s \sqrt{1/n_0 + 1/n_1}}.$$
#
# Here $\bar x_0$ and $\bar x_1$ are the feature's means in the two classes, $n_0$ and $n_1$ are the
# class sizes, and $s$ is the pooled standard deviation within the classes. For a noise feature, $t$
# follows Student's distribution and is usually small. But one such feature in twenty has $p < 0.05$
# by chance, and we compute $t$ for every feature and keep the extremes. This is the problem of
# [multiple testing](../book/glossary.md#term-multiple-testing).

# %%
t, p_values = stats.ttest_ind(X[y == 1], X[y == 0])
print(f"{np.sum(p_values < 0.05)} features have p < 0.05; the smallest p is {p_values.min():.1g}")

# %% tags=["hide-input"]
left, middle, right = plot.make_panels(
    ["All features", "The study's samples", "New samples"], height=2.4
)
left.hist(
    [t[selected], t[~selected]],
    bins=45,
    stacked=True,
    log=True,
    color=[PALETTE[3], "#BBBBBB"],
    linewidth=0,
)
left.set(xlabel="t statistic", ylabel="features (log scale)")
middle.sharex(right)
for ax, samples, labels in [(middle, X[:, selected], y), (right, X_new[:n], y_new[:n])]:
    score = samples @ np.sign(t[selected]) / k
    for label, marker in enumerate("os"):
        jitter = np.linspace(-0.25, 0.25, np.sum(labels == label))
        ax.plot(score[labels == label], label + jitter, marker, color=PALETTE[label], markersize=4)
    ax.set(yticks=[0, 1], ylim=(-0.6, 1.6), xlabel="mean of selected features", ylabel="class")
figure(
    f"""Left: the t statistics of {n_features:,} noise features, with those selected (k = {k}) in red.
    Middle: each sample's mean over the selected features, after reversing the sign of those with a
    negative t. Right: the same mean for {n} new samples.""",
    alt="""A histogram of t statistics with the selected features marked, and two strip plots of a
    score by class: one for the samples that selected the features, and one for new samples.""",
)

# %% [markdown]
# Each selected feature separates the classes a little, by chance, *in these particular samples*.
# A classifier adds the features up, and the chance differences add up too. Cross-validation cannot
# expose this, because every test sample helped to select the features: a feature was kept partly
# because that sample happened to fall on the correct side of it.
#
# Any route by which test samples influence the model that they then test is called
# [data leakage](../book/glossary.md#term-data-leakage). Its effect here is [selection bias](../book/glossary.md#term-selection-bias): on average, the estimate exceeds
# the true accuracy. [Ambroise and McLachlan (2002)](../book/references.bib#ambroise2002) showed that selection bias lay behind near-zero error
# rates reported for gene-expression classifiers. The problem has not gone away. In a survey of
# autism studies, [Vabalas et al. (2019)](../book/references.bib#vabalas2019) found that smaller studies reported higher accuracies.
#
# ## Feature selection inside cross-validation

# %% [markdown] tags=["slide"]
# > Feature selection is part of training. Every step that learns from the data must learn from the
# > training set alone, and must start afresh in every split.

# %% [markdown]
# So we move one line inside the loop.

# %% tags=["slide"]
scores = []
for train, test in splits:
    columns = SelectKBest(k=k).fit(X[train], y[train]).get_support()  # The line that moved.
    svm.fit(X[train][:, columns], y[train])
    scores.append(svm.score(X[test][:, columns], y[test]))
print(f"cross-validated accuracy: {np.mean(scores):.1%}")

# %% [markdown]
# Following [Larracy et al. (2021)](../book/references.bib#larracy2021), we call this validation [nested](../book/glossary.md#term-nested), because selection is
# nested inside each split, and we call the first one [non-nested](../book/glossary.md#term-non-nested).
# [Chapter 14](14_tuning.ipynb) applies the same idea to hyperparameter tuning, where the term
# "nested cross-validation" is most often used.
#
# You need not write the loop. A scikit-learn [pipeline](../book/glossary.md#term-pipeline) joins the selector and the classifier
# into one model, and cross-validation then refits both in each split.

# %%
pipeline = make_pipeline(SelectKBest(k=k), svm)
print(f"pipeline: {cross_val_score(pipeline, X, y, cv=splits).mean():.1%}")

# %% [markdown]
# This book's package, `smallval`, does the same with `sv.evaluate`, which is built to repeat small
# studies many times. It selects features on each training set, unless you ask for the mistake with
# `select_on="all"`.

# %%
for select_on in ("train", "all"):
    result = sv.evaluate(X, y, cv=splits, selector=sv.TTest(k), classifier=svm, select_on=select_on)
    print(f"select_on={select_on!r:9} {result.accuracy:.1%}")

# %% [markdown]
# ## Measuring the bias by simulation
#
# One data set proves little, since it may have been unusual. The [bias](../book/glossary.md#term-bias) of an estimator is
# its *mean* error over many studies, so we repeat the whole study on fresh noise. Each repetition
# is a [replicate](../book/glossary.md#term-replicate).
#
# The function below is one replicate. It receives a simulated data set and a source of seeded
# random generators, and returns one record for each estimate. `sv.bracket` runs the nested and the
# non-nested validation on the same folds. Edit the function, and every result below will follow.


# %%
def run_replicate(data, make_rng, feature_counts, k_values):
    records = []
    for feature_count, k in itertools.product(feature_counts, k_values):
        nested, non_nested = sv.bracket(
            data.X[:, :feature_count],
            data.y,
            cv=sv.StratifiedFolds(min(folds, len(data.y))),
            selector=make_selector(selector, min(k, feature_count), C),
            classifier=make_classifier(classifier, C),
            rng=make_rng("folds"),
        )
        condition = {"n_features": feature_count, "k": k}
        records.append(condition | {"validator": "non-nested", "accuracy": non_nested.accuracy})
        records.append(condition | {"validator": "nested", "accuracy": nested.accuracy})
    return records


# %% [markdown]
# The design varies one factor at a time: first the number of features, then the sample size.
# `larracy.run_replicates` draws the data sets (`"none"` means that no feature has an effect), calls
# our function on each, and collects the records in a data frame.

# %%
feature_counts = [count for count in (k, 50, 100, 300, 1000) if k <= count < n_features]
feature_counts = sorted({*feature_counts, n_features})


def run_experiment(**design):
    population = {"n_features": n_features}
    return larracy.run_replicates(
        run_replicate, ["none"], seed=seed, population=population, **design
    )


by_feature_count = run_experiment(
    sizes=[n], feature_counts=feature_counts, k_values=[k], iterations=iterations
)
by_sample_size = run_experiment(
    sizes=sizes, feature_counts=[n_features], k_values=[k], iterations=iterations
)

# %% tags=["hide-input"]
studies = by_sample_size[by_sample_size.n == n]
(ax,) = plot.make_panels([""], height=2.5)
plot.plot_histograms(ax, studies, "accuracy", "validator")
ax.axvline(0.5, color="black", linestyle=":", label="true accuracy")
ax.set(xlabel="estimated accuracy", ylabel="replicates")
plot.add_legend(ax)
figure(
    f"Estimated accuracy on pure noise in {iterations} replicates; n = {n}, {n_features:,} features.",
    alt="Two histograms of estimated accuracy, non-nested and nested, and a line at 50%.",
)

# %% tags=["remove-input"]
estimates = studies.pivot(index="iteration", columns="validator", values="accuracy")
non_nested_mean = average_iterations(estimates["non-nested"])
nested_mean = average_iterations(estimates["nested"])
low, high = estimates["nested"].quantile([0.05, 0.95])
say(f"""
    The non-nested estimates average **{format_percent(non_nested_mean)}**, and the nested ones
    **{format_percent(nested_mean)}**. The middle 90% of the nested estimates run from {low:.0%} to
    {high:.0%}, and the highest is {estimates["nested"].max():.0%}.
""")

# %% [markdown]
# Throughout the book, a range in brackets after a mean is a 95% confidence interval for that mean.
# In a simulation it is called a
# [Monte Carlo interval](../book/glossary.md#term-monte-carlo-interval), and the figures draw it as
# a shaded band, unless a caption says otherwise. It shows how precisely the simulation has measured
# that mean. It does not show how much single studies vary.
#
# For that, look at the *width* of the nested histogram. The studies in its right tail made no
# mistake in their analysis and had no signal in their data. Nesting removes the optimistic bias,
# but it cannot remove the [variance](../book/glossary.md#term-variance) that comes from testing on few samples.
#
# ## When is selection bias largest?
#
# The selector keeps the features with the largest chance differences between the classes. Two
# things make those differences larger. With more features to choose from, the extremes lie further
# out. With fewer samples, each class mean is noisier. At the other limit, when there are only `k`
# features, the selector has no choice to make and the two validations are identical.

# %% tags=["hide-input"]
left, right = plot.make_panels([f"n = {n}", f"{n_features:,} features"], sharey=True)
plot.plot_curves(left, by_feature_count, "accuracy", "validator", x="n_features")
plot.plot_curves(right, by_sample_size, "accuracy", "validator")
for ax in (left, right):
    plot.plot_reference_line(ax, 0.5, "true accuracy")
left.set(xlabel="number of features", ylabel="estimated accuracy")
plot.add_legend(left)
figure(
    f"Mean estimated accuracy on pure noise over {iterations} replicates, with k = {k}.",
    alt="""Two line charts of non-nested and nested accuracy, against the number of features and
    against the sample size, with a dotted line at 50%.""",
)

# %% tags=["remove-input"]
accuracy = by_sample_size.pivot(index=["n", "iteration"], columns="validator", values="accuracy")
difference = accuracy["non-nested"] - accuracy["nested"]
at_largest_size = average_iterations(difference[sizes[-1]])
conclusion = choose_by_sign(
    at_largest_size,
    "so that sample size is no protection",
    "so in these replicates the nested estimate is the higher one",
    "which these replicates cannot distinguish from zero",
)
say(f"""
    With {n_features:,} features and n = {sizes[-1]}, the non-nested estimate minus the nested one
    is {format_points(at_largest_size)}, {conclusion}.
""")
if average_iterations(accuracy["nested"][sizes[0]]).high < 0.5:
    say(f"""
        At n = {sizes[0]} the nested estimate is *below* chance.
        [Chapter 4](04_validators.ipynb) explains this pessimistic bias.
    """)

# %% [markdown]
# ## Explore one study at a time
#
# A researcher sees one study, not a mean over replicates. Each setting below is a single study of
# pure noise. Predict what a slider will do before you move it. How few features are enough for a
# non-nested accuracy of 80%? Then press **Draw again** for a new data set, and watch how far the
# nested estimate moves at the smallest sample size and at the largest.

# %% tags=["remove-input"]
single_studies = run_experiment(
    sizes=sizes,
    feature_counts=feature_counts,
    k_values=sorted({k, *(value for value in (1, 5, 50) if value <= n_features)}),
    iterations=min(iterations, 8),
)
explorer(
    single_studies,
    x="validator",
    y="accuracy",
    hue="validator",
    controls=["n", "n_features", "k"],
    draw="iteration",
    start={"n": n, "n_features": n_features, "k": k},
    labels={
        "validator": "Validation",
        "accuracy": "Estimated accuracy",
        "n": "Sample size",
        "n_features": "Features",
        "k": "Selected features, k",
    },
    colours=plot.COLORS,
    mark="bar",
    y_format=".0%",
    y_limits=(0, 1),
    reference={"True accuracy": 0.5},
    caption="Two estimates from one study of noise. A single nested estimate can be far from 50% in either direction. If k exceeds the number of features, all are kept.",
)

# %% [markdown]
# ## In your own study
#
# Feature selection is only the plainest form of data leakage. Ask of every step in your analysis:
# *would its result have been different if a test sample had been different?* If so, the step
# belongs inside the split.

# %% [markdown] tags=["slide"]
# | Step | What leaks | What to do |
# |:--|:--|:--|
# | Selecting features, even by eye from a plot | Test labels | Select inside each split |
# | Tuning hyperparameters, or trying several models | Test labels | Choose on the training set only |
# | Oversampling or augmenting | Copies of test samples | Split first |
# | Several samples from each person | Near-copies of test samples | Split by person |
# | Scaling, imputation, principal components | Test values, but no labels | Put them in the pipeline too |

# %% [markdown]
# There is also a cheap diagnostic. Randomly permute your labels, which destroys any real
# association with the features, and rerun the *whole* script from the raw data. Do that a few dozen
# times. If the mean accuracy stays above chance, something leaks. (With several samples from each
# person, permute the labels between people.)
#
# Noise was the easy case, since we knew that the correct answer was 50%. To judge a validation
# method when there *is* something to find, we need
# [simulated data with a known signal](02_data.ipynb).
#
# ## Takeaways

# %% tags=["takeaways", "remove-input"]
say(f"""
    - Feature selection is part of training. Repeat it inside every split, on the training set alone.
    - On pure noise, selecting {k} of {n_features:,} features before cross-validation gave a mean
      accuracy of {non_nested_mean.value:.0%}. Selecting inside each split gave {nested_mean.value:.0%}.
    - An estimate without leakage still has variance. With n = {n}, the 95th percentile of the
      nested estimates was {high:.0%}.
    - Permute the labels and rerun everything. An analysis that still beats chance on average leaks.
""")

# %% [markdown]
# ## Quiz

# %% tags=["remove-input"]
quiz(
    "A study selects features on all its samples. Which change removes the selection bias?",
    right=(
        "Selecting again in each split, on its training set",
        "Then a test sample has no influence on the features that are used to classify it.",
    ),
    wrong={
        "Repeating the cross-validation a hundred times": "Each repeat uses the same features. "
        "Repeating reduces the variance a little, and leaves the bias.",
        "Using leave-one-out instead of ten folds": "The sample that is left out still helped to "
        "select the features, however the folds are drawn.",
        "Regularising the classifier more": "The classifier is not at fault. In these samples, "
        "the selected features really do separate the classes.",
    },
)
quiz(
    "Nested cross-validation selects different features in each fold. Which model do you publish?",
    right=(
        "The same pipeline, fitted to all the samples",
        "Cross-validation evaluates the pipeline. The final model is one more fit of it, with a "
        "few more samples.",
    ),
    wrong={
        "The model of the best fold": "That fold's score is high partly by chance, and its model "
        "was trained on fewer samples.",
        "One on the features that most folds selected, with a new cross-validated score": "Between "
        "them the training sets contain every sample, so the new score has selection bias again.",
    },
)
quiz(
    "A correctly nested analysis of 30 samples reports 63%. What can you conclude?",
    right=(
        "Very little, without a confidence interval or a hypothesis test",
        "Pure noise often scores that well.",
    ),
    wrong={
        "There is a weak but real signal": "Nesting removes the optimistic bias, not the variance.",
        "There must be data leakage somewhere": "Chance alone is enough to explain it.",
    },
)

# %% [markdown]
# ## Exercises
#
# All three use noise, so the true accuracy is 50%. With so few samples, a correct estimate can
# still be 15 percentage points or more to either side of it.

# %% [markdown] tags=["exercise"]
# ### Predict, then run: select every feature
#
# Selecting 10 of these 200 noise features before cross-validating inflates the accuracy. Suppose that
# we select more, and finally *all* 200, so that the classifier has even more to work with. Will the
# non-nested accuracy minus the nested accuracy grow or shrink? Compute that difference on
# `noise_splits`, for each number in `selection_sizes`.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 1])
X_noise = exercise_rng.standard_normal((30, 200))
y_noise = np.arange(30) % 2
noise_splits = list(sv.StratifiedFolds(10, random_state=seed).split(X_noise, y_noise))
selection_sizes = [25, 50, 100, 200]
nested, non_nested = sv.bracket(X_noise, y_noise, cv=noise_splits, selector=sv.TTest(10))
print(f"{X_noise.shape = }, {selection_sizes = }")
print(f"selecting 10: non-nested {non_nested.accuracy:.1%}, nested {nested.accuracy:.1%}")

# %% tags=["starter"]
differences = ...  # A list of four fractions, to three decimals.

# %% tags=["solution"]
# Solution
differences = []
for size in selection_sizes:
    nested, non_nested = sv.bracket(X_noise, y_noise, cv=noise_splits, selector=sv.TTest(size))
    differences.append(non_nested.accuracy - nested.accuracy)
print(np.round(differences, 3))

# %% [markdown] tags=["solution"]
# **Explanation**
#
# The difference vanishes in the end. A selector that keeps everything makes no choice, so it carries
# no information from the test samples. The SVM still fits its training set perfectly, but that is
# [overfitting](../book/glossary.md#term-overfitting), which cross-validation detects. Data leakage is what it cannot detect.

# %% tags=["check"]
# Self-check
expected = [
    sv.evaluate(sv.TTest(size).fit_transform(X_noise, y_noise), y_noise, cv=noise_splits).accuracy
    - sv.evaluate(X_noise, y_noise, cv=noise_splits, selector=sv.TTest(size)).accuracy
    for size in selection_sizes
]
check(differences, expected, 1e-3, hint="Call `sv.bracket` once for each size, and subtract.")

# %% [markdown] tags=["exercise"]
# ### Find the leak: "but I held out a test set"
#
# This analyst distrusts cross-validation. They train on the first 40 samples, and test once on the
# others, which the classifier has never seen. The data are noise. Find the leak, and compute the
# accuracy without it on the same test set.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 2])
genes = exercise_rng.standard_normal((61 + 2 * exercise_rng.integers(25), 3000))
status = np.arange(len(genes)) % 2
markers = SelectKBest(k=20).fit_transform(genes, status)
model = SVC(kernel="linear").fit(markers[:40], status[:40])
print(f"{genes.shape = }, test accuracy: {model.score(markers[40:], status[40:]):.0%}")

# %% tags=["starter"]
holdout_accuracy = ...  # A fraction, to four decimals.

# %% tags=["solution"]
# Solution
pipeline = make_pipeline(SelectKBest(k=20), SVC(kernel="linear")).fit(genes[:40], status[:40])
holdout_accuracy = pipeline.score(genes[40:], status[40:])
print(f"test accuracy: {holdout_accuracy:.4f}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# The test samples were held out from the classifier but not from the selector. A test set
# protects you only from the steps that come after it is set aside.

# %% tags=["check"]
# Self-check
holdout = [(range(40), range(40, len(genes)))]
expected = sv.evaluate(
    genes, status, cv=holdout, selector=sv.TTest(20), classifier=SVC(kernel="linear")
).accuracy
check(holdout_accuracy, expected, tolerance=1e-4, hint="Fit the selector on 40 samples only.")

# %% [markdown] tags=["exercise"]
# ### Find the leak: no selection at all
#
# Each person gives five recordings, and their diagnoses are unrelated to the recordings.
# Nothing is selected or tuned, yet a nearest-neighbour classifier does very well. Why? Estimate its
# accuracy again, leaving out one *person* at a time. `sv.evaluate` takes `cv=sv.LeaveOneOut()` and
# a `groups` argument.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 3])
person_count = int(exercise_rng.integers(20, 50))
person = np.repeat(np.arange(person_count), 5)
recordings = exercise_rng.normal(exercise_rng.normal(size=(person_count, 30))[person], 0.5)
diagnosis = person % 2
nearest_neighbour = KNeighborsClassifier(1)
result = sv.evaluate(recordings, diagnosis, classifier=nearest_neighbour, rng=seed)
print(f"{person_count = }, {recordings.shape = }, 10-fold accuracy: {result.accuracy:.0%}")

# %% tags=["starter"]
grouped_accuracy = ...  # A fraction, to four decimals.

# %% tags=["solution"]
# Solution
grouped_accuracy = sv.evaluate(
    recordings, diagnosis, cv=sv.LeaveOneOut(), classifier=nearest_neighbour, groups=person
).accuracy
print(f"leave-one-person-out accuracy: {grouped_accuracy:.4f}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# A test recording's nearest neighbour was another recording of the same person, with the same
# label. The model had learnt to recognise people, which is no help with the next patient. The
# remedy is [grouped cross-validation](../book/glossary.md#term-grouped-cross-validation). The sample size of this study is the number of
# people, not of recordings.

# %% tags=["check"]
# Self-check
expected = cross_val_score(
    nearest_neighbour, recordings, diagnosis, groups=person, cv=LeaveOneGroupOut()
).mean()
check(grouped_accuracy, expected, 1e-4, hint="Pass `cv=sv.LeaveOneOut()` and `groups=person`.")

# %% [markdown]
# ## Further reading
#
# - [Ambroise and McLachlan (2002)](../book/references.bib#ambroise2002) is the classic account of selection bias, on gene-expression data.
# - [Hastie et al. (2009)](../book/references.bib#hastie2009) contrast the wrong and the right way to cross-validate in their chapter 7,
#   with an experiment on noise much like ours.
# - [Kaufman et al. (2012)](../book/references.bib#kaufman2012) define data leakage in general, and [Kapoor and Narayanan (2023)](../book/references.bib#kapoor2023) classify its
#   forms and survey the published studies that it has affected.
# - [Varoquaux (2018)](../book/references.bib#varoquaux2018) measures how large the errors of a correct cross-validation are at small
#   sample sizes.
# - The methods used here are cross-validation ([Stone, 1974](../book/references.bib#stone1974)) and the SVM ([Cortes and Vapnik, 1995](../book/references.bib#cortes1995)).
