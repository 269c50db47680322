# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   presets:
#     course:
#       iterations: 20
#     small:
#       C_values:
#       - 1.0
#       bootstrap_samples: 3
#       folds: 2
#       iterations: 2
#       k_values:
#       - 1
#       - 5
#       n: 30
#     unusual:
#       C_values:
#       - 0.3
#       effects:
#       - 2.0
#       - -1.0
#       folds: 3
#       iterations: 4
#       k: 7
#       k_values:
#       - 7
#       n: 73
#       n_features: 7
#       seed: 7
# ---

# %% [markdown]
# # Hyperparameter tuning and nested cross-validation
#
# You have learnt the lesson of chapter 1, and your feature selection is safely inside a pipeline.
# The cross-validated accuracy is disappointing. Perhaps ten features were too many, so you try five,
# and then two. You try a few values of the SVM's $C$ as well. One combination does clearly better,
# and that is the one that you report.
#
# Every one of those cross-validations was correct. The number that you report is still too high.
# This chapter explains why, measures by how much, and shows how to estimate the accuracy of a tuned
# model.

# %% [markdown] tags=["objectives"]
# - Explain why the best cross-validated score of a search is an optimistic estimate.
# - Run nested cross-validation by hand, with `GridSearchCV` and with `sv.ModelSearch`.
# - Compute the .632+ bootstrap estimate.
# - Compare the optimism of tuning on the test folds with that of selecting features on them.

# %% [markdown] tags=["remove-cell"]
# **Running this notebook.** It needs Python 3.14 or later and the `smallval` package: run
# `pip install .` in a clone of the book's repository. To change the experiment, edit the parameters
# in the next cell and run all cells, or run `papermill THIS.ipynb out.ipynb -p seed 1`. Click a
# folded cell to see its code.

# %% tags=["parameters"]
seed = 0  # Seed of every random draw.
n = 40  # Sample size of each study, at least 30.
n_features = 50  # Number of features, informative ones included.
effects = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]  # One per informative feature.
k_values = [1, 3, 10, 30]  # Numbers of selected features that the search tries.
C_values = [0.01, 0.1, 1.0]  # Values of C that the search tries.
k = 10  # Number of selected features in the untuned pipeline.
C = 1.0  # Inverse regularisation strength in the untuned pipeline.
classifier = "svm"  # In the simulation: svm, or (slowly) lda, logistic, naive_bayes or forest.
selector = "ttest"  # In the simulation: ttest, mrmr or sfs (slow).
folds = 5  # Folds of the inner and of the outer cross-validation, at most n / 4.
bootstrap_samples = 20  # Bootstrap samples for each bootstrap estimate.
iterations = 60  # Replicates (simulated studies) of each population.

# %% tags=["hide-input"]
import itertools

import numpy as np
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter
from scipy import stats
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import smallval as sv
from smallval.papers import larracy
from smallval.papers.estimators import make_classifier, make_selector
from smallval.plots import PALETTE, use_style
from smallval.plots import validation as plot
from smallval.teaching import check, figure, parse_list, quiz, say, table
from smallval.teaching.phrases import average_iterations, choose_by_sign, format_points

use_style()
effects = parse_list(effects, float)
k_values = sorted(set(parse_list(k_values, int)))
C_values = sorted(set(parse_list(C_values, float)))
if n < 30 or iterations < 2 or not 2 <= folds <= n / 4:
    raise ValueError("expected n >= 30, iterations >= 2 and 2 <= folds <= n / 4")
if max(k, *k_values) > n_features:
    raise ValueError(f"expected k and k_values <= n_features={n_features}; got {k} and {k_values}")

# %% [markdown]
# ## Tuning by grid search
#
# A model's *parameters*, such as an SVM's weights, are learnt when it is fitted. Its
# [hyperparameters](../book/glossary.md#term-hyperparameter) are the settings that must be chosen beforehand. Our
# [pipeline](../book/glossary.md#term-pipeline) has two. One is $k$, the number of features to select. The other is the
# [SVM](../book/glossary.md#term-svm)'s $C$, the penalty for training samples that violate its margin. A small $C$ means
# strong [regularisation](../book/glossary.md#term-regularisation): the weights stay small, even if the training set is fitted less well.
#
# The best values depend on the data, so we try several. This is [hyperparameter tuning](../book/glossary.md#term-hyperparameter-tuning). Its
# simplest form is a [grid search](../book/glossary.md#term-grid-search), which cross-validates every combination of some listed
# values and keeps the best. Each combination is a *candidate*. As in [chapter 1](01_noise.ipynb), we
# begin with pure noise, where every candidate's [true accuracy](../book/glossary.md#term-true-accuracy) is 50%.

# %% tags=["slide"]
noise = sv.simulate(n, "none", n_features, rng=seed)
X, y = noise.X, noise.y

pipeline = make_pipeline(SelectKBest(), SVC(kernel="linear"))
grid = {"selectkbest__k": k_values, "svc__C": C_values}
cv = StratifiedKFold(folds, shuffle=True, random_state=seed)

grid_search = GridSearchCV(pipeline, grid, cv=cv).fit(X, y)
print(f"best candidate: {grid_search.best_params_}")
print(f"its cross-validated accuracy: {grid_search.best_score_:.1%}")

# %% tags=["hide-input"]
candidate_scores = grid_search.cv_results_["mean_test_score"].reshape(len(k_values), len(C_values))
(ax,) = plot.make_panels([""], height=2.4)
for value, scores, marker in zip(C_values, candidate_scores.T, itertools.cycle("os^D")):
    ax.plot(range(len(k_values)), scores, marker=marker, markersize=4, label=f"C = {value:g}")
best_position = grid_search.best_index_ // len(C_values)
ax.plot(best_position, grid_search.best_score_, "ko", markersize=11, fillstyle="none", label="best")
plot.plot_reference_line(ax, 0.5, "true accuracy")
ax.set_xticks(range(len(k_values)), k_values)
ax.set(xlabel="number of selected features, k", ylabel="cross-validated accuracy")
ax.margins(y=0.12)
ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
plot.add_legend(ax, 5)
figure(
    f"The score of each candidate on one data set of pure noise; n = {n}.",
    alt="Cross-validated accuracy against k, with a line for each C and the best candidate circled.",
)

# %% [markdown]
# ## Why the best score is optimistic
#
# No candidate here is better than any other, so all the differences in the figure are sampling
# error. The search cannot tell, and returns the candidate with the most favourable error. This is
# the [winner's curse](../book/glossary.md#term-winner-s-curse) of [chapter 2](02_data.ipynb) again, with models in place of features.

# %% [markdown] tags=["slide"]
# Let $\hat a_1, \dots, \hat a_m$ be unbiased estimates of the accuracies $a_1, \dots, a_m$ of $m$
# candidates. The maximum of the estimates is at least as large as each of them, so
#
# $$\operatorname{E}\left[\max_j \hat a_j\right] \ge \max_j \operatorname{E}[\hat a_j] = \max_j a_j.$$
#
# On average, the best score overstates even the best candidate's accuracy.

# %% [markdown]
# The amount by which an estimate exceeds the true accuracy is its [optimism](../book/glossary.md#term-optimism). The optimism of
# the best score grows with the [standard error](../book/glossary.md#term-standard-error) of the estimates, so it is largest at small
# sample sizes. It also grows with the number of candidates, though slowly, and less if they are
# similar to each other. The first exercise computes it exactly in a simple case.
#
# You can also see this as [data leakage](../book/glossary.md#term-data-leakage). The test folds chose the hyperparameters, so they
# took part in training, and they no longer provide an independent test. We will call this *tuning on
# the test folds*. It happens just the same when you run the search by hand over several weeks.
#
# ## Nested cross-validation
#
# The remedy is that of chapter 1. Tuning is part of training, so it must be repeated inside each
# split, on the training set alone. But tuning needs a cross-validation of its own, so we get one
# loop inside another.

# %% [markdown] tags=["slide"]
# [Nested cross-validation](../book/glossary.md#term-nested-cross-validation) does this for each *outer* fold:
#
# 1. Set the fold aside as the test set.
# 2. Run the whole search on the other samples, with an *inner* cross-validation.
# 3. Refit the best candidate to those samples, and score it once on the test set.
#
# The estimate is the mean of the outer scores.

# %% tags=["hide-input"]
roles = {"training": "#CCCCCC", "inner test: tunes": PALETTE[1], "outer test: assesses": PALETTE[0]}
training_color, inner_color, outer_color = roles.values()
axes = plot.make_panels(["Outer loop", "Inner loop of outer split 1"], height=1.5, sharex=True)
for ax, width, color in zip(axes, (1, 0.8), (outer_color, inner_color), strict=True):
    for split, fold in itertools.product(range(5), repeat=2):
        fill = color if split == fold else training_color
        ax.barh(
            split + 1, width / 5, left=1 - width + fold * width / 5, color=fill, edgecolor="white"
        )
    ax.set(xticks=[], yticks=range(1, 6), xlabel="samples", ylabel="split", frame_on=False)
    ax.invert_yaxis()
    ax.grid(False)
axes[1].text(0.1, 3, "set\naside", ha="center", va="center")
handles = [Patch(color=color, label=role) for role, color in roles.items()]
axes[0].figure.legend(handles=handles, loc="outside upper center", ncols=3)
figure(
    """Nested cross-validation with five folds in each loop. Each outer training set is divided again,
    and every candidate is scored on those inner splits.""",
    alt="""Two diagrams of five splits. On the left each split tests on one fifth of the samples. On
    the right, the first split's test fold is set aside and the rest is divided into five again.""",
)

# %% [markdown]
# Here is the outer loop by hand. `GridSearchCV` supplies the inner one.

# %% tags=["slide"]
outer_scores = []
for train, test in cv.split(X, y):
    fitted = clone(grid_search).fit(X[train], y[train])
    outer_scores.append(fitted.score(X[test], y[test]))
    print(f"{fitted.best_params_}  inner {fitted.best_score_:.0%}, outer {outer_scores[-1]:.0%}")
print(f"nested estimate: {np.mean(outer_scores):.1%}")

# %% [markdown]
# The outer splits need not agree on the hyperparameters, and that is no fault. Nested
# cross-validation does not choose a model. It estimates the accuracy of the whole *procedure*,
# "search, then refit". The model that you publish comes from running that procedure once on all the
# samples, as `grid_search` did above. In the literature's terms, the inner loop does
# [model selection](../book/glossary.md#term-model-selection) and the outer loop does *model assessment*.
#
# A search is itself a classifier, with `fit` and `predict`, so the loop shortens to
# `cross_val_score(grid_search, X, y, cv=cv)`. Either way it is expensive: with five folds in each
# loop, every candidate is fitted 25 times. `sv.ModelSearch` takes a list of candidates, and fits all
# the inner splits of a candidate in one batch, which makes it fast enough to simulate.

# %%
candidates = [
    make_pipeline(sv.TTest(count), sv.LinearSVM(penalty))
    for count, penalty in itertools.product(k_values, C_values)
]
search = sv.ModelSearch(candidates, cv=cv).fit(X, y)
print(f"best score:      {search.best_score_:.1%}")
print(f"nested estimate: {sv.evaluate(X, y, classifier=search, cv=cv).accuracy:.1%}")

# %% [markdown]
# ### Two meanings of "nested"
#
# Most authors mean this double loop when they write "nested cross-validation".
# [Larracy et al. (2021)](../book/references.bib#larracy2021) use the word more broadly, for any validation that repeats the development of
# the model on each training set, and chapters 1 to 7 follow them. Their development consists of
# selecting a fixed number of features by t-test, which needs no inner cross-validation, so their
# nested validation has a single loop. The principle is the same: whatever is chosen from the data
# is chosen again in every split. When a paper says "nested", check which steps were inside.
#
# ## The .632+ bootstrap
#
# The outer loop need not be a cross-validation. The nested
# [bootstrap](../book/glossary.md#term-bootstrap) of [chapter 4](04_validators.ipynb) trains on $n$
# samples drawn with replacement, and tests on the [out-of-bag](../book/glossary.md#term-out-of-bag)
# samples, those that were not drawn. Averaging over many draws gives an estimate with low variance.
# But a given sample is drawn with probability only $1 - (1 - 1/n)^n \approx 0.632$, so each model
# learns from fewer distinct samples than the final model does, and the estimate is pessimistic.
#
# The [training accuracy](../book/glossary.md#term-training-accuracy) errs in the opposite direction, so a weighted mean of the two might
# be about right. This idea is usually stated for the *error rate*, which is one minus the accuracy.
# Let $e_\text{train}$ be the final model's error rate on its own training set. Let $e_\text{oob}$ be
# the out-of-bag error rate, computed for each sample and then averaged over the samples. The .632
# estimator ([Efron, 1983](../book/references.bib#efron1983)) is
#
# $$e_{.632} = 0.368\, e_\text{train} + 0.632\, e_\text{oob}.$$
#
# It fails for a model that [overfits](../book/glossary.md#term-overfitting) badly. On pure noise, a model that
# memorises its training set has $e_\text{train} = 0$ and $e_\text{oob} = 0.5$. That gives
# $e_{.632} = 0.316$, or an accuracy of 68%.
#
# [Efron and Tibshirani (1997)](../book/references.bib#efron1997) therefore let the weight depend on the amount of overfitting. Their scale for
# it is the *no-information error rate* $\gamma$, which the model would have if features and labels
# were independent. It is estimated by comparing every label with every one of the final model's
# predictions, and it is 0.5 for two classes of equal size.

# %% [markdown] tags=["slide"]
# Let $e' = \min(e_\text{oob}, \gamma)$. The *relative overfitting rate* $R$ and the weight $w$ are
#
# $$R = \frac{e' - e_\text{train}}{\gamma - e_\text{train}}, \qquad w = \frac{0.632}{1 - 0.368\, R},$$
#
# with $R = 0$ if $e' \le e_\text{train}$. The [.632+ bootstrap](../book/glossary.md#term-632-bootstrap) estimate is
#
# $$e_{.632+} = e_{.632} + (w - 0.632)(e' - e_\text{train}).$$

# %% [markdown]
# Whenever $e_\text{oob} \le \gamma$, this is simply $(1 - w)\, e_\text{train} + w\, e_\text{oob}$.
# With no overfitting, $R = 0$ and it is the .632 estimator. With the greatest possible overfitting,
# $R = 1$ and all the weight goes to the out-of-bag error rate.

# %% tags=["definition"]
import numpy as np
import pandas as pd


def compute_bootstrap_errors(y, training_predictions, oob_indices, oob_predictions):
    """Return three estimates of the error rate, given every out-of-bag prediction and its sample."""
    training_error = np.mean(training_predictions != y)
    oob_error = pd.Series(oob_predictions != y[oob_indices]).groupby(oob_indices).mean().mean()
    no_information_error = np.mean(y[:, None] != training_predictions)

    excess_error = max(min(oob_error, no_information_error) - training_error, 0)
    overfitting_rate = excess_error / (no_information_error - training_error) if excess_error else 0
    weight = 0.632 / (1 - 0.368 * overfitting_rate)

    error_632 = 0.368 * training_error + 0.632 * oob_error
    error_632_plus = error_632 + (weight - 0.632) * excess_error
    return {"out-of-bag": oob_error, ".632": error_632, ".632+": error_632_plus}


# %% [markdown]
# `sv.evaluate` supplies the out-of-bag predictions. As before, the whole search is repeated on each
# bootstrap sample. There is one more trap here. A bootstrap sample contains copies, and an ordinary
# inner cross-validation would train on one copy of a sample and test on another, which favours the
# candidates that overfit. `sv.ModelSearch` keeps the copies in the same fold.

# %%
search = sv.ModelSearch(candidates, cv=folds).fit(X, y)
result = sv.evaluate(X, y, classifier=search, cv=sv.Bootstrap(bootstrap_samples), rng=seed)
error_rates = compute_bootstrap_errors(y, search.predict(X), result.row, result.predicted)

print(f"training   accuracy {search.score(X, y):.1%}")
for name, error_rate in error_rates.items():
    print(f"{name:10} accuracy {1 - error_rate:.1%}")

# %% [markdown]
# ## Measuring the optimism
#
# One data set cannot tell us an estimator's [bias](../book/glossary.md#term-bias), so we simulate. The design has two
# populations: pure noise, and one with informative features (by default, the varying
# discriminability of chapter 2). It has a list of candidates, and one untuned pipeline whose
# hyperparameters are fixed in advance.

# %%
populations = {"Pure noise": "none", "Informative features": effects}


def make_candidate(k, C):
    return make_pipeline(make_selector(selector, k, C), make_classifier(classifier, C))


candidates = [make_candidate(*values) for values in itertools.product(k_values, C_values)]
untuned = make_candidate(k, C)

# %% [markdown]
# One [replicate](../book/glossary.md#term-replicate) runs eight analyses of the same data set. The first four cross two choices:
# whether features are selected on all the samples, test folds included, as in chapter 1; and whether
# the best score of a search is reported. The other four are meant to assess the tuned model
# correctly. Each analysis ends with an estimate and with a model to publish, and we record that
# model's true accuracy.


# %%
def run_replicate(data, make_rng):
    X, y = data.X, data.y
    cv = sv.StratifiedFolds(folds, random_state=int(make_rng("folds").integers(2**31)))

    def cross_validate(pipeline, select_on):
        steps = {"selector": pipeline[0], "classifier": pipeline[-1]}
        return sv.evaluate(X, y, cv=cv, select_on=select_on, **steps).accuracy

    def make_records(pipeline, estimates):
        fitted = clone(pipeline).fit(X, y)
        accuracy = data.true_accuracy(fitted[-1], fitted[0].get_support(), make_rng("test set"))
        return [
            {"analysis": name, "estimate": estimate, "true_accuracy": accuracy}
            for name, estimate in estimates.items()
        ]

    untuned_estimates = {
        "no tuning, no leakage": cross_validate(untuned, "train"),
        "selection on test folds": cross_validate(untuned, "all"),
    }
    leaky_scores = [cross_validate(candidate, "all") for candidate in candidates]

    search = sv.ModelSearch(candidates, cv=cv).fit(X, y)
    nested = sv.evaluate(X, y, classifier=search, cv=cv)
    bootstrap = sv.Bootstrap(bootstrap_samples)
    oob = sv.evaluate(X, y, classifier=search, cv=bootstrap, rng=make_rng("bootstrap"))
    error_rates = compute_bootstrap_errors(y, search.predict(X), oob.row, oob.predicted)
    corrected_estimates = {"nested cross-validation": nested.accuracy}
    corrected_estimates |= {f"{name} bootstrap": 1 - rate for name, rate in error_rates.items()}

    return [
        *make_records(untuned, untuned_estimates),
        *make_records(search.best_estimator_, {"tuning on test folds": search.best_score_}),
        *make_records(
            candidates[np.argmax(leaky_scores)], {"both on test folds": max(leaky_scores)}
        ),
        *make_records(search.best_estimator_, corrected_estimates),
    ]


design = {"sizes": [n], "iterations": iterations, "population": {"n_features": n_features}}
results = pd.concat(
    larracy.run_replicates(run_replicate, [level], seed=seed, **design).assign(population=name)
    for name, level in populations.items()
)
results["optimism"] = results.estimate - results.true_accuracy

# %% tags=["hide-input"]
(ax,) = plot.make_panels([""], height=3.3)
plot.plot_intervals(ax, results, "optimism", "analysis", "population")
ax.set(xlabel="estimated minus true accuracy (percentage points)")
plot.add_legend(ax)
figure(
    f"""Mean optimism of each analysis over {iterations} replicates, with 95% intervals; n = {n},
    {n_features} features, grid of {len(k_values)} × {len(C_values)}.""",
    alt="A dot plot with intervals: the bias of each analysis, on noise and with informative features.",
)

# %% tags=["remove-input"]
by_analysis = results.pivot(index=["population", "iteration"], columns="analysis")
optimism = by_analysis.optimism
for name in populations:
    selection, tuning, both, nested = (
        optimism[analysis][name]
        for analysis in (
            "selection on test folds",
            "tuning on test folds",
            "both on test folds",
            "nested cross-validation",
        )
    )
    comparison = choose_by_sign(
        average_iterations(selection - tuning),
        "Here selection causes more bias than tuning.",
        "Here tuning causes more bias than selection.",
        "These replicates do not separate the first two.",
    )
    say(f"""
        **{name}.** The mean optimism is {format_points(average_iterations(selection))} for selection
        on the test folds, {format_points(average_iterations(tuning), "")} for tuning on them, and
        {format_points(average_iterations(both), "")} for both. {comparison} For nested
        cross-validation it is {format_points(average_iterations(nested), "")}.
    """)

# %% [markdown]
# Both mistakes are forms of [selection bias](../book/glossary.md#term-selection-bias), and their size depends on how much there is to
# choose from. A grid search chooses among a few candidates, whose scores are strongly correlated.
# A selector chooses among all the subsets of $k$ features, of which there are usually billions.
# Change `n_features`, or lengthen `k_values` and `C_values`, to move each bias separately.
#
# Nested cross-validation has no leakage, but it need not be exactly unbiased. Its models are trained
# on fewer samples than the final model, which makes it somewhat pessimistic when the
# [learning curve](../book/glossary.md#term-learning-curve) is still rising.
#
# The out-of-bag estimate has more of that pessimism, and can fall below chance even on noise. When a
# sample is out of bag, its class tends to be the smaller one in the bootstrap sample, and a strongly
# regularised model leans towards the larger class. The .632 estimator mixes this pessimism with the
# optimism of the training accuracy. The two may cancel in one population and not in another.
#
# ### Bias is not the whole error
#
# A study obtains one estimate, so the estimator's [variance](../book/glossary.md#term-variance) matters as much as its bias. The
# root mean squared error ([RMSE](../book/glossary.md#term-rmse)) combines the two: its square is the squared bias plus the
# variance of the error. The tables compare the five estimators of the tuned model's accuracy. Note
# that the .632+ estimator was designed to have a low RMSE, and is not claimed to be unbiased. Pure
# noise also favours it: the cap at $\gamma$ in $e'$ pulls an estimate that is below chance towards
# 50%, which there happens to be the truth.

# %% tags=["remove-input", "slide"]
tuned_analyses = ["tuning on test folds", *results.analysis.unique()[4:]]
for name in populations:
    errors = 100 * optimism.loc[name, tuned_analyses]
    rmse = np.sqrt((errors**2).mean())
    table(
        pd.DataFrame({"bias": errors.mean(), "SD": errors.std(ddof=0), "RMSE": rmse}),
        f"""{name}: bias, standard deviation (SD) and RMSE of estimated minus true accuracy, in
        percentage points, over {iterations} replicates.""",
        digits=1,
    )
    squared_error_difference = (
        errors["nested cross-validation"] ** 2 - errors[".632+ bootstrap"] ** 2
    )
    comparison = choose_by_sign(
        average_iterations(squared_error_difference),
        "clearly lower than",
        "clearly higher than",
        "not clearly different from",
    )
    say(f"Here the RMSE of the .632+ bootstrap is {comparison} that of nested cross-validation.")

# %% [markdown]
# ### Does tuning improve the model?
#
# So far we have asked how well the tuned model's accuracy can be *estimated*. Whether tuning
# *raises* that accuracy is another question. The inner scores are noisy, so the search often chooses
# an inferior candidate, which [Cawley and Talbot (2010)](../book/references.bib#cawley2010) call overfitting in model selection. We compare
# the true accuracies of the tuned and the untuned model. The untuned one is a demanding
# [baseline](../book/glossary.md#term-baseline) when its $k$ is close to the number of informative features, as it is by default.

# %% tags=["remove-input"]
population = list(populations)[-1]
true_accuracy = by_analysis.true_accuracy.loc[population]
estimate = by_analysis.estimate.loc[population]
true_gain, apparent_gain = (
    average_iterations(accuracy["tuning on test folds"] - accuracy["no tuning, no leakage"])
    for accuracy in (true_accuracy, estimate)
)
conclusion = choose_by_sign(true_gain, "a real gain", "a loss", "no clear gain or loss")
say(f"""
    **{population}.** Judged by the best score, tuning changes the accuracy by
    {format_points(apparent_gain)}. It changes the true accuracy by **{format_points(true_gain, "")}**,
    which is {conclusion}.
""")

# %% [markdown]
# ## In your own study
#
# - Count every choice that you made after seeing a score: hyperparameters, but also the classifier,
#   the preprocessing and the feature set. They are all candidates, and all belong in the search.
# - Report the nested estimate, never `best_score_`. Publish the model from one search on all the
#   samples, and state the grid and both numbers of folds.
# - With few samples, keep the grid small. If you fix the hyperparameters before you see the data,
#   you need no inner loop at all.
# - If a subject has several samples, both loops need [grouped cross-validation](../book/glossary.md#term-grouped-cross-validation). The `groups`
#   argument of `sv.evaluate` reaches the inner splits of `sv.ModelSearch`.
# - A nested estimate still needs a [confidence interval](../book/glossary.md#term-confidence-interval): see [chapter 11](11_intervals.ipynb).
#
# ## Takeaways

# %% tags=["takeaways", "remove-input"]
mean_optimism = {
    analysis: f"{100 * value:z.0f}".replace("-", "−")
    for analysis, value in optimism.loc[list(populations)[0]].mean().items()
}
say(f"""
    - Hyperparameter tuning is part of training. The best score of a search is an optimistic estimate.
    - Nested cross-validation repeats the whole search on each outer training set. It assesses the
      procedure, and does not choose the final model.
    - On {list(populations)[0].lower()} with n = {n}, the mean optimism in percentage points was
      {mean_optimism["tuning on test folds"]} for tuning on the test folds,
      {mean_optimism["selection on test folds"]} for selecting features on them, and
      {mean_optimism["nested cross-validation"]} for nested cross-validation.
    - The .632+ bootstrap gives the training accuracy less weight the more the model overfits. Its
      mean optimism there was {mean_optimism[".632+ bootstrap"]}, against
      {mean_optimism[".632 bootstrap"]} for the .632 bootstrap.
""")

# %% [markdown]
# ## Quiz

# %% tags=["remove-input"]
quiz(
    "You cross-validate 30 pipelines without leakage, and report the best score. That estimate is:",
    right=(
        "Optimistic",
        "The test folds chose the winner, partly for its favourable sampling error.",
    ),
    wrong={
        "Unbiased, since each of the 30 was": "The maximum of unbiased estimates is biased upwards.",
        "Pessimistic, since each fold trains on fewer samples": "That effect exists, but at small "
        "sample sizes it is usually outweighed by taking the maximum.",
    },
)
quiz(
    "The five outer splits of a nested cross-validation choose five different values of C. You:",
    right=(
        "Run the search once more on all the samples, and publish its model",
        "That is the procedure whose accuracy the outer loop estimated.",
    ),
    wrong={
        "Take the C of the split with the best outer score": "That chooses on the outer test "
        "folds, and on just one of them.",
        "Discard the estimate as invalid": "The estimate includes the effect of that variability. "
        "The candidates may simply be about equally good.",
    },
)
quiz(
    "A model has a training accuracy of 100% and an out-of-bag accuracy of 50%, with equal classes. "
    "What does the .632+ bootstrap report?",
    right=(
        "50%",
        "The relative overfitting rate is 1, so the out-of-bag estimate gets all the weight.",
    ),
    wrong={
        "68%": "That is the .632 estimate, whose weight is fixed.",
        "75%": "That is the plain mean. The weight on the out-of-bag estimate is at least 0.632.",
    },
)

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### Predict, then run: the best of many coins
#
# Each of `candidate_count` classifiers guesses at random, independently of the others, on the same
# `test_size` test samples. Guess the expected accuracy of the best one. Then compute it exactly. If one
# count of correct guesses has the cumulative distribution function $F$ (`stats.binom.cdf`), the maximum
# of $m$ independent counts has $F^m$.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 1])
candidate_count, test_size = exercise_rng.integers([10, 20], [100, 60]).tolist()
print(f"{candidate_count = }, {test_size = }")

# %% tags=["starter"]
expected_best_accuracy = ...  # A fraction, to four decimals.

# %% tags=["solution"]
# Solution
correct_counts = np.arange(test_size + 1)
best_cdf = stats.binom.cdf(correct_counts, test_size, 0.5) ** candidate_count
expected_best_accuracy = np.diff(best_cdf, prepend=0) @ correct_counts / test_size
print(f"{expected_best_accuracy:.4f}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# On 40 test samples, each score has a standard error of $\sqrt{0.25/40}$, about 8 percentage points. The
# best of ten lies about 1.5 standard errors above 50%, and the best of a hundred about 2.5. The
# candidates of a real grid are correlated, so they act like fewer.

# %% tags=["check"]
# Self-check
expected = np.mean(1 - stats.binom.cdf(np.arange(test_size), test_size, 0.5) ** candidate_count)
hint = "Differences of the maximum's distribution function are its probabilities."
check(expected_best_accuracy, expected, tolerance=1e-4, hint=hint)

# %% [markdown] tags=["exercise"]
# ### Find the leak: tune first, then cross-validate afresh
#
# This analyst knows not to report `best_score_`. So they take the winner of a search, and
# cross-validate it again on new folds. Below they do so in 20 studies of pure noise. Why is their mean
# still optimistic? Compute the 20 nested estimates, with `new_folds` as the outer loop.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 2])
studies = [sv.simulate(30, "none", rng=exercise_rng) for _ in range(20)]
k_search = sv.ModelSearch([make_pipeline(sv.TTest(k), sv.LinearSVM()) for k in (1, 2, 5, 15, 50)])
new_folds = StratifiedKFold(5, shuffle=True, random_state=seed)

second_estimates = []
for study in studies:
    winner = k_search.fit(study.X, study.y).best_estimator_
    second_estimates.append(sv.evaluate(study.X, study.y, classifier=winner, cv=new_folds).accuracy)
print(
    f"winners on new folds: {np.round(second_estimates, 3)}, mean {np.mean(second_estimates):.1%}"
)

# %% tags=["starter"]
nested_estimates = ...  # A list of 20 fractions, to three decimals.

# %% tags=["solution"]
# Solution
nested_estimates = [
    sv.evaluate(study.X, study.y, classifier=k_search, cv=new_folds).accuracy for study in studies
]
print(f"nested: {np.round(nested_estimates, 3)}, mean {np.mean(nested_estimates):.1%}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# The folds are new, but the samples are not: every test sample helped to choose $k$. New folds remove
# only the part of the optimism that came from one particular partition. Cross-validate the *search*,
# not its winner.

# %% tags=["check"]
# Self-check
expected = [cross_val_score(k_search, study.X, study.y, cv=new_folds).mean() for study in studies]
check(nested_estimates, expected, 1e-3, hint="Pass the search itself as the classifier.")

# %% [markdown] tags=["exercise"]
# ### A .632+ estimate by hand
#
# A paper with two classes of equal size reports a training accuracy and an out-of-bag accuracy.
# Compute the .632+ estimate of the *accuracy*.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 3])
training_accuracy, oob_accuracy = exercise_rng.uniform([0.92, 0.58], [1, 0.7]).round(3).tolist()
print(f"{training_accuracy = }, {oob_accuracy = }")

# %% tags=["starter"]
accuracy_632_plus = ...  # A fraction, to four decimals.

# %% tags=["solution"]
# Solution
overfitting_rate = (training_accuracy - oob_accuracy) / (training_accuracy - 0.5)
weight = 0.632 / (1 - 0.368 * overfitting_rate)
accuracy_632_plus = (1 - weight) * training_accuracy + weight * oob_accuracy
print(f"R = {overfitting_rate:.2f}, w = {weight:.2f}, accuracy {accuracy_632_plus:.4f}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# With equal classes $\gamma = 0.5$. A weighted mean of error rates is one minus the same weighted
# mean of accuracies, so you can work with either. This model overfits heavily, so the weight is well
# above 0.632 and the estimate stays near the out-of-bag accuracy.

# %% tags=["check"]
# Self-check
indices = np.arange(1000)
labels = indices % 2
training_predictions, oob_predictions = (
    np.where(indices < round(1000 * accuracy), labels, 1 - labels)
    for accuracy in (training_accuracy, oob_accuracy)
)
expected = (
    1 - compute_bootstrap_errors(labels, training_predictions, indices, oob_predictions)[".632+"]
)
check(accuracy_632_plus, expected, 1e-4, hint="Compute R and then w, with γ = 0.5.")

# %% [markdown]
# ## Further reading
#
# - [Varma and Simon (2006)](../book/references.bib#varma2006) demonstrate the bias of tuning on the test folds with simulated noise, and
#   show that nested cross-validation removes most of it. The double loop goes back to
#   [Stone (1974)](../book/references.bib#stone1974).
# - [Cawley and Talbot (2010)](../book/references.bib#cawley2010) analyse overfitting in model selection, and show that it can be as large as
#   the differences between learning algorithms.
# - [Vabalas et al. (2019)](../book/references.bib#vabalas2019) also compare the two mistakes, and find that selecting features on all the
#   samples contributes much more bias than tuning on them.
# - [Efron and Tibshirani (1997)](../book/references.bib#efron1997) derive the .632+ estimator, and [Molinaro et al. (2005)](../book/references.bib#molinaro2005) compare it with
#   cross-validation on small, high-dimensional data sets. [Efron and Tibshirani (1993)](../book/references.bib#efron1993) is the standard
#   textbook on the bootstrap.
# - [Tsamardinos et al. (2018)](../book/references.bib#tsamardinos2018) correct the best score of a search without an outer loop, by
#   bootstrapping the candidates' test predictions.
