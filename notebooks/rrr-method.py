# %% [markdown]
# # Many traits, few SNPs, fewer directions
#
# *Mirrors "Method" and "Implementation" of {cite:t}`hilafu2020`.*
#
# A study of {term}`metabolites <metabolite>` measures hundreds of traits, and the usual analysis
# tests each against each {term}`SNP`. That ignores what we know: a SNP that alters one enzyme moves
# a whole {term}`pathway`. **How can one regression use all the traits at once, to find the few SNPs
# that drive them? And does the answer depend on arbitrary choices made along the way?**

# %% tags=["parameters"]
seed = 1  # seeds the simulated data, the rotations and the split of the plant lines
case = 3  # which of the paper's four designs to draw an example from
share = 0.1  # the τ of the examples, as a share of the largest useful τ
rotations = 40  # random rotations in the test of coordinate independence
plant_rank = 3  # the rank in the Arabidopsis example
held_out = 40  # plant lines kept for testing

# %% tags=["hide-input"]
import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from omicsfit import CISRRR, CISRRRCV, group_dantzig_path
from omicsfit.compendium import page
from omicsfit.io.datasets import load_arabidopsis
from omicsfit.plots.methods import look
from omicsfit.plots.style import BLACK, GREY, WIDTH, use_style
from omicsfit.studies.reduced_rank.claims import judge_method, rotation_effects
from omicsfit.studies.reduced_rank.designs import simulate
from omicsfit.studies.reduced_rank.oracle import constraint, objective
from omicsfit.studies.runner import stream

use_style()

# %% [markdown]
# ## The model
#
# Put $q$ traits in the columns of $Y$, and $p$ predictors in those of $X$, both centred. Regressing
# every trait on every predictor means
#
# $$
# Y = XC + E,
# $$ (rrr-method-model)
#
# with noise $E$ and a $p \times q$ matrix of coefficients $C$. That is far too many to estimate
# from a few dozen people, so we assume two things.
#
# **Few predictors matter.** All but $s$ rows of $C$ are zero.
#
# **They act through a few directions.** $C$ has a low {term}`rank` $r$, so $C = BA^\T$, where $B$
# is $p \times r$ and $A$ is $q \times r$ with {term}`orthonormal` columns: $A^\T A = I$. Think of
# the $r$ columns of $XB$, often called *factors*, as the activities of $r$ pathways, and of $A$ as
# how each pathway shows in the traits.
#
# If we knew $A$, multiplying {eq}`rrr-method-model` by it would leave a regression with only $r$
# combined traits, $YA = XB + EA$. The paper estimates $A$ by the weights of $Y$'s first $r$
# {term}`principal components <principal component>`. They are the leading *right singular vectors*
# in its {term}`singular value decomposition`. We try this on a data set from
# {doc}`the paper's simulation <rrr-simulation>`.

# %%
data = simulate(case, b=1.0, rho=0.5, seed=seed)
X, Y = data.X - data.X.mean(axis=0), data.Y - data.Y.mean(axis=0)
A = np.linalg.svd(Y, full_matrices=False).Vh[: data.rank].T
print(f"X is {X.shape}, Y is {Y.shape}, and YA is {(Y @ A).shape}.")

# %% [markdown]
# ## The estimator
#
# Least squares makes the residuals exactly uncorrelated with every predictor. The *Dantzig
# selector* {cite:p}`candes2007` asks only that they be nearly so, and takes the smallest
# coefficients that manage it. Write $x_j$ for column $j$ of $X$, and $b_j$ for its row of $B$. The
# paper solves
#
# $$
# \min_B \sum_{j=1}^p \lVert b_j\rVert_2
# \quad\text{subject to}\quad
# \lVert x_j^\T (YA - XB)\rVert_1 \le \tau \text{ for every } j.
# $$ (rrr-method-dantzig)
#
# In the constraint, $x_j^\T (YA - XB)$ holds predictor $j$'s inner products with the $r$ columns of
# residuals. Its $\ell_1$ {term}`norm`, the sum of their absolute values, may not pass the setting
# $\tau$.
#
# The objective adds up the *lengths* of the rows. A length has a sharp point at zero, as an
# absolute value has, so whole rows vanish together: a predictor is in for all traits or for none.
# The estimate is $\hat C = \hat BA^\T$, and the paper calls it *coordinate-independent sparse
# reduced-rank regression*, CISRRR.
#
# $B = 0$ meets the constraint once $\tau$ reaches $\tau_{\max} = \max_j \lVert x_j^\T YA\rVert_1$,
# and nothing is smaller than zero. So the useful values lie below that. The problem is
# {term}`convex`, and CVXPY can state it as written:

# %%
tau_max = np.abs(X.T @ Y @ A).sum(axis=1).max()
tau = share * tau_max

B = cp.Variable((X.shape[1], data.rank))
size = cp.sum(cp.norm(B, 2, axis=1))
leftover = cp.norm(X.T @ (Y @ A - X @ B), 1, axis=1)
cp.Problem(cp.Minimize(size), [leftover <= tau]).solve(solver="CLARABEL")

ours = group_dantzig_path(X, Y @ A, [tau])[0]

# %% [markdown]
# The last line solves it again with this book's own solver, which tuning will call a thousand times
# a fit. {numref}`rrr-method-solvers` compares the two. A general solver approaches the answer from
# inside, so its "zeros" are merely small, and what it has selected depends on a threshold. Ours
# returns exact zeros, and stops only when it can prove that it is near the optimum.

# %% tags=["hide-input"]
rows = {
    name: {
        "Objective": objective(solution),
        r"Constraint / $\tau$": constraint(X, Y @ A, solution) / tau,
        "Rows not zero": solution.any(axis=1).sum(),
        "Rows over $10^{-4}$": np.sum(np.linalg.norm(solution, axis=1) > 1e-4),
    }
    for name, solution in {"CVXPY": B.value, "group_dantzig_path": ours}.items()
}
page.table(
    pd.DataFrame.from_dict(rows, orient="index").rename_axis("Solver"),
    "rrr-method-solvers",
    "Both solvers reach the same objective, and use up the constraint. They differ in how many "
    "rows are exactly zero.",
    ".4f",
)

# %% [markdown]
# Lowering $\tau$ from $\tau_{\max}$ traces a *path* of solutions ({numref}`rrr-method-path`).

# %%
shares = np.geomspace(1, 0.005, 60)
path = group_dantzig_path(X, Y @ A, shares * tau_max)
lengths = np.linalg.norm(path, axis=2)

# %% tags=["hide-input"]
published = look("CISRRR").color
fig, (left, right) = plt.subplots(1, 2, sharex=True)
for mask, colour, label in [(~data.support, GREY, "No effect"), (data.support, published, "True")]:
    left.plot(shares, lengths[:, mask], color=colour, linewidth=1)
    right.plot(shares, (lengths[:, mask] > 0).sum(axis=1), color=colour, label=label)
right.axhline(data.support.sum(), color=published, linestyle=":", linewidth=1)
left.set(xscale="log", xlabel=r"$\tau/\tau_{\max}$ (falling)", ylabel="Length of the row")
right.set(xlabel=r"$\tau/\tau_{\max}$ (falling)", ylabel="Predictors selected")
left.invert_xaxis()
right.legend()
page.figure(
    fig,
    "rrr-method-path",
    "Predictors enter as $\\tau$ falls and the constraint tightens. True ones (orange) tend to "
    "come first, but those with no effect (grey) join before all are found. The dotted line is "
    "the number of true predictors.",
    "Left, one line for the length of each predictor's row against tau. Right, two rising step "
    "curves count the true and the false predictors that are selected.",
)

# %% [markdown]
# ## Is it coordinate-independent?
#
# The model does not fix $A$. For any $r \times r$ rotation $Q$, the pair $BQ$ and $AQ$ gives the
# same $C$. The method's name promises that the choice does not matter.
#
# The objective keeps that promise, since rotating a row leaves its length alone. But the constraint
# uses the $\ell_1$ norm. In two dimensions, the points with $|u| + |v| \le \tau$ form a diamond,
# and a rotated diamond covers different points. With the $\ell_2$ norm there instead
# (`bound="l2"`), they form a disc, which rotation leaves alone. We try both.

# %%
rotated = {
    bound: rotation_effects(X, Y @ A, share, bound, rotations, stream(seed, "rotations"))
    for bound in ("l1", "l2")
}

# %% tags=["hide-input"]
rows = {
    label: {
        r"Median change in $\hat C$": rotated[bound]["change"].median(),
        "Largest change": rotated[bound]["change"].max(),
        "Same selection": (rotated[bound]["switched"] == 0).mean(),
        "Most predictors switched": int(rotated[bound]["switched"].max()),
    }
    for bound, label in [("l1", "ℓ1, as published"), ("l2", "ℓ2")]
}
page.table(
    pd.DataFrame.from_dict(rows, orient="index").rename_axis("Bound"),
    "rrr-method-rotations",
    f"What {rotations} random rotations of $A$ do to the estimate, at a fixed $\\tau$. A method "
    "that is coordinate-independent shows no change, and keeps the same selection every time.",
    dict.fromkeys(rows["ℓ2"], ".1%"),
)

# %% [markdown]
# Under the published bound, any change in {numref}`rrr-method-rotations` comes from the coordinates
# alone. The procedure is still well defined, because the singular value decomposition picks one
# particular $A$.
#
# ## Improving on the first $A$
#
# The paper offers a second start, the right singular vectors of the least-squares coefficients, or
# of {term}`ridge <ridge regression>` coefficients when $p > n$. It also describes updating $A$ from
# the right singular vectors of $X\hat C$. Taken literally, that can do little. Every row of
# $X\hat C = X\hat BA^\T$ is a combination of $A$'s columns (it lies in their *span*), so the new
# $A$ is a rotation of the old. To leave that span, we can regress $Y$ on $X\hat B$ and take the new
# $A$ from the fitted values. We call that the *projection* update.
#
# A third party's copy of the authors' code, the only one that we have seen, makes no update, and so
# neither does `as_published`. {numref}`rrr-method-updates` shows what each choice changes here, and
# {doc}`the next chapter <rrr-tuning>` compares them over many data sets.

# %%
choices = {
    "As published": {},
    "Regression start": {"start": "regression"},
    "Literal update": {"update": "literal"},
    "Projection update": {"update": "projection"},
}
fits = {name: CISRRR.as_published(data.rank, tau, **c).fit(X, Y) for name, c in choices.items()}

# %% tags=["hide-input"]
first = fits["As published"].coef_
rows = {
    name: {
        r"Share of $A$ outside the first span": np.mean(
            np.sum((fit.y_loadings_ - A @ A.T @ fit.y_loadings_) ** 2, axis=0)
        ),
        r"Change in $\hat C$": np.linalg.norm(fit.coef_ - first) / np.linalg.norm(first),
        "Selected": fit.support_.sum(),
        r"Mean squared error of $\hat C$": data.score(fit.coef_.T)["delta"],
    }
    for name, fit in fits.items()
}
page.table(
    pd.DataFrame.from_dict(rows, orient="index").rename_axis("Choice"),
    "rrr-method-updates",
    "Other starts and updates, on the same data and at the same $\\tau$. The literal update "
    "cannot leave the first span, so it changes $\\hat C$ only as any rotation would.",
    {r"Share of $A$ outside the first span": ".4%", r"Change in $\hat C$": ".1%"},
)

# %% [markdown]
# ## A real example
#
# {cite:t}`keurentjes2006` measured metabolites in inbred lines from a cross of two strains of the
# plant *Arabidopsis*. We have 24 of them: 18 glucosinolates, which defend the plant, and 6
# flavonols. We take logarithms, and set some lines aside. The predictors are genetic *markers*,
# which say which strain a line inherited each stretch of DNA from. The means and scales that
# standardise the traits and fill in the few missing genotypes come from the training lines only.

# %%
plants = load_arabidopsis()
traits = np.log2(1 + plants.traits.dropna())
markers = plants.genotypes.frame().loc[traits.index]
test = traits.sample(held_out, random_state=seed).index
train = traits.index.difference(test)
traits = (traits - traits.loc[train].mean()) / traits.loc[train].std()
markers = markers.fillna(markers.loc[train].mean())

model = CISRRRCV.as_published(ranks=plant_rank, random_state=seed)
model.fit(markers.loc[train], traits.loc[train])
strongest = model.coefficients().iloc[:5, :4]

# %% tags=["hide-input"]
page.table(
    strongest.rename_axis("Marker"),
    "rrr-method-markers",
    "The five longest rows of $\\hat C$, for the first four traits. An entry is the change in a "
    "trait, in standard deviations, for each copy of an allele.",
    ".2f",
)

# %% [markdown]
# Cross-validation has chosen $\tau$. {numref}`rrr-method-markers` has a corner of the estimate,
# and {numref}`rrr-method-plants` shows the whole fit as its two factors.

# %% tags=["hide-input"]
fig, axes = plt.subplots(
    plant_rank, 2, figsize=(WIDTH, 0.6 + 1.3 * plant_rank), sharex="col", sharey="col",
    width_ratios=[2.2, 1], squeeze=False,
)  # fmt: skip
chromosome = plants.genotypes.variants["chrom"].astype(str).to_numpy()
starts = np.flatnonzero(np.r_[True, chromosome[1:] != chromosome[:-1]])
edges = np.r_[starts, len(chromosome)] - 0.5
flavonol = traits.columns.str.contains("hexoside")
for k, (left, right) in enumerate(axes):
    left.vlines(range(len(chromosome)), 0, model.x_weights_[:, k], color=published, linewidth=2)
    right.bar(range(len(flavonol)), model.y_loadings_[:, k], color=np.where(flavonol, BLACK, GREY))
    left.axhline(0, color=GREY, linewidth=0.5)
    for edge in edges[1:-1]:
        left.axvline(edge, color=GREY, linewidth=0.5, linestyle=":")
    left.set_ylabel(f"Direction {k + 1}")
left.set_xticks((edges[1:] + edges[:-1]) / 2, chromosome[starts])
left.set_xlabel("Markers, by chromosome")
right.set_xticks(
    [np.flatnonzero(m).mean() for m in (~flavonol, flavonol)], ["Glucosinolates", "Flavonols"]
)
axes[0, 0].set_title("$B$: what drives each direction")
axes[0, 1].set_title("$A$: how it shows")
sns.despine(fig)
page.figure(
    fig,
    "rrr-method-plants",
    "The fit to the plants. Read across: the markers with tall bars on the left move the "
    "metabolites with tall bars on the right. Look for a direction that belongs to one family of "
    "metabolites.",
    "For each direction, marker effects along five chromosomes and loadings on 24 metabolites.",
)

# %% tags=["remove-cell"]
residuals = traits.loc[test] - model.predict(markers.loc[test])
top = model.coefficients().pow(2).sum(axis=1)
page.values(
    selected=model.support_.sum(),
    markers=markers.shape[1],
    explained=1 - residuals.pow(2).sum().sum() / traits.loc[test].pow(2).sum().sum(),
    concentrated=top.iloc[:5].sum() / top.sum(),
)

# %% [markdown]
# The fit keeps {glue:text}`selected` of {glue:text}`markers` markers, and the first five account
# for {glue:text}`concentrated:.0%` of its squared coefficients. It explains
# {glue:text}`explained:.0%` of the variance in the lines that it never saw. A selected marker
# points to a region, not to a gene: its neighbours are inherited with it, and would serve almost as
# well.
#
# ## What matched the paper

# %% tags=["hide-input"]
page.verdicts(judge_method(X, Y @ A, rotated["l1"]), "rrr-method-claims")

# %% [markdown]
# ### Why some claims are not reproduced
#
# The first two claims of {numref}`rrr-method-claims` are mathematics, and fail on any ordinary
# data.
#
# (why-rrr-method-rrr-rotation)=
# **Rotations.** The objective adds up the rows' $\ell_2$ lengths, which no rotation changes. But
# the constraint bounds $\ell_1$ lengths, and those do change: a row $(1, 0)$ turned by 45° has
# length $\sqrt2$. So each rotation poses another problem. With an $\ell_2$ bound the claim holds
# ({numref}`rrr-method-rotations`).
#
# (why-rrr-method-rrr-direction)=
# **The direction of $\tau$** looks like a slip. A larger $\tau$ loosens the constraint, so a
# smaller $B$ meets it, and the paper's own upper limit for $\tau$ says as much. It has no effect on
# its results.
#
# ## Exercises

# %% [markdown] exercise="rrr-method-orthonormal"
# ### Derivation: the selector in closed form
#
# Suppose that the columns of $X$ are orthonormal and the bound is $\ell_2$. Solve
# {eq}`rrr-method-dantzig` by hand, writing $Z$ for $YA$, and code the result as
# `orthonormal_solution`. In words: give the derivation, and say what the estimator does to the rows
# that it keeps.

# %% [markdown] tags=["written"]
# With $X^\T X = I$ the rows separate. Write $d_j = x_j^\T Z$ for the least-squares row. We want the
# shortest $b_j$ within $\tau$ of $d_j$, which lies on the line from $d_j$ to zero:
#
# $$
# b_j = d_j \max(1 - \tau/\lVert d_j\rVert_2,\ 0) .
# $$
#
# So every row that is kept is shortened by $\tau$, however clearly it is needed.


# %% tags=["answer"]
def orthonormal_solution(X, Z, tau):
    """The solution B, with a row for each column of X."""
    # BEGIN SOLUTION
    d = X.T @ Z
    return d * np.maximum(1 - tau / np.linalg.norm(d, axis=1, keepdims=True), 0)
    # END SOLUTION


# %% tags=["trial"]
basis = np.linalg.qr(X[:, :8]).Q
plain = np.linalg.norm(basis.T @ Y @ A, axis=1)
shrunk = np.linalg.norm(orthonormal_solution(basis, Y @ A, np.median(plain)), axis=1)
print(f"Row lengths by least squares: {plain.round()}")
print(f"With τ at their median:       {shrunk.round()}")

# %% tags=["check"]
from omicsfit.coursework.reduced_rank import check_orthonormal_solution

check_orthonormal_solution(orthonormal_solution, seed)

# %% [markdown] exercise="rrr-method-count"
# ### Derivation: how many unknowns are left?
#
# How many free parameters has a $p \times q$ matrix of rank $r$ in which only $s$ given rows are
# not zero? Code the count as `free_parameters`. In words: give the argument. Compare the counts for
# the simulated example with the $nq$ numbers in $Y$. Does a count below $nq$ mean that the problem
# is easy?

# %% [markdown] tags=["written"]
# The two factors have $sr + qr$ entries. Replacing them by $BM$ and $AM^{-\T}$, for any invertible
# $r \times r$ matrix $M$, leaves the product alone, so $r^2$ of those are redundant. That leaves
# $r(s + q - r)$. The count is only a first guide. Each column of $B$ must still be learnt from $n$
# people, however many traits there are, and nobody tells us which $s$ rows are the ones.


# %% tags=["answer"]
def free_parameters(s, q, r):
    """The number of free parameters, for a rank r that is at most s and at most q."""
    # BEGIN SOLUTION
    return r * (s + q - r)
    # END SOLUTION


# %% tags=["trial"]
(n, p), q, s, r = X.shape, Y.shape[1], data.support.sum(), data.rank
print(f"Data: {n * q}. No assumption: {p * q}. Sparse: {s * q}.")
print(f"Low rank: {free_parameters(p, q, r)}. Both: {free_parameters(s, q, r)}.")

# %% tags=["check"]
from omicsfit.coursework.reduced_rank import check_free_parameters

check_free_parameters(free_parameters, seed)

# %% [markdown] exercise="rrr-method-projection"
# ### Implementation: an update that can move
#
# Write `updated_axes`, the projection update of the text. It projects each column of $Y$ on the
# span of the columns of $XB$, and returns the $r$ leading right singular vectors of the result. Do
# not assume that the columns of $XB$ are orthogonal. In words: why can this leave the span of the
# old $A$, when the literal update cannot?


# %% tags=["answer"]
def updated_axes(X, Y, B):
    """The new A, which is q × r with orthonormal columns."""
    # BEGIN SOLUTION
    basis = np.linalg.qr(X @ B).Q
    return np.linalg.svd(basis.T @ Y, full_matrices=False).Vh.T
    # END SOLUTION


# %% tags=["trial"]
true_axes = np.linalg.svd(data.C, full_matrices=False).Vh[: data.rank].T
for label, axes in [("first", A), ("updated", updated_axes(X, Y, ours))]:
    outside = 1 - np.sum((true_axes.T @ axes) ** 2) / data.rank
    print(f"Share of the {label} A outside the true span: {outside:.3%}")

# %% tags=["check"]
from omicsfit.coursework.reduced_rank import check_updated_axes

check_updated_axes(updated_axes, seed)

# %% [markdown] tags=["written"]
# The rows of the projection are combinations of the rows of $Y$, which range over all the traits'
# directions. Those of $X\hat BA^\T$ are combinations of the columns of $A$ alone. If $Q$ is an
# orthonormal basis for $XB$, the projection $QQ^\T Y$ has the same right singular vectors as the
# small matrix $Q^\T Y$. With a strong signal the first $A$ is already close, and the update changes
# little.
