# %% [markdown]
# # Planted outliers, over many samples
#
# *Mirrors the simulation of {cite:t}`deutelmoser2021`: Tables 1 and 2, Figure 2, and the variations
# in its supplement.*
#
# One example can mislead. **Over many samples, do a few outliers change what the LASSO selects and
# how well it predicts? And does Huber's loss predict better, as the paper reports, even without
# them?**

# %% tags=["parameters"]
seed = 1  # seeds the cohort, the samples and the folds
replicates = 8  # samples for the LASSO and Huber; the paper has 100
variation_replicates = 2  # samples for the other thresholds and the quantile loss
other_cohorts = 3  # further cohorts, to see how much the cohort matters
other_replicates = 3  # samples from each of those
cohort_size = 3301  # people in the cohort
sample_size = 500  # people in each sample
null_snps = 1000  # SNPs with no effect, beside the three that have one
outlier = 5.0  # an outlier's trait is set to plus or minus this
noise_df = 0.0  # 0 for normal noise, or the degrees of freedom of Student's t
standardize = False  # scale each SNP to standard deviation 1 before penalising
scheduler = None  # a Dask scheduler's address; without one, this computer does the work

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from omicsfit.compendium import page
from omicsfit.core.metrics import correlation
from omicsfit.plots.methods import colours, look
from omicsfit.plots.style import GREY, WIDTH, shared_legend, use_style, zero_line
from omicsfit.studies.claims import Estimate
from omicsfit.studies.cluster import use_cluster
from omicsfit.studies.lasso import causes, claims, published, summaries
from omicsfit.studies.lasso.cohort import simulate_cohort
from omicsfit.studies.lasso.methods import CORRELATIONS, MAIN_METHODS, VARIATIONS, published_model
from omicsfit.studies.lasso.outliers import planted_outliers
from omicsfit.studies.runner import grid, run_study

use_style()
use_cluster(scheduler)

# %% [markdown]
# ## The design
#
# We draw samples from the simulated cohort of {doc}`the previous chapter <lasso-example>`, which
# stands in for the paper's restricted one. In each sample we find the five most central and five
# most divergent people by halfspace depth. There are nine *scenarios*: no outlier; or one or five
# people, central or divergent, whose trait is set to a high or a low value. The label "1 central,
# +5" means that one central person's trait is set to 5.
#
# Each fit chooses its penalty by 10-fold cross-validation. The paper does not say whether it
# {term}`standardised <standardise>` the genotypes. We do not, which brings the penalties closer to
# its own (see the exercises). Here is one fit:

# %%
cohort = simulate_cohort(seed, cohort_size, null_snps, noise_df)
X, y = cohort.genotypes[:sample_size], cohort.trait[:sample_size]
model = published_model("Huber", random_state=seed, standardize=standardize).fit(X, y)
print("True SNPs:", model.coef_[:3].round(3), " Others selected:", np.sum(model.coef_[3:] != 0))

# %% [markdown]
# The study repeats that for every method, sample and scenario. Within a sample, all of them share
# the same people and the same folds, so comparisons are {term}`paired <replicate>`.

# %%
cases = grid(method=MAIN_METHODS, replicate=range(replicates))
cases += grid(method=VARIATIONS, replicate=range(variation_replicates))
settings = {"sample_size": sample_size, "outlier": outlier, "standardize": standardize}
results = run_study("samples", planted_outliers, cases, cohort=cohort, seed=seed, **settings)
main = results[results["method"].isin(MAIN_METHODS)]

# %% [markdown]
# ## What is selected
#
# The *false-positive rate* is the share of the *null* SNPs, those with no effect, that a model
# selects. The *Jaccard index* of two models is the number of SNPs in both over the number in
# either: 1 for the same SNPs, 0 for none in common. We take it over every pair of samples, to see
# how much a method's selection depends on who was drawn. {numref}`lasso-simulation-selection` sets
# both beside the paper's values. Those for five outliers are in its supplement, which we have not
# seen.


# %% tags=["hide-input"]
def beside(ours, theirs, headers):
    """Each of our columns, followed by the paper's."""
    theirs = theirs.reindex(ours.index)
    table = {}
    for column, header in headers.items():
        table |= {header: ours[column], f"{header}, paper": theirs[column]}
    return pd.DataFrame(table).rename_axis(index=lambda name: name[0].upper() + name[1:])


headers = {"penalty": r"$\lambda$", "jaccard": "Jaccard", "false_positives": "False pos."}
page.table(
    beside(summaries.selection_table(main), published.TABLE_1, headers),
    "lasso-simulation-selection",
    f"Medians over {replicates} samples, beside the paper's Table 1. Read down a method's rows: "
    'the less they differ from "none", the more robust it is.',
)

# %% [markdown]
# The *true-positive rate* of a SNP is the share of samples that select it. The paper also gives
# each coefficient a 95% interval, said to come from the distribution of its estimates. But a SNP
# that is missed in 15% of samples has 15% of its estimates at zero, so such an interval would reach
# zero, and the paper's do not. They look like intervals for the *mean* estimate.
# {numref}`lasso-simulation-coefficients` has both kinds, and {numref}`lasso-simulation-scenarios`
# follows the SNPs through the scenarios.

# %% tags=["hide-input"]
coefficients = summaries.coefficient_table(main)


def span(table, low, high):
    ends = table[[low, high]].map("{:z.3f}".format)
    return (ends[low] + "\xa0to\xa0" + ends[high]).str.replace("-", "−")


ours, theirs = (t.xs("none", level="scenario") for t in (coefficients, published.TABLE_2))
ours, theirs = (t.assign(interval=span(t, "low", "high")) for t in (ours, theirs))
table = beside(ours, theirs, {"mean": "Mean", "interval": "Interval"})
table["95% of our estimates"] = span(ours, "lowest", "highest")
page.table(
    table,
    "lasso-simulation-coefficients",
    "Coefficients with no outlier, beside the paper's Table 2. Our interval is for the mean, and "
    "narrows with more samples; the last column does not. The true values are "
    f"{', '.join(map(str, published.SNPS['effect']))}: the penalty shrinks them all.",
)

# %% tags=["hide-input"]
fig, axes = plt.subplots(2, 3, figsize=(WIDTH, 6.4), sharey=True, sharex="row")
scenarios = list(main["scenario"].unique())
for (rate, mean), snp in zip(axes.T, published.SNPS.index, strict=True):
    for method, shift in zip(MAIN_METHODS, [-0.18, 0.18], strict=True):
        colour, marker = look(method)
        place = np.arange(len(scenarios)) + shift
        ours, theirs = (
            t.xs((method, snp), level=["method", "SNP"]).reindex(scenarios)
            for t in (coefficients, published.TABLE_2)
        )
        mean.hlines(place, ours["low"], ours["high"], color=colour, linewidth=1)
        for ax, column in [(rate, "selected"), (mean, "mean")]:
            ax.plot(ours[column], place, marker, color=colour, ms=5, mew=0, label=method)
            ax.plot(theirs[column], place, "o", color=colour, mfc="none", label=f"{method}, paper")
    rate.set(title=snp, xlabel="True-positive rate", xlim=(-0.05, 1.05))
    mean.set(xlabel="Mean coefficient")
axes[0, 0].set_yticks(range(len(scenarios)), scenarios)
axes[0, 0].invert_yaxis()
shared_legend(fig)
page.figure(
    fig,
    "lasso-simulation-scenarios",
    "The three true SNPs in every scenario: our results (solid marks, with 95% intervals for the "
    "mean) and the paper's Table 2 (rings). A robust method's marks line up from top to bottom.",
    "Six dot plots: the true-positive rate and the mean coefficient of three SNPs, with a row "
    "for each of nine scenarios, for the LASSO and Huber's loss.",
)

# %% [markdown]
# ## How well it predicts
#
# For accuracy, each sample is split into five *outer* folds. Each fold is predicted by a model that
# was tuned and fitted on the other four, so the choice of penalty never sees it. An outlier would
# sway Pearson's correlation between those predictions and the trait, so the paper uses
# {term}`Kendall's correlation` $\tau_K$, which depends only on ranks, and converts it to
#
# $$
# r = \sin(\pi\tau_K/2).
# $$ (lasso-kendall)
#
# For normal data this estimates the same number as Pearson's correlation, which is what the paper
# means by *Fisher-consistent*. The paper's *accuracy* is $r^2$. Squaring would make a prediction in
# the wrong direction look good, so ours keeps the sign of $r$. {numref}`lasso-simulation-accuracy`
# shows the results, and {numref}`lasso-simulation-tests` tests them.

# %% tags=["hide-input"]
gains = summaries.gain_over_lasso(main, ["scenario", "replicate"]).rename("gain").reset_index()
fig, (left, right) = plt.subplots(1, 2, figsize=(WIDTH, 4.2), sharey=True)
outline = {"y": "scenario", "fill": False, "linewidth": 1.2, "fliersize": 2}
by_method = {"hue": "method", "palette": colours(MAIN_METHODS), "gap": 0.2}
sns.boxplot(main, x="kendall", ax=left, **by_method, **outline)
sns.boxplot(gains, x="gain", color=GREY, width=0.5, ax=right, **outline)
zero_line(right, vertical=True)
left.set(xlabel="Accuracy", ylabel="")
right.set(xlabel="Huber − LASSO, in the same sample")
shared_legend(fig)
page.figure(
    fig,
    "lasso-simulation-accuracy",
    "Accuracy over the samples; compare the paper's Figure 2. The samples differ more than the "
    "methods do, so read the paired differences on the right: beyond the line, Huber is better.",
    "Box plots of accuracy for both methods, and of their paired difference, in nine scenarios.",
)

# %% tags=["hide-input"]
tests = summaries.accuracy_table(main)
for kind in CORRELATIONS[1:]:
    tests[f"Gain, {kind.capitalize()}"] = summaries.accuracy_table(main, kind)["gain"]
tests = tests.rename(columns={"gain": "Gain", "error": "± SE", "p": "$P$"})
page.table(
    tests.rename_axis("Scenario"),
    "lasso-simulation-tests",
    "Each method's median accuracy, then Huber's mean gain with its standard error and a "
    "two-sided paired $t$-test. The last columns measure the gain by two other correlations. The "
    "paper has medians of 0.104–0.105 and 0.106, and $P$ from 0.00001 to 0.002.",
    dict.fromkeys(tests, ".4f") | {"$P$": ".2g"},
)

# %% tags=["remove-cell"]
by_count = summaries.gain_over_lasso(main, ["outliers", "replicate"]).groupby("outliers")
page.values(**{f"gain_{count}": str(Estimate.mean(gain)) for count, gain in by_count})

# %% [markdown]
# Pooling the scenarios, Huber's mean gain is {glue:text}`gain_0` with no outlier,
# {glue:text}`gain_1` with one and {glue:text}`gain_5` with five. The figure after ± is the
# {term}`Monte Carlo error`, and a gain of less than about twice that may be chance.
#
# ## Other thresholds, and the quantile loss
#
# {numref}`lasso-simulation-variations` runs from the least robust loss to the most. It pools the
# scenarios that have the same number of outliers. Look for a column that worsens with more
# outliers, and mind how many samples are behind it.

# %% tags=["hide-input"]
common = results[results["replicate"] < min(replicates, variation_replicates)]
keys = ["outliers", "method"]
by_scenario = summaries.selection_table(common).join(
    common.groupby(["method", "scenario"])[["outliers", "true_positives", "kendall"]].mean()
)
order = ["LASSO", "Huber, c = 1.80", "Huber", "Huber, c = 1.20", "Quantile"]
pooled = by_scenario.astype({"outliers": int}).groupby(keys).mean().reindex(order, level="method")
names = headers | {"true_positives": "True pos.", "kendall": "Accuracy"}
page.table(
    pooled.rename(columns=names).rename_axis(["Outliers", "Method"]),
    "lasso-simulation-variations",
    f"All five methods on the same {common['replicate'].nunique()} samples. With no outlier, the "
    "paper's quantile fit has $\\lambda = 0.022$. Its true-positive rates for 0, 1 and 5 outliers "
    "are 0.93, 0.91 and 0.81 for the LASSO, and 0.89, 0.89 and 0.87 for Huber.",
)

# %% [markdown]
# ## What matched the paper

# %% tags=["hide-input"]
page.verdicts(claims.judge_simulation(results), "lasso-simulation-claims")

# %% [markdown]
# ### Why some claims are not reproduced
#
# The `paper` profile bears out most of what the paper says about outliers in
# {numref}`lasso-simulation-claims`. It fails on three claims about *clean* data. Our cohort is a
# stand-in, so we change it in one way at a time, and see which change moves us towards the paper
# ({numref}`lasso-simulation-causes`). Then we draw whole new cohorts.

# %%
clean = {"sample_size": sample_size, "standardize": standardize, "seed": seed}
cases = grid(change=causes.CHANGES, method=MAIN_METHODS, replicate=range(replicates))
changed = run_study("changes", causes.changed_sample, cases, cohort=cohort, **clean)

others = []
for number in range(1, other_cohorts + 1):
    other = simulate_cohort(seed + number, cohort_size, null_snps, noise_df)
    cases = grid(change=[causes.UNCHANGED], method=MAIN_METHODS, replicate=range(other_replicates))
    others.append(
        run_study(f"cohort {number}", causes.changed_sample, cases, cohort=other, **clean)
    )


# %% tags=["hide-input"]
def gain(rows):
    return Estimate.mean(summaries.gain_over_lasso(rows, ["replicate"]))


def summary(rows):
    lasso, huber = (rows[rows["method"] == method] for method in MAIN_METHODS)
    return {
        r"$\lambda$": lasso["penalty"].median(),
        r"Huber's $\lambda$": huber["penalty"].median(),
        "True pos.": lasso["true_positives"].mean(),
        "Accuracy": lasso["kendall"].median(),
        "Huber's gain": str(gain(rows)),
    }


rows = {change: summary(part) for change, part in changed.groupby("change", sort=False)}
rows |= {f"Another cohort ({k})": summary(part) for k, part in enumerate(others, 1)}
page.table(
    pd.DataFrame.from_dict(rows, orient="index").rename_axis("Change"),
    "lasso-simulation-causes",
    f"The LASSO with no outlier, under one change at a time: {replicates} samples a row, or "
    f"{other_replicates} for another cohort. The paper's values are 0.041, 0.044, 0.93, 0.104 and "
    "0.001 to 0.002.",
)

# %% tags=["remove-cell"]
oracle = cohort.genotypes[:, :3] @ published.SNPS["effect"].to_numpy()
page.values(
    ceiling=correlation(cohort.trait, oracle) ** 2,
    noise=f"Student's t with {noise_df:g} degrees of freedom" if noise_df else "normal",
)

# %% [markdown]
# (why-lasso-simulation-lasso-penalty)=
# **The penalty: probably rarer null SNPs.** The $\lambda$ that keeps a null SNP out is proportional
# to its standard deviation. Ours are all common, whereas the paper's cohort has 88 million imputed
# variants, most of which must be rare. Frequencies that reach down to 1% take the LASSO's $\lambda$
# part of the way to the paper's, and its true-positive rate most of the way.
#
# That leaves a puzzle, for they lower Huber's $\lambda$ too, which had matched. In the paper's
# software, Huber's pull on a SNP is at most $1/c$ of the LASSO's, so at equal false-positive rates
# its $\lambda$ should be the smaller. The paper's is the larger. Take our agreement on Huber's
# $\lambda$ as luck.
#
# (why-lasso-simulation-accuracy)=
# **The level of accuracy: not found.** The paper's 0.104 is above the 0.10 that its three SNPs
# explain. In our cohort the true coefficients themselves reach {glue:text}`ceiling:.3f`. A LASSO
# that must find them among a thousand others gets a fraction of that, and rarer null SNPs help
# little. Scoring the training people overshoots it by far, so that simple {term}`leak` is no
# explanation. Only the fit with *no* null SNPs comes near. The paper's predictions behave as if its
# twenty or so false positives cost nothing. They may have carried signal, being only
# non-significant, or played no part in the predictions. Without the data we cannot tell.
#
# (why-lasso-simulation-gain-clean)=
# **The gain with no outlier: it needs noise that is not normal.** Ours is {glue:text}`noise`. For
# normal noise, theory says that Huber's loss is slightly *worse* than least squares, and so it is.
# Nor is that the luck of our cohort, which the paired errors leave out: under the `paper` profile
# Huber's loss is behind in each of the other cohorts too. Heavier tails would reverse it, and
# `noise_df` shows how heavy they must be. So the likeliest cause is the shape of the real protein's
# noise. Against that, the paper's residuals run only from −3.5 to 3.5, as those of 3,301 normal
# people would.
#
# ## Exercises

# %% [markdown] exercise="lasso-simulation-jaccard"
# ### Derivation: what Jaccard index to expect
#
# Two independent fits each select every one of $k$ true SNPs with probability $t$, and every one of
# $m$ null SNPs with probability $f$. Derive the expected number of SNPs in both models over the
# expected number in either, and code it as `expected_jaccard`. In words: give the derivation. Can a
# method that always finds every true SNP have a low index?

# %% [markdown] tags=["written"]
# A SNP that is selected with probability $t$ is in both models with probability $t^2$, and in at
# least one with probability $2t - t^2$. Summing over the SNPs gives
#
# $$
# \frac{k t^2 + m f^2}{k (2t - t^2) + m (2f - f^2)} .
# $$
#
# Yes, it can. For small $f$, false positives add about $2mf$ to the union and almost nothing to the
# intersection. With a thousand null SNPs, the index mostly measures how few of them get in.


# %% tags=["answer"]
def expected_jaccard(k, t, m, f):
    """The expected size of the intersection over the expected size of the union."""
    # BEGIN SOLUTION
    both = k * t**2 + m * f**2
    return both / (2 * (k * t + m * f) - both)
    # END SOLUTION


# %% tags=["trial"]
for rate in (0, 0.002, 0.02):
    print(f"False-positive rate {rate:.3f}: index {expected_jaccard(3, 1.0, 1000, rate):.3f}")

# %% tags=["check"]
from omicsfit.coursework.lasso import check_expected_jaccard

check_expected_jaccard(expected_jaccard, seed)

# %% [markdown] exercise="lasso-simulation-consistent"
# ### Implementation: a correlation that resists outliers
#
# Kendall's $\tau_K$ looks at every pair of people. It is the share of pairs that two variables put
# in the same order, less the share that they put in opposite orders. Write `robust_correlation`,
# which computes $\tau_K$ from this definition and returns {eq}`lasso-kendall`. Assume no ties. In
# words: at most how far can one person in $n$ move $\tau_K$? And Pearson's correlation?


# %% tags=["answer"]
def robust_correlation(u, v):
    """Kendall's correlation of two vectors, converted to the scale of Pearson's."""
    # BEGIN SOLUTION
    agree = np.sign(u[:, None] - u) * np.sign(v[:, None] - v)
    tau = agree.sum() / (len(u) * (len(u) - 1))
    return np.sin(np.pi * tau / 2)
    # END SOLUTION


# %% tags=["trial"]
pairs = np.random.default_rng(seed).multivariate_normal([0, 0], [[1, 0.3], [0.3, 1]], 500)
for label, data in [("clean", pairs), ("one outlier", np.vstack([[20, -20], pairs[1:]]))]:
    robust, pearson = robust_correlation(*data.T), correlation(*data.T, "pearson")
    print(f"{label}: robust {robust:.3f}, Pearson {pearson:.3f}")

# %% tags=["check"]
from omicsfit.coursework.lasso import check_robust_correlation

check_robust_correlation(robust_correlation, seed)

# %% [markdown] tags=["written"]
# One person is in $n - 1$ of the $n(n - 1)/2$ pairs, a share of $2/n$. Each of those pairs can at
# worst turn from $+1$ to $-1$, so $\tau_K$ moves by at most $4/n$. One person who is far enough out
# can take Pearson's correlation anywhere between $-1$ and $1$.

# %% [markdown] exercise="lasso-simulation-standardise"
# ### Investigation: standardising the genotypes
#
# Write `selection`, which fits `published_model("LASSO", seed, standardize)` and reports what it
# chose. In words: which setting gives a $\lambda$ nearer the paper's 0.041, and why do the two
# differ? Which SNPs does standardising favour?


# %% tags=["answer"]
def selection(X, y, standardize, seed):
    """The penalty, and how many true SNPs (the first three) and null SNPs are selected."""
    # BEGIN SOLUTION
    fit = published_model("LASSO", seed, standardize).fit(X, y)
    return fit.alpha_, np.count_nonzero(fit.coef_[:3]), np.count_nonzero(fit.coef_[3:])
    # END SOLUTION


# %% tags=["trial"]
for scaled in (False, True):
    penalty, true, null = selection(X, y, scaled, seed)
    print(f"standardize={scaled}: λ = {penalty:.3f}; true SNPs {true}, null SNPs {null}")

# %% tags=["check"]
from omicsfit.coursework.lasso import check_selection

check_selection(selection, seed)

# %% [markdown] tags=["written"]
# A null SNP enters when its covariance with the residuals passes $\lambda$, and that covariance is
# proportional to the SNP's standard deviation. A genotype's is at most about $\sqrt{1/2}$, so
# standardising raises the $\lambda$ that keeps null SNPs out. In most samples of 500, the
# unstandardised $\lambda$ is the nearer to the paper's, though one sample can go either way.
# Standardising stretches rare SNPs most, so it favours them.
