# %% [markdown]
# # Beyond the paper: a better default, missing views and a binary outcome
#
# *Goes beyond {cite:t}`chekouo2023`, and takes up two extensions that its section 6 proposes.*
#
# The published method can {doc}`miss whole components <bip-inference>`, and it needs complete data
# and a continuous outcome. **How much better can the same kind of model do, and can it cope with
# the data that studies really have?** This chapter is about what `BIP()` does by default. Two ideas
# run through it:
#
# - Given enough components, the model explains *all* correlation, wanted or not. So the useful
#   question is no longer whether a feature is included, but whether it is on a *shared* component.
# - A person who lacks a view need not be dropped, in training or at prediction.

# %% tags=["parameters"]
seed = 7  # seeds every data set and chain
n = 200  # people in the training sample, and in the test sample
p = 500  # features in each view; more than 100
designs = ["1.2", "1.3", "null"]  # the designs compared; "null" has no signal
other_groups = ["wrong"]  # also tried in design 1.3: "decoys", "half wrong", "wrong", "none"
replicates = 3  # data sets for each design
extension_replicates = 2  # data sets for missing views and for the binary outcome
n_chains = 1  # chains of the default model in the studies; BIP() has 4
n_draws = 400  # iterations that each keeps; BIP() has 2,000
n_burn = 300  # iterations that each discards first; BIP() has 1,000
published_draws = 1000  # iterations that the published model keeps, after half as many
missing_share = 0.5  # the share of training people who lack the second view
scheduler = None  # a Dask scheduler's address; without one, this computer does the work

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from omicsfit import BIP
from omicsfit.compendium import page
from omicsfit.plots.methods import look
from omicsfit.plots.style import BLACK, GREY, WIDTH, shared_legend, use_style
from omicsfit.studies.cluster import use_cluster
from omicsfit.studies.multiview import beyond
from omicsfit.studies.multiview.designs import IN_BLOCKS, simulate
from omicsfit.studies.runner import grid, run_study, stream

use_style()
use_cluster(scheduler)

# %% [markdown]
# ## What changes
#
# The default is still {doc}`the same factor model <bip-model>`, run by the same sampler. Each row
# below is a setting of `BIP`, so the changes can be undone.
#
# | Setting | Published | Default |
# |:--|:--|:--|
# | `start` | random | a search for sparse components |
# | `n_components` | 4 | as many as the search finds, and two more |
# | `inclusion` | $\pi = 0.05$ | $\pi$ learnt for each view |
# | `group_effect` | widens the loadings | raises the odds of inclusion |
# | `find_groups` | no | clusters of correlated features are groups too |
# | `loading_size` | centred on 0 | centred on $\pm\mu$, learnt |
# | `direct_effects` | no | features may affect the outcome directly |
# | `covariate_role` | one more view | regressors for the outcome and the features |
# | `predictor` | plugs in mean scores | averages the draws' predictions |
# | `standardize_outcome` | no | yes, so its units do not matter |
#
# **The start.** A chain readily switches off a component that it does not need, and seldom
# discovers one. So each chain begins with a search that errs towards too many. It finds clusters of
# correlated features in each view, and makes a component of each. It then adds components for
# whatever those clusters have in common.
#
# **Groups.** A feature in a group that component $l$ selects is included with probability $\rho_l$,
# and any other with probability $\pi$. Both are learnt. Ten weak loadings in one pathway can then
# be included together, where each alone would fail. If the groups are useless, none is selected and
# $\pi$ takes over. A cluster from the search acts as a further group unless one of yours resembles
# it. That uses the data twice, so the probabilities are somewhat more confident than a strictly
# Bayesian analysis would allow.
#
# **Loadings.** Inside a selected group, inclusion is cheap. A slab that peaks at zero would then
# let in features with no real loading, since they would fit it well. We centre it on plus or minus
# a typical size $\mu_l$ instead:
#
# $$
# a_{lj} \sim \tfrac12 N(\mu_l,\ \tau_{lj}^2 \sigma_j^2)
#   + \tfrac12 N(-\mu_l,\ \tau_{lj}^2 \sigma_j^2).
# $$ (bip-beyond-slab)
#
# **The outcome.** In real cohorts an outcome often depends on the part of a feature that no
# component explains. So we add a sparse regression on the features, and one on the covariates $Z$:
#
# $$
# y = \alpha_0 + U a^{(0)} + X \beta + Z g + \varepsilon.
# $$ (bip-beyond-outcome)
#
# Each view learns how many of its $\beta_j$ are not zero and how large they are, and so can act
# like the LASSO, like ridge regression, or not at all. Two priors change to make room for that: the
# outcome is expected to use few components, and its noise variance may be smaller than the paper's
# prior allows. {doc}`The application <bip-application>` compares the result with ridge and the
# LASSO.
#
# ## An example, and a trap
#
# Design 1.3 of {doc}`the simulation <bip-simulation>` was the published method's hardest. We fit
# it, and also a *null* design with the same correlated noise and no signal at all.

# %%
sim, null = (simulate(design, stream(seed, "example"), n, p) for design in ("1.3", "null"))
length = {"n_draws": n_draws, "n_burn": n_burn}
model, null_model = (
    BIP(**length, n_chains=2, on_disagreement="record", random_state=seed).fit(
        data.train.views, data.train.y, feature_groups=data.groups
    )
    for data in (sim, null)
)

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(WIDTH, 4))
shown = IN_BLOCKS + min(20, p - IN_BLOCKS)
loadings = pd.concat([table[:shown] for table in model.loadings_.values()]).T
used = model.component_inclusion_ > 0.5
order = used.sum()[used.any()].sort_values(ascending=False, kind="stable").index
image = ax.imshow(loadings.loc[order], cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
ax.axvline(shown - 0.5, color=BLACK, linewidth=0.6)
ax.set_xticks([shown / 2, 3 * shown / 2], ["View 1", "View 2"])
ax.set_yticks(range(len(order)), ["y" if used.loc["outcome", k] else "" for k in order])
ax.set(ylabel="Components in use")
ax.tick_params(length=0)
ax.spines[:].set_visible(True)
fig.colorbar(image, label="Mean loading")
page.figure(
    fig,
    "bip-beyond-loadings",
    f"The default's components in design 1.3, on each view's first {shown} features. The truth has "
    "four shared components of 25 features a view, and ten noise blocks in each. A y marks a "
    "component that the outcome uses.",
    "A heat map of loadings: wide bands across both views, and short blocks within one view.",
)

# %% tags=["remove-cell"]
page.values(
    components=model.n_components_,
    null_any=int((pd.concat(null_model.feature_inclusion_) > 0.5).sum()),
    null_shared=int((pd.concat(null_model.shared_inclusion_) > 0.5).sum()),
    chains=f"disagree: “{'; '.join(model.disagreements_)}”" if model.disagreements_ else "agree",
)

# %% [markdown]
# The search allowed {glue:text}`components` components. {numref}`bip-beyond-loadings` shows why so
# many are needed: each block of correlated noise is itself a small factor model, and gets a
# component. Shared components can come out rotated into each other, which changes neither
# prediction nor selection. By the fit's own diagnostics, our two short chains {glue:text}`chains`.
#
# Here is the trap. In this design the noise blocks lie on exactly the features that carry the
# signal. Scored by inclusion on *any* component, a method that found only the blocks would look
# perfect. Indeed, with no signal at all our model includes {glue:text}`null_any` features. So in
# designs whose signal is shared, we score the default by `shared_inclusion_`, which counts only
# components that another view or the outcome uses too. With no signal, that selects
# {glue:text}`null_shared`.
#
# In real omics data nearly every feature is correlated with some other. Expect `feature_inclusion_`
# to be near 1 throughout, and read the sizes of the loadings instead, with `shared_inclusion_` and
# with `outcome_inclusion_`, which counts only the outcome's components.
#
# ## The default against the published model
#
# Both models get the same data and groups. *Wrong* groups have the right sizes and random members.

# %%
default = length | {"n_chains": n_chains}
published = {"n_draws": published_draws, "n_burn": published_draws // 2}
shared = {"seed": seed, "n": n, "p": p, "default": default}
cases = grid(design=designs, groups=["right"], replicate=range(replicates))
cases += grid(design=["1.3"], groups=other_groups, replicate=range(replicates))
results = run_study("models", beyond.compare_models, cases, published=published, **shared)

# %% tags=["hide-input"]
results["case"] = results["design"] + results["groups"].map(
    lambda groups: "" if groups == "right" else f", groups: {groups}"
)
results["errors"] = results["false_negatives"] + results["false_positives"]
lasso = results[results["method"] == "Default"].assign(method="LASSO", mse=lambda t: t["lasso"])
with_lasso = pd.concat([results, lasso]).assign(excess=lambda t: t["mse"] - t["oracle"])
labels = {"Default": "Default BIPnet", "Published": "BIPnet (as published)", "LASSO": "LASSO"}
places = pd.Index(results["case"].unique())
fig, axes = plt.subplots(1, 2, figsize=(WIDTH, 1.2 + 0.6 * len(places)), sharey=True)
for ax, runs, measure in zip(axes, [results, with_lasso], ["errors", "excess"], strict=True):
    for (method, label), shift in zip(labels.items(), [-0.25, 0, 0.25], strict=True):
        own = runs[runs["method"] == method]
        marks = {"alpha": 0.7, "linewidths": 0, "label": label} | look(label)._asdict()
        ax.scatter(own[measure], places.get_indexer(own["case"]) + shift, **marks)
    for edge in range(1, len(places)):
        ax.axhline(edge - 0.5, color=GREY, linewidth=0.5)
axes[0].set_yticks(range(len(places)), places)
axes[0].set(xlabel="Features missed or falsely selected", ylabel="Design")
axes[0].invert_yaxis()
axes[1].set(xlabel="Test MSE above the oracle's")
shared_legend(fig)
page.figure(
    fig,
    "bip-beyond-comparison",
    "One mark for each data set; further left is better. The oracle knows the true parameters.",
    "Two dot plots with a row for each design: selection errors, and test error above the "
    "oracle's, for the default, the published model and the LASSO.",
)

# %% tags=["hide-input"]
names = {"false_negatives": "Missed", "false_positives": "False", "f_score": "F-score"}
names |= {"mse": "Test MSE", "coverage": "Coverage"}
means = results.groupby(["case", "method"], sort=False)[list(names)].mean()
means.loc[means.index.get_level_values("case") == "null", "f_score"] = np.nan
page.table(
    means.rename(columns=names).rename_axis(["Design", "Model"]),
    "bip-beyond-means",
    f"Means over {replicates} data sets. Coverage is the share of new outcomes inside the "
    f"default's {beyond.LEVEL:.0%} interval. The published model is scored by any inclusion, as "
    "in the paper.",
    dict.fromkeys(names.values(), ".2f") | {"Missed": ".1f", "False": ".1f"},
)

# %% tags=["remove-cell"]
ours = results[(results["method"] == "Default") & (results["design"] == "1.3")]
ours = ours[ours["groups"] == ours["groups"].iloc[0]][["mse", "lasso", "oracle"]].mean()
page.values(
    ours=ours["mse"],
    lasso=ours["lasso"],
    oracle=ours["oracle"],
    closed=(ours["lasso"] - ours["mse"]) / (ours["lasso"] - ours["oracle"]),
)

# %% [markdown]
# {numref}`bip-beyond-comparison` and {numref}`bip-beyond-means` give the results. In design 1.3 the
# LASSO's test error is {glue:text}`lasso:.2f` and the oracle's {glue:text}`oracle:.2f`. The default
# has {glue:text}`ours:.2f`, and so closes {glue:text}`closed:.0%` of the gap.
# The `paper` profile has every design, with longer chains. It also shows a weakness: *half wrong*
# groups harm the default's selection, where wholly wrong ones or none do not. They resemble the
# clusters in the data enough to displace them, and are too mixed to replace them.
#
# These designs flatter the default in one way. We developed it on them, though on other seeds, and
# their loadings are of nearly equal size and come in tidy blocks, which is just what
# {eq}`bip-beyond-slab` and the group prior expect.
#
# ## Missing values and missing views
#
# To a Bayesian model a missing value is one more unknown, and the sampler draws it at every sweep.
# At prediction nothing has to be filled in: {doc}`the predictor <bip-inference>` uses the features
# that a person has, and the interval allows for the rest. Leave a view out, or give it fewer rows:

# %%
everything = model.predict_interval(sim.test.views, level=0.9)
one_view = model.predict_interval({"view1": sim.test.views["view1"]}, level=0.9)
print(pd.concat({"both views": everything, "view 1 only": one_view}, axis=1).head(3).round(2))

# %% [markdown]
# Now let some of the *training* people lack the second view, in design 1.3. The usual remedies are
# to drop them, or to fill in each feature's mean.

# %%
cases = grid(replicate=range(extension_replicates))
missing = run_study(
    "gaps", beyond.missing_views, cases, design="1.3", share=missing_share, **shared
)

# %% tags=["hide-input"]
means = missing.groupby(["method", "test"], sort=False)[["mse", "coverage"]].mean().unstack()
means.columns = [f"{'MSE' if what == 'mse' else 'Coverage'}, {test}" for what, test in means]
page.table(
    means.rename_axis("Trained on"),
    "bip-beyond-missing",
    f"Test error, and coverage of {beyond.LEVEL:.0%} intervals, when {missing_share:.0%} of the "
    "training people lack view 2. New people have both views, or only the first. Means over "
    f"{extension_replicates} data sets.",
    ".2f",
)

# %% [markdown]
# The first row of {numref}`bip-beyond-missing` is what we would have had with no gaps, and the
# second and third compare keeping the incomplete people with dropping them. Over a few data sets, a
# small difference between those two may be chance. All this assumes that whether a value is missing
# does not depend on the value itself. A metabolite that is missing *because* it is below the
# detection limit breaks that assumption. Covariates must be complete, and the direct effects in
# {eq}`bip-beyond-outcome` are fitted to gaps that were filled in once, beforehand.
#
# ## A binary outcome
#
# With `outcome="binary"`, {eq}`bip-beyond-outcome` describes a hidden variable with noise variance
# 1, and we observe only whether it is above zero. This is the *probit* model. The sampler draws the
# hidden variable, on the observed side of zero, and every other step stays as it was. We record
# only whether design 1.3's outcome is above its mean.

# %%
binary = run_study("binary", beyond.binary_outcome, cases, design="1.3", **shared)
areas = beyond.areas_under_curve(binary)

# %% tags=["hide-input"]
fig, (left, right) = plt.subplots(1, 2, figsize=(WIDTH, 3))
ranked = areas[["LASSO", "BIP", "Oracle"]].rename(columns={"BIP": "Default BIPnet"})
left.plot(ranked.T, color=GREY, linewidth=0.8, zorder=0)
for method, own in ranked.items():
    left.scatter([method] * len(own), own, s=45, linewidths=0, **look(method)._asdict())
left.set(ylabel="AUC", xlim=(-0.3, 2.3))
tenths = binary.groupby(binary["BIP"].rank(method="first") * 10 // (len(binary) + 1))
right.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
right.scatter(tenths["BIP"].mean(), tenths["high"].mean(), **look("Default BIPnet")._asdict())
right.set(xlabel="BIP's probability of a high outcome", ylabel="Share that were high")
page.figure(
    fig,
    "bip-beyond-binary",
    "Left: how well new people are ranked, with one line for each data set; higher is better. "
    "The LASSO is fitted to the outcome coded 0 and 1. Right: new people in ten equal groups, by "
    "their predicted probability. Honest probabilities lie on the diagonal.",
    "AUC of the LASSO, BIP and the oracle, and a calibration plot of BIP's probabilities.",
)

# %% [markdown]
# {numref}`bip-beyond-binary` checks two different things: whether the probabilities put people in
# the right order, which the {term}`AUC` measures, and whether they can be taken at face value.
#
# ## When not to use it
#
# - If you only want to predict, try ridge regression and the LASSO first. They take a fraction of
#   a second, and on a small real cohort they can do as well or better.
# - The features are taken to be normal given the scores. Transform counts and skewed measurements.
# - People are taken to be independent. Relatives or batches will appear as components.
# - The search proposes at most 48 components, far fewer than a genome has blocks of {term}`linked`
#   SNPs.
#
# ## Exercises

# %% [markdown] exercise="bip-beyond-interval"
# ### Derivation: the price of a missing view
#
# Take the factor model with known parameters, and no direct effects or covariates. A new person has
# only some of the features. Derive the variance of their outcome given those, and code it as
# `predictive_variance`. Start from the law of their scores, whose mean
# {doc}`the predictor <bip-inference>` uses. In words: give the derivation. Does the width of their
# interval depend on the values that they have, or only on which?

# %% [markdown] tags=["written"]
# Let $A$ and $D$ hold the loadings and the $1/\sigma_j^2$ of the features that were seen. The
# scores have prior precision $I$, and those features add $ADA^\T$. The outcome is a combination of
# the scores plus its own noise, so its variance is
#
# $$
# \sigma_0^2 + a^{(0)\T} (I + A D A^\T)^{-1} a^{(0)} .
# $$
#
# A missing feature just drops out of the sum, and nothing has to be filled in. The person's values
# do not appear. They matter only once the parameters are uncertain too, as they are in
# `predict_interval`.


# %% tags=["answer"]
def predictive_variance(loadings, noise, effects, outcome_noise, seen):
    """The variance. `noise` holds each σ², `effects` is a⁽⁰⁾, and `seen` is a mask of features."""
    # BEGIN SOLUTION
    A = loadings[:, seen]
    precision = np.eye(len(A)) + A / noise[seen] @ A.T
    return outcome_noise + effects @ np.linalg.solve(precision, effects)
    # END SOLUTION


# %% tags=["trial"]
truth, effects = np.hstack(list(sim.loadings.values())), np.array(sim.design.effects, dtype=float)
for label, count in [("both views", 2 * p), ("view 1", p), ("nothing", 0)]:
    variance = predictive_variance(truth, np.ones(2 * p), effects, 1.0, np.arange(2 * p) < count)
    print(f"Given {label}: {variance:.2f}, if the noise were independent")

# %% tags=["check"]
from omicsfit.coursework.multiview import check_predictive_variance

check_predictive_variance(predictive_variance, seed)

# %% [markdown] exercise="bip-beyond-probit"
# ### Implementation: the probit step
#
# Write `draw_hidden`, the one new step for a binary outcome. Each person's hidden variable is
# normal with a given mean and variance 1, conditioned to lie above zero if their outcome is high
# and below it if not. It must work for a person whose mean is ten standard deviations on the wrong
# side. In words: why will redrawing until the sign is right not do, and why is the variance fixed
# at 1?

# %% tags=["answer"]
from scipy import special


def draw_hidden(mean, high, rng):
    """One draw for each person. `high` is a mask."""
    # BEGIN SOLUTION
    side = np.where(high, 1, -1)
    log_tail = special.log_ndtr(side * mean) - rng.exponential(size=len(mean))
    return mean - side * special.ndtri_exp(log_tail)
    # END SOLUTION


# %% tags=["trial"]
# With a flat prior, this step and one more are a whole sampler for a probit intercept.
rng, high, intercept, draws = stream(seed, "exercise"), np.arange(200) < 160, 0.0, []
for _ in range(1000):
    intercept = rng.normal(draw_hidden(np.full(200, intercept), high, rng).mean(), 200**-0.5)
    draws.append(special.ndtr(intercept))
print(
    "160 of 200 are high: 95% interval {:.2f} to {:.2f}".format(
        *np.quantile(draws[100:], [0.025, 0.975])
    )
)

# %% tags=["check"]
from omicsfit.coursework.multiview import check_draw_hidden

check_draw_hidden(draw_hidden, seed)

# %% [markdown] tags=["written"]
# Ten standard deviations out, one draw in about $10^{23}$ has the right sign. Inverting the
# distribution function always takes one draw. We do it on the log scale and in the lower tail,
# where small probabilities keep their precision; the logarithm of a uniform number is minus an
# exponential one. Multiplying the hidden variable by any positive number leaves its sign alone, so
# the data cannot tell its scale, and we must fix it.

# %% [markdown] exercise="bip-beyond-undo"
# ### Investigation: which change matters?
#
# Write `refitted`, which fits `BIP(**settings)` to a simulation's training people, with its groups
# or with none. Use it to undo the default's changes one at a time: the cell after yours tries two,
# and the table at the top of the chapter has more. In words: which change matters for prediction,
# and which for selection? Why?


# %% tags=["answer"]
def refitted(sim, settings, use_groups):
    """The number of features whose `shared_inclusion_` is above 0.5, and the test MSE."""
    # BEGIN SOLUTION
    groups = sim.groups if use_groups else None
    fit = BIP(**settings).fit(sim.train.views, sim.train.y, feature_groups=groups)
    count = (pd.concat(fit.shared_inclusion_) > 0.5).sum()
    return count, np.mean((fit.predict(sim.test.views) - sim.test.y) ** 2)
    # END SOLUTION


# %% tags=["trial"]
for name, change, use_groups in [
    ("default", {}, True),
    ("four components", {"n_components": 4}, True),
    ("no groups, given or found", {"find_groups": False}, False),
]:
    count, mse = refitted(sim, length | {"n_chains": 1, "random_state": seed} | change, use_groups)
    print(f"{name}: {count} shared, of 200 with signal; test MSE {mse:.2f}")

# %% tags=["check"]
from omicsfit.coursework.multiview import check_refitted

check_refitted(refitted, seed)

# %% [markdown] tags=["written"]
# Too few components force signal and noise blocks into the same ones, which tends to harm
# prediction. Without groups, a block's members each have too little evidence to join a shared
# component, which tends to harm selection. One data set and one short chain give only a rough
# answer: try another `seed` before you trust a small difference.
