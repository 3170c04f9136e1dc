# %% [markdown]
# # Simulation: BIP against its rivals
#
# *Mirrors section 4 of {cite:t}`chekouo2023`: Figure 1, Table 1 and the supplement's scenarios.*
#
# In a simulation we know which features carry the signal. **Does BIP find them better than the
# methods that came before it? Does it predict better? And what do the groups add?**
#
# Three ideas run through the chapter:
#
# - **Selecting and predicting are different goals.** When many features repeat one signal, a few of
#   them are enough to predict, and a method can miss the rest at no cost in error.
# - **The number of components matters.** Too few miss signal and too many collect noise. BIP can
#   switch a component off; its rivals have to be told how many to use.
# - **A comparison needs a floor and a plain baseline.** We add the best possible prediction,
#   {term}`ridge regression` and the {term}`LASSO`, which the paper leaves out.

# %% tags=["parameters"]
seed = 2023  # seeds every data set, fold and chain
designs = ["1.1", "1.2", "1.3", "3.2"]  # scenario.setting, of the nine in the first figure
replicates = 3  # data sets for each design; the paper has 20
n = 200  # people in the training sample, and in the test sample
p = 500  # features in each view; more than 100
n_draws = 800  # iterations that BIP keeps; the paper has 50,000
n_burn = 400  # iterations that it discards first; the paper has 15,000
ccareg_etas = 3  # values of η that CCAReg tries; its authors' default is 10
ccareg_folds = 3  # CCAReg's folds; its authors' default is 10
wrong_group_designs = ["1.2"]  # the designs in which BIPnet is also given wrong groups
scrambled_shares = [0.25, 1.0]  # the shares of features that are put in a random group
covariate_designs = ["1.1"]  # the designs in which covariates are also tried
scheduler = None  # a Dask scheduler's address; without one, this computer does the work

# %% tags=["hide-input"]
from textwrap import fill

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from omicsfit.compendium import page
from omicsfit.multiview.estimator import BIP
from omicsfit.multiview.rivals.baselines import StackedLasso
from omicsfit.multiview.rivals.selpcca import SELPCCA
from omicsfit.plots.methods import look
from omicsfit.plots.style import BLACK, GREY, WIDTH, use_style
from omicsfit.studies.claims import judge
from omicsfit.studies.cluster import use_cluster
from omicsfit.studies.multiview.claims import SIMULATION_CLAIMS, simulation_estimates
from omicsfit.studies.multiview.designs import DESIGNS, IN_BLOCKS, VIEWS, simulate
from omicsfit.studies.multiview.methods import Effort
from omicsfit.studies.multiview.scoring import selection_scores
from omicsfit.studies.multiview.simulation import (
    COMPARED,
    mean_and_error,
    results_table,
    simulation_replicate,
)
from omicsfit.studies.runner import grid, run_study, stream

use_style()
use_cluster(scheduler)

# %% [markdown]
# ## The designs
#
# Each person has four hidden scores, a row of $U$. They drive two views and the outcome:
#
# $$
# X^{(m)} = U A^{(m)} + E^{(m)}, \qquad y = 1 + U a^{(0)} + \varepsilon,
# $$ (bip-simulation-design)
#
# where the scores and $\varepsilon$ are independent and standard normal. The noise $E^{(m)}$ has
# variance 1. In a view's first 100 features it comes in ten *blocks* of ten: one feature, the
# *hub*, has correlation 0.7 with the other nine, which have 0.49 with each other. The other
# features are independent noise. The blocks are the groups that BIPnet is given, with all remaining
# features as an eleventh.
#
# A *signal* feature is one with a nonzero loading. The designs differ in where those are
# ({numref}`bip-simulation-loadings`). The paper has three *scenarios*, each with several
# *settings*. We write "design 1.3" for scenario 1, setting 3.
#
# - In **scenario 1** the views share all four components, and $a^{(0)} = (1, 1, 0, 0)$.
# - In **scenario 2** they share none: each has two of its own, and $a^{(0)} = (1, 0, 1, 0)$.
# - In **scenario 3** they share the first two and each has one more, and $a^{(0)} = (1, 0, 1, 1)$.

# %% tags=["hide-input"]
drawn = [name for name in DESIGNS if name != "null"]
fig, axes = plt.subplots(len(drawn), 2, figsize=(WIDTH, 5.6), sharex=True, sharey=True)
for name, row in zip(drawn, axes, strict=True):
    loadings = simulate(name, stream(seed, "picture", name), n=2, p=IN_BLOCKS + 1).loadings
    for view, ax in zip(VIEWS, row, strict=True):
        places = (range(1, IN_BLOCKS + 1), range(4, 0, -1))
        image = ax.pcolormesh(*places, loadings[view][:, :-1], cmap="RdBu_r", vmin=-1, vmax=1)
        ax.set_yticks([])
    label = fill(f"{name}: {DESIGNS[name].label}", 21)
    row[0].set_ylabel(label, rotation=0, ha="right", va="center")
for number, (top, bottom) in enumerate(zip(axes[0], axes[-1], strict=True), 1):
    top.set_title(f"View {number}")
    bottom.set_xlabel("Feature")
fig.colorbar(image, ax=axes, label="Loading", shrink=0.5, aspect=25)
page.figure(
    fig,
    "bip-simulation-loadings",
    "The true loadings of each design. A strip has one row for each component and shows the first "
    "100 features; all later loadings are zero. Sizes are uniform between 0.3 and 0.5, and doubled "
    "for hubs (the dark stripes). The first three designs are those of the paper's Figure 1.",
    "Eighteen heat maps, one for each design and view, showing which features load on which of the "
    "four components.",
)

# %% [markdown]
# In every design of scenario 1 but 1.3, the four rows are almost equal. The views then reveal the
# *sum* of the four scores well and each single score badly, so every method is close to predicting
# from one number. Those designs test selection far more than prediction.
#
# ```{note}
# We did not have the paper's supplement or the numbers in its Table 1. The designs follow its text
# and, where that is silent, the data generator in the authors' package. The order of designs 1.4
# and 1.5 and the studies of wrong groups and of covariates are our own reading.
# ```
#
# ## The rivals
#
# *Canonical correlation analysis* (CCA) looks for a weighted sum of each view's features,
# $X^{(1)}\alpha$ and $X^{(2)}\beta$, such that the two sums are as correlated as possible. The sums
# are called scores, and the weights loadings. With more features than people the correlation can
# always be made perfect, so each rival restricts the loadings. Write $S_{12}$ for the covariance
# between the views, $S_{11}$ for that within the first, and $\rho$ for the current correlation. The
# letters in this section are the rivals' own, and have nothing to do with BIP's.
#
# **SELPCCA** {cite:p}`safo2018selpcca` starts from an equation of CCA's,
# $S_{12}\beta = \rho S_{11}\alpha$, and takes $S_{11}$ to be the identity. It finds the smallest
# $\alpha$ that nearly solves this for the current $\beta$, as
# {doc}`Part II's selector <rrr-method>` would. It then does the same for $\beta$, and repeats:
#
# $$
# \min_\alpha \|\alpha\|_1
# \quad \text{subject to} \quad \|S_{12}\beta - \rho\alpha\|_\infty \le \tau.
# $$ (bip-simulation-selpcca)
#
# **FusedCCA** {cite:p}`safo2018fused` uses the groups. Within a group it penalises the
# *differences* between loadings, and only outside all groups their sizes. Its constraint is
# $\|(S_{11} + \delta I)^{-1} S_{12}\beta - \rho\alpha\|_\infty \le \tau$, with a small ridge
# $\delta$. We give it the ten blocks and leave the other features ungrouped. Nothing pulls a
# grouped loading to zero, so it selects nearly every feature in a block, signal or not.
#
# Neither method sees the outcome. Both choose $\tau$ to make the correlation in held-out people
# match that in the training people.
#
# **CCAReg** {cite:p}`luo2016` does see it. Its loadings $W_1$ and $W_2$, whose scores are
# orthonormal, weigh agreement between the views against prediction:
#
# $$
# \frac{\eta}{2}\|X^{(1)}W_1 - X^{(2)}W_2\|^2
# + \sum_{m=1}^2 \Big\{ \frac{1-\eta}{n}\|y - b_0 - X^{(m)}W_m b\|^2
# + \lambda \sum_j \|W_{m,j}\| \Big\}.
# $$ (bip-simulation-ccareg)
#
# The first term makes the two views' scores agree, and the second makes them predict $y$. The last
# is a group LASSO on the rows $W_{m,j}$, which removes whole features. Cross-validated prediction
# error chooses $\eta$ and $\lambda$.
#
# Each rival is run with one component and with four, shown in brackets after its name. It then
# predicts by least squares on its scores, and *selects* the features with a nonzero loading. BIP
# and BIPnet run as published, with four components and one chain, and select the features whose
# {term}`MPP` exceeds one half.
#
# ## One data set
#
# We draw from design 1.3, in which each component has 25 features of its own, and fit three
# methods.

# %%
truth = simulate("1.3", stream(seed, "example"), n, p)
train, test = truth.train, truth.test

bipnet = BIP.as_published(n_draws=n_draws, n_burn=n_burn, n_chains=1, random_state=seed)
bipnet.fit(train.views, train.y, feature_groups=truth.groups)
selpcca = SELPCCA(n_components=4).fit(train.views, train.y)
lasso = StackedLasso().fit(train.views, train.y)

# %% [markdown]
# To score a selection we count the signal features that it *missed* and the *false* ones that it
# took, over both views. The *F-score* combines the two: with $h$ hits, it is
# $2h / (2h + \text{missed} + \text{false})$, which is 1 for a perfect selection. Prediction is
# scored by the mean squared error (MSE) in the test sample.

# %%
fits = {
    "BIPnet": (bipnet, {view: bipnet.feature_inclusion_[view] > 0.5 for view in VIEWS}),
    "SELPCCA (4)": (selpcca, selpcca.selected_),
    "LASSO": (lasso, lasso.selected_),
}
example = pd.DataFrame(
    {"method": name, "mse": np.mean((test.y - model.predict(test.views)) ** 2)}
    | selection_scores(selected, truth)
    for name, (model, selected) in fits.items()
)

# %% tags=["hide-input"]
page.table(
    results_table(example.assign(design="1.3")),
    "bip-simulation-example",
    'Three methods on one data set. "False in blocks" counts the false features that lie in a '
    "block of correlated noise.",
)

# %% tags=["remove-cell"]
scored = example.set_index("method")
page.values(
    lasso_missed=int(scored.loc["LASSO", "false_negatives"]),
    lasso_mse=scored.loc["LASSO", "mse"],
    bipnet_missed=int(scored.loc["BIPnet", "false_negatives"]),
    bipnet_mse=scored.loc["BIPnet", "mse"],
    oracle_mse=np.mean((test.y - truth.oracle(test)) ** 2),
)

# %% [markdown]
# Of the 200 signal features, the LASSO misses {glue:text}`lasso_missed` and BIPnet
# {glue:text}`bipnet_missed` ({numref}`bip-simulation-example`). Their test errors are
# {glue:text}`lasso_mse:.2f` and {glue:text}`bipnet_mse:.2f`. The LASSO has no reason to keep a
# feature that only repeats another, nor one on components 3 and 4, which do not affect the outcome.
#
# No method can expect to beat the *oracle*, which predicts the mean of $y$ given both views under
# the true model. Its error here is {glue:text}`oracle_mse:.2f`.
#
# ## The study
#
# One data set proves little, so we repeat this for every design and method. All methods see the
# same data sets, which makes their differences far more precise than their separate means.

# %%
effort = Effort(n_draws, n_burn, ccareg_etas, ccareg_folds)
shared = {"seed": seed, "effort": effort, "n": n, "p": p}

cases = grid(design=designs, replicate=range(replicates), method=COMPARED)
results = run_study("BIP and its rivals", simulation_replicate, cases, **shared)


# %% tags=["hide-input"]
def draw_by_design(measure, label):
    """One panel a design: each data set as a dot, and the mean as a bar."""
    columns, rows = min(len(designs), 5), (len(designs) + 4) // 5
    fig, axes = plt.subplots(
        rows, columns, figsize=(WIDTH, 3 * rows), sharex=True, sharey=True, squeeze=False
    )
    for ax, (design, runs) in zip(axes.flat, results.groupby("design", sort=False), strict=False):
        known = runs[runs["method"] != "Oracle"].dropna(subset=measure)
        means = runs.groupby("method", sort=False)[measure].mean()
        order = known["method"].unique()
        for row, (method, own) in enumerate(known.groupby("method", sort=False)[measure]):
            ax.scatter(own, [row] * len(own), alpha=0.6, linewidths=0, **look(method)._asdict())
        ax.set_yticks(range(len(order)), order)
        ax.set_ylim(len(order) - 0.5, -0.5)
        ax.plot(means[order], range(len(order)), "|", color=BLACK, markersize=10, zorder=5)
        ax.axvline(means["Oracle"], color=GREY, linestyle="--")
        ax.grid(axis="y", color="0.92")
        ax.set_axisbelow(True)
        ax.set(title=f"Design {design}", xlabel=label, ylabel="")
        ax.xaxis.set_major_locator(plt.MaxNLocator(4, steps=[1, 5, 10]))
        ax.tick_params(labelbottom=True)
    for ax in axes.flat[len(designs) :]:
        ax.set_visible(False)
    return fig


page.figure(
    draw_by_design("f_score", "F-score"),
    "bip-simulation-selection",
    "Selection: further right is better. Each mark is a data set, and the bar is their mean. The "
    "paper's method is orange, its rivals green and our baseline black.",
    "Dot plots of each method's F-score, with one panel for each design.",
)

# %% tags=["hide-input"]
page.figure(
    draw_by_design("mse", "Test MSE"),
    "bip-simulation-prediction",
    "Prediction: further left is better. The dashed line is the oracle's mean error.",
    "Dot plots of each method's test error, with one panel for each design.",
)

# %% tags=["remove-cell"]
means = (
    results[results["method"] != "Oracle"].groupby(["method", "design"])[["f_score", "mse"]].mean()
)


def leaders(table):
    """The leading method of each design, as a phrase."""
    led = table.idxmax().reset_index(name="method").groupby("method", sort=False)["design"]
    return "; ".join(f"{method} in {', '.join(where)}" for method, where in led)


overall = means["mse"].groupby("method").mean()
page.values(
    replicates=replicates,
    best_selectors=leaders(means["f_score"].unstack()),
    best_predictors=leaders(-means["mse"].unstack()),
    overall_bipnet=overall["BIPnet"],
    overall_lasso=overall["LASSO"],
    overall_oracle=results.loc[results["method"] == "Oracle", "mse"].mean(),
)

# %% [markdown]
# Design by design, the highest mean F-score ({numref}`bip-simulation-selection`) belongs to
# {glue:text}`best_selectors`. The lowest mean error ({numref}`bip-simulation-prediction`) belongs
# to {glue:text}`best_predictors`. Over all these designs BIPnet's error averages
# {glue:text}`overall_bipnet:.2f`, the LASSO's {glue:text}`overall_lasso:.2f` and the oracle's
# {glue:text}`overall_oracle:.2f`. With {glue:text}`replicates` data sets a design, a narrow lead
# may be chance: the verdicts below allow for that.
#
# Read FusedCCA's F-score with care. Where all ten blocks are signal, it gets them for nothing,
# because it selects whatever is grouped. Design 1.2, where seven blocks are *decoys* with no
# signal, is the fair test. {numref}`bip-simulation-table` splits each F-score into its two kinds of
# error.

# %% tags=["hide-input"]
page.table(
    results_table(results[results["design"].isin(designs[:3])]),
    "bip-simulation-table",
    "Our version of the paper's Table 1: means, with standard errors in brackets. Compare "
    "methods within a design. Ridge regression and the oracle make no selection.",
)

# %% [markdown]
# The paper leaves its other designs to the supplement. Those that this run included come next.

# %% tags=["hide-input"]
if designs[3:]:
    further = results_table(results[results["design"].isin(designs[3:])])
    page.table(further, "bip-simulation-supplement", "The same measures in the further designs.")

# %% [markdown]
# ## Components and groups
#
# BIP also says how many components the outcome uses, and BIPnet which groups matter. The *group
# AUC* is the chance that a group with signal gets a higher probability than one without: 1 is
# perfect and 0.5 is guessing.

# %% tags=["hide-input"]
bip, net = (results[results["method"] == name] for name in ("BIP", "BIPnet"))
summary = {
    "Outcome's components, BIP": mean_and_error(bip, "design", "outcome_components", 1),
    "Outcome's components, BIPnet": mean_and_error(net, "design", "outcome_components", 1),
    "Group AUC": mean_and_error(net, "design", "group_auc", 2),
}
page.table(
    pd.DataFrame(summary).rename_axis("Design"),
    "bip-simulation-groups",
    "The number of components that the outcome and some view both use, with probability above one "
    "half, and BIPnet's group AUC.",
)

# %% [markdown]
# Only designs 1.2 and 1.4 have decoy blocks. In the others the one group without signal is the
# large remainder, so the AUC in {numref}`bip-simulation-groups` rests on a single comparison group.
#
# We count a component only if a view uses it too. One that the outcome has to itself cannot be told
# from the outcome's noise, so its probability just follows the prior. Nor need the count equal the
# number of true components that affect the outcome: components with equal loadings merge into one,
# and a spare one may describe a block of noise that is worth removing from a prediction.
#
# ### Wrong groups
#
# Real pathways are partly wrong. We let a random share of the features trade groups, and fit BIPnet
# to the same data again. At a share of 1 the groups say nothing.

# %%
levels = {"design": wrong_group_designs, "replicate": range(replicates), "method": ["BIPnet"]}
right = run_study("Right groups", simulation_replicate, grid(**levels), **shared)
cases = grid(**levels, scrambled=scrambled_shares)
wrong = run_study("Wrong groups", simulation_replicate, cases, **shared)
wrong = pd.concat([right.assign(scrambled=0.0), wrong], ignore_index=True)

# %% tags=["hide-input"]
labels = wrong["scrambled"].map("BIPnet, {:.0%} scrambled".format)
page.table(
    results_table(wrong.assign(method=labels)).sort_index(level=0, sort_remaining=False),
    "bip-simulation-wrong",
    "BIPnet with right, partly wrong and random groups. If the groups matter, the F-score falls "
    "from row to row.",
)

# %% [markdown]
# If {numref}`bip-simulation-wrong` shows little harm, there are two possible reasons: the method is
# robust, or it makes little use of the groups at all. The gap between BIP and BIPnet in
# {numref}`bip-simulation-table` tells them apart. In the published model a selected group widens
# the prior of its members' loadings, but leaves their prior odds of inclusion unchanged.
# {doc}`The final chapter of this part <bip-beyond>` lets groups raise those odds.
#
# ### The value of covariates
#
# Finally we give each person four covariates, each one true score plus noise of variance 1. They
# are noisy, but unlike the views of design 1.1 they tell the components apart.

# %%
with_covariates = ["BIPnet", "BIPnet + Cov", "Covariates alone", "LASSO", "LASSO + Cov"]
cases = grid(design=covariate_designs, replicate=range(replicates), method=with_covariates)
helped = run_study("Covariates", simulation_replicate, cases, **shared)

# %% tags=["hide-input"]
page.table(
    results_table(helped)[["F-score", "Test MSE"]],
    "bip-simulation-covariates",
    "Views alone, covariates alone (by least squares), and both together (+ Cov).",
)

# %% [markdown]
# The two kinds of method in {numref}`bip-simulation-covariates` use covariates differently. The
# LASSO regresses the outcome on them. The published BIP treats them as one more view, so they can
# reach the outcome only through a component, and they compete for its four components with
# hundreds of features.
#
# ## What matched the paper
#
# Our copy of the paper gives these results in words, so the rules test directions and not sizes.
# Differences are paired by data set. A rival has one component unless the rule says otherwise.

# %% tags=["hide-input"]
estimates = simulation_estimates(results, wrong, helped)
page.verdicts(judge(SIMULATION_CLAIMS, estimates), "bip-simulation-claims")

# %% [markdown]
# A verdict in {numref}`bip-simulation-claims` can differ from the paper's for reasons other than
# chance. Our sampler is written from the model and is not the authors' program. SELPCCA and
# FusedCCA each come in two variants, and the paper does not say which it ran; ours are those
# written above. And except under the `paper` profile, the chains are shorter and CCAReg's search is
# coarser than the authors'. Longer chains need not score better: in designs with decoy blocks, a
# spare component that in time {doc}`settles on a block <bip-inference>` adds ten false features.
#
# The `paper` profile refutes none of these claims, but twenty data sets a design leave some of the
# main ones undecided. BIPnet is then not measurably better than BIP, which fits what we saw of the
# groups: they widen a prior and leave the odds alone. Nor does it select better than SELPCCA. It
# misses fewer features, but its spare components bring in the decoy blocks. And covariates that
# clearly help the LASSO do not measurably help BIPnet.
#
# ## Exercises

# %% [markdown] exercise="bip-simulation-sum"
# ### Derivation: predicting from one number
#
# Suppose that a method recovers the sum of the $r$ scores exactly, and nothing else. From
# {eq}`bip-simulation-design`, derive the MSE of the best prediction from that sum, for any effects
# $a = a^{(0)}$. Code it as `error_from_sum`. In words: give the derivation, and compare with design
# 1.1 in {numref}`bip-simulation-prediction`. How can the oracle do better?

# %% [markdown] tags=["written"]
# The outcome has variance $1 + \lVert a\rVert^2$, the sum has variance $r$, and their covariance is
# $\sum_l a_l$. The regression on the sum therefore leaves
#
# $$
# 1 + \lVert a\rVert^2 - \frac1r \Bigl(\sum_l a_l\Bigr)^2 ,
# $$
#
# which is 2 in scenario 1. The oracle does better because it knows the small differences between
# the four rows of loadings, and so can partly tell the scores apart.


# %% tags=["answer"]
def error_from_sum(a):
    """The test MSE, for a vector of the scores' effects on the outcome."""
    # BEGIN SOLUTION
    return 1 + a @ a - a.sum() ** 2 / len(a)
    # END SOLUTION


# %% tags=["trial"]
for effects in ([1, 1, 0, 0], [1, 1, 1, 1], [1, 1, -1, -1]):
    print(f"a = {effects}: MSE {error_from_sum(np.array(effects)):.2f}")

# %% tags=["check"]
from omicsfit.coursework.multiview import check_error_from_sum

check_error_from_sum(error_from_sum, seed)

# %% [markdown] exercise="bip-simulation-threshold"
# ### Implementation: SELPCCA's step
#
# Problem {eq}`bip-simulation-selpcca` is a linear programme, but it needs no solver. Write
# `sparse_loadings`, which solves it directly from $c = S_{12}\beta$. In words: why is your solution
# the minimum? Does a feature's selection depend on the other features of its own view?


# %% tags=["answer"]
def sparse_loadings(c, rho, tau):
    """The solution α, for a positive correlation ρ."""
    # BEGIN SOLUTION
    return np.sign(c) * np.maximum(np.abs(c) - tau, 0) / rho
    # END SOLUTION


# %% tags=["trial"]
S = np.corrcoef(*(view.T for view in train.views.values()))[:p, p:]
c = S @ np.linalg.svd(S).Vh[0]
for share in (0.2, 0.4, 0.6):
    kept = sparse_loadings(c, 0.9, share * np.abs(c).max()) != 0
    print(f"τ at {share} of its largest: {kept[:100].sum()} signal, {kept[100:].sum()} false")

# %% tags=["check"]
from omicsfit.coursework.multiview import check_sparse_loadings

check_sparse_loadings(sparse_loadings, seed)

# %% [markdown] tags=["written"]
# The constraint says that each $\rho\alpha_j$ lies between $c_j - \tau$ and $c_j + \tau$, and the
# objective is a sum over $j$. So each coordinate takes the point of its own interval that is
# nearest to zero. Given $\beta$, a feature is selected on its own covariance with the other view's
# score. Features that repeat each other are all kept, which is why SELPCCA can recover a set that
# the LASSO thins out.

# %% [markdown] exercise="bip-simulation-null"
# ### Investigation: selection with no signal
#
# The design `"null"` has no loadings at all, but keeps the blocks of correlated noise. Write
# `where_selected`, which fits one of the study's methods by
# `fit_method(method, people, effort, rng)`, and counts what its `selected` masks hold. Predict the
# result for each method before you run it. In words: which methods select what, and what does that
# mean for the F-scores above?

# %% tags=["answer"]
from omicsfit.studies.multiview.methods import Cohort, fit_method


def where_selected(method, people, effort, rng):
    """How many features are selected in the blocks, and how many outside, over both views."""
    # BEGIN SOLUTION
    masks = np.array(list(fit_method(method, people, effort, rng).selected.values()))
    return masks[:, :IN_BLOCKS].sum(), masks[:, IN_BLOCKS:].sum()
    # END SOLUTION


# %% tags=["trial"]
null = simulate("null", stream(seed, "no signal"), n, p)
people = Cohort(null.train.views, null.train.y, null.train.covariates, null.groups)
for method in ("BIPnet", "SELPCCA (1)", "FusedCCA (1)", "LASSO"):
    inside, outside = where_selected(method, people, effort, stream(seed, "no signal", method))
    print(f"{method}: {inside} of 200 in blocks, {outside} of {2 * p - 200} outside")

# %% tags=["check"]
from omicsfit.coursework.multiview import check_where_selected

check_where_selected(where_selected, seed)

# %% [markdown] tags=["written"]
# FusedCCA takes the blocks because they are its groups, whatever else it takes. SELPCCA finds only
# chance correlations with the other view, but these come a block at a time, so its selections tend
# to gather there. A block is itself a small factor model, so BIPnet can find one, though a short
# chain often does not. The LASSO finds little that predicts the outcome. In the paper's designs the
# signal lies in the blocks, so a method could earn a good F-score without having found any signal.
# A study of selection should include a null design.
