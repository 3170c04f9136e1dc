# %% [markdown]
# # Beyond the paper: a better default
#
# *This chapter has no counterpart in {cite:t}`hilafu2020`.*
#
# Well tuned, CISRRR and its cousins make about the same errors. When predictors outnumber people,
# those can be far larger than if the true predictors were known. **Where does the rest of the error
# come from, how does `CISRRRCV()` remove it, and when does that fail?**

# %% tags=["parameters"]
seed = 1  # seeds the data sets
replicates = 4  # data sets in each of the paper's settings
correlations = [0.1, 0.5, 0.9]  # values of ρ, the correlation between neighbouring predictors
strengths = ["strong"]  # which of each case's two values of b to use: "weak", "strong"
rivals = ["SiER", "remMap", "SARRS", "SPLS", "SRRR"]  # "remMap, scaled grid" is a stronger remMap
limit_replicates = 3  # data sets at each point of the search for limits
supports = [5, 15, 25, 50]  # numbers of true predictors to try there
signals = [0.03, 0.1, 0.3]  # values of b to try there
scheduler = None  # a Dask scheduler's address; without one, this computer does the work

# %% tags=["hide-input"]
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from omicsfit import CISRRR, CISRRRCV
from omicsfit.compendium import page
from omicsfit.plots.methods import lines_by_method, look
from omicsfit.plots.style import BLACK, BLUE, GREY, ORANGE, WIDTH, shared_legend, use_style
from omicsfit.studies.cluster import use_cluster
from omicsfit.studies.reduced_rank.designs import CASES, settings, simulate
from omicsfit.studies.reduced_rank.simulation import lead, run_methods, scoreboard

use_style()
use_cluster(scheduler)

# %% [markdown]
# ## One price for every row
#
# The selector charges each row its length, whether the row is needed or not. When predictors
# outnumber people, many $B$ fit the data equally well, and it prefers the one with the least total
# length. That need not be the sparsest: it can be cheaper to shorten the true rows and make up the
# difference with many short false ones. {numref}`rrr-beyond-rows` shows this in case 4.

# %%
data = simulate(case=4, b=1.0, rho=0.5, seed=seed)
fits = {
    "CISRRR, log grid": CISRRRCV.as_published(data.rank, spacing="log").fit(data.X, data.Y),
    "Our default": CISRRRCV().fit(data.X, data.Y),
}

# %% tags=["hide-input"]
fig, axes = plt.subplots(2, figsize=(WIDTH, 3.8), sharex=True, sharey=True)
place = np.arange(1, len(data.C) + 1)
for ax, (name, fit) in zip(axes, fits.items(), strict=True):
    lengths = np.linalg.norm(fit.coef_, axis=0)
    ax.bar(place, lengths, color=look(name).color, linewidth=0, label="Estimate")
    truth = np.linalg.norm(data.C[data.support], axis=1)
    ax.plot(place[data.support], truth, "_", color=BLACK, markeredgewidth=1.5, label="Truth")
    ax.set(ylabel="Length of the row", xlim=(0, len(place) + 1))
    ax.set_title(f"{name}: Δ = {data.score(fit.coef_.T)['delta']:.4f}", loc="left")
axes[0].legend(ncols=2)
axes[1].set_xlabel("Predictor")
page.figure(
    fig,
    "rrr-beyond-rows",
    "The rows of two estimates from the same data. Only the first 15 predictors have any effect. "
    "Look for bars that fall short of the truth, and for bars to the right of the fifteenth.",
    "Two bar charts of the estimated lengths of 100 rows, with the true lengths marked: for the "
    "paper's method on a logarithmic grid, and for our default.",
)

# %% [markdown]
# ## The default, in three steps
#
# **1. A pilot estimate.** A first, Bayesian fit will tell the selector which rows to trust. It
# states sparsity as a {term}`prior`. Each row of $B$ is exactly zero (the *spike*), or with
# probability $\pi$ is drawn from a normal law (the *slab*). Take one direction and one predictor.
# Suppose that the data give an estimate $c$ with variance $v$, and that the slab has variance
# $\psi$. Then $c$ has variance $v$ under the spike, and $\psi + v$ under the slab. Bayes' rule
# weighs the two, and gives the expected coefficient
#
# $$
# m(c) = P(c)\,\frac{\psi}{\psi + v}\,c,
# \qquad
# \frac{P(c)}{1 - P(c)} = \frac{\pi}{1 - \pi}\,\frac{N(c;\, 0, \psi + v)}{N(c;\, 0, v)},
# $$ (rrr-beyond-shrinkage)
#
# where $N(c;\, 0, v)$ is the normal density at $c$, and $P(c)$ the probability that the predictor
# is in the model. The rule $m$ removes small estimates and leaves large ones nearly alone, whereas
# the selector takes the same amount off all of them ({numref}`rrr-beyond-rules`). With $r$
# directions, each gives a ratio of densities. These multiply, so the directions pool their evidence
# about each predictor.

# %% tags=["hide-input"]
c, slab, share = np.linspace(0, 8, 200), 25.0, 0.15
kept = slab / (slab + 1)
odds = share / (1 - share) * np.sqrt(1 - kept) * np.exp(kept * c**2 / 2)
fig, ax = plt.subplots(figsize=(WIDTH, 2.8))
ax.plot(c, c, ":", color=GREY, label="Least squares")
ax.plot(c, np.maximum(c - 2, 0), "--", color=ORANGE, label="The paper's selector, τ = 2")
ax.plot(c, odds / (1 + odds) * kept * c, color=BLUE, label="Our spike and slab")
ax.set(xlabel="Least-squares estimate, in standard errors", ylabel="Final estimate")
ax.legend()
page.figure(
    fig,
    "rrr-beyond-rules",
    f"Two ways to shrink one coefficient, with $\\pi = {share}$, $\\psi = {slab:g}$ and $v = 1$. "
    "Both remove small estimates. Only the spike and slab gives large ones back nearly whole.",
    "Final against least-squares estimate. The selector's line stays a fixed distance below the "
    "diagonal; the spike-and-slab curve starts at zero and then rejoins the diagonal.",
)

# %% [markdown]
# Each predictor's $c$ and $v$ depend on what we believe about the others. *Expectation propagation*
# {cite:p}`minka2001` settles that in rounds: a {term}`ridge regression` supplies every $c$ and $v$,
# and {eq}`rrr-beyond-shrinkage` is applied to each. Each predictor's ridge penalty is then reset to
# imitate the result: heavy if it seems to be out, and light if it seems to be in. As predictors are
# ruled out, the rest are estimated more precisely, which rules out more. The rounds also estimate
# $\pi$, $\psi$ and the noise, and turn $A$ towards the directions that $X$ predicts. For real
# traits there is a second, narrow slab for small effects, and if you pass `groups`, each family
# gets an intercept of its own, shrunk towards zero.
#
# **2. Selection.** The pilot's rows $m_j$ are never exactly zero. We drop the negligible ones and
# solve the paper's problem with weights, charging $\lVert b_j\rVert_2/\lVert m_j\rVert_2$ for row
# $j$. Rows that the pilot believes in are now cheap, and $\tau$ decides how many are kept.
#
# **3. Refitting.** The kept rows are set to predict as nearly as they can what the pilot does. So
# $\tau$ selects, and no longer shrinks.
#
# Tuning changes too. With 30 people, each fold trains on only 24, and can fail where the full fit
# succeeds. The lowest held-out error is then mostly chance. So the default considers all choices
# within two standard errors of the lowest. It counts how many of $Y$'s singular values stand out
# from the noise {cite:p}`gavish2014`, takes the rank nearest to that count, and then the smallest
# $\tau$.
#
# Most of the gain is the pilot's. The selector turns it into a short list, and with
# cross-validation it can overrule a pilot that has gone wrong.
#
# ## On the paper's designs
#
# The default must find the rank for itself. The {doc}`rivals <rrr-simulation>` that need the rank
# are told it, and in each setting we compare with whichever of them turns out best. We developed
# the default on other seeds than this chapter's, but on these same designs.

# %%
chosen = settings(CASES, correlations, strengths)
results = run_methods(["default", "CISRRR", *rivals], chosen, replicates, seed)
board = scoreboard(results, "default", rivals, by=["case", "b", "rho"])

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, len(CASES), figsize=(WIDTH, 3.6), sharey=True)
for ax, (case, part) in zip(axes, board.reset_index().groupby("case"), strict=True):
    for k, (b, line) in enumerate(part.groupby("b")):
        factor = np.exp((line["error"] / line["ratio"]).replace(np.inf, 0))
        bars = [line["ratio"] * (1 - 1 / factor), line["ratio"] * (factor - 1)]
        marks = {"fmt": "o", "color": BLUE, "mfc": [BLUE, "white"][k], "label": f"b = {b:g}"}
        ax.errorbar(line["rho"] + 0.03 * k, line["ratio"], bars, **marks)
    ax.axhline(1, color=GREY, linewidth=0.8)
    ax.set(title=f"Case {case}", xticks=correlations, xlim=(-0.1, 1.1), yscale="log")
    ax.set_xlabel("Correlation ρ")
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.22), handletextpad=0)
axes[0].set_ylabel("The default's Δ ÷ the best rival's")
axes[0].yaxis.set_major_formatter("{x:g}")
page.figure(
    fig,
    "rrr-beyond-ratios",
    f"The default against the best rival, over {replicates} data sets a point, with one standard "
    "error. Below the line, the default is better.",
    "Ratios of mean estimation error on a logarithmic scale, in each case and setting.",
)

# %% tags=["hide-input"]
rows = {
    case: {
        r"$\Delta$ ratio": str(lead(part, "delta", "default", rivals)),
        "MSPE ratio": str(lead(part, "mspe", "default", rivals)),
        **{
            f"{measure.upper()}{suffix}": part.loc[part["method"] == method, measure].mean()
            for measure in ("tpr", "fpr")
            for method, suffix in [("default", ""), ("CISRRR", ", as published")]
        },
    }
    for case, part in [*results.groupby("case"), ("All", results)]
}
page.table(
    pd.DataFrame.from_dict(rows, orient="index").rename_axis("Case"),
    "rrr-beyond-summary",
    "The default's errors divided by the best rival's, so that below 1 is better; then its true- "
    "and false-positive rates beside those of the paper's method.",
    ".2f",
)

# %% tags=["remove-cell"]
page.values(
    overall=str(lead(results, "delta", "default", rivals)),
    settings=len(board),
    worst=board["ratio"].max(),
    best=board["ratio"].min(),
)

# %% [markdown]
# Over these {glue:text}`settings` settings, the default's $\Delta$ is {glue:text}`overall` times
# the best rival's, as a geometric mean. The ratio runs from {glue:text}`best:.3f` to
# {glue:text}`worst:.2f` ({numref}`rrr-beyond-ratios`). With few data sets a point it is noisy,
# because one data set in which the pilot misses the true predictors can outweigh all the others. A
# small run may well contain no such failure, and then flatters the default. The `paper` profile has
# 50 data sets a point.
#
# {numref}`rrr-beyond-summary` also shows what the short list costs. A true predictor whose effect
# cannot be told from zero is left out, so a low FPR can come with a lower TPR.
#
# ## Where it does not help
#
# The paper's designs suit the pilot: the true rows are few, strong and close to normal, and the
# noise is independent. We take case 3 and spoil that in three ways, with SARRS as the yardstick.

# %%
base = {"case": 3, "b": 1.0, "rho": 0.5}
families = {
    "More true predictors": ("s", [base | {"s": s} for s in supports]),
    "Weaker signal": ("b", [base | {"b": b} for b in signals]),
    "Weaker, with shared noise": ("b", [base | {"b": b, "noise": "shared"} for b in signals]),
}
with warnings.catch_warnings(record=True) as unconverged:  # counted below
    warnings.simplefilter("error")
    warnings.simplefilter("always", ConvergenceWarning)
    limits = {
        title: run_methods(["default", "SARRS"], cases, limit_replicates, seed)
        for title, (_, cases) in families.items()
    }

# %% tags=["remove-cell"]
page.values(
    unconverged=len({str(caught.message).partition("}:")[0] for caught in unconverged}),
    limit_fits=sum(map(len, limits.values())),
)

# %% tags=["hide-input"]
axis_names = {"s": "True predictors, $s$", "b": "Strength, $b$"}
fig, axes = plt.subplots(1, len(families), figsize=(WIDTH, 3.2), sharey=True)
for ax, (title, (x, _)) in zip(axes, families.items(), strict=True):
    part = limits[title].replace({"method": {"default": "Our default"}})
    part["left"] = part["delta"] / part.groupby(x)["null_delta"].transform("mean")
    lines_by_method(ax, part, x, "left")
    ax.axhline(1, color=GREY, linewidth=0.8)
    ax.set(title=title, xlabel=axis_names[x], ylabel="Δ ÷ that of an empty model", xscale="log")
    ax.set_xticks(part[x].unique(), [f"{value:g}" for value in part[x].unique()])
    ax.minorticks_off()
shared_legend(fig)
page.figure(
    fig,
    "rrr-beyond-limits",
    "Case 3 made harder, with bands of one standard error; lower is better. Where the lines "
    "meet, the default has lost its lead, and at the grey line a method has learnt nothing. On "
    "the right, half of the noise comes from three factors that the traits share.",
    "Relative estimation error of the default and SARRS as the problem gets denser or weaker.",
)

# %% [markdown]
# {numref}`rrr-beyond-limits` bears on three limits.
#
# **Too many true predictors.** Once $s$ nears $n$, no method can single them out, and the gain from
# doing so is gone.
#
# **A weak signal.** The gain comes from ruling predictors out with confidence. When the data cannot
# do that, all sensible ways of shrinking are about equal. That is the usual state of affairs for
# SNPs and complex traits, so on real data expect a shorter list at about the same accuracy, not the
# ratios of case 4.
# {ref}`The performance page <performance-real-data>` has the measurements.
#
# **Shared noise.** Diet, batch and the like give $Y$ strong directions that $X$ does not cause.
# They compete with the signal for a place in $A$. Pass the ones that you know as `covariates`.
#
# The default is also slower than a group LASSO, and it is not {term}`convex`. The selector can
# prove that it has solved its own problem, but nothing proves that the pilot has found the best
# answer. Rarely, the selector reaches its limit of iterations at some $\tau$, and warns. It did so
# in {glue:text}`unconverged` of the {glue:text}`limit_fits` tuned fits of this section, which stay
# in the figure.
#
# ## Exercises

# %% [markdown] exercise="rrr-beyond-pooling"
# ### Derivation: pooling evidence over directions
#
# One predictor has estimates $c_1, \dots, c_r$ in $r$ directions, with independent errors of
# variance $v$. Its whole row is zero, or with probability $\pi$ every entry is drawn from the slab.
# Extend {eq}`rrr-beyond-shrinkage` to the log odds that it is in the model, and code that as
# `inclusion_log_odds`. It must stay finite for estimates of a hundred standard errors. In words:
# give the formula. Does a further direction always add evidence?

# %% [markdown] tags=["written"]
# The ratios of densities multiply, so their logarithms add:
#
# $$
# \log\frac{P}{1 - P} = \log\frac{\pi}{1 - \pi}
#   + \frac{\psi}{\psi + v}\,\frac{\lVert c\rVert_2^2}{2v}
#   - \frac r2 \log\Bigl(1 + \frac{\psi}{v}\Bigr) .
# $$
#
# The estimates enter only through their length, so rotating the directions changes nothing. Each
# direction brings a fixed charge as well as a reward. One whose estimate is near zero therefore
# counts *against* the predictor.


# %% tags=["answer"]
def inclusion_log_odds(c, v, slab, share):
    """The posterior log odds. `c` is a vector, `slab` is ψ and `share` is π."""
    # BEGIN SOLUTION
    reward = np.sum(c**2) / (2 * v) * slab / (slab + v)
    return np.log(share / (1 - share)) + reward - len(c) / 2 * np.log1p(slab / v)
    # END SOLUTION


# %% tags=["trial"]
for estimates in ([2.5], [2.5, 2.5], [2.5, 2.5, 2.5], [2.5, 0.0, 0.0]):
    log_odds = inclusion_log_odds(np.array(estimates), 1.0, 25.0, 0.15)
    print(f"c = {estimates}: probability {1 / (1 + np.exp(-log_odds)):.2f}")

# %% tags=["check"]
from omicsfit.coursework.reduced_rank import check_inclusion_log_odds

check_inclusion_log_odds(inclusion_log_odds, seed)

# %% [markdown] exercise="rrr-beyond-weighted"
# ### Implementation: the weighted selector
#
# Write `weighted_selector` with CVXPY. It minimises $\sum_j w_j \lVert b_j\rVert_2$ subject to
# $\lVert x_j^\T(Z - XB)\rVert_1 \le \tau$ for every $j$. The cell after yours starts from equal
# weights, and then takes each fit as the next one's pilot. In words: why does this shorten the list
# of predictors? What can it not repair?

# %% tags=["answer"]
import cvxpy as cp


def weighted_selector(X, Z, tau, weights):
    """The solution B."""
    # BEGIN SOLUTION
    B = cp.Variable((X.shape[1], Z.shape[1]))
    constraint = cp.norm(X.T @ (Z - X @ B), 1, axis=1) <= tau
    cp.Problem(cp.Minimize(weights @ cp.norm(B, 2, axis=1)), [constraint]).solve(solver="CLARABEL")
    return B.value
    # END SOLUTION


# %% tags=["trial"]
few = simulate(CASES[3]._replace(p=50, s=8), b=1.0, rho=0.5, seed=seed)
A = np.linalg.svd(few.Y, full_matrices=False).Vh[: few.rank].T
tau, weights = 0.02 * np.abs(few.X.T @ few.Y @ A).sum(axis=1).max(), np.ones(50)
for number in (1, 2, 3):
    B = weighted_selector(few.X, few.Y @ A, tau, weights)
    lengths = np.linalg.norm(B, axis=1)
    weights = 1 / (lengths + 0.01 * lengths.max())
    kept = np.sum(lengths > 1e-4 * lengths.max())
    print(f"Fit {number}: {kept} rows for 8 true ones, Δ = {few.score(B @ A.T)['delta']:.4f}")

# %% tags=["check"]
from omicsfit.coursework.reduced_rank import check_weighted_selector

check_weighted_selector(weighted_selector, seed)

# %% [markdown] tags=["written"]
# A row that stays at its pilot's length costs about 1, whether it is long or short. So the
# objective comes close to *counting* rows, and it no longer pays to replace one long row by many
# short ones. But a true row that the pilot set to zero is now very dear, and seldom comes back. The
# selector is only as good as its pilot.

# %% [markdown] exercise="rrr-beyond-people"
# ### Investigation: fewer people, and the wrong rank
#
# Write `estimation_error`, which fits `CISRRR(rank, tau)` to the first `n` people of a simulated
# data set. Run it on this chapter's example, whose true rank is 5. In words: does the error fall
# gradually as people are added? Is too low a rank worse than too high a one?


# %% tags=["answer"]
def estimation_error(data, n, rank, tau):
    """Δ, as `data.score` gives it."""
    # BEGIN SOLUTION
    return data.score(CISRRR(rank, tau).fit(data.X[:n], data.Y[:n]).coef_.T)["delta"]
    # END SOLUTION


# %% tags=["trial"]
for n, rank in [(18, 5), (21, 5), (24, 5), (27, 5), (30, 5), (30, 4), (30, 8)]:
    delta = estimation_error(data, n, rank, fits["Our default"].tau_)
    print(f"n = {n}, rank {rank}: Δ = {delta:.4f}")

# %% tags=["check"]
from omicsfit.coursework.reduced_rank import check_estimation_error

check_estimation_error(estimation_error, seed)

# %% [markdown] tags=["written"]
# Look for a sudden drop. With so little noise, the fit either identifies the 15 predictors and is
# nearly exact, or does not. This is why five-fold cross-validation, which trains on 24 people, can
# be a poor guide to the fit on 30. Too low a rank is the worse mistake. It loses a whole direction
# of $C$, and that direction's evidence about which predictors matter. A spare direction holds only
# noise, so the pilot shrinks it.
