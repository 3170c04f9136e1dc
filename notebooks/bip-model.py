# %% [markdown]
# # One model for several views
#
# *Mirrors section 2 of {cite:t}`chekouo2023`.*
#
# A study often measures the same people in several ways: gene expression, genotypes, metabolites.
# Each table is a {term}`view`, and its columns are *features*. **Can one model say what the views
# have in common, which features carry it, and whether it bears on a clinical outcome?** The paper's
# answer is *Bayesian integrative analysis and prediction*, or BIP. It rests on three ideas:
#
# - A few hidden *components* drive every view, and the outcome is just one more view.
# - Two layers of on/off switches decide which views use a component, and which features.
# - Known groups of features, such as {term}`pathways <pathway>`, change the {term}`prior`. With
#   them it is called BIPnet.
#
# ```{note}
# Our copy of the paper lacks most of its equations, and its supplement. We reconstructed the model
# from the text and from the authors' R package, BIPnet 1.0, whose defaults give the numbers below.
# {doc}`The next chapter <bip-inference>` says how the reconstruction was checked.
# ```

# %% tags=["parameters"]
seed = 3  # seeds every draw
n = 200  # people in the example
p = 40  # features in each of its views; at least 30
inclusion = 0.05  # the prior probability that an active component includes a feature
prior_draws = 20000  # draws behind each picture of the prior
n_draws = 2000  # iterations that each chain keeps in the example

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.colors import ListedColormap

from omicsfit import BIP
from omicsfit.compendium import page
from omicsfit.multiview.model import Prior
from omicsfit.multiview.prior import Layout, draw_joint
from omicsfit.plots.style import BLACK, BLUE, PURPLE, WIDTH, use_style
from omicsfit.studies.multiview.inference import judge_prior, penalty_correlation
from omicsfit.studies.runner import stream

use_style()

# %% [markdown]
# ## Shared and individual components
#
# Suppose that there are $r$ components. Each of $n$ people has a hidden value of each, called a
# *score*, and these fill the $n \times r$ matrix $U$. View $m$ has $p_m$ features, each scaled to
# mean 0 and variance 1. Every feature is a regression on the scores, and so is the outcome $y$:
#
# $$
# X^{(m)} = U A^{(m)} + E^{(m)}, \qquad y = \alpha_0 + U a^{(0)} + \varepsilon.
# $$ (bip-model-factors)
#
# The coefficients $A^{(m)}$, an $r \times p_m$ matrix, are called *loadings*. The scores are
# independent and standard normal. The noise is normal too, independent from feature to feature,
# with a variance $\sigma_j^2$ for each. So *all* correlation, within a view or between two, has to
# come from the scores: features $j$ and $j'$ have covariance $\sum_l a_{lj} a_{lj'}$.
#
# A component is *shared* if it has loadings in several views, and *individual* if it has them in
# one. Here is a cohort with one shared component and an individual one for each view. The outcome
# depends on the shared component and on the genes' own.

# %%
rng = stream(seed, "example")
U = rng.standard_normal((n, 3))
A = {"genes": np.zeros((3, p)), "metabolites": np.zeros((3, p))}
A["genes"][0, :10], A["genes"][1, 10:20] = 1.0, 0.8
A["metabolites"][0, :10], A["metabolites"][2, 20:30] = -0.9, 0.7
views = {name: U @ loadings + rng.standard_normal((n, p)) for name, loadings in A.items()}
y = 1 + U @ [1.0, 0.7, 0.0] + rng.standard_normal(n)

# %% tags=["hide-input"]
SIGNED = {"cmap": "RdBu_r", "vmin": -1, "vmax": 1, "aspect": "auto", "interpolation": "none"}


def mark_views(ax, axis="x"):
    """Name the two views along an axis, and rule a line between them."""
    getattr(ax, f"set_{axis}ticks")([p / 2, 3 * p / 2], list(A))
    (ax.axvline if axis == "x" else ax.axhline)(p - 0.5, color="black", linewidth=0.6)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(True)


fig, (left, right) = plt.subplots(1, 2, figsize=(WIDTH, 3.3))
left.imshow(np.hstack(list(A.values())), **SIGNED)
left.set(title="True loadings", yticks=range(3), yticklabels=[1, 2, 3], ylabel="Component")
image = right.imshow(np.corrcoef(np.hstack(list(views.values())).T), **SIGNED)
right.set(title="Correlations in the data")
for ax, axis in [(left, "x"), (right, "x"), (right, "y")]:
    mark_views(ax, axis)
plt.setp(right.get_yticklabels(), rotation=90, va="center")
fig.colorbar(image, ax=right)
page.figure(
    fig,
    "bip-model-example",
    "Each component makes a block of correlated features. Only the shared one, component 1, makes "
    "blocks off the diagonal, which link the views.",
    "A heat map of three components' loadings, beside the correlation matrix that they produce.",
)

# %% [markdown]
# An analyst sees only the right of {numref}`bip-model-example`, and wants the left. A method that
# only correlates the views, such as {doc}`canonical correlation analysis <bip-simulation>`, would
# find the shared block alone. A separate model of each view could not tell that two of its
# components are the same one. BIP allows both kinds.
#
# ## Two layers of selection
#
# Most loadings should be exactly zero. The prior gets there in two steps. First, a switch
# $\gamma_l^{(m)}$ says whether view $m$ uses component $l$ at all. Then, in an active component, a
# switch $\eta_{lj}$ says whether feature $j$ is included. Leaving out the view's superscript,
#
# $$
# \gamma_l \sim \text{Bernoulli}(q), \qquad
# \eta_{lj} \sim \text{Bernoulli}(\gamma_l \pi), \qquad
# a_{lj} \sim N(0,\ \eta_{lj} \tau_{lj}^2 \sigma_j^2).
# $$ (bip-model-selection)
#
# A variance of zero means a loading of exactly zero, so this is a {term}`spike and slab` prior. The
# factor $\tau_{lj}^2$ sets the slab's width, and the next section gives its prior. The share $q$ of
# active components has a uniform prior, and is learnt for each view. The share $\pi$ of included
# features is fixed, at 0.05 in the authors' package. Each $1/\sigma_j^2$ has a Gamma(1, 1) prior.
#
# The outcome has one column, so it needs only the first layer. Clinical
# {term}`covariates <covariate>` such as age enter as one more view with every switch on and
# $\tau^2 = 100$. They are never selected, and they help by telling us about the scores.

# %% tags=["hide-input"]
prior = Prior(inclusion=inclusion, size=(0.0, 0.0), groups_raise_odds=False)
layout = Layout(n=2, features=(100, 100), n_components=4)
shades = ListedColormap(["#e4e4e4", "white", BLUE])
fig, axes = plt.subplots(3, 3, figsize=(WIDTH, 3.8), width_ratios=[12, 12, 1], sharey=True)
for draw, row in enumerate(axes, 1):
    data, state = draw_joint(stream(seed, "switches", draw), layout, prior)
    for m, ax in enumerate(row):
        included = state.loadings[:, data.columns[m] : data.columns[m + 1]] != 0
        switches = state.active[m][:, None] + included.astype(int)
        ax.imshow(switches, cmap=shades, vmin=0, vmax=2, aspect="auto", interpolation="none")
        ax.set(xticks=[], yticks=range(4), yticklabels=range(1, 5))
        ax.set_title(["View 1", "View 2", "$y$"][m] if draw == 1 else "")
        ax.spines[:].set_visible(True)
    row[0].set_ylabel(f"Draw {draw}")
page.figure(
    fig,
    "bip-model-switches",
    "Three draws from the prior, each with four components (rows) and 100 features a view. A grey "
    "row is switched off in that view. In a white row the component is active, and includes the "
    "blue features.",
    "Three grids of components by features, with inactive rows in grey and a few included "
    "features.",
)

# %% [markdown]
# Nothing in {numref}`bip-model-switches` was told to be shared or individual. Those are just
# patterns of $\gamma$, and so the data can choose among them. A component that is off everywhere
# costs nothing, which makes $r$ an upper limit and not a count.
#
# ## Groups
#
# How large is a loading that is not zero? Its variance factor $\tau_{lj}^2$ is exponential with a
# rate $\lambda_{lj}$, which gives the loading a prior with a sharp peak at zero, the *Laplace* law.
# That is the Bayesian form of the {term}`LASSO`, with $\lambda_{lj}$ in the role of the penalty.
# Groups act on that penalty, through its own rate $B_{lj}$:
#
# $$
# \tau_{lj}^2 \sim \text{Exp}(\lambda_{lj}), \qquad
# \lambda_{lj} \sim \text{Exp}(B_{lj}), \qquad
# B_{lj} = b_{l0} + \sum_{k \,\ni\, j} b_{lk}.
# $$ (bip-model-groups)
#
# The sum is over the groups $k$ that contain feature $j$; groups may overlap. The baseline $b_{l0}$
# is Gamma(2, 2). A third kind of switch, $r_{lk}$, selects group $k$ for component $l$, with a
# probability that has a uniform prior. A selected group's effect $b_{lk}$ is Gamma(1, 1), and any
# other's is zero. Without groups every $b_{lk}$ is zero, and BIPnet is BIP.
#
# Follow the chain: a selected group raises $B_{lj}$, which lowers $\lambda_{lj}$, which raises
# $\tau_{lj}^2$. So it *widens* its members' prior. We can draw many components at once, and look at
# the median $\tau$:

# %%
layout = Layout(n=2, features=(2,), n_components=prior_draws, groups=[[[0]]])
_, state = draw_joint(stream(seed, "widths"), layout, prior)
spread = pd.DataFrame(np.sqrt(state.slab[:, :2]), columns=["in a selected group", "in no group"])
spread = spread[state.selected[:, 0]]
print(spread.median().round(2).to_string())

# %% tags=["hide-input"]
fig, (left, right) = plt.subplots(1, 2)
sizes = np.abs(spread * rng.standard_normal(spread.shape))
sns.ecdfplot(sizes, complementary=True, palette=[PURPLE, BLACK], ax=left)
left.set(xlim=(0, 5), xlabel=r"Size of an included loading, $|a|/\sigma$", ylabel="Share larger")
values = 2.0 ** np.arange(-2, 3)
curves = {"shape": [(v, 1) for v in values], "rate": [(1, v) for v in values]}
for (name, settings), line in zip(curves.items(), ["o-", "s--"], strict=True):
    found = [penalty_correlation(rng, *pair, prior_draws) for pair in settings]
    right.plot(values, found, line, color=BLACK, label=f"varying the {name}")
right.set_xscale("log", base=2)
right.set_xticks(values, [f"{v:g}" for v in values])
right.set(xlabel="Shape or rate of the effect's prior", ylabel=r"Rank correlation of two $\lambda$")
right.legend()
page.figure(
    fig,
    "bip-model-widths",
    "Left: a selected group makes large loadings somewhat likelier, so its curve is the upper "
    "one. Right: two features of one selected group share $B$, so their penalties are "
    "correlated, by an amount that depends on the prior of the group's effect.",
    "Two panels. The share of loadings above each size is a little higher in a selected group "
    "than in none. The correlation of two penalties is plotted against the prior's shape and its "
    "rate.",
)

# %% tags=["remove-cell"]
page.values(widening=spread.median().iloc[0] / spread.median().iloc[1])

# %% [markdown]
# The effect in {numref}`bip-model-widths` is mild: selection multiplies the typical standard
# deviation by {glue:text}`widening:.2f`. Notice also what a group does *not* do. It leaves $\pi$
# alone, so a member of a selected pathway is no likelier to be included than any other feature.
# {doc}`The final chapter of this part <bip-beyond>` changes that.
#
# ## Fitting the example
#
# `BIP.as_published` is this model. We allow it four components, one more than the truth. The fit
# runs four {term}`Markov chains <Markov chain>`, which make random draws from the
# {term}`posterior`. {doc}`The next chapter <bip-inference>` says how.

# %%
model = BIP.as_published(
    inclusion=inclusion, n_draws=n_draws, n_burn=1000, on_disagreement="record", random_state=seed
).fit(views, y)

# %% tags=["hide-input"]
fig, (left, right) = plt.subplots(1, 2, figsize=(WIDTH, 2.6), width_ratios=[3, 2])
image = left.imshow(pd.concat(model.loadings_).T, **SIGNED)
left.set(title="Mean loadings", yticks=range(4), yticklabels=range(1, 5), ylabel="Component")
mark_views(left)
fig.colorbar(image, ax=left)
switches = model.component_inclusion_.T
sns.heatmap(switches, vmin=0, vmax=1, cmap="Blues", annot=True, fmt=".2f", cbar=False, ax=right)
right.set(title="Probability of being active", xlabel="", ylabel="")
right.tick_params(length=0, rotation=0)
page.figure(
    fig,
    "bip-model-fit",
    "The posterior for the example. The true blocks should reappear on the left, with a 1 on the "
    "right for each view that they lie in. Components are numbered by the variance that they "
    "explain, their signs are arbitrary, and the loadings are for standardised features.",
    "A heat map of four components' estimated loadings, beside a grid of the probabilities that "
    "the genes, the metabolites and the outcome use each.",
)

# %% tags=["remove-cell"]
truth = np.hstack(list(A.values())).any(axis=0)
chosen = pd.concat(model.feature_inclusion_).to_numpy() > 0.5
page.values(
    found=int((chosen & truth).sum()),
    signals=int(truth.sum()),
    false=int((chosen & ~truth).sum()),
    chains="disagree" if model.disagreements_ else "agree",
)

# %% [markdown]
# Compare {numref}`bip-model-fit` with the truth in {numref}`bip-model-example`. The share of draws
# in which some component includes a feature is its *marginal posterior probability*, or MPP, and
# the paper selects a feature if that is above 0.5. Here this finds {glue:text}`found` of the
# {glue:text}`signals` features with a loading, and {glue:text}`false` without. The fit also
# compares its four chains, which here {glue:text}`chains`.
#
# A middling probability of being active says little. In a small view an active component can
# easily include no feature, and a component that only the outcome uses is just more noise in $y$.
# The data cannot rule out either.
#
# ## What matched the paper
#
# The paper makes one checkable statement about this prior, in two parts
# ({numref}`bip-model-claims`). It concerns the gamma law of a group's effect $b_{lk}$, which has a
# shape and a rate.

# %% tags=["hide-input"]
page.verdicts(judge_prior(seed, prior_draws), "bip-model-claims")

# %% [markdown]
# (why-bip-model-bip-prior-rate)=
# The right of {numref}`bip-model-widths` is the evidence. Two penalties are correlated to the
# extent that their common $B$ varies on a log scale. A smaller shape makes $b_{lk}$ vary more. The
# rate only resizes it, which matters through its balance with the baseline. If effect and baseline
# have one rate, as the paper's text has it, that rate rescales every $\lambda$ and changes no
# correlation at all. The paper's illustration is in the supplement that we lack, so it may have had
# another comparison in mind.
#
# ## Exercises

# %% [markdown] exercise="bip-model-covariance"
# ### Derivation: what the loadings imply
#
# From {eq}`bip-model-factors`, derive the correlation matrix of any set of features from their
# loadings and noise variances, and code it as `implied_correlation`. In words: give the derivation,
# and show that rotating the components changes nothing. What, then, lets BIP recover particular
# components?

# %% [markdown] tags=["written"]
# The scores and the noise are all independent, so the covariance is $A^\T A$ plus the $\sigma_j^2$
# on the diagonal. Divide each entry by its two standard deviations. For an orthogonal $Q$,
# $(QA)^\T (QA) = A^\T A$, so the likelihood cannot tell $A$ from $QA$. Only the prior can. Rotating
# two sparse components makes both dense, and the prior charges for every included feature. It is
# still blind to the components' order and signs.


# %% tags=["answer"]
def implied_correlation(loadings, noise):
    """The features' correlations. `loadings` has a row for each component; `noise` holds σ²."""
    # BEGIN SOLUTION
    covariance = loadings.T @ loadings + np.diag(noise)
    deviation = np.sqrt(np.diag(covariance))
    return covariance / np.outer(deviation, deviation)
    # END SOLUTION


# %% tags=["trial"]
columns = np.column_stack([A["genes"][:, 0], A["metabolites"][:, 0], [1.0, 0.7, 0.0]])
implied = implied_correlation(columns, np.ones(3))
observed = np.corrcoef([views["genes"][:, 0], views["metabolites"][:, 0], y])
for k, other in [(1, "the first metabolite"), (2, "the outcome")]:
    print(f"The first gene and {other}: implied {implied[0, k]:.2f}, seen {observed[0, k]:.2f}")

# %% tags=["check"]
from omicsfit.coursework.multiview import check_implied_correlation

check_implied_correlation(implied_correlation, seed)

# %% [markdown] exercise="bip-model-prior"
# ### Implementation: drawing from the prior
#
# Write `draw_prior_loadings`, which draws one active component's loadings on `count` features from
# {eq}`bip-model-selection` and {eq}`bip-model-groups`. Take $\sigma = 1$ and one given $B$ for all
# features. Both exponential laws are stated by their *rate*, whereas NumPy asks for the mean. In
# words: integrate $\lambda$ out, to show that $\tau^2$ has median $B$ and no mean. What does that
# do to large loadings?


# %% tags=["answer"]
def draw_prior_loadings(count, inclusion, B, rng):
    """Independent draws of a loading, each exactly zero if its feature is left out."""
    # BEGIN SOLUTION
    penalty = rng.exponential(1 / B, count)
    slab = rng.exponential(1 / penalty)
    return (rng.random(count) < inclusion) * rng.normal(0, np.sqrt(slab))
    # END SOLUTION


# %% tags=["trial"]
drawn = np.abs(draw_prior_loadings(100_000, inclusion, 1.0, stream(seed, "exercise")))
print(f"Not zero: {np.mean(drawn > 0):.1%}")
print(f"Their median size is {np.median(drawn[drawn > 0]):.2f}, and the largest {drawn.max():.0f}")

# %% tags=["check"]
from omicsfit.coursework.multiview import check_draw_prior_loadings

check_draw_prior_loadings(draw_prior_loadings, seed)

# %% [markdown] tags=["written"]
# Given $\lambda$, the chance that $\tau^2 > t$ is $e^{-\lambda t}$. Its mean over $\lambda$ is
# $B / (B + t)$. This is one half at $t = B$, and its integral over $t$, which would be the mean of
# $\tau^2$, diverges. A prior with so heavy a tail is not surprised by a large loading, and leaves
# it nearly unshrunk.

# %% [markdown] exercise="bip-model-weak"
# ### Investigation: how weak a signal can be found?
#
# Write `features_found`, which fits `BIP.as_published(**settings)` and counts the features whose
# MPP is above 0.5. The cell after yours scales down all the example's loadings, and keeps its
# noise. In words: what is lost first? Why do the features of a component tend to be lost together?


# %% tags=["answer"]
def features_found(views, y, settings):
    """The number of selected features, over all the views."""
    # BEGIN SOLUTION
    fit = BIP.as_published(**settings).fit(views, y)
    return sum((mpp > 0.5).sum() for mpp in fit.feature_inclusion_.values())
    # END SOLUTION


# %% tags=["trial"]
settings = {"n_draws": 400, "n_burn": 400, "n_chains": 1, "random_state": seed}
for factor in (1.0, 0.6, 0.4, 0.2):
    weaker = {name: views[name] - (1 - factor) * U @ A[name] for name in A}
    print(f"Loadings × {factor}: {features_found(weaker, y, settings)} selected; 40 have a loading")

# %% tags=["check"]
from omicsfit.coursework.multiview import check_features_found

check_features_found(features_found, seed)

# %% [markdown] tags=["written"]
# The individual components tend to go first: they have the smallest loadings, and only ten features
# each, where the shared one has twenty. Nobody's scores are observed. A feature can be tested only
# against scores that are estimated from the *other* features of its component. As those drop out
# the scores get noisier, which weakens the evidence for the rest, until the component is switched
# off. A short chain may also just fail to discover a weak component, which is the subject of
# {doc}`the next chapter <bip-inference>`.
