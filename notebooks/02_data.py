# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   presets:
#     course:
#       iterations: 25
#       truth_rows: 10000
#     small:
#       iterations: 2
#       n: 6
#       sizes:
#       - 6
#       truth_rows: 100
#     unusual:
#       effects:
#       - 2.5
#       - -1.0
#       - 0.0
#       iterations: 9
#       k: 3
#       n: 501
#       seed: 7
#       sizes:
#       - 7
#       - 1111
#       truth_rows: 3001
# ---

# %% [markdown]
# # Simulated data, Bayes accuracy and true accuracy
#
# How would you tell whether an accuracy estimate is right? On real data you cannot, since the
# estimate is all that you have. So [Larracy et al. (2021)](../book/references.bib#larracy2021), whose paper we follow up to chapter 7,
# simulate their data. Then the truth is known, and every method can be compared with it.
#
# Their simulation takes three lines. It also holds a surprise: "the true accuracy" can mean two
# things, and in a small study they are far apart.

# %% [markdown] tags=["objectives"]
# - Simulate the paper's data, and derive their Bayes accuracy.
# - Compute a linear classifier's true (generalisation) accuracy without a test set.
# - Distinguish the Bayes accuracy, a model's true accuracy and an estimate of it.
# - Explain the winner's curse: why a pilot study's best features look better than they are.

# %% [markdown] tags=["remove-cell"]
# **Running this notebook.** It needs Python 3.14 or later and the `smallval` package: run
# `pip install .` in a clone of the book's repository. To change the experiment, edit the parameters
# in the next cell and run all cells, or run `papermill THIS.ipynb out.ipynb -p seed 1`. Click a
# folded cell to see its code.

# %% tags=["parameters"]
seed = 0  # Seed of every random draw.
n = 40  # Sample size of the worked pilot study.
effect = 0.5  # Effect size of each of ten informative features.
effects = []  # One effect size per informative feature, such as [1.0, 0.3]. Overrides effect.
n_features = 50  # Number of features, informative ones included; at least 10.
k = 10  # Number of features to select.
folds = 10  # Cross-validation folds; a study with fewer samples uses leave-one-out.
C = 1.0  # Inverse regularisation strength of the SVM and of logistic regression.
classifier = "svm"  # In the learning curves: svm, lda, logistic, naive_bayes or forest.
selector = "ttest"  # Feature selector: ttest, mrmr or sfs.
truth_rows = 100000  # Sample size from which the paper measures the best achievable accuracy.
iterations = 100  # Replicates (simulated studies) at each sample size.
sizes = [10, 20, 40, 80, 160, 320, 600]  # Sample sizes of those studies.

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from matplotlib.ticker import ScalarFormatter
from scipy.stats import norm

import smallval as sv
from smallval.papers import larracy
from smallval.papers.estimators import (
    CLASSIFIER_LABELS,
    SELECTOR_LABELS,
    make_classifier,
    make_selector,
)
from smallval.plots import PALETTE, use_style
from smallval.plots import validation as plot
from smallval.teaching import check, figure, parse_list, quiz, say, table
from smallval.teaching.phrases import (
    average_iterations,
    choose_by_sign,
    format_percent,
    format_points,
)

use_style()
sizes = sorted({n, *parse_list(sizes, int)})
effects = parse_list(effects, float) or [effect] * 10
rng = np.random.default_rng(seed)
if sizes[0] < 6 or iterations < 2 or truth_rows < 100:
    raise ValueError("expected n and sizes >= 6, iterations >= 2 and truth_rows >= 100")
if not any(effects) or n_features < max(10, k, len(effects)):
    raise ValueError("expected a non-zero effect size, and n_features >= max(10, k, len(effects))")
if n_features > 10_000:
    raise ValueError(f"expected n_features <= 10,000; got {n_features:,}")

# %% [markdown]
# ## The data-generating model
#
# There are two classes of equal size. In class 0, the features are independent and each follows a
# standard normal distribution. Class 1 is the same, except that the means of a few *informative*
# features are shifted. The other features are *noise*. The paper has 50 features, of which ten are
# informative.
#
# A feature's shift, measured in standard deviations, is its [effect size](../book/glossary.md#term-effect-size), also known as
# Cohen's $d$ ([Cohen, 1988](../book/references.bib#cohen1988)). We collect the effect sizes in a vector $d$, with zeros for the
# noise features.

# %% tags=["slide"]
d = np.pad(effects, (0, n_features - len(effects)))

y = np.arange(20_000) % 2
X = rng.standard_normal((20_000, n_features))
X[y == 1] += d

# %% [markdown]
# The paper studies four levels of [discriminability](../book/glossary.md#term-discriminability), that is, of how well the features
# separate the classes. The ten effect sizes are all 0.1 (**low**), all 0.5 (**moderate**) or all
# 0.9 (**high**), or they run from 0.1 to 1.0 (**varying**).
#
# ## The Bayes accuracy
#
# The classes overlap, so even a perfect classifier makes mistakes. How many?
#
# Take one informative feature, with effect size $d_j$. The best rule puts a threshold halfway
# between the class means. A sample is then classified correctly unless its noise carries it more
# than $|d_j|/2$ towards the other class. So the accuracy is $\Phi(|d_j|/2)$, where $\Phi$ is the
# standard normal cumulative distribution function.
#
# With several features, the best rule weights each by its effect size and adds them up. The sum
# $d \cdot x$ is normal with standard deviation $\lVert d \rVert$, and its mean differs between the
# classes by $\lVert d \rVert^2$. It is therefore one more normal feature, with the effect size
# $\Delta = \lVert d \rVert$. This $\Delta$ is the [Mahalanobis distance](../book/glossary.md#term-mahalanobis-distance) between the class
# means, and the rule is the one that [linear discriminant analysis](../book/glossary.md#term-linear-discriminant-analysis) tries to learn.

# %% [markdown] tags=["slide"]
# The best possible classifier is called the *Bayes classifier*. No other can exceed its accuracy,
# the [Bayes accuracy](../book/glossary.md#term-bayes-accuracy). For $p$ independent normal features and equal classes, that is
#
# $$\Phi(\Delta / 2), \qquad \Delta = \sqrt{d_1^2 + d_2^2 + \dots + d_p^2}.$$

# %% [markdown]
# We can check both formulas by counting correct predictions in the simulated data.

# %%
strongest = np.abs(d).argmax()
delta = np.linalg.norm(d)
rules = {  # Each is a score with unit variance, and its effect size.
    "One feature": (X[:, strongest] * np.sign(d[strongest]), abs(d[strongest])),
    "All features": (X @ d / delta, delta),
}
for name, (score, distance) in rules.items():
    counted = np.mean((score > distance / 2) == y)
    print(f"{name:12}  counted {counted:.1%}, formula {norm.cdf(distance / 2):.1%}")

# %% tags=["hide-input"]
axes = plot.make_panels(list(rules), height=2.2, sharey=True)
grid = np.linspace(-4, delta + 4, 200)
for ax, (score, distance) in zip(axes, rules.values(), strict=True):
    for label, linestyle in enumerate(["-", "--"]):
        color = PALETTE[label]
        ax.hist(score[y == label], grid[::4], density=True, color=color, alpha=0.35, linewidth=0)
        density = norm.pdf(grid, label * distance)
        ax.plot(grid, density, linestyle, color=color, label=f"class {label}")
    ax.axvline(distance / 2, color="black", linestyle=":", label="optimal threshold")
    ax.set(xlabel="score (standard deviations)", yticks=[])
axes[0].set(ylabel="density")
plot.add_legend(axes[0])
figure(
    f"""The strongest single feature has an effect size of {abs(d[strongest]):g} (left). The best
    weighted sum of all the features has one of {delta:.2f} (right). Bars are simulated samples, and
    lines are the theoretical densities.""",
    alt="Two pairs of overlapping bell curves, for one feature and for all features combined.",
)

# %% [markdown]
# `sv.simulate` draws from the same model, but puts the informative features in random columns. It
# returns a data set together with the truth about its population. Here is a small
# [pilot study](../book/glossary.md#term-pilot-study).

# %%
pilot = sv.simulate(n, effects, n_features, rng=rng)
print("informative columns:", np.flatnonzero(pilot.informative))
print(f"Bayes accuracy: {pilot.bayes_accuracy:.1%}")

# %% [markdown]
# The authors approximate the same quantity by simulation, and call it the true accuracy. They draw
# 100,000 samples of the ten informative features, train a linear [SVM](../book/glossary.md#term-svm) on half, and test it
# on the rest. `larracy.truth` repeats that at each of their discriminability levels.

# %%
truth = larracy.truth(n=truth_rows, C=C, seed=seed).set_index("level")

# %% tags=["remove-input", "slide"]
published = pd.Series({"low": 0.56, "moderate": 0.784, "high": 0.924})
margin = 1.96 * np.sqrt(truth.sampled * (1 - truth.sampled) / truth.n_test)
comparison = {
    "paper": (100 * published).map("{:g}%".format),
    "our simulation": truth.sampled.combine(margin, "{:.1%} ± {:.1%}".format),
    "formula": truth.bayes.map("{:.1%}".format),
}
table(
    pd.DataFrame(comparison, index=truth.index).fillna("not given"),
    f"""Bayes accuracy at each discriminability level. Our simulation has {truth_rows:,} samples, and
    is shown with its 95% margin of error.""",
)
say(f"""
    The paper's values lie within {100 * (published - truth.bayes).abs().max():.1f} percentage points
    of the formula, and our simulated ones within
    {100 * (truth.sampled - truth.bayes).abs().max():.1f}.
""")

# %% [markdown]
# From here on we use the formula, which has no sampling error.
#
# ## The true accuracy of a fitted model
#
# The Bayes accuracy is a property of the *population*. A model that is trained on a small data set
# selects some noise features, and misjudges the weights of the informative ones. The probability
# that this particular model classifies a new sample correctly is its *generalisation accuracy*,
# which this book calls its [true accuracy](../book/glossary.md#term-true-accuracy).
#
# For a linear model we can compute that too. The model has weights $w$ and an intercept $b$, and
# predicts class 1 when $w \cdot x + b \ge 0$. This score is normal with standard deviation
# $\lVert w \rVert$. Its mean is $b$ in class 0, and $w \cdot d + b$ in class 1. Averaging the two
# classes' probabilities of a correct prediction gives the true accuracy:
#
# $$\frac12 \Phi\left(\frac{-b}{\lVert w \rVert}\right)
#   + \frac12 \Phi\left(\frac{w \cdot d + b}{\lVert w \rVert}\right).$$
#
# Let us fit the paper's [pipeline](../book/glossary.md#term-pipeline) to the pilot study: select `k` features, by default those
# with the largest absolute t statistics, and train a linear SVM on them.

# %%
feature_selector = make_selector(selector, k, C)
selected = feature_selector.fit(pilot.X, pilot.y).get_support()
model = sv.LinearSVM(C).fit(pilot.X[:, selected], pilot.y)

w = model.coef_[0]
b = model.intercept_[0]
true_accuracy = norm.cdf(np.array([-b, w @ pilot.effects[selected] + b]) / np.linalg.norm(w)).mean()

# %% [markdown]
# The method `true_accuracy` applies the same formula, and a very large test set agrees with both.

# %%
test_set = pilot.draw(50_000, rng)
print(f"by formula      {true_accuracy:.1%}")
print(f"by smallval     {pilot.true_accuracy(model, selected):.1%}")
print(f"on new samples  {model.score(test_set.X[:, selected], test_set.y):.1%}")

# %% [markdown]
# A real study knows neither of these accuracies. All that it has is an [estimate](../book/glossary.md#term-estimate), computed
# from its own samples, for example by the nested cross-validation of [chapter 1](01_noise.ipynb).

# %%
estimated_accuracy = sv.evaluate(
    pilot.X, pilot.y, cv=min(folds, n), selector=feature_selector, classifier=model, rng=seed
).accuracy

# %% tags=["remove-input", "slide"]
accuracies = [
    ("Bayes accuracy", "How well could any model do?", pilot.bayes_accuracy),
    ("True accuracy", "How well will this model do?", true_accuracy),
    ("Estimated accuracy", "What does cross-validation report?", estimated_accuracy),
]
table(
    pd.DataFrame(
        [(name, question, f"{value:.1%}") for name, question, value in accuracies],
        columns=["quantity", "question that it answers", "value"],
    ),
    f"Three accuracies of one pilot study; n = {n}. The rest of the book keeps them apart.",
)

# %% [markdown]
# ## True accuracy and sample size
#
# How many samples does it take for the true accuracy to approach the Bayes accuracy, and what holds
# it back? To find out, we plot the true accuracy against the sample size, which is called a
# [learning curve](../book/glossary.md#term-learning-curve).
#
# One [replicate](../book/glossary.md#term-replicate) trains the classifier on three sets of features. The first is an *oracle*,
# which only a simulation can supply: exactly the informative features. Its shortfall from the Bayes
# accuracy is the cost of fitting the classifier alone. The other two must also cope with the noise
# features, either by selecting or by using everything.


# %%
def run_replicate(data, make_rng):
    feature_sets = {
        "informative features": data.informative,
        "selected features": make_selector(selector, k, C).fit(data.X, data.y).get_support(),
        "all features": np.full(n_features, True),
    }
    records = []
    for name, columns in feature_sets.items():
        model = make_classifier(classifier, C).fit(data.X[:, columns], data.y)
        accuracy = data.true_accuracy(model, columns, make_rng("test set"))
        records.append({"feature_set": name, "true_accuracy": accuracy})
    return records


design = {
    "sizes": sizes,
    "iterations": iterations,
    "population": {"n_features": n_features},
    "seed": seed,
}
curves = larracy.run_replicates(run_replicate, [effects], **design)

# %% tags=["hide-input"]
(ax,) = plot.make_panels([""])
plot.plot_curves(ax, curves, "true_accuracy", "feature_set")
plot.plot_reference_line(ax, pilot.bayes_accuracy, "Bayes accuracy")
ax.set(ylabel="true accuracy")
plot.add_legend(ax, 2)
figure(
    f"""Mean true accuracy over {iterations} replicates. Classifier: {CLASSIFIER_LABELS[classifier]}.
    Selection: {k} of {n_features} features, by {SELECTOR_LABELS[selector]}.""",
    alt="True accuracy against sample size for three sets of features, below the Bayes accuracy.",
)

# %% tags=["remove-input"]
accuracy = curves.pivot(index=["n", "iteration"], columns="feature_set", values="true_accuracy")
shortfall = pilot.bayes_accuracy - accuracy
selection_gain = average_iterations((accuracy["selected features"] - accuracy["all features"])[n])
conclusion = choose_by_sign(
    selection_gain,
    "so here selection helps",
    "so here selection does harm",
    "which is no clear gain or loss",
)
for size in sorted({n, sizes[-1]}):
    with_selection = average_iterations(shortfall["selected features"][size])
    with_oracle = average_iterations(shortfall["informative features"][size])
    say(f"""
        At n = {size}, the model with selected features falls short of the Bayes accuracy by
        **{format_points(with_selection)}**, and the oracle by
        {format_points(with_oracle, "")}.
    """)
say(f"""
    At n = {n}, selecting {k} features instead of using all {n_features} changes the true accuracy
    by {format_points(selection_gain)}, {conclusion}.
""")

# %% [markdown]
# Selection is a trade. It spares the classifier from estimating weights for many noise features,
# but with few samples it also discards informative features that happened to look weak. Which
# matters more depends on the population. Try `effects = [1.5, 1.0]` with `k = 2`, where the signal
# is concentrated in a few strong features.
#
# ## The winner's curse
#
# The paper advises you to explore your data first, to judge their discriminability and so whether
# the problem is worth pursuing. The obvious way is to estimate the effect sizes of your best
# features. An effect size is estimated from the t statistic of chapter 1 as
#
# $$\hat d = t \sqrt{1/n_0 + 1/n_1},$$
#
# with a [standard error](../book/glossary.md#term-standard-error) of about $2/\sqrt n$ when the classes are equal. At $n = 40$ that is
# 0.32, as large as many real effects. The features with the largest estimates tend to be those
# whose errors were in their favour, so their estimates are too large. This is the
# [winner's curse](../book/glossary.md#term-winner-s-curse). Let us measure it at three of the paper's levels, and on pure noise.


# %%
def measure_top_effects(data, make_rng):
    ttest = sv.TTest(k).fit(data.X, data.y)
    top = ttest.get_support()
    estimated_effects = ttest.scores_ * np.sqrt(np.sum(1 / np.bincount(data.y)))  # From |t| to |d|.
    return [{"estimated": estimated_effects[top].mean(), "true": data.effects[top].mean()}]


levels = ["none", "low", "moderate", "high"]
top_effects = larracy.run_replicates(measure_top_effects, levels, **design)

# %% tags=["hide-input"]
axes = plot.make_panels(["Estimated", "True"], sharey=True)
for ax, column in zip(axes, ("estimated", "true"), strict=True):
    plot.plot_curves(ax, top_effects.replace({"level": {"none": "pure noise"}}), column, "level")
    ax.yaxis.set_major_formatter(ScalarFormatter())
axes[0].set(ylabel="mean absolute effect size")
plot.add_legend(axes[0], 4)
figure(
    f"""Effect sizes of the {k} top-ranked features of {n_features}, by discriminability level; means
    of {iterations} replicates.""",
    alt="""Two line charts of effect size against sample size for four levels: the estimated effect
    sizes of the top-ranked features, and their true effect sizes.""",
)

# %% [markdown]
# Exploring can still work, if you compare what you see with what noise would show. The estimates
# from pure noise form a [null distribution](../book/glossary.md#term-null-distribution), and its 95th percentile is a threshold that noise
# exceeds in only one pilot study in twenty.

# %% tags=["remove-input"]
estimated = top_effects[top_effects.n == n].pivot(
    index="iteration", columns="level", values="estimated"
)
threshold = estimated["none"].quantile(0.95)
power = (estimated > threshold).mean()
say(f"""
    With {n} samples of *pure noise*, the top-ranked features show a mean effect size of
    **{estimated["none"].mean():.2f}**, where the truth is zero. The threshold is {threshold:.2f}. It
    is exceeded by {power["low"]:.0%} of pilot studies at low discriminability,
    {power["moderate"]:.0%} at moderate and {power["high"]:.0%} at high.
""")

# %% [markdown]
# ## In your own study
#
# Decide which accuracy you need. "Can we use this model?" asks for its true accuracy. "Is a larger
# study worth funding?" asks about the Bayes accuracy, or at least about the learning curve that
# leads towards it. A modest answer to the first question need not mean no to the second.
#
# Before you collect anything, simulate your design with the effect sizes that you hope for. If the
# analysis cannot find them in simulated data, it is unlikely to find them in real data. And when you
# explore your pilot study, obtain your own null distribution by permuting the labels, as in the
# [permutation test](../book/glossary.md#term-permutation-test) of [chapter 11](11_intervals.ipynb).
#
# ## Takeaways

# %% tags=["takeaways", "remove-input"]
say(f"""
    - Independent effect sizes add in squares. Here the strongest feature alone allows an accuracy of
      {norm.cdf(abs(d[strongest]) / 2):.0%}, and all the features together {pilot.bayes_accuracy:.0%}.
    - The Bayes accuracy belongs to the population, and the true accuracy to one fitted model. At
      n = {n}, our pipeline's true accuracy averages
      {format_percent(average_iterations(accuracy["selected features"][n]))}.
    - An estimate must be judged against the accuracy that it is meant to estimate.
    - The top-ranked features of a small study look better than they are. Compare them with noise.
""")

# %% [markdown]
# ## Quiz

# %% tags=["remove-input"]
quiz(
    "You add 1,000 independent noise features to a problem. What happens to its Bayes accuracy?",
    right=("Nothing", "The Bayes classifier gives them no weight. Only a fitted model suffers."),
    wrong={
        "It falls": "A fitted model's true accuracy falls, since it must learn which features to "
        "ignore. The Bayes classifier already knows.",
        "It rises a little": "Noise can raise the training accuracy, but not the accuracy on new "
        "samples.",
    },
)
quiz(
    "The Bayes accuracy is 80%. Over many small studies, an estimator averages 65%. Is it biased?",
    right=(
        "That depends on the models' true accuracy",
        "If models trained on so few samples average 65%, it is unbiased for their true accuracy.",
    ),
    wrong={
        "Yes, it is 15 percentage points too low": "Only as an estimator of the Bayes accuracy, "
        "which a model trained on few samples does not reach.",
        "No, cross-validation is always unbiased": "It can suffer from leakage, and it trains on "
        "fewer samples than the final model does.",
    },
)
quiz(
    "With n = 20, the best of 50 features has an estimated effect size of 0.9. In new data, expect:",
    right=(
        "A smaller effect size, perhaps none",
        "It was selected for its large estimate, and so partly for its error.",
    ),
    wrong={
        "About 0.9": "That would be reasonable for a feature named before you saw the data.",
        "A larger effect size, if there are more samples": "More samples make p-values smaller. "
        "They do not make effect sizes larger.",
    },
)

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### Predict, then run: one strong feature or many weak ones?
#
# One assay gives a single feature with the effect size `strong_effect`. Another gives 100
# independent features, each with the effect size `weak_effect`. Guess which has the higher Bayes
# accuracy. Then compute both. `norm.cdf` is the normal distribution function, $\Phi$.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 1])
strong_effect = round(exercise_rng.uniform(1.2, 1.8), 2)
weak_effect = round(exercise_rng.uniform(0.19, 0.25), 3)
print(f"{strong_effect = }, {weak_effect = }")

# %% tags=["starter"]
bayes_accuracies = ...  # Two fractions, to four decimals: the single feature's, then the hundred's.

# %% tags=["solution"]
# Solution
bayes_accuracies = [norm.cdf(strong_effect / 2), norm.cdf(np.sqrt(100 * weak_effect**2) / 2)]
print(f"one strong {bayes_accuracies[0]:.4f}, many weak {bayes_accuracies[1]:.4f}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# The hundred weak features act as one with ten times their effect size, and win. A small pilot study
# would probably rank the assays the other way, since it can estimate one weight but not a hundred.

# %% tags=["check"]
# Self-check
assays = ([strong_effect], [weak_effect] * 100)
expected = [sv.simulate(2, assay, 100).bayes_accuracy for assay in assays]
hint = "Compute Δ from the squared effect sizes, and halve it."
check(bayes_accuracies, expected, tolerance=1e-4, hint=hint)

# %% [markdown] tags=["exercise"]
# ### The cost of equal weights
#
# Ten independent features with unit variance have the effect sizes `ten_effects`. A simple rule gives
# each a weight of 1, and puts its threshold halfway between the class means. Find its true accuracy,
# from the distance between the class means along the weight vector. How much does it lose by not
# knowing the best weights?

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 2])
ten_effects = exercise_rng.uniform(0.1, 1.0, 10).round(2)
print(f"{ten_effects = }")
print(f"Bayes accuracy: {norm.cdf(np.linalg.norm(ten_effects) / 2):.4f}")

# %% tags=["starter"]
equal_weight_accuracy = ...  # A fraction, to four decimals.

# %% tags=["solution"]
# Solution
equal_weights = np.ones(10)
distance = equal_weights @ ten_effects / np.linalg.norm(equal_weights)
equal_weight_accuracy = norm.cdf(distance / 2)
print(f"equal weights: {equal_weight_accuracy:.4f}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# It loses only a few percentage points. Rough weights on the right features go a long way, which
# is one reason why simple models do well at small sample sizes.

# %% tags=["check"]
# Self-check
population = sv.simulate(2, ten_effects.tolist(), 10)
expected = population.accuracy(np.ones(10), -ten_effects.sum() / 2)
check(equal_weight_accuracy, expected, 1e-4, hint="The distance is w @ d over the length of w.")

# %% [markdown] tags=["exercise"]
# ### Find the leak: a Bayes accuracy from a grant proposal
#
# A proposal estimates the effect sizes of a pilot study's ten best features, puts them in the
# formula for the Bayes accuracy, and promises the result. The pilot study is pure noise. What went
# wrong? Estimate the same ten differences in means on `replication`, and compute the Bayes accuracy
# that those imply.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 3])
proposal = sv.simulate(24, "none", rng=exercise_rng)
replication = proposal.draw(2 * exercise_rng.integers(100, 500), exercise_rng)
top = sv.TTest(10).fit(proposal.X, proposal.y).get_support()
differences = proposal.X[proposal.y == 1].mean(axis=0) - proposal.X[proposal.y == 0].mean(axis=0)
print(f"{proposal.X.shape = }, {replication.X.shape = }")
print(f"promised accuracy: {norm.cdf(np.linalg.norm(differences[top]) / 2):.0%}")

# %% tags=["starter"]
replicated_accuracy = ...  # A fraction, to four decimals.

# %% tags=["solution"]
# Solution
X_top = replication.X[:, top]
new_differences = X_top[replication.y == 1].mean(axis=0) - X_top[replication.y == 0].mean(axis=0)
replicated_accuracy = norm.cdf(np.linalg.norm(new_differences) / 2)
print(f"replicated accuracy: {replicated_accuracy:.4f}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# The same samples selected the features and estimated their effect sizes, which is the winner's
# curse. There is a second bias, too: the formula squares each estimate, so errors of either sign
# push it up. That is why even hundreds of new samples give more than 50%.

# %% tags=["check"]
# Self-check
class_means = pd.DataFrame(replication.X[:, top]).groupby(replication.y).mean()
expected = sv.simulate(2, class_means.diff().iloc[1].tolist()).bayes_accuracy
check(replicated_accuracy, expected, 1e-4, hint="Keep the pilot study's ten columns, `top`.")

# %% [markdown]
# ## Further reading
#
# - [Duda et al. (2001)](../book/references.bib#duda2001) derive the Bayes classifier for normal distributions, and [James et al. (2023)](../book/references.bib#james2023)
#   give a gentler introduction to it and to linear discriminant analysis.
# - [Hastie et al. (2009)](../book/references.bib#hastie2009), in their chapter 7, distinguish the error of one fitted model from its
#   mean over training sets. [Bates et al. (2024)](../book/references.bib#bates2024) ask which of the two cross-validation estimates.
# - [Button et al. (2013)](../book/references.bib#button2013) describe the winner's curse in small neuroscience studies, and
#   [Efron (2011)](../book/references.bib#efron2011) gives a way to correct for it.
# - [Morris et al. (2019)](../book/references.bib#morris2019) explain how to design and report a simulation study.
