# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   presets:
#     course: {iterations: 200}
#     small: {iterations: 2, sizes: [4]}
#     unusual: {seed: 7, sizes: [7, 333], true_accuracy: 0.99}
# ---

# %% [markdown]
# # How noisy is an accuracy?
#
# A small test set gives a noisy score, even without
# [data leakage](../book/glossary.md#term-data-leakage)
# ([Larracy et al., 2021](../book/references.bib#larracy2021)).

# %% [markdown] tags=["objectives"]
# - Work out the standard error of an accuracy.
# - Say how it shrinks with the sample size.

# %% [markdown] tags=["remove-cell"]
# **Running this notebook.** It needs Python 3.14 or later and the `smallval` package: run
# `pip install .` in a clone of the book's repository. To change the experiment, edit the parameters
# in the next cell and run all cells, or run `papermill THIS.ipynb out.ipynb -p seed 1`. Click a
# folded cell to see its code.

# %% tags=["parameters"]
seed = 0  # Seed of every random draw.
iterations = 1000  # Simulated studies at each size.
sizes = [10, 40, 160]  # Samples in the test set.
true_accuracy = 0.7  # The classifier's true accuracy.

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
import seaborn as sns
from scipy import stats

from smallval.plots import use_style
from smallval.teaching import check, explorer, figure, parse_list, quiz, say, table

use_style()
sizes = parse_list(sizes, int)
rng = np.random.default_rng(seed)

# %% [markdown]
# ## The experiment

# %% [markdown] tags=["slide"]
# An accuracy $p$ measured on $n$ samples has standard error
#
# $$\sqrt{p(1 - p)/n}.$$

# %%
scores = pd.concat(
    pd.DataFrame({"n": n, "accuracy": rng.binomial(n, true_accuracy, iterations) / n})
    for n in sizes
)
summary = scores.groupby("n").accuracy.agg(["mean", "std"])
table(summary, caption="Mean and standard deviation of the measured accuracy, for each `n`.")

# %% tags=["hide-input"]
sns.lineplot(scores, x="n", y="accuracy", errorbar="sd", marker="o")
figure(
    f"Measured accuracy, with one standard deviation over {iterations} studies.",
    alt="Accuracy against test set size, as a line inside a shaded band.",
)

# %% tags=["remove-input"]
standard_error = summary["std"].iloc[0]
say(f"""
    With {sizes[0]} samples the standard error is **{100 * standard_error:.0f} percentage points**,
    which is {"too large" if standard_error > 0.05 else "small enough"} to compare two models.
""")

# %% tags=["remove-input"]
grid = pd.DataFrame(
    {"n": n, "p": p, "draw": draw, "study": study, "accuracy": rng.binomial(n, p) / n}
    for n in sizes
    for p in (0.6, 0.7, 0.9)
    for draw in range(5)
    for study in ("First", "Second")
)
explorer(
    grid,
    x="n",
    y="accuracy",
    hue="study",
    controls=["p"],
    draw="draw",
    labels={"n": "Test set size", "p": "True accuracy", "accuracy": "Accuracy", "study": "Study"},
    y_format=".0%",
    reference={"Chance": 0.5},
    caption="Two studies of the same classifier.",
)

# %% [markdown]
# ## Takeaways

# %% [markdown] tags=["takeaways"]
# - Four times the sample size halves the standard error.

# %% [markdown]
# ## Quiz

# %% tags=["remove-input"]
quiz(
    "You double the test set. What happens to the standard error?",
    right=("It falls by about 30%", "It goes with one over the square root of `n`."),
    wrong={
        "It halves": "That takes four times the sample size.",
        "Nothing": "The mean is unchanged, but the variance is not.",
    },
)

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### Predict, then run
#
# Guess the standard error for `n_test` test samples, at `true_accuracy`. Then compute it.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 1])
n_test = int(exercise_rng.integers(20, 200))
print(f"{n_test = }, {true_accuracy = }")

# %% tags=["starter"]
error = ...  # To four decimals.

# %% tags=["solution"]
error = np.sqrt(true_accuracy * (1 - true_accuracy) / n_test)
print(f"{error:.4f}")

# %% [markdown] tags=["solution"]
# The variance of a mean is one sample's variance divided by the sample size.

# %% tags=["check"]
expected = stats.binom(n_test, true_accuracy).std() / n_test
check(error, expected, tolerance=1e-4, hint="Take the square root.")

# %% [markdown]
# ## Further reading
#
# [Larracy et al. (2021)](../book/references.bib#larracy2021) compare six validation methods.
