# %% [markdown]
# # CISRRR against its rivals
#
# *Mirrors "Simulation studies" of {cite:t}`hilafu2020`: Figures 1 to 3, the case that it does not
# show, and the two noise laws of its supplement.*
#
# The paper reports that CISRRR estimates, predicts and detects better than four other methods when
# predictors outnumber people. **Does that lead hold when every method is written from its
# definition and scored in the same way?**

# %% tags=["parameters"]
seed = 1  # seeds the data sets
replicates = 4  # data sets in each setting; the paper has 50
correlations = [0.1, 0.5, 0.9]  # values of ρ, the correlation between neighbouring predictors
strengths = ["strong"]  # which of each case's two values of b to use: "weak", "strong"
noise_correlations = [0.5]  # the values of ρ, among those, at which to try the other noise laws
scheduler = None  # a Dask scheduler's address; without one, this computer does the work

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from omicsfit.compendium import page
from omicsfit.plots.reduced_rank import measure_boxes
from omicsfit.plots.style import use_style
from omicsfit.studies.claims import NOT_REPRODUCED, REPRODUCED, UNDECIDED
from omicsfit.studies.cluster import use_cluster
from omicsfit.studies.reduced_rank.claims import judge_simulation
from omicsfit.studies.reduced_rank.designs import CASES, settings, simulate
from omicsfit.studies.reduced_rank.simulation import (
    METHODS,
    PAPER_RIVALS,
    as_clipped,
    lead,
    run_methods,
)

use_style()
use_cluster(scheduler)

# %% [markdown]
# ## The design
#
# Predictors are normal, and the correlation between the $i$th and the $j$th is
# $\rho^{\lvert i-j\rvert}$. The first $s$ rows of $C$ are $b$ times the product of an $s \times r$
# and an $r \times q$ matrix of standard normal numbers, and the rest are zero. So $b$ is the
# signal's strength, and the noise has variance 1. {numref}`rrr-simulation-cases` gives the sizes.
# We draw a new $C$ for each data set, so that no result hangs on one draw.

# %% tags=["hide-input"]
designs = pd.DataFrame(CASES.values(), index=pd.Index(CASES, name="Case"))
designs["strengths"] = [f"{weak:g} or {strong:g}" for weak, strong in designs["strengths"]]
designs.columns = ["$n$", "$p$", "$q$", "$s$", "$r$", "$b$"]
page.table(
    designs,
    "rrr-simulation-cases",
    "The four cases: people, predictors, traits, true predictors, rank and strength. Only the "
    "first has $n > p$.",
)

# %% [markdown]
# An estimate is judged by four measures.
#
# - $\Delta = \lVert\hat C - C\rVert_F^2/(pq)$ is the mean squared error of the coefficients.
# - MSPE is the mean squared error in predicting new people. The paper draws 10,000 of them. We know
#   their covariance $\Sigma$, so we compute it exactly: with $D = \hat C - C$, it is
#   $1 + \operatorname{tr}(D^\T \Sigma D)/q$, plus the mean square of the fitted intercepts. The 1
#   is the noise, which no method can predict.
# - TPR, the true-positive rate, is the share of the $s$ true predictors whose rows are not zero.
# - FPR, the false-positive rate, is the same share among the others.
#
# ## The rivals
#
# - **SiER** {cite:p}`luo2017` extracts the directions that capture most of the signal $XC$, one
#   after another, with a penalty that makes each sparse.
# - **remMap** {cite:p}`peng2010` penalises the entries and the rows of $C$, and ignores its rank.
# - **SARRS**, subspace-assisted regression with row sparsity (Ma and Sun, 2014), starts from the
#   same $A$ as CISRRR, fits a group LASSO (see below) of $YA$ on $X$, updates $A$ and fits again.
# - **SPLS** {cite:p}`chun2010` is sparse partial least squares. It finds the sums of predictors
#   that covary most with the traits, and sets their small weights to zero.
# - **SRRR** {cite:p}`chen2012` alternates between a group LASSO for $B$ and the best $A$.
#
# The *group LASSO* minimises $\frac12\lVert YA - XB\rVert_F^2 + \lambda\sum_j\lVert b_j\rVert_2$.
# Its solution has $\lVert x_j^\T(YA - XB)\rVert_2 \le \lambda$ for every $j$, which is nearly
# CISRRR's constraint. So SARRS and SRRR are close cousins of CISRRR, and a large gap between them
# would need explaining.
#
# SRRR is not in the paper, and neither is CISRRR on a logarithmic grid; they take no part in the
# verdicts. Every method fits an intercept and is tuned on the same five folds. As in the authors'
# scripts, CISRRR and SARRS are told the true rank, SiER has it as an upper limit, and remMap and
# SPLS use the scripts' grids. As in the paper, remMap sits out case 4. Here is one data set:

# %%
data = simulate(case=3, b=1.0, rho=0.5, seed=seed)
fits = {name: METHODS[name](data.rank).fit(data.X, data.Y) for name in ["CISRRR", "SARRS", "SPLS"]}
for name, fit in fits.items():
    delta, mspe, tpr, fpr = data.score(fit.coef_.T, fit.intercept_).values()
    print(f"{name:7} Δ {delta:.3f}  MSPE {mspe:4.1f}  TPR {tpr:.2f}  FPR {fpr:.2f}")

# %% [markdown]
# ## The four cases
#
# All methods see the same data sets, so their comparisons are {term}`paired <replicate>`. In the
# figures, lower is better for every measure but TPR.

# %%
methods = ["CISRRR", *PAPER_RIVALS, "SRRR", "CISRRR, log grid"]
results = run_methods(methods, settings(CASES, correlations, strengths), replicates, seed)


# %% tags=["hide-input"]
def show_case(case, remark):
    page.figure(
        measure_boxes(results[results["case"] == case], methods),
        f"rrr-simulation-case{case}",
        f"Case {case}: {remark}. Each box holds {replicates} data sets. Compare boxes of one shade "
        "across the methods.",
        f"Four rows of box plots for case {case}: estimation error, prediction error, "
        "true-positive rate and false-positive rate, with a group of boxes for each method.",
    )


show_case(1, "more people than predictors, as in the paper's Figure 1")

# %% [markdown]
# With 100 people and 25 predictors ({numref}`rrr-simulation-case1`), there is little to gain from
# leaving predictors out, and the best $\tau$ or $\lambda$ is tiny. The paper's grid cannot reach so
# low, so compare CISRRR on the far left with its logarithmic grid on the far right. The other cases
# have 30 people and 100 predictors, and differ in the number of traits and the rank
# ({numref}`rrr-simulation-case2` to {numref}`rrr-simulation-case4`).

# %% tags=["hide-input"]
show_case(2, "10 traits, which the paper reports in words only")

# %% tags=["hide-input"]
show_case(3, "100 traits, as in the paper's Figure 2")

# %% tags=["hide-input"]
show_case(4, "1,000 traits, as in the paper's Figure 3")

# %% [markdown]
# Data sets differ more than methods do, so the boxes overlap even where one method wins nearly
# every time. {numref}`rrr-simulation-ratios` uses the pairing.

# %% tags=["hide-input"]
ratios = {
    f"Case {case}": {m: str(lead(part, "delta", "CISRRR", [m]) or "") for m in methods[1:]}
    for case, part in results.groupby("case")
}
page.table(
    pd.DataFrame(ratios).rename_axis("Against"),
    "rrr-simulation-ratios",
    "CISRRR's mean $\\Delta$ divided by each other method's, ± one standard error, as a "
    "geometric mean over the settings. Below 1, CISRRR is better.",
)

# %% [markdown]
# ## Other noise
#
# The paper also tries noise with heavier tails, Student's $t$ with 5 degrees of freedom, and with
# lighter ones, a sum of three uniform numbers. Both are scaled to variance 1. We use case 3, with
# the same $X$ and $C$ under each law ({numref}`rrr-simulation-noise`). Each column of $YA$ averages
# the noise of many traits, so its law should matter little.

# %%
laws = [
    setting | {"noise": law}
    for law in ("normal", "t5", "uniform")
    for setting in settings([3], noise_correlations, strengths)
]
by_law = run_methods(methods, laws, replicates, seed)

# %% tags=["hide-input"]
names = {"normal": "Normal", "t5": "Student's t", "uniform": "Sum of uniforms"}
page.figure(
    measure_boxes(by_law.replace({"noise": names}), methods, hue="noise"),
    "rrr-simulation-noise",
    "Case 3 under three noise laws, with the settings pooled. If the law does not matter, each "
    "method's three boxes are level.",
    "Box plots of the four measures by method under normal, t and summed uniform noise.",
)

# %% [markdown]
# ## What a sign could do
#
# A public copy of the authors' scripts, made by a third party, tidies each rival's estimate before
# scoring it. Entries below $10^{-6}$ are set to zero, with no absolute value, so every *negative*
# coefficient goes too. For three of the rivals, a predictor then counts as selected only if its
# coefficient for the first trait survives. CISRRR's own entries are compared in absolute value, and
# so escape.
#
# We call this *clipping*. We do not know that the paper's figures came from these scripts. They
# lack $\rho = 0.9$, and clipping is hard to square with remMap's reported win in case 1. But we can
# show what that scoring would do to the very same fits ({numref}`rrr-simulation-clipping`).

# %% tags=["hide-input"]
rows = {}
for case, part in results.groupby("case"):
    both = {"": part, ", clipped": as_clipped(part)}
    rows[case] = {
        f"{label}{suffix}": str(lead(scored, measure, "CISRRR", PAPER_RIVALS, best))
        for label, measure, best in [
            (r"$\Delta$ ratio", "delta", np.nanmin),
            ("TPR lead", "tpr", np.nanmax),
        ]
        for suffix, scored in both.items()
    }
page.table(
    pd.DataFrame.from_dict(rows, orient="index").rename_axis("Case"),
    "rrr-simulation-clipping",
    "CISRRR against the best of the paper's four rivals, scored correctly and with clipping. It "
    "leads where the ratio is below 1 and the difference in TPR is above 0.",
)

# %% [markdown]
# ## What matched the paper

# %% tags=["hide-input"]
page.verdicts(judge_simulation(results), "rrr-simulation-claims")

# %% [markdown]
# ### Why some claims are not reproduced
#
# Under the `paper` profile, few of the claims in {numref}`rrr-simulation-claims` survive. We have
# three suspects, each a place where the public copy of the scripts differs from the paper's text.
# That copy's SARRS runs only the method's first step, with groups that are not the rows of $B$,
# whereas ours is the SARRS of its authors. Its grid for $\tau$ is logarithmic, though it stops
# short of ours. And it clips the rivals. {numref}`rrr-simulation-causes` judges the same fits again
# under each.

# %% tags=["hide-input"]
logged = results[results["method"] != "CISRRR"].replace({"method": {"CISRRR, log grid": "CISRRR"}})
readings = {
    "As above": results,
    "Without SARRS": results[results["method"] != "SARRS"],
    "Log grid": logged,
    "Clipped": as_clipped(results),
    "Log grid, clipped": as_clipped(logged),
}
marks = {REPRODUCED: "✓", NOT_REPRODUCED: "✗", UNDECIDED: "?"}
table = {}
for reading, rows in readings.items():
    judged = judge_simulation(rows).dropna(subset="value")
    if reading.lower().endswith("clipped"):  # we keep no prediction error for a clipped estimate
        judged = judged[~judged.index.str.endswith("mspe")]
    cells = judged["value"].map("{:.2f}\xa0".format).str.replace("-", "−")
    table[reading] = (cells + judged["verdict"].map(marks)).set_axis(judged["claim"])
page.table(
    pd.concat(table, axis=1).rename_axis("Claim"),
    "rrr-simulation-causes",
    "Each claim's value under its own rule, if one or two things were otherwise: reproduced (✓), "
    "not reproduced (✗) or undecided (?). Prediction errors are not scored under clipping.",
)

# %% [markdown]
# What follows describes that table under the `paper` profile.
#
# (why-rrr-simulation-rrr-2-delta)=
# (why-rrr-simulation-rrr-3-delta)=
# (why-rrr-simulation-rrr-3-mspe)=
# (why-rrr-simulation-rrr-4-delta)=
# (why-rrr-simulation-rrr-4-mspe)=
# **Estimation and prediction: a stronger SARRS, and the grid.** In cases 2 to 4, CISRRR is level
# with or ahead of the other three rivals. It loses to SARRS alone. On a logarithmic grid most of
# that gap closes, as it should between two such close cousins. So the paper's grid puts CISRRR
# behind, but a better one only brings it level. It takes a weaker SARRS, or clipping, to put it
# ahead.
#
# (why-rrr-simulation-rrr-1-tpr)=
# (why-rrr-simulation-rrr-3-tpr)=
# (why-rrr-simulation-rrr-4-tpr)=
# (why-rrr-simulation-rrr-4-fpr)=
# **Selection: the grid and the scoring together.** The paper's grid stops at a large $\tau$, so
# CISRRR selects fewer predictors than its rivals do, true and false alike. Clipping halves the
# rates of SARRS and SiER, which would explain why the paper sees them struggle even in the easy
# case 1. With both changes, every claim about CISRRR's $\Delta$ and its rates comes out as
# published, even the unflattering one that it has the most false positives. That makes it likely
# that the figures were made in some such way. It does not prove it.
#
# (why-rrr-simulation-rrr-1-correlated)=
# **Case 1 at $\rho = 0.9$: the grid.** Cross-validation takes the smallest $\tau$ on offer in every
# data set of case 1, and correlated predictors need a still smaller one. Given that, CISRRR beats
# remMap easily.
#
# (why-rrr-simulation-rrr-1-remmap)=
# **remMap's win in case 1: not found.** No reading brings it near. The true $C$ has rank 5, which
# remMap alone ignores, so it has about twice as many numbers to estimate. It would lead if the
# other rivals were clipped and it was not, but the scripts that we have seen clip it too.
#
# ## Exercises

# %% [markdown] exercise="rrr-simulation-perfect"
# ### Derivation: a perfect estimate, clipped
#
# Suppose that a method returns the true $C$, and its negative entries are then set to zero. From
# the design, derive the expected $\Delta$, and code it as `clipped_delta`. In words: give the
# derivation, and the expected TPR if a predictor counts as selected only when its first coefficient
# survives.

# %% [markdown] tags=["written"]
# An entry in a true row is $b$ times a sum of $r$ products of independent standard normal numbers,
# so its mean square is $b^2 r$. It is symmetric about zero, so the negative entries hold half of
# that. There are $sq$ such entries among $pq$, which gives $\E\,\Delta = b^2 r s / (2p)$: half the
# error of estimating nothing. The expected TPR is one half, since each true predictor is kept on
# the toss of a coin.


# %% tags=["answer"]
def clipped_delta(b, r, s, p, q):
    """The expected Δ of the truth, once it is clipped."""
    # BEGIN SOLUTION
    return b**2 * r * s / (2 * p)
    # END SOLUTION


# %% tags=["trial"]
_, p, q, s, r, _ = CASES[3]
print(f"Expected in case 3: Δ = {clipped_delta(1.0, r, s, p, q):.3f}")
print(f"In the data set above: Δ = {data.score(data.C.clip(min=0))['delta']:.3f}")

# %% tags=["check"]
from omicsfit.coursework.reduced_rank import check_clipped_delta

check_clipped_delta(clipped_delta, seed)

# %% [markdown] exercise="rrr-simulation-group-lasso"
# ### Implementation: the group LASSO
#
# Write `group_lasso`, which minimises
# $\frac12\lVert Z - XB\rVert_F^2 + \lambda\sum_j\lVert b_j\rVert_2$ one row at a time. A *sweep*
# updates every row once. With the other rows fixed, the best $b_j$ has a closed form. In words:
# give that update, and say why the solution meets CISRRR's constraint with the $\ell_2$ bound and
# $\tau = \lambda$. Is it then CISRRR's solution?


# %% tags=["answer"]
def group_lasso(X, Z, penalty, sweeps):
    """B after some sweeps from zero. There is no intercept, and no column of X is zero."""
    # BEGIN SOLUTION
    B, residual = np.zeros((X.shape[1], Z.shape[1])), Z.copy()
    for _ in range(sweeps):
        for j, x in enumerate(X.T):
            d = x @ residual + (x @ x) * B[j]
            new = d * (1 - penalty / max(np.linalg.norm(d), penalty)) / (x @ x)
            residual -= np.outer(x, new - B[j])
            B[j] = new
    return B
    # END SOLUTION


# %% tags=["trial"]
A = np.linalg.svd(data.Y, full_matrices=False).Vh[: data.rank].T
largest = np.linalg.norm(data.X.T @ data.Y @ A, axis=1).max()
for share in (0.5, 0.2, 0.05):
    scores = data.score(group_lasso(data.X, data.Y @ A, share * largest, 40) @ A.T)
    print(f"λ/λmax = {share:.2f}:", "Δ {delta:.3f}  TPR {tpr:.2f}  FPR {fpr:.2f}".format(**scores))

# %% tags=["check"]
from omicsfit.coursework.reduced_rank import check_group_lasso

check_group_lasso(group_lasso, seed)

# %% [markdown] tags=["written"]
# Let $d_j$ be $x_j^\T$ times what the other rows leave of $Z$. The update is
#
# $$
# b_j = \frac{d_j}{x_j^\T x_j} \max(1 - \lambda/\lVert d_j\rVert_2,\ 0) .
# $$
#
# After it, $x_j^\T(Z - XB)$ has length $\lambda$ if the row is kept, and at most $\lambda$ if not.
# At the solution that holds for all rows at once, which is the constraint. But the selector takes
# the *smallest* $B$ that meets it. So its total length is at most the group LASSO's, and the two
# need not be equal.

# %% [markdown] exercise="rrr-simulation-oracle"
# ### Investigation: how much room is left?
#
# Write `oracle_estimate`, which fits least squares, with no intercept, to the true predictors
# alone. Compare its $\Delta$ with CISRRR's as the signal $b$ grows. In words: how does each error
# depend on $b$, and why? Where, then, does the difficulty of case 3 lie?


# %% tags=["answer"]
def oracle_estimate(X, Y, support):
    """An estimate of C, with zero rows wherever the mask `support` is false."""
    # BEGIN SOLUTION
    C = np.zeros((X.shape[1], Y.shape[1]))
    C[support] = np.linalg.lstsq(X[:, support], Y)[0]
    return C
    # END SOLUTION


# %% tags=["trial"]
for b in (0.1, 1.0, 10.0):
    drawn = simulate(case=3, b=b, rho=0.5, seed=seed)
    oracle = drawn.score(oracle_estimate(drawn.X, drawn.Y, drawn.support))["delta"]
    fitted = drawn.score(METHODS["CISRRR"](drawn.rank).fit(drawn.X, drawn.Y).coef_.T)["delta"]
    print(f"b = {b:4}: Δ = {oracle:.4f} for the oracle, {fitted:.4f} for CISRRR")

# %% tags=["check"]
from omicsfit.coursework.reduced_rank import check_oracle_estimate

check_oracle_estimate(oracle_estimate, seed)

# %% [markdown] tags=["written"]
# The oracle's error is the noise passed through least squares, so its law does not depend on $b$.
# CISRRR's grows roughly like $b^2$: it comes from missing and shrinking true rows, and not from the
# noise. With a weak signal CISRRR can even win, since shrinking then pays and the oracle ignores
# the rank. With a strong one, the difficulty is all in finding 15 predictors of 100 from 30 people,
# which is where {doc}`our default <rrr-beyond>` spends its effort.
