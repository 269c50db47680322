# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
#   presets:
#     course:
#       iterations: 15
#       sizes:
#       - 10
#       - 20
#       - 40
#       - 70
#       - 100
#       - 200
#       - 400
#     small:
#       iterations: 2
#       k: 1
#       n_features: 10
#       pilot: 14
#       sizes:
#       - 10
#       - 12
#       - 14
#       - 16
#     unusual:
#       C: 0.1
#       bootstrap_samples: 7
#       effects:
#       - 1.5
#       - 0.3
#       folds: 3
#       iterations: 5
#       k: 33
#       pilot: 200
#       seed: 7
#       sizes:
#       - 333
#       - 21
#       - 77
#       - 121
#       target: 0.99
# ---

# %% [markdown]
# # Learning curves and sample size forecasts
#
# Your pilot study has 100 samples and a middling accuracy. The funder asks what 600 would give, and
# how many you need to reach 80%. You cannot collect them to find out. But you can *remove* samples,
# watch the accuracy fall, and run the film backwards.
#
# That is the last experiment of [Larracy et al. (2021)](../book/references.bib#larracy2021). We repeat it, and look closely at a detail
# that papers seldom report: how the curve was fitted.

# %% [markdown] tags=["objectives"]
# - Measure a learning curve, and fit an inverse power law to it.
# - Score a forecast, and compare it with simple baselines.
# - Explain how the fitting method can change which validator forecasts best.
# - Say what one pilot study can tell you about the Bayes accuracy and the required sample size.

# %% [markdown] tags=["remove-cell"]
# **Running this notebook.** It needs Python 3.14 or later and the `smallval` package: run
# `pip install .` in a clone of the book's repository. To change the experiment, edit the parameters
# in the next cell and run all cells, or run `papermill THIS.ipynb out.ipynb -p seed 1`. Click a
# folded cell to see its code.

# %% tags=["parameters"]
seed = 0  # Seed of every random draw.
pilot = 100  # Curves are fitted up to this sample size, and forecast beyond it.
target = 0.8  # The accuracy that the funder asks for.
effects = []  # Effect sizes of the informative features; empty for the paper's 0.1, 0.2, ..., 1.0.
n_features = 50  # Number of features, including the informative ones.
selector = "ttest"  # Feature selector: ttest, mrmr or sfs. The last two are slow at full scale.
k = 10  # Number of features to select.
classifier = "svm"  # svm, lda, logistic, naive_bayes or forest. Run forest only at a small scale.
C = 1.0  # Inverse regularisation strength of svm, logistic and sfs.
folds = 10  # Number of folds in k-fold cross-validation.
bootstrap_samples = 50  # Number of bootstrap resamples.
iterations = 100  # Number of replicates, each a whole learning curve.
# Sample sizes at which each learning curve is measured.
sizes = [10, 20, 30, 40, 50, 60, 70, 80, 90, 100, 150, 200, 250, 300, 350, 400, 450, 500, 550, 600]

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from scipy import optimize, stats
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import smallval as sv
from smallval.papers import larracy
from smallval.papers.estimators import make_classifier, make_selector
from smallval.plots import use_style
from smallval.plots import validation as plot
from smallval.plots.validation import get_label, get_level_label
from smallval.teaching import check, explorer, figure, parse_list, quiz, say, table
from smallval.teaching.phrases import average_iterations, choose_by_sign, format_points, join_words

use_style()
sizes = sorted(parse_list(sizes, int))
effects = parse_list(effects, float)
rng = np.random.default_rng(seed)
if not 3 <= sum(size <= pilot for size in sizes) < len(sizes):
    raise ValueError(f"sizes must have three values up to pilot={pilot}, and at least one above it")
if iterations < 2 or not 0.5 < target < 1:
    raise ValueError("iterations must be at least 2, and target between 0.5 and 1")
if not 2 <= folds <= sizes[0]:
    raise ValueError(f"folds={folds} must be from 2 to the smallest of sizes, {sizes[0]}")

# %% [markdown]
# ## One learning curve
#
# Take a few samples of each class, and estimate the accuracy by [cross-validation](../book/glossary.md#term-cross-validation). Add some
# more samples and estimate it again, selecting the features afresh in every split. Accuracy as a
# function of [sample size](../book/glossary.md#term-sample-size) is called a [learning curve](../book/glossary.md#term-learning-curve).
#
# In a simulation we can measure the curve of the large study as well as that of the
# [pilot study](../book/glossary.md#term-pilot-study). We hold out the large study's points, and use them only to score the forecast.

# %%
level = effects or "varying"
data = sv.simulate(max(sizes), level, n_features, rng=rng)
options = {
    "cv": sv.StratifiedFolds(folds),
    "selector": make_selector(selector, k, C),
    "classifier": make_classifier(classifier, C),
}
curve = pd.Series(
    {n: sv.evaluate(data.X[:n], data.y[:n], rng=rng, **options).accuracy for n in sizes}
)
pilot_sizes = curve.index[curve.index <= pilot].to_numpy()
future_sizes = curve.index[curve.index > pilot].to_numpy()

# %% [markdown] tags=["slide"]
# Each new sample helps a little less than the one before, and at no sample size can the true
# accuracy exceed the [Bayes accuracy](../book/glossary.md#term-bayes-accuracy). The usual model
# with that shape is the inverse power law
# ([Figueroa et al., 2012](../book/references.bib#figueroa2012)):
#
# $$\text{accuracy}(n) = (1 - a) - b\,n^{c}.$$
#
# If $c < 0$, the curve rises towards the asymptote $1 - a$. Then $b$ sets how far below the
# asymptote it starts, and $c$ how quickly the gap closes.

# %% [markdown]
# We fit the three parameters to the pilot study's points by least squares, with $a$ between 0 and 1
# and $b$ positive, as in the paper. For now we also keep $c$ negative. We do it first with SciPy's
# general optimiser, and then with `sv.fit_power_law`.


# %%
def compute_residuals(parameters):
    a, b, c = parameters
    return (1 - a) - b * pilot_sizes**c - curve[pilot_sizes].to_numpy()


bounds = ([0, 0, -6], [1, np.inf, 0])
by_hand = optimize.least_squares(compute_residuals, [0.2, 1, -0.5], bounds=bounds).x
law = sv.fit_power_law(pilot_sizes, curve[pilot_sizes])
for name, parameters in {"SciPy": by_hand, "smallval": law}.items():
    squared_error = np.sum(compute_residuals(parameters) ** 2)
    print(f"{name:9} 1 - a = {1 - parameters[0]:.0%}, squared error = {squared_error:.3f}")

# %% [markdown]
# The fitted law is a function that takes any sample size, so it forecasts by extrapolation.

# %%
n_max = max(sizes)
print(f"at n = {n_max}: forecast {law(n_max):.1%}, observed {curve[n_max]:.1%}")

# %% tags=["hide-input"]
k_fold = f"nested_{folds}cv"
k_fold_style = plot.assign_styles([k_fold])[k_fold]
dense_sizes = np.geomspace(min(sizes), n_max, 200)
(ax,) = plot.make_panels([""])
plot.plot_observed_curve(ax, curve, pilot, k_fold_style)
ax.plot(dense_sizes, law(dense_sizes), color=k_fold_style.color, label="power law")
plot.plot_reference_line(ax, data.bayes_accuracy, "Bayes accuracy")
ax.set(ylabel="estimated accuracy")
plot.add_legend(ax, 4)
figure(
    f"""One study's learning curve, by {get_label(k_fold)} cross-validation;
    {get_level_label(level)}. The law is fitted to the points up to n = {pilot}.""",
    alt="Filled points with a curve fitted through them, which continues past a row of open points.",
)

# %% [markdown]
# Look at what the fit has to work with. The points at the left, which decide how the curve bends,
# are estimated from the fewest samples and have the highest [variance](../book/glossary.md#term-variance). Nor are the points
# independent: each data set contains the one before it, so a few lucky samples raise a whole
# stretch of the curve. That is also how a run of estimates can lie above the Bayes accuracy, which
# limits only the true accuracy.
#
# ## Fitted learning curves
#
# The paper leaves $c$ unconstrained, and names no algorithm. That allows more than one reading, so
# we compare three fitting methods, or *fitters*.
#
# - **Constrained** finds the best curve with $c < 0$, so that it converges as the authors intend.
# - **Global** finds the best curve with $c$ of either sign, as they state. With $c > 0$ the curve
#   falls without limit.
# - **Local** also leaves $c$ unconstrained, but starts from a rising curve and stops at the nearest
#   minimum, as a general optimiser does.
#
# One [replicate](../book/glossary.md#term-replicate) of this experiment is one learning curve. The next function fits its first
# points, and scores the forecast $f(n)$ against the estimates $\hat A(n)$ at the $m$ larger sizes.
# The paper's score is the root mean squared error ([RMSE](../book/glossary.md#term-rmse)),
#
# $$\text{RMSE} = \sqrt{\frac{1}{m} \sum_{i=1}^{m} \bigl(f(n_i) - \hat A(n_i)\bigr)^2}.$$
#
# Edit the function, for example to leave the noisiest points out of the fit, and the results below
# will follow.

# %% tags=["definition"]
from smallval import fit_power_law


def score_forecast(n, accuracy, pilot, fitter):
    """Fit one learning curve up to the sample size `pilot`, and score its forecast of the rest."""
    is_fitted = n <= pilot
    is_held_out = n > pilot
    law = fit_power_law(n[is_fitted], accuracy[is_fitted], fitter)
    errors = law(n[is_held_out]) - accuracy[is_held_out]
    rmse = (errors**2).mean() ** 0.5
    return {"a": law.a, "b": law.b, "c": law.c, "rmse": rmse, "bias": errors.mean()}


# %% [markdown]
# The curves come from the experiment of [chapter 4](04_validators.ipynb), which measured one for
# each [validator](../book/glossary.md#term-validator) and iteration. `larracy.validators` runs that chapter's design, and reuses
# its results if they are cached. `larracy.run_forecasts` applies our function to every curve.

# %%
estimates = larracy.validators(
    [level],
    sizes=sizes,
    iterations=iterations,
    n_features=n_features,
    selector=selector,
    k=k,
    classifier=classifier,
    C=C,
    folds=folds,
    bootstrap_samples=bootstrap_samples,
    seed=seed,
)
fitters = ["constrained", "global", "local"]
forecasts = larracy.run_forecasts(score_forecast, estimates, pilot=pilot, fitters=fitters)

# %% [markdown]
# For the rest of the chapter we arrange both tables with one row per curve. Where a single choice is
# needed, we take the first fitter and the validator that the authors recommend, nested k-fold
# cross-validation.

# %%
observed = estimates.pivot(index=["validator", "iteration"], columns="n", values="accuracy")
fits = forecasts.set_index(["fitter", "validator", "iteration"]).sort_index()

validators = estimates.validator.unique().tolist()
main_validator = f"nested_{folds}cv" if f"nested_{folds}cv" in validators else validators[-1]
main_fitter = fitters[0]


def predict_curves(validator, n):
    """Evaluate each replicate's fitted law at the sample sizes `n`."""
    parameters = fits.loc[(main_fitter, validator), ["a", "b", "c"]]
    return pd.DataFrame([sv.PowerLaw(*row)(n) for row in parameters.values], parameters.index, n)


# %% tags=["hide-input"]
def fit_curve(accuracy, pilot, fitter):
    """Return the power law that `score_forecast` fits to a Series indexed by sample size."""
    fit = score_forecast(accuracy.index.to_numpy(), accuracy.to_numpy(), pilot, fitter)
    return sv.PowerLaw(fit["a"], fit["b"], fit["c"])


styles = plot.assign_styles(validators)
axes = plot.make_panels([get_label(name) for name in validators], 3, 2.4, sharex=True, sharey=True)
for ax, name in zip(axes, validators, strict=True):
    mean_curve = observed.loc[name].mean()
    band = predict_curves(name, dense_sizes).quantile([0.1, 0.9]).to_numpy()
    ax.fill_between(dense_sizes, *band, color=styles[name].color, alpha=0.2, linewidth=0)
    for fitter, linestyle in zip(fitters, ["-", "-."], strict=False):
        fitted = fit_curve(mean_curve, pilot, fitter)(dense_sizes)
        ax.plot(dense_sizes, fitted, linestyle, color="black", linewidth=1, label=f"{fitter} fit")
    plot.plot_observed_curve(ax, mean_curve, pilot, styles[name])
    ax.set(xticks=[min(sizes), pilot_sizes[-1], n_max], ylabel="estimated accuracy")
    ax.label_outer()
axes[0].set(ylim=(min(0.35, observed.groupby("validator").mean().min(axis=None) - 0.03), 1.01))
plot.add_legend(axes[0], 4)
figure(
    f"""The experiment of the paper's Fig. 3. Points are means of {iterations} replicates, and lines
    are fitted to the filled points. The band contains the middle 80% of the {main_fitter} fits to
    single replicates.""",
    alt="A panel for each validator, of a mean learning curve with fitted lines and a band.",
)

# %% [markdown]
# The power law assumes a curve that rises. But [selection bias](../book/glossary.md#term-selection-bias) is largest where the sample
# size is smallest, so a [non-nested](../book/glossary.md#term-non-nested) curve can fall at first. Given a falling curve, the
# constrained fitter can do no better than a flat line, while the global fitter follows it down and
# keeps going.

# %% tags=["remove-input"]
falling = ((fits.c > 0) & (fits.b > 0)).groupby(["fitter", "validator"]).mean()
most_fitter, most_validator = falling.idxmax()
if falling.max() == 0:
    say("No fitted curve falls in this run.")
else:
    start, end = observed.loc[most_validator, pilot_sizes[[0, -1]]].mean()
    least_validator = falling[most_fitter].idxmin()
    say(f"""
        The mean {get_label(most_validator)} curve goes from {start:.0%} at n = {pilot_sizes[0]} to
        {end:.0%} at n = {pilot_sizes[-1]}. The {most_fitter} fit falls in **{falling.max():.0%}** of
        its replicates, and in {falling[most_fitter, least_validator]:.0%} of those of
        {get_label(least_validator)}.
    """)

# %% [markdown]
# A mean curve is far smoother than any curve that you will measure. The explorer shows single
# replicates. Draw a few, and see how large the pilot study must be before the forecast settles.

# %% tags=["remove-input"]
candidates = sizes[2:-1]
pilot_choices = sorted({pilot_sizes[-1], *candidates[:: max(len(candidates) // 3, 1)][:3]})
lines = {}
for name in dict.fromkeys([main_validator, validators[0]]):
    for iteration, accuracy in observed.loc[name].head(8).iterrows():
        for size in pilot_choices:
            key = get_label(name), iteration, size
            lines[*key, "observed"] = accuracy
            for fitter in fitters[:2]:
                fitted = fit_curve(accuracy, size, fitter)(accuracy.index)
                lines[*key, f"{fitter} fit"] = pd.Series(fitted, accuracy.index)
grid = pd.concat(lines, names=["validator", "iteration", "pilot", "curve"])
explorer(
    grid.rename("accuracy").reset_index(),
    x="n",
    y="accuracy",
    hue="curve",
    controls=["validator", "pilot"],
    draw="iteration",
    start={"pilot": pilot_sizes[-1]},
    labels={
        "n": "Sample size",
        "accuracy": "Accuracy",
        "curve": "Curve",
        "validator": "Validator",
        "pilot": "Fitted up to n",
    },
    y_format=".0%",
    y_limits=(0, 1),
    reference={"Bayes accuracy": data.bayes_accuracy},
    log_x=True,
    caption="One replicate's learning curve, and the power laws fitted to its first points. "
    "Where the two fits agree, one hides the other.",
)

# %% [markdown]
# ## Which validator forecasts best?
#
# As in the paper, each forecast is scored against the same validator's own later estimates. The
# authors find that the nested bootstrap forecasts best, and that the non-nested validators forecast
# worst, by falling far short at the larger sizes.

# %%
rmse = forecasts.pivot(index=["fitter", "iteration"], columns="validator", values="rmse")
mean_rmse = rmse.groupby("fitter").mean()

# %% tags=["hide-input"]
axes = plot.make_panels([f"{fitter} fit" for fitter in fitters], 3, 2.4, sharex=True, sharey=True)
for ax, fitter in zip(axes, fitters, strict=True):
    rows = fits.loc[fitter].loc[validators].reset_index()
    plot.plot_intervals(ax, rows, "rmse", "validator", "validator")
axes[0].figure.supxlabel("forecast RMSE (percentage points)", fontsize="medium")
figure(
    f"""Mean RMSE of the forecasts beyond n = {pilot} under each fitter, with 95% confidence
    intervals.""",
    alt="A dot plot for each fitter, of each validator's forecast error with its interval.",
)

# %% tags=["remove-input", "slide"]
ranking = pd.DataFrame(
    {"best": mean_rmse.idxmin(axis=1), "worst": mean_rmse.idxmax(axis=1)}, fitters
).map(get_label)
ranking.loc["the paper"] = ["nested bootstrap", "the non-nested two"]
table(ranking.rename_axis("fitter"), "The validators with the lowest and the highest mean RMSE.")
most_affected = (mean_rmse.max() - mean_rmse.min()).idxmax()
by_fitter = [f"{100 * mean_rmse[most_affected][fitter]:.1f} ({fitter})" for fitter in fitters]
if "nested_bootstrap" in validators:
    bootstrap_rmse = format_points(average_iterations(rmse.nested_bootstrap[main_fitter]))
    say(f"""
        Under the {main_fitter} fit, the nested bootstrap's mean RMSE is **{bootstrap_rmse}**. The
        paper reports 5.18.
    """)
say(f"""
    The fitter matters most for {get_label(most_affected)}, whose mean RMSE on the very same curves
    is {join_words(by_fitter)} percentage points.
""")

# %% [markdown]
# A low forecast error is no reason to use a non-nested validator. A flat line through its curve
# comes out right only when the selection bias happens to equal the gain from more samples. With the
# low discriminability of chapter 4, it does not.
#
# The paper also reports that the nested bootstrap is not significantly better than the two kinds of
# nested cross-validation, without naming its test. Every validator saw the same data, so we use a
# paired t-test. We make one comparison for each other validator, and multiply each [p-value](../book/glossary.md#term-p-value)
# by the number of comparisons. That is Bonferroni's correction for [multiple testing](../book/glossary.md#term-multiple-testing).

# %%
reference = "nested_bootstrap" if "nested_bootstrap" in rmse else rmse.columns[-1]
excess_rmse = rmse.drop(columns=reference).sub(rmse[reference], axis=0)
p_values = excess_rmse.groupby("fitter").agg(lambda excess: stats.ttest_1samp(excess, 0).pvalue)
adjusted_p_values = (p_values * excess_rmse.shape[1]).clip(upper=1)


# %% tags=["remove-input"]
def format_test(fitter, validator):
    difference = f"{100 * excess_rmse[validator][fitter].mean():z.1f}".replace("-", "−")
    p_value = adjusted_p_values.fillna(1)[validator][fitter]
    # Rounding down keeps a p-value on its own side of 0.05.
    p_text = "< 0.01" if p_value < 0.01 else f"= {np.floor(100 * p_value) / 100:.2f}"
    return f"{difference} (p {p_text})"


compared = [name for name in validators if name != reference]
tests = {fitter: [format_test(fitter, name) for name in compared] for fitter in fitters}
table(
    pd.DataFrame(tests, pd.Index(map(get_label, compared), name="validator")),
    f"""Mean RMSE minus that of {get_label(reference)} (percentage points), with the adjusted
    p-value.""",
)
if main_validator != reference:
    significant = [fitter for fitter in fitters if adjusted_p_values[main_validator][fitter] < 0.05]
    conclusion = (
        f"differs significantly from {get_label(reference)} under the {join_words(significant)} fit"
        if significant
        else f"does not differ significantly from {get_label(reference)} under any fitter"
    )
    excess = average_iterations(excess_rmse[main_validator][main_fitter])
    say(f"""
        At the 5% level, {get_label(main_validator)} {conclusion}. Under the {main_fitter} fit, the
        difference is {format_points(excess)}.
    """)

# %% [markdown]
# A large p-value does not show that two methods are equally good. The confidence interval says
# more, because it bounds how different they could be.
#
# ## Baselines
#
# An error means little without a [baseline](../book/glossary.md#term-baseline), so we set two beside the power law. The
# *no-change* forecast says that more samples will make no difference, and repeats the pilot study's
# last estimate. The *oracle* knows the mean curve of all the other replicates, which no real study
# could. It errs only because the held-out estimates are themselves noisy.

# %%
curves = observed.loc[main_validator]  # One row per replicate, and one column per sample size.
held_out = curves[future_sizes]
mean_of_others = (held_out.sum() - held_out) / (iterations - 1)
forecast_errors = {
    "power law": predict_curves(main_validator, future_sizes) - held_out,
    "no change": held_out.rsub(curves[pilot_sizes[-1]], axis=0),
    "oracle": mean_of_others - held_out,
}

# %% tags=["remove-input", "slide"]
scores = {name: np.sqrt((errors**2).mean(axis=1)) for name, errors in forecast_errors.items()}
summary = {
    name: {
        "RMSE": format_points(average_iterations(scores[name]), ""),
        "bias": format_points(average_iterations(errors.mean(axis=1)), ""),
    }
    for name, errors in forecast_errors.items()
}
table(
    pd.DataFrame(summary).T.rename_axis("forecast"),
    f"""Error in forecasting the {get_label(main_validator)} estimates (percentage points, with 95%
    confidence intervals). The power law uses the {main_fitter} fit.""",
)
excess = average_iterations(scores["power law"] - scores["no change"])
outcome = choose_by_sign(excess, "did worse than", "beat", "did not clearly beat")
say(f"""
    The power law **{outcome}** the no-change forecast. Its RMSE minus the baseline's is
    {format_points(excess)}.
""")

# %% [markdown]
# This is a trade-off between [bias](../book/glossary.md#term-bias) and variance. The no-change forecast is biased downwards
# by whatever is still to be learnt. The power law tries to remove that bias, and pays in variance,
# because it extrapolates the pilot study's noise along with its trend.
#
# ## The asymptote and the required sample size
#
# The paper recommends the fitted curve for two tasks: to estimate the best achievable accuracy, and
# the sample size needed to reach it. The first is the asymptote, $1 - a$. It equals the Bayes
# accuracy only if the pipeline can learn the best classifier, which it cannot if, say, it selects
# too few features. For the second, we follow each fitted curve until it meets the funder's target.

# %%
asymptotes = 1 - fits.a[main_fitter, main_validator]
meets_target = predict_curves(main_validator, np.arange(10, 10_001, 10)) >= target
required_sizes = meets_target.idxmax(axis=1).where(meets_target.any(axis=1), np.inf)

# %% tags=["hide-input"]
left, right = plot.make_panels(["Asymptote", f"Sample size required for {target:.0%}"], height=2.5)
asymptote_rows = asymptotes.to_frame("1 − a").assign(validator=main_validator)
plot.plot_histograms(left, asymptote_rows, "1 − a", "validator", step=0.025)
left.axvline(data.bayes_accuracy, color="black", linestyle=":")
left.set(xlim=(min(0.5, asymptotes.min()) - 0.02, 1.02))
bin_edges = [0, 50, 100, 200, 400, 1000, 10_000, np.inf]
bin_labels = ["up to 50", "to 100", "to 200", "to 400", "to 1,000", "to 10,000", "more, or never"]
counts = pd.cut(required_sizes, bin_edges, labels=bin_labels).value_counts(sort=False)
right.barh(bin_labels, counts, color=styles[main_validator].color, alpha=0.7)
right.set(xlabel="replicates", ylim=(6.6, -0.6))
right.grid(False)
figure(
    f"""What {iterations} pilot studies of the same problem tell the funder, with
    {get_label(main_validator)} estimates and the {main_fitter} fit. The dotted line is the Bayes
    accuracy.""",
    alt="A histogram of fitted asymptotes, and a bar chart of the forecast sample sizes.",
)

# %% tags=["remove-input"]
is_near = (asymptotes - data.bayes_accuracy).abs() < 0.05
true_curve = estimates.groupby("n").model_accuracy.mean()
sufficient_size = true_curve.index[true_curve >= target].min()
if np.isnan(sufficient_size):
    actual = f"The mean true accuracy does not reach {target:.0%} at any of our sample sizes."
else:
    is_close = required_sizes.between(sufficient_size / 2, 2 * sufficient_size)
    actual = (
        f"Among our sample sizes, the mean true accuracy first reaches {target:.0%} at "
        f"n = {sufficient_size}, and {is_close.mean():.0%} of the pilot studies forecast that to "
        "within a factor of two."
    )
say(f"""
    The Bayes accuracy is {data.bayes_accuracy:.0%}. The asymptote is within five percentage points
    of it in **{is_near.mean():.0%}** of the pilot studies, and above 99.5% in
    {(asymptotes > 0.995).mean():.0%}. {actual} In {np.isinf(required_sizes).mean():.0%}, the fitted
    curve is still below the target at n = 10,000.
""")

# %% [markdown]
# The asymptote is hard to estimate because it describes the curve at infinity. Over a short range
# of sample sizes, a slow rise to 100% and a quick rise to 80% can look alike, so a small change in
# the points can move $a$ a long way. The last two exercises measure this sensitivity.
#
# ## In your own study
#
# Do draw the curve, with [nested](../book/glossary.md#term-nested) estimates, as the authors advise. `sv.learning_curve`
# measures one from any table, and averaging it over several seeds removes the effect of the order
# of the samples. Whether the curve is still rising is worth knowing.
#
# If you extrapolate it, keep $c$ negative, say how you fitted it, and do not go far. Never quote
# the asymptote or a required sample size without its uncertainty.
# [Chapter 12](12_forecasts.ipynb) looks for a better forecast, and gives it an interval.
#
# ## Takeaways

# %% tags=["takeaways", "remove-input"]
say(f"""
    - Judge a forecast against a baseline. From n = {pilot_sizes[-1]}, the power law's RMSE was
      {100 * scores["power law"].mean():.1f} percentage points, and it {outcome} the no-change
      forecast.
    - The fitter is part of the method. The mean RMSE of {get_label(most_affected)} was between
      {100 * mean_rmse[most_affected].min():.1f} and {100 * mean_rmse[most_affected].max():.1f}
      percentage points, depending on the fitter.
    - The asymptote is an extrapolation to infinity. It was within five percentage points of the
      Bayes accuracy in {is_near.mean():.0%} of the pilot studies.
""")

# %% [markdown]
# ## Quiz

# %% tags=["remove-input"]
quiz(
    "Your learning curve falls from 90% at n = 10 to 70% at n = 100. What do you check first?",
    right=(
        "Whether there is data leakage",
        "Selection bias is largest at the smallest sample sizes, and then fades.",
    ),
    wrong={
        "Which power law fits it best": "A good fit would only extrapolate the artefact.",
        "Whether to stop at n = 10": "More samples from one population seldom make a model worse. "
        "It is the bias of the estimate that is falling.",
    },
)
quiz(
    "A power law fits your pilot study closely, with `a = 0`. What is the Bayes accuracy?",
    right=(
        "Unknown: the curve has not yet shown where it levels off",
        "The fit has reached its bound, which is a sign that the points do not determine `a`.",
    ),
    wrong={
        "100%": "Many pilot studies say so for problems whose Bayes accuracy is far lower.",
        "Unknown, because this fit shows leakage": "Nested curves often give this fit. Non-nested "
        "ones tend to be flat or to fall.",
    },
)
quiz(
    "Two forecasting methods do not differ significantly. Are they equally good?",
    right=(
        "Only if the confidence interval for their difference is narrow",
        "A large p-value may mean a small difference, or only a noisy comparison.",
    ),
    wrong={
        "Yes": "Failing to show a difference is not showing that there is none.",
        "No, the one with the lower mean error is better": "That order may reverse next time.",
    },
)

# %% [markdown]
# ## Exercises

# %% [markdown] tags=["exercise"]
# ### Find the leak: a promising curve
#
# This pilot study has low discriminability, and a Bayes accuracy of 56%. Its author selected the
# features once, "to keep the curve comparable across sizes", and then cross-validated at each size.
# Find the leakage. Then forecast the accuracy at n = 600 without it, keeping the same `steps`,
# the default classifier and `rng=seed`. `sv.learning_curve` takes a `selector`.

# %% tags=["starter"]
weak = sv.simulate(100, "low", 500, rng=np.random.default_rng([seed, 1]))
steps = range(20, 101, 10)
X_selected = sv.TTest(10).fit_transform(weak.X, weak.y)
promising = sv.learning_curve(X_selected, weak.y, steps, rng=seed)
print(f"{weak.X.shape = }, {steps = }")
print(f"forecast at n = 600: {sv.fit_power_law(promising.n, promising.accuracy)(600):.0%}")

# %% tags=["starter"]
nested_forecast = ...  # A fraction, to four decimals.

# %% tags=["solution"]
# Solution
nested = sv.learning_curve(weak.X, weak.y, steps, selector=sv.TTest(10), rng=seed)
nested_forecast = sv.fit_power_law(nested.n, nested.accuracy)(600)
print(f"forecast at n = 600: {nested_forecast:.4f}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# The features were selected on all 100 samples, so every test sample at every size helped to choose
# them. This leakage need not reveal itself by a falling curve: the classifier gets better at using
# the lucky features as it sees more of the samples that made them lucky. The nested forecast still
# has a high variance, and may land well away from 56%.

# %% tags=["check"]
# Self-check
pipeline = make_pipeline(sv.TTest(10), StandardScaler(), sv.LinearSVM())
points = sv.learning_curve(weak.X, weak.y, steps, classifier=pipeline, rng=seed)
expected = sv.fit_power_law(points.n, points.accuracy)(600)
check(nested_forecast, expected, tolerance=1e-4, hint="Give `learning_curve` the `selector`.")

# %% [markdown] tags=["exercise"]
# ### Predict, then run: the last few points
#
# `known` is an exact learning curve, $(1 - a) - b\,n^c$, with an asymptote of 85%. Solve it for $n$,
# to find the sample sizes required for 80% and for 84%. Before you do, guess how many times larger
# the second is.

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 2])
known = sv.PowerLaw(a=0.15, b=round(exercise_rng.uniform(0.6, 1.2), 3), c=-0.5)
print(known)

# %% tags=["starter"]
sizes_needed = ...  # Two sample sizes, to the nearest integer: for 80%, then for 84%.

# %% tags=["solution"]
# Solution
sizes_needed = [((1 - known.a - goal) / known.b) ** (1 / known.c) for goal in (0.80, 0.84)]
print(np.round(sizes_needed))

# %% [markdown] tags=["solution"]
# **Explanation**
#
# Twenty-five times. With $c = -1/2$, cutting the gap to a fifth takes $5^2$ times the samples. By
# the same arithmetic, a small error in the fitted asymptote is a huge error in the required sample
# size.

# %% tags=["check"]
# Self-check
expected = [optimize.brentq(lambda n, goal=goal: known(n) - goal, 1, 1e6) for goal in (0.80, 0.84)]
check(sizes_needed, expected, tolerance=1, hint="The gap to the asymptote is b * n**c.")

# %% [markdown] tags=["exercise"]
# ### One prediction changes
#
# The points `exact` lie on the power law `curve`. The first comes from ten samples, so one more
# correct prediction would raise it by 0.1. Make that change, and fit again with `sv.fit_power_law`.
# How far does the asymptote, $1 - a$, move?

# %% tags=["starter"]
exercise_rng = np.random.default_rng([seed, 3])
a, b = exercise_rng.uniform([0.12, 1.0], [0.2, 1.3]).round(4).tolist()
curve = sv.PowerLaw(a=a, b=b, c=-0.5)
exact_sizes = np.arange(10, 101, 10)
exact = curve(exact_sizes)
print(f"{curve = }\n{exact_sizes = }\nexact = {exact.round(3)}")

# %% tags=["starter"]
asymptote_change = ...  # New minus old, as a fraction to four decimals.

# %% tags=["solution"]
# Solution
changed = exact + 0.1 * (exact_sizes == 10)
asymptote_change = curve.a - sv.fit_power_law(exact_sizes, changed).a
print(f"the asymptote moves by {asymptote_change:+.4f}")

# %% [markdown] tags=["solution"]
# **Explanation**
#
# One prediction in the smallest data set straightens the curve, and a straighter curve has further
# to rise. (A change equal to $a$ takes the asymptote to 100%, the most that the fit
# allows.) Ordinary least squares gives the noisiest point the same weight as the most precise one,
# which is why [Figueroa et al. (2012)](../book/references.bib#figueroa2012) give more weight to the
# larger sample sizes.

# %% tags=["check"]
# Self-check
refit = sv.fit_power_law(exact_sizes, np.r_[exact[0] + 0.1, exact[1:]], "local")
check(asymptote_change, curve.a - refit.a, tolerance=1e-4, hint="The asymptote is 1 - a, not a.")

# %% [markdown]
# ## Further reading
#
# - [Figueroa et al. (2012)](../book/references.bib#figueroa2012) forecast the sample size that a classifier needs from a weighted fit of
#   the inverse power law.
# - [Viering and Loog (2023)](../book/references.bib#viering2023) review the shapes of learning curves, the models that have been fitted to
#   them, and the cases in which more data make a model worse.
# - [Vabalas et al. (2019)](../book/references.bib#vabalas2019) show how non-nested validation makes published accuracies fall with sample
#   size, and [Varoquaux (2018)](../book/references.bib#varoquaux2018) shows how uncertain each point of a small study's curve is.
