# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   presets:
#     course:
#       iterations: 4
#       repeats: 2
#     small:
#       classifier: naive_bayes
#       datasets:
#       - kc1
#       effects:
#       - 1.0
#       iterations: 2
#       repeats: 1
#       selectors:
#       - IG
#       test_rows: 1
#     unusual:
#       C: 0.1
#       classifier: svm
#       datasets:
#       - arcene
#       - madelon
#       - har
#       effects:
#       - 0.0
#       - 0.5
#       - 3.0
#       folds: 3
#       iterations: 3
#       repeats: 2
#       seed: 7
#       selector: ttest
#       selectors:
#       - Lasso
#       test_rows: 501
# ---

# %% [markdown]
# # Ablation studies
#
# A method can raise a score without making any prediction better. To find out whether that has
# happened, remove the part of the method that is supposed to matter and see whether the gain goes
# with it. Such an experiment is an [ablation](../book/glossary.md#term-ablation). Its companion is the *negative control*, which
# keeps the method and removes the signal from the data. This chapter applies both to
# [QVT's benchmark results](09_benchmarks.ipynb), and then gives QVT the most favourable simulation
# that we can build.

# %% [markdown] tags=["objectives"]
# - Explain why the best of many test scores is optimistic, and compute by how much.
# - Design a negative control, and an ablation that removes one component of a method.
# - Choose the number of features without using the test set.
# - Decide whether QVT suits your own study.

# %% [markdown] tags=["remove-cell"]
# **Running this notebook.** It needs Python 3.14 or later and the `smallval` package: run
# `pip install .` in a clone of the book's repository. To change the experiment, edit the parameters
# in the next cell and run all cells, or run `papermill THIS.ipynb out.ipynb -p seed 1`. Click a
# folded cell to see its code.

# %% tags=["parameters"]
seed = 0  # Seed of the worked example, the live experiments and the exercises.
test_rows = 14  # Test set size in the worked example; the paper's smallest is 14.
selector = "IG"  # In the live experiments: all, Boruta, IG, Lasso, ttest, mrmr or sfs.
classifier = "all"  # Likewise: all, svm (linear), lda, logistic, naive_bayes or forest.
C = 1.0  # In the live experiments: inverse regularisation strength of SVMs and logistic regression.
folds = 5  # In the live ablations: folds for choosing the number of features.
repeats = 4  # In the live ablations: splits of each data set.
effects = []  # Effect sizes of the live simulation; empty means the design's, 1 and 2.
iterations = 10  # Simulated data sets per case in the live simulation.
selectors = ["Boruta", "IG", "Lasso"]  # The selectors in the full-scale results.
datasets = []  # Names of the benchmarks to use; empty means all.
rerun = False  # Recompute the full-scale results, on downloads unless `data` is set.
data = ""  # A directory of benchmarks to rerun on. Setting it implies `rerun`.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import smallval as sv
from smallval._validation import check_integer
from smallval.papers.definitions import load_definitions
from smallval.papers.qvt import live, printed, protocol
from smallval.papers.qvt.experiment import PARTS, load_results
from smallval.papers.qvt.gains import describe_gain, estimate_gain, format_gain, tabulate_gains
from smallval.papers.qvt.measures import compute_measures
from smallval.plots import qvt as plots
from smallval.plots import use_style
from smallval.teaching import check, explorer, figure, parse_bool, parse_list, quiz, say, table

use_style()
effects = parse_list(effects, float)
selectors = parse_list(selectors, str)
datasets = parse_list(datasets, str)
rerun = parse_bool(rerun)
rng = np.random.default_rng(seed)
test_rows = check_integer("test_rows", test_rows)
folds = check_integer("folds", folds, 2)
iterations = check_integer("iterations", iterations, 2)

# %% [markdown]
# ## The optimism of the best test score
#
# The paper's headline measure, Max, is the highest test score along a ranked list of features. Taking
# that maximum is [model selection](../book/glossary.md#term-model-selection) on the test set: it tries one model for each number of
# features, and reports the luckiest. The resulting [optimism](../book/glossary.md#term-optimism) is a case of the
# [winner's curse](../book/glossary.md#term-winner-s-curse). QVT's list is longer than the plain selector's, so it tries more models. How
# much is that worth by itself?

# %% [markdown] tags=["slide"]
# Take $k$ models with the same true accuracy, whose errors are independent. If one model classifies at
# most $c$ of the $m$ test samples correctly with probability $F(c)$, then all $k$ do so with
# probability $F(c)^k$. So the best model gets more than $c$ correct with probability $1 - F(c)^k$.
# The mean of a count is the sum of these tail probabilities, and dividing by $m$ gives the expected
# best accuracy,
#
# $$\frac{1}{m} \sum_{c=0}^{m-1} \left(1 - F(c)^k\right),$$
#
# where $F$ is the binomial distribution function.


# %%
def compute_expected_best(model_count, true_accuracy=0.7):
    cdf = stats.binom.cdf(np.arange(test_rows), test_rows, true_accuracy)
    return (1 - cdf**model_count).sum() / test_rows


simulated_best = rng.binomial(test_rows, 0.7, size=(10_000, 5)).max(axis=1) / test_rows
print(f"best of 5: formula {compute_expected_best(5):.3f}, simulation {simulated_best.mean():.3f}")

# %% tags=["hide-input"]
model_counts = np.arange(1, 31)
expected_best = [compute_expected_best(count) for count in model_counts]
_, ax = plt.subplots()
ax.plot(model_counts, expected_best, "o-", markersize=4, label="Expected best test accuracy")
ax.axhline(0.7, color="C1", label="True accuracy of every model")
ax.set(xlabel="Number of models compared", ylabel="Accuracy")
plots.add_legend(ax)
figure(
    f"""The best test accuracy rises with the number of models compared, although no model is better
    than another. Test set size: {test_rows}.""",
    alt="A curve that rises from 0.7 and flattens, above a horizontal line at 0.7.",
)

# %% tags=["remove-input"]
say(f"""
    Comparing 15 models instead of 5 adds
    **{compute_expected_best(15) - compute_expected_best(5):.3f}** to the expected best accuracy.
""")

# %% [markdown]
# The optimism is roughly proportional to the standard error of one score, so it falls as
# $1/\sqrt m$ when the test set grows. Models along one list share most of their features, so their
# errors are correlated and the real effect is smaller than this formula says. To measure it, we
# need experiments.
#
# ## The design
#
# Every experiment below is [chapter 9's](09_benchmarks.ipynb#the-experiment-as-code) with one thing
# changed, on the same splits, with 13 training and 7 test samples per class. We write each as a
# function that takes a [replicate](../book/glossary.md#term-replicate) (one selector on one split) and returns the test curves of a
# method beside those of the plain selector.
#
# The reference is QVT itself. `replicate.rank_by_rounds` runs QVT's rounds and merges them, adding
# the samples in order of a priority, which for QVT is their [typicality](../book/glossary.md#term-typicality).

# %% tags=["definition"]
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

from smallval.evaluation import compute_f1
from smallval.papers.qvt.replicate import Replicate, pair_curves, rank_features
from smallval.selection import compute_round_sizes, compute_typicality


def rank_by_qvt(replicate, schedule=compute_round_sizes, **typicality_options):
    """Return the features that QVT selects, best first."""
    typicality = compute_typicality(replicate.X_train, replicate.y_train, **typicality_options)
    return replicate.rank_by_rounds(typicality, schedule)


def run_qvt(replicate, **options):
    return replicate.compare_with_plain(rank_by_qvt(replicate, **options))


def run_replicate(replicate, ablations):
    """Run each ablation on the same split, and label its curves."""
    return [
        {"control": name} | record
        for name, run_ablation in ablations.items()
        for record in run_ablation(replicate)
    ]


# %% [markdown]
# Each figure shows two sets of results from these definitions.
#
# - The **full-scale** results use chapter 9's benchmarks and selectors, with ten splits each.
#   They are stored, and our conclusions rest on them.
# - The **live** results are computed by this notebook, on chapter 9's five small example data sets.
#   They respond to the parameters and to any change that you make to a definition. They come from
#   other data and far fewer splits, so expect them to differ.
#
# Gains are averaged over the selectors, classifiers and metrics, and each 95%
# [confidence interval](../book/glossary.md#term-confidence-interval) is across data sets, as in chapter 9.

# %%
tables = load_results(
    PARTS, rerun=rerun, data=data, datasets=datasets, selectors=selectors, sizes=[20]
)
full_scale = tables["controls"]

chapter9 = load_definitions("09_benchmarks")
live_selectors = live.choose_selectors(chapter9.SELECTORS, selector)
live_classifiers = live.choose_classifiers(chapter9.make_classifiers(C), classifier, C)


def run_live(ablations):
    """Run the ablations on the example data sets, and return the measures of their curves."""
    curves = protocol.run_replicates(
        run_replicate,
        live.load_example_datasets(),
        sizes=[20],
        repeats=repeats,
        selectors=live_selectors,
        classifiers=live_classifiers,
        metrics=chapter9.METRICS,
        seed=seed,
        ablations=ablations,
    )
    return compute_measures(curves)


live_qvt = run_live({"QVT": run_qvt})

# %% tags=["hide-input"]
MEASURE_LABELS = {"max": "Max", "equal_ave": "Mean at equal counts", "whole": "Whole list"}


def select_ablation(name):
    return full_scale[full_scale["control"] == name]


def plot_ablations(live_results, measures=MEASURE_LABELS):
    """Plot QVT and the ablations in `live_results`, beside their full-scale results."""
    live_results = pd.concat([live_qvt, live_results])
    names = list(live_results["control"].unique())
    sources = {"Full scale": full_scale[full_scale["control"].isin(names)], "Live": live_results}
    gains = pd.concat(
        tabulate_gains(results, measures, ["control"]).assign(source=source)
        for source, results in sources.items()
    )
    gains = gains.sort_values("control", key=lambda column: column.map(names.index), kind="stable")
    return plots.plot_intervals(gains, row="control", hue="source")


def show_leads(names, caption):
    """Show the full-scale gain of QVT minus that of each named ablation."""
    leads = {
        name: {
            label: format_gain(
                estimate_gain(select_ablation("QVT"), key, baseline=select_ablation(name))
            )
            for key, label in MEASURE_LABELS.items()
        }
        for name in names
    }
    table(pd.DataFrame(leads).add_prefix("Over ").rename_axis("Measure"), caption)


# %% [markdown]
# We follow three measures. **Max** is the paper's. The **mean at equal counts** averages a curve over
# the feature counts that both lists reach, so it tests the *order* of the features. It is Ave.1
# without the splits on which a list has fewer than two features. The **whole list** is the score with
# every selected feature. In the last two, neither method gets to choose among test scores.
#
# ## A negative control: permuted labels
#
# If we randomly permute (shuffle) the labels, no feature carries any information about them. No
# selector can then be better than another, and an unbiased measure must show a gain of zero. Any
# gain that remains is produced by the measure itself. (With shuffled labels the selectors often
# keep nothing. We score an empty list 0.5, slightly above the expected macro-F of a classifier
# fitted to noise, so this control errs against QVT, whose list is empty less often.)


# %% tags=["definition"]
def run_shuffled_labels(replicate):
    y_train = replicate.rng.permutation(replicate.y_train)
    y_test = replicate.rng.permutation(replicate.y_test)
    return run_qvt(replace(replicate, y_train=y_train, y_test=y_test))


NEGATIVE_CONTROLS = {"shuffled labels": run_shuffled_labels}

# %% tags=["hide-input"]
plot_ablations(run_live(NEGATIVE_CONTROLS))
figure(
    """QVT's gain with the true labels and with shuffled labels, with 95% intervals. A point is missing
    if the plain selector never kept two features.""",
    alt="Three panels of gains with intervals, with a row for QVT and a row for shuffled labels.",
)

# %% tags=["remove-input"]
qvt_max = estimate_gain(select_ablation("QVT"), "max")
null_max = estimate_gain(select_ablation("shuffled labels"), "max")
say(f"""
    At full scale, QVT's gain in Max is {format_gain(qvt_max)} with the true labels and
    **{format_gain(null_max)}** with shuffled labels.
    {"So Max rewards QVT even when there is nothing to find, and a gain in Max is not by itself evidence of better features." if null_max.low > 0 else ""}
""")

# %% [markdown]
# ## Choosing the number of features without the test set
#
# The number of features is a [hyperparameter](../book/glossary.md#term-hyperparameter). A real study must fix it *before* looking at the
# test set, and then score only that one model. Using the whole list is one way to do so. Here are two
# more.
#
# - **By cross-validation.** Choose the count with the best mean score in a [cross-validation](../book/glossary.md#term-cross-validation) of
#   the training set. The list was ranked on that whole training set, so these inner scores are
#   optimistic and the choice is rough. The test set plays no part in it, so the final score is
#   unbiased.
# - **By spare rows.** Choose the count with the best score on a separate *validation set*, of up to 40
#   unused samples per class. A small study has no such samples. This rule shows what each list could
#   achieve if its length were chosen well.
#
# Each rule truncates both lists at their own best count, so the score of the "whole list" becomes the
# score of the chosen model.


# %% tags=["definition"]
def compute_cv_curves(replicate, ranking, folds):
    """Return the curves of a ranking, averaged over folds of the training set."""
    X, y = replicate.X_train, replicate.y_train
    fold_curves = []
    for train, test in StratifiedKFold(min(folds, np.bincount(y).min())).split(X, y):
        fold = replace(
            replicate, X_train=X[train], y_train=y[train], X_test=X[test], y_test=y[test]
        )
        fold_curves.append(fold.compute_curves(ranking))
    return {key: np.mean([curves[key] for curves in fold_curves], axis=0) for key in fold_curves[0]}


def truncate_at_best(test_curves, validation_curves):
    """End each test curve at the first count, from 2, that maximises its validation curve."""
    return {
        key: curve[: 2 + validation_curves[key][1:].round(9).argmax()] if len(curve) > 2 else curve
        for key, curve in test_curves.items()
    }


def run_count_rule(replicate, compute_validation_curves):
    plain, qvt = (
        truncate_at_best(replicate.compute_curves(ranking), compute_validation_curves(ranking))
        for ranking in (replicate.plain_ranking, rank_by_qvt(replicate))
    )
    return pair_curves(plain, qvt)


def run_count_by_cv(replicate, folds):
    return run_count_rule(replicate, partial(compute_cv_curves, replicate, folds=folds))


def run_count_by_spare_rows(replicate):
    if replicate.X_spare is None:
        return []
    validation = replace(replicate, X_test=replicate.X_spare, y_test=replicate.y_spare)
    return run_count_rule(replicate, validation.compute_curves)


def make_count_rules(folds=5):
    return {
        "count by cross-validation": partial(run_count_by_cv, folds=folds),
        "count by spare rows": run_count_by_spare_rows,
    }


# %% tags=["hide-input"]
plot_ablations(run_live(make_count_rules(folds)), {"whole": "Score of the one chosen model"})
figure(
    """QVT's gain when the number of features is fixed without the test set: by using the whole list
    (top row), or by a rule that chooses the count.""",
    alt="Gains with intervals, with a row for each way of fixing the number of features.",
)

# %% tags=["remove-input", "slide"]
results = tables["protocol"]
score_gains = {
    "Max, as in the paper": estimate_gain(results, "max"),
    "Max at equal counts": estimate_gain(results, "equal_max"),
    "Mean at equal counts": estimate_gain(results, "equal_ave"),
    "Whole list": estimate_gain(results, "whole"),
    "Count by cross-validation": estimate_gain(
        select_ablation("count by cross-validation"), "whole"
    ),
    "Count by spare rows": estimate_gain(select_ablation("count by spare rows"), "whole"),
}
summary = [(name, format_gain(gain), describe_gain(gain)) for name, gain in score_gains.items()]
table(
    pd.DataFrame(summary, columns=["Score", "Gain (95% interval)", "Shows"]),
    "QVT's full-scale gain in Max, and in five scores that do not favour the longer list by luck.",
)

# %% tags=["remove-input"]
is_short = results["features_plain"] < 2
cv_gain = score_gains["Count by cross-validation"]
equal_gain = score_gains["Mean at equal counts"]
if is_short.any():
    say(f"""
        The plain list has fewer than two features in {is_short.mean():.0%} of the selections, which
        the scores at equal counts must leave out. On those selections, QVT's gain for the whole list is
        {format_gain(estimate_gain(results[is_short], "whole"))}. On the others it is
        {format_gain(estimate_gain(results[~is_short], "whole"))}.
    """)
if cv_gain.low > 0 and equal_gain.low <= 0:
    say("""
        So part of the gain is real: it survives when the count is chosen without the test set. But we
        detect none at equal counts. That suggests that QVT helps by offering *more* features than a
        conservative selector keeps, and not by ranking them better.
    """)

# %% [markdown]
# ## Ablating typicality
#
# QVT's central idea is to start from the most typical samples. To test it, we keep the rounds and the
# merge, and change only the order in which the samples enter. If typicality matters, a random order
# should do worse than QVT, and the reversed order, with the least typical samples first, should do
# worse still.


# %% tags=["definition"]
def run_shuffled_order(replicate):
    priority = replicate.rng.random(len(replicate.y_train))
    return replicate.compare_with_plain(replicate.rank_by_rounds(priority))


def run_reversed_order(replicate):
    priority = -compute_typicality(replicate.X_train, replicate.y_train)
    return replicate.compare_with_plain(replicate.rank_by_rounds(priority))


ORDER_ABLATIONS = {"shuffled order": run_shuffled_order, "reversed order": run_reversed_order}

# %% tags=["hide-input"]
plot_ablations(run_live(ORDER_ABLATIONS))
figure(
    "QVT beside the same rounds and merge with the samples in another order, with 95% intervals.",
    alt="Three panels of gains with intervals, for QVT and for the shuffled and reversed orders.",
)

# %% [markdown]
# Overlapping intervals in such a figure do not show that two methods are equal. The methods ran on
# the same splits, so we can estimate their difference directly, by a [paired comparison](../book/glossary.md#term-paired-comparison), and
# usually far more precisely.

# %% tags=["remove-input"]
show_leads(["shuffled order", "reversed order"], "QVT's full-scale lead, with 95% intervals.")
order_leads = {
    name: estimate_gain(select_ablation("QVT"), name, baseline=select_ablation("shuffled order"))
    for name in MEASURE_LABELS
}
say(f"""
    Against a shuffled order, the order of typicality shows **{describe_gain(order_leads["max"])}** in
    Max, **{describe_gain(order_leads["equal_ave"])}** at equal counts, and
    **{describe_gain(order_leads["whole"])}** for the whole list.
""")

# %% [markdown]
# This chapter shows dozens of 95% intervals, so a few will exclude zero by chance alone. Put little
# weight on one that does so narrowly.
#
# ## Simpler baselines
#
# A new method should also beat the simplest [baseline](../book/glossary.md#term-baseline) that shares its side effects. QVT makes
# the list longer, and it runs the selector several times. Two baselines do the same without it.
#
# - **Random padding** appends randomly chosen features to the plain list, until it is as long as
#   QVT's.
# - **Bagging** ([Breiman, 1996](../book/references.bib#breiman1996)) is the standard way to stabilise a noisy procedure. It runs the
#   selector on [bootstrap](../book/glossary.md#term-bootstrap) samples of the training set, as many as QVT has rounds, and ranks the
#   features by their mean score.


# %% tags=["definition"]
def run_random_padding(replicate):
    plain = replicate.plain_ranking
    unselected = np.setdiff1d(np.arange(replicate.X_train.shape[1]), plain)
    padded = np.concatenate([plain, replicate.rng.permutation(unselected)])
    return replicate.compare_with_plain(padded[: len(rank_by_qvt(replicate))])


def run_bagging(replicate):
    classes = [np.flatnonzero(replicate.y_train == label) for label in (0, 1)]
    scores = []
    for _ in compute_round_sizes(len(classes[0])):
        bootstrap = np.hstack([replicate.rng.choice(indices, len(indices)) for indices in classes])
        scores.append(replicate.score_features(bootstrap))
    mean_scores = np.nansum(scores, axis=0) / len(scores)
    mean_scores[np.isnan(scores).all(axis=0)] = np.nan  # Never selected.
    return replicate.compare_with_plain(rank_features(mean_scores))


BASELINES = {"random padding": run_random_padding, "bagging": run_bagging}

# %% tags=["hide-input"]
plot_ablations(run_live(BASELINES))
figure(
    "QVT beside two baselines that also lengthen the plain list, with 95% intervals.",
    alt="Three panels of gains with intervals, for QVT, random padding and bagging.",
)

# %% tags=["remove-input"]
show_leads(["random padding", "bagging"], "QVT's full-scale lead, with 95% intervals.")
lengths = {name: select_ablation(name)["features_qvt"].median() for name in ("QVT", "bagging")}
say(f"""
    At full scale, random padding alone has a gain in Max of
    **{format_gain(estimate_gain(select_ablation("random padding"), "max"))}**, against QVT's
    {format_gain(qvt_max)}. Bagging's median list has {lengths["bagging"]:g} features and QVT's has
    {lengths["QVT"]:g}. For the whole list, bagging's gain is
    **{format_gain(estimate_gain(select_ablation("bagging"), "whole"))}**, against QVT's
    {format_gain(score_gains["Whole list"])}.
""")

# %% [markdown]
# Padding leaves the start of the list unchanged, so its gain at equal counts is exactly zero. Bagging's
# list need not be as long as QVT's, so compare those two by the whole list and not by Max.
#
# ## Sensitivity to our open choices
#
# The paper leaves several details open, and we may have filled them in to QVT's disadvantage. A
# *sensitivity analysis* changes them one at a time. [The open choices](../book/choices-qvt.md) explains
# each one, and also covers those that change only how the curves are summarised.


# %% tags=["definition"]
def compute_table1_sizes(n):
    """Return the round sizes of the paper's pseudocode, which steps by one near the end."""
    sizes = compute_round_sizes(n)[:1]
    while sizes[-1] < n:
        sizes.append(sizes[-1] + (2 if sizes[-1] + 2 < n else 1))
    return sizes


def run_linear_svm(replicate):
    return run_qvt(replace(replicate, classifiers={"linear SVM": SVC(kernel="linear")}))


def run_one_class_f1(replicate):
    metrics = {"one-class F1": lambda y, values: compute_f1(y, values > 0)}
    return run_qvt(replace(replicate, metrics=metrics))


OPEN_CHOICES = {
    "equal-width bins": partial(run_qvt, information="uniform"),
    "Gaussian information": partial(run_qvt, information="gaussian"),
    "scaled features": partial(run_qvt, scale=True),
    "Table 1 schedule": partial(run_qvt, schedule=compute_table1_sizes),
    "linear SVM": run_linear_svm,
    "one-class F1": run_one_class_f1,
}

# Everything that the full-scale experiment runs.
ABLATIONS = (
    {"QVT": run_qvt}
    | NEGATIVE_CONTROLS
    | make_count_rules()
    | ORDER_ABLATIONS
    | BASELINES
    | OPEN_CHOICES
)

# %% tags=["hide-input"]
paper_measures = {"max": "Max", "ave1": "Ave.1", "ave2": "Ave.2"}
table4 = printed.load_table4()
reported = {
    name: (table4[f"{name}_qvt"] - table4[f"{name}_plain"]).mean() for name in paper_measures
}
axes = plot_ablations(run_live(OPEN_CHOICES), paper_measures)
for ax, value in zip(axes, reported.values(), strict=True):
    ax.axvline(value, color="black", linestyle="--", linewidth=1)
figure(
    "QVT's gain under other readings of the paper. Dashed lines mark its mean gains in Table 4.",
    alt="Three panels of gains with intervals, a row for each reading, and the paper's gain.",
)

# %% tags=["remove-input"]
readings = full_scale[full_scale["control"].isin(["QVT", *OPEN_CHOICES])]
best = tabulate_gains(readings, paper_measures, ["control"]).groupby("measure")["value"].max()
say(f"""
    At full scale, the largest gain under any of these readings is {best["Max"]:+.3f} in Max and
    {best["Ave.1"]:+.3f} in Ave.1. The paper reports {reported["max"]:+.3f} and
    {reported["ave1"]:+.3f}.
""")

# %% [markdown]
# We have not tried every estimator of mutual information, nor several changes in combination, and the
# authors' code may differ from all of these readings.
#
# ### Explore the ablations
#
# The figures above average over the selectors. Here are the full-scale results for each one.

# %% tags=["remove-input"]
explorer(
    tabulate_gains(full_scale, MEASURE_LABELS, ["control", "selector"]).replace(
        [-np.inf, np.inf], np.nan
    ),
    x="control",
    y="value",
    controls=["selector", "measure"],
    band=("low", "high"),
    mark="point",
    reference={"No gain": 0},
    labels={
        "control": "Method",
        "value": "Gain over the plain selector",
        "selector": "Selector",
        "measure": "Measure",
    },
    caption="Full-scale gains with 95% intervals, by selector.",
)

# %% [markdown]
# ## A simulation with planted outliers
#
# Perhaps the benchmarks contain too few outliers for QVT to show its value. A simulation can settle
# that, because we decide which training samples are bad, and we know which features are informative.
#
# We make the data as favourable to QVT as we can. Each feature has its own mean level, so all samples
# share a profile across the features and typicality has something to measure. In the informative
# features the classes differ by an [effect size](../book/glossary.md#term-effect-size), in standard deviations. A few training samples
# of each class have a *fault*: they are **outliers**, with far more noise, or they are **mislabelled**
# samples of the other class. The test set is large and has no faults.

# %% tags=["definition"]
FAULTS = ["none", "outliers", "mislabelled"]
EFFECTS = [1.0, 2.0]
N_FEATURES = 100
N_INFORMATIVE = 20
N_TRAIN = 13  # Per class, as are the next two.
N_BAD = 2
N_TEST = 100
OUTLIER_SCALE = 4  # An outlier's noise, relative to a normal sample's.


def simulate_dataset(fault, effect, rng):
    """Return X and y (training samples first), the bad training samples and informative features."""
    y = np.concatenate([np.repeat([0, 1], N_TRAIN), np.repeat([0, 1], N_TEST)])
    is_informative = rng.permutation(N_FEATURES) < N_INFORMATIVE
    profile = rng.normal(size=N_FEATURES)
    class_difference = effect * is_informative * rng.choice([-1, 1], N_FEATURES)
    noise = rng.normal(size=(len(y), N_FEATURES))

    is_bad = np.concatenate([rng.permutation(N_TRAIN) < N_BAD for _ in (0, 1)]) & (fault != "none")
    bad_indices = np.flatnonzero(is_bad)
    true_class = y.copy()
    if fault == "outliers":
        noise[bad_indices] *= OUTLIER_SCALE
    if fault == "mislabelled":
        true_class[bad_indices] = 1 - y[bad_indices]
    X = profile + (true_class[:, None] - 0.5) * class_difference + noise
    return X, y, is_bad, is_informative


# %% [markdown]
# Besides QVT and its shuffled-order ablation, we run two *oracles*, which are told which samples are
# bad and so show what is possible. **Bad rows last** is QVT with a perfect order. **Bad rows removed**
# is the plain selector on the good samples alone. The classifier is trained on all the training samples
# in every case, so only the selected features differ.
#
# We record the fraction of the bad samples that are kept out of the first round, the test macro-F, and
# the *precision* of each list: the fraction of its top features that really are informative.

# %% tags=["definition"]
from smallval.selection import compute_round_masks, merge_round_scores, rank_rows


def run_simulation(fault, effect, selector, rng, classifiers, metrics):
    """Return each method's curves beside the plain selector's, on one simulated data set."""
    X, y, is_bad, is_informative = simulate_dataset(fault, effect, rng)
    X_train, X_test = np.split(X, [2 * N_TRAIN])
    y_train, y_test = np.split(y, [2 * N_TRAIN])
    replicate = Replicate(X_train, y_train, X_test, y_test, selector, classifiers, metrics, rng)

    typicality = compute_typicality(X_train, y_train)
    priorities = {
        "QVT": typicality,
        "Gaussian information": compute_typicality(X_train, y_train, "gaussian"),
        "shuffled order": rng.random(len(y_train)),
        "bad rows last": np.where(is_bad, -1, typicality),
    }
    # For each method, a mask of the training samples in each of its rounds.
    methods = {
        name: compute_round_masks(rank_rows(priority, y_train), y_train)
        for name, priority in priorities.items()
    }
    methods["bad rows removed"] = [~is_bad]

    def compute_curves(ranking):
        precision = is_informative[ranking].cumsum() / np.arange(1, len(ranking) + 1)
        return replicate.compute_curves(ranking) | {("none", "precision"): precision}

    records = []
    for name, rounds in methods.items():
        scores = merge_round_scores([replicate.score_features(mask) for mask in rounds])
        pairs = pair_curves(
            compute_curves(replicate.plain_ranking), compute_curves(rank_features(scores))
        )
        caught = 1 - rounds[0][is_bad].mean() if is_bad.any() else np.nan
        records += [{"control": name, "caught": caught} | pair for pair in pairs]
    return records


# %% [markdown]
# The full-scale simulation has 30 data sets per case, and uses an SVM. The live one
# follows the parameters. Here the independent units are the simulated data sets.

# %%
live_curves = protocol.run_simulations(
    run_simulation,
    faults=FAULTS,
    effects=effects or EFFECTS,
    repeats=iterations,
    selectors=live_selectors,
    classifiers=dict(list(live_classifiers.items())[:1]),
    metrics={"macro-F": chapter9.METRICS["macro-F"]},
    seed=seed,
)
simulations = {"Full scale": tables["planted"], "Live": compute_measures(live_curves)}

# %% [markdown]
# ### Does typicality detect the bad samples?
#
# The first round leaves out 4 of the 13 samples of each class, so a random order should keep about 31%
# of the bad samples out of it.

# %% tags=["hide-input"]
for source, simulation in simulations.items():
    simulation["case"] = simulation["fault"] + simulation["effect"].map(", effect {:g}".format)
    is_shown = simulation["caught"].notna() & ~simulation["control"].str.startswith("bad rows")
    shuffled = simulation[is_shown & (simulation["control"] == "shuffled order")]
    standard_error = shuffled.groupby("repeat")["caught"].mean().sem()
    caught = simulation[is_shown].pivot_table("caught", "case", "control", sort=False)
    table(
        caught.map("{:.0%}".format).rename_axis("Fault"),
        f"""{source}: the fraction of bad samples kept out of the first round, in
        {simulation["repeat"].nunique()} simulated data sets. All cases share the same
        shuffled orders, whose fraction has a standard error of {100 * standard_error:.0f} percentage points.""",
    )

# %% [markdown]
# ### Does detecting them improve the features?


# %% tags=["hide-input"]
def plot_simulation(simulation):
    simulation = simulation[simulation["control"] != "Gaussian information"]
    panels = {
        "Precision, equal counts": ("precision", "equal_ave"),
        "Macro-F, equal counts": ("macro-F", "equal_ave"),
        "Macro-F, whole list": ("macro-F", "whole"),
    }
    gains = pd.concat(
        tabulate_gains(
            simulation[simulation["metric"] == metric], {name: title}, ["case", "control"], "repeat"
        )
        for title, (metric, name) in panels.items()
    )
    plots.plot_intervals(gains, row="case", hue="control")


plot_simulation(simulations["Full scale"])
figure(
    "Full-scale simulation: gains with 95% intervals across simulated data sets.",
    alt="Three panels of gains with intervals, a row for each case and a colour for each method.",
)

# %% tags=["remove-input"]
planted = simulations["Full scale"].query("metric == 'macro-F'")
planted_qvt = planted[planted["control"] == "QVT"]
planted_shuffled = planted[planted["control"] == "shuffled order"]
fault_gains = {
    fault: {
        "QVT's gain": estimate_gain(group[group["control"] == "QVT"], "whole", unit="repeat"),
        "Lead over shuffled order": estimate_gain(
            group[group["control"] == "QVT"],
            "whole",
            baseline=group[group["control"] == "shuffled order"],
            unit="repeat",
        ),
    }
    for fault, group in planted.groupby("fault", sort=False)
}
table(
    pd.DataFrame(fault_gains).T.map(format_gain).rename_axis("Fault"),
    "Full-scale simulation: macro-F of the whole list, averaged over the effect sizes.",
)
planted_lead = estimate_gain(
    planted_qvt.query("fault != 'none'"),
    "whole",
    baseline=planted_shuffled.query("fault != 'none'"),
    unit="repeat",
)
clean_cases = simulations["Full scale"].query(
    "metric == 'precision' and control == 'QVT' and fault == 'none'"
)
clean_precision = estimate_gain(clean_cases, "equal_ave", unit="repeat")
say(f"""
    Where there are bad samples, the order of typicality shows {describe_gain(planted_lead)} against a
    shuffled order: {format_gain(planted_lead)}. Where there are none, QVT shows
    {describe_gain(clean_precision)} in precision against the plain selector:
    {format_gain(clean_precision)}.
""")

# %% [markdown]
# The merge limits what even a perfect order can achieve. QVT's last round uses every sample, bad ones
# included, and contributes at least half the score of any feature that it selects. And no feature is
# ever dropped, even one that looked informative only in the first round.
#
# The next figure is the live simulation. Try other `effects`, or edit `N_BAD` or `OUTLIER_SCALE` above,
# to find the conditions under which QVT helps most.

# %% tags=["hide-input"]
plot_simulation(simulations["Live"])
figure(
    f"Live simulation: gains with 95% intervals across {iterations} simulated data sets.",
    alt="Three panels of gains with intervals, a row for each case and a colour for each method.",
)

# %% [markdown]
# ## When to use QVT

# %% tags=["remove-input", "slide"]
rescued = (results.loc[is_short, "features_qvt"] >= 2).mean()
rescue_result = (
    f"QVT gave two or more features in {rescued:.0%} of such cases"
    if is_short.any()
    else "QVT may find more"
)
say(f"""
    - **As a routine step**, expect what the benchmarks show with the number of features chosen by
      cross-validation: {describe_gain(cv_gain)}, {format_gain(cv_gain)}. QVT runs the selector at
      least three times, so try bagging beside it, or simply keep more features.
    - **If you suspect a few bad samples**, and your samples share a profile, as spectra and images do,
      look at the simulation. It shows {describe_gain(fault_gains["outliers"]["QVT's gain"])} with
      outliers and {describe_gain(fault_gains["mislabelled"]["QVT's gain"])} with mislabelled samples.
      Check the least typical samples in `row_ranking_` against your records.
    - **If your selector keeps almost nothing**, {rescue_result}. The added features need not be
      informative, so validate them.
    - **Whenever you try it**, fit it inside each training fold, fix the number of features without the
      test set, and run a shuffled order beside it.
""")

# %% [markdown]
# ## Takeaways

# %% tags=["takeaways", "remove-input"]
say(f"""
    - The best test score along a list is optimistic, and more so for a longer list. QVT's gain in Max is
      {format_gain(qvt_max)} with the true labels, and {format_gain(null_max)} with shuffled ones.
    - With the number of features chosen by cross-validation, QVT shows {describe_gain(cv_gain)}:
      {format_gain(cv_gain)}. At equal counts it shows {describe_gain(equal_gain)}.
    - Against a shuffled order, the order of typicality shows {describe_gain(order_leads["whole"])} for
      the whole list on the benchmarks, and {describe_gain(planted_lead)} with planted bad samples.
    - To test a method, remove its key component and keep everything else. To test a measure, remove the
      signal from the data.
""")

# %% [markdown]
# ## Quiz

# %% tags=["remove-input"]
quiz(
    "A method consistently beats its baseline on data whose labels were shuffled. What have you learnt?",
    right=(
        "The comparison is biased",
        "There is no signal, so an unbiased score would show no gain.",
    ),
    wrong={
        "The method is robust to label noise": "There is no true label left to recover.",
        "The method overfits less": "On new samples, every model of shuffled labels is at chance.",
    },
)
quiz(
    "Which experiment isolates the value of starting from *typical* samples?",
    right=("QVT with the samples in random order", "It keeps the rounds and the merge."),
    wrong={
        "The plain selector": "That also removes the rounds and the longer list.",
        "QVT with shuffled labels": "That tests the measure, not one component of the method.",
    },
)
quiz(
    "At larger sizes, the protocol's test set grows from 14 samples to 34. What happens to the optimism "
    "of Max?",
    right=("It shrinks", "The scores have less variance, so the luckiest one is less far ahead."),
    wrong={
        "It grows": "The optimism comes from the scores' variance, which a larger test set reduces.",
        "It vanishes": "The best of several noisy scores is still too high on average, only by less.",
    },
)

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### Predict, then run
#
# You score several useless models, each with a true accuracy of 50% and independent errors, on a
# small test set. Guess the expected accuracy of the best one. Then estimate it from `is_correct`,
# which records every prediction in 2,000 simulated studies.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 1])
model_count, test_size = exercise_rng.integers([10, 10], [60, 30]).tolist()
is_correct = exercise_rng.random((2000, model_count, test_size)) < 0.5
print(f"{is_correct.shape = }: studies, models, test samples")

# %% tags=["starter"]
best_accuracy = ...  # A fraction, to four decimals.

# %% tags=["solution"]
# Solution
accuracies = is_correct.mean(axis=2)
best_accuracy = accuracies.max(axis=1).mean()
print(f"{best_accuracy:.4f}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# Every model is guessing, yet the best one scores above 50%. The excess is pure optimism, and it
# shrinks only with the square root of the test set's size.

# %% tags=["check"]
# Self-check
expected = np.mean([study.sum(axis=1).max() for study in is_correct]) / test_size
check(best_accuracy, expected, 1e-4, "Take each study's maximum first, and then the mean.")

# %% [markdown] tags=["exercise"]
# ### Find the leak
#
# This analysis selects features on the training set only, and its ten data sets are pure noise. Yet its
# scores are biased upwards. Find the [data leakage](../book/glossary.md#term-data-leakage). Then compute each data set's test accuracy when its
# model is chosen by `cross_val_score(..., cv=2)` on its training set. In a tie, choose the
# model with the fewest features.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 2])
noise_datasets = exercise_rng.normal(size=(10, 40, 200))
y = np.arange(40) % 2
feature_counts = [2, 8, 32, 128]
models = [make_pipeline(sv.TTest(k=count), GaussianNB()) for count in feature_counts]
test_scores = np.array(
    [[model.fit(X[:26], y[:26]).score(X[26:], y[26:]) for model in models] for X in noise_datasets]
)
reported_accuracies = test_scores.max(axis=1)
print(f"{noise_datasets.shape = }")
print(f"{reported_accuracies.round(3)}, with a mean of {reported_accuracies.mean():.0%}")

# %% tags=["starter"]
nested_accuracies = ...  # Ten fractions, to three decimals.

# %% tags=["solution"]
# Solution
inner_scores = [
    [cross_val_score(model, X[:26], y[:26], cv=2).mean() for model in models]
    for X in noise_datasets
]
nested_accuracies = test_scores[range(10), np.argmax(inner_scores, axis=1)]
print(f"{nested_accuracies.round(3)}, with a mean of {nested_accuracies.mean():.0%}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# The test set chose the number of features, and then evaluated its own choice. The corrected score is
# still noisy, but its expected value is 50%.

# %% tags=["check"]
# Self-check
search = GridSearchCV(models[0], {"ttest__k": feature_counts}, cv=2)
expected = [search.fit(X[:26], y[:26]).score(X[26:], y[26:]) for X in noise_datasets]
check(nested_accuracies, expected, 1e-3, "Choose the model before you test it.")

# %% [markdown] tags=["exercise"]
# ### Detect the outliers
#
# Here is one simulated training set with planted outliers, marked by `is_bad`. Fit
# `sv.QVT(sv.InformationGain())`, and list the samples that its first round leaves out. Are the outliers
# among them? Afterwards, in a new cell at the end, try the fault `"mislabelled"`.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 3])
X_planted, y_planted, is_bad, _ = simulate_dataset("outliers", effect=1, rng=exercise_rng)
X_planted = X_planted[: len(is_bad)]
y_planted = y_planted[: len(is_bad)]
print(f"{X_planted.shape = }, outliers: {np.flatnonzero(is_bad)}")

# %% tags=["starter"]
excluded_indices = ...  # Row indices, in increasing order.

# %% tags=["solution"]
# Solution
qvt = sv.QVT(sv.InformationGain()).fit(X_planted, y_planted)
excluded_indices = np.flatnonzero(~qvt.round_rows_[0])
print(f"{excluded_indices}: {is_bad[excluded_indices].sum()} of the {is_bad.sum()} outliers")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# An outlier's noise hides the shared profile, so it has little mutual information with any other
# sample. A mislabelled sample keeps the profile and differs only in the informative features, so it is
# harder to detect.

# %% tags=["check"]
# Self-check
ranks = rank_rows(compute_typicality(X_planted, y_planted), y_planted)
expected = np.flatnonzero(ranks > compute_round_sizes(N_TRAIN)[0])
check(excluded_indices, expected, hint="`round_rows_[0]` marks the samples in the first round.")

# %% [markdown]
# ## Further reading
#
# - [Cawley and Talbot (2010)](../book/references.bib#cawley2010) show how selecting a model on the data that evaluate it biases a comparison of
#   methods, and [Reunanen (2003)](../book/references.bib#reunanen2003) shows the same for comparisons of feature selectors.
#   [Chapter 14](14_tuning.ipynb) measures that bias, and removes it by nested cross-validation.
# - [Lipton and Steinhardt (2018)](../book/references.bib#lipton2018) argue that papers often fail to identify the source of an empirical gain, and
#   recommend ablations.
# - [Ojala and Garriga (2010)](../book/references.bib#ojala2010) turn shuffled labels into a formal significance test, which
#   [chapter 11](11_intervals.ipynb) uses.
# - [Morris et al. (2019)](../book/references.bib#morris2019) explain how to design and report a simulation study.
