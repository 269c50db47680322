# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   presets:
#     course:
#       iterations: 8
#       sizes:
#       - 10
#       - 20
#       - 40
#       - 70
#       - 100
#       - 300
#       - 600
#     small:
#       iterations: 2
#       k: 1
#       n: 10
#       n_features: 10
#       sizes:
#       - 10
#     unusual:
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
# # Machine learning with few samples
#
# You have forty subjects, a few hundred measurements on each, and a classifier that scores 85%. How
# much of that will generalise to new subjects? Which measurements matter? Would another hundred
# subjects help?
#
# This book answers such questions by experiment. It reproduces two papers, one on model validation
# ([Larracy et al., 2021](../book/references.bib#larracy2021)) and one on feature selection ([Zheng and Jin, n.d.](../book/references.bib#zheng_jin)), and reports which of their
# claims held for us. Then it turns the results into a tool for your own study. You need some Python,
# and to have trained a classifier before.

# %% [markdown] tags=["remove-cell"]
# **Running this notebook.** It needs Python 3.14 or later and the `smallval` package: run
# `pip install .` in a clone of the book's repository. To change the experiment, edit the parameters
# in the next cell and run all cells, or run `papermill THIS.ipynb out.ipynb -p seed 1`. Click a
# folded cell to see its code.

# %% tags=["parameters", "remove-cell"]
seed = 0  # Seed of every random draw.
n = 40  # Sample size that the text describes; the nearest of the sizes is used.
n_features = 50  # Number of features, of which ten are informative.
k = 10  # Number of features to select.
iterations = 100  # Replicates (simulated studies) at each discriminability level and sample size.
# Sample sizes of those studies.
sizes = [10, 20, 30, 40, 50, 60, 70, 80, 90, 100, 150, 200, 250, 300, 350, 400, 450, 500, 550, 600]

# %% tags=["remove-input"]
from matplotlib.lines import Line2D

from smallval.papers import calibration, larracy, qvt, results
from smallval.papers.claims import score_claims
from smallval.papers.qvt.gains import describe_gain, estimate_gain
from smallval.papers.qvt.printed import select_comparable
from smallval.plots import use_style
from smallval.plots import validation as plot
from smallval.teaching import figure, parse_list, say
from smallval.teaching.phrases import join_words

use_style()
sizes = parse_list(sizes, int)
larracy_tables = larracy.run(
    sizes=sizes, iterations=iterations, n_features=n_features, k=k, seed=seed
)
estimates = larracy_tables["validators"]

panels = {"Weak features (effect size 0.1)": "low", "Useful features (0.1 to 1.0)": "varying"}
axes = plot.make_panels(list(panels), sharey=True)
for ax, level in zip(axes, panels.values(), strict=True):
    records = estimates[(estimates.level == level) & estimates.validator.str.endswith("loocv")]
    plot.plot_curves(ax, records, "accuracy", "validator")
    true_accuracy = records.groupby("n").model_accuracy.mean()
    ax.plot(true_accuracy, color="black", linestyle=":", marker=".", markersize=3)
axes[0].set(ylabel="accuracy")
axes[0].figure.legend(
    [*axes[0].get_legend_handles_labels()[0], Line2D([], [], color="black", linestyle=":")],
    ["features selected on all samples", "selected inside each split", "true accuracy"],
    loc="outside upper center",
    ncols=3,
)
figure(
    f"""Selection bias. Two leave-one-out estimates of the same model's accuracy, and its true accuracy
    on new samples. The estimates differ only in whether the test sample helped to select the
    features. Means of {iterations} simulated studies, with 95% intervals.""",
    alt="""Two charts of accuracy against sample size, for weak and for useful features. Each compares
    a non-nested and a nested leave-one-out estimate with the model's true accuracy.""",
)

# %% [markdown]
# ## The findings at a glance

# %% tags=["remove-input"]
size = min(sizes, key=lambda size: abs(size - n))
pilots = estimates[estimates.n == size]
non_nested = pilots.query("level == 'low' and validator == 'loocv'")
nested = pilots.query("level == 'varying' and validator == 'nested_10cv'")
error = nested.accuracy - nested.model_accuracy

qvt_tables = results.load("qvt")
protocol = qvt_tables["protocol"].query("n == 13")
comparable = select_comparable(protocol)
permuted = qvt_tables["controls"].query("control == 'shuffled labels'")
tuned_count = qvt_tables["controls"].query("control == 'count by cross-validation'")
equal_count_gain = estimate_gain(protocol, "equal_ave")
tuned_count_gain = estimate_gain(tuned_count, "whole")

real_tables = results.load("real_data")
real_claims = real_tables["claims"].set_index("id").measured

coverage = calibration.coverage.summarize_scenarios(results.load("calibration"))
coverage = coverage.query("score == 'balanced_accuracy'")
lowest_coverage = coverage.groupby("method").coverage.min()


def format_signed(fraction):
    return f"{100 * fraction:+z.1f}".replace("-", "−")


def format_best_score_gain(table):
    return format_signed(estimate_gain(table, "max").value)


def format_verdict_counts(claims):
    return join_words(f"{count} {name}" for name, count in claims.verdict.value_counts().items())


say(f"""
    - **Select features inside each split.** With {size} samples and weak features, selecting them on
      all the samples gives an estimated accuracy of {non_nested.accuracy.mean():.0%}, for models
      whose true accuracy is {non_nested.model_accuracy.mean():.0%}
      ([chapters 1](01_noise.ipynb) and [4](04_validators.ipynb)). The same rule applies to
      hyperparameter tuning ([chapter 14](14_tuning.ipynb)).
    - **An estimate without leakage still needs a confidence interval.** With {size} samples and
      useful features, nested cross-validation has a bias of {format_signed(error.mean())} percentage
      points, and a mean absolute error of {100 * error.abs().mean():.1f}
      ([chapter 4](04_validators.ipynb)).
    - **Real data agree.** In pilot studies drawn from {len(real_tables["datasets"])} benchmark data
      sets, the bias is {format_signed(real_claims["leaky-optimistic"])} percentage points when features
      are selected on all the samples, and {format_signed(real_claims["nested-cv-unbiased"])} for nested
      cross-validation ([chapter 17](17_real_data.ipynb)).
    - **The usual interval is too narrow.** A "95%" interval from the standard deviation of the fold
      scores contained the true value in as few as {lowest_coverage["t over folds"]:.0%} of studies.
      Ours has a coverage of {coverage.query("method == 'assess'").coverage.mean():.0%} on average, and
      {lowest_coverage["assess"]:.0%} in the worst of {coverage.scenario.nunique()} scenarios
      ([chapter 11](11_intervals.ipynb)).
    - **A method can win by the way it is scored.** QVT, the second paper's method, changes the best
      test score along a list of features by {format_best_score_gain(protocol)} percentage points,
      and by {format_best_score_gain(permuted)} when the labels are randomly permuted. With equal
      numbers of features we find {describe_gain(equal_count_gain)}:
      {format_signed(equal_count_gain.value)}. With the number chosen by cross-validation we find
      {describe_gain(tuned_count_gain)}: {format_signed(tuned_count_gain.value)}
      ([chapter 10](10_controls.ipynb)). These are means over
      all our {protocol.dataset.nunique()} data sets. To compare with the paper,
      [chapter 7](07_scorecard.ipynb#claims-of-zheng-and-jin) uses only the
      {comparable.dataset.nunique()} that we share with it, where the first figure is
      {format_best_score_gain(comparable)}.
    - **A paper reproduces claim by claim.** The first paper's claims are
      {format_verdict_counts(larracy_tables["claims"])}. The second's are
      {format_verdict_counts(score_claims(qvt.CLAIMS, qvt_tables))} ([chapter 7](07_scorecard.ipynb)).
""")

# %% [markdown]
# ## Where to start
#
# | If you want to | Go to |
# |:--|:--|
# | Understand data leakage, in ten minutes | [Chapter 1](01_noise.ipynb) |
# | Choose a validation method | [Chapters 4](04_validators.ipynb) and [6](06_beyond.ipynb) |
# | Tune hyperparameters without biasing the estimate | [Chapter 14](14_tuning.ipynb) |
# | Choose a classifier, or compare several | [Chapter 15](15_models.ipynb), then [`smallval compare`](../book/compare.md) |
# | Assess your own data | [Chapter 13](13_study.ipynb), then [`smallval assess`](../book/assess.md) |
# | Rule out repeated subjects, batch effects and confounders | [Chapter 16](16_confounding.ipynb) |
# | Forecast what more subjects would give | [Chapter 12](12_forecasts.ipynb) |
# | Plan a sample size for a grant | [Chapter 17](17_real_data.ipynb#planning-a-study-from-assumptions), then [`smallval plan`](../book/plan.md) |
# | Look up a term | [The glossary](../book/glossary.md) |
# | Open the chapters in JupyterLab | [`smallval lab`](../book/rerun.md#start-jupyterlab) |
# | Change a parameter and rerun | [Rerun and publish](../book/rerun.md) |
# | Teach from the book, with slides and graded exercises | [The teaching guide](../book/teaching.md) |
#
# Each chapter works one example by hand, runs an experiment whose code you can edit, and ends with a
# quiz, exercises and further reading.
#
# ## The reproduced figures and tables
#
# The first paper, by [Larracy et al. (2021)](../book/references.bib#larracy2021), has three figures.
#
# | In the paper | What it shows | Our version |
# |:--|:--|:--|
# | Fig. 1 | Three feature selectors against sample size | [Chapter 3](03_selection.ipynb#comparing-the-selectors) |
# | Fig. 2 | Six validation methods at four discriminability levels | [Chapter 4](04_validators.ipynb#comparing-the-validators) |
# | Fig. 3 | Fitted learning curves and their forecasts | [Chapter 5](05_curves.ipynb#fitted-learning-curves) |
# | The text | Each claim, with a verdict | [Chapter 7](07_scorecard.ipynb#claims-of-larracy-et-al) |
# | Future work | The same methods on real data, and a tailored simulation | [Chapter 17](17_real_data.ipynb) |
#
# The second, by [Zheng and Jin (n.d.)](../book/references.bib#zheng_jin), has four tables. We reproduce this short paper, and have not
# tested the authors' later journal article on the same method ([Zheng and Jin, 2023](../book/references.bib#zheng2023)).
#
# | In the paper | What it shows | Our version |
# |:--|:--|:--|
# | Table 1 | The QVT algorithm | [Chapter 8](08_qvt.ipynb#the-algorithm-table-1) |
# | Table 2 | The benchmark data sets | [Chapter 9](09_benchmarks.ipynb#the-data-sets-table-2) |
# | Table 3 | Boruta and an SVM on each data set | [Chapter 9](09_benchmarks.ipynb#results-by-data-set-table-3) |
# | Table 4 | Mean results for each selector and classifier | [Chapter 9](09_benchmarks.ipynb#results-by-setting-table-4) |
# | The text | Each claim, with a verdict | [Chapter 7](07_scorecard.ipynb#claims-of-zheng-and-jin) |
#
# ## Where the numbers come from
#
# The results in the chapters are computed, and so are this page's. The first paper's experiments are
# rerun at full scale whenever the notebooks are executed. Their repetition on real data, the
# second paper's experiments and the tests of our own tool take longer and use other people's data, so
# the book reads stored results, which one command regenerates.
#
# The experiments concern tabular data, nearly always with two classes. We could obtain 17 of the second paper's 20
# data sets, and use substitutes for the other three. Both papers leave details open, and our choices,
# listed for [the first](choices_larracy.ipynb) and [the second](../book/choices-qvt.md), may explain
# some of our differences from them.
