# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   presets:
#     course: {}
#     small: {}
#     unusual:
#       seed: 7
# ---

# %% [markdown]
# # Performance
#
# The book is fast so that you can change a parameter and see what happens. A *peer* is another
# implementation of the same computation. The *speed-up* is the peer's time divided by smallval's in
# the same run, so a value below 1 means that smallval is slower.

# %% [markdown] tags=["remove-cell"]
# **Running this notebook.** It needs Python 3.14 or later and the `smallval` package: run
# `pip install .` in a clone of the book's repository. To change the experiment, edit the parameters
# in the next cell and run all cells, or run `papermill THIS.ipynb out.ipynb -p seed 1`. Click a
# folded cell to see its code.

# %% tags=["parameters", "remove-cell"]
seed = 0  # Unused: this page reads stored timings.

# %% tags=["remove-input"]
import json

import matplotlib.pyplot as plt
import pandas as pd

from smallval.papers import results
from smallval.plots import use_style
from smallval.plots.style import BLUE, ORANGE
from smallval.teaching import figure, say, table

use_style()
stored = {
    group: rows.astype({"note": "str"})
    .fillna({"size": "", "note": ""})
    .eval("speedup = peer_s / ours_s")
    for group, rows in results.load("benchmarks").items()
}
# For each headline: its group, and the start of its feature and of its size.
HEADLINES = {
    "All of the first paper": ("larracy", "All of paper 1", ""),
    "SmallSampleClassifier.fit": ("classifier", "SmallSampleClassifier", "60 × 2,000"),
    "evaluate, nested tuning": ("search", "evaluate", "40 × 50"),
    "evaluate, ten folds": ("engine", "evaluate, nested_10cv", "60 × 50"),
    "assess, SVM": ("assess", "assess, svm", "60 × 2,000"),
    "compare_models, SVMs": ("compare", "", ""),
    "plan_sample_size, SVM": ("plan", "", ""),
    "Boruta": ("boruta", "Boruta", "66"),
    "read_table, CSV": ("assess", "read_table, csv", "60 × 2,000"),
    "One evaluate, with start-up": ("startup", "A script with one evaluate", ""),
    "smallval assess, with start-up": ("startup", "smallval assess", ""),
}


def find_timing(group, feature, size):
    rows = stored[group]
    return rows[rows.feature.str.startswith(feature) & rows["size"].str.startswith(size)].iloc[0]


def format_ratio(ratio):
    return f"{ratio:,.0f}" if ratio >= 9.95 else f"{ratio:#.2g}"


def format_usage(seconds, megabytes=None):
    unit_seconds = {"h": 3600, "s": 1, "ms": 1e-3, "µs": 1e-6}
    unit = next(name for name, length in unit_seconds.items() if seconds >= 0.9995 * length)
    duration = f"{float(f'{seconds / unit_seconds[unit]:.3g}'):,g} {unit}"
    parts = [duration] if pd.isna(megabytes) else [duration, f"{megabytes:.0f} MB"]
    return ", ".join(part.replace(" ", "\N{NO-BREAK SPACE}") for part in parts)


def show_timings(rows, caption=""):
    columns = {
        "benchmark": (rows.feature + ": " + rows["size"]).str.removesuffix(": "),
        "smallval": map(format_usage, rows.ours_s, rows.ours_mb, strict=True),
        "peer": rows.peer,
        "peer's time": map(format_usage, rows.peer_s, rows.peer_mb, strict=True),
        "speed-up": rows.speedup.map(format_ratio),
    }
    notes = {"note": rows.note} if any(rows.note) else {}
    table(pd.DataFrame(columns | notes), caption)


headlines = pd.DataFrame([find_timing(*key) for key in HEADLINES.values()])
headlines = headlines.assign(feature=list(HEADLINES)).sort_values("speedup", ascending=False)

_, ax = plt.subplots(figsize=(6.4, 4), layout="constrained")
colors = [BLUE if speedup > 1 else ORANGE for speedup in headlines.speedup]
bars = ax.barh(headlines.feature, headlines.speedup - 1, left=1, color=colors)
ax.bar_label(bars, [f"{format_ratio(speedup)}×" for speedup in headlines.speedup], padding=3)
ax.axvline(1, color="black", linewidth=0.8)
ax.set(xscale="log", xlim=(0.05, 4000), xlabel="speed-up over the peer (log scale)")
ax.xaxis.set_major_formatter("{x:,g}")
ax.yaxis.set(inverted=True)
ax.grid(False, axis="y")
figure(
    "Speed-up on the headline tasks. Bars to the left of 1 are tasks where smallval is slower.",
    alt="A bar chart of speed-ups on a log scale. Computation is faster than the peers by one to "
    "three orders of magnitude, while reading a file and starting up are slower.",
)
show_timings(
    headlines.assign(note="", ours_mb=None, peer_mb=None).reset_index(drop=True),
    "The headline timings. Sizes are samples × features.",
)

# %% [markdown]
# ## All timings
#
# Each table gives the time and, where it was measured, the peak memory.

# %% tags=["hide-cell"]
CAPTIONS = {
    "larracy": "The first paper",
    "assess": "Assessing a study, and reading its table",
    "compare": "Comparing models",
    "plan": "Planning a study",
    "classifier": "The default classifier",
    "search": "Tuning",
    "boruta": "Boruta",
    "selection": "The other selectors",
    "engine": "Validation, the SVM and the splitters",
    "startup": "Start-up",
    "interfaces": "Commands, notebooks and parallel workers",
}
for group, caption in CAPTIONS.items():
    show_timings(stored[group], caption)

scaling = stored["scaling"]
usual = scaling.drop_duplicates("feature")
columns = {usual.peer[0]: map(format_usage, usual.peer_s, usual.peer_mb, strict=True)}
for size, rows in scaling.groupby("size", sort=False):
    columns[size] = map(format_usage, rows.ours_s, rows.ours_mb, strict=True)
table(
    pd.DataFrame({"call": usual.feature.tolist()} | columns),
    "Every public function on a real table, and with ten times the samples or the features",
)

# %% [markdown]
# ## What bounds the speed
#
# - **Start-up:** importing numba costs about what `evaluate` saves by importing neither pandas nor
#   `scipy.stats`. The first call after installation compiles the kernels that it needs, which are then
#   cached on disk. `make kernels` and `smallval lab` compile them ahead.
# - **The first paper:** over half of the time is exact SVM fits, mostly in the bootstrap and
#   leave-one-out. A fit takes about 11 iterations to find the samples on its margin, and each iteration
#   reads every sample. Most of the rest is Python overhead, spread over many small NumPy calls.
# - **Boruta:** adding each sample to each candidate feature's histogram, which does not vectorise. R's
#   fixed cost per forest matters less as the sample size grows, so the speed-up falls.
# - **`assess`, `compare_models` and `plan_sample_size`:** the model's fits. The default model solves
#   kernel systems, so ten times the samples take 20 to 30 times as long. Leave-one-out, QVT and Boruta
#   also do more than linear work in the samples. A third-party model runs at its own speed, in parallel.
# - **Reading a table:** pandas only parses. smallval also validates every cell, sorts every column and
#   compares every pair of rows, to find stray words, copies of the label and repeated subjects.
# - **Splitting with `groups`:** with thousands of long or text IDs, one sort dominates in both
#   smallval and scikit-learn, so a single holdout takes about as long as `GroupShuffleSplit`, which
#   does not stratify.
#
# ## Method
#
# - The machines are shared and virtual, and their speed drifts by up to a factor of two, so compare
#   times only within a row. smallval and its peer run in interleaved rounds, and the tables give the
#   means. A speed-up can still vary by 25% between runs, and by nearly a factor of two on another
#   processor.
# - Function calls are CPU time on one core, with the kernels compiled and no cached results.
#   Commands, scripts and notebooks are the wall time of whole processes, imports included. Their
#   memory is the peak of the largest process.
# - Sizes reach 5,000 samples, 100,000 features and 200 selected features, with $C$ from 0.01 to 100.
#   We claim no speed-up beyond those limits. The real table is part of the gina_agnostic benchmark,
#   with classes, groups, missing values and categories added where a row names them.
# - Peers use their default settings. An unscaled `SVC` is compared with `LinearSVM`, and the
#   default classifier of `evaluate` with a pipeline that standardises too.
# - On the first paper the peers would take hours. They run five splits of every validation method
#   at every discriminability level and sample size, and one fit for every step of forward
#   selection, and their time is extrapolated. "Bare libsvm" is `SVC`'s solver without
#   scikit-learn's input validation.

# %% tags=["remove-input"]
provenance = json.loads((results.STORED / "benchmarks" / results.PROVENANCE).read_bytes())
environments = pd.Series(provenance["parameters"]["environments"])
measurements = [
    f"{environment} ({', '.join(members.index)})"
    for environment, members in environments.groupby(environments)
]
versions = ", ".join(f"{name} {number}" for name, number in provenance["versions"].items())
say(f"The groups were timed with {'; '.join(measurements)}. The last run used {versions}.")

# %% [markdown]
# To repeat the measurements on Linux:
#
# ```bash
# make bench                             # every group: about 40 minutes
# make bench ARGS=engine                 # one group; the others keep their timings
# make bench ARGS="search --no-store"    # print the timings and store nothing
# make bench ARGS="boruta --data DIR"    # on the second paper's data sets
# ```
#
# The comparisons with R need `Rscript`, with the packages Boruta and glmnet.
