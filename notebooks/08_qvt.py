# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   presets:
#     course:
#       iterations: 30
#       selectors:
#       - information gain
#       - lasso
#     small:
#       iterations: 2
#       n: 6
#       selectors:
#       - information gain
#     unusual:
#       C: 0.1
#       classifier: logistic
#       digits:
#       - 7
#       - 1
#       folds: 3
#       iterations: 15
#       n: 28
#       seed: 7
#       selector: lasso
#       selectors:
#       - boruta
# ---

# %% [markdown]
# # QVT: feature selection from typical samples
#
# With a dozen samples in a class, one outlier can decide which features are selected.
# [Zheng and Jin (n.d.)](../book/references.bib#zheng_jin) propose a remedy that works with any
# [feature selection](../book/glossary.md#term-feature-selection) method: rank the samples by how typical they are, select features on
# the most typical ones, add the others two at a time, and merge the results. They call it
# [QVT](../book/glossary.md#term-qvt), for data *quality* and *variable training* samples. This chapter builds it by hand
# on handwritten digits, where both the samples and the features can be seen.

# %% [markdown] tags=["objectives"]
# - Compute the mutual information of two *samples*, and rank samples by typicality.
# - Run QVT's rounds, merge their scores, and work out the weight of each round.
# - Wrap any selector in `QVT`, and validate it without data leakage.
# - Explain why QVT selects more features, and compare two feature lists at equal length.

# %% [markdown] tags=["remove-cell"]
# **Running this notebook.** It needs Python 3.14 or later and the `smallval` package: run
# `pip install .` in a clone of the book's repository. To change the experiment, edit the parameters
# in the next cell and run all cells, or run `papermill THIS.ipynb out.ipynb -p seed 1`. Click a
# folded cell to see its code.

# %% tags=["parameters"]
seed = 0  # Seed of every random draw.
n = 13  # Training samples per class, from 6 to 60. The paper's smallest size is 13.
digits = [3, 8]  # The two digits to classify.
iterations = 150  # Random training sets in each experiment.
selectors = ["information gain", "lasso", "boruta"]  # The selectors whose lists are tabulated.
selector = "information gain"  # In the last experiment: one of those three, ttest, mrmr or sfs.
classifier = "svm"  # One of svm, lda, logistic, naive_bayes and forest.
C = 1.0  # Inverse regularisation strength of svm and logistic.
folds = 5  # Folds of the cross-validated pipeline, from 2 to n.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import smallval as sv
from smallval.papers.claims import compute_mean_interval
from smallval.papers.estimators import CLASSIFIER_LABELS, make_classifier
from smallval.papers.qvt.gains import describe_gain, format_gain
from smallval.papers.qvt.live import choose_selectors
from smallval.plots import PALETTE, use_style
from smallval.selection import (
    compute_round_sizes,
    compute_row_information,
    compute_typicality,
    merge_round_scores,
    rank_rows,
)
from smallval.teaching import check, figure, parse_list, quiz, say, table
from smallval.teaching.phrases import join_words

use_style()
digits = parse_list(digits, int)
selectors = parse_list(selectors, str)
rng = np.random.default_rng(seed)
if not 6 <= n <= 60:
    raise ValueError(f"n must be from 6 to 60; got {n}")
if iterations < 2:
    raise ValueError(f"iterations must be at least 2; got {iterations}")
if not 2 <= folds <= n:
    raise ValueError(f"folds must be from 2 to n = {n}; got {folds}")
if len(digits) != 2 or len(set(digits) & set(range(10))) != 2:
    raise ValueError(f"digits must be two different digits from 0 to 9; got {digits}")

# %% [markdown]
# ## The data: handwritten digits
#
# scikit-learn ships part of UCI's Optical Recognition of Handwritten Digits, by E. Alpaydin and
# C. Kaynak. Each [sample](../book/glossary.md#term-sample) is an 8 by 8 image. Its 64 [features](../book/glossary.md#term-feature) are the
# pixels, with values from 0 (blank) to 16 (full ink). We draw `n` images of each of two digits as
# the [training set](../book/glossary.md#term-training-set), and keep all the others as the [test set](../book/glossary.md#term-test-set).

# %%
all_images, all_digits = load_digits(return_X_y=True)
is_used = np.isin(all_digits, digits)
images = all_images[is_used]
labels = (all_digits[is_used] == digits[1]).astype(int)


def draw_training_set():
    """Return the indices of n random images of class 0, then of n of class 1."""
    return np.concatenate([rng.permutation(np.flatnonzero(labels == c))[:n] for c in (0, 1)])


train = draw_training_set()
X = images[train]
y = labels[train]
X.shape

# %% [markdown]
# ## The algorithm (Table 1)
#
# The paper states QVT as pseudocode in its Table 1. It has two phases.
#
# 1. **Rank the samples.** Within each class, give every sample a score for how much it resembles
#    the others, and sort the samples from most to least typical.
# 2. **Select in rounds.** Run the selector on the most typical two thirds of each class. Add the
#    next two samples of each class and run it again, until every sample is in. Merge the rounds'
#    feature scores into one ranked list.
#
# The hope is that the early rounds, which should contain no outliers, find features that an outlier
# would otherwise hide. We take the phases in turn.
#
# ## Phase one: ranking samples by typicality
#
# [Mutual information](../book/glossary.md#term-mutual-information) measures how much knowing one variable reduces
# your uncertainty about another. It usually relates two columns of a table, and is estimated over
# the rows. QVT transposes the table: it relates two *samples*, and is estimated over the features.
# If you are told how dark a pixel is in one image, how much do you learn about the same pixel in
# the other?
#
# The paper does not say how to estimate this quantity. We use
# [discretisation](../book/glossary.md#term-discretisation): rank each image's pixels, cut the ranks into four bins of equal size, and
# count how the bins of two images coincide. Tied pixels share a bin, so the blank pixels stay
# together and may leave a bin empty. In general the number of bins is the cube root of the number
# of features, rounded up. [The open choices](../book/choices-qvt.md) compares other estimators.

# %%
bins = ((rankdata(X, axis=1) - 0.5) / 64 * 4).astype(int) + 1
counts = pd.crosstab(bins[0], bins[1], rownames=["First image"])

# %% tags=["remove-input"]
table(
    counts.add_prefix("bin ").add_prefix("bin ", axis=0),
    caption="""The 64 pixels, counted by their bin in one image (rows) and in a second image of the
    same digit (columns). Bin 4 is the darkest.""",
)

# %% [markdown]
# This is a contingency table. Let $p_{ab}$ be the fraction of pixels that fall in bin $a$ of the
# first image and bin $b$ of the second, and let $p_a$ and $p_b$ be the row and column totals. The
# mutual information, in nats (natural-logarithm units), is
#
# $$\mathrm{MI} = \sum_{a,b} p_{ab} \log \frac{p_{ab}}{p_a \, p_b}.$$
#
# If the two images were independent, $p_{ab}$ would equal $p_a p_b$ and every term would be zero.
# The more the counts concentrate in a few cells, the larger the sum.

# %%
joint = counts.to_numpy() / 64
independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
nonzero = joint > 0
information = np.sum(joint[nonzero] * np.log(joint[nonzero] / independent[nonzero]))
print(f"by hand {information:.3f}, scikit-learn {mutual_info_score(bins[0], bins[1]):.3f}")

# %% [markdown] tags=["slide"]
# The [typicality](../book/glossary.md#term-typicality) of sample $i$ is its mutual information with every other sample of its
# class, summed:
#
# $$S_i = \sum_{j \ne i} \mathrm{MI}(x_i, x_j).$$
#
# Each class is ranked by $S$, with the most typical sample first.

# %%
typicality = np.empty(2 * n)
rank = np.empty(2 * n, dtype=int)
for c in (0, 1):
    pairwise = compute_row_information(X[y == c])  # MI, as above, for every pair of samples.
    typicality[y == c] = pairwise.sum(axis=1) - pairwise.diagonal()
    rank[y == c] = rankdata(-typicality[y == c].round(10), method="ordinal")


# %% tags=["hide-input"]
def show_pixels(ax, values, title="", **style):
    ax.set(xticks=[], yticks=[])
    ax.set_title(title, fontsize=9)
    ax.spines[:].set(visible=True, color="0.8")
    return ax.imshow(values.reshape(8, 8), **style)


subfigures = plt.figure(figsize=(7.2, 2.9)).subfigures(1, 2, wspace=0.08)
shown_ranks = {"Most typical": [1, 2, 3], "Least typical": [n - 2, n - 1, n]}
for subfigure, (title, ranks) in zip(subfigures, shown_ranks.items(), strict=True):
    subfigure.suptitle(title)
    for (c, column), ax in np.ndenumerate(subfigure.subplots(2, 3)):
        [i] = np.flatnonzero((y == c) & (rank == ranks[column]))
        label = f"#{rank[i]}, S = {typicality[i]:.1f}"
        show_pixels(ax, X[i], label, cmap="gray_r", vmin=0, vmax=16)
figure(
    f"The three most and three least typical of the {n} training images of each digit.",
    alt=f"""Two rows of six small grey images, of the digits {digits[0]} and {digits[1]}, each
    titled with its rank and typicality.""",
)

# %% [markdown]
# Typical means *similar to the others*, which is not the same as correct or useful. A digit in
# unusual handwriting is still a real digit, and the test set will contain more like it.
#
# ### Does the ranking detect a mislabelled sample?
#
# Label noise is a case that QVT should handle well. We replace one training image of class 0 by an
# image of class 1, leave its label unchanged, and record its rank. A ranking that carried no
# information would give every rank equally often.


# %%
def draw_mislabelled_set():
    """Return a training set whose first image is of class 1, although y[0] is 0."""
    train = draw_training_set()
    train[0] = rng.choice(np.setdiff1d(np.flatnonzero(labels == 1), train))
    return train


mislabelled_ranks = [
    rank_rows(compute_typicality(images[draw_mislabelled_set()], y), y)[0]
    for _ in range(iterations)
]

# %% tags=["hide-input"]
first_size = compute_round_sizes(n)[0]
percentages = 100 * np.bincount(mislabelled_ranks, minlength=n + 1)[1:] / iterations
_, ax = plt.subplots(figsize=(7.2, 2.8))
ax.bar(range(1, first_size + 1), percentages[:first_size], label="Used in the first round")
ax.bar(range(first_size + 1, n + 1), percentages[first_size:], hatch="//", label="Added later")
ax.axhline(100 / n, color="0.3", linestyle="--", label="Random ranking")
ax.set(xlabel="Rank of the mislabelled image (1 = most typical)", ylabel="Training sets (%)")
ax.set_xlim(0.4, n + 0.6)
ax.xaxis.get_major_locator().set_params(integer=True)
ax.figure.legend(loc="outside upper center", ncols=3)
figure(
    f"The rank of one {digits[1]} that is labelled {digits[0]}, in {iterations} training sets.",
    alt="A bar for each rank, with a dashed line at the height that a random ranking would give.",
)

# %% tags=["remove-input"]
detection_rate = np.mean(np.array(mislabelled_ranks) > first_size)
chance_rate = 1 - first_size / n
say(f"""
    The mislabelled image is left out of the first round in **{detection_rate:.0%}** of the
    {iterations} training sets. A random ranking would leave it out in {chance_rate:.0%}.
""")

# %% [markdown]
# Images are a favourable case, because all their features have the same unit. In a table that mixes
# ages, weights and concentrations, the same columns are large in every sample. All samples then
# have nearly the same bins, and typicality has little to distinguish them by.

# %% [markdown] tags=["slide"]
# ## Phase two: selecting in rounds
#
# The first round uses the most typical two thirds of each class. Each later round adds the next
# two samples of each class, and the last round uses them all.

# %%
round_sizes = [*range(round(2 * n / 3), n, 2), n]
round_sizes

# %% [markdown]
# In each round an ordinary selector scores the features. We start with
# [information gain](../book/glossary.md#term-information-gain): the mutual information, in bits, between one pixel and the label. This
# is mutual information in its usual role, between two columns.
#
# The pixel's values must first be cut into intervals. We discretise with the minimum description
# length (MDL) criterion of [Fayyad and Irani (1993)](../book/references.bib#fayyad1993): a cut is kept only if the bits that it saves in
# describing the labels exceed the bits needed to describe the cut itself. A weakly informative
# pixel gets no cut, so its gain is zero and it is not selected. We mark such pixels with NaN.

# %%
round_scores = []
for size in round_sizes:
    fitted = sv.InformationGain().fit(X[rank <= size], y[rank <= size])
    round_scores.append(np.where(fitted.support_, fitted.scores_, np.nan))

# %% [markdown]
# The rounds are merged in order. A feature that is on both the merged list so far and the new list
# gets the mean of its two scores. A feature that is on only one of them *keeps its score*.

# %% tags=["slide"]
merged = round_scores[0]
for scores in round_scores[1:]:
    merged = pd.DataFrame([merged, scores]).mean().to_numpy()  # The mean skips NaN.

# %% tags=["hide-input"]
panels = {
    f"Round {index + 1}\n{size} per class": round_scores[index]
    for index, size in enumerate(round_sizes)
}
panels["Merged"] = merged
column_count = min(len(panels), 4)
row_count = -(-len(panels) // column_count)
fig, axes = plt.subplots(row_count, column_count, figsize=(7.2, 2.3 * row_count))
for ax, (title, scores) in zip(axes.flat, panels.items(), strict=False):
    image = show_pixels(ax, scores, title, cmap="viridis_r", vmin=0, vmax=1)
    ax.set_xlabel(f"{np.isfinite(scores).sum()} selected")
for ax in axes.flat[len(panels) :]:
    ax.set_visible(False)
fig.colorbar(image, ax=axes, label="Information gain (bits)", shrink=0.7)
figure(
    "Each round's scores and the merged scores, on the pixel grid. White pixels are not selected.",
    alt=f"""{len(panels)} grids of 8 by 8 pixels, one for each round and one for the merge, with
    the selected pixels coloured by score. The merge has every pixel that any round has.""",
)

# %% [markdown]
# We call the selector without QVT the *plain* selector. The last round is exactly the plain
# selector, since it uses every sample. QVT's list is the union of all the rounds' lists, so QVT can
# add features to the plain list and reorder it, but can never remove a feature. The next figure
# shows the same merge pixel by pixel.

# %% tags=["hide-input"]
history = pd.DataFrame(np.transpose(round_scores), columns=[f"{s} per class" for s in round_sizes])
history["merged"] = merged
history = history.dropna(how="all").sort_values("merged", ascending=False, kind="stable")
in_plain_list = history.iloc[:, -2].notna()
shown = history.head(20)
_, ax = plt.subplots(figsize=(7.2, 3.4))
for index, column in enumerate(shown.columns[:-1]):
    fraction = index / (len(round_sizes) - 1)
    x = np.arange(len(shown)) + 0.5 * (fraction - 0.5)
    color = plt.cm.Greys(fraction)
    ax.plot(x, shown[column], "o", color=color, markersize=4.5, mec="k", mew=0.7, label=column)
for mask, color, hatch, label in [
    (in_plain_list, PALETTE[5], "", "Merged, on the plain list"),
    (~in_plain_list, PALETTE[1], "//", "Merged, added by QVT"),
]:
    x = np.flatnonzero(mask.head(20))
    if x.size:
        ax.bar(x, shown.merged.iloc[x], color=color, hatch=hatch, alpha=0.7, label=label)
ax.set_xticks(range(len(shown)), shown.index)
ax.set(xlabel="Pixel index, in QVT's order", ylabel="Information gain (bits)", ylim=(0, 1.05))
ax.figure.legend(loc="outside upper center", ncols=5, fontsize=8)
figure(
    f"""The top {len(shown)} pixels. Dots are the rounds' scores, and bars are the merged scores.
    A round that did not select a pixel has no dot, and does not lower the pixel's score.""",
    alt="Bars of falling height, one for each pixel, with a dot for each round that selected it.",
)

# %% tags=["remove-input"]
added = np.flatnonzero(~in_plain_list)
if added.size:
    detail = f"""The highest-ranked addition is pixel {history.index[added[0]]}, at position
    {added[0] + 1}, although the selector rejected it when it saw all the samples."""
else:
    detail = "In this training set, no earlier round selected a pixel that the last one rejected."
say(f"""
    The plain selector keeps {in_plain_list.sum()} of the 64 pixels, and QVT keeps
    **{len(history)}**. {detail}
""")

# %% [markdown]
# ### The weight of each round
#
# The merged score is not the plain mean of the rounds, because each merge halves the weight of
# everything that came before it.

# %% [markdown] tags=["slide"]
# A feature that three rounds select, with scores $s_1$, $s_2$ and $s_3$, ends with
#
# $$\frac{1}{2}\left(\frac{s_1 + s_2}{2} + s_3\right)
# = \frac{s_1}{4} + \frac{s_2}{4} + \frac{s_3}{2}.$$
#
# The last round, which contains the least typical samples, has half of the weight.

# %% [markdown]
# So QVT reduces an outlier's influence on a score without removing it. It has a stronger effect on
# a feature that the outlier pushes off the list altogether: that feature returns, with the score
# that it had before the outlier was added.
#
# ## QVT as a scikit-learn selector
#
# `sv.QVT` wraps a selector and is itself a selector. It keeps the result of every step as an
# attribute, so we can check our calculation against it.

# %%
qvt = sv.QVT(sv.InformationGain()).fit(X, y)

assert np.allclose(qvt.typicality_, typicality)
assert np.array_equal(qvt.row_ranking_, rank)
assert np.allclose(qvt.round_scores_, round_scores, equal_nan=True)
assert np.allclose(qvt.scores_, np.nan_to_num(merged))
qvt.ranking_.argsort()[:5]  # The five best pixels.

# %% [markdown]
# The paper wraps three selectors. Unlike the t-test ranking of
# [chapter 3](03_selection.ipynb), each of them decides for itself how many features to keep.
#
# - **Information gain** is the [filter](../book/glossary.md#term-filter) that we have just used. It scores one feature at a
#   time.
# - **The [lasso](../book/glossary.md#term-lasso)** ([Tibshirani, 1996](../book/references.bib#tibshirani1996)) is, for two classes, a logistic regression with a
#   penalty on the absolute values of its coefficients. The penalty sets many coefficients to exactly
#   zero. The other features are selected, and scored by the size of their coefficients.
# - **[Boruta](../book/glossary.md#term-boruta)** ([Kursa and Rudnicki, 2010](../book/references.bib#kursa2010)) adds a permuted copy of every feature, fits a
#   [random forest](../book/glossary.md#term-random-forest), and repeats. It selects the features whose importance exceeds that of the
#   best permuted copy significantly more often than chance would allow.
#
# Any other scikit-learn selector can be wrapped too, as can a model with `feature_importances_` or
# `coef_`.

# %%
SELECTORS = {
    "information gain": sv.InformationGain(),
    "lasso": sv.LassoSelector(),
    "boruta": sv.Boruta(random_state=seed),
}
fitted_qvt = {
    name: sv.QVT(estimator).fit(X, y)
    for name, estimator in choose_selectors(SELECTORS, *selectors).items()
}

# %% tags=["hide-input"]
list_lengths = pd.DataFrame(
    {
        "Selector": name,
        "In every round": np.isfinite(fitted.round_scores_).all(axis=0).sum(),
        "Plain": np.isfinite(fitted.round_scores_[-1]).sum(),
        "QVT": fitted.support_.sum(),
    }
    for name, fitted in fitted_qvt.items()
)
table(
    list_lengths,
    caption="""Number of pixels selected from the same training set: by every round, by the last
    round (the plain selector) and by any round (QVT).""",
)

# %% [markdown]
# ## Does QVT improve test accuracy?
#
# One training set cannot answer that, so we draw many. Each is one [replicate](../book/glossary.md#term-replicate) of the
# experiment: we run the selector with and without QVT, train a classifier on the selected pixels,
# and measure its accuracy on all the other images. Both methods see the same training sets, which
# makes this a [paired comparison](../book/glossary.md#term-paired-comparison).
#
# There is a [confounder](../book/glossary.md#term-confounder) to remove. QVT's list is longer, and more pixels may help however
# they were chosen. To separate the length of the list from its order, we also truncate QVT's list
# to the length of the plain one. A list of fewer than two pixels is extended to two.

# %%
selector_name, base_selector = next(iter(choose_selectors(SELECTORS, selector).items()))
model = make_classifier(classifier, C)


def run_replicate(train):
    """Return the length and the test accuracy of each feature list, for one training set."""
    test = np.setdiff1d(np.arange(len(labels)), train)
    plain = clone(base_selector).fit(images[train], y)
    wrapped = sv.QVT(base_selector).fit(images[train], y)
    lists = {
        "Plain": plain.ranking_ <= max(plain.support_.sum(), 2),
        "QVT": wrapped.ranking_ <= max(wrapped.support_.sum(), 2),
        "QVT, truncated": wrapped.ranking_ <= max(plain.support_.sum(), 2),
    }
    records = []
    for name, selected in lists.items():
        fitted = clone(model).fit(images[train][:, selected], y)
        accuracy = fitted.score(images[test][:, selected], labels[test])
        records.append({"list": name, "pixels": selected.sum(), "accuracy": accuracy})
    return records


# %% [markdown]
# The design has two conditions: correct labels, and one mislabelled training image.

# %%
CONDITIONS = {"Correct labels": draw_training_set, "One wrong label": draw_mislabelled_set}

results = pd.DataFrame(
    {"condition": condition, "iteration": iteration} | record
    for condition, draw in CONDITIONS.items()
    for iteration in range(iterations)
    for record in run_replicate(draw())
)

# %% tags=["hide-input"]
accuracy = results.pivot(index="iteration", columns=["condition", "list"], values="accuracy")
findings = []
for condition, group in results.groupby("condition", sort=False):
    means = group.groupby("list", sort=False)[["pixels", "accuracy"]].mean()
    reference, *others = means.index
    gains = {
        name: compute_mean_interval(accuracy[condition, name] - accuracy[condition, reference])
        for name in others
    }
    summary = means.set_axis(["Pixels", "Accuracy"], axis=1).rename_axis("List")
    summary["Pixels"] = summary["Pixels"].map("{:.1f}".format)
    summary["Gain (95% interval)"] = ["–", *map(format_gain, gains.values())]
    table(
        summary,
        caption=f"""{condition}: means over {iterations} training sets, and the gain in accuracy over
        the plain list. Selector: {selector_name}. Classifier: {CLASSIFIER_LABELS[classifier]}.""",
    )
    outcomes = [f"“{name}” shows {describe_gain(gain)}" for name, gain in gains.items()]
    findings.append(f"With {condition.lower()}, {join_words(outcomes)}.")

# %% tags=["remove-input", "slide"]
say(" ".join(findings))

# %% [markdown]
# Chapters 8 to 10 give scores as fractions, as the paper does, so 0.02 is two percentage points.
# Here *little or no difference* means that the interval includes zero and lies within ±0.02. A
# wider interval that includes zero is *inconclusive*.
#
# If the whole list gains and the truncated list does not, the gain comes from having more features,
# and not from ranking them better. Remember too that this is one pair of digits, one selector and
# one classifier, and that where an interval ends near zero another seed can change the conclusion.
# [Chapter 9](09_benchmarks.ipynb) repeats the paper's whole experiment, and
# [chapter 10](10_controls.ipynb) asks where any gain comes from.
#
# ## Using QVT in your own study
#
# Both phases of QVT read the labels. Like any selector, it must therefore be refitted on the
# training set of every split, or the estimate suffers from [selection bias](../book/glossary.md#term-selection-bias). A
# [pipeline](../book/glossary.md#term-pipeline) does that for you.

# %%
pipeline = make_pipeline(sv.QVT(sv.InformationGain(k=5)), model)
print(f"{folds}-fold accuracy: {cross_val_score(pipeline, X, y, cv=folds).mean():.2f}")

# %% [markdown]
# The sample ranking, `row_ranking_`, is useful in its own right: check the least typical samples of
# each class against your records.
#
# ## Takeaways

# %% tags=["takeaways", "remove-input"]
say(f"""
    - A sample's typicality is its summed mutual information with the other samples of its class.
      Here it kept a mislabelled image out of the first round {detection_rate:.0%} of the time,
      against {chance_rate:.0%} by chance.
    - QVT runs a selector on growing training sets. The last round is the plain selector, and has
      half of the weight for a feature that it shares with an earlier round.
    - QVT's list is the union of the rounds' lists, so it is never shorter than the plain list.
    - A longer list can score better just because it is longer, so compare lists at equal length too.
""")

# %% [markdown]
# ## Quiz

# %% tags=["remove-input"]
quiz(
    "What does QVT do with the least typical sample of a class?",
    right=("It uses it in the last round only", "The rounds grow until every sample is in."),
    wrong={
        "It discards it": "Nothing is discarded: the last round is the plain selector.",
        "It changes its label": "Labels are only read, to group the samples and score features.",
    },
)
quiz(
    "A feature scores 0.6 in the first of three rounds, and the other two do not select it. What is "
    "its merged score?",
    right=("0.6", "A feature that is on only one of two lists keeps its score."),
    wrong={
        "0.2": "That is the mean with zeros for the missing rounds. QVT skips those rounds.",
        "0.15": "The first round has a weight of a quarter only if both later rounds select it too.",
        "None: it is dropped": "No feature is ever dropped from the merged list.",
    },
)
quiz(
    "You convert one column of a table from metres to millimetres. Can the sample ranking change?",
    right=("Yes", "Samples are compared across their features, so the columns' units matter."),
    wrong={
        "No, mutual information ignores units": "That holds between columns, but QVT compares rows.",
        "No, the values are ranked first": "They are ranked within a sample, against other columns.",
    },
)

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### Merge by hand
#
# The table below holds four features' scores in three rounds, with NaN where a round did not select
# the feature. Work out QVT's four merged scores on paper. Which feature ranks first,
# and how many rounds selected it?

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 1])
three_rounds = exercise_rng.integers(1, 7, size=(3, 4)) / 10
three_rounds[[0, 1, 1, 2], [1, 2, 3, 3]] = np.nan
three_rounds[[2, 0], [0, 3]] = 0.7, 0.8
print(pd.DataFrame(three_rounds, ["round 1", "round 2", "round 3"], list("ABCD")))

# %% tags=["starter"]
merged_by_hand = ...  # A list of four numbers, to two decimals.

# %% tags=["solution"]
# Solution
first, second, third = three_rounds
merged_by_hand = [
    first[0] / 4 + second[0] / 4 + third[0] / 2,
    (second[1] + third[1]) / 2,
    (first[2] + third[2]) / 2,
    first[3],
]
print(np.round(merged_by_hand, 3))

# %% [markdown] tags=["solution"]
# **Explanation**
#
# Feature D ranks first, although only one round selected it, and that round had the fewest samples.
# Scores from the smallest training set have the highest variance, and the merge never lowers a
# score when later rounds reject the feature.

# %% tags=["check"]
# Self-check
check(
    merged_by_hand,
    merge_round_scores(three_rounds),
    tolerance=0.006,
    hint="Merge two lists at a time, and skip a round that did not select the feature.",
)

# %% [markdown] tags=["exercise"]
# ### Predict, then run: a photographic negative
#
# `X_digits` holds 13 images of a 3 and 13 of an 8. In `X_inverted` the image `inverted_index` is
# inverted, so that ink is blank and blank is ink. No image could look less like its class. Predict how
# its typicality changes. Then fit `gaussian_qvt`, which computes mutual information from the
# correlation $r$ of two samples as $-\frac{1}{2}\log(1 - r^2)$, to each array, and read that image's
# `typicality_`.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 2])
all_images, all_digits = load_digits(return_X_y=True)
X_digits = np.vstack(
    [exercise_rng.choice(all_images[all_digits == digit], 13, replace=False) for digit in (3, 8)]
)
y_digits = np.repeat([0, 1], 13)
inverted_index = int(exercise_rng.integers(26))
X_inverted = X_digits.copy()
X_inverted[inverted_index] = 16 - X_digits[inverted_index]
gaussian_qvt = sv.QVT(sv.InformationGain(), information="gaussian")
print(f"{X_digits.shape = }, {inverted_index = }")

# %% tags=["starter"]
typicalities = ...  # Two numbers, to four decimals: before the inversion, then after it.

# %% tags=["solution"]
# Solution
typicalities = [
    gaussian_qvt.fit(images, y_digits).typicality_[inverted_index]
    for images in (X_digits, X_inverted)
]
print(np.round(typicalities, 4))

# %% [markdown] tags=["solution"]
# **Explanation**
#
# The typicality does not change. Mutual information measures how well one sample *predicts* another,
# not how close they are, and inversion only changes the sign of $r$. For the same reason, the ranking
# cannot detect a sample whose values are all doubled, as by a badly calibrated instrument.

# %% tags=["check"]
# Self-check
expected = [compute_typicality(X_digits, y_digits, "gaussian")[inverted_index]] * 2
hint = "Read `typicality_[inverted_index]` after fitting on each of the two arrays."
check(typicalities, expected, tolerance=1e-4, hint=hint)

# %% [markdown] tags=["exercise"]
# ### Find the leak
#
# `X_noise` is random numbers, unrelated to the labels `y_noise`, so no classifier can do better
# than 50% on new samples. Find the [data leakage](../book/glossary.md#term-data-leakage) in the analysis below. Then compute the
# five folds' accuracies without it, using the same selector, classifier and folds.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 3])
X_noise = exercise_rng.normal(size=(30, 2000))
y_noise = np.repeat([0, 1], 15)
noise_selector = sv.QVT(sv.TTest(k=10))
X_selected = noise_selector.fit_transform(X_noise, y_noise)
print(f"{X_noise.shape = }")
print("accuracies:", cross_val_score(SVC(), X_selected, y_noise, cv=5).round(3))

# %% tags=["starter"]
nested_accuracies = ...  # Five fractions, to three decimals.

# %% tags=["solution"]
# Solution
noise_pipeline = make_pipeline(noise_selector, SVC())
nested_accuracies = cross_val_score(noise_pipeline, X_noise, y_noise, cv=5)
print(f"{nested_accuracies.round(3)}, with a mean of {nested_accuracies.mean():.0%}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# QVT was fitted on all 30 samples, so the test labels helped to choose the features. Its rounds
# resemble resampling, but they hold no samples out. In a pipeline it is refitted on each fold's
# training set, and the expected accuracy is 50%. With 30 samples, a single estimate can still miss
# that by ten percentage points or more.

# %% tags=["check"]
# Self-check
expected = [
    sv.evaluate(X_noise, y_noise, cv=[split], selector=noise_selector, classifier=SVC()).accuracy
    for split in StratifiedKFold(5).split(X_noise, y_noise)
]
check(nested_accuracies, expected, tolerance=1e-3, hint="Refit the selector in each fold.")

# %% [markdown]
# ## Further reading
#
# - [Zheng and Jin (n.d.)](../book/references.bib#zheng_jin) is the paper that we reproduce. [Zheng and Jin (2023)](../book/references.bib#zheng2023) is a later journal
#   version, which we have not reproduced.
# - [Cover and Thomas (2006)](../book/references.bib#cover2006) is the standard textbook on entropy and mutual information.
# - [Guyon and Elisseeff (2003)](../book/references.bib#guyon2003) survey feature selection, including ranking by mutual information.
# - [Meinshausen and Bühlmann (2010)](../book/references.bib#meinshausen2010) also run a selector on many subsets of the samples. Their *stability
#   selection* keeps the features that are selected often, where QVT keeps any that is selected once.
