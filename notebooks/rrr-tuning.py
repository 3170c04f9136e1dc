# %% [markdown]
# # Choosing τ and the rank
#
# *Mirrors "Tuning parameter selection" of {cite:t}`hilafu2020`, and its comparison of starts.*
#
# CISRRR has two settings: $\tau$ decides how many predictors it keeps, and $r$ how many directions.
# The paper chooses both by {term}`cross-validation`. **How often does that find the true rank, and
# how much do the details of the search matter?**

# %% tags=["parameters"]
seed = 1  # seeds the data sets
replicates = 4  # data sets in each setting; the paper has 50
log_replicates = 2  # of those, the ones whose rank is also tuned on a logarithmic grid
correlations = [0.5]  # values of ρ, the correlation between neighbouring predictors
strengths = ["strong"]  # which of each case's two values of b to use: "weak", "strong"
max_rank = 6  # the highest rank in the worked example; the study tries 1 to 10
scheduler = None  # a Dask scheduler's address; without one, this computer does the work

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from omicsfit import CISRRRCV
from omicsfit.compendium import page
from omicsfit.plots.methods import look
from omicsfit.plots.style import BLACK, WIDTH, shades, shared_legend, use_style
from omicsfit.studies.cluster import use_cluster
from omicsfit.studies.reduced_rank.claims import judge_tuning
from omicsfit.studies.reduced_rank.designs import CASES, settings, simulate
from omicsfit.studies.reduced_rank.simulation import lead, run_methods

use_style()
use_cluster(scheduler)

# %% [markdown]
# ## Cross-validation
#
# Split the people into $K = 5$ folds. For each fold $k$, estimate $\hat C_{-k}$ from the others,
# $A$ included, and predict the fold's $n_k$ people. The *mean squared prediction error* is
#
# $$
# \mathrm{MSPE}(\tau, r) = \frac1K \sum_{k=1}^K
# \frac{\lVert Y_k - X_k \hat C_{-k}(\tau, r)\rVert_F^2}{n_k q},
# $$ (rrr-tuning-mspe)
#
# where $\lVert\cdot\rVert_F^2$ is the sum of squared entries. The paper tries 20 equally spaced
# $\tau$ up to $\tau_{\max}$ at each rank, and takes the pair with the lowest error. We run that on
# one data set, and again with the 20 values equally spaced on a logarithmic scale.

# %%
data = simulate(case=1, b=0.4, rho=0.5, seed=seed)
ranks = range(1, max_rank + 1)
equal = CISRRRCV.as_published(ranks).fit(data.X, data.Y)
logged = CISRRRCV.as_published(ranks, spacing="log").fit(data.X, data.Y)
print(f"True rank {data.rank}")
for model in (equal, logged):
    print(f"{model.spacing} grid: rank {model.rank_}, τ/τmax = {model.tau_ / model.tau_max_:.3f}")

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 2, sharex=True, sharey=True)
colours = shades(max_rank)
for ax, model, title in zip(axes, (equal, logged), ("Equally spaced", "Log-spaced"), strict=True):
    for (rank, curve), colour in zip(model.cv_results_.groupby("rank"), colours, strict=True):
        shares = curve["tau"] / curve["tau"].max()
        ax.plot(shares, curve["mspe"], ".-", color=colour, linewidth=1, label=rank)
    lowest = model.cv_results_["mspe"].min()
    ax.plot(model.tau_ / model.tau_max_, lowest, "o", color=BLACK, markersize=10, fillstyle="none")
    ax.set(xscale="log", title=title, xlabel=r"$\tau/\tau_{\max}$ (falling)", ylim=(0, None))
axes[0].invert_xaxis()
axes[0].set_ylabel("Cross-validated MSPE")
fig.legend(*axes[0].get_legend_handles_labels(), title="Rank", loc="outside right upper")
page.figure(
    fig,
    "rrr-tuning-curves",
    "The error at each rank and $\\tau$, with the winner circled. See whether the curves have "
    "levelled off where their grid ends. The noise alone contributes 1.",
    "Two panels of error against tau, with a falling curve for each rank. The equally spaced "
    "grid covers only the first part of the range that the logarithmic one does.",
)

# %% [markdown]
# The equally spaced grid stops at $\tau_{\max}/20$ ({numref}`rrr-tuning-curves`). A winner at the
# end of a grid is a warning: the best value may lie beyond it. The right $\tau$ is set by the
# *noise*, whereas $\tau_{\max}$ grows with the *signal*, so the stronger the signal, the further
# the grid falls short. The copy of the authors' code that we have seen spaces its grid
# logarithmically, but its lowest value is only $\log(n)/p$ times its highest. `as_published`
# follows the paper's text.
#
# ## How often is the rank right?
#
# We use the paper's four designs, or *cases*, which {doc}`the next chapter <rrr-simulation>`
# describes. Beside the published search we run this book's default, `CISRRRCV()`, which is
# explained in {doc}`the final chapter of this part <rrr-beyond>`.

# %%
chosen = settings(CASES, correlations, strengths)
searches = {"CISRRR, rank tuned": "As published", "default": "Our default"}
variants = ["log grid", "regression start", "literal update", "projection update", "ℓ2 bound"]
methods = ["CISRRR", *searches, *(f"CISRRR, {variant}" for variant in variants)]
results = run_methods(methods, chosen, replicates, seed)

# %% tags=["hide-input"]
tuned = results[results["method"].isin(searches)].replace({"method": searches})
fig, axes = plt.subplots(1, len(CASES), figsize=(WIDTH, 2.6), sharey=True, sharex=True)
for ax, (case, part) in zip(axes, tuned.groupby("case"), strict=True):
    for shift, label in zip([-0.2, 0.2], searches.values(), strict=True):
        found = part.loc[part["method"] == label, "rank"].value_counts(normalize=True)
        ax.bar(found.index + shift, found, 0.4, color=look(label).color, label=label, linewidth=0)
    ax.plot(CASES[case].rank, 1.08, "v", color=BLACK, label="True rank")
    ax.set(title=f"Case {case}", xlabel="Rank chosen", xticks=[1, 2, 5, 10], xlim=(0.3, 10.7))
axes[0].set_ylabel("Share of data sets")
shared_legend(fig)
page.figure(
    fig,
    "rrr-tuning-ranks",
    f"The rank chosen in {len(chosen) // len(CASES) * replicates} data sets from each case. A "
    "perfect search has one full bar under the triangle; bars to its right are ranks too high.",
    "Bar charts of the chosen rank in each of four cases, with the true rank marked.",
)

# %% tags=["remove-cell"]
miss = (tuned["rank"] - tuned["true_rank"]).groupby(tuned["method"])
page.values(
    published_right=(miss.get_group("As published") == 0).mean(),
    published_high=(miss.get_group("As published") > 0).mean(),
    default_right=(miss.get_group("Our default") == 0).mean(),
    price=str(lead(results, "delta", "CISRRR, rank tuned", ["CISRRR"])),
)

# %% [markdown]
# The published search finds the true rank in {glue:text}`published_right:.0%` of the data sets, and
# overshoots in {glue:text}`published_high:.0%` ({numref}`rrr-tuning-ranks`). The default finds it
# in {glue:text}`default_right:.0%`.
#
# Cross-validation is built to predict, not to count, and it takes an extra direction whenever that
# helps it to predict, for whatever reason. That does little harm to the estimate: with the rank
# tuned, the mean squared error of $\hat C$ is {glue:text}`price` times what it is with the true
# rank given. But do not read the chosen rank as the number of pathways.
#
# ## Which details matter?
#
# {numref}`rrr-tuning-variants` changes one choice at a time, with the true rank given. The starts,
# updates and bound are those of {doc}`the previous chapter <rrr-method>`.

# %% tags=["hide-input"]
rows = {}
for variant in variants:
    name = f"CISRRR, {variant}"
    rows[variant] = {
        f"Case {case}": str(lead(part, "delta", name, ["CISRRR"]))
        for case, part in results.groupby("case")
    }
page.table(
    pd.DataFrame.from_dict(rows, orient="index").rename_axis("Change"),
    "rrr-tuning-variants",
    r"The mean squared error of $\hat C$ as a multiple of the published procedure's, ± one "
    "standard error. Below 1 is better.",
)

# %% tags=["remove-cell"]
by_method = results.groupby("method")
page.values(
    at_end=by_method.get_group("CISRRR")["smallest_tau"].astype(float).mean(),
    fpr_equal=by_method["fpr"].mean()["CISRRR"],
    fpr_log=by_method["fpr"].mean()["CISRRR, log grid"],
)

# %% [markdown]
# On the paper's grid, cross-validation took the smallest $\tau$ in {glue:text}`at_end:.0%` of the
# data sets. But a grid that reaches lower has a price, because $\tau$ does two jobs: it selects
# rows, and it shrinks those that it keeps. Lowering it to undo the shrinkage also lets in
# predictors with no effect. Of those, the paper's grid selects {glue:text}`fpr_equal:.0%` and the
# logarithmic one {glue:text}`fpr_log:.0%`.
#
# ## What matched the paper

# %% tags=["hide-input"]
page.verdicts(judge_tuning(results), "rrr-tuning-claims")

# %% [markdown]
# The paper's figures for the rank are in a supplement that we have not seen, so the threshold in
# {numref}`rrr-tuning-claims` is our reading of its words.
#
# (why-rrr-tuning-rrr-rank)=
# ### Why the rank is not reproduced
#
# Under the `paper` profile the search finds the true rank in only about half of the data sets, and
# mostly errs upwards. We suspect the grid, and repeat the search on the logarithmic one.

# %%
grids = {"CISRRR, rank tuned": "Equal", "CISRRR, rank tuned, log grid": "Log"}
both = run_methods(grids, chosen, log_replicates, seed).replace({"method": grids})

# %% tags=["hide-input"]
excess = both["rank"] - both["true_rank"]
outcomes = pd.DataFrame({"Too low": excess < 0, "Right": excess == 0, "Too high": excess > 0})
page.table(
    outcomes.groupby([both["method"].rename("Grid"), both["rho"].astype(str).rename("ρ")]).mean(),
    "rrr-tuning-causes",
    f"The rank chosen on each grid, in the same {log_replicates} data sets of every setting.",
    ".0%",
)

# %% [markdown]
# Under that profile, {numref}`rrr-tuning-causes` bears that out: on the logarithmic grid the rank
# is right more often than our threshold asks. On the equal grid $\tau$ is mostly stuck at its
# smallest value, and the rows are shrunk too much. Our reading is that extra directions use up part
# of each constraint, so they tighten it as a smaller $\tau$ would, and cross-validation takes them
# for that. It happens most at high $\rho$. The copy of the authors' code has a logarithmic grid
# too, but one that stops short of ours, so we cannot say how often their program finds the rank.
#
# ## Exercises

# %% [markdown] exercise="rrr-tuning-mspe"
# ### Implementation: the cross-validated error
#
# Write `cross_validated_error`, which computes {eq}`rrr-tuning-mspe` with
# `CISRRR.as_published(rank, tau)` as the estimator. The folds need not be of one size. In words: it
# would be quicker to compute $A$ once, from everyone. What would that do to the error, and at which
# ranks most?

# %% tags=["answer"]
from omicsfit import CISRRR


def cross_validated_error(X, Y, fold, rank, tau):
    """The MSPE. `fold` holds each person's fold number."""
    # BEGIN SOLUTION
    errors = []
    for number in np.unique(fold):
        test = fold == number
        model = CISRRR.as_published(rank, tau).fit(X[~test], Y[~test])
        errors.append(np.mean((Y[test] - model.predict(X[test])) ** 2))
    return np.mean(errors)
    # END SOLUTION


# %% tags=["trial"]
fold = np.arange(len(data.X)) % 5
for rank in (2, 4, 5, 6, 10):
    print(f"rank {rank:2}: {cross_validated_error(data.X, data.Y, fold, rank, logged.tau_):.3f}")

# %% tags=["check"]
from omicsfit.coursework.reduced_rank import check_cross_validated_error

check_cross_validated_error(cross_validated_error, seed)

# %% [markdown] tags=["written"]
# The held-out people's traits would help to choose the directions in which they are predicted, so
# the error would be too low. The leading directions are set by the signal, and hardly depend on any
# one fold. Those beyond the true rank are set by the noise, the held-out noise included. So the
# bias is largest in the spare directions, and would favour too high a rank.

# %% [markdown] exercise="rrr-tuning-spectrum"
# ### Investigation: counting directions without a regression
#
# The singular values of an $n \times q$ matrix of independent noise with variance 1 stay below
# about $\sqrt n + \sqrt q$. Write `directions_above_noise`, which counts those of $Y$ that exceed
# this. Try it as the signal $b$ weakens, and with noise that the traits share. In words: when is
# the count too low, and when too high? What might cause each in a real study?


# %% tags=["answer"]
def directions_above_noise(Y):
    """How many singular values of Y, taken as it is, lie above the bound for noise."""
    # BEGIN SOLUTION
    return np.sum(np.linalg.svdvals(Y) > np.sqrt(Y.shape).sum())
    # END SOLUTION


# %% tags=["trial"]
print(f"Case 4, whose true rank is {CASES[4].rank}")
for noise in ("normal", "shared"):
    traits = {b: simulate(4, b, 0.5, noise, seed=seed).Y for b in (1, 0.03, 0.01)}
    print(
        f"{noise} noise:", {f"b = {b}": int(directions_above_noise(Y)) for b, Y in traits.items()}
    )

# %% tags=["check"]
from omicsfit.coursework.reduced_rank import check_directions_above_noise

check_directions_above_noise(directions_above_noise, seed)

# %% [markdown] tags=["written"]
# It is too low when a direction of the signal is no stronger than the noise's largest, as a genetic
# effect often is. It is too high when the traits share anything else, because it never looks at the
# predictors. Diet or a laboratory batch would be counted, like the three factors of the shared
# noise. The bound is also approximate: pure noise sometimes passes it by a little.

# %% [markdown] exercise="rrr-tuning-copies"
# ### Investigation: the same person twice
#
# A bootstrap sample holds some people more than once. Write `estimated_error`, which enters
# everyone `copies` times and tunes `CISRRRCV.as_published(rank)`. If `grouped`, it tells `fit`
# through `groups` which rows are the same person. In words: compare the estimates with the noise
# variance of 1, and explain them. Where else would you meet this?


# %% tags=["answer"]
def estimated_error(X, Y, rank, copies, grouped):
    """The lowest "mspe" in `cv_results_`. The rows are stacked as whole copies of the table."""
    # BEGIN SOLUTION
    person = np.tile(np.arange(len(X)), copies)
    groups = person if grouped else None
    model = CISRRRCV.as_published(rank).fit(X[person], Y[person], groups=groups)
    return model.cv_results_["mspe"].min()
    # END SOLUTION


# %% tags=["trial"]
small = simulate(case=2, b=0.5, rho=0.5, seed=seed)
for copies, grouped in [(1, False), (2, False), (2, True)]:
    error = estimated_error(small.X, small.Y, small.rank, copies, grouped)
    print(f"copies={copies}, grouped={grouped}: estimated MSPE {error:.2f}")

# %% tags=["check"]
from omicsfit.coursework.reduced_rank import check_estimated_error

check_estimated_error(estimated_error, seed)

# %% [markdown] tags=["written"]
# Copies add no information, so an honest estimate should stay about where it was. Without `groups`,
# most held-out rows have a copy in the training set. Fitting the noise is then rewarded, and the
# estimate falls far too low, towards the noise variance or even below it. Relatives, and repeated
# samples from one patient, do the same more mildly.
