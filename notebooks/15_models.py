# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   presets:
#     course:
#       iterations: 20
#       replicates: 2
#     small:
#       iterations: 3
#       n: 20
#       n_features: 20
#       replicates: 2
#     unusual:
#       effects:
#       - 0.0
#       - 0.2
#       iterations: 5
#       n: 25
#       n_features: 6
#       replicates: 2
#       seed: 7
# ---

# %% [markdown]
# # Which models work with few samples?
#
# Two analysts receive the same table: 40 patients and 200 measurements. One keeps the ten most
# promising measurements and discards the rest. The other keeps all 200, and forbids the model to
# rely much on any of them. Each thinks the other is throwing accuracy away, and on some tables
# each is right.
#
# The earlier chapters asked how to *measure* a model's accuracy. This one asks how to raise it. We
# compare the two strategies, and build a classifier that lets the data choose between them. Then we
# try to settle the analysts' argument on their own table, and find out why that is so hard.

# %% [markdown] tags=["objectives"]
# - Say when feature selection beats regularisation, and when it loses.
# - Build a kernel ridge classifier with rank-transformed, evidence-weighted features.
# - Check predicted probabilities with a calibration curve, its slope and the Brier score.
# - Compare classifiers with paired differences, and correct the best score for the winner's curse.

# %% [markdown] tags=["remove-cell"]
# **Running this notebook.** It needs Python 3.14 or later and the `smallval` package: run
# `pip install .` in a clone of the book's repository. To change the experiment, edit the parameters
# in the next cell and run all cells, or run `papermill THIS.ipynb out.ipynb -p seed 1`. Click a
# folded cell to see its code.

# %% tags=["parameters"]
seed = 0  # Seed of every random draw.
n = 40  # Sample size of a training set, at least 20.
n_features = 200  # Number of features.
effects = [1.2, 1.2, 1.2, 1.2]  # Effect sizes of the informative features in the sparse population.
iterations = 40  # Training sets in each by-hand experiment.
replicates = 4  # Training sets in the live comparison of all classifiers.
results = "models"  # The stored comparison, or the directory of one that you have run.
jobs = 1  # Worker processes for the live comparison; -1 uses all cores.

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter
from scipy import stats
from scipy.spatial.distance import cdist
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import smallval as sv
from smallval.inference import AUC_DESIGN_EFFECT, compute_calibration, cross_validate
from smallval.models import make_model
from smallval.papers.calibration import comparisons, models
from smallval.papers.calibration.model_datasets import Scenario
from smallval.papers.results import load
from smallval.plots import use_style
from smallval.plots import validation as plot
from smallval.plots.comparison import plot_model_differences, plot_model_scores
from smallval.teaching import check, explorer, figure, parse_list, quiz, say, table
from smallval.teaching.phrases import format_points

use_style()
effects = parse_list(effects, float)
rng = np.random.default_rng(seed)

# %% [markdown]
# ## Selection against regularisation
#
# A linear classifier has one weight for each feature, and 40 samples cannot determine 200 weights.
# Each estimated weight carries some noise, and the noise of all 200 adds up in the prediction.
# There are two classic remedies.
#
# - [Feature selection](../book/glossary.md#term-feature-selection) sets most weights to zero. It removes their
#   noise, along with any signal that it fails to recognise.
# - [Regularisation](../book/glossary.md#term-regularisation) keeps every feature, and penalises large weights.
#
# We try both on two populations with the same [Bayes accuracy](../book/glossary.md#term-bayes-accuracy). In the **sparse** one, a few
# features carry all the signal. In the **dense** one, the same total signal is spread evenly over
# every feature.

# %%
distance = np.linalg.norm(effects)  # Between the class means, in standard deviations.
populations = {
    "sparse": effects,
    "dense": [distance / np.sqrt(n_features)] * n_features,
}

# %% [markdown] tags=["slide"]
# Our selection rule weights a feature by the difference between its two class means, and keeps the
# $k$ largest differences. Our regularised rule is [ridge](../book/glossary.md#term-ridge) regression ([Hoerl and Kennard, 1970](../book/references.bib#hoerl1970)) on
# the centred labels $t$, with penalty $\lambda$:
#
# $$\hat w = \arg\min_w \lVert t - Xw \rVert^2 + \lambda \lVert w \rVert^2
#          = X^\top (X X^\top + \lambda I)^{-1} t.$$
#
# The right-hand form solves an $n \times n$ system, however many features there are.


# %%
def fit_top_k(X, y, k):
    differences = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)
    return np.where(stats.rankdata(-abs(differences)) <= k, differences, 0)


def fit_ridge(X, y, penalty):
    X = X - X.mean(axis=0)
    return X.T @ np.linalg.solve(X @ X.T + penalty * np.eye(len(y)), y - y.mean())


feature_counts = np.unique(np.geomspace(1, n_features, 14).round().astype(int))
rows = []
for name, sizes in populations.items():
    for iteration in range(iterations):
        data = sv.simulate(n, sizes, n_features, rng=rng)
        ridge_weights = fit_ridge(data.X, data.y, penalty=n_features / 2)
        for k in feature_counts:
            rules = {"selection": fit_top_k(data.X, data.y, k), "ridge": ridge_weights}
            for rule, w in rules.items():
                accuracy = data.accuracy(w, -w @ data.X.mean(axis=0))  # Exact, with no test set.
                rows.append((name, iteration, rule, k, accuracy))
by_hand = pd.DataFrame(rows, columns=["population", "iteration", "rule", "k", "accuracy"])

# %% tags=["hide-input"]
axes = plot.make_panels([f"{name} signal" for name in populations], sharey=True)
for ax, name in zip(axes, populations, strict=True):
    plot.plot_curves(ax, by_hand[by_hand.population == name], "accuracy", "rule", x="k")
    plot.plot_reference_line(ax, data.bayes_accuracy, "Bayes accuracy")
    ax.set_xlabel("features selected, k")
axes[0].set_ylabel("true accuracy")
plot.add_legend(axes[0])
figure(
    f"Mean true accuracy of selecting k of {n_features} features, and of ridge regression on all of "
    f"them; n = {n}. Bands are 95% intervals over {iterations} training sets.",
    alt="Two panels of accuracy against the number of features selected, for a sparse and a dense "
    "signal, each with a horizontal line for ridge regression.",
)

# %% tags=["remove-input"]
curves = by_hand.pivot_table("accuracy", "k", ["population", "rule"])
best_k = curves["sparse", "selection"].idxmax()
at_best = curves.loc[best_k]
say(f"""
    With the sparse signal, selection does best at k = {best_k}, where it scores
    **{at_best["sparse", "selection"]:.0%}** against ridge's {at_best["sparse", "ridge"]:.0%}. With
    the dense signal, the same k scores **{at_best["dense", "selection"]:.0%}** against ridge's
    {at_best["dense", "ridge"]:.0%}.
""")

# %% [markdown]
# Ridge regression has the same expected accuracy in both panels, because it treats every direction
# in feature space alike: it cannot exploit sparsity, and it is not hurt by its absence. Selection
# is a bet that the signal is sparse. It pays when a few effects are large enough to stand out from
# the noise, and costs accuracy when they are not. A fixed choice, such as the ten features of
# [chapter 3](03_selection.ipynb), makes the same bet on every table. We could tune $k$ by
# cross-validation, but with few samples that choice is itself noisy.
#
# ## Building a classifier, step by step
#
# `SmallSampleClassifier` starts from ridge regression and adds four ideas. We write a short version
# of the first three by hand.
#
# ### Step 1: replace values by normal scores
#
# Concentrations, counts and intensities are usually skewed, so that a few large values dominate a
# mean or a distance. Ranks are immune to this. The *rank-based inverse normal transform* replaces a
# value of rank $r$ among the $n$ training values by its *normal score*, $\Phi^{-1}(r / (n + 1))$,
# where $\Phi$ is the standard normal distribution function ([Beasley et al., 2009](../book/references.bib#beasley2009)). A test sample is
# ranked against the training values only, so nothing [leaks](../book/glossary.md#term-data-leakage).


# %%
def compute_normal_scores(X_train, X):
    smaller = (X_train[:, None] < X).sum(axis=0)
    equal = (X_train[:, None] == X).sum(axis=0)
    return stats.norm.ppf((smaller + equal / 2 + 0.5) / (len(X_train) + 1))


skewed = np.array([[1.0], [2.0], [3.0], [5.0], [1000.0]])
compute_normal_scores(skewed, skewed).ravel().round(2)

# %% [markdown] tags=["slide"]
# ### Step 2: weight the features by their evidence
#
# Having many features has one advantage: together they show what kind of signal the table holds.
# Give each feature a $z$ statistic, $\sqrt n$ times its correlation with the label. In the
# *two-groups model* ([Efron, 2008](../book/references.bib#efron2008)), $z$ is $N(0, 1)$ for a noise feature, and $N(0, 1 + v)$ for
# the fraction $f$ that are informative. Bayes' rule gives
#
# $$P(\text{informative} \mid z) =
#   \frac{f \, N(z; 0, 1 + v)}{f \, N(z; 0, 1 + v) + (1 - f) \, N(z; 0, 1)}.$$

# %% [markdown]
# We estimate $f$ and $v$ from all the $z$ statistics, which makes this [empirical Bayes](../book/glossary.md#term-empirical-bayes), and
# weight each feature by $z^2 \, P(\text{informative} \mid z)$. A few outstanding statistics lead to
# a small $f$, and the weights act like selection. Many moderate ones lead to a large $f$, and every
# feature keeps some weight.


# %%
def compute_evidence_weights(Z, y):
    z = stats.zscore(y) @ stats.zscore(Z) / np.sqrt(len(y))
    fractions = np.geomspace(1 / (len(z) + 1), 0.9, 10)[:, None, None]
    variances = np.array([1, 3, 8, 20])[:, None]
    informative = fractions * stats.norm.pdf(z, scale=np.sqrt(1 + variances))
    density = informative + (1 - fractions) * stats.norm.pdf(z)
    log_likelihood = np.log(density).sum(axis=-1)  # One value for each fraction and variance.
    best = np.unravel_index(log_likelihood.argmax(), log_likelihood.shape)
    return z**2 * (informative / density)[best]


# %% [markdown] tags=["slide"]
# ### Step 3: use a kernel
#
# Ridge regression's predictions depend on the samples only through their inner products. Replacing
# the inner product by another measure of similarity, a [kernel](../book/glossary.md#term-kernel), gives *kernel ridge
# regression* ([Saunders et al., 1998](../book/references.bib#saunders1998)):
#
# $$\hat t(x) = k(x, X) \, (K + \lambda I)^{-1} t, \qquad K_{ij} = k(x_i, x_j).$$
#
# The *linear* kernel $k(a, b) = a \cdot b$ is ordinary ridge regression. The *radial* kernel
# $k(a, b) = \exp(-\lVert a - b \rVert^2 / 2)$ lets nearby samples vote, so its boundary can curve.

# %% [markdown]
# We scale the weighted features to a total variance of 1, so that one penalty, $\lambda = 0.5$,
# serves every table. A curved boundary can also use a feature whose *spread* differs between the
# classes, so we add the evidence in the squared scores to that in the scores.


# %%
def predict_kernel_ridge(Z_train, y, Z, weights, kernel):
    scale = np.sqrt(weights / (weights @ Z_train.var(axis=0)))

    def compute_kernel(rows):
        a = rows * scale
        b = Z_train * scale
        similarity = a @ b.T if kernel == "linear" else np.exp(-cdist(a, b, "sqeuclidean") / 2)
        return similarity + 100  # A large constant acts as an intercept.

    coefficients = np.linalg.solve(compute_kernel(Z_train) + 0.5 * np.eye(len(y)), y - y.mean())
    return compute_kernel(Z) @ coefficients


def predict_each_step(X_train, y, X):
    Z_train = compute_normal_scores(X_train, X_train)
    Z = compute_normal_scores(X_train, X)
    uniform = np.ones(X.shape[1])
    weights = compute_evidence_weights(Z_train, y) + compute_evidence_weights(Z_train**2, y)
    mean = X_train.mean(axis=0)
    standardizing = 1 / X_train.var(axis=0)
    return {
        "ridge": predict_kernel_ridge(X_train - mean, y, X - mean, standardizing, "linear"),
        "1. normal scores": predict_kernel_ridge(Z_train, y, Z, uniform, "linear"),
        "2. evidence weights": predict_kernel_ridge(Z_train, y, Z, weights, "linear"),
        "3. radial kernel": predict_kernel_ridge(Z_train, y, Z, weights, "radial"),
    }


# %% [markdown]
# ### Step 4: let held-out scores weight the models
#
# No single step helps on every table, so the library fits four models and averages them: a linear
# and a radial one with equal feature weights, and a linear and a radial one on the 250 features
# with the most evidence. The equally weighted linear model uses [standardised](../book/glossary.md#term-standardisation) values in place of
# normal scores, because ranks blur the small contrasts between strongly correlated features.
#
# Five inner folds, which repeat steps 2 and 3 and keep each subject's samples together, give every
# training sample a held-out score from each model. A model whose held-out scores have correlation
# $r$ with the labels of $n$ subjects gets a weight proportional to $(1 - r^2)^{-n/4}$. This is the
# square root of a regression likelihood: a clearly better model takes nearly all the weight, and
# similar models share it.
#
# We now run each step, and the library's classifier, on three populations. The sparse signal is
# made skewed by exponentiating the features. In the non-linear one, the classes have equal means
# and differ in spread.

# %%
scenarios = {
    "sparse, skewed": Scenario(tuple(effects), n_features, "log-normal"),
    "dense": Scenario(tuple(populations["dense"]), n_features),
    "non-linear": Scenario(tuple(effects), n_features, "variances"),
}
step_accuracies = []
member_weights = []
for name, scenario in scenarios.items():
    for _ in range(iterations):
        sample = scenario.draw_sample(n, rng)
        scores = predict_each_step(sample.X, sample.y, sample.X_test)
        model = sv.SmallSampleClassifier().fit(sample.X, sample.y)
        scores["4. weighted average"] = model.decision_function(sample.X_test)
        accuracies = {step: np.mean((s > 0) == sample.y_test) for step, s in scores.items()}
        step_accuracies.append({"population": name} | accuracies)
        member_weights.append({"population": name} | model.member_weights_)

# %% tags=["hide-input"]
steps = 100 * pd.DataFrame(step_accuracies).groupby("population", sort=False).mean().T
table(
    steps.rename_axis(index="Step", columns=None),
    caption=f"Mean test accuracy (%) after each step; n = {n}, {n_features} features, "
    f"{iterations} training sets. The last row is SmallSampleClassifier.",
    digits=1,
)

# %% tags=["hide-input"]
mean_weights = pd.DataFrame(member_weights).groupby("population", sort=False).mean().T
table(
    mean_weights.rename_axis(index="Model", columns=None),
    caption="Mean weight that the inner folds gave each of the four models.",
    digits=2,
)

# %% tags=["remove-input"]
shortfalls = steps.max() - steps
say(f"""
    Across the three populations, plain ridge regression is at worst
    {shortfalls.loc["ridge"].max():.1f} percentage points below the best row of the first table. The
    weighted average is at worst **{shortfalls.iloc[-1].max():.1f} points** below it, without being
    told which population it faces.
""")

# %% [markdown]
# Adapting has a price. The inner folds are small, so they cannot always tell which model is best,
# and the average then trails the model that we would have picked had we known the population.
#
# ## Calibrated probabilities
#
# A clinician wants a risk as well as a verdict. Probabilities are [calibrated](../book/glossary.md#term-calibration)
# if, of the patients given a risk of 80%, about 80% have the disease. The [Brier score](../book/glossary.md#term-brier-score)
# ([Brier, 1950](../book/references.bib#brier1950)), the mean of $(p - y)^2$, rewards both calibration and accuracy. Always
# answering 50% scores 0.25, and lower is better.
#
# Probabilities that are fitted to the training samples suffer from [selection bias](../book/glossary.md#term-selection-bias): the
# features were chosen because they separate those very samples, so the model is too confident.
# `SmallSampleClassifier` uses its held-out scores instead. If these are normal in each class, with
# variance $\sigma^2$ and means $\delta$ apart, then a score $s$ has the log odds
#
# $$\log \frac{p}{1 - p} = \frac{\delta}{\sigma^2} (s - \text{midpoint}) + \log \frac{\pi}{1 - \pi},$$
#
# where $\pi$ is the [prevalence](../book/glossary.md#term-prevalence) in the training set. The library shrinks the slope a little,
# because $\delta$ is estimated. A *calibration curve*, or reliability diagram, checks the result: it
# groups test samples by predicted probability, and plots the fraction of each group that is positive.

# %%
candidates = {
    "SmallSampleClassifier": sv.SmallSampleClassifier(),
    "t-test + logistic regression": make_pipeline(
        sv.TTest(min(10, n_features)), LogisticRegression()
    ),
}
parts = []
for population, sizes in populations.items():
    for _ in range(iterations):
        train = sv.simulate(n, sizes, n_features, rng=rng)
        test = train.draw(200, rng)
        for name, candidate in candidates.items():
            risk = candidate.fit(train.X, train.y).predict_proba(test.X)[:, 1]
            columns = {"population": population, "model": name, "risk": risk, "y": test.y}
            parts.append(pd.DataFrame(columns))
risks = pd.concat(parts, ignore_index=True)

# %% tags=["hide-input"]
axes = plot.make_panels([f"{name} signal" for name in populations], height=3.2, sharey=True)
for ax, population in zip(axes, populations, strict=True):
    ax.plot([0, 1], [0, 1], ":", color="grey", label="perfect calibration")
    for name, style in plot.assign_styles(candidates).items():
        group = risks[(risks.population == population) & (risks.model == name)]
        bins = group.groupby(pd.qcut(group.risk, 10, duplicates="drop"))[["risk", "y"]].mean()
        ax.plot(bins.risk, bins.y, markersize=4, **style._asdict())
    ax.set_xlabel("mean predicted probability")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
axes[0].set_ylabel("observed fraction positive")
plot.add_legend(axes[0])
figure(
    f"Calibration curves, pooled over {iterations} training sets of n = {n}. Each point is a "
    "tenth of the predictions. A curve flatter than the diagonal is overconfident.",
    alt="Two panels of the observed fraction positive against the predicted probability, for two "
    "models, with a diagonal line.",
)

# %% [markdown] tags=["slide"]
# ### The calibration slope
#
# One number summarises the curve. Regress the outcome on the predicted log odds:
#
# $$\log \frac{P(y = 1)}{P(y = 0)} = a + b \, \log \frac{p}{1 - p}.$$
#
# Calibrated probabilities have the *calibration slope* $b = 1$. A slope of 0.5 says that the log odds
# are twice as large as they should be: a stated risk of 90% (odds of 9) is really 75% (odds of 3).


# %%
def summarize_calibration(group):
    log_odds = logit(group[["risk"]].clip(1e-8, 1 - 1e-8))
    slope = LogisticRegression(alpha=0).fit(log_odds, group.y).coef_.item()
    return pd.Series({"Slope": slope, "Brier score": np.mean((group.risk - group.y) ** 2)})


slopes = risks.groupby(["population", "model"], sort=False).apply(summarize_calibration)

# %% tags=["hide-input"]
table(
    slopes.reset_index().rename(columns=str.capitalize),
    caption="Calibration slope and Brier score of the predictions behind the curves.",
)

# %% [markdown]
# A real study has one training set and no test set. Its check uses the held-out probabilities of a
# cross-validation. Here is one such study, from the
# sparse population. It will also be our table in the next section.

# %%
study = sv.simulate(n, effects, n_features, rng=rng)
held_out = cross_validate(study.X, study.y, rng=seed)
calibration = compute_calibration(
    study.y[held_out.row],
    held_out.probabilities[:, 1],
    subjects=held_out.row,  # Each subject is predicted once in each repeat, but counts once.
    design_effect=AUC_DESIGN_EFFECT,  # The training sets overlap; see chapter 11.
)

# %% tags=["remove-input"]
brier_text = "**{:.2f}** ({:.2f} to {:.2f})".format(*calibration.brier_score)
slope_text = "undefined, since the probabilities separate the classes"
if calibration.slope:
    slope_text = f"**{calibration.slope.estimate:z.1f}**".replace("-", "−")
say(f"With {n} subjects, the Brier score is {brier_text}, and the slope is {slope_text}.")

# %% [markdown]
# A few dozen subjects cannot certify that a stated risk is right, and a cross-validated slope is only
# a rough guide: it is noisy, and tends to be too low when the signal is weak. So it matters that the *method* is calibrated on
# average, which is what the pooled curves test. The report of [`smallval assess`](../book/assess.md) makes this check on your own table.
#
# ### From a probability to a decision
#
# With unequal classes, the best threshold depends on the goal. A threshold of 50% maximises plain
# accuracy, often by ignoring the rare class. A threshold at the prevalence $\pi$ maximises
# [balanced accuracy](../book/glossary.md#term-balanced-accuracy), and this is the one that `predict` uses. So with 10% cases, a patient
# with a risk of 30% is classified as a case.
#
# ## Comparing models on your own table
#
# Our two analysts agree to let the data decide. They list eight candidates, and cross-validate every
# one on the *same* folds. For each subject and model, we record whether the prediction was correct.

# %%
contenders = {"SmallSampleClassifier": sv.SmallSampleClassifier(), "LDA": make_model("lda")}
contenders |= {f"top {k} + SVM": sv.PilotModel(k) for k in (1, 2, 5, 10, 30, 100)}

folds = sv.StratifiedFolds(10).plan(study.y, rng=seed)
correct = pd.DataFrame(index=range(n))
for name, model in contenders.items():
    result = sv.evaluate(study.X, study.y, cv=folds, classifier=model)
    correct[name] = pd.Series(result.predicted == study.y[result.row], result.row)
correct.mean().sort_values(ascending=False).round(3).to_dict()

# %% [markdown] tags=["slide"]
# ### Paired differences
#
# Is the first really better than the second? Some subjects are easy for every model, and some are
# hard for all. A [paired comparison](../book/glossary.md#term-paired-comparison) removes that variation by subtracting *within* each
# subject: $d_i$ is $+1$ if only the first model is right, $-1$ if only the second is, and otherwise 0.
#
# $$\text{lead} = \bar d, \qquad \text{standard error} = \operatorname{sd}(d) / \sqrt n.$$

# %%
first, second = correct.mean().nlargest(2).index
d = correct[first].astype(int) - correct[second].astype(int)
paired_error = d.sem()
unpaired_error = np.hypot(correct[first].sem(), correct[second].sem())

# %% tags=["remove-input"]
say(f"""
    “{first}” and “{second}” agree on {(d == 0).sum()} of the {n} subjects. The lead of
    {100 * d.mean():.1f} percentage points rests on the other **{(d != 0).sum()}**, which split
    {(d > 0).sum()} to {(d < 0).sum()}. Its standard error is {100 * paired_error:.1f} points paired,
    and {100 * unpaired_error:.1f} unpaired.
""")

# %% [markdown]
# Only the subjects on whom the models disagree carry any evidence, and a small study has few of
# them. Even this standard error promises too much, for two reasons.
#
# - **The $d_i$ are not independent.** Each subject helps to train the models that predict the others.
#   As in [chapter 11](11_intervals.ipynb), we multiply the variance by a design effect. For a difference between
#   two models without signal, simulation calls for a factor of 4. It falls towards 1 as they improve.
# - **We chose this pair after seeing the scores.** Eight models make 28 pairs, which is
#   [multiple testing](../book/glossary.md#term-multiple-testing). The remedy is to widen the intervals until all 28 hold *at once* in 95% of
#   studies ([Hothorn et al., 2008](../book/references.bib#hothorn2008)). We may then look at whichever pair we like.

# %% [markdown] tags=["slide"]
# ### The winner's curse
#
# The winner's own score has a similar problem. A model comes first partly because it is good, and
# partly because it was lucky on these subjects, and the luck will not recur. This is the
# [winner's curse](../book/glossary.md#term-winner-s-curse). Choosing a classifier is no different from choosing a hyperparameter in
# [chapter 14](14_tuning.ipynb), and the cure is the same, [nested cross-validation](../book/glossary.md#term-nested-cross-validation): for each fold, choose the
# winner *without* that fold, and score that choice on it. `compare_models` makes all three corrections.

# %% tags=["slide"]
comparison = sv.compare_models(study.X, study.y, contenders, rng=seed)
comparison.verdict, comparison.best

# %% tags=["hide-input"]
summary = comparison.to_dict()
score_ax, lead_ax = plot.make_panels(["scores", "paired differences"])
plot_model_scores(summary, score_ax).set_xlabel("balanced accuracy")
plot_model_differences(summary, lead_ax).set_xlabel("best model's lead (points)")
figure(
    f"Eight models on one table of n = {n}, by five repeats of ten-fold cross-validation. Left: "
    "scores with 95% intervals; the last row is corrected for the winner's curse. Right: 95% "
    "simultaneous intervals for the winner's lead, grey where they include zero.",
    alt="Two interval plots: each model's balanced accuracy, and the best model's lead over each "
    "other model.",
)

# %% [markdown]
# Because this table is simulated, we can do what no real study can: test every model on thousands of
# new subjects.

# %%
new_subjects = study.draw(2000, rng)
true_scores = pd.Series(
    {
        name: model.fit(study.X, study.y).score(new_subjects.X, new_subjects.y)
        for name, model in contenders.items()
    }
)

# %% tags=["remove-input"]
best = comparison.best
say(f"""
    “{best}” scored {comparison.scores[best].estimate:.0%}, and **{comparison.corrected.estimate:.0%}**
    after the correction. Its true accuracy is {true_scores[best]:.0%}, which ranks
    {(true_scores > true_scores[best]).sum() + 1} of {len(contenders)}. The true accuracies run from
    {true_scores.min():.0%} to {true_scores.max():.0%}, and the study could rule out
    **{len(contenders) - len(comparison.contenders)}** of the winner's {len(contenders) - 1} rivals.
""")

# %% [markdown]
# "No clear winner" is the usual verdict of a small study. It means that the table cannot rank the
# models, and not that they are equally good.
#
# One study cannot show that a correction works, so the stored results repeat the comparison on
# thousands. They include a popular shortcut that needs no further fits: resample the subjects, choose
# the winner on the resample, and score it on the subjects left out
# ([Tsamardinos et al., 2018](../book/references.bib#tsamardinos2018)).

# %% tags=["hide-input"]
calibration_tables = load("calibration")
studies = calibration_tables["comparisons"]
real_scenarios = calibration_tables["scenarios"].query("source == 'real'").scenario
SETTINGS = {"noise": "pure noise", "equal": "equally good models", "unequal": "unequal models"}
ESTIMATES = {
    "uncorrected": "best score",
    "bootstrap": "bootstrap correction",
    "corrected": "nested cross-validation",
}
settings = studies.truth.map(SETTINGS).mask(studies.scenario.isin(real_scenarios), "real tables")
errors = (
    studies[list(ESTIMATES)]
    .sub(studies.true_score, axis=0)
    .rename(columns=ESTIMATES)
    .assign(setting=settings, iteration=studies.index)
    .melt(["setting", "iteration"], var_name="estimate", value_name="error")
)
(ax,) = plot.make_panels([""])
plot.plot_intervals(ax, errors, "error", "setting", "estimate")
ax.set_xlabel("estimated minus true balanced accuracy (percentage points)")
plot.add_legend(ax)
figure(
    f"Bias of three estimates of the winner's accuracy, over {len(studies):,} studies that each "
    "compared eight models. Bars are 95% intervals.",
    alt="Interval plot of the bias of the best score, the bootstrap correction and nested "
    "cross-validation, in four settings.",
)

# %% tags=["remove-input"]
rates = comparisons.summarize_scenarios(calibration_tables)
equal = rates[rates.truth != "unequal"]
say(f"""
    Where the models were equally good, the by-hand paired interval called two of them different in up
    to **{equal.pair_differs_naive.max():.0%}** of a scenario's studies. With the design effect, the
    highest rate was **{equal.pair_differs.max():.1%}**.
""")

# %% [markdown]
# The curse is worst when the candidates are equally good, for then luck alone picks the winner. The
# bootstrap removes only part of it on noise. The subjects that it leaves out were still in the
# training sets behind the other predictions, so some of the winner's luck is shared with them.
# [The manual](../book/compare.md) gives the error rates and the power in full, and shows how one command asks
# whether QVT helps on your table.
#
# ## Comparing models across many tables
#
# If one small table cannot rank the models, we need a good default *before* we see it. That takes many
# tables, on which we now set `SmallSampleClassifier` against seven competitors.
#
# ### The design
#
# The competitors are the pipeline of [Larracy et al. (2021)](../book/references.bib#larracy2021) (`PilotModel`); QVT with the lasso
# and a radial SVM, the setting that scored highest in the stored results behind [chapter 9](09_benchmarks.ipynb); ridge and [lasso](../book/glossary.md#term-lasso) logistic
# regression, each with a cross-validated penalty; [LDA](../book/glossary.md#term-lda) with the covariance shrinkage of
# [Ledoit and Wolf (2004)](../book/references.bib#ledoit2004); a radial [SVM](../book/glossary.md#term-svm) with its default settings and a sigmoid calibration; and a
# [random forest](../book/glossary.md#term-random-forest) of 500 trees ([Breiman, 2001](../book/references.bib#breiman2001)).
#
# So that unequal classes handicap none of them, every model that gives probabilities is thresholded
# at the training prevalence, and the other two weight the classes equally. All see the same training
# and test samples, so this comparison is paired too.

# %% tags=["definition"]
import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import balanced_accuracy_score, brier_score_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import smallval as sv
from smallval.models import make_model


def make_classifiers(seed):
    def add_preprocessing(*steps):
        return make_pipeline(SimpleImputer(), StandardScaler(), *steps)

    tuning = {"cv": 5, "scoring": "neg_log_loss", "max_iter": 1000, "random_state": seed}
    ridge = LogisticRegressionCV(**tuning)
    lasso = LogisticRegressionCV(alphas=np.geomspace(0.5, 0.005, 10), l1_ratios=[1], **tuning)
    svm = SVC(class_weight="balanced")
    qvt = sv.QVT(sv.LassoSelector(random_state=seed))
    return {
        "SmallSampleClassifier": sv.SmallSampleClassifier(),
        "t-test + linear SVM": sv.PilotModel(),
        "QVT lasso + radial SVM": add_preprocessing(qvt, svm),
        # Keeping every principal component only rotates the features, and is faster.
        "ridge logistic": add_preprocessing(PCA(svd_solver="full"), ridge),
        "lasso logistic": add_preprocessing(lasso),
        "shrinkage LDA": make_model("lda"),
        "radial SVM": add_preprocessing(CalibratedClassifierCV(svm, cv=5, ensemble=False)),
        "random forest": make_model("forest").set_params(estimator__random_state=seed),
    }


# %% tags=["definition"]
def score_classifiers(sample, classifiers):
    X = np.vstack([sample.X, sample.X_test])
    y = np.concatenate([sample.y, sample.y_test])
    train, test = np.split(np.arange(len(y)), [len(sample.y)])
    has_repeats = len(set(sample.groups)) < len(train)
    groups = np.concatenate([sample.groups, -test]) if has_repeats else None
    prevalence = sample.y.mean()
    # Weight the test samples so that the classes have their training frequencies.
    weights = (np.bincount(sample.y) / np.bincount(sample.y_test))[sample.y_test]

    rows = []
    for name, classifier in classifiers.items():
        result = sv.evaluate(
            X, y, cv=[(train, test)], classifier=classifier, groups=groups, scores=True
        )
        predicted = result.predicted
        brier_score = np.nan
        if hasattr(classifier, "predict_proba"):
            probabilities = result.probabilities[:, 1]
            predicted = probabilities > prevalence
            brier_score = brier_score_loss(sample.y_test, probabilities, sample_weight=weights)
        rows.append(
            {
                "classifier": name,
                "balanced_accuracy": balanced_accuracy_score(sample.y_test, predicted),
                "auc": roc_auc_score(sample.y_test, result.scores),
                "brier_score": brier_score,
            }
        )
    return rows


# %% [markdown]
# Here is that design on the sparse population. Add a classifier to `make_classifiers`, or change
# the scenario, and the table follows.

# %%
live = models.run_comparison(
    score_classifiers,
    make_classifiers(seed),
    datasets=[Scenario(tuple(effects), n_features)],
    sizes=[n],
    replicates=replicates,
    seed=seed,
    jobs=jobs,
)

# %% tags=["hide-input"]
METRICS = {"balanced_accuracy": "Balanced accuracy", "auc": "AUC", "brier_score": "Brier score"}


def show_means(scores, caption):
    means = scores.groupby("classifier")[list(METRICS)].mean()
    means = means.sort_values("balanced_accuracy", ascending=False).rename(columns=METRICS)
    table(means.rename_axis("Classifier"), caption=caption)


show_means(
    live,
    f"Mean test scores on the sparse population, over only {replicates} training sets of n = {n}. "
    "A dash marks a model without probabilities.",
)

# %% [markdown]
# ### Real data
#
# One simulated population proves little, since its author decides who wins. The stored results run
# the same two functions on three collections of real tables: the benchmarks of chapter 9; nine
# microarray studies, with 456 to 12,600 features; and six small clinical studies. Each training set
# has up to 40 or 80 samples, and the other subjects supply the test set.
#
# A method that was designed on a collection of tables has been fitted to them, just as a model is
# fitted to its training set. So before `SmallSampleClassifier` was designed, every third table of
# each collection was **held out**. The rest are the **development** set.

# %% tags=["hide-input"]
stored = load(results)
stored_scores = stored["scores"].merge(stored["datasets"])
real = stored_scores[stored_scores.collection != "simulated"]
if real.empty:
    raise ValueError(f"results={results!r} has no real tables; rerun it with benchmarks true")
show_means(
    real,
    f"Mean test scores over {real.dataset.nunique()} real tables and both sample sizes, with "
    f"{real.replicate.nunique()} training sets each.",
)

# %% [markdown]
# Tables differ in difficulty far more than classifiers differ on one table. So we take the
# difference between two classifiers *within* each table, and put a $t$ interval on the mean of those
# differences. The unit of replication is the table, and not the training set, because we want to
# know what to expect on a new table ([Demšar, 2006](../book/references.bib#demsar2006)).

# %% tags=["hide-input"]
differences = pd.concat(
    models.compute_differences(subset, "balanced_accuracy")
    .melt(var_name="baseline", value_name="difference", ignore_index=False)
    .reset_index()
    .assign(role=role, n=size)
    for (role, size), subset in real.groupby(["role", "n"])
)
differences["iteration"] = differences.dataset  # The plotted intervals are across data sets.
baseline_order = differences.groupby("baseline").difference.mean().sort_values().index
differences = differences.set_index("baseline").loc[baseline_order].reset_index()
roles = differences.groupby("role").dataset.nunique()
titles = [f"{role}, {count} tables" for role, count in roles.items()]
axes = plot.make_panels(titles, sharex=True, sharey=True)
for ax, role in zip(axes, roles.index, strict=True):
    subset = differences[differences.role == role]
    subset = subset.assign(size="n = " + subset.n.astype(str))
    plot.plot_intervals(ax, subset, "difference", "baseline", "size")
    ax.set_xlabel("our advantage (percentage points)")
plot.add_legend(axes[0])
figure(
    "Balanced accuracy of `SmallSampleClassifier` minus that of each competitor, with 95% paired "
    "intervals across tables.",
    alt="Interval plot of the advantage over seven classifiers, on development and held-out tables.",
)

# %% tags=["remove-input"]
sentences = []
for role, subset in real.groupby("role"):
    summary = models.summarize_differences(models.compute_differences(subset, "balanced_accuracy"))
    clear_count = (summary.low > 0).sum()
    sentences.append(
        f"On the {role.replace(' ', '-')} tables, averaged over both sizes, the advantage "
        f"is **{format_points(summary.loc[models.PILOT])}** over the t-test "
        f"pipeline and **{format_points(summary.loc[models.FOREST], '')}** over the forest. "
        f"The interval is above zero for {clear_count} of the {len(summary)} competitors."
    )
say("\n\n".join(sentences))

# %% [markdown]
# On the held-out tables the intervals are wider, as there are fewer tables, and in the stored run the
# advantage over the t-test pipeline is less than half as large. Part of that may be chance. Part is
# the winner's curse again, this time among the designs that we tried, and it is what a held-out set
# exists to reveal.
#
# Balanced accuracy depends on a threshold. The [AUC](../book/glossary.md#term-auc) judges the ranking alone, and the Brier
# score judges the probabilities. The chart gives the paired intervals for all three, and for a
# collection of simulated scenarios too.

# %% tags=["remove-input"]
simulated = stored_scores[stored_scores.collection == "simulated"]
collections = pd.concat([real.assign(role="all real"), real, simulated.assign(role="simulated")])
grid = pd.concat(
    models.summarize_differences(
        (-100 if metric == "brier_score" else 100) * models.compute_differences(subset, metric)
    )
    .reset_index()
    .assign(tables=role, n=size, metric=label)
    for (role, size), subset in collections.groupby(["role", "n"])
    for metric, label in METRICS.items()
)
explorer(
    grid,
    x="classifier",
    y="estimate",
    band=("low", "high"),
    controls=["metric", "tables", "n"],
    start={"metric": "Balanced accuracy"},
    labels={
        "classifier": "Competitor",
        "estimate": "Our advantage × 100",
        "metric": "Metric",
        "tables": "Tables",
        "n": "Sample size",
    },
    reference={"No difference": 0},
    mark="point",
    y_format=".1f",
    caption="Advantage of `SmallSampleClassifier`, with 95% paired intervals. "
    "A positive value favours it: a higher balanced accuracy or AUC, or a lower Brier score.",
)

# %% [markdown]
# ### No model wins everywhere
#
# A good average does not make a classifier the best on every table.

# %% tags=["remove-input"]
leads = -100 * models.compute_differences(real, "balanced_accuracy").min(axis=1)
by_scenario = models.compute_scenario_differences(stored["precise_scores"])
worst_scenario, worst_size = by_scenario.estimate.idxmin()
say(f"""
    Some competitor is ahead of `SmallSampleClassifier` on {(leads > 0).sum()} of the {len(leads)} real
    tables, by more than two percentage points on **{(leads > 2).sum()}**, and by at most
    {leads.max():.1f}. In the least favourable simulated scenario, its accuracy minus that of the
    t-test pipeline is {format_points(by_scenario.loc[worst_scenario, worst_size])}.
""")

# %% [markdown]
# You can now read those leads with suspicion: each is the best of seven noisy scores, so expect it to
# narrow on new samples. Three limits of the classifier will not go away, however.
#
# - On pure noise, the inner folds sometimes find a signal by chance, and the probabilities are then
#   too confident. Only a [permutation test](../book/glossary.md#term-permutation-test) says whether there is a signal at all.
# - The evidence weights look at one feature at a time, so features that matter only in combination
#   get no extra weight.
# - The model yields no short list of features. If the goal is a cheap assay of five markers, use a
#   selector and accept the cost in accuracy.
#
# [The manual](../book/compare.md#the-benchmark-behind-the-default-model) lists the tables, the largest losses and the goals that the classifier missed,
# and says how to rerun this benchmark.
#
# ## Takeaways

# %% [markdown] tags=["takeaways"]
# - Selection wins when a few effects are strong, and regularisation when many are weak. You rarely
#   know which in advance.
# - Empirical Bayes weights and an average of models let the data decide, with nothing to tune.
# - Calibrate probabilities on held-out scores, never on the samples that chose the features.
# - Compare models on the same splits, by their paired differences. In a small study, expect no clear
#   winner.
# - The best of several scores is optimistic. Report the nested score, which pays for the choice.
# - Choose a default from many tables, some of them kept out of its design. Ours leads on average, but
#   on the held-out tables no lead is statistically significant.

# %% [markdown]
# ## Quiz

# %% tags=["remove-input"]
quiz(
    "A disease shifts 300 of 1,000 genes, each very slightly. You have 50 patients. Which model "
    "would you expect to do best?",
    right=("Ridge regression on all genes", "The signal is dense, and many weak effects add up."),
    wrong={
        "The ten genes with the largest t statistics": "Ten genes hold little of this signal, and "
        "the top ten are largely chosen by noise.",
        "The single best gene": "No single gene has more than a very slight effect.",
    },
)

# %% tags=["remove-input"]
quiz(
    "Of the patients to whom a model gives a risk of 95%, 75% have the disease. What is wrong?",
    right=(
        "The model is overconfident",
        "Its probabilities are too extreme, as when they are fitted to the samples that chose the "
        "features.",
    ),
    wrong={
        "Its AUC must be low": "The AUC depends only on the ranking, which may be good.",
        "Nothing, since 75% is above 50%": "The predicted class is right, but the stated risk is not.",
    },
)

# %% tags=["remove-input"]
quiz(
    "Why were some tables held out while the classifier was designed?",
    right=(
        "Design choices overfit the tables that guided them",
        "Keeping the variant that scores best is model selection, so its score there is optimistic.",
    ),
    wrong={
        "The classifier is trained on the other tables": "It is fitted afresh on each training set. "
        "Only its design carries over.",
        "To make the intervals narrower": "Splitting the tables makes each interval wider.",
    },
)

# %% tags=["remove-input"]
quiz(
    "You cross-validate eight classifiers on 40 patients. The best scores 78%, the others score 66% to "
    "76%, and every paired interval includes zero. What should you report?",
    right=(
        "All eight scores, no clear winner, and a nested estimate for the best",
        "The highest of eight noisy scores is optimistic, and the table cannot rank the models.",
    ),
    wrong={
        "The best classifier, with 78%": "Its 78% includes the luck that made it the winner.",
        "That the eight classifiers are equally good": "Wide intervals include zero, but they "
        "include large differences too.",
    },
)

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### Score the probabilities
#
# A model gave eight patients the risks `exercise_risks`, and `exercise_y` is 1 for those who had the
# disease. Compute the Brier score.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 1])
exercise_risks = exercise_rng.uniform(0.1, 0.9, 8).round(2)
exercise_y = exercise_rng.binomial(1, exercise_risks)
print(f"{exercise_risks = }\n{exercise_y = }")

# %% tags=["starter"]
brier_score = ...  # To four decimals.

# %% tags=["solution"]
# Solution
brier_score = np.mean((exercise_risks - exercise_y) ** 2)
print(f"{brier_score:.4f}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# Squaring is what rewards honesty. The mean *absolute* error is lowest if you round every
# probability to 0 or 1, whereas the expected Brier score is lowest at the true probability.

# %% tags=["check"]
# Self-check
expected = brier_score_loss(exercise_y, exercise_risks, pos_label=1)
check(brier_score, expected, tolerance=1e-4, hint="Square each error, then take the mean.")

# %% [markdown] tags=["exercise"]
# ### Move to another prevalence
#
# A calibrated model, trained on equal classes, gives a patient the risk `study_risk`. What is that
# patient's risk in a screening clinic where the prevalence is `clinic_prevalence`?

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 2])
study_risk = round(exercise_rng.uniform(0.7, 0.95), 3)
clinic_prevalence = round(exercise_rng.uniform(0.03, 0.15), 3)
print(f"{study_risk = }, {clinic_prevalence = }")

# %% tags=["starter"]
clinic_risk = ...  # A probability, to four decimals.

# %% tags=["solution"]
# Solution
odds = study_risk / (1 - study_risk) * clinic_prevalence / (1 - clinic_prevalence)
clinic_risk = odds / (1 + odds)
print(f"{clinic_risk:.4f}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# With equal classes, the model's odds are the likelihood ratio. Multiply it by the clinic's prior
# odds, and convert back to a probability. `SmallSampleClassifier.decision_function` returns the
# logarithm of this likelihood ratio, whatever the training prevalence.

# %% tags=["check"]
# Self-check
joint = np.array([1 - study_risk, study_risk]) * [1 - clinic_prevalence, clinic_prevalence]
check(clinic_risk, joint[1] / joint.sum(), tolerance=1e-4, hint="Multiply odds, not probabilities.")

# %% [markdown] tags=["exercise"]
# ### Pair the comparison
#
# `scores_a` and `scores_b` hold the balanced accuracies of two classifiers on the same twelve tables.
# Compute the mean of A minus B, and its standard error. Use the sample standard deviation (`ddof=1`).

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 3])
difficulty = exercise_rng.uniform(0.6, 0.85, 12)
scores_a = (difficulty + exercise_rng.normal(0.02, 0.025, 12)).round(3)
scores_b = (difficulty + exercise_rng.normal(0, 0.025, 12)).round(3)
print(f"{scores_a = }\n{scores_b = }")

# %% tags=["starter"]
mean_and_error = ...  # [mean difference, standard error], to four decimals.

# %% tags=["solution"]
# Solution
table_differences = scores_a - scores_b
mean_and_error = [table_differences.mean(), table_differences.std(ddof=1) / np.sqrt(12)]
print(np.round(mean_and_error, 4), f"unpaired: {np.hypot(*stats.sem([scores_a, scores_b], 1)):.4f}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# Subtracting within each table removes its difficulty. The unpaired formula leaves that variation
# in, and is usually about three times too large here.

# %% tags=["check"]
# Self-check
expected = [np.mean(scores_a - scores_b), stats.sem(scores_a - scores_b)]
check(mean_and_error, expected, tolerance=1e-4, hint="Subtract within each table first.")

# %% [markdown] tags=["exercise"]
# ### Lift the winner's curse
#
# Six models were cross-validated on five folds of equal size. `outer_scores[i, m]` is the accuracy of
# model `m` on fold `i`, and `inner_scores[i, m]` is its accuracy in a cross-validation that left fold
# `i` out entirely. Compute the best model's uncorrected score, and the nested cross-validation
# estimate for choosing the best model.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 4])
outer_scores = exercise_rng.uniform(0.4, 0.9, (5, 6)).round(3)
inner_scores = exercise_rng.uniform(0.55, 0.75, (5, 6)).round(6)
print(f"outer_scores =\n{outer_scores}\ninner_scores =\n{inner_scores}")

# %% tags=["starter"]
winner_scores = ...  # [uncorrected, nested], to four decimals.

# %% tags=["solution"]
# Solution
chosen = inner_scores.argmax(axis=1)
winner_scores = [outer_scores.mean(axis=0).max(), outer_scores[np.arange(5), chosen].mean()]
print(np.round(winner_scores, 4))

# %% [markdown] tags=["solution"]
# **Explanation**
#
# The inner scores choose, and the outer scores judge. Different folds may choose different models,
# because the nested estimate describes the *procedure* of choosing. These six models all have an
# expected accuracy of 0.65, and so does the nested estimate, whereas the uncorrected score averages
# 0.73.

# %% tags=["check"]
# Self-check
is_chosen = inner_scores == inner_scores.max(axis=1, keepdims=True)
expected = [max(outer_scores.mean(axis=0)), outer_scores[is_chosen].mean()]
check(
    winner_scores, expected, tolerance=1e-4, hint="Choose by inner score; report the outer score."
)

# %% [markdown]
# ## Further reading
#
# [Hastie et al. (2009)](../book/references.bib#hastie2009) treat ridge regression and the lasso in their chapter 3, and tables with more
# features than samples in chapter 18. The two methods are due to [Hoerl and Kennard (1970)](../book/references.bib#hoerl1970) and
# [Tibshirani (1996)](../book/references.bib#tibshirani1996). [Efron (2008)](../book/references.bib#efron2008) explains the two-groups model, and
# [Beasley et al. (2009)](../book/references.bib#beasley2009) examine when normal scores help. [Niculescu-Mizil and Caruana (2005)](../book/references.bib#niculescu2005) compare the
# calibration of common classifiers, and [Demšar (2006)](../book/references.bib#demsar2006) discusses how to compare classifiers
# across data sets. [Varma and Simon (2006)](../book/references.bib#varma2006) measure the winner's curse in cross-validation, and
# [Bengio and Grandvalet (2004)](../book/references.bib#bengio2004) show why its variance is so hard to estimate.
