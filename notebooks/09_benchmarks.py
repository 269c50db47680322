# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   presets:
#     course:
#       selector: IG
#     small:
#       class_sizes:
#       - 20
#       datasets:
#       - kc1
#       repeats: 1
#       selectors:
#       - IG
#     unusual:
#       class_sizes:
#       - 50
#       - 30
#       classifier: lda
#       datasets:
#       - arcene
#       - musk
#       - har
#       repeats: 3
#       seed: 7
#       selectors:
#       - Lasso
# ---

# %% [markdown]
# # Benchmarking QVT
#
# [Zheng and Jin (n.d.)](../book/references.bib#zheng_jin) report that wrapping a feature selector in [QVT](08_qvt.ipynb) raises its best
# test score by about nine percentage points, with only 13 training samples per class. That would be
# a large gift to anyone with a small study. This chapter writes their experiment as code, runs it
# on a few small data sets or on a table of your own, and then compares our full-scale results with
# their published tables. [Chapter 10](10_controls.ipynb) asks what the results mean.

# %% [markdown] tags=["objectives"]
# - Compute the paper's six measures from two curves of test scores.
# - Put a confidence interval on a benchmark result, with data sets as the independent units.
# - Say what an experiment on a single data set can and cannot show.
# - Compare a reproduction with a published table, and check that table by arithmetic alone.

# %% [markdown] tags=["remove-cell"]
# **Running this notebook.** It needs Python 3.14 or later and the `smallval` package: run
# `pip install .` in a clone of the book's repository. To change the experiment, edit the parameters
# in the next cell and run all cells, or run `papermill THIS.ipynb out.ipynb -p seed 1`. Click a
# folded cell to see its code.

# %% tags=["parameters"]
seed = 0  # Seed of the worked example, the live experiment and the exercises.
data = ""  # Your table's file, for the live experiment; or a directory of benchmarks to rerun on.
label = "label"  # If `data` is a file: its column of class labels.
subject = ""  # If `data` is a file: its column of subject IDs. By default it is detected.
independent = False  # If `data` is a file: treat every row as a different subject.
ignore = []  # If `data` is a file: columns to leave out.
selector = "all"  # In the live experiment: all, Boruta, IG, Lasso, ttest, mrmr or sfs.
classifier = "all"  # Likewise: all, svm (linear), lda, logistic, naive_bayes or forest.
C = 1.0  # In the live experiment: inverse regularisation strength of SVMs and logistic regression.
class_sizes = [20, 30, 40, 50]  # Samples drawn from each class; two thirds are for training.
selectors = []  # Restrict both experiments to some of Boruta, IG and Lasso; empty means all.
repeats = 10  # Splits of each draw.
datasets = []  # Names of the benchmarks to use; empty means all.
rerun = False  # Recompute the benchmark results, on downloads unless `data` is a directory.

# %% tags=["hide-input"]
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.datasets import load_digits
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import smallval as sv
from smallval.papers.qvt import live, measures, printed, protocol
from smallval.papers.qvt.catalogue import CATALOGUE, format_dataset_name
from smallval.papers.qvt.experiment import load_results
from smallval.papers.qvt.gains import (
    compute_gains,
    describe_gain,
    estimate_gain,
    format_gain,
    tabulate_gains,
)
from smallval.papers.qvt.measures import MEASURES, SCORE_MEASURES, SETTING
from smallval.plots import qvt as plots
from smallval.plots import use_style
from smallval.teaching import check, explorer, figure, parse_bool, parse_list, quiz, say, table
from smallval.teaching.phrases import join_words

use_style()
class_sizes = parse_list(class_sizes, int)
selectors = parse_list(selectors, str)
datasets = parse_list(datasets, str)
ignore = parse_list(ignore, str)
independent = parse_bool(independent)
rerun = parse_bool(rerun)
rng = np.random.default_rng(seed)
if not class_sizes:
    raise ValueError("class_sizes must have at least one value")
if data and not Path(data).exists():
    raise ValueError(f"data must be an existing file or directory; got {data!r}")
data_file = data if Path(data).is_file() else ""
data_directory = "" if data_file else data
SCORE_LABELS = {name: MEASURES[name] for name in SCORE_MEASURES}

# %% [markdown]
# ## One split by hand
#
# The paper's protocol draws 20 samples from each class of a large data set. It puts 13 of them in
# the [training set](../book/glossary.md#term-training-set) and 7 in the [test set](../book/glossary.md#term-test-set). We follow it once, classifying 1 against 8
# in the handwritten digits that ship with scikit-learn.

# %%
X, y = load_digits(return_X_y=True)
drawn = np.hstack([rng.choice(np.flatnonzero(y == digit), 20, replace=False) for digit in (1, 8)])
train, test = train_test_split(drawn, test_size=14, stratify=y[drawn], random_state=seed)

# %% [markdown]
# A selector returns a ranked list of features. The paper does not choose how many of them to keep.
# It trains a classifier on the top two, then on the top three, and so on to the end of the list, and
# scores each classifier on the test set. The result is a *curve* of test score against the number of
# features.
#
# The score is *macro-F*, the mean of the two classes' F1 scores. For one class, let TP be the number
# of its samples that are classified correctly, FN the number that are missed, and FP the number of
# other samples wrongly assigned to it. Then
#
# $$F_1 = \frac{2\,\mathrm{TP}}{2\,\mathrm{TP} + \mathrm{FP} + \mathrm{FN}}.$$
#
# With classes of equal size, macro-F is close to [accuracy](../book/glossary.md#term-accuracy): 1 is perfect, and guessing scores
# about 0.5.


# %%
model = make_pipeline(StandardScaler(), SVC())


def compute_curve(estimator):
    """Return the test macro-F with the selector's top 1, 2, 3, ... features."""
    estimator.fit(X[train], y[train])
    curve = pd.Series(index=range(1, estimator.support_.sum() + 1), dtype=float)
    for count in curve.index:
        X_top = X[:, estimator.ranking_ <= count]
        model.fit(X_top[train], y[train])
        curve[count] = f1_score(y[test], model.predict(X_top[test]), average="macro")
    return curve


plain_curve = compute_curve(sv.InformationGain())
qvt_curve = compute_curve(sv.QVT(sv.InformationGain()))

# %% tags=["hide-input"]
_, ax = plt.subplots()
ax.plot(plain_curve.loc[2:], "o-", markersize=8, markerfacecolor="white", label="Information gain")
ax.plot(qvt_curve.loc[2:], "o-", markersize=4, label="Information gain with QVT")
ax.set(xlabel="Number of features", ylabel="Test macro-F")
ax.locator_params(axis="x", integer=True)
plots.add_legend(ax)
figure(
    f"""The two curves of one split. The plain selector keeps {len(plain_curve)} features and QVT
    keeps {len(qvt_curve)}. With 14 test samples, one changed prediction moves a curve by about
    0.07.""",
    alt="Two stepped lines of macro-F against the number of features.",
)

# %% [markdown] tags=["slide"]
# The paper summarises each curve by six measures.
#
# | Measure | Definition |
# |:--|:--|
# | Min, Max | The lowest and the highest score on the curve |
# | Ave.1 | The mean score over the feature counts that both lists reach |
# | Ave.2 | The mean score over all the curve's own feature counts |
# | #Win | The number of shared counts at which it is above the other curve |
# | mRank | The mean of those winning counts; lower is taken as better |

# %%
scores = qvt_curve.loc[2:]
shared_scores = qvt_curve.loc[2 : len(plain_curve)]
winning_counts = shared_scores.index[shared_scores > plain_curve.loc[2:] + 1e-9].to_series()
by_hand = {
    "min": scores.min(),
    "max": scores.max(),
    "ave1": shared_scores.mean(),
    "ave2": scores.mean(),
    "wins": len(winning_counts),
    "mrank": winning_counts.mean(),
}
from_library = measures.summarise(qvt_curve.to_numpy(), plain_curve.to_numpy())

# %% tags=["remove-input"]
comparison = pd.DataFrame({"By hand": by_hand, "Library": from_library}).loc[list(MEASURES)]
table(
    comparison.rename(MEASURES).rename_axis("Measure"),
    "The six measures of QVT's curve. mRank is undefined if the curve never wins.",
)
if len(plain_curve) < 2:
    say("""
        With this seed the plain list has fewer than two features, so the curves share no count. The
        library then follows the rule for short lists that is given below, and the columns differ.
    """)

# %% [markdown]
# ## The experiment as code
#
# ### The design
#
# The paper crosses the three selectors of chapter 8 (Boruta, information gain or IG, and the lasso)
# with three classifiers: a [support vector machine](../book/glossary.md#term-support-vector-machine) (SVM), [naive Bayes](../book/glossary.md#term-naive-bayes) (NB) and
# [logistic regression](../book/glossary.md#term-logistic-regression) (LR). It scores them by macro-F and by [AUC](../book/glossary.md#term-auc), the probability
# that a random sample of class 1 gets a higher decision value (the classifier's score before it is
# thresholded) than a random sample of class 0. One combination of selector, classifier and metric
# is a *setting*, so there are 18. Where the paper leaves a detail open, such as the SVM's kernel,
# we made [a choice](../book/choices-qvt.md).
#
# The next two cells define the experiment, both for this notebook and for the full-scale results
# further down. You can add any scikit-learn selector or classifier to them.

# %% tags=["definition"]
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

import smallval as sv
from smallval.evaluation import compute_auc, compute_macro_f1

SELECTORS = {"Boruta": sv.Boruta(), "IG": sv.InformationGain(), "Lasso": sv.LassoSelector()}
METRICS = {"macro-F": lambda y, values: compute_macro_f1(y, values > 0), "AUC": compute_auc}


def make_classifiers(C=1.0):
    return {
        "SVM": SVC(C=C, gamma="auto"),
        "NB": GaussianNB(),
        "LR": LogisticRegression(alpha=1 / C),
    }


# %% [markdown]
# ### One replicate
#
# A [replicate](../book/glossary.md#term-replicate) is one selector on one split. QVT's last round uses the whole training set, so
# it gives us the plain selector's list at no extra cost. `replicate.compute_curves` does what
# `compute_curve` did above, for every classifier and metric at once.

# %% tags=["definition"]
from smallval.papers.qvt.replicate import pair_curves, rank_features
from smallval.selection import merge_round_scores


def run_replicate(replicate):
    """Return the test curves of the plain selector and of QVT, on one split."""
    qvt = sv.QVT(replicate.selector).fit(replicate.X_train, replicate.y_train)
    plain_ranking = rank_features(qvt.round_scores_[-1])
    qvt_ranking = rank_features(merge_round_scores(qvt.round_scores_))
    return pair_curves(
        plain=replicate.compute_curves(plain_ranking),
        qvt=replicate.compute_curves(qvt_ranking),
    )


# %% [markdown]
# ### A live experiment
#
# The full experiment is too long to run here, so we first run the same code on a small scale. By
# default it uses five data sets that ship with scikit-learn: breast cancer, diabetes (disease
# progression above or below the median), two wine cultivars, and two pairs of digits. Most of them
# are easy and have few features, which leaves QVT less room to help than the benchmarks do.
#
# If the parameter `data` names a file, the experiment uses that table instead. `sv.read_table` reads
# it as [`smallval assess`](../book/assess.md) does: it leaves out identifiers and detects repeated
# subjects. The protocol assumes independent samples, so we keep one random sample per subject, and
# no subject can be in both the training set and the test set. Missing values are imputed in each
# split with the training set's medians. For the other options of `read_table`, such as `sheet` or
# `positive`, edit the call below.

# %%
if data_file:
    own_table = sv.read_table(
        data_file, label, subject=subject or None, independent=independent, ignore=ignore
    )
    X_own, y_own = live.draw_independent_samples(own_table, rng)
    live_datasets = {"your table": (X_own, y_own)}
    live_size = min(int(np.bincount(y_own).min()), max(class_sizes))
else:
    live_datasets = live.load_example_datasets()
    live_size = min(*class_sizes, 50)

live_curves = protocol.run_replicates(
    run_replicate,
    live_datasets,
    sizes=[live_size],
    repeats=repeats,
    selectors=live.choose_selectors(SELECTORS, *(selectors if selector == "all" else [selector])),
    classifiers=live.choose_classifiers(make_classifiers(C), classifier, C),
    metrics=METRICS,
    seed=seed,
)
live_results = measures.compute_measures(live_curves)

# %% tags=["remove-input"]
live_n = protocol.compute_training_size(live_size)
if data_file:
    say(f"""
        Your table has {len(own_table.y)} rows from {len(y_own)} subjects, and {X_own.shape[1]}
        features after encoding. The protocol draws classes of equal size: each split has {live_n}
        training and {live_size - live_n} test subjects per class.
    """)
    reading_notes = [f"Left out {name}: {reason}." for name, reason in own_table.ignored.items()]
    if reading_notes or own_table.notes:
        table(pd.DataFrame({"Note": reading_notes + own_table.notes}), "How the file was read.")

# %% [markdown]
# QVT's *gain* in a measure is its value minus the plain selector's on the same split, which makes
# this a [paired comparison](../book/glossary.md#term-paired-comparison). To put a [confidence interval](../book/glossary.md#term-confidence-interval) on the mean gain, we need
# independent units. Splits of one draw share most of their samples, and settings share all of them,
# so neither will do. Data sets are independent. We therefore average the gains within each of the
# $D$ data sets, and take the mean $\bar g$ and the standard deviation $s$ of those $D$ averages:
#
# $$\bar g \pm t_{D-1} \, \frac{s}{\sqrt{D}},$$
#
# where $t_{D-1}$ is the 97.5th percentile of Student's t distribution with $D - 1$ degrees of
# freedom.

# %% tags=["hide-input"]
LIVE_LABELS = {"max": "Max", "ave1": "Ave.1", "whole": "Whole list"}
live_gains = tabulate_gains(live_results, LIVE_LABELS, ["selector", "classifier"])
plots.plot_intervals(live_gains, row="selector", hue="classifier", xlabel="Gain from QVT")
figure(
    f"""Live experiment: QVT's gain with 95% intervals, on {join_words(live_datasets)}, with
    {live_n} training samples per class. “Whole list” is the score with every selected feature.""",
    alt="Three panels of gains with intervals, a row for each selector and a colour per classifier.",
)

# %% tags=["remove-input"]
live_overall = {name: estimate_gain(live_results, name) for name in LIVE_LABELS}
live_summary = pd.DataFrame(
    {
        "Measure": LIVE_LABELS[name],
        "Plain": live_results[f"{name}_plain"].mean(),
        "Gain (95% interval)": format_gain(gain),
        "Shows": describe_gain(gain),
    }
    for name, gain in live_overall.items()
)
table(
    live_summary, "Live experiment: the plain selector's mean score and QVT's gain, all settings."
)
if data_file and repeats == 1:
    say("One split of one data set gives no interval. Raise `repeats` to get one.")
elif data_file:
    say(f"""
        With one data set, these intervals are across its {repeats} splits, as the next section
        explains. For your population, the whole list shows
        **{describe_gain(live_overall["whole"])}**: {format_gain(live_overall["whole"])}.
    """)

# %% [markdown]
# We call a result a *gain* or a *loss* if its interval excludes zero, however small the difference
# is. An interval that includes zero does not show that there is no effect. We then say *little or
# no difference* only if the whole interval lies within ±0.02, and otherwise call the result
# *inconclusive*.
#
# ### What one data set can show
#
# With a single data set there is no variation across data sets to measure, so nothing can be said
# about QVT in general. You can still ask whether QVT helps *in that population*. The gains of $J$
# overlapping splits are positively correlated, and the usual standard error would be too small. The
# corrected resampled t interval of [Nadeau and Bengio (2003)](../book/references.bib#nadeau2003) makes an approximate allowance for the overlap:
#
# $$\bar g \pm t_{J-1} \, s \sqrt{\frac{1}{J} + \frac{n_\text{test}}{n_\text{train}}},$$
#
# where $s$ is now the standard deviation across splits. This chapter uses it whenever there is only
# one data set. The second term does not shrink as $J$ grows, because more splits of the same samples
# cannot replace more samples. On a small table even a large gain is therefore often inconclusive.
# If every split gives the same gain, as happens when tiny test sets tie, we give no interval.
#
# To decide whether to use QVT, read the gain for the whole list. Max is the best of several scores on
# the same test set, so it favours the longer list even when the features are noise, as
# [chapter 10](10_controls.ipynb) shows.
#
# ```bash
# smallval run 9 -p data pilot.csv -p label diagnosis -p subject patient
# ```
#
# ## The data sets (Table 2)
#
# The rest of the chapter uses the full-scale experiment: the same design and `run_replicate`, on the
# paper's benchmarks, at four sample sizes and with ten splits each. The next cell loads its stored
# results, unless the parameters ask for a rerun.

# %%
tables = load_results(
    ["protocol"],
    rerun=rerun,
    data=data_directory,
    datasets=datasets,
    sizes=class_sizes,
    selectors=selectors,
    repeats=repeats,
)
results = tables["protocol"]

# %% tags=["hide-input"]
table2 = pd.DataFrame(
    [(entry.n_features, entry.n_samples) for entry in CATALOGUE.values()],
    index=list(CATALOGUE),
    columns=["Features", "Samples"],
)
used = tables["datasets"].set_index("dataset")
used = pd.DataFrame({"Features": used.features, "Samples": used.class1 + used.class2})
shared_names = used.index.intersection(table2.index)
other_names = used.index.difference(table2.index)
names = [*table2.sort_values("Features").index, *other_names]
row_labels = [f"{name} *" if name in other_names else format_dataset_name(name) for name in names]

axes = plots.make_row_panels(row_labels, list(table2), 0.2)
for ax, column in zip(axes, table2, strict=True):
    shapes = table2[column].reindex(names), used[column].reindex(names)
    plots.plot_dumbbells(ax, *shapes, ["The paper's Table 2", "Used here"])
    ax.set_xscale("log")
plots.add_legend(axes[0])
figure(
    """The benchmark data sets, ordered by number of features. The paper's name is in brackets where
    it differs from ours. A star marks a data set that is not in the paper.""",
    alt="Dot plot of each data set's features and samples, in the paper and in this reproduction.",
)

# %% tags=["remove-input"]
say(f"""
    This page uses **{len(shared_names)} of the paper's 20 data sets**, and {len(other_names)} from
    elsewhere. Comparisons with the paper's numbers leave out the latter where possible.
""")

# %% [markdown]
# The stored results lack Calibri, Christine and Eating, which we could not obtain. All three have
# many features, and the paper reports some of its largest gains on them, so leaving them out could
# be unfair to QVT. Three real data sets with many features therefore run under their own names:
# `uci_font_italic`, from Richard Lyman's UCI font images, and `pcmac` and `arcene`, from the
# scikit-feature collection.
#
# Our copies of `bioresponse`, `fashion_mnist`, `gina_agnostic` and `har` are subsets of the samples,
# and `har` is rescaled. A rerun on downloads draws other samples, so its numbers will differ by
# sampling error.

# %% tags=["hide-cell"]
sources = pd.DataFrame(
    {
        "Data set": format_dataset_name(name),
        "Source": f"{entry.source}: {entry.creators}",
        "Classes": " / ".join(entry.classes) + (" (assumed)" if entry.assumed else ""),
    }
    for name, entry in CATALOGUE.items()
)
table(
    sources, "Sources. “Assumed” marks a choice of classes or columns that Table 2 cannot confirm."
)

# %% [markdown] tags=["warning"]
# Benchmarks have flaws of their own. In `steel_plates_fault`, six columns together determine the
# label. In `musk`, `kc1` and `pc1`, the same molecule or a duplicated sample can be in both the
# training set and the test set. We keep this [data leakage](../book/glossary.md#term-data-leakage) to match the paper. It affects the
# plain selector and QVT alike.

# %% [markdown]
# ## Results by data set (Table 3)
#
# The paper's Table 3 gives one setting in full: Boruta, an SVM and macro-F, with 13 training samples
# per class. In the figure, each line joins the plain selector's score to QVT's, so a long line with
# its filled dot on the right is a large gain.

# %% tags=["hide-input"]
n = results["n"].min()
smallest = results[results["n"] == n]
shown_selector = "Boruta" if "Boruta" in set(smallest["selector"]) else smallest["selector"].iloc[0]
one_setting = smallest.query(
    "selector == @shown_selector and metric == 'macro-F' and classifier == 'SVM'"
)
table3 = printed.load_table3().set_index("dataset")
our_table3 = measures.average_by_dataset(one_setting).set_index("dataset")

panels = {
    f"{MEASURES[name]}, {source}": (name, values.reindex(names))
    for name in ("max", "ave2")
    for source, values in {"paper": table3, "here": our_table3}.items()
}
axes = plots.make_row_panels(row_labels, list(panels), 0.2)
for ax, (name, values) in zip(axes, panels.values(), strict=True):
    plots.plot_dumbbells(ax, values[f"{name}_plain"], values[f"{name}_qvt"], ["Plain", "With QVT"])
plots.add_legend(axes[0])
plt.gcf().supxlabel("Test macro-F", fontsize="medium")
figure(
    f"The paper's Table 3, and our results for {shown_selector} with {n} training samples per class.",
    alt="Four panels of paired dots, a row for each data set, joining the plain and QVT scores.",
)

# %% tags=["remove-input"]
if len(printed.select_table3_setting(printed.select_comparable(results))):
    versions = {"Paper": table3.loc[shared_names], "Here": our_table3.loc[shared_names]}
    table3_means = pd.DataFrame(
        {
            source: {"Plain Ave.2": f"{values['ave2_plain'].mean():.3f}"}
            | {
                f"Gain in {name}": f"{(values[f'{key}_qvt'] - values[f'{key}_plain']).mean():+.3f}".replace(
                    "-", "−"
                )
                for key, name in SCORE_LABELS.items()
            }
            for source, values in versions.items()
        }
    )
    table(
        table3_means.rename_axis("Mean"),
        f"Table 3's setting, averaged over the data sets that we share ({len(shared_names)}).",
    )
else:
    say(
        "These parameters exclude Table 3's setting or data sets, so the panels are not comparable."
    )


# %% tags=["hide-cell"]
def format_means(means):
    """Write each measure as "plain → QVT"."""
    columns = {
        name: [
            f"{plain:.{digits}f} → {qvt:.{digits}f}".replace("nan", "–")
            for plain, qvt in zip(means[f"{key}_plain"], means[f"{key}_qvt"], strict=True)
        ]
        for (key, name), digits in zip(MEASURES.items(), [2, 2, 2, 2, 1, 1], strict=True)
    }
    columns["W/L/T"] = means[["win", "loss", "tie"]].astype(str).agg("/".join, axis=1)
    return pd.DataFrame(columns, means.index)


def stack_with_paper(paper, reproduction):
    paper_rows = format_means(paper).add_suffix(", paper", axis=0)
    our_rows = format_means(reproduction).add_suffix(", here", axis=0)
    return pd.concat([paper_rows, our_rows]).sort_index().rename_axis("Results")


table(
    stack_with_paper(table3.rename(format_dataset_name), our_table3.rename(format_dataset_name)),
    "Table 3 in numbers: plain → QVT, and the measures that QVT wins, loses and ties (W/L/T).",
)

# %% [markdown]
# ## Results by setting (Table 4)
#
# The paper's Table 4 averages over the data sets, and has a row for each of the 18 settings. We plot
# QVT's gain with its interval across data sets, beside the gain that the paper reports.

# %% tags=["hide-input"]
comparable = printed.select_comparable(results)
compared = comparable if len(comparable) else smallest
setting_gains = tabulate_gains(compared, SCORE_LABELS, SETTING)
table4 = printed.load_table4()
our_table4 = measures.average_by_setting(compared)
for frame in (table4, our_table4, setting_gains):
    frame.index = frame[SETTING].agg(" ".join, axis=1)
table4 = table4[table4.index.isin(setting_gains.index)]
reported_gains = {name: table4[f"{name}_qvt"] - table4[f"{name}_plain"] for name in SCORE_MEASURES}

setting_gains = setting_gains.loc[table4.index].reset_index(names="setting")
axes = plots.plot_intervals(setting_gains, row="setting", xlabel="Gain from QVT")
for ax, values in zip(axes, reported_gains.values(), strict=True):
    ax.plot(values, range(len(table4)), "D", color="C1", markersize=4, label="Paper")
axes[0].lines[1].set_label("Here, with a 95% interval")
plots.add_legend(axes[0])
figure(
    f"""QVT's gain in the paper's Table 4, with 13 training samples per class, and here, with {n}.
    Number of data sets: 20 in the paper, {compared["dataset"].nunique()} here.""",
    alt="Four panels of gains with intervals, a row for each setting, beside the paper's gains.",
)

# %% tags=["remove-input", "slide"]
overall = {name: estimate_gain(compared, name) for name in SCORE_MEASURES}
summary = pd.DataFrame(
    {
        "Measure": MEASURES[name],
        "Paper": f"{reported_gains[name].mean():+.3f}".replace("-", "−"),
        "Here (95% interval)": format_gain(gain),
        "Shows": describe_gain(gain),
    }
    for name, gain in overall.items()
)
table(summary, f"QVT's mean gain over the {len(table4)} settings.")

# %% [markdown]
# The paper also counts votes. In each setting, each of the six measures is a win, a loss or a tie for
# QVT, and QVT wins the vote if it has more wins than losses. A vote ignores the size of the
# differences, and six summaries of the same curve are far from independent.

# %% tags=["remove-input"]
say(f"""
    In the paper, QVT wins the vote in {(table4["win"] > table4["loss"]).sum()} of these
    {len(table4)} settings. Here it wins in {(our_table4["win"] > our_table4["loss"]).sum()} and
    loses in {(our_table4["win"] < our_table4["loss"]).sum()}.
""")
if not len(comparable):
    say("""
        These parameters leave none of the paper's data sets at 13 training samples per class, so this
        section uses the results that there are, and they are not comparable with the paper's.
    """)
elif len(other_names):
    all_settings = measures.average_by_setting(smallest)
    say(f"""
        With the data sets that are not the paper's included ({len(used)} in all), the gain in Max is
        {format_gain(estimate_gain(smallest, "max"))}, and QVT wins the vote in
        {(all_settings["win"] > all_settings["loss"]).sum()} settings.
    """)

# %% tags=["hide-cell"]
table(stack_with_paper(table4, our_table4), "Table 4 in numbers: plain → QVT, and QVT's vote.")

# %% [markdown]
# ### Significance tests
#
# The paper marks four measures as significant by Welch's t-test ([Welch, 1947](../book/references.bib#welch1947)). Applying that
# test to the plain and QVT columns of its Table 4 gives the same marks, so we apply it to our results
# in the same way.
#
# Welch's test assumes two independent samples of independent observations. Here the observations are
# the 18 settings, which all share the same data sets, and the two columns are paired. A paired t-test
# across data sets respects both facts, and answers the more useful question: should we expect a gain
# on a new data set?

# %% tags=["hide-input"]
dataset_gains = {name: compute_gains(compared, name).dropna() for name in MEASURES}
p_values = pd.DataFrame(
    {
        "Welch, paper": measures.compute_welch_p_values(table4),
        "Welch, here": measures.compute_welch_p_values(our_table4),
        "Paired, here": {
            name: stats.ttest_1samp(values, 0).pvalue if values.nunique() > 1 else np.nan
            for name, values in dataset_gains.items()
        },
    }
).map(lambda p: "–" if np.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}")
p_values["Paired, here"] += [
    {1: " (higher)", -1: " (lower)"}.get(np.sign(values.mean()), "") if len(values) > 1 else ""
    for values in dataset_gains.values()
]
table(
    p_values.rename(MEASURES).rename_axis("Measure"),
    f"""Two-sided p-values, over {len(table4)} settings. The brackets say whether QVT's mean is higher or
    lower than the plain selector's.""",
)

# %% [markdown]
# ## Sample size and classifier
#
# The paper prints no tables for 20, 27 or 33 training samples per class. It says that the results are
# similar, that the gain is larger with fewer samples, and that every classifier benefits. From here on
# we compare with no printed number, so we use every data set that was run.

# %% tags=["hide-input"]
size_gains = tabulate_gains(
    results.sort_values("n", kind="stable"), SCORE_LABELS, ["n", "selector"]
)
size_gains["size"] = size_gains["n"].astype(str) + " per class"
plots.plot_intervals(size_gains, row="size", hue="selector", xlabel="Gain from QVT")
figure(
    "QVT's gain by training set size, with 95% intervals.",
    alt="Four panels of gains with intervals, a row for each size and a colour for each selector.",
)

# %% tags=["remove-input"]
largest_n = results["n"].max()
if largest_n > n:
    largest = results[results["n"] == largest_n]
    decrease = estimate_gain(smallest, "max", baseline=largest)
    say(f"""
        The gain in Max is {format_gain(estimate_gain(smallest, "max"))} with {n} training samples per
        class, and {format_gain(estimate_gain(largest, "max"))} with {largest_n}. The difference is
        {format_gain(decrease)}, which {"supports" if decrease.low > 0 else "does not establish"} the
        claim that the gain shrinks.
    """)

# %% [markdown]
# Read any such trend with care. In this protocol the test set grows with the training set, and
# chapter 10 explains why a larger test set would by itself shrink a gain in Max.

# %% tags=["hide-input"]
classifier_gains = tabulate_gains(smallest, SCORE_LABELS, ["classifier", "metric"])
plots.plot_intervals(classifier_gains, row="classifier", hue="metric", xlabel="Gain from QVT")
figure(
    f"QVT's gain by classifier, with {n} training samples per class and 95% intervals.",
    alt="Four panels of gains with intervals, a row for each classifier and a colour per metric.",
)

# %% tags=["remove-input"]
pooled_gains = tabulate_gains(smallest, SCORE_LABELS, ["classifier"])
positive_counts = (pooled_gains["low"] > 0).groupby(pooled_gains["measure"]).sum()
say(f"""
    With the two metrics averaged, the interval lies above zero for {positive_counts["Max"]} of the
    {smallest["classifier"].nunique()} classifiers in Max, for {positive_counts["Ave.1"]} in Ave.1,
    for {positive_counts["Ave.2"]} in Ave.2 and for {positive_counts["Min"]} in Min.
""")

# %% tags=["hide-input"]
outcomes = ["win", "loss", "tie"]
votes = measures.average_by_dataset(results).groupby(["n", "selector"])[outcomes].mean()
votes = votes.map("{:.1f}".format).agg(" / ".join, axis=1).unstack()
paper_votes = " / ".join(f"{table4[f'mean_{outcome}'].mean():.1f}" for outcome in outcomes)
table(
    votes.rename_axis("Per class"),
    f"""QVT's mean wins / losses / ties on a data set, by training samples per class. The paper has
    {paper_votes} at 13.""",
)

# %% [markdown]
# ## Short and empty feature lists
#
# The curves start at two features, but with so few samples a selector may keep one feature, or none.
# The paper does not say what happens then. Dropping those splits would remove the hardest cases, so
# we keep them: a list of one feature gets that feature's score, and an empty list scores 0.5, as
# guessing would.

# %% tags=["hide-input"]
short_lists = measures.count_short_lists(results)
short_summary = pd.DataFrame(
    {"Selector, size": short_lists.selector + ", " + short_lists.n.astype(str)}
)
for title, prefix in {"Under two features": "short", "Empty": "empty"}.items():
    fractions = short_lists[[f"{prefix}_plain", f"{prefix}_qvt"]].div(
        short_lists.selections, axis=0
    )
    short_summary[title] = fractions.map("{:.0%}".format).agg(" → ".join, axis=1)
table(
    short_summary,
    f"""Frequency of short lists, plain → QVT, by selector and training samples per class. Each row
    has {short_lists.selections.max()} selections.""",
)

# %% tags=["remove-input"]
say(f"""
    With {n} training samples per class, the median list has
    {smallest["features_plain"].median():g} features without QVT and
    {smallest["features_qvt"].median():g} with it. That comparison is where chapter 10 starts.
""")

# %% [markdown]
# ## Consistency checks on the published tables
#
# Some checks need no data. On one test set of 7 + 7 samples, an F1 score can take only a few dozen
# values, because TP, FP and FN are small whole numbers. A mean of ten such scores can take thousands
# of values, and will seldom equal one of those few. So we can ask whether a published number looks
# like a single score or like a mean. The GRIM test ([Brown and Heathers, 2017](../book/references.bib#brown2017)) applies the same idea to means
# of questionnaire scores.

# %%
extremes = table3[["min_plain", "min_qvt", "max_plain", "max_qvt"]]
is_single_f1 = printed.is_single_split_score(extremes, "one-class F1")
is_single_macro_f = printed.is_single_split_score(extremes, "macro-F")

# %% tags=["remove-input"]
say(f"""
    - Of the {is_single_f1.size} Min and Max values in the paper's Table 3, **{is_single_f1.sum()}**
      are possible values of one class's F1 on a single split, and {is_single_macro_f.sum()} are
      possible values of a single macro-F.
    - Every #Win in that table is a whole number, which a mean of ten counts seldom is.
    - The column of QVT's Ave.2 has a mean of {table3["ave2_qvt"].mean():.4f}. The average printed
      under it, and repeated in Table 4, is {printed.TABLE3_AVERAGES["ave2_qvt"]}.
""")

# %% [markdown]
# Table 3 therefore looks more like one split per data set, scored by one class's F1, than like the
# mean macro-F of ten splits that the text describes. We cannot tell from the paper how that came
# about. A single split is noisier than a mean of ten, but noise alone would not favour either method.
#
# ## Explore the results

# %% tags=["remove-input"]
grid = pd.concat(
    [
        measures.average_by_setting(results).assign(dataset="mean of all"),
        measures.average_by_dataset(results),
    ]
)
grid = grid.melt(
    ["n", "dataset", *SETTING],
    [f"{name}_{method}" for name in SCORE_MEASURES for method in measures.METHODS],
)
name_parts = grid.pop("variable").str.split("_", expand=True)
grid["measure"] = name_parts[0].map(MEASURES)
grid["method"] = name_parts[1].map({"plain": "Plain", "qvt": "With QVT"})
grid["dataset"] = grid["dataset"].map(format_dataset_name)
explorer(
    grid.round(3),
    x="n",
    y="value",
    hue="method",
    controls=["dataset", "selector", "classifier", "metric", "measure"],
    start={"measure": "Max"},
    labels={
        "n": "Training samples per class",
        "value": "Test score",
        "dataset": "Data set",
        **{name: name.capitalize() for name in [*SETTING, "method", "measure"]},
    },
    caption="Each size has its own draw of samples, so a line can fall as the sample size grows.",
)

# %% [markdown]
# ## Rerunning the benchmarks
#
# ```bash
# smallval reproduce qvt --data DIR                 # every table of this chapter and the next
# smallval run 9 -p data DIR -p selectors IG,Lasso  # this page, for part of the design
# ```
#
# `DIR` holds a `NAME.csv` or `NAME.parquet` for each data set, with numeric features and a two-class
# column called `label`. These files are used as they are, with every row as an independent sample.
# Without `--data`, the paper's 20 data sets are downloaded into scikit-learn's data directory. The
# downloads are tested against a local mock server, not the live services. A rerun takes its
# definitions from the saved source of this chapter, and resumes if it is interrupted.
#
# ## Takeaways

# %% tags=["takeaways", "remove-input"]
say(f"""
    - In Max, the benchmarks show {describe_gain(overall["max"])}: {format_gain(overall["max"])},
      where the paper reports {reported_gains["max"].mean():+.3f}.
    - In Ave.1, which compares equal numbers of features, they show {describe_gain(overall["ave1"])}.
      In Min they show {describe_gain(overall["min"])}.
    - QVT's list is never shorter than the plain one, so its curve has at least as many points.
    - The independent units of a benchmark are its data sets, not its settings or splits. One data set
      can speak only for its own population.
    - The values that a score can take give a free check on any published table.
""")

# %% [markdown]
# ## Quiz

# %% tags=["remove-input"]
quiz(
    "The plain list has 6 features and QVT's has 15. Which feature counts does QVT's Ave.1 average?",
    right=("2 to 6", "Ave.1 uses only the counts that both lists reach."),
    wrong={
        "2 to 15": "That is Ave.2, which follows each list to its own end.",
        "1 to 6": "The paper's curves start at two features.",
    },
)
quiz(
    "A gain is measured in 18 settings, on 17 data sets, with 10 splits each. How many independent "
    "units are there for an interval that should generalise to other data sets?",
    right=("17", "The data sets are the only units that share no samples."),
    wrong={
        "18": "The settings reuse the same samples, so a lucky draw is lucky in all of them.",
        "3,060": "Splits and settings overlap heavily, so that interval would be far too narrow.",
    },
)
quiz(
    "On your own table, QVT's gain is +0.13, with an interval from −0.05 to +0.31. What follows?",
    right=("The result is inconclusive", "The data fit a small loss and also a large gain."),
    wrong={
        "QVT makes no difference": "Failing to detect an effect is not evidence that it is absent.",
        "More splits would settle it": "More splits reuse the same samples. You need more samples.",
    },
)

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### Predict, then run
#
# `long_curve` is `short_curve` followed by 20 more scores from the same distribution. Predict whether
# its Min, Max and Ave.1 are lower than the short curve's, higher or the same. Then compute the long
# curve's three measures. Both arrays start at one feature, and the measures start at two. Ave.1 is the
# mean over the feature counts that both curves reach.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 1])
long_curve = exercise_rng.normal(0.7, 0.08, size=25).round(2)
long_curve[0] = 0.4  # The score with one feature, which no measure uses.
short_curve = long_curve[:5]
print(f"{short_curve = }\n{long_curve = }")

# %% tags=["starter"]
long_measures = ...  # [Min, Max, Ave.1], to four decimals.

# %% tags=["solution"]
# Solution
long_scores = long_curve[1:]
short_scores = short_curve[1:]
long_measures = [long_scores.min(), long_scores.max(), long_scores[: len(short_scores)].mean()]
print("long: ", np.round(long_measures, 4))
print("short:", np.round([short_scores.min(), short_scores.max(), short_scores.mean()], 4))

# %% [markdown] tags=["solution"]
# **Explanation**
#
# Extra points can only lower the minimum and raise the maximum, even though they are no better and no
# worse than the others. Ave.1 does not use them, so it cannot change.

# %% tags=["check"]
# Self-check
summary = measures.summarise(long_curve, short_curve)
expected = [summary[name] for name in ("min", "max", "ave1")]
check(long_measures, expected, 1e-4, "Skip the first score, and use only shared counts for Ave.1.")

# %% [markdown] tags=["exercise"]
# ### Find the leak
#
# A colleague tries QVT on pure noise, trains on the first 26 samples and tests on the others. Find
# the data leakage, and compute the test macro-F without it.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 2])
X_noise = exercise_rng.normal(size=(exercise_rng.integers(40, 60), 2000))
y_noise = np.arange(len(X_noise)) % 2
noise_selector = sv.QVT(sv.TTest(k=10))
X_selected = noise_selector.fit_transform(X_noise, y_noise)
predictions = SVC().fit(X_selected[:26], y_noise[:26]).predict(X_selected[26:])
print(f"{X_noise.shape = }, macro-F: {f1_score(y_noise[26:], predictions, average='macro'):.2f}")

# %% tags=["starter"]
nested_score = ...  # To four decimals.

# %% tags=["solution"]
# Solution
X_nested = noise_selector.fit(X_noise[:26], y_noise[:26]).transform(X_noise)
nested_predictions = SVC().fit(X_nested[:26], y_noise[:26]).predict(X_nested[26:])
nested_score = f1_score(y_noise[26:], nested_predictions, average="macro")
print(f"{nested_score:.4f}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# QVT was fitted on all the samples, so the test labels helped to choose the features. Without the
# leakage the expected score is a little under 0.5, but with so few test samples a single score can be
# 0.2 to either side.

# %% tags=["check"]
# Self-check
pipeline = make_pipeline(noise_selector, SVC()).fit(X_noise[:26], y_noise[:26])
expected = f1_score(y_noise[26:], pipeline.predict(X_noise[26:]), average="macro")
check(nested_score, expected, 1e-4, "Which samples was QVT fitted on?")

# %% [markdown] tags=["exercise"]
# ### Count the independent units
#
# `benchmark` is a simulated table of results, with a row for each of 8 data sets and 40 splits. QVT
# helps on some data sets and harms on others. Compute the standard error of its mean gain in Max
# twice: across all the rows, and across the data sets' means. Which one says how well the gain would
# carry over to a new data set?

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 3])
benchmark = pd.DataFrame({"dataset": np.repeat(np.arange(8), 40)})
benchmark["max_plain"] = exercise_rng.uniform(0.6, 0.8, 320)
true_gains = exercise_rng.normal(0.02, exercise_rng.uniform(0.02, 0.08), 8)
benchmark["max_qvt"] = exercise_rng.normal(benchmark.max_plain + np.repeat(true_gains, 40), 0.02)
print(benchmark.head(3).round(3))

# %% tags=["starter"]
standard_errors = ...  # Two numbers, to five decimals: across rows, then across data sets.

# %% tags=["solution"]
# Solution
row_gains = benchmark["max_qvt"] - benchmark["max_plain"]
standard_errors = [row_gains.sem(), row_gains.groupby(benchmark["dataset"]).mean().sem()]
print(np.round(standard_errors, 5))

# %% [markdown] tags=["solution"]
# **Explanation**
#
# The second. Treating every row as independent divides by far too large a sample size. This mistake is
# called *pseudoreplication*. With a single data set, the standard error across data sets is undefined.

# %% tags=["check"]
# Self-check
expected = [
    stats.sem(benchmark["max_qvt"] - benchmark["max_plain"]),
    stats.sem(compute_gains(benchmark, "max")),
]
check(standard_errors, expected, 1e-5, "Divide the standard deviation (ddof=1) by the root of n.")

# %% [markdown]
# ## Further reading
#
# - [Demšar (2006)](../book/references.bib#demsar2006) is the standard guide to comparing classifiers over many data sets. It
#   recommends rank-based tests, because scores on different data sets may not be commensurable.
# - [Nadeau and Bengio (2003)](../book/references.bib#nadeau2003) derive the corrected resampled t-test for a single data set.
#   [Chapter 11](11_intervals.ipynb) measures how well such intervals cover.
# - [Varoquaux (2018)](../book/references.bib#varoquaux2018) shows how wide the error bars of small-sample evaluations really are.
