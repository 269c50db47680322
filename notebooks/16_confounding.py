# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   presets:
#     course:
#       iterations: 100
#     small:
#       iterations: 2
#       n: 24
#       n_features: 5
#       permutations: 19
#       repeats: 2
#     unusual:
#       age_difference: 0.0
#       batch_effect: 2.0
#       case_fraction: 0.5
#       effect: 0.1
#       icc: 0.1
#       iterations: 11
#       n: 91
#       n_features: 13
#       repeats: 7
#       seed: 7
# ---

# %% [markdown]
# # Subjects, batches and confounders
#
# Three teams each report a classifier that detects a disease. One listened to voices, one measured
# proteins in blood, and one scanned brains. All three have read this book. They fitted every step
# inside cross-validation, tuned nothing, and beat chance in a permutation test.
#
# The disease has no effect on anything that they measured. The first classifier recognises people,
# the second recognises laboratory plates, and the third recognises old age. This chapter builds each
# false finding, and then catches it.

# %% [markdown] tags=["objectives"]
# - Explain why cross-validation cannot expose a fault that the training and test sets share.
# - Split, permute and count subjects instead of rows.
# - Test for a signal within batches, and say when a design makes that impossible.
# - Measure what features add to covariates such as age.

# %% [markdown] tags=["remove-cell"]
# **Running this notebook.** It needs Python 3.14 or later and the `smallval` package: run
# `pip install .` in a clone of the book's repository. To change the experiment, edit the parameters
# in the next cell and run all cells, or run `papermill THIS.ipynb out.ipynb -p seed 1`. Click a
# folded cell to see its code.

# %% tags=["parameters"]
seed = 0  # Seed of every random draw.
n = 60  # Number of subjects in each study, at least 24.
n_features = 50  # Number of features, at least 5.
repeats = 3  # Recordings of each subject in the voice study, at least 2.
icc = 0.8  # Intraclass correlation of those recordings, from 0 to 0.99.
batch_effect = 0.8  # Standard deviation of a plate's shift in each feature.
case_fraction = 0.8  # Fraction of cases on two of the four plates, from 0.5 to 0.85.
age_difference = 15.0  # Years by which the cases are older, on average; the SD of age is 10.
effect = 0.8  # Effect size of five features, in the studies where the disease does have an effect.
permutations = 199  # Permutations of the labels in each test.
iterations = 400  # Replicates of each study.

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression

import smallval as sv
from smallval.inference import compute_wilson_interval
from smallval.papers import calibration, results
from smallval.papers.runner import make_cell_rng
from smallval.plots import use_style
from smallval.plots import validation as plot
from smallval.plots.style import BLACK, BLUE, GREY, ORANGE, RED
from smallval.teaching import check, figure, quiz, say, table

use_style()
if n < 24 or n_features < 5 or repeats < 2 or min(permutations, iterations) < 2:
    raise ValueError(
        "expected n >= 24, n_features >= 5, repeats >= 2, permutations >= 2 and iterations >= 2"
    )
if not (0 <= icc <= 0.99 and 0.5 <= case_fraction <= 0.85):
    raise ValueError("expected 0 <= icc <= 0.99 and 0.5 <= case_fraction <= 0.85")
rng = np.random.default_rng(seed)
CLASS_STYLES = {"control": (BLUE, "o"), "case": (ORANGE, "s")}


def plot_classes(ax, x, y, labels):
    for label, (name, (color, marker)) in enumerate(CLASS_STYLES.items()):
        ax.plot(x[labels == label], y[labels == label], marker, color=color, ms=4, label=name)


def format_interval(interval):
    return "{:.0%} ({:.0%} to {:.0%})".format(*interval)


# %% [markdown]
# ## What cross-validation cannot see
#
# [Cross-validation](../book/glossary.md#term-cross-validation) answers one question: how well will the model predict
# another row from this table? A [permutation test](../book/glossary.md#term-permutation-test) answers another: are the
# rows' features related to their labels? In all three studies those answers are correct. They are
# just not the questions that the teams meant to ask.
#
# In each study a third variable, which we call $z$, links the features to the label. It does so in
# the test rows as much as in the training rows, so a random split cannot break the link.

# %% [markdown] tags=["slide"]
# | Study | The third variable $z$ | The question that was meant |
# |:--|:--|:--|
# | Voice | the subject, who was recorded several times | Does it work on a new person? |
# | Blood | the plate on which a sample was measured | Does it work among samples from one plate? |
# | Brain | the subject's age | Does it work among people of one age? |

# %% [markdown]
# We will use one simple test throughout. Its statistic is the squared covariance of each feature with
# the label, summed over the features, so it is large when the class means are far apart. Its
# [p-value](../book/glossary.md#term-p-value) is the fraction of label vectors that score at least as high as the true
# one, as in [chapter 11](11_intervals.ipynb#the-permutation-test). The usual test permutes the labels of all the
# rows freely.


# %%
def compute_statistics(X, label_vectors):
    """Return the test statistic for each row of `label_vectors`."""
    return ((label_vectors @ (X - X.mean(axis=0)) / len(X)) ** 2).sum(axis=-1)


def compute_p_value(X, y, permuted):
    statistics = compute_statistics(X, np.vstack([y, permuted]))
    return np.mean(statistics >= statistics[0] - 1e-12)


def permute_freely(y, rng):
    return rng.permuted(np.tile(y, (permutations, 1)), axis=1)


def run_usual_test(X, y, z, rng):
    return compute_p_value(X, y, permute_freely(y, rng))


# %% [markdown]
# ## Repeated subjects
#
# Volunteers are scarce and recordings are cheap, so the first team recorded each subject several
# times. Every subject has a voice of their own, which stays the same between recordings, and each
# recording adds some noise. The fraction of a feature's variance that belongs to the subject is the
# [intraclass correlation](../book/glossary.md#term-intraclass-correlation), $\rho$ (the parameter `icc`). It is also the correlation
# between two recordings of one subject.


# %%
def draw_voice_study(rng, icc=icc):
    subject = np.arange(n).repeat(repeats)
    voices = rng.normal(size=(n, n_features))
    noise = rng.normal(size=(n * repeats, n_features))
    X = np.sqrt(icc) * voices[subject] + np.sqrt(1 - icc) * noise
    return X, subject % 2, subject  # The label has no part in X.


# %% [markdown]
# We classify each recording by its nearest neighbour, and hold out first the recording alone, then all
# the recordings of its subject. The second is [grouped cross-validation](../book/glossary.md#term-grouped-cross-validation).


# %% tags=["slide"]
def score_nearest_neighbour(X, y, groups):
    distances = (X**2).sum(axis=1) - 2 * X @ X.T  # Squared, less a constant in each row.
    distances[groups[:, None] == groups] = np.inf  # Hold out the test row's whole group.
    return np.mean(y[distances.argmin(axis=1)] == y)


X_voice, y_voice, subject = draw_voice_study(rng)
row = np.arange(len(y_voice))
print(f"holding out a row:     {score_nearest_neighbour(X_voice, y_voice, row):.0%}")
print(f"holding out a subject: {score_nearest_neighbour(X_voice, y_voice, subject):.0%}")

# %% tags=["hide-input"]
left, right = plot.make_panels(["Twelve subjects", "Accuracy on labels that mean nothing"])
shown = subject < 12
points = PCA(2).fit_transform(X_voice[shown])
for recordings in points.reshape(12, repeats, 2):
    left.fill(*recordings.T, facecolor="none", edgecolor=GREY, linewidth=0.8)
plot_classes(left, *points.T, y_voice[shown])
left.set(xlabel="principal component 1", ylabel="principal component 2", xticks=[], yticks=[])
left.legend()

correlations = np.linspace(0, 0.9, 10)
curve_iterations = min(iterations, 20)
for name, groups, style in [("row", row, "o--"), ("subject", subject, "s-")]:
    accuracies = [
        [
            score_nearest_neighbour(*draw_voice_study(make_cell_rng(seed, index), rho)[:2], groups)
            for index in range(curve_iterations)
        ]
        for rho in correlations
    ]
    color = RED if name == "row" else BLUE
    means = np.mean(accuracies, axis=1)
    right.plot(correlations, means, style, color=color, ms=3, label=f"holding out a {name}")
plot.plot_reference_line(right, 0.5)
right.set(xlabel="intraclass correlation", ylabel="estimated accuracy", ylim=(0.4, 1.02))
right.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
right.legend(loc="lower right", bbox_to_anchor=(1.02, 0.17), fontsize=8)
figure(
    f"""Left: recordings from the voice study, with those of each subject joined. Right: the nearest
    neighbour's estimated accuracy, as means of {curve_iterations} studies. Its true accuracy on new
    subjects is 50% (dotted).""",
    alt="""A scatter plot in which each subject's recordings are joined, and a line chart. Accuracy
    with a row held out rises with the intraclass correlation; with a subject held out it stays flat.""",
)

# %% [markdown]
# When a row is held out, its subject's other rows stay in the training set, with the same label. The
# model needs only to recognise the voice. This is [data leakage](../book/glossary.md#term-data-leakage), and a flexible model or a
# large number of features makes it worse.
#
# The same mistake spoils intervals and tests, where it is called
# [pseudoreplication](../book/glossary.md#term-pseudoreplication) ([Hurlbert, 1984](../book/references.bib#hurlbert1984)). With $m$ rows from each of $n$
# subjects, the variance of a mean is $1 + (m - 1)\rho$ times what $nm$ independent rows would give.
# That factor is the *design effect*, and the [effective sample size](../book/glossary.md#term-effective-sample-size) is
#
# $$n_\text{eff} = \frac{nm}{1 + (m - 1)\rho}.$$
#
# However often you record them, $n$ subjects are worth at most $n / \rho$ independent rows. A valid
# test gives each subject one label, and permutes the subjects.


# %%
def run_subject_test(X, y, subject, rng):
    _, first_rows = np.unique(subject, return_index=True)
    return compute_p_value(X, y, permute_freely(y[first_rows], rng)[:, subject])


print(f"permuting rows:     p = {run_usual_test(X_voice, y_voice, subject, rng):.3f}")
print(f"permuting subjects: p = {run_subject_test(X_voice, y_voice, subject, rng):.3f}")

# %% [markdown]
# `sv.assess` looks for repeated subjects by itself, in the identifiers and in the similarity of the
# rows. Here the only clue in writing is the name of each recording. For comparison, we also tell it,
# falsely, that the rows are independent.

# %%
recordings = pd.DataFrame(X_voice).add_prefix("feature ")
recordings.insert(0, "recording", [f"S{subject[i]:02}_{i % repeats + 1}" for i in row])
options = {"permutations": permutations, "rng": seed}
voice_studies = {
    "independent=True": sv.assess(recordings, y_voice, independent=True, **options),
    "default": sv.assess(recordings, y_voice, **options),
}

# %% tags=["remove-input", "slide"]
rows = [
    (name, study.n_subjects, format_interval(study.balanced_accuracy), study.p_value)
    for name, study in voice_studies.items()
]
table(
    pd.DataFrame(rows, columns=["analysis", "subjects", "balanced accuracy", "p"]),
    f"The voice study's {len(row)} recordings, with 95% confidence intervals.",
)

# %% [markdown]
# If the evidence could go either way, `assess` stops and asks. No rule can find loosely similar rows
# that have no identifier, so when you know the subjects, pass them as `subjects` (or `--subject`).
# Twins, litter mates and the two eyes of one patient need the same care.
#
# ## Batch effects
#
# The second team took one blood sample from each subject, so its rows are independent. The laboratory
# measured them on four plates. Each plate shifts every protein a little, in its own way, which is
# called a [batch effect](../book/glossary.md#term-batch-effect) ([Leek et al., 2010](../book/references.bib#leek2010)). That alone would only add
# noise. But the patients' samples arrived first, and most of them went on the first two plates.


# %%
def draw_blood_study(rng):
    plate = np.arange(n) * 4 // n
    position = np.arange(n) * 4 / n % 1  # From 0 to 1 within each plate.
    y = (position < np.where(plate < 2, case_fraction, 1 - case_fraction) - 1e-9).astype(int)
    shifts = rng.normal(0, batch_effect, (4, n_features))
    return shifts[plate] + rng.normal(size=(n, n_features)), y, plate


X_blood, y_blood, plate = draw_blood_study(rng)
counts = pd.crosstab(np.where(y_blood, "cases", "controls"), plate + 1).add_prefix("plate ")
table(counts.rename_axis(index=None))

# %% [markdown]
# The features reveal the plate, and the plate predicts the label. Free permutations break the link
# between plate and label, so the true labels stand out among them, and the usual test is right to
# say that features and label are related. We want to know whether they are related *given the plate*.
# That null hypothesis is called *conditional independence*.
#
# So we permute the labels only within each plate. Every permutation then has the same table of
# counts, and gains as much from the batch effect as the true labels do.


# %%
def permute_within(y, batch, rng):
    permuted = np.empty((permutations, len(y)))
    for level in np.unique(batch):
        permuted[:, batch == level] = permute_freely(y[batch == level], rng)
    return permuted


blood_permutations = {
    "permuted freely": permute_freely(y_blood, rng),
    "permuted within plates": permute_within(y_blood, plate, rng),
}
for name, permuted in blood_permutations.items():
    print(f"{name + ':':24} p = {compute_p_value(X_blood, y_blood, permuted):.3f}")

# %% tags=["hide-input"]
left, right = plot.make_panels(["The samples", "Two null distributions"])
points = PCA(2).fit_transform(X_blood)
plot_classes(left, *points.T, y_blood)
for level in range(4):
    box = {"facecolor": "white", "alpha": 0.8, "edgecolor": GREY, "boxstyle": "round,pad=0.2"}
    left.text(*points[plate == level].mean(axis=0), f"plate {level + 1}", ha="center", bbox=box)
left.set(xlabel="principal component 1", ylabel="principal component 2", xticks=[], yticks=[])
nulls = [compute_statistics(X_blood, permuted) for permuted in blood_permutations.values()]
for name, null, color in zip(blood_permutations, nulls, (RED, GREY), strict=True):
    right.hist(null, np.histogram_bin_edges(nulls, 30), color=color, alpha=0.7, label=name)
right.axvline(compute_statistics(X_blood, y_blood), color=BLACK, label="true labels")
right.set(xlabel="test statistic", ylabel="permutations")
left.figure.legend(loc="outside upper center", ncols=5, columnspacing=1, handletextpad=0.3)
figure(
    f"""The blood study. Left: each sample, and the centre of each plate. Right: the statistic of the
    true labels, and of {permutations} permutations of each kind.""",
    alt="""A scatter plot of cases and controls with four plates marked, and two histograms of the
    test statistic with a vertical line at its observed value.""",
)

# %% [markdown]
# The plates' shifts still add noise to the statistic. Subtracting each plate's mean removes them, and
# gives the test more [power](../book/glossary.md#term-power). That step does not use the labels.


# %%
def run_batch_test(X, y, batch, rng):
    centred = X - pd.DataFrame(X).groupby(batch).transform("mean").to_numpy()
    return compute_p_value(centred, y, permute_within(y, batch, rng))


# %% [markdown]
# `sv.assess` does both when it is given a `batch`, or finds a column with a name such as `plate` or
# `site`. It also cross-validates with whole batches held out, and reports how well the batch alone
# predicts the label.

# %%
without_batch = sv.assess(X_blood, y_blood, independent=True, **options)
with_batch = sv.assess(X_blood, y_blood, independent=True, batch=plate, **options)

# %% tags=["remove-input", "slide"]
say(f"""
    Without the plate, the report gives a balanced accuracy of
    {format_interval(without_batch.balanced_accuracy)} and p = {without_batch.p_value:.3f}. With it,
    **p = {with_batch.p_value:.3f}**. The plate alone scores {with_batch.batch.label_accuracy:.0%}, and
    on plates that it has not seen the model scores **{with_batch.batch.held_out_accuracy:.0%}**.
""")

# %% [markdown]
# The score on unseen plates can fall far to either side of 50%. A new plate's shift pushes all its
# samples towards one class, so four plates amount to four tosses of a coin. With few batches, rely on
# the test.

# %% [markdown] tags=["warning"]
# If every plate holds only one class, permuting within plates changes nothing, and no analysis can
# tell the disease from the plate. `assess` then reports complete confounding, and tests nothing. Nor
# does batch correction rescue an unbalanced design: a method that is told the labels, so as to preserve
# the class difference, writes its noisy estimate of that difference into every row
# ([Nygaard et al., 2016](../book/references.bib#nygaard2016)). The cure is to put both classes on every plate, in random order.

# %% [markdown]
# ## Confounding by a covariate
#
# The third team scanned every subject once, on one scanner. Its patients came from a memory clinic
# and its controls from the university, so the patients are older. Brains change with age. A variable
# that is related to both the features and the label in this way is a [confounder](../book/glossary.md#term-confounder).


# %%
def draw_brain_study(rng):
    y = np.arange(n) % 2
    age = rng.normal(55 + age_difference * y, 10)
    slopes = rng.normal(0, 0.05, n_features)  # Each feature's change in a year.
    return np.outer(age - 60, slopes) + rng.normal(size=(n, n_features)), y, age


X_brain, y_brain, age = draw_brain_study(rng)

# %% [markdown]
# No two subjects have the same age, so we cannot permute within ages. Instead we *adjust* for age, by
# treating it as a [covariate](../book/glossary.md#term-covariate). We regress each feature on age, and keep the residual:
# how far the subject is from what is usual at that age.


# %%
def remove_covariate(values, z):
    design = np.column_stack([np.ones(len(z)), z])
    return values - design @ np.linalg.lstsq(design, values)[0]


# %% tags=["hide-input"]
axes = plot.make_panels(["As measured", "Against age", "Adjusted for age"], height=2.5)
score = PCA(1).fit_transform(X_brain)[:, 0]
score *= np.sign(np.corrcoef(score, age)[0, 1])
residual = remove_covariate(score, age)
jitter = y_brain + np.linspace(-0.2, 0.2, n)
for ax, values in [(axes[0], score), (axes[2], residual)]:
    plot_classes(ax, jitter, values, y_brain)
    means = [values[y_brain == label].mean() for label in (0, 1)]
    ax.hlines(means, [-0.3, 0.7], [0.3, 1.3], color=BLACK)
    ax.set_xticks([0, 1], list(CLASS_STYLES))
    ax.sharey(axes[1])
plot_classes(axes[1], age, score, y_brain)
axes[1].plot(age, score - residual, color=BLACK, linewidth=1)
axes[1].set(xlabel="age (years)")
axes[0].set(ylabel="principal component 1")
figure(
    """The brain study's first principal component. Left: by class, with the means. Middle: against
    age, with one regression line for both classes. Right: the residuals from that line.""",
    alt="""Three scatter plots of a brain score: by class, against age with a regression line, and
    by class after the line is subtracted.""",
)

# %% [markdown]
# Cases and controls lie along one line. Once you know a subject's age, the scan says nothing more about
# the diagnosis. To test that, we take the part of the label that age does not predict, and compare it with
# permuted copies, which we adjust for age in turn and scale to the same size. This test is approximate,
# where the other two are exact: it relies on the regression having the right form.


# %%
def run_covariate_test(X, y, z, rng):
    y_residual = remove_covariate(y, z)
    permuted = remove_covariate(permute_freely(y_residual, rng).T, z).T
    permuted *= y_residual.std() / permuted.std(axis=1, keepdims=True)
    return compute_p_value(remove_covariate(X, z), y_residual, permuted)


print(f"ignoring age:      p = {run_usual_test(X_brain, y_brain, age, rng):.3f}")
print(f"adjusting for age: p = {run_covariate_test(X_brain, y_brain, age, rng):.3f}")

# %% [markdown]
# A clinician would put it another way: I can ask the patient's age for nothing, so what does the scan
# add? That is the scan's [added value](../book/glossary.md#term-added-value). Given `covariates` (or `--covariate`),
# `sv.assess` cross-validates a [baseline](../book/glossary.md#term-baseline) model of the covariates alone, and a model that also has
# the features, on the same folds. We try it on this study, and on a copy in which the disease
# shifts five features, by twice the parameter `effect`.


# %%
def add_effect(X, y, effect):
    return X + effect * np.outer(y, np.arange(n_features) < 5)


scans = {
    "no effect": X_brain,
    f"effect size {2 * effect:g}": add_effect(X_brain, y_brain, 2 * effect),
}
brain_studies = {
    name: sv.assess(X, y_brain, independent=True, covariates=pd.DataFrame({"age": age}), **options)
    for name, X in scans.items()
}

# %% tags=["remove-input", "slide"]
columns = {}
for name, study in brain_studies.items():
    added = study.added_value
    difference = "{:+z.0f} ({:z.0f} to {:z.0f})".format(*100 * np.array(added.difference))
    columns[name] = {
        "scan alone": format_interval(study.balanced_accuracy),
        "age alone": format_interval(added.baseline),
        "age and scan": format_interval(added.combined),
        "added value (percentage points)": difference.replace("-", "−"),
        "p, ignoring age": f"{study.p_value:.3f}",
        "p, given age": f"{added.p_value:.3f}",
    }
table(pd.DataFrame(columns), "The brain study: balanced accuracies, with 95% confidence intervals.")

# %% [markdown]
# Compare the two rows of p-values. A difference in age is enough to make the first one small, and only
# the second asks the question that we meant. Notice also how wide the interval of the added value is. A small study
# can show that the features carry something that age does not, long before it can say how much accuracy
# that is worth.
#
# Adjustment has limits. It removes only what the covariate records: if age is known just to the decade,
# or the real confounder is frailty, some *residual confounding* remains, and a large enough study
# will report it as a finding ([Westfall and Yarkoni, 2016](../book/references.bib#westfall2016)). And never adjust for a consequence
# of the disease, such as its treatment or a symptom score, which would remove the effect that you are
# looking for. The data cannot tell you which variables are which. That takes knowledge of the disease.
#
# ## Error rates of the three remedies
#
# One study of each kind is an anecdote. A remedy should reject a true null hypothesis in at most 5% of
# studies, the [type I error](../book/glossary.md#term-type-i-error) rate, and should still find an effect that is real. This is the design,
# and one [replicate](../book/glossary.md#term-replicate) of it.

# %%
studies = {
    "repeated subjects": (draw_voice_study, run_subject_test),
    "batch effect": (draw_blood_study, run_batch_test),
    "confounding by age": (draw_brain_study, run_covariate_test),
}


def run_replicate(draw_study, run_adjusted_test, rng):
    X, y, z = draw_study(rng)
    return {
        "usual test": run_usual_test(X, y, z, rng),
        "adjusted test": run_adjusted_test(X, y, z, rng),
        "real effect": run_adjusted_test(add_effect(X, y, effect), y, z, rng),
    }


p_values = pd.DataFrame(
    {"study": name, **run_replicate(*functions, make_cell_rng(seed, name, iteration))}
    for name, functions in studies.items()
    for iteration in range(iterations)
)
rejection_rates = (p_values.set_index("study") <= 0.05).groupby("study", sort=False).mean()

# %% tags=["hide-input"]
panels = {
    "usual test": ("No effect: usual test", RED),
    "adjusted test": ("No effect: adjusted test", BLUE),
    "real effect": ("Real effect: adjusted test", BLUE),
}
axes = plot.make_panels([title for title, _ in panels.values()], height=1.7, sharey=True)
for ax, (column, (_, color)) in zip(axes, panels.items(), strict=True):
    rates = rejection_rates[column]
    bounds = np.transpose([compute_wilson_interval(rate, iterations) for rate in rates])
    bars = ax.barh(rates.index, rates, 0.6, xerr=np.abs(bounds - rates.to_numpy()), color=color)
    ax.bar_label(bars, [f"{rate:.0%}" for rate in rates], padding=3)
    ax.axvline(0.05, color=BLACK, linestyle=":", linewidth=1.1)
    ax.set(xlim=(0, 1.3), xticks=[0, 0.5, 1], xlabel="studies with p ≤ 0.05")
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.grid(False)
axes[0].invert_yaxis()
figure(
    f"""How often each test is significant in {iterations} studies of {n} subjects, with 95% intervals.
    The dotted line is 5%. In the right-hand panel, five features have an effect size of {effect:g}.""",
    alt="""Three bar charts with a bar for each kind of study: the false positive rates of the usual
    and of the adjusted test, and the power of the adjusted test.""",
)

# %% tags=["remove-input"]
usual_rates, adjusted_rates, power = (
    " to ".join(dict.fromkeys([f"{rates.min():.0%}", f"{rates.max():.0%}"]))
    for _, rates in rejection_rates.items()
)
say(f"""
    With nothing to find, the usual test is significant in **{usual_rates}** of the studies, and the
    adjusted tests in **{adjusted_rates}**. They find the real effect in {power}.
""")

# %% [markdown]
# Unlike the [selection bias](../book/glossary.md#term-selection-bias) of [chapter 1](01_noise.ipynb), these faults do not fade as a study
# grows. Raise `n`, and the usual test only becomes surer of the plate and of age. Adjustment has a price,
# too. The better $z$ predicts the label, the less variation is left with which to find a real effect.
# Set `case_fraction` to 0.5 and `age_difference` to 0, as a balanced design would, and watch the power
# rise.
#
# ## The added-value test of `assess`
#
# The test in `assess` is more elaborate than ours. It allows for curved relations with the covariates,
# for repeated subjects and for batches. That costs some power where a straight line would have done. It
# too is approximate, so the calibration study measures its error rates.

# %% tags=["remove-input"]
scenarios = calibration.added_value.summarize_scenarios(results.load("calibration"))
groups = scenarios.groupby(["signal", "source"])
rates = groups.agg(
    scenarios=("scenario", "size"),
    ignored=("unadjusted_significant", "mean"),
    adjusted=("significant", "mean"),
)
rates.index = [
    f"{'something' if signal else 'nothing'} ({source})" for signal, source in rates.index
]
rates[["ignored", "adjusted"]] = rates[["ignored", "adjusted"]].map("{:.1%}".format)
rates.columns = ["scenarios", "ignoring covariates", "given covariates"]
table(
    rates.rename_axis("the features add"),
    """How often the test is significant at the 5% level, averaged over scenarios. A real scenario takes
    two columns of a real table as covariates, and draws a new label from those two alone.""",
)
null_scenarios = scenarios[(scenarios.signal == 0) & (scenarios.source == "simulated")]
worst = null_scenarios.loc[null_scenarios.significant.idxmax()]
say(f"""
    In the worst simulated scenario, the type I error rate is {worst.significant:.1%} over {worst.pilots}
    studies, against a Monte Carlo standard error of {np.sqrt(0.05 * 0.95 / worst.pilots):.1%}. The 95% interval of the added balanced accuracy contains its true value in
    {scenarios.gain_coverage.mean():.0%} of studies.
""")

# %% [markdown]
# ## In your own study
#
# The best remedies come before the data. Recruit cases and controls from the same place, match them on
# age and sex, and spread both over every batch at random. Record the subject, the batch and the likely
# confounders in columns of their own, even if you expect them not to matter. Then name them:
#
#     smallval assess pilot.csv --label diagnosis --subject patient --batch plate --covariate age
#
# What nobody recorded, no analysis can adjust for. The last defence is
# [external validation](../book/glossary.md#term-external-validation) at a site that does not share your accidents.
#
# ## Takeaways

# %% tags=["takeaways", "remove-input"]
say(f"""
    - Cross-validation cannot expose a fault that the training and test sets share. Here the usual test
      gave a false finding in {usual_rates} of the studies.
    - Split, permute and count subjects, not rows.
    - Permute labels within batches. If each batch holds one class, no analysis can help.
    - Report what the features add to the covariates, not only what they achieve alone.
    - A balanced design prevents what adjustment can only repair, at a cost in power.
""")

# %% [markdown]
# ## Quiz

# %% tags=["remove-input"]
quiz(
    "A classifier scores 95% on 2,000 heartbeats from 20 patients, with the beats split at random "
    "into folds. What does that estimate?",
    right=(
        "Its accuracy on more beats from these 20 patients",
        "Every test beat has beats of the same patient in the training set.",
    ),
    wrong={
        "Its accuracy on new patients": "That takes folds of whole patients.",
        "Nothing, because it is overfitted": "It is a sound answer to a question that few people ask.",
    },
)
quiz(
    "All your cases were measured in March, and all your controls in June. What can separate the "
    "disease from the batch effect?",
    right=(
        "Measuring some of both classes again, in one batch",
        "Month and label are the same variable in these data, so it takes new measurements.",
    ),
    wrong={
        "Subtracting each month's mean": "That removes the difference between the classes too.",
        "Permuting the labels within each month": "Every such permutation equals the true labels.",
        "Nested cross-validation": "The test folds have the same fault as the training folds.",
    },
)
quiz(
    "A brain scan detects a disease with 78% accuracy (p = 0.001). Age alone gives 77%. What "
    "should you ask next?",
    right=(
        "Whether scan and age together beat age alone",
        "The scan may only measure age, or it may be right about different patients.",
    ),
    wrong={
        "Nothing: the scan is useless": "Two predictors of equal accuracy can still add to each other.",
        "Nothing: the p-value rules out confounding": "It rules out chance. A confounded association "
        "is not a chance one.",
    },
)

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### More recordings, or more subjects?
#
# A study has `subject_count` subjects with `row_count` recordings each, and an intraclass correlation
# of `rho`. You can afford to double either number. Guess which helps more. Then compute the effective
# sample size of each choice: the total number of recordings, divided by the design effect
# $1 + (m - 1)\rho$ for $m$ recordings of each subject.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 1])
subject_count = int(exercise_rng.integers(12, 60))
row_count = int(exercise_rng.integers(3, 12))
rho = round(exercise_rng.uniform(0.3, 0.9), 3)
print(f"{subject_count = }, {row_count = }, {rho = }")

# %% tags=["starter"]
effective_sizes = ...  # A list, to 2 decimals: twice the recordings, then twice the subjects.

# %% tags=["solution"]
# Solution
effective_sizes = [
    subject_count * 2 * row_count / (1 + (2 * row_count - 1) * rho),
    2 * subject_count * row_count / (1 + (row_count - 1) * rho),
]
print(np.round(effective_sizes, 2))

# %% [markdown] tags=["solution"]
# **Explanation**
#
# Twice the subjects doubles the effective sample size. Twice the recordings averages away some more of
# the noise within each subject, and leaves the differences between subjects as they were.

# %% tags=["check"]
# Self-check
designs = [(subject_count, 2 * row_count), (2 * subject_count, row_count)]
expected = [count / (rho + (1 - rho) / m) for count, m in designs]
check(effective_sizes, expected, tolerance=0.01, hint="The design effect changes with m.")

# %% [markdown] tags=["exercise"]
# ### The batch as a classifier
#
# `site_counts` holds the numbers of controls (first row) and cases (second row) at three sites. What is
# the highest balanced accuracy that a classifier can reach on these subjects if it knows only the site?

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 2])
site_counts = exercise_rng.integers(
    [[90, 40, 5], [2, 22, 20]], [[130, 70, 19], [10, 39, 40]], size=(2, 3)
)
print(f"site_counts =\n{site_counts}")

# %% tags=["starter"]
site_accuracy = ...  # A fraction, to 4 decimals.

# %% tags=["solution"]
# Solution
class_fractions = site_counts / site_counts.sum(axis=1, keepdims=True)
site_accuracy = class_fractions.max(axis=0).sum() / 2
print(f"{site_accuracy:.4f}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# Balanced accuracy weights the classes equally, so each site should predict the class that has the
# larger *fraction* of its members there, which need not be the site's majority. Features that reveal
# the site can reach this score without any biology, so it is the number to beat, and not 50%.

# %% tags=["check"]
# Self-check
control_fractions, case_fractions = (counts / counts.sum() for counts in site_counts)
expected = 0.5 + np.abs(control_fractions - case_fractions).sum() / 4
check(site_accuracy, expected, tolerance=1e-4, hint="Divide each row by its total first.")

# %% [markdown] tags=["exercise"]
# ### Find the error: an effect that is too small
#
# `volume` falls with `years` of age, and is also lower in the cases (`is_case`), by 1.0 at any given
# age. The cases are older. An analyst regresses volume on age alone, and reports the difference between
# the classes' mean residuals. Why does that tend to understate the effect? Estimate it properly, as the
# coefficient of `is_case` in one linear regression of `volume` on both `years` and `is_case`.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 3])
is_case = np.arange(80) % 2
years = exercise_rng.normal(55 + 20 * is_case, 8)
volume = 20 - 0.1 * years - 1.0 * is_case + exercise_rng.normal(0, 0.5, 80)
age_residuals = volume - np.polyval(np.polyfit(years, volume, 1), years)
print(f"is_case, years and volume have shape {volume.shape}")
print(f"analyst's estimate: {age_residuals[1::2].mean() - age_residuals[::2].mean():.4f}")

# %% tags=["starter"]
adjusted_effect = ...  # To 4 decimals, with its sign.

# %% tags=["solution"]
# Solution
adjusted_effect = LinearRegression().fit(np.column_stack([years, is_case]), volume).coef_[1]
print(f"{adjusted_effect:.4f}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# The older subjects are mostly cases, so a line through all the subjects credits age with part of the
# disease's effect, and subtracts it. The joint regression compares the classes at equal ages. It gives
# the same coefficient as removing age from *both* the feature and the label, and then regressing one
# residual on the other.

# %% tags=["check"]
# Self-check
label_residuals = is_case - np.polyval(np.polyfit(years, is_case, 1), years)
expected = age_residuals @ label_residuals / (label_residuals @ label_residuals)
check(adjusted_effect, expected, tolerance=1e-4, hint="Fit both predictors, with an intercept.")

# %% [markdown]
# ## Further reading
#
# - [Saeb et al. (2017)](../book/references.bib#saeb2017) compare splitting by record with splitting by subject in clinical data, and
#   [Hurlbert (1984)](../book/references.bib#hurlbert1984) describes pseudoreplication in experiments.
# - [Leek et al. (2010)](../book/references.bib#leek2010) review batch effects, and [Nygaard et al. (2016)](../book/references.bib#nygaard2016) show how correcting
#   them can exaggerate confidence.
# - [Zech et al. (2018)](../book/references.bib#zech2018) find that a network trained to detect pneumonia can tell which hospital took
#   a radiograph, and can do worse at a new one.
# - [Snoek et al. (2019)](../book/references.bib#snoek2019) compare ways to control for confounders in cross-validated classification, and
#   [Westfall and Yarkoni (2016)](../book/references.bib#westfall2016) explain why a noisy covariate is not enough.
